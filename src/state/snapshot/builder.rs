//! Fills a snapshot one object at a time, each decoded straight into its narrow type.

use std::collections::BTreeSet;
use std::fmt;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::controller::ControllerObject;
use super::installation::InstallationSigns;
use super::lookahead::Lookahead;
use super::pod_object::PodObject;
use super::{AUTOSCALER_STATUS, Controller, Event, Gap, Resource, Snapshot};
use crate::placement::Named;
use crate::state::shell::Shell;
use crate::state::{Namespace, PriorityClass, RuntimeClass};
use crate::workload::Kind;

/// Collects objects from files or from an API server, and makes a [`Snapshot`] of them.
#[derive(Debug, Default)]
pub struct Builder {
    snapshot: Snapshot,
    seen: BTreeSet<Resource>,
    signs: InstallationSigns,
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

    /// Notes that a resource could not be read, and why.
    pub fn lacks(&mut self, resource: Resource, gap: Gap) {
        self.snapshot.gaps.insert(resource, gap);
    }

    /// Notes every resource of which no object was added.
    pub fn lacks_the_unseen(&mut self) {
        let unseen = Resource::all().filter(|resource| !self.seen.contains(resource));
        self.snapshot.gaps.extend(unseen.map(|resource| (resource, Gap::NotInFile)));
    }

    /// Sorts the objects. Of one that was given twice, the later copy is kept.
    pub fn finish(self) -> Snapshot {
        let mut s = self.snapshot;
        let read_configurations = !s.gaps.contains_key(&Resource::MutatingWebhookConfiguration);
        s.is_usher_off = read_configurations
            && !self.signs.has_configuration()
            && s.policies.iter().any(|policy| policy.pointer("/status/conditions").is_some());
        (s.installation, s.lookalikes) = self.signs.finish(read_configurations);
        settle(&mut s.nodes, |a, b| a.name.cmp(&b.name));
        settle(&mut s.pods, |a, b| a.key().cmp(&b.key()));
        settle(&mut s.controllers, |a, b| (a.key(), a.kind).cmp(&(b.key(), b.kind)));
        settle(&mut s.disruption_budgets, |a, b| a.key().cmp(&b.key()));
        settle(&mut s.claims, |a, b| a.key().cmp(&b.key()));
        settle(&mut s.volumes, |a, b| a.name.cmp(&b.name));
        settle(&mut s.storage_classes, |a, b| a.name.cmp(&b.name));
        settle(&mut s.limit_ranges, |a, b| a.key().cmp(&b.key()));
        settle(&mut s.events, Ord::cmp);
        settle(&mut s.policies, |a, b| policy_key(a).cmp(&policy_key(b)));
        // Every cluster has PriorityClasses, so with none they have not been read.
        let were_read = s.state.priority_classes().len() > 0;
        s.state.priority_classes.is_complete = were_read;
        s.state.runtime_classes.is_complete = !s.gaps.contains_key(&Resource::RuntimeClass);
        s.state.replace_nodes(s.nodes.iter().cloned());
        s
    }

    fn read<'de, D: Deserializer<'de>>(&mut self, what: Resource, from: D) -> Result<(), D::Error> {
        let s = &mut self.snapshot;
        match what {
            Resource::Namespace => s.state.insert_namespace(Namespace::deserialize(from)?),
            Resource::Node => s.nodes.push(Deserialize::deserialize(from)?),
            Resource::Pod => {
                let pod = PodObject::deserialize(from)?.into_pod(s.pods.last());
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
            Resource::NodePool => s.state.insert_node_pool(Deserialize::deserialize(from)?),
            Resource::ConfigMap => {
                let object = Shell::<Named, IgnoredAny, IgnoredAny>::deserialize(from)?;
                s.has_autoscaler_status |= object.metadata.name == AUTOSCALER_STATUS;
            }
            Resource::LimitRange => s.limit_ranges.push(Deserialize::deserialize(from)?),
            Resource::PriorityClass => {
                s.state.insert_priority_class(PriorityClass::deserialize(from)?)
            }
            Resource::DeviceClass => s.device_classes.push(Deserialize::deserialize(from)?),
            Resource::Event => s.events.extend(Event::new(Deserialize::deserialize(from)?)),
            Resource::MutatingWebhookConfiguration => {
                self.signs
                    .add_configuration(Deserialize::deserialize(from)?)
                    .map_err(serde::de::Error::custom)?;
            }
            Resource::ClusterUsherPolicy | Resource::UsherPolicy => {
                s.policies.push(Value::deserialize(from)?);
            }
            Resource::Controller(kind) => {
                let mut object = ControllerObject::deserialize(from)?;
                if let Some(found) = object.usher.take().filter(|_| kind == Kind::Deployment) {
                    self.signs.add_deployment(found);
                }
                if let Some((deployment, revision)) = object.revision_of_deployment() {
                    let latest = s.latest_replica_sets.entry(deployment).or_default();
                    *latest = revision.max(std::mem::take(latest));
                }
                if !object.is_redundant() {
                    s.controllers.push(Controller::new(kind, object));
                }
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
    if items.is_sorted_by(|a, b| order(a, b).is_lt()) {
        return;
    }
    items.sort_by(&order);
    items.dedup_by(|later, kept| {
        let same = order(later, kept).is_eq();
        if same {
            std::mem::swap(later, kept);
        }
        same
    });
}

/// Reads one object of any kind into a [`Builder`].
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
        let mut fields = Lookahead::new(map);
        let resource = match self.listed {
            Some(resource) => Some(resource),
            None => fields.resource()?,
        };
        let object = MapAccessDeserializer::new(fields);
        match resource {
            Some(resource) => self.builder.read(resource, object),
            None => IgnoredAny::deserialize(object).map(drop),
        }
    }
}
