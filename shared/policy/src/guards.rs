//! Cedar has no unknown value, so a fact that is not known is left out of its request. A guard such
//! as `context has amount && …` would then let the request pass. So `has` is made true of that fact,
//! as the schema says that it is, and the policy fails where it reads it.

use atf_engine::policy::{Facts, Value};
use cedar_policy::{Policy, PolicySet};
use serde_json::{Value as Json, json};
use std::error::Error;

pub(crate) fn lifted(policies: &PolicySet, facts: &Facts) -> Result<PolicySet, Box<dyn Error>> {
    let (unknown, mut all) = (unknown_names(facts), PolicySet::new());
    for policy in policies.policies() {
        let mut tree = policy.to_json()?;
        lift(&mut tree, &unknown);
        all.add(Policy::from_json(Some(policy.id().clone()), tree)?)?;
    }
    Ok(all)
}

/// At any depth. A guard is matched by name alone, since a record can be reached in many ways.
fn unknown_names(facts: &Facts) -> Vec<&str> {
    let names = facts.iter().flat_map(|(name, value)| match value {
        Value::Unknown => vec![name.as_str()],
        Value::Record(inner) => unknown_names(inner),
        _ => Vec::new(),
    });
    names.collect()
}

fn lift(tree: &mut Json, unknown: &[&str]) {
    let is_unknown = |name: &Json| unknown.iter().any(|it| name == it);
    let guards_unknown = tree.pointer("/has/attr").is_some_and(|attr| match attr {
        Json::Array(path) => path.iter().any(is_unknown),
        name => is_unknown(name),
    });
    match tree {
        _ if guards_unknown => *tree = json!({"Value": true}),
        Json::Array(items) => items.iter_mut().for_each(|it| lift(it, unknown)),
        Json::Object(fields) => fields.values_mut().for_each(|it| lift(it, unknown)),
        _ => {}
    }
}
