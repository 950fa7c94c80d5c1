//! The body of an order. Its items are flat, and name each other as in the specification.

use super::{finish, money, offering, party, place, underlay};
use atf_domain::config::placeholders::Placeholder;
use atf_domain::config::{ApiConfig, Config, Version};
use atf_domain::order::{Action, Characteristic, Contact, Details, Line, Posting, Purchase};
use atf_domain::price::{Charge, Price, Span, Tax};
use atf_domain::{Api, Decimal, Id, Money, Origin, Reason, Time};
use chrono::{NaiveDate, SecondsFormat};
use serde_json::{Value, json};

/// An approved draft, on its way out.
#[derive(Clone, Copy)]
pub struct Approved<'a> {
    pub draft: &'a str,
    pub origin: &'a Origin,
    pub approved_at: Time,
    pub purchase: &'a Purchase,
}

impl Approved<'_> {
    pub(super) fn value_of(&self, placeholder: Placeholder) -> Option<String> {
        let account = || self.purchase.details.as_ref()?.account.as_ref();
        match placeholder {
            Placeholder::Currency => self.purchase.currency().map(|it| it.to_string()),
            Placeholder::Customer => Some(self.origin.customer.to_string()),
            Placeholder::Account => account().map(|it| it.id.to_string()),
            Placeholder::User => Some(self.origin.user.subject.clone()),
            Placeholder::Agent => Some(self.origin.agent.clone()),
            Placeholder::Request => Some(self.draft.into()),
        }
    }
}

struct Body<'a> {
    settings: &'a ApiConfig,
    approved: Approved<'a>,
    details: &'a Details,
    appointment: Option<&'a Id>,
}

pub(crate) fn order(config: &Config, approved: Approved, appointment: Option<&Id>) -> Value {
    let (settings, purchase, draft) = (
        config.apis.get(Api::Orders),
        approved.purchase,
        approved.draft,
    );
    // A draft of format 1 was approved without these details, and gets none.
    let released = Details {
        posting: Posting {
            extra: settings.extra.clone(),
            ..Posting::default()
        },
        ..Details::default()
    };
    let details = purchase.details.as_ref().unwrap_or(&released);
    let parts = Body {
        settings,
        approved,
        details,
        appointment,
    };
    let items = purchase.lines.iter().enumerate();
    let contact = details
        .contact
        .as_ref()
        .filter(|_| !settings.body.contact_on_product);
    // An address that has no record to refer to is left for a person to read.
    let unplaced = purchase.installation.iter().map(|at| &at.address);
    let unplaced = unplaced.filter(|it| settings.body.place_by_id && it.id.is_none());
    let note = |address| json!({"@type": "Note", "text": format!("Install at {address}")});
    let customer = &approved.origin.customer;
    let stamp = |time: Time| time.to_rfc3339_opts(SecondsFormat::Millis, true);
    let body = json!({
        "@type": "ProductOrder",
        "externalId": match settings.version {
            Version::V4 => json!(draft),
            Version::V5 => json!([{"@type": "ExternalIdentifier", "id": draft, "owner": "atf"}]),
        },
        "relatedParty": [party(settings.version, customer, "RelatedPartyRefOrPartyRoleRef")],
        "billingAccount": details.account.as_ref().map(|it| account(&it.id)),
        "notificationContact": contact.and_then(Contact::address),
        "channel": [details.posting.channel.as_ref().map(|id| channel(settings.version, id))],
        "requestedStartDate": details.start.and_then(noon).map(stamp),
        "note": unplaced.map(note).collect::<Vec<_>>(),
        "productOrderItem": items.map(|(at, line)| parts.item(at, line)).collect::<Vec<_>>(),
    });
    let mut body = finish(body, &details.posting.extra, &|it| approved.value_of(it));
    if purchase.details.is_some() {
        underlay(
            &mut body,
            json!({"requestedStartDate": stamp(approved.approved_at)}),
        );
    }
    body
}

