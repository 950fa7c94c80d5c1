//! An action that does nothing, for the tests of rules that need no I/O.

use crate::view::View;
use crate::{Action, Content, Context, Effect, Header, Kind, Observation, Reader, Recheck};
use crate::{Record, Status};
use async_trait::async_trait;
use atf_domain::{Result, Time, config::Config, exposure::Exposure};
use atf_platform::{Metric, Table, control::Switch, workflow::Machine};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Default, Serialize, Deserialize)]
pub struct Sample {
    pub later_steps: usize,
    pub can_undo: bool,
    pub in_doubt: bool,
}

const KIND: Kind = Kind {
    name: "sample",
    prefix: "sa-",
    reference: "sampleId",
    recognizes: |_| true,
    tool: "",
    table: Table::Drafts,
    workflow: Machine::Order,
    switch: Switch::Submissions,
    alarm: Metric::NeedsReview,
    status_name: Into::into,
    rules: |_| unreachable!(),
    per_tool: None,
};

impl Sample {
    pub fn in_status(self, status: Status) -> Record {
        let origin = json!({
            "agent": "a", "user": {"issuer": "i", "subject": "s"}, "customer": "c",
            "session": "s", "correlationId": "c",
        });
        let header = Header {
            id: "sa-1",
            origin: &serde_json::from_value(origin).unwrap(),
            status,
            now: Time::default(),
            expires_at: Time::default(),
        };
        Reader::action::<Self>(&KIND).create(&header, self).unwrap()
    }
}

impl Content for Sample {
    fn summary(&self) -> String {
        String::new()
    }

    fn is_in_doubt(&self) -> bool {
        self.in_doubt
    }
}

#[async_trait(?Send)]
impl Action for Sample {
    fn view(&self, _: &Config) -> View {
        View::default()
    }

    fn exposure(&self) -> Option<Exposure> {
        None
    }

    fn steps(&self) -> usize {
        1 + self.later_steps
    }

    fn can_undo(&self) -> bool {
        self.can_undo
    }

    async fn recheck(&mut self, _: &Context) -> Result<Recheck> {
        unreachable!()
    }

    async fn prepare<'a>(&self, _: &'a Context) -> Result<Effect<'a>> {
        unreachable!()
    }

    async fn observe(&mut self, _: &Context) -> Result<Observation> {
        unreachable!()
    }
}
