//! Catalogs in which a part of the cost could pass for all of it.

use super::choices::{months, named, size};
use super::*;

fn typed(kind: &str, euros: i32, more: Value) -> Value {
    with(monthly(euros, more), json!({"priceType": kind}))
}

fn per(period: &str) -> Value {
    json!({"recurringChargePeriodType": period})
}

/// An offer in three sizes.
fn sized(listed: &[Value]) -> Value {
    let sizes = named("Size", &["S", "M", "L"].map(Value::from), json!({}));
    single(prices(listed), json!([sizes]))
}

fn in_size(catalog: &Value, size: &str) -> String {
    cost(catalog, json!({"size": size}))
}

#[test]
fn a_side_charge_does_not_stand_in_for_a_main_price_that_has_lapsed() {
    let over = || json!({"validFor": {"endDateTime": "2020-01-01"}});
    let lapsed = || Err(Obstacle::LapsedPrice);
    let (rent, fee) = (
        typed("rental", 5, per("month")),
        typed("activation", 20, json!({})),
    );
    check(&[
        (prices(&[monthly(40, over()), rent]), lapsed()),
        (
            prices(&[monthly(40, over()), monthly(5, size(&["L"]))]),
            lapsed(),
        ),
        (prices(&[typed("oneTime", 700, over()), fee]), lapsed()),
        (
            prices(&[typed("oneTime", 9, over()), monthly(40, json!({}))]),
            Ok("40"),
        ),
        (
            prices(&[monthly(40, over()), monthly(45, json!({}))]),
            Ok("45"),
        ),
    ]);
}

#[test]
fn a_value_that_the_prices_leave_out_is_not_free() {
    let no_price = Obstacle::NoPrice.to_string();
    let once = |euros, one| typed("oneTime", euros, size(&[one]));
    let handset = [monthly(20, json!({})), once(700, "S"), once(800, "M")];
    assert_eq!(in_size(&sized(&handset), "M"), "20, 800");
    assert_eq!(in_size(&sized(&handset), "L"), no_price);
    assert!(cost(&single(prices(&handset), json!([])), json!({})).starts_with("choices lacks"));
    assert_eq!(in_size(&sized(&handset[..2]), "L"), "20");

    let rent = |euros, one| typed("rental", euros, with(size(&[one]), per("month")));
    let rented = sized(&[rent(5, "S"), rent(8, "L"), typed("deposit", 50, json!({}))]);
    assert_eq!(in_size(&rented, "L"), "8, 50");
    assert_eq!(in_size(&rented, "M"), no_price);
}

#[test]
fn a_price_whose_condition_has_lapsed_is_due_for_no_value() {
    let mut large = monthly(8, size(&["L"]));
    large["prodSpecCharValueUse"][0]["validFor"] = json!({"endDateTime": "2020-01-01"});
    let catalog = sized(&[monthly(3, size(&["S"])), large]);
    assert_eq!(in_size(&catalog, "S"), "3");
    assert_eq!(in_size(&catalog, "L"), Obstacle::NoPrice.to_string());
}

#[test]
fn billing_periods_are_plans_for_a_rental_too_and_drop_no_surcharge() {
    let rents = [
        typed("rental", 5, per("month")),
        typed("rental", 50, per("year")),
    ];
    assert_eq!(
        cost(
            &single(prices(&rents), json!([])),
            json!({"plan": "yearly"})
        ),
        "50"
    );

    let listed = [
        monthly(10, json!({})),
        typed("recurring", 100, per("year")),
        monthly(5, size(&["L"])),
    ];
    let on = |plan, size| cost(&sized(&listed), json!({"plan": plan, "size": size}));
    assert_eq!([on("monthly", "L"), on("yearly", "S")], ["10, 5", "100"]);
    assert_eq!(on("yearly", "L"), Obstacle::Alternatives.to_string());
}

#[test]
fn a_discount_for_one_plans_term_is_not_given_with_another() {
    let plan =
        |id: &str| json!({"id": id, "bundledPopRelationship": [{"id": format!("{id}-fee")}]});
    let off = with(
        json!({"priceType": "recurringDiscount", "percentage": 10}),
        months(24),
    );
    let mut catalog = single(prices(&[plan("short"), plan("long"), off]), json!([]));
    catalog["prices"] = json!([
        monthly(30, with(json!({"id": "short-fee"}), months(12))),
        monthly(25, with(json!({"id": "long-fee"}), months(24))),
    ]);
    assert_eq!(cost(&catalog, json!({"plan": "short"})), "30, 12 months");
    assert_eq!(
        cost(&catalog, json!({"plan": "long"})),
        "25 (10% off the first 24 bills), 24 months"
    );
}

#[test]
fn a_bundle_covers_only_its_own_kind_of_charge_and_shares_only_an_equal_price() {
    let bundle = |own: Value, part: Value, mode: &str, asked: Value| {
        let bundle = json!({"id": "o", "bundledProductOffering": [{"id": "a"}]});
        let catalog = json!({
            "offers": [with(bundle, prices(&[own])), with(json!({"id": "a"}), part)],
            "settings": format!("[catalog]\nbundle_price = '{mode}'"),
        });
        cost(
            &catalog,
            json!({"parts": [with(json!({"id": "a"}), asked)]}),
        )
    };
    let none = || json!({});
    let part = || prices(&[monthly(30, json!({"id": "1"}))]);
    assert_eq!(
        bundle(typed("oneTime", 10, none()), part(), "includes", none()),
        "10 + 30"
    );
    assert_eq!(
        bundle(monthly(20, json!({"id": "1"})), part(), "adds", none()),
        "20 + 30"
    );

    let by_size = || prices(&[monthly(30, size(&["S"])), monthly(40, size(&["L"]))]);
    let covering = |part, asked| bundle(monthly(50, none()), part, "includes", asked);
    assert_eq!(covering(with(by_size(), size(&["S"])), none()), "50 + ");
    let unclear = covering(by_size(), json!({"size": "L"}));
    assert!(
        unclear.ends_with(&Obstacle::Alternatives.to_string()),
        "{unclear}"
    );
    let surcharged = prices(&[monthly(30, none()), monthly(10, size(&["L"]))]);
    assert_eq!(covering(surcharged, json!({"size": "L"})), "50 + 10");
}
