//! The simulated operator: an identity provider, an API gateway and the TMF APIs with state.
//! It serves every dialect at once, each under its own paths; a profile only chooses among them.

mod accounts;
mod addresses;
mod adjustments;
mod appointments;
mod bills;
mod cancellations;
mod catalog;
mod collections;
mod control;
mod dialect;
mod faults;
mod gateway;
mod identity;
pub mod issuer;
mod lists;
mod messages;
mod ordering;
mod outages;
mod payments;
mod products;
mod qualification;
mod records;
mod resources;
mod starting_data;
mod state;
mod strict;
mod tickets;
mod usage;

use axum::Router;
use axum::routing::{get, post};
use state::Simulator;
use std::sync::Arc;

pub fn router(url: &str, console_url: &str, is_strict: bool) -> anyhow::Result<Router> {
    let simulator = Simulator::new(url, console_url, is_strict)?;
    let router = Router::new()
        .route(
            "/.well-known/openid-configuration",
            get(identity::discovery),
        )
        .route("/jwks.json", get(identity::keys))
        .route("/authorize", get(identity::authorize))
        .route("/token", post(identity::token))
        .route(
            "/billing/v1/customers/{customer}/adjustments",
            get(adjustments::list).post(adjustments::create),
        )
        .route("/_sim/tokens", post(identity::tokens))
        .route("/_sim/sign", post(identity::sign))
        .route("/_sim/replies", post(control::set_reply))
        .route("/_sim/requests", get(control::requests))
        .route("/_sim/paid-orders", post(control::paid_order))
        .route("/_sim/orders", get(control::orders))
        .route(
            "/_sim/refunds",
            get(control::refunds).post(control::put_refund),
        )
        .route("/_sim/appointments", get(control::appointments))
        .route("/_sim/cancellations", get(control::cancellations))
        .route(
            "/_sim/tickets",
            get(control::tickets).post(control::put_ticket),
        )
        .route("/_sim/outages", post(control::put_outage))
        .route("/_sim/reset", post(control::reset))
        .fallback(gateway::serve)
        .layer(axum::extract::DefaultBodyLimit::max(32 << 20));
    Ok(router.with_state(Arc::new(simulator)))
}
