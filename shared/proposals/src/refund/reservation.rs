//! Fixing a refund's amount, and reserving its payments so that no other task can refund them
//! meanwhile.

use super::basis::Refundable;
use super::content::{Refund, Reservation};
use super::terms::{ByHand, Terms};
use super::{Basis, READER, ledger::Ledger};
use crate::task::Task;
use crate::task::accounts::{AgentAccount, CustomerAccount};
use atf_domain::config::{Limits, Refunds, within};
use atf_domain::payment::{Paid, Unclear};
use atf_domain::refund::Repayments;
use atf_domain::{Decimal, Failure, Money, Result};
use atf_engine::{Header, Held, Record, Status, history::CONNECTOR};
use atf_platform::store::{Store, Write};

pub fn above_ceiling() -> Failure {
    Failure::forbidden(
        "This refund is above what this agent may request. Do not split it; hand it to a person.",
    )
}

/// One attempt to reserve a refund's money.
pub struct Reserving<'a> {
    pub store: &'a dyn Store,
    pub header: &'a Header<'a>,
    pub ceiling: &'a Limits,
    pub rules: &'a Refunds,
    pub agent: &'a mut AgentAccount,
    pub writes: &'a mut Vec<Write>,
}

impl Reserving<'_> {
    /// The refund, in the status that its basis calls for.
    pub async fn refund(&mut self, task: Task, basis: &Basis) -> Result<Record> {
        let mut refund = Refund {
            task,
            sale: Some(basis.sale.clone()),
            ..Refund::default()
        };
        let turn = match &basis.payment {
            Refundable::Refused(why) => Some((Status::Rejected, *why)),
            Refundable::ByHand(unclear, refunds, amount) => {
                let by_hand = self.by_hand(&refund, unclear, refunds.as_ref(), *amount);
                refund.by_hand = Some(by_hand.await?);
                Some((Status::Review, unclear.why.as_str()))
            }
            Refundable::Paid(paid, refunds, amount) => {
                refund.terms = Some(self.terms(&refund, paid, refunds, *amount).await?);
                let why = (refund.terms.as_ref()).and_then(|it| it.needs_person(self.rules));
                why.map(|why| (Status::Waiting, why))
            }
        };
        let mut record = READER.create(self.header, &refund)?;
        let is_paid = matches!(basis.payment, Refundable::Paid(..));
        if let Some((refund, request)) = record.get_mut::<Refund>().filter(|_| is_paid) {
            request.expires_at = (basis.closes_at.into_iter()).fold(request.expires_at, Ord::min);
            refund.settlement.reservation = Reservation::Held;
            refund.settlement.referred = turn.is_some();
        }
        if let Some((to, why)) = turn {
            record.move_to(to, CONNECTOR, Some(why), self.header.now)?;
        }
        Ok(record)
    }

    /// Gives what a person should know of the order's earlier requests.
    async fn reserve(&mut self, task: &Refund, ledgers: Vec<Held<Ledger>>) -> Result<Vec<String>> {
        let (order, mut of_order) = (task.order(), Ledger::of_order(self.store, task).await?);
        // Only read: no new task keeps that ledger.
        of_order.reserve(self.header.id)?;
        let mut precedents = of_order.precedents.remove(order).unwrap_or_default();
        for mut ledger in ledgers {
            ledger.reserve(self.header.id)?;
            precedents.extend(ledger.precedents.get(order).into_iter().flatten());
            self.writes.push(ledger.write()?);
        }
        Ok(precedents.iter().map(ToString::to_string).collect())
    }

    async fn terms(
        &mut self,
        task: &Refund,
        paid: &Paid,
        refunds: &Repayments,
        amount: Option<Decimal>,
    ) -> Result<Terms> {
        let payment = &paid.payment;
        let ledger = Ledger::of(self.store, &payment.id).await?;
        let mut customer = CustomerAccount::of(self.store, self.header.origin).await?;
        let refunds = refunds.clone().including(&ledger.settled);
        let remaining = payment.remaining(&refunds.linked);
        let amount = amount.map_or(remaining, |amount| remaining.with(amount));
        if !within(self.ceiling, amount) {
            return Err(above_ceiling());
        }
        let mut warnings = self.reserve(task, vec![ledger]).await?;
        warnings.extend(paid.doubts.iter().map(ToString::to_string));
        check_amount(amount, Some(remaining))?;
        let earlier = payment.earlier(&refunds.linked);
        let terms = Terms {
            payment: payment.clone(),
            amount,
            repaid: payment.repaid(&refunds.linked),
            remaining,
            earlier: earlier.map(|refund| refund.amount).collect(),
            customer_total: customer.refunded.with(amount, self.header.now),
            agent_total: self.agent.refunded.with(amount, self.header.now),
            known: Some(refunds.live_ids()),
            unlinked: refunds.unlinked,
            warnings,
        };
        if terms.needs_person(self.rules).is_none() {
            customer.refunded.add(amount, self.header.now);
            self.agent.refunded.add(amount, self.header.now);
            self.writes.push(customer.write()?);
        }
        Ok(terms)
    }

    async fn by_hand(
        &mut self,
        task: &Refund,
        unclear: &Unclear,
        refunds: Option<&Repayments>,
        amount: Option<Money>,
    ) -> Result<ByHand> {
        let mut ledgers = Vec::new();
        for payment in &unclear.payments {
            ledgers.push(Ledger::of(self.store, &payment.id).await?);
        }
        let with_ours = |listed: &Repayments| {
            ledgers.iter().fold(listed.clone(), |all, ledger| {
                all.including(&ledger.settled).including(&ledger.by_hand)
            })
        };
        let refunds = refunds.map(with_ours);
        let mut warnings = self.reserve(task, ledgers).await?;
        let remaining = refunds.as_ref().and_then(|it| unclear.remaining(it));
        let amount = amount.or(remaining);
        if let Some(amount) = amount {
            if !within(self.ceiling, amount) {
                return Err(above_ceiling());
            }
            check_amount(amount, remaining.or(unclear.paid))?;
        }
        let known = refunds.as_ref().map(Repayments::live_ids);
        warnings.extend(match &known {
            None => Some("The refunds of its payments could not be read.".into()),
            Some(ids) if ids.is_empty() => None,
            Some(ids) => {
                let ids: Vec<_> = ids.iter().map(ToString::to_string).collect();
                Some(format!(
                    "Its payments have, or may have, these refunds: {}.",
                    ids.join(", ")
                ))
            }
        });
        Ok(ByHand {
            payments: unclear.payments.clone(),
            amount,
            paid: unclear.paid,
            known,
            warnings,
        })
    }
}

fn check_amount(amount: Money, remaining: Option<Money>) -> Result<()> {
    match remaining {
        Some(remaining) if remaining.amount().is_zero() => Err(Failure::conflict(
            "Nothing remains to refund on this order.",
        )),
        _ if !amount.is_payable() => {
            let (currency, decimals) = (amount.currency(), amount.currency().decimals());
            let problem = format!("is finer than {currency} allows: {decimals} decimals.");
            Err(Failure::invalid("task.amount", problem))
        }
        Some(remaining) if amount.amount() > remaining.amount() => {
            let message = format!("Only {remaining} remains to refund on this order.");
            Err(Failure::conflict(message).about("task.amount"))
        }
        _ => Ok(()),
    }
}
