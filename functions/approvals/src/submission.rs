//! The order workflow's step. At most one POST that may have been accepted is ever sent: only the
//! invocation that wins the claim posts, and an unknown outcome is settled by reading.

mod products;
mod recheck;
mod reconciliation;

use atf_domain::config::Config;
use atf_domain::order::DraftStatus;
use atf_domain::{Failure, Id};
use atf_platform::clock::seconds;
use atf_platform::control::Switch;
use atf_platform::crypto::KeyRing;
use atf_platform::secrets::Secret;
use atf_platform::workflow::Next;
use atf_platform::{Metric, Trace, serve};
use atf_proposals::approval::Approval;
use atf_proposals::draft::{Draft, Refusal};
use atf_proposals::{Book, Notices, Record, Shelf};
use atf_upstream::{Delivery, Session, Upstream};
use recheck::{Recheck, recheck};
use std::process::ExitCode;

use DraftStatus::*;

/// Longer than the function's timeout, so the holder of an older claim is certainly gone.
pub const LEASE_SECONDS: u32 = 75;
const WRITE_ATTEMPTS: u32 = 3;
const RECENT: usize = 25;
const BY: &str = "workflow";

pub fn serve() -> ExitCode {
    serve::main(async |platform| {
        let (book, upstream) = (Book::drafts(platform)?, Upstream::new(platform));
        serve::steps(platform, "order-steps", async |step, trace| {
            let draft = book.get(step.id.as_str()).await?;
            trace.adopt(&draft.origin().correlation_id);
            if let Some(token) = &step.task_token {
                return book.register(&draft.id, token).await;
            }
            let snapshot = platform.snapshot().await?;
            let submission = Submission {
                book: &book,
                upstream: &upstream.for_service(&snapshot, trace, Some(&draft.origin().customer)),
                keys: &platform.key_ring(Secret::ApprovalKey).await?,
                notices: Notices {
                    events: platform,
                    urls: &snapshot.config.urls,
                },
                trace,
            };
            submission.advance(draft).await
        })
        .await
    })
}

pub struct Submission<'a> {
    pub book: &'a Book<Draft>,
    /// For the draft's customer.
    pub upstream: &'a Session<'a>,
    pub keys: &'a KeyRing,
    pub notices: Notices<'a>,
    pub trace: &'a Trace,
}

