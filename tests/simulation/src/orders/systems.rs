//! The catalog, the inventory and order management. Every POST is held to what people approved.

use super::calendar::Calendar;
use crate::gateway::{Answer, Backend, reply, settled};
use crate::stage::{Stage, TWICE};
use crate::world::World;
use atf_domain::{Time, order::Purchase};
use atf_engine::{Record, State, read};
use atf_platform::clock::{Clock, seconds};
use atf_upstream::network::Outcome;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

pub const CUSTOMERS: [&str; 2] = ["c1", "c2"];
const COMPLETES_AFTER: u32 = 30;
/// Within `orders.grace_seconds` of the order's end.
const IN_INVENTORY_AFTER: u32 = 400;

pub struct Order {
    pub id: String,
    /// Empty for one from another channel.
    pub draft: String,
    body: Value,
    placed: Time,
    listed: Time,
    /// Its product had another order that the inventory did not show yet.
    pub met_a_change: bool,
}

impl Order {
    fn item(&self) -> &Value {
        &self.body["productOrderItem"][0]
    }
}

pub struct Systems {
    world: Arc<World>,
    stage: Rc<Stage>,
    drops_external_id: bool,
    pub orders: RefCell<Vec<Order>>,
    pub calendar: Calendar,
}

fn party(customer: &str) -> Value {
    json!([{"id": customer, "role": "customer"}])
}

fn purchase(draft: &State) -> Purchase {
    read::<atf_proposals::order::Order>(draft).unwrap().purchase
}

fn price(offer: &str) -> Value {
    json!({"priceType": "oneTime", "price": {"unit": "EUR", "value": offer.len()}})
}

impl Systems {
    pub fn new(stage: &Rc<Stage>) -> Self {
        let (world, now) = (stage.world.clone(), stage.world.now());
        let from_a_shop = [
            ("tv", now - seconds(3600)),
            ("radio", now + seconds(86_400)),
        ];
        let orders = from_a_shop.map(|(offer, placed)| Order {
            id: format!("shop-{offer}"),
            draft: String::new(),
            body: json!({
                "relatedParty": party(CUSTOMERS[0]),
                "productOrderItem": [{"action": "add", "productOffering": {"id": offer}}],
            }),
            placed,
            listed: now,
            met_a_change: false,
        });
        Self {
            drops_external_id: world.pick(3) == 0,
            world,
            stage: stage.clone(),
            orders: RefCell::new(orders.into()),
            calendar: Calendar::new(stage),
        }
    }

    /// Every order's and visit's id, once no list lags and no POST is under way.
    pub fn settled_orders(&self) -> Option<Vec<String>> {
        let (orders, visits) = (self.orders.borrow(), self.calendar.visits.borrow());
        let visits = visits
            .iter()
            .map(|(it, listed)| (it["id"].as_str().unwrap(), *listed));
        settled(
            &self.world,
            orders
                .iter()
                .map(|it| (it.id.as_str(), it.listed))
                .chain(visits),
        )
    }

    pub fn is_twin(&self, order: &Order, draft: &Record) -> bool {
        let offer = purchase(draft).offers().next().map(|it| it.id.clone());
        self.drops_external_id
            && !order.draft.is_empty()
            && order.body["relatedParty"][0]["id"] == draft.origin.customer.as_str()
            && order.item()["productOffering"]["id"] == json!(offer)
    }

    fn order(&self, order: &Order) -> Value {
        let mut record = order.body.clone();
        let completed =
            Some(order.placed + seconds(COMPLETES_AFTER)).filter(|at| *at <= self.world.now());
        record["id"] = json!(order.id);
        record["orderDate"] = json!(order.placed);
        record["completionDate"] = json!(completed);
        record["state"] = json!(completed.map_or("inProgress", |_| "completed"));
        if self.drops_external_id {
            record["externalId"] = Value::Null;
        }
        record
    }

