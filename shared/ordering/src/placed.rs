//! What can still be changed of an order that is placed.

use atf_domain::order::{Change, ChangeRequest, Window};
use atf_domain::states::OrderState;
use atf_domain::{Api, Failure, Reason, Time};
use atf_upstream::tmf::orders::Order;
use atf_upstream::{Owned, Session};

const TO_A_PERSON: &str = "Hand the request to a person.";
/// Of an order's items, as an approver is shown them.
const MAX_ITEMS: usize = 20;

/// A cancellation, or with `slot` the move of its visit. A `Conflict` says why there can be none.
pub async fn change(
    upstream: &Session<'_>,
    order: &Owned<Order>,
    (slot, reason): (Option<Window>, Option<Reason>),
    now: Time,
) -> Result<Change, Failure> {
    check_open(order)?;
    let settings = upstream.snapshot().config.apis.get(Api::Orders);
    let request = match slot {
        Some(slot) => reschedule(upstream, order, slot, now).await?,
        None if settings.cancellations().is_some() => ChangeRequest::Cancel,
        None => {
            let message = format!("This operator's orders cannot be cancelled here. {TO_A_PERSON}");
            return Err(Failure::conflict(message));
        }
    };
    let items = order.items.iter().filter_map(|item| item.name.clone());
    Ok(Change {
        order: order.id.clone(),
        items: items.take(MAX_ITEMS).collect(),
        has_visit: !order.appointments.is_empty(),
        reason,
        request,
    })
}

pub fn check_open(order: &Order) -> Result<(), Failure> {
    let (id, state) = (&order.id, order.state);
    Err(Failure::conflict(match state {
        OrderState::Unknown => format!("The state of order {id} is not known. {TO_A_PERSON}"),
        OrderState::Completed | OrderState::Partial => {
            format!("Order {id} is {state}, so it is too late. A product can still be removed.")
        }
        _ if state.is_final() => format!("Order {id} is {state} already."),
        _ if state.shows_cancellation() => {
            format!("A cancellation of order {id} is being assessed. It is not cancelled yet.")
        }
        _ => return Ok(()),
    }))
}

async fn reschedule(
    upstream: &Session<'_>,
    order: &Owned<Order>,
    to: Window,
    now: Time,
) -> Result<ChangeRequest, Failure> {
    let refusal = |why: &str| Failure::conflict(format!("Order {} {why}", order.id));
    let visits = upstream.visits_of(order, now).await?;
    let mut visits = visits.whole(Api::Appointments, "appointments")?;
    // One that was missed can still be moved.
    visits.retain(|it| it.is_open());
    let visit = match &visits[..] {
        [only] => only,
        [] => return Err(refusal(&format!("has no visit to move. {TO_A_PERSON}"))),
        _ => return Err(refusal(&format!("may have several visits. {TO_A_PERSON}"))),
    };
    let unknown = || {
        refusal(&format!(
            "has a visit whose time is not known. {TO_A_PERSON}"
        ))
    };
    match visit.window.ok_or_else(unknown)? {
        from if from == to => Err(refusal("has its visit at that time already.")),
        _ if to.start <= now => Err(Failure::conflict("That slot has passed.")),
        from => Ok(ChangeRequest::Reschedule {
            appointment: visit.id.clone(),
            from,
            to,
            is_presumed: !visit.is_for(order),
        }),
    }
}
