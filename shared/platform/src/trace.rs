//! What is known about the call in progress. It becomes the call's one audit record, a JSON line
//! that also carries its metrics in CloudWatch's embedded format. An effect outside the facade gets
//! a record of its own beforehand, since the call may not live to write its last one.

use crate::{clock, locked, store::Throttled};
use atf_domain::{
    Category, Failure, Time,
    text::{escape_invisible, visible_line},
};
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Beyond this many, a list in the record is counted and no longer extended.
const MAX_ENTRIES: usize = 100;
/// The fields that say whose request an attempt is for.
const SUBJECT: [&str; 5] = [
    "requestId",
    "customer",
    "requestedBy",
    "requestedFor",
    "requestedWith",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Metric {
    Calls,
    Denials,
    Failures,
    UpstreamCalls,
    NeedsReview,
    Escalations,
    BreakerOpen,
    SweeperRuns,
    SweeperRepairs,
    RetentionRuns,
    TableThrottles,
    LongestUnsent,
    LongestInReview,
}

impl Metric {
    fn unit(self) -> &'static str {
        match self {
            Self::LongestUnsent | Self::LongestInReview => "Seconds",
            _ => "Count",
        }
    }
}

#[derive(Clone)]
pub struct Trace(Arc<Shared>);

struct Shared {
    started: Instant,
    deadline: Instant,
    /// `None` outside a function, where nothing is audited.
    source: Option<Source>,
    state: Mutex<State>,
}

struct Source {
    stack: String,
    function: String,
}

#[derive(Default)]
struct State {
    correlation_id: String,
    forwarded: Vec<(&'static str, String)>,
    fields: Map<String, Value>,
    metrics: Vec<(Metric, u32)>,
}

impl Trace {
    pub fn new(time_allowed: Duration) -> Self {
        Self::start(time_allowed, None)
    }

    pub(crate) fn of_function(stack: &str, function: &str, time_allowed: Duration) -> Self {
        let (stack, function) = (stack.into(), function.into());
        Self::start(time_allowed, Some(Source { stack, function }))
    }

    fn start(time_allowed: Duration, source: Option<Source>) -> Self {
        let started = Instant::now();
        let state = State {
            correlation_id: uuid::Uuid::new_v4().to_string(),
            ..State::default()
        };
        Self(Arc::new(Shared {
            started,
            deadline: started + time_allowed,
            source,
            state: state.into(),
        }))
    }

    pub fn remaining(&self) -> Duration {
        self.0.deadline.saturating_duration_since(Instant::now())
    }

    pub fn correlation_id(&self) -> String {
        locked(&self.0.state).correlation_id.clone()
    }

    /// Takes over the caller's correlation id, if it is safe in a header and a log query.
    pub fn adopt(&self, id: &str) {
        let id = id.trim();
        if is_plain(id, 128, b"-_.:") {
            id.clone_into(&mut locked(&self.0.state).correlation_id);
        }
    }

    pub(crate) fn forward(&self, header: &'static str, value: &str) {
        if is_plain(value, 512, b"-_.:=;,@/*") {
            locked(&self.0.state)
                .forwarded
                .push((header, value.to_owned()));
        }
    }

    /// The headers that tie an outgoing request to this call.
    pub fn headers(&self) -> Vec<(&'static str, String)> {
        let state = locked(&self.0.state);
        let mut headers = state.forwarded.clone();
        headers.push(("x-correlation-id", state.correlation_id.clone()));
        headers
    }

    pub fn note(&self, field: &str, value: impl Serialize) {
        let value = json!(value);
        if !value.is_null() {
            locked(&self.0.state).fields.insert(field.into(), value);
        }
    }

    /// Adds a timed entry to one of the record's lists.
    pub fn append(&self, list: &str, mut entry: Value) {
        if let Some(entry) = entry.as_object_mut() {
            entry.retain(|_, value| !value.is_null());
            entry
                .entry("at")
                .or_insert_with(|| clock::sortable(clock::now()).into());
        }
        let mut state = locked(&self.0.state);
        if let Value::Array(entries) = state.fields.entry(list).or_insert_with(|| json!([]))
            && entries.len() < MAX_ENTRIES
        {
            entries.push(entry);
        }
    }

