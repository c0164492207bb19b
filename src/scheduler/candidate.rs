//! One pod, ready to be tried on any node.

use std::iter;

use super::cluster::View;
use super::neighbours::Neighbours;
use super::room::Room;
use super::spread::Spread;
use super::volumes::Volumes;
use super::{Blocker, Caveat, HostPort, Rejection, node};
use crate::placement::{Effect, PreferredSchedulingTerm, ResourceList, Taint};
use crate::state::snapshot::SnapshotNode;

pub struct Candidate<'a> {
    pub(super) view: View<'a>,
    ports: Vec<HostPort<'a>>,
    room: Room<'a>,
    volumes: Volumes<'a>,
    spreads: Vec<Spread<'a>>,
    neighbours: Neighbours<'a>,
}

impl<'a> Candidate<'a> {
    pub(super) fn new(view: View<'a>) -> Self {
        // The kubelet, which alone judges a pod that names its node, knows nothing of other nodes' pods.
        let scheduled = view.pod.spec.node_name.is_empty();
        Self {
            view,
            ports: HostPort::all_of(&view.pod.spec).collect(),
            room: Room::new(view),
            volumes: Volumes::new(view),
            spreads: if scheduled { Spread::all(view) } else { Vec::new() },
            neighbours: if scheduled { Neighbours::new(view) } else { Neighbours::default() },
        }
    }

    /// Whether the scheduler could bind the pod to this node, once any gates are lifted.
    pub fn fits(&self, node: usize) -> bool {
        self.volumes.blockers.is_empty()
            && self.node(node).is_some()
            && self.rejections(node).next().is_none()
    }

    /// What stops the pod whatever the node. The scheduler reports the first.
    pub fn blockers(&self) -> impl Iterator<Item = Blocker<'a>> {
        let spec = &self.view.pod.spec;
        let conflict = node::named_nodes(spec).is_some_and(|names| names.is_empty());
        (spec.scheduling_gates.iter().map(|gate| Blocker::Gate(&gate.name)))
            .chain(conflict.then_some(Blocker::ConflictingNames))
            .chain(self.volumes.blockers.iter().copied())
    }

    /// Everything else that keeps the pod off this node, worked out lazily. The scheduler stops at
    /// the first filter that objects.
    pub fn rejections(&self, at: usize) -> impl Iterator<Item = Rejection<'_>> {
        self.node(at).into_iter().flat_map(move |node| {
            let taken = move |&port| {
                Some(Rejection::Port { port, holder: self.view.port_holder(at, port)? })
            };
            let others = move || {
                (self.ports.iter().filter_map(taken))
                    .chain(self.room.rejections(at, node))
                    .chain(self.volumes.rejections(node).map(shorten))
                    .chain(
                        self.spreads
                            .iter()
                            .filter_map(|spread| spread.rejection(node))
                            .map(shorten),
                    )
                    .chain(self.neighbours.rejections(node).map(shorten))
            };
            node::rejections(&self.view.pod.spec, node).chain(iter::once_with(others).flatten())
        })
    }

    /// What the pod uses that is not modelled, and may keep it off a node that is said to fit.
    pub fn caveats(&self) -> impl Iterator<Item = Caveat<'a>> {
        let spec = &self.view.pod.spec;
        let other = !spec.placement.uses_default_scheduler();
        (other.then_some(Caveat::OtherScheduler(&spec.placement.scheduler_name)).into_iter())
            .chain(spec.resource_claims.iter().map(|claim| Caveat::ResourceClaim(&claim.name)))
            .chain(self.volumes.caveats.iter().copied())
    }

    /// What is not modelled, and may get the pod onto a node that is said not to fit.
    pub fn preemption(&self) -> Option<Caveat<'a>> {
        let class = &self.view.pod.spec.priority_class_name;
        (!class.is_empty()).then_some(Caveat::Preemption { class })
    }

    /// Those above zero.
    pub fn requests(&self) -> &ResourceList {
        self.room.requests()
    }

    /// The node's `PreferNoSchedule` taints that the pod does not tolerate.
    pub fn discouragements(&self, at: usize) -> impl Iterator<Item = &'a Taint> {
        let spec = &self.view.pod.spec;
        let taints = self.node(at).into_iter().flat_map(|node| node::untolerated(spec, node));
        taints.filter(|taint| taint.effect == Effect::PreferNoSchedule)
    }

    /// The pod's preferred node terms that the node meets.
    pub fn preferences(&self, at: usize) -> impl Iterator<Item = &'a PreferredSchedulingTerm> {
        let node = self.node(at);
        let preferred = self.view.pod.spec.placement.preferred().iter();
        preferred.filter(move |term| {
            node.is_some_and(|node| term.preference.matches(&node.name, &node.labels))
        })
    }

    fn node(&self, at: usize) -> Option<&'a SnapshotNode> {
        self.view.cluster.snapshot.nodes.get(at)
    }
}

/// Chained iterators must agree on their items' lifetime.
fn shorten<'short, 'long: 'short>(rejection: Rejection<'long>) -> Rejection<'short> {
    rejection
}
