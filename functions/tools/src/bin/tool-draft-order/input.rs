//! The call's arguments: what fits together, and when two calls are the same call.

use atf_domain::order::Action;
use atf_domain::{Failure, Time, dates, text::fold};
use atf_platform::crypto::{canonical, key_of};
use atf_registry::tools::draft_order::{Choice, Input, Item, Part};
use atf_upstream::tmf::catalog::{Answer, Selection};
use chrono::NaiveDate;
use std::collections::BTreeSet;

pub fn normalize(items: &mut [Item]) -> Result<(), Failure> {
    let mut given_up = BTreeSet::new();
    for (index, item) in items.iter_mut().enumerate() {
        let (gets, gives_up) = (item.action.takes_offer(), item.action != Action::Add);
        let twice = item
            .product_id
            .clone()
            .is_some_and(|id| !given_up.insert(id));
        let quantity = *item.quantity.get_or_insert(1);
        let problems = [
            (
                gets && item.offer_id.is_none() && (!gives_up || item.choices.is_empty()),
                "offerId",
                "is required to add, and to change unless there are `choices`.",
            ),
            (
                !gets && !item.choices.is_empty(),
                "choices",
                "is for add and change only. Leave it out.",
            ),
            (
                !gets && !item.parts.is_empty(),
                "parts",
                "is for add and change only. Leave it out.",
            ),
            (
                item.for_product_id.is_some() && (!gets || item.for_product_id == item.product_id),
                "forProductId",
                "is the line that an add-on is for. Leave it out.",
            ),
            (
                !gets && item.offer_id.is_some(),
                "offerId",
                "is for add and change only. Leave it out, or use change.",
            ),
            (
                gives_up && item.product_id.is_none(),
                "productId",
                "is required for every action but add.",
            ),
            (
                !gives_up && item.product_id.is_some(),
                "productId",
                "has no meaning for add. Leave it out, or use change.",
            ),
            (
                gives_up && quantity != 1,
                "quantity",
                "is for add only. Leave it out.",
            ),
            (
                twice,
                "productId",
                "is in two items. Name each product once.",
            ),
        ];
        if let Some((_, field, problem)) = problems.into_iter().find(|(holds, _, _)| *holds) {
            return Err(Failure::invalid(
                &format!("items[{index}].{field}"),
                problem,
            ));
        }
    }
    Ok(())
}

/// The same for arguments that differ only in their order or their letter case. A call with none of
/// the later arguments has the fingerprint that format 1 stored for it.
pub fn fingerprint(input: &Input) -> Result<String, Failure> {
    let tidy = |choices: &mut Vec<Choice>| {
        for choice in choices.iter_mut() {
            (choice.name, choice.value) = (fold(&choice.name), choice.value.to_lowercase());
        }
        choices.sort();
    };
    let mut items = input.items.clone();
    for item in &mut items {
        tidy(&mut item.choices);
        for part in &mut item.parts {
            part.quantity.get_or_insert(1);
            tidy(&mut part.choices);
        }
        item.parts.sort();
    }
    items.sort();
    let first = canonical(&(items, &input.availability_check_id))?;
    let later = (
        &input.slot_id,
        &input.billing_account_id,
        input.start_date.map(|day| day.0),
    );
    Ok(match later {
        (None, None, None) => key_of(&[&first]),
        later => key_of(&[&first, &canonical(&later)?]),
    })
}

pub fn items(input: &Input) -> Vec<atf_ordering::Item> {
    let answers = |choices: &[Choice]| {
        let answer = |Choice { name, value }| Answer { name, value };
        choices.iter().cloned().map(answer).collect()
    };
    let part = |part: &Part| Selection {
        answers: answers(&part.choices),
        ..Selection::new(part.offer_id.clone(), part.quantity.unwrap_or(1))
    };
    let item = |item: &Item| atf_ordering::Item {
        action: item.action,
        offer: item.offer_id.clone(),
        product: item.product_id.clone(),
        for_product: item.for_product_id.clone(),
        quantity: item.quantity.unwrap_or(1),
        answers: answers(&item.choices),
        parts: item.parts.iter().map(part).collect(),
        is_complete: false,
    };
    input.items.iter().map(item).collect()
}

pub fn start(input: &Input, now: Time) -> Result<Option<NaiveDate>, Failure> {
    let start = input
        .start_date
        .map(|day| dates::within_a_year("startDate", day.0, now));
    start.transpose()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn of(arguments: Value) -> String {
        let mut input: Input = serde_json::from_value(arguments).unwrap();
        normalize(&mut input.items).unwrap();
        fingerprint(&input).unwrap()
    }

    #[test]
    fn a_call_of_the_first_release_keeps_its_fingerprint_and_any_choice_is_in_it() {
        let item = json!({"action": "add", "offerId": "tv", "productId": null, "quantity": 1});
        let released = key_of(&[&canonical(&json!([[item], null])).unwrap()]);
        assert_eq!(of(json!({"items": [item]})), released);

        let with = |name, value| {
            of(json!({
                "items": [{
                    "action": "add", "offerId": "tv", "choices": [{"name": name, "value": value}],
                }],
            }))
        };
        assert_eq!(with("Colour", "Red"), with("colour", "RED"));
        assert_ne!(with("Colour", "Red"), with("Colour", "Blue"));
        assert_ne!(
            of(json!({"items": [item], "startDate": "2030-01-01"})),
            released
        );
    }
}
