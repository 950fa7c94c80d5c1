use super::*;

fn part(id: &str, [least, most, usual]: [u32; 3]) -> Value {
    let limits = json!({
        "numberRelOfferLowerLimit": least, "numberRelOfferUpperLimit": most.to_string(),
        "numberRelOfferDefault": usual,
    });
    json!({"id": id, "bundledProductOfferingOption": limits})
}

/// A bundle at EUR 20 a month, beside offers `a` at 1, `b` at 2 and `c` at 4, and a phone.
fn bundle(fields: Value, settings: &str) -> Value {
    let offer = |id: &str, euros| {
        with(
            json!({"id": id}),
            prices(&[monthly(euros, json!({"id": id}))]),
        )
    };
    let colours = json!([{
        "name": "Colour", "productSpecCharacteristicValue": [{"value": "Red"}, {"value": "Blue"}],
    }]);
    json!({
        "settings": settings,
        "offers": [
            with(offer("o", 20), fields), offer("a", 1), offer("b", 2), offer("c", 4),
            with(offer("phone", 30), json!({"prodSpecCharValueUse": colours})),
            {"id": "unpriced"},
            {"id": "included", "isSellable": false},
        ],
    })
}

fn of(parts: &[Value]) -> Value {
    json!({"bundledProductOffering": parts})
}

fn taking(parts: Value) -> Value {
    json!({"parts": parts})
}

#[test]
fn required_and_default_parts_are_filled_in_and_the_rest_kept_within_their_limits() {
    let parts = of(&[
        json!({"id": "a"}),
        part("b", [0, 3, 1]),
        part("c", [0, 1, 0]),
    ]);
    let catalog = bundle(parts, "");
    for (asked, expected) in [
        (json!({}), "20 + 1 + 2"),
        (
            taking(json!([{"id": "c"}, {"id": "b", "quantity": 0}])),
            "20 + 1 + 4",
        ),
        (
            taking(json!([{"id": "b", "quantity": 3}])),
            "20 + 1 + 3 × 2",
        ),
        (
            taking(json!([{"id": "b", "quantity": 3}, {"id": "b"}])),
            "parts must have 0 to 3 of b.",
        ),
        (
            taking(json!([{"id": "a", "quantity": 0}])),
            "parts must have exactly 1 of a.",
        ),
        (
            taking(json!([{"id": "phone"}])),
            "parts[0].offerId is not a part of this offer. Its parts are a, b, c.",
        ),
        (
            json!({"quantity": 2}),
            "quantity must be 1 for a bundle. Give each its own item.",
        ),
    ] {
        assert_eq!(cost(&catalog, asked), expected);
    }
}

#[test]
fn a_group_takes_its_default_unless_one_of_its_members_is_named() {
    let limits = json!({"numberRelOfferLowerLimit": 1, "numberRelOfferUpperLimit": 2});
    let members = json!([{"id": "a"}, {"id": "b"}]);
    let standard = json!({
        "name": "Lines", "bundledGroupProductOfferingOption": limits,
        "bundledProductOffering": members,
    });
    let standard = bundle(json!({"bundledGroupProductOffering": [standard]}), "");
    let vendors = bundle(
        of(&[with(limits, json!({"default": "b", "options": members}))]),
        "",
    );
    let open = "parts must have 1 to 2 from the group `Lines`: a, b.";
    assert_eq!(cost(&standard, json!({})), open);
    assert_eq!(
        cost(
            &standard,
            taking(json!([{"id": "a", "quantity": 2}, {"id": "b"}]))
        ),
        open
    );
    assert_eq!(cost(&vendors, json!({})), "20 + 2");
    assert_eq!(
        cost(&vendors, taking(json!([{"id": "a", "quantity": 2}]))),
        "20 + 2 × 1"
    );

    let catalog = catalog(vendors);
    let listed = catalog.offer(&"o".parse().unwrap()).unwrap().overview();
    assert_eq!(
        (listed.totals[0].price.to_string(), listed.is_from),
        ("EUR 21.00".into(), true)
    );
}

