//! What a question stores.

use crate::refund::{self, Refund};
use crate::task::accounts::AgentAccount;
use crate::task::{Delegated, Task};
use async_trait::async_trait;
use atf_domain::Failure;
use atf_engine::{Content, Kind, Phase, Progress, Reader, Record, State};
use atf_platform::Trace;
use atf_platform::store::{Store, Write};
use serde::{Deserialize, Serialize};
use std::any::Any;

/// It shares a refund's ids, table, workflow and status names.
pub const KIND: Kind = Kind {
    name: "question",
    recognizes: |content| !(refund::KIND.recognizes)(content),
    ..refund::KIND
};

pub const READER: Reader = Reader::without_effect::<Question>(&KIND);

#[derive(Serialize, Deserialize)]
pub struct Question(pub Task);

#[async_trait(?Send)]
impl Content for Question {
    fn summary(&self) -> String {
        format!("Ask {} to {}.", self.0.recipient, self.0.intent)
    }

    fn read_progress(&mut self, progress: &Progress) -> Result<(), Failure> {
        progress.read().map(|read| self.0.dispatch = read)
    }

    fn write_progress(&self, progress: &mut Progress) {
        progress.write(&self.0.dispatch);
    }

    async fn side_writes(
        &mut self,
        store: &dyn Store,
        task: &State,
    ) -> Result<Vec<Write>, Failure> {
        if task.phase() == Phase::Running || !std::mem::take(&mut self.0.dispatch.counted) {
            return Ok(Vec::new());
        }
        let mut agent = AgentAccount::of(store, &task.origin).await?;
        agent.unfinished.remove(&task.id);
        Ok(vec![agent.write()?])
    }

    fn describe(&self, request: &State, trace: &Trace) {
        self.0.describe(request, trace);
    }
}

impl Delegated for Question {
    fn task(&self) -> &Task {
        &self.0
    }

    fn task_mut(&mut self) -> &mut Task {
        &mut self.0
    }
}

/// The task in a question or a refund.
pub fn delegated(record: &Record) -> Result<&Task, Failure> {
    let task = (record.get().map(Question::task)).or(record.get().map(Refund::task));
    task.ok_or_else(|| Failure::not_found("task"))
}

pub fn delegated_mut(record: &mut Record) -> Result<(&mut dyn Delegated, &mut State), Failure> {
    let is_question = record.get::<Question>().is_some();
    let (content, state) = record.parts();
    let content: &mut dyn Any = content;
    let task = match is_question {
        true => content
            .downcast_mut()
            .map(|it: &mut Question| it as &mut dyn Delegated),
        false => content
            .downcast_mut()
            .map(|it: &mut Refund| it as &mut dyn Delegated),
    };
    Ok((task.ok_or_else(|| Failure::not_found("task"))?, state))
}
