//! Reads arguments as models really send them, by their schema.
//!
//! `{"status": " Active", "productType": ""}` means `{"status": "active"}`. What could mean two
//! things, or is not in the schema, is refused with the field's name and what to send.

mod keywords;

use atf_domain::money::{may_be_thousands, parse_amount};
use atf_domain::text::{fold, visible_line};
use atf_domain::{Failure, dates::parse_day};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// From here on, a JSON number may have lost digits on its way.
const EXACT: f64 = 9_007_199_254_740_992.0;

/// The arguments in their one clean spelling.
pub fn clean(schema: &Value, arguments: Value) -> Result<Value, Failure> {
    let arguments = if is_blank(&arguments) {
        Map::new().into()
    } else {
        arguments
    };
    value(schema, arguments, "")
}

/// Clean arguments as their type, which has the last word on ids, dates and amounts.
pub fn typed<T: DeserializeOwned>(arguments: &Value) -> Result<T, Failure> {
    serde_path_to_error::deserialize(arguments)
        .map_err(|error| Failure::invalid(&error.path().to_string(), format!("{}.", error.inner())))
}

/// Both steps, for a body that is no tool's input.
pub fn read<T: DeserializeOwned + schemars::JsonSchema>(body: Value) -> Result<T, Failure> {
    let schema = crate::schema::of::<T>();
    debug_assert_eq!(keywords::unenforced(&schema, ""), [""; 0], "not enforced");
    typed(&clean(&schema, body)?)
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value
            .as_str()
            .is_some_and(|text| matches!(text.trim(), "" | "null"))
}

fn refuse(path: &str, problem: impl std::fmt::Display) -> Failure {
    match path {
        "" => Failure::malformed(format!("The arguments {problem}")),
        path => Failure::invalid(path, problem),
    }
}

fn value(schema: &Value, given: Value, path: &str) -> Result<Value, Failure> {
    match schema.get("type").and_then(Value::as_str) {
        Some("object") => match unquoted(given) {
            Value::Object(fields) => object(schema, fields, path),
            _ => Err(refuse(path, "must be a JSON object.")),
        },
        Some("array") => match unquoted(given) {
            Value::Array(items) => array(schema, items, path),
            single @ Value::Object(_) => array(schema, vec![single], path),
            _ => Err(refuse(path, "must be a JSON array.")),
        },
        Some("integer") => integer(schema, &given, path),
        Some("number") => number(&given, path),
        Some("boolean") => boolean(&given, path),
        Some("string") => string(schema, given, path),
        _ => Ok(given),
    }
}

/// The JSON inside a string, where a structure was expected.
fn unquoted(given: Value) -> Value {
    given
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or(given)
}

fn object(schema: &Value, mut given: Map<String, Value>, path: &str) -> Result<Value, Failure> {
    let Some(properties) = schema.get("properties").and_then(Value::as_object) else {
        return Ok(given.into());
    };
    let inner = |name: &str| {
        if path.is_empty() {
            name.into()
        } else {
            format!("{path}.{name}")
        }
    };
    if let Some(unknown) = given.keys().find(|name| !properties.contains_key(*name)) {
        let advice = match properties.keys().find(|name| fold(name) == fold(unknown)) {
            Some(meant) => format!("Spell it `{meant}`."),
            None => format!(
                "Send only: {}.",
                quoted(properties.keys().map(String::as_str))
            ),
        };
        let field = inner(&visible_line(unknown, 40));
        return Err(Failure::invalid(
            &field,
            format!("is not a known field. {advice}"),
        ));
    }
    let required = |name: &str| strings(schema, "required").any(|field| field == name);
    let mut cleaned = Map::new();
    for (name, property) in properties {
        match given.remove(name).filter(|value| !is_blank(value)) {
            Some(field) => {
                drop(cleaned.insert(name.clone(), value(property, field, &inner(name))?))
            }
            None if required(name) => {
                let about = property.get("description").and_then(Value::as_str);
                let problem = format!("is required. {}", about.unwrap_or("Send it."));
                return Err(Failure::invalid(&inner(name), problem));
            }
            None => {}
        }
    }
    Ok(cleaned.into())
}

fn array(schema: &Value, items: Vec<Value>, path: &str) -> Result<Value, Failure> {
    let (least, most) = bounds(schema, "minItems", "maxItems");
    if !(least..=most).contains(&(items.len() as u64)) {
        return Err(refuse(
            path,
            format!("must hold from {least} to {most} entries."),
        ));
    }
    let item = schema.get("items").unwrap_or(&Value::Null);
    let items = items.into_iter().enumerate();
    items
        .map(|(index, given)| value(item, given, &format!("{path}[{index}]")))
        .collect()
}

