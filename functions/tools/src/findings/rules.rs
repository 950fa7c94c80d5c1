//! The rules. Each says what was observed, never which system is right.

use super::strand::Strand;
use super::view::View;
use atf_domain::config::Apis;
use atf_domain::dates::Stamp;
use atf_domain::states::ItemAction::{Add, Remove};
use atf_domain::states::{OperatingStatus, OrderState, ProductStatus, ServiceState};
use atf_domain::{Api, Time};
use atf_registry::tools::parts::Finding;
use atf_registry::tools::parts::Severity::{self, Error, Info, Warning};
use atf_upstream::tmf::inventory::Service;
use atf_upstream::tmf::orders::Order;
use chrono::{NaiveTime, TimeDelta};
use std::collections::BTreeSet;

use OrderState::*;

/// A detail names this many things, and counts the rest.
const NAMED: usize = 5;

pub(super) struct Facts<'a> {
    pub now: Time,
    pub view: &'a View,
    pub order: Option<&'a Order>,
    pub strands: Vec<Strand<'a>>,
    pub failed: BTreeSet<Api>,
    pub apis: &'a Apis,
    pub incomplete: bool,
}

enum Test {
    Whole(fn(&Facts) -> Option<String>),
    Each(fn(&Strand) -> Option<String>),
    /// Only once the systems have had their grace time to catch up with each other.
    Settled(fn(&Strand) -> Option<String>),
}

use Test::{Each, Settled, Whole};

const RULES: [(&str, Severity, Test); 17] = [
    ("WAITING_FOR_ACTIVATION", Info, Each(waiting_for_activation)),
    (
        "WAITING_FOR_INFORMATION",
        Warning,
        Whole(|facts| in_state(facts, &[Pending])),
    ),
    (
        "ORDER_ON_HOLD",
        Warning,
        Whole(|facts| in_state(facts, &[Held])),
    ),
    (
        "CANCELLATION_IN_PROGRESS",
        Info,
        Whole(|facts| in_state(facts, &[AssessingCancellation, PendingCancellation])),
    ),
    ("ORDER_NOT_FULFILLED", Error, Whole(not_fulfilled)),
    ("ORDER_OVERDUE", Warning, Whole(overdue)),
    ("SERVICE_ORDER_FAILED", Error, Whole(service_order_failed)),
    (
        "ORDER_BEHIND_FULFILMENT",
        Info,
        Each(|strand| behind(strand).filter(|_| !strand.settled)),
    ),
    ("ORDER_BEHIND_FULFILMENT", Warning, Settled(behind)),
    (
        "COMPLETED_PRODUCT_NOT_ACTIVE",
        Warning,
        Settled(completed_not_active),
    ),
    (
        "PRODUCT_ACTIVE_SERVICE_NOT",
        Error,
        Settled(product_active_service_not),
    ),
    (
        "SERVICE_ACTIVE_PRODUCT_NOT",
        Warning,
        Settled(service_active_product_not),
    ),
    (
        "ACTIVE_AFTER_UNSUCCESSFUL_ORDER",
        Error,
        Settled(active_after_unsuccessful),
    ),
    (
        "STILL_ACTIVE_AFTER_TERMINATION",
        Error,
        Settled(active_after_termination),
    ),
    ("VISIT_STILL_BOOKED", Warning, Whole(visit_still_booked)),
    ("SERVICE_IMPAIRED", Warning, Whole(impaired)),
    ("INCOMPLETE_VIEW", Info, Whole(incomplete)),
];

pub(super) fn apply(facts: &Facts) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (code, severity, test) in RULES {
        let strands = facts.strands.iter();
        let details: Vec<_> = match test {
            Whole(test) => test(facts).into_iter().collect(),
            Each(test) => strands.filter_map(test).collect(),
            Settled(test) => strands
                .filter(|strand| strand.settled)
                .filter_map(test)
                .collect(),
        };
        findings.extend(details.into_iter().map(|detail| Finding {
            code,
            severity,
            detail,
        }));
    }
    findings.dedup();
    findings
}

/// The observations as one sentence, or `None` if there are none.
fn listed(observations: impl IntoIterator<Item = String>) -> Option<String> {
    let mut observations = observations.into_iter();
    let named: Vec<_> = observations.by_ref().take(NAMED).collect();
    match (named.is_empty(), observations.count()) {
        (true, _) => None,
        (false, 0) => Some(format!("{}.", named.join("; "))),
        (false, more) => Some(format!("{}; and {more} more.", named.join("; "))),
    }
}

