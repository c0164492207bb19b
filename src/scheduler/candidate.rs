//! One pod, ready to be tried on any node.

use std::collections::BTreeSet;
use std::iter;

use super::cluster::{Cluster, PodView};
use super::filters::Filters;
use super::node_info::NodeInfo;
use super::node_rules;
use super::pod_index::PodId;
use super::rejection::{Blocker, Caveat, Rejection};
use super::resources::NodeResources;
use super::volumes::Volumes;
use crate::placement::{Effect, Labels, Pod, PreferredSchedulingTerm, Taint};
use crate::workload::Workload;

/// The pods of the candidate's own namespace that count as gone, because it replaces them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Without<'a> {
    /// It replaces the pod of this name, if there is one.
    Pod(&'a str),
    /// It replaces every pod of this workload.
    Workload(Workload<'a>),
}

/// A pod that is waiting for a node, with all the work done that is the same for every node.
pub struct Candidate<'a> {
    pub cluster: &'a Cluster<'a>,
    pub pod: &'a Pod,
    pub(super) filters: Filters<'a>,
    /// The pods that count as gone, in order.
    pub(super) replaced: Vec<PodId>,
}

impl Cluster<'_> {
    /// Prepares a pod to be tried on this cluster's nodes. The pod must name its namespace.
    pub fn candidate<'a>(&'a self, pod: &'a Pod, without: Without) -> Candidate<'a> {
        let namespace = &pod.metadata.namespace;
        let replaced = match without {
            Without::Pod(name) => {
                Vec::from_iter(self.snapshot.pod(namespace, name).and_then(|pod| self.id_of(pod)))
            }
            Without::Workload(workload) => self.pods.of_workload(namespace, workload),
        };
        self.candidate_replacing(pod, replaced)
    }

    pub(super) fn candidate_replacing<'a>(
        &'a self,
        pod: &'a Pod,
        replaced: Vec<PodId>,
    ) -> Candidate<'a> {
        let view = PodView { cluster: self, pod, replaced: &replaced };
        let mut filters = Filters::new(view);
        filters.requests = NodeResources::of_pod(&pod.spec.effective_requests());
        filters.volumes = Volumes::new(view, pod.spec.volumes.iter());
        Candidate { cluster: self, pod, filters, replaced }
    }
}

impl<'a> Candidate<'a> {
    /// Whether the scheduler could bind the pod to this node, once any gates are lifted.
    pub fn fits(&self, node: &NodeInfo) -> bool {
        self.filters.volumes.blockers.is_empty() && self.rejections(node).next().is_none()
    }

    /// What stops the pod on every node. The scheduler reports only the first.
    pub fn blockers(&self) -> impl Iterator<Item = Blocker<'a>> {
        let spec = &self.pod.spec;
        let conflict = node_rules::named_nodes(spec).is_some_and(|names| names.is_empty());
        (spec.scheduling_gates.iter().map(|gate| Blocker::Gate(&gate.name)))
            .chain(conflict.then_some(Blocker::ConflictingNames))
            .chain(self.filters.volumes.blockers.iter().copied())
    }

    /// Everything else that keeps the pod off this node, worked out lazily. The scheduler stops at
    /// the first filter that objects.
    pub fn rejections<'r>(&'r self, node: &'r NodeInfo) -> impl Iterator<Item = Rejection<'r>> {
        let others = iter::once_with(move || self.filters.rejections(self.cluster, node));
        node_rules::rejections(&self.pod.spec, node).chain(others.flatten())
    }

    /// The nodes on which the scheduler runs its filters: all, unless the node affinity names some.
    pub fn filtered_nodes(&self) -> impl Iterator<Item = &'a NodeInfo<'a>> {
        let named = node_rules::named_nodes(&self.pod.spec).map(BTreeSet::from_iter);
        let nodes = self.cluster.nodes().iter();
        nodes.filter(move |node| named.as_ref().is_none_or(|names| names.contains(&node.name)))
    }

    /// The rejections that the scheduler reports for this node. The resource and volume binding
    /// filters give all of theirs, and the others only their first.
    pub fn reported_rejections<'r>(&'r self, node: &'r NodeInfo) -> Vec<Rejection<'r>> {
        use Rejection::{NoVolume, PodCount, Resource, VolumeAffinity};
        let mut all = self.rejections(node);
        let Some(first) = all.next() else { return Vec::new() };
        let more = all.take_while(|next| match first {
            PodCount { .. } | Resource { .. } => matches!(next, Resource { .. }),
            VolumeAffinity { .. } => matches!(next, VolumeAffinity { .. } | NoVolume { .. }),
            _ => false,
        });
        iter::once(first).chain(more).collect()
    }

    /// What the pod uses that is not modelled, and that may keep it off a node that seems to fit.
    pub fn caveats(&self) -> impl Iterator<Item = Caveat<'a>> {
        let spec = &self.pod.spec;
        let other = !spec.placement.uses_default_scheduler();
        let classes = self.cluster.snapshot.device_classes.iter();
        let devices = classes.filter(|class| {
            class.resources().any(|name| spec.requested_resources().any(|own| *own == name))
        });
        (other.then_some(Caveat::OtherScheduler(&spec.placement.scheduler_name)).into_iter())
            .chain(spec.resource_claims.iter().map(|claim| Caveat::ResourceClaim(&claim.name)))
            .chain(devices.map(|class| Caveat::DeviceClass(class.name())))
            .chain(self.filters.volumes.caveats.iter().copied())
    }

    /// Set if the pod's priority is not known, so that preemption may get it a node that seems full.
    pub fn preemption(&self) -> Option<Caveat<'a>> {
        let class = &self.pod.spec.priority_class_name;
        (!class.is_empty() && self.pod.spec.priority.is_none())
            .then_some(Caveat::Preemption { class })
    }

    /// The node's `PreferNoSchedule` taints that the pod does not tolerate.
    pub fn discouragements(&self, node: &NodeInfo<'a>) -> impl Iterator<Item = &'a Taint> {
        let taints = node_rules::untolerated(&self.pod.spec, node.node);
        taints.filter(|taint| taint.effect == Effect::PreferNoSchedule)
    }

    /// The pod's preferred node affinity terms that the node meets.
    pub fn preferences(
        &self,
        node: &NodeInfo,
    ) -> impl Iterator<Item = &'a PreferredSchedulingTerm> {
        let preferred = self.pod.spec.placement.preferred().iter();
        preferred.filter(|term| node_rules::meets_term(node, &term.preference, &Labels::new()))
    }
}