fn boolean(given: &Value, path: &str) -> Result<Value, Failure> {
    let flag = given
        .as_bool()
        .or_else(|| fold(given.as_str()?).parse().ok());
    flag.map(Value::from)
        .ok_or_else(|| refuse(path, "must be true or false."))
}

/// A JSON number, or one in a string.
fn number(given: &Value, path: &str) -> Result<Value, Failure> {
    let written = given.as_str().map_or_else(|| given.to_string(), Into::into);
    if given.is_string() && may_be_thousands(&written) {
        let problem = "could be read as thousands or as decimals. Send it as a JSON number.";
        return Err(refuse(path, problem));
    }
    let read = given
        .as_f64()
        .or_else(|| parse_amount(&written).ok()?.try_into().ok());
    match read.filter(|number| number.abs() < EXACT) {
        Some(whole) if whole.fract() == 0.0 => Ok((whole as i64).into()),
        Some(fraction) => Ok(fraction.into()),
        None => Err(refuse(
            path,
            "must be a number, such as 12.5, without a separator for thousands.",
        )),
    }
}

fn integer(schema: &Value, given: &Value, path: &str) -> Result<Value, Failure> {
    let [least, most] = ["minimum", "maximum"].map(|it| schema.get(it).and_then(Value::as_i64));
    let fits =
        |it: &i64| least.is_none_or(|least| least <= *it) && most.is_none_or(|most| *it <= most);
    let whole = number(given, path).ok().and_then(|it| it.as_i64());
    whole.filter(fits).map(Value::from).ok_or_else(|| {
        let from = least.map_or(String::new(), |it| format!(" from {it}"));
        let to = most.map_or(String::new(), |it| format!(" to {it}"));
        refuse(path, format!("must be a whole number{from}{to}."))
    })
}

fn string(schema: &Value, given: Value, path: &str) -> Result<Value, Failure> {
    let text = match &given {
        Value::String(text) => text.clone(),
        Value::Bool(flag) if schema.get("x-any-scalar").is_some() => flag.to_string(),
        Value::Number(_) if schema.get("x-leading-zeros").is_some() => {
            return Err(refuse(
                path,
                "must be a string: as a number it may have lost a zero.",
            ));
        }
        _ => match given.as_f64() {
            Some(number) if number.abs() < EXACT => number.to_string(),
            _ => {
                let about = schema
                    .get("description")
                    .and_then(Value::as_str)
                    .unwrap_or("Send text.");
                return Err(refuse(path, format!("must be a string. {about}")));
            }
        },
    };
    if schema.get("enum").is_some() {
        return term(schema, &text).map(Value::from).ok_or_else(|| {
            refuse(
                path,
                format!("must be one of {}.", quoted(strings(schema, "enum"))),
            )
        });
    }
    if schema.get("format").is_some_and(|it| it == "date") {
        let day = parse_day(&text).map_err(|error| refuse(path, format!("{error}.")))?;
        return Ok(day.to_string().into());
    }
    let most = schema.get("maxLength").and_then(Value::as_u64);
    let line = visible_line(&text, usize::MAX);
    if let Some(most) = most.filter(|most| line.chars().count() as u64 > *most) {
        return Err(refuse(
            path,
            format!("is longer than the limit of {most} characters."),
        ));
    }
    if line.is_empty() {
        return Err(refuse(path, "holds no visible text."));
    }
    Ok(line.into())
}

/// The one choice that is meant. Punctuation tells `A+` from `A-`, and `1.5` from `15`.
fn term<'a>(schema: &'a Value, text: &str) -> Option<&'a str> {
    let (text, word) = (text.trim(), fold(text));
    let is_words = |it: &str| {
        !it.ends_with('-') && !it.contains(|c: char| c.is_ascii_digit() || "+#*/%<>=".contains(c))
    };
    let only = |is_meant: &dyn Fn(&str) -> bool| {
        let mut meant = strings(schema, "enum").filter(|term| is_meant(term));
        meant.next().filter(|_| meant.next().is_none())
    };
    only(&|term| term == text)
        .or_else(|| only(&|term| term.to_lowercase() == text.to_lowercase()))
        .or_else(|| only(&|term| is_words(text) && is_words(term) && fold(term) == word))
        .or_else(|| schema.get("x-aliases")?.get(&word)?.as_str())
}

fn bounds(schema: &Value, least: &str, most: &str) -> (u64, u64) {
    let bound = |keyword| schema.get(keyword).and_then(Value::as_u64);
    (
        bound(least).unwrap_or(0),
        bound(most).unwrap_or(u32::MAX.into()),
    )
}

