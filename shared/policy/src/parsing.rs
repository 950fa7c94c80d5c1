//! From text to policies, each under the id that its author gave it.

use cedar_policy::{Effect, PolicyId, PolicySet};
use miette::Diagnostic;

#[derive(Debug, PartialEq)]
pub struct Problem {
    /// Where in the policies' text it is, in bytes.
    pub offset: usize,
    pub message: String,
}

impl Problem {
    pub(crate) fn of(error: &dyn Diagnostic) -> Self {
        let label = error.labels().and_then(|mut all| all.next());
        let hints = (label.iter().filter_map(|it| it.label().map(String::from)))
            .chain(error.help().map(|it| it.to_string()));
        Self {
            offset: label.as_ref().map_or(0, |it| it.offset()),
            message: hints.fold(error.to_string(), |all, hint| format!("{all}; {hint}")),
        }
    }

    pub(crate) fn at(text: &str, source: &str, message: impl Into<String>) -> Self {
        Self {
            offset: text.find(source).unwrap_or_default(),
            message: message.into(),
        }
    }
}

/// A policy without `@id` keeps Cedar's name for it: `policy0`, `policy1` and so on.
pub(crate) fn parse(text: &str) -> Result<PolicySet, Problem> {
    let written: PolicySet = text.parse().map_err(|error| Problem::of(&error))?;
    if let Some(template) = written.templates().next() {
        let message = "a template never applies; name the agent or the customer";
        return Err(Problem::at(text, &template.to_string(), message));
    }
    let mut named = PolicySet::new();
    for policy in written.policies() {
        let problem = |message: String| Problem::at(text, &policy.to_string(), message);
        if policy.effect() == Effect::Permit {
            return Err(problem(
                "a policy can only narrow; write `forbid`, with `unless`".into(),
            ));
        }
        let id = policy
            .annotation("id")
            .map(str::trim)
            .filter(|it| !it.is_empty());
        let id = id.map_or_else(|| policy.id().clone(), PolicyId::new);
        let added = named.add(policy.new_id(id.clone()));
        added.map_err(|_| problem(format!("two policies have the id `{id}`")))?;
    }
    Ok(named)
}
