//! Single schedules without faults, for rules that turn on one moment.

use crate::refunds::Refunds;
use crate::scenario::{Scenario, step};
use crate::stage::Stage;
use crate::world::{CONFIG, KEYS, human};
use atf_domain::Result;
use atf_engine::{Choice, LAG_SECONDS, Status};
use atf_platform::clock::{Clock, seconds};
use atf_proposals::{question::delegated_mut, task::Report};
use futures::FutureExt;
use serde_json::json;
use std::rc::Rc;

fn finish<T>(work: impl Future<Output = Result<T>>) -> T {
    let mut work = work.boxed_local();
    let outcome = (0..1000).find_map(|_| (&mut work).now_or_never());
    outcome.unwrap().unwrap()
}

/// A refund that needs no person, and its id.
fn approved_refund() -> (Rc<Stage>, Rc<Refunds>, String) {
    let attempt = |seed| {
        let stage = Stage::new(Refunds::READER, seed, false);
        stage.world.state().fault_rate = 0;
        let scenario = Rc::new(Refunds::new(&stage));
        finish(scenario.request());
        let id = stage.ids().remove(0);
        (stage.peek(&id).status() == Status::Approved).then_some((stage, scenario, id))
    };
    (0..100).find_map(attempt).unwrap()
}

/// The executor reports, at the end of the refund's time, a refund that the gateway does not list.
fn report_late(stage: &Stage, id: &str) {
    finish(stage.requests.update(id, |record, now| {
        record.move_to(Status::Sending, "", None, now)?;
        let patience = seconds(record.rules(&CONFIG).reconcile_seconds);
        record.progress.first_sent_at = Some(now - patience);
        record.progress.lease_until = Some(now + seconds(45));
        let (refund, request) = delegated_mut(record)?;
        refund.take(request, Report::Response(json!({})), now);
        Ok(())
    }));
}

#[test]
fn a_report_ends_the_wait_and_keeps_the_lease_from_which_doubt_is_counted() {
    let (stage, scenario, id) = approved_refund();
    report_late(&stage, &id);
    finish(step(scenario, stage.clone(), &id));
    let record = stage.peek(&id);
    assert_eq!(record.status(), Status::Checking);
    assert!(record.progress.lease_until.unwrap() > stage.world.now() + seconds(40));
}

#[test]
fn a_report_at_the_last_moment_is_given_time_to_show() {
    let (stage, scenario, id) = approved_refund();
    report_late(&stage, &id);
    let statuses = [0, 0, LAG_SECONDS].map(|pause| {
        stage.world.state().now += seconds(pause);
        finish(step(scenario.clone(), stage.clone(), &id));
        stage.peek(&id).status()
    });
    use Status::{Checking, Review};
    assert_eq!(statuses, [Checking, Checking, Review]);
}

#[test]
fn a_review_that_begins_while_the_last_is_announced_is_announced_too() {
    let (stage, _, id) = approved_refund();
    let move_through = |statuses: &[Status]| {
        finish(stage.requests.update(&id, |record, now| {
            (statuses.iter()).try_for_each(|to| record.move_to(*to, "", None, now))
        }))
    };
    let published = || stage.world.state().events.len();
    move_through(&[Status::Review]);

    let mut sweep = stage.requests.sweep(&id, &CONFIG).boxed_local();
    while published() == 0 {
        assert!((&mut sweep).now_or_never().is_none());
    }
    move_through(&[Status::Approved, Status::Review]);
    finish(sweep);
    finish(stage.requests.sweep(&id, &CONFIG));
    assert_eq!(published(), 2);
}

#[test]
fn an_approval_from_before_a_refund_was_put_to_a_person_does_not_count() {
    let (stage, _, id) = approved_refund();
    let (requests, early) = (&stage.requests, stage.peek(&id));
    let refer = |it: &mut atf_engine::Record, now| it.move_to(Status::Waiting, "", None, now);
    let referred = finish(requests.update(&id, refer));
    let (by, roles) = (human("a"), &Default::default());
    let statuses = [early, referred].map(|seen| {
        let choice = Choice::Approve { keys: &KEYS, roles };
        let decided = requests.decide((&seen, &seen.digest), (&by, None), choice, None, &CONFIG);
        finish(decided.map(Ok))
            .map(|it| it.status())
            .map_err(|it| it.status)
    });
    assert_eq!(statuses, [Err(409), Ok(Status::Approved)]);
}
