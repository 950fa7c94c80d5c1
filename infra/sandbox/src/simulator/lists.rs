//! Reading a collection: by id, or as a list with its filters and paging.

use super::collections::Kind;
use super::dialect::Dialect::{self, ServiceNow};
use super::faults::Reply;
use super::messages::{Answer, Seen, error, text};
use serde_json::Value;
use std::collections::BTreeMap;

/// A list's count goes into `set`'s headers, unless its pages are capped.
pub(super) fn read(
    records: &[Value],
    (dialect, kind): (Dialect, Kind),
    id: Option<&str>,
    seen: &Seen,
    set: &mut Reply,
) -> Answer {
    if id.is_some() {
        let found = records.iter().rfind(|record| text(record, &["/id"]) == id);
        return found.map_or_else(|| error(404, "Not found"), |record| (200, record.clone()));
    }
    let mut records = Vec::from_iter(records);
    for (name, value) in seen.query.iter().filter(|_| !set.ignore_filters) {
        if let Some(path) = dialect.filter(kind, name) {
            let path: Vec<_> = path.split('.').collect();
            records.retain(|record| matches(record, &path, value));
        }
    }
    if records.is_empty() && dialect == ServiceNow && kind != Kind::Availability {
        return error(404, "No record found");
    }
    if set.max_page_size.is_none() {
        let count = set.headers.entry("x-total-count".into());
        count.or_insert(records.len().to_string());
    }
    (200, page(records, dialect, &seen.query, set.max_page_size))
}

/// TMF630's filter: a dotted path through objects and arrays, and values with a comma for "or".
fn matches(value: &Value, path: &[&str], wanted: &str) -> bool {
    match (value, path) {
        (Value::Array(items), _) => items.iter().any(|item| matches(item, path, wanted)),
        (_, [name, rest @ ..]) => value
            .get(name)
            .is_some_and(|inner| matches(inner, rest, wanted)),
        (_, []) => wanted.split(',').any(|wanted| value == wanted),
    }
}

fn page(
    records: Vec<&Value>,
    dialect: Dialect,
    query: &BTreeMap<String, String>,
    cap: Option<usize>,
) -> Value {
    let number = |name: &str| query.get(name).and_then(|text| text.parse::<usize>().ok());
    let limit = if dialect == ServiceNow {
        number("limit").unwrap_or(20).min(100)
    } else {
        number("limit").unwrap_or(100)
    };
    let project = |mut record: Value| {
        if let (Some(all), Some(wanted)) = (record.as_object_mut(), query.get("fields")) {
            all.retain(|name, _| {
                ["id", "href", "@type"]
                    .into_iter()
                    .chain(wanted.split(','))
                    .any(|field| field == name)
            });
        }
        record
    };
    records
        .into_iter()
        .skip(number("offset").unwrap_or(0))
        .take(cap.map_or(limit, |cap| cap.min(limit)))
        .cloned()
        .map(project)
        .collect()
}
