//! What a custom action stores, and the settings that govern it.

use super::terms::Terms;
use crate::{draft, grant::LIFETIME_SECONDS, refund, task::Task};
use atf_domain::config::{Config, Route};
use atf_domain::{Failure, Result, task::ACTION_PREFIX};
use atf_engine::{Kind, PerTool, Rules};
use atf_platform::crypto::canonical;
use atf_platform::{control::Switch, workflow::Machine};
use serde::{Deserialize, Serialize};

/// It shares a refund's table and status names.
pub const KIND: Kind = Kind {
    name: "action",
    prefix: ACTION_PREFIX,
    reference: "reference",
    recognizes: |_| true,
    tool: "",
    workflow: Machine::Action,
    switch: Switch::Actions,
    // Nobody can decide one whose route is gone.
    rules: |config| Rules {
        approvers: Some(&[]),
        ..draft::rules(config)
    },
    per_tool: Some(PerTool {
        field: "intent",
        rules: |config| {
            let routes = config.connector.actions();
            routes
                .map(|(intent, it)| (intent.as_str(), rules(it, config)))
                .collect()
        },
    }),
    ..refund::KIND
};

fn rules<'a>(route: &'a Route, config: &'a Config) -> Rules<'a> {
    Rules {
        approvers: Some(route.approvers.as_slice()).filter(|roles| !roles.is_empty()),
        reconcile_seconds: patience(route),
        ..draft::rules(config)
    }
}

/// How many seconds an outcome is looked for.
fn patience(route: &Route) -> u32 {
    let reply = route.timeout_ms.div_ceil(1000) as u32 + 1;
    route.lifetime_seconds.max(reply)
}

/// A grant has run out by the time that a person is asked whether it was used.
pub(super) fn grant_seconds(route: &Route) -> i64 {
    LIFETIME_SECONDS.min(patience(route).into())
}

#[derive(Serialize, Deserialize)]
pub struct CustomAction {
    #[serde(flatten)]
    pub task: Task,
    pub terms: Terms,
    #[serde(skip)]
    pub(super) doubt: Doubt,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Doubt {
    /// It has come to rest, and may yet prove to be done.
    pub in_doubt: bool,
    /// How long the grant that was sent lasts, whatever its route says by now.
    pub grant_seconds: Option<i64>,
}

impl CustomAction {
    pub fn new(mut task: Task, route: &Route) -> Result<Self> {
        // The terms must come out the same from the arguments as they are stored.
        let stored = canonical(&task.arguments)?;
        task.arguments = serde_json::from_str(&stored).map_err(Failure::bug)?;
        Ok(Self {
            terms: Terms::of(&task, route)?,
            task,
            doubt: Doubt::default(),
        })
    }

    pub(super) fn route<'a>(&self, config: &'a Config) -> Option<&'a Route> {
        self.task.route(config).filter(|route| route.effect)
    }

    /// Its route, if that would take the same task now and show it in the same way. The content comes
    /// from a function that an agent can reach, so none of its terms is taken on trust.
    pub(super) fn standing_route<'a>(&self, config: &'a Config) -> Option<&'a Route> {
        let (task, route) = (&self.task, self.route(config)?);
        let (arguments, _) = crate::contract::task(&task.intent, route, &task.arguments).ok()?;
        let is_same = arguments == task.arguments && Terms::of(task, route).ok()? == self.terms;
        is_same.then_some(route)
    }
}
