//! An order, as the engine asks about it.

use super::content::Order;
use super::{holds, products, recheck, reconciliation, view};
use crate::draft;
use async_trait::async_trait;
use atf_domain::order::DraftStatus::*;
use atf_domain::{Result, config::Config, exposure::Exposure};
use atf_engine::{Action, Content, Context, Effect, Observation, Progress, Reader, Recheck};
use atf_engine::{State, Status, view::View};
use atf_platform::store::{Store, Write};

pub const READER: Reader = Reader::action::<Order>(&draft::kind("order", "dr-", "draft_order"));

#[async_trait(?Send)]
impl Action for Order {
    fn view(&self, config: &Config) -> View {
        view::of(self, config)
    }

    fn exposure(&self) -> Option<Exposure> {
        Some(self.purchase.exposure())
    }

    async fn hold(&self, cx: &Context) -> Result<Recheck> {
        products::hold(cx, &self.purchase).await
    }

    async fn recheck(&mut self, cx: &Context) -> Result<Recheck> {
        recheck::recheck(cx.upstream, &self.purchase, &mut self.submission.checks).await
    }

    async fn prepare<'a>(&self, cx: &'a Context) -> Result<Effect<'a>> {
        let (upstream, id, purchase) = (cx.upstream, &cx.request.id, self.purchase.clone());
        let prepared = upstream.prepare_order().await?;
        let post = async move |claim| upstream.place_order(prepared, claim, id, &purchase).await;
        Ok(Effect::post("Order management", post))
    }

    async fn observe(&mut self, cx: &Context) -> Result<Observation> {
        reconciliation::observe(cx, &self.purchase).await
    }

    fn notice(&self, status: Status) -> &'static str {
        match draft::status(status) {
            AwaitingApproval => "Nothing is ordered yet. A person must approve this draft first.",
            Approved => "Approved. Price and eligibility are checked again before it is ordered.",
            Submitting => "The order is being sent.",
            Submitted => "The order is placed. Order management takes it from here.",
            Rejected => "The draft was rejected. Nothing was ordered.",
            Expired => "Time ran out, and nothing was ordered. Trying again takes a new draft.",
            Stale => {
                "Something changed after drafting, so nothing was ordered. Trying again takes a \
                 new draft."
            }
            Cancelled => "The draft was withdrawn. Nothing was ordered.",
            Failed => "No order was placed. Trying again takes a new draft.",
            OutcomeUnknown => {
                "The order was sent but not confirmed, and is being looked for. Do not order it \
                 again."
            }
            NeedsReview => {
                "The order may or may not exist, and an operator will check. Do not order it again."
            }
        }
    }
}

#[async_trait(?Send)]
impl Content for Order {
    fn summary(&self) -> String {
        self.purchase.summary()
    }

    fn read_progress(&mut self, progress: &Progress) -> Result<()> {
        progress.read().map(|read| self.submission = read)
    }

    fn write_progress(&self, progress: &mut Progress) {
        progress.write(&self.submission);
    }

    async fn side_writes(&mut self, store: &dyn Store, draft: &State) -> Result<Vec<Write>> {
        let Some(order) = draft.references().last().filter(|_| draft.has_changed()) else {
            return Ok(Vec::new());
        };
        self.submission.order_id = Some(order.clone());
        holds::attach(store, draft, order).await
    }
}
