//! From an approval to one send. Everything is checked before every send, under the limits that
//! are in force then.

use super::{BY, Step};
use crate::effect::Sent;
use crate::{Choice, Effect, Recheck, Record, Status};
use atf_domain::{Failure, Time};
use atf_platform::clock::seconds;
use atf_platform::crypto::KeyRing;
use atf_platform::secrets::Secret;
use atf_platform::store::Write;
use atf_platform::workflow::Next;
use atf_upstream::Delivery;

use Status::*;

/// How often one step is handed to an executor.
pub const MAX_SENDS: u32 = 3;
/// How long after a refusal an effect that it had all the same is expected to show.
const REFUSAL_LAG_SECONDS: u32 = 5;
const WRITE_ATTEMPTS: u32 = 3;

impl Step<'_> {
    /// Sends the present step, unless something speaks against it.
    pub(super) async fn attempt(&self, mut record: Record) -> Result<Next, Failure> {
        let (cx, config) = (&self.cx, self.cx.config());
        let keys = &cx.services.key_ring(Secret::ApprovalKey).await?;
        if let Some((to, why)) = self.lack_of_approval(&record, keys) {
            return self.stop(record, to, &why).await;
        }
        let before = record.stored()?;
        match cx.tolerate(self.recheck(&mut record).await)? {
            Some(Recheck::Same) => {}
            Some(Recheck::Changed(why)) => return self.stop(record, Stale, &why).await,
            Some(Recheck::Invalid(why)) => return self.stop(record, Invalid, &why).await,
            Some(Recheck::NeedsPerson(why)) => return self.refer(record, &why).await,
            Some(Recheck::NotYet) | None => {
                if record.stored()? != before {
                    self.requests.save(&mut record, Vec::new()).await?;
                }
                return self.postpone(record).await;
            }
        }
        let (action, request) = record.acting()?;
        if request.status() == Sending
            && !(request.progress.sends < MAX_SENDS && action.may_resend(config))
        {
            return self
                .move_on(record, Review, "The executor did not answer.")
                .await;
        }
        let Some(effect) = cx.tolerate(action.prepare(cx, request).await)? else {
            return self.postpone(record).await;
        };
        if record.decision.is_none() {
            let roles = &Default::default();
            record.sign(None, &Choice::Approve { keys, roles }, config, cx.now())?;
        }

        // The checks took time. A send that is held back here is not used up.
        if let Err(failure) = cx.upstream.check_switch(&record.kind.switch).await {
            cx.trace.note("heldBack", failure.cause());
            return Ok(Next::Pause(1));
        }
        if self.lack_of_approval(&record, keys).is_some() {
            return Ok(Next::Continue);
        }
        self.send(record, effect, Vec::new()).await
    }

    /// Whatever the record's status says, nothing is sent without a signed approval.
    fn lack_of_approval(&self, record: &Record, keys: &KeyRing) -> Option<(Status, String)> {
        let (now, config) = (self.cx.now(), self.cx.config());
        let (rules, name) = (record.rules(config), record.kind.name);
        let is_first = record.status() == Approved && record.references().is_empty();
        let token =
            (record.decision.as_ref()).and_then(|it| it.token(keys, &record.id, &record.digest));
        let until = match &token {
            Some(token) => Some(token.until),
            // It is signed once it has passed its recheck.
            None if record.decision.is_none() && rules.automatic && is_first => {
                Some(record.created_at + seconds(rules.approval_seconds))
            }
            None => None,
        };
        let Some(until) = until.filter(|_| record.is_intact()) else {
            return Some((
                Invalid,
                format!("The stored {name} is not the one that was approved."),
            ));
        };
        let over_limit = token
            .zip(record.able_approvers(config))
            .is_some_and(|(token, roles)| {
                token.by.as_ref().is_some_and(|by| {
                    by.is(&record.origin.user) != Some(false)
                        || !roles.iter().any(|it| token.had_role(&it.role))
                })
            });
        match record.undoing() {
            Some(_) => None,
            None if over_limit => Some((
                Stale,
                "It is above its approver's limit as that now stands.".into(),
            )),
            // Sending again is part of the send that was approved in time.
            None if now < until || record.status() == Sending => None,
            None => Some((
                Expired,
                format!("The approval ran out before the {name} could be sent."),
            )),
        }
    }

    async fn recheck(&self, record: &mut Record) -> Result<Recheck, Failure> {
        let (cx, (action, request)) = (&self.cx, record.acting()?);
        let held = match request.undoing() {
            Some(_) => Recheck::Same,
            None => action.hold(cx, request).await?,
        };
        match held {
            Recheck::Same if cx.upstream.snapshot().switches.is_off(&request.kind.switch) => {
                Ok(Recheck::NotYet)
            }
            Recheck::Same if request.undoing().is_none() => action.recheck(cx, request).await,
            held => Ok(held),
        }
    }

    async fn stop(&self, record: Record, to: Status, why: &str) -> Result<Next, Failure> {
        match record.status() {
            // The first send may have taken effect, so nothing here can say that it has not.
            Sending => {
                self.move_on(record, Review, &format!("It was not sent again. {why}"))
                    .await
            }
            _ => self.give_up(record, to, why).await,
        }
    }

    /// Puts a request to a person, if it has done nothing yet and somebody may decide it.
    async fn refer(&self, mut record: Record, why: &str) -> Result<Next, Failure> {
        if record.check_approvable(self.cx.config()).is_err() {
            return self
                .stop(
                    record,
                    Stale,
                    &format!("No approver's limit covers it. {why}"),
                )
                .await;
        }
        if record.status() == Sending || !record.references().is_empty() {
            return self.stop(record, Stale, why).await;
        }
        record.decision = None;
        self.move_on(record, Waiting, why).await
    }

    /// An upstream that is unavailable means waiting, for as long as the approval lasts.
    async fn postpone(&self, record: Record) -> Result<Next, Failure> {
        let (now, rules) = (self.cx.now(), record.rules(self.cx.config()));
        match &record.progress.undo {
            _ if record.status() == Sending => {
                self.wait(record, "The executor gave no result in time.")
                    .await
            }
            Some(undo) if now >= undo.since + seconds(rules.approval_seconds) => {
                self.give_up(record, Failed, "Undoing it could not be sent in time.")
                    .await
            }
            _ => Ok(Next::backing_off(now - record.approved_at())),
        }
    }

    /// Claims the present step together with `with`, and runs the effect if the claim is won.
    pub async fn send(
        &self,
        mut record: Record,
        effect: Effect<'_>,
        with: Vec<Write>,
    ) -> Result<Next, Failure> {
        let now = self.cx.now();
        match record.status() {
            Sending => record.remark(BY, Some("Sent again."), now),
            _ => record.move_to(Sending, BY, None, now)?,
        }
        record.progress.sends += 1;
        if let Some(timeout) = effect.timeout {
            record.progress.first_sent_at.get_or_insert(now);
            record.progress.lease_until = Some(now + timeout + seconds(3));
        }
        let Some(claimed) = self.requests.claim(&mut record, with).await? else {
            return Ok(Next::Continue);
        };
        self.cx.trace.note("customer", &record.origin.customer);
        let sent = (effect.run)(claimed).await;
        if let Sent::Posted(_, delivery) = &sent {
            self.cx.trace.note("delivery", format!("{delivery:?}"));
        }

        // Only the claim's holder knows how the send went, so this write is worth repeating.
        let note = async || {
            let change = |latest: &mut Record, now| note(latest, &record, &sent, now);
            self.requests.update(&record.id, change).await
        };
        let mut noted = note().await;
        for _ in 1..WRITE_ATTEMPTS {
            if noted.as_ref().is_err_and(|failure| !failure.is_bug()) {
                noted = note().await;
            }
        }
        match sent {
            Sent::Posted(_, Delivery::NotSent(_)) => self.postpone(noted?).await,
            _ => noted.map(|_| Next::Continue),
        }
    }
}

