//! What tells one of a customer's products from another on the same offer.

use super::{Product, RawProduct};
use crate::lenient::{Many, Opaque, Ref, Text};
use crate::tmf::characteristics::Setting;
use atf_domain::order::{Characteristic, Named};
use atf_domain::{Id, UpstreamText, text::fold};
use chrono::NaiveDate;
use serde::Deserialize;

/// Folded names of the characteristic that holds a phone number, the surest first.
const PHONE_NUMBER: [&str; 8] = [
    "msisdn",
    "telmsisdn",
    "phonenumber",
    "mobilenumber",
    "telephonenumber",
    "directorynumber",
    "servicenumber",
    "number",
];
/// Folded types of the relationship from a bundle to its part.
pub(in crate::tmf) const HAS_PART: [&str; 4] = ["bundles", "bundled", "haschild", "contains"];
/// Folded types of the relationship from an add-on to its line.
const ON_LINE: [&str; 6] = [
    "relieson",
    "relyon",
    "dependson",
    "requires",
    "addonto",
    "addonof",
];

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct RawCharacteristic {
    name: Text,
    value: Opaque,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Relationship {
    relationship_type: Text,
    id: Text,
    product_id: Text,
    product: Many<Ref>,
}

impl RawProduct {
    pub(super) fn characteristics(&self) -> Vec<Characteristic> {
        let read = |raw: &RawCharacteristic| {
            let (name, value) = (raw.name.get()?.into(), raw.value.given()?.clone());
            Some(Characteristic { name, value })
        };
        self.product_characteristic
            .iter()
            .filter_map(read)
            .collect()
    }

    pub(super) fn phone_number(&self) -> Option<UpstreamText> {
        let ranked = self.product_characteristic.iter().filter_map(|raw| {
            let name = raw.name.word()?;
            let rank = PHONE_NUMBER.iter().position(|known| *known == name)?;
            let number = Setting::new(raw.value.given()?.clone(), None)?.label;
            let digits = number.as_str().chars().filter(char::is_ascii_digit);
            (digits.count() >= 6).then_some((rank, number))
        });
        ranked.min().map(|(_, number)| number)
    }

    /// Words in its place, such as "Not Specified.", are no account.
    pub(super) fn account(&self) -> Option<Named> {
        let named = self.billing_account.only().ok()??;
        Some(Named {
            id: named.id.id()?,
            name: named.name.text(),
        })
    }

    /// Whether it names other products as its parts.
    pub(super) fn links_to_parts(&self) -> bool {
        let mut kinds =
            (self.product_relationship.iter()).filter_map(|it| it.relationship_type.word());
        kinds.any(|kind| HAS_PART.contains(&&*kind))
    }

    /// `ours` is what the facade's own orders call the relationship.
    pub(super) fn line(&self, ours: &str) -> Option<Id> {
        self.product_relationship.iter().find_map(|link| {
            let kind = link.relationship_type.word()?;
            let id = link
                .product
                .id()
                .or_else(|| link.product_id.or(&link.id).id());
            id.filter(|_| ON_LINE.contains(&&*kind) || kind == fold(ours))
        })
    }
}

impl Product {
    /// Its phone number, or else its address.
    pub fn known_as(&self) -> Option<&UpstreamText> {
        self.phone_number.as_ref().or(self.address.as_ref())
    }

    /// Its name, with what tells it from another of that name.
    pub fn named(&self) -> Named {
        let label = self.priced.label();
        let name = self
            .known_as()
            .map_or(label.into(), |it| format!("{label} ({it})"));
        Named {
            id: self.priced.id.clone(),
            name: Some(name.into()),
        }
    }

    /// Whether it, or one of its parts, is on this offer.
    pub fn has_offer(&self, offer: &Id) -> bool {
        (self.parts.iter().chain([&self.offer])).any(|it| it.as_ref() == Some(offer))
    }

    pub fn has_value(&self, wanted: &Characteristic) -> bool {
        let setting = |it: &Characteristic| Setting::new(it.value.clone(), None);
        let own = self
            .characteristics
            .iter()
            .filter(|it| fold(&it.name) == fold(&wanted.name));
        own.filter_map(setting)
            .any(|own| setting(wanted).is_some_and(|it| it.is(&own)))
    }

    /// Whether a minimum term may still run on that day, or without one today.
    pub fn is_bound_on(&self, day: Option<NaiveDate>) -> bool {
        let is_over = self
            .free_from
            .zip(day)
            .is_some_and(|(end, day)| end.date_naive() < day);
        self.is_bound && !is_over
    }
}
