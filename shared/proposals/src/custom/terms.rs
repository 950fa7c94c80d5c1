//! What a route makes of a task. It is stored with the task, so that the digest covers all that an
//! approver is shown, and a request reads the same after its route has changed.

use super::Amount;
use crate::task::Task;
use atf_domain::task::{Choice, field, fill, in_words};
use atf_domain::{Reason, Result, config::Route, money::parse_amount, text::visible_line};
use atf_engine::policy::{Facts, Value as Fact};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Of one value in a summary. The page has all of it.
const MAX_QUOTED: usize = 80;
const NOT_GIVEN: &str = "(not given)";

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub summary: Reason,
    pub amount: Option<Amount>,
    /// What the schema calls a field, by a path such as `/lines/billId`.
    pub titles: BTreeMap<String, String>,
    /// The task's fields that policies may read.
    choices: BTreeMap<String, Choice>,
}

impl Terms {
    pub(super) fn of(task: &Task, route: &Route) -> Result<Self> {
        let quote = |name: &str| {
            let value = task.arguments.get(name).map_or(NOT_GIVEN.into(), as_text);
            Some(visible_line(&value, MAX_QUOTED))
        };
        let summary = route.summary.as_ref().and_then(|it| fill(it, quote));
        let schema = route.task_schema.as_ref().unwrap_or_default();
        let choice = |name: &String| Some((name.clone(), Choice::of(field(schema, name)?)?));
        Ok(Self {
            summary: summary.unwrap_or_else(|| in_words(&task.intent)).into(),
            amount: Amount::of(route, &json!(task.arguments))?,
            titles: titles(schema, ""),
            choices: task.arguments.keys().filter_map(choice).collect(),
        })
    }

    pub(super) fn facts(&self, arguments: &Map<String, Value>) -> Facts {
        let read = |name: &String, choice: &Choice| -> Option<Fact> {
            let value = arguments.get(name)?;
            Some(match choice {
                Choice::Flag => value.as_bool()?.into(),
                Choice::Whole => value.as_i64()?.into(),
                Choice::Decimal => parse_amount(&value.to_string()).ok()?.into(),
                Choice::Word => value.as_str()?.to_owned().into(),
            })
        };
        let add =
            |all: Facts, (name, choice)| all.with_known(String::as_str(name), read(name, choice));
        let facts = Facts::default().with("task", self.choices.iter().fold(Facts::default(), add));
        match self.amount {
            Some(amount) if amount.currency.is_some() => facts.with_amount(amount.money()),
            Some(amount) => facts.with("amount", amount.number),
            None => facts,
        }
    }
}

fn titles(schema: &Value, path: &str) -> BTreeMap<String, String> {
    let fields = schema.get("items").unwrap_or(schema).get("properties");
    let mut all = BTreeMap::new();
    for (name, inner) in fields.and_then(Value::as_object).into_iter().flatten() {
        let (path, title) = (
            format!("{path}/{name}"),
            inner.get("title").and_then(Value::as_str),
        );
        all.extend(titles(inner, &path));
        all.extend(title.map(|it| (path, it.into())));
    }
    all
}

pub(super) fn as_text(value: &Value) -> String {
    let joined = |all: Vec<String>, separator| all.join(separator);
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(true) => "yes".into(),
        Value::Bool(false) => "no".into(),
        Value::Array(items) if !items.is_empty() => {
            joined(items.iter().map(as_text).collect(), ", ")
        }
        Value::Object(all) if !all.is_empty() => joined(all.values().map(as_text).collect(), " "),
        Value::Number(number) => number.to_string(),
        _ => "none".into(),
    }
}
