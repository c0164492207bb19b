//! Every node's verdict, and the same in groups, so that thousands of nodes fit on a screen.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::Serialize;

use super::{AdmittedTarget, RuleOrigin};
use crate::placement::{PreferredSchedulingTerm, Taint};
use crate::scheduler::{Candidate, Cause, NodeInfo, Rejection, unmet_requirements};
use crate::state::Node;

/// Tries the pod on nodes, and traces each rejection to the policies behind it.
#[derive(Clone, Copy)]
pub struct NodeTrial<'a> {
    pub(super) admitted: &'a AdmittedTarget<'a>,
    pub candidate: &'a Candidate<'a>,
}

/// What one node has against the pod, blockers aside.
pub struct NodeVerdict<'a> {
    pub node: &'a Node,
    /// All of them, although the scheduler stops at the first.
    pub rejections: Vec<(Rejection<'a>, RuleOrigin)>,
    /// Empty unless there is no rejection.
    pub preferences: Preferences<'a>,
}

/// What sways the scheduler for or against a node that fits.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Preferences<'a> {
    /// The pod's preferred node affinity terms that the node meets.
    pub terms: Vec<&'a PreferredSchedulingTerm>,
    /// The node's `PreferNoSchedule` taints that the pod does not tolerate.
    pub taints: Vec<&'a Taint>,
}

/// Nodes that stop the pod at the same stage for the same causes, or that fit it equally well.
pub struct NodeGroup<'a> {
    pub stage: NodeStage,
    pub reasons: Vec<GroupReason<'a>>,
    pub preferences: Preferences<'a>,
    pub nodes: Vec<&'a str>,
}

/// One cause that the nodes of a group share.
pub struct GroupReason<'a> {
    pub cause: Cause,
    /// The cause in detail, as `node` gives it.
    pub rejection: Rejection<'a>,
    /// The node with the most left of a resource, or else the group's first.
    pub node: &'a Node,
    /// Whether the nodes differ in the details, such as which pod is in the way.
    pub varies: bool,
    pub origin: RuleOrigin,
}

/// How close a node comes to taking the pod, the closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum NodeStage {
    /// Nothing about the node is in the way.
    Open,
    /// The pod may use the node, but other pods or its own volumes are in the way.
    Occupied,
    /// The pod selects the node, but a taint or a cordon keeps it off.
    Closed,
    /// The node does not match the pod's `nodeSelector`, node affinity or `nodeName`.
    Unselected,
}

impl NodeStage {
    pub(super) fn of(rejection: Rejection) -> Self {
        use Rejection::{Cordoned, NodeAffinity, NodeName, Selector, Taint};
        match rejection {
            NodeName(_) | Selector { .. } | NodeAffinity(_) => Self::Unselected,
            Cordoned | Taint(_) => Self::Closed,
            _ => Self::Occupied,
        }
    }
}

impl<'a> NodeGroup<'a> {
    /// Each cause that these groups have, with one example of it and the number of nodes that have it.
    pub fn tally(groups: impl IntoIterator<Item = &'a Self>) -> Vec<(&'a GroupReason<'a>, usize)> {
        let (mut places, mut tally) = (HashMap::default(), Vec::new());
        for group in groups {
            for reason in &group.reasons {
                let place = *places.entry(&reason.cause).or_insert(tally.len());
                match tally.get_mut(place) {
                    Some((_, nodes)) => *nodes += group.nodes.len(),
                    None => tally.push((reason, group.nodes.len())),
                }
            }
        }
        tally
    }

    /// The policies behind any of the reasons.
    pub fn origin(&self) -> RuleOrigin {
        let mut all = RuleOrigin::default();
        self.reasons.iter().for_each(|reason| all.merge(reason.origin.clone()));
        all
    }
}

impl<'a> NodeTrial<'a> {
    /// The verdict of each node whose name is `wanted`.
    pub fn verdicts(self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = NodeVerdict<'a>> {
        self.candidate.cluster.nodes().iter().filter(move |node| wanted(&node.name)).map(
            move |node| {
                let traced = |rejection| (rejection, self.admitted.origin(rejection, node));
                let rejections: Vec<_> = self.candidate.rejections(node).map(traced).collect();
                let preferences = self.preferences(node, rejections.is_empty());
                NodeVerdict { node, rejections, preferences }
            },
        )
    }

