//! Whether an order may be refunded. No I/O.

use atf_domain::config::Refunds;
use atf_domain::payment::Paid;
use atf_domain::refund::Repayments;
use atf_domain::states::OrderState;
use atf_domain::{Decimal, Money, Time};

/// What the operator's systems say about one order.
pub enum Position {
    /// Why there is no payment to refund.
    Without(String),
    Paid {
        state: OrderState,
        paid: Box<Paid>,
        refunds: Repayments,
    },
}

impl Position {
    pub fn remaining(&self) -> Option<Money> {
        match self {
            Self::Without(_) => None,
            Self::Paid { paid, refunds, .. } => Some(paid.payment.remaining(&refunds.linked)),
        }
    }

    /// What makes that amount less than certain.
    pub fn caveat(&self) -> Option<&'static str> {
        let Self::Paid { paid, refunds, .. } = self else {
            return None;
        };
        let unlinked =
            "A refund that names no payment may already have repaid it. A person must decide.";
        (!refunds.unlinked.is_empty())
            .then_some(unlinked)
            .or(paid.doubts.first().copied())
    }

    /// The payment to refund `amount` of, or the first rule against it.
    pub fn assess(&self, amount: Option<Money>, rules: &Refunds, now: Time) -> Result<&Paid, &str> {
        let (state, paid, remaining) = match self {
            Self::Without(why) => return Err(why),
            Self::Paid {
                state,
                paid,
                refunds,
            } => (state, paid, paid.payment.remaining(&refunds.linked)),
        };
        if let Some(bar) = paid.bar(*state, rules, now) {
            return Err(bar.words());
        }
        let amount = amount.unwrap_or(remaining);
        let against = [
            (
                remaining.amount() == Decimal::ZERO,
                "Nothing remains to refund.",
            ),
            (
                amount.currency() != remaining.currency(),
                "The payment is in another currency.",
            ),
            (!amount.is_payable(), "That amount cannot be paid."),
            (
                amount.amount() > remaining.amount(),
                "That is more than remains to refund.",
            ),
        ];
        against
            .into_iter()
            .find(|(holds, _)| *holds)
            .map_or(Ok(paid), |(_, why)| Err(why))
    }
}

#[cfg(test)]
mod tests;
