//! The bodies of TMF646, which has only a v4.

use super::{Approved, finish, party, place, question_body};
use crate::tmf::appointments::Work;
use atf_domain::CustomerId;
use atf_domain::config::{ApiConfig, Version::V4};
use atf_domain::dates::Stamp;
use atf_domain::order::Window;
use chrono::TimeDelta;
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

/// The same search for a system that takes it by GET. Its zone is not known, so it has a day more
/// at each end.
pub(crate) fn slot_query<'a>(
    settings: &'a ApiConfig,
    customer: Option<&CustomerId>,
    within: Window,
) -> Vec<(&'a str, String)> {
    let (day, extra) = (
        TimeDelta::days(1),
        question_body(json!({}), settings, customer),
    );
    let extra = (settings.extra.keys())
        .filter_map(|name| Some((name.as_str(), extra.get(name)?.as_str()?.to_owned())));
    let period = [
        ("start_date", plain(within.start - day)),
        ("end_date", plain(within.end + day)),
    ];
    extra.chain(period).collect()
}

fn plain(time: Stamp) -> String {
    time.to_utc().format("%Y-%m-%d %H:%M:%S").to_string()
}

pub(crate) fn new_time(settings: &ApiConfig, window: Window) -> Value {
    let period = match settings.visits.plain_times {
        true => json!({"startDateTime": plain(window.start), "endDateTime": plain(window.end)}),
        false => period(window),
    };
    json!({"validFor": period})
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
