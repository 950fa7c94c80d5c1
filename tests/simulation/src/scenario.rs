//! What the harness must be told of an action, and what it does to any request by itself.

use crate::stage::{Stage, TWICE};
use crate::world::{CONFIG, GRANT_KEYS, KEYS, human};
use async_trait::async_trait;
use atf_domain::config::{Config, Route};
use atf_domain::{Failure, Time};
use atf_engine::{Choice, MAX_SENDS, Reader, Record, Resolution, Services, Status, Step};
use atf_platform::clock::Clock;
use atf_platform::control::GrantKeys;
use atf_platform::crypto::KeyRing;
use atf_platform::events::Events;
use atf_platform::secrets::Secret;
use atf_platform::store::{Claimed, Store};
use atf_platform::workflow::Next;
use atf_platform::{Table, Trace};
use atf_upstream::Upstream;
use futures::future::LocalBoxFuture;
use serde_json::Value;
use std::rc::Rc;
use std::sync::Arc;

pub type Work<'a, T = ()> = LocalBoxFuture<'a, Result<T, Failure>>;

pub trait Scenario {
    const READER: Reader;
    /// The names of the statuses, and the marks of `judge`, that some schedule must end in.
    const ENDS: &str;
    /// What an intruder replaces in a stored request, and with what.
    const EDIT: (&str, &str) = (r#""session":"s""#, r#""session":"x""#);

    fn new(stage: &Rc<Stage>) -> Self;

    /// The real readers, over this scenario's systems.
    fn upstream(&self) -> &Upstream;

    /// An agent's request.
    fn request(&self) -> Work<'_>;

    /// The ids that an operator may report, rightly or not. `None` while they would not look yet.
    fn findings(&self) -> Option<Vec<String>>;

    /// What must hold of a record at rest, beside all the others. It may mark the record.
    fn judge(&self, record: &Record, all: &[Record]) -> Option<&'static str>;

    /// What somebody does who is not concerned with any one request.
    fn interfere(&self) {}

    /// The answer to a message from a step that began at this time.
    fn executor<'a>(&'a self, _: &'a Route, _: &'a Value, _: Time) -> Work<'a, (u16, Vec<u8>)> {
        panic!("this action has no executor")
    }

    /// An invocation that a step has set off and that outlives it, with its timeout.
    fn detached(&self) -> Option<(Work<'_>, u32)> {
        None
    }
}

/// One invocation of the real step.
pub async fn step(scenario: &impl Scenario, stage: &Stage, id: &str) -> Result<Next, Failure> {
    let record = stage.requests.get(id).await?;
    let (snapshot, customer) = (stage.world.snapshot(), Some(&record.origin.customer));
    let upstream = scenario
        .upstream()
        .for_service(&snapshot, &stage.trace, customer);
    let role = Role {
        scenario,
        stage,
        began: stage.world.now(),
    };
    let step = Step::new(&stage.requests, &record, &upstream, &role, &stage.trace)?;
    let next = step.advance(record).await;
    if let Err(failure) = &next {
        let is_edited = stage.edited.borrow().iter().any(|it| it == id);
        stage
            .world
            .require(!failure.is_bug() || is_edited, failure.cause());
    }
    next
}

/// What some person, agent or intruder does to a record that they have just read.
pub async fn meddle<S: Scenario>(scenario: &S, stage: &Stage, seen: Record) -> Result<(), Failure> {
    let (requests, world) = (&stage.requests, &stage.world);
    let roles = &["refund-supervisor".to_owned()].into();
    let choice = match (seen.status(), world.pick(60)) {
        (Status::Review, ..48) => {
            let Some(ids) = scenario.findings() else {
                return Ok(());
            };
            let found = (!ids.is_empty() && world.pick(2) == 0).then(|| world.choose(&ids));
            let report = Resolution {
                settled_elsewhere: found.is_none() && world.pick(6) == 0,
                found: found.map(|id| id.parse().unwrap()),
                ..Resolution::default()
            };
            return requests.resolve(&seen.id, report).await.map(drop);
        }
        (_, 0) => {
            stage.edit(&seen.id, S::EDIT);
            return Ok(());
        }
        (_, 1..5) => {
            if !requests
                .withdraw(&seen, "agent", &stage.trace)
                .await?
                .settled_elsewhere
            {
                stage.withdrawn.borrow_mut().push(seen.id.clone());
            }
            return Ok(());
        }
        (_, 5..12) => Choice::Reject,
        (status, roll) if status == Status::Waiting || roll < 30 => {
            if status == Status::Waiting {
                stage
                    .approvals
                    .borrow_mut()
                    .push(((*seen).clone(), world.now()));
            }
            Choice::Approve { keys: &KEYS, roles }
        }
        _ => {
            scenario.interfere();
            return Ok(());
        }
    };
    let (shown, person) = ((&seen, &*seen.digest), human(world.choose(&["a", "b"])));
    requests
        .decide(shown, &person, choice, None, &CONFIG)
        .await
        .map(drop)
}

/// What a step's role can reach.
struct Role<'a, S> {
    scenario: &'a S,
    stage: &'a Stage,
    began: Time,
}

#[async_trait(?Send)]
impl<S: Scenario> Services for Role<'_, S> {
    fn events(&self) -> &dyn Events {
        &*self.stage.world
    }

    async fn key_ring(&self, _: Secret) -> Result<KeyRing, Failure> {
        Ok(KEYS.clone())
    }

    async fn grant_keys(&self) -> Result<GrantKeys, Failure> {
        Ok(GRANT_KEYS.clone())
    }

    fn table(&self, _: Table) -> Result<Arc<dyn Store>, Failure> {
        Ok(self.stage.totals.clone())
    }

    async fn call_executor(
        &self,
        _: Claimed,
        route: &Route,
        message: &Value,
        _: (&Config, &Trace),
    ) -> Result<(u16, Vec<u8>), Failure> {
        let (stage, id) = (self.stage, message["task_id"].as_str().unwrap());
        let sends = stage.count_send(id, "task") as u32;
        stage
            .world
            .require(sends <= stage.peek(id).progress.sends, TWICE);
        stage.world.require(sends <= MAX_SENDS, "a fourth send");
        self.scenario.executor(route, message, self.began).await
    }
}
