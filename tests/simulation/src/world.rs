//! The clock, the control table, the workflow engine and the topic, in memory and unreliable.

use async_trait::async_trait;
use atf_domain::config::{self, Config};
use atf_domain::{Failure, Human, Origin, Time};
use atf_engine::policy::{Evaluator, Objection, Query, Value};
use atf_platform::clock::Clock;
use atf_platform::control::{Flip, GrantKeys, Snapshot, Switches, locked};
use atf_platform::crypto::KeyRing;
use atf_platform::events::{Event, Events};
use atf_platform::workflow::{Execution, Workflow};
use atf_proposals::grant::{Permission, public_keys};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Duration;

/// The automatic limit for one customer, in euros.
pub const PER_CUSTOMER: i64 = 70;
/// How many handovers a day go without a person.
pub const AUTOMATIC_TICKETS: usize = 2;
/// The agent's ceiling once it has been lowered.
pub const LOWERED_CEILING: i64 = 25;

pub static CONFIG: LazyLock<Arc<Config>> = LazyLock::new(|| {
    let names = ["agent", "console", "simulator"];
    let text = include_str!("../../../infra/config/sandbox.toml").replace("{{profile}}", "v4");
    let text = names.iter().fold(text, |text, name| {
        text.replace(&format!("{{{{{name}}}}}"), "https://example.com")
    });
    // A retry would wait on a real clock.
    let text = text.replace("breaker_open_seconds = 5", "retries = 0");
    let mut config = config::parse(&(text + include_str!("custom/routes.toml"))).unwrap();
    let (orders, refunds) = (&mut config.orders, &mut config.refunds);
    (
        orders.expiry_seconds,
        orders.approval_seconds,
        orders.reconcile_seconds,
    ) = (600, 200, 4);
    (
        refunds.expiry_seconds,
        refunds.approval_seconds,
        refunds.settle_seconds,
    ) = (600, 200, 100);
    for limits in refunds.automatic.values_mut() {
        limits.per_customer = PER_CUSTOMER.into();
    }
    config.tickets.automatic = [atf_domain::ticket::Kind::Handover].into();
    config.tickets.per_customer = AUTOMATIC_TICKETS;
    config.into()
});

/// By whether the ceiling is lowered, and whether refunds go to an operator's own executor.
static VARIANTS: LazyLock<[[Arc<Config>; 2]; 2]> = LazyLock::new(|| {
    [false, true].map(|lowered| {
        [false, true].map(|external| {
            let mut config = Config::clone(&CONFIG);
            let ceilings = config
                .agents
                .values_mut()
                .flat_map(|agent| agent.refund_ceiling.values_mut());
            ceilings
                .filter(|_| lowered)
                .for_each(|limit| *limit = LOWERED_CEILING.into());
            let route = config
                .connector
                .routes
                .get_mut(config::PROCESS_REFUND)
                .unwrap();
            route.function = external.then(|| "executor".into());
            config.into()
        })
    })
});

/// How many requests by one tool the policy allows a customer.
pub const RATION: i64 = 2;

static RATIONED: LazyLock<Arc<Config>> = LazyLock::new(|| {
    let mut config = Config::clone(&CONFIG);
    config.policy.cedar = "recent".into();
    config.into()
});

/// Plays Cedar with that one policy, which is too slow in a debug build for so many steps.
pub struct Rationing;

impl Evaluator for Rationing {
    fn objections(&self, _: &str, query: &Query) -> Vec<Objection> {
        let Value::Record(recent) = &query.facts["recent"] else {
            panic!("no record");
        };
        let objection = Objection {
            id: "ration".into(),
            message: None,
            error: None,
        };
        let is_within = matches!(recent["requests"], Value::Whole(..RATION));
        Vec::from_iter((!is_within).then_some(objection))
    }
}

pub static KEYS: LazyLock<KeyRing> = LazyLock::new(|| KeyRing {
    current: "key".into(),
    previous: None,
});

pub static GRANT_KEYS: LazyLock<GrantKeys> = LazyLock::new(|| GrantKeys {
    keys: [Permission::Refund, Permission::Action, Permission::Read]
        .map(|it| public_keys(&KEYS, it).unwrap())
        .concat(),
});

pub fn human(name: &str) -> Human {
    Human {
        issuer: "i".into(),
        subject: name.into(),
        person: Some(name.into()),
    }
}

pub fn origin(customer: &str) -> Origin {
    Origin {
        case: None,
        claims: Default::default(),
        agent: "support-agent".into(),
        user: human("u"),
        customer: atf_domain::CustomerId(customer.parse().unwrap()),
        session: "s".into(),
        correlation_id: "x".into(),
    }
}

