//! ServiceNow's appointments, as that vendor documents them. They have no status and no zone, and
//! name a work order alone. This instance keeps its times in UTC, and shows slots in Arizona's.

use super::{LENGTH, starts, time};
use crate::simulator::dialect::Dialect::{self, ServiceNow};
use crate::simulator::messages::{Answer, error, text};
use crate::simulator::records::{Records, Time};
use chrono::{NaiveDateTime, TimeDelta};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const BEHIND_UTC: TimeDelta = TimeDelta::hours(7);

fn parse(text: &str) -> Option<Time> {
    Some(
        NaiveDateTime::parse_from_str(text, "%Y-%m-%d %H:%M:%S")
            .ok()?
            .and_utc(),
    )
}

impl Dialect {
    pub fn appointment(self, visit: &Value) -> Value {
        if self != ServiceNow {
            return visit.clone();
        }
        let at = |end| self.time(time(visit, &format!("/validFor/{end}")));
        let work = format!("work-{}", text(visit, &["/id"]).unwrap_or_default());
        json!({
            "id": visit.get("id"), "category": "record-producer-1",
            "validFor": {"startDateTime": at("startDateTime"), "endDateTime": at("endDateTime")},
            "relatedParty": visit.get("relatedParty"),
            "relatedEntity": [{"id": work, "role": "work order", "@referredType": "WorkOrder"}],
        })
    }
}

impl Records {
    /// Taken slots are listed too.
    pub(in crate::simulator) fn list_slots(&self, query: &BTreeMap<String, String>) -> Answer {
        let bound = |name| parse(query.get(name)?);
        let is_named = ["catalog_id", "opened_for"]
            .iter()
            .all(|it| query.contains_key(*it));
        let Some((from, to)) = bound("start_date")
            .zip(bound("end_date"))
            .filter(|_| is_named)
        else {
            return error(
                400,
                "A search needs catalog_id, opened_for, start_date and end_date",
            );
        };
        let mut visits = self.appointments.iter();
        let own = visits.find(|it| {
            text(it, &["/relatedParty/0/id"]) == query.get("opened_for").map(|it| &**it)
        });
        let slot = |start: Time| {
            let at = |time| ServiceNow.time(Some(time));
            json!({
                "start_date": at(start - BEHIND_UTC), "end_date": at(start + LENGTH - BEHIND_UTC),
                "start_dateUTC": at(start), "end_dateUTC": at(start + LENGTH),
                "available": self.is_free(own.unwrap_or_default(), start),
            })
        };
        let slots: Vec<_> = starts(from)
            .filter(|it| (from..to).contains(it))
            .map(slot)
            .collect();
        let found = json!({
            "searchResult": "success", "status": "done", "noApptAvailable": slots.is_empty(),
            "availableTimeSlot": slots, "hasMore": false, "timeZone": "US/Arizona",
        });
        (200, found)
    }

    /// The answer does not show the new time, and says no with a 200.
    pub(in crate::simulator) fn reschedule(&mut self, id: &str, body: &Value) -> Answer {
        let at = |end| parse(text(body, &[&format!("/validFor/{end}")])?);
        let Some((start, end)) = at("startDateTime").zip(at("endDateTime")) else {
            return error(500, "A time is written as YYYY-MM-DD HH:MM:SS");
        };
        let change = json!({"validFor": {"startDateTime": start, "endDateTime": end}});
        let (status, visit) = self.change_appointment(id, &change);
        let answer = json!({
            "id": id, "success": status == 200, "relatedParty": visit.get("relatedParty"),
            "reason": visit.get("reason").unwrap_or(&json!("Appointment rescheduled")),
        });
        (200, answer)
    }
}
