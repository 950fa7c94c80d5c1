//! The connector's message, version 1. Requesters and executors both speak it.

pub use atf_engine::EXECUTOR_ROUTE;

use crate::task::TaskStatus;
use atf_domain::refund::Refund;
use atf_domain::{Failure, failure::ErrorBody, text::visible_line};
use atf_platform::crypto::random_id;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub const VERSION: &str = "v1";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum MessageType {
    #[default]
    Request,
    Accept,
    Reject,
    Progress,
    Response,
    Failure,
    Cancel,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Message {
    /// Always "v1".
    pub protocol_version: String,
    pub message_type: MessageType,
    #[schemars(length(max = 128))]
    pub message_id: String,
    #[schemars(length(max = 128))]
    pub correlation_id: String,
    /// A requester's own name for the task. An executor uses the id that it was sent.
    #[schemars(length(max = 128))]
    pub task_id: String,
    /// Must be the agent that the token names. Required on a REQUEST.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128))]
    pub sender_id: Option<String>,
    /// Required on a REQUEST.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128))]
    pub recipient_id: Option<String>,
    /// Required on a REQUEST.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128))]
    pub intent: Option<String>,
    /// The intent's arguments. Required on a REQUEST.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraints: Option<Constraints>,
    /// When left out: the Idempotency-Key header, or else the intent and `task_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256))]
    pub idempotency_key: Option<String>,
    /// The task that an executor is working on while it delegates.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128))]
    pub parent_task_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128))]
    pub agent_run_id: Option<String>,
    /// Sent to an executor, which returns it with each later message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<TaskStatus>,
    /// On a RESPONSE.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Map<String, Value>>,
    /// On a REJECT or FAILURE.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorBody>,
    /// The connector's id for the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// Where a person decides. The link grants nothing by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_url: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Constraints {
    /// How long to wait for the reply, such as "10s" or "500ms". At most 20 s are waited.
    #[schemars(length(max = 40))]
    pub deadline: Option<String>,
}

impl Message {
    pub fn new(message_type: MessageType, correlation_id: &str, task_id: &str) -> Self {
        Self {
            protocol_version: VERSION.into(),
            message_type,
            message_id: format!("m-{}", random_id()),
            correlation_id: correlation_id.into(),
            task_id: task_id.into(),
            ..Self::default()
        }
    }

    pub fn with_result(mut self, result: Value) -> Self {
        self.result = result.as_object().cloned();
        self
    }

    pub fn with_error(mut self, failure: &Failure) -> Self {
        self.error = Some(failure.body(&self.correlation_id));
        self
    }

    /// Whether it names this sender, or none.
    pub fn may_be_from(&self, agent: &str) -> bool {
        self.sender_id.as_ref().is_none_or(|sender| sender == agent)
    }

    /// What an audit record says of a message.
    pub fn outline(&self, direction: &str) -> Value {
        json!({
            "direction": direction,
            "messageType": self.message_type,
            "messageId": visible_line(&self.message_id, 128),
            "taskId": visible_line(&self.task_id, 128),
            "sender": self.sender_id.as_deref().map(|id| visible_line(id, 128)),
            "recipient": self.recipient_id.as_deref().map(|id| visible_line(id, 128)),
            "status": self.status,
        })
    }

    pub fn reply(&self, message_type: MessageType) -> Self {
        Self {
            sender_id: self.recipient_id.clone(),
            recipient_id: self.sender_id.clone(),
            ..Self::new(message_type, &self.correlation_id, &self.task_id)
        }
    }
}

/// The `result` of `process_refund`.
pub fn refund_result(refund: &Refund) -> Value {
    let amount = refund.amount;
    json!({"refund_id": refund.id, "amount": amount.number(), "currency": amount.currency()})
}
