//! The bodies of TMF646, which has only a v4.

use super::{Approved, finish, party, place, question_body};
use crate::tmf::appointments::Work;
use atf_domain::CustomerId;
use atf_domain::config::{ApiConfig, Version::V4};
use atf_domain::order::Window;
use serde_json::{Value, json};

fn period(window: Window) -> Value {
    json!({"startDateTime": window.start, "endDateTime": window.end})
}

pub(crate) fn slot_search(
    settings: &ApiConfig,
    customer: Option<&CustomerId>,
    work: Work,
    within: Window,
) -> Value {
    let (address, order) = match work {
        Work::At(address) => (Some(place(V4, address)), None),
        Work::Of(order) => {
            let named = json!({"id": order.id, "role": "order", "@referredType": "ProductOrder"});
            (None, Some(named))
        }
    };
    let body = json!({
        "@type": "SearchTimeSlot",
        "relatedParty": customer.map(|customer| party(V4, customer, "")),
        "relatedPlace": address,
        "relatedEntity": [order],
        "requestedTimeSlot": [{"validFor": period(within)}],
    });
    question_body(body, settings, customer)
}

pub(crate) fn booking(approved: Approved, window: Window) -> Value {
    let details = approved.purchase.details.clone().unwrap_or_default();
    let medium = |kind, field: &str, address: Option<_>| {
        address.map(|address| json!({"mediumType": kind, "characteristic": {field: address}}))
    };
    let (email, phone) = details
        .contact
        .map_or((None, None), |it| (it.email, it.phone));
    let body = json!({
        "@type": "Appointment",
        "externalId": approved.draft,
        "category": "installation",
        "validFor": period(window),
        "relatedParty": [party(V4, &approved.origin.customer, "")],
        "relatedPlace": (approved.purchase.installation.as_ref()).map(|it| place(V4, &it.address)),
        "contactMedium": [
            medium("phoneNumber", "phoneNumber", phone),
            medium("email", "emailAddress", email),
        ],
    });
    finish(body, &details.posting.visit_extra, &|it| {
        approved.value_of(it)
    })
}

/// The schema requires the window in every change.
pub(crate) fn cancellation(window: Window) -> Value {
    json!({"status": "cancelled", "validFor": period(window)})
}
