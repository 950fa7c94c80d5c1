//! Which payment is an order's. Whatever leaves that open is named, and goes to a person.

use crate::config::Refunds;
use crate::refund::{Payment, PaymentRef, Repayments, TOO_OLD};
use crate::states::{OrderState, PaymentStatus};
use crate::{Currency, Decimal, Id, Money, Time, UpstreamText};
use serde_json::Value;

/// Why the stack's refund agent will refund none of a payment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bar {
    OrderState,
    TooOld,
    NoMethod,
    NoDate,
}

impl Bar {
    pub fn words(self) -> &'static str {
        match self {
            Self::OrderState => "An order in this state cannot be refunded.",
            Self::TooOld => TOO_OLD,
            Self::NoMethod => {
                "The payment has no method that a refund could name, and needs a person."
            }
            Self::NoDate => "The payment has no date.",
        }
    }
}

/// How a payment was made, as far as a refund can repeat it.
#[derive(Clone, Debug, PartialEq)]
pub enum Method {
    Reference(Id),
    /// Described in full by fields that hold no card or bank data.
    Value(Value),
    /// Described by value, in a way that the facade will not repeat.
    Unusable,
    Unstated,
}

/// How surely a payment is the order's and the customer's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tie {
    Sure,
    /// Likely, but for this. A person must approve its refund.
    Doubtful(&'static str),
    /// The order names it, but it is allocated to something else, such as a bill.
    Indirect,
    /// It is the customer's, and what it paid for cannot be read.
    Unreadable,
}

/// A payment that is, or may be, an order's. `None` stands for what could not be read.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub reference: PaymentRef,
    pub tie: Tie,
    pub status: PaymentStatus,
    pub method: Method,
    /// The method as a person would name it.
    pub paid_by: Option<UpstreamText>,
    pub total: Option<Money>,
    pub share: Option<Money>,
}

#[derive(Debug, PartialEq)]
pub enum Captured {
    None,
    One(Box<Paid>),
    Unclear(Unclear),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Paid {
    pub payment: Payment,
    pub share: Money,
    pub method: Method,
    pub paid_by: Option<UpstreamText>,
    /// Each of these takes a person's approval.
    pub doubts: Vec<&'static str>,
}

impl Paid {
    /// The connector applies the refund agent's rules too, so that nobody approves a refund that
    /// must fail.
    pub fn bar(&self, order: OrderState, rules: &Refunds, now: Time) -> Option<Bar> {
        let (payment, states) = (&self.payment, &rules.order_states);
        let lacks_method = matches!(self.method, Method::Unusable | Method::Unstated);
        let against = [
            (
                !states.is_empty() && !states.contains(&order),
                Bar::OrderState,
            ),
            (payment.is_older_than(rules.window_days, now), Bar::TooOld),
            (lacks_method, Bar::NoMethod),
            (payment.paid_at.is_none(), Bar::NoDate),
        ];
        (against.into_iter()).find_map(|(holds, why)| holds.then_some(why))
    }
}

/// Payments that only a person can refund.
#[derive(Clone, Debug, PartialEq)]
pub struct Unclear {
    pub why: String,
    pub payments: Vec<PaymentRef>,
    /// What the order cost, if every payment says so in one currency.
    pub paid: Option<Money>,
    pub currency: Option<Currency>,
}

impl Unclear {
    pub fn about(payment: PaymentRef, paid: Option<Money>, cause: &str) -> Self {
        Self {
            why: format!("Payment {} needs a person: {cause}.", payment.id),
            payments: vec![payment],
            paid,
            currency: paid.map(Money::currency),
        }
    }