impl Submission<'_> {
    pub async fn advance(&self, draft: Record<Draft>) -> Result<Next, Failure> {
        let (id, from) = (draft.id.clone(), draft.status());
        let next = match from {
            AwaitingApproval => self.book.wait_or_expire(&id).await?,
            Approved => self.submit(draft).await?,
            Submitting => match &draft.progress.refusal {
                Some(refusal) => self.check_refusal(&draft, refusal).await?,
                None => self.wait_out_lease(&draft).await?,
            },
            OutcomeUnknown => self.reconcile(&draft).await?,
            NeedsReview => self.review(&draft).await?,
            Submitted | Rejected | Expired | Stale | Failed => Next::Done,
        };
        let draft = self.book.announce(&id, &self.notices).await?;
        draft.describe(from, self.trace);
        if from != NeedsReview && draft.status() == NeedsReview {
            self.trace.count(Metric::NeedsReview);
        }
        Ok(next)
    }

    async fn submit(&self, mut draft: Record<Draft>) -> Result<Next, Failure> {
        if let Some((to, why)) = self.obstacle(&draft) {
            return self.book.move_on(&draft, to, why).await;
        }
        let later = Next::backing_off(self.book.now() - draft.approved_at());
        match self.or_later(self.hold_products(&draft).await) {
            Some(None) => {}
            Some(Some(product)) => {
                let why = format!("Another approved request is already changing {product}.");
                return self.book.move_on(&draft, Stale, &why).await;
            }
            None => return Ok(later),
        }
        if self
            .upstream
            .snapshot()
            .switches
            .is_off(&Switch::Submissions)
        {
            return Ok(later);
        }

        let mut checks = draft.progress.checks.clone();
        match self.or_later(recheck(self.upstream, &draft.content.purchase, &mut checks).await) {
            Some(Recheck::Same) => {}
            Some(Recheck::Changed(what)) => return self.book.move_on(&draft, Stale, &what).await,
            Some(Recheck::NotYet) | None => {
                let remember = self.book.update(&draft.id, |draft, _| {
                    draft.progress.checks.clone_from(&checks);
                    Ok(())
                });
                return remember.await.map(|_| later);
            }
        }
        let Some(prepared) = self.or_later(self.upstream.prepare_order().await) else {
            return Ok(later);
        };

        // The recheck took time, in which the approval may have run out.
        if self.obstacle(&draft).is_some() {
            return Ok(Next::Continue);
        }
        draft.progress.checks.clear();
        draft.move_to(Submitting, BY, None, self.book.now())?;
        let Some(claimed) = self.book.claim(&mut draft, Vec::new()).await? else {
            return Ok(Next::Continue);
        };
        self.trace.note("customer", &draft.origin().customer);
        let purchase = &draft.content.purchase;
        let delivery = self
            .upstream
            .place_order(prepared, claimed, &draft.id, purchase)
            .await;
        self.trace.note("delivery", format!("{delivery:?}"));
        self.record(&draft, &delivery).await?;
        Ok(if matches!(delivery, Delivery::NotSent(_)) {
            later
        } else {
            Next::Continue
        })
    }

    fn obstacle(&self, draft: &Record<Draft>) -> Option<(DraftStatus, &'static str)> {
        match draft.approval(self.keys, self.config(), self.book.now()) {
            Approval::Valid => None,
            Approval::RanOut => Some((
                Expired,
                "The approval ran out before the order could be sent.",
            )),
            Approval::OverLimit => Some((
                Stale,
                "It is above its approver's limit as that now stands.",
            )),
            Approval::Invalid => {
                Some((Stale, "The stored draft is not the one that was approved."))
            }
        }
    }

    fn config(&self) -> &Config {
        &self.upstream.snapshot().config
    }

    /// The customer's other recent drafts, as far as the index knows them.
    async fn others(&self, draft: &Record<Draft>) -> Result<Vec<Record<Draft>>, Failure> {
        let shelf = Shelf::OfCustomer(&draft.origin().customer);
        let mut drafts = self.book.list(shelf, None, RECENT).await?;
        drafts.retain(|other| other.id != draft.id);
        Ok(drafts)
    }

    /// An upstream that is unavailable means waiting, never giving up.
    fn or_later<T>(&self, outcome: Result<T, Failure>) -> Option<T> {
        outcome.inspect_err(|failure| self.trace.fail(failure)).ok()
    }

    /// Only the claim's holder knows how the POST went, so this write is worth repeating.
    async fn record(&self, claim: &Record<Draft>, delivery: &Delivery<Id>) -> Result<(), Failure> {
        let change = |draft: &mut Record<Draft>, now| {
            let ours = draft.status() == Submitting && draft.attempt == claim.attempt;
            match delivery {
                Delivery::Accepted(order) => attach(draft, order, BY, now),
                Delivery::Refused(why) if ours => {
                    draft.progress.refusal = Some(Refusal {
                        why: why.to_string().into(),
                        at: now,
                    });
                    Ok(())
                }
                Delivery::NotSent(_) if ours => {
                    draft.move_to(Approved, BY, Some("It could not be sent yet."), now)
                }
                Delivery::Unknown(_) if ours => draft.move_to(OutcomeUnknown, BY, None, now),
                _ => Ok(()),
            }
        };
        for _ in 1..WRITE_ATTEMPTS {
            if self.book.update(&claim.id, change).await.is_ok() {
                return Ok(());
            }
        }
        self.book.update(&claim.id, change).await.map(drop)
    }

    async fn wait_out_lease(&self, draft: &Record<Draft>) -> Result<Next, Failure> {
        let left = draft.moved_at + seconds(LEASE_SECONDS) - self.book.now();
        match u32::try_from(left.num_seconds()) {
            Ok(left @ 1..) => Ok(Next::Pause(left.min(10))),
            _ => {
                self.book
                    .move_on(
                        draft,
                        OutcomeUnknown,
                        "The step that was sending it stopped.",
                    )
                    .await
            }
        }
    }
}

/// A success counts however late it comes.
fn attach(
    draft: &mut Record<Draft>,
    order: &Id,
    by: &str,
    now: atf_domain::Time,
) -> Result<(), Failure> {
    if matches!(draft.status(), Submitting | OutcomeUnknown | NeedsReview) {
        draft.progress.order_id = Some(order.clone());
        draft.move_to(Submitted, by, None, now)?;
    }
    Ok(())
}
