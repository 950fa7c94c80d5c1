use super::*;
use crate::Money;
use serde_json::{Value, json};

fn price(kind: &str, euros: u32, tax: &str) -> Value {
    json!({
        "type": kind, "price": {"amount": format!("{euros}.00"), "currency": "EUR"}, "tax": tax,
        "per": (kind == "recurring").then_some("month"),
        "unit": (kind == "usage").then_some("hour"),
    })
}

fn purchase(lines: &[(&str, Value)]) -> Purchase {
    let line = |(action, fields): &(&str, Value)| {
        let mut line = json!({"action": action, "quantity": 1, "installed": false});
        line.as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        line
    };
    Purchase::deserialize(json!({"lines": lines.iter().map(line).collect::<Vec<_>>()})).unwrap()
}

fn offer(price: Value, term: Option<&str>) -> Value {
    json!({"id": "o", "prices": [price], "term": term})
}

#[test]
fn the_summary_tells_of_usage_and_of_every_term() {
    let lines = [
        (
            "add",
            json!({"offer": offer(price("usage", 50, "unstated"), Some("year"))}),
        ),
        (
            "add",
            json!({"offer": offer(price("recurring", 9, "included"), Some("24 months"))}),
        ),
    ];
    assert_eq!(
        purchase(&lines).summary(),
        "Add o; Add o. New charges: EUR 9.00 per month incl. tax. Usage charges: EUR 50.00 per \
         hour used (tax not stated). Minimum terms: 1 year, 24 months. The monthly bill rises by \
         EUR 9.00."
    );
}

#[test]
fn what_nobody_has_put_a_figure_on_is_an_unknown_exposure() {
    let plan = offer(price("recurring", 10, "included"), Some("year"));
    let (free, bound) = (json!({"id": "p", "prices": []}), plan.clone());
    for (action, fields, known, unknown) in [
        ("add", json!({"offer": plan}), "EUR 120.00", false),
        (
            "change",
            json!({"offer": plan, "product": free}),
            "EUR 120.00",
            false,
        ),
        (
            "change",
            json!({"offer": plan, "product": bound, "bound": false}),
            "EUR 120.00",
            false,
        ),
        (
            "change",
            json!({"offer": plan, "product": bound}),
            "EUR 120.00",
            true,
        ),
        (
            "change",
            json!({"offer": plan, "product": free, "bound": true}),
            "EUR 120.00",
            true,
        ),
        ("remove", json!({"product": free, "bound": false}), "", true),
        (
            "add",
            json!({"offer": offer(price("usage", 50, "included"), None)}),
            "EUR 0.00",
            true,
        ),
        (
            "add",
            json!({"offer": offer(price("one_off", 5, "excluded"), None)}),
            "EUR 5.00",
            true,
        ),
    ] {
        let exposure = purchase(&[(action, fields.clone())]).exposure();
        let sum: String = exposure.known.iter().map(Money::to_string).collect();
        assert_eq!(
            (&*sum, exposure.unknown.is_some()),
            (known, unknown),
            "{fields}"
        );
    }
}

fn discounted(mut price: Value, discounts: Value) -> Value {
    price["discounts"] = discounts;
    price
}

#[test]
fn the_bills_change_follows_each_discount_to_its_end() {
    let monthly = |euros| price("recurring", euros, "included");
    let change = |new: Value, old: Value| {
        let line = json!({"offer": offer(new, None), "product": old});
        purchase(&[("change", line)]).bill_change().join(" ")
    };
    let off = json!({"amount": "5.00", "currency": "EUR"});
    let both = json!([{"percent": "50", "periods": 3}, {"off": off, "periods": 12}]);
    assert_eq!(
        change(discounted(monthly(40), both), offer(monthly(35), None)),
        "The monthly bill falls by EUR 20.00 for the first 3 bills, stays the same up to bill 12, \
         and after that rises by EUR 5.00, compared with today."
    );
    let mut net = discounted(price("recurring", 50, "excluded"), json!([{"off": off}]));
    net["withTax"] = json!({"amount": "60.00", "currency": "EUR"});
    let lasting = discounted(monthly(40), json!([{"percent": "10"}]));
    assert_eq!(
        change(net, offer(lasting, None)),
        "The monthly bill rises by EUR 18.00."
    );
    for unlike in [
        json!({"id": "p", "prices": []}),
        offer(price("recurring", 35, "unstated"), None),
    ] {
        assert!(change(monthly(40), unlike).contains("is not known"));
    }
}

#[test]
fn an_exit_charge_counts_toward_the_limit_and_an_unknown_one_is_said() {
    let plan = offer(price("recurring", 10, "included"), Some("year"));
    let leave = |charge: Value| {
        let exit = json!({"termEnds": "2027-03-01", "charge": charge});
        let line = json!({"offer": plan, "product": plan, "bound": true, "exit": exit});
        purchase(&[("change", line)])
    };
    let known = leave(price("penalty", 80, "included"));
    assert_eq!(known.exposure().known[0].to_string(), "EUR 200.00");
    assert_eq!(known.exposure().unknown, None);
    let words = "in a minimum term until 2027-03-01. The exit charge is";
    assert!((known.summary()).contains(&format!("{words} EUR 80.00 incl. tax.")));
    let unknown = leave(Value::Null);
    assert!(unknown.exposure().unknown.is_some());
    assert!(unknown.summary().contains(&format!("{words} unknown.")));
}

#[test]
fn a_part_is_paid_for_over_its_bundles_term_and_a_penalty_is_in_no_sum() {
    let lines = [
        (
            "add",
            json!({"offer": offer(price("penalty", 80, "included"), Some("year"))}),
        ),
        (
            "add",
            json!({"offer": offer(price("recurring", 10, "included"), None), "partOf": 0}),
        ),
    ];
    let bundle = purchase(&lines);
    assert_eq!(bundle.exposure().known[0].to_string(), "EUR 120.00");
    assert_eq!(bundle.totals().len(), 1);
}

#[test]
fn the_longest_summary_fits_a_tools_result() {
    let long = "語".repeat(120);
    let mut offer = offer(
        discounted(price("recurring", 9, "included"), json!([{}])),
        None,
    );
    offer["name"] = json!(long);
    let line = json!({
        "offer": offer, "product": offer, "knownAs": long, "notes": ["owned"], "exit": {},
        "choices": [{"name": long, "value": long, "source": "given"}],
    });
    let summary = purchase(&vec![("change", line); 60]).summary();
    assert!(summary.len() < 6000 && summary.contains("has the rest"));
}
