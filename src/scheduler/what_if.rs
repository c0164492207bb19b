//! Tries a pod in a cluster that is a little different: without some pods, or with one more node.

use super::candidate::Candidate;
use super::inter_pod_affinity::affinity_queries;
use super::node_info::{HOSTNAME, NodeInfo};
use super::ports::HostPort;
use super::rejection::Rejection;
use super::{node_rules, spread};
use crate::placement::{InclusionPolicy, Pod, Text};
use crate::state::Node;
use crate::state::snapshot::SnapshotPod;

/// Stands for a name or a label value that no node has. It is not a valid one itself.
const NEW: Text = Text::const_new("(new)");

impl<'a> Candidate<'a> {
    /// Tries `pod` in place of this one, with the pods in `gone` taken away as well.
    pub fn changed<'c>(&self, pod: &'c Pod, gone: &[&SnapshotPod]) -> Candidate<'c>
    where
        'a: 'c,
    {
        let gone = gone.iter().filter_map(|pod| self.cluster.id_of(pod));
        let mut replaced: Vec<_> = gone.chain(self.replaced.iter().copied()).collect();
        replaced.sort_unstable();
        replaced.dedup();
        self.cluster.candidate_replacing(pod, replaced)
    }

    /// The pods on a node, less those that this one replaces.
    pub fn pods_on(&self, node: &NodeInfo) -> impl Iterator<Item = &'a SnapshotPod> {
        let ids = self.cluster.residents().on(node.index).iter();
        let ids = ids.filter(|id| self.replaced.binary_search(id).is_err());
        ids.filter_map(|&id| Some(self.cluster.pods.get(id)?.pod))
    }

    /// The pods on a node that could run elsewhere, and that this pod's affinity does not ask for.
    pub fn movable_pods(&self, node: &NodeInfo) -> impl Iterator<Item = &'a SnapshotPod> {
        let (state, needed) = (&self.cluster.snapshot.state, affinity_queries(self.pod));
        self.pods_on(node).filter(move |pod| {
            let mut needed = needed.iter().flatten();
            !is_tied_to_its_node(pod)
                && !needed.any(|query| query.matches(state, &pod.namespace, &pod.labels))
        })
    }

    /// Every pod whose anti-affinity keeps this one off the node. A rejection names only the first.
    pub fn repelling_pods(&self, node: &NodeInfo) -> impl Iterator<Item = &'a SnapshotPod> {
        let ids = self.filters.affinity.repelling(node);
        ids.filter_map(|id| Some(self.cluster.pods.get(id)?.pod))
    }

    /// The nodes that the pod would fit once the scheduler had evicted their pods of lower priority.
    pub fn preemptible_nodes(&self) -> Vec<&'a NodeInfo<'a>> {
        let spec = &self.pod.spec;
        let may_preempt = spec.preemption_policy != "Never" && spec.node_name.is_empty();
        let is_above_some =
            |own: &i64| may_preempt && *own > self.cluster.residents().lowest_priority;
        let Some(own) = spec
            .priority
            .or(spec.priority_class_name.is_empty().then_some(0))
            .filter(is_above_some)
        else {
            return Vec::new();
        };
        let selected = self.cluster.nodes().iter();
        let selected = selected.filter(|node| node_rules::rejections(spec, node).next().is_none());
        let preemptible = selected.filter(|node| {
            let victims: Vec<_> = self.pods_on(node).filter(|pod| pod.priority() < own).collect();
            !victims.is_empty() && self.changed(self.pod, &victims).fits(node)
        });
        preemptible.collect()
    }

    /// Whether the pod would fit a new node like this one, which has only its DaemonSets' pods.
    pub fn fits_copy_of(&self, model: &NodeInfo) -> bool {
        let mut node = Node { name: NEW, ..model.node.clone() };
        // Storage drivers repeat a node's name in labels of their own.
        let names = [Some(&model.name), model.labels.get(HOSTNAME)];
        let own = node.labels.values_mut().filter(|value| names.contains(&Some(value)));
        own.for_each(|value| *value = NEW);
        let mut copy = NodeInfo::new(&node, &[], usize::MAX);
        copy.allocatable.clone_from(&model.allocatable);
        for pod in self.pods_on(model).filter(|pod| is_tied_to_its_node(pod)) {
            copy.requested.add_pods(&pod.requests, 1);
            copy.ports.extend(HostPort::all_of(&pod.spec).map(|port| (port, pod)));
        }
        self.fits(&copy)
    }

    /// Whether the pod would fit any new node that is large enough, that it selects, and that has
    /// the labels that its topology spread needs.
    pub fn fits_any_new_node(&self) -> bool {
        let placement = &self.pod.spec.placement;
        let spread = spread::enforced(self.pod);
        let keys = placement.constrained_keys().map(Text::as_str);
        let keys: Vec<_> = keys.chain(spread.map(|one| one.topology_key.as_str())).collect();
        let labels = keys.iter().chain([&HOSTNAME]).map(|&key| (key, NEW)).collect();
        let node = Node { name: NEW, labels, ..Node::default() };
        let info = NodeInfo::new(&node, &[], usize::MAX);
        // With its real labels, the node may share a domain with other nodes.
        let is_shared = |other: &NodeInfo| {
            let mut rejections = self.filters.label_rejections(self.cluster, other);
            rejections.any(|rejection| match rejection {
                Rejection::PodAntiAffinity { term, .. }
                | Rejection::ExistingPodAntiAffinity { term, .. } => {
                    term.topology_key != HOSTNAME && keys.contains(&term.topology_key.as_str())
                }
                Rejection::Skew { constraint, .. } => {
                    constraint.topology_key != HOSTNAME
                        && constraint.node_affinity_policy == InclusionPolicy::Ignore
                }
                _ => false,
            })
        };
        self.filters.label_rejections(self.cluster, &info).next().is_none()
            && !self.cluster.nodes().iter().any(is_shared)
    }
}

fn is_tied_to_its_node(pod: &SnapshotPod) -> bool {
    pod.workload().is_daemon_set() || pod.is_mirror()
}
