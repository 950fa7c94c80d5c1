//! Holding a configuration's policies to its schema, before they are put in force.

use crate::parsing::{Problem, parse};
use atf_domain::config::Config;
use cedar_policy::{Schema, ValidationMode, Validator};

const ANNOTATIONS: [&str; 2] = ["id", "message"];
/// A request's reason has room for this much, and some words around it.
const MAX_MESSAGE: usize = 300;

pub fn check(config: &Config) -> Result<(), Problem> {
    let text = &config.policy.cedar;
    let policies = parse(text)?;
    if policies.is_empty() {
        return Ok(());
    }
    for policy in policies.policies() {
        for (name, value) in policy.annotations() {
            let problem = match ANNOTATIONS.contains(&name) {
                false => "is not known; use `@id` and `@message`".into(),
                true if value.chars().count() <= MAX_MESSAGE => continue,
                true => format!("is longer than {MAX_MESSAGE} characters"),
            };
            return Err(Problem::at(
                text,
                &policy.to_string(),
                format!("`@{name}` {problem}"),
            ));
        }
    }
    let (schema, _) = Schema::from_cedarschema_str(&crate::schema(config))
        .map_err(|error| Problem::at(text, "", format!("their schema is broken: {error}")))?;
    let validated = Validator::new(schema).validate(&policies, ValidationMode::Strict);
    // A policy that can never apply is only a warning to Cedar, and here a rule that is not kept.
    let errors = validated.validation_errors().map(|it| Problem::of(it));
    let problem = errors
        .chain(validated.validation_warnings().map(|it| Problem::of(it)))
        .next();
    problem.map_or(Ok(()), Err)
}
