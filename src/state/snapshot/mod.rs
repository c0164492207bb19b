//! A cluster at one moment, cut down to what `explain`, `plan` and `drift` read.

mod apply;
mod autoscaler;
mod builder;
mod classes;
mod controller;
mod disruption;
mod event;
mod installation;
pub(super) mod lenient;
mod lookahead;
mod pod;
mod pod_object;
mod resource;
mod storage;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use autoscaler::AUTOSCALER_STATUS;
pub use builder::Builder;
pub use classes::{DeviceClass, LIMIT_RANGER_ANNOTATION, LimitRange, LimitViolation};
pub use controller::Controller;
pub use disruption::{DisruptionBudget, UpdateStrategy};
pub use event::{Event, FAILED_CREATE};
pub use pod::SnapshotPod;
pub use resource::{Gap, Resource};
use serde_json::Value;
pub use storage::{PersistentVolume, StorageClass, VolumeClaim};

use super::{Installation, Node, State};
use crate::placement::Text;
use crate::workload::{DEPLOYMENT_HASH, Kind};

/// A cluster's objects. Every list is sorted by namespace and name, and holds each object once.
#[derive(Debug, Default)]
pub struct Snapshot {
    /// The namespaces, nodes and classes, as the engine reads them.
    pub state: State,
    pub nodes: Vec<Arc<Node>>,
    /// Finished ones too.
    pub pods: Vec<SnapshotPod>,
    /// All that hold a pod template, but for the ReplicaSets of Deployments.
    pub controllers: Vec<Controller>,
    pub disruption_budgets: Vec<DisruptionBudget>,
    pub claims: Vec<VolumeClaim>,
    pub volumes: Vec<PersistentVolume>,
    pub storage_classes: Vec<StorageClass>,
    pub limit_ranges: Vec<LimitRange>,

    /// In the order in which they were read.
    pub device_classes: Vec<DeviceClass>,
    /// By a Deployment's namespace and name: the revision and the hash of its newest ReplicaSet.
    latest_replica_sets: foldhash::HashMap<(Text, Text), (u64, Text)>,
    /// The events about creating and scheduling pods: by object, the oldest first.
    pub events: Vec<Event>,
    /// The installed policies, valid or not.
    pub policies: Vec<Value>,
    /// How usher is installed, if it is.
    pub installation: Option<Installation>,
    /// The namespaces of further Deployments that claim to be usher's, and are not believed.
    pub lookalikes: Vec<Text>,
    /// Whether Cluster Autoscaler's status ConfigMap is there.
    pub has_autoscaler_status: bool,
    /// Whether an usher has run here, and its webhooks have been removed since.
    pub is_usher_off: bool,
    /// What could not be read. An empty list of such a resource proves nothing.
    pub gaps: BTreeMap<Resource, Gap>,
}

impl Snapshot {
    /// The pod that has this name.
    pub fn pod(&self, namespace: &str, name: &str) -> Option<&SnapshotPod> {
        named(&self.pods, (namespace, name), SnapshotPod::key).first()
    }

    /// Whether policies apply in this namespace, which depends on how usher is installed.
    pub fn is_covered(&self, namespace: &str) -> bool {
        self.installation.as_ref().is_none_or(|usher| usher.covers(namespace, &self.state))
    }

    /// The pods of one namespace.
    pub fn pods_in(&self, namespace: &str) -> &[SnapshotPod] {
        named(&self.pods, (namespace, ""), |pod| (&pod.namespace, ""))
    }

    /// The controller of this kind that has this name.
    pub fn controller(&self, namespace: &str, kind: Kind, name: &str) -> Option<&Controller> {
        let namesakes = named(&self.controllers, (namespace, name), Controller::key);
        namesakes.iter().find(|controller| controller.kind == kind)
    }

    /// The PodDisruptionBudgets of one namespace.
    pub fn disruption_budgets_in(&self, namespace: &str) -> &[DisruptionBudget] {
        named(&self.disruption_budgets, (namespace, ""), |budget| (&budget.namespace, ""))
    }

    /// The PersistentVolumeClaim that has this name.
    pub fn claim(&self, namespace: &str, name: &str) -> Option<&VolumeClaim> {
        named(&self.claims, (namespace, name), VolumeClaim::key).first()
    }

    /// The PersistentVolume that has this name.
    pub fn volume(&self, name: &str) -> Option<&PersistentVolume> {
        named(&self.volumes, ("", name), |volume| ("", &volume.name)).first()
    }

    /// The StorageClass that has this name.
    pub fn storage_class(&self, name: &str) -> Option<&StorageClass> {
        self.storage_classes.iter().find(|class| class.name == name)
    }

    /// The LimitRanges of one namespace.
    pub fn limit_ranges_in(&self, namespace: &str) -> &[LimitRange] {
        named(&self.limit_ranges, (namespace, ""), |range| (&range.namespace, ""))
    }

    /// The events of one namespace.
    pub fn events_in(&self, namespace: &str) -> &[Event] {
        named(&self.events, (namespace, ""), |event| (&event.namespace, ""))
    }

    /// The scheduling events of one pod, the oldest first.
    pub fn events_of(&self, namespace: &str, pod: &str) -> Vec<&Event> {
        let namesakes = named(&self.events, (namespace, pod), Event::key);
        namesakes.iter().filter(|event| event.kind == "Pod").collect()
    }

    /// Why objects of this resource may be missing, in the namespace if one is given.
    pub fn gap(&self, resource: Resource, namespace: Option<&str>) -> Option<&Gap> {
        let covered = |only: &Text| namespace == Some(only);
        self.gaps.get(&resource).filter(|gap| !matches!(gap, Gap::OnlyIn(only) if covered(only)))
    }

    /// The label, and its value, that marks the pods of a controller's current template, if known.
    pub fn current_revision<'s>(&'s self, of: &'s Controller) -> Option<(&'static str, &'s Text)> {
        match of.kind {
            // A paused Deployment makes no ReplicaSet for a new template.
            Kind::Deployment if of.update_strategy != UpdateStrategy::Paused => {
                let key = (of.metadata.namespace.clone(), of.metadata.name.clone());
                Some((DEPLOYMENT_HASH, &self.latest_replica_sets.get(&key)?.1))
            }
            _ => Some(("controller-revision-hash", of.update_revision.as_ref()?)),
        }
    }
}

/// The items of a sorted list that have this namespace and name.
fn named<'s, T>(sorted: &'s [T], wanted: (&str, &str), key: fn(&T) -> (&str, &str)) -> &'s [T] {
    let start = sorted.partition_point(|item| key(item) < wanted);
    let end = sorted.partition_point(|item| key(item) <= wanted);
    sorted.get(start..end).unwrap_or_default()
}

#[cfg(test)]
mod tests;
