//! What models are told about the tools changes only on purpose. `UPDATE_SNAPSHOTS=1` rewrites the
//! reviewed snapshot and the manual's page.
#![cfg(test)]

use atf_registry::TOOLS;
use atf_tests::{list, root, sandbox::program};
use serde_json::{Value, json};

fn assert_snapshot(path: &str, content: &str) {
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(root().join(path), content).unwrap();
    }
    assert!(
        std::fs::read_to_string(root().join(path)).unwrap() == content,
        "{path} is out of date; run with UPDATE_SNAPSHOTS=1 and review it"
    );
}

#[test]
fn a_changed_description_or_schema_needs_a_new_version() {
    let reviewed: Value = std::fs::read_to_string(root().join("tests/catalogue.json"))
        .unwrap()
        .parse()
        .unwrap();
    let tools = TOOLS.map(|spec| atf_adapter::catalogue::definition(&spec.into()));
    for (now, then) in tools.iter().filter_map(|now| {
        Some((
            now,
            list(&reviewed)
                .iter()
                .find(|then| then["name"] == now["name"])?,
        ))
    }) {
        let (name, now, then) = (&now["name"], &now["_meta"], &then["_meta"]);
        assert!(
            now == then || now["atf/version"].as_u64() > then["atf/version"].as_u64(),
            "{name} has changed; raise its version"
        );
    }
    assert_snapshot("tests/catalogue.json", &format!("{:#}\n", json!(tools)));
}

#[test]
fn the_manuals_page_is_generated_from_the_registry() {
    let generated = std::process::Command::new(program("atf"))
        .args(["tools", "--markdown"])
        .output()
        .unwrap();
    assert_snapshot(
        "docs/tools.md",
        &String::from_utf8(generated.stdout).unwrap(),
    );
}

#[test]
fn no_tool_submits_approves_or_takes_a_customer() {
    for spec in TOOLS {
        assert!(
            [
                "find", "get", "list", "check", "draft", "request", "withdraw"
            ]
            .contains(&spec.name.split('_').next().unwrap()),
            "{}",
            spec.name
        );
        atf_registry::schema::visit(&mut spec.input_schema(), &mut |schema| {
            let names = schema
                .get("properties")
                .and_then(Value::as_object)
                .into_iter()
                .flat_map(|fields| fields.keys());
            // This one only selects among the accounts that are proved to be the customer's.
            let names = names.filter(|name| *name != "billingAccountId");
            for name in names.map(|name| name.to_lowercase()) {
                assert!(
                    ["customer", "party", "account", "approv", "price"]
                        .iter()
                        .all(|word| !name.contains(word)),
                    "{name}"
                );
            }
        });
    }
}

#[test]
fn each_of_the_sandboxs_agents_sees_at_most_ten_tools_in_ten_kilobytes() {
    let config: toml::Table = include_str!("../../infra/config/sandbox.toml")
        .parse()
        .unwrap();
    let mut unseen = TOOLS.map(|spec| spec.name).to_vec();
    for (name, agent) in config["agents"].as_table().unwrap() {
        let scopes = agent["scopes"].as_array().unwrap();
        let holds = |scope: &&str| scopes.iter().any(|it| it.as_str() == Some(scope));
        let told: Vec<_> = (TOOLS
            .into_iter()
            .filter(|spec| spec.scopes.iter().all(holds)))
        .inspect(|spec| unseen.retain(|it| *it != spec.name))
        .map(|spec| {
            json!({
                "name": spec.name, "description": spec.description,
                "inputSchema": spec.input_schema(),
            })
        })
        .collect();
        let bytes = json!(told).to_string().len();
        println!("{name}: {} tools, {bytes} bytes", told.len());
        assert!(told.len() <= 10 && bytes <= 10_000, "{name}");
    }
    assert_eq!(unseen, [""; 0]);
}
