//! The simulator's replies, damaged at random.

use crate::profiles::STORIES;
use crate::qualification::address;
use atf_tests::shared;
use serde_json::{Value, json};

fn mutate(value: &mut Value, rng: &mut fastrand::Rng) {
    let strange = [
        json!(null),
        json!([]),
        json!({}),
        json!(""),
        json!(-1),
        json!(1e300),
        json!(true),
        json!("\u{202E}語".repeat(900)),
        json!("79228162514264337593543950335"),
        json!("9999-12-31T23:59:59Z"),
        json!([[null]]),
    ];
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    match rng.choice(children) {
        Some(child) if rng.u8(..8) > 0 => mutate(child, rng),
        _ if rng.u8(..6) == 0 => *value = json!(vec![value.clone(); rng.usize(1..40)]),
        _ => *value = rng.choice(strange).unwrap(),
    }
}

#[test]
fn mutated_upstream_json_causes_no_panic_leak_or_malformed_result() {
    let order = json!({"orderId": "po-48213"});
    let readers = [
        ("GET TMF620", "productOffering", "find_offers", json!({})),
        ("GET TMF637", "/product", "get_customer_products", json!({})),
        ("GET TMF622", "productOrder", "list_orders", json!({})),
        ("GET TMF622", "/po-48213", "get_order_status", order.clone()),
        ("GET TMF641", "serviceOrder", "get_order_status", order),
        (
            "GET TMF638",
            "/svc-fibre-1",
            "get_service_status",
            json!({"productId": "prod-fibre-1"}),
        ),
        (
            "POST TMF645",
            "ServiceQualification",
            "check_availability",
            address("10115"),
        ),
        (
            "POST TMF679",
            "OfferingQualification",
            "check_eligibility",
            json!({"offerId": "offer-fibre-1000"}),
        ),
        (
            "GET TMF676",
            "v4/payment",
            "request_refund",
            json!({"orderId": "po-7002", "reason": "r", "amount": "4999"}),
        ),
    ];
    for (request, ending, tool, arguments) in readers {
        for seed in 0..30 {
            let (mut rng, agent) = (fastrand::Rng::with_seed(seed), shared().reader());
            let served = STORIES[seed as usize % 3]
                .served
                .iter()
                .filter(|(api, path, _)| request.ends_with(api) && path.ends_with(ending));
            let mut records: Vec<_> = served.map(|(.., record)| record.clone()).collect();
            for _ in 0..6 * records.len() {
                // The check's own state and id stay, or it would only be slow.
                let record = rng.choice(&mut records).unwrap();
                let before = record.clone();
                mutate(record, &mut rng);
                if request.starts_with("POST") && record["state"] != "done" {
                    *record = before;
                }
            }
            let body = if request.starts_with("POST") || ending.contains('-') {
                rng.choice(records).unwrap()
            } else {
                json!(records)
            };
            agent.expect(request, json!({"body": body}));
            let reply = agent.call(tool, arguments.clone());
            assert!(
                [200, 404, 409, 502].contains(&reply.status),
                "{tool}, seed {seed}: {}",
                reply.text
            );
            assert!(
                !reply.text.contains("-4711")
                    && !reply.text.contains("-4712")
                    && !reply.text.contains('\u{202E}'),
                "{tool}, seed {seed}: {}",
                reply.text
            );
        }
    }
}
