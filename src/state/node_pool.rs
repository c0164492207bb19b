//! Karpenter's NodePools, which describe nodes that do not exist yet.

use serde::Deserialize;

use super::shell::Shell;
use super::snapshot::lenient::lenient;
use crate::placement::karpenter::Provider;
use crate::placement::{Labels, Metadata, Quantity, Requirement, ResourceList, Taint, Text};

/// The annotation that names a pool's autoscaler, where that is not Karpenter.
pub const AUTOSCALER_ANNOTATION: &str = "placement.usher/autoscaler";

/// A NodePool, with what decides whether it may launch a node for a pod.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "NodePoolObject")]
pub struct NodePool {
    pub name: Text,
    /// The labels that each of its nodes gets.
    pub labels: Labels,
    /// The values that its nodes may have for further labels. `minValues` is among the unknown fields.
    pub requirements: Vec<Requirement>,
    /// The taints of its nodes, without those that only last while a node starts.
    pub taints: Vec<Taint>,
    pub node_class: NodeClassRef,
    /// Karpenter tries the pool with the highest weight first.
    pub weight: i64,
    /// The most that its nodes may add up to. The resource `nodes` counts them.
    pub limits: ResourceList,
    /// What its nodes add up to, by its status. A pool from a file has none.
    pub resources: ResourceList,
    /// Whether it has `spec.replicas`, and so never grows for a pod.
    pub is_static: bool,
    /// Whether it is being deleted.
    pub is_terminating: bool,
    /// The message of its condition `Ready`, if it has that condition and it is not true.
    pub not_ready: Option<Text>,
    /// False if it describes the node group of another autoscaler.
    pub is_karpenters: bool,
}

/// A NodePool's reference to its cloud provider's settings.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct NodeClassRef {
    pub group: Text,
    pub kind: Text,
    pub name: Text,
}

impl NodePool {
    /// The cloud provider that launches its nodes.
    pub fn provider(&self) -> Provider<'_> {
        Provider(&self.node_class.group)
    }

    /// This pool as it would be if it were applied over `installed`, which keeps its status.
    pub(super) fn applied_over(&self, installed: &Self) -> Self {
        Self {
            resources: installed.resources.clone(),
            is_terminating: installed.is_terminating,
            not_ready: installed
                .not_ready
                .clone()
                .filter(|_| self.node_class == installed.node_class),
            ..self.clone()
        }
    }
}

type NodePoolObject = Shell<Metadata, NodePoolSpec, NodePoolStatus>;

lenient! {
    struct NodePoolSpec {
        template: Shell<Metadata, NodeClaimSpec, ()>,
        weight: i64,
        limits: ResourceList,
        replicas: Option<i64>,
    }

    struct NodeClaimSpec {
        requirements: Vec<Requirement>,
        taints: Vec<Taint>,
        node_class_ref: NodeClassRef,
    }

    struct NodePoolStatus {
        resources: ResourceList,
        nodes: Option<Quantity>,
        conditions: Vec<NodePoolCondition>,
    }

    struct NodePoolCondition {
        r#type: Text,
        status: Text,
        message: Text,
    }
}

impl From<NodePoolObject> for NodePool {
    fn from(Shell { metadata, spec, mut status }: NodePoolObject) -> Self {
        let ready = status.conditions.into_iter().find(|condition| condition.r#type == "Ready");
        if let Some(nodes) = status.nodes.filter(|_| !status.resources.contains_key("nodes")) {
            status.resources.insert("nodes".into(), nodes);
        }
        let autoscaler = metadata.annotations.value(AUTOSCALER_ANNOTATION);
        Self {
            is_karpenters: autoscaler.is_none_or(|name| name.eq_ignore_ascii_case("karpenter")),
            name: metadata.name,
            labels: spec.template.metadata.labels,
            requirements: spec.template.spec.requirements,
            taints: spec.template.spec.taints,
            node_class: spec.template.spec.node_class_ref,
            weight: spec.weight,
            limits: spec.limits,
            resources: status.resources,
            is_static: spec.replicas.is_some(),
            is_terminating: metadata.deletion_timestamp.is_some(),
            not_ready: ready.filter(|ready| ready.status != "True").map(|ready| ready.message),
        }
    }
}
