//! A route that is a tool. Its call is admitted as any tool's is, and then becomes a task.

use crate::creation::KeyLife;
use crate::tasks::Connector;
use crate::tools::{ToolCall, about_arguments};
use crate::{replies, shaping};
use atf_domain::{Failure, Result, config::Route};
use atf_engine::{Phase, Record};
use atf_platform::crypto::{canonical, key_of};
use atf_platform::{Request, Response, ResponseExt, Trace};
use atf_proposals::{contract, envelope::MessageType};
use serde_json::{Value, json};

impl Connector {
    pub(crate) async fn custom_tool(
        &self,
        name: &str,
        request: &Request,
        trace: &Trace,
    ) -> Result<Response> {
        let validate = |route: &Route, arguments: Value| {
            let given = arguments.as_object().cloned().unwrap_or_default();
            contract::task(name, route, &given).map_err(about_arguments)
        };
        let admitted = self.admission.admit_custom(name, request, trace, validate);
        let (call, route, (task, _)) = admitted.await?;
        let same_call = key_of(&[&call.caller().session_key(), name, &canonical(&task)?]);
        let (key, key_lasts) = match call.idempotency_key().filter(|_| route.effect) {
            Some(key) => (key.into(), KeyLife::ForEver),
            None => (same_call, KeyLife::WhileCurrent),
        };
        let asked = ToolCall {
            intent: name,
            task: task.into(),
            key,
            key_lasts,
            wait: None,
        };
        let task = self.request_for_tool(&call, asked).await?;
        let shaped = match task.action() {
            Some(_) => shaping::standing(&replies::standing(&task, call.config())?)?,
            None => {
                let reply = replies::message(&task, MessageType::Progress, call.config())?;
                let Some(result) = reply.result else {
                    return Err(reply.error.map_or_else(|| unanswered(&task), Into::into));
                };
                self.acknowledge(&task).await?;
                trace.note("sources", [&route.recipient]);
                shaping::result(&json!(result), (name, &route), task.moved_at)?
            }
        };
        Ok(Response::text("application/json", shaped))
    }
}

fn unanswered(task: &Record) -> Failure {
    match task.phase() {
        Phase::Running => {
            Failure::unavailable("There is no answer yet. Repeat the same call to get it.", 5)
        }
        _ => Failure::conflict("The call was cancelled."),
    }
}
