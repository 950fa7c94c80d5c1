//! A question that is asked by POST and reserves nothing: an address, free slots, open offers. Its
//! answer may take a moment.

use crate::body;
use crate::failure::surprising;
use crate::lenient::Text;
use crate::listing::Resource;
use crate::session::Session;
use crate::transport::Target;
use atf_domain::{Failure, states::TaskState};
use serde_json::Value;
use std::time::Duration;

const PAUSES_MS: [u64; 5] = [150, 300, 600, 1000, 1000];

pub(super) trait Task: Resource {
    fn state(&self) -> &Text;
}

impl Session<'_> {
    /// The finished task. One that has failed, or is slow, is no answer.
    pub(super) async fn run_task<T: Task>(
        &self,
        target: Target<'_>,
        body: &Value,
    ) -> Result<T, Failure> {
        let api = target.api;
        let reply = self.call(&target, Some(body)).await?;
        if let status @ 400.. = reply.status {
            return Err(surprising(
                api,
                format!("HTTP {status} at {}; check its path", target.path),
            ));
        }
        let mut task: Option<T> = body::receipt(&reply.body);
        let id = task.as_ref().and_then(|it| it.id().id()).or(reply.location);
        let mut pauses = PAUSES_MS.into_iter().map(Duration::from_millis);
        loop {
            // A reply without a state is an answer in itself.
            let state = |task: &T| match task.state().is_given() {
                true => task.state().term(&self.settings(api).states),
                false => TaskState::Done,
            };
            match (task.map(|it| (state(&it), it)), &id, pauses.next()) {
                (Some((TaskState::Done, task)), ..) => return Ok(task),
                (Some((TaskState::Error, _)), ..) => {
                    return Err(surprising(api, "the task failed"));
                }
                (_, None, _) => return Err(surprising(api, "the reply names no task")),
                (_, _, None) => {
                    let message =
                        format!("The {} system has no answer yet. Try again.", api.system());
                    return Err(Failure::unavailable(message, 5));
                }
                (_, Some(id), Some(pause)) => {
                    tokio::time::sleep(pause).await;
                    task = self.look_up(target.clone(), id).await?.found();
                }
            }
        }
    }
}
