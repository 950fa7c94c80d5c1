//! A purchase in words.

use super::{Line, Priced, Purchase, Source, distinct};
use crate::price::{Charge, Price, Span};
use crate::text::first_few;
use std::fmt::Display;

/// For each subject of a summary, in bytes, so that the whole fits a tool's result.
const ROOM: usize = 600;
const REST: &str = "The approval page has the rest.";

/// As many of these sentences as there is room for.
fn within_room(sentences: impl IntoIterator<Item = String>) -> Vec<String> {
    let (mut kept, mut used) = (Vec::new(), 0);
    for sentence in sentences {
        used += sentence.len();
        if used > ROOM {
            kept.push(REST.into());
            break;
        }
        kept.push(sentence);
    }
    kept
}

/// `Heading: one, two.`, unless there is nothing to list.
fn listing<T: Display>(heading: &str, all: impl IntoIterator<Item = T>) -> Option<String> {
    let all: Vec<_> = all.into_iter().map(|it| it.to_string()).collect();
    (!all.is_empty()).then(|| format!("{heading}: {}.", all.join(", ")))
}

impl Line {
    /// What ending its product's minimum term means.
    pub fn exit_words(&self) -> Option<String> {
        let (exit, product) = (self.exit.as_ref()?, self.product.as_ref()?.label());
        let term = match exit.term_ends {
            Some(day) => format!("{product} is in a minimum term until {day}."),
            None => format!("{product} may be in a minimum term, whose end is not known."),
        };
        Some(match &exit.charge {
            Some(price) => {
                let (amount, tax) = (price.payable().0, price.tax_note());
                format!("{term} The exit charge is {amount} {tax}.")
            }
            None => format!("{term} The exit charge is unknown."),
        })
    }

    /// What moving its product means for the minimum term.
    pub fn move_words(&self) -> Option<String> {
        Some(self.moving.as_ref()?.term_words(self.label()))
    }

    pub fn note_words(&self) -> impl Iterator<Item = String> {
        self.notes.iter().map(|note| note.about(self.label()))
    }

    /// Its discounts, after these words and its name.
    pub fn discount_words(&self, lead: &str) -> Option<String> {
        let each = self.prices().iter().flat_map(|price| {
            price.discounts.iter().map(move |discount| {
                let words = price.discount_words(discount);
                match (price.charge, discount.periods) {
                    (Charge::Recurring, None) => format!("{words} each bill with no stated end"),
                    (Charge::OneOff, _) => format!("{words} the one-off charge"),
                    _ => words,
                }
            })
        });
        listing(&format!("{lead} {}", self.label()), each)
    }
}

impl Purchase {
    /// The first few lines in words, without the parts of bundles.
    pub fn headline(&self) -> String {
        let whole = self.lines.iter().filter(|line| line.part_of.is_none());
        first_few(whole.map(Line::to_string).collect(), "; ")
    }

    pub fn summary(&self) -> String {
        let lines = || self.lines.iter();
        let is_discounted = (self.new_prices()).any(|(price, _)| !price.discounts.is_empty());
        let totals = self.totals();
        let totals = totals.iter().map(Price::to_string);
        let caveat = (is_discounted && totals.len() > 0).then(|| "before discounts".into());
        let few = |heading, prices: Vec<Price>| {
            let words = prices.iter().map(Price::to_string).collect();
            listing(
                heading,
                (!prices.is_empty()).then(|| first_few(words, ", ")),
            )
        };
        let terms = distinct(self.offers().filter_map(|it| it.term.map(Span::length)));
        let heading = if terms.len() > 1 {
            "Minimum terms"
        } else {
            "Minimum term"
        };
        let charges = [
            listing("New charges", totals.chain(caveat)),
            few("Usage charges", self.usage()),
            listing(heading, terms),
            few("Penalties, in no total", self.rates(Charge::Penalty)),
        ];
        let subjects = [
            vec![format!("{}.", self.headline())],
            charges.into_iter().flatten().collect(),
            within_room(lines().filter_map(|it| it.discount_words("Discounts on"))),
            self.bill_change(),
            within_room(lines().filter_map(Line::exit_words)),
            within_room(lines().filter_map(Line::move_words)),
            within_room(self.contents()),
            self.arrangements(),
            within_room(lines().flat_map(Line::note_words)),
            self.unchecked.iter().map(ToString::to_string).collect(),
        ];
        subjects.concat().join(" ")
    }

    /// Which product each line is about, its parts, and what was chosen for it.
    fn contents(&self) -> impl Iterator<Item = String> {
        self.lines.iter().enumerate().flat_map(|(at, line)| {
            let product = line.product.as_ref().map(Priced::label);
            let known_as = product.zip(line.known_as.as_ref());
            let parts = self.lines.iter().filter(|it| it.part_of == Some(at));
            let parts = parts.map(|part| match part.quantity {
                1 => part.label().to_owned(),
                count => format!("{count} × {}", part.label()),
            });
            let chosen = line.choices.iter().filter(|it| it.source != Source::Fixed);
            let sentences = [
                known_as.map(|(product, known_as)| format!("{product} is the one at {known_as}.")),
                listing(&format!("Parts of {}", line.label()), parts),
                listing(&format!("Chosen for {}", line.label()), chosen),
            ];
            sentences.into_iter().flatten()
        })
    }

    /// Where, when and on which account, in sentences.
    fn arrangements(&self) -> Vec<String> {
        let details = self.details.as_ref();
        let account = details.and_then(|it| it.account.as_ref());
        let sentences = [
            (self.installation.as_ref()).map(|it| format!("Installation at {}.", it.address)),
            self.visit().map(|window| format!("Visit: {window}.")),
            (details.and_then(|it| it.start)).map(|day| format!("Starts on {day}.")),
            account.map(|account| format!("Billing account: {account}.")),
        ];
        let others = within_room(self.other_accounts());
        sentences.into_iter().flatten().chain(others).collect()
    }

    /// A sentence for each product that is not billed to the order's account.
    pub fn other_accounts(&self) -> impl Iterator<Item = String> {
        self.lines.iter().filter_map(|line| {
            let billed = self.details.as_ref()?.account.as_ref()?;
            let own = line.account.as_ref().filter(|id| **id != billed.id)?;
            let product = line.product.as_ref()?.label();
            Some(format!("{product} is billed to account {own}."))
        })
    }
}
