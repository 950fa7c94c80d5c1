//! The simulated operator: an identity provider, an API gateway and eight TMF APIs with state.
//! It serves every dialect at once, each under its own paths; a profile only chooses among them.

mod catalog;
mod control;
mod dialect;
mod gateway;
pub mod identity;
mod ordering;
mod payments;
mod qualification;
mod records;
mod starting_data;

use axum::Router;
use axum::routing::{get, post};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub struct Simulator {
    issuer: identity::Issuer,
    world: Mutex<World>,
}

/// Everything that `POST /_sim/reset` resets.
struct World {
    records: records::Records,
    replies: Vec<control::Reply>,
    /// The lists whose first page was a reply's `body`, and so have no other records.
    replaced: std::collections::HashSet<String>,
    requests: std::collections::VecDeque<control::Seen>,
}

impl World {
    fn new() -> Self {
        Self {
            records: starting_data::records(),
            replies: Vec::new(),
            replaced: Default::default(),
            requests: Default::default(),
        }
    }
}

impl Simulator {
    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Shared = axum::extract::State<Arc<Simulator>>;

pub fn router(url: &str, console_url: &str) -> anyhow::Result<Router> {
    let simulator = Simulator {
        issuer: identity::Issuer::new(url, console_url)?,
        world: Mutex::new(World::new()),
    };
    let router = Router::new()
        .route(
            "/.well-known/openid-configuration",
            get(identity::discovery),
        )
        .route("/jwks.json", get(identity::keys))
        .route("/authorize", get(identity::authorize))
        .route("/token", post(identity::token))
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
        .route("/_sim/reset", post(control::reset))
        .fallback(gateway::serve)
        .layer(axum::extract::DefaultBodyLimit::max(32 << 20));
    Ok(router.with_state(Arc::new(simulator)))
}
