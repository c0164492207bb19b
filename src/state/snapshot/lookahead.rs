//! Finds out an object's kind while it is being read, without reading it twice.

use std::collections::VecDeque;

use serde::de::{DeserializeSeed, Error, IntoDeserializer, MapAccess};
use serde_json::Value;

use super::Resource;
use crate::placement::Text;

/// An object's fields. Those that come before `apiVersion` and `kind` are held back and given out
/// again. Kubernetes writes those two first, so next to nothing is held.
pub(super) struct Lookahead<A> {
    held: VecDeque<(Text, Value)>,
    /// The value of the held key that was given out last.
    value: Option<Value>,
    rest: A,
}

impl<'de, A: MapAccess<'de>> Lookahead<A> {
    pub fn new(fields: A) -> Self {
        Self { held: VecDeque::new(), value: None, rest: fields }
    }

    /// Reads as far as the object's `apiVersion` and `kind`, and gives the resource that they name.
    pub fn resource(&mut self) -> Result<Option<Resource>, A::Error> {
        let (mut api_version, mut kind) = (None::<Text>, None::<Text>);
        let resource = loop {
            if let (Some(api_version), Some(kind)) = (&api_version, &kind) {
                break Resource::named(api_version, kind);
            }
            match self.rest.next_key::<Text>()? {
                Some(key) if key == "apiVersion" => api_version = self.rest.next_value()?,
                Some(key) if key == "kind" => kind = self.rest.next_value()?,
                Some(key) => self.held.push_back((key, self.rest.next_value()?)),
                None => {
                    let key = if api_version.is_none() { "apiVersion" } else { "kind" };
                    let message = format!("not a Kubernetes object: it has no {key}");
                    return Err(A::Error::custom(message));
                }
            }
        };
        // A policy is kept whole.
        if let Some(policy) = resource.filter(|resource| resource.is_policy()) {
            self.held.push_front(("kind".into(), policy.kind().into()));
            self.held.push_front(("apiVersion".into(), api_version.as_deref().into()));
        }
        Ok(resource)
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Lookahead<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        if let Some((key, value)) = self.held.pop_front() {
            self.value = Some(value);
            return seed.deserialize(key.as_str().into_deserializer()).map(Some);
        }
        self.rest.next_key_seed(seed)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        match self.value.take() {
            None => self.rest.next_value_seed(seed),
            Some(held) => seed.deserialize(held).map_err(A::Error::custom),
        }
    }
}