#[test]
fn a_parts_own_choice_is_asked_for_under_its_name() {
    let catalog = bundle(of(&[json!({"id": "phone"})]), "");
    assert!(
        cost(&catalog, json!({}))
            .starts_with("parts needs an entry for phone, whose `choices` lacks `Colour`")
    );
    assert!(cost(&catalog, taking(json!([{"id": "phone"}]))).starts_with("parts[0].choices lacks"));
    assert_eq!(
        cost(&catalog, taking(json!([{"id": "phone", "colour": "red"}]))),
        "20 + 30"
    );
}

#[test]
fn a_bundles_price_covers_its_fixed_parts_only_by_a_setting_and_a_shared_price_counts_once() {
    let parts = || of(&[part("a", [1, 3, 1]), part("b", [0, 1, 1])]);
    let (includes, three) = ("[catalog]\nbundle_price = 'Includes'", || {
        taking(json!([{"id": "a", "quantity": 3}]))
    });
    assert_eq!(cost(&bundle(parts(), ""), three()), "20 + 3 × 1 + 2");
    assert_eq!(
        cost(&bundle(parts(), includes), three()),
        "20 +  + 2 × 1 + 2"
    );
    let free = with(parts(), prices(&[monthly(0, json!({}))]));
    assert_eq!(cost(&bundle(free, includes), json!({})), "0 + 1 + 2");

    let sharing = with(parts(), prices(&[monthly(1, json!({"id": "a"}))]));
    assert_eq!(cost(&bundle(sharing.clone(), ""), json!({})), "1 +  + 2");
    assert_eq!(cost(&bundle(sharing, ""), three()), "1 +  + 2 × 1 + 2");
}

#[test]
fn a_bundles_credit_comes_off_its_parts_as_far_as_they_go() {
    let credit = |euros| {
        let fields = with(
            of(&[json!({"id": "c"})]),
            prices(&[monthly(euros, json!({}))]),
        );
        cost(&bundle(fields, ""), json!({}))
    };
    assert_eq!(credit(-3), "0 (EUR 3.00 off) + 4");
    assert_eq!(credit(-5), Obstacle::Negative.to_string());
}

#[test]
fn a_part_that_cannot_be_priced_bars_only_an_order_that_has_it() {
    let with_part = |part| cost(&bundle(of(&[part]), ""), json!({}));
    assert_eq!(with_part(part("lost", [0, 1, 0])), "20");
    assert_eq!(with_part(json!({"id": "included"})), "20 + ");
    assert_eq!(
        with_part(json!({"id": "lost"})),
        "Its part lost is not in the catalog."
    );
    assert!(with_part(json!({"id": "unpriced"})).ends_with(&Obstacle::PRICE.to_string()));
    assert!(with_part(json!({"id": "o"})).contains("bundles within bundles"));
}

#[test]
fn the_lowest_price_keeps_to_the_limits_of_groups_within_a_group() {
    let group = |count: u32, field: &str, members: Value| {
        json!({
            "numberRelOfferLowerLimit": count, "numberRelOfferUpperLimit": count, field: members,
        })
    };
    let inner = [json!([{"id": "a"}, {"id": "b"}]), json!([{"id": "c"}])];
    let inner = inner.map(|members| group(1, "bundledProductOffering", members));
    let outer = group(2, "bundledGroupProductOffering", json!(inner));
    let catalog = catalog(bundle(json!({"bundledGroupProductOffering": [outer]}), ""));
    let listed = catalog.offer(&"o".parse().unwrap()).unwrap().overview();
    assert_eq!(listed.totals[0].price.to_string(), "EUR 25.00");
}

#[test]
fn an_optional_part_of_another_channel_is_not_sold_through_a_bundle() {
    let filter = "[apis.TMF620]\nquery = { 'channel.id' = 'web' }";
    let mut catalog = bundle(of(&[part("a", [0, 1, 0])]), filter);
    catalog["offers"][1]["channel"] = json!([{"id": "shop"}]);
    assert_eq!(cost(&catalog, json!({})), "20");
    assert!(cost(&catalog, taking(json!([{"id": "a"}]))).ends_with("channel or market."));
}
