//! What a refund would move, what was known when it was asked for, and what that means later.

use atf_domain::config::Refunds;
use atf_domain::dates::Moment;
use atf_domain::refund::{Payment, PaymentRef, Repayments, UnlinkedRefund};
use atf_domain::{Id, Money, Time};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub payment: Payment,
    pub amount: Money,
    pub repaid: Money,
    pub remaining: Money,
    pub earlier: Vec<Money>,
    /// The connector's running totals, this refund included. They can only ask for a person: the
    /// step that signs an automatic approval keeps its own.
    pub customer_total: Money,
    pub agent_total: Money,
    /// The refunds that the gateway had. Format 1 did not keep them.
    #[serde(default)]
    pub known: Option<BTreeSet<Id>>,
    /// Those of them that are not counted in `repaid`, though they may be this payment's.
    #[serde(default)]
    pub unlinked: Vec<UnlinkedRefund>,
    /// Whatever else a person must weigh.
    #[serde(default)]
    pub warnings: Vec<String>,
}

/// A refund that the facade will not send, as it is handed to an operator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ByHand {
    pub payments: Vec<PaymentRef>,
    /// What was asked for, or else what remains. `None` if neither can be told.
    pub amount: Option<Money>,
    pub paid: Option<Money>,
    /// `None` if the refunds could not be read.
    pub known: Option<BTreeSet<Id>>,
    pub warnings: Vec<String>,
}

/// What the automatic limits are applied to. The totals include the refund itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Its order has had a refund before.
    pub repeat: bool,
    pub customer: Money,
    pub agent: Money,
}

impl Usage {
    /// Why a refund of this amount is beyond the automatic limits, if it is.
    pub fn excess(&self, amount: Money, rules: &Refunds) -> Option<&'static str> {
        let Some(limits) = rules.automatic.get(&amount.currency()) else {
            return Some("No automatic limit is set for this currency.");
        };
        let over = |total: Money, limit| total.amount().max(amount.amount()) > limit;
        let reasons = [
            (self.repeat, "This order has had a refund before."),
            (
                over(amount, limits.per_order),
                "It is above the automatic limit for one order.",
            ),
            (
                over(self.customer, limits.per_customer),
                "It takes this customer above their automatic limit for 30 days.",
            ),
            (
                over(self.agent, limits.per_agent),
                "It takes this agent above its automatic limit for a day.",
            ),
        ];
        reasons
            .into_iter()
            .find_map(|(holds, why)| holds.then_some(why))
    }
}

impl Terms {
    /// Why this refund needs a person, if it does.
    pub fn needs_person(&self, rules: &Refunds) -> Option<&str> {
        let usage = Usage {
            repeat: !self.earlier.is_empty(),
            customer: self.customer_total,
            agent: self.agent_total,
        };
        let unlinked = "A refund that names no payment may already have repaid this one.";
        (!self.unlinked.is_empty())
            .then_some(unlinked)
            .or(self.warnings.first().map(String::as_str))
            .or(usage.excess(self.amount, rules))
    }

    /// Whether money has gone back, or may have, that these terms did not reckon with.
    pub fn is_overtaken(&self, refunds: &Repayments) -> bool {
        let (payment, linked) = (&self.payment, &refunds.linked);
        let is_new = |id| !self.known.as_ref().is_some_and(|known| known.contains(id));
        payment.repaid(linked).amount() > self.repaid.amount()
            || payment.remaining(linked).amount() < self.amount.amount()
            || (self.known.is_some() && payment.earlier(linked).any(|refund| is_new(&refund.id)))
            || refunds.unlinked.iter().any(|refund| is_new(&refund.id))
    }
}

/// The line between the refunds that were there before a task and those that it may have caused.
pub struct Baseline<'a> {
    pub task: &'a str,
    pub asked_at: Time,
    pub known: Option<&'a BTreeSet<Id>>,
}

