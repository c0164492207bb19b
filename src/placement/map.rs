//! A small map with text keys, kept as a sorted list: one allocation, and a fixed order.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Text, wire};

/// Labels, annotations or a node selector.
pub type Labels = SortedMap<Text>;

/// A map with text keys, which keeps its entries in the order of those keys.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SortedMap<V>(Vec<(Text, V)>);

impl<V> SortedMap<V> {
    /// An empty map.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<&V> {
        self.0.get(self.position(key).ok()?).map(|(_, value)| value)
    }

    /// Whether it has a key.
    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_ok()
    }

    /// Sets the value of a key.
    pub fn insert(&mut self, key: Text, value: V) {
        match self.position(&key) {
            Ok(at) => {
                if let Some(entry) = self.0.get_mut(at) {
                    entry.1 = value;
                }
            }
            Err(at) => self.0.insert(at, (key, value)),
        }
    }

    /// Removes the entries that `keep` rejects.
    pub fn retain(&mut self, mut keep: impl FnMut(&Text, &V) -> bool) {
        self.0.retain(|(key, value)| keep(key, value));
    }

    /// Its keys and values.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &V)> + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    /// Its entries, in the order of their keys.
    pub fn pairs(&self) -> &[(Text, V)] {
        &self.0
    }

    /// Its keys.
    pub fn keys(&self) -> impl Iterator<Item = &Text> + Clone {
        self.0.iter().map(|(key, _)| key)
    }

    /// Its values, for changing them in place.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    /// How many entries it has.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(other, _)| other.as_str().cmp(key))
    }

    /// Of two equal keys the last wins, as in Go.
    fn sorted(mut entries: Vec<(Text, V)>) -> Self {
        if !entries.is_sorted_by(|(a, _), (b, _)| a < b) {
            entries.reverse();
            entries.sort_by(|(a, _), (b, _)| a.cmp(b));
            entries.dedup_by(|(a, _), (b, _)| a == b);
        }
        Self(entries)
    }
}

impl Labels {
    /// The value of a key, as a string slice.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.get(key).map(Text::as_str)
    }

    /// Whether every one of these labels is among `others`: what a node selector asks of a node.
    pub fn all_in(&self, others: &Labels) -> bool {
        self.iter().all(|(key, value)| others.get(key) == Some(value))
    }
}

impl<V> Default for SortedMap<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Into<Text>, W: Into<V>, V> FromIterator<(K, W)> for SortedMap<V> {
    fn from_iter<I: IntoIterator<Item = (K, W)>>(entries: I) -> Self {
        Self::sorted(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

/// As kubectl writes labels: `a=b,c=d`.
impl<V: fmt::Display> fmt::Display for SortedMap<V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (at, (key, value)) in self.iter().enumerate() {
            write!(f, "{}{key}={value}", if at == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

impl<V: Serialize> Serialize for SortedMap<V> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter())
    }
}

impl<'de, V: Deserialize<'de> + Default> Deserialize<'de> for SortedMap<V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Entries(PhantomData))
    }
}

struct Entries<V>(PhantomData<V>);

impl<'de, V: Deserialize<'de> + Default> Visitor<'de> for Entries<V> {
    type Value = SortedMap<V>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(SortedMap::new())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<Text, Option<V>>()? {
            if entries.len() == wire::MAX_ENTRIES {
                return Err(wire::too_many_entries());
            }
            entries.push((key, value.unwrap_or_default()));
        }
        Ok(SortedMap::sorted(entries))
    }
}

impl<V> JsonSchema for SortedMap<V> {
    fn schema_name() -> Cow<'static, str> {
        "StringMap".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        BTreeMap::<String, String>::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_as_go_does() {
        let labels: Labels = serde_json::from_str(r#"{"b":"1","a":null,"b":"2"}"#).unwrap();
        assert_eq!(labels.to_string(), "a=,b=2");
        assert!(serde_json::from_str::<Labels>("null").unwrap().is_empty());
    }
}
