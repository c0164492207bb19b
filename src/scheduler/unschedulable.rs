//! Why a pod fits no node at all, summed up over the nodes that it asks for.

use super::cause::Cause;
use super::cluster::Cluster;
use super::filters::Filters;
use super::node_index::NodeSet;
use super::node_info::NodeInfo;
use super::node_rules;
use super::resources::PODS;
use crate::placement::{Labels, NodeSelector, PodSpec, Quantity, Text};

/// How many of the nodes are asked why they reject the pod.
const SAMPLE: usize = 24;

/// Why a pod would fit on no node, even if no other pod competed with it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unschedulable {
    /// Its `nodeName` names a node that the cluster does not have.
    NoSuchNode(Text),
    /// No node meets its node selector and required node affinity.
    NoNodeSelected { selector: Labels, affinity: Option<NodeSelector> },
    /// It requests more of a resource than the largest node that it selects has.
    TooLarge { resource: Text, needs: Quantity, largest: Quantity },
    /// It selects this many nodes, and each rejects it. The causes are those of a sample of them.
    Rejected { nodes: usize, causes: Vec<Cause> },
}

impl Unschedulable {
    /// For a pod that passes the filters on none of the `usable` nodes.
    pub(super) fn new(
        cluster: &Cluster,
        spec: &PodSpec,
        filters: &Filters,
        usable: &NodeSet,
    ) -> Self {
        if !spec.node_name.is_empty() && cluster.node(&spec.node_name).is_none() {
            return Self::NoSuchNode(spec.node_name.clone());
        }
        let selected = match usable.len() {
            0 => cluster.node_index().selected(cluster.nodes(), spec),
            _ => usable.clone(),
        };
        let nodes: Vec<&NodeInfo> =
            selected.iter().filter_map(|at| cluster.nodes().get(at)).collect();
        if nodes.is_empty() {
            let selector = spec.placement.node_selector.clone();
            return Self::NoNodeSelected { selector, affinity: spec.placement.required().cloned() };
        }
        for (name, needs) in filters.requests.iter().filter(|&(name, _)| name != PODS) {
            let sizes = nodes.iter().map(|node| node.allocatable.get(name));
            if sizes.clone().all(|size| size < needs)
                && let Some(largest @ 1..) = sizes.max()
            {
                let (needs, largest) = (Quantity(needs), Quantity(largest));
                return Self::TooLarge { resource: name.into(), needs, largest };
            }
        }
        Self::Rejected { nodes: nodes.len(), causes: sample_causes(cluster, spec, filters, &nodes) }
    }
}

/// Why a sample of these nodes reject the pod, with each cause once.
pub(super) fn sample_causes(
    cluster: &Cluster,
    spec: &PodSpec,
    filters: &Filters,
    nodes: &[&NodeInfo],
) -> Vec<Cause> {
    let mut causes = Vec::new();
    for node in nodes.iter().step_by(nodes.len().div_ceil(SAMPLE).max(1)) {
        let all = node_rules::rejections(spec, node).chain(filters.rejections(cluster, node));
        // A lack of room is the easiest to mend, so any other cause says more.
        let is_room = |cause: &Cause| matches!(cause, Cause::Resource { .. } | Cause::PodCount);
        let cause = all.map(|rejection| rejection.cause(node)).min_by_key(is_room);
        causes.extend(cause.filter(|cause| !causes.contains(cause)));
    }
    causes
}
