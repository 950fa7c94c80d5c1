//! A refund, as its approver is shown it.

use super::Refund;
use atf_domain::{config::Config, refund::UnlinkedRefund};
use atf_engine::view::{Figure, Quote, View};

pub(super) fn of(refund: &Refund, config: &Config) -> View {
    let reason = Quote {
        field: "agentReason",
        heading: "The agent’s reason, not verified",
        text: refund.task.argument("reason").into(),
    };
    let mut view = View {
        quotes: vec![reason],
        reference: refund.settlement.refund.as_ref().map(|it| it.id.clone()),
        ..View::default()
    };
    if let Some(terms) = &refund.terms {
        let earlier: Vec<_> = terms.earlier.iter().map(ToString::to_string).collect();
        let paid = terms.payment.share.unwrap_or(terms.payment.total);
        view.figures = vec![
            Figure::new("To refund", terms.amount, ""),
            Figure::new("Paid", paid, terms.payment.id.as_str()),
            Figure::new("Already refunded", terms.repaid, earlier.join(" + ")),
            Figure::new("Remaining", terms.remaining, "before this refund"),
        ];
        view.why_a_person = terms.needs_person(&config.refunds).map(String::from);
        view.warnings = terms.unlinked.iter().map(unlinked).collect();
        view.warnings.extend_from_slice(&terms.warnings);
    }
    if let Some(by_hand) = &refund.by_hand {
        let payments: Vec<_> = by_hand.payments.iter().map(|it| it.id.as_str()).collect();
        view.figures = vec![
            Figure::new("To refund", by_hand.amount, "by hand"),
            Figure::new("Paid", by_hand.paid, payments.join(", ")),
        ];
        view.warnings.clone_from(&by_hand.warnings);
    }
    view
}

fn unlinked(refund: &UnlinkedRefund) -> String {
    let (id, amount) = (&refund.id, refund.amount.map(|amount| amount.to_string()));
    let amount = amount.unwrap_or("an unknown amount".into());
    format!("Refund {id} of {amount} may be this payment's. It is not counted in the figures.")
}
