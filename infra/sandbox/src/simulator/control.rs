//! The `/_sim` routes, with which a user or a test sets the stage and looks behind it.

use super::dialect::Dialect;
use super::records::Order;
use super::{Shared, World};
use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Query, Request, State};
use axum::http::StatusCode;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

type Refusal = (StatusCode, String);

/// A JSON body, whatever its content type says. An empty one is `{}`.
pub(super) struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        let bytes = Bytes::from_request(request, state).await.map_err(refusal)?;
        serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes })
            .map(Self)
            .map_err(refusal)
    }
}

fn refusal(why: impl ToString) -> Refusal {
    (StatusCode::BAD_REQUEST, why.to_string())
}

/// What the next matching requests get in place of their usual reply.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Reply {
    api: String,
    method: String,
    /// Only requests whose path holds this text.
    path: Option<String>,
    /// Only requests with this correlation id, so that several users can share a simulator.
    correlation_id: Option<String>,
    times: Option<u32>,
    pub status: Option<u16>,
    /// A string is sent as it is, and anything else as JSON.
    pub body: Option<Value>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub delay_ms: u64,
    #[serde(default)]
    pub commit: bool,
    #[serde(default)]
    pub ignore_filters: bool,
    /// Served in place of the collection's own: filtered, paged and found by id like them.
    pub records: Option<Vec<Value>>,
    /// A page has no more records than this, whatever limit is asked for, and no count.
    pub max_page_size: Option<usize>,
    /// Fields to put into the body of a POST before it is handled.
    #[serde(default)]
    pub patch: Map<String, Value>,
}

#[derive(Clone, Serialize)]
pub(super) struct Seen {
    pub api: &'static str,
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

impl Reply {
    fn is_list(&self) -> bool {
        self.body.as_ref().is_some_and(Value::is_array)
    }

    fn is_one_record(&self) -> bool {
        self.status.is_none() && self.body.as_ref().is_some_and(Value::is_object)
    }
}

impl Seen {
    /// The same for all the pages of one list.
    fn list(&self) -> String {
        let query: Vec<_> = self
            .query
            .iter()
            .filter(|(name, _)| *name != "offset")
            .collect();
        json!([self.path, query, self.headers.get("x-correlation-id")]).to_string()
    }

    fn is_of(&self, correlation_id: Option<&String>) -> bool {
        correlation_id.is_none_or(|id| self.headers.get("x-correlation-id") == Some(id))
    }
}

impl World {
    /// Records a request, and takes the reply that was set for it.
    pub(super) fn receive(&mut self, seen: &Seen) -> Reply {
        const REMEMBERED: usize = 50_000;
        if self.requests.len() == REMEMBERED {
            self.requests.pop_front();
        }
        self.requests.push_back(seen.clone());
        self.replies.retain(|reply| reply.times != Some(0));
        let found = self.replies.iter_mut().find(|reply| {
            reply.api.eq_ignore_ascii_case(seen.api)
                && reply.method.eq_ignore_ascii_case(&seen.method)
                && reply
                    .path
                    .as_ref()
                    .is_none_or(|part| seen.path.contains(part))
                && seen.is_of(reply.correlation_id.as_ref())
        });
        if seen.query.get("offset").is_some_and(|offset| offset != "0") {
            let is_for_a_page = found.as_ref().is_some_and(|reply| !reply.is_one_record());
            if !is_for_a_page && self.replaced.contains(&seen.list()) {
                return Reply {
                    body: Some(json!([])),
                    ..Reply::default()
                };
            }
        } else if found.as_ref().is_some_and(|reply| reply.is_list()) {
            self.replaced.insert(seen.list());
        } else {
            self.replaced.remove(&seen.list());
        }
        found.map_or_else(Reply::default, |reply| {
            reply.times = Some(reply.times.unwrap_or(1) - 1);
            reply.clone()
        })
    }
}

pub(super) async fn set_reply(
    State(simulator): Shared,
    Body(reply): Body<Reply>,
) -> Result<Json<Value>, Refusal> {
    if !super::gateway::COLLECTIONS
        .iter()
        .any(|(api, ..)| api.eq_ignore_ascii_case(&reply.api))
    {
        return Err(refusal("`api` must be one of the eight, such as TMF637"));
    }
    reply
        .status
        .map(StatusCode::from_u16)
        .transpose()
        .map_err(refusal)?;
    simulator.world().replies.push(reply);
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
pub(super) struct Purchase {
    customer: String,
    amount: Decimal,
    currency: String,
}

pub(super) async fn paid_order(
    State(simulator): Shared,
    Body(purchase): Body<Purchase>,
) -> Json<Value> {
    let (id, at) = (super::records::new_id("po"), chrono::Utc::now());
    simulator.world().records.add_paid_order(
        &id,
        &purchase.customer,
        purchase.amount,
        &purchase.currency,
        at,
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
    let mut world = World::new();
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
