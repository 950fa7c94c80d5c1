//! Looking for a draft's ticket in the ticket system.

use atf_domain::Result;
use atf_engine::Context;
use atf_engine::Observation::{self, Found, Inconclusive, Mismatch};

pub(super) async fn observe(cx: &Context<'_>) -> Result<Observation> {
    let (draft, report) = (&cx.request.id, cx.request.resolution.as_ref());
    // A ticket that an operator has found may be beyond the end of a list that cannot be searched.
    let Some(id) = report.and_then(|it| it.found.as_ref()) else {
        let listing = cx.upstream.tickets_from(draft).await?;
        return Ok(Observation::of(&listing, |ticket| &ticket.id));
    };
    let listing = cx.upstream.ticket(id).await?;
    Ok(match (listing.records.first(), listing.gap) {
        (Some(ticket), _) if ticket.carries(draft) => Found(id.clone()),
        (None, Some(_)) => Inconclusive(format!("Ticket {id} could not be read.")),
        _ => Mismatch(format!(
            "Ticket {id} does not show that it is this draft's. If it serves, report the request \
             as settled elsewhere."
        )),
    })
}
