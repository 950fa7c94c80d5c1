//! What the care tools need of an API beyond its lists, and what they make of a test customer's
//! records.

use super::report::Report;
use atf_domain::states::{BillState, LineKind, TicketStatus};
use atf_domain::{Api, Failure};
use atf_upstream::Session;

pub(super) async fn probe(service: &Session<'_>, api: Api, report: &mut Report) {
    let config = &service.snapshot().config;
    let settings = config.apis.get(api);
    let mut scopes = config.agents.values().flat_map(|agent| &agent.scopes);
    match api {
        Api::Orders if scopes.any(|it| it == "orders:change") => {
            let check = format!("{api} cancellations");
            match settings.cancellations() {
                None => report.add(
                    "warn",
                    check,
                    "no order can be cancelled; set `cancel_path`",
                ),
                Some(_) if settings.order_filter.is_empty() => {
                    report.add(
                        "ok",
                        check,
                        "not listed, so only an order's state shows one",
                    );
                }
                Some(path) => {
                    let listed = service.sample(api, &path, "").await;
                    report.judge(check, listed.map(|_| "reachable"));
                }
            }
        }
        Api::Appointments if settings.visits.plain_times && !settings.visits.times_are_utc => {
            let detail = "have no zone, so no visit shows a time or can be moved. If they are UTC, \
                set `visits.times_are_utc`";
            report.add("warn", format!("{api} times"), detail);
        }
        Api::Bills if !config.apis.has_bills() => {
            let detail = "is of no use without TMF666, which says whose a bill is";
            report.add("FAIL", format!("{api} accounts"), detail);
        }
        _ => {}
    }
}

/// Reads as the tools do, and names the words that need an entry in `states`.
pub(super) async fn probe_customer(user: &Session<'_>, report: &mut Report) {
    let apis = &user.snapshot().config.apis;
    let mut tell = |api: Api, outcome: Result<(bool, String), Failure>| {
        let check = format!("{api} test reading");
        match outcome {
            Ok((is_good, detail)) => report.add(if is_good { "ok" } else { "warn" }, check, detail),
            Err(failure) => report.add("FAIL", check, failure.cause()),
        }
    };
    if apis.has_bills() {
        tell(Api::Bills, bills(user).await);
    }
    if apis.has(Api::Tickets) {
        tell(Api::Tickets, tickets(user).await);
    }
    // A question by POST is no read, and is not tried.
    let is_read = |api| apis.has(api) && apis.get(api).search_by_get;
    if is_read(Api::Usage) && apis.has(Api::Products) {
        tell(Api::Usage, usage(user).await);
    }
    if is_read(Api::Appointments) {
        let found = user.try_slot_search().await;
        tell(
            Api::Appointments,
            found.map(|count| (true, format!("{count} slots in a week"))),
        );
    }
    if apis.has(Api::Outages) && !apis.get(Api::Outages).expected_end_field.is_empty() {
        let stated = user.outages_with_an_end().await;
        tell(
            Api::Outages,
            stated.map(|count| match count {
                0 => (false, "no outage has a date in `expected_end_field`".into()),
                count => (true, format!("{count} outages have an expected end")),
            }),
        );
    }
}

async fn bills(user: &Session<'_>) -> Result<(bool, String), Failure> {
    let bills = user.bills(&user.accounts().await?.records).await?.records;
    let Some(latest) = bills.first() else {
        return Ok((
            false,
            "no bill was found. Use a customer who has some".into(),
        ));
    };
    let lines = user.bill_lines(latest).await?.records;
    let unknown = lines
        .iter()
        .filter(|it| it.kind == LineKind::Unknown)
        .count();
    Ok(match (lines.len(), unknown) {
        (0, _) => (
            false,
            "their latest bill has no lines. Check `bill_filter`".into(),
        ),
        _ if latest.state == BillState::Unknown => (
            false,
            "their latest bill's state is not known. Map it in `states`".into(),
        ),
        (all, 0) => (
            true,
            format!("{} bills, the latest with {all} lines", bills.len()),
        ),
        (all, _) => (
            false,
            format!("{unknown} of {all} lines are of no known kind. Map it in `states`"),
        ),
    })
}

async fn tickets(user: &Session<'_>) -> Result<(bool, String), Failure> {
    let listing = user.tickets().await?;
    let is_unknown = listing
        .records
        .iter()
        .any(|it| it.status == TicketStatus::Unknown);
    Ok(match listing.gap {
        Some(gap) => (
            false,
            format!("a ticket that is open already may be missed: {gap}"),
        ),
        None if is_unknown => (
            false,
            "a ticket's status is not known. Map it in `states`".into(),
        ),
        None => (true, format!("{} tickets", listing.records.len())),
    })
}

async fn usage(user: &Session<'_>) -> Result<(bool, String), Failure> {
    const TRIED: usize = 5;
    let products = user.all_products().await?.records;
    for product in products
        .iter()
        .filter(|it| it.status.is_in_use())
        .take(TRIED)
    {
        if let count @ 1.. = user.usage(product).await?.allowances.len() {
            return Ok((true, format!("{count} allowances of one product")));
        }
    }
    Ok((
        false,
        "no product shows an allowance. Use a customer who has one".into(),
    ))
}
