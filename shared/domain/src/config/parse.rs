//! From the text of a file to a checked [`Config`].

use super::{Config, Preset, Profile, rules};
use crate::Api;
use strum::IntoEnumIterator;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ConfigError {
    pub line: usize,
    pub message: String,
}

pub fn parse(text: &str) -> Result<Config, ConfigError> {
    let text = text.trim_start_matches('\u{FEFF}');
    let located = |error: toml::de::Error| ConfigError {
        line: line_at(text, error.span().map_or(0, |span| span.start)),
        message: error.message().trim().to_owned(),
    };
    // Read once as written, so that an error points into the operator's own file.
    let written: Config = toml::from_str(text).map_err(located)?;
    let mut table: Table = toml::from_str(text).map_err(located)?;
    table.iter_mut().for_each(|(_, value)| trim(value));
    let config = resolve(&written, table).map_err(located)?;
    rules::check(&config).map_err(|fault| ConfigError {
        line: line_of(text, &fault.path),
        message: format!("`{}` {}", fault.path.join("."), fault.problem),
    })?;
    Ok(config)
}

impl Config {
    /// For one that was resolved before its profile said how a product is suspended and resumed.
    pub fn add_status_actions(&mut self) {
        let orders = self.apis.orders_mut();
        let profile = profile_table(orders.profile.unwrap_or(self.profile)).unwrap_or_default();
        let word = |key| profile.get("TMF622")?.get("body")?.get(key)?.as_str();
        orders.body.suspend_action = word("suspend_action").unwrap_or_default().into();
        orders.body.resume_action = word("resume_action").unwrap_or_default().into();
    }
}

/// A space that was pasted with a name would make it match nothing, and cannot be seen.
fn trim(value: &mut Value) {
    match value {
        Value::String(text) => *text = text.trim().into(),
        Value::Array(items) => items.iter_mut().for_each(trim),
        Value::Table(table) => table.iter_mut().for_each(|(_, value)| trim(value)),
        _ => {}
    }
}

fn resolve(written: &Config, mut table: Table) -> Result<Config, toml::de::Error> {
    let mut apis = Table::new();
    for api in Api::iter() {
        let profile = written.apis.get(api).profile.unwrap_or(written.profile);
        let name = api.to_string();
        if let Some(Value::Table(mut settings)) = profile_table(profile)?.remove(&name) {
            let is_named = table.get("apis").and_then(|all| all.get(&name)).is_some();
            settings.insert("enabled".into(), (is_named || !api.is_opt_in()).into());
            apis.insert(name, settings.into());
        }
    }
    underlay(&mut table, Table::from_iter([("apis".into(), apis.into())]));
    underlay(
        &mut table,
        include_str!("../../profiles/routes.toml").parse()?,
    );

    let issuers = table
        .get_mut("issuers")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    for (issuer, settings) in written.issuers.iter().zip(issuers) {
        if let (Some(preset), Value::Table(settings)) = (issuer.preset, settings) {
            let mut preset = preset_text(preset).parse::<Table>()?;
            // A preset refines the kinds of token that the operator trusts; it never adds one.
            preset.retain(|key, _| key == "claims" || settings.contains_key(key));
            underlay(settings, preset);
        }
    }
    table.try_into()
}

/// Every profile is written as its differences from `v4`.
fn profile_table(profile: Profile) -> Result<Table, toml::de::Error> {
    let mut table: Table = match profile {
        Profile::V4 => "",
        Profile::V5 => include_str!("../../profiles/v5.toml"),
        Profile::Servicenow => include_str!("../../profiles/servicenow.toml"),
    }
    .parse()?;
    underlay(&mut table, include_str!("../../profiles/v4.toml").parse()?);
    Ok(table)
}

fn preset_text(preset: Preset) -> &'static str {
    match preset {
        Preset::Auth0 => include_str!("../../profiles/auth0.toml"),
        Preset::Cognito => include_str!("../../profiles/cognito.toml"),
        Preset::Entra => include_str!("../../profiles/entra.toml"),
        Preset::Keycloak => include_str!("../../profiles/keycloak.toml"),
    }
}

/// Fills in from `defaults` whatever `table` does not say.
fn underlay(table: &mut Table, defaults: Table) {
    for (key, default) in defaults {
        match (table.get_mut(&key), default) {
            (Some(Value::Table(inner)), Value::Table(default)) => underlay(inner, default),
            (Some(_), _) => {}
            (None, default) => drop(table.insert(key, default)),
        }
    }
}

/// The line of the deepest part of `path` that the file spells out.
fn line_of(text: &str, path: &[String]) -> usize {
    let Ok(root) = DeTable::parse(text) else {
        return 1;
    };
    let root = DeValue::Table(root.into_inner());
    let (mut node, mut offset) = (&root, 0);
    for key in path {
        let by_index = || node.get(key.parse::<usize>().ok()?);
        let Some(child) = node.get(key.as_str()).or_else(by_index) else {
            break;
        };
        (node, offset) = (child.get_ref(), child.span().start);
    }
    line_at(text, offset)
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
}
