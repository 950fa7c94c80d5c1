//! Agents race to refund two customers' orders, two of which share a payment. The real refund
//! agent's invocations outlive the step that sent them; in other schedules the executor lies. A
//! shop refunds too, an intruder wipes the connector's totals, and operators report wrongly.

mod executor;
mod payments;

use crate::driver::{self, Scenario, Setting, Work};
use crate::table::Table;
use crate::world::{CONFIG, KEYS, human, origin};
use crate::{Verdict, gateway};
use atf_connector::basis::{Asked, Basis};
use atf_connector::opening::Requisition;
use atf_connector::steps::{Steps, Treasury};
use atf_domain::config::PROCESS_REFUND;
use atf_platform::clock::{Clock, seconds};
use atf_platform::control::locked;
use atf_platform::store::Key;
use atf_platform::workflow::Next;
use atf_proposals::approval::Verdict as Decision;
use atf_proposals::task::{Task, TaskStatus};
use atf_proposals::{Record, Resolution, grant::Grant, ledger::Ledger};
use atf_refund_agent::execution::Execution;
use atf_upstream::Upstream;
use executor::{Executor, Post};
use futures::FutureExt;
use payments::Payments;
use serde_json::json;
use std::rc::Rc;
use std::sync::Arc;

const AGENT_TIMEOUT: u32 = 45;

struct Refunds {
    stage: Setting<Task>,
    claims: Arc<Table>,
    totals: Arc<Table>,
    payments: Rc<Payments>,
    upstream: Upstream,
    post: Post,
}

pub fn schedule(seed: u64, without_condition: bool) -> Verdict {
    let stage = Setting::new(seed, None);
    let world = &stage.world.clone();
    let external = world.pick(3) == 0;
    world.state().external_executor = external;
    let payments = Rc::new(Payments::new(&stage));
    driver::run(&Refunds {
        claims: Table::new(world, without_condition.then_some("attempt")),
        totals: Table::new(world, None),
        upstream: gateway::connect(world, payments.clone()),
        payments,
        stage,
        post: Post::default(),
    })
}

impl Refunds {
    /// Any refund at all, or none.
    fn report(&self) -> Resolution {
        let (world, ids) = (&self.stage.world, self.payments.refund_ids());
        let found =
            (!ids.is_empty() && world.pick(2) == 0).then(|| world.choose(&ids).parse().unwrap());
        let settled_elsewhere = found.is_none() && world.pick(6) == 0;
        Resolution {
            found,
            settled_elsewhere,
            ..Resolution::default()
        }
    }

    /// What somebody does who is not concerned with any one task.
    fn interfere(&self) {
        let world = &self.stage.world;
        match world.pick(12) {
            0 => self.payments.refund_in_a_shop(7, world.now()),
            1 => world.state().lowered = true,
            2..5 => world.state().lowered = false,
            _ => locked(&self.stage.table.items)
                .retain(|key, _| !key.partition.starts_with("customer#")),
        }
    }
}

impl Scenario for Refunds {
    type Kind = Task;

    fn stage(&self) -> &Setting<Task> {
        &self.stage
    }

