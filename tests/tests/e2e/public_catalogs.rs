//! Every offer of the public catalogs is drafted at its right price, or refused with its cause.
//! The right prices are model-labelled: no publisher has confirmed them.

use crate::choices::chosen;
use crate::prices::draft_item;
use crate::reading::owned;
use atf_tests::{Agent, Sandbox, list, text, tmf_files};
use serde_json::{Value, json};

/// A file, the start of an offer's id, the customer's answers, and a part of the summary or of the
/// refusal. A part's answers follow its id and a colon.
const OFFERS: [(&str, &str, &str, Result<&str, &str>); 21] = [
    (
        "tmforum-v5",
        "7655",
        "",
        Err("a rule that cannot be checked"),
    ),
    ("tmforum-v5", "2909", "", Err("price cannot be read")),
    ("servicenow", "7b012c4d", "", Err("how often")),
    ("servicenow", "313b9178", "", Err("part of a bundle")),
    (
        "5gzorro-core",
        "",
        "",
        Ok("Usage charges: EUR 50.00 per hour used."),
    ),
    (
        "5gzorro-upf",
        "",
        "",
        Ok("Usage charges: EUR 20.00 per hour used."),
    ),
    ("5gzorro-edge", "", "", Ok("New charges: EUR 5.00 once.")),
    (
        "fiware-dsc",
        "",
        "",
        Ok("New charges: EUR 10.00 per month."),
    ),
    (
        "genalpha",
        "po-1",
        "",
        Ok("New charges: EUR 25.00 per month."),
    ),
    (
        "genalpha",
        "po-2",
        "color=silver,storage=1tb",
        Ok("New charges: EUR 45.79 per month."),
    ),
    (
        "genalpha",
        "po-3",
        "",
        Ok("New charges: EUR 39.99 per month, EUR 49.00 once."),
    ),
    (
        "genalpha",
        "po-4",
        "",
        Ok("New charges: EUR 14.99 per month."),
    ),
    (
        "genalpha",
        "po-5",
        "po-2:color=silver,storage=1tb",
        Ok("EUR 49.00 once, before discounts. \
        Discounts on GenAlpha One Home & Mobile: EUR 15.00 off each bill with no stated end. The \
        monthly bill rises by EUR 110.77."),
    ),
    (
        "genalpha",
        "po-6",
        "color=green,storage=128GB",
        Ok("New charges: EUR 33.29 per month."),
    ),
    (
        "genalpha",
        "po-7",
        "color=Titanium Edition,storage=256GB",
        Ok("New charges: EUR 39.49 per month."),
    ),
    // It names a phone's specification.
    (
        "genalpha",
        "po-8",
        "color=green,storage=128GB",
        Ok("New charges: EUR 12.99 per month."),
    ),
    (
        "genalpha",
        "14291c1a",
        "",
        Ok("New charges: EUR 15.00 per month."),
    ),
    (
        "genalpha",
        "po-10",
        "",
        Ok("New charges: EUR 20.00 per month."),
    ),
    ("genalpha", "po-11", "", Ok("New charges: EUR 5.99 once.")),
    (
        "genalpha",
        "po-12",
        "",
        Ok("New charges: EUR 5.99 per month."),
    ),
    (
        "genalpha",
        "po-13",
        "po-6:color=green,storage=128GB",
        Ok("New charges: EUR 102.29 per month, EUR 49.00 once. Minimum term: 12 months."),
    ),
];

fn put_on_sale(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(put_on_sale),
        Value::Object(fields) => {
            fields.retain(|name, _| !["validFor", "lifecycleStatus", "status"].contains(&&**name));
            fields.values_mut().for_each(put_on_sale);
        }
        _ => {}
    }
}

