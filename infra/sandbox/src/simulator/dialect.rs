//! The dialects: how each one spells states, times, money and filters, and the shapes they share.

use super::collections::Kind;
use chrono::{DateTime, SecondsFormat, Utc};
use rust_decimal::Decimal;
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    V4,
    V5,
    ServiceNow,
}

use Dialect::*;

const SERVICENOW_WORDS: [(&str, &str); 7] = [
    ("acknowledged", "new"),
    ("inProgress", "in_progress"),
    ("active", "Active"),
    ("terminated", "Inactive"),
    ("oneTime", "nonRecurring"),
    ("pendingActive", "Installation Pending"),
    ("modify", "change"),
];

pub(super) fn href(kind: &str, id: &str) -> String {
    format!("https://api.operator.example/tmf-api/{kind}/{id}")
}

/// A resource with its usual head, and without the fields that are `null`.
pub(super) fn entity(kind: &str, id: &str, fields: Value) -> Value {
    let head = json!({"id": id, "href": href(kind, id), "@type": kind});
    let all = [head, fields]
        .into_iter()
        .filter_map(|part| part.as_object().cloned())
        .flatten();
    without_nulls(all.collect())
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, v)| !v.is_null())
            .map(|(k, v)| (k, without_nulls(v)))
            .collect(),
        plain => plain,
    }
}

pub(super) fn reference(kind: &str, id: &str, name: &str) -> Value {
    json!({
        "id": id, "href": href(kind, id), "name": name, "@type": format!("{kind}Ref"),
        "@referredType": kind,
    })
}

pub(super) fn money(amount: Decimal, currency: &str) -> Value {
    json!({"unit": currency, "value": amount.to_string().parse::<Value>().unwrap_or_default()})
}

impl Dialect {
    /// The field that a query parameter filters on. ServiceNow ignores most.
    pub fn filter(self, kind: Kind, parameter: &str) -> Option<&str> {
        match (self, kind, parameter) {
            (.., "fields" | "offset" | "limit") => None,
            (ServiceNow, Kind::Products, "customer") => Some("relatedParty.id"),
            (ServiceNow, Kind::Offers, "state") => Some("status"),
            (ServiceNow, Kind::Prices, "productOffering.id") | (ServiceNow, _, "state") => {
                Some(parameter)
            }
            (ServiceNow, Kind::Tickets, "id" | "severity" | "status" | "ticketType")
            | (ServiceNow, Kind::Appointments, "relatedParty.id" | "relatedEntity.id") => {
                Some(parameter)
            }
            (ServiceNow, ..) => None,
            (V4, Kind::UsageReports, "product.id") => Some("bucket.product.id"),
            (V4 | V5, ..) => Some(parameter),
        }
    }

    pub fn word(self, word: &'static str) -> &'static str {
        let theirs = SERVICENOW_WORDS
            .iter()
            .find(|(usual, _)| self == ServiceNow && *usual == word);
        theirs.map_or(word, |(_, theirs)| theirs)
    }

    pub fn time(self, time: Option<DateTime<Utc>>) -> Option<String> {
        time.map(|time| match self {
            ServiceNow => time.format("%Y-%m-%d %H:%M:%S").to_string(),
            _ => time.to_rfc3339_opts(SecondsFormat::Millis, true),
        })
    }

    pub fn money(self, amount: Decimal) -> Value {
        if self == ServiceNow {
            json!({"units": "EUR", "value": amount.to_string()})
        } else {
            money(amount, "EUR")
        }
    }

    /// One entry of `relatedEntity`.
    pub fn related(self, role: &str, kind: &str, id: &str) -> Value {
        match self {
            V4 => json!({"id": id, "role": role, "@referredType": kind}),
            V5 => json!({
                "@type": "RelatedEntity", "role": role,
                "entity": {"@type": "EntityRef", "id": id, "@referredType": kind},
            }),
            ServiceNow => json!({
                "id": id, "name": "", "role": role, "@type": "relatedEntity", "@referredType": kind,
            }),
        }
    }

    pub fn only(self, dialect: Self, value: impl serde::Serialize) -> Value {
        if self == dialect {
            json!(value)
        } else {
            Value::Null
        }
    }
}
