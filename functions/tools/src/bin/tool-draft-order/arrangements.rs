//! Where, when and on which account an order is carried out.

use atf_domain::config::placeholders::Placeholder;
use atf_domain::order::{Details, Installation, Line, Posting, Purchase, Unchecked, Window};
use atf_domain::{Api, Failure, config::Apis};
use atf_ordering::Facts;
use atf_platform::clock;
use atf_registry::tools::draft_order::Input;
use atf_tools::slots::Subject;
use atf_tools::{Call, checks::CHECK_ID};
use chrono::NaiveDate;
use std::collections::BTreeSet;

const SLOT_ID: &str = "slotId";

/// The lines with their address, if one of them is installed there.
pub fn purchase(
    facts: &Facts,
    mut lines: Vec<Line>,
    installation: Option<Installation>,
    apis: &Apis,
) -> Result<Purchase, Failure> {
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
    let is_callers = checked.is_some() && needs.iter().all(Option::is_none);
    for (line, need) in lines.iter_mut().zip(needs) {
        line.installed = need.is_some() || is_callers && line.offer.is_some() && !line.keeps_offer;
    }
    Ok(Purchase {
        installation: installation.filter(|_| lines.iter().any(|line| line.installed)),
        lines,
        unchecked,
        details: None,
    })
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
    let slot = call.own_slot(id).await?;
    let (subject, window) = slot.ok_or_else(|| Failure::not_found("slot").about(SLOT_ID))?;
    if subject != Subject::Address(installation.address.clone()) {
        let problem = format!("is not for this address. Call find_appointments with `{CHECK_ID}`.");
        return Err(Failure::invalid(SLOT_ID, problem));
    }
    if window.start <= clock::now() {
        return Err(
            Failure::conflict("That slot has passed. Call find_appointments again.").about(SLOT_ID),
        );
    }
    match input.start_date {
        Some(day) if day.0 > window.start.date_naive() => Err(Failure::invalid(
            "startDate",
            "is after the slot. Choose a later slot, or leave it out.",
        )),
        _ => Ok(Some(window)),
    }
}
