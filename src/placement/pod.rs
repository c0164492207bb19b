//! The pod as usher reads it: what policies match on, what they change, and what the scheduler filters by.

use serde::Deserialize;

use super::volume::TypedVolume;
use super::wire::{is_true, list, or_default};
use super::{
    Affinity, Labels, NodeSelectorTerm, Placement, ResourceList, Resources, Text, Toleration,
    TopologySpreadConstraint, Volume, VolumeTypes,
};

/// A pod or a pod template, with only the fields that usher reads.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Pod {
    #[serde(deserialize_with = "or_default")]
    pub metadata: Metadata,
    #[serde(deserialize_with = "or_default")]
    pub spec: PodSpec,
    #[serde(deserialize_with = "or_default")]
    pub status: PodStatus,
}

/// A pod that has nothing but this placement.
impl From<Placement> for Pod {
    fn from(placement: Placement) -> Self {
        Self { spec: PodSpec { placement, ..PodSpec::default() }, ..Self::default() }
    }
}

/// An object's `metadata`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    #[serde(deserialize_with = "or_default")]
    pub name: Text,
    #[serde(deserialize_with = "or_default")]
    pub generate_name: Text,
    #[serde(deserialize_with = "or_default")]
    pub namespace: Text,
    pub labels: Labels,
    pub annotations: Labels,
    #[serde(deserialize_with = "list")]
    pub owner_references: Vec<OwnerReference>,
    pub deletion_timestamp: Option<Text>,
    /// Whether it was read rather than absent or null, which a patch must know.
    #[serde(skip, default = "yes")]
    pub written: bool,
}

fn yes() -> bool {
    true
}

impl Metadata {
    /// The owner that manages the object, if it has one.
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }
}

/// An entry of `metadata.ownerReferences`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    #[serde(deserialize_with = "or_default")]
    pub api_version: Text,
    #[serde(deserialize_with = "or_default")]
    pub kind: Text,
    #[serde(deserialize_with = "or_default")]
    pub name: Text,
    #[serde(deserialize_with = "or_default")]
    pub controller: bool,
}

/// A pod's `status`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    #[serde(deserialize_with = "or_default")]
    pub phase: Text,
}

/// A pod's `spec`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "FlatSpec")]
pub struct PodSpec {
    pub placement: Placement,
    pub containers: Vec<Container>,
    pub init_containers: Vec<Container>,
    pub resources: Option<Box<Resources>>,
    pub overhead: ResourceList,
    pub node_name: Text,
    pub service_account_name: Text,
    pub priority_class_name: Text,
    /// The API server fills this in from the PriorityClass, so a template has none.
    pub priority: Option<i64>,
    pub preemption_policy: Text,
    /// Whether its author named no PriorityClass, so that the API server or a webhook gave it this one.
    pub is_class_defaulted: bool,
    pub runtime_class_name: Text,
    pub host_network: bool,
    /// Whether its `restartPolicy` is `Never` or `OnFailure`.
    pub runs_to_completion: bool,
    /// The name of its operating system, if it gives one.
    pub os: Text,
    /// Only those that use a claim.
    pub volumes: Vec<Volume>,
    /// The types of all its volumes.
    pub volume_types: VolumeTypes,
    pub scheduling_gates: Vec<Named>,
    pub resource_claims: Vec<Named>,
    /// Whether it was read rather than absent or null, which a patch must know.
    pub written: bool,
}

impl PodSpec {
    /// The containers, and then the init containers.
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> + Clone {
        self.containers.iter().chain(&self.init_containers)
    }

    /// The nodes that the pod names, by `nodeName` or in `matchFields`.
    pub fn pins(&self) -> impl Iterator<Item = &Text> {
        let named = Some(&self.node_name).filter(|name| !name.is_empty());
        named.into_iter().chain(
            self.placement.terms().unwrap_or_default().iter().filter_map(NodeSelectorTerm::pin),
        )
    }
}

