//! TMF676: what has gone back on a payment, and making a refund. A refund is left out only if
//! something in it shows that it is not this payment's.

use super::amounts::Amount;
use super::payments::gross;
use super::requests;
use crate::body;
use crate::delivery::{Delivery, Prepared};
use crate::lenient::{Many, Text};
use crate::links::{Link, Links, Match};
use crate::listing::{Gap, Read, Resource};
use crate::session::Session;
use crate::transport::Target;
use atf_domain::payment::Paid;
use atf_domain::refund::{PaymentRef, Refund, Repayments, TASK_PREFIX, UnlinkedRefund};
use atf_domain::states::PaymentStatus;
use atf_domain::{Api, Failure, Id, Money};
use atf_platform::control::Switch;
use atf_platform::{secrets::Secret, store::Claimed};
use chrono::TimeDelta;
use futures::future::try_join_all;
use serde::Deserialize;
use std::collections::BTreeMap;

/// A task keeps the ids of the refunds that it was shown, so there must be an end to them.
const MAX_REFUNDS: usize = 200;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawRefund {
    id: Text,
    status: Text,
    correlator_id: Text,
    description: Text,
    refund_date: Text,
    total_amount: Many<Amount>,
    amount: Many<Amount>,
    tax_amount: Many<Amount>,
    payment: Links,
    account: Links,
}

impl Resource for RawRefund {
    const FIELDS: &str = "id,status,correlatorId,description,refundDate,totalAmount,amount,\
        taxAmount,payment,account";

    fn id(&self) -> &Text {
        &self.id
    }
}

#[derive(Debug)]
enum Repayment {
    Linked(Refund),
    Unlinked(UnlinkedRefund),
}

impl RawRefund {
    /// The task of ours that it names. An id that was cut short, or only begins like ours, is none.
    fn task(&self) -> Option<String> {
        let correlator = self.correlator_id.get()?.to_ascii_lowercase();
        let random = correlator.strip_prefix(TASK_PREFIX)?;
        let is_ours = random.len() == 32 && random.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_ours.then_some(correlator)
    }

    /// Anybody else's description is free text, however it begins.
    fn order(&self, payment: &PaymentRef) -> Option<Id> {
        let named = self
            .task()
            .and(self.description.get())?
            .strip_prefix(requests::REFUND_OF)?;
        let is_this = Link::new(&named.into(), &Text::default()).to(&payment.order) != Match::Other;
        if is_this {
            Some(payment.order.clone())
        } else {
            named.parse().ok()
        }
    }

    /// `task` is the one on whose behalf it is read.
    fn read(
        &self,
        payment: &PaymentRef,
        task: Option<&str>,
        states: &BTreeMap<String, String>,
    ) -> Read<Repayment> {
        let order = self.order(payment);
        let is_this_tasks = task.is_some() && self.task().as_deref() == task;
        let status = self.status.term(states);
        let link = match self.payment.to(&payment.id) {
            Match::Unknown if is_this_tasks || order.as_ref() == Some(&payment.order) => {
                Match::Same
            }
            // Our task's id on another payment's refund must not pass unseen.
            Match::Other if is_this_tasks => Match::Unknown,
            Match::Unknown if order.is_some() || self.is_ruled_out(payment) => Match::Other,
            link => link,
        };
        let refund = self.id.id().map(|id| UnlinkedRefund {
            id,
            status,
            amount: gross(&self.total_amount, &self.amount, &self.tax_amount),
            task: self.task(),
            made: self.refund_date.moment(),
        });
        let failed = status == PaymentStatus::Failed;
        match (link, refund.as_ref().and_then(UnlinkedRefund::linked)) {
            (Match::Other, _) => Read::Skip,
            (Match::Same, Some(refund)) => {
                Read::Keep(Repayment::Linked(Refund { order, ..refund }))
            }
            _ if failed => Read::Skip,
            (Match::Same, None) => Read::BROKEN,
            (Match::Unknown, _) => Read::when(true, || refund.map(Repayment::Unlinked)),
        }
    }

    /// It went to another account, or was made before the payment in any time zone.
    fn is_ruled_out(&self, payment: &PaymentRef) -> bool {
        let account = payment
            .account
            .as_ref()
            .map(|account| self.account.to(account));
        let times = self.refund_date.moment().zip(payment.paid_at);
        account == Some(Match::Other)
            || times.is_some_and(|(made, paid)| made.latest + TimeDelta::days(1) < paid)
    }
}

