//! A draft beside the catalog, the inventory and the accounts as they are now. Its content comes
//! from a function that an agent can reach, so it is built again and compared.

use crate::draft::no_longer;
use atf_domain::order::{Action, Details, Line, Posting, Priced, Purchase};
use atf_domain::price::Price;
use atf_domain::states::ProductStatus;
use atf_domain::{Id, Result, dates};
use atf_engine::{Context, Recheck};
use atf_ordering::{Facts, Item, Refusal, only_suspends};
use atf_upstream::tmf::catalog::{Obstacle, Problem};
use atf_upstream::tmf::inventory::Product;
use chrono::NaiveDate;

/// The facts that bear the draft out, or how they differ from it. What a suspension names only for
/// order management's sake is brought up to date.
pub(super) async fn confirm(
    cx: &Context<'_>,
    purchase: &mut Purchase,
) -> Result<Result<Facts, Recheck>> {
    let (upstream, items) = (cx.upstream, Item::behind(&purchase.lines));
    let start = purchase.details.as_ref().and_then(|it| it.start);
    let mut products = upstream.products_by_id(&Facts::products_in(&items)).await?;
    upstream.price(&mut products.records).await;
    let find = |id: &Id| products.records.iter().find(|now| now.priced.id == *id);
    if products.gap.is_some()
        && Facts::products_in(&items)
            .iter()
            .any(|id| find(id).is_none())
    {
        return Ok(Err(Recheck::NotYet));
    }
    for line in purchase
        .lines
        .iter_mut()
        .filter(|it| it.action == Action::Suspend)
    {
        if let Some(now) = line.product.as_ref().and_then(|it| find(&it.id)) {
            follow_product(line, now);
        }
    }
    let given_up = purchase.lines.iter().filter_map(|line| {
        let then = line.product.as_ref()?;
        Some(compare_product(
            line,
            then,
            find(&then.id).map(|now| &**now),
            start,
        ))
    });
    if let Some(difference) = given_up.max().filter(|it| *it != Recheck::Same) {
        return Ok(Err(difference));
    }

    products.records.retain(|product| !product.is_hidden);
    let facts = Facts::about(upstream, &items, products.records, cx.now().date_naive()).await?;
    if let Some(details) = (purchase.details.as_mut()).filter(|_| only_suspends(&purchase.lines)) {
        follow_account(cx, &facts, &purchase.lines, details).await?;
    }
    let outcome = match &purchase.details {
        Some(details) => match facts.lines(&items, start) {
            Ok(now) => compare_lines(&purchase.lines, &now)
                .max(compare_details(cx, &facts, &now, details).await?),
            Err(refusal) => refused(refusal)?,
        },
        None => (purchase
            .offers()
            .map(|then| compare_plain_offer(&facts, then))
            .max())
        .unwrap_or(Recheck::Same),
    };
    Ok(if outcome == Recheck::Same {
        Ok(facts)
    } else {
        Err(outcome)
    })
}

/// Another request may have changed the product's plan or its choices, and with that its name.
fn follow_product(line: &mut Line, now: &Product) {
    let is_same_line = line.known_as.is_some() && line.known_as.as_ref() == now.known_as();
    if let Some(then) = &mut line.product
        && (is_same_line || line.former_offer != now.offer)
    {
        then.name.clone_from(&now.priced.name);
    }
    line.former_offer.clone_from(&now.offer);
    line.specification.clone_from(&now.specification);
    line.account = now.account.as_ref().map(|it| it.id.clone());
}

/// An account that cannot be proved just now is left out, unless the product itself names it.
async fn follow_account(
    cx: &Context<'_>,
    facts: &Facts,
    lines: &[Line],
    details: &mut Details,
) -> Result<()> {
    let approved = details.account.as_ref().map(|it| it.id.clone());
    let chosen = approved
        .as_ref()
        .filter(|_| lines.iter().any(|it| it.account.is_none()));
    let now = cx.tolerate(atf_ordering::billing(cx.upstream, facts, lines, chosen).await)?;
    let (account, contact) = now.flatten().unzip();
    let is_same = account.as_ref().map(|it| &it.id) == approved.as_ref();
    details.contact = contact
        .flatten()
        .or(details.contact.take().filter(|_| is_same));
    details.account = account;
    Ok(())
}

fn gone(offer: &Id, obstacle: Option<&Obstacle>) -> Recheck {
    let gone = format!("{offer} can no longer be ordered.");
    match obstacle {
        Some(obstacle) if obstacle.may_pass() => Recheck::NotYet,
        Some(obstacle) => Recheck::Changed(format!("{gone} {obstacle}")),
        None => Recheck::Changed(gone),
    }
}

fn repriced(offer: &Id) -> Recheck {
    Recheck::Changed(format!("The price or term of {offer} has changed."))
}

fn refused(refusal: Refusal) -> Result<Recheck> {
    Ok(match refusal {
        Refusal::Offer(_, id, None) => gone(&id, None),
        Refusal::Offer(_, id, Some(Problem::Obstacle(why))) => gone(&id, Some(&why)),
        Refusal::Offer(_, id, Some(Problem::Invalid { .. })) => {
            Recheck::Changed(format!("The choices or parts of {id} have changed."))
        }
        Refusal::Other(failure) => no_longer(failure)?,
    })
}

