//! What a route makes of a task. It is stored with the task, so that the digest covers all that an
//! approver is shown, and a request reads the same after its route has changed.

use super::Amount;
use crate::task::Task;
use atf_domain::task::{Choice, fill, in_words};
use atf_domain::{Reason, Result, config::Route, money::parse_amount, text::visible_line};
use atf_engine::policy::{Facts, Value as Fact};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// Of one value in a summary. The page has all of it.
const MAX_QUOTED: usize = 80;
const NOT_GIVEN: &str = "(not given)";

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub summary: Reason,
    pub amount: Option<Amount>,
    /// One for each of the task's fields.
    pub fields: Vec<Field>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub label: String,
    choice: Option<Choice>,
}

impl Terms {
    pub(super) fn of(task: &Task, route: &Route) -> Result<Self> {
        let quote = |name: &str| {
            let value = task.arguments.get(name).map_or(NOT_GIVEN.into(), as_text);
            Some(visible_line(&value, MAX_QUOTED))
        };
        let summary = route.summary.as_ref().and_then(|it| fill(it, quote));
        let field = |name: &String| {
            let schema = route
                .task_schema
                .as_ref()
                .and_then(|it| it.get("properties")?.get(name));
            let title = schema.and_then(|it| it.get("title")?.as_str());
            Field {
                name: name.clone(),
                label: title.map_or_else(|| in_words(name), Into::into),
                choice: schema.and_then(Choice::of),
            }
        };
        Ok(Self {
            summary: summary.unwrap_or_else(|| in_words(&task.intent)).into(),
            amount: Amount::of(route, &json!(task.arguments))?,
            fields: task.arguments.keys().map(field).collect(),
        })
    }

    pub(super) fn facts(&self, arguments: &Map<String, Value>) -> Facts {
        let read = |field: &Field| -> Option<Fact> {
            let value = arguments.get(&field.name)?;
            Some(match field.choice? {
                Choice::Flag => value.as_bool()?.into(),
                Choice::Whole => value.as_i64()?.into(),
                Choice::Decimal => parse_amount(&value.to_string()).ok()?.into(),
                Choice::Word => value.as_str()?.to_owned().into(),
            })
        };
        // Leaving out just the one that cannot be read would pass it off as not given.
        let mut choices = self.fields.iter().filter(|it| it.choice.is_some());
        let task = choices.try_fold(Facts::default(), |all, it| {
            Some(all.with(&it.name, read(it)?))
        });
        let currency = self.amount.and_then(|it| it.currency);
        Facts::default()
            .with_known("task", task)
            .with_known("amount", self.amount.map(|it| it.number))
            .with_known("currency", currency.map(String::from))
    }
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
