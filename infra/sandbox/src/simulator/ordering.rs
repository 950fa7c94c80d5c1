//! Order management. Like the real thing it does not deduplicate, and an order takes a few seconds.
//! At the strict operator an order stays open, and the inventory shows its products late.

use super::catalog::{self, Offer};
use super::dialect::Dialect;
use super::messages::{Answer, error, list, text};
use super::records::{Item, Order, Product, Records, Service, ServiceOrder, Time, new_id};
use super::strict;
use serde_json::{Value, json};

const STARTS_AFTER_MS: i64 = 1000;
const COMPLETES_AFTER_MS: i64 = 4000;
const STRICT_LAG_MS: i64 = 30_000;

/// What ServiceNow's documentation says that it refuses.
fn servicenow_fault(body: &Value, items: &[Item]) -> Option<&'static str> {
    let lacks = |pointer| {
        items
            .iter()
            .any(|it| text(&it.posted, &[pointer]).is_none())
    };
    let is_misplaced = |item: &Item| {
        item.posted
            .pointer("/product/place")
            .is_some_and(|it| it.get("id").is_none())
    };
    let mut prices = items.iter().flat_map(|it| list(&it.posted, "/itemPrice"));
    let is_typed = |price| {
        matches!(
            text(price, &["/priceType"]),
            Some("recurring" | "nonRecurring")
        )
    };
    let faults = [
        (
            text(body, &["/orderCurrency"]).is_none(),
            "orderCurrency is required",
        ),
        (
            lacks("/productOffering/id"),
            "An item needs productOffering.id",
        ),
        (
            lacks("/product/productSpecification/id"),
            "An item needs product.productSpecification.id",
        ),
        (
            items.iter().any(is_misplaced),
            "A place is one object with an id",
        ),
        (
            !prices.all(is_typed),
            "A price is recurring or nonRecurring",
        ),
    ];
    faults
        .into_iter()
        .find_map(|(holds, fault)| holds.then_some(fault))
}

