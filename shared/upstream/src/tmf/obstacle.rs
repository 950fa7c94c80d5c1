//! Why an offer cannot be drafted, in words that a model can pass on.

use crate::lenient::Unreadable;
use atf_domain::Id;
use std::fmt;

#[derive(Clone, Debug, PartialEq, strum::Display)]
pub enum Obstacle {
    /// Something in the reply. It says nothing about the offer itself, and may pass.
    #[strum(to_string = "Its {0} cannot be read from the catalog.")]
    Unreadable(&'static str),
    #[strum(to_string = "It is not on sale.")]
    NotOnSale,
    #[strum(to_string = "It is sold only as part of a bundle.")]
    OnlyInBundle,
    #[strum(to_string = "It is outside its period of sale.")]
    OutOfPeriod,
    #[strum(to_string = "It is not sold in this channel or market.")]
    OtherMarket,
    #[strum(to_string = "Its part {0} is not in the catalog.")]
    MissingPart(Id),
    #[strum(to_string = "Its part {0} cannot be ordered. {1}")]
    Part(Id, Box<Obstacle>),
    #[strum(to_string = "It needs {0}, which a draft cannot carry.")]
    Unsupported(&'static str),
    #[strum(to_string = "It is tied to another offer in a way that is not understood.")]
    Dependency,
    #[strum(to_string = "The catalog does not say how often it is billed.")]
    NoPeriod,
    #[strum(to_string = "Its minimum term is out of date.")]
    LapsedTerm,
    #[strum(to_string = "Its recurring price is not in force, and no other takes its place.")]
    LapsedPrice,
    #[strum(to_string = "The catalog has no price for these choices.")]
    NoPrice,
    #[strum(to_string = "The catalog does not say which of its prices are due together.")]
    Alternatives,
    #[strum(to_string = "Its prices are in several currencies.")]
    Currencies,
    #[strum(to_string = "Its prices are in several price lists, and none is configured.")]
    PriceLists,
    #[strum(to_string = "One of its prices has a type that is not understood: {0}.")]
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
    pub(super) const CHARACTERISTICS: Self = Self::Unreadable("list of characteristics");

    /// Whether another reading may not meet it.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Part(_, inner) => inner.may_pass(),
            obstacle => matches!(obstacle, Self::Unreadable(_)),
        }
    }
}

/// Whoever reads anything but a price names that instead.
impl From<Unreadable> for Obstacle {
    fn from(_: Unreadable) -> Self {
        Self::PRICE
    }
}

pub(super) fn require(holds: bool, otherwise: Obstacle) -> Result<(), Obstacle> {
    holds.then_some(()).ok_or(otherwise)
}

/// Another system's name for something, in an error. An error is not marked as untrusted text, so
/// a name of more than a few plain words is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Label(Option<String>);

impl Label {
    pub fn new(name: &str) -> Self {
        let is_plain = name.chars().count() <= 32
            && name.split([' ', '-', '_', '.', '/']).count() <= 4
            && (name.chars()).all(|c| c.is_alphanumeric() || " -_.+/&()".contains(c));
        Self(is_plain.then(|| name.into()))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(name) => write!(f, "`{name}`"),
            None => f.write_str("(a longer name)"),
        }
    }
}
