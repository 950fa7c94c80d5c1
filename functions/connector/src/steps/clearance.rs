//! Everything that must hold before money may move. It is checked before every send, under the
//! limits that are in force then.

use super::{Outside, Steps};
use atf_domain::Failure;
use atf_domain::config::within;
use atf_domain::refund::Repayments;
use atf_platform::clock::seconds;
use atf_proposals::approval::{Approval, Verdict};
use atf_proposals::task::{Task, TaskStatus};
use atf_proposals::terms::{Terms, Usage};
use atf_proposals::{Kind, Record, totals};
use std::collections::BTreeSet;

use TaskStatus::*;

/// Where a task that was never sent goes instead, and why.
pub(super) type Obstacle = (TaskStatus, String);

impl<O: Outside> Steps<'_, O> {
    /// What speaks against a send without a look at the gateway.
    pub(super) fn lack_of_authority(
        &self,
        task: &Record<Task>,
        terms: &Terms,
    ) -> Result<Option<Obstacle>, Failure> {
        let (now, config, first) = (self.book.now(), self.config(), task.status() == Accepted);
        let approval = match &task.decision {
            None if first && now < task.created_at + seconds(config.refunds.approval_seconds) => {
                Approval::Valid
            }
            None if first => Approval::RanOut,
            _ => task.approval(self.treasury()?.approval_keys, config, now),
        };
        let agent = config.agents.get(&task.origin().agent);
        let (to, why) = match approval {
            Approval::Invalid => (Failed, "The stored task is not the one that was approved."),
            Approval::OverLimit => (
                Rejected,
                "It is above its approver's limit as that now stands.",
            ),
            Approval::RanOut if first => (
                Expired,
                "The approval ran out before the refund could be sent.",
            ),
            _ if !agent.is_some_and(|agent| within(&agent.refund_ceiling, terms.amount)) => (
                Rejected,
                "It is above its agent's ceiling as that now stands.",
            ),
            Approval::Valid | Approval::RanOut => return Ok(None),
        };
        Ok(Some((to, why.into())))
    }

    /// `None` lets the refund go. It is then counted, and has a signed approval.
    pub(super) async fn clear(
        &self,
        task: &mut Record<Task>,
        terms: &Terms,
        refunds: &Repayments,
    ) -> Result<Option<Obstacle>, Failure> {
        if let Some(obstacle) = self.lack_of_authority(task, terms)? {
            return Ok(Some(obstacle));
        }
        if terms.is_overtaken(refunds) {
            return Ok(Some((
                Rejected,
                "Another refund was made since this one was asked for.".into(),
            )));
        }
        let (rules, treasury) = (&self.config().refunds, self.treasury()?);
        let automatic = task
            .decision
            .as_ref()
            .is_none_or(|decision| decision.by.is_none());
        let referral = |why: &str| match task.content.check_approvable(self.config()) {
            Ok(()) => (AwaitingApproval, why.into()),
            Err(_) => (Rejected, format!("No approver's limit covers it. {why}")),
        };
        if let Some(why) = terms.needs_person(rules).filter(|_| automatic) {
            return Ok(Some(referral(why)));
        }
        // The terms come from a table that the connector can write, so they excuse nothing.
        let repeat =
            terms.payment.earlier(&refunds.linked).next().is_some() || !refunds.unlinked.is_empty();
        let objection = |usage: Usage| {
            let usage = Usage {
                repeat: usage.repeat || repeat,
                ..usage
            };
            usage.excess(terms.amount, rules).filter(|_| automatic)
        };
        let count =
            async || totals::count(treasury.totals, task, terms, self.book.now(), objection).await;
        if let Err(why) = self.book.until_committed(count).await? {
            return Ok(Some(referral(why)));
        }
        if task.decision.is_none() {
            let approve = Verdict::Approve {
                keys: treasury.approval_keys,
                lifetime: seconds(rules.approval_seconds),
                roles: &BTreeSet::new(),
            };
            task.sign(None, &approve, self.book.now())?;
        }
        Ok(None)
    }
}
