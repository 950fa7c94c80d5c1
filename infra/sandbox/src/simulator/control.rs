//! The `/_sim` routes, with which a user or a test sets the stage and looks behind it.

use super::cancellations::Cancellation;
use super::collections::COLLECTIONS;
use super::dialect::Dialect;
use super::faults::Reply;
use super::messages::{Body, Refusal, Seen, refusal, text};
use super::outages::Outage;
use super::records::Order;
use super::state::{Shared, World};
use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub(super) async fn set_reply(
    State(simulator): Shared,
    Body(reply): Body<Reply>,
) -> Result<Json<Value>, Refusal> {
    if !COLLECTIONS
        .iter()
        .any(|(api, ..)| api.eq_ignore_ascii_case(&reply.api))
    {
        return Err(refusal("`api` must be a TMF API's name, such as TMF637"));
    }
    reply
        .status
        .map(StatusCode::from_u16)
        .transpose()
        .map_err(refusal)?;
    simulator.world().faults.add(reply);
    Ok(Json(json!({})))
}

pub(super) async fn requests(
    State(simulator): Shared,
    Query(only): Query<BTreeMap<String, String>>,
) -> Json<Vec<Seen>> {
    Json(
        simulator
            .world()
            .requests
            .iter()
            .filter(|seen| seen.is_of(only.get("correlationId")))
            .cloned()
            .collect(),
    )
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Purchase {
    order_id: Option<String>,
    customer: String,
    amount: Decimal,
    currency: String,
    paid_at: Option<chrono::DateTime<chrono::Utc>>,
}

pub(super) async fn paid_order(
    State(simulator): Shared,
    Body(purchase): Body<Purchase>,
) -> Json<Value> {
    let id = purchase
        .order_id
        .unwrap_or_else(|| super::records::new_id("po"));
    simulator.world().records.add_paid_order(
        &id,
        &purchase.customer,
        purchase.amount,
        &purchase.currency,
        purchase.paid_at.unwrap_or_else(chrono::Utc::now),
    );
    Json(json!({"orderId": id, "paymentId": super::payments::payment_id(&id)}))
}

pub(super) async fn orders(State(simulator): Shared) -> Json<Value> {
    Json(
        simulator
            .world()
            .records
            .orders
            .iter()
            .map(|order| Dialect::V4.order(order))
            .collect(),
    )
}

pub(super) async fn appointments(State(simulator): Shared) -> Json<Vec<Value>> {
    Json(simulator.world().records.appointments.clone())
}

pub(super) async fn cancellations(State(simulator): Shared) -> Json<Vec<Value>> {
    let records = &mut simulator.world().records;
    records.assess(chrono::Utc::now());
    Json(
        records
            .cancellations
            .iter()
            .map(Cancellation::render)
            .collect(),
    )
}

pub(super) async fn tickets(State(simulator): Shared) -> Json<Vec<Value>> {
    let records = &simulator.world().records;
    Json(
        records
            .tickets
            .iter()
            .map(|it| Dialect::V4.ticket(it))
            .collect(),
    )
}

/// Changes the status of the ticket with this id, or else opens a v4 one as another channel would.
pub(super) async fn put_ticket(
    State(simulator): Shared,
    Body(body): Body<Value>,
) -> Result<Json<Value>, Refusal> {
    let records = &mut simulator.world().records;
    let Some(id) = text(&body, &["/id"]) else {
        return match records.open_ticket(Dialect::V4, &body) {
            (201, ticket) => Ok(Json(ticket)),
            (_, error) => Err(refusal(error)),
        };
    };
    let ticket = records.tickets.iter_mut().find(|it| it.id == id);
    let (ticket, status) = (ticket.zip(text(&body, &["/status"])))
        .ok_or_else(|| refusal("give the `id` of a ticket, and its new `status`"))?;
    ticket.status = status.into();
    Ok(Json(Dialect::V4.ticket(ticket)))
}

/// Adds an outage, or replaces the one that has its id.
pub(super) async fn put_outage(
    State(simulator): Shared,
    Body(outage): Body<Outage>,
) -> Json<Value> {
    let (outages, shown) = (
        &mut simulator.world().records.outages,
        Dialect::V4.outage(&outage),
    );
    outages.retain(|other| other.id != outage.id);
    outages.push(outage);
    Json(shown)
}

pub(super) async fn refunds(State(simulator): Shared) -> Json<Vec<Value>> {
    Json(simulator.world().records.refunds.clone())
}

/// Adds a refund, as another channel would, or replaces the one that has its id.
pub(super) async fn put_refund(State(simulator): Shared, Body(refund): Body<Value>) -> Json<Value> {
    let refunds = &mut simulator.world().records.refunds;
    refunds.retain(|other| other.get("id") != refund.get("id"));
    refunds.push(refund.clone());
    Json(refund)
}

pub(super) async fn reset(State(simulator): Shared) -> Json<Value> {
    let mut world = World::new(simulator.world().records.is_strict);
    // The facade's ledgers remember each payment's refunds, so these must be new payments to it.
    for payment in world
        .records
        .payments
        .iter_mut()
        .filter_map(Value::as_object_mut)
    {
        payment.insert("id".into(), super::records::new_id("pay").into());
    }
    // It also holds a product for as long as the order that gives it up is open.
    let mut old = simulator.world();
    let placed = old
        .records
        .orders
        .drain(..)
        .filter(|order| order.external_id.is_some());
    world.records.undone.extend(placed.map(|order| Order {
        state: "cancelled",
        ..order
    }));
    world.records.undone.append(&mut old.records.undone);
    *old = world;
    Json(json!({}))
}