impl Records {
    pub(super) fn offer(&self, id: &str) -> Option<&'static Offer> {
        catalog::offer(id).or_else(|| strict::catalog::offer(id).filter(|_| self.is_strict))
    }

    pub(super) fn place_order(&mut self, dialect: Dialect, body: &Value) -> Answer {
        let item = |item: &Value| {
            let action = match (text(item, &["/action"])?, dialect) {
                ("add", _) => "add",
                ("delete", _) => "delete",
                ("change" | "suspend" | "resume", Dialect::ServiceNow)
                | ("modify", Dialect::V4 | Dialect::V5) => "modify",
                _ => return None,
            };
            let (offer, product) = (
                text(item, &["/productOffering/id"]),
                text(item, &["/product/id"]),
            );
            let quantity = item.get("quantity").and_then(Value::as_u64).unwrap_or(1);
            Some(Item {
                action,
                state: "acknowledged",
                offer: offer.and_then(|id| self.offer(id)),
                product: product.map(Into::into),
                quantity,
                posted: item.clone(),
            })
        };
        let items = body
            .get("productOrderItem")
            .and_then(Value::as_array)
            .filter(|items| !items.is_empty());
        let items = items.and_then(|items| items.iter().map(item).collect::<Option<Vec<_>>>());
        let customer = text(
            body,
            &["/relatedParty/0/id", "/relatedParty/0/partyOrPartyRole/id"],
        );
        let (Some(items), Some(customer)) = (items, customer) else {
            return error(
                400,
                "An order needs a customer, and items with known actions",
            );
        };
        let fault = match dialect {
            Dialect::ServiceNow => servicenow_fault(body, &items).map(Into::into),
            _ if self.is_strict => strict::orders::check(self, customer, body).err(),
            _ => None,
        };
        if let Some(fault) = fault {
            return error(400, &fault);
        }
        let order = Order {
            id: new_id("po"),
            customer: customer.into(),
            external_id: text(body, &["/externalId", "/externalId/0/id"]).map(Into::into),
            state: "acknowledged",
            placed: chrono::Utc::now(),
            completed: None,
            items,
            in_flow: true,
        };
        let answer = match dialect {
            Dialect::ServiceNow => (202, json!({"orderId": order.id})),
            _ => (201, dialect.order(&order)),
        };
        self.orders.push(order);
        answer
    }

    /// Brings every order in the flow to where it stands at this time.
    pub(super) fn fulfil(&mut self, now: Time) {
        let mut orders = std::mem::take(&mut self.orders);
        for order in orders.iter_mut().filter(|order| order.in_flow) {
            let age = (now - order.placed).num_milliseconds();
            if order.state == "acknowledged" && age >= STARTS_AFTER_MS {
                order.state = "inProgress";
                order
                    .items
                    .iter_mut()
                    .for_each(|it| it.state = "inProgress");
            }
            if age
                >= if self.is_strict {
                    STRICT_LAG_MS
                } else {
                    STARTS_AFTER_MS
                }
            {
                let is_new = |item: &&mut Item| item.action == "add" && item.product.is_none();
                for item in order.items.iter_mut().filter(is_new) {
                    let install =
                        |offer| self.install(&new_id("prod"), &order.customer, offer, &order.id);
                    item.product = item.offer.map(install);
                    let installed = self.products.last_mut().filter(|_| item.product.is_some());
                    installed
                        .into_iter()
                        .for_each(|it| it.posted.push(item.posted.clone()));
                }
            }
            if age >= COMPLETES_AFTER_MS && !self.is_strict {
                (order.state, order.completed, order.in_flow) = ("completed", Some(now), false);
                order
                    .items
                    .iter_mut()
                    .for_each(|item| self.complete(item, &order.id, now));
            }
        }
        self.orders = orders;
    }

    /// A product that waits for activation, with its service and service order.
    pub(super) fn install(
        &mut self,
        id: &str,
        customer: &str,
        offer: &'static Offer,
        order: &str,
    ) -> String {
        let (service, work) = (id.replacen("prod", "svc", 1), id.replacen("prod", "so", 1));
        let has_service = !matches!(offer.category, "Add-ons" | "Devices");
        if has_service {
            self.services.push(Service {
                id: service.clone(),
                customer: customer.into(),
                name: offer.category,
                state: "inactive",
                service_order: work.clone(),
            });
            self.service_orders.push(ServiceOrder {
                id: work,
                order: order.into(),
                state: "inProgress",
                service: service.clone(),
                completed: None,
            });
        }
        self.products.push(Product {
            id: id.into(),
            customer: customer.into(),
            offer,
            status: "pendingActive",
            started: None,
            ended: None,
            service: has_service.then_some(service),
            orders: vec![order.into()],
            posted: Vec::new(),
        });
        id.into()
    }

    pub(super) fn complete(&mut self, item: &mut Item, order: &str, at: Time) {
        item.state = "completed";
        let Some(product) = self
            .products
            .iter_mut()
            .find(|product| Some(&product.id) == item.product.as_ref())
        else {
            return;
        };
        if item.action == "delete" {
            (product.status, product.ended) = ("terminated", Some(at));
        } else if item.action == "add" || item.posted.get("itemPrice").is_some() {
            (product.status, product.started, product.offer) =
                ("active", Some(at), item.offer.unwrap_or(product.offer));
        }
        match text(&item.posted, &["/product/status"]) {
            Some("suspended") => product.status = "suspended",
            Some("active") => product.status = "active",
            _ if item.posted.get("itemTerm").is_some() => product.started = Some(at),
            _ => {}
        }
        if item.action != "add" {
            product.orders.push(order.into());
            product.posted.push(item.posted.clone());
        }
        for service in self
            .services
            .iter_mut()
            .filter(|service| Some(&service.id) == product.service.as_ref())
        {
            service.state = product.status;
        }
        let open = |work: &&mut ServiceOrder| {
            Some(&work.service) == product.service.as_ref() && work.completed.is_none()
        };
        for work in self.service_orders.iter_mut().filter(open) {
            (work.state, work.completed) = ("completed", Some(at));
        }
    }
}
