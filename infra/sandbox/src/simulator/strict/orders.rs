//! What the strict order manager asks of an order. It reads the catalog for itself, and shares no
//! code with the facade.

use super::catalog::record;
use crate::simulator::collections::Kind;
use crate::simulator::messages::{list, text};
use crate::simulator::records::Records;
use serde_json::Value;

type Checked = Result<(), String>;

fn need(holds: bool, what: &str) -> Checked {
    holds
        .then_some(())
        .ok_or_else(|| format!("The order lacks {what}"))
}

pub(in crate::simulator) fn check(records: &Records, customer: &str, order: &Value) -> Checked {
    let account = text(order, &["/billingAccount/id"]);
    let is_theirs = records
        .accounts_of(customer)
        .iter()
        .any(|(id, _)| Some(id.as_str()) == account);
    need(is_theirs, "one of the customer's billing accounts")?;
    need(
        text(order, &["/notificationContact"]).is_some(),
        "a contact",
    )?;
    need(
        text(order, &["/channel/0/id"]) == Some("channel-care"),
        "its channel",
    )?;
    need(
        text(order, &["/requestedStartDate"]).is_some(),
        "a start date",
    )?;
    let items = list(order, "/productOrderItem");
    items
        .iter()
        .try_for_each(|item| check_item(records, item, items))
}

fn check_item(records: &Records, item: &Value, all: &[Value]) -> Checked {
    let offer = record(Kind::Offers, text(item, &["/productOffering/id"]));
    let offer = offer.ok_or("An item names no known offer")?;
    need(
        text(item, &["/product/productSpecification/id"]).is_some(),
        "a specification",
    )?;
    let mut products = records.products.iter();
    let present = products.find(|it| Some(it.id.as_str()) == text(item, &["/product/id"]));
    let is_new = present.is_none_or(|it| Some(it.offer.id) != text(offer, &["/id"]));
    check_characteristics(item, offer, is_new)?;
    if !is_new {
        return Ok(());
    }
    check_cost(item, offer)?;
    check_parts(item, offer, all)?;
    let category = text(offer, &["/category/0/name"]);
    let links = [
        list(item, "/product/productRelationship"),
        list(item, "/productOrderItemRelationship"),
    ];
    need(
        category != Some("Add-ons") || links.iter().any(|it| !it.is_empty()),
        "an add-on's line",
    )?;
    if matches!(category, Some("Fibre" | "DSL"))
        && present.is_none_or(|it| Some(it.offer.category) != category)
    {
        let place = text(item, &["/product/place/0/id"]);
        need(
            place.is_some_and(|id| records.addresses.contains(id)),
            "a validated address",
        )?;
        let is_booked = records.appointments.iter().any(|visit| {
            text(visit, &["/id"]) == text(item, &["/appointment/id"])
                && text(visit, &["/status"]) == Some("confirmed")
                && text(visit, &["/relatedPlace/id"]) == place
        });
        need(is_booked, "a confirmed appointment at that address")?;
    }
    Ok(())
}

fn check_characteristics(item: &Value, offer: &Value, is_new: bool) -> Checked {
    let specification = record(
        Kind::Specifications,
        text(offer, &["/productSpecification/id"]),
    );
    let given = list(item, "/product/productCharacteristic");
    for defined in specification.map_or(&[][..], |it| list(it, "/productSpecCharacteristic")) {
        let value = given
            .iter()
            .find(|it| it.get("name") == defined.get("name"));
        let allowed = list(defined, "/productSpecCharacteristicValue");
        let is_met = match value {
            Some(value) => {
                allowed.is_empty()
                    || allowed
                        .iter()
                        .any(|it| it.get("value") == value.get("value"))
            }
            None => !is_new || defined.get("minCardinality") != Some(&1.into()),
        };
        need(
            is_met,
            &format!("a valid {}", text(defined, &["/name"]).unwrap_or_default()),
        )?;
    }
    Ok(())
}

