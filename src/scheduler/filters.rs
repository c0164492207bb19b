//! The filters that depend on other pods, in the scheduler's order.

use std::collections::BTreeSet;
use std::iter;

use super::cluster::{Cluster, PodView};
use super::inter_pod_affinity::InterPodAffinity;
use super::node_info::NodeInfo;
use super::ports::HostPort;
use super::rejection::Rejection;
use super::resources::{NodeResources, PODS};
use super::spread::PodTopologySpread;
use super::volumes::Volumes;
use crate::placement::Quantity;
use crate::state::snapshot::SnapshotPod;

/// What the filters work out once for a pod, before they look at any node. They stay valid while
/// the pod's replicas join the cluster.
pub(super) struct Filters<'a> {
    ports: Vec<HostPort<'a>>,
    /// What the pod requests. Empty requests turn that filter off.
    pub requests: NodeResources,
    pub volumes: Volumes<'a>,
    pub spread: Vec<PodTopologySpread<'a>>,
    pub affinity: InterPodAffinity<'a>,
    /// The pods that this one replaces, sorted by node.
    replaced: Vec<(usize, &'a SnapshotPod)>,
}

impl<'a> Filters<'a> {
    /// With no requests and no volumes, which differ between replicas and are set by the caller.
    pub fn new(view: PodView<'_, 'a>) -> Self {
        // Only the kubelet checks a pod that names its node, and it knows nothing of other nodes.
        let scheduled = view.pod.spec.node_name.is_empty();
        let replaced = view.replaced.iter().filter_map(|&id| view.cluster.pods.get(id));
        let mut replaced: Vec<_> = replaced.map(|bound| (bound.node, bound.pod)).collect();
        replaced.sort_by_key(|&(node, _)| node);
        Self {
            ports: HostPort::all_of(&view.pod.spec).collect(),
            requests: NodeResources::default(),
            volumes: Volumes::default(),
            spread: if scheduled { PodTopologySpread::all(view) } else { Vec::new() },
            affinity: if scheduled { InterPodAffinity::new(view) } else { Default::default() },
            replaced,
        }
    }

    fn replaced_on(&self, node: &NodeInfo) -> impl Iterator<Item = &'a SnapshotPod> {
        let start = self.replaced.partition_point(|&(at, _)| at < node.index);
        let rest = self.replaced.iter().skip(start);
        rest.take_while(|&&(at, _)| at == node.index).map(|&(_, pod)| pod)
    }

    /// Whether the node would take the pod. No pod may count as replaced.
    pub fn pass(&self, cluster: &Cluster, node: &NodeInfo) -> bool {
        // Full nodes are the usual reason, and the quickest to see.
        self.requests.shortages(&node.allocatable, &node.requested).next().is_none()
            && self.rejections(cluster, node).next().is_none()
    }

    pub fn rejections<'r>(
        &'r self,
        cluster: &'r Cluster,
        node: &'r NodeInfo,
    ) -> impl Iterator<Item = Rejection<'r>> {
        let ports = self.ports.iter().filter_map(move |&port| {
            let is_replaced = |holder| self.replaced_on(node).any(|pod| std::ptr::eq(pod, holder));
            let mut held = node.ports.iter().copied();
            let (_, holder) =
                held.find(|&(held, by)| held.clashes_with(port) && !is_replaced(by))?;
            Some(Rejection::Port { port, holder })
        });
        let this: &'r Filters<'r> = self;
        ports
            .chain(iter::once_with(move || this.resource_rejections(node)).flatten())
            .chain(this.label_rejections(cluster, node))
    }

    /// The filters that read the node's labels, which also hold for a node that does not exist yet.
    pub fn label_rejections<'r>(
        &'r self,
        cluster: &'r Cluster,
        node: &'r NodeInfo,
    ) -> impl Iterator<Item = Rejection<'r>> {
        let this: &'r Filters<'r> = self;
        (this.volumes.rejections(node))
            .chain(this.spread.iter().filter_map(move |spread| spread.rejection(cluster, node)))
            .chain(this.affinity.affinity_rejections(node))
            .chain(this.affinity.anti_affinity_rejections(cluster, node))
    }

    /// The labels that [`Self::label_rejections`] reads. With none, it rejects no node.
    pub fn label_keys(&self) -> BTreeSet<&'a str> {
        let spread = self.spread.iter().map(|spread| spread.constraint.topology_key.as_str());
        self.volumes.label_keys().chain(spread).chain(self.affinity.topology_keys()).collect()
    }

    fn resource_rejections(&self, node: &NodeInfo) -> Vec<Rejection<'_>> {
        let mut requested = std::borrow::Cow::Borrowed(&node.requested);
        self.replaced_on(node).for_each(|pod| requested.to_mut().add_pods(&pod.requests, -1));
        let rejection = |(name, needs, left)| match (name, Quantity(node.allocatable.get(name))) {
            (PODS, limit) => Rejection::PodCount { limit: limit.units() },
            (name, allocatable) => Rejection::Resource { name, needs, left, allocatable },
        };
        self.requests.shortages(&node.allocatable, &requested).map(rejection).collect()
    }
}
