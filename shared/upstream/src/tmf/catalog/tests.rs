mod bundles;
mod choices;
mod whole_cost;

use super::*;
use atf_domain::config;
use atf_domain::order::Line;
use serde_json::{Value, json};

fn with(mut base: Value, more: Value) -> Value {
    let fields = base.as_object_mut().unwrap();
    fields.extend(more.as_object().cloned().unwrap());
    base
}

fn monthly(euros: i32, more: Value) -> Value {
    with(
        json!({"priceType": "MRC", "price": {"unit": "EUR", "value": euros}}),
        more,
    )
}

fn prices(prices: &[Value]) -> Value {
    json!({"productOfferingPrice": prices})
}

/// From `offers`, `prices`, `specifications` and the TOML of `settings`.
fn catalog(records: Value) -> Catalog {
    let example = include_str!("../../../../../infra/config/example.toml");
    let settings = records["settings"].as_str().unwrap_or_default();
    let config = config::parse(&format!("{example}\n{settings}")).unwrap();
    let offers: Vec<RawOffer> = serde_json::from_value(records["offers"].clone()).unwrap();
    let by_id = |name: &str| {
        let all = records[name].as_array().into_iter().flatten();
        Value::from_iter(all.map(|it| (it["id"].as_str().unwrap(), it.clone())))
    };
    Catalog {
        prices: serde_json::from_value(by_id("prices")).unwrap(),
        specifications: serde_json::from_value(by_id("specifications")).unwrap(),
        ..Catalog::new(
            offers,
            config.into(),
            "2026-06-01T00:00:00Z".parse().unwrap(),
        )
    }
}

/// From `id`, `quantity`, `parts`, and any other field as an answer.
fn selection(asked: &Value) -> Selection {
    let id = asked["id"].as_str().unwrap_or("o").parse().unwrap();
    let fields = asked.as_object().unwrap().iter();
    let answers = fields.filter(|(name, _)| !["id", "quantity", "parts"].contains(&name.as_str()));
    let answer = |(name, value): (&String, &Value)| Answer {
        name: name.clone(),
        value: value.as_str().unwrap().into(),
    };
    Selection {
        answers: answers.map(answer).collect(),
        parts: asked["parts"]
            .as_array()
            .into_iter()
            .flatten()
            .map(selection)
            .collect(),
        ..Selection::new(id, asked["quantity"].as_u64().unwrap_or(1) as u32)
    }
}

pub(in crate::tmf) fn lines(records: Value, asked: Value) -> Result<Vec<Line>, Problem> {
    let (catalog, asked, mut lines) = (catalog(records), selection(&asked), Vec::new());
    catalog
        .offer(&asked.offer)
        .unwrap()
        .order(&asked, &[], &mut lines)?;
    Ok(lines)
}

/// Each line's amounts, discounts and term, or the message of the refusal.
fn cost(records: &Value, asked: Value) -> String {
    let words = |line: &Line| {
        let price = |it: &atf_domain::price::Price| {
            let off: String = it.discounts.iter().map(|off| format!(" ({off})")).collect();
            format!("{}{off}", it.price.amount().normalize())
        };
        let term = line.offer.as_ref().unwrap().term.map(|it| it.to_string());
        let all: Vec<_> = line.prices().iter().map(price).chain(term).collect();
        let times = if line.quantity > 1 {
            format!("{} × ", line.quantity)
        } else {
            String::new()
        };
        times + &all.join(", ")
    };
    match lines(records.clone(), asked) {
        Ok(lines) => lines.iter().map(words).collect::<Vec<_>>().join(" + "),
        Err(Problem::Obstacle(obstacle)) => obstacle.to_string(),
        Err(Problem::Invalid { field, problem }) => format!("{field} {problem}"),
    }
}

/// One offer, at EUR 20 a month unless its fields say otherwise.
fn single(fields: Value, specified: Value) -> Value {
    let offer = json!({"id": "o", "productSpecification": {"id": "s"}});
    json!({
        "offers": [with(with(offer, prices(&[monthly(20, json!({}))])), fields)],
        "specifications": [{"id": "s", "productSpecCharacteristic": specified}],
        "prices": [
            monthly(5, json!({"id": "fee"})),
            {"id": "plan", "bundledPopRelationship": [{"id": "fee"}]},
            {"id": "loop", "bundledPopRelationship": [{"id": "loop"}]},
        ],
    })
}

#[track_caller]
fn check(cases: &[(Value, Result<&str, Obstacle>)]) {
    for (fields, expected) in cases {
        let expected = expected
            .as_ref()
            .map_or_else(Obstacle::to_string, |it| (*it).into());
        assert_eq!(
            cost(&single(fields.clone(), json!([])), json!({})),
            expected,
            "{fields}"
        );
    }
}