    /// The orders that give up this product, each with whether the inventory shows it.
    fn changes(&self, product: &Value) -> Vec<(Value, bool)> {
        let (orders, now) = (self.orders.borrow(), self.world.now());
        let changes = orders
            .iter()
            .filter(|order| !product.is_null() && order.item()["product"]["id"] == *product);
        changes
            .map(|order| {
                (
                    order.item().clone(),
                    order.placed + seconds(IN_INVENTORY_AFTER) <= now,
                )
            })
            .collect()
    }

    fn product(&self, customer: &str) -> Value {
        let id = json!(format!("line-{customer}"));
        let (mut status, mut offer, mut place) = ("active", "small", "Old Street 1");
        for (item, _) in self.changes(&id).iter().filter(|(_, shown)| *shown) {
            match item["product"]["status"].as_str() {
                _ if status == "terminated" || item["action"] == "delete" => status = "terminated",
                Some("suspended") => status = "suspended",
                Some(_) => status = "active",
                None if item["product"]["place"].is_array() => place = "New Street 1",
                None => offer = "large",
            }
        }
        json!({
            "id": id, "name": offer, "status": status, "productOffering": {"id": offer},
            "relatedParty": party(customer), "place": [{"name": place}],
        })
    }

    fn check(&self, id: &str, body: &Value) {
        let (world, item) = (&self.world, &body["productOrderItem"][0]);
        self.stage.check_approval(id, |shown| {
            item["quantity"] == purchase(shown).lines[0].quantity
        });
        world.require(self.stage.count_send(id, "order") == 1, TWICE);
        let booked = self.calendar.those("confirmed", Some(id));
        let wants_visit = item["action"] == "add" && item["product"]["place"].is_array();
        world.require(
            !wants_visit || booked == [item["appointment"]["id"].clone()],
            "an order without its visit",
        );
        let is_twice = !sets_status(item) && self.has_unseen_change(item);
        world.require(!is_twice, "a product was given up twice");
    }

    fn has_unseen_change(&self, item: &Value) -> bool {
        let changes = self.changes(&item["product"]["id"]);
        changes
            .iter()
            .any(|(other, shown)| !shown && !sets_status(other))
    }
}

fn sets_status(item: &Value) -> bool {
    item["product"]["status"].is_string()
}

impl Backend for Systems {
    fn records(&self, collection: &str) -> Vec<(Value, Time)> {
        let always = |record| (record, Time::default());
        match collection {
            "productOffering" => ["tv", "large", "fibre"]
                .map(|id| always(json!({"id": id, "productOfferingPrice": [price(id)]})))
                .into(),
            "appointment" => self.calendar.visits.borrow().clone(),
            "product" => CUSTOMERS
                .map(|customer| always(self.product(customer)))
                .into(),
            _ => self
                .orders
                .borrow()
                .iter()
                .map(|order| (self.order(order), order.listed))
                .collect(),
        }
    }

    fn post(&self, path: &str, body: &Value) -> Outcome {
        let world = &self.world;
        let has_order = |draft: &str| self.orders.borrow().iter().any(|it| it.draft == draft);
        match path.split_once('/').unwrap_or((path, "")) {
            ("searchTimeSlot", _) => return self.calendar.search(),
            ("appointment", "") => return self.calendar.book(body),
            ("appointment", id) => return self.calendar.cancel(id, has_order),
            _ => {}
        }
        if path != "productOrder" {
            let verdict = if world.strikes(1) {
                world.choose(&["red", "grey"])
            } else {
                "green"
            };
            return reply(
                200,
                &json!({"id": "q", "state": "done", "qualificationResult": verdict}),
            );
        }
        let draft = body["externalId"].as_str().unwrap();
        self.check(draft, body);
        let answer = Answer::any(world);
        let order = Order {
            id: format!("po-{}", self.orders.borrow().len()),
            draft: draft.into(),
            body: body.clone(),
            placed: world.now(),
            listed: answer.listed_at(world),
            met_a_change: self.has_unseen_change(&body["productOrderItem"][0]),
        };
        let made = reply(201, &self.order(&order));
        self.orders
            .borrow_mut()
            .extend(answer.commits.then_some(order));
        answer.instead.unwrap_or(made)
    }
}