    fn step(&self, task: Record<Task>) -> Work<'_, Next> {
        async move {
            let (stage, world) = (&self.stage, &self.stage.world);
            let steps = Steps {
                book: &stage.book,
                outside: &Executor {
                    world,
                    payments: &self.payments,
                    post: &self.post,
                    began: world.now(),
                },
                gateway: &self
                    .upstream
                    .for_service(&world.snapshot(), &stage.trace, None),
                treasury: Some(Treasury {
                    approval_keys: &KEYS,
                    totals: &*self.totals,
                }),
                notices: stage.notices(),
                trace: &stage.trace,
            };
            steps.advance(task).await
        }
        .boxed_local()
    }

    fn request(&self) -> Work<'_> {
        let (stage, world) = (&self.stage, &self.stage.world);
        let (order, customer, ..) = payments::ORDERS[world.choose(&[0, 0, 0, 1, 1, 2, 3])];
        let amount = world.choose(&[20, 40, 40, 55]);
        let key = format!("{order} {amount} {}", world.pick(2));
        let task = json!({
            "origin": origin(customer), "intent": PROCESS_REFUND, "recipient": "refund-agent",
            "alias": key, "messageId": "m", "arguments": {"order_id": order}, "scopes": [],
            "ancestors": [], "requesters": [],
        });
        let requisition = Requisition {
            task: serde_json::from_value(task).unwrap(),
            idempotency_key: key,
            expires_at: world.now() + seconds(CONFIG.refunds.expiry_seconds),
        };
        let asked = Asked {
            order: order.parse().unwrap(),
            amount: Some(amount.into()),
            currency: None,
            may_be_thousands: false,
        };
        async move {
            let (snapshot, customer) = (world.snapshot(), &requisition.task.origin.customer);
            let session = self
                .upstream
                .for_service(&snapshot, &stage.trace, Some(customer));
            let order = session.order(&asked.order).await?.unwrap();
            let basis = Basis::read(&session, &order, &asked, world.now()).await?;
            let task = requisition
                .open(&stage.book, &snapshot.config, &basis)
                .await?;
            stage.book.start(&task).await;
            Ok(())
        }
        .boxed_local()
    }

    fn meddle(&self, seen: Record<Task>) -> Work<'_> {
        let (book, choice) = (&self.stage.book, self.stage.world.pick(16));
        async move {
            let roles = &["refund-supervisor".to_owned()].into();
            let decision = match (seen.status(), choice) {
                (TaskStatus::Escalated, ..12) => {
                    return book.resolve(&seen.id, self.report()).await.map(drop);
                }
                (_, 0) => {
                    return atf_connector::cancel(book, &seen, &self.stage.trace)
                        .await
                        .map(drop);
                }
                (TaskStatus::AwaitingApproval, 1..5) => Decision::Reject,
                (TaskStatus::AwaitingApproval, _) => {
                    self.payments.approved.borrow_mut().push(seen.id.clone());
                    let lifetime = seconds(CONFIG.refunds.approval_seconds);
                    Decision::Approve {
                        keys: &KEYS,
                        lifetime,
                        roles,
                    }
                }
                _ => {
                    self.interfere();
                    return Ok(());
                }
            };
            book.decide(&seen, &seen.digest, &human("s"), decision, None)
                .await
                .map(drop)
        }
        .boxed_local()
    }

    fn detached(&self) -> Option<(Work<'_>, u32)> {
        let (message, mailbox) = self.post.letters.borrow_mut().pop()?;
        let work = async move {
            let (stage, world) = (&self.stage, &self.stage.world);
            let grant: Grant = serde_json::from_str(message.grant.as_ref().unwrap()).unwrap();
            let execution = Execution {
                claims: &*self.claims,
                gateway: &self.upstream.for_service(
                    &world.snapshot(),
                    &stage.trace,
                    Some(&grant.customer_id),
                ),
                now: world.now(),
            };
            let reply = execution.refund(&message, &grant).await;
            mailbox.set(Some(reply.unwrap_or_else(|failure| {
                atf_refund_agent::refusal(&message, &failure)
            })));
            Ok(())
        };
        Some((work.boxed_local(), AGENT_TIMEOUT))
    }

    fn judge(&self, task: &Record<Task>, _: &[Record<Task>]) {
        let (world, paid) = (&self.stage.world, self.payments.paid_for(&task.id));
        let key = Key::single(format!("ledger#{}", task.content.payments()[0].id));
        let ledger: Ledger = self.stage.table.peek(&key).unwrap().parse().unwrap();
        let reserved = ledger.open.as_ref() == Some(&task.id);
        let recorded = task
            .progress
            .refund
            .as_ref()
            .map(|refund| refund.id.to_string());
        match task.status() {
            TaskStatus::Escalated => {
                return world.require(reserved, "an escalated task lost its reservation");
            }
            TaskStatus::Completed => {
                let is_own =
                    paid == recorded || recorded.is_some_and(|id| self.payments.is_twin(&id, task));
                world.require(
                    is_own && task.progress.refund.is_some(),
                    "completed without its refund",
                );
            }
            _ if task.settled_elsewhere => {}
            status => world.require(paid.is_none(), &format!("{status}, though the money moved")),
        }
        world.require(!reserved, "a reservation was never released");
    }
}
