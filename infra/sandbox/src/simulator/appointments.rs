//! Technicians' visits: two slots on each working day, and one technician for each postal code.
//! Like the real thing, it does not deduplicate.

use super::dialect::entity;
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

impl Records {
    /// `visit` names the place.
    fn is_free(&self, visit: &Value, start: Time) -> bool {
        let area = |visit| text(visit, &["/relatedPlace/postcode"]);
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
        let days = from.date_naive().iter_days().take(60);
        let starts = days.flat_map(|day| {
            HOURS.map(|hour| day.and_time(NaiveTime::MIN).and_utc() + TimeDelta::hours(hour))
        });
        let free = starts.filter(|start| (from..to).contains(start) && self.is_free(body, *start));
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
        set_status(&mut visit, &json!("confirmed"));
        self.appointments.push(visit.clone());
        (201, visit)
    }

    pub(super) fn change_appointment(&mut self, id: &str, body: &Value) -> Answer {
        let mut all = self.appointments.iter_mut();
        match (
            all.find(|it| text(it, &["/id"]) == Some(id)),
            body.get("status"),
        ) {
            (None, _) => error(404, "Not found"),
            (Some(_), None) => error(400, "Only the status can be changed"),
            (Some(visit), Some(status)) => {
                set_status(visit, status);
                (200, visit.clone())
            }
        }
    }
}

fn set_status(visit: &mut Value, status: &Value) {
    if let Some(fields) = visit.as_object_mut() {
        fields.insert("status".into(), status.clone());
    }
}
