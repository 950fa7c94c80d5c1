//! An order, as its approver is shown it.

use super::Order;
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
    let things = purchase.offers().chain(purchase.given_up());
    View {
        title: Some(purchase.headline()),
        changes: purchase.lines.iter().map(change).collect(),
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
        subjects: things.map(|thing| thing.id.clone()).collect(),
    }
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
    let bill = purchase
        .bill_change()
        .into_iter()
        .map(|it| ("Bill", Some(it)));
    let exits = purchase
        .lines
        .iter()
        .map(|it| ("Leaving early", it.exit_words()));
    let others = [
        ("Start", details.start.map(|day| day.to_string())),
        ("Visit", details.visit.map(|window| window.to_string())),
        ("Billing account", account),
        ("Contact", contact),
    ];
    let elsewhere = purchase.other_accounts();
    let elsewhere = elsewhere.map(|it| ("Other account", Some(it)));
    let all = bill.chain(exits).chain(others).chain(elsewhere);
    all.filter_map(|(label, text)| Some(Fact { label, text: text? }))
        .collect()
}

fn change(line: &Line) -> Change {
    let price = |price: &Price| {
        let discounts = price
            .discounts
            .iter()
            .map(|it| format!(", {}", price.discount_words(it)));
        format!("{price}{}", discounts.collect::<String>())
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
        action: match line.action {
            Action::Add if line.part_of.is_some() => "Part of the bundle",
            Action::Add => "Add",
            Action::Change if line.keeps_offer => "Change",
            Action::Change => "Replace",
            Action::Remove => "Remove",
        },
        quantity: line.quantity,
        gets,
        loses: (line.product.as_ref().filter(|_| line.ends_prices()))
            .map(|it| thing(it, known_as())),
    }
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
