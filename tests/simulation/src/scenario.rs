//! What the harness must be told of an action, and what it does to any request by itself.

use crate::role::{Role, Work};
use crate::stage::{Stage, TWICE};
use crate::world::{CONFIG, KEYS, Rationing, human};
use atf_domain::{Failure, Time, config::Route};
use atf_engine::{Choice, Reader, Record, Reply, Repository, Resolution, Status};
use atf_platform::{NotSent, clock::Clock, workflow::Next};
use atf_upstream::Upstream;
use futures::FutureExt;
use serde_json::Value;
use std::future::ready;
use std::rc::Rc;

pub trait Scenario: 'static {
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
    fn executor<'a>(&'a self, _: &'a Route, _: &'a Value, _: Time) -> Work<'a, Reply> {
        panic!("this action has no executor")
    }

    /// Whether the next message for the executor certainly does not arrive.
    fn is_unreachable(&self) -> bool {
        false
    }

    fn lookup<'a>(&'a self, _: &'a Value) -> Work<'a, Reply> {
        panic!("this action has no look-up")
    }

    /// An invocation that a step has set off and that outlives it, with its timeout.
    fn detached(&self) -> Option<(Work<'_>, u32)> {
        None
    }
}

/// One invocation of the real step.
pub async fn step<S: Scenario>(
    scenario: Rc<S>,
    stage: Rc<Stage>,
    id: &str,
) -> Result<Next, Failure> {
    let record = stage.requests.get(id).await?;
    let (snapshot, customer) = (stage.world.snapshot(), Some(&record.origin.customer));
    let upstream = scenario
        .upstream()
        .for_service(&snapshot, &stage.trace, customer);
    let (parts, began) = ((scenario.clone(), stage.clone()), stage.world.now());
    let executor = move |route: Route, message: Value| {
        let (scenario, stage) = parts.clone();
        if scenario.is_unreachable() {
            return ready(Err(NotSent::because("refused"))).boxed_local();
        }
        let id = message["task_id"].as_str().unwrap();
        let sends = stage.count_send(id, "task") as u32;
        stage
            .world
            .require(sends <= stage.peek(id).progress.sends, TWICE);
        stage.world.require(sends <= 3, "a fourth send");
        async move { scenario.executor(&route, &message, began).await }.boxed_local()
    };
    let asked = scenario.clone();
    let lookup = move |_, message: Value| {
        let scenario = asked.clone();
        async move { scenario.lookup(&message).await }.boxed_local()
    };
    let role = Role {
        lookup: Some(Rc::new(lookup)),
        executor: Some(Rc::new(executor)),
        ..stage.role.clone()
    };
    let requests = Repository::new(role, [S::READER]).with_evaluator(Rationing);
    let next = requests
        .step(record, (&upstream, &stage.trace), atf_engine::advance)
        .await;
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
    let approvers = seen.rules(&CONFIG).approvers.unwrap_or_default();
    let roles = &approvers.iter().map(|it| it.role.clone()).collect();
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
        .decide(shown, (&person, None), choice, None, &CONFIG)
        .await
        .map(drop)
}
