//! The bodies that the facade posts. Each object carries its `@type`, which v5 requires and v4
//! allows, so the versions differ only where their structures do.

mod order;
mod ticket;
mod visit;

pub use order::Approved;
pub(crate) use order::{order, order_cancellation};
pub(crate) use ticket::{subject_in, ticket};
pub(crate) use visit::{booking, cancellation, new_time, slot_query, slot_search};

use super::question::Question;
use atf_domain::config::placeholders::{self, Placeholder};
use atf_domain::config::{ApiConfig, Config, Version};
use atf_domain::order::Address;
use atf_domain::payment::{Method, Paid};
use atf_domain::{Api, CustomerId, Id, Money};
use serde_json::{Map, Value, json};

/// How a refund's description names its order, so that orders which share a payment keep their
/// shares apart.
pub(crate) const REFUND_OF: &str = "Refund of order ";

pub(crate) fn qualification(
    config: &Config,
    customer: Option<&CustomerId>,
    question: &Question,
) -> Value {
    let settings = config.apis.get(question.api());
    let version = settings.version;
    let (v4, v5) = (
        (version == Version::V4).then_some(true),
        (version == Version::V5).then_some(true),
    );
    let parties = |wrapper| customer.map(|customer| [party(version, customer, wrapper)]);
    let body = match question {
        Question::Availability(line) => {
            let name = line.service_type.to_string();
            let id = config
                .qualification
                .service_specifications
                .get(&line.service_type);
            json!({
                "@type": "CheckServiceQualification", "instantSyncQualification": true,
                "provideAlternative": true, "provideUnavailabilityReason": v4,
                "provideResultReason": v5, "relatedParty": parties("RelatedPartyRefOrPartyRoleRef"),
                "serviceQualificationItem": [
                    {
                        "@type":
                            v5.map_or("ServiceQualificationItem", |_| "CheckServiceQualificationItem"),
                        "id": "1",
                        "service": {
                            "@type": "Service", "serviceType": name,
                            "state": v5.map(|_| "feasibilityChecked"),
                            "serviceDate": v5.map(|_| atf_platform::clock::now()),
                            "serviceSpecification": {
                                "@type": "ServiceSpecificationRef", "id": id.unwrap_or(&name),
                                "name": name,
                            },
                            "place": [place(version, &line.address)],
                        },
                    },
                ],
            })
        }
        Question::Eligibility(offer) => {
            let (kind, items) = match version {
                Version::V4 => (
                    "ProductOfferingQualification",
                    "productOfferingQualificationItem",
                ),
                Version::V5 => (
                    "CheckProductOfferingQualification",
                    "checkProductOfferingQualificationItem",
                ),
            };
            json!({
                "@type": kind, "instantSyncQualification": v4, "provideAlternative": true,
                "provideOnlyAvailable": false, "provideUnavailabilityReason": v4,
                "provideResultReason": v5, "relatedParty": parties("RelatedPartyOrPartyRole"),
                items: [
                    {"@type": format!("{kind}Item"), "id": "1", "productOffering": offering(offer)},
                ],
            })
        }
    };
    question_body(body, settings, customer)
}

/// Asks which offers are open to the customer. v4 does that with a check that names none.
pub(crate) fn offer_query(config: &Config, customer: &CustomerId) -> Value {
    let settings = config.apis.get(Api::Eligibility);
    let mut body = match settings.version {
        Version::V4 => {
            json!({"@type": "ProductOfferingQualification", "provideOnlyAvailable": true})
        }
        Version::V5 => json!({"@type": "QueryProductOfferingQualification"}),
    };
    let channel = config.orders.channel.as_ref();
    let shared = json!({
        "instantSyncQualification": true,
        "channel": channel.map(|id| json!({"@type": "ChannelRef", "id": id})),
        "relatedParty": [party(settings.version, customer, "RelatedPartyOrPartyRole")],
    });
    underlay(&mut body, shared);
    question_body(body, settings, Some(customer))
}

pub(crate) fn validation(
    settings: &ApiConfig,
    customer: Option<&CustomerId>,
    of: &Address,
) -> Value {
    let body = json!({
        "@type": "GeographicAddressValidation", "provideAlternative": true,
        "submittedGeographicAddress": address(of),
    });
    question_body(body, settings, customer)
}

