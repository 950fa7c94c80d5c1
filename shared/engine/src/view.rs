//! A request as a person is shown it. The console draws this, and knows no kind.

use atf_domain::{Id, Money, Time};
use chrono::NaiveTime;
use serde::Serialize;
use std::borrow::Cow;
use std::collections::BTreeMap;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    /// The summary, when left out.
    #[serde(skip)]
    pub title: Option<String>,
    /// What a list says of its size, such as `EUR 45.00 per month`.
    #[serde(skip)]
    pub amounts: Vec<String>,
    /// What it means for the customer's money. The page leads with these, the first above all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<Fact>,
    pub changes: Vec<Change>,
    #[serde(skip)]
    pub figures_heading: Option<&'static str>,
    /// The sums that the decision is about.
    pub figures: Vec<Figure>,
    /// What else is agreed, each in a sentence or a few words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Fact>,
    /// The figures and facts are what an agent asks for, and nothing here has verified them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_unverified: bool,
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
    /// What a page calls the things whose ids may be in a reason or a warning.
    #[serde(skip)]
    pub names: BTreeMap<Id, String>,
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
    pub label: Cow<'static, str>,
    pub text: String,
    /// The start and any end of the time that `text` gives, for a page to show in its own zone.
    #[serde(skip)]
    pub time: Option<(Time, Option<Time>)>,
    /// The text is another system's, and is shown as such and as it is.
    #[serde(skip)]
    pub is_foreign: bool,
}

impl Fact {
    pub fn new(label: impl Into<Cow<'static, str>>, text: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            text: text.into(),
            time: None,
            is_foreign: false,
        }
    }

    pub fn foreign(label: impl Into<Cow<'static, str>>, text: impl Into<String>) -> Self {
        Self {
            is_foreign: true,
            ..Self::new(label, text)
        }
    }

    /// A system that states only the day gives midnight, which no zone may move to another day.
    pub fn at(label: &'static str, time: Time) -> Self {
        match time.time() == NaiveTime::MIN {
            true => Self::new(label, time.date_naive().to_string()),
            false => Self {
                time: Some((time, None)),
                ..Self::new(label, time.format("%Y-%m-%d %H:%M UTC").to_string())
            },
        }
    }
}

#[derive(Serialize)]
pub struct Figure {
    pub label: String,
    pub amount: String,
    pub note: String,
    /// The note holds only ids, which a page leaves to the facts.
    #[serde(skip)]
    pub is_note_for_programs: bool,
}

impl Figure {
    pub fn new(label: &str, amount: impl Into<Option<Money>>, note: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            amount: (amount.into()).map_or("Not known".into(), |it| it.to_string()),
            note: note.into(),
            is_note_for_programs: false,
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
