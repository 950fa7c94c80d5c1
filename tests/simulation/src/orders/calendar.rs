//! The appointment system. It has one slot, and would book it for one draft twice if asked.

use crate::gateway::{Answer, reply};
use crate::stage::{Stage, TWICE};
use atf_domain::Time;
use atf_domain::order::{Installation, Window};
use atf_engine::{Record, Status};
use atf_upstream::network::Outcome;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::rc::Rc;

pub fn window() -> Window {
    let window = json!({"start": "2100-01-04T08:00:00Z", "end": "2100-01-04T12:00:00Z"});
    serde_json::from_value(window).unwrap()
}

pub fn installation() -> Installation {
    let address = json!({"street": "s", "houseNumber": "1", "postalCode": "1", "city": "c"});
    serde_json::from_value(json!({"address": address, "serviceType": "fibre"})).unwrap()
}

pub struct Calendar {
    stage: Rc<Stage>,
    /// Each with the time from which lists have it.
    pub visits: RefCell<Vec<(Value, Time)>>,
}

impl Calendar {
    pub fn new(stage: &Rc<Stage>) -> Self {
        Self {
            stage: stage.clone(),
            visits: RefCell::default(),
        }
    }

    /// The ids of the visits in this status, of one draft or of all.
    pub fn those(&self, status: &str, draft: Option<&str>) -> Vec<Value> {
        let visits = self.visits.borrow();
        let is_wanted =
            |it: &&Value| it["status"] == status && draft.is_none_or(|id| it["externalId"] == id);
        visits
            .iter()
            .map(|(it, _)| it)
            .filter(is_wanted)
            .map(|it| it["id"].clone())
            .collect()
    }

    pub fn search(&self) -> Outcome {
        let slot =
            json!({"validFor": {"startDateTime": window().start, "endDateTime": window().end}});
        let free = Vec::from_iter(self.those("confirmed", None).is_empty().then_some(slot));
        reply(
            201,
            &json!({"id": "s", "status": "done", "availableTimeSlot": free}),
        )
    }

    pub fn book(&self, body: &Value) -> Outcome {
        let (stage, world) = (&self.stage, &self.stage.world);
        let draft = body["externalId"].as_str().unwrap();
        stage.check_approval(draft, |_| true);
        world.require(stage.count_send(draft, "visit") == 1, TWICE);
        if !self.those("confirmed", None).is_empty() {
            return reply(409, &json!({"reason": "Taken"}));
        }
        let answer = Answer::any(world);
        let mut visit = body.clone();
        visit["id"] = json!(format!("visit-{}", self.visits.borrow().len()));
        visit["status"] = json!("confirmed");
        let made = (answer.commits).then(|| (visit.clone(), answer.listed_at(world)));
        self.visits.borrow_mut().extend(made);
        answer.instead.unwrap_or(reply(201, &visit))
    }

    /// `has_order` says whether order management holds an order of a draft.
    pub fn cancel(&self, id: &str, has_order: impl Fn(&str) -> bool) -> Outcome {
        let (world, mut visits) = (&self.stage.world, self.visits.borrow_mut());
        let (visit, _) = visits.iter_mut().find(|(it, _)| it["id"] == id).unwrap();
        let draft = visit["externalId"].as_str().unwrap();
        world.require(self.stage.count_send(draft, "cancellation") == 1, TWICE);
        world.require(
            !has_order(draft),
            "the visit of a placed order was cancelled",
        );
        let answer = Answer::any(world);
        if answer.commits {
            visit["status"] = json!("cancelled");
        }
        answer.instead.unwrap_or(reply(200, visit))
    }

    pub fn judge(&self, draft: &Record) -> Option<&'static str> {
        let has = |status| !self.those(status, Some(&draft.id)).is_empty();
        let is_gone =
            (draft.reason.as_ref()).is_some_and(|it| it.as_str().contains("no longer free"));
        match draft.status() {
            Status::Done => return has("confirmed").then_some("visited"),
            Status::Review => {}
            _ if draft.settled_elsewhere => {}
            _ => (self.stage.world).require(
                !has("confirmed"),
                "it ended with its visit booked, and nobody was told",
            ),
        }
        has("cancelled")
            .then_some("visit_cancelled")
            .or(is_gone.then_some("slot_gone"))
    }
}