/// Lets the driver run, or crash, some other invocation.
pub async fn interleave() {
    let mut waited = false;
    std::future::poll_fn(|_| {
        if std::mem::replace(&mut waited, true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
}

/// Where an execution is in the state machine.
#[derive(Clone, Copy, PartialEq)]
pub enum Point {
    Advance(Time),
    Register,
    Invoking,
    AwaitingCallback(Time),
    Ended,
}

pub struct Run {
    pub name: String,
    pub id: String,
    pub at: Point,
    /// Called back while its registering step was still running.
    pub woken: bool,
}

pub struct State {
    pub rng: fastrand::Rng,
    pub now: Time,
    /// In percent. Zero once faults have stopped.
    pub fault_rate: u32,
    pub switched_off: bool,
    pub lowered: bool,
    pub external_executor: bool,
    pub rationed: bool,
    pub runs: Vec<Run>,
    pub events: Vec<Event>,
    pub broken: Option<String>,
}

pub struct World(Mutex<State>);

impl World {
    pub fn new(seed: u64) -> Arc<Self> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (now, fault_rate) = ("2026-01-01T00:00:00Z".parse().unwrap(), rng.u32(1..=12));
        Arc::new(Self(Mutex::new(State {
            rng,
            now,
            fault_rate,
            switched_off: false,
            lowered: false,
            external_executor: false,
            rationed: false,
            runs: Vec::new(),
            events: Vec::new(),
            broken: None,
        })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.0)
    }

    pub fn pick(&self, below: usize) -> usize {
        self.state().rng.usize(..below)
    }

    pub fn choose<T: Clone>(&self, among: &[T]) -> T {
        among[self.pick(among.len())].clone()
    }

    /// What the control table holds at this moment.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        let state = self.state();
        let flip = Flip {
            by: "o".into(),
            at: state.now,
            reason: None,
        };
        let off = atf_proposals::kinds().map(|it| (it.kind.switch.to_string(), flip.clone()));
        let off = off.filter(|_| state.switched_off).collect();
        let config = &VARIANTS[usize::from(state.lowered)][usize::from(state.external_executor)];
        let config = if state.rationed { &*RATIONED } else { config };
        Arc::new(Snapshot::new(
            config.clone(),
            state.lowered.into(),
            Switches { off },
        ))
    }

    /// Whether a fault strikes that is `weight` times as likely as the usual one.
    pub fn strikes(&self, weight: u32) -> bool {
        let state = &mut *self.state();
        state.rng.u32(..100) < state.fault_rate * weight
    }

    pub fn require(&self, holds: bool, otherwise: &str) {
        if !holds {
            self.state().broken.get_or_insert(otherwise.into());
        }
    }

    /// A point at which the invocation may be overtaken, crash, or get an error.
    pub async fn hazard(&self) -> Result<(), Failure> {
        interleave().await;
        if self.strikes(1) && self.pick(2) == 0 {
            Err(Failure::fault("injected"))
        } else {
            Ok(())
        }
    }
}

#[async_trait]
impl Clock for World {
    /// No two readings are equal, so that nothing is ordered by its random id.
    fn now(&self) -> Time {
        let now = &mut self.state().now;
        *now += Duration::from_millis(1);
        *now
    }

    async fn sleep(&self, _: Duration) {
        interleave().await;
    }
}

#[async_trait]
impl Events for World {
    async fn publish(&self, event: &Event) -> Result<(), Failure> {
        self.hazard().await?;
        self.state().events.push(event.clone());
        Ok(())
    }
}

#[async_trait]
impl Workflow for World {
    async fn start(&self, name: &str, id: &str) -> Result<(), Failure> {
        self.hazard().await?;
        let state = &mut *self.state();
        if state.runs.iter().all(|run| run.name != name) {
            state.runs.push(Run {
                name: name.into(),
                id: id.into(),
                at: Point::Advance(state.now),
                woken: false,
            });
        }
        Ok(())
    }

    async fn call_back(&self, task_token: &str) -> Result<(), Failure> {
        self.hazard().await?;
        let state = &mut *self.state();
        for run in state.runs.iter_mut().filter(|run| run.name == task_token) {
            match run.at {
                Point::AwaitingCallback(_) => run.at = Point::Advance(state.now),
                _ => run.woken = true,
            }
        }
        Ok(())
    }

    async fn describe(&self, name: &str) -> Result<Execution, Failure> {
        self.hazard().await?;
        Ok(
            match self.state().runs.iter().find(|run| run.name == name) {
                None => Execution::Missing,
                Some(run) if run.at == Point::Ended => Execution::Ended,
                Some(_) => Execution::Running,
            },
        )
    }
}
