use crate::tmf::catalog::tests::lines;
use serde_json::{Value, json};

/// A price, or a list of them, in words.
fn read(prices: Value) -> Option<String> {
    let catalog = json!({"offers": [{"id": "o", "productOfferingPrice": prices}]});
    let prices = lines(catalog, json!({})).ok()?.remove(0).offer?.prices;
    let words = prices.iter().map(|price| {
        let discounts = price.discounts.iter().map(|off| format!(", {off}"));
        format!("{price}{}", discounts.collect::<String>())
    });
    Some(words.collect::<Vec<_>>().join("; "))
}

/// A price of so many yen a month, with further fields.
fn monthly(yen: u32, more: Value) -> Value {
    let mut price =
        json!({"priceType": "MRC", "price": {"taxIncludedAmount": {"unit": "JPY", "value": yen}}});
    price
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().cloned().unwrap_or_default());
    price
}

#[test]
fn net_prices_get_their_tax_in_exact_decimals() {
    let price = json!({"priceType": "recurring", "recurringChargePeriodType": "month",
        "recurringChargePeriodLength": 3, "price": {"unit": "EUR", "value": 0.1},
        "tax": [{"taxAmount": {"unit": "EUR", "value": 0.2}}]});
    assert_eq!(read(price).unwrap(), "EUR 0.30 per 3 months incl. tax");
    let price = json!({"priceType": "one_time",
        "price": {"taxRate": 19, "dutyFreeAmount": {"units": "eur", "value": "33.61"}}});
    assert_eq!(read(price).unwrap(), "EUR 40.00 once incl. 19% tax");
    let taxed = |stated| {
        let tax = json!({"taxRate": 20, "taxAmount": {"unit": "EUR", "value": stated}});
        read(json!({"priceType": "once", "price": {"unit": "EUR", "value": 50}, "tax": tax}))
    };
    assert_eq!(taxed(0).unwrap(), "EUR 60.00 once incl. 20% tax");
    assert_eq!(taxed(-10), None);
}

#[test]
fn a_usage_price_names_what_it_is_charged_for() {
    for (unit, words) in [
        (json!("minute"), "minute"),
        (json!({"amount": 1.0, "units": "GB"}), "GB"),
        (json!({"amount": 100, "units": "MB"}), "100 MB"),
        (json!(null), "unit"),
    ] {
        let price = monthly(9, json!({"priceType": "usage", "unitOfMeasure": unit}));
        assert_eq!(
            read(price).unwrap(),
            format!("JPY 9 per {words} used incl. tax")
        );
    }
}

#[test]
fn alterations_become_discounts() {
    let price = json!({"priceType": "reccurring", "recurringChargePeriod": "Monthly",
        "price": {"taxIncludedAmount": {"unit": "JPY", "value": 500}},
        "priceAlteration": [{"applicationDuration": 3, "price": {"percentage": 20}}]});
    assert_eq!(
        read(price).unwrap(),
        "JPY 500 per month incl. tax, 20% off the first 3 bills"
    );
}

#[test]
fn a_discounts_length_is_counted_in_bills_of_its_price() {
    let lasting = |per, amount, units| {
        read(
            json!({"priceType": "recurring", "recurringChargePeriod": per,
            "price": {"taxIncludedAmount": {"unit": "JPY", "value": 500}},
            "priceAlteration": [{"price": {"percentage": 20},
                                 "applicationDuration": {"amount": amount, "units": units}}]}),
        )
    };
    assert!(
        lasting("month", 1, "Year")
            .unwrap()
            .ends_with("the first 12 bills")
    );
    assert!(
        lasting("quarterly", 6, "months")
            .unwrap()
            .ends_with("the first 2 bills")
    );
    assert_eq!(lasting("month", 45, "days"), None);
    assert_eq!(lasting("month", 3, "moons"), None);
}