    /// What is left to refund, if the payments and their refunds can all be added up.
    pub fn remaining(&self, refunds: &Repayments) -> Option<Money> {
        let (paid, order) = (self.paid?, &self.payments.first()?.order);
        let counted = refunds
            .linked
            .iter()
            .filter(|refund| refund.counts_against(order));
        let amount = |money: Money| Some(money.amount_in(paid.currency())?.abs());
        let repaid: Option<Decimal> = counted.map(|refund| amount(refund.amount)).sum();
        repaid.map(|repaid| paid.with((paid.amount() - repaid).max(Decimal::ZERO)))
    }
}

/// The one captured payment among an order's, and the order's share of it.
pub fn captured(mut candidates: Vec<Candidate>) -> Captured {
    use PaymentStatus::{Done, Unknown};
    candidates.retain(|candidate| matches!(candidate.status, Done | Unknown));
    let unclear = match candidates.as_slice() {
        [] => return Captured::None,
        [one] => match one.paid() {
            Ok(paid) => return Captured::One(paid.into()),
            Err(cause) => Unclear::about(one.reference.clone(), one.share, cause),
        },
        several => Unclear {
            why: "The order has several payments, and needs a person.".into(),
            payments: several.iter().map(|one| one.reference.clone()).collect(),
            paid: sum_of_shares(several),
            currency: None,
        },
    };
    let mut currencies = candidates.iter().map(|one| one.total.map(Money::currency));
    let first = currencies.next().flatten();
    let currency = first.filter(|_| currencies.all(|other| other == first));
    Captured::Unclear(Unclear {
        currency,
        ..unclear
    })
}

fn sum_of_shares(candidates: &[Candidate]) -> Option<Money> {
    let first = candidates.first()?.share?;
    let share = |candidate: &Candidate| {
        let share = candidate
            .share
            .filter(|_| candidate.status == PaymentStatus::Done)?;
        share.amount_in(first.currency())
    };
    let sum: Option<Decimal> = candidates.iter().map(share).sum();
    sum.map(|sum| first.with(sum))
}

impl Candidate {
    fn paid(&self) -> Result<Paid, &'static str> {
        let doubts = match self.tie {
            Tie::Sure => Vec::new(),
            Tie::Doubtful(why) => vec![why],
            Tie::Indirect => {
                return Err("it is allocated to a bill or another item, not to the order");
            }
            Tie::Unreadable => return Err("what it paid for cannot be read"),
        };
        if self.status == PaymentStatus::Unknown {
            return Err("its status is not a known one");
        }
        let total = self.total.ok_or("its amount cannot be read")?;
        let share = self.share.ok_or("the order's share of it is not stated")?;
        let PaymentRef {
            id,
            order,
            account,
            paid_at,
        } = self.reference.clone();
        let payment = Payment {
            id,
            order,
            account: account.ok_or("it names no account")?,
            method: match &self.method {
                Method::Reference(id) => Some(id.clone()),
                _ => None,
            },
            status: self.status,
            paid_at,
            total,
            share: Some(share),
        };
        let method = self.method.clone();
        Ok(Paid {
            payment,
            share,
            method,
            paid_by: self.paid_by.clone(),
            doubts,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn euros(amount: i64) -> Money {
        Money::new(amount.into(), "EUR".parse().unwrap())
    }

    fn candidate(change: impl Fn(&mut Candidate)) -> Candidate {
        let id = |id: &str| id.parse().unwrap();
        let mut candidate = Candidate {
            reference: PaymentRef {
                id: id("pay"),
                order: id("order"),
                account: Some(id("account")),
                paid_at: None,
            },
            tie: Tie::Sure,
            status: PaymentStatus::Done,
            method: Method::Unstated,
            paid_by: None,
            total: Some(euros(100)),
            share: Some(euros(40)),
        };
        change(&mut candidate);
        candidate
    }

    fn unclear(candidates: Vec<Candidate>) -> Unclear {
        match captured(candidates) {
            Captured::Unclear(unclear) => unclear,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_payment_that_cannot_be_read_is_named_with_its_cause_and_never_denied() {
        for (cause, candidate) in [
            ("bill", candidate(|it| it.tie = Tie::Indirect)),
            ("paid for", candidate(|it| it.tie = Tie::Unreadable)),
            ("status", candidate(|it| it.status = PaymentStatus::Unknown)),
            ("amount", candidate(|it| it.total = None)),
            ("share", candidate(|it| it.share = None)),
            ("account", candidate(|it| it.reference.account = None)),
        ] {
            let why = unclear(vec![candidate]).why;
            assert!(why.starts_with("Payment pay needs a person") && why.contains(cause));
        }
    }

    #[test]
    fn several_payments_have_a_sum_only_if_each_states_its_share() {
        let plain = || candidate(|_| {});
        assert_eq!(unclear(vec![plain(), plain()]).paid, Some(euros(80)));
        let dollars = Money::new(5.into(), "USD".parse().unwrap());
        for share in [None, Some(dollars)] {
            let other = candidate(|it| it.share = share);
            assert_eq!(unclear(vec![plain(), other]).paid, None);
        }
    }

    #[test]
    fn a_payment_that_failed_or_is_pending_is_not_captured() {
        let statuses = [PaymentStatus::Failed, PaymentStatus::Pending];
        let candidates = statuses.map(|status| candidate(|it| it.status = status));
        assert_eq!(captured(candidates.into()), Captured::None);
    }
}
