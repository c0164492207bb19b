//! A cluster at one moment, cut down to what `explain`, `plan` and `drift` read.

mod apply;
mod autoscaler;
mod builder;
mod controller;
mod disruption;
mod event;
mod installation;
pub(super) mod lenient;
mod lookahead;
mod pod;
mod resource;
mod storage;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use autoscaler::AUTOSCALER_STATUS;
pub use builder::Builder;
pub use controller::Controller;
pub use disruption::{DisruptionBudget, UpdateStrategy};
pub use event::Event;
pub use installation::Installation;
pub use pod::SnapshotPod;
pub use resource::{Gap, Resource};
use serde_json::Value;
pub use storage::{PersistentVolume, StorageClass, VolumeClaim};

use super::{Node, State};
use crate::placement::Text;
use crate::workload::{Kind, Predicted};

/// A cluster's objects. Every list is sorted by namespace and name, and holds each object once.
#[derive(Debug, Default)]
pub struct Snapshot {
    /// The namespaces, nodes and RuntimeClasses, as the engine reads them.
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
    /// What schedulers and node autoscalers said of pods: by pod, the oldest first.
    pub events: Vec<Event>,
    /// The installed policies, valid or not.
    pub policies: Vec<Value>,
    pub installation: Option<Installation>,
    /// The namespaces of further Deployments that claim to be usher's, and are not believed.
    pub lookalikes: Vec<String>,
    /// Whether Cluster Autoscaler's status ConfigMap is there.
    pub has_autoscaler_status: bool,
    /// What could not be read. An empty list of such a resource proves nothing.
    pub gaps: BTreeMap<Resource, Gap>,
}

impl Snapshot {
    /// The pod that has this name.
    pub fn pod(&self, namespace: &str, name: &str) -> Option<&SnapshotPod> {
        named(&self.pods, (namespace, name), SnapshotPod::key).first()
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

    /// The scheduling events of one pod, the oldest first.
    pub fn events_of(&self, namespace: &str, pod: &str) -> &[Event] {
        named(&self.events, (namespace, pod), Event::key)
    }

    /// Why objects of this resource may be missing, in the namespace if one is given.
    pub fn gap(&self, resource: Resource, namespace: Option<&str>) -> Option<&Gap> {
        let covered = |only: &Text| namespace == Some(only);
        self.gaps.get(&resource).filter(|gap| !matches!(gap, Gap::OnlyIn(only) if covered(only)))
    }

    /// The next pod of a controller, as admission will see it.
    pub fn predict(&self, controller: &Controller) -> Predicted {
        let Controller { kind, metadata, template, .. } = controller;
        self.with_runtime_class(Predicted::new(
            kind.group(),
            kind.name(),
            metadata,
            template.clone(),
        ))
    }

    /// Adds what the pod's runtime class adds.
    pub fn with_runtime_class(&self, mut predicted: Predicted) -> Predicted {
        let spec = &mut predicted.pod.spec;
        let class = self.state.runtime_class(&spec.runtime_class_name);
        // The DaemonSet controller picks nodes, and usher changes its template, before that.
        if let Some(class) = class.filter(|_| !predicted.daemon_template) {
            class.apply(spec);
        }
        predicted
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
