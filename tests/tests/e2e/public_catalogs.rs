//! Every offer of the public catalogs is drafted at its right price, or refused with its cause.
//! The right prices are model-labelled: no publisher has confirmed them.

use crate::prices::draft;
use atf_tests::{Sandbox, list, shared, text, tmf_files};
use serde_json::{Value, json};

/// A file, the start of an offer's id, and its charges or a word of its cause.
const OFFERS: [(&str, &str, Result<&str, &str>); 21] = [
    ("tmforum-v5", "7655", Err("`Number of Ports`")),
    ("tmforum-v5", "2909", Err("price cannot be read")),
    ("servicenow", "7b012c4d", Err("how often")),
    ("servicenow", "313b9178", Err("part of a bundle")),
    (
        "5gzorro-core",
        "",
        Ok("Usage charges: EUR 50.00 per hour used"),
    ),
    (
        "5gzorro-upf",
        "",
        Ok("Usage charges: EUR 20.00 per hour used"),
    ),
    ("5gzorro-edge", "", Ok("New charges: EUR 5.00 once")),
    ("fiware-dsc", "", Ok("New charges: EUR 10.00 per month")),
    ("genalpha", "po-1", Ok("New charges: EUR 25.00 per month")),
    ("genalpha", "po-2", Err("`color`")),
    (
        "genalpha",
        "po-3",
        Ok("New charges: EUR 39.99 per month, EUR 49.00 once"),
    ),
    ("genalpha", "po-4", Ok("New charges: EUR 14.99 per month")),
    ("genalpha", "po-5", Err("required parts")),
    ("genalpha", "po-6", Err("`color`")),
    ("genalpha", "po-7", Err("`color`")),
    // It names a phone's specification.
    ("genalpha", "po-8", Err("`color`")),
    (
        "genalpha",
        "14291c1a",
        Ok("New charges: EUR 15.00 per month"),
    ),
    ("genalpha", "po-10", Ok("New charges: EUR 20.00 per month")),
    ("genalpha", "po-11", Ok("New charges: EUR 5.99 once")),
    ("genalpha", "po-12", Ok("New charges: EUR 5.99 per month")),
    ("genalpha", "po-13", Err("required parts")),
];

fn put_on_sale(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(put_on_sale),
        Value::Object(fields) => {
            fields.retain(|name, _| name != "validFor" && name != "lifecycleStatus");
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

/// The charges in the summary, or the refusal's message.
fn outcome(sandbox: &Sandbox, file: &str, start: &str) -> Result<String, String> {
    let (agent, catalog) = (sandbox.customer(), catalog(file));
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
    let reply = draft(&agent, ids.find(|id| id.starts_with(start)).unwrap());
    if reply.status != 200 {
        return Err(text(&reply.refused("conflict")["message"]).into());
    }
    let (_, charges) = text(&reply.body["summary"]).split_once(". ").unwrap();
    Ok(charges
        .trim_end_matches('.')
        .replace(" (tax not stated)", ""))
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

    let wrong = OFFERS.into_iter().filter_map(|(file, id, expected)| {
        match (outcome(shared(), file, id), expected) {
            (Ok(charges), Ok(right)) if charges == right => None,
            (Err(message), Err(cause)) if message.contains(cause) => None,
            (got, _) => Some(format!("{file} {id}: {got:?}")),
        }
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
#[cfg_attr(not(tmf_files), ignore = "set ATF_TMF_DIR")]
fn zeros_that_stand_in_for_a_vendors_price_list_are_not_a_free_offer() {
    let sandbox = Sandbox::start("servicenow", "");
    let refusal = outcome(&sandbox, "servicenow", "7b012c4d").unwrap_err();
    assert!(refusal.contains("price list"), "{refusal}");
}
