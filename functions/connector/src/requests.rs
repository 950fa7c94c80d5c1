//! A requester's side: asking, and waiting for the outcome. The envelope, A2A and the
//! tools all come through here.

use crate::creation::{KeyLife, NewTask};
use crate::tasks::Connector;
use atf_admission::{Admitted, Authenticated};
use atf_domain::config::{Config, PROCESS_REFUND, Route};
use atf_domain::{Failure, Origin, Result, text::fold};
use atf_engine::{Phase, Record, Status};
use atf_platform::clock::seconds;
use atf_platform::control::Switch;
use atf_platform::workflow::Next;
use atf_platform::{Metric, Snapshot, Trace};
use atf_proposals::contract::{self, Asked, required};
use atf_proposals::envelope::Message;
use atf_proposals::question::{self, Question, delegated};
use atf_proposals::refund::{Basis, above_ceiling};
use atf_proposals::task::{Task, TaskStatus};
use atf_upstream::{Owned, tmf::orders::Order};
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// Kept back from the call's own deadline, to start the workflow and answer.
const RESERVE: Duration = Duration::from_secs(2);
const SHORTEST_INLINE: Duration = Duration::from_secs(2);

/// The route that a REQUEST names. The sender must be the agent that the token names.
pub(crate) fn route_of<'a>(
    config: &'a Config,
    message: &Message,
    agent: &str,
) -> Result<(&'a str, &'a Route)> {
    if required("sender_id", &message.sender_id)? != agent {
        return Err(
            Failure::forbidden("`sender_id` is not the agent that the token names.")
                .about("sender_id"),
        );
    }
    let recipient = required("recipient_id", &message.recipient_id)?;
    let (intent, route) = find_route(config, required("intent", &message.intent)?)
        .ok_or_else(|| Failure::invalid("intent", "has no route. See /connector/capabilities."))?;
    if fold(recipient) != fold(&route.recipient) {
        return Err(Failure::invalid(
            "recipient_id",
            "does not offer this intent. See /connector/capabilities.",
        ));
    }
    Ok((intent, route))
}

pub(crate) fn find_route<'a>(config: &'a Config, intent: &str) -> Option<(&'a String, &'a Route)> {
    config
        .connector
        .offered()
        .find(|(name, _)| fold(name) == fold(intent))
}

/// A root task as a message describes it.
pub(crate) fn new_task(
    message: &Message,
    origin: Origin,
    (intent, route): (&str, &Route),
    config: &Config,
) -> Result<(NewTask, Option<Asked>)> {
    let (arguments, asked) = contract::task(intent, route, required("task", &message.task)?)?;
    let lifetime = match intent {
        PROCESS_REFUND => config.refunds.expiry_seconds,
        _ if route.effect => config.orders.expiry_seconds,
        _ => route.lifetime_seconds,
    };
    let task = Task {
        requesters: vec![origin.agent.clone()],
        intent: intent.into(),
        recipient: route.recipient.clone(),
        alias: message.task_id.clone(),
        message_id: message.message_id.clone(),
        run_id: message.agent_run_id.clone(),
        arguments,
        ..Task::default()
    };
    let key = message.idempotency_key.clone();
    let new = NewTask {
        origin,
        task,
        idempotency_key: key.unwrap_or_else(|| format!("{intent} {}", message.task_id)),
        key_lasts: KeyLife::ForEver,
        expires_at: atf_platform::clock::now() + seconds(lifetime),
    };
    Ok((new, asked))
}

