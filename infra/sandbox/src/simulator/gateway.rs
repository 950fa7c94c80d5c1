//! The API gateway: routing, audience and scopes.

use super::collections::COLLECTIONS;
use super::collections::Kind::{self, *};
use super::dialect::Dialect::{self, ServiceNow};
use super::faults::Reply;
use super::messages::{Answer, Seen, error, text};
use super::records::Records;
use super::state::{Shared, Simulator};
use super::{catalog, issuer, lists, strict};
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::time::Duration;

pub(super) async fn serve(
    State(simulator): Shared,
    method: Method,
    uri: Uri,
    Query(query): Query<BTreeMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let found = COLLECTIONS.iter().find_map(|&(api, dialect, kind, path)| {
        match uri.path().strip_prefix(path)? {
            "" => Some((api, dialect, kind, None)),
            rest => Some((
                api,
                dialect,
                kind,
                Some(
                    percent_encoding::percent_decode_str(rest.strip_prefix('/')?)
                        .decode_utf8_lossy(),
                ),
            )),
        }
    });
    let Some((api, dialect, kind, id)) = found else {
        return respond(error(404, "No such route"), &Reply::default());
    };
    let headers = headers.iter().map(|(name, value)| {
        (
            name.to_string(),
            String::from_utf8_lossy(value.as_bytes()).into(),
        )
    });
    let body = serde_json::from_slice(&body).unwrap_or_default();
    let mut seen = Seen {
        api,
        method: method.to_string(),
        path: uri.path().into(),
        query,
        headers: headers.collect(),
        body,
    };
    let mut set = simulator.world().receive(&seen);
    if let Err(refusal) = authorize(&simulator, &seen, kind) {
        return respond(refusal, &Reply::default());
    }

    if let Some(fields) = seen.body.as_object_mut() {
        fields.extend(set.patch.clone());
    }
    let handle = |set: &mut Reply| {
        let records = &mut simulator.world().records;
        records.handle(dialect, kind, id.as_deref(), &seen, set)
    };
    let committed = set.commit.then(|| handle(&mut set));
    tokio::time::sleep(Duration::from_millis(set.delay_ms)).await;
    let usual_status = if method == Method::POST { 201 } else { 200 };
    let answer = match (set.status, set.body.clone()) {
        (None, None) => committed.unwrap_or_else(|| handle(&mut set)),
        (Some(status @ 400..), None) => error(status, "Simulated fault"),
        (status, body) => (
            status.unwrap_or(usual_status),
            body.unwrap_or_else(|| json!("")),
        ),
    };
    respond(answer, &set)
}

fn authorize(simulator: &Simulator, seen: &Seen, kind: Kind) -> Result<(), Answer> {
    let authorization = seen.headers.get("authorization").map_or("", String::as_str);
    let of_token = || {
        let token = authorization.strip_prefix("Bearer ")?;
        let claims = simulator.issuer.verify(token, &[issuer::GATEWAY])?;
        Some(
            claims
                .get("scope")
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned(),
        )
    };
    let of_client = || Some(issuer::scopes_of(&issuer::basic_client(authorization)?).into());
    let scopes = (of_token().or_else(of_client))
        .ok_or_else(|| error(401, "The token is missing, expired or for another audience"))?;
    let right = match (kind, seen.method.as_str()) {
        (Availability | Eligibility | OfferQueries | Addresses, _) => "check",
        (Slots | UsageQueries, _) | (_, "GET") => "read",
        _ => "write",
    };
    let needed = format!("{}:{right}", seen.api.to_lowercase());
    if scopes.split(' ').any(|scope| scope == needed) {
        Ok(())
    } else {
        Err(error(403, &format!("Needs {needed}")))
    }
}

fn respond((status, body): Answer, set: &Reply) -> Response {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = match body {
        Value::String(text) => (status, text).into_response(),
        body => (status, axum::Json(body)).into_response(),
    };
    let header = |(name, value): (&String, &String)| {
        Some((
            HeaderName::try_from(name).ok()?,
            HeaderValue::try_from(value).ok()?,
        ))
    };
    response
        .headers_mut()
        .extend(set.headers.iter().filter_map(header));
    response
}

