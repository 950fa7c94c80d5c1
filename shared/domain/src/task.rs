//! The task of a route that is a tool or an action: the names in it that mean something to the
//! facade, and its summary.

use crate::{config::Route, text::fold};
use heck::ToSnakeCase;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Of a custom action's id.
pub const ACTION_PREFIX: &str = "ac-";
/// The task's field that names the currency of a plain amount.
pub const CURRENCY: &str = "currency";
/// The names that the two parts of a money object may have.
pub const NUMBER_FIELDS: [&str; 2] = ["amount", "value"];
pub const CURRENCY_FIELDS: [&str; 2] = [CURRENCY, "unit"];

/// Where in a task its amount is. Each part has a path of field names.
pub struct AmountPlace<'a> {
    pub field: &'a str,
    pub number: Vec<&'a str>,
    pub currency: Vec<&'a str>,
    /// Whether every task has a currency, of its own or its route's.
    pub has_currency: bool,
}

impl Route {
    /// By its schema alone, so that no task can move it. `None` unless `amount_field` names a required
    /// number, or an object with a required number and currency.
    pub fn amount_place(&self) -> Option<AmountPlace<'_>> {
        let (name, task) = (self.amount_field.as_deref()?, self.task_schema.as_ref()?);
        let amount = required(task, name)?;
        if is_number(amount) {
            return Some(AmountPlace {
                field: name,
                number: vec![name],
                currency: vec![CURRENCY],
                has_currency: required(task, CURRENCY).is_some() || self.usual_currency().is_some(),
            });
        }
        let only = |names: [&'static str; 2]| {
            let mut listed = names
                .into_iter()
                .filter(|it| required(amount, it).is_some());
            listed.next().filter(|_| listed.next().is_none())
        };
        let number = only(NUMBER_FIELDS).filter(|it| required(amount, it).is_some_and(is_number));
        Some(AmountPlace {
            field: name,
            number: vec![name, number?],
            currency: vec![name, only(CURRENCY_FIELDS)?],
            has_currency: true,
        })
    }
}

/// The schema of one of an object's fields.
pub fn field<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema.get("properties")?.get(name)
}

pub fn is_required(schema: &Value, name: &str) -> bool {
    let names = schema.get("required").and_then(Value::as_array);
    names.is_some_and(|all| all.iter().any(|it| it == name))
}

fn required<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    field(schema, name).filter(|_| is_required(schema, name))
}

fn is_number(schema: &Value) -> bool {
    let kind = schema.get("type").and_then(Value::as_str);
    matches!(kind, Some("number" | "integer" | "string"))
}

/// A field whose value is bounded by its schema, and that a policy may therefore read. Free text is
/// none: a rule must not turn on a model's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    Flag,
    Whole,
    Decimal,
    Word,
}

impl Choice {
    pub fn of(schema: &Value) -> Option<Self> {
        match schema.get("type").and_then(Value::as_str) {
            Some("boolean") => Some(Self::Flag),
            Some("integer") => Some(Self::Whole),
            Some("number") => Some(Self::Decimal),
            Some("string") | None => schema.get("enum").map(|_| Self::Word),
            Some(_) => None,
        }
    }
}

/// Whether a field of this name would let a model choose the customer.
pub fn names_a_customer(field: &str) -> bool {
    const IDS: [&str; 13] = [
        "id",
        "ids",
        "no",
        "nr",
        "num",
        "number",
        "ref",
        "reference",
        "key",
        "code",
        "uuid",
        "identifier",
        "href",
    ];
    let ends_with = |name: &str, words: &[&str]| words.iter().any(|it| name.ends_with(it));
    let name = fold(field);
    let mut stems = IDS.iter().filter_map(|it| name.strip_suffix(it));
    ends_with(&name, &["customer", "customers", "relatedparty"])
        || name == "party"
        || stems.any(|stem| ends_with(stem, &["customer", "cust", "party"]))
}

/// A name such as `bill_id` or `billId`, as a heading.
pub fn in_words(name: &str) -> String {
    let words = name.to_snake_case().replace('_', " ");
    let mut letters = words.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

/// A summary with each `{field}` replaced. What is put in is never read again, so a value cannot
/// name another. `None` if a brace has no partner, or `value` does not know a field.
pub fn fill(template: &str, value: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut pieces = template.split('{');
    let plain = |text: &str| (!text.contains('}')).then(|| text.to_owned());
    let mut summary = plain(pieces.next()?)?;
    for piece in pieces {
        let (field, rest) = piece.split_once('}')?;
        summary.extend([value(field.trim())?, plain(rest)?]);
    }
    Some(summary)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_customer_is_recognized_in_any_spelling_and_their_words_are_not_one() {
        let chosen = "customer customer_id customerId Customer-No for_customer targetCustomerRef \
            cust_id party party_id relatedParty customers";
        for name in chosen.split(' ') {
            assert!(names_a_customer(name), "{name}");
        }
        for name in ["customer_note", "bill_id", "third_party", "custom_id", "id"] {
            assert!(!names_a_customer(name), "{name}");
        }
    }

    #[test]
    fn a_value_stays_text_and_a_broken_template_is_none() {
        let value = |field: &str| (field == "a").then(|| "{a}".to_owned());
        assert_eq!(fill("x {a}, { a }.", value).unwrap(), "x {a}, {a}.");
        for broken in ["{b}", "{a", "a}", "{a}}", "{{a}}", "{}"] {
            assert_eq!(fill(broken, value), None, "{broken}");
        }
    }
}
