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
    #[strum(to_string = "One of its prices has a type{0} that is not understood.")]
    PriceType(Label),
    #[strum(to_string = "One of its prices is both one-off and billed by period.")]
    OnceAndRecurring,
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
    Characteristic(Label),
    /// `None` stands for going without one.
    Term(Vec<Option<Span>>),
    Plan,
    Period,
    Place,
    Currency,
}

/// The catalog's name for something. An error is not marked as untrusted text, so a name of more
/// than a few plain words is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Label(Option<String>);

impl Label {
    pub(super) fn new(name: &Text) -> Self {
        let is_plain = |name: &&str| {
            name.len() <= 32
                && name.split([' ', '-']).count() <= 3
                && (name.chars()).all(|c| c.is_ascii_alphanumeric() || " -".contains(c))
        };
        Self(name.get().filter(is_plain).map(Into::into))
    }
}

/// With the space before it, or as nothing.
impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|name| write!(f, " (`{name}`)"))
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
            Self::Characteristic(name) => write!(f, "a characteristic{name}"),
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
