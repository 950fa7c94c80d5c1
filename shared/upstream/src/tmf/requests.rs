//! The bodies that the facade posts. Each object carries its `@type`, which v5 requires and v4
//! allows, so the versions differ only where their structures do.

use super::question::Question;
use atf_domain::config::{ApiConfig, Config, Version};
use atf_domain::order::{Action, Address, Line, Purchase};
use atf_domain::payment::{Method, Paid};
use atf_domain::price::{Charge, Price, Span, Tax};
use atf_domain::{CustomerId, Id, Money};
use serde_json::{Value, json};

/// How a refund's description names its order, so that orders which share a payment keep their
/// shares apart.
pub(crate) const REFUND_OF: &str = "Refund of order ";

pub(crate) fn order(
    settings: &ApiConfig,
    customer: &CustomerId,
    draft: &str,
    purchase: &Purchase,
) -> Value {
    let items = (1..)
        .zip(&purchase.lines)
        .map(|(n, line)| item(settings, n, line, purchase));
    let body = json!({
        "@type": "ProductOrder",
        "externalId": match settings.version {
            Version::V4 => json!(draft),
            Version::V5 => json!([{"@type": "ExternalIdentifier", "id": draft, "owner": "atf"}]),
        },
        "relatedParty": [party(settings.version, customer, "RelatedPartyRefOrPartyRoleRef")],
        "productOrderItem": items.collect::<Vec<_>>(),
    });
    let mut prices = purchase
        .offers()
        .chain(purchase.given_up())
        .flat_map(|priced| &priced.prices);
    finish(body, settings, prices.next().map(|price| price.price))
}

fn item(settings: &ApiConfig, number: u32, line: &Line, purchase: &Purchase) -> Value {
    let offer = line.offer.as_ref();
    let installation = purchase.installation.as_ref().filter(|_| line.installed);
    let place = installation.map(|at| [place(settings.version, &at.address)]);
    let product = line.product.as_ref().map(|product| &product.id);
    json!({
        "@type": "ProductOrderItem",
        "id": number.to_string(),
        "action": match line.action {
            Action::Add => "add",
            Action::Change => &settings.change_action,
            Action::Remove => "delete",
        },
        "quantity": line.quantity,
        "productOffering": offer.map(|offer| offering(&offer.id)),
        "product": (product.is_some() || place.is_some())
            .then(|| json!({"@type": "Product", "id": product, "place": place})),
        "itemPrice": offer.map(|offer| offer.prices.iter().map(price).collect::<Vec<_>>()),
        "itemTerm": offer.and_then(|offer| offer.term).map(|term| [item_term(term)]),
    })
}

fn item_term(term: Span) -> Value {
    let duration = json!({"amount": term.count, "units": term.unit.to_string()});
    json!({"@type": "OrderTerm", "name": "Minimum term", "duration": duration})
}

/// The price that was approved, for one unit. TMF622 has a field for a net amount and one for a
/// gross amount, so an amount that is not known to be either is given in words.
fn price(price: &Price) -> Value {
    let unstated = price.tax == Tax::Unstated;
    let kind = match price.charge {
        Charge::OneOff => "oneTime",
        Charge::Recurring => "recurring",
        Charge::Usage => "usage",
    };
    let amounts = |amount: Option<Money>, with_tax: Option<Money>| {
        let (net, gross) = match price.tax {
            Tax::Included => (None, amount),
            Tax::Excluded => (amount, with_tax),
            Tax::Unstated => (None, None),
        };
        (net.map(money), gross.map(money))
    };
    let number = |decimal: atf_domain::Decimal| decimal.to_string().parse::<Value>().ok();
    let alterations = (1..)
        .zip(&price.discounts)
        .map(|(priority, discount): (u32, _)| {
            let (net, gross) = amounts(discount.off, None);
            json!({
                "@type": "PriceAlteration",
                "name": "Discount",
                "description": discount.off.filter(|_| unstated).map(|_| discount.to_string()),
                "priceType": kind,
                "priority": priority,
                "applicationDuration": discount.periods,
                "price": {"@type": "Price", "percentage": discount.percent.and_then(number),
                          "dutyFreeAmount": net, "taxIncludedAmount": gross},
            })
        });
    let (net, gross) = amounts(Some(price.price), price.with_tax);
    json!({
        "@type": "OrderPrice",
        "priceType": kind,
        "recurringChargePeriod": price.per,
        "unitOfMeasure": price.unit,
        "description": unstated.then(|| price.to_string()),
        "price": (!unstated).then(|| json!({
            "@type": "Price", "taxRate": price.tax_rate.and_then(number),
            "dutyFreeAmount": net, "taxIncludedAmount": gross,
        })),
        "priceAlteration": alterations.collect::<Vec<_>>(),
    })
}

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
    finish(body, settings, None)
}

/// The money goes back to the account and the method that it came from.
pub(crate) fn refund(settings: &ApiConfig, task: &str, paid: &Paid, amount: Money) -> Value {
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
    finish(body, settings, Some(amount))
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

fn place(version: Version, address: &Address) -> Value {
    const ROLE: &str = "installationAddress";
    let place = json!({
        "@type": "GeographicAddress",
        "role": (version == Version::V4).then_some(ROLE),
        "streetName": address.street,
        "streetNr": address.house_number,
        "postcode": address.postal_code,
        "city": address.city,
    });
    match version {
        Version::V4 => place,
        Version::V5 => json!({"@type": "RelatedPlaceRefOrValue", "role": ROLE, "place": place}),
    }
}

fn offering(id: &Id) -> Value {
    json!({"@type": "ProductOfferingRef", "id": id})
}

fn money(money: Money) -> Value {
    json!({"unit": money.currency(), "value": money.number()})
}

/// Adds the operator's extra fields, which never replace ours, and drops what is empty.
fn finish(mut body: Value, settings: &ApiConfig, sample: Option<Money>) -> Value {
    if let Some(fields) = body.as_object_mut() {
        for (name, value) in &settings.extra {
            let currency = || json!(sample.map(Money::currency));
            fields.entry(name).or_insert(if value == "$currency" {
                currency()
            } else {
                value.clone()
            });
        }
    }
    prune(&mut body);
    body
}

fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(fields) => {
            fields.retain(|_, value| {
                !value.is_null() && value.as_array().is_none_or(|a| !a.is_empty())
            });
            fields.values_mut().for_each(prune);
        }
        _ => {}
    }
}