#[test]
fn prices_are_added_only_where_each_is_surely_due() {
    let none = || json!({});
    let lapsed = json!({"validFor": {"endDateTime": "2020-01-01"}});
    let setup = monthly(9, json!({"priceType": "oneTime"}));
    let link = |kind| json!({"popRelationship": [{"id": "fee", "relationshipType": kind}]});
    let (fee, plan) = (json!({"id": "fee"}), json!({"id": "plan"}));
    check(&[
        (
            prices(&[monthly(20, none()), fee.clone(), fee.clone()]),
            Ok("20, 5"),
        ),
        (prices(&[plan.clone(), setup.clone()]), Ok("5, 9")),
        (
            prices(&[monthly(20, json!({"unitOfMeasure": "Month"}))]),
            Ok("20"),
        ),
        (
            prices(&[monthly(
                20,
                json!({"unitOfMeasure": {"amount": 1, "units": "each"}}),
            )]),
            Ok("20"),
        ),
        (prices(&[monthly(0, none())]), Ok("0")),
        (
            prices(&[monthly(20, json!({"unitOfMeasure": {"amount": 1}}))]),
            Err(Obstacle::PRICE),
        ),
        (
            prices(&[monthly(20, link("alteredBy")), fee.clone()]),
            Err(Obstacle::Relationship),
        ),
        (
            prices(&[
                monthly(5, with(link("discountedBy"), fee.clone())),
                setup.clone(),
            ]),
            Err(Obstacle::Relationship),
        ),
        (
            prices(&[monthly(20, none()), monthly(20, none())]),
            Err(Obstacle::Repeated),
        ),
        (
            prices(&[plan, monthly(20, none())]),
            Err(Obstacle::Alternatives),
        ),
        (prices(&[json!({"id": "loop"})]), Err(Obstacle::PRICE)),
        (
            prices(&[monthly(20, json!({"bundledPopRelationship": [fee]}))]),
            Err(Obstacle::Relationship),
        ),
        (
            prices(&[monthly(20, lapsed), setup]),
            Err(Obstacle::LapsedPrice),
        ),
        (
            prices(&[monthly(20, json!({"lifecycleStatus": "Perhaps"}))]),
            Err(Obstacle::PRICE),
        ),
        (
            prices(&[monthly(20, json!({"constraint": [{"id": "c"}]}))]),
            Err(Obstacle::Conditional),
        ),
        (
            prices(&[monthly(20, none()), monthly(-3, none())]),
            Ok("20 (EUR 3.00 off)"),
        ),
        (
            prices(&[monthly(20, none()), monthly(-21, none())]),
            Err(Obstacle::Negative),
        ),
        (
            prices(&[monthly(20, json!({"priceType": "tariff"}))]),
            Err(Obstacle::PriceType(Label::new("tariff"))),
        ),
    ]);
}

#[test]
fn a_discount_must_say_which_price_it_lowers_and_hold_wherever_that_does() {
    let off = |more| {
        with(
            json!({"priceType": "recurringDiscount", "percentage": 10}),
            more,
        )
    };
    let two = |discount| prices(&[monthly(20, json!({})), json!({"id": "fee"}), discount]);
    let one = |discount| prices(&[monthly(20, json!({})), discount]);
    check(&[
        (
            two(off(json!({"popRelationship": [{"id": "fee"}]}))),
            Ok("20, 5 (10% off)"),
        ),
        (two(off(json!({}))), Err(Obstacle::Alteration)),
        (
            one(monthly(50, json!({"priceType": "discount"}))),
            Err(Obstacle::Alteration),
        ),
        (
            one(off(
                json!({"applicationDuration": 6, "productOfferingTerm": "24 months"}),
            )),
            Err(Obstacle::Alteration),
        ),
        (
            one(off(json!({"place": [{"id": "north"}]}))),
            Err(Obstacle::Conditional),
        ),
        (
            one(off(json!({"recurringChargePeriod": "year"}))),
            Err(Obstacle::Alteration),
        ),
    ]);
}

