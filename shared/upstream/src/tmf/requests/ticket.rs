//! The body of a trouble ticket.

use super::{finish, party};
use atf_domain::config::placeholders::Placeholder;
use atf_domain::config::{ApiConfig, Version};
use atf_domain::text::visible_line;
use atf_domain::ticket::{Marker, Report};
use atf_domain::{Id, Origin};
use serde_json::{Value, json};

/// ServiceNow keeps 160 characters of a name, and the subject's id must be among them.
const MAX_NAME: usize = 160;

pub(crate) fn ticket(settings: &ApiConfig, draft: &str, origin: &Origin, report: &Report) -> Value {
    let (version, style, kind) = (settings.version, &settings.ticket, report.kind);
    let entity = |role: &str, sort: &String, id: Option<&Id>| {
        let id = id.filter(|_| !sort.is_empty())?;
        Some(match version {
            Version::V4 => json!({"id": id, "role": role, "@referredType": sort}),
            Version::V5 => json!({
                "@type": "RelatedEntity", "role": role,
                "entity": {"@type": "EntityRef", "id": id, "@referredType": sort},
            }),
        })
    };
    let mut customer = party(version, &origin.customer, "RelatedPartyRefOrPartyRoleRef");
    if let Some(sort) = customer.get_mut("@referredType") {
        *sort = json!(style.customer_type);
    }
    let marker = Marker {
        request: draft.into(),
        kind,
    };
    let case = origin.case.iter().map(|case| format!("Case: {case}."));
    let source = format!(
        "Drafted by the agent {}, whose description is not verified.",
        origin.agent
    );
    let observations = report.observations.iter().map(ToString::to_string);
    let note: Vec<_> = [source]
        .into_iter()
        .chain(case)
        .chain(observations)
        .collect();
    let body = json!({
        "@type": "TroubleTicket",
        "name": name(report),
        "description": marker.before(report.description.as_str()),
        "ticketType": style.types.get(&kind),
        "severity": style.severities.get(&kind),
        "externalId": (version == Version::V4).then_some(draft),
        "externalIdentifier": (version == Version::V5)
            .then(|| json!([{"@type": "ExternalIdentifier", "id": draft, "owner": "atf"}])),
        "relatedParty": [customer],
        "relatedEntity": [
            entity("product", &style.product_type, report.product.as_ref().map(|it| &it.id)),
            entity("bill", &style.bill_type, report.bill.as_ref().map(|it| &it.id)),
            entity("order", &style.order_type, report.order.as_ref()),
        ],
        "note": [{"@type": "Note", "author": "atf", "text": note.join("\n")}],
    });
    finish(body, &report.extra, &|placeholder| match placeholder {
        Placeholder::Customer => Some(origin.customer.to_string()),
        Placeholder::User => Some(origin.user.subject.clone()),
        Placeholder::Agent => Some(origin.agent.clone()),
        Placeholder::Request => Some(draft.into()),
        Placeholder::Currency | Placeholder::Account => None,
    })
}

/// The headline, and then its subject's id in brackets.
fn name(report: &Report) -> String {
    let subject = report
        .subject()
        .map(|id| format!(" [{id}]"))
        .unwrap_or_default();
    visible_line(&report.headline(), MAX_NAME - subject.len()) + &subject
}

pub(crate) fn subject_in(name: &str) -> Option<Id> {
    name.strip_suffix(']')?.rsplit_once('[')?.1.parse().ok()
}
