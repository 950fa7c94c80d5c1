//! Why a bill is what it is. `charges` makes its lines comparable, `matching` lays them beside
//! those of the bill before, and `rules` is the table that reads both.

mod charges;
mod matching;
mod rules;
#[cfg(test)]
mod tests;

pub use charges::{Amount, Charge, Charges, sum};

use atf_domain::Api;
use atf_platform::clock;
use atf_registry::tools::get_bills::Finding;
use atf_upstream::tmf::{accounts::Account, bills::Bill};
use atf_upstream::{Owned, Session};
use chrono::NaiveDate;

pub struct Statement {
    pub current: Charges,
    /// Those of the regular bill before it, on the same account.
    pub previous: Option<Charges>,
    /// The account's earlier bills that are to be paid, newest first.
    earlier: Vec<Bill>,
    /// Some of the account's bills could not be read, or have no date.
    may_lack_bills: bool,
    today: NaiveDate,
}

impl Statement {
    /// Whatever cannot be read becomes a finding.
    pub async fn read(
        upstream: &Session<'_>,
        bill: &Owned<Bill>,
        account: &Owned<Account>,
    ) -> Self {
        let history = async {
            let all = upstream.bills(std::slice::from_ref(account)).await;
            let Some(mut all) = upstream.tolerate(Api::Bills, all) else {
                return (None, Vec::new(), true);
            };
            all.records.retain(|it| it.is_payable);
            let may_lack = all.gap.is_some() || all.records.iter().any(|it| it.day().is_none());
            all.records.retain(|it| {
                it.day()
                    .zip(bill.day())
                    .is_some_and(|(its, ours)| its < ours)
            });
            let previous = all.records.iter().find(|it| it.irregular.is_none());
            let previous = match previous.filter(|_| bill.irregular.is_none()) {
                Some(previous) => Some(Charges::read(upstream, previous).await),
                None => None,
            };
            (
                previous,
                all.records.iter().map(|it| Bill::clone(it)).collect(),
                may_lack,
            )
        };
        let (current, (previous, earlier, may_lack_bills)) =
            tokio::join!(Charges::read(upstream, bill), history);
        let today = atf_domain::dates::earliest_today(clock::now());
        Self {
            current,
            previous,
            earlier,
            may_lack_bills,
            today,
        }
    }

    pub fn findings(&self) -> Vec<Finding> {
        rules::apply(self)
    }
}
