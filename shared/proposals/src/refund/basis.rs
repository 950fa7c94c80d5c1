//! What the payment gateway says about an order, before a task is opened for its refund.

use super::content::Sale;
use crate::contract::Asked;
use atf_domain::config::PROCESS_REFUND;
use atf_domain::payment::{Bar, Captured, Paid, Unclear};
use atf_domain::refund::Repayments;
use atf_domain::{Currency, Decimal, Failure, Money, Result, Time};
use atf_upstream::tmf::orders::Order;
use atf_upstream::{Owned, Session};

pub struct Basis {
    pub(super) sale: Sale,
    pub(super) payment: Refundable,
    /// When the refund agent will no longer refund it.
    pub(super) closes_at: Option<Time>,
}

pub(super) enum Refundable {
    /// The refund agent would refuse it, so nobody is asked to approve it.
    Refused(&'static str),
    /// With the refunds of all its payments, if they could be read, and the amount asked for.
    ByHand(Unclear, Option<Repayments>, Option<Money>),
    /// With the payment's refunds, and the amount asked for.
    Paid(Box<Paid>, Repayments, Option<Decimal>),
}

impl Basis {
    pub async fn read(
        gateway: &Session<'_>,
        order: &Owned<Order>,
        asked: &Asked,
        now: Time,
    ) -> Result<Self> {
        let config = &gateway.snapshot().config;
        let route = config.connector.routes.get(PROCESS_REFUND);
        // Another executor has rules of its own.
        let rules = route.filter(|it| it.is_own()).map(|_| &config.refunds);
        let captured = gateway.payment_of(order).await?;
        let paid = match &captured {
            Captured::One(paid) => Some(paid),
            Captured::None | Captured::Unclear(_) => None,
        };
        let ruled = paid.zip(rules);
        let bar = ruled.and_then(|(paid, rules)| paid.bar(order.state, rules, now));
        Ok(Self {
            sale: Sale::of(order, paid.and_then(|it| it.paid_by.clone())),
            closes_at: ruled.and_then(|(paid, rules)| paid.payment.turns(rules.window_days)),
            payment: Refundable::read(gateway, captured, bar, asked).await?,
        })
    }

    pub fn is_by_hand(&self) -> bool {
        matches!(self.payment, Refundable::ByHand(..))
    }
}

impl Refundable {
    async fn read(
        gateway: &Session<'_>,
        captured: Captured,
        bar: Option<Bar>,
        asked: &Asked,
    ) -> Result<Self> {
        let unclear = match (captured, bar) {
            (Captured::None, _) => {
                return Err(Failure::conflict(
                    "This order has no captured payment to refund.",
                ));
            }
            (Captured::One(paid), Some(Bar::NoMethod)) => {
                let cause = "its payment method has no id that a refund could name";
                Unclear::about(paid.payment.reference(), Some(paid.share), cause)
            }
            (_, Some(bar)) => return Ok(Self::Refused(bar.words())),
            (Captured::One(paid), None) => {
                check_currency(asked, paid.share.currency())?;
                let refunds = gateway.refunds_of(&paid.payment.reference(), None).await?;
                return Ok(Self::Paid(paid, refunds, asked.amount));
            }
            (Captured::Unclear(unclear), None) => unclear,
        };
        let currency = unclear.currency.or(asked.currency);
        currency.map_or(Ok(()), |currency| check_currency(asked, currency))?;
        let refunds = gateway.refunds_of_all(&unclear.payments).await;
        let refunds = gateway.tolerate(atf_domain::Api::Payments, refunds);
        let amount = currency.and_then(|it| Some(Money::new(asked.amount?, it)));
        Ok(Self::ByHand(unclear, refunds, amount))
    }
}

fn check_currency(asked: &Asked, paid_in: Currency) -> Result<()> {
    if asked.currency.is_some_and(|currency| currency != paid_in) {
        Err(Failure::invalid(
            "task.currency",
            format!("must be the payment's: {paid_in}."),
        ))
    } else if asked.may_be_thousands && paid_in.decimals() < 3 {
        let problem =
            format!("has more decimals than {paid_in} does. Write thousands without a separator.");
        Err(Failure::invalid("task.amount", problem))
    } else {
        Ok(())
    }
}
