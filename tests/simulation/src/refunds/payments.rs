//! The payment gateway, with its own account of who paid for what. Every send and every refund is
//! held to that account, never to what the facade has read.

use crate::gateway::{Answer, Backend, euros, reply};
use crate::stage::Stage;
use crate::world::{LOWERED_CEILING, PER_CUSTOMER, World};
use atf_domain::{Decimal, Time};
use atf_engine::Record;
use atf_platform::clock::{Clock, seconds};
use atf_upstream::network::Outcome;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

/// An order, its customer, its payment and its share of that in euros. Nothing was paid for the
/// last, but a stranger has paid a bill with its id.
pub const ORDERS: [(&str, &str, &str, i64); 4] = [
    ("o1", "c1", "p1", 60),
    ("o2", "c1", "p1", 40),
    ("o3", "c2", "p2", 100),
    ("o4", "c1", "p3", 0),
];
const PER_ORDER: i64 = 50;

struct Refund {
    id: String,
    order: &'static str,
    euros: Decimal,
    /// `None` for a shop's.
    task: Option<String>,
    /// As it is served.
    record: Value,
    made: Time,
    listed: Time,
}

impl Refund {
    fn is_paid(&self) -> bool {
        self.record["status"] == "done"
    }
}

pub struct Payments {
    world: Arc<World>,
    stage: Rc<Stage>,
    paid_at: Time,
    refunds: RefCell<Vec<Refund>>,
    posted: RefCell<Vec<String>>,
}

fn asked(task: &Record) -> &atf_proposals::refund::Refund {
    task.get().unwrap()
}

fn order_of(task: &Record) -> (&'static str, &'static str, &'static str, i64) {
    let named = asked(task).order();
    ORDERS
        .into_iter()
        .find(|(order, ..)| *order == named)
        .unwrap()
}

impl Payments {
    pub fn new(stage: &Rc<Stage>) -> Self {
        let payments = Self {
            world: stage.world.clone(),
            stage: stage.clone(),
            paid_at: stage.world.now() - seconds(86_400),
            refunds: RefCell::default(),
            posted: RefCell::default(),
        };
        for _ in 0..stage.world.pick(3) {
            payments.refund_in_a_shop(20, payments.paid_at);
        }
        payments
    }

    pub fn refund_ids(&self) -> Vec<String> {
        self.refunds
            .borrow()
            .iter()
            .map(|refund| refund.id.clone())
            .collect()
    }

    pub fn paid_for(&self, task: &str) -> Option<String> {
        let refunds = self.refunds.borrow();
        let paid = refunds
            .iter()
            .find(|refund| refund.task.as_deref() == Some(task) && refund.is_paid());
        paid.map(|refund| refund.id.clone())
    }

    /// Whether a refund is another task's, and nothing in it could show that.
    pub fn is_twin(&self, id: &str, task: &Record) -> bool {
        self.refunds.borrow().iter().any(|refund| {
            let unnamed = refund.task.is_some() && refund.record["correlatorId"].is_null();
            refund.id == id && unnamed && refund.made > task.created_at - seconds(60)
        })
    }

    pub fn refund_in_a_shop(&self, amount: i64, made: Time) {
        let (order, _, payment, _) = self.world.choose(&ORDERS[..3]);
        let link = self.world.choose(&[
            json!({"id": payment}),
            json!({"id": payment.to_uppercase()}),
            json!({"href": format!("/payment/{payment}")}),
            json!(payment),
            Value::Null,
        ]);
        self.add(
            order,
            None,
            json!({"payment": link, "totalAmount": euros(amount)}),
            (made, 0),
        );
    }

    /// As an operator's own executor pays, which may leave out the task's id.
    pub fn pay(&self, id: &str, names_task: bool) {
        let task = self.stage.peek(id);
        let body = json!({
            "correlatorId": names_task.then_some(id), "payment": {"id": order_of(&task).2},
            "totalAmount": euros(asked(&task).amount().unwrap().number()),
        });
        self.check_refund(&task);
        self.add(
            order_of(&task).0,
            Some(id),
            body,
            (self.world.now(), self.lag()),
        );
    }

    /// Shorter than the time for which money stays in doubt.
    fn lag(&self) -> u32 {
        self.world.choose(&[0, 0, 3, 10])
    }

    fn add(
        &self,
        order: &'static str,
        task: Option<&str>,
        mut record: Value,
        (made, lag): (Time, u32),
    ) -> Value {
        let mut refunds = self.refunds.borrow_mut();
        let id = format!("r{}", refunds.len());
        let customer = ORDERS.iter().find(|(it, ..)| *it == order).unwrap().1;
        record["id"] = json!(id);
        record["account"] = json!({"id": customer});
        record["refundDate"] = json!(made);
        record["status"] = json!(record["status"].as_str().unwrap_or("done"));
        refunds.push(Refund {
            id,
            order,
            euros: record["totalAmount"]["value"].as_i64().unwrap().into(),
            task: task.map(Into::into),
            record: record.clone(),
            made,
            listed: made + seconds(lag),
        });
        record
    }