/// Notes what came of a claim's send, in a record that may have moved on since.
fn note(record: &mut Record, claim: &Record, sent: &Sent, now: Time) -> Result<(), Failure> {
    let is_ours = record.attempt == claim.attempt
        && (record.step(), record.undoing()) == (claim.step(), claim.undoing());
    match sent {
        Sent::HandedOver(answer) => {
            if is_ours {
                record.progress.lease_until = Some(now + seconds(record.progress.sends));
            }
            let (content, request) = record.parts();
            answer(content, request, now);
        }
        // A success counts however late it comes.
        Sent::Posted(_, Delivery::Accepted(made))
            if is_ours && matches!(record.status(), Sending | Checking | Review) =>
        {
            record.complete_step(made, BY, now)?
        }
        Sent::Posted(..) if !is_ours || record.status() != Sending => {}
        Sent::Posted(system, Delivery::Refused(why)) => {
            record.progress.refusal = Some(format!("{system} refused it: {why}").into());
            record.progress.lease_until = Some(now + seconds(REFUSAL_LAG_SECONDS));
        }
        Sent::Posted(_, Delivery::NotSent(_)) => {
            record.progress.sends -= 1;
            record.move_to(Approved, BY, Some("It could not be sent yet."), now)?
        }
        Sent::Posted(..) => record.move_to(Checking, BY, None, now)?,
    }
    Ok(())
}
