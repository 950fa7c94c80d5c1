//! A request as a person is shown it. The console draws this, and knows no kind.

use atf_domain::{Id, Money};
use serde::Serialize;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    /// The summary, when left out.
    #[serde(skip)]
    pub title: Option<String>,
    pub changes: Vec<Change>,
    #[serde(skip)]
    pub figures_heading: Option<&'static str>,
    /// The sums that the decision is about.
    pub figures: Vec<Figure>,
    /// What else is agreed, each in a sentence or a few words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Fact>,
    #[serde(skip)]
    pub quotes: Vec<Quote>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_a_person: Option<String>,
    /// What the facade could not settle, and the person must weigh.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// What it has made. The engine knows this of a request that it has finished itself.
    #[serde(skip)]
    pub reference: Option<Id>,
    /// Two requests of a kind are similar if they share one, or have none.
    #[serde(skip)]
    pub subjects: Vec<Id>,
}

#[derive(Serialize)]
pub struct Change {
    pub action: &'static str,
    pub quantity: u32,
    pub gets: Option<Thing>,
    pub loses: Option<Thing>,
}

#[derive(Serialize)]
pub struct Thing {
    pub id: Id,
    pub name: String,
    pub prices: Vec<String>,
    pub term: Option<String>,
    /// What was chosen for it, or what tells it from another of its name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
}

#[derive(Serialize)]
pub struct Fact {
    pub label: &'static str,
    pub text: String,
}

#[derive(Serialize)]
pub struct Figure {
    pub label: String,
    pub amount: String,
    pub note: String,
}

impl Figure {
    pub fn new(label: &str, amount: impl Into<Option<Money>>, note: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            amount: (amount.into()).map_or("Not known".into(), |it| it.to_string()),
            note: note.into(),
        }
    }
}

/// An agent's own words, which nothing has verified.
pub struct Quote {
    /// Its name in the console's API.
    pub field: &'static str,
    pub heading: &'static str,
    pub text: String,
}
