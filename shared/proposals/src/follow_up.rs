//! What an agent may do with a customer's requests of any kind: list them, and withdraw one.

use atf_admission::Authenticated;
use atf_domain::{Category, CustomerId, Failure, Result};
use atf_engine::{Filter, Phase, Record, Repository, Status};
use atf_platform::store::Cursor;
use atf_registry::tools::get_request_status::{Recent, Request};
use futures::future::{try_join, try_join_all};
use std::collections::BTreeSet;

/// How far back each list is read.
const LATEST: usize = 25;

pub async fn recent(requests: &Repository, customer: &CustomerId) -> Result<Recent> {
    let from = &Cursor::Latest;
    let latest = async |filter| {
        let filters: Vec<_> = requests.actions().map(|kind| (kind, filter)).collect();
        requests.entries(&filters, from, LATEST).await
    };
    // The first has the customer's questions to other agents too, and the second lacks whatever an
    // earlier release has stored and the sweeper has not filed yet.
    let lists = (
        Filter::OfCustomer(customer),
        Filter::About(customer.as_str()),
    );
    let (stored, filed) = try_join(latest(lists.0), latest(lists.1)).await?;
    let ids: BTreeSet<_> = stored
        .iter()
        .chain(&filed)
        .map(|it| &it.key.partition)
        .collect();
    let records = try_join_all(ids.iter().map(|id| requests.load(id))).await?;
    let is_theirs = |it: &Record| it.origin.customer == *customer && it.action().is_some();
    let now = requests.now();
    let listed = |record: Record| Request {
        request_id: record.id.clone(),
        kind: record.kind.name.into(),
        status: record.shown_name(now),
        is_open: record.shown(now).phase() != Phase::Ended,
        created_at: record.created_at,
        summary: record.content().summary().into(),
        notice: (record.status() == Status::Cancelled).then(|| record.notice(now).into()),
    };
    Ok(Recent {
        requests: records
            .into_iter()
            .flatten()
            .filter(is_theirs)
            .map(listed)
            .collect(),
        has_older: filed.len() == LATEST,
    })
}

/// Ends a request that has not been sent. Repeating it changes nothing. The caller must speak for
/// the request's own user, or be allowed to make such a request.
pub async fn withdraw(requests: &Repository, call: &Authenticated, id: &str) -> Result<Record> {
    let (caller, record) = (
        call.caller(),
        requests.of_customer(id, call.customer()?).await?,
    );
    let route = call.config().connector.routes.get(record.tool());
    let could_make = match record.kind.per_tool {
        Some(_) => route.is_some_and(|it| it.effect && caller.holds_all(&it.scopes)),
        None => atf_registry::find(record.tool()).is_some_and(|it| caller.holds_all(it.scopes)),
    };
    if !could_make && caller.user().is(&record.origin.user) != Some(true) {
        return Err(Failure::forbidden(
            "This request is another user's, and of a kind that you may not make. Do not retry; \
             hand the case to a person.",
        ));
    }
    let by = format!("agent {}", caller.agent());
    match requests.withdraw(&record, &by, call.trace()).await {
        Err(failure) if failure.category == Category::Conflict => {
            let (record, now) = (requests.get(id).await?, requests.now());
            Err(Failure::conflict(format!(
                "It cannot be withdrawn, since it is {}. {}",
                record.shown_name(now),
                record.notice(now)
            )))
        }
        outcome => outcome,
    }
}
