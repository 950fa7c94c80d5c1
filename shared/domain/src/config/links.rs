//! The operator's own pages, for what a model must not carry or cannot do.

use super::Endpoint;
use crate::Id;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Links {
    pub bill_copy: Option<Template>,
    pub pay_bill: Option<Template>,
    pub bank_details: Option<Template>,
    pub top_up: Option<Template>,
}

/// A URL with names in braces, such as `https://my.example.com/bills/{bill}`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Template(String);

impl Template {
    pub fn fill(&self, values: &[(&str, &Id)]) -> String {
        values.iter().fold(self.0.clone(), |url, (name, id)| {
            let escaped = url::form_urlencoded::byte_serialize(id.as_str().as_bytes());
            url.replace(&format!("{{{name}}}"), &escaped.collect::<String>())
        })
    }

    /// What is wrong with it, if these are the names that have a value.
    pub(super) fn problem(&self, names: &[&str]) -> Option<String> {
        let with = |value: &str| {
            let fill = |url: String, name| url.replace(&format!("{{{name}}}"), value);
            names.iter().fold(self.0.clone(), fill)
        };
        if with("1").contains(['{', '}']) {
            let names: Vec<_> = names.iter().map(|name| format!("`{{{name}}}`")).collect();
            return Some(format!("has an unknown name; use {}", names.join(" or ")));
        }
        match (Endpoint::try_from(with("1")), Endpoint::try_from(with("2"))) {
            (Err(problem), _) => Some(format!("is no link: {problem}")),
            (Ok(one), Ok(two)) if one.origin() == two.origin() => None,
            _ => Some("has a name in its host; put it in the path or the query".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_stays_one_value_and_cannot_choose_the_host() {
        let template = |text: &str| Template(text.into());
        let id = "0.0.0.1+-bill@x:1".parse().unwrap();
        assert_eq!(
            template("https://my.example.com/b/{bill}?b={bill}").fill(&[("bill", &id)]),
            "https://my.example.com/b/0.0.0.1%2B-bill%40x%3A1?b=0.0.0.1%2B-bill%40x%3A1"
        );
        for (text, problem) in [
            ("https://{bill}.example.com/", "in its host"),
            ("https://example.com{bill}", "in its host"),
            ("https://example.com/{customer}", "unknown name"),
            ("http://example.com/{bill}", "must use https"),
            ("javascript:{bill}", "must use https"),
        ] {
            let found = template(text).problem(&["bill"]).unwrap();
            assert!(found.contains(problem), "{text}: {found}");
        }
        assert_eq!(
            template("https://example.com/#/{bill}").problem(&["bill"]),
            None
        );
    }
}
