//! TMF673: is an address one that the operator knows, and if not, which may have been meant?

use super::characteristics::loosely;
use super::requests;
use super::tasks::Task;
use crate::failure::surprising;
use crate::lenient::{Many, Text};
use crate::listing::Resource;
use crate::session::Session;
use atf_domain::order::Address;
use atf_domain::{Api, Failure, Id, UpstreamText};
use serde::Deserialize;

#[derive(Debug, PartialEq)]
pub enum Validation {
    /// As the operator spells it.
    Valid(Address),
    /// The customer must say which of these it is. There may be none.
    Unclear(Vec<Address>),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawValidation {
    id: Text,
    state: Text,
    validation_result: Text,
    valid_geographic_address: Many<RawAddress>,
    alternate_geographic_address: Many<RawAddress>,
}

impl Resource for RawValidation {
    const FIELDS: &str = "";

    fn id(&self) -> &Text {
        &self.id
    }
}

impl Task for RawValidation {
    fn state(&self) -> &Text {
        &self.state
    }
}

/// An address, or a product's place.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RawAddress {
    id: Text,
    name: Text,
    street_name: Text,
    street_nr: Text,
    street_nr_suffix: Text,
    postcode: Text,
    city: Text,
    locality: Text,
    geographic_sub_address: Many<RawUnit>,
    /// v5 wraps a related place.
    place: Many<RawAddress>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawUnit {
    id: Text,
    name: Text,
    building_name: Text,
    level_type: Text,
    level_number: Text,
    sub_unit_type: Text,
    sub_unit_number: Text,
    sub_unit: Many<RawUnit>,
}

fn joined<'a>(words: impl IntoIterator<Item = &'a Text>) -> Option<String> {
    let words: Vec<_> = words.into_iter().filter_map(Text::get).collect();
    UpstreamText::new(&words.join(" ")).map(|text| text.to_string())
}

impl RawUnit {
    fn label(&self) -> Option<String> {
        let inner = self.sub_unit.first().unwrap_or(self);
        let level = [&self.building_name, &self.level_type, &self.level_number];
        let parts = level
            .into_iter()
            .chain([&inner.sub_unit_type, &inner.sub_unit_number]);
        joined([&self.name])
            .or_else(|| joined(parts))
            .or_else(|| joined([&self.id]))
    }
}

impl RawAddress {
    fn building(&self) -> Option<Address> {
        Some(Address {
            street: joined([&self.street_name])?,
            house_number: joined([&self.street_nr, &self.street_nr_suffix])?,
            postal_code: joined([&self.postcode])?,
            city: joined([self.city.or(&self.locality)])?,
            unit: None,
            id: self.id.id(),
            unit_id: None,
        })
    }

    /// One for each of its flats, or else the building.
    fn units(&self, building: Address) -> Vec<Address> {
        let unit = |raw: &RawUnit| Address {
            unit: raw.label(),
            unit_id: raw.id.id(),
            ..building.clone()
        };
        match self.geographic_sub_address.is_empty() {
            true => vec![building],
            false => self.geographic_sub_address.iter().map(unit).collect(),
        }
    }

    pub fn id(&self) -> Option<Id> {
        self.place.first().unwrap_or(self).id.id()
    }

    /// On one line.
    pub fn words(&self) -> Option<UpstreamText> {
        let inner = self.place.first().unwrap_or(self);
        let stated = inner.building().map(|it| it.to_string().into());
        stated.or_else(|| inner.name.text())
    }
}

impl RawValidation {
    /// `None` if it gives no verdict.
    fn read(&self, asked: &Address) -> Option<Validation> {
        let is_valid = match self.validation_result.word()?.as_str() {
            "success" | "valid" => true,
            "partial" | "fails" | "fail" | "failed" | "invalid" => false,
            _ => return None,
        };
        let valid = self.valid_geographic_address.only().ok()?;
        let Some(raw) = valid.filter(|_| is_valid) else {
            let all = valid
                .into_iter()
                .chain(self.alternate_geographic_address.iter());
            let all = all.filter_map(|raw| Some(raw.units(raw.building()?)));
            return Some(match is_valid {
                true => Validation::Valid(asked.clone()),
                false => Validation::Unclear(all.flatten().collect()),
            });
        };
        // It may be given by its id alone.
        let named = || Address {
            id: raw.id.id(),
            ..asked.clone()
        };
        let building = raw.building().unwrap_or_else(named);
        if raw.geographic_sub_address.is_empty() {
            let unit = asked.unit.clone();
            return Some(Validation::Valid(Address { unit, ..building }));
        }
        let units = raw.units(building);
        let is_meant = |it: &&Address| {
            asked.unit.is_none()
                || it.unit.as_deref().map(loosely) == asked.unit.as_deref().map(loosely)
        };
        Some(
            match units.iter().filter(is_meant).collect::<Vec<_>>()[..] {
                [only] => Validation::Valid(only.clone()),
                _ => Validation::Unclear(units),
            },
        )
    }
}

impl Session<'_> {
    pub async fn validate(&self, address: &Address) -> Result<Validation, Failure> {
        let api = Api::Addresses;
        let body = requests::validation(self.settings(api), self.customer.as_ref(), address);
        let task: RawValidation = self.run_task(self.target(api), &body).await?;
        (task.read(address)).ok_or_else(|| surprising(api, "the validation has no known result"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn outcome(unit: Option<&str>, reply: Value) -> Option<String> {
        let asked = json!({
            "street": "hi st", "houseNumber": "1", "postalCode": "1", "city": "c", "unit": unit,
        });
        let raw: RawValidation = serde_json::from_value(reply).unwrap();
        Some(match raw.read(&serde_json::from_value(asked).unwrap())? {
            Validation::Valid(it) => format!("{it} as {}", json!([it.id, it.unit_id])),
            Validation::Unclear(all) => format!("one of {}", all.len()),
        })
    }

    #[test]
    fn only_a_success_with_one_dwelling_is_an_address() {
        let mut house = json!({
            "id": "a", "streetName": "High St", "streetNr": 1, "postcode": "01", "city": "C",
        });
        let reply = |result, valid: &Value| {
            json!({
                "validationResult": result, "validGeographicAddress": valid,
                "alternateGeographicAddress": [valid],
            })
        };
        assert_eq!(
            outcome(None, reply("Success", &house)).unwrap(),
            r#"High St 1, 01 C as ["a",null]"#
        );
        assert_eq!(outcome(None, reply("partial", &house)).unwrap(), "one of 2");
        assert_eq!(
            outcome(None, reply("fails", &Value::Null)).unwrap(),
            "one of 0"
        );
        assert_eq!(outcome(None, reply("perhaps", &house)), None);

        house["geographicSubAddress"] = json!([{
            "id": "u1", "name": "Flat 1"}, {"id": "u2",
            "subUnit": [{"subUnitType": "Flat", "subUnitNumber": 2}],
        }]);
        for unit in [None, Some("Flat 3")] {
            assert_eq!(outcome(unit, reply("success", &house)).unwrap(), "one of 2");
        }
        assert_eq!(
            outcome(Some("FLAT2"), reply("success", &house)).unwrap(),
            r#"High St 1, Flat 2, 01 C as ["a","u2"]"#
        );
    }
}
