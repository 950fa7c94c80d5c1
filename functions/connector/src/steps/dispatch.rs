//! From an accepted task to its executor's last word.

use super::{BY, Outside, Sent, Steps, hear};
use atf_domain::config::Route;
use atf_domain::{Failure, Time};
use atf_platform::clock::seconds;
use atf_platform::control::Switch;
use atf_platform::store::Write;
use atf_platform::workflow::Next;
use atf_proposals::approval::Approval;
use atf_proposals::envelope::{Constraints, Message, MessageType};
use atf_proposals::grant::{Grant, LIFETIME_SECONDS};
use atf_proposals::task::TaskStatus::{self, *};
use atf_proposals::task::{Report, Task};
use atf_proposals::{Phase, Record};
use chrono::TimeDelta;
use serde_json::json;

const MAX_SENDS: u32 = 3;
const NO_RESULT: &str = "The executor gave no result in time.";

impl<O: Outside> Steps<'_, O> {
    pub(super) async fn begin(&self, mut task: Record<Task>) -> Result<Next, Failure> {
        if let Some((to, why)) = self.overtaken(&task).await? {
            return self.book.move_on(&task, to, why).await;
        }
        if let Some(terms) = &task
            .content
            .terms
            .clone()
            .filter(|_| task.content.moves_money())
        {
            let refunds = match self.is_paused() {
                true => None,
                false => self.refunds(&task, terms).await?,
            };
            let obstacle = match &refunds {
                Some(refunds) => self.clear(&mut task, terms, refunds).await?,
                None => self.lack_of_authority(&task, terms)?,
            };
            if let Some((to, why)) = obstacle {
                return self.book.move_on(&task, to, &why).await;
            }
            if refunds.is_none() {
                return Ok(Next::backing_off(self.book.now() - task.moved_at));
            }
        }
        self.send(task, Vec::new()).await
    }

    /// A task without side effects ends with its lifetime, and with its ancestors.
    async fn overtaken(
        &self,
        task: &Record<Task>,
    ) -> Result<Option<(TaskStatus, &'static str)>, Failure> {
        for ancestor in &task.content.ancestors {
            let ancestor = self.book.get(ancestor).await?;
            if ancestor.phase() != Phase::Running || ancestor.progress.cancel_requested {
                return Ok(Some((Cancelled, "Its parent task has ended.")));
            }
        }
        let over = !task.content.moves_money() && self.book.now() >= task.expires_at;
        Ok(over.then_some((Expired, "Its lifetime ran out.")))
    }

    pub(super) async fn follow(&self, mut task: Record<Task>) -> Result<Next, Failure> {
        let dispatch = &task.progress;
        if dispatch.report.is_some() {
            return self
                .book
                .move_on(&task, Validating, "The executor has answered.")
                .await;
        }
        if let Some((to, why)) = self.overtaken(&task).await? {
            return self.book.move_on(&task, to, why).await;
        }
        if dispatch
            .lease_until
            .is_some_and(|until| self.book.now() < until)
        {
            return Ok(Next::Pause(1));
        }
        let acknowledged = dispatch.acknowledged;
        let Some(terms) = &task.content.terms.clone() else {
            return match acknowledged {
                true => self.wait(&task, NO_RESULT).await,
                false => self.resend(task).await,
            };
        };
        let Some(refunds) = self.refunds(&task, terms).await? else {
            return self
                .wait(&task, "The payment gateway could not be read.")
                .await;
        };
        if refunds.of_task(&task.id).next().is_some() {
            return self
                .book
                .move_on(&task, Validating, "The payment gateway has a record of it.")
                .await;
        }
        if acknowledged || self.is_paused() {
            return self.wait(&task, NO_RESULT).await;
        }
        match self.clear(&mut task, terms, &refunds).await? {
            // The first send may have been paid, so nothing here can say that no money has moved.
            Some((_, why)) => {
                self.book
                    .move_on(&task, Escalated, &format!("It was not sent again. {why}"))
                    .await
            }
            None => self.resend(task).await,
        }
    }

    /// A resend comes out of the root's budget, in the transaction that claims it.
    async fn resend(&self, mut task: Record<Task>) -> Result<Next, Failure> {
        let mut root = match task.content.ancestors.first() {
            Some(root) => Some(self.book.get(root).await?),
            None => None,
        };
        let safe = self.route(&task).is_some_and(|route| route.idempotent);
        let sends = task.progress.sends;
        let resends = &mut root.as_mut().unwrap_or(&mut task).progress.resends;
        *resends += 1;
        if !safe || sends >= MAX_SENDS || *resends > self.config().connector.retry_budget {
            return self
                .book
                .move_on(&task, Escalated, "The executor did not answer.")
                .await;
        }
        let debit = match &mut root {
            Some(root) => self.book.writes(root, Vec::new()).await?,
            None => Vec::new(),
        };
        self.send(task, debit).await
    }

    pub(super) fn route(&self, task: &Record<Task>) -> Option<&Route> {
        let route = self.config().connector.routes.get(&task.content.intent);
        route.filter(|route| route.recipient == task.content.recipient)
    }

    async fn send(&self, mut task: Record<Task>, debit: Vec<Write>) -> Result<Next, Failure> {
        let (now, first) = (self.book.now(), task.status() == Accepted);
        // Whatever the record's status says, no grant moves money without a signed approval.
        let approval = self.treasury.map_or(Approval::Invalid, |treasury| {
            task.approval(treasury.approval_keys, self.config(), now)
        });
        let approved = task.content.terms.is_some()
            && (approval == Approval::Valid || (!first && approval == Approval::RanOut));
        let Some(route) = self
            .route(&task)
            .filter(|_| approved || !task.content.moves_money())
        else {
            let to = if first { Failed } else { Escalated };
            return self
                .book
                .move_on(&task, to, "Its route or its approval no longer holds.")
                .await;
        };
        let message = self.brief(&task, route, now).await?;
        // The checks took time. A send that is held back here is not used up.
        if self.check_switch(&task).await.is_err() {
            return Ok(Next::Pause(1));
        }

        if first {
            task.move_to(Executing, BY, None, now)?;
            task.progress.first_sent_at = Some(now);
        } else {
            task.remark(BY, Some("Sent again."), now);
        }
        task.progress.sends += 1;
        task.progress.lease_until =
            Some(now + TimeDelta::milliseconds(route.timeout_ms as i64) + seconds(3));
        let Some(claimed) = self.book.claim(&mut task, debit).await? else {
            return Ok(Next::Continue);
        };
        let sent = match self.audit_send(&task, &message).await {
            Ok(()) => self.outside.send(claimed, route, &message).await,
            Err(failure) => Sent::NoAnswer(failure.cause().into()),
        };
        match &sent {
            Sent::Answered(reply) => self.trace.append("messages", reply.outline("received")),
            Sent::NoAnswer(cause) => self.trace.note("sendFailure", cause),
            Sent::Denied | Sent::Garbled => {}
        }
        let heard = self.book.update(&task.id, |latest, now| {
            if latest.attempt == task.attempt {
                latest.progress.lease_until = Some(now + seconds(latest.progress.sends));
            }
            take(latest, &sent, now);
            Ok(())
        });
        heard.await.map(|_| Next::Continue)
    }

    async fn check_switch(&self, task: &Record<Task>) -> Result<(), Failure> {
        if task.content.moves_money() {
            let checked = self.gateway.check_switch(&Switch::Refunds).await;
            checked.inspect_err(|failure| self.trace.note("heldBack", failure.cause()))?;
        }
        Ok(())
    }

    /// The last word before a send: an operator's own executor knows nothing of our switch.
    async fn audit_send(&self, task: &Record<Task>, message: &Message) -> Result<(), Failure> {
        self.check_switch(task).await?;
        if task.content.moves_money() {
            self.trace.note("customer", &task.origin().customer);
            self.trace.audit_attempt(
                json!({"recipient": message.recipient_id, "amount": task.content.amount()}),
            )?;
        }
        self.trace.append("messages", message.outline("sent"));
        Ok(())
    }

    /// All that an executor is told: never the history, the user, or the caller's credentials.
    async fn brief(
        &self,
        task: &Record<Task>,
        route: &Route,
        now: Time,
    ) -> Result<Message, Failure> {
        let (content, origin) = (&task.content, task.origin());
        let mut arguments = content.arguments.clone();
        if let Some(terms) = &content.terms {
            arguments.insert("order_id".into(), json!(terms.payment.order));
            arguments.insert("amount".into(), json!(terms.amount.amount()));
            arguments.insert("currency".into(), json!(terms.amount.currency()));
        }
        arguments.insert("customer_id".into(), json!(origin.customer));
        let grant = Grant {
            iss: self.config().urls.agent(""),
            aud: content.recipient.clone(),
            sub: task.id.clone(),
            exp: now.timestamp() + LIFETIME_SECONDS,
            intent: content.intent.clone(),
            customer_id: origin.customer.clone(),
            payment_id: content.terms.as_ref().map(|terms| terms.payment.id.clone()),
            task: arguments.clone(),
        };
        Ok(Message {
            sender_id: Some(origin.agent.clone()),
            recipient_id: Some(content.recipient.clone()),
            intent: Some(content.intent.clone()),
            task: Some(arguments),
            constraints: Some(Constraints {
                deadline: Some(format!("{}ms", route.timeout_ms)),
            }),
            idempotency_key: Some(task.id.clone()),
            grant: Some(self.outside.sign(&grant).await?),
            ..Message::new(MessageType::Request, &origin.correlation_id, &task.id)
        })
    }
}

fn take(task: &mut Record<Task>, sent: &Sent, now: Time) {
    let report = match sent {
        Sent::Answered(reply) => return hear(task, reply, now),
        Sent::NoAnswer(_) => return,
        Sent::Denied => Report::Rejected(
            Failure::forbidden("The executor refused the connector's grant.").body(""),
        ),
        Sent::Garbled => Report::Invalid("The executor's reply is not a valid envelope.".into()),
    };
    task.progress.report.get_or_insert(report);
}
