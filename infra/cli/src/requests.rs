//! `atf requests`. It only reads: deciding takes a person at the console.

use crate::deployment::Target;
use crate::output::{Negative, Output, plain, table};
use anyhow::{Result, bail};
use atf_domain::{CustomerId, Id, text::fold};
use atf_proposals::{Book, Kind, Record, Shelf, task::Task};
use futures::future::try_join_all;
use serde_json::{Value, json};
use strum::IntoEnumIterator;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List requests, newest first
    List(Filter),
    /// Show one request with its history
    Show { id: Id },
}

#[derive(clap::Args)]
pub struct Filter {
    /// Such as awaiting_approval, needs_review or escalated
    #[arg(long)]
    status: Option<String>,
    /// Only among this customer's newest requests
    #[arg(long)]
    customer: Option<Id>,
    #[arg(long, default_value_t = 25, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
}

impl Command {
    pub async fn run(self, target: &Target, out: Output) -> Result<()> {
        let platform = target.open().await?.platform;
        let (drafts, tasks) = (Book::drafts(platform)?, Book::tasks(platform)?);
        match self {
            Self::Show { id } if id.as_str().starts_with(Task::PREFIX) => {
                show(&tasks, id.as_str(), out).await
            }
            Self::Show { id } => show(&drafts, id.as_str(), out).await,
            Self::List(filter) => {
                let (drafts, tasks) = tokio::try_join!(filter.rows(&drafts), filter.rows(&tasks))?;
                if drafts.is_none() && tasks.is_none() {
                    bail!(Negative(
                        "no request has such a status; try awaiting_approval".into()
                    ));
                }
                let mut rows: Vec<_> = drafts.into_iter().chain(tasks).flatten().collect();
                rows.sort_by_key(|row| std::cmp::Reverse(row.get("created").map(plain)));
                rows.truncate(filter.limit.into());
                out.rows(
                    &["id", "status", "created", "customer", "agent", "summary"],
                    &rows,
                )
            }
        }
    }
}

impl Filter {
    /// `None` if this kind of request has no such status.
    async fn rows<K: Kind>(&self, book: &Book<K>) -> Result<Option<Vec<Value>>> {
        let named = |status: K::Status| {
            self.status
                .as_ref()
                .is_none_or(|name| fold(name) == fold(&status.to_string()))
        };
        let statuses: Vec<_> = K::Status::iter()
            .filter(|s| named(*s) || named(K::outcome(*s)))
            .collect();
        let customer = self.customer.clone().map(CustomerId);
        let shelves = match &customer {
            Some(customer) => vec![Shelf::OfCustomer(customer)],
            None => statuses.iter().copied().map(Shelf::InStatus).collect(),
        };
        let lists = try_join_all(
            shelves
                .into_iter()
                .map(|shelf| book.list(shelf, None, self.limit.into())),
        )
        .await?;
        let rows = lists
            .iter()
            .flatten()
            .filter(|record| statuses.contains(&record.status()))
            .map(row);
        Ok((!statuses.is_empty()).then(|| rows.collect()))
    }
}

fn row<K: Kind>(record: &Record<K>) -> Value {
    let origin = record.origin();
    json!({
        "id": record.id,
        "status": record.status().to_string().to_lowercase(),
        "created": atf_platform::clock::sortable(record.created_at),
        "customer": origin.customer,
        "agent": origin.agent,
        "user": origin.user.label(),
        "summary": record.content.summary(),
        "reason": record.reason,
        "digest": record.digest,
        "correlationId": origin.correlation_id,
        "execution": record.execution(),
    })
}

async fn show<K: Kind>(book: &Book<K>, id: &str, out: Output) -> Result<()> {
    let record = book
        .load(id)
        .await?
        .ok_or_else(|| Negative(format!("there is no request {id}")))?;
    let history: Vec<_> = book
        .history(id)
        .await?
        .iter()
        .map(|entry| json!(entry))
        .collect();
    let mut fields = row(&record).as_object().cloned().unwrap_or_default();
    let progress = json!(record.progress)
        .as_object()
        .cloned()
        .unwrap_or_default();
    fields.extend(progress.into_iter().filter(|(name, _)| {
        ["orderId", "refund", "sends", "reservation"].contains(&name.as_str())
    }));
    fields.retain(|_, value| !value.is_null());
    let lines: String = fields
        .iter()
        .map(|(name, value)| format!("{name:<14} {}\n", plain(value)))
        .collect();
    let text = format!(
        "{lines}\n{}",
        table(&["at", "status", "by", "note"], &history)
    );
    fields.insert("history".into(), history.into());
    out.say(text, &fields)
}
