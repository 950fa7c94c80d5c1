//! The store on DynamoDB. An item is `pk`, `sk`, `version`, `body` and its index attributes.

use super::{ABSENT, Commit, Cursor, Hit, Index, Key, Search, Store, Stored, Write};
use async_trait::async_trait;
use atf_domain::Failure;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::error::ProvideErrorMetadata;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::AttributeValue::{self, N, S};
use aws_sdk_dynamodb::types::{Delete, Put, TransactWriteItem};
use std::{collections::HashMap, error::Error};

pub(super) type Item = HashMap<String, AttributeValue>;

const RACES: [&str; 2] = ["ConditionalCheckFailed", "TransactionConflict"];
/// The codes of errors, and the last two of a transaction's items.
const THROTTLES: [&str; 5] = [
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "ThrottlingException",
    "ProvisionedThroughputExceeded",
    "ThrottlingError",
];

/// The source of a failure where DynamoDB has refused a call, and its retries, for their rate.
#[derive(Debug, thiserror::Error)]
#[error("a table is throttled")]
pub(crate) struct Throttled(#[source] pub Box<dyn Error + Send + Sync>);

#[derive(Clone)]
pub struct DynamoStore {
    pub(super) client: Client,
    pub(super) table: String,
}

impl DynamoStore {
    pub(crate) fn new(client: Client, table: &str) -> Self {
        Self {
            client,
            table: table.to_owned(),
        }
    }

    async fn put(&self, write: &Write, body: &str) -> Result<Commit, Failure> {
        let (condition, values) = condition(write);
        let put = self
            .client
            .put_item()
            .table_name(&self.table)
            .set_item(Some(item(write, body)))
            .set_condition_expression(condition)
            .set_expression_attribute_values(values);
        match put.send().await.map_err(|error| error.into_service_error()) {
            Ok(_) => Ok(Commit::Done),
            Err(error) if error.is_conditional_check_failed_exception() => Ok(Commit::Conflict),
            Err(error) if error.is_transaction_conflict_exception() => Ok(Commit::Conflict),
            Err(error) => Err(fault(error)),
        }
    }

    fn part(&self, write: &Write) -> Result<TransactWriteItem, Failure> {
        let (condition, values) = condition(write);
        let Some(body) = &write.body else {
            let delete = Delete::builder()
                .table_name(&self.table)
                .set_key(Some(key_attributes(&write.key)))
                .set_condition_expression(condition)
                .set_expression_attribute_values(values)
                .build()
                .map_err(Failure::bug)?;
            return Ok(TransactWriteItem::builder().delete(delete).build());
        };
        let put = Put::builder()
            .table_name(&self.table)
            .set_item(Some(item(write, body)))
            .set_condition_expression(condition)
            .set_expression_attribute_values(values)
            .build()
            .map_err(Failure::bug)?;
        Ok(TransactWriteItem::builder().put(put).build())
    }
}

#[async_trait]
impl Store for DynamoStore {
    async fn get(&self, key: &Key) -> Result<Option<Stored>, Failure> {
        let get = self
            .client
            .get_item()
            .table_name(&self.table)
            .consistent_read(true);
        let found = get
            .set_key(Some(key_attributes(key)))
            .send()
            .await
            .map_err(fault)?;
        found.item.map(stored_from).transpose()
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<Commit, Failure> {
        if let [write] = writes.as_slice()
            && let Some(body) = &write.body
        {
            return self.put(write, body).await;
        }
        let parts = writes
            .iter()
            .map(|write| self.part(write))
            .collect::<Result<_, _>>()?;
        let transaction = self
            .client
            .transact_write_items()
            .set_transact_items(Some(parts));
        match transaction
            .send()
            .await
            .map_err(|error| error.into_service_error())
        {
            Ok(_) => Ok(Commit::Done),
            Err(error) if is_cancelled_for(&error, &RACES) => Ok(Commit::Conflict),
            Err(error) if is_cancelled_for(&error, &THROTTLES) => {
                Err(Failure::fault(Throttled(error.into())))
            }
            Err(error) => Err(fault(error)),
        }
    }

    async fn range(&self, partition: &str, prefix: &str) -> Result<Vec<Stored>, Failure> {
        let query = self
            .client
            .query()
            .table_name(&self.table)
            .consistent_read(true)
            .expression_attribute_values(":pk", S(partition.into()));
        // DynamoDB takes no empty string in a key's condition.
        let query = match prefix {
            "" => query.key_condition_expression("pk = :pk"),
            _ => query
                .key_condition_expression("pk = :pk AND begins_with(sk, :prefix)")
                .expression_attribute_values(":prefix", S(prefix.into())),
        };
        let items = query.into_paginator().items().send().try_collect().await;
        items.map_err(fault)?.into_iter().map(stored_from).collect()
    }

    async fn search(&self, search: Search) -> Result<Vec<Hit>, Failure> {
        let (partition, position) = attributes(search.index);
        let (relation, start) = match search.from {
            Cursor::Latest => ('<', "~".into()),
            Cursor::Before(start) => ('<', start),
            Cursor::After(start) => ('>', start),
        };
        let condition = format!("#partition = :partition AND #position {relation} :start");
        let query = self
            .client
            .query()
            .table_name(&self.table)
            .index_name(search.index.to_string())
            .key_condition_expression(condition)
            .expression_attribute_names("#partition", partition)
            .expression_attribute_names("#position", position)
            .expression_attribute_values(":partition", S(search.partition))
            .expression_attribute_values(":start", S(start))
            .scan_index_forward(relation == '>')
            .limit(i32::try_from(search.limit).unwrap_or(i32::MAX));
        let items = query.send().await.map_err(fault)?.items.unwrap_or_default();
        let hit = |mut item: Item| {
            Ok(Hit {
                position: take(&mut item, position)?,
                key: take_key(&mut item)?,
            })
        };
        items.into_iter().map(hit).collect()
    }
}

pub(crate) fn fault(error: impl ProvideErrorMetadata + Error + Send + Sync + 'static) -> Failure {
    match error.code().is_some_and(|code| THROTTLES.contains(&code)) {
        true => Failure::fault(Throttled(error.into())),
        false => Failure::fault(error),
    }
}

fn is_cancelled_for(error: &TransactWriteItemsError, reasons: &[&str]) -> bool {
    let TransactWriteItemsError::TransactionCanceledException(cancelled) = error else {
        return false;
    };
    let mut codes = cancelled
        .cancellation_reasons()
        .iter()
        .filter_map(|reason| reason.code());
    codes.any(|code| reasons.contains(&code))
}

fn attributes(index: Index) -> (&'static str, &'static str) {
    match index {
        Index::Due => ("dueShard", "dueAt"),
        Index::Status => ("status", "created"),
        Index::Inbox => ("inbox", "created"),
        Index::Customer => ("customer", "created"),
    }
}

fn condition(write: &Write) -> (Option<String>, Option<Item>) {
    match write.expected {
        None => (None, None),
        Some(ABSENT) => (Some("attribute_not_exists(pk)".into()), None),
        Some(seen) => (
            Some("version = :seen".into()),
            Some([(":seen".into(), N(seen.to_string()))].into()),
        ),
    }
}

fn item(write: &Write, body: &str) -> Item {
    let mut item = key_attributes(&write.key);
    let version = write.expected.unwrap_or(ABSENT) + 1;
    item.insert("version".into(), N(version.to_string()));
    item.insert("body".into(), S(body.into()));
    for listing in &write.listings {
        let (partition, position) = attributes(listing.index);
        item.insert(partition.into(), S(listing.partition.clone()));
        item.insert(position.into(), S(listing.position.clone()));
    }
    if let Some(time) = write.forget_at {
        item.insert("ttl".into(), N(time.timestamp().to_string()));
    }
    item
}

pub(crate) fn key_attributes(key: &Key) -> Item {
    [
        ("pk".into(), S(key.partition.clone())),
        ("sk".into(), S(key.sort.clone())),
    ]
    .into()
}

pub(crate) fn stored_from(mut item: Item) -> Result<Stored, Failure> {
    Ok(Stored {
        key: take_key(&mut item)?,
        version: take(&mut item, "version")?
            .parse::<u64>()
            .map_err(Failure::bug)?,
        body: take(&mut item, "body")?,
    })
}

pub(super) fn take_key(item: &mut Item) -> Result<Key, Failure> {
    Ok(Key::new(take(item, "pk")?, take(item, "sk")?))
}

fn take(item: &mut Item, name: &str) -> Result<String, Failure> {
    match item.remove(name) {
        Some(S(text) | N(text)) => Ok(text),
        _ => Err(Failure::bug(format!("a stored item has no `{name}`"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use aws_sdk_dynamodb::types::{CancellationReason, error::TransactionCanceledException};

    fn cancelled(code: &str) -> TransactWriteItemsError {
        let reason = |code| CancellationReason::builder().code(code).build();
        let error = TransactionCanceledException::builder()
            .cancellation_reasons(reason("None"))
            .cancellation_reasons(reason(code));
        TransactWriteItemsError::TransactionCanceledException(error.build())
    }

    #[test]
    fn a_transaction_conflict_is_a_race_and_throttling_is_not() {
        let judged =
            |code| [&RACES[..], &THROTTLES].map(|it| is_cancelled_for(&cancelled(code), it));
        assert_eq!(judged("TransactionConflict"), [true, false]);
        assert_eq!(judged("ConditionalCheckFailed"), [true, false]);
        assert_eq!(judged("ThrottlingError"), [false, true]);
    }

    #[test]
    fn time_to_live_is_written_in_seconds() {
        let write = Write::put(Key::single("a"), ABSENT, &())
            .unwrap()
            .forgotten_at("2026-01-01T00:00:00Z".parse().unwrap());
        assert_eq!(item(&write, "")["ttl"], N("1767225600".into()));
    }
}
