//! The checks that were made, one row for each.

use atf_domain::Failure;
use serde_json::{Value, json};

#[derive(Default)]
pub(super) struct Report(pub Vec<Value>);

impl Report {
    pub fn add(&mut self, result: &str, check: impl ToString, detail: impl ToString) {
        self.0.push(
            json!({"result": result, "check": check.to_string(), "detail": detail.to_string()}),
        );
    }

    pub fn judge(&mut self, check: impl ToString, outcome: Result<impl ToString, Failure>) {
        match outcome {
            Ok(detail) => self.add("ok", check, detail),
            Err(failure) => self.add("FAIL", check, failure.cause()),
        }
    }
}
