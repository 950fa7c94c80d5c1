//! Field types that accept what real servers send: a number for a string, one for many, `null`,
//! or a string where an object belongs. A field of the wrong shape leaves its record standing, and
//! stays apart from an absent one. Each is read in one pass, and skips what it does not need.

mod fields;

pub(crate) use fields::read_struct;

use atf_domain::{Decimal, Id, Time, UpstreamText, dates, money, states::Vocabulary, text::fold};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use std::collections::BTreeMap;
use std::marker::PhantomData;

/// A field is there, and what it says cannot be told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Unreadable;

/// The value of a field that may be left out.
pub(crate) type Reading<T> = Result<Option<T>, Unreadable>;

/// What a lenient type makes of each shape of JSON. `null` is its default.
pub(crate) trait Shapes<'de>: Default {
    fn scalar(text: Text) -> Self;

    fn object<A: MapAccess<'de>>(map: A) -> Result<Self, A::Error>;

    fn array<A: SeqAccess<'de>>(seq: A) -> Result<Self, A::Error>;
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
        Ok(T::scalar(Text::Flag(value)))
    }

    fn visit_i64<E>(self, value: i64) -> Result<T, E> {
        Ok(T::scalar(value.to_string().as_str().into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<T, E> {
        Ok(T::scalar(value.to_string().as_str().into()))
    }

    /// Prints the shortest decimal that gives this double, which is the one that was sent.
    fn visit_f64<E>(self, value: f64) -> Result<T, E> {
        Ok(T::scalar(value.to_string().as_str().into()))
    }

    fn visit_str<E>(self, value: &str) -> Result<T, E> {
        Ok(T::scalar(value.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::object(map)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<T, A::Error> {
        T::array(seq)
    }
}

/// A string, number or boolean.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Text {
    #[default]
    Absent,
    /// Trimmed, and not empty.
    Value(String),
    /// It is no id, name or amount.
    Flag(bool),
    /// An object, or several values.
    Garbled,
}

impl<'de> Shapes<'de> for Text {
    fn scalar(text: Text) -> Self {
        text
    }

    fn object<A: MapAccess<'de>>(mut map: A) -> Result<Self, A::Error> {
        let mut text = Self::Absent;
        while map.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {
            text = Self::Garbled;
        }
        Ok(text)
    }

    fn array<A: SeqAccess<'de>>(mut seq: A) -> Result<Self, A::Error> {
        let mut text = Self::Absent;
        while let Some(next) = seq.next_element::<Self>()? {
            if next.is_given() && next != text {
                text = if text.is_given() { Self::Garbled } else { next };
            }
        }
        Ok(text)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        any_shape(json)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        match text.trim() {
            "" => Self::Absent,
            text => Self::Value(text.into()),
        }
    }
}

impl Text {
    pub fn get(&self) -> Option<&str> {
        match self {
            Self::Value(text) => Some(text),
            Self::Absent | Self::Flag(_) | Self::Garbled => None,
        }
    }

    /// Whether the field was there at all, readable or not.
    pub fn is_given(&self) -> bool {
        *self != Self::Absent
    }

    /// By one of the methods below, where absent and unreadable must not be the same.
    pub fn read<T>(&self, read: impl FnOnce(&Self) -> Option<T>) -> Reading<T> {
        let given = self.is_given().then(|| read(self).ok_or(Unreadable));
        given.transpose()
    }

    pub fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.is_given() { self } else { other }
    }

    /// Folded, and unreadable without a letter or a digit.
    pub fn word(&self) -> Option<String> {
        self.get().map(fold).filter(|word| !word.is_empty())
    }

    /// Whether it is among these configured words, both sides folded.
    pub fn is_one_of(&self, names: &[String]) -> bool {
        let word = self.get().map(fold);
        word.is_some_and(|word| names.iter().any(|name| fold(name) == word))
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
        self.decimal()?.to_string().parse().ok()
    }

    pub fn flag(&self) -> Option<bool> {
        if let Self::Flag(flag) = self {
            return Some(*flag);
        }
        match self.get()?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "y" | "1" => Some(true),
            "false" | "no" | "n" | "0" => Some(false),
            _ => None,
        }
    }

    pub fn term<V: Vocabulary>(&self, configured: &BTreeMap<String, String>) -> V {
        self.get()
            .map_or(V::UNKNOWN, |word| V::read(word, configured))
    }
}

