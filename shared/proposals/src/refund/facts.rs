//! A refund, as policies see it.

use super::{Refund, ledger::Precedent};
use atf_domain::{Id, Money, Time};
use atf_engine::policy::Facts;
use std::collections::BTreeSet;

pub(super) fn of(refund: &Refund, now: Time) -> Facts {
    let by_hand = || refund.by_hand.as_ref()?.paid;
    let paid = (refund.terms.as_ref().and_then(|it| it.payment.share)).or_else(by_hand);
    let dates: Option<Vec<_>> = refund.payments().iter().map(|it| it.paid_at).collect();
    let first_paid = dates.into_iter().flatten().min();
    let offers = refund.sale.as_ref().and_then(|it| it.offers.as_ref());
    let offers = offers.map(|all| BTreeSet::from_iter(all.iter().map(Id::to_string)));
    Facts::default()
        .with_amount(refund.amount())
        .with_known("paid", paid.map(Money::amount))
        .with_known("earlierRefunds", earlier(refund).map(|it| it as i64))
        .with_known(
            "daysSincePayment",
            first_paid.map(|at| (now - at).num_days()),
        )
        .with_known("offers", offers)
}

/// `None` if there is one that may or may not be this order's, or an operator may have made one.
fn earlier(refund: &Refund) -> Option<usize> {
    let (count, warnings) = match (&refund.terms, &refund.by_hand) {
        (Some(it), _) => (
            it.unlinked.is_empty().then_some(it.earlier.len()),
            &it.warnings,
        ),
        (None, Some(it)) => (it.known.as_ref()?.is_empty().then_some(0), &it.warnings),
        (None, None) => return None,
    };
    count.filter(|_| !warnings.contains(&Precedent::SettledByHand.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use atf_engine::policy::Value::{self, Unknown, Whole};
    use serde_json::json;

    #[test]
    fn a_refund_by_hand_has_the_facts_that_all_its_payments_agree_on() {
        let now: Time = "2026-03-10T12:00:00Z".parse().unwrap();
        let settled = Precedent::SettledByHand.to_string();
        for (second, known, warning, expected) in [
            (Some(now), json!([]), "", [Whole(9), Whole(0)]),
            (None, json!(["r1"]), "", [Unknown, Unknown]),
            (Some(now), json!(null), "", [Whole(9), Unknown]),
            (Some(now), json!([]), &settled, [Whole(9), Unknown]),
        ] {
            let dates = [json!("2026-03-01T00:00:00Z"), json!(second)];
            let payments = dates.map(|at| json!({"id": "p", "order": "o", "paidAt": at}));
            let by_hand = json!({"payments": payments, "known": known, "warnings": [warning]});
            let refund = Refund {
                by_hand: serde_json::from_value(by_hand).unwrap(),
                ..Refund::default()
            };
            let facts = of(&refund, now);
            let read: [Value; 2] =
                ["daysSincePayment", "earlierRefunds"].map(|it| facts[it].clone());
            assert_eq!(read, expected);
        }
    }
}
