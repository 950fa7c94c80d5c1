//! Where, when and on which account an order is carried out.

use atf_domain::config::placeholders::Placeholder;
use atf_domain::order::{Details, Installation, Line, Posting, Purchase, Unchecked, Window};
use atf_domain::{Api, Failure, config::Apis, text::fold};
use atf_ordering::Facts;
use atf_registry::tools::draft_order::Input;
use atf_tools::slots::{SLOT_ID, Subject};
use atf_tools::{Call, checks::CHECK_ID};
use chrono::NaiveDate;
use std::collections::BTreeSet;

/// The lines with their address, if one of them is installed there.
pub fn purchase(
    facts: &Facts,
    mut lines: Vec<Line>,
    installation: Option<Installation>,
    apis: &Apis,
) -> Result<Purchase, Failure> {
    check_moves(&lines, installation.as_ref(), apis)?;
    let checked = installation.as_ref().map(|line| line.service_type);
    let needs: Vec<_> = lines
        .iter()
        .map(|it| facts.needs_line(it, &lines))
        .collect();
    let mut unchecked = BTreeSet::new();
    match needs.iter().flatten().find(|it| Some(**it) != checked) {
        None => {}
        Some(_) if !apis.has(Api::Availability) => drop(unchecked.insert(Unchecked::Availability)),
        Some(needed) => {
            let problem = format!(
                "must name an `available` check for a {needed} line, which this order needs. Call \
                 check_availability first."
            );
            return Err(Failure::invalid(CHECK_ID, problem));
        }
    }
    // The caller may know of an installation that the configuration does not.
    let moves = lines.iter().any(|line| line.moving.is_some());
    let is_callers = checked.is_some() && !moves && needs.iter().all(Option::is_none);
    for (line, need) in lines.iter_mut().zip(needs) {
        let is_new = line.offer.is_some() && !line.keeps_offer;
        line.installed = need.is_some() || line.moving.is_some() || is_callers && is_new;
    }
    Ok(Purchase {
        installation: installation.filter(|_| lines.iter().any(|line| line.installed)),
        lines,
        unchecked,
        details: None,
    })
}

/// A move has nothing but its check to say where it goes.
fn check_moves(lines: &[Line], to: Option<&Installation>, apis: &Apis) -> Result<(), Failure> {
    for from in lines
        .iter()
        .filter_map(|line| line.moving.as_ref())
        .map(|it| &it.from)
    {
        let is_there = |to: &Installation| {
            from.as_ref()
                .is_some_and(|it| fold(it.as_str()) == fold(&to.address.to_string()))
        };
        return Err(match to {
            None if !apis.has(Api::Availability) => Failure::conflict(
                "This operator checks no addresses here, so a line cannot be moved. Hand the \
                 request to a person.",
            ),
            None => Failure::invalid(
                CHECK_ID,
                "is required to move a line. Call check_availability for the new address.",
            ),
            Some(to) if is_there(to) => {
                Failure::conflict("The line is at that address already.").about(CHECK_ID)
            }
            Some(_) => continue,
        });
    }
    Ok(())
}

pub async fn details(
    call: &Call<'_>,
    facts: &Facts,
    purchase: &Purchase,
    input: &Input,
    start: Option<NaiveDate>,
) -> Result<Details, Failure> {
    let visit = visit(call, purchase, input).await?;
    let given = input.billing_account_id.as_ref();
    let billing = atf_ordering::billing(&call.upstream, facts, &purchase.lines, given).await?;
    let (account, contact) = billing.unzip();
    let posting = Posting::of(call.admitted.config());
    let currency = purchase.currency().or_else(|| facts.currency());
    let extras = [&posting.extra, &posting.item_extra];
    if currency.is_none() && extras.iter().any(|it| Placeholder::Currency.is_in(it)) {
        return Err(Failure::conflict(
            "This operator's orders need a currency, and neither the product nor the catalog \
             gives one. Hand the request to a person.",
        ));
    }
    Ok(Details {
        account,
        contact: contact.flatten(),
        start,
        visit,
        currency,
        posting,
    })
}

async fn visit(
    call: &Call<'_>,
    purchase: &Purchase,
    input: &Input,
) -> Result<Option<Window>, Failure> {
    let config = call.admitted.config();
    let (id, installation) = match (&input.slot_id, &purchase.installation) {
        (None, Some(_)) if config.orders.slot_required => {
            let problem =
                "is required for a new line. Call find_appointments, and ask the customer.";
            return Err(Failure::invalid(SLOT_ID, problem));
        }
        (None, _) => return Ok(None),
        (Some(id), Some(installation)) if config.apis.has(Api::Appointments) => (id, installation),
        (Some(_), _) => {
            let problem =
                "has no meaning: this order has no visit to a checked address. Leave it out.";
            return Err(Failure::invalid(SLOT_ID, problem));
        }
    };
    let subject = Subject::Address(installation.address.clone());
    let window = call.own_slot(id, subject, CHECK_ID).await?;
    match input.start_date {
        Some(day) if day.0 > window.start.date_naive() => Err(Failure::invalid(
            "startDate",
            "is after the slot. Choose a later slot, or leave it out.",
        )),
        _ => Ok(Some(window)),
    }
}
