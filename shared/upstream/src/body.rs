//! Telling records from errors in a reply's body, whatever its status says.

use crate::failure::surprising;
use crate::lenient::{Many, Ref, Text};
use atf_domain::{Api, Failure, text::fold};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use std::collections::{BTreeMap, BTreeSet};

/// Folded names. An object that has one of the first kind, and none of the second, is an error.
const ERROR_FIELDS: &str = "code reason message error errors errorcode errormessage fault";
const RECORD_FIELDS: &str = "state lifecyclestatus relatedparty externalid correlatorid account \
    payment amount totalamount price pricetype productoffering productofferingprice \
    productorderitem orderitem qualificationresult affectedservice affectedlocation \
    affectedresource relatedentity";

/// The records of a body, still unread. An object stands for a list of one.
pub(crate) fn split(api: Api, text: &str) -> Result<Vec<&RawValue>, Failure> {
    let text = start(text);
    let records: Vec<&RawValue> = match is_list(text) {
        true => serde_json::from_str(text),
        false => serde_json::from_str(text).map(|one| vec![one]),
    }
    .map_err(|_| surprising(api, "the body is not JSON"))?;
    let is_record = |raw: &&RawValue| {
        record::<Ref>(raw).is_some_and(|it| it.id.get().is_some()) && !is_error(raw)
    };
    match records.is_empty() || records.iter().any(is_record) {
        true => Ok(records),
        false => Err(surprising(api, "the body holds no record")),
    }
}

pub(crate) fn record<R: DeserializeOwned>(raw: &RawValue) -> Option<R> {
    serde_json::from_str::<Many<R>>(raw.get())
        .ok()?
        .objects
        .pop()
}

/// The one record with which a POST was answered.
pub(crate) fn receipt<R: DeserializeOwned>(body: &[u8]) -> Option<R> {
    let text = String::from_utf8_lossy(body);
    let body: &RawValue = serde_json::from_str(start(&text)).ok()?;
    let raw = serde_json::from_str(body.get()).map_or(body, |[only]: [&RawValue; 1]| only);
    record(raw).filter(|_| raw.get().starts_with('{') && !is_error(raw))
}

pub(crate) fn is_list(text: &str) -> bool {
    start(text).starts_with('[')
}

fn start(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_start()
}

fn is_error(raw: &RawValue) -> bool {
    let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(raw.get()) else {
        return false;
    };
    let kind = fields.get("@type").map(|kind| fold(kind.get()));
    let given: BTreeSet<_> = fields.keys().map(|name| fold(name)).collect();
    let has = |names: &str| names.split(' ').any(|name| given.contains(name));
    kind.is_some_and(|kind| kind.starts_with("error") || kind.ends_with("error"))
        || (has(ERROR_FIELDS) && !has(RECORD_FIELDS))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Error {
    #[serde(rename = "@type")]
    kind: Text,
    reason: Text,
    message: Text,
    detail: Text,
}

fn error(body: &[u8]) -> Option<Error> {
    serde_json::from_slice::<Many<Error>>(body)
        .ok()?
        .objects
        .into_iter()
        .next()
}

/// What an error body says, in any of the shapes that have been seen.
pub(crate) fn reason(body: &[u8]) -> Option<String> {
    let error = error(body)?;
    Some(
        error
            .reason
            .or(&error.message)
            .or(&error.detail)
            .get()?
            .into(),
    )
}

/// Who has answered 404. Only the API's own word says that a record is missing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Author {
    Api,
    /// A web page, as a proxy or a gateway serves for a route that it lacks.
    Gateway,
    Unknown,
}

pub(crate) fn author(body: &[u8]) -> Author {
    let is_the_apis = |error: Error| {
        error
            .reason
            .or(&error.detail)
            .or(&error.kind)
            .get()
            .is_some()
    };
    if start(&String::from_utf8_lossy(body)).starts_with('<') {
        Author::Gateway
    } else if error(body).is_some_and(is_the_apis) {
        Author::Api
    } else {
        Author::Unknown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_with_an_id_is_neither_a_receipt_nor_a_list() {
        for body in [
            r#"{"@type": "Error", "id": "e-1", "state": "x"}"#,
            r#"{"id": "e-1", "code": 17, "message": "No credit"}"#,
            r#"{"id": "e-1", "reason": "No credit", "severity": "high", "success": false}"#,
            r#"[{"id": "e-1", "errors": [{"detail": "No credit"}]}]"#,
        ] {
            assert!(receipt::<Ref>(body.as_bytes()).is_none(), "{body}");
            assert!(split(Api::Orders, body).is_err(), "{body}");
        }
    }

    #[test]
    fn a_record_may_have_a_code_or_a_reason_of_its_own() {
        for body in [
            r#"{"id": "o-1"}"#,
            "\u{feff} [{\"id\": \"o-1\", \"reason\": \"Upgrade\", \"state\": \"acknowledged\"}]",
        ] {
            assert!(receipt::<Ref>(body.as_bytes()).is_some(), "{body}");
            assert_eq!(split(Api::Orders, body).unwrap().len(), 1);
        }
        assert!(receipt::<Ref>(br#"[{"id": "o-1"}, {"id": "o-2"}]"#).is_none());
    }

    #[test]
    fn only_an_error_in_the_apis_own_shape_speaks_for_the_api() {
        for (body, expected) in [
            (
                r#"{"code": "60", "reason": "Resource not found"}"#,
                Author::Api,
            ),
            ("\r\n<!DOCTYPE html><title>404</title>", Author::Gateway),
            (
                r#"{"message": "no Route matched with those values"}"#,
                Author::Unknown,
            ),
            ("404 page not found", Author::Unknown),
            ("", Author::Unknown),
        ] {
            assert_eq!(author(body.as_bytes()), expected, "{body}");
        }
    }
}
