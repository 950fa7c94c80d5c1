//! Cancelling an order. It is assessed for a moment, and refused once any item is completed. Like
//! the real thing, it does not deduplicate.

use super::dialect::{Dialect, entity, reference};
use super::messages::{Answer, error, text};
use super::records::{Records, Time, new_id};
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

const ASSESSMENT: TimeDelta = TimeDelta::seconds(2);

pub(super) struct Cancellation {
    id: String,
    order: String,
    reason: Option<String>,
    asked: Time,
    state: &'static str,
    /// Whether its order was moving on to completion by itself.
    was_in_flow: bool,
}

impl Cancellation {
    pub fn render(&self) -> Value {
        let fields = json!({
            "cancellationReason": self.reason, "state": self.state,
            "productOrder": reference("ProductOrder", &self.order, "Order"),
        });
        entity("CancelProductOrder", &self.id, fields)
    }
}

impl Records {
    pub(super) fn cancel_order(&mut self, dialect: Dialect, body: &Value) -> Answer {
        let id = text(body, &["/productOrder/id"]);
        let Some(order) = self.orders.iter_mut().find(|it| Some(it.id.as_str()) == id) else {
            return error(400, "A cancellation needs the id of an order");
        };
        if matches!(order.state, "completed" | "cancelled") {
            return error(400, "The order has ended");
        }
        order.state = "assessingCancellation";
        let task = Cancellation {
            id: new_id("cancel"),
            order: order.id.clone(),
            reason: text(body, &["/cancellationReason"]).map(Into::into),
            asked: Utc::now(),
            state: "inProgress",
            was_in_flow: std::mem::take(&mut order.in_flow),
        };
        // ServiceNow answers "done" under the order's own id, whatever becomes of the order.
        let receipt = match dialect {
            Dialect::ServiceNow => {
                let (id, state) = (task.order.clone(), "done");
                Cancellation {
                    id,
                    state,
                    order: task.order.clone(),
                    reason: task.reason.clone(),
                    ..task
                }
                .render()
            }
            _ => task.render(),
        };
        self.cancellations.push(task);
        (201, receipt)
    }

    /// Decides the cancellations that have been assessed for long enough.
    pub(super) fn assess(&mut self, now: Time) {
        let is_due =
            |it: &&mut Cancellation| it.state == "inProgress" && now >= it.asked + ASSESSMENT;
        let mut cancelled = Vec::new();
        for task in self.cancellations.iter_mut().filter(is_due) {
            let Some(order) = self.orders.iter_mut().find(|it| it.id == task.order) else {
                continue;
            };
            if order.items.iter().any(|it| it.state == "completed") {
                (task.state, order.state) = ("terminatedWithError", "inProgress");
                order.in_flow |= task.was_in_flow;
                continue;
            }
            (task.state, order.state) = ("done", "cancelled");
            order.items.iter_mut().for_each(|it| it.state = "cancelled");
            cancelled.push(order.id.clone());
        }
        cancelled.iter().for_each(|order| self.undo(order));
    }

    /// Ends what a cancelled order had begun.
    fn undo(&mut self, order: &str) {
        let began = self
            .products
            .iter_mut()
            .filter(|it| it.status == "pendingActive");
        for product in began.filter(|it| it.orders.iter().any(|id| id == order)) {
            product.status = "cancelled";
            let own = self
                .services
                .iter_mut()
                .filter(|it| Some(&it.id) == product.service.as_ref());
            own.for_each(|service| service.state = "terminated");
        }
        let work = self
            .service_orders
            .iter_mut()
            .filter(|it| it.order == order);
        work.for_each(|it| it.state = "cancelled");
        if let Some(id) = self
            .visit_of(order)
            .and_then(|it| text(it, &["/id"]).map(str::to_owned))
        {
            self.change_appointment(&id, &json!({"status": "cancelled"}));
        }
    }
}