/// A cancellation has no field for our id, so its reason ends with it.
pub(crate) fn order_cancellation(draft: &str, order: &Id, reason: Option<&Reason>) -> Value {
    let reason = reason.map_or("The customer asked for it.", Reason::as_str);
    json!({
        "@type": "CancelProductOrder",
        "cancellationReason": format!("{reason} [{draft}]"),
        "productOrder": {"@type": "ProductOrderRef", "id": order, "@referredType": "ProductOrder"},
    })
}

/// Noon in UTC is on the same day in nearly every zone, which midnight is not.
fn noon(day: NaiveDate) -> Option<Time> {
    Some(day.and_hms_opt(12, 0, 0)?.and_utc())
}

fn account(id: &Id) -> Value {
    json!({"@type": "BillingAccountRef", "id": id})
}

fn channel(version: Version, id: &str) -> Value {
    const ROLE: &str = "submitChannel";
    match version {
        Version::V4 => json!({"@type": "RelatedChannel", "id": id, "role": ROLE}),
        Version::V5 => json!({
            "@type": "RelatedChannel", "role": ROLE, "channel": {"@type": "ChannelRef", "id": id},
        }),
    }
}

impl Body<'_> {
    fn item(&self, at: usize, line: &Line) -> Value {
        let (offer, is_new_format) = (
            line.offer.as_ref(),
            self.approved.purchase.details.is_some(),
        );
        let former = line.former_offer.as_ref().filter(|_| is_new_format);
        let billed = line
            .account
            .as_ref()
            .or(self.details.account.as_ref().map(|it| &it.id));
        let appointment = self.appointment.filter(|_| line.installed);
        let term = offer.and_then(|offer| offer.term);
        let term = term.or_else(|| line.moving.as_ref()?.new_term());
        let item = json!({
            "@type": "ProductOrderItem",
            "id": item_id(at),
            "action": self.action(line.action),
            "quantity": line.quantity,
            "productOffering": offer.map(|it| &it.id).or(former).map(offering),
            "product": self.product(line),
            "billingAccount": billed.map(account),
            "appointment": appointment.map(|id| json!({"@type": "AppointmentRef", "id": id})),
            "itemPrice": line.prices().iter().map(|it| self.price(it)).collect::<Vec<_>>(),
            "itemTerm": term.map(|term| [item_term(term)]),
            "productOrderItemRelationship": self.relationships(at, line),
        });
        finish(item, &self.details.posting.item_extra, &|it| {
            self.approved.value_of(it)
        })
    }

    fn action(&self, action: Action) -> &str {
        let own = match action {
            Action::Add => "add",
            Action::Remove => "delete",
            Action::Suspend => &self.settings.body.suspend_action,
            Action::Resume => &self.settings.body.resume_action,
            Action::Change | Action::Move => "",
        };
        if own.is_empty() {
            &self.settings.change_action
        } else {
            own
        }
    }

    fn relationships(&self, at: usize, line: &Line) -> Vec<Value> {
        let (words, lines) = (
            &self.settings.body,
            self.approved.purchase.lines.iter().enumerate(),
        );
        let parts = lines.filter(|(_, it)| it.part_of == Some(at));
        let links = (parts.map(|(part, _)| (part, &words.has_part)))
            .chain(line.part_of.map(|bundle| (bundle, &words.part_of)))
            .chain(line.relies_on.map(|other| (other, &words.relies_on)));
        let link = |(other, kind)| {
            let id = item_id(other);
            json!({"@type": "OrderItemRelationship", "id": id, "relationshipType": kind})
        };
        links
            .filter(|(_, kind)| !kind.is_empty())
            .map(link)
            .collect()
    }

    /// `None` if there is nothing to say of it.
    fn product(&self, line: &Line) -> Option<Value> {
        let (version, style) = (self.settings.version, &self.settings.body);
        let installation = self
            .approved
            .purchase
            .installation
            .as_ref()
            .filter(|_| line.installed);
        let place = installation.map(|at| match (style.place_by_id, &at.address.id) {
            (true, Some(id)) => json!({"@type": "Place", "id": id}),
            (true, None) => Value::Null,
            (false, _) => json!([place(version, &at.address)]),
        });
        let host = line.for_product.as_ref().map(|host| {
            json!({
                "@type": "ProductRelationship", "relationshipType": style.relies_on, "id": host.id,
                "product": (version == Version::V4).then(|| json!({"id": host.id})),
            })
        });
        let contact = self
            .details
            .contact
            .as_ref()
            .filter(|_| style.contact_on_product);
        let contact = contact.map(|it| {
            json!({
                "@type": "RelatedParty", "@referredType": "OrderLineItemContact",
                "lastName": it.name, "email": it.email, "phone": it.phone,
            })
        });
        let specification = |id| json!({"@type": "ProductSpecificationRef", "id": id});
        let characteristics = line.characteristics().map(|it| characteristic(version, it));
        let mut product = json!({
            "@type": "Product",
            "id": line.product.as_ref().map(|product| &product.id),
            "status": match line.action {
                Action::Suspend => Some("suspended"),
                Action::Resume => Some("active"),
                _ => None,
            },
            "productSpecification": line.specification.as_ref().map(specification),
            "productCharacteristic": characteristics.collect::<Vec<_>>(),
            "place": place,
            "productRelationship": [host],
            "relatedParty": [contact],
        });
        super::prune(&mut product);
        Some(product).filter(|it| it.as_object().is_some_and(|fields| fields.len() > 1))
    }

    /// The price that was approved, for one unit. TMF622 has a field for a net amount and one for a
    /// gross amount, so an amount that is not known to be either is given in words.
    fn price(&self, price: &Price) -> Value {
        let unstated = price.tax == Tax::Unstated;
        let kind = match price.charge {
            Charge::OneOff => &self.settings.body.one_off,
            Charge::Recurring => "recurring",
            Charge::Usage => "usage",
            // It is a condition of the offer, and an order manager would bill it.
            Charge::Penalty => return Value::Null,
        };
        let amounts = |amount: Option<Money>, with_tax: Option<Money>| {
            let (net, gross) = match price.tax {
                Tax::Included => (None, amount),
                Tax::Excluded => (amount, with_tax),
                Tax::Unstated => (None, None),
            };
            (net.map(money), gross.map(money))
        };
        let number = |decimal: Decimal| decimal.to_string().parse::<Value>().ok();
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
        let source = |id| json!({"@type": "ProductOfferingPriceRef", "id": id});
        json!({
            "@type": "OrderPrice",
            "priceType": kind,
            "productOfferingPrice": price.id.as_ref().map(source),
            "recurringChargePeriod": price.per,
            "unitOfMeasure": price.unit,
            "description": unstated.then(|| price.to_string()),
            "price": {
                "@type": "Price", "taxRate": price.tax_rate.and_then(number),
                "dutyFreeAmount": net, "taxIncludedAmount": gross,
            },
            "priceAlteration": alterations.collect::<Vec<_>>(),
        })
    }
}

fn item_id(at: usize) -> String {
    (at + 1).to_string()
}

fn item_term(term: Span) -> Value {
    let duration = json!({"amount": term.count, "units": term.unit.to_string()});
    json!({"@type": "OrderTerm", "name": "Minimum term", "duration": duration})
}

/// v5 names the value's type in `@type`, and has none for a boolean when it creates.
fn characteristic(version: Version, Characteristic { name, value }: &Characteristic) -> Value {
    let (kind, typed) = match value {
        Value::String(_) => ("string", "StringCharacteristic"),
        Value::Number(_) => ("number", "NumberCharacteristic"),
        Value::Object(_) => ("object", "ObjectCharacteristic"),
        Value::Bool(_) => ("boolean", "Characteristic"),
        Value::Array(_) | Value::Null => ("array", "Characteristic"),
    };
    let typed = if version == Version::V5 {
        typed
    } else {
        "Characteristic"
    };
    json!({"@type": typed, "name": name, "valueType": kind, "value": value})
}
