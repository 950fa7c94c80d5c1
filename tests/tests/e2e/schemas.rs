//! The facade's requests and the simulator's replies, against TM Forum's own schemas.

use crate::bookings::{draft_bundle, first_slot};
use crate::choices::{chosen, shopper};
use crate::deliveries::at_rest;
use crate::profiles::{STORIES, Story};
use atf_tests::{Sandbox, text, tmf_files};
use serde_json::{Value, json};

/// All that is written for the strict operator's offers, in v4 and then in v5. Its order manager
/// refuses v5, which also brings about a cancellation.
fn strict_writes() -> Vec<Value> {
    let sandbox = Sandbox::start("strict", "");
    let story = |postal_code| {
        let (agent, subscriber) = (shopper(&sandbox), sandbox.reader());
        let untaxed = crate::prices::monthly(
            9,
            json!({"priceAlteration": {"price": {"unit": "EUR", "value": 1}}}),
        );
        let flag = json!({"name": "Static IP", "valueType": "boolean"});
        let odd = json!({
            "id": "odd", "productOfferingPrice": [untaxed], "prodSpecCharValueUse": [flag],
            "channel": {"id": "channel-care"}, "marketSegment": {"id": "segment-consumer"},
        });
        subscriber.expect(
            "GET TMF620",
            json!({"path": "/odd", "body": odd, "times": 9}),
        );
        let eligible = json!({"id": "q", "state": "done", "qualificationResult": "qualified"});
        subscriber.expect("POST TMF679", json!({"body": eligible, "times": 9}));
        agent.ask("find_offers", json!({"query": "home"}));
        let items = json!([
            {"action": "add", "offerId": "odd", "choices": chosen("static ip=yes"),
             "forProductId": "prod-mobile-1"},
            {"action": "change", "productId": "prod-mobile-1", "choices": chosen("sim type=esim")},
        ]);
        let drafts = [
            (
                &agent,
                draft_bundle(&agent, first_slot(&agent, postal_code)).ok(),
            ),
            (
                &subscriber,
                subscriber.ask("draft_order", json!({"items": items})),
            ),
        ];
        drafts
            .iter()
            .for_each(|(agent, draft)| agent.approve(text(&draft["requestId"])));
        let writes = drafts.iter().flat_map(|(agent, draft)| {
            at_rest(agent, text(&draft["requestId"]));
            assert_eq!(agent.upstream("POST TMF622").len(), 1, "{draft}");
            agent.upstream("P")
        });
        writes.collect::<Vec<_>>()
    };
    let v4 = story("30101");
    sandbox.configure(
        &["TMF622", "TMF645", "TMF673", "TMF679"]
            .map(|api| format!("apis.{api}.profile = 'v5'\n"))
            .concat(),
    );
    [v4, story("30102")].concat()
}

/// A `oneOf` with a discriminator means "the schema that `@type` names".
fn by_type(schema: &mut Value) {
    if let (Some(_), Some(mapping)) = (
        schema.get("oneOf"),
        schema["discriminator"]["mapping"].as_object().cloned(),
    ) {
        let branch = |(kind, target)| {
            json!({
                "if": {"properties": {"@type": {"const": kind}}}, "then": {"$ref": target},
            })
        };
        *schema = json!({
            "required": ["@type"],
            "properties": {"@type": {"enum": mapping.keys().collect::<Vec<_>>()}},
            "allOf": mapping.iter().map(branch).collect::<Vec<_>>(),
        });
    }
}

fn validator(api: &str, path: &str, creating: bool) -> (String, Value) {
    let (folder, v5) = (tmf_files().join("specs"), path.contains("/v5/"));
    let is_change = creating && path.contains("/appointment/visit-");
    let resource = path
        .split('/')
        .skip_while(|part| !matches!(*part, "v4" | "v5"))
        .nth(1)
        .unwrap();
    let name = resource[..1].to_uppercase()
        + &resource[1..]
        + if is_change {
            "_Update"
        } else if creating {
            ["_Create", "_FVO"][usize::from(v5)]
        } else {
            ""
        };
    let read =
        |suffix: &str| std::fs::read_to_string(folder.join(format!("{api}-{suffix}"))).unwrap();
    if !v5 {
        let is_earlier = resource == "usageConsumptionReport";
        let spec: Value = read(if is_earlier {
            "v4-report.json"
        } else {
            "v4.json"
        })
        .parse()
        .unwrap();
        return (
            name.clone(),
            json!({"$ref": format!("#/definitions/{name}"), "definitions": spec["definitions"]}),
        );
    }
    let mut schemas =
        atf_tests::template::from_yaml(&read("v5.yaml"))["components"]["schemas"].take();
    schemas
        .as_object_mut()
        .unwrap()
        .values_mut()
        .for_each(by_type);
    (
        name.clone(),
        json!({"$ref": format!("#/components/schemas/{name}"), "components": {"schemas": schemas}}),
    )
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn our_requests_and_the_simulators_replies_fit_the_official_schemas() {
    let (mut compiled, mut faults) = (
        std::collections::BTreeMap::new(),
        std::collections::BTreeSet::new(),
    );
    let strict = Story {
        results: Vec::new(),
        care: Value::Null,
        posts: strict_writes(),
        served: Vec::new(),
    };
    for story in STORIES[..2].iter().chain([&strict]) {
        let posts = story
            .posts
            .iter()
            .map(|post| (text(&post["api"]), text(&post["path"]), &post["body"], true));
        let served = story
            .served
            .iter()
            .map(|(api, path, record)| (api.as_str(), path.as_str(), record, false));
        for (api, path, body, creating) in posts.chain(served) {
            let collection: Vec<_> = path
                .split('/')
                .take(if api == "TMF676" {
                    4
                } else {
                    5 + usize::from(creating)
                })
                .collect();
            let (name, schema) = compiled.entry((collection, creating)).or_insert_with(|| {
                let (name, schema) = validator(api, path, creating);
                (
                    name,
                    jsonschema::draft7::options()
                        .should_validate_formats(true)
                        .build(&schema)
                        .unwrap(),
                )
            });
            assert!(
                !schema.is_valid(&json!({"@type": 7, "id": 7, "description": 7})),
                "{name} accepts anything"
            );
            faults.extend(schema.iter_errors(body).map(|error| {
                format!(
                    "{path} {name} {}: {:.160}",
                    error.instance_path(),
                    error.to_string()
                )
            }));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert_eq!(
        compiled.keys().filter(|(_, creating)| *creating).count(),
        21
    );
    assert!(compiled.len() >= 44, "{:?}", compiled.keys());
}