fn strings<'a>(schema: &'a Value, keyword: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    schema
        .get(keyword)
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

fn quoted<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words
        .map(|word| format!("`{word}`"))
        .collect::<Vec<_>>()
        .join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::get_order_status;
    use serde_json::json;

    fn read(tool: &str, arguments: Value) -> Result<Value, Failure> {
        clean(&(crate::find(tool).unwrap().input)(), arguments)
    }

    fn refused(tool: &str, arguments: Value) -> String {
        read(tool, arguments).unwrap_err().message
    }

    #[test]
    fn blank_optionals_are_absent() {
        for blank in [json!(null), json!(""), json!("null"), json!(" \r\n")] {
            assert_eq!(
                read("list_orders", json!({"state": blank})).unwrap(),
                json!({})
            );
            assert_eq!(read("list_orders", blank).unwrap(), json!({}));
        }
    }

    #[test]
    fn a_blank_required_field_is_named() {
        let failure = read("get_order_status", json!({"orderId": ""})).unwrap_err();
        assert_eq!(failure.field.as_deref(), Some("orderId"));
    }

    #[test]
    fn sloppy_items_equal_clean_ones() {
        let clean = json!({"items": [{"action": "add", "offerId": "x", "quantity": 2}]});
        let items = r#"[{"quantity": "2", "action": " ADD ", "offerId": "x ", "productId": null}]"#;
        assert_eq!(read("draft_order", json!({"items": items})).unwrap(), clean);
    }

    #[test]
    fn a_house_number_may_be_a_number_and_a_postal_code_may_not() {
        let mut address = json!({"street": "High  St\r\n", "houseNumber": 12, "postalCode": "01067",
            "city": "Dresden", "serviceType": "Fiber"});
        let cleaned = read("check_availability", address.clone()).unwrap();
        assert_eq!(
            [
                &cleaned["street"],
                &cleaned["houseNumber"],
                &cleaned["serviceType"]
            ],
            ["High St", "12", "fibre"]
        );
        address["postalCode"] = json!(1067);
        assert!(refused("check_availability", address).contains("lost a zero"));
    }

    #[test]
    fn an_unknown_value_or_field_never_widens_a_query() {
        assert!(refused("list_orders", json!({"state": "all"})).contains("`open`, `closed`"));
        assert!(refused("list_orders", json!({"customerId": "4711"})).contains("not a known"));
        assert!(refused("find_offers", json!({"query": "\u{200b}"})).contains("no visible"));
        assert!(refused("get_order_status", json!({"order_id": "a"})).contains("`orderId`"));
    }

    #[test]
    fn an_operators_own_numbers_choices_and_days_are_read_as_they_are_meant_or_refused() {
        let (number, integer) = (json!({"type": "number"}), json!({"type": "integer"}));
        let choice = json!({"type": "string", "enum": ["A+", "A-", "1.5", "Next Day"]});
        let day = json!({"type": "string", "format": "date"});
        for (schema, given, meant) in [
            (&number, json!(" 12,50 "), json!(12.5)),
            (&number, json!(12.0), json!(12)),
            (&number, json!(1.125), json!(1.125)),
            (&number, json!("1.500"), json!(null)),
            (&number, json!("1,500"), json!(null)),
            (&number, json!(1e300), json!(null)),
            (&integer, json!("-3"), json!(-3)),
            (&integer, json!(5_000_000_000_i64), json!(5_000_000_000_i64)),
            (&integer, json!("2.000"), json!(null)),
            (&choice, json!(" a- "), json!("A-")),
            (&choice, json!("next_day"), json!("Next Day")),
            (&choice, json!("a"), json!(null)),
            (&choice, json!("Next Day+"), json!(null)),
            (
                &json!({"type": "string", "enum": ["A+"]}),
                json!("A-"),
                json!(null),
            ),
            (&choice, json!("15"), json!(null)),
            (&day, json!("3 March 2027"), json!("2027-03-03")),
            (&day, json!("03/04/2027"), json!(null)),
        ] {
            let read = value(schema, given.clone(), "field");
            assert_eq!(read.unwrap_or_default(), meant, "{given}");
        }
    }

    #[test]
    fn limits_are_named() {
        let items = vec![json!({"action": "add", "offerId": "x"}); 21];
        assert!(refused("draft_order", json!({"items": items})).contains("1 to 20"));
        assert!(refused("find_offers", json!({"query": "x".repeat(101)})).contains("100"));
    }

    #[test]
    fn an_id_with_filter_syntax_is_refused_by_name() {
        let failure = typed::<get_order_status::Input>(&json!({"orderId": "a,b"})).unwrap_err();
        assert_eq!(failure.field.as_deref(), Some("orderId"));
    }
}