    pub fn count(&self, metric: Metric) {
        self.add(metric, 1);
    }

    pub fn add(&self, metric: Metric, amount: u32) {
        let metrics = &mut locked(&self.0.state).metrics;
        match metrics.iter_mut().find(|(counted, _)| *counted == metric) {
            Some((_, count)) => *count += amount,
            None => metrics.push((metric, amount)),
        }
    }

    /// Counts a fault, whether or not it becomes the call's outcome.
    pub fn count_fault(&self, failure: &Failure) {
        self.count(Metric::Failures);
        if (failure.source.as_deref()).is_some_and(|it| it.is::<Throttled>()) {
            self.count(Metric::TableThrottles);
        }
    }

    /// Records a failure as the call's outcome, in whatever form the caller is told of it.
    pub fn fail(&self, failure: &Failure) {
        self.note("outcome", failure.category);
        self.note("cause", visible_line(failure.cause(), 500));
        match failure.category {
            Category::NotPermitted => self.count(Metric::Denials),
            Category::TemporarilyUnavailable if failure.status == 429 => {
                self.count(Metric::Denials)
            }
            Category::TemporarilyUnavailable | Category::UpstreamError => self.count_fault(failure),
            _ => {}
        }
    }

    /// Records, at once, that an effect is about to be attempted. After a failure it must not be.
    pub fn audit_attempt(&self, attempt: Value) -> Result<(), Failure> {
        let mut record = self.heading(clock::now(), "attempting");
        let known = &locked(&self.0.state).fields;
        let subject = SUBJECT.into_iter();
        record.extend(subject.filter_map(|name| Some((name.into(), known.get(name)?.clone()))));
        record.insert("attempt".into(), attempt);
        self.write(&record.into()).map_err(Failure::fault)
    }

    /// Writes the call's record.
    pub(crate) fn audit(&self) {
        if let Err(error) = self.write(&self.record()) {
            tracing::error!(%error, "an audit record was not written");
        }
    }

    fn write(&self, record: &Value) -> std::io::Result<()> {
        match self.0.source {
            Some(_) => print(record),
            None => Ok(()),
        }
    }

    fn heading(&self, at: Time, outcome: &str) -> Map<String, Value> {
        let source = self.0.source.as_ref();
        let fields = [
            ("type", json!("audit")),
            ("at", json!(clock::sortable(at))),
            ("function", json!(source.map(|source| &source.function))),
            ("correlationId", json!(self.correlation_id())),
            ("outcome", json!(outcome)),
            ("Stack", json!(source.map(|source| &source.stack))),
        ];
        Map::from_iter(fields.map(|(name, value)| (name.into(), value)))
    }

    pub(crate) fn record(&self) -> Value {
        self.count(Metric::Calls);
        let now = clock::now();
        let elapsed = self.0.started.elapsed();
        let mut record = self.heading(now - elapsed, "ok");
        let mut state = locked(&self.0.state);
        record.append(&mut state.fields);
        let mut put = |name: &str, value: Value| record.insert(name.into(), value);
        put("Duration", json!(elapsed.as_micros() as f64 / 1000.0));
        let mut metrics = vec![json!({"Name": "Duration", "Unit": "Milliseconds"})];
        for (metric, count) in &state.metrics {
            let name: &str = metric.into();
            put(name, (*count).into());
            metrics.push(json!({"Name": name, "Unit": metric.unit()}));
        }
        let directive =
            json!({"Namespace": "AgentToolFacade", "Dimensions": [["Stack"]], "Metrics": metrics});
        put(
            "_aws",
            json!({"Timestamp": now.timestamp_millis(), "CloudWatchMetrics": [directive]}),
        );
        record.into()
    }
}

/// Lambda sends each line of a function's output to the stack's log group.
pub(crate) fn print(record: &Value) -> std::io::Result<()> {
    let line = escape_invisible(serde_json::to_string(record)? + "\n");
    std::io::stdout().write_all(line.as_bytes())
}

fn is_plain(text: &str, max: usize, marks: &[u8]) -> bool {
    (1..=max).contains(&text.len())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}
