//! The tools that one configuration has: those that are built in, and the routes that are tools.

use crate::tools::parts::ActionStanding;
use crate::{Spec, TOOLS, envelope, intents, schema};
use atf_domain::config::{Config, Route, Tier, route_needs};
use atf_domain::text::{fold, visible_line};
use atf_domain::{Api, Category, Failure};
use serde_json::{Value, json};
use std::sync::Arc;

/// What quotas and the OpenAPI document call things that are no tools.
const RESERVED: [&str; 6] = ["connector", "mcp", "a2a", "openapi", "envelope", "resource"];

#[derive(Clone, Debug)]
pub enum Entry {
    BuiltIn(&'static Spec),
    /// An intent, with its route.
    Custom(String, Arc<Route>),
}

impl From<&'static Spec> for Entry {
    fn from(spec: &'static Spec) -> Self {
        Self::BuiltIn(spec)
    }
}

/// Whether a route cannot be a tool or an action under this name.
pub fn is_taken(name: &str) -> bool {
    let mut names = TOOLS.iter().map(|spec| spec.name).chain(RESERVED);
    names.any(|taken| fold(taken) == fold(name))
}

/// Even those whose APIs the operator lacks.
pub fn all(config: &Config) -> impl Iterator<Item = Entry> {
    // A later release may build in a name that a route in force has.
    let routes = (config.connector.offered()).filter(|(name, it)| it.tool && !is_taken(name));
    let custom = routes.map(|(name, it)| Entry::Custom(name.clone(), it.clone().into()));
    TOOLS.into_iter().map(Entry::from).chain(custom)
}

/// The tools that an operator with this configuration has.
pub fn offered(config: &Config) -> impl Iterator<Item = Entry> {
    all(config).filter(|tool| config.apis.require(tool.needs()).is_ok())
}

pub fn find(config: &Config, name: &str) -> Option<Entry> {
    all(config).find(|tool| tool.name() == name)
}

pub fn no_such_tool(name: &str, visible: &[Entry]) -> Failure {
    let names: Vec<_> = visible.iter().map(Entry::name).collect();
    let (name, names) = (visible_line(name, 64), names.join(", "));
    let message = format!("There is no tool `{name}`. Yours are: {names}.");
    Failure::new(Category::NotFound, message)
}

impl Entry {
    pub fn name(&self) -> &str {
        match self {
            Self::BuiltIn(spec) => spec.name,
            Self::Custom(name, _) => name,
        }
    }

    /// A route has no versions. Its fingerprint shows a change.
    pub fn version(&self) -> u32 {
        match self {
            Self::BuiltIn(spec) => spec.version,
            Self::Custom(..) => 1,
        }
    }

    pub fn title(&self) -> String {
        match self {
            Self::BuiltIn(spec) => spec.title.into(),
            Self::Custom(name, _) => atf_domain::task::in_words(name),
        }
    }

    pub fn description(&self) -> String {
        const APPROVAL: &str = "This only proposes it: a person must approve, and you cannot. It \
            is done only when `status` is `completed`. Follow it with get_request_status, and \
            never ask again in other words.";
        match self {
            Self::BuiltIn(spec) => spec.description.into(),
            Self::Custom(_, route) => {
                let own = Some(route.description.clone()).filter(|it| !it.is_empty());
                let own = own.unwrap_or_else(|| format!("{}.", self.title()));
                match route.effect {
                    true => format!("{own} {APPROVAL}"),
                    false => own,
                }
            }
        }
    }

    pub fn tier(&self) -> Tier {
        match self {
            Self::BuiltIn(spec) => spec.tier,
            Self::Custom(name, route) => route.tier(name),
        }
    }

    pub fn scopes(&self) -> Vec<&str> {
        match self {
            Self::BuiltIn(spec) => spec.scopes.into(),
            Self::Custom(_, route) => route.scopes.iter().map(String::as_str).collect(),
        }
    }

    pub fn needs(&self) -> &'static [Api] {
        match self {
            Self::BuiltIn(spec) => spec.needs(),
            Self::Custom(name, _) => route_needs(name),
        }
    }

    pub fn route(&self) -> String {
        format!("POST /tools/{}", self.name())
    }

    /// The function that serves it.
    pub fn binary(&self) -> String {
        match self {
            Self::BuiltIn(spec) => spec.binary(),
            Self::Custom(..) => "connector".into(),
        }
    }

    pub fn input_schema(&self) -> Value {
        match self {
            Self::BuiltIn(spec) => spec.input_schema(),
            Self::Custom(name, route) => schema::published(intents::schemas(name, route).0),
        }
    }

    pub fn output_schema(&self) -> Value {
        match self {
            Self::BuiltIn(spec) => spec.output_schema(),
            Self::Custom(_, route) if route.effect => {
                envelope::schema(schema::of::<ActionStanding>(), &[])
            }
            Self::Custom(name, route) => {
                // Whatever else it says of the whole would not hold once the envelope is added.
                let result = schema::published(intents::schemas(name, route).1);
                let part = |keyword, none| result.get(keyword).cloned().unwrap_or(none);
                let content = json!({
                    "type": "object",
                    "properties": part("properties", json!({})),
                    "required": part("required", json!([])),
                });
                envelope::schema(content, &[])
            }
        }
    }
}
