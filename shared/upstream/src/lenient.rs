//! Field types that accept what real servers send: a number for a string, one for many, `null`,
//! or a string where an object belongs. A field of the wrong shape reads as absent and leaves its
//! record standing. Each is read in one pass, and skips what it does not need.

use atf_domain::{Decimal, Id, Time, UpstreamText, dates, money, states::Vocabulary};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::collections::BTreeMap;
use std::marker::PhantomData;

/// What a lenient type makes of each shape of JSON. By default, nothing.
pub(crate) trait Shapes<'de>: Default {
    fn scalar(_: &str) -> Self {
        Self::default()
    }

    fn object<A: MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_map(map).map(|_| Self::default())
    }

    fn array<A: SeqAccess<'de>>(seq: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(seq).map(|_| Self::default())
    }
}

struct AnyShape<T>(PhantomData<T>);

pub(crate) fn any_shape<'de, T: Shapes<'de>, D: Deserializer<'de>>(json: D) -> Result<T, D::Error> {
    json.deserialize_any(AnyShape(PhantomData))
}

impl<'de, T: Shapes<'de>> Visitor<'de> for AnyShape<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_unit<E>(self) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_bool<E>(self, value: bool) -> Result<T, E> {
        Ok(T::scalar(&value.to_string()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<T, E> {
        Ok(T::scalar(&value.to_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<T, E> {
        Ok(T::scalar(&value.to_string()))
    }

    /// Prints the shortest decimal that gives this double, which is the one that was sent.
    fn visit_f64<E>(self, value: f64) -> Result<T, E> {
        Ok(T::scalar(&value.to_string()))
    }

    fn visit_str<E>(self, value: &str) -> Result<T, E> {
        Ok(T::scalar(value))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::object(map)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<T, A::Error> {
        T::array(seq)
    }
}

/// A string, number or boolean, trimmed and not empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Text(Option<String>);

impl Shapes<'_> for Text {
    fn scalar(text: &str) -> Self {
        Self(
            Some(text.trim())
                .filter(|text| !text.is_empty())
                .map(str::to_owned),
        )
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        any_shape(json)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::scalar(text)
    }
}

impl Text {
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref()
    }

    pub fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.0.is_some() { self } else { other }
    }

    pub fn id(&self) -> Option<Id> {
        self.get()?.parse().ok()
    }

    pub fn text(&self) -> Option<UpstreamText> {
        UpstreamText::new(self.get()?)
    }

    pub fn time(&self) -> Option<Time> {
        dates::parse_time(self.get()?)
    }

    pub fn moment(&self) -> Option<dates::Moment> {
        dates::parse_moment(self.get()?)
    }

    pub fn stamp(&self) -> Option<dates::Stamp> {
        dates::parse_stamp(self.get()?)
    }

    pub fn decimal(&self) -> Option<Decimal> {
        money::parse_amount(self.get()?).ok()
    }

    pub fn count(&self) -> Option<u32> {
        self.get()?.parse().ok()
    }

    pub fn flag(&self) -> Option<bool> {
        self.get()?.to_ascii_lowercase().parse().ok()
    }

    pub fn term<V: Vocabulary>(&self, configured: &BTreeMap<String, String>) -> V {
        self.get()
            .map_or(V::UNKNOWN, |word| V::read(word, configured))
    }
}

/// Objects, sent as an array or alone. A bare scalar is kept aside: some fields are a string in
/// one version and an array of objects in the next.
#[derive(Clone, Debug)]
pub(crate) struct Many<T> {
    pub objects: Vec<T>,
    pub scalar: Text,
}

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self {
            objects: Vec::new(),
            scalar: Text::default(),
        }
    }
}

impl<T> std::ops::Deref for Many<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.objects
    }
}

impl<T> Many<T> {
    /// Whether the field was there at all, readable or not.
    pub fn is_given(&self) -> bool {
        !self.objects.is_empty() || self.scalar.get().is_some()
    }
}

impl<'de, T: Deserialize<'de>> Shapes<'de> for Many<T> {
    fn scalar(text: &str) -> Self {
        Self {
            scalar: Text::scalar(text),
            ..Self::default()
        }
    }

    fn object<A: MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
        let object = T::deserialize(MapAccessDeserializer::new(map))?;
        Ok(Self {
            objects: vec![object],
            ..Self::default()
        })
    }

    fn array<A: SeqAccess<'de>>(mut seq: A) -> Result<Self, A::Error> {
        let mut all = Self::default();
        while let Some(mut element) = seq.next_element::<Self>()? {
            all.objects.append(&mut element.objects);
            all.scalar.0 = all.scalar.0.or(element.scalar.0);
        }
        Ok(all)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        any_shape(json)
    }
}

/// A reference that is read by its id alone. Where overlooking one costs money, use `Links`.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Ref {
    pub id: Text,
    pub name: Text,
}

impl Many<Ref> {
    pub fn ids(&self) -> Vec<Id> {
        self.iter()
            .filter_map(|reference| reference.id.id())
            .collect()
    }

    pub fn id(&self) -> Option<Id> {
        self.first()?.id.id()
    }

    pub fn name(&self) -> Option<UpstreamText> {
        self.first()?.name.text()
    }
}

#[derive(Debug, Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Period {
    pub start_date_time: Text,
    pub end_date_time: Text,
}

impl Many<Period> {
    /// Whether the moment lies in the period, or `None` if one of its ends cannot be read.
    pub fn holds(&self, now: Time) -> Option<bool> {
        let Some(period) = self.first() else {
            return Some(true);
        };
        let end = |text: &Text| text.get().map_or(Some(None), |_| text.time().map(Some));
        let (start, end) = (end(&period.start_date_time)?, end(&period.end_date_time)?);
        Some(start.is_none_or(|start| start <= now) && end.is_none_or(|end| now < end))
    }
}
