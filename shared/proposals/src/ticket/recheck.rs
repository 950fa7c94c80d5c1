//! Whether a ticket is still needed, and names only what is the customer's. Its content comes from
//! a function that an agent can reach, so each id is proved again.

use crate::draft;
use atf_domain::ticket::Report;
use atf_domain::{Api, Id, Result};
use atf_engine::{Context, Recheck};
use atf_upstream::Session;

pub(super) async fn recheck(cx: &Context<'_>, report: &Report) -> Result<Recheck> {
    let (upstream, config) = (cx.upstream, cx.config());
    let needed = [
        (Api::Tickets, true),
        (Api::Products, report.product.is_some()),
        (Api::Accounts, report.bill.is_some()),
        (Api::Bills, report.bill.is_some()),
        (Api::Orders, report.order.is_some()),
    ];
    if let Some(changed) = draft::disconnected(&config.apis, &needed) {
        return Ok(changed);
    }
    if report.extra != config.apis.get(Api::Tickets).extra {
        return Ok(Recheck::Changed(
            "The operator's settings for tickets have changed.".into(),
        ));
    }
    let services = match prove(upstream, report).await? {
        Ok(services) => services,
        Err(id) => return Ok(Recheck::Changed(format!("{id} has changed, or is gone."))),
    };
    let tickets = cx.tolerate(upstream.tickets().await)?;
    let open = tickets.and_then(|all| all.those(|it| it.covers(report, &services)));
    Ok(match open.as_deref() {
        Some([open, ..]) => Recheck::Changed(format!(
            "Ticket {} is already open on this matter.",
            open.id
        )),
        // It goes on without a whole list only if that was known when it was drafted.
        None if !report.may_be_open => Recheck::NotYet,
        _ => Recheck::Same,
    })
}

/// The services of its product, or the id of what is not as the draft says.
async fn prove<'a>(upstream: &Session<'_>, report: &'a Report) -> Result<Result<Vec<Id>, &'a Id>> {
    if let Some(then) = &report.bill
        && upstream
            .bill(then.id.as_str())
            .await?
            .is_none_or(|(now, _)| now.named() != *then)
    {
        return Ok(Err(&then.id));
    }
    if let Some(id) = &report.order
        && upstream.order(id).await?.is_none()
    {
        return Ok(Err(id));
    }
    let Some(then) = &report.product else {
        return Ok(Ok(Vec::new()));
    };
    let products = upstream
        .requested_products(&[then.id.clone()].into())
        .await?;
    let same = products.iter().find(|now| now.named() == *then);
    Ok(same.map(|now| now.services.clone()).ok_or(&then.id))
}
