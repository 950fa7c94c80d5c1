//! Whether a change has arrived, when its reply does not say.

use atf_domain::order::ChangeRequest::{Cancel, Reschedule};
use atf_domain::order::{Change, Window};
use atf_domain::states::{OrderState, TaskState};
use atf_domain::{Id, Result};
use atf_engine::Context;
use atf_engine::Observation::{self, *};

pub(super) async fn observe(cx: &Context<'_>, change: &Change) -> Result<Observation> {
    match &change.request {
        Cancel => cancellation(cx, &change.order).await,
        Reschedule {
            appointment,
            from,
            to,
            ..
        } => visit(cx, &change.order, appointment, (*from, *to)).await,
    }
}

async fn cancellation(cx: &Context<'_>, id: &Id) -> Result<Observation> {
    let listing = cx.upstream.known_order(id).await?;
    let (Some(order), Some(complete)) = (listing.records.first(), listing.complete()) else {
        return Ok(Inconclusive(format!("Order {id} could not be read.")));
    };
    if order.state.shows_cancellation() {
        return Ok(Found(id.clone()));
    }
    // Where tasks are not listed, the order's own state is all that there is to see.
    let tasks = cx
        .upstream
        .cancellations_from(&cx.request.id, order)
        .await?;
    let task = tasks.as_ref().and_then(|it| it.records.first());
    let is_unclear = match &tasks {
        Some(tasks) => tasks.gap.is_some(),
        None => matches!(order.state, OrderState::Unknown | OrderState::Partial),
    };
    Ok(match task {
        Some(task) if task.state == TaskState::Error => {
            Failed("Order management has refused to cancel the order.".into())
        }
        Some(_) => Found(id.clone()),
        None if is_unclear => {
            Inconclusive("Whether a cancellation has arrived cannot be told.".into())
        }
        None if order.state.is_final() => Stale(format!(
            "Order {id} is {}, and was not cancelled.",
            order.state
        )),
        None => Absent(complete),
    })
}

async fn visit(
    cx: &Context<'_>,
    order: &Id,
    id: &Id,
    (from, to): (Window, Window),
) -> Result<Observation> {
    let listing = cx.upstream.booked(id).await?;
    let (Some(visit), Some(complete)) = (listing.records.first(), listing.complete()) else {
        return Ok(Inconclusive(format!("Appointment {id} could not be read.")));
    };
    Ok(match visit.window {
        _ if visit.is_off() => Stale(format!("Appointment {id} is {}.", visit.status)),
        Some(window) if window == to => Found(order.clone()),
        Some(window) if window == from => Absent(complete),
        Some(_) => {
            let why = format!("Appointment {id} is at neither its old time nor the new one.");
            // An operator must be able to end it as settled elsewhere.
            if cx.request.resolution.is_some() {
                Inconclusive(why)
            } else {
                Mismatch(why)
            }
        }
        None => Inconclusive(format!("The time of appointment {id} cannot be read.")),
    })
}
