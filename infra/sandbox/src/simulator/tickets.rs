//! Trouble tickets. Like the real thing it does not deduplicate, and each fault sends an engineer.

use super::dialect::Dialect::{self, ServiceNow, V4, V5};
use super::dialect::entity;
use super::messages::{Answer, error, list, text};
use super::records::{Records, Time, new_id};
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

const SERVICENOW_TYPES: [&str; 3] = ["Case", "Incident", "Service Problem Case"];
const SERVICENOW_ENTITIES: [&str; 3] = ["asset", "product", "product_inventory"];
const SERVICENOW_SEVERITIES: [&str; 4] = ["1 - Critical", "2 - High", "3 - Moderate", "4 - Low"];
const SERVICENOW_STATUSES: [(&str, &str); 5] = [
    ("acknowledged", "New"),
    ("inProgress", "Open"),
    ("pending", "Awaiting Info"),
    ("resolved", "Resolved"),
    ("closed", "Closed"),
];

pub(super) struct Ticket {
    pub id: String,
    pub status: String,
    opened: Time,
    customer: Option<String>,
    external_id: Option<String>,
    /// The type and the id of each record that it is about.
    subjects: Vec<(String, String)>,
    posted: Value,
}

impl Records {
    pub(super) fn open_ticket(&mut self, dialect: Dialect, body: &Value) -> Answer {
        let is_vendors = dialect == ServiceNow;
        let third = if is_vendors { "status" } else { "ticketType" };
        if let Some(field) = ["description", "severity", third]
            .iter()
            .find(|it| body.get(it).is_none())
        {
            return error(400, &format!("A ticket needs {field}"));
        }
        let kind = text(body, &["/ticketType"]).unwrap_or("Incident");
        if is_vendors && !SERVICENOW_TYPES.contains(&kind) {
            return error(400, "Invalid ticketType");
        }
        let is_customer =
            |party: &&Value| !is_vendors || text(party, &["/@referredType"]) == Some("customer");
        let customer = list(body, "/relatedParty").iter().find(is_customer);
        let subject = |named: &Value| {
            let kind = text(named, &["/entity/@referredType", "/@referredType"])?;
            let id = text(named, &["/entity/id", "/id"])?;
            (!is_vendors || SERVICENOW_ENTITIES.contains(&kind)).then(|| (kind.into(), id.into()))
        };
        let ticket = Ticket {
            id: new_id("tt"),
            status: "acknowledged".into(),
            opened: Utc::now(),
            customer: (customer.and_then(|it| text(it, &["/partyOrPartyRole/id", "/id"])))
                .map(Into::into),
            external_id: (text(body, &["/externalId", "/externalIdentifier/0/id"]))
                .filter(|_| !is_vendors)
                .map(Into::into),
            subjects: list(body, "/relatedEntity")
                .iter()
                .filter_map(subject)
                .collect(),
            posted: body.clone(),
        };
        let is_fault = [kind, text(body, &["/name"]).unwrap_or_default()]
            .iter()
            .any(|it| it.starts_with("Fault"));
        if let Some(customer) = ticket.customer.as_ref().filter(|_| is_fault) {
            self.send_technician(customer, ("TroubleTicket", &ticket.id));
        }
        let receipt = dialect.ticket(&ticket);
        self.tickets.push(ticket);
        (201, receipt)
    }
}

impl Dialect {
    pub fn ticket(self, ticket: &Ticket) -> Value {
        let posted = |field| ticket.posted.get(field);
        let subjects = ticket
            .subjects
            .iter()
            .map(|(kind, id)| match (self, kind.as_str()) {
                (ServiceNow, "Product") => self.related("subject", "product_inventory", id),
                _ => self.related("subject", kind, id),
            });
        let staff =
            json!({"@type": "Note", "author": "Back office", "text": "Staff only: a grumbler"});
        let notes = list(&ticket.posted, "/note").iter().cloned().chain([staff]);
        let external = |id| json!([{"@type": "ExternalIdentifier", "id": id}]);
        let parties = |id| self.parties(id, "RelatedPartyRefOrPartyRoleRef");
        let mut fields = json!({
            "name": posted("name"), "description": posted("description"),
            "ticketType": posted("ticketType"), "severity": posted("severity"),
            "status": ticket.status, "creationDate": self.time(Some(ticket.opened)),
            "expectedResolutionDate": self.time(Some(ticket.opened + TimeDelta::days(7))),
            "externalId": self.only(V4, &ticket.external_id),
            "externalIdentifier": self.only(V5, ticket.external_id.as_ref().map(external)),
            "relatedParty": ticket.customer.as_deref().map(parties),
            "relatedEntity": subjects.collect::<Vec<_>>(), "note": notes.collect::<Vec<_>>(),
        });
        if let (ServiceNow, Some(fields)) = (self, fields.as_object_mut()) {
            fields.extend(
                servicenow_fields(ticket)
                    .as_object()
                    .cloned()
                    .unwrap_or_default(),
            );
        }
        entity("TroubleTicket", &ticket.id, fields)
    }
}

fn servicenow_fields(ticket: &Ticket) -> Value {
    let digit = text(&ticket.posted, &["/severity"]).filter(|it| it.len() == 1);
    let severity = SERVICENOW_SEVERITIES
        .iter()
        .find(|it| digit.is_some_and(|d| it.starts_with(d)));
    let status = SERVICENOW_STATUSES
        .iter()
        .find(|(usual, _)| *usual == ticket.status);
    let kind = text(&ticket.posted, &["/ticketType"]).filter(|it| SERVICENOW_TYPES.contains(it));
    let party = |kind, id: &str| json!({"id": id, "name": "", "@referredType": kind});
    json!({
        "severity": severity.unwrap_or(&"4 - Low"), "ticketType": kind.unwrap_or("Case"),
        "status": status.map_or(ticket.status.as_str(), |(_, theirs)| theirs),
        "expectedResolutionDate": null,
        "relatedParty": [
            party("customer", ticket.customer.as_deref().unwrap_or_default()),
            party("assignment_group", ""), party("assigned_to", ""),
        ],
    })
}
