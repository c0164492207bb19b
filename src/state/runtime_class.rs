//! Runtime classes, which add to a pod's placement.

use serde::Deserialize;

use crate::placement::wire::{list, or_default};
use crate::placement::{Labels, Named, Placement, PodSpec, ResourceList, Text, Toleration};

/// What a RuntimeClass adds to the pods that name it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "RuntimeClassObject")]
pub struct RuntimeClass {
    pub name: Text,
    scheduling: Scheduling,
    overhead: ResourceList,
}

impl RuntimeClass {
    /// The node selector that its pods get.
    pub fn node_selector(&self) -> &Labels {
        &self.scheduling.node_selector
    }

    /// The tolerations that its pods get.
    pub fn tolerations(&self) -> &[Toleration] {
        &self.scheduling.tolerations
    }

    /// Adds what the API server adds to a pod of this class, before any webhook sees it.
    pub fn apply(&self, spec: &mut PodSpec) {
        self.add_scheduling(&mut spec.placement);
        spec.overhead.clone_from(&self.overhead);
    }

    /// Adds its node selector and its tolerations.
    pub fn add_scheduling(&self, placement: &mut Placement) {
        for (key, value) in self.scheduling.node_selector.iter() {
            placement.node_selector.insert(key.clone(), value.clone());
        }
        for toleration in &self.scheduling.tolerations {
            if !placement.tolerations.contains(toleration) {
                placement.tolerations.push(toleration.clone());
            }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RuntimeClassObject {
    #[serde(deserialize_with = "or_default")]
    metadata: Named,
    #[serde(deserialize_with = "or_default")]
    scheduling: Scheduling,
    #[serde(deserialize_with = "or_default")]
    overhead: Overhead,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Scheduling {
    node_selector: Labels,
    #[serde(deserialize_with = "list")]
    tolerations: Vec<Toleration>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Overhead {
    pod_fixed: ResourceList,
}

impl From<RuntimeClassObject> for RuntimeClass {
    fn from(RuntimeClassObject { metadata, scheduling, overhead }: RuntimeClassObject) -> Self {
        Self { name: metadata.name, scheduling, overhead: overhead.pod_fixed }
    }
}