fn services(from: &[&Service], holds: impl Fn(ServiceState) -> bool) -> Vec<String> {
    let found = from
        .iter()
        .filter(|s| s.state != ServiceState::Unknown && holds(s.state));
    found
        .map(|service| format!("service {} is {}", service.id, service.state))
        .collect()
}

fn product(strand: &Strand, holds: impl Fn(ProductStatus) -> bool) -> Option<String> {
    let product = strand
        .product
        .filter(|p| p.status != ProductStatus::Unknown && holds(p.status))?;
    Some(format!(
        "product {} is {}",
        product.priced.id, product.status
    ))
}

/// "Item 1 is completed, but …"
fn against_item(strand: &Strand, others: impl IntoIterator<Item = String>) -> Option<String> {
    let item = strand.item.filter(|_| !strand.superseded)?;
    Some(format!(
        "Item {} is {}, but {}",
        item.id,
        item.state,
        listed(others)?
    ))
}

fn waiting_for_activation(strand: &Strand) -> Option<String> {
    use ServiceState::{Designed, FeasibilityChecked, Inactive, Reserved};
    let item = strand
        .item
        .filter(|_| strand.item_is(Add, |state| state == InProgress))?;
    let early = |state| matches!(state, FeasibilityChecked | Designed | Reserved | Inactive);
    let waiting = listed(services(&strand.services, early))?;
    Some(format!(
        "Item {} is in progress and not yet activated: {waiting}",
        item.id
    ))
}

fn in_state(facts: &Facts, states: &[OrderState]) -> Option<String> {
    let order = facts.order?;
    let items = order
        .items
        .iter()
        .map(|item| ("item", &item.id, item.state));
    let service_orders = facts.view.service_orders.records.values();
    let all = [("order", &order.id, order.state)].into_iter().chain(items);
    let all = all.chain(service_orders.map(|found| ("service order", &found.id, found.state)));
    let found = all.filter(|(_, _, state)| states.contains(state));
    listed(found.map(|(what, id, state)| format!("{what} {id} is {state}")))
}

fn not_fulfilled(facts: &Facts) -> Option<String> {
    let order = facts
        .order
        .filter(|order| matches!(order.state, Rejected | Failed | Partial))?;
    let items = order.items.iter().filter(|item| item.state != Completed);
    let items = items.map(|item| format!("item {} is {}", item.id, item.state));
    listed(
        [format!("The order is {}", order.state)]
            .into_iter()
            .chain(items),
    )
}

fn overdue(facts: &Facts) -> Option<String> {
    let order = facts.order.filter(|order| order.state.is_open())?;
    // A bare date arrives as midnight, and means some time that day.
    let deadline = |at: Stamp| at + TimeDelta::days((at.time() == NaiveTime::MIN).into());
    let expected = order.expected.filter(|at| deadline(*at) < facts.now)?;
    Some(format!(
        "The order is {}, and was expected by {}.",
        order.state,
        expected.date_naive()
    ))
}

fn service_order_failed(facts: &Facts) -> Option<String> {
    let order = facts.order?;
    let of_items = |open: bool| -> BTreeSet<_> {
        let strands = facts
            .strands
            .iter()
            .filter(|s| s.item.is_some_and(|i| i.state.is_open() == open));
        strands
            .flat_map(|strand| &strand.service_orders)
            .map(|found| &found.id)
            .collect()
    };
    let (of_open, of_others) = (of_items(true), of_items(false));
    let holds_up = |id| of_open.contains(id) || (order.state.is_open() && !of_others.contains(id));
    let all = facts.view.service_orders.records.values();
    let failed =
        all.filter(|s| (s.state.is_unsuccessful() || s.state == Partial) && holds_up(&s.id));
    let failed =
        listed(failed.map(|found| format!("service order {} is {}", found.id, found.state)))?;
    Some(format!("The work is still open, but {failed}"))
}

fn behind(strand: &Strand) -> Option<String> {
    let item = strand
        .item
        .filter(|_| strand.whole && strand.item_is(Add, OrderState::is_open))?;
    let done = !strand.service_orders.is_empty()
        && !strand.services.is_empty()
        && strand
            .service_orders
            .iter()
            .all(|found| found.state == Completed)
        && strand
            .services
            .iter()
            .all(|service| service.state == ServiceState::Active);
    let (id, state) = (&item.id, item.state);
    done.then(|| {
        format!(
            "Item {id} is {state}, but its service orders are completed and its services active."
        )
    })
}