/// For a draft of format 1, which is sent without choices as long as its price holds.
fn compare_plain_offer(facts: &Facts, then: &Priced) -> Recheck {
    let Some(now) = facts.offer(&then.id).map(|offer| offer.overview()) else {
        return gone(&then.id, None);
    };
    let is_offered = |term: &str| now.terms.iter().any(|it| it.as_str() == term);
    let has_term = now.priced.term == then.term && now.terms.is_empty()
        || then.term.is_some_and(|term| is_offered(&term.length()));
    match &now.obstacle {
        Some(obstacle) => gone(&then.id, Some(obstacle)),
        None if has_term && now.priced.prices == then.prices && now.totals.is_empty() => {
            Recheck::Same
        }
        None => repriced(&then.id),
    }
}

fn compare_lines(then: &[Line], now: &[Line]) -> Recheck {
    if then.len() != now.len() {
        return Recheck::Changed("The parts of a bundle have changed.".into());
    }
    let each = then
        .iter()
        .zip(now)
        .map(|(then, now)| compare_line(then, now));
    each.max().unwrap_or(Recheck::Same)
}

fn compare_line(then: &Line, now: &Line) -> Recheck {
    let cost = |line: &Line| {
        let offer = line.offer.as_ref().map(|it| (it.id.clone(), it.term));
        (
            offer,
            line.prices().to_vec(),
            line.quantity,
            line.part_of,
            line.keeps_offer,
        )
    };
    let chosen = |line: &Line| {
        let each = line
            .choices
            .iter()
            .map(|it| (it.name.clone(), it.value.clone(), it.characteristic.clone()));
        (
            each.collect::<Vec<_>>(),
            line.specification.clone(),
            line.account.clone(),
        )
    };
    let exit = |line: &Line| {
        line.exit
            .as_ref()
            .map(|it| it.charge.as_ref().map(Price::without_id))
    };
    let subject = then.offer.as_ref().or(then.product.as_ref());
    let Some(Priced { id, .. }) = subject else {
        return Recheck::Invalid("One of its lines is empty.".into());
    };
    match (exit(then), exit(now)) {
        _ if cost(then) != cost(now) => repriced(id),
        _ if then.moving != now.moving => Recheck::Changed(format!(
            "The address or the minimum term of {id} has changed."
        )),
        // A specification that cannot be read just now has not lost its choices.
        _ if chosen(then) != chosen(now) && now.choices_unchecked => Recheck::NotYet,
        _ if chosen(then) != chosen(now) => {
            Recheck::Changed(format!("The details of {id} have changed."))
        }
        (Some(Some(_)), Some(None)) => Recheck::NotYet,
        (Some(None), _) | (_, None) => Recheck::Same,
        (then, now) if then == now => Recheck::Same,
        _ => Recheck::Changed("The charge for leaving early has changed.".into()),
    }
}

async fn compare_details(
    cx: &Context<'_>,
    facts: &Facts,
    lines: &[Line],
    then: &Details,
) -> Result<Recheck> {
    let changed = |what: &str| Ok(Recheck::Changed(what.into()));
    if then.posting != Posting::of(cx.config()) {
        return changed("The operator's settings for orders have changed.");
    }
    if then
        .start
        .is_some_and(|day| day < dates::earliest_today(cx.now()))
    {
        return changed("Its start date has passed.");
    }
    let Some(account) = then.account.as_ref().filter(|_| !only_suspends(lines)) else {
        return Ok(Recheck::Same);
    };
    match atf_ordering::billing(cx.upstream, facts, lines, Some(&account.id)).await {
        Ok(Some((_, contact))) if contact == then.contact => Ok(Recheck::Same),
        Ok(_) => changed("The contact of its billing account has changed."),
        Err(failure) => no_longer(failure),
    }
}

fn compare_product(
    line: &Line,
    then: &Priced,
    now: Option<&Product>,
    start: Option<NaiveDate>,
) -> Recheck {
    let Some(now) = now
        .filter(|now| line.action.applies_to(now.status) || now.status == ProductStatus::Unknown)
    else {
        return Recheck::Changed(format!("The customer no longer has {}.", then.id));
    };
    // What could not be read then was not approved, and may be anything.
    let same_prices = then.prices.is_empty() || then.prices == now.priced.prices;
    let same_term = then.term.is_none() || then.term == now.priced.term;
    let unreadable = now.status == ProductStatus::Unknown
        || (now.priced.prices.is_empty() && !same_prices)
        || (now.is_partial && !same_term)
        || (now.offer.is_none() && line.former_offer.is_some());
    let is_another_line = line.action == Action::Suspend
        && now
            .known_as()
            .is_some_and(|it| Some(it) != line.known_as.as_ref());
    let newly_bound = now.is_bound_on(start) && line.bound == Some(false);
    if unreadable || (newly_bound && now.is_partial) {
        Recheck::NotYet
    } else if (same_prices && same_term && then.name == now.priced.name)
        && (line.former_offer.is_none() || line.former_offer == now.offer)
        && !(now.is_hidden || newly_bound || is_another_line)
    {
        Recheck::Same
    } else {
        Recheck::Changed(format!("The product {} has changed.", then.id))
    }
}
