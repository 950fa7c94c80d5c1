//! Orders and services as each dialect spells them, at the length of real replies.

use super::accounts;
use super::catalog::{Charge, Offer, TAX_PERCENT};
use super::dialect::Dialect::{self, ServiceNow, V4, V5};
use super::dialect::{entity, href, reference};
use super::messages::text;
use super::records::{Item, Order, Service, ServiceOrder};
use chrono::TimeDelta;
use serde_json::{Value, json};

impl Dialect {
    pub fn parties(self, customer: &str, wrapper: &str) -> Value {
        let parties = [
            ("seller", "Organization", "org-1", "Example Telecom"),
            ("customer", "Customer", customer, "Account holder"),
        ];
        let party = |(role, kind, id, name): (&str, &str, &str, &str)| match self {
            V4 => {
                json!({
                    "id": id, "href": href(kind, id), "name": name, "role": role,
                    "@type": "RelatedParty", "@referredType": kind,
                })
            }
            V5 => json!({
                "role": role, "@type": wrapper,
                "partyOrPartyRole": {
                    "id": id, "href": href(kind, id), "name": name, "@type": "PartyRoleRef",
                    "@referredType": kind,
                },
            }),
            ServiceNow => {
                json!({"id": id, "name": name, "@type": "RelatedParty", "@referredType": kind})
            }
        };
        parties.map(party).into()
    }

    pub fn price(self, kind: &str, charge: &Charge) -> Value {
        json!({
            "@type": kind, "name": "Tariff", "priceType": self.word(charge.kind),
            "recurringChargePeriod": charge.period(),
            "productOfferingPrice": reference("ProductOfferingPrice", &charge.id, "Tariff"),
            "price": {
                "@type": "Price", "taxRate": TAX_PERCENT, "dutyFreeAmount": self.money(charge.net),
                "taxIncludedAmount": self.money(charge.gross()),
            },
        })
    }

    pub fn characteristics(self, pairs: &[(&str, &str)]) -> Value {
        let kind = if self == V5 {
            "StringCharacteristic"
        } else {
            "Characteristic"
        };
        pairs
            .iter()
            .map(|(name, value)| {
                json!({
                    "@type": kind, "name": name, "valueType": "string", "value": value,
                })
            })
            .collect()
    }

    pub fn order(self, order: &Order) -> Value {
        let item = |(number, item): (u32, &Item)| {
            let quantity = if self == ServiceNow {
                json!(item.quantity.to_string())
            } else {
                json!(item.quantity)
            };
            let chosen = item.posted.pointer("/product/productCharacteristic");
            let product = match (&item.product, chosen) {
                (Some(id), None) => {
                    json!({"@type": "ProductRef", "id": id, "href": href("Product", id)})
                }
                (id, Some(chosen)) => {
                    json!({"@type": "Product", "id": id, "productCharacteristic": chosen})
                }
                (None, None) => Value::Null,
            };
            let usual = item.offer.filter(|_| item.posted.is_null()).map(|offer| {
                Value::from_iter(
                    offer
                        .charges()
                        .map(|charge| self.price("OrderPrice", &charge)),
                )
            });
            json!({
                "@type": "ProductOrderItem", "id": number.to_string(),
                "action": self.word(item.action), "state": self.word(item.state),
                "quantity": quantity,
                "billingAccount": account(&order.customer, Some(&item.posted)),
                "appointment": item.posted.get("appointment"),
                "productOrderItemRelationship": item.posted.get("productOrderItemRelationship"),
                "productOffering": item.offer.map(offering),
                "product": product,
                "itemPrice": usual.as_ref().or(item.posted.get("itemPrice")),
            })
        };
        let channel = reference("Channel", "channel-care", "Customer care");
        let external_id = order.external_id.as_ref().map(|id| match self {
            V5 => json!([{"@type": "ExternalIdentifier", "id": id}]),
            _ => json!(id),
        });
        let (channel, placed) = match self {
            V5 => (
                json!({"@type": "RelatedChannel", "role": "submitChannel", "channel": channel}),
                "creationDate",
            ),
            _ => (channel, "orderDate"),
        };
        entity(
            "ProductOrder",
            &order.id,
            json!({
                "externalId": external_id,
                "category": "B2C product order",
                "description": "Order captured through an assisted channel", "priority": "2",
                "state": self.word(order.state),
                placed: self.time(Some(order.placed)),
                "expectedCompletionDate": self.time(Some(order.placed + TimeDelta::days(10))),
                "completionDate": self.time(order.completed),
                "channel": [channel],
                "note": [
                    {
                        "@type": "Note", "id": "1", "author": "Back office",
                        "text": "Identity and bank details verified.",
                    },
                ],
                "billingAccount": account(&order.customer, order.items.first().map(|it| &it.posted)),
                "relatedParty": self.parties(&order.customer, "RelatedPartyRefOrPartyRoleRef"),
                "productOrderItem": (1..).zip(&order.items).map(item).collect::<Vec<_>>(),
            }),
        )
    }

    pub fn service(self, service: &Service) -> Value {
        let running = service.state == "active";
        let state = match service.state {
            "suspended" if self != V5 => "inactive",
            state => state,
        };
        let specification = format!("cfs-{}", service.name.to_lowercase());
        let characteristics = self.characteristics(&[
            ("qosProfile", "residential"),
            ("accessNode", "node-0417"),
            ("vlan", "2041"),
        ]);
        entity(
            "Service",
            &service.id,
            json!({
                "name": format!("{} access", service.name), "category": "CFS",
                "serviceType": service.name, "state": state, "hasStarted": running,
                "isServiceEnabled": running,
                "operatingStatus": self.only(V5, if running { "running" } else { "pending" }),
                "startMode": "1",
                "serviceSpecification":
                    reference("ServiceSpecification", &specification, service.name),
                "serviceCharacteristic": characteristics,
                "supportingResource": [
                    reference("Resource", &format!("port-{}", service.id), "Access port"),
                ],
                "serviceOrderItem": [
                    {
                        "@type": "RelatedServiceOrderItem", "serviceOrderId": service.service_order,
                        "itemId": "1", "role": "initiator",
                    },
                ],
                "relatedParty": self.parties(&service.customer, "RelatedPartyRefOrPartyRoleRef"),
            }),
        )
    }

    pub fn service_order(self, work: &ServiceOrder) -> Value {
        let item = json!({
            "@type": "ServiceOrderItem", "id": "1", "action": "add",
            "service": {
                "@type": "ServiceRef", "id": work.service, "href": href("Service", &work.service),
            },
        });
        let order = json!({
            "@type": "ExternalReference", "externalReferenceType": "productOrder",
            "name": work.order,
        });
        entity(
            "ServiceOrder",
            &work.id,
            json!({
                "externalId": (self != V5).then_some(&work.order),
                "externalReference":
                    self.only(V5, [order]),
                "category": "Activation",
                "description": "Provision and activate the customer-facing service",
                "priority": "2", "state": self.word(work.state),
                "completionDate": self.time(work.completed), "serviceOrderItem": [item],
            }),
        )
    }
}

pub(super) fn offering(offer: &Offer) -> Value {
    reference("ProductOffering", offer.id, offer.name)
}

/// The one that an item names, or else the customer's main one.
pub(super) fn account(customer: &str, item: Option<&Value>) -> Value {
    let main = accounts::main(customer);
    let id = item
        .and_then(|it| text(it, &["/billingAccount/id"]))
        .unwrap_or(&main);
    reference(
        "BillingAccount",
        id,
        if id == main {
            "Main account"
        } else {
            "Home account"
        },
    )
}