/// On sale and in date. A file of POST bodies has one offer, and no ids until here.
fn catalog(file: &str) -> Value {
    let path = tmf_files().join(format!("catalogs/{file}.json"));
    let mut catalog: Value = std::fs::read_to_string(path).unwrap().parse().unwrap();
    put_on_sale(&mut catalog);
    let offer = catalog["productOffering"][0].clone();
    for (collection, id) in [
        ("productOffering", &json!(file)),
        (
            "productOfferingPrice",
            &offer["productOfferingPrice"][0]["id"],
        ),
        ("productSpecification", &offer["productSpecification"]["id"]),
    ] {
        if let Some(record) = catalog[collection]
            .get_mut(0)
            .filter(|_| offer["id"].is_null())
        {
            record["id"] = id.clone();
        }
    }
    catalog
}

/// The summary, or the refusal's message.
fn outcome(agent: &Agent, file: &str, start: &str, answers: &str) -> Result<String, String> {
    let catalog = catalog(file);
    for collection in [
        "productOfferingPrice",
        "productOffering",
        "productSpecification",
    ] {
        agent.serve(&format!("TMF620 {collection}"), catalog[collection].clone());
    }
    let mut ids = list(&catalog["productOffering"])
        .iter()
        .map(|it| text(&it["id"]));
    let mut item = json!({"action": "add", "offerId": ids.find(|id| id.starts_with(start))});
    match answers.split_once(':') {
        Some((part, answers)) => {
            item["parts"] = json!([{"offerId": part, "choices": chosen(answers)}])
        }
        None => item["choices"] = chosen(answers),
    }
    let reply = draft_item(agent, item);
    if reply.status != 200 {
        return Err(text(&reply.refused("conflict")["message"]).into());
    }
    Ok(text(&reply.body["summary"]).replace(" (tax not stated)", ""))
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn no_public_offer_is_drafted_at_a_wrong_or_partial_price() {
    let folder = tmf_files();
    let files = std::fs::read_dir(folder.join("catalogs")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let counts = names.filter_map(|name| {
        Some(list(&catalog(name.strip_suffix(".json")?)["productOffering"]).len())
    });
    assert_eq!(counts.sum::<usize>(), OFFERS.len());

    // One bundle's description says that its price covers its fixed parts.
    let sandbox = Sandbox::start("v4", "catalog.bundle_price = 'includes'");
    let wrong = OFFERS
        .into_iter()
        .filter_map(|(file, id, answers, expected)| {
            match (outcome(&sandbox.customer(), file, id, answers), expected) {
                (Ok(summary), Ok(right)) if summary.contains(right) => None,
                (Err(message), Err(cause)) if message.contains(cause) => None,
                (got, _) => Some(format!("{file} {id}: {got:?}")),
            }
        });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);

    sandbox.configure(
        "catalog = { bundle_price = 'adds', harmless_rules = ['2503', '2777', '2027'] }",
    );
    let sharing = outcome(
        &sandbox.customer(),
        "genalpha",
        "po-5",
        "po-2:color=silver,storage=1tb",
    );
    assert!(sharing.unwrap().contains("rises by EUR 110.77."));
    let agent = sandbox.customer();
    let alone = outcome(&agent, "tmforum-v5", "7655", "").unwrap_err();
    assert!(alone.contains("depends on 331"), "{alone}");
    let needed = json!({"id": "nat", "status": "active", "productOffering": {"id": "331"}});
    agent.serve("TMF637 product", json!([owned(&agent, needed)]));
    let summary = outcome(&agent, "tmforum-v5", "7655", "").unwrap();
    let right = "rises by EUR 54.00 for the first 12 bills, and after that rises by EUR 60.00";
    assert!(
        summary.contains(right) && summary.contains("Ports: 8 (the default)"),
        "{summary}"
    );
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn zeros_that_stand_in_for_a_vendors_price_list_are_not_a_free_offer() {
    let sandbox = Sandbox::start("servicenow", "");
    let refusal = outcome(&sandbox.customer(), "servicenow", "7b012c4d", "").unwrap_err();
    assert!(refusal.contains("price list"), "{refusal}");
}
