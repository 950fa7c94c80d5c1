//! A change to an order, as its approver is shown it.

use crate::draft;
use atf_domain::order::ChangeRequest::{Cancel, Reschedule};
use atf_domain::order::{Change, VISIT_STAYS};
use atf_domain::text::first_few;
use atf_engine::view::{Fact, Quote, View};

pub(super) const UNKNOWN_CHARGE: &str = "Any charge for cancelling is not known.";

pub(super) fn of(change: &Change) -> View {
    let items: Vec<_> = change.items.iter().map(ToString::to_string).collect();
    let what = match items.is_empty() {
        true => format!("order {}", change.order),
        false => format!("the order for {}", first_few(items.clone(), ", ")),
    };
    let mut view = View {
        facts: vec![Fact::foreign("Order number", change.order.as_str())],
        quotes: Vec::from_iter(change.reason.iter().map(|reason| Quote {
            field: "agentReason",
            heading: "The agent’s reason, not verified",
            text: reason.to_string(),
        })),
        subjects: vec![change.order.clone()],
        ..View::default()
    };
    if !items.is_empty() {
        view.facts.push(Fact::foreign("Ordered", items.join(", ")));
    }
    match &change.request {
        Cancel => {
            let effect = "The operator is asked to cancel the whole order, and may refuse.";
            view.title = Some(format!("Cancel {what}"));
            view.warnings
                .extend(change.has_visit.then(|| VISIT_STAYS.into()));
            view.costs = vec![
                Fact::new("What follows", effect),
                Fact::new(
                    "Money",
                    format!("{UNKNOWN_CHARGE} No payment is refunded by this."),
                ),
            ];
        }
        Reschedule {
            from,
            to,
            is_presumed,
            ..
        } => {
            let doubt = "The visit does not say which order it is for. It is the only one ahead \
                that can be this order's, and may be for other work.";
            view.title = Some(format!("Move the visit of {what}"));
            view.costs = vec![
                draft::visit("New time", *to),
                draft::visit("Old time", *from),
            ];
            view.warnings.extend(is_presumed.then(|| doubt.into()));
        }
    }
    view
}