fn completed_not_active(strand: &Strand) -> Option<String> {
    use ProductStatus::{Aborted, Cancelled, Created, PendingActive};
    let missing = strand
        .product_missing
        .then(|| "its product was not found".to_owned());
    let inactive = product(strand, |s| {
        matches!(s, Created | PendingActive | Cancelled | Aborted)
    });
    against_item(strand, missing.or(inactive)).filter(|_| strand.item_is(Add, |s| s == Completed))
}

fn product_active_service_not(strand: &Strand) -> Option<String> {
    let active = product(strand, |status| status == ProductStatus::Active)?;
    let others = listed(services(&strand.services, |state| {
        state != ServiceState::Active
    }))?;
    Some(format!("{active}, but {others}"))
}

fn service_active_product_not(strand: &Strand) -> Option<String> {
    let gone = product(strand, ProductStatus::has_ended)?;
    let active = listed(services(&strand.own_services, |state| {
        state == ServiceState::Active
    }))?;
    Some(format!("{gone}, but {active}"))
}

fn active_after_unsuccessful(strand: &Strand) -> Option<String> {
    let product = product(strand, |status| status == ProductStatus::Active);
    let services = services(&strand.own_services, |state| state == ServiceState::Active);
    against_item(strand, product.into_iter().chain(services))
        .filter(|_| strand.item_is(Add, OrderState::is_unsuccessful) && strand.product_was_read())
}

fn active_after_termination(strand: &Strand) -> Option<String> {
    let product = product(strand, |status| !status.has_ended());
    let services = services(&strand.own_services, |state| {
        state != ServiceState::Terminated
    });
    against_item(strand, product.into_iter().chain(services))
        .filter(|_| strand.item_is(Remove, |state| state == Completed) && strand.product_was_read())
}

fn visit_still_booked(facts: &Facts) -> Option<String> {
    let order = facts.order.filter(|order| order.state.is_unsuccessful())?;
    let visits = facts.view.visits_ahead.iter();
    let booked = listed(visits.map(|id| format!("visit {id} is still booked")))?;
    Some(format!("The order is {}, but {booked}", order.state))
}

fn impaired(facts: &Facts) -> Option<String> {
    use OperatingStatus::{Degraded, Failed, Limited, Stopped};
    let active = facts
        .view
        .services
        .records
        .values()
        .filter(|s| s.state == ServiceState::Active);
    let impaired = active.filter(|s| matches!(s.operating, Degraded | Failed | Limited | Stopped));
    listed(impaired.map(|s| {
        format!(
            "service {} is active, and reported as {}",
            s.id, s.operating
        )
    }))
}

fn incomplete(facts: &Facts) -> Option<String> {
    let view = facts.view;
    let (products, services) = (&view.products.records, &view.services.records);
    let unlinked =
        services.is_empty() && view.service_orders.records.is_empty() && products.is_empty();
    let dangling = products
        .values()
        .flat_map(|p| &p.services)
        .any(|id| !services.contains_key(id));
    let all_read = facts.failed.is_empty();
    let unrecognised = facts.order.is_some_and(|order| order.state == Unknown)
        || facts
            .strands
            .iter()
            .any(|strand| strand.item.is_some_and(|item| item.state == Unknown))
        || view
            .service_orders
            .records
            .values()
            .any(|found| found.state == Unknown)
        || services
            .values()
            .any(|service| service.state == ServiceState::Unknown)
        || products
            .values()
            .any(|product| product.status == ProductStatus::Unknown);
    let gaps = [
        (
            all_read && facts.incomplete,
            "some records could not be read",
        ),
        (
            all_read && unlinked,
            "no service order, service or product is linked to this order yet",
        ),
        (
            all_read && dangling,
            "a service that a product names was not found",
        ),
        (unrecognised, "a state is missing or not recognised"),
    ];
    let failed = facts.failed.iter().map(|api| match facts.apis.has(*api) {
        true => format!("{api} ({}) could not be read", api.system()),
        false => format!("{api} ({}) is not connected at this operator", api.system()),
    });
    listed(
        failed.chain(
            gaps.into_iter()
                .filter(|(holds, _)| *holds)
                .map(|(_, gap)| gap.into()),
        ),
    )
}

impl Strand<'_> {
    /// Without the product, a later order that explains the difference cannot be seen.
    fn product_was_read(&self) -> bool {
        self.product.is_some()
            || self.product_missing
            || self.item.is_some_and(|i| i.product.is_none())
    }
}
