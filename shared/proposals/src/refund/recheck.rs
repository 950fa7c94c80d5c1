//! What must hold before money may move.

use super::terms::{Terms, Usage};
use super::{ledger, totals};
use atf_domain::{Result, config::within};
use atf_engine::{Context, Recheck, Status};

/// A refund that passes is counted in the totals.
pub(super) async fn recheck(cx: &Context<'_>, terms: &Terms) -> Result<Recheck> {
    let (task, rules) = (cx.request, &cx.config().refunds);
    let changed = |why: &str| Ok(Recheck::Changed(why.into()));
    let agent = cx.config().agents.get(&task.origin.agent);
    if !agent.is_some_and(|agent| within(&agent.refund_ceiling, terms.amount)) {
        return changed("It is above its agent's ceiling as that now stands.");
    }
    let Some(refunds) = ledger::refunds(cx, &terms.payment).await? else {
        return Ok(Recheck::NotYet);
    };
    // The last send has shown after all, and the next step will see it.
    if task.status() == Status::Sending && refunds.of_task(&task.id).next().is_some() {
        return Ok(Recheck::NotYet);
    }
    if terms.is_overtaken(&refunds) {
        return changed("Another refund was made since this one was asked for.");
    }
    let automatic = task.decided_by().is_none();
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
    let objection = totals::count(cx, terms, objection).await?;
    Ok(objection.map_or(Recheck::Same, |why| Recheck::NeedsPerson(why.into())))
}
