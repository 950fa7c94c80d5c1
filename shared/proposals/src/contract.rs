//! What a message and each intent's task and result must look like.

mod results;

pub use atf_registry::intents::schemas;
pub(crate) use results::{claimed_refund, names_another, result};

use crate::custom::Amount;
use crate::envelope::{Message, VERSION};
use atf_domain::config::{CHECK_REFUND_ELIGIBILITY, PROCESS_REFUND, Route};
use atf_domain::money::{may_be_thousands, parse_amount};
use atf_domain::text::{fold, visible_line};
use atf_domain::{Currency, Decimal, Failure, Id, Result, dates};
use atf_platform::clock;
use atf_registry::intents::RefundRequest;
use atf_registry::{MAX_BUDGET, arguments};
use jsonschema::{ValidationError, Validator};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use std::time::Duration;

const LONGEST_WAIT: Duration = Duration::from_secs(20);
const MAX_TEXT: usize = 2000;

/// A refund intent's task, read.
pub struct Asked {
    pub order: Id,
    pub amount: Option<Decimal>,
    /// Written like `1.500`, which is a number of thousands in much of Europe.
    pub may_be_thousands: bool,
    pub currency: Option<Currency>,
}

pub fn message(body: Value) -> Result<Message> {
    // Another version may have other fields, so this is looked at before them.
    let version = body
        .get("protocol_version")
        .map(|given| given.as_str().map(fold));
    if version.is_some_and(|version| version.as_deref() != Some(VERSION)) {
        return Err(Failure::invalid(
            "protocol_version",
            format!("is not supported. Supported: {VERSION}."),
        ));
    }
    Ok(Message {
        protocol_version: VERSION.into(),
        ..arguments::read(body)?
    })
}

pub fn required<'a, T>(field: &str, value: &'a Option<T>) -> Result<&'a T> {
    value
        .as_ref()
        .ok_or_else(|| Failure::invalid(field, "is required in a REQUEST."))
}

/// How long the sender will wait for the reply.
pub fn patience(message: &Message) -> Result<Duration> {
    let Some(text) = message
        .constraints
        .as_ref()
        .and_then(|given| given.deadline.as_deref())
    else {
        return Ok(LONGEST_WAIT);
    };
    let lower = text.to_lowercase().replace(' ', "");
    let span = lower.trim_start_matches("pt");
    let number = span.trim_end_matches(char::is_alphabetic);
    let unit = match span.strip_prefix(number).unwrap_or_default() {
        "ms" | "millisecond" | "milliseconds" => Some(0.001),
        "" | "s" | "sec" | "secs" | "second" | "seconds" => Some(1.0),
        "m" | "min" | "minute" | "minutes" => Some(60.0),
        "h" | "hour" | "hours" => Some(3600.0),
        _ => None,
    };
    let seconds = unit
        .zip(number.parse::<f64>().ok())
        .map(|(unit, count)| unit * count);
    let until = || dates::parse_time(text).and_then(|time| (time - clock::now()).to_std().ok());
    let wait = seconds.map_or_else(until, |seconds| Duration::try_from_secs_f64(seconds).ok());
    let unclear = || {
        Failure::invalid(
            "constraints.deadline",
            "must be a wait such as \"10s\", or a time to come.",
        )
    };
    wait.map(|wait| wait.min(LONGEST_WAIT)).ok_or_else(unclear)
}

/// A task's arguments in their one clean spelling, and what they ask if it is a refund intent.
pub fn task(
    intent: &str,
    route: &Route,
    given: &Map<String, Value>,
) -> Result<(Map<String, Value>, Option<Asked>)> {
    let task: RefundRequest<Option<String>> = match intent {
        // A refund's reason is required, and a check's is not.
        PROCESS_REFUND => {
            let task: RefundRequest<String> = read_task(given)?;
            RefundRequest {
                order_id: task.order_id,
                reason: Some(task.reason),
                amount: task.amount,
                currency: task.currency,
            }
        }
        CHECK_REFUND_ELIGIBILITY => read_task(given)?,
        _ if route.is_tool_or_action() => return Ok((custom_task(intent, route, given)?, None)),
        _ => {
            let task = conforming(route.task_schema.as_ref(), json!(given), ("task", MAX_TEXT))?;
            return Ok((task.as_object().cloned().unwrap_or_default(), None));
        }
    };
    let wrong = |field| move |error| Failure::invalid(field, format!("{error}."));
    let amount = task.amount.as_deref().map(parse_amount).transpose();
    let amount = amount.map_err(wrong("task.amount"))?;
    let currency = task.currency.as_deref().map(str::parse).transpose();
    let currency = currency.map_err(wrong("task.currency"))?;
    if amount.is_some_and(|amount| amount <= Decimal::ZERO) {
        return Err(Failure::invalid(
            "task.amount",
            "must be above zero. Leave it out for all that remains.",
        ));
    }
    let may_be_thousands = task.amount.as_deref().is_some_and(may_be_thousands);
    let fields = [
        ("order_id", Some(task.order_id.to_string())),
        ("reason", task.reason),
        ("amount", amount.map(|amount| amount.to_string())),
        ("currency", currency.map(String::from)),
    ];
    let clean = fields
        .into_iter()
        .filter_map(|(name, value)| Some((name.into(), value?.into())));
    Ok((
        clean.collect(),
        Some(Asked {
            order: task.order_id,
            amount,
            may_be_thousands,
            currency,
        }),
    ))
}

