//! One deployed stack, as a function or the command line sees it.

use crate::crypto::SecretValue;
use crate::snapshot::Snapshot;
use crate::store::DynamoStore;
use crate::{clock, locked, trace};
use atf_domain::Failure;
use aws_types::SdkConfig;
use serde_json::{Map, Value, json};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
pub enum Table {
    Control,
    Admission,
    Drafts,
    Tasks,
    Executions,
    Totals,
}

impl Table {
    pub fn variable(self) -> String {
        format!("ATF_{}_TABLE", self.to_string().to_uppercase())
    }
}

/// Clients are built on first use, so a function pays only for the services that it calls.
pub struct Platform {
    pub(crate) sdk: SdkConfig,
    /// The template's `ATF_*` variables. A function is told only of what its role may use.
    wiring: HashMap<String, String>,
    pub(crate) dynamo: aws_sdk_dynamodb::Client,
    pub(crate) snapshot: Mutex<Option<Arc<Snapshot>>>,
    /// By name, each with when it was read.
    pub(crate) secrets: tokio::sync::Mutex<HashMap<&'static str, (Instant, SecretValue)>>,
    pub(crate) secrets_manager: OnceLock<aws_sdk_secretsmanager::Client>,
    pub(crate) lambda: OnceLock<aws_sdk_lambda::Client>,
    pub(crate) sfn: OnceLock<aws_sdk_sfn::Client>,
    pub(crate) sns: OnceLock<aws_sdk_sns::Client>,
    /// Outside a function, lines for the log group wait here for the command to deliver them.
    undelivered: Option<Mutex<Vec<Value>>>,
}

impl Platform {
    /// A platform lives as long as its process.
    pub fn new(sdk: SdkConfig, wiring: HashMap<String, String>) -> &'static Self {
        Self::leak(sdk, wiring, Some(Mutex::default()))
    }

    fn leak(
        sdk: SdkConfig,
        wiring: HashMap<String, String>,
        undelivered: Option<Mutex<Vec<Value>>>,
    ) -> &'static Self {
        Box::leak(Box::new(Self {
            dynamo: aws_sdk_dynamodb::Client::new(&sdk),
            sdk,
            wiring,
            snapshot: Mutex::default(),
            secrets: Default::default(),
            secrets_manager: OnceLock::new(),
            lambda: OnceLock::new(),
            sfn: OnceLock::new(),
            sns: OnceLock::new(),
            undelivered,
        }))
    }

    /// As a Lambda function finds it.
    pub(crate) fn from_environment() -> Result<&'static Self, crate::https::BuildError> {
        let sdk = crate::aws::from_environment()?;
        let wiring = std::env::vars().filter(|(name, _)| name.starts_with("ATF_"));
        Ok(Self::leak(sdk, wiring.collect(), None))
    }

    pub fn stack(&self) -> &str {
        self.wired("ATF_STACK").unwrap_or_default()
    }

    pub(crate) fn wired(&self, variable: &str) -> Result<&str, Failure> {
        let value = self.wiring.get(variable).map(String::as_str);
        value.ok_or_else(|| Failure::bug(format!("{variable} is not set")))
    }

    /// Writes a line of this type to the stack's log group.
    pub fn log(&self, line_type: &str, fields: Value) {
        let heading = [
            ("type", json!(line_type)),
            ("at", json!(clock::sortable(clock::now()))),
            ("Stack", json!(self.stack())),
        ];
        let mut line = Map::from_iter(heading.map(|(name, value)| (name.into(), value)));
        if let Value::Object(fields) = fields {
            line.extend(fields);
        }
        if let Some(lines) = &self.undelivered {
            locked(lines).push(line.into());
        } else if let Err(error) = trace::print(&line.into()) {
            tracing::error!(%error, line_type, "a line was not logged");
        }
    }

    pub fn take_undelivered(&self) -> Vec<Value> {
        let lines = self.undelivered.as_ref();
        lines.map_or(Vec::new(), |it| std::mem::take(&mut locked(it)))
    }

    pub fn table(&self, table: Table) -> Result<DynamoStore, Failure> {
        let name = self.wired(&table.variable())?;
        Ok(DynamoStore::new(self.dynamo.clone(), name))
    }
}