impl Session<'_> {
    /// Every refund that is or may be this payment's, or a failure: half a list would understate
    /// what has been repaid. A filter by payment misses a refund whose link is spelled otherwise,
    /// so the account's are read too. `task` is the one on whose behalf they are read.
    pub async fn refunds_of(
        &self,
        payment: &PaymentRef,
        task: Option<&str>,
    ) -> Result<Repayments, Failure> {
        let settings = self.settings(Api::Payments);
        let by_account = payment
            .account
            .as_ref()
            .map(|account| (&*settings.account_filter, account));
        let mut filters = vec![(&*settings.payment_filter, &payment.id)];
        filters.extend(by_account);
        filters.retain(|(filter, _)| !filter.is_empty());
        if filters.is_empty() {
            filters.push(("", &payment.id));
        }
        let lists = filters.into_iter().map(|(filter, id)| {
            let target = Target {
                path: &settings.refund_path,
                ..self.filtered(Api::Payments, filter, id.as_str())
            };
            self.list(target, |raw: RawRefund| {
                raw.read(payment, task, &settings.states)
            })
        });
        let mut all = Repayments::default();
        for mut listing in try_join_all(lists).await? {
            if listing.records.len() > MAX_REFUNDS {
                listing.gap = Some(Gap::TooMany);
            }
            for repayment in listing.whole(Api::Payments, "refunds")? {
                match repayment {
                    Repayment::Linked(refund) => all.add(refund),
                    Repayment::Unlinked(refund) => all.add_unlinked(refund),
                }
            }
        }
        Ok(all)
    }

    /// The refunds of several payments together.
    pub async fn refunds_of_all(&self, payments: &[PaymentRef]) -> Result<Repayments, Failure> {
        let mut all = Repayments::default();
        for payment in payments {
            let Repayments { linked, unlinked } = self.refunds_of(payment, None).await?;
            all = all.including(&linked);
            unlinked
                .into_iter()
                .for_each(|refund| all.add_unlinked(refund));
        }
        Ok(all)
    }

    pub async fn prepare_refund(&self) -> Result<Prepared, Failure> {
        self.prepare(Api::Payments, Secret::PaymentWrite).await
    }

    pub async fn refund(
        &self,
        prepared: Prepared,
        claimed: Claimed,
        task: &str,
        paid: &Paid,
        amount: Money,
    ) -> Delivery<Refund> {
        let settings = self.settings(Api::Payments);
        let body = requests::refund(settings, self.customer.as_ref(), task, paid, amount);
        let target = Target {
            path: &settings.refund_path,
            ..self.target(Api::Payments)
        };
        let posted = self.post_once(prepared, claimed, Switch::Refunds, target, &body);
        posted.await.read(|body| {
            let mut raw: RawRefund = body::receipt(body)?;
            raw.correlator_id = raw.correlator_id.or(&Text::from(task)).clone();
            match raw
                .read(&paid.payment.reference(), Some(task), &settings.states)
                .kept()?
            {
                Repayment::Linked(refund) => Some(refund).filter(|it| it.is_for(task)),
                Repayment::Unlinked(_) => None,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_refund_is_left_out_only_if_something_shows_that_it_is_not_the_payments() {
        let payment = json!({
            "id": "p-1", "order": "o-1", "account": "a-1", "paidAt": "2026-03-10T00:00:00Z",
        });
        let payment = PaymentRef::deserialize(payment).unwrap();
        let [task, other] = ["a", "b"].map(|digit| format!("rf-{}", digit.repeat(32)));
        let ours = |order: &str| {
            let description = format!("Refund of order {order}");
            json!({"correlatorId": other, "description": description})
        };
        for (fields, expected) in [
            (json!({"payment": "P-1", "account": "a-2"}), "linked"),
            (json!({"correlatorId": task.to_uppercase()}), "linked"),
            (
                json!({"correlatorId": "rf-2026-1", "description": "Refund of order o-2"}),
                "unlinked",
            ),
            (ours("O-1"), "linked"),
            (json!({}), "unlinked"),
            (
                json!({"totalAmount": "n/a", "account": {"href": "/account/A-1"}}),
                "unlinked",
            ),
            (json!({"refundDate": "2026-03-09"}), "unlinked"),
            (json!({"description": "Refund of order o-2"}), "unlinked"),
            (json!({"payment": "p-2", "correlatorId": task}), "unlinked"),
            (json!({"payment": "p-2"}), "left out"),
            (json!({"account": "a-2"}), "left out"),
            (json!({"refundDate": "2026-03-01"}), "left out"),
            (json!({"status": "denied"}), "left out"),
            (ours("o-2"), "left out"),
            (
                json!({"payment": "p-1", "totalAmount": "n/a"}),
                "unreadable",
            ),
            (json!({"id": null}), "unreadable"),
        ] {
            let mut refund = json!({"id": "r", "totalAmount": {"unit": "EUR", "value": 5}});
            refund
                .as_object_mut()
                .unwrap()
                .extend(fields.as_object().cloned().unwrap());
            let raw = RawRefund::deserialize(refund).unwrap();
            let read = match raw.read(&payment, Some(&task), &BTreeMap::new()) {
                Read::Keep(Repayment::Linked(_)) => "linked",
                Read::Keep(Repayment::Unlinked(_)) => "unlinked",
                Read::Skip => "left out",
                Read::Withheld(_) => "unreadable",
            };
            assert_eq!(read, expected, "{fields}");
        }
    }
}
