//! The agent card.

use super::{Version, v03};
use ::a2a::AgentCard;
use atf_domain::config::{Config, route_needs};
use atf_domain::{Failure, Result};
use atf_platform::{Request, RequestExt, Response, ResponseExt, crypto::key_of};
use atf_proposals::contract;
use serde_json::{Map, Value, json};

/// A skill has no field for a schema, so they are the parameters of this extension.
const SCHEMAS: &str = "urn:atf:a2a:skill-schemas:v1";

/// Few clients say their version when they ask for the card, and they get one that suits both.
pub(crate) fn answer(config: &Config, request: &Request) -> Result<Response> {
    let mut card = card(config)?;
    if Version::of(request).ok() != Some(Version::V10) {
        v03::extend_card(&mut card, &config.urls.agent("/a2a"));
    }
    let tag = format!("\"{}\"", key_of(&[&card.to_string()]));
    let known = request.header("if-none-match").unwrap_or_default();
    let response = match known == "*" || known.contains(&tag) {
        true => Response::empty(304),
        false => Response::json(&card)?,
    };
    Ok(response
        .with_header("etag", tag)
        .with_header("cache-control", "public, max-age=300")
        .with_header("vary", "A2A-Version"))
}

fn card(config: &Config) -> Result<Value> {
    let (mut skills, mut schemas) = (Vec::new(), Map::new());
    let routes = config.connector.offered();
    for (intent, route) in routes.filter(|(it, _)| config.apis.require(route_needs(it)).is_ok()) {
        let (task, result) = contract::schemas(intent, route);
        // A model that chooses a skill is often shown its description alone.
        let description = format!(
            "{} Send {{\"intent\": \"{intent}\", \"task\": {{…}}}} as one data part, or as JSON \
             in one text part. The task's JSON Schema: {task}",
            route.description
        );
        skills.push(json!({
            "id": route.capability, "name": intent, "tags": [intent], "description": description,
        }));
        schemas.insert(
            route.capability.clone(),
            json!({"intent": intent, "taskSchema": task, "resultSchema": result}),
        );
    }
    let extension = json!({
        "uri": SCHEMAS, "description": "The JSON Schemas of each skill's task and result.",
        "required": false, "params": schemas,
    });
    let card = json!({
        "name": "Agent Tool Facade connector",
        "description": "Hands a task to another agent, and confirms its outcome.",
        "version": env!("CARGO_PKG_VERSION"),
        "supportedInterfaces": [
            {"url": config.urls.agent("/a2a"), "protocolBinding": "JSONRPC",
             "protocolVersion": "1.0"},
        ],
        "capabilities": {"streaming": false, "pushNotifications": false, "extensions": [extension]},
        "defaultInputModes": ["application/json", "text/plain"],
        "defaultOutputModes": ["application/json", "text/plain"],
        "skills": skills,
        "securitySchemes": {
            "bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer", "bearerFormat": "JWT"}},
            "userContext": {
                "apiKeySecurityScheme": {"location": "header", "name": "X-User-Context"},
            },
        },
        "securityRequirements": [{"bearer": [], "userContext": []}, {"bearer": []}],
    });
    // The library's type writes it as the protocol spells it.
    let card: AgentCard = serde_json::from_value(card).map_err(Failure::bug)?;
    serde_json::to_value(card).map_err(Failure::bug)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get(more: &str, headers: &[(&'static str, &str)]) -> (Response, Value) {
        let text = format!(
            "{}\n{more}",
            include_str!("../../../../infra/config/example.toml")
        );
        let mut request = Request::default();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let response = answer(&atf_domain::config::parse(&text).unwrap(), &request).unwrap();
        let card = serde_json::from_slice(response.body()).unwrap_or_default();
        (response, card)
    }

    #[test]
    fn the_card_for_both_versions_reads_as_the_later_ones() {
        let [(_, both), (_, later)] = [get("", &[]), get("", &[("a2a-version", "1.0")])];
        assert!(both["url"].is_string() && later["url"].is_null());
        let read = |card| serde_json::from_value::<AgentCard>(card).unwrap();
        assert_eq!(read(both), read(later));
    }

    #[test]
    fn a_cached_card_stands_until_its_skills_change() {
        let (first, card) = get("", &[]);
        assert_eq!(card["skills"].as_array().unwrap().len(), 2);
        let tag = format!("W/{}", first.headers()["etag"].to_str().unwrap());
        let known = [("if-none-match", tag.as_str())];
        assert_eq!(get("", &known).0.status(), 304);
        assert_eq!(
            get("[apis.TMF676]\nenabled = false", &known).1["skills"],
            json!([])
        );
    }
}
