//! References from one record to another, in every way that servers write them. Comparing one has
//! three results, and "cannot be told" is never "another".

use crate::lenient::{Shapes, Text, any_shape, read_struct};
use atf_domain::{Id, text::fold};
use percent_encoding::percent_decode_str;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess};

/// Folded words that servers put where they have no id.
const PLACEHOLDERS: [&str; 10] = [
    "",
    "0",
    "null",
    "none",
    "na",
    "unknown",
    "undefined",
    "string",
    "true",
    "false",
];

/// Ordered so that the greatest speaks for a list of links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Match {
    Other,
    Unknown,
    Same,
}

#[derive(Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Link {
    id: Text,
    /// Read for the id at its end, and never followed.
    href: Text,
    #[serde(rename = "@referredType")]
    referred_type: Text,
    #[serde(rename = "@type")]
    kind: Text,
}

impl Link {
    pub fn new(id: &Text, href: &Text) -> Self {
        Self {
            id: id.clone(),
            href: href.clone(),
            ..Self::default()
        }
    }

    /// The ids that it gives. A URL that ends in a word with no digit may name only a collection.
    fn names(&self) -> impl Iterator<Item = String> {
        let name = |text: &str| match segments(text).collect::<Vec<_>>().as_slice() {
            [last, _, ..] if !last.contains(|c: char| c.is_ascii_digit()) => None,
            [last, ..] => Some(percent_decode_str(last).decode_utf8_lossy().into_owned()),
            [] => None,
        };
        let names = [&self.id, &self.href]
            .into_iter()
            .filter_map(Text::get)
            .filter_map(name);
        names.filter(|name| {
            name.parse::<Id>().is_ok() && !PLACEHOLDERS.contains(&fold(name).as_str())
        })
    }

    pub fn id(&self) -> Option<Id> {
        self.id
            .id()
            .or_else(|| self.names().find_map(|name| name.parse().ok()))
    }

    /// Letter case is ignored: some servers change it in a reference.
    pub fn to(&self, id: &Id) -> Match {
        if self.id.get() == Some(id.as_str()) {
            return Match::Same;
        }
        let compared = self.names().map(|name| compare(&name, id.as_str()));
        compared.max().unwrap_or(Match::Unknown)
    }

    /// The folded type of what it refers to, by its own word or else by its URL's collection.
    pub fn referred_type(&self) -> Option<String> {
        let of_reference =
            |kind: String| Some(kind.strip_suffix("ref").unwrap_or(&kind).to_owned());
        let collection = || segments(self.href.or(&self.id).get()?).nth(1).map(fold);
        let kind = || of_reference(self.kind.word()?).filter(|kind| kind != "entity");
        self.referred_type.word().or_else(kind).or_else(collection)
    }
}

/// The segments of a URL's path, last first.
fn segments(url: &str) -> impl Iterator<Item = &str> {
    let path = url.split(['?', '#']).next().unwrap_or(url);
    path.rsplit('/').filter(|segment| !segment.is_empty())
}

/// One id may be the other with a prefix, other punctuation or leading zeros.
pub(crate) fn compare(theirs: &str, ours: &str) -> Match {
    let parts = |id: &str| -> Vec<String> {
        let parts = id.split(|c: char| !c.is_alphanumeric());
        parts
            .map(|part| part.trim_start_matches('0').to_lowercase())
            .collect()
    };
    if theirs.eq_ignore_ascii_case(ours) {
        return Match::Same;
    }
    let (a, b) = (parts(theirs), parts(ours));
    match fold(theirs) == fold(ours) || a.ends_with(&b) || b.ends_with(&a) {
        true => Match::Unknown,
        false => Match::Other,
    }
}

/// Objects or bare strings, sent as an array or alone.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Links(Vec<Link>);

impl std::ops::Deref for Links {
    type Target = [Link];

    fn deref(&self) -> &[Link] {
        &self.0
    }
}

impl Links {
    /// No link at all leaves it unknown.
    pub fn to(&self, id: &Id) -> Match {
        self.iter()
            .map(|link| link.to(id))
            .max()
            .unwrap_or(Match::Unknown)
    }

    pub fn id(&self) -> Option<Id> {
        self.first()?.id()
    }
}

impl<'de> Shapes<'de> for Links {
    fn scalar(id: Text) -> Self {
        Self(vec![Link {
            id,
            ..Link::default()
        }])
    }

    fn object<A: MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
        read_struct(map).map(|(link, _)| Self(vec![link]))
    }

    fn array<A: SeqAccess<'de>>(mut seq: A) -> Result<Self, A::Error> {
        let mut all = Vec::new();
        while let Some(Self(mut links)) = seq.next_element()? {
            all.append(&mut links);
        }
        Ok(Self(all))
    }
}

impl<'de> Deserialize<'de> for Links {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        any_shape(json)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn assert_all(expected: Match, links: Value) {
        for link in links.as_array().unwrap() {
            let read = Links::deserialize(link).unwrap();
            assert_eq!(read.to(&"pay:7a".parse().unwrap()), expected, "{link}");
        }
    }

    #[test]
    fn a_link_is_recognised_in_any_shape_and_letter_case() {
        let links = json!([
            {"id": "pay:7a"}, {"id": " PAY:7A "}, "pay:7a", ["other-1", {"id": "pay:7a"}],
            {"href": "https://example.com/v4/payment/pay%3A7a/?fields=id"}, "/payment/pay:7a",
            {"id": "row-91", "href": "/payment/pay:7a"},
        ]);
        assert_all(Match::Same, links);
    }

    #[test]
    fn a_link_that_is_missing_empty_or_nearly_the_same_decides_nothing() {
        let links = json!([
            null, {}, [], "", "n/a", {"id": "null"}, {"id": {"value": 1}}, {"name": "March"}, true,
            {"href": "/v4/payment?id=pay:7a"}, "7a", "pay-7a", "pay:007a", "urn:pay:7a",
        ]);
        assert_all(Match::Unknown, links);
    }

    #[test]
    fn only_another_id_is_another_record() {
        let links = json!([{"id": "pay:7b"}, "pay:17a", 8, {"href": "/v4/payment/pay:7a1"}]);
        assert_all(Match::Other, links);
    }
}
