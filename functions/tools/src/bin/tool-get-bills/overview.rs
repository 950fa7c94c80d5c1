//! What the customer owes: each account's balances, and the latest bills.

use atf_domain::config::{Links, Template};
use atf_domain::{Failure, states::BillState};
use atf_registry::MAX_BUDGET;
use atf_registry::tools::get_bills::{Account, Balance, Bill, Output, Period};
use atf_tools::Call;
use atf_upstream::tmf::{accounts, bills};
use serde::Serialize;

const LATEST: usize = 12;
const MAX_BALANCES: usize = 8;
/// For the envelope and the notice, in bytes.
const RESERVE: usize = 900;

/// Unless `is_paged`, older bills are left out so that the first answer fits.
pub async fn read(call: &Call<'_>, is_paged: bool) -> Result<Output, Failure> {
    let (upstream, links) = (&call.upstream, &call.admitted.config().links);
    let accounts = upstream.accounts().await?.records;
    let listing = upstream.bills(&accounts).await?;
    let all = listing.records;
    if accounts.iter().any(|it| it.balances.len() > MAX_BALANCES) {
        upstream.mark_incomplete();
    }
    let accounts: Vec<_> = accounts.iter().map(|it| account(it, links)).collect();
    let mut bills: Vec<_> = all.iter().map(|it| bill(it, links)).collect();
    let room = MAX_BUDGET.saturating_sub(size(&accounts) + RESERVE);
    // With no room even for the latest, the whole result is read in pages.
    if !is_paged && size(&bills.first()) < room {
        bills.truncate(LATEST);
        while bills.len() > 1 && size(&bills) > room {
            bills.pop();
        }
    }
    let older = all.get(bills.len()..).unwrap_or_default();
    let unsettled = older
        .iter()
        .filter(|it| it.state != BillState::Settled)
        .count();
    let notice = match older.len() {
        0 if accounts.is_empty() => {
            Some("No billing account was found. That does not prove that nothing is owed.".into())
        }
        0 => (listing.gap).map(|gap| format!("Some bills may be missing from the list: {gap}.")),
        count => Some(format!(
            "{count} older bills are left out, of which {unsettled} are not marked as settled. \
             Read them all from `page` 1 on."
        )),
    };
    Ok(Output {
        accounts: Some(accounts),
        bills: Some(bills).filter(|it| listing.gap.is_none() || !it.is_empty()),
        notice,
        ..Output::default()
    })
}

/// In bytes of JSON.
pub fn size(part: &impl Serialize) -> usize {
    serde_json::to_vec(part).map_or(MAX_BUDGET, |it| it.len())
}

fn account(account: &accounts::Account, links: &Links) -> Account {
    let mut balances: Vec<_> = account.balances.iter().collect();
    balances.sort_by_key(|it| it.ended.map(std::cmp::Reverse));
    let balance = |it: &accounts::Balance| Balance {
        kind: it.kind.clone(),
        amount: it.amount,
        ended_on: it.ended.map(|at| at.date_naive()),
    };
    let id = &account.named.id;
    Account {
        id: id.clone(),
        name: account.named.name.clone(),
        payment_status: account.payment_status.clone(),
        closed: account.is_closed,
        balances: balances
            .into_iter()
            .take(MAX_BALANCES)
            .map(balance)
            .collect(),
        bank_details_url: links
            .bank_details
            .as_ref()
            .map(|page| page.fill(&[("account", id)])),
    }
}

pub fn bill(bill: &bills::Bill, links: &Links) -> Bill {
    let link = |page: &Template| page.fill(&[("bill", &bill.id), ("account", &bill.account)]);
    let may_be_owed = bill.state != BillState::Settled && bill.is_payable;
    Bill {
        id: bill.id.clone(),
        number: bill.number.clone(),
        billing_account_id: bill.account.clone(),
        category: bill.irregular.clone(),
        date: bill.date,
        period: bill.period.map(period),
        total: bill.gross,
        total_before_tax: bill.net.filter(|_| bill.gross.is_none()),
        amount_due: bill.amount_due,
        remaining_amount: bill.remaining,
        due_date: bill.due,
        state: bill.state,
        copy_url: links.bill_copy.as_ref().map(link),
        pay_url: links.pay_bill.as_ref().filter(|_| may_be_owed).map(link),
    }
}

pub fn period(bills::Days { from, to }: bills::Days) -> Period {
    Period { from, to }
}
