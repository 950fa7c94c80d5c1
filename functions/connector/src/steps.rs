//! The task workflow's step: decide, dispatch, verify. Every send is debited before it is made, and
//! what an executor says counts only once the gateway agrees.

mod clearance;
mod dispatch;
mod hearing;
mod proof;
mod resolution;
mod verification;

pub use hearing::hear;
pub use verification::DOUBT_SECONDS;

use async_trait::async_trait;
use atf_domain::Failure;
use atf_domain::config::{Config, Route};
use atf_domain::refund::Repayments;
use atf_platform::control::Switch;
use atf_platform::crypto::KeyRing;
use atf_platform::store::{Claimed, Store};
use atf_platform::workflow::Next;
use atf_platform::{Metric, Trace};
use atf_proposals::envelope::Message;
use atf_proposals::grant::Grant;
use atf_proposals::ledger::Ledger;
use atf_proposals::task::{Task, TaskStatus};
use atf_proposals::terms::Terms;
use atf_proposals::{Book, Notices, Record};
use atf_upstream::Session;

use TaskStatus::*;

const BY: &str = "workflow";

/// What came of sending a task once.
pub enum Sent {
    Answered(Box<Message>),
    NoAnswer(String),
    Denied,
    Garbled,
}

#[async_trait(?Send)]
pub trait Outside {
    async fn sign(&self, grant: &Grant) -> Result<String, Failure>;

    async fn send(&self, claimed: Claimed, route: &Route, message: &Message) -> Sent;
}

/// What it takes to let money move. Only the refund steps' role can reach either.
#[derive(Clone, Copy)]
pub struct Treasury<'a> {
    pub approval_keys: &'a KeyRing,
    pub totals: &'a dyn Store,
}

pub struct Steps<'a, O> {
    pub book: &'a Book<Task>,
    pub outside: &'a O,
    /// Reads with the facade's own credential.
    pub gateway: &'a Session<'a>,
    /// The connector has none, and so can run only tasks without side effects.
    pub treasury: Option<Treasury<'a>>,
    pub notices: Notices<'a>,
    pub trace: &'a Trace,
}

impl<O: Outside> Steps<'_, O> {
    pub async fn advance(&self, task: Record<Task>) -> Result<Next, Failure> {
        let (id, from) = (task.id.clone(), task.status());
        let next = match from {
            AwaitingApproval => self.book.wait_or_expire(&id).await?,
            Accepted => self.begin(task).await?,
            Executing => self.follow(task).await?,
            Validating => self.verify(&task).await?,
            Escalated | Failed | Rejected | Cancelled => self.revisit(&task).await?,
            Authenticating | Authorizing | Completed | Closed | Expired => Next::Done,
        };
        let task = self.book.announce(&id, &self.notices).await?;
        describe(&task, from, self.trace);
        if from != Escalated && task.status() == Escalated && task.content.moves_money() {
            self.trace.count(Metric::Escalations);
        }
        Ok(next)
    }

    fn config(&self) -> &Config {
        &self.gateway.snapshot().config
    }

    fn treasury(&self) -> Result<Treasury<'_>, Failure> {
        self.treasury
            .ok_or_else(|| Failure::fault("this function cannot move money"))
    }

    fn is_paused(&self) -> bool {
        self.gateway.snapshot().switches.is_off(&Switch::Refunds)
    }

    /// The payment's refunds, with ours that the gateway may not list yet. `None` while it cannot
    /// be read.
    async fn refunds(
        &self,
        task: &Record<Task>,
        terms: &Terms,
    ) -> Result<Option<Repayments>, Failure> {
        let listed = self
            .gateway
            .refunds_of(&terms.payment.reference(), Some(&task.id))
            .await;
        let Ok(listed) = listed.inspect_err(|failure| self.trace.fail(failure)) else {
            return Ok(None);
        };
        let ledger = Ledger::of(&*self.book.store, &terms.payment.id).await?;
        Ok(Some(listed.including(&ledger.settled)))
    }

    /// Waits, or hands the task to a person once its time is up.
    async fn wait(&self, task: &Record<Task>, why: &str) -> Result<Next, Failure> {
        let now = self.book.now();
        if now < crate::opening::ends_at(task, self.config()) {
            return Ok(Next::backing_off(
                now - task.progress.first_sent_at.unwrap_or(task.moved_at),
            ));
        }
        self.book.move_on(task, Escalated, why).await
    }
}

/// Puts a task's place in its exchange into the audit record.
pub(crate) fn describe(task: &Record<Task>, from: TaskStatus, trace: &Trace) {
    let content = &task.content;
    task.describe(from, trace);
    trace.note("intent", &content.intent);
    trace.note("taskId", &content.alias);
    trace.note("runId", &content.run_id);
    trace.note("parentTaskId", content.ancestors.last());
    trace.note("sender", &content.origin.agent);
    trace.note("recipient", &content.recipient);
    trace.note("retries", task.progress.sends.saturating_sub(1));
    trace.note("amount", content.amount());
    trace.note(
        "refundId",
        task.progress.refund.as_ref().map(|refund| &refund.id),
    );
}
