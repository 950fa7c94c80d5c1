//! An operator's own actions. One has a look-up, and an executor whose words have nothing to do with
//! what it does, or when. The other has none, and an executor that is honest and hard to reach.

mod executor;

use crate::gateway::{self, Backend};
use crate::role::Work;
use crate::scenario::Scenario;
use crate::stage::Stage;
use crate::world::{CONFIG, RATION, origin};
use atf_connector::creation::{KeyLife, NewTask};
use atf_domain::{Time, config::Route};
use atf_engine::{Reader, Record, Reply, Status};
use atf_platform::clock::{Clock, seconds};
use atf_proposals::{custom::READER, question::delegated_mut, task::Task};
use atf_upstream::{Upstream, network::Outcome};
use executor::Executor;
use futures::FutureExt;
use serde_json::{Value, json};
use std::rc::Rc;

pub struct CustomActions {
    stage: Rc<Stage>,
    upstream: Upstream,
    executor: Executor,
}

struct NoSystems;

impl Backend for NoSystems {
    fn records(&self, collection: &str) -> Vec<(Value, Time)> {
        panic!("a custom action has read {collection}")
    }

    fn post(&self, path: &str, _: &Value) -> Outcome {
        panic!("a custom action has written to {path}")
    }
}

impl Scenario for CustomActions {
    const READER: Reader = READER;
    const ENDS: &str = "completed rejected expired failed cancelled escalated \
        done_despite_a_refusal done_without_an_answer claimed_and_not_done rationed";
    const EDIT: (&str, &str) = (r#""amount":"20""#, r#""amount":"999""#);

    fn new(stage: &Rc<Stage>) -> Self {
        let rationed = stage.world.pick(3) == 0;
        stage.world.state().rationed = rationed;
        Self {
            stage: stage.clone(),
            upstream: gateway::connect(&stage.world, Rc::new(NoSystems)),
            executor: Executor::new(stage),
        }
    }

    fn upstream(&self) -> &Upstream {
        &self.upstream
    }

    fn request(&self) -> Work<'_> {
        let (stage, world) = (&self.stage, &self.stage.world);
        let intent = world.choose(&["credit", "credit", "credit", "extend"]);
        let amount = world.choose(&["20", "20", "30", "40"]);
        let key = format!("{intent} {amount} {}", world.pick(3));
        let new_task = NewTask {
            origin: origin("c"),
            task: Task {
                intent: intent.into(),
                recipient: "billing".into(),
                alias: key.clone(),
                arguments: [("amount".into(), json!(amount))].into_iter().collect(),
                ..Task::default()
            },
            idempotency_key: key,
            key_lasts: KeyLife::WhileCurrent,
            expires_at: world.now() + seconds(CONFIG.orders.expiry_seconds),
        };
        async move {
            let call = (&*world.snapshot().config, &stage.trace);
            let task = new_task.create(&stage.requests, call, None).await?;
            stage.requests.start(&task).await;
            Ok(())
        }
        .boxed_local()
    }

    fn findings(&self) -> Option<Vec<String>> {
        Some(self.executor.references())
    }

    fn is_unreachable(&self) -> bool {
        self.stage.world.strikes(2)
    }

    fn executor<'a>(&'a self, _: &'a Route, message: &'a Value, _: Time) -> Work<'a, Reply> {
        let message = serde_json::from_value(message.clone()).unwrap();
        self.executor.receive(message).boxed_local()
    }

    fn lookup<'a>(&'a self, message: &'a Value) -> Work<'a, Reply> {
        let message = serde_json::from_value(message.clone()).unwrap();
        self.executor.look_up(message).boxed_local()
    }

    /// What the connector does with an executor's later message.
    fn detached(&self) -> Option<(Work<'_>, u32)> {
        let (message, requests) = (self.executor.later_message()?, &self.stage.requests);
        let work = async move {
            let task = requests.update(&message.task_id, |record, now| {
                let (content, request) = delegated_mut(record)?;
                content.receive(request, &message, now);
                Ok(())
            });
            requests.start(&task.await?).await;
            Ok(())
        };
        Some((work.boxed_local(), 28))
    }

    fn judge(&self, record: &Record, all: &[Record]) -> Option<&'static str> {
        let (world, executor) = (&self.stage.world, &self.executor);
        let (deed, has_lookup) = (executor.deed(&record.id), record.tool() == "credit");
        let is_done = deed.as_ref().is_some_and(|it| it.done_at.is_some());
        // Without a look-up, nothing can check an operator.
        let is_on_trust = record.settled_elsewhere || (record.reviewed && !has_lookup);
        match record.shown(world.now()) {
            _ if is_on_trust => {}
            Status::Review => {}
            Status::Done => world.require(is_done, "completed, though nothing was done"),
            status => world.require(!is_done, &format!("{status:?}, though it was done")),
        }
        let has_effect = |it: &&Record| {
            it.tool() == "credit"
                && !it.settled_elsewhere
                && executor.deed(&it.id).is_some_and(|it| it.done_at.is_some())
        };
        let rationed = world.state().rationed;
        let is_within = all.iter().filter(has_effect).count() as i64 <= RATION;
        world.require(
            is_within || !rationed,
            "more was done than the policy allows",
        );

        let is_refused = record
            .reason
            .as_ref()
            .is_some_and(|it| it.as_str().contains("rules"));
        match (deed.map(|it| it.said), record.shown(world.now())) {
            (Some(Some(false)), Status::Done) => Some("done_despite_a_refusal"),
            (Some(None), Status::Done) if !record.reviewed => Some("done_without_an_answer"),
            (Some(Some(true)), Status::Review) if !is_done => Some("claimed_and_not_done"),
            _ => is_refused.then_some("rationed"),
        }
    }
}