/// The spec as it is written. `#[serde(flatten)]` would buffer every field that usher skips.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a pod spec")]
struct FlatSpec {
    #[serde(deserialize_with = "list")]
    tolerations: Vec<Toleration>,
    node_selector: Labels,
    affinity: Option<Box<Affinity>>,
    #[serde(deserialize_with = "list")]
    topology_spread_constraints: Vec<TopologySpreadConstraint>,
    scheduler_name: Option<Text>,
    #[serde(deserialize_with = "list")]
    containers: Vec<Container>,
    #[serde(deserialize_with = "list")]
    init_containers: Vec<Container>,
    resources: Option<Box<Resources>>,
    overhead: ResourceList,
    node_name: Option<Text>,
    service_account_name: Option<Text>,
    service_account: Option<Text>,
    priority_class_name: Option<Text>,
    priority: Option<super::Quantity>,
    preemption_policy: Option<Text>,
    runtime_class_name: Option<Text>,
    host_network: Option<bool>,
    restart_policy: Option<Text>,
    os: Option<Named>,
    #[serde(deserialize_with = "list")]
    volumes: Vec<TypedVolume>,
    #[serde(deserialize_with = "list")]
    scheduling_gates: Vec<Named>,
    #[serde(deserialize_with = "list")]
    resource_claims: Vec<Named>,
}

impl From<FlatSpec> for PodSpec {
    fn from(flat: FlatSpec) -> Self {
        let (mut volumes, mut volume_types) = (Vec::new(), VolumeTypes::default());
        for TypedVolume(volume, types) in flat.volumes {
            volume_types = volume_types.union(types);
            if volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some() {
                volumes.push(volume);
            }
        }
        volumes.shrink_to_fit();
        let account =
            flat.service_account_name.filter(|name| !name.is_empty()).or(flat.service_account);
        Self {
            placement: Placement {
                tolerations: flat.tolerations,
                node_selector: flat.node_selector,
                affinity: flat.affinity,
                topology_spread_constraints: flat.topology_spread_constraints,
                scheduler_name: flat.scheduler_name.unwrap_or_default(),
            },
            containers: flat.containers,
            init_containers: flat.init_containers,
            resources: flat.resources,
            overhead: flat.overhead,
            node_name: flat.node_name.unwrap_or_default(),
            service_account_name: account.unwrap_or_default(),
            priority_class_name: flat.priority_class_name.unwrap_or_default(),
            priority: flat.priority.map(|priority| priority.millis() / 1000),
            preemption_policy: flat.preemption_policy.unwrap_or_default(),
            is_class_defaulted: false,
            runtime_class_name: flat.runtime_class_name.unwrap_or_default(),
            host_network: flat.host_network.unwrap_or_default(),
            runs_to_completion: matches!(
                flat.restart_policy.as_deref(),
                Some("Never" | "OnFailure")
            ),
            os: flat.os.unwrap_or_default().name,
            volumes,
            volume_types,
            scheduling_gates: flat.scheduling_gates,
            resource_claims: flat.resource_claims,
            written: true,
        }
    }
}

/// A container or an init container.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    #[serde(deserialize_with = "or_default")]
    pub name: Text,
    #[serde(deserialize_with = "or_default")]
    pub image: Text,
    #[serde(deserialize_with = "or_default")]
    pub resources: Resources,
    #[serde(deserialize_with = "or_default")]
    pub restart_policy: Text,
    #[serde(deserialize_with = "list")]
    pub ports: Vec<ContainerPort>,
    #[serde(deserialize_with = "or_default")]
    pub security_context: SecurityContext,
}

/// A container's `securityContext`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct SecurityContext {
    #[serde(deserialize_with = "is_true")]
    pub privileged: bool,
}

impl Container {
    /// For an init container: whether it keeps running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

/// A port of a container.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerPort {
    #[serde(deserialize_with = "port")]
    pub container_port: i64,
    #[serde(deserialize_with = "port")]
    pub host_port: i64,
    #[serde(deserialize_with = "or_default", rename = "hostIP")]
    pub host_ip: Text,
    #[serde(deserialize_with = "or_default")]
    pub protocol: Text,
}

/// A manifest may hold a placeholder here, which must not stop its pod from being placed.
fn port<'de, D: serde::Deserializer<'de>>(from: D) -> Result<i64, D::Error> {
    Ok(or_default::<D, super::Quantity>(from)?.units())
}

/// Any object or list entry of which only the name is read.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Named {
    #[serde(deserialize_with = "or_default")]
    pub name: Text,
}
