//! A custom action, as its approver is shown it: every value that its executor is sent.

use super::{CustomAction, terms::as_text};
use atf_domain::task::in_words;
use atf_engine::view::{Fact, Figure, View};
use serde_json::Value;

pub(super) fn of(action: &CustomAction) -> View {
    let (task, amount) = (&action.task, action.terms.amount.map(|it| it.to_string()));
    let mut facts = vec![Fact::new("Action", in_words(&task.intent))];
    for (name, value) in &task.arguments {
        let field = action.terms.fields.iter().find(|it| it.name == *name);
        leaves(field.map_or(name, |it| &it.label), value, &mut facts);
    }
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

fn leaves(label: &str, value: &Value, facts: &mut Vec<Fact>) {
    match value {
        Value::Array(items) if !items.is_empty() => {
            for (number, item) in (1..).zip(items) {
                leaves(&format!("{label} {number}"), item, facts);
            }
        }
        Value::Object(fields) if !fields.is_empty() => {
            for (name, field) in fields {
                leaves(&format!("{label}: {}", in_words(name)), field, facts);
            }
        }
        plain => facts.push(Fact::foreign(label.to_owned(), as_text(plain))),
    }
}