/// Read as a tool's arguments are. No text is cut, since it may be what a person approves.
fn custom_task(
    intent: &str,
    route: &Route,
    given: &Map<String, Value>,
) -> Result<Map<String, Value>> {
    let (schema, _) = schemas(intent, route);
    let named = json!({"type": "object", "properties": {"task": schema}});
    let clean = arguments::clean(&named, json!({"task": given}))?;
    let mut task = clean.get("task").cloned().unwrap_or_default();
    check_size(&task, "task")?;
    Amount::normalize(route, &mut task)?;
    let validator = jsonschema::options()
        .should_validate_formats(true)
        .build(&schema);
    validate(validator, &task, "task")?;
    Ok(task.as_object().cloned().unwrap_or_default())
}

fn read_task<T: DeserializeOwned + JsonSchema>(given: &Map<String, Value>) -> Result<T> {
    #[derive(Deserialize, JsonSchema)]
    struct Named<T> {
        task: T,
    }
    arguments::read(json!({"task": given})).map(|named: Named<T>| named.task)
}

fn conforming(
    schema: Option<&Value>,
    given: Value,
    (name, max_text): (&str, usize),
) -> Result<Value> {
    check_size(&given, name)?;
    let value = visible(given, max_text);
    validate(
        jsonschema::validator_for(schema.unwrap_or(&json!(true))),
        &value,
        name,
    )?;
    Ok(value)
}

fn check_size(value: &Value, name: &str) -> Result<()> {
    match value.to_string().len() > MAX_BUDGET {
        true => Err(Failure::invalid(name, "is larger than the limit of 8 KiB.")),
        false => Ok(()),
    }
}

fn validate(
    validator: Result<Validator, ValidationError>,
    value: &Value,
    name: &str,
) -> Result<()> {
    let validator = validator.map_err(|error| Failure::bug(error.to_string()))?;
    validator.validate(value).map_err(|error| {
        let field = format!(
            "{name}{}",
            error.instance_path().to_string().replace('/', ".")
        );
        // The message goes into the audit record, where the value may be one that is redacted.
        let problem = visible_line(&error.masked_with("it").to_string(), 200);
        Failure::invalid(
            &visible_line(&field, 80),
            format!("does not fit its schema: {problem}"),
        )
    })
}

/// Text from one agent reaches another with nothing in it that a person cannot see.
fn visible(value: Value, max_text: usize) -> Value {
    match value {
        Value::String(text) => visible_line(&text, max_text).into(),
        Value::Array(items) => items.into_iter().map(|it| visible(it, max_text)).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (visible_line(&name, max_text), visible(value, max_text)))
            .collect(),
        plain => plain,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::envelope::Constraints;

    #[test]
    fn a_deadline_is_read_as_it_is_written_and_capped() {
        let read = |text: &str| {
            let constraints = Some(Constraints {
                deadline: Some(text.into()),
            });
            patience(&Message {
                constraints,
                ..Message::default()
            })
            .ok()
            .map(|wait| wait.as_millis())
        };
        for spelling in ["10s", "10", "10 Seconds", "PT10S", "10000ms"] {
            assert_eq!(read(spelling), Some(10_000), "{spelling}");
        }
        assert_eq!(read("5m"), Some(20_000));
        assert_eq!(read("2999-01-01T00:00:00Z"), Some(20_000));
        for nonsense in ["soon", "-1s", "1e999", "2001-01-01T00:00:00Z"] {
            assert_eq!(read(nonsense), None, "{nonsense}");
        }
    }
}
