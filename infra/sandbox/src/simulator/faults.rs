//! Faults and other replies that are set in advance, and the requests that each one meets.

use super::messages::Seen;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// What the next matching requests get in place of their usual reply.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Reply {
    pub api: String,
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
    pub records: Option<Arc<[Value]>>,
    /// A page has no more records than this, whatever limit is asked for, and no count.
    pub max_page_size: Option<usize>,
    /// Fields to put into the body of a POST before it is handled.
    #[serde(default)]
    pub patch: Map<String, Value>,
}

impl Reply {
    fn is_list(&self) -> bool {
        self.body.as_ref().is_some_and(Value::is_array)
    }

    fn is_one_record(&self) -> bool {
        self.status.is_none() && self.body.as_ref().is_some_and(Value::is_object)
    }
}

#[derive(Default)]
pub(super) struct Faults {
    replies: Vec<Reply>,
    /// The lists whose first page was a reply's `body`, and so have no other records.
    replaced: HashSet<String>,
}

impl Faults {
    pub fn add(&mut self, reply: Reply) {
        self.replies.push(reply);
    }

    /// Takes the reply that was set for a request.
    pub fn take(&mut self, seen: &Seen) -> Reply {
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
