//! An order, as policies see it. The recheck confirms each of these with the catalog.

use atf_domain::Decimal;
use atf_domain::order::Purchase;
use atf_engine::policy::Facts;
use std::collections::BTreeSet;

pub(super) fn of(purchase: &Purchase) -> Facts {
    let exposure = purchase.exposure();
    let new = purchase.lines.iter().filter(|it| !it.keeps_offer);
    let offers = new.filter_map(|it| Some(it.offer.as_ref()?.id.to_string()));
    let changes = purchase.lines.iter().map(|it| it.action.to_string());
    let months = purchase
        .longest_term()
        .and_then(|it| i64::try_from(it.ceil()).ok());
    let (amount, currency) = match exposure.known.as_slice() {
        [] => (Some(Decimal::ZERO), purchase.currency()),
        [only] => (Some(only.amount()), Some(only.currency())),
        // Sums across currencies would mean nothing.
        _ => (None, None),
    };
    Facts::default()
        .with_known("monthly", amount.and(purchase.monthly()))
        .with_known("oneOff", amount.map(|_| purchase.one_off()))
        .with_known("amount", amount)
        .with_known("currency", currency.map(String::from))
        .with("amountIsComplete", exposure.unknown.is_none())
        .with_known("termMonths", months)
        .with("offers", BTreeSet::from_iter(offers))
        .with("changes", BTreeSet::from_iter(changes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use atf_engine::policy::Value;
    use serde_json::json;

    /// Of two of an offer with these prices, each as its amount, currency and period.
    fn monthly(prices: &[(&str, &str, Option<&str>)]) -> Option<String> {
        let price = |(amount, currency, per): &(&str, &str, Option<&str>)| {
            let price = json!({"amount": amount, "currency": currency});
            json!({"type": "recurring", "tax": "included", "price": price, "per": per})
        };
        let offer = json!({"id": "o", "prices": Vec::from_iter(prices.iter().map(price))});
        let line = json!({"action": "add", "quantity": 2, "installed": false, "offer": offer});
        match of(&serde_json::from_value(json!({"lines": [line]})).unwrap()).get("monthly")? {
            Value::Decimal(amount) => Some(amount.round_dp(2).normalize().to_string()),
            Value::Unknown => None,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn every_period_is_brought_to_a_month_and_none_is_guessed() {
        let month = ("10", "EUR", Some("month"));
        for (other, expected) in [
            (("120", "EUR", Some("year")), Some("40")),
            (("30", "EUR", Some("3 months")), Some("40")),
            (("7", "EUR", Some("week")), Some("80.83")),
            (("1", "EUR", None), None),
            (("1", "USD", Some("month")), None),
        ] {
            assert_eq!(monthly(&[month, other]).as_deref(), expected, "{other:?}");
        }
    }

    #[test]
    fn a_term_counts_if_the_order_begins_it_and_is_unknown_if_a_move_may() {
        let bound = json!({"id": "o", "prices": [], "term": "2 years"});
        let moving = |term| json!({"action": "move", "moving": {"term": term}});
        for (mut line, expected) in [
            (
                json!({"action": "change", "offer": bound}),
                Value::Whole(24),
            ),
            (
                json!({"action": "change", "offer": bound, "keepsOffer": true}),
                Value::Whole(0),
            ),
            (moving(json!({"continues": null})), Value::Whole(0)),
            (moving(json!({"restarts": "12 months"})), Value::Whole(12)),
            (moving(json!({"restarts": null})), Value::Unknown),
            (moving(json!("unknown")), Value::Unknown),
        ] {
            (line["quantity"], line["installed"]) = (json!(1), json!(false));
            line["product"] = bound.clone();
            let purchase = serde_json::from_value(json!({"lines": [line]})).unwrap();
            assert_eq!(of(&purchase)["termMonths"], expected, "{line}");
        }
    }
}
