//! Whether a verified caller may use a tool or a route. No I/O, and anything in doubt is a refusal.

pub use crate::tokens::Scopes;

use crate::identity::{Caller, Registered};
use atf_domain::Failure;
use atf_domain::config::{Apis, Route, Tier, route_needs};
use atf_platform::control::{Switch, Switches};
use atf_registry::{Entry, Spec};

pub fn authorize(
    caller: &Caller,
    spec: &Spec,
    apis: &Apis,
    switches: &Switches,
) -> Result<(), Failure> {
    tool_is_on(spec.name, switches)?;
    apis.require(spec.needs())?;
    require(caller, spec.tier, spec.scopes)?;
    if !spec.for_prospects && caller.customer().is_none() {
        return Err(no_customer());
    }
    Ok(())
}

/// Whether some user could let this agent use the tool.
pub(crate) fn could_use(
    agent: &Registered,
    tool: &Entry,
    apis: &Apis,
    switches: &Switches,
) -> bool {
    tool_is_on(tool.name(), switches).is_ok()
        && apis.require(tool.needs()).is_ok()
        && !(agent.executor && matches!(tool, Entry::Custom(..)))
        && tool.tier() <= agent.max_tier
        && (tool.scopes().iter()).all(|scope| agent.scopes.contains(*scope))
}

fn tool_is_on(name: &str, switches: &Switches) -> Result<(), Failure> {
    if switches.is_off(&Switch::Tool(name)) {
        let message = format!("The operator has switched off {name}. Do not retry it.");
        return Err(Failure::forbidden(message));
    }
    Ok(())
}

/// Whether the caller may hand a task with this intent to the connector.
pub fn authorize_task(
    caller: &Caller,
    (intent, route): (&str, &Route),
    apis: &Apis,
    switches: &Switches,
) -> Result<(), Failure> {
    route_is_on((intent, route), switches)?;
    apis.require(route_needs(intent))?;
    if caller.is_executor() {
        return Err(Failure::forbidden(
            "An executor starts no task of its own. Send `parent_task_id`.",
        ));
    }
    require(caller, route.tier(intent), &route.scopes)?;
    caller.customer().map(drop).ok_or_else(no_customer)
}

/// A tool's switch closes every way to its route.
pub fn route_is_on((intent, route): (&str, &Route), switches: &Switches) -> Result<(), Failure> {
    match route.is_tool_or_action() {
        true => tool_is_on(intent, switches),
        false => Ok(()),
    }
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
    if caller.holds_all(&scopes) {
        return Ok(());
    }
    let needed = scopes.join(" ");
    let message = format!(
        "This call needs the agent and the user both to hold `{needed}`. Do not retry it; tell the \
         user that you are not allowed."
    );
    Err(Failure {
        needed_scope: caller.could_request(&scopes).map(Into::into),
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
