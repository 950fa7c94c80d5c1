//! An order, as policies see it. The recheck confirms each of these with the catalog.

use atf_domain::order::Purchase;
use atf_domain::{Decimal, price::Span};
use atf_engine::policy::Facts;
use std::collections::BTreeSet;

pub(super) fn of(purchase: &Purchase) -> Facts {
    let exposure = purchase.exposure();
    let offers = purchase.offers().map(|it| it.id.to_string());
    let changes = purchase.lines.iter().map(|it| it.action.to_string());
    let months = purchase.longest_term().map_or(Decimal::ZERO, Span::months);
    let facts = Facts::default()
        .with("amountIsComplete", exposure.unknown.is_none())
        .with_known("termMonths", i64::try_from(months.ceil()).ok())
        .with("offers", BTreeSet::from_iter(offers))
        .with("changes", BTreeSet::from_iter(changes));
    let (amount, currency) = match exposure.known.as_slice() {
        [] => (Decimal::ZERO, purchase.currency()),
        [only] => (only.amount(), Some(only.currency())),
        // Sums across currencies would mean nothing.
        _ => return facts,
    };
    facts
        .with("amount", amount)
        .with_known("currency", currency.map(String::from))
        .with_known("monthly", purchase.monthly())
        .with("oneOff", purchase.one_off())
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
}