impl Baseline<'_> {
    /// Whether a refund was made after the task was asked for. `None` if nothing tells.
    pub fn is_later(&self, id: &Id, made: Option<Moment>) -> Option<bool> {
        let dated = made.and_then(|made| made.is_after(self.asked_at));
        [self.is_new(id), dated].into_iter().flatten().min()
    }

    /// Whether a refund that is not plainly the task's own may have been made for it. A date is
    /// weaker evidence than the list that the task saw, so it decides only without that list.
    pub fn has_unexplained(&self, order: &Id, refunds: &Repayments) -> bool {
        let linked = refunds
            .linked
            .iter()
            .filter(|refund| refund.counts_against(order));
        let others = linked.filter(|refund| !refund.is_for(self.task));
        others
            .map(|refund| (&refund.id, refund.made))
            .chain(
                refunds
                    .unlinked
                    .iter()
                    .map(|refund| (&refund.id, refund.made)),
            )
            .any(|(id, made)| self.is_new(id).or(self.is_later(id, made)) != Some(false))
    }

    fn is_new(&self, id: &Id) -> Option<bool> {
        self.known.map(|known| !known.contains(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn euros(amount: u32) -> Value {
        json!({"amount": amount.to_string(), "currency": "EUR"})
    }

    /// As format 1 stored them, after one refund of EUR 10.
    fn terms() -> Terms {
        let payment = json!({
            "id": "p", "order": "o", "account": "a", "status": "done", "total": euros(100),
            "share": euros(100),
        });
        Terms::deserialize(json!({
            "payment": payment, "amount": euros(20), "repaid": euros(10), "remaining": euros(90),
            "earlier": [euros(10)], "customerTotal": euros(30), "agentTotal": euros(30),
        }))
        .unwrap()
    }

    fn refunds(linked: &[&str], unlinked: &[&str]) -> Repayments {
        let list = |ids: &[&str]| -> Value {
            ids.iter()
                .map(|id| json!({"id": id, "status": "done", "amount": euros(10)}))
                .collect()
        };
        Repayments {
            linked: Vec::deserialize(list(linked)).unwrap(),
            unlinked: Vec::deserialize(list(unlinked)).unwrap(),
        }
    }

    #[test]
    fn terms_of_format_1_are_overtaken_by_a_higher_sum_or_any_unlinked_refund() {
        assert!(!terms().is_overtaken(&refunds(&["r1"], &[])));
        assert!(terms().is_overtaken(&refunds(&["r1", "r2"], &[])));
        assert!(terms().is_overtaken(&refunds(&["r1"], &["r2"])));
    }

    #[test]
    fn terms_are_overtaken_by_a_new_refund_even_if_a_known_one_is_not_listed() {
        let known = Some(refunds(&["r1"], &["r2"]).live_ids());
        let terms = Terms { known, ..terms() };
        assert!(!terms.is_overtaken(&refunds(&["r1"], &["r2"])));
        assert!(terms.is_overtaken(&refunds(&["r3"], &[])));
    }

    #[test]
    fn a_refund_is_the_tasks_own_only_if_every_sign_agrees_and_may_be_so_if_it_is_new() {
        let (known, (before, after)) = (
            refunds(&["old"], &[]).live_ids(),
            ("2026-02-01", "2026-04-01"),
        );
        for (known, id, date, later, unexplained) in [
            (Some(&known), "new", "", Some(true), true),
            (Some(&known), "new", before, Some(false), true),
            (Some(&known), "old", after, Some(false), false),
            (None, "new", after, Some(true), true),
            (None, "new", before, Some(false), false),
            (None, "new", "2026-03-01", None, true),
        ] {
            let asked_at = "2026-03-01T12:00:00Z".parse().unwrap();
            let baseline = Baseline {
                task: "rf-1",
                asked_at,
                known,
            };
            let mut refunds = refunds(&[id], &[]);
            let refund = &mut refunds.linked[0];
            refund.made = atf_domain::dates::parse_moment(date);
            assert_eq!(
                baseline.is_later(&refund.id, refund.made),
                later,
                "{id} {date}"
            );
            let order = "o".parse().unwrap();
            assert_eq!(
                baseline.has_unexplained(&order, &refunds),
                unexplained,
                "{id} {date}"
            );
        }
    }
}
