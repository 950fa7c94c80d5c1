//! TMF678: bills. One seldom names its customer, so it is owned through its billing account.

mod lines;
mod payments;

pub use lines::Line;
pub use payments::Settlement;

use super::accounts::Account;
use super::amounts::Amount;
use crate::lenient::{Many, Period, Ref, Text};
use crate::links::Links;
use crate::listing::{Gap, Listing, Read, Resource};
use crate::party::{Owned, Party};
use crate::session::Session;
use atf_domain::order::Named;
use atf_domain::states::BillState;
use atf_domain::{Api, Failure, Id, Money, UpstreamText, text::fold};
use chrono::NaiveDate;
use futures::future::{try_join, try_join_all};
use serde::Deserialize;

const API: Api = Api::Bills;
/// Of a customer with more, the bills of the first are read.
const MAX_ACCOUNTS: usize = 16;
/// Parts of a folded `category` or `runType` that set a bill apart from those of the usual cycle,
/// each with whether such a bill is to be paid.
const IRREGULAR: [(&str, bool); 6] = [
    ("duplicate", false),
    ("trial", false),
    ("credit", false),
    ("proforma", false),
    ("interim", true),
    ("offcycle", true),
];

#[derive(Clone, Debug)]
pub struct Bill {
    pub id: Id,
    pub account: Id,
    /// What the customer sees on it.
    pub number: Option<UpstreamText>,
    pub date: Option<NaiveDate>,
    pub period: Option<Days>,
    pub due: Option<NaiveDate>,
    pub state: BillState,
    /// Given if it is no regular bill, but for instance a copy or a credit note.
    pub irregular: Option<UpstreamText>,
    pub is_payable: bool,
    pub gross: Option<Money>,
    pub net: Option<Money>,
    /// The standard defines neither of these two, and each may cover earlier bills.
    pub amount_due: Option<Money>,
    pub remaining: Option<Money>,
    /// Each with the amount that went to this bill.
    pub payments: Vec<(Option<Id>, Option<Money>)>,
}

/// A period's first day, and its last or the one after.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Days {
    pub from: NaiveDate,
    pub to: NaiveDate,
}

impl Bill {
    /// As the customer knows it.
    pub fn named(&self) -> Named {
        Named {
            id: self.id.clone(),
            name: self.number.clone(),
        }
    }

    /// The day by which bills are put in order.
    pub fn day(&self) -> Option<NaiveDate> {
        self.date.or(self.period.map(|it| it.to))
    }
}

fn day(time: &Text) -> Option<NaiveDate> {
    time.stamp().map(|it| it.date_naive())
}

fn days(period: &Many<Period>) -> Option<Days> {
    let period = period.only().ok()??;
    let (from, to) = (day(&period.start_date_time)?, day(&period.end_date_time)?);
    (from <= to).then_some(Days { from, to })
}

