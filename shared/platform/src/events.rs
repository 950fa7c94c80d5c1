//! Notifications for the operator's own systems. They hold no personal data, unless the
//! configuration asks for it.

use crate::Platform;
use async_trait::async_trait;
use atf_domain::{Failure, Origin, Time};
use aws_sdk_sns::types::MessageAttributeValue;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// `decision_needed`, `review_needed` or `ended`.
    pub event: &'static str,
    pub kind: &'static str,
    pub request_id: String,
    pub status: String,
    pub url: String,
    pub at: Time,
    /// The roles that can decide it, or the one that did. None when that is its user or a limit.
    pub roles: Vec<String>,
    #[serde(flatten)]
    pub ids: Option<Ids>,
}

/// What a notifier needs to reach the right person.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ids {
    customer_id: String,
    user_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    case_id: Option<String>,
}

impl From<&Origin> for Ids {
    fn from(origin: &Origin) -> Self {
        Self {
            customer_id: origin.customer.to_string(),
            user_id: origin.user.subject.clone(),
            case_id: origin.case.as_ref().map(ToString::to_string),
        }
    }
}

#[async_trait]
pub trait Events: Send + Sync {
    async fn publish(&self, event: &Event) -> Result<(), Failure>;
}

#[async_trait]
impl Events for Platform {
    async fn publish(&self, event: &Event) -> Result<(), Failure> {
        let attribute = |data_type: &str, value: &str| {
            let attribute = MessageAttributeValue::builder().data_type(data_type);
            attribute.string_value(value).build().map_err(Failure::bug)
        };
        let roles = serde_json::json!(event.roles).to_string();
        self.sns
            .get_or_init(|| aws_sdk_sns::Client::new(&self.sdk))
            .publish()
            .topic_arn(self.wired("ATF_EVENTS_TOPIC")?)
            .message(serde_json::to_string(event).map_err(Failure::bug)?)
            .message_attributes("event", attribute("String", event.event)?)
            .message_attributes("kind", attribute("String", event.kind)?)
            .message_attributes("roles", attribute("String.Array", &roles)?)
            .send()
            .await
            .map_err(Failure::fault)?;
        Ok(())
    }
}
