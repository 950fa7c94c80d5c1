//! A refund, as its approver is shown it.

use super::Refund;
use atf_domain::{Money, config::Config, refund::UnlinkedRefund, text::first_few};
use atf_engine::view::{Fact, Figure, Quote, View};

pub(super) fn of(refund: &Refund, config: &Config) -> View {
    let reason = Quote {
        field: "agentReason",
        heading: "The agent’s reason, not verified",
        text: refund.task.argument("reason").into(),
    };
    let bought = refund.sale.iter().flat_map(|it| &it.items);
    let bought: Vec<_> = bought.map(ToString::to_string).collect();
    let amount = refund.amount();
    let mut view = View {
        title: (amount.filter(|_| !bought.is_empty()))
            .map(|amount| format!("Refund {amount} for {}", first_few(bought.clone(), ", "))),
        amounts: Vec::from_iter(amount.map(|it| it.to_string())),
        facts: facts(refund, bought),
        quotes: vec![reason],
        reference: refund.settlement.refund.as_ref().map(|it| it.id.clone()),
        ..View::default()
    };
    if let Some(terms) = &refund.terms {
        let earlier: Vec<_> = terms.earlier.iter().map(ToString::to_string).collect();
        let paid = terms.payment.share.unwrap_or(terms.payment.total);
        view.figures = vec![
            Figure::new("To refund", terms.amount, ""),
            paid_figure(Some(paid), terms.payment.id.to_string()),
            Figure::new("Already refunded", terms.repaid, earlier.join(" + ")),
            Figure::new("Remaining", terms.remaining, "before this refund"),
        ];
        let (amount, left) = (
            terms.amount,
            terms.remaining.amount() - terms.amount.amount(),
        );
        let rest = match left.is_zero() {
            true => "Nothing is then left to refund".into(),
            false => format!("{} is then left to refund", amount.with(left)),
        };
        let effect = format!("The customer gets back {amount} of the {paid} paid. {rest}.");
        view.costs = vec![Fact::new("Refund", effect)];
        view.why_a_person = terms.needs_person(&config.refunds).map(String::from);
        view.warnings = terms.unlinked.iter().map(unlinked).collect();
        view.warnings.extend_from_slice(&terms.warnings);
    }
    if let Some(by_hand) = &refund.by_hand {
        let payments: Vec<_> = by_hand.payments.iter().map(|it| it.id.as_str()).collect();
        view.figures = vec![
            Figure::new("To refund", by_hand.amount, "by hand"),
            paid_figure(by_hand.paid, payments.join(", ")),
        ];
        view.warnings.clone_from(&by_hand.warnings);
    }
    view
}

fn paid_figure(paid: Option<Money>, payments: String) -> Figure {
    Figure {
        is_note_for_programs: true,
        ..Figure::new("Paid", paid, payments)
    }
}

fn facts(refund: &Refund, mut bought: Vec<String>) -> Vec<Fact> {
    let unknown = |label| Fact::new(label, "Not known");
    let sale = refund.sale.as_ref();
    let mut facts = vec![match bought.is_empty() {
        true => unknown("Bought"),
        false => {
            bought.extend(
                sale.filter(|it| it.has_more)
                    .map(|_| "and other items".into()),
            );
            Fact::foreign("Bought", bought.join(", "))
        }
    }];
    facts.push(Fact::foreign("Order number", refund.order()));
    facts.extend(
        sale.and_then(|it| it.ordered_at)
            .map(|at| Fact::at("Ordered on", at)),
    );
    for payment in refund.payments() {
        facts.push(Fact::foreign("Payment number", payment.id.as_str()));
        facts.push((payment.paid_at).map_or(unknown("Paid on"), |at| Fact::at("Paid on", at)));
    }
    let method = sale
        .and_then(|it| it.paid_by.as_ref())
        .map(ToString::to_string);
    let stored = refund
        .terms
        .as_ref()
        .and_then(|it| it.payment.method.as_ref());
    let method = method.or(stored.map(|id| format!("The payment method numbered {id}")));
    facts.push(method.map_or(unknown("Paid by"), |it| Fact::foreign("Paid by", it)));
    facts
}

fn unlinked(refund: &UnlinkedRefund) -> String {
    let (id, amount) = (&refund.id, refund.amount.map(|amount| amount.to_string()));
    let amount = amount.unwrap_or("an unknown amount".into());
    format!("Refund {id} of {amount} may be this payment's. It is not counted in the figures.")
}
