//! One line of a draft: what the customer gets, what they give up, and what was chosen.

use super::{Action, Priced};
use crate::price::{Price, Span};
use crate::{Id, UpstreamText};
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;
use std::ops::Not;

/// Format 1 kept the fields up to `installed`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub action: Action,
    pub quantity: u32,
    /// What the customer gets.
    pub offer: Option<Priced>,
    /// What the customer gives up, suspends, resumes or moves.
    pub product: Option<Priced>,
    /// Whether it is installed at the purchase's address.
    pub installed: bool,

    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Chosen>,
    /// The offer's, or for a removal the product's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub specification: Option<Id>,
    /// The offer's specification could not be read.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub choices_unchecked: bool,
    /// The position of its bundle's line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part_of: Option<usize>,
    /// The position of the line that it is an add-on to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relies_on: Option<usize>,
    /// The customer's product that it is an add-on to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_product: Option<Named>,

    /// The offer that the product was on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_offer: Option<Id>,
    /// Only the product's characteristics change. `offer` then has just the prices of that.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub keeps_offer: bool,
    /// The product's phone number or address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_as: Option<UpstreamText>,
    /// The account that the product is billed to, and stays on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<Id>,
    /// The product may cost more than its prices say.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub partly_priced: bool,
    /// Whether the product may be in a minimum term when the order starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bound: Option<bool>,
    /// Given if the order ends such a term early.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit: Option<Exit>,

    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moving: Option<Move>,
}

impl Line {
    pub fn new(action: Action, quantity: u32) -> Self {
        Self {
            action,
            quantity,
            offer: None,
            product: None,
            installed: false,
            choices: Vec::new(),
            specification: None,
            choices_unchecked: false,
            part_of: None,
            relies_on: None,
            for_product: None,
            former_offer: None,
            keeps_offer: false,
            known_as: None,
            account: None,
            partly_priced: false,
            bound: None,
            exit: None,
            notes: Vec::new(),
            moving: None,
        }
    }

    pub fn prices(&self) -> &[Price] {
        self.offer.as_ref().map_or(&[], |offer| &offer.prices)
    }

    /// The offer's name, or for a removal the product's.
    pub fn label(&self) -> &str {
        let subject = self.offer.as_ref().or(self.product.as_ref());
        subject.map_or("", Priced::label)
    }

    /// Whether it acts on this product.
    pub fn is_about(&self, product: &Id) -> bool {
        self.product.as_ref().is_some_and(|it| it.id == *product)
    }

    /// Whether this product leaves its offer by it.
    pub fn gives_up(&self, product: &Id) -> bool {
        let leaves = matches!(self.action, Action::Change | Action::Remove) && !self.keeps_offer;
        leaves && self.is_about(product)
    }

    /// What its order item says of the product.
    pub fn characteristics(&self) -> impl Iterator<Item = &Characteristic> {
        self.choices.iter().flat_map(|it| &it.characteristic)
    }

    /// Whether the product's recurring prices end with it.
    pub fn ends_prices(&self) -> bool {
        let brings_new = || self.prices().iter().any(|it| it.per.is_some());
        let gives_up = matches!(self.action, Action::Change | Action::Remove);
        gives_up && self.product.is_some() && (!self.keeps_offer || brings_new())
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let offer = self.label();
        let product = self.product.as_ref().map_or("", Priced::label);
        match (self.action, self.quantity) {
            (Action::Add, 1) => write!(f, "Add {offer}"),
            (Action::Add, quantity) => write!(f, "Add {quantity} × {offer}"),
            (Action::Change, _) if self.keeps_offer => write!(f, "Change {product}"),
            (Action::Change, _) => write!(f, "Replace {product} with {offer}"),
            (Action::Remove, _) => write!(f, "Remove {product}"),
            (Action::Suspend, _) => write!(f, "Suspend {product}"),
            (Action::Resume, _) => write!(f, "Resume {product}"),
            (Action::Move, _) => write!(f, "Move {product}"),
        }?;
        (self.for_product.iter()).try_for_each(|line| write!(f, " to {line}"))
    }
}

/// A record as a person knows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Named {
    pub id: Id,
    pub name: Option<UpstreamText>,
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => name.fmt(f),
            None => self.id.fmt(f),
        }
    }
}

/// The answer to one of an offer's choices: a characteristic, its `term` or its `plan`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chosen {
    pub name: UpstreamText,
    pub value: UpstreamText,
    pub source: Source,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub characteristic: Option<Characteristic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Given,
    Default,
    /// It is what the product has now.
    Kept,
    /// The offer allows no other.
    Fixed,
}

impl fmt::Display for Chosen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = match self.source {
            Source::Default => " (the default)",
            Source::Kept => " (as now)",
            Source::Given | Source::Fixed => "",
        };
        write!(f, "{}: {}{source}", self.name, self.value)
    }
}

/// In the catalog's own spelling and type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Characteristic {
    pub name: String,
    pub value: Value,
}

/// A minimum term that is ended early. What is `None` is not known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exit {
    pub term_ends: Option<NaiveDate>,
    pub charge: Option<Price>,
}

/// Where a line is until it moves, and what becomes of its minimum term.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub from: Option<UpstreamText>,
    pub term: TermAfterMove,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TermAfterMove {
    /// With its last day, if a term is running and says so.
    Continues(Option<NaiveDate>),
    /// With its length, if that is known.
    Restarts(Option<Span>),
    Unknown,
}

impl Move {
    pub fn new_term(&self) -> Option<Span> {
        match self.term {
            TermAfterMove::Restarts(length) => length,
            _ => None,
        }
    }

    pub fn term_words(&self, product: &str) -> String {
        let term = format!("minimum term of {product}");
        match self.term {
            TermAfterMove::Continues(None) => format!("The {term} does not start anew."),
            TermAfterMove::Continues(Some(day)) => {
                format!("The {term} does not start anew, and still ends on {day}.")
            }
            TermAfterMove::Restarts(Some(length)) => {
                format!("The {term} starts anew, for {}.", length.length())
            }
            TermAfterMove::Restarts(None) => {
                format!("Any {term} starts anew, for a time that is not known.")
            }
            TermAfterMove::Unknown => format!("Whether the {term} starts anew is not known."),
        }
    }
}

/// Something about a line that does not bar it, and that the customer should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// The add-on's line has this offer already.
    OnLine,
    /// The customer has this offer already, and nothing ties it to another line.
    Owned,
    /// The inventory could not be read whole.
    MayBeOwned,
    UnreadPenalty,
    ChargesMayGoOn,
    /// The operator may have suspended it, for a debt or a fraud.
    CauseUnknown,
    /// The catalog does not say whether a line that moves is fibre or DSL.
    LineTypeUnknown,
}

impl Note {
    pub fn about(&self, offer: &str) -> String {
        match self {
            Self::OnLine => format!("That line already has {offer}."),
            Self::Owned => format!("The customer already has {offer}."),
            Self::MayBeOwned => format!("Whether the customer already has {offer} is not known."),
            Self::UnreadPenalty => format!("{offer} has a penalty whose size cannot be read."),
            Self::ChargesMayGoOn => format!(
                "{offer} cannot be used until it is resumed. This does not end its contract, and \
                 its charges may go on."
            ),
            Self::LineTypeUnknown => format!(
                "The kind of line of {offer} is not known, so the new address may have been \
                 checked for another."
            ),
            Self::CauseUnknown => format!(
                "Why {offer} is suspended is not known. If the operator suspended it, the order \
                 may be refused."
            ),
        }
    }
}
