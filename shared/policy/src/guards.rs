//! Cedar has no unknown value, so a fact that is not known is left out of its request. A guard such
//! as `context has amount && …` would then let the request pass. So asking for that fact is made an error,
//! as reading it is.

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
/// One for a namesake therefore denies too.
fn unknown_names(facts: &Facts) -> Vec<&str> {
    let names = facts.iter().flat_map(|(name, value)| match value {
        Value::Unknown => vec![name.as_str()],
        Value::Record(inner) => unknown_names(inner),
        _ => Vec::new(),
    });
    names.collect()
}

fn lift(tree: &mut Json, unknown: &[&str]) {
    let asked = match tree.pointer("/has/attr") {
        Some(Json::Array(path)) => path.as_slice(),
        Some(name) => std::slice::from_ref(name),
        None => &[],
    };
    if let Some(name) = unknown
        .iter()
        .find(|name| asked.iter().any(|it| it == *name))
    {
        // An empty record has no attribute, so this fails and names the fact.
        *tree = json!({".": {"left": {"Record": {}}, "attr": name}});
        return;
    }
    match tree {
        Json::Array(items) => items.iter_mut().for_each(|it| lift(it, unknown)),
        Json::Object(fields) => fields.values_mut().for_each(|it| lift(it, unknown)),
        _ => {}
    }
}
