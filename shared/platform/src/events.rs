//! Notifications for the operator's own systems. They hold ids and a link, and no personal data.

use crate::Platform;
use async_trait::async_trait;
use atf_domain::{Failure, Time};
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
}

#[async_trait]
pub trait Events: Send + Sync {
    async fn publish(&self, event: &Event) -> Result<(), Failure>;
}

#[async_trait]
impl Events for Platform {
    async fn publish(&self, event: &Event) -> Result<(), Failure> {
        let name = MessageAttributeValue::builder()
            .data_type("String")
            .string_value(event.event);
        self.sns
            .get_or_init(|| aws_sdk_sns::Client::new(&self.sdk))
            .publish()
            .topic_arn(self.wired("ATF_EVENTS_TOPIC")?)
            .message(serde_json::to_string(event).map_err(Failure::bug)?)
            .message_attributes("event", name.build().map_err(Failure::bug)?)
            .send()
            .await
            .map_err(Failure::fault)?;
        Ok(())
    }
}
