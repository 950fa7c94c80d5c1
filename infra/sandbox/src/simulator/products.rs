//! A product as each dialect spells it.

use super::dialect::Dialect::{self, ServiceNow, V4, V5};
use super::dialect::{entity, reference};
use super::messages::{list, text};
use super::records::{Product, digits_of};
use super::resources::{account, offering};
use chrono::Months;
use serde_json::{Value, json};

impl Dialect {
    pub fn product(self, product: &Product) -> Value {
        let offer = product.offer;
        let term_ends = product
            .started
            .and_then(|at| at.checked_add_months(Months::new(offer.term_months)));
        let term = json!({
            "@type": "ProductTerm", "name": "Minimum term",
            "duration": {"amount": offer.term_months, "units": "month"},
            "validFor": {
                "startDateTime": self.time(product.started), "endDateTime": self.time(term_ends),
            },
        });
        let link = |order: &String| {
            json!({
                "@type": if self == V5 { "RelatedOrderItem" } else { "RelatedProductOrderItem" },
                if self == V5 { "orderId" } else { "productOrderId" }: order, "orderItemId": "1",
                "role": "change management order",
            })
        };
        let latest = |pointer| {
            product
                .posted
                .iter()
                .rev()
                .find_map(|it| it.pointer(pointer))
        };
        let recurring = offer.charges().filter(|charge| charge.period().is_some());
        let mut prices: Vec<_> = recurring
            .map(|it| self.price("ProductPrice", &it))
            .collect();
        if offer.charges().next().is_none() {
            let ordered = latest("/itemPrice").map_or(&[][..], |all| list(all, ""));
            prices.extend(
                ordered
                    .iter()
                    .filter(|it| it.get("recurringChargePeriod").is_some())
                    .cloned(),
            );
        }
        let number = format!("+49151{:07}", digits_of(&product.id));
        let mut pairs = vec![
            ("billCycle", "15"),
            ("paperInvoice", "no"),
            ("salesChannel", "care"),
            ("loyaltyTier", "silver"),
        ];
        pairs.extend((offer.category == "Mobile").then_some(("MSISDN", number.as_str())));
        for chosen in product
            .posted
            .iter()
            .flat_map(|it| list(it, "/product/productCharacteristic"))
        {
            let pair = text(chosen, &["/name"]).zip(text(chosen, &["/value"]));
            pairs.retain(|(name, _)| pair.is_none_or(|(new, _)| new != *name));
            pairs.extend(pair);
        }
        let characteristics = self.characteristics(&pairs);
        let host = latest("/product/productRelationship/0/id").map(|id| {
            [json!({
                "@type": "ProductRelationship", "relationshipType": "reliesOn",
                "id": self.only(V5, id),
                "product": self.only(V4, json!({"id": id})), "productId": self.only(ServiceNow, id),
            })]
        });
        let place =
            matches!(offer.category, "Fibre" | "DSL").then(|| self.place(latest("/product/place")));
        // ServiceNow's inventory keeps no prices, terms or accounts.
        let is_full = self != ServiceNow;
        prices.retain(|_| is_full);
        let billed = match is_full {
            true => account(
                &product.customer,
                product
                    .posted
                    .iter()
                    .rfind(|it| it.get("billingAccount").is_some()),
            ),
            false => json!("Not Specified."),
        };
        entity(
            "Product",
            &product.id,
            json!({
                "name": offer.name,
                "description": format!("{} under the consumer terms and conditions", offer.name),
                "status": self.word(product.status), "isBundle": false, "isCustomerVisible": true,
                "productSerialNumber": format!("SN-{}", product.id),
                "startDate": self.time(product.started),
                "terminationDate": self.time(product.ended),
                "billingAccount": billed, "productOffering": offering(offer),
                "productSpecification": offer.specification(),
                "productCharacteristic": characteristics,
                "productPrice": prices, "productRelationship": host, "place": place,
                "productTerm": (is_full && offer.term_months > 0).then_some([term]),
                "realizingService":
                    product.service.as_ref().map(|id| [reference("Service", id, offer.category)]),
                "productOrderItem": product.orders.iter().map(link).collect::<Vec<_>>(),
                "relatedParty": self.parties(&product.customer, "RelatedPartyOrPartyRole"),
            }),
        )
    }

    /// The one that was ordered, or that of the starting data.
    fn place(self, ordered: Option<&Value>) -> Value {
        const NAME: &str = "Harbour Street 12, 10115 Berlin";
        let address = json!({
            "@type": "GeographicAddress", "role": self.only(V4, "installationAddress"),
            "streetName": "Harbour Street", "streetNr": "12", "postcode": "10115", "city": "Berlin",
        });
        match (ordered, self) {
            (Some(ordered), _) => ordered.clone(),
            (None, V4) => json!([address]),
            (None, V5) => {
                json!([{
                    "@type": "RelatedPlaceRefOrValue", "role": "installationAddress",
                    "place": address,
                }])
            }
            (None, ServiceNow) => json!([{"id": "location-1", "name": NAME}]),
        }
    }
}
