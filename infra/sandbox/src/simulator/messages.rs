//! The requests that the simulator takes, and the answers that it gives.

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A request to a TMF API.
#[derive(Clone, Serialize)]
pub(super) struct Seen {
    pub api: &'static str,
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

impl Seen {
    /// The same for all the pages of one list.
    pub fn list(&self) -> String {
        let query: Vec<_> = self
            .query
            .iter()
            .filter(|(name, _)| *name != "offset")
            .collect();
        json!([self.path, query, self.headers.get("x-correlation-id")]).to_string()
    }

    pub fn is_of(&self, correlation_id: Option<&String>) -> bool {
        correlation_id.is_none_or(|id| self.headers.get("x-correlation-id") == Some(id))
    }
}

pub(super) fn text<'a>(body: &'a Value, pointers: &[&str]) -> Option<&'a str> {
    pointers
        .iter()
        .find_map(|pointer| body.pointer(pointer)?.as_str())
}

pub(super) fn list<'a>(body: &'a Value, pointer: &str) -> &'a [Value] {
    let items = body.pointer(pointer).and_then(Value::as_array);
    items.map_or(&[], Vec::as_slice)
}

/// A status and a body.
pub(super) type Answer = (u16, Value);

pub(super) fn error(status: u16, reason: &str) -> Answer {
    (
        status,
        json!({"@type": "Error", "code": status.to_string(), "reason": reason}),
    )
}

pub(super) type Refusal = (StatusCode, String);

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

pub(super) fn refusal(why: impl ToString) -> Refusal {
    (StatusCode::BAD_REQUEST, why.to_string())
}
