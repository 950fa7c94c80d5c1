//! Looking for a draft's order in order management.

use super::{Hold, Order};
use atf_domain::{Failure, Id, order::Purchase};
use atf_engine::Observation::{self, Absent, Found, Inconclusive, Mismatch};
use atf_engine::{Context, State, Status, read};
use atf_upstream::tmf::orders::{self, Resemblance};

const UNREADABLE: &str = "Order management could not be read. Try again.";

pub(super) struct Search<'a> {
    pub cx: &'a Context<'a>,
    pub draft: &'a State,
    pub purchase: &'a Purchase,
}

impl Search<'_> {
    pub async fn observe(&self) -> Result<Observation, Failure> {
        let report = self.draft.resolution.as_ref();
        if let Some(order) = report.and_then(|report| report.found.as_ref()) {
            return self.check_order(order).await;
        }
        // After a refusal, or an operator's word that there is none, an absence ends the draft.
        let is_final = report.map_or(self.draft.status() == Status::Sending, |it| {
            !it.settled_elsewhere
        });
        Ok(match self.by_id().await? {
            Found(_) | Mismatch(_) if report.is_some() => {
                Mismatch("Order management does have an order with this draft's id.".into())
            }
            Inconclusive(_) if report.is_some() => Inconclusive(UNREADABLE.into()),
            Absent(complete) if is_final => {
                self.doubt().await?.map_or(Absent(complete), Inconclusive)
            }
            seen => seen,
        })
    }

    async fn by_id(&self) -> Result<Observation, Failure> {
        let listing = self.cx.upstream.orders_from(&self.draft.id).await;
        let listing = self.cx.tolerate(listing)?;
        Ok(
            match listing.map(|it| Observation::of(&it, |order| &order.id)) {
                None | Some(Inconclusive(_)) => Inconclusive(
                    "Order management could not be searched, and an order may exist.".into(),
                ),
                Some(Mismatch(_)) => Mismatch("Several orders carry this draft's id.".into()),
                Some(seen) => seen,
            },
        )
    }

    /// Why the draft cannot be said to have no order, though none was found by its id. Some systems
    /// drop that id, so the customer's other orders must each be ruled out.
    async fn doubt(&self) -> Result<Option<String>, Failure> {
        let orders = self.cx.tolerate(self.cx.upstream.orders().await)?;
        let Some(orders) = orders.filter(|listing| listing.gap.is_none()) else {
            return Ok(Some(UNREADABLE.into()));
        };
        for order in &orders.records {
            if self.resemblance(order) != Resemblance::Unrelated
                && !self.is_anothers(&order.id).await?
            {
                return Ok(Some(format!(
                    "Order {} may be this draft's. Report it, or that the request was \
                     settled elsewhere.",
                    order.id
                )));
            }
        }
        Ok(None)
    }

    async fn is_anothers(&self, order: &Id) -> Result<bool, Failure> {
        let (cx, draft) = (self.cx, self.draft);
        if let Some(holder) = &Hold::of_order(cx.store, &draft.origin, order).await?.draft {
            return Ok(*holder != draft.id);
        }
        // A draft of format 1 got its order without a hold.
        let others: Result<Vec<Order>, _> = cx.others(draft).await?.iter().map(read).collect();
        Ok(others?
            .iter()
            .any(|it| it.submission.order_id.as_ref() == Some(order)))
    }

    async fn check_order(&self, id: &Id) -> Result<Observation, Failure> {
        let Some(order) = self.cx.tolerate(self.cx.upstream.order(id).await)? else {
            return Ok(Inconclusive(UNREADABLE.into()));
        };
        let why = match order.map(|order| self.resemblance(&order)) {
            None | Some(Resemblance::Unrelated) => {
                "Order management has no such order for this draft and customer."
            }
            Some(_) if self.is_anothers(id).await? => "That order belongs to another draft.",
            Some(Resemblance::Possible) => {
                "That order does not show that it is this draft's. If it serves, report the \
                 request as settled elsewhere."
            }
            Some(Resemblance::Proven) => return Ok(Found(id.clone())),
            Some(Resemblance::Close) => match self.by_id().await? {
                Absent(_) => return Ok(Found(id.clone())),
                Inconclusive(_) => UNREADABLE,
                _ => "Another order carries this draft's id.",
            },
        };
        Ok(Mismatch(why.into()))
    }

    fn resemblance(&self, order: &orders::Order) -> Resemblance {
        order.resemblance(&self.draft.id, self.purchase, self.draft.approved_at())
    }
}
