//! Applying an operator's policies: when a request is proposed, and again before each send. They
//! can refuse it or put it to a person, and nothing else.

use crate::{Recheck, Record, Repository, recent::Recent};
use atf_domain::config::{Config, Policy, PolicyMode};
use atf_domain::{Decimal, Failure, Money, Result, text::visible_line};
use atf_platform::{Trace, store::Write};
use derive_more::{Deref, From};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

const FORBIDDEN: &str = "The operator's rules do not allow this request.";
const NEEDS_PERSON: &str = "The operator's rules call for a person's decision.";
const UNDECIDABLE: &str = "One of the operator's rules could not be applied to this request.";

#[derive(Clone, Debug, PartialEq, From)]
pub enum Value {
    Flag(bool),
    Whole(i64),
    Decimal(Decimal),
    Text(String),
    Set(BTreeSet<String>),
    Record(Facts),
    /// The request has this fact, and nobody knows it. A policy that reads it fails.
    Unknown,
}

/// What policies are told of a request.
#[derive(Clone, Debug, Default, PartialEq, Deref)]
pub struct Facts(BTreeMap<String, Value>);

impl Facts {
    pub fn with(self, name: &str, value: impl Into<Value>) -> Self {
        self.with_known(name, Some(value))
    }

    pub fn with_known(mut self, name: &str, value: Option<impl Into<Value>>) -> Self {
        let value = value.map_or(Value::Unknown, Into::into);
        self.0.insert(name.into(), value);
        self
    }

    pub fn with_amount(self, money: Option<Money>) -> Self {
        let facts = self.with_known("amount", money.map(Money::amount));
        facts.with_known("currency", money.map(|it| it.currency().to_string()))
    }
}

pub struct Query<'a> {
    pub agent: &'a str,
    pub tool: &'a str,
    pub customer: &'a str,
    pub facts: &'a Facts,
}

/// A policy that forbids a query, or that could not be evaluated on it.
#[derive(Debug, PartialEq)]
pub struct Objection {
    pub id: String,
    pub message: Option<String>,
    pub error: Option<String>,
}

/// Stands for Cedar, which functions that evaluate nothing do not link.
pub trait Evaluator {
    fn objections(&self, policies: &str, query: &Query) -> Vec<Objection>;
}

impl Objection {
    /// A policy's message is untrue of a request that it could not judge.
    fn words<'a>(&'a self, usual: &'a str) -> &'a str {
        match self.error {
            Some(_) => UNDECIDABLE,
            None => self.message.as_deref().unwrap_or(usual),
        }
    }
}

impl Repository {
    /// Fails if a policy forbids a request that is about to be stored.
    pub async fn check_policies(
        &self,
        record: &Record,
        config: &Config,
        trace: &Trace,
    ) -> Result<()> {
        let Some((facts, _)) = self.facts(record, &config.policy).await? else {
            return Ok(());
        };
        let Some(objection) = self.objection(record, facts, false, (&config.policy, trace))? else {
            return Ok(());
        };
        let words = objection.words(FORBIDDEN);
        let stop = if words.ends_with(['.', '!', '?']) {
            ""
        } else {
            "."
        };
        let message = format!("{words}{stop} Do not retry it, split it or ask in other words.");
        Err(Failure::forbidden(message).because(format!("forbidden by policy {}", objection.id)))
    }

    /// The writes for the claim's transaction, or what speaks against sending.
    pub(crate) async fn recheck_policies(
        &self,
        record: &Record,
        config: &Config,
        trace: &Trace,
    ) -> Result<Result<Vec<Write>, Recheck>> {
        let Some((facts, writes)) = self.facts(record, &config.policy).await? else {
            return Ok(Ok(Vec::new()));
        };
        let objection = |it| self.objection(record, facts.clone(), it, (&config.policy, trace));
        if let Some(objection) = objection(false)? {
            return Ok(Err(Recheck::Changed(objection.words(FORBIDDEN).into())));
        }
        if record.decided_by().is_none()
            && let Some(objection) = objection(true)?
        {
            return Ok(Err(Recheck::NeedsPerson(
                objection.words(NEEDS_PERSON).into(),
            )));
        }
        Ok(Ok(writes))
    }

    /// `None` where there is nothing to judge.
    async fn facts(&self, record: &Record, policy: &Policy) -> Result<Option<(Facts, Vec<Write>)>> {
        let Some(action) = record.action().filter(|_| !policy.cedar.is_empty()) else {
            return Ok(None);
        };
        let claim = |all: Facts, name: &String| {
            all.with_known(name, record.origin.claims.get(name).cloned())
        };
        let claims = policy.claims.iter().fold(Facts::default(), claim);
        let facts = action.facts(self.now()).with("claims", claims);
        // A policy that spells the name in some other way finds nothing, and so denies.
        let recent = match policy.cedar.contains("recent") {
            true => self.recent(record, &facts).await,
            false => Ok(Recent::default()),
        };
        let (recent, writes) = match policy.mode {
            PolicyMode::Enforce => recent.map(|it| (it.facts, it.writes))?,
            PolicyMode::Log => (recent.ok().and_then(|it| it.facts), Vec::new()),
        };
        Ok(Some((facts.with_known("recent", recent), writes)))
    }

    /// Audits every objection, and gives the first if it is to be enforced.
    fn objection(
        &self,
        record: &Record,
        facts: Facts,
        automatic: bool,
        (policy, trace): (&Policy, &Trace),
    ) -> Result<Option<Objection>> {
        let evaluator = self.evaluator.as_ref();
        let evaluator = evaluator.ok_or_else(|| Failure::bug("it cannot evaluate policies"))?;
        let query = Query {
            agent: &record.origin.agent,
            tool: record.tool(),
            customer: record.origin.customer.as_str(),
            facts: &facts.with("automatic", automatic),
        };
        let mut objections = evaluator.objections(&policy.cedar, &query);
        objections.sort_by_key(|it| it.error.is_some());
        for Objection { id, error, .. } in &objections {
            let forbids = if automatic { "automatic" } else { "request" };
            let error = error.as_deref().map(|it| visible_line(it, 300));
            let entry = json!({"id": id, "mode": policy.mode, "forbids": forbids, "error": error});
            trace.append("policies", entry);
        }
        let is_enforced = policy.mode == PolicyMode::Enforce;
        Ok(objections.into_iter().next().filter(|_| is_enforced))
    }
}