impl Connector {
    pub(crate) async fn request(
        &self,
        call: &Arc<Authenticated>,
        message: &Message,
        (context_id, key_lasts): (Option<&str>, KeyLife),
    ) -> Result<Record> {
        let (config, caller, trace) = (call.config(), call.caller(), call.trace());
        trace.append("lifecycle", json!({"status": TaskStatus::Authorizing}));
        let route = route_of(config, message, caller.agent());
        let (intent, route) = self.admission.screen(call, route).await?;
        let validate = || {
            let asked = new_task(message, call.origin()?, (intent, route), config)?;
            Ok((asked, contract::patience(message)?))
        };
        let (admitted, ((mut new_task, asked), wait)) =
            self.admission.admit_task(call, intent, validate).await?;
        let admitted = &admitted;
        let scopes = config.connector.routes.values().flat_map(|it| &it.scopes);
        new_task.task.scopes = scopes.filter(|it| caller.holds(it)).cloned().collect();
        new_task.task.context_id = context_id.map(Into::into);
        new_task.key_lasts = key_lasts;

        let task = match (new_task.earlier(&self.tasks).await?, asked) {
            (Some(task), _) => task,
            (None, Some(asked)) if intent == PROCESS_REFUND => {
                let basis = self.basis(admitted, &asked).await?;
                let task = new_task
                    .create(&self.tasks, (config, trace), Some(&basis))
                    .await?;
                if basis.is_by_hand() {
                    trace.count(Metric::Escalations);
                }
                task
            }
            (None, asked) => {
                if let Some(asked) = asked {
                    self.own_order(admitted, &asked).await?;
                }
                new_task.create(&self.tasks, (config, trace), None).await?
            }
        };
        self.see_through(task, wait, admitted.snapshot(), trace)
            .await
    }

    /// The order is read as the user, so it is theirs.
    async fn own_order(&self, admitted: &Admitted, asked: &Asked) -> Result<Owned<Order>> {
        let order = self.upstream.for_caller(admitted).order(&asked.order).await;
        order?.ok_or_else(|| Failure::not_found("order"))
    }

    /// Payments are read as the facade.
    async fn basis(&self, admitted: &Admitted, asked: &Asked) -> Result<Basis> {
        let (snapshot, trace) = (admitted.snapshot(), admitted.trace());
        let agent = snapshot.config.agents.get(admitted.caller().agent());
        let mut ceilings = agent.into_iter().flat_map(|agent| &agent.refund_ceiling);
        let could_fit = ceilings.any(|(currency, limit)| {
            asked.currency.is_none_or(|c| c == *currency)
                && asked.amount.is_none_or(|a| a <= *limit)
        });
        if !could_fit {
            return Err(above_ceiling());
        }
        if snapshot.switches.is_off(&Switch::Refunds) {
            return Err(Failure::unavailable(
                "The operator has paused refunds. Try again later.",
                300,
            ));
        }
        let order = self.own_order(admitted, asked).await?;
        let customer = Some(admitted.customer()?);
        let gateway = self.upstream.for_service(snapshot, trace, customer);
        Basis::read(&gateway, &order, asked, self.tasks.now()).await
    }

    /// Sets a task going, and gives it as it stands when it comes to rest or the wait is over.
    pub(crate) async fn see_through(
        &self,
        task: Record,
        wait: Duration,
        snapshot: &Arc<Snapshot>,
        trace: &Trace,
    ) -> Result<Record> {
        let until = Instant::now() + wait.min(trace.remaining().saturating_sub(RESERVE));
        let (id, from) = (task.id.clone(), task.status());
        let task = match task.get::<Question>() {
            None => task,
            Some(_) => self.run_inline(task, until, snapshot, trace).await?,
        };
        self.tasks.start(&task).await;
        let (mut task, mut pause) = (task, Duration::from_millis(50));
        while task.phase() == Phase::Running && Instant::now() + pause < until {
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(400));
            task = self.tasks.get(&id).await?;
        }
        task.describe(from, trace);
        Ok(task)
    }

    /// A question needs no workflow if its executor answers within the wait.
    async fn run_inline(
        &self,
        mut task: Record,
        until: Instant,
        snapshot: &Arc<Snapshot>,
        trace: &Trace,
    ) -> Result<Record> {
        // Giving up in the middle of a send wastes it, so a short wait is left to the workflow.
        if Instant::now() + SHORTEST_INLINE > until {
            return Ok(task);
        }
        let upstream = &self.upstream.for_service(snapshot, trace, None);
        let (id, mut next) = (task.id.clone(), Next::Continue);
        while next == Next::Continue
            && (task.status() == Status::Approved || delegated(&task)?.dispatch.report.is_some())
        {
            let step = self.tasks.step(task, (upstream, trace), question::advance);
            let advanced = tokio::time::timeout_at(until, step).await;
            next = advanced.unwrap_or(Ok(Next::Done))?;
            task = self.tasks.get(&id).await?;
        }
        Ok(task)
    }
}