fn check_cost(item: &Value, offer: &Value) -> Checked {
    let (listed, prices) = (
        list(offer, "/productOfferingPrice"),
        list(item, "/itemPrice"),
    );
    let is_listed = |price: &Value| {
        let id = text(price, &["/productOfferingPrice/id"]);
        id.is_some() && listed.iter().any(|it| text(it, &["/id"]) == id)
    };
    need(
        prices.iter().all(is_listed) && prices.is_empty() == listed.is_empty(),
        "its offer's prices",
    )?;
    let months = |term: &Value| term.pointer("/duration/amount").cloned();
    let (offered, chosen) = (
        list(offer, "/productOfferingTerm"),
        item.pointer("/itemTerm/0"),
    );
    let is_offered = offered
        .iter()
        .any(|it| months(it) == chosen.and_then(months));
    need(offered.is_empty() || is_offered, "one of its offer's terms")
}

fn check_parts(item: &Value, offer: &Value, all: &[Value]) -> Checked {
    let links = list(item, "/productOrderItemRelationship").iter();
    let links = links.filter(|link| text(link, &["/relationshipType"]) == Some("bundles"));
    let parts = links.filter_map(|link| all.iter().find(|it| it.get("id") == link.get("id")));
    let parts: Vec<_> = parts
        .filter_map(|it| it.pointer("/productOffering/id"))
        .collect();
    let is_there = |part: &Value| part.get("id").is_some_and(|id| parts.contains(&id));
    for part in list(offer, "/bundledProductOffering") {
        let least = part.pointer("/bundledProductOfferingOption/numberRelOfferLowerLimit");
        need(
            least == Some(&0.into()) || is_there(part),
            "a required part",
        )?;
    }
    for group in list(offer, "/bundledGroupProductOffering") {
        need(
            list(group, "/bundledProductOffering").iter().any(is_there),
            "a part from each group",
        )?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_order_that_lacks_any_one_thing_is_refused() {
        let records = Records {
            is_strict: true,
            addresses: ["a".to_owned()].into(),
            appointments: vec![
                json!({"id": "v", "status": "confirmed", "relatedPlace": {"id": "a"}}),
            ],
            ..Records::default()
        };
        let item = |id, offer, price| {
            json!({
                "id": id, "productOffering": {"id": offer},
                "product": {"productSpecification": {"id": "s"}},
                "itemPrice": [{"productOfferingPrice": {"id": price}}],
            })
        };
        let mut order = json!({
            "billingAccount": {"id": "account-c-home"}, "notificationContact": "c@example.com",
            "channel": [{"id": "channel-care"}], "requestedStartDate": "2030-01-01T00:00:00Z",
            "productOrderItem": [
                item("1", "offer-home", "price-home-24"),
                item("2", "offer-home-line", "price-speed-300"),
                item("3", "offer-router", "price-router"),
            ],
        });
        let items = &mut order["productOrderItem"];
        items[0]["itemTerm"] = json!([{"duration": {"amount": 24}}]);
        items[0]["productOrderItemRelationship"] =
            json!(["2", "3"].map(|id| json!({"id": id, "relationshipType": "bundles"})));
        items[1]["appointment"] = json!({"id": "v"});
        items[1]["product"]["place"] = json!([{"id": "a"}]);
        items[1]["product"]["productCharacteristic"] = json!([{"name": "Speed", "value": 300}]);
        assert_eq!(check(&records, "c", &order), Ok(()));
        assert!(check(&records, "another", &order).is_err());

        let of_items = "0/itemTerm 0/itemPrice 0/productOrderItemRelationship/0 \
            0/productOrderItemRelationship/1 1/appointment 1/product/place \
            1/product/productCharacteristic 1/product/productCharacteristic/0/value \
            2/product/productSpecification";
        let of_items = of_items
            .split(' ')
            .map(|it| format!("/productOrderItem/{it}"));
        let own = [
            "/billingAccount",
            "/notificationContact",
            "/channel",
            "/requestedStartDate",
        ];
        for pointer in of_items.chain(own.map(String::from)) {
            let mut lacking = order.clone();
            lacking.pointer_mut(&pointer).unwrap().take();
            assert!(check(&records, "c", &lacking).is_err(), "{pointer}");
        }
    }
}
