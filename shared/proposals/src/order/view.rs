//! An order, as its approver is shown it.

use super::Order;
use crate::draft;
use atf_domain::order::{Action, Line, Priced, Purchase};
use atf_domain::price::{Charge, Price, Span};
use atf_domain::{UpstreamText, config::Config};
use atf_engine::view::{Change, Fact, Figure, Quote, Thing, View};

pub(super) fn of(order: &Order, config: &Config) -> View {
    let purchase = &order.purchase;
    let unknown = purchase.exposure().unknown.map(|why| {
        let rule = match config.orders.approvers.is_empty() {
            false => ", so this needs an approver with the highest limit",
            true => "",
        };
        format!("The full cost is unknown{rule}. {why}")
    });
    let unchecked = purchase.lines.iter().filter(|line| line.choices_unchecked);
    let unchecked = unchecked
        .filter_map(|line| line.offer.as_ref())
        .map(|offer| {
            format!(
                "The specification of {} could not be read. It may ask for a choice that this \
             order does not make.",
                offer.id
            )
        });
    let skipped = purchase.unchecked.iter().map(ToString::to_string);
    let totals = purchase.totals();
    let address = purchase.installation.iter().map(|at| Quote {
        field: "address",
        heading: match at.address.id {
            Some(_) => "Installation address, as validated",
            None => "Installation address, as the agent gave it",
        },
        text: format!("{} ({})", at.address, at.service_type),
    });
    let things = || purchase.offers().chain(purchase.given_up());
    let hosts = purchase.lines.iter().flat_map(|line| &line.for_product);
    let hosts = hosts.map(|it| (it.id.clone(), it.to_string()));
    View {
        is_unverified: false,
        title: Some(purchase.headline()),
        amounts: amounts(purchase, &totals, unknown.is_some()),
        costs: costs(purchase, &totals),
        changes: (purchase
            .lines
            .iter()
            .filter(|it| !keeps_product(it))
            .map(change))
        .collect(),
        figures_heading: Some("New charges, before discounts"),
        figures: totals.iter().chain(&purchase.usage()).map(total).collect(),
        facts: facts(purchase),
        quotes: address.collect(),
        why_a_person: None,
        warnings: unknown
            .into_iter()
            .chain(unchecked)
            .chain(purchase.lines.iter().flat_map(Line::note_words))
            .chain(skipped)
            .collect(),
        reference: order.submission.order_id.clone(),
        subjects: things().map(|thing| thing.id.clone()).collect(),
        names: hosts
            .chain(things().map(|it| (it.id.clone(), it.label().into())))
            .collect(),
    }
}

fn amounts(purchase: &Purchase, totals: &[Price], is_partial: bool) -> Vec<String> {
    let exits = purchase.lines.iter().filter_map(Line::exit_charge);
    let exits = exits.map(|it| format!("{} to leave", it.payable().0));
    let unknown = is_partial.then(|| "Full cost not known".into());
    let known = totals.iter().map(Price::charge_words).chain(exits);
    known.chain(unknown).collect()
}

fn costs(purchase: &Purchase, totals: &[Price]) -> Vec<Fact> {
    let lines = || purchase.lines.iter();
    let mut once = lines()
        .flat_map(Line::prices)
        .filter(|it| it.charge == Charge::OneOff);
    let caveat = match once.any(|it| !it.discounts.is_empty()) {
        true => ", before discounts",
        false => "",
    };
    let once = totals.iter().filter(|it| it.charge == Charge::OneOff);
    let once = once.map(|it| format!("{} {}{caveat}.", it.payable().0, it.tax_note()));
    let usage = purchase.usage().into_iter().map(|it| format!("{it}."));
    let subjects: [(_, Vec<String>); 6] = [
        ("Bill", purchase.bill_change()),
        ("To pay once", once.collect()),
        ("Usage", usage.collect()),
        (
            "Discounts",
            lines().filter_map(|it| it.discount_words("On")).collect(),
        ),
        ("Minimum term", lines().filter_map(term_words).collect()),
        ("Leaving early", lines().filter_map(leaving_words).collect()),
    ];
    let said = subjects.into_iter().filter(|(_, all)| !all.is_empty());
    said.map(|(label, all)| Fact::new(label, all.join(" ")))
        .collect()
}

fn term_words(line: &Line) -> Option<String> {
    if line.moving.is_some() {
        return line.move_words();
    }
    let offer = line.offer.as_ref().filter(|_| !line.keeps_offer)?;
    match offer.term {
        Some(term) => Some(format!("{} for {}.", term.length(), offer.label())),
        None if line.part_of.is_some() => None,
        None => Some(format!("None is stated for {}.", offer.label())),
    }
}

