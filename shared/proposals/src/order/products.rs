//! One order at a time for a product. The inventory lags behind an order, so it cannot tell a
//! second draft that the product is already spoken for.

use super::{Hold, Order};
use atf_domain::order::{Action, Line, Priced, Purchase};
use atf_domain::states::OrderState;
use atf_domain::{Id, Result};
use atf_engine::{Context, Recheck, State, Status::*, read, until_committed};
use atf_platform::clock::seconds;
use atf_platform::store::Commit;

/// Holds every product that the draft gives up, or else names one that another draft holds.
pub(super) async fn hold(cx: &Context<'_>, purchase: &Purchase) -> Result<Recheck> {
    let draft = cx.request;
    for line in purchase
        .lines
        .iter()
        .filter_map(|it| it.for_product.as_ref())
    {
        if is_being_removed(cx, &line.id).await? {
            let why = format!("Another approved request is removing {}.", line.id);
            return Ok(Recheck::Changed(why));
        }
    }
    let attempt = async || {
        let mut writes = Vec::new();
        for product in purchase.given_up().map(|product| &product.id) {
            let mut hold = Hold::of_product(cx.store, &draft.origin, product).await?;
            let rivals = match hold.draft.replace(draft.id.clone()) {
                Some(holder) if holder == draft.id => continue,
                Some(holder) => vec![cx.other(&holder).await?],
                // A draft of format 1 was sent without a hold.
                None => {
                    let others = cx.others().await?.into_iter();
                    others.filter(|other| other.attempt.is_some()).collect()
                }
            };
            for rival in &rivals {
                if still_holds(cx, rival, product).await? {
                    let why = format!("Another approved request is already changing {product}.");
                    return Ok(Some(Recheck::Changed(why)));
                }
            }
            writes.push(hold.write()?);
        }
        let held = writes.is_empty() || cx.store.commit(writes).await? == Commit::Done;
        Ok(held.then_some(Recheck::Same))
    };
    until_committed(cx.services.clock(), attempt).await
}

/// An add-on takes no hold on its line, but must have a line.
async fn is_being_removed(cx: &Context<'_>, product: &Id) -> Result<bool> {
    let hold = Hold::of_product(cx.store, &cx.request.origin, product).await?;
    let Some(holder) = hold.draft.as_ref().filter(|it| **it != cx.request.id) else {
        return Ok(false);
    };
    let rival = cx.other(holder).await?;
    let removes = |line: &Line| line.action == Action::Remove && line.is_about(product);
    let lines = read::<Order>(&rival)?.purchase.lines;
    Ok(lines.iter().any(removes) && still_holds(cx, &rival, product).await?)
}

async fn still_holds(cx: &Context<'_>, draft: &State, product: &Id) -> Result<bool> {
    let rival: Order = read(draft)?;
    let mut lines = rival.purchase.lines.iter();
    let Some(line) = lines.find(|line| line.is_about(product)) else {
        return Ok(false);
    };
    let (now, rules) = (cx.now(), &cx.config().orders);
    let order = match (draft.status(), &rival.submission.order_id) {
        (Approved | Sending, _) => return Ok(true),
        _ if now >= draft.approved_at() + seconds(rules.hold_seconds) => return Ok(false),
        (Done, Some(order)) => cx.upstream.order(order).await?,
        (Checking | Review, _) => None,
        _ if draft.settled_elsewhere => None,
        _ => return Ok(false),
    };
    let state = order.as_ref().map_or(OrderState::Unknown, |it| it.state);
    let is_old = |at| state.is_final() && now >= at + seconds(rules.grace_seconds);
    if order.and_then(|it| it.completed_by).is_some_and(is_old) || state.is_unsuccessful() {
        return Ok(false);
    }
    let ids = [product.clone()].into();
    let mut listed = cx.upstream.products_by_id(&ids).await?;
    cx.upstream.price(&mut listed.records).await;
    // A change to the offer that the product already had does not show in its offer.
    let new = line.offer.as_ref().map(|offer| &offer.id);
    let new = new.filter(|new| line.former_offer.as_ref() != Some(new));
    let then = line.product.as_ref().filter(|_| state.is_final());
    let shows_outcome = listed.records.iter().any(|now| {
        let replaced = new.is_some() && now.offer.as_ref() == new;
        let altered = line.keeps_offer && line.characteristics().all(|it| now.has_value(it));
        now.status.has_ended()
            || replaced
            || altered
            || then.is_some_and(|it| differs(it, &now.priced))
    });
    Ok(!shows_outcome)
}

/// Without prices at either time, a difference may lie in what could be read.
fn differs(then: &Priced, now: &Priced) -> bool {
    then != now && !then.prices.is_empty() && !now.prices.is_empty()
}