    fn preferences(self, node: &'a NodeInfo<'a>, fits: bool) -> Preferences<'a> {
        Preferences {
            terms: self.candidate.preferences(node).filter(|_| fits).collect(),
            taints: self.candidate.discouragements(node).filter(|_| fits).collect(),
        }
    }

    pub(super) fn groups(self) -> Vec<NodeGroup<'a>> {
        let mut alike = HashMap::<_, NodeGroup>::default();
        for node in self.candidate.cluster.nodes() {
            let (stage, rejections) = decisive(self.candidate.rejections(node).collect());
            let causes: Vec<_> = rejections.iter().map(|rejection| rejection.cause(node)).collect();
            let preferences = self.preferences(node, rejections.is_empty());
            let new = || {
                let reasons = rejections.iter().map(|&rejection| {
                    let (cause, origin) = (rejection.cause(node), RuleOrigin::default());
                    GroupReason { cause, rejection, node, varies: false, origin }
                });
                NodeGroup {
                    stage,
                    reasons: reasons.collect(),
                    preferences: preferences.clone(),
                    nodes: Vec::new(),
                }
            };
            let group = alike.entry((causes, preferences.clone())).or_insert_with(new);
            for (shared, rejection) in group.reasons.iter_mut().zip(rejections) {
                shared.add(rejection, node, self.admitted.origin(rejection, node));
            }
            group.nodes.push(&node.name);
        }
        let mut groups: Vec<_> = alike.into_values().collect();
        groups.sort_by_key(|group| {
            (group.stage, Reverse(group.nodes.len()), group.nodes.first().copied())
        });
        groups
    }
}

/// A node's stage, and the rejections that belong to it. What else is wrong with a node that the pod
/// never selected would only split the groups.
fn decisive(mut rejections: Vec<Rejection>) -> (NodeStage, Vec<Rejection>) {
    let stage = rejections.iter().copied().map(NodeStage::of).max().unwrap_or(NodeStage::Open);
    // Two replicas with anti-affinity to each other would give the same reason from both sides.
    let avoided = rejections.iter().find_map(|rejection| match rejection {
        Rejection::PodAntiAffinity { other, .. } => Some(other.key()),
        _ => None,
    });
    rejections.retain(|&rejection| match rejection {
        Rejection::ExistingPodAntiAffinity { by, .. } if Some(by.key()) == avoided => false,
        _ => NodeStage::of(rejection) == stage,
    });
    if let Some(Rejection::NodeName(_)) = rejections.first() {
        rejections.truncate(1);
    }
    (stage, rejections)
}

impl<'a> GroupReason<'a> {
    /// Takes in one more node that has the same cause.
    fn add(&mut self, rejection: Rejection<'a>, node: &'a Node, origin: RuleOrigin) {
        use Rejection as R;
        let differ_in = |key: &str| self.node.labels.get(key) != node.labels.get(key);
        self.varies |= match (self.rejection, rejection) {
            (R::Taint(ours), R::Taint(theirs)) => ours != theirs,
            (R::Selector { key, .. } | R::VolumeZone { key, .. }, _) => differ_in(key),
            (R::Skew { constraint, .. }, _) => differ_in(&constraint.topology_key),
            (R::NodeAffinity(terms) | R::VolumeAffinity { terms, .. }, _) => {
                let unmet = unmet_requirements(terms, node);
                unmet != unmet_requirements(terms, self.node)
                    || unmet.iter().any(|r| differ_in(&r.key))
            }
            (R::PodCount { limit: ours }, R::PodCount { limit }) => ours != limit,
            (
                R::Resource { left: a, allocatable: b, .. },
                R::Resource { left, allocatable, .. },
            ) => (a, b) != (left, allocatable),
            (R::Port { holder: ours, .. }, R::Port { holder: theirs, .. })
            | (R::PodAntiAffinity { other: ours, .. }, R::PodAntiAffinity { other: theirs, .. })
            | (
                R::ExistingPodAntiAffinity { by: ours, .. },
                R::ExistingPodAntiAffinity { by: theirs, .. },
            ) => ours.key() != theirs.key(),
            _ => false,
        };
        self.origin.merge(origin);
        if let (R::Resource { left: most, .. }, R::Resource { left, .. }) =
            (self.rejection, rejection)
            && left > most
        {
            (self.rejection, self.node) = (rejection, node);
        }
    }
}
