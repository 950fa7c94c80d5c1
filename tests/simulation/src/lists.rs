//! A customer's list, while the sweeper has not filed what an earlier release has stored.

use crate::{stage::Stage, world::origin};
use atf_engine::State;
use atf_platform::clock::{Clock, seconds, sortable};
use atf_platform::store::{ABSENT, Index, Write};
use atf_proposals::refund::{KIND, READER};
use futures::FutureExt;

#[test]
fn a_list_is_incomplete_if_questions_may_hide_an_unfiled_refund() {
    let stage = Stage::new(READER, 0, false);
    let (customer, start) = (origin("c").customer, stage.world.now());
    let stored = |second| {
        let (id, at) = (KIND.new_id(), sortable(start + seconds(second)));
        let write = Write::put(State::key(&id), ABSENT, &()).unwrap();
        write.listed(Index::Customer, customer.to_string(), at)
    };
    let is_cut = |limit| {
        let list = stage.requests.since((&KIND, &customer), start, limit);
        list.now_or_never().unwrap().unwrap().1
    };
    (2..5).for_each(|second| stage.table.seed(stored(second)));
    assert!(!is_cut(2));
    let refund = stored(1).listed(Index::Status, "COMPLETED".to_owned(), sortable(start));
    stage.table.seed(refund);
    assert_eq!([is_cut(3), is_cut(4)], [true, false]);
}