fn leaving_words(line: &Line) -> Option<String> {
    let product = line.product.as_ref().filter(|_| line.ends_prices());
    let without_exit = product.map(Priced::label).map(|name| match line.bound {
        Some(false) => format!("{name} is not in a minimum term."),
        _ => format!("Any charge for ending {name} is not known."),
    });
    line.exit_words()
        .or(without_exit.filter(|_| !line.keeps_offer))
}

fn facts(purchase: &Purchase) -> Vec<Fact> {
    let details = purchase.details.clone().unwrap_or_default();
    let contact = details.contact.map(|it| {
        let known = [it.name, it.email, it.phone].into_iter().flatten();
        known
            .map(|it| it.to_string())
            .collect::<Vec<_>>()
            .join(", ")
    });
    let account = details.account.map(|it| match &it.name {
        Some(name) => format!("{name} ({})", it.id),
        None => it.id.to_string(),
    });
    let facts = [
        (details.start).map(|day| Fact::new("Start", day.to_string())),
        details.visit.map(|window| draft::visit("Visit", window)),
        account.map(|it| Fact::foreign("Billing account", it)),
        contact.map(|it| Fact::foreign("Contact", it)),
    ];
    let elsewhere = purchase.other_accounts();
    let elsewhere = elsewhere.map(|it| Fact::new("Other account", it));
    let kept = purchase
        .lines
        .iter()
        .filter(|it| keeps_product(it))
        .map(|line| {
            let known_as = line.known_as.as_ref().map(|it| format!(" ({it})"));
            Fact::foreign(
                verb(line),
                format!("{}{}", line.label(), known_as.unwrap_or_default()),
            )
        });
    kept.chain(facts.into_iter().flatten())
        .chain(elsewhere)
        .collect()
}

fn change(line: &Line) -> Change {
    let price = |price: &Price| {
        let discounts = price
            .discounts
            .iter()
            .map(|it| format!(", {}", price.discount_words(it)));
        let each = match line.quantity > 1 && price.charge.is_fixed() {
            true => " each,",
            false => "",
        };
        let (charge, tax) = (price.charge_words(), price.tax_note());
        format!("{charge}{each} {tax}{}", discounts.collect::<String>())
    };
    let thing = |priced: &Priced, details: Vec<String>| Thing {
        id: priced.id.clone(),
        name: priced.label().into(),
        prices: priced.prices.iter().map(price).collect(),
        term: priced.term.map(Span::length),
        details,
    };
    let known_as = || Vec::from_iter(line.known_as.as_ref().map(ToString::to_string));
    let gets = line.offer.as_ref().map(|offer| {
        let host = line.for_product.iter().map(|host| format!("For {host}"));
        let own = if line.ends_prices() {
            Vec::new()
        } else {
            known_as()
        };
        let choices = line.choices.iter().map(ToString::to_string);
        let mut gets = thing(offer, own.into_iter().chain(host).chain(choices).collect());
        if gets.prices.is_empty() {
            gets.prices.push("No further charge".into());
        }
        gets
    });
    Change {
        action: verb(line),
        quantity: line.quantity,
        gets,
        loses: (line.product.as_ref().filter(|_| line.ends_prices()))
            .map(|it| thing(it, known_as())),
    }
}

fn verb(line: &Line) -> &'static str {
    match line.action {
        Action::Add if line.part_of.is_some() => "Part of the bundle",
        Action::Add => "Add",
        Action::Change if line.keeps_offer => "Change",
        Action::Change => "Replace",
        Action::Remove => "Remove",
        Action::Suspend => "Suspend",
        Action::Resume => "Resume",
        Action::Move => "Move",
    }
}

/// Nothing ends by it and nothing is new, so it is told as a fact.
fn keeps_product(line: &Line) -> bool {
    line.action.sets_status() || line.action == Action::Move
}

fn total(price: &Price) -> Figure {
    let label = match (price.charge, price.per) {
        (Charge::Recurring, Some(per)) => format!("Every {per}"),
        (Charge::Recurring, None) => "Recurring".into(),
        (Charge::Usage, _) => {
            let unit = price.unit.as_ref().map_or("unit", UpstreamText::as_str);
            format!("Per {unit} used")
        }
        (Charge::OneOff, _) => "One-off".into(),
        (Charge::Penalty, _) => "Penalty".into(),
    };
    Figure::new(&label, price.payable().0, price.tax_note())
}
