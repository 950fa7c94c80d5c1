//! The channel and the market segment that the facade sells in. They are the filters in TMF620's
//! `query`, and are checked here as well, since a read by id takes no filter.

use crate::lenient::Opaque;
use atf_domain::{Api, config::Config, text::fold};
use serde_json::Value;

#[derive(Clone, Default)]
pub(super) struct Market {
    pub channel: Option<Filter>,
    pub segment: Option<Filter>,
    /// There is a filter under a name that only the server understands.
    pub has_other: bool,
}

#[derive(Clone)]
pub(super) struct Filter {
    field: String,
    values: Vec<String>,
}

/// The references in a field that holds one or several.
pub(super) fn references(field: &Opaque) -> &[Value] {
    match field.given() {
        Some(Value::Array(all)) => all,
        one => one.map_or(&[], std::slice::from_ref),
    }
}

/// A bare string counts as each field.
pub(super) fn field_of(reference: &Value, field: &str) -> Option<String> {
    match reference.get(field).unwrap_or(reference) {
        Value::String(text) => Some(text.trim().to_lowercase()).filter(|it| !it.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

impl Filter {
    pub fn new(field: &str, values: &str) -> Self {
        let values = values.split(',').map(|it| it.trim().to_lowercase());
        Self {
            field: field.into(),
            values: values.collect(),
        }
    }

    /// Whether a record's references include one of the filter's values. `None` if they do not say.
    pub fn is_met_by(&self, named: &Opaque) -> Option<bool> {
        let all = references(named).iter();
        let all: Vec<_> = all.map(|it| field_of(it, &self.field)).collect();
        let is_met = all.iter().flatten().any(|it| self.values.contains(it));
        (is_met || !all.is_empty() && all.iter().all(Option::is_some)).then_some(is_met)
    }

    pub fn has_one_value(&self) -> bool {
        self.values.len() == 1
    }
}

impl Market {
    pub fn of(config: &Config) -> Self {
        let mut market = Self::default();
        for (name, values) in &config.apis.get(Api::Catalog).query {
            let (head, field) = name.split_once('.').unwrap_or((name, "id"));
            let filter = Some(Filter::new(field, values));
            match fold(head).as_str() {
                "channel" => market.channel = filter,
                "marketsegment" => market.segment = filter,
                other => {
                    let words = ["channel", "market", "segment"];
                    market.has_other |= words.iter().any(|word| other.contains(word));
                }
            }
        }
        market
    }
}