impl Records {
    fn handle(
        &mut self,
        dialect: Dialect,
        kind: Kind,
        id: Option<&str>,
        seen: &Seen,
        set: &mut Reply,
    ) -> Answer {
        self.assess(chrono::Utc::now());
        self.fulfil(chrono::Utc::now());
        let body = &seen.body;
        match (seen.method.as_str(), kind, id) {
            ("POST", Orders, None) => self.place_order(dialect, body),
            ("POST", Refunds, None) => self.refund(body),
            ("POST", Availability | Eligibility | OfferQueries, None) => {
                self.qualify(dialect, kind, body)
            }
            ("POST", Addresses, None) => self.validate(body),
            ("GET", Slots, None) if dialect == ServiceNow => self.list_slots(&seen.query),
            ("POST", Slots, None) if dialect != ServiceNow => self.search_slots(body),
            ("POST", Appointments, None) if dialect == ServiceNow => {
                error(500, "An appointment needs a work order")
            }
            ("POST", Appointments, None) => self.book(body),
            ("PATCH", Appointments, Some(id)) if dialect == ServiceNow => self.reschedule(id, body),
            ("PATCH", Appointments, Some(id)) => self.change_appointment(id, body),
            ("POST", Cancellations, None) => self.cancel_order(dialect, body),
            ("GET", Cancellations, _) if dialect == ServiceNow => error(405, "Method not allowed"),
            ("POST", Tickets, None) => self.open_ticket(dialect, body),
            ("POST", UsageQueries, None) => self.query_usage(dialect, body),
            ("GET", ..) => {
                if self.is_strict {
                    strict::constrain(kind, set);
                }
                let own = || self.collection(dialect, kind, id, seen).into();
                let records = set.records.clone().unwrap_or_else(own);
                lists::read(&records, (dialect, kind), id, seen, set)
            }
            _ => error(405, "Method not allowed"),
        }
    }

    /// With `id`, the other records may be left out.
    fn collection(
        &self,
        dialect: Dialect,
        kind: Kind,
        id: Option<&str>,
        seen: &Seen,
    ) -> Vec<Value> {
        let is = |own: &str| id.is_none_or(|id| id == own);
        match kind {
            Offers | Prices | Specifications if self.is_strict => {
                strict::catalog::collection(kind).into()
            }
            Offers => (catalog::OFFERS.iter().filter(|o| is(o.id)))
                .map(|offer| offer.render(dialect))
                .collect(),
            Prices if dialect == ServiceNow => catalog::price_lines(),
            Prices => catalog::price_list(),
            Specifications => catalog::specifications(),
            Orders => (self.orders.iter())
                .chain(self.undone.iter().filter(|_| id.is_some()))
                .filter(|o| is(&o.id))
                .map(|o| dialect.order(o))
                .collect(),
            Products => (self.products.iter().filter(|p| is(&p.id)))
                .map(|p| dialect.product(p))
                .collect(),
            Services => (self.services.iter().filter(|s| is(&s.id)))
                .map(|s| dialect.service(s))
                .collect(),
            ServiceOrders => (self.service_orders.iter().filter(|s| is(&s.id)))
                .map(|s| dialect.service_order(s))
                .collect(),
            Availability | Eligibility => (self.checks.iter())
                .filter(|c| c.kind == kind && is(&c.id))
                .map(|c| c.now())
                .collect(),
            Payments => self.payments.clone(),
            Refunds => self.refunds.clone(),
            // ServiceNow's have no status, so one that is cancelled is gone.
            Appointments => (self.appointments.iter())
                .filter(|it| dialect != ServiceNow || text(it, &["/status"]) != Some("cancelled"))
                .map(|it| dialect.appointment(it))
                .collect(),
            Cancellations => self.cancellations.iter().map(|it| it.render()).collect(),
            Tickets => self.tickets.iter().map(|it| dialect.ticket(it)).collect(),
            Outages => self.outages.iter().map(|it| dialect.outage(it)).collect(),
            UsageReports => self.usage_reports(dialect),
            Bills => self.bills().iter().map(|it| dialect.bill(it)).collect(),
            BillLines => self
                .bills()
                .iter()
                .flat_map(|it| dialect.bill_lines(it))
                .collect(),
            Accounts => self.accounts(dialect, id, seen),
            OfferQueries | Slots | Addresses | UsageQueries => Vec::new(),
        }
    }
}
