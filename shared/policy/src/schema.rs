//! The schema of one configuration: the facade's own part, and its agents, claims and actions.

use atf_domain::config::{Config, Route};
use atf_domain::task::{Choice, is_required};
use serde_json::Value;

const BUILT_IN: &str = include_str!("../atf.cedarschema");

pub fn schema(config: &Config) -> String {
    // Listed, so that a misspelt agent is an error and not a rule that never applies.
    let agents: Vec<_> = config.agents.keys().map(|it| quoted(it)).collect();
    let agents = match agents.is_empty() {
        true => String::new(),
        false => format!(" enum [{}]", agents.join(", ")),
    };
    let claims = config.policy.claims.iter();
    let claims: String = claims
        .map(|it| format!("  {}: Set<String>,\n", quoted(it)))
        .collect();
    let actions = config.connector.actions();
    let actions: String = actions.map(|(name, route)| action(name, route)).collect();
    format!(
        "{BUILT_IN}\nentity Agent{agents};\n\n\
         // Each claim of `policy.claims`, with its values. One that the token lacks has none.\n\
         type Claims = {{\n{claims}}};\n{actions}"
    )
}

fn action(name: &str, route: &Route) -> String {
    let (recent, amount) = match route.amount_place() {
        Some(place) if place.has_currency => (
            "RecentAmounts",
            "    amount: decimal,\n    currency: String,\n",
        ),
        Some(_) => ("RecentAmounts", "    amount: decimal,\n"),
        None => ("Recent", ""),
    };
    let task = route.task_schema.as_ref().unwrap_or_default();
    let fields = task.get("properties").and_then(Value::as_object);
    let field = |(name, schema): (&String, &Value)| {
        let mark = if is_required(task, name) { "" } else { "?" };
        let kind = match Choice::of(schema)? {
            Choice::Flag => "Bool",
            Choice::Whole => "Long",
            Choice::Decimal => "decimal",
            Choice::Word => "String",
        };
        Some(format!("      {}{mark}: {kind},\n", quoted(name)))
    };
    let fields: String = fields.into_iter().flatten().filter_map(field).collect();
    format!(
        "\naction {} appliesTo {{\n  principal: Agent,\n  resource: Customer,\n  context: {{\n    \
         automatic: Bool,\n    claims: Claims,\n    recent: {recent},\n{amount}    \
         task: {{\n{fields}    }},\n  }}\n}};\n",
        quoted(name)
    )
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.escape_debug())
}
