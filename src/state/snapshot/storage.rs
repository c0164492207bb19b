//! Claims, volumes and storage classes, as far as they tie a pod to nodes.

use serde::Deserialize;

use super::lenient::{lenient, or_default_namespace};
use crate::placement::{
    LabelSelector, Labels, Metadata, NodeSelector, NodeSelectorTerm, Operator, OwnerReference,
    Quantity, Requirement, ResourceList, Resources, Text,
};
use crate::state::shell::Shell;

const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

/// A PersistentVolumeClaim.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "StorageObject")]
pub struct VolumeClaim {
    pub namespace: Text,
    pub name: Text,
    pub controller: Option<OwnerReference>,
    /// Empty until a volume is chosen.
    pub volume_name: Text,
    /// Whether the volume controller has finished binding it.
    pub bind_completed: bool,
    /// The node for which a volume is being provisioned.
    pub selected_node: Option<Text>,
    pub storage_class: Text,
    pub access_modes: Vec<Text>,
    pub volume_mode: Option<Text>,
    pub selector: Option<LabelSelector>,
    pub storage: Quantity,
    pub phase: Text,
    pub terminating: bool,
}

impl VolumeClaim {
    /// Its namespace and name.
    pub fn key(&self) -> (&str, &str) {
        (&self.namespace, &self.name)
    }
}

/// A PersistentVolume.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "StorageObject")]
pub struct PersistentVolume {
    pub name: Text,
    pub labels: Labels,
    pub node_affinity: Option<NodeSelector>,
    /// The namespace and name of the claim that it is bound to or kept for.
    pub claim: Option<(Text, Text)>,
    pub storage_class: Text,
    pub access_modes: Vec<Text>,
    pub volume_mode: Option<Text>,
    pub storage: Quantity,
    pub phase: Text,
    pub terminating: bool,
}

/// A StorageClass.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "ClassObject")]
pub struct StorageClass {
    pub name: Text,
    pub provisioner: Text,
    /// Whether its claims are bound only once a pod has a node.
    pub waits_for_consumer: bool,
    /// The nodes for which it can make volumes, if not all.
    pub allowed_topologies: Option<NodeSelector>,
}

/// A claim or a volume.
type StorageObject = Shell<Metadata, StorageSpec, StorageStatus>;

lenient! {
    struct StorageSpec {
        volume_name: Text,
        storage_class_name: Option<Text>,
        access_modes: Vec<Text>,
        volume_mode: Option<Text>,
        selector: Option<LabelSelector>,
        resources: Resources,
        capacity: ResourceList,
        claim_ref: Option<Metadata>,
        node_affinity: VolumeAffinity,
    }

    struct VolumeAffinity {
        required: Option<NodeSelector>,
    }

    struct StorageStatus {
        phase: Text,
    }
}

impl StorageObject {
    /// The old annotation wins over the field.
    fn storage_class(&self) -> Text {
        let annotated = self.metadata.annotations.get(CLASS_ANNOTATION);
        annotated.or(self.spec.storage_class_name.as_ref()).cloned().unwrap_or_default()
    }
}

impl From<StorageObject> for VolumeClaim {
    fn from(object: StorageObject) -> Self {
        let storage_class = object.storage_class();
        let StorageObject { metadata, spec, status } = object;
        Self {
            controller: metadata.controller().cloned(),
            bind_completed: metadata.annotations.contains_key("pv.kubernetes.io/bind-completed"),
            selected_node: metadata.annotations.get("volume.kubernetes.io/selected-node").cloned(),
            terminating: metadata.deletion_timestamp.is_some(),
            namespace: or_default_namespace(metadata.namespace),
            name: metadata.name,
            volume_name: spec.volume_name,
            storage_class,
            access_modes: spec.access_modes,
            volume_mode: spec.volume_mode,
            selector: spec.selector,
            storage: spec.resources.requests.get("storage").copied().unwrap_or_default(),
            phase: status.phase,
        }
    }
}

impl From<StorageObject> for PersistentVolume {
    fn from(object: StorageObject) -> Self {
        let storage_class = object.storage_class();
        let StorageObject { metadata, spec, status } = object;
        Self {
            terminating: metadata.deletion_timestamp.is_some(),
            name: metadata.name,
            labels: metadata.labels,
            node_affinity: spec.node_affinity.required,
            claim: spec.claim_ref.map(|claim| (claim.namespace, claim.name)),
            storage_class,
            access_modes: spec.access_modes,
            volume_mode: spec.volume_mode,
            storage: spec.capacity.get("storage").copied().unwrap_or_default(),
            phase: status.phase,
        }
    }
}

lenient! {
    struct ClassObject {
        metadata: Metadata,
        provisioner: Text,
        volume_binding_mode: Option<Text>,
        allowed_topologies: Vec<Topology>,
    }

    struct Topology {
        /// These have no operator, and mean `In`.
        match_label_expressions: Vec<Requirement>,
    }
}

impl From<ClassObject> for StorageClass {
    fn from(object: ClassObject) -> Self {
        let term = |topology: Topology| {
            let listed = |r: Requirement| Requirement { operator: Operator::In, ..r };
            NodeSelectorTerm::of(topology.match_label_expressions.into_iter().map(listed))
        };
        let terms: Vec<NodeSelectorTerm> =
            object.allowed_topologies.into_iter().map(term).collect();
        Self {
            name: object.metadata.name,
            provisioner: object.provisioner,
            waits_for_consumer: object.volume_binding_mode.as_deref()
                == Some("WaitForFirstConsumer"),
            allowed_topologies: (!terms.is_empty())
                .then_some(NodeSelector { node_selector_terms: terms }),
        }
    }
}
