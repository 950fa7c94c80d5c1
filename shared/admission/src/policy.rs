//! Whether a verified caller may use a tool or a route. No I/O, and anything in doubt is a refusal.

pub use crate::tokens::Scopes;

use crate::Caller;
use atf_domain::Failure;
use atf_domain::config::{PROCESS_REFUND, Route, Tier};
use atf_platform::control::{Switch, Switches};
use atf_registry::Spec;

pub fn authorize(caller: &Caller, spec: &Spec, switches: &Switches) -> Result<(), Failure> {
    if switches.is_off(&Switch::Tool(spec.name)) {
        let message = format!(
            "The operator has switched off {}. Do not retry it.",
            spec.name
        );
        return Err(Failure::forbidden(message));
    }
    require(caller, spec.tier, spec.scopes)?;
    if !spec.for_prospects && caller.customer().is_none() {
        return Err(no_customer());
    }
    Ok(())
}

/// Whether the caller may hand a task with this intent to the connector.
pub fn authorize_task(caller: &Caller, intent: &str, route: &Route) -> Result<(), Failure> {
    if caller.is_executor() {
        return Err(Failure::forbidden(
            "An executor starts no task of its own. Send `parent_task_id`.",
        ));
    }
    let tier = match intent {
        PROCESS_REFUND => Tier::Draft,
        _ => Tier::Read,
    };
    require(caller, tier, &route.scopes)?;
    caller.customer().map(drop).ok_or_else(no_customer)
}

/// The tier must be within the agent's ceiling, and agent and user must both hold every scope.
pub fn require(caller: &Caller, tier: Tier, scopes: &[impl AsRef<str>]) -> Result<(), Failure> {
    if tier > caller.max_tier() {
        return Err(Failure::forbidden(format!(
            "This agent is limited to the `{}` tier, and this call is in the `{tier}` tier. Hand \
             the request to a person.",
            caller.max_tier()
        )));
    }
    let scopes: Vec<_> = scopes.iter().map(AsRef::as_ref).collect();
    if scopes.iter().all(|scope| caller.holds(scope)) {
        return Ok(());
    }
    let needed = scopes.join(" ");
    let message = format!(
        "This call needs the agent and the user both to hold `{needed}`. Do not retry it; tell the \
         user that you are not allowed."
    );
    Err(Failure {
        needed_scope: Some(needed.into()),
        ..Failure::forbidden(message)
    })
}

pub(crate) fn agent_is_on(agent: &str, switches: &Switches) -> Result<(), Failure> {
    if switches.is_off(&Switch::Agent(agent)) {
        return Err(Failure::forbidden(
            "The operator has switched off this agent. Do not retry.",
        ));
    }
    Ok(())
}

pub fn no_customer() -> Failure {
    Failure::forbidden(
        "This user is not a customer, so only find_offers, check_availability and \
         check_eligibility are open to them.",
    )
}

#[cfg(test)]
mod tests;