/// Objects, sent as an array or alone. A bare scalar is kept aside: some fields are a string in
/// one version and an array of objects in the next.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Many<T> {
    pub objects: Vec<T>,
    pub scalar: Text,
    /// One of the objects has fields, and none that `T` knows.
    strange: bool,
}

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self {
            objects: Vec::new(),
            scalar: Text::default(),
            strange: false,
        }
    }
}

impl<T> From<Text> for Many<T> {
    fn from(scalar: Text) -> Self {
        Self {
            scalar,
            ..Self::default()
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
    pub fn of(objects: Vec<T>) -> Self {
        Self {
            objects,
            ..Self::default()
        }
    }

    /// Whether the field was there at all, readable or not.
    pub fn is_given(&self) -> bool {
        !self.objects.is_empty() || self.scalar.is_given()
    }

    /// The objects, if they are all that was sent and each is of the expected kind.
    pub fn whole(&self) -> Result<&[T], Unreadable> {
        match self.strange || self.scalar.is_given() {
            true => Err(Unreadable),
            false => Ok(&self.objects),
        }
    }

    /// The object of a field that has one value, however often it is repeated.
    pub fn only(&self) -> Reading<&T>
    where
        T: PartialEq,
    {
        let all = self.whole()?;
        let agree = all.iter().all(|one| Some(one) == all.first());
        agree.then_some(all.first()).ok_or(Unreadable)
    }
}

impl<'de, T: Deserialize<'de>> Shapes<'de> for Many<T> {
    fn scalar(text: Text) -> Self {
        text.into()
    }

    fn object<A: MapAccess<'de>>(map: A) -> Result<Self, A::Error> {
        let (object, strange) = read_struct(map)?;
        Ok(Self {
            objects: vec![object],
            strange,
            ..Self::default()
        })
    }

    fn array<A: SeqAccess<'de>>(mut seq: A) -> Result<Self, A::Error> {
        let mut all = Self::default();
        while let Some(mut element) = seq.next_element::<Self>()? {
            all.objects.append(&mut element.objects);
            all.strange |= element.strange;
            if !all.scalar.is_given() {
                all.scalar = element.scalar;
            }
        }
        Ok(all)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let mut many: Self = any_shape(json)?;
        // Most hold one object, and a catalog has tens of thousands of them.
        many.objects.shrink_to_fit();
        Ok(many)
    }
}

/// Whether a list has the same entry twice, which may or may not be meant to count twice.
pub(crate) fn has_twins<T: PartialEq>(list: &[T]) -> bool {
    let mut entries = list.iter().enumerate();
    entries.any(|(at, entry)| list.iter().take(at).any(|earlier| earlier == entry))
}

/// A reference that is read by its id alone. Where overlooking one costs money, use `Links`.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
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

/// A field that matters by being there, or by being the same in two records.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
pub(crate) struct Opaque(Value);

impl Opaque {
    pub fn given(&self) -> Option<&Value> {
        let empty = match &self.0 {
            Value::Null => true,
            Value::String(text) => text.trim().is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => fields.is_empty(),
            Value::Bool(_) | Value::Number(_) => false,
        };
        (!empty).then_some(&self.0)
    }
}

#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Period {
    pub start_date_time: Text,
    pub end_date_time: Text,
}

impl Many<Period> {
    /// Whether the moment lies in the period. Without a period it does.
    pub fn holds(&self, now: Time) -> Result<bool, Unreadable> {
        let Some(period) = self.only()? else {
            return Ok(true);
        };
        let start = period.start_date_time.read(Text::time)?;
        let end = period.end_date_time.read(Text::time)?;
        Ok(start.is_none_or(|start| start <= now) && end.is_none_or(|end| now < end))
    }
}
