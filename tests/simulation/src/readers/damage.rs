//! One change to one field of a reply. None makes it another valid reply with another meaning,
//! which no reader could tell from the truth.

use fastrand::Rng;
use serde_json::{Value, json};

/// Ends a name that is to be sent twice. A `Value` cannot hold two fields of one name.
const TWIN: &str = "#twin";

pub fn text(body: &Value) -> String {
    body.to_string().replace(TWIN, "")
}

fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    let inner: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(k, v)| (k.clone(), v)).collect(),
        Value::Array(items) => (0..).map(|n: u32| n.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    for (name, value) in inner {
        all.push(format!("{at}/{name}"));
        pointers(value, &format!("{at}/{name}"), all);
    }
}

/// The collections with one field damaged, and what was done.
pub fn one_field(valid: &Value, required: &[&str], rng: &mut Rng) -> (Value, String) {
    let mut all = Vec::new();
    pointers(valid, "", &mut all);
    // Below a collection and a record.
    all.retain(|pointer| pointer.matches('/').count() > 2);
    loop {
        let pointer = rng.choice(&all).unwrap();
        let (above, name) = pointer.rsplit_once('/').unwrap();
        let mut damaged = valid.clone();
        let parent = damaged.pointer_mut(above).unwrap();
        let value = valid.pointer(pointer).unwrap();
        let is_own_id = name == "id" && above.matches('/').count() == 2;
        let what = match (rng.usize(..4), parent) {
            (0, Value::Array(items)) => {
                items.push(value.clone());
                "duplicating".into()
            }
            (0, Value::Object(fields)) if rng.bool() => {
                fields.insert(format!("{name}{TWIN}"), value.clone());
                "duplicating".into()
            }
            (0, Value::Object(fields)) => {
                let spelling = respelled(name, rng);
                fields.shift_remove(name);
                fields.insert(spelling.clone(), value.clone());
                format!("spelling as {spelling}")
            }
            (1, Value::Object(fields)) if required.iter().any(|end| pointer.ends_with(end)) => {
                fields.shift_remove(name);
                "dropping".into()
            }
            _ => {
                let Some(other) = replacement(value, is_own_id, rng) else {
                    continue;
                };
                *damaged.pointer_mut(pointer).unwrap() = other.clone();
                format!("putting {other} at")
            }
        };
        return (damaged, format!("{what} {pointer}"));
    }
}

fn respelled(name: &str, rng: &mut Rng) -> String {
    let snake = |c: char| match c.is_uppercase() {
        true => format!("_{}", c.to_lowercase()),
        false => c.to_string(),
    };
    match rng.usize(..3) {
        0 => name.to_uppercase(),
        1 => name.to_lowercase(),
        _ => name.chars().map(snake).collect(),
    }
}

/// A record's own id keeps its spelling: under another it is another record.
fn replacement(value: &Value, is_own_id: bool, rng: &mut Rng) -> Option<Value> {
    match (rng.usize(..7), value) {
        (0, _) => Some(json!("??")),
        (1, _) => Some(json!({"wrapped": value})),
        (2, _) => Some(json!([value])),
        (3, Value::Bool(_)) => None,
        (3, _) => (!is_own_id).then_some(json!(true)),
        (4, Value::String(text)) => (!is_own_id).then(|| json!(text.to_uppercase())),
        (4, Value::Number(_) | Value::Bool(_)) => Some(json!(value.to_string())),
        (4, Value::Object(fields)) => fields.get("id").cloned(),
        (4, Value::Array(items)) if items.len() == 1 => items.first().cloned(),
        (5, Value::Number(number)) => Some(json!(format!("{number}x"))),
        (5, Value::Object(_) | Value::Array(_)) => Some(json!(value.to_string())),
        (6, Value::Number(_) | Value::Bool(_) | Value::String(_)) => Some(json!([value, "??"])),
        _ => None,
    }
}
