//! Why an offer cannot be drafted, in words that a model can pass on.

use crate::lenient::{Text, Unreadable};
use atf_domain::{price::Span, text::first_few};
use std::fmt;

#[derive(Clone, Debug, PartialEq, strum::Display)]
pub enum Obstacle {
    /// Something in the reply. It says nothing about the offer itself, and may pass.
    #[strum(to_string = "Its {0} cannot be read from the catalog.")]
    Unreadable(&'static str),
    #[strum(to_string = "It needs a choice of {0}, which a draft cannot carry.")]
    Choice(Choice),
    #[strum(to_string = "It is not on sale.")]
    NotOnSale,
    #[strum(to_string = "It is sold only as part of a bundle.")]
    OnlyInBundle,
    #[strum(to_string = "It is outside its period of sale.")]
    OutOfPeriod,
    #[strum(to_string = "It is a bundle with required parts, which a draft cannot carry.")]
    Parts,
    #[strum(to_string = "It depends, or may depend, on another offer.")]
    Dependency,
    #[strum(to_string = "The catalog does not say how often it is billed.")]
    NoPeriod,
    #[strum(to_string = "Its minimum term is out of date.")]
    LapsedTerm,
    #[strum(to_string = "Its recurring price is not in force, and no other takes its place.")]
    LapsedPrice,
    #[strum(to_string = "One of its prices is of a type that is not understood.")]
    PriceType,
    #[strum(to_string = "One of its prices is negative.")]
    Negative,
    #[strum(to_string = "One of its prices is for each unit of a quantity that is not known.")]
    PerUnit,
    #[strum(to_string = "One of its prices is tied to another in a way that is not understood.")]
    Relationship,
    #[strum(to_string = "One of its prices is listed twice.")]
    Repeated,
    #[strum(to_string = "It has a discount or surcharge that cannot be stated exactly.")]
    Alteration,
    #[strum(
        to_string = "Its price depends on a place, a channel or a rule that cannot be checked."
    )]
    Conditional,
    #[strum(to_string = "Its prices are zeros that may stand in for a price list.")]
    Placeholder,
}

impl Obstacle {
    pub(super) const PRICE: Self = Self::Unreadable("price");
    pub(super) const TERM: Self = Self::Unreadable("minimum term");
}

/// Whoever reads anything but a price names that instead.
impl From<Unreadable> for Obstacle {
    fn from(_: Unreadable) -> Self {
        Self::PRICE
    }
}

/// What the customer would have to choose.
#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    /// By its name, if that is a plain label.
    Characteristic(Option<String>),
    /// `None` stands for going without one.
    Term(Vec<Option<Span>>),
    Plan,
    Period,
    Place,
    Currency,
}

impl Choice {
    /// An error is not marked as untrusted text, so it takes no more than a few plain words.
    pub(super) fn of_characteristic(name: &Text) -> Self {
        let is_label = |name: &&str| {
            name.len() <= 32
                && name.split(' ').count() <= 3
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == ' ')
        };
        Self::Characteristic(name.get().filter(is_label).map(Into::into))
    }
}

impl From<Choice> for Obstacle {
    fn from(choice: Choice) -> Self {
        Self::Choice(choice)
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Characteristic(Some(name)) => write!(f, "the characteristic `{name}`"),
            Self::Characteristic(None) => write!(f, "a characteristic"),
            Self::Term(terms) => {
                let words = |term: &Option<Span>| term.map_or("none".into(), Span::length);
                let terms = first_few(terms.iter().map(words).collect(), ", ");
                write!(f, "minimum term ({terms})")
            }
            Self::Plan => write!(f, "price plan"),
            Self::Period => write!(f, "billing period"),
            Self::Place => write!(f, "place"),
            Self::Currency => write!(f, "currency"),
        }
    }
}