pub(crate) fn usage_query(settings: &ApiConfig, customer: &CustomerId, product: &Id) -> Value {
    let criteria = match settings.version {
        Version::V4 => "UsageConsumption",
        Version::V5 => "UsageConsumptionReport",
    };
    let body = json!({
        "@type": "QueryUsageConsumption",
        "searchCriteria": {
            "@type": criteria, "product": [{"@type": "UsageConsumptionProductRef", "id": product}],
        },
    });
    question_body(body, settings, Some(customer))
}

/// The money goes back to the account and the method that it came from.
pub(crate) fn refund(
    settings: &ApiConfig,
    customer: Option<&CustomerId>,
    task: &str,
    paid: &Paid,
    amount: Money,
) -> Value {
    let payment = &paid.payment;
    let body = json!({
        "@type": "Refund",
        "correlatorId": task,
        "description": format!("{REFUND_OF}{}", payment.order),
        "totalAmount": money(amount),
        "account": {"id": payment.account},
        "payment": {"id": payment.id},
        "paymentMethod": match &paid.method {
            Method::Reference(id) => json!({"id": id}),
            Method::Value(method) => method.clone(),
            Method::Unusable | Method::Unstated => Value::Null,
        },
    });
    finish(body, &settings.extra, &|placeholder| match placeholder {
        Placeholder::Currency => Some(amount.currency().to_string()),
        Placeholder::Customer => customer.map(ToString::to_string),
        Placeholder::Account => Some(payment.account.to_string()),
        Placeholder::Request => Some(task.into()),
        Placeholder::User | Placeholder::Agent => None,
    })
}

fn party(version: Version, customer: &CustomerId, wrapper: &str) -> Value {
    match version {
        Version::V4 => json!({"id": customer, "role": "customer", "@referredType": "Customer"}),
        Version::V5 => json!({
            "@type": wrapper, "role": "customer",
            "partyOrPartyRole": {
                "@type": "PartyRoleRef", "@referredType": "Customer", "id": customer,
            },
        }),
    }
}

fn address(address: &Address) -> Value {
    let unit =
        |name| json!([{"@type": "GeographicSubAddress", "id": address.unit_id, "name": name}]);
    json!({
        "@type": "GeographicAddress",
        "id": address.id,
        "streetName": address.street,
        "streetNr": address.house_number,
        "postcode": address.postal_code,
        "city": address.city,
        "geographicSubAddress": address.unit.as_ref().map(unit),
    })
}

fn place(version: Version, at: &Address) -> Value {
    let mut place = match version {
        Version::V4 => address(at),
        Version::V5 => json!({"@type": "RelatedPlaceRefOrValue", "place": address(at)}),
    };
    underlay(&mut place, json!({"role": "installationAddress"}));
    place
}

fn offering(id: &Id) -> Value {
    json!({"@type": "ProductOfferingRef", "id": id})
}

fn money(money: Money) -> Value {
    json!({"unit": money.currency(), "value": money.number()})
}

/// For a request that has no draft behind it.
fn question_body(body: Value, settings: &ApiConfig, customer: Option<&CustomerId>) -> Value {
    finish(body, &settings.extra, &|placeholder| {
        let customer = customer.filter(|_| placeholder == Placeholder::Customer);
        customer.map(ToString::to_string)
    })
}

/// Adds the operator's extra fields, which never replace ours, and drops what is empty.
fn finish(
    mut body: Value,
    extra: &Map<String, Value>,
    value_of: &dyn Fn(Placeholder) -> Option<String>,
) -> Value {
    prune(&mut body);
    underlay(&mut body, placeholders::fill(&json!(extra), value_of));
    prune(&mut body);
    body
}

/// Fills in from `under`, at any depth, whatever an object does not say.
fn underlay(body: &mut Value, under: Value) {
    if let (Value::Object(fields), Value::Object(under)) = (body, under) {
        for (name, value) in under {
            match fields.get_mut(&name) {
                Some(own) => underlay(own, value),
                None => drop(fields.insert(name, value)),
            }
        }
    }
}

fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(prune);
        }
        Value::Object(fields) => {
            fields.values_mut().for_each(prune);
            fields.retain(|_, value| {
                !value.is_null() && value.as_array().is_none_or(|a| !a.is_empty())
            });
        }
        _ => {}
    }
}
