//! Where a request goes when one of its steps has an outcome. No I/O.

use crate::Status::{self, Approved, Done, Invalid, Review};
use crate::{Action, Record, state::Undo};
use atf_domain::{Id, Result, Time};

impl Record {
    /// The present step, or its undoing, has taken effect.
    pub(crate) fn complete(&mut self, made: &Id, by: &str, now: Time) -> Result<()> {
        let (steps, step) = (self.action().map_or(1, Action::steps), self.step() + 1);
        let Some(undo) = self.progress.undo.clone() else {
            self.progress.references.push(made.clone());
            return match step < steps {
                true => self.next_step(by, &format!("Step {step} is done: {made}."), now),
                false => self.move_to(Done, by, None, now),
            };
        };
        self.progress.references.pop();
        match step {
            1 => self.move_to(undo.to, by, Some(&undo.why), now),
            _ => self.next_step(by, &format!("Step {step} is undone."), now),
        }
    }

    /// The present step has had no effect, and will have none. The request ends as `to` once its
    /// earlier steps are undone. If they cannot be, a person is told.
    pub(crate) fn give_up(&mut self, to: Status, by: &str, why: &str, now: Time) -> Result<()> {
        let Some(made) = self.references().last() else {
            return self.move_to(to, by, Some(why), now);
        };
        let may_undo = |action: &dyn Action| action.can_undo() && !action.is_in_doubt();
        if !self.action().is_some_and(may_undo) || self.undoing().is_some() || to == Invalid {
            return self.escalate(by, &format!("{made} must be undone by hand. {why}"), now);
        }
        let note = format!("The earlier steps are to be undone. {why}");
        let (why, since) = (why.into(), now);
        self.progress.undo = Some(Undo { to, why, since });
        self.next_step(by, &note, now)
    }

    /// Asks an operator, or says why their report does not settle it.
    pub(crate) fn escalate(&mut self, by: &str, why: &str, now: Time) -> Result<()> {
        self.resolution = None;
        self.move_or_remark(Review, by, why, now)
    }

    fn next_step(&mut self, by: &str, note: &str, now: Time) -> Result<()> {
        let progress = &mut self.progress;
        (progress.sends, progress.refusal) = (0, None);
        (progress.first_sent_at, progress.lease_until) = (None, None);
        self.move_or_remark(Approved, by, note, now)
    }

    fn move_or_remark(&mut self, to: Status, by: &str, why: &str, now: Time) -> Result<()> {
        if self.status() != to {
            return self.move_to(to, by, Some(why), now);
        }
        self.remark(by, Some(why), now);
        Ok(())
    }
}
