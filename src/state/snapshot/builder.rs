//! Fills a snapshot one object at a time, each decoded straight into its narrow type.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{
    DeserializeSeed, Deserializer, Error, IgnoredAny, IntoDeserializer, MapAccess, Visitor,
};
use serde_json::Value;

use super::{Controller, Event, Gap, Installation, Resource, Snapshot, SnapshotPod};
use crate::placement::Text;
use crate::state::{Namespace, RuntimeClass};

#[derive(Debug, Default)]
pub struct Builder {
    snapshot: Snapshot,
    seen: BTreeSet<Resource>,
    /// By namespace.
    installations: BTreeMap<String, Installation>,
}

impl Builder {
    /// Adds a whole object. One of a kind that a snapshot does not hold is skipped.
    pub fn add(&mut self, object: Value) -> Result<(), serde_json::Error> {
        self.seed(None).deserialize(object)
    }

    /// Adds the object that it is given to read, unless that fails. The items of a typed list, such
    /// as a `PodList`, do not name their kind, so that must be given.
    pub fn seed(&mut self, listed: Option<Resource>) -> ObjectSeed<'_> {
        ObjectSeed { builder: self, listed }
    }

    pub fn lacks(&mut self, resource: Resource, gap: Gap) {
        self.snapshot.gaps.insert(resource, gap);
    }

    /// Notes every resource of which no object was added.
    pub fn lacks_the_unseen(&mut self) {
        let unseen = Resource::ALL.iter().filter(|resource| !self.seen.contains(resource));
        self.snapshot.gaps.extend(unseen.map(|&resource| (resource, Gap::NotInFile)));
    }

    pub fn finish(self) -> Snapshot {
        let (mut s, mut found) = (self.snapshot, self.installations);
        // Any tenant can name a Deployment usher, and must not hide from `drift` by that.
        s.installation = match found.len() {
            1 => found.pop_first().map(|(_, only)| only),
            _ => found.remove("usher-system"),
        };
        s.lookalikes = found.into_keys().collect();
        settle(&mut s.nodes, |a, b| a.name.cmp(&b.name));
        settle(&mut s.pods, |a, b| a.key().cmp(&b.key()));
        settle(&mut s.controllers, |a, b| (a.key(), a.kind).cmp(&(b.key(), b.kind)));
        settle(&mut s.disruption_budgets, |a, b| a.key().cmp(&b.key()));
        settle(&mut s.claims, |a, b| a.key().cmp(&b.key()));
        settle(&mut s.volumes, |a, b| a.name.cmp(&b.name));
        settle(&mut s.storage_classes, |a, b| a.name.cmp(&b.name));
        settle(&mut s.events, Ord::cmp);
        settle(&mut s.policies, |a, b| policy_key(a).cmp(&policy_key(b)));
        s.state.replace_nodes(s.nodes.iter().cloned());
        s
    }

    fn read<'de, D: Deserializer<'de>>(&mut self, what: Resource, from: D) -> Result<(), D::Error> {
        let s = &mut self.snapshot;
        match what {
            Resource::Namespace => s.state.insert_namespace(Namespace::deserialize(from)?),
            Resource::Node => s.nodes.push(Deserialize::deserialize(from)?),
            Resource::Pod => {
                let pod = SnapshotPod::new(Deserialize::deserialize(from)?, s.pods.last());
                s.pods.push(pod);
            }
            Resource::PodDisruptionBudget => {
                s.disruption_budgets.push(Deserialize::deserialize(from)?)
            }
            Resource::PersistentVolumeClaim => s.claims.push(Deserialize::deserialize(from)?),
            Resource::PersistentVolume => s.volumes.push(Deserialize::deserialize(from)?),
            Resource::StorageClass => s.storage_classes.push(Deserialize::deserialize(from)?),
            Resource::RuntimeClass => {
                s.state.insert_runtime_class(RuntimeClass::deserialize(from)?)
            }
            Resource::Event => s.events.extend(Event::new(Deserialize::deserialize(from)?)),
            Resource::ClusterUsherPolicy | Resource::UsherPolicy => {
                s.policies.push(Value::deserialize(from)?);
            }
            _ => {
                let object = Deserialize::deserialize(from)?;
                let controller =
                    what.workload_kind().map(|kind| Controller::new(what, kind, object));
                // A Deployment keeps ten old ones, and its own template says all.
                s.controllers.extend(controller.filter(|c| !c.is_run_by("Deployment")));
            }
        }
        self.seen.insert(what);
        Ok(())
    }
}