/// The one record that a reference names, exactly.
fn named(reference: &Many<Ref>) -> Option<Id> {
    match reference.only() {
        Ok(only) => only?.id.id(),
        Err(_) => reference.scalar.id().filter(|_| reference.is_empty()),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawBill {
    id: Text,
    bill_no: Text,
    bill_date: Text,
    billing_period: Many<Period>,
    payment_due_date: Text,
    state: Text,
    status: Text,
    category: Text,
    run_type: Text,
    tax_included_amount: Many<Amount>,
    tax_excluded_amount: Many<Amount>,
    amount_due: Many<Amount>,
    remaining_amount: Many<Amount>,
    applied_payment: Many<AppliedPayment>,
    billing_account: Many<Ref>,
    related_party: Many<Party>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AppliedPayment {
    applied_amount: Many<Amount>,
    payment: Links,
}

impl Resource for RawBill {
    // Some servers say `status` for `state`, and a strict one refuses a field that it lacks.
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

/// The bill with this printed number: as written, or else by its letters and digits.
fn numbered(mut all: Listing<Owned<Bill>>, number: &str) -> Result<Option<Owned<Bill>>, Failure> {
    let is_exact = |printed: &UpstreamText| printed.as_str() == number;
    let has_exact = (all.records.iter().flat_map(|it| &it.number)).any(is_exact);
    let wanted = fold(number);
    let fits = |printed: &UpstreamText| match has_exact {
        true => is_exact(printed),
        false => !wanted.is_empty() && fold(printed.as_str()) == wanted,
    };
    all.records
        .retain(|it| it.number.as_ref().is_some_and(fits));
    // A copy has the number of its original.
    all.records.sort_by_key(|it| it.irregular.is_none());
    match all.records.pop() {
        None => all.whole(API, "bills").map(|_| None),
        Some(bill) if all.records.iter().all(|it| it.number == bill.number) => Ok(Some(bill)),
        Some(_) => Err(Failure::invalid(
            "billId",
            "fits several bills' numbers. Give it exactly as printed, or give the bill's `id`.",
        )),
    }
}

impl Session<'_> {
    /// The bills of these accounts, newest first.
    pub async fn bills(
        &self,
        accounts: &[Owned<Account>],
    ) -> Result<Listing<Owned<Bill>>, Failure> {
        let filter = &self.settings(API).account_filter;
        let lists = accounts.chunks(if filter.is_empty() { usize::MAX } else { 1 });
        let lists = lists.take(MAX_ACCOUNTS).map(|accounts| {
            let first = accounts.first().map_or("", |it| it.named.id.as_str());
            let read = move |raw| self.read_bill(&raw, accounts);
            self.list(self.filtered(API, filter, first), read)
        });
        let mut all = Listing::default();
        for listing in try_join_all(lists).await? {
            all.records.extend(listing.records);
            all.gap = all.gap.or(listing.gap);
        }
        if accounts.len() > MAX_ACCOUNTS && !filter.is_empty() {
            all.gap = Some(Gap::TooMany);
            self.mark_incomplete();
        }
        all.records
            .sort_by(|a, b| (b.day(), &b.id).cmp(&(a.day(), &a.id)));
        Ok(all)
    }

    /// The bill with this id or number, and its account. Another customer's is as missing as one
    /// that does not exist, and takes the same requests.
    pub async fn bill(&self, name: &str) -> Result<Option<(Owned<Bill>, Owned<Account>)>, Failure> {
        let by_id = async {
            match name.parse() {
                Ok(id) => self.by_id(self.target(API), &id).await,
                Err(_) => Ok(None),
            }
        };
        let (accounts, raw) = try_join(self.accounts(), by_id).await?;
        let found = match raw.and_then(|raw| self.read_bill(&raw, &accounts.records).kept()) {
            None => numbered(self.bills(&accounts.records).await?, name)?,
            found => found,
        };
        let Some(bill) = found else {
            return accounts
                .whole(Api::Accounts, "billing accounts")
                .map(|_| None);
        };
        let account = accounts
            .records
            .into_iter()
            .find(|it| it.named.id == bill.account);
        Ok(account.map(|account| (bill, account)))
    }

    fn read_bill(&self, raw: &RawBill, accounts: &[Owned<Account>]) -> Read<Owned<Bill>> {
        let account = match named(&raw.billing_account) {
            Some(id) if accounts.iter().any(|it| it.named.id == id) => id,
            Some(_) => return Read::Skip,
            None if self.may_be_foreign(&raw.related_party) => return Read::Skip,
            None => return Read::Withheld(Gap::Unnamed),
        };
        if self.may_be_foreign(&raw.related_party) {
            return Read::Withheld(Gap::Contested);
        }
        let irregular = [&raw.category, &raw.run_type]
            .into_iter()
            .find_map(|stated| {
                let word = stated.word()?;
                let (_, is_payable) = IRREGULAR.iter().find(|(part, _)| word.contains(part))?;
                Some((stated.text()?, *is_payable))
            });
        let payment = |it: &AppliedPayment| (it.payment.id(), it.applied_amount.money());
        Read::when(true, || {
            Some(Owned(Bill {
                id: raw.id.id()?,
                account,
                number: raw.bill_no.text(),
                date: day(&raw.bill_date),
                period: days(&raw.billing_period),
                due: day(&raw.payment_due_date),
                state: raw.state.or(&raw.status).term(&self.settings(API).states),
                is_payable: irregular.as_ref().is_none_or(|(_, is_payable)| *is_payable),
                irregular: irregular.map(|(words, _)| words),
                gross: raw.tax_included_amount.money(),
                net: raw.tax_excluded_amount.money(),
                amount_due: raw.amount_due.money(),
                remaining: raw.remaining_amount.money(),
                payments: raw.applied_payment.iter().map(payment).collect(),
            }))
        })
    }
}
