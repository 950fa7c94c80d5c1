//! The schemas of a tool or an action list every field in plain sight. So no argument can name a
//! customer unseen, an approver is shown all that is sent, and every model provider takes them.

use super::fault::{Checked, ensure};
use crate::config::Route;
use crate::task::names_a_customer;
use serde_json::Value;

/// The keywords that put a schema somewhere other than in `properties` or `items`.
const INDIRECT: [&str; 14] = [
    "$ref",
    "$dynamicRef",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "patternProperties",
    "prefixItems",
    "dependentSchemas",
    "dependencies",
    "unevaluatedProperties",
    "unevaluatedItems",
    "contains",
];

pub(super) fn check(intent: &str, route: &Route) -> Checked {
    let both = [
        ("task_schema", &route.task_schema, true),
        ("result_schema", &route.result_schema, false),
    ];
    for (key, schema, is_task) in both {
        if let Some(schema) = schema {
            let path = ["connector", "routes", intent, key];
            let is_object = schema.get("type").is_none_or(|it| it == "object");
            ensure(is_object, &path, "must have the type \"object\"")?;
            check_within(schema, &path, is_task)?;
        }
    }
    Ok(())
}

fn check_within(schema: &Value, path: &[&str], is_task: bool) -> Checked {
    for keyword in INDIRECT {
        let problem = "is not for a tool or an action; list each field in `properties`";
        ensure(
            schema.get(keyword).is_none(),
            &[path, &[keyword]].concat(),
            problem,
        )?;
    }
    if is_task {
        check_closed(schema, path)?;
    }
    let fields = schema.get("properties").and_then(Value::as_object);
    let fields = (fields.into_iter().flatten()).map(|(name, it)| (vec!["properties", name], it));
    for (steps, inner) in fields.chain(schema.get("items").map(|it| (vec!["items"], it))) {
        let (path, kind) = ([path, &steps].concat(), inner.get("type"));
        let is_flag = kind.is_some_and(|it| it == "boolean");
        ensure(
            !is_task || is_flag || !steps.iter().any(|name| names_a_customer(name)),
            &path,
            "lets a model choose the customer; remove it, since the executor gets `customer_id` \
             from the user's token",
        )?;
        ensure(
            !is_task || kind.map_or(implies_its_type(inner), Value::is_string),
            &path,
            "needs one `type`; a field that is not in `required` is optional",
        )?;
        check_within(inner, &path, is_task)?;
    }
    Ok(())
}

/// A task has no field that its schema does not describe.
fn check_closed(schema: &Value, path: &[&str]) -> Checked {
    let at = |keyword| [path, &[keyword]].concat();
    ensure(
        schema
            .get("additionalProperties")
            .is_none_or(|it| it == false),
        &at("additionalProperties"),
        "would admit any field, a customer's id too; list each field in `properties`",
    )?;
    let is_list = schema.get("type").is_some_and(|it| it == "array");
    ensure(
        !is_list || schema.get("items").is_some(),
        path,
        "needs `items`",
    )?;
    let required = schema.get("required").and_then(Value::as_array);
    let is_listed = |name: &Value| {
        let fields = schema.get("properties").zip(name.as_str());
        fields.is_some_and(|(fields, name)| fields.get(name).is_some())
    };
    ensure(
        required.into_iter().flatten().all(is_listed),
        &at("required"),
        "names a field that is not in `properties`",
    )
}

/// An object by its fields, or a string by its choices.
fn implies_its_type(schema: &Value) -> bool {
    let choices = schema.get("enum").and_then(Value::as_array);
    choices.map_or(schema.get("properties").is_some(), |all| {
        all.iter().all(Value::is_string)
    })
}
