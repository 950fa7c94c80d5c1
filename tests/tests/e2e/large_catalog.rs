//! A catalog that is too large to keep. The benchmark measures its time and memory.

use crate::prices::monthly;
use atf_tests::{each, shared, text};
use serde_json::{Value, json};

#[test]
fn the_last_of_thousands_of_offers_is_found_and_priced_and_what_is_left_out_is_said() {
    const SIZE: u32 = 2600;
    let agent = shared().customer();
    let offer = |n| {
        json!({
            "id": format!("o-{n}"), "name": format!("Plan {n}"),
            "productOfferingPrice": [{"id": format!("p-{n}")}],
        })
    };
    let prices = (1..=SIZE).map(|n| monthly(n, json!({"id": format!("p-{n}")})));
    agent.serve("TMF620 productOfferingPrice", prices.collect());
    let offers: Value = (1..=SIZE).map(offer).collect();
    let pages = |times: u32| json!({"path": "productOffering", "records": offers, "times": times});
    agent.expect("GET TMF620", pages(100));

    let last = agent.ask("find_offers", json!({"query": "plan 2600"}));
    assert_eq!(
        (each(&last["offers"], "id"), &last["incomplete"]),
        (vec!["o-2600"], &Value::Null)
    );
    assert_eq!(last["offers"][0]["prices"][0]["price"]["amount"], "2600.00");
    let all = agent.ask("find_offers", json!({"query": "plan"}));
    assert!(
        all["incomplete"] == true && text(&all["notice"]).starts_with("2550 more offers match.")
    );

    let cut_short = agent.again(json!({}));
    cut_short.expect("GET TMF620", pages(3));
    cut_short.expect("GET TMF620", json!({"status": 400}));
    let partial = cut_short.ask("find_offers", json!({"query": "plan 2600"}));
    assert!(partial["incomplete"] == true && text(&partial["notice"]).starts_with("Only 300 of"));
}
