//! A file's own rules, and those that need the registry, a schema compiler or Cedar.

use crate::output::Negative;
use anyhow::{Result, bail};
use atf_domain::config::{self, Config};
use atf_domain::text::fold;
use atf_registry::{catalogue, envelope};
use serde_json::Value;

/// A DynamoDB item holds 400 KB.
const MAX_BYTES: usize = 128 * 1024;

/// Where in the file it is, in bytes, and what is wrong.
type Checked = Result<(), (usize, String)>;

pub(super) fn checked(text: &str, name: &str) -> Result<Config> {
    let wrong = |problem: String| Negative(format!("{name}, {problem}"));
    if text.len() > MAX_BYTES {
        bail!(wrong("is larger than the limit of 128 KiB".into()));
    }
    let config = config::parse(text).map_err(|error| wrong(error.to_string()))?;
    let file = File {
        text,
        config: &config,
    };
    let checks = [File::routes, File::names, File::certificate, File::policies];
    checks
        .iter()
        .try_for_each(|check| check(&file))
        .map_err(|(offset, problem)| {
            let line = 1 + text.bytes().take(offset).filter(|it| *it == b'\n').count();
            wrong(format!("line {line}: {problem}"))
        })?;
    Ok(config)
}

struct File<'a> {
    text: &'a str,
    config: &'a Config,
}

impl File<'_> {
    fn at(&self, word: &str, problem: String) -> Checked {
        Err((self.text.find(word).unwrap_or_default(), problem))
    }

    fn routes(&self) -> Checked {
        for (intent, route) in &self.config.connector.routes {
            let offset = [format!("routes.{intent}"), intent.clone()].map(|it| self.text.find(&it));
            let offset = offset.into_iter().flatten().next().unwrap_or_default();
            for schema in route.task_schema.iter().chain(&route.result_schema) {
                let problem = |error| format!("a schema of `{intent}` is not JSON Schema: {error}");
                jsonschema::validator_for(schema).map_err(|error| (offset, problem(error)))?;
            }
            if route.is_tool_or_action() && catalogue::is_taken(intent) {
                let problem =
                    format!("the name `{intent}` collides with one of the facade's own; rename it");
                return Err((offset, problem));
            }
            let result = route
                .result_schema
                .as_ref()
                .filter(|_| route.tool && !route.effect);
            if let Some(field) = result
                .into_iter()
                .flat_map(own_fields)
                .find(|it| envelope::has_field(it))
            {
                let problem = format!(
                    "the result of `{intent}` has `{field}`, which every tool's result has; rename it"
                );
                return Err((offset, problem));
            }
        }
        Ok(())
    }

    /// A misspelt name would be a setting that does nothing.
    fn names(&self) -> Checked {
        let (config, routes) = (self.config, &self.config.connector.routes);
        let has_quota = |it: &str| it == "connector" || catalogue::find(config, it).is_some();
        if let Some(tool) = config.quotas.tools.keys().find(|it| !has_quota(it)) {
            return self.at(
                tool,
                format!("`quotas.tools` names `{tool}`, which `atf tools` does not list"),
            );
        }
        let of_routes = routes
            .values()
            .flat_map(|it| &it.scopes)
            .map(String::as_str);
        let of_tools = atf_registry::TOOLS.iter().flat_map(|it| it.scopes).copied();
        let known: Vec<_> = of_tools.chain(of_routes).collect();
        let mut granted = config.agents.values().flat_map(|agent| &agent.scopes);
        if let Some(scope) = granted.find(|it| !known.contains(&it.as_str())) {
            let problem = format!("no tool or route has the scope `{scope}`; see `atf tools`");
            return self.at(&format!("\"{scope}\""), problem);
        }
        let arguments = argument_names(config);
        match config
            .operations
            .redact
            .iter()
            .find(|it| !arguments.contains(&fold(it)))
        {
            Some(name) => self.at(
                name,
                format!("`operations.redact` names `{name}`, which no tool takes"),
            ),
            None => Ok(()),
        }
    }

    fn certificate(&self) -> Checked {
        match atf_platform::https::anonymous(self.config).client() {
            Ok(_) => Ok(()),
            Err(it) => self.at(
                "ca_pem",
                format!("`gateway.ca_pem` is not a certificate: {}", it.cause()),
            ),
        }
    }

    /// Text that the file writes with escapes is not found in it, and is reported at its key.
    fn policies(&self) -> Checked {
        atf_policy::check(self.config).map_err(|problem| {
            let start = self.text.find(&self.config.policy.cedar);
            let offset = start
                .map(|it| it + problem.offset)
                .or(self.text.find("cedar"));
            (
                offset.unwrap_or_default(),
                format!("`policy.cedar`: {}", problem.message),
            )
        })
    }
}

fn own_fields(schema: &Value) -> impl Iterator<Item = &str> {
    let listed = schema.get("properties").and_then(Value::as_object);
    let required = schema.get("required").and_then(Value::as_array);
    let listed = listed.into_iter().flatten().map(|(name, _)| name.as_str());
    listed.chain(required.into_iter().flatten().filter_map(Value::as_str))
}

/// Of every tool and at any depth, folded.
fn argument_names(config: &Config) -> Vec<String> {
    let mut names = Vec::new();
    for tool in catalogue::all(config) {
        atf_registry::schema::visit(&mut tool.input_schema(), &mut |schema| {
            if let Some(Value::Object(fields)) = schema.get("properties") {
                names.extend(fields.keys().map(|name| fold(name)));
            }
        });
    }
    names
}
