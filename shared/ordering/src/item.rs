//! One thing that a customer asks for.

use atf_domain::Id;
use atf_domain::order::{Action, Line, Source};
use atf_upstream::tmf::catalog::{Answer, Selection};

#[derive(Clone, Debug)]
pub struct Item {
    pub action: Action,
    /// For a change, `None` stands for the offer that the product has.
    pub offer: Option<Id>,
    pub product: Option<Id>,
    /// The line that an add-on is for.
    pub for_product: Option<Id>,
    pub quantity: u32,
    pub answers: Vec<Answer>,
    pub parts: Vec<Selection>,
    /// It names all its parts, so that none is added by default.
    pub is_complete: bool,
}

impl Item {
    /// The items that give these lines again, with nothing left to a default.
    pub fn behind(lines: &[Line]) -> Vec<Self> {
        let whole = lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.part_of.is_none());
        let item = |(at, line): (usize, &Line)| Self {
            action: line.action,
            offer: line.offer.as_ref().map(|offer| offer.id.clone()),
            product: line.product.as_ref().map(|product| product.id.clone()),
            for_product: line.for_product.as_ref().map(|host| host.id.clone()),
            quantity: line.quantity,
            answers: answers(line),
            parts: parts(lines, at),
            is_complete: true,
        };
        whole.map(item).collect()
    }

    pub(crate) fn selection(&self, offer: &Id) -> Selection {
        Selection {
            offer: offer.clone(),
            quantity: self.quantity,
            answers: self.answers.clone(),
            parts: self.parts.clone(),
            is_complete: self.is_complete,
        }
    }
}

fn answers(line: &Line) -> Vec<Answer> {
    let chosen = line.choices.iter().filter(|it| it.source != Source::Fixed);
    let mut answers: Vec<_> = chosen
        .map(|it| Answer {
            name: it.name.to_string(),
            value: it.value.to_string(),
        })
        .collect();
    // Naming the term is what sets a renewal apart from a change of characteristics.
    let offer = line
        .offer
        .as_ref()
        .filter(|it| line.former_offer.as_ref() == Some(&it.id));
    if let Some(offer) =
        offer.filter(|_| !line.keeps_offer && !answers.iter().any(Answer::is_term_or_plan))
    {
        answers.push(Answer {
            name: "term".into(),
            value: offer.term.map_or("none".into(), |term| term.length()),
        });
    }
    answers
}

/// A part comes after its bundle, so this ends whatever the stored lines say.
fn parts(lines: &[Line], bundle: usize) -> Vec<Selection> {
    let later = lines.iter().enumerate().skip(bundle + 1);
    let part = |(at, line): (usize, &Line)| {
        Some(Selection {
            offer: line.offer.as_ref()?.id.clone(),
            quantity: line.quantity,
            answers: answers(line),
            parts: parts(lines, at),
            is_complete: true,
        })
    };
    later
        .filter(|(_, line)| line.part_of == Some(bundle))
        .filter_map(part)
        .collect()
}
