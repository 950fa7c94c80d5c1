//! A custom action, as its approver is shown it: every value that its executor is sent.

use super::CustomAction;
use super::terms::{Terms, as_text};
use atf_domain::task::in_words;
use atf_engine::view::{Fact, Figure, View};
use serde_json::{Map, Value};

pub(super) fn of(action: &CustomAction) -> View {
    let (task, amount) = (&action.task, action.terms.amount.map(|it| it.to_string()));
    let mut facts = vec![Fact::new("Action", in_words(&task.intent))];
    facts.extend(fields(&action.terms, &task.arguments, ("", "")));
    facts.push(Fact::new("Carried out by", &task.recipient));
    let figure = |amount| Figure {
        amount,
        ..Figure::new("Amount", None, "")
    };
    View {
        amounts: Vec::from_iter(amount.clone()),
        figures: Vec::from_iter(amount.map(figure)),
        facts,
        is_unverified: true,
        subjects: Vec::from_iter(task.intent.parse()),
        ..View::default()
    }
}

/// `heading` goes before each label, and `path` leads to these fields in the schema.
fn fields(terms: &Terms, all: &Map<String, Value>, (heading, path): (&str, &str)) -> Vec<Fact> {
    let each = all.iter().flat_map(|(name, value)| {
        let path = format!("{path}/{name}");
        let title = terms.titles.get(&path).cloned();
        let label = format!("{heading}{}", title.unwrap_or_else(|| in_words(name)));
        values(terms, value, (&label, &path))
    });
    each.collect()
}

fn values(terms: &Terms, value: &Value, (label, path): (&str, &str)) -> Vec<Fact> {
    match value {
        Value::Array(items) if !items.is_empty() => (1..)
            .zip(items)
            .flat_map(|(number, item)| values(terms, item, (&format!("{label} {number}"), path)))
            .collect(),
        Value::Object(all) if !all.is_empty() => fields(terms, all, (&format!("{label}: "), path)),
        plain => vec![Fact::foreign(label.to_owned(), as_text(plain))],
    }
}
