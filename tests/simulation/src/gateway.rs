//! The operator's gateway, below the real readers. It caps pages, ignores filters, lists new
//! records late, and sometimes answers with a web page.

use crate::world::{World, interleave};
use async_trait::async_trait;
use atf_domain::{Api, Failure, Time, config::Config};
use atf_platform::clock::{Clock, seconds};
use atf_platform::{Snapshot, store::Store};
use atf_upstream::Upstream;
use atf_upstream::credentials::{Authority, Credentials};
use atf_upstream::network::{Fault, Network, Outcome, Reply, Request};
use serde_json::{Value, json};
use std::rc::Rc;
use std::sync::Arc;

/// What stands behind the gateway, and knows what really happened.
pub trait Backend {
    /// A collection's records, each with the time from which lists have it.
    fn records(&self, collection: &str) -> Vec<(Value, Time)>;

    /// `path` is a collection, or for a change one of its records.
    fn post(&self, path: &str, body: &Value) -> Outcome;
}

pub fn reply(status: u16, body: &Value) -> Outcome {
    let body = body.to_string().into();
    Ok(Reply {
        status,
        body,
        ..Reply::default()
    })
}

pub fn euros(value: impl Into<Value>) -> Value {
    json!({"unit": "EUR", "value": value.into()})
}

/// How a POST is answered.
pub struct Answer {
    pub commits: bool,
    /// In place of the record that was made.
    pub instead: Option<Outcome>,
    /// Whether the facade is told that it was refused.
    pub refused: bool,
}

impl Answer {
    /// Any way of answering, whether or not the POST takes effect.
    pub fn any(world: &World) -> Self {
        let error = json!({"@type": "Error", "id": "e-1", "reason": "no"});
        let status = world
            .strikes(6)
            .then(|| world.choose(&[0, 200, 400, 400, 429, 504]));
        Self {
            commits: status.is_none() || world.pick(2) == 0,
            instead: status.map(|status| {
                if status == 0 {
                    Err(Fault::Timeout)
                } else {
                    reply(status, &error)
                }
            }),
            refused: status == Some(400),
        }
    }

    /// A refusal stands if what it made all the same is not listed a few seconds later.
    pub fn listed_at(&self, world: &World) -> Time {
        let lag = if self.refused {
            3
        } else {
            world.choose(&[0, 0, 3, 500])
        };
        world.now() + seconds(lag)
    }
}

/// The ids of these records, once no list lags and no POST is under way.
pub fn settled<'a>(
    world: &World,
    all: impl Iterator<Item = (&'a str, Time)>,
) -> Option<Vec<String>> {
    let since = world.now() - seconds(75);
    all.map(|(id, listed)| (listed < since).then(|| id.into()))
        .collect()
}

struct Gateway {
    world: Arc<World>,
    backend: Rc<dyn Backend>,
    page_cap: usize,
    ignores_filters: bool,
}

pub fn connect(world: &Arc<World>, backend: Rc<dyn Backend>) -> Upstream {
    Upstream::over(Gateway {
        world: world.clone(),
        backend,
        page_cap: world.choose(&[1, 3, 100, 100]),
        ignores_filters: world.pick(4) == 0,
    })
}

/// TMF630's filter: a dotted path through objects and arrays.
fn matches(value: &Value, path: &str, wanted: &str) -> bool {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        Value::Array(items) => items.iter().any(|item| matches(item, path, wanted)),
        _ if path.is_empty() => value == wanted,
        _ => value
            .get(name)
            .is_some_and(|inner| matches(inner, rest, wanted)),
    }
}

impl Gateway {
    fn get(&self, collection: &str, id: Option<&str>, query: &[(&str, String)]) -> Outcome {
        let (all, now) = (self.backend.records(collection), self.world.now());
        if let Some(id) = id {
            return match all.iter().find(|(record, _)| record["id"] == id) {
                Some((record, _)) => reply(200, record),
                None => reply(404, &json!({"reason": "Not found"})),
            };
        }
        let mut offset = 0;
        let mut listed: Vec<_> = all.into_iter().filter(|(_, from)| *from <= now).collect();
        listed.sort_by_key(|(_, from)| *from);
        for (name, value) in query {
            match *name {
                "offset" => offset = value.parse().unwrap(),
                "limit" | "fields" => {}
                _ => listed
                    .retain(|(record, _)| self.ignores_filters || matches(record, name, value)),
            }
        }
        let page = listed.into_iter().skip(offset).take(self.page_cap);
        reply(200, &page.map(|(record, _)| record).collect())
    }
}

#[async_trait(?Send)]
impl Network for Gateway {
    async fn credentials(
        &self,
        _: &Config,
        _: (Api, &str),
        _: &Authority,
        _: Option<&Credentials>,
    ) -> Result<Credentials, Failure> {
        Ok(Credentials::default())
    }

    async fn send(&self, _: &Config, request: Request<'_>) -> Result<Outcome, Failure> {
        let (world, path) = (&self.world, request.path.split_once("/v4/").unwrap().1);
        let (collection, id) = path
            .split_once('/')
            .map_or((path, None), |(all, id)| (all, Some(id)));
        let asks = collection.ends_with("Qualification") || collection == "searchTimeSlot";
        let writes = request.body.is_some() && !asks;
        let switched_off = world.state().switched_off;
        world.require(
            !(writes && switched_off),
            "a POST after the switch was thrown",
        );
        interleave().await;
        if world.strikes(1) && (writes || world.pick(6) == 0) {
            let page = Reply {
                status: 404,
                body: "<html>".into(),
                ..Reply::default()
            };
            let broken = writes || world.pick(2) == 0;
            return Ok(if broken {
                Err(Fault::Connect("refused".into()))
            } else {
                Ok(page)
            });
        }
        let Some(body) = request.body else {
            return Ok(self.get(collection, id, request.query));
        };
        let outcome = self.backend.post(path, body);
        interleave().await;
        Ok(outcome)
    }

    async fn snapshot(&self) -> Result<Arc<Snapshot>, Failure> {
        self.world.hazard().await?;
        Ok(self.world.snapshot())
    }

    fn admission_table(&self) -> Result<Box<dyn Store>, Failure> {
        Err(Failure::fault("no breaker is kept"))
    }
}
