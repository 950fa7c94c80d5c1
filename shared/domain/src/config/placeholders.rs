//! The placeholders in `extra`, such as `$customer`. One may be a whole value, or a word in a text.

use crate::Api;
use serde_json::{Map, Value};
use strum::{Display, EnumString};

#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive, prefix = "$")]
pub enum Placeholder {
    Currency,
    Customer,
    Account,
    User,
    Agent,
    Request,
}

use Placeholder::*;

impl Placeholder {
    /// Those that have a value in this API's requests.
    pub fn of(api: Api) -> &'static [Self] {
        match api {
            Api::Orders | Api::Appointments => &[Currency, Customer, Account, User, Agent, Request],
            Api::Payments => &[Currency, Customer, Account, Request],
            Api::Tickets => &[Customer, User, Agent, Request],
            _ => &[Currency, Customer],
        }
    }

    pub fn is_in(self, extra: &Map<String, Value>) -> bool {
        names(extra).iter().any(|name| name.parse() == Ok(self))
    }
}

enum Piece<'a> {
    Text(&'a str),
    Name(&'a str),
}

/// `$name` and `${name}` are placeholders, and `$$` is a dollar sign. So is any other `$`: one
/// before a digit, or inside a word.
fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once('$') {
        let braced = after.strip_prefix('{').and_then(|it| it.split_once('}'));
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let end = after.find(|c| !is_in_name(c)).unwrap_or(after.len());
        let starts_word =
            !before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphabetic);
        let (piece, rest) = match braced.or(starts_word.then(|| after.split_at(end))) {
            Some((name, rest)) => (Piece::Name(name), rest),
            None => (Piece::Text("$"), after.strip_prefix('$').unwrap_or(after)),
        };
        pieces.extend([Piece::Text(before), piece]);
        text = rest;
    }
    pieces.push(Piece::Text(text));
    pieces
}

/// Every placeholder's name as it is written, known or not.
pub(super) fn names(extra: &Map<String, Value>) -> Vec<&str> {
    let (mut names, mut unread) = (Vec::new(), Vec::from_iter(extra.values()));
    while let Some(value) = unread.pop() {
        match value {
            Value::Array(items) => unread.extend(items),
            Value::Object(fields) => unread.extend(fields.values()),
            Value::String(text) => {
                names.extend(pieces(text).into_iter().filter_map(|it| match it {
                    Piece::Name(name) => Some(name),
                    Piece::Text(_) => None,
                }))
            }
            _ => {}
        }
    }
    names
}

/// With its placeholders replaced. A text becomes `null` if one of them has no value.
pub fn fill(template: &Value, value_of: &dyn Fn(Placeholder) -> Option<String>) -> Value {
    let piece = |piece| match piece {
        Piece::Text(text) => Some(text.to_owned()),
        Piece::Name(name) => value_of(name.parse().ok()?),
    };
    match template {
        Value::Array(items) => items.iter().map(|it| fill(it, value_of)).collect(),
        Value::Object(fields) => (fields.iter())
            .map(|(name, it)| (name.as_str(), fill(it, value_of)))
            .collect(),
        Value::String(text) => {
            let filled: Option<String> = pieces(text).into_iter().map(piece).collect();
            filled.into()
        }
        plain => plain.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_placeholder_is_filled_at_any_depth_and_a_dollar_sign_stays() {
        let value_of = |it| (it == Customer).then(|| "$agent".to_owned());
        let template = json!({"a": [{"b": "$Customer"}], "c": "for ${customer}s, $customer.",
            "d": "US$ 5, $5, pa$sword, $$ref", "e": "no. $account", "f": 7});
        assert_eq!(
            fill(&template, &value_of),
            json!({"a": [{"b": "$agent"}], "c": "for $agents, $agent.",
                "d": "US$ 5, $5, pa$sword, $ref", "e": null, "f": 7})
        );
    }
}
