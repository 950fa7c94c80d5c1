//! Asking an action's look-up route what became of it.

use super::CustomAction;
use crate::envelope::{Message, MessageType};
use crate::task::{self, Authority};
use atf_domain::text::{fold, visible_line};
use atf_domain::{Failure, Result, config::Route};
use atf_engine::Context;
use atf_platform::crypto::random_id;
use atf_registry::MAX_BUDGET;
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Finding {
    /// With its result, if the look-up has one.
    Done(Option<Value>),
    Pending,
    Failed(String),
    NotFound,
    /// It gave no usable answer.
    Unknown,
}

/// An error means that nothing was found out.
pub(super) async fn ask(
    cx: &Context<'_>,
    action: &CustomAction,
    (intent, route): (&str, &Route),
) -> Result<Finding> {
    let (request, customer) = (cx.request, &cx.request.origin.customer);
    // A new id each time, so that no executor answers with what it has cached for the last.
    let id = format!("lk-{}", random_id());
    let task =
        json!({"task_id": request.id, "intent": action.task.intent, "customer_id": customer});
    let question = task::message(cx, (&id, intent, route), task, &Authority::Read).await?;
    cx.trace.append("messages", question.outline("sent"));
    let reply = task::read(
        cx.services
            .look_up(route, &json!(question), cx.trace)
            .await?,
    )?;
    let reply = reply
        .ok()
        .inspect(|it| cx.trace.append("messages", it.outline("received")));
    let is_answer = |it: &Message| {
        it.message_type == MessageType::Response
            && it.task_id == id
            && it.may_be_from(&route.recipient)
    };
    let answer = json!(reply.filter(is_answer).and_then(|it| it.result));
    let is_ours = answer.get("task_id").is_none_or(|it| *it == request.id)
        && !crate::contract::names_another(&answer, customer);
    let finding = read(&answer).filter(|_| is_ours);
    finding
        .ok_or_else(|| Failure::fault(format!("the answer of {intent} does not fit the contract")))
}

fn read(answer: &Value) -> Option<Finding> {
    let result = answer.get("result").filter(|it| it.is_object());
    let reason = answer.get("reason").and_then(Value::as_str);
    Some(match fold(answer.get("status")?.as_str()?).as_str() {
        "done" => Finding::Done(
            result
                .filter(|it| it.to_string().len() <= MAX_BUDGET)
                .cloned(),
        ),
        "pending" => Finding::Pending,
        "failed" => Finding::Failed(visible_line(
            reason.unwrap_or("It was not carried out."),
            200,
        )),
        "notfound" => Finding::NotFound,
        _ => return None,
    })
}