fn policy_key(policy: &Value) -> [Option<&str>; 3] {
    ["/metadata/namespace", "/metadata/name", "/kind"].map(|at| policy.pointer(at)?.as_str())
}

/// Sorts, and of an object given twice keeps the later.
fn settle<T>(items: &mut Vec<T>, order: impl Fn(&T, &T) -> std::cmp::Ordering) {
    items.sort_by(&order);
    items.dedup_by(|later, kept| {
        let same = order(later, kept).is_eq();
        if same {
            std::mem::swap(later, kept);
        }
        same
    });
}

/// Where kubectl would put an object that names no namespace.
pub(super) fn or_default_namespace(namespace: Text) -> Text {
    if namespace.is_empty() { Text::const_new("default") } else { namespace }
}

pub struct ObjectSeed<'b> {
    builder: &'b mut Builder,
    listed: Option<Resource>,
}

impl<'de> DeserializeSeed<'de> for ObjectSeed<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for ObjectSeed<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let mut fields = Lookahead { held: VecDeque::new(), value: None, rest: Some(map) };
        let resource = match self.listed {
            Some(resource) => Some(resource),
            None => Resource::named(&fields.text("apiVersion")?, &fields.text("kind")?),
        };
        let is_usher = resource == Some(Resource::Deployment)
            && fields.peek("metadata")?.is_some_and(Installation::is_named_by);
        let object = MapAccessDeserializer::new(fields);
        match resource {
            Some(resource) if is_usher => {
                let deployment = Value::deserialize(object)?;
                self.builder.read(resource, &deployment).map_err(A::Error::custom)?;
                let found = Installation::of(&deployment).map(|one| (one.namespace.clone(), one));
                self.builder.installations.extend(found);
                Ok(())
            }
            Some(resource) => self.builder.read(resource, object),
            None => IgnoredAny::deserialize(object).map(drop),
        }
    }
}

/// An object's fields, of which those up to a wanted one are held back and given out again. As
/// Kubernetes writes `kind` before `metadata` and `spec`, next to nothing is held.
struct Lookahead<A> {
    held: VecDeque<(Text, Value)>,
    /// That of the held key that was given out last.
    value: Option<Value>,
    rest: Option<A>,
}

impl<'de, A: MapAccess<'de>> Lookahead<A> {
    fn peek(&mut self, wanted: &str) -> Result<Option<&Value>, A::Error> {
        let mut found = self.held.iter().any(|(key, _)| key == wanted);
        while !found && let Some(rest) = &mut self.rest {
            match rest.next_entry::<Text, Value>()? {
                Some(entry) => {
                    found = entry.0 == wanted;
                    self.held.push_back(entry);
                }
                None => self.rest = None,
            }
        }
        Ok(self.held.iter().find(|(key, _)| key == wanted).map(|(_, value)| value))
    }

    fn text(&mut self, key: &str) -> Result<Text, A::Error> {
        let text = self.peek(key)?.and_then(Value::as_str).map(Text::from);
        text.ok_or_else(|| {
            A::Error::custom(format_args!("not a Kubernetes object: it has no {key}"))
        })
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
        self.rest.as_mut().map_or(Ok(None), |rest| rest.next_key_seed(seed))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        match (self.value.take(), &mut self.rest) {
            (None, Some(rest)) => rest.next_value_seed(seed),
            (held, _) => seed.deserialize(held.unwrap_or_default()).map_err(A::Error::custom),
        }
    }
}
