//! What can be configured in a product, such as its colour, and whether somebody must choose.

use super::obstacle::{Choice, Label, Obstacle};
use crate::lenient::{Many, Opaque, Text, Unreadable};
use serde::Deserialize;

/// As a specification defines it, or as an offer or a price narrows it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Characteristic {
    name: Text,
    configurable: Text,
    min_cardinality: Text,
    is_mandatory: Text,
    product_spec_characteristic_value: Many<Allowed>,
    characteristic_value_specification: Many<Allowed>,
}

/// One value, or a range of them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Allowed {
    value: Opaque,
    is_default: Text,
    is_mandatory: Text,
    value_from: Text,
    value_to: Text,
    regex: Text,
}

impl Characteristic {
    pub fn choice(&self) -> Obstacle {
        Choice::Characteristic(Label::new(&self.name)).into()
    }

    pub fn is(&self, other: &Self) -> bool {
        self.name.word().is_some() && self.name.word() == other.name.word()
    }

    fn values(&self) -> &Many<Allowed> {
        match self.product_spec_characteristic_value.is_given() {
            true => &self.product_spec_characteristic_value,
            false => &self.characteristic_value_specification,
        }
    }

    /// Its value, if it can have no other.
    pub fn fixed(&self) -> Option<&serde_json::Value> {
        self.values().only().ok()??.value.given()
    }

    /// A specification's characteristic, with the values that an offer leaves it.
    pub fn narrowed(&self, by: &[Self]) -> Self {
        let Some(by) = by.iter().find(|other| other.is(self)) else {
            return self.clone();
        };
        let values = if by.values().is_given() { by } else { self };
        Self {
            min_cardinality: by.min_cardinality.or(&self.min_cardinality).clone(),
            product_spec_characteristic_value: values.values().clone(),
            ..self.clone()
        }
    }

    /// Whether an order must name its value. Catalogs seldom say, so several values without a
    /// default are a choice too.
    pub fn needs_choice(&self) -> Result<bool, Unreadable> {
        if self.fixed().is_some() || self.configurable.read(Text::flag)? == Some(false) {
            return Ok(false);
        }
        let values = self.values().whole()?;
        let mut mandatory = self.is_mandatory.read(Text::flag)? == Some(true);
        for value in values {
            mandatory |= value.is_mandatory.read(Text::flag)? == Some(true);
        }
        let has_default = values.iter().any(|it| it.is_default.flag() == Some(true));
        Ok(match self.min_cardinality.read(Text::count)? {
            Some(least) => mandatory || least > 0,
            None => mandatory || !(values.is_empty() || has_default),
        })
    }

    /// Whether a price that holds for this characteristic holds for whatever `offered` allows.
    pub fn covers(&self, offered: &[Self]) -> bool {
        let mut alike = offered.iter().filter(|other| other.is(self));
        self.name.word().is_some()
            && self.fixed().is_some()
            && alike.all(|other| other.fixed() == self.fixed())
    }
}
