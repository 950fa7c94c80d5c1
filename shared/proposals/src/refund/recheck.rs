//! What must hold before money may move.

use super::terms::{Terms, Usage};
use super::{ledger, totals};
use atf_domain::{Failure, config::within};
use atf_engine::{Context, Recheck, State, Status, until_committed};
use atf_platform::Table;

/// A refund that passes is counted in the totals.
pub(super) async fn recheck(
    cx: &Context<'_>,
    task: &State,
    terms: &Terms,
) -> Result<Recheck, Failure> {
    let (rules, agent) = (
        &cx.config().refunds,
        cx.config().agents.get(&task.origin.agent),
    );
    if !agent.is_some_and(|agent| within(&agent.refund_ceiling, terms.amount)) {
        return Ok(Recheck::Changed(
            "It is above its agent's ceiling as that now stands.".into(),
        ));
    }
    let Some(refunds) = ledger::refunds(cx, task, &terms.payment).await? else {
        return Ok(Recheck::NotYet);
    };
    // The last send has shown after all, and the next step will see it.
    if task.status() == Status::Sending && refunds.of_task(&task.id).next().is_some() {
        return Ok(Recheck::NotYet);
    }
    if terms.is_overtaken(&refunds) {
        return Ok(Recheck::Changed(
            "Another refund was made since this one was asked for.".into(),
        ));
    }
    let automatic = task.decision.as_ref().is_none_or(|it| it.by.is_none());
    if let Some(why) = terms.needs_person(rules).filter(|_| automatic) {
        return Ok(Recheck::NeedsPerson(why.into()));
    }
    // The terms come from a table that the connector can write, so they excuse nothing.
    let repeat =
        terms.payment.earlier(&refunds.linked).next().is_some() || !refunds.unlinked.is_empty();
    let objection = |mut usage: Usage| {
        usage.repeat |= repeat;
        usage.excess(terms.amount, rules).filter(|_| automatic)
    };
    let table = cx.services.table(Table::Totals)?;
    let count = async || totals::count(&*table, task, terms, cx.now(), objection).await;
    Ok(match until_committed(cx.clock, count).await? {
        Ok(()) => Recheck::Same,
        Err(why) => Recheck::NeedsPerson(why.into()),
    })
}
