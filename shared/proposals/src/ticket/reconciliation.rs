//! Looking for a draft's ticket in the ticket system.

use atf_domain::{Result, states::TicketStatus};
use atf_engine::Context;
use atf_engine::Observation::{self, Failed, Found, Inconclusive, Mismatch};

pub(super) async fn observe(cx: &Context<'_>) -> Result<Observation> {
    let (draft, report) = (&cx.request.id, cx.request.resolution.as_ref());
    // A ticket that an operator has found may be beyond the end of a list that cannot be searched.
    let reported = report.and_then(|it| it.found.as_ref());
    let listing = match reported {
        Some(id) => cx.upstream.ticket(id).await?,
        None => cx.upstream.tickets_from(draft).await?,
    };
    Ok(match (&listing.records[..], reported) {
        ([own], _) if own.carries(draft) && own.status == TicketStatus::Rejected => Failed(
            format!("The ticket system has rejected it, as ticket {}.", own.id),
        ),
        (_, None) => Observation::of(&listing, |ticket| &ticket.id),
        ([own], Some(id)) if own.carries(draft) => Found(id.clone()),
        ([], Some(id)) if listing.gap.is_some() => {
            Inconclusive(format!("Ticket {id} could not be read."))
        }
        (_, Some(id)) => Mismatch(format!(
            "Ticket {id} does not show that it is this draft's. If it serves, report the request \
             as settled elsewhere."
        )),
    })
}
