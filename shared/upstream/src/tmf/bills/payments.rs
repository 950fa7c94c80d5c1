//! From a payment on a bill to the order by which it can be refunded, and to its refunds so far.

use super::{Bill, named};
use crate::lenient::{Many, Ref, Text};
use crate::links::{Link, Links, Match};
use crate::listing::{Read, Resource};
use crate::party::{Owned, Party, Payer};
use crate::session::Session;
use crate::tmf::amounts::Amount;
use crate::tmf::payments::gross;
use crate::transport::Target;
use atf_domain::states::PaymentStatus;
use atf_domain::{Api, Failure, Id, Money};
use futures::future::{try_join, try_join_all};
use serde::Deserialize;

const API: Api = Api::Payments;
const MAX_ITEMS: usize = 4;

pub struct Settlement {
    /// The customer's orders that it paid for.
    pub orders: Vec<Id>,
    /// Those that name it. A refund need not name its payment, so there may be more.
    pub refunds: Vec<(Option<Money>, PaymentStatus)>,
}

/// A payment or a refund.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawTransfer {
    id: Text,
    status: Text,
    account: Many<Ref>,
    payer: Many<Party>,
    payment: Links,
    payment_item: Many<RawItem>,
    total_amount: Many<Amount>,
    amount: Many<Amount>,
    tax_amount: Many<Amount>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawItem {
    item: Links,
}

impl Resource for RawTransfer {
    const FIELDS: &str = "id,status,account,payment,totalAmount,amount,taxAmount";

    fn id(&self) -> &Text {
        &self.id
    }
}

impl RawTransfer {
    fn is_on_another_account(&self, bill: &Bill) -> bool {
        named(&self.account).is_some_and(|id| id != bill.account)
    }
}

impl Session<'_> {
    /// Of one of the bill's payments. `None` if the gateway does not have it as this customer's.
    pub async fn settlement(
        &self,
        bill: &Owned<Bill>,
        id: &Id,
    ) -> Result<Option<Settlement>, Failure> {
        let payment = self.by_id::<RawTransfer>(self.target(API), id).await?;
        let Some(payment) = payment.filter(|it| {
            !it.is_on_another_account(bill) && self.payer(&it.payer) != Payer::AnotherCustomer
        }) else {
            return Ok(None);
        };
        let may_be_order = |it: &&Link| it.referred_type().is_none_or(|it| it.ends_with("order"));
        let items = payment.payment_item.iter().flat_map(|it| it.item.iter());
        let items: Vec<_> = items.filter(may_be_order).filter_map(Link::id).collect();
        if items.len() > MAX_ITEMS {
            self.mark_incomplete();
        }
        let orders = try_join_all(items.iter().take(MAX_ITEMS).map(|id| self.order(id)));

        let settings = self.settings(API);
        let target = Target {
            path: &settings.refund_path,
            ..self.filtered(API, &settings.payment_filter, id.as_str())
        };
        let read = |raw: RawTransfer| match raw.payment.to(id) {
            Match::Other | Match::Unknown => Read::Skip,
            Match::Same if raw.is_on_another_account(bill) => Read::BROKEN,
            Match::Same => {
                let amount = gross(&raw.total_amount, &raw.amount, &raw.tax_amount);
                Read::Keep((amount, raw.status.term(&settings.states)))
            }
        };
        let (orders, refunds) = try_join(orders, self.list(target, read)).await?;
        Ok(Some(Settlement {
            orders: orders
                .into_iter()
                .flatten()
                .map(|it| it.id.clone())
                .collect(),
            refunds: refunds.records,
        }))
    }
}
