//! What became of a POST that brought no order's id. It is settled by reading, and what cannot be
//! read goes to a person.

use super::{BY, Submission, attach};
use atf_domain::order::DraftStatus::*;
use atf_domain::{Failure, Id};
use atf_platform::clock::seconds;
use atf_platform::workflow::Next;
use atf_proposals::draft::{Draft, Refusal};
use atf_proposals::holds::Hold;
use atf_proposals::{Record, Resolution};
use atf_upstream::tmf::orders::{Order, Resemblance};

/// How long after a refusal an order that was made all the same is expected to show.
const REFUSAL_LAG_SECONDS: u32 = 5;
const UNREADABLE: &str = "Order management could not be read. Try again.";
const SEVERAL: &str = "Several orders carry this draft's id.";

/// What a search for a draft's id has shown.
enum Search {
    One(Id),
    Several,
    Nothing,
    Inconclusive,
}

/// The order to record, or why an operator's report is not accepted.
type Finding = Result<Option<Id>, String>;

impl Submission<'_> {
    async fn search(&self, draft: &Record<Draft>) -> Search {
        let Some(listing) = self.or_later(self.upstream.orders_from(&draft.id).await) else {
            return Search::Inconclusive;
        };
        match (listing.records.as_slice(), listing.gap) {
            ([order], _) => Search::One(order.id.clone()),
            ([], None) => Search::Nothing,
            ([], Some(_)) => Search::Inconclusive,
            _ => Search::Several,
        }
    }

    /// Why the draft cannot be said to have no order, though none was found by its id. Some systems
    /// drop that id, so the customer's other orders must each be ruled out.
    async fn doubt(&self, draft: &Record<Draft>) -> Result<Option<String>, Failure> {
        let orders = self.or_later(self.upstream.orders().await);
        let Some(orders) = orders.filter(|listing| listing.gap.is_none()) else {
            return Ok(Some(UNREADABLE.into()));
        };
        for order in &orders.records {
            if resemblance(order, draft) != Resemblance::Unrelated
                && !self.is_anothers(&order.id, draft).await?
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

    async fn is_anothers(&self, order: &Id, draft: &Record<Draft>) -> Result<bool, Failure> {
        match &Hold::of_order(&*self.book.store, draft.origin(), order)
            .await?
            .draft
        {
            Some(holder) => Ok(*holder != draft.id),
            // A draft of format 1 got its order without a hold.
            None => Ok(self
                .others(draft)
                .await?
                .iter()
                .any(|other| other.progress.order_id.as_ref() == Some(order))),
        }
    }

    async fn found(&self, draft: &Record<Draft>, order: &Id) -> Result<Next, Failure> {
        let attached = self
            .book
            .update(&draft.id, |draft, now| attach(draft, order, BY, now));
        attached.await.map(|_| Next::Continue)
    }

    /// A server may make the order and then fail at a later step, so a refusal is checked once.
    pub(super) async fn check_refusal(
        &self,
        draft: &Record<Draft>,
        refusal: &Refusal,
    ) -> Result<Next, Failure> {
        let left = refusal.at + seconds(REFUSAL_LAG_SECONDS) - self.book.now();
        if let Ok(left @ 1..) = u32::try_from(left.num_seconds()) {
            return Ok(Next::Pause(left));
        }
        let refused = format!("Order management refused it: {}", refusal.why);
        let to = match self.search(draft).await {
            Search::One(order) => return self.found(draft, &order).await,
            Search::Several => return self.book.move_on(draft, NeedsReview, SEVERAL).await,
            Search::Nothing if self.doubt(draft).await?.is_none() => Failed,
            Search::Nothing | Search::Inconclusive => OutcomeUnknown,
        };
        self.book.move_on(draft, to, &refused).await
    }

    /// An empty search proves nothing: the order may be in flight, or not indexed yet.
    pub(super) async fn reconcile(&self, draft: &Record<Draft>) -> Result<Next, Failure> {
        let waited = self.book.now() - draft.moved_at;
        let why = match self.search(draft).await {
            Search::One(order) => return self.found(draft, &order).await,
            Search::Several => SEVERAL,
            _ if waited < seconds(self.config().orders.reconcile_seconds) => {
                return Ok(Next::backing_off(waited));
            }
            Search::Nothing => "No order was found, but one may exist.",
            Search::Inconclusive => {
                "Order management could not be searched, and an order may exist."
            }
        };
        self.book.move_on(draft, NeedsReview, why).await
    }

    pub(super) async fn review(&self, seen: &Record<Draft>) -> Result<Next, Failure> {
        let Some(resolution) = &seen.resolution else {
            return Ok(Next::Done);
        };
        let finding = match &resolution.found {
            Some(order) => self.check_order(seen, order).await?,
            None => self.check_absence(seen, resolution).await?,
        };
        let resolve = self.book.update(&seen.id, |draft, now| match &finding {
            _ if draft.resolution != seen.resolution => Ok(()),
            Ok(Some(order)) => attach(draft, order, &resolution.by, now),
            Ok(None) => draft.close(Failed, resolution, now),
            Err(why) => {
                draft.dismiss_resolution(why, now);
                Ok(())
            }
        });
        resolve.await.map(|_| Next::Continue)
    }

    async fn check_order(&self, draft: &Record<Draft>, id: &Id) -> Result<Finding, Failure> {
        let Some(order) = self.or_later(self.upstream.order(id).await) else {
            return Ok(Err(UNREADABLE.into()));
        };
        let why = match order.map(|order| resemblance(&order, draft)) {
            None | Some(Resemblance::Unrelated) => {
                "Order management has no such order for this draft and customer."
            }
            Some(_) if self.is_anothers(id, draft).await? => "That order belongs to another draft.",
            Some(Resemblance::Possible) => {
                "That order does not show that it is this draft's. If it serves, report the \
                 request as settled elsewhere."
            }
            Some(Resemblance::Proven) => return Ok(Ok(Some(id.clone()))),
            Some(Resemblance::Close) => match self.search(draft).await {
                Search::Nothing => return Ok(Ok(Some(id.clone()))),
                Search::One(_) | Search::Several => "Another order carries this draft's id.",
                Search::Inconclusive => UNREADABLE,
            },
        };
        Ok(Err(why.into()))
    }

    async fn check_absence(
        &self,
        draft: &Record<Draft>,
        resolution: &Resolution,
    ) -> Result<Finding, Failure> {
        let doubt = match self.search(draft).await {
            Search::One(_) | Search::Several => {
                Some("Order management does have an order with this draft's id.".into())
            }
            // It claims no absence, and tells the agent not to order again.
            _ if resolution.settled_elsewhere => None,
            Search::Inconclusive => Some(UNREADABLE.into()),
            Search::Nothing => self.doubt(draft).await?,
        };
        Ok(doubt.map_or(Ok(None), Err))
    }
}

fn resemblance(order: &Order, draft: &Record<Draft>) -> Resemblance {
    order.resemblance(&draft.id, &draft.content.purchase, draft.approved_at())
}