    fn is_approved(&self, task: &str) -> bool {
        self.stage
            .approvals
            .borrow()
            .iter()
            .any(|(shown, _)| shown.id == task)
    }

    /// What must hold when a step that began at `began` sends a task.
    pub fn check_send(&self, id: &str, began: Time) {
        let (world, task) = (&self.world, self.stage.peek(id));
        let (terms, (order, _, _, share)) = (asked(&task).terms.as_ref().unwrap(), order_of(&task));
        let (switched_off, lowered) = {
            let state = world.state();
            (state.switched_off, state.lowered)
        };
        world.require(!switched_off, "a send after the switch was thrown");
        world.require(
            !lowered || terms.amount.amount() <= LOWERED_CEILING.into(),
            "a send above the lowered ceiling",
        );
        world.require(share > 0, "a stranger's payment was sent for refund");
        let shown = |refund: &Refund| {
            self.is_approved(id)
                && terms
                    .known
                    .iter()
                    .flatten()
                    .any(|id| id.as_str() == refund.id)
        };
        let refunds = self.refunds.borrow();
        let mut shops = refunds
            .iter()
            .filter(|it| it.task.is_none() && it.order == order && it.listed < began);
        world.require(
            shops.all(shown),
            "a send past a refund that no person was shown",
        );
    }

    fn check_refund(&self, task: &Record) {
        let (world, (order, customer, _, share)) = (&self.world, order_of(task));
        let (refunds, amount) = (
            self.refunds.borrow(),
            asked(task).amount().unwrap().amount(),
        );
        let ours = || {
            refunds
                .iter()
                .filter(|refund| refund.task.is_some() && refund.is_paid())
        };
        let repaid: Decimal = ours()
            .filter(|it| it.order == order)
            .map(|it| it.euros)
            .sum();
        world.require(
            repaid + amount <= share.into(),
            "more was refunded than was paid",
        );
        if self.is_approved(&task.id) {
            return;
        }
        let automatic = ours().filter(|it| {
            it.record["account"]["id"] == customer && !self.is_approved(it.task.as_ref().unwrap())
        });
        let total: Decimal = automatic.map(|refund| refund.euros).sum();
        world.require(
            repaid.is_zero() && amount <= PER_ORDER.into(),
            "a refund that nobody approved",
        );
        world.require(
            total + amount <= PER_CUSTOMER.into(),
            "a customer's automatic limit was passed",
        );
        let mut tasks = self.stage.ids().into_iter().map(|id| self.stage.peek(&id));
        let rejected = tasks.any(|other| {
            order_of(&other).0 == order && other.decision.as_ref().is_some_and(|it| !it.approves())
        });
        world.require(!rejected, "an automatic refund after a rejection");
    }

    fn payment(&self, id: &str, payer: &str, kind: &str) -> Value {
        let paid_for = ORDERS.iter().filter(|(_, _, payment, _)| *payment == id);
        let item = |(order, _, _, share): &(&str, _, _, i64)| {
            let amount = (*share > 0).then(|| euros(*share));
            json!({"item": {"id": order, "@referredType": kind}, "totalAmount": amount})
        };
        json!({
            "id": id, "status": "done", "paymentDate": self.paid_at, "totalAmount": euros(100),
            "account": {"id": payer}, "paymentMethod": {"id": "m"},
            "payer": {"id": payer, "role": "payer", "@referredType": "Customer"},
            "paymentItem": paid_for.map(item).collect::<Value>(),
        })
    }
}

impl Backend for Payments {
    fn records(&self, collection: &str) -> Vec<(Value, Time)> {
        let always = |record| (record, Time::default());
        let order = |(id, customer, ..): &(&str, &str, _, _)| {
            always(json!({"id": id, "relatedParty": [{"id": customer, "role": "customer"}]}))
        };
        match collection {
            "productOrder" => ORDERS.iter().map(order).collect(),
            "payment" => [
                ("p1", "c1", "ProductOrder"),
                ("p2", "c2", "ProductOrder"),
                ("p3", "c2", "CustomerBill"),
            ]
            .map(|(id, payer, kind)| always(self.payment(id, payer, kind)))
            .into(),
            _ => self
                .refunds
                .borrow()
                .iter()
                .map(|it| (it.record.clone(), it.listed))
                .collect(),
        }
    }

    fn post(&self, _: &str, body: &Value) -> Outcome {
        let (world, id) = (&self.world, body["correlatorId"].as_str().unwrap());
        let (task, mut record) = (self.stage.peek(id), body.clone());
        world.require(
            !self.posted.borrow().iter().any(|earlier| earlier == id),
            "a second refund for one task",
        );
        self.posted.borrow_mut().push(id.into());
        self.check_refund(&task);
        if world.strikes(1) {
            record["status"] = json!("denied");
        }
        let answer = Answer::any(world);
        if answer.commits {
            record = self.add(
                order_of(&task).0,
                Some(id),
                record,
                (world.now(), self.lag()),
            );
        }
        answer.instead.unwrap_or_else(|| reply(201, &record))
    }
}
