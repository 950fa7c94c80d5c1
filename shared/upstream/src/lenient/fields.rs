//! A struct's fields under the names that servers give them: `validFor`, `ValidFor` or `valid_for`.
//! A field that went unseen for its spelling would read as absent.

use serde::de::value::StrDeserializer;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, MapAccess, Visitor};

/// The struct, and whether the object had fields but none of the struct's.
pub(crate) fn read_struct<'de, T: Deserialize<'de>, A: MapAccess<'de>>(
    map: A,
) -> Result<(T, bool), A::Error> {
    let mut object = Object {
        map,
        names: Names::default(),
    };
    let read = T::deserialize(&mut object)?;
    Ok((read, object.names.met_unknown && !object.names.met_known))
}

struct Object<A> {
    map: A,
    names: Names,
}

#[derive(Default)]
struct Names {
    known: &'static [&'static str],
    met_known: bool,
    met_unknown: bool,
}

/// A leading underscore counts: `_id` is a database's key, and may stand beside `id`.
fn is_spelling_of(ours: &str, theirs: &str) -> bool {
    if theirs.len() <= ours.len() {
        return theirs.eq_ignore_ascii_case(ours);
    }
    let letters = theirs.bytes().enumerate();
    let letters = letters.filter(|(at, byte)| *at == 0 || !matches!(byte, b'_' | b'-'));
    letters
        .map(|(_, byte)| byte.to_ascii_lowercase())
        .eq(ours.bytes().map(|byte| byte.to_ascii_lowercase()))
}

impl<'de, A: MapAccess<'de>> Deserializer<'de> for &mut Object<A> {
    type Error = A::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, A::Error> {
        visitor.visit_map(&mut self.map)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.names.known = fields;
        visitor.visit_map(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Object<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let name = self.map.next_key_seed(&mut self.names)?;
        name.map(|name| seed.deserialize(StrDeserializer::new(name)))
            .transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Names {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, key: D) -> Result<&'static str, D::Error> {
        key.deserialize_str(self)
    }
}

impl Visitor<'_> for &mut Names {
    /// Empty for a field that the struct does not have.
    type Value = &'static str;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a field's name")
    }

    fn visit_str<E>(self, theirs: &str) -> Result<&'static str, E> {
        let mut known = self.known.iter().copied();
        let ours = known.find(|ours| is_spelling_of(ours, theirs));
        if !theirs.starts_with('@') {
            self.met_known |= ours.is_some();
            self.met_unknown |= ours.is_none();
        }
        Ok(ours.unwrap_or_default())
    }
}
