//! Order management. Like the real thing it does not deduplicate, and an order takes a few seconds.

use super::catalog::{self, Offer};
use super::dialect::Dialect;
use super::messages::{Answer, error, text};
use super::records::{Item, Order, Product, Records, Service, ServiceOrder, Time, new_id};
use serde_json::{Value, json};

const STARTS_AFTER_MS: i64 = 1000;
const COMPLETES_AFTER_MS: i64 = 4000;

impl Records {
    pub(super) fn place_order(&mut self, dialect: Dialect, body: &Value) -> Answer {
        let item = |item: &Value| {
            let action = match (text(item, &["/action"])?, dialect) {
                ("add", _) => "add",
                ("delete", _) => "delete",
                ("change", Dialect::ServiceNow) | ("modify", Dialect::V4 | Dialect::V5) => "modify",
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
                offer: offer.and_then(catalog::offer),
                product: product.map(Into::into),
                quantity,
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
        if dialect == Dialect::ServiceNow && text(body, &["/orderCurrency"]).is_none() {
            return error(400, "orderCurrency is required");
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
                for item in &mut order.items {
                    item.state = "inProgress";
                    if let Some(offer) = item.offer.filter(|_| item.action == "add") {
                        item.product =
                            Some(self.install(&new_id("prod"), &order.customer, offer, &order.id));
                    }
                }
            }
            if age >= COMPLETES_AFTER_MS {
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
        } else {
            (product.status, product.started, product.offer) =
                ("active", Some(at), item.offer.unwrap_or(product.offer));
        }
        if item.action != "add" {
            product.orders.push(order.into());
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