#[test]
fn a_fixed_discount_keeps_its_length_and_takes_its_prices_tax_basis() {
    let euros = |value| json!({"unit": "EUR", "value": value});
    let lowered = |price, kind, off| {
        read(json!({
            "priceType": "MRC", "price": price,
            "priceAlteration": [{"priceType": kind, "price": off}],
        }))
    };
    let (gross, net) = (
        json!({"taxIncludedAmount": euros(50), "taxRate": 19}),
        json!({"dutyFreeAmount": euros(500), "taxRate": 19}),
    );
    let cases = [
        (
            &gross,
            "oneTime",
            json!({"taxIncludedAmount": euros(-10)}),
            "EUR 10.00 off the first bill",
        ),
        (
            &gross,
            "recurring",
            json!({"dutyFreeAmount": euros(10)}),
            "EUR 11.90 off",
        ),
        (
            &net,
            "recurring",
            json!({"taxIncludedAmount": euros(119)}),
            "EUR 100.00 off",
        ),
    ];
    for (price, kind, off, expected) in cases {
        assert!(
            lowered(price.clone(), kind, off)
                .unwrap()
                .ends_with(expected),
            "{expected}"
        );
    }
    let no_rate = json!({"taxIncludedAmount": euros(50)});
    assert_eq!(
        lowered(no_rate, "recurring", json!({"dutyFreeAmount": euros(10)})),
        None
    );
}

#[test]
fn nothing_is_guessed() {
    for price in [
        json!({"priceType": "oneTime", "price": {"value": 5}}),
        json!({"priceType": "oneTime", "price": {"unit": "EUR"}}),
        json!({"priceType": "oneTime", "price": {"unit": "EUR", "value": "1,234"}}),
        json!({"priceType": "oneTime", "price": {"unit": "EUR", "value": -5}}),
        json!({"priceType": "penalty", "price": {"unit": "EUR", "value": 5}}),
        json!({"price": {"unit": "EUR", "value": 5}}),
    ] {
        assert_eq!(read(price.clone()), None, "{price}");
    }
}

#[test]
fn only_prices_in_force_count_and_choices_are_never_summed() {
    let beside = |other| read(json!([monthly(40, other), monthly(45, json!({}))]));
    for over in [
        json!({"lifecycleStatus": "Retired"}),
        json!({"validFor": {"endDateTime": "2025-01-01T00:00Z"}}),
        json!({"validFor": {"startDateTime": "2027-01-01"}}),
    ] {
        assert_eq!(beside(over).unwrap(), "JPY 45 per month incl. tax");
    }
    assert_eq!(
        beside(json!({"validFor": {"endDateTime": "last spring"}})),
        None
    );
    assert_eq!(beside(json!({"price": {"unit": "GBP", "value": 1}})), None);
    let term =
        |months| json!({"productOfferingTerm": {"duration": {"amount": months, "units": "month"}}});
    assert_eq!(
        read(json!([monthly(40, term(12)), monthly(30, term(24))])),
        None
    );
}

#[test]
fn a_discount_is_told_truly_or_the_price_not_at_all() {
    let half_off = |mut more: Value| {
        more["price"] = json!({"percentage": 50});
        read(monthly(40, json!({"priceAlteration": more})))
    };
    let three = "JPY 40 per month incl. tax, 50% off the first 3 bills";
    for lasting in [
        json!({"applicationDuration": "3 months"}),
        json!({"applicationDuration": 1, "unitOfMeasure": "quarter"}),
    ] {
        assert_eq!(half_off(lasting).unwrap(), three);
    }
    let ended = half_off(json!({"validFor": {"endDateTime": "2025-01-01"}}));
    assert_eq!(ended.unwrap(), "JPY 40 per month incl. tax");
    for untellable in [
        json!({"priceType": "surcharge"}),
        json!({"applicationDuration": 90, "unitOfMeasure": "day"}),
        json!({"applicationDuration": 3, "applicationOffset": 12}),
    ] {
        assert_eq!(half_off(untellable), None);
    }
    let apart = json!({"priceType": "discount", "percentage": 50, "applicationDuration": 3});
    let listed = json!([
        monthly(60, json!({"priceType": "oneTime"})),
        monthly(40, json!({})),
        apart
    ]);
    assert_eq!(
        read(listed).unwrap(),
        format!("JPY 60 once incl. tax; {three}")
    );
}
