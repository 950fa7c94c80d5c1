//! A request with its content, of whatever kind.

use crate::view::View;
use crate::{Action, Content, Kind, State, Status, read};
use atf_domain::config::{ApproverRole, Config};
use atf_domain::{Failure, Id, Time};
use atf_platform::Trace;
use serde::de::DeserializeOwned;
use std::any::Any;
use std::ops::{Deref, DerefMut};

const UNDOING: &str =
    "A later step failed, and the earlier ones are being undone. Do not ask again.";

enum Body {
    Action(Box<dyn Action>),
    /// Nobody decides it, reviews it or is told of it.
    WithoutEffect(Box<dyn Content>),
}

/// Ties a kind to the type of its content.
#[derive(Clone, Copy)]
pub struct Reader {
    pub kind: &'static Kind,
    read: fn(&State) -> Result<Body, Failure>,
}

impl Reader {
    pub const fn action<A: Action + DeserializeOwned>(kind: &'static Kind) -> Self {
        let read = |state: &State| Ok(Body::Action(Box::new(read::<A>(state)?)));
        Self { kind, read }
    }

    pub const fn without_effect<C: Content + DeserializeOwned>(kind: &'static Kind) -> Self {
        let read = |state: &State| Ok(Body::WithoutEffect(Box::new(read::<C>(state)?)));
        Self { kind, read }
    }

    pub fn record(&self, state: State) -> Result<Record, Failure> {
        let body = (self.read)(&state)?;
        Ok(Record { state, body })
    }
}

pub struct Record {
    state: State,
    body: Body,
}

impl Record {
    pub fn content(&self) -> &dyn Content {
        match &self.body {
            Body::Action(action) => &**action,
            Body::WithoutEffect(content) => &**content,
        }
    }

    pub fn parts(&mut self) -> (&mut dyn Content, &mut State) {
        match &mut self.body {
            Body::Action(action) => (&mut **action, &mut self.state),
            Body::WithoutEffect(content) => (&mut **content, &mut self.state),
        }
    }

    /// The content, if it is of this type.
    pub fn get<C: Content>(&self) -> Option<&C> {
        (self.content() as &dyn Any).downcast_ref()
    }

    pub fn action(&self) -> Option<&dyn Action> {
        match &self.body {
            Body::Action(action) => Some(&**action),
            Body::WithoutEffect(_) => None,
        }
    }

    pub(crate) fn acting(&mut self) -> Result<(&mut dyn Action, &State), Failure> {
        match &mut self.body {
            Body::Action(action) => Ok((&mut **action, &self.state)),
            Body::WithoutEffect(_) => Err(Failure::bug("it is not an action")),
        }
    }

    /// The record as it would be stored.
    pub fn stored(&mut self) -> Result<String, Failure> {
        let (content, state) = self.parts();
        content.write_progress(&mut state.progress);
        serde_json::to_string(&**state).map_err(Failure::bug)
    }

    pub fn view(&self, config: &Config) -> View {
        let view = self.action().map(|it| it.view(config)).unwrap_or_default();
        let made = self
            .references()
            .last()
            .filter(|_| self.status() == Status::Done);
        View {
            reference: view.reference.or(made.cloned()),
            ..view
        }
    }

    /// The status in plain words.
    pub fn notice(&self, now: Time) -> &'static str {
        match self.action() {
            _ if self.settled_elsewhere => Status::SettledElsewhere.notice(),
            _ if self.undoing().is_some() && self.status() != Status::Review => UNDOING,
            Some(action) => action.notice(self.shown(now)),
            None => "The task has no result.",
        }
    }

    /// The roles whose limits cover it. `None` when the request's own user decides.
    pub fn able_approvers<'a>(&self, config: &'a Config) -> Option<Vec<&'a ApproverRole>> {
        let roles = self.rules(config).approvers?;
        let exposure = self.action().and_then(Action::exposure);
        Some(exposure.map_or(Vec::new(), |it| it.approvers(roles)))
    }

    /// Fails if it would wait for a decision that nobody may make.
    pub fn check_approvable(&self, config: &Config) -> Result<(), Failure> {
        match self.able_approvers(config) {
            Some(roles) if roles.is_empty() => Err(Failure::forbidden(format!(
                "This {} needs approval, and is above every approver's limit. Do not split it; \
                 hand it to a person.",
                self.kind.name
            ))),
            _ => Ok(()),
        }
    }

    /// Puts what has happened to it into an audit record.
    pub fn describe(&self, from: Status, trace: &Trace) {
        trace.note("requestId", &self.id);
        trace.note("requestedBy", &self.origin.agent);
        trace.note("customer", &self.origin.customer);
        trace.note("from", (self.kind.status_name)(from));
        trace.note("to", self.status_name());
        trace.note("decidedBy", self.decision.as_ref().map(|it| it.decider()));
        self.content().describe(self, trace);
    }

    /// The present step, or its undoing, has taken effect.
    pub(crate) fn complete_step(&mut self, made: &Id, by: &str, now: Time) -> Result<(), Failure> {
        let (steps, step) = (self.action().map_or(1, Action::steps), self.step() + 1);
        let progress = &mut self.progress;
        let Some(undo) = progress.undo.clone() else {
            progress.references.push(made.clone());
            return match step < steps {
                true => self.next_step(by, &format!("Step {step} is done: {made}."), now),
                false => self.move_to(Status::Done, by, None, now),
            };
        };
        progress.references.pop();
        if step > 1 {
            return self.next_step(by, &format!("Step {step} is undone."), now);
        }
        self.move_to(undo.to, by, Some(&undo.why), now)
    }

    /// The present step has had no effect, and will have none. The request ends as `to` once its
    /// earlier steps are undone. If they cannot be, a person is told.
    pub(crate) fn give_up(
        &mut self,
        to: Status,
        by: &str,
        why: Option<&str>,
        now: Time,
    ) -> Result<(), Failure> {
        let Some(made) = self.references().last() else {
            return self.move_to(to, by, why, now);
        };
        let why = why.unwrap_or_default().to_owned();
        let may_undo = self
            .action()
            .is_some_and(|it| it.can_undo() && !it.is_in_doubt());
        if !may_undo || self.undoing().is_some() || to == Status::Invalid {
            return self.hand_to_operator(
                by,
                &format!("{made} must be undone by hand. {why}"),
                now,
            );
        }
        let note = format!("The earlier steps are to be undone. {why}");
        self.progress.undo = Some(crate::state::Undo {
            to,
            why,
            since: now,
        });
        self.next_step(by, &note, now)
    }

    /// Asks an operator, or says why their report does not settle it.
    pub(crate) fn hand_to_operator(
        &mut self,
        by: &str,
        why: &str,
        now: Time,
    ) -> Result<(), Failure> {
        if self.status() != Status::Review {
            return self.move_to(Status::Review, by, Some(why), now);
        }
        self.resolution = None;
        self.remark(by, Some(why), now);
        Ok(())
    }

    fn next_step(&mut self, by: &str, note: &str, now: Time) -> Result<(), Failure> {
        let progress = &mut self.progress;
        (progress.sends, progress.refusal) = (0, None);
        (progress.first_sent_at, progress.lease_until) = (None, None);
        if self.status() != Status::Approved {
            return self.move_to(Status::Approved, by, Some(note), now);
        }
        self.remark(by, Some(note), now);
        Ok(())
    }
}

impl Deref for Record {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Record {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}
