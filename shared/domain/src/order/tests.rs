use super::*;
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
         hour used (tax not stated). Minimum terms: 1 year, 24 months."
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
