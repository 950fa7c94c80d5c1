//! Technicians' visits: two slots on each working day, and one technician for each postal code.
//! Like the real thing, it does not deduplicate.

mod servicenow;

use super::dialect::{Dialect, entity};
use super::messages::{Answer, error, text};
use super::records::{Records, Time, new_id};
use chrono::{Datelike, NaiveTime, TimeDelta, Utc};
use serde_json::{Value, json};

const NOTICE: TimeDelta = TimeDelta::days(3);
const LENGTH: TimeDelta = TimeDelta::hours(4);
const HOURS: [i64; 2] = [8, 13];

fn time(value: &Value, pointer: &str) -> Option<Time> {
    text(value, &[pointer])?.parse().ok()
}

/// When the slots of some days start, free or not.
fn starts(from: Time) -> impl Iterator<Item = Time> {
    let days = from.date_naive().iter_days().take(60);
    days.flat_map(|day| {
        HOURS.map(|hour| day.and_time(NaiveTime::MIN).and_utc() + TimeDelta::hours(hour))
    })
}

impl Records {
    /// The visit that an order names, or that names it.
    pub(super) fn visit_of(&self, order: &str) -> Option<&Value> {
        let items = self
            .orders
            .iter()
            .filter(|it| it.id == order)
            .flat_map(|it| &it.items);
        let named: Vec<_> = items
            .filter_map(|it| it.posted.pointer("/appointment/id"))
            .collect();
        self.appointments.iter().find(|visit| {
            text(visit, &["/relatedEntity/0/id"]) == Some(order)
                || visit.get("id").is_some_and(|id| named.contains(&id))
        })
    }

    /// Books the first slot for an order or a ticket, as the operator's own staff would. Their
    /// technicians are not those who install new lines.
    pub(super) fn send_technician(&mut self, customer: &str, (kind, id): (&str, &str)) {
        let site = json!({"@type": "Place", "role": "site", "name": format!("Site of {id}")});
        let place = json!({"relatedPlace": site});
        let Some(start) = starts(Utc::now()).find(|start| self.is_free(&place, *start)) else {
            return;
        };
        self.book(&json!({
            "validFor": {"startDateTime": start, "endDateTime": start + LENGTH},
            "relatedPlace": place.get("relatedPlace"),
            "relatedEntity": [Dialect::V4.related("work", kind, id)],
            "relatedParty": [
                {"id": customer, "role": "customer", "@referredType": "Customer"},
                {"id": "technician-7", "role": "technician", "@referredType": "Individual"},
            ],
        }));
    }

    /// `visit` names the place.
    fn is_free(&self, visit: &Value, start: Time) -> bool {
        let area = |visit| text(visit, &["/relatedPlace/postcode", "/relatedPlace/name"]);
        let is_taken = self.appointments.iter().any(|other| {
            text(other, &["/status"]) == Some("confirmed")
                && time(other, "/validFor/startDateTime") == Some(start)
                && area(other) == area(visit)
        });
        !is_taken && start.weekday().number_from_monday() <= 5 && start > Utc::now() + NOTICE
    }

    pub(super) fn search_slots(&self, body: &Value) -> Answer {
        let bound = |name: &str| time(body, &format!("/requestedTimeSlot/0/validFor/{name}"));
        let Some((from, to)) = bound("startDateTime").zip(bound("endDateTime")) else {
            return error(400, "A search needs a requestedTimeSlot");
        };
        let order = text(body, &["/relatedEntity/0/id"]);
        let place = order.and_then(|id| self.visit_of(id)).unwrap_or(body);
        let free =
            starts(from).filter(|start| (from..to).contains(start) && self.is_free(place, *start));
        let slot = |start: Time| {
            json!({
                "validFor": {"startDateTime": start, "endDateTime": start + LENGTH},
                "relatedParty": {
                    "id": "technician-7", "role": "technician", "@referredType": "Individual",
                },
            })
        };
        let slots: Vec<_> = free.map(slot).collect();
        let fields = json!({"status": "done", "availableTimeSlot": slots});
        (201, entity("SearchTimeSlot", &new_id("search"), fields))
    }

    pub(super) fn book(&mut self, body: &Value) -> Answer {
        let Some(start) = time(body, "/validFor/startDateTime") else {
            return error(400, "An appointment needs validFor");
        };
        if !self.is_free(body, start) {
            return error(409, "The slot is taken");
        }
        let mut visit = entity("Appointment", &new_id("visit"), body.clone());
        set(&mut visit, "status", &json!("confirmed"));
        self.appointments.push(visit.clone());
        (201, visit)
    }

    pub(super) fn change_appointment(&mut self, id: &str, body: &Value) -> Answer {
        let is_it = |visit: &Value| text(visit, &["/id"]) == Some(id);
        let start = time(body, "/validFor/startDateTime");
        let moves_onto_another = self.appointments.iter().any(|visit| {
            let new = start.filter(|it| Some(*it) != time(visit, "/validFor/startDateTime"));
            is_it(visit) && new.is_some_and(|start| !self.is_free(visit, start))
        });
        let Some(visit) = self.appointments.iter_mut().find(|it| is_it(it)) else {
            return error(404, "Not found");
        };
        if moves_onto_another {
            return error(409, "The slot is taken");
        }
        for field in ["status", "validFor"] {
            body.get(field)
                .into_iter()
                .for_each(|value| set(visit, field, value));
        }
        (200, visit.clone())
    }
}

fn set(visit: &mut Value, field: &str, value: &Value) {
    if let Some(fields) = visit.as_object_mut() {
        fields.insert(field.into(), value.clone());
    }
}
