//! template.yaml as JSON, with `!Ref x` as `{"Ref": "x"}`.

use serde_json::{Value, json};
use serde_norway::Value as Yaml;
use std::sync::LazyLock;

/// Aliases are written out, and a function without a timeout has the one from `Globals`.
pub static TEMPLATE: LazyLock<Value> = LazyLock::new(|| {
    let source = std::fs::read_to_string(crate::root().join("template.yaml")).unwrap();
    let mut template = from_yaml(&source);
    let timeout = template["Globals"]["Function"]["Timeout"].clone();
    for resource in template["Resources"].as_object_mut().unwrap().values_mut() {
        if resource["Type"] == "AWS::Serverless::Function"
            && resource["Properties"]["Timeout"].is_null()
        {
            resource["Properties"]["Timeout"] = timeout.clone();
        }
    }
    template
});

pub fn from_yaml(text: &str) -> Value {
    convert(serde_norway::from_str(text).unwrap())
}

fn convert(yaml: Yaml) -> Value {
    let name = |key: Yaml| {
        key.as_str()
            .map_or_else(|| json!(key).to_string(), Into::into)
    };
    match yaml {
        Yaml::Tagged(tagged) => {
            json!({tagged.tag.to_string().trim_start_matches('!'): convert(tagged.value)})
        }
        Yaml::Sequence(items) => items.into_iter().map(convert).collect(),
        Yaml::Mapping(fields) => fields
            .into_iter()
            .map(|(key, value)| (name(key), convert(value)))
            .collect(),
        plain => json!(plain),
    }
}

pub fn resources(kind: &str) -> impl Iterator<Item = (&'static String, &'static Value)> {
    TEMPLATE["Resources"]
        .as_object()
        .unwrap()
        .iter()
        .filter(move |(_, resource)| resource["Type"] == kind)
}

/// Each function, by the name of its binary.
pub fn functions() -> impl Iterator<Item = (&'static str, &'static Value)> {
    resources("AWS::Serverless::Function").map(|(_, f)| {
        (
            crate::text(&f["Metadata"]["BuildProperties"]["Binary"]),
            &f["Properties"],
        )
    })
}

pub struct Route {
    pub api: &'static str,
    pub method: String,
    pub path: &'static str,
    pub binary: &'static str,
}

pub fn routes() -> Vec<Route> {
    let mut routes = Vec::new();
    for (binary, function) in functions() {
        let events = function["Events"]
            .as_object()
            .into_iter()
            .flat_map(|events| events.values());
        for event in events
            .filter(|event| event["Type"] == "HttpApi")
            .map(|event| &event["Properties"])
        {
            let (api, method, path) = (
                crate::text(&event["ApiId"]["Ref"]),
                event["Method"].as_str().unwrap_or("GET"),
                event["Path"].as_str().unwrap_or("$default"),
            );
            routes.push(Route {
                api,
                method: method.to_uppercase(),
                path,
                binary,
            });
        }
    }
    routes
}
