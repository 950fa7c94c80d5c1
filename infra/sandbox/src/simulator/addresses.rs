//! Address validation. At the strict operator, the postal code's last digits choose the answer.

use super::dialect::entity;
use super::messages::{Answer, error, text};
use super::records::{Records, digits_of, new_id};
use serde_json::{Value, json};

impl Records {
    pub(super) fn validate(&mut self, body: &Value) -> Answer {
        let Some(given) = body.get("submittedGeographicAddress") else {
            return error(400, "submittedGeographicAddress is required");
        };
        let field = |name: &str| text(given, &[&format!("/{name}")]).unwrap_or_default();
        let (area, ending) = field("postcode")
            .split_at_checked(field("postcode").len().saturating_sub(2))
            .unwrap_or_default();
        let flats = ["1", "2"].map(|flat| {
            json!({
                "@type": "GeographicSubAddress", "id": format!("flat-{flat}"),
                "name": format!("Flat {flat}"),
            })
        });
        let mut known = |postcode: &str, flats: Option<&[Value]>| {
            let key = [field("streetName"), field("streetNr"), postcode]
                .concat()
                .to_lowercase();
            let id = format!("address-{}", digits_of(&key));
            self.addresses.insert(id.clone());
            json!({
                "@type": "GeographicAddress", "id": id, "streetName": field("streetName"),
                "streetNr": field("streetNr"), "postcode": postcode, "city": field("city"),
                "geographicSubAddress": flats,
            })
        };
        let (result, valid, others) = match ending {
            "88" if self.is_strict => (
                "partial",
                None,
                Some(["01", "02"].map(|it| known(&format!("{area}{it}"), None))),
            ),
            "44" if self.is_strict => ("fails", None, None),
            "66" if self.is_strict => (
                "success",
                Some(known(field("postcode"), Some(&flats))),
                None,
            ),
            _ => ("success", Some(known(field("postcode"), None)), None),
        };
        let fields = json!({
            "state": "done", "validationResult": result, "provideAlternative": true,
            "submittedGeographicAddress": given, "validGeographicAddress": valid,
            "alternateGeographicAddress": others,
        });
        (
            201,
            entity("GeographicAddressValidation", &new_id("validation"), fields),
        )
    }
}
