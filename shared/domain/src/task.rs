//! The task of a route that is a tool or an action: the names in it that mean something to the
//! facade, and its summary.

use crate::text::fold;
use heck::ToSnakeCase;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Of a custom action's id.
pub const ACTION_PREFIX: &str = "ac-";
/// The task's field that names the currency of a plain amount.
pub const CURRENCY_FIELD: &str = "currency";
/// The fields of an amount that is an object: as the facade writes one, and as TM Forum does.
pub const MONEY_FIELDS: [(&str, &str); 3] = [
    ("amount", CURRENCY_FIELD),
    ("value", CURRENCY_FIELD),
    ("value", "unit"),
];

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
