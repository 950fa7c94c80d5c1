//! Counters of calls, which many instances raise without reading them first.

use super::Key;
use super::dynamo::{DynamoStore, fault, key_attributes};
use atf_domain::{Failure, Time};
use aws_sdk_dynamodb::config::{Builder, retry::RetryConfig};
use aws_sdk_dynamodb::operation::update_item::UpdateItemError;
use aws_sdk_dynamodb::types::{AttributeValue::N, ReturnValuesOnConditionCheckFailure};

/// What one write adds to each of an item's counters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Take {
    pub calls: u32,
    /// How many of them are kept for later.
    pub spare: u32,
    /// How many that an earlier write kept for later have been used since.
    pub spent: u32,
}

impl Take {
    pub const SINGLE: Self = Self {
        calls: 1,
        spare: 0,
        spent: 0,
    };

    pub fn is_single(self) -> bool {
        self == Self::SINGLE
    }
}

/// The most that a counter may hold.
pub struct Limit<'a> {
    pub counter: &'a str,
    pub calls: u32,
    pub spare: u32,
}

impl DynamoStore {
    /// Adds to each of an item's counters, or to none. If that would pass a limit, it gives the
    /// position of a counter that is full, or else the first. A retry may count twice, so only
    /// a single call is retried.
    pub async fn count(
        &self,
        key: &Key,
        take: Take,
        limits: &[Limit<'_>],
        forget_at: Time,
    ) -> Result<Option<usize>, Failure> {
        let (calls, spare) = (
            take.calls.into(),
            i64::from(take.spare) - i64::from(take.spent),
        );
        let mut update = self
            .client
            .update_item()
            .table_name(&self.table)
            .set_key(Some(key_attributes(key)))
            .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld)
            .expression_attribute_names("#ttl", "ttl")
            .expression_attribute_values(":ttl", N(forget_at.timestamp().to_string()));
        let (mut additions, mut conditions) = (Vec::new(), Vec::new());
        for (n, limit) in limits.iter().enumerate() {
            let of_calls = (limit.counter.into(), "calls", calls, limit.calls);
            let of_spare = (
                format!("spare#{}", limit.counter),
                "spare",
                spare,
                limit.spare,
            );
            for (attribute, kind, added, most) in [of_calls, of_spare] {
                let name = format!("{kind}{n}");
                if added != 0 {
                    additions.push(format!("#{name} :{kind}"));
                    update = update
                        .expression_attribute_names(format!("#{name}"), attribute)
                        .expression_attribute_values(format!(":{kind}"), N(added.to_string()));
                }
                if added > 0 {
                    let room = i64::from(most) - added;
                    if room < 0 {
                        return Ok(Some(n));
                    }
                    conditions.push(format!(
                        "(attribute_not_exists(#{name}) OR #{name} <= :{name})"
                    ));
                    update =
                        update.expression_attribute_values(format!(":{name}"), N(room.to_string()));
                }
            }
        }
        let update = update
            .update_expression(format!("SET #ttl = :ttl ADD {}", additions.join(", ")))
            .condition_expression(conditions.join(" AND "))
            .customize();
        let update = match take.is_single() {
            true => update,
            false => update.config_override(Builder::new().retry_config(RetryConfig::disabled())),
        };
        match update
            .send()
            .await
            .map_err(|error| error.into_service_error())
        {
            Ok(_) => Ok(None),
            Err(UpdateItemError::ConditionalCheckFailedException(refused)) => {
                let used = |name: &str| refused.item()?.get(name)?.as_n().ok()?.parse::<u32>().ok();
                let is_full = |limit: &Limit| used(limit.counter) >= Some(limit.calls);
                Ok(Some(limits.iter().position(is_full).unwrap_or_default()))
            }
            Err(error) => Err(fault(error)),
        }
    }
}
