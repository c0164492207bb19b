//! A stored pod as it is written. Beside what the webhook reads, it has the `managedFields`, which
//! alone show whether the pod was created with its `nodeName`.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, IgnoredAny, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::SnapshotPod;
use super::lenient::lenient;
use crate::placement::{Metadata, Pod, PodSpec, PodStatus, Text};

lenient! {
    pub(super) struct PodObject {
        metadata: ManagedMetadata,
        spec: PodSpec,
        status: PodStatus,
    }

    struct FieldManager {
        fields_v1: ManagedPodFields,
    }

    struct ManagedPodFields {
        #[serde(rename = "f:spec")]
        spec: Option<ManagedSpecFields>,
    }

    struct ManagedSpecFields {
        #[serde(rename = "f:nodeName")]
        node_name: Option<IgnoredAny>,
    }
}

impl PodObject {
    pub fn into_pod(self, before: Option<&SnapshotPod>) -> SnapshotPod {
        let Self { metadata: ManagedMetadata(metadata, entries), spec, status } = self;
        let mut pod = SnapshotPod::new(Pod { metadata, spec, status }, before);
        // A binding by the scheduler gives `nodeName` no manager.
        let mut specs = entries.iter().filter_map(|it| it.fields_v1.spec.as_ref()).peekable();
        pod.was_created_unbound = specs.peek().is_some() && specs.all(|it| it.node_name.is_none());
        pod
    }
}

#[derive(Default)]
struct ManagedMetadata(Metadata, Vec<FieldManager>);

impl<'de> Deserialize<'de> for ManagedMetadata {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for ManagedMetadata {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object's metadata")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, map: A) -> Result<Self, A::Error> {
        let others = OtherMetadata { map, entries: &mut self.1 };
        self.0 = Metadata::deserialize(MapAccessDeserializer::new(others))?;
        Ok(self)
    }
}

/// Takes the `managedFields` out as they pass. `#[serde(flatten)]` would buffer every other field.
struct OtherMetadata<'a, A> {
    map: A,
    entries: &'a mut Vec<FieldManager>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for OtherMetadata<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.map.next_key::<Text>()? {
            if key != "managedFields" {
                return seed.deserialize(key.as_str().into_deserializer()).map(Some);
            }
            *self.entries = self.map.next_value::<Option<_>>()?.unwrap_or_default();
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}