#[test]
fn a_term_is_read_in_its_spellings_and_never_picked_or_dropped() {
    let term = |term| json!({"productOfferingTerm": term});
    let lasting = |amount, units| json!({"duration": {"amount": amount, "units": units}});
    let lapsed = with(
        lasting(6, "month"),
        json!({"validFor": {"endDateTime": "2020-01-01"}}),
    );
    check(&[
        (term(json!("not_applicable")), Ok("20")),
        (term(json!([lasting(0, "month")])), Ok("20")),
        (term(json!({"duration": "12 Months"})), Ok("20, 12 months")),
        (
            term(json!({"duration": {"value": "24", "units": "month"}})),
            Ok("20, 24 months"),
        ),
        (
            term(json!([lasting(1, "year"), lasting(12, "month"), lapsed])),
            Ok("20, year"),
        ),
        (term(json!([lapsed])), Err(Obstacle::LapsedTerm)),
        (term(json!({"name": "Commitment"})), Err(Obstacle::TERM)),
        (term(json!(24)), Err(Obstacle::TERM)),
        (
            term(json!({"name": "24-month contract"})),
            Ok("20, 24 months"),
        ),
        (term(json!({"name": "Monthly plan"})), Err(Obstacle::TERM)),
        (term(json!("P1Y")), Ok("20, year")),
        (
            prices(&[monthly(15, term(json!("1 year"))), monthly(20, json!({}))]),
            Err(Obstacle::Alternatives),
        ),
    ]);
}

#[test]
fn each_usual_price_type_is_read_and_a_penalty_that_cannot_be_hides_nothing() {
    let beside = |kind, more| {
        let other = with(
            json!({"priceType": kind, "price": {"unit": "EUR", "value": 4}}),
            more,
        );
        let offer = single(prices(&[monthly(20, json!({})), other]), json!([]));
        let line = lines(offer, json!({})).unwrap().remove(0);
        let shown = line
            .prices()
            .get(1)
            .map(|it| it.to_string().replace(" (tax not stated)", ""));
        shown.unwrap_or_else(|| line.note_words().collect())
    };
    let per = |period| json!({"recurringChargePeriodType": period});
    for (kind, more, expected) in [
        ("Deposit", json!({}), "EUR 4.00 once"),
        ("Fee", json!({}), "EUR 4.00 once"),
        ("fee", per("year"), "EUR 4.00 per year"),
        ("prepaid", json!({}), "EUR 4.00 once"),
        ("recurring-prepaid", per("month"), "EUR 4.00 per month"),
        ("Rental", per("month"), "EUR 4.00 per month"),
        (
            "pay-per-use",
            json!({"unitOfMeasure": "minute"}),
            "EUR 4.00 per minute used",
        ),
        (
            "penalty",
            json!({"name": "Leaving early"}),
            "EUR 4.00 penalty (Leaving early)",
        ),
        (
            "penalty",
            json!({"percentage": 50}),
            "o has a penalty whose size cannot be read.",
        ),
    ] {
        assert_eq!(beside(kind, more), expected);
    }
}

#[test]
fn a_price_holds_only_where_its_channel_place_and_rules_are_known_to() {
    let at = |field: &str, id: &str| json!({field: [{"id": id}]});
    let priced = |settings: &str, offer: Value, listed: &[Value]| {
        let catalog = single(with(offer, prices(listed)), json!([]));
        cost(&with(catalog, json!({"settings": settings})), json!({}))
    };
    let (none, refused) = (|| json!({}), Obstacle::Conditional.to_string());
    let by_channel = [
        monthly(20, at("channel", "web")),
        monthly(30, at("channel", "care")),
    ];
    assert_eq!(priced("", none(), &by_channel), refused);
    assert_eq!(
        priced("[orders]\nchannel = 'care'", none(), &by_channel),
        "30"
    );
    let filter = "[apis.TMF620]\nquery = { 'channel.id' = 'web' }";
    assert_eq!(priced(filter, none(), &by_channel), "20");

    let north = [monthly(20, at("place", "north"))];
    assert_eq!(priced("", none(), &north), refused);
    assert_eq!(priced("", at("place", "north"), &north), "20");
    let ruled = [monthly(20, at("policy", "p-1"))];
    assert_eq!(
        priced("[catalog]\nharmless_rules = ['p-2']", none(), &ruled),
        refused
    );
    assert_eq!(
        priced("[catalog]\nharmless_rules = ['p-1']", none(), &ruled),
        "20"
    );
}

#[test]
fn a_relationship_is_a_dependency_harmless_or_an_obstacle() {
    let needs = |kind| {
        let link = json!({"productOfferingRelationship": [{"id": "x", "relationshipType": kind}]});
        let catalog = catalog(single(link, json!([])));
        let needed = catalog.offer(&"o".parse().unwrap()).unwrap().depends_on();
        needed.map(|all| all.len())
    };
    assert_eq!(
        [
            "exchangableTo",
            "requiredBy",
            "DependsOn",
            "requires",
            "other"
        ]
        .map(needs),
        [Ok(0), Ok(0), Ok(1), Ok(1), Err(Obstacle::Dependency)]
    );
}
