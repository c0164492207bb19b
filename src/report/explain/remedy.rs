//! The smallest sets of changes that would let a pod onto some node.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::mem::{Discriminant, discriminant};

use foldhash::HashMap;

use super::fix::FixEffort;
use super::{Fix, NodeStage, NodeTrial, RuleOrigin};
use crate::placement::logic::{Budget, Rule, satisfiable};
use crate::placement::{Pod, Text};
use crate::policy::PolicyId;
use crate::scheduler::{HOSTNAME, NodeInfo, Rejection};
use crate::workload::Workload;

/// How many remedies for existing nodes are offered at most.
const OFFERED: usize = 3;

/// Changes that together would let the pod onto any one of some nodes.
#[derive(Debug)]
pub struct Remedy {
    pub steps: Vec<RemedyStep>,
    /// Empty if the remedy is about no existing node.
    pub nodes: Vec<Text>,
}

/// One fix, and where to make it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RemedyStep {
    pub fix: Fix,
    /// The policies to edit in place of the pod, because they added the rule.
    pub policies: BTreeSet<PolicyId>,
}

/// The sum of some fixes' efforts, and the sum of their sizes.
type TotalEffort = (u64, u64);

impl Remedy {
    fn of(fix: Fix, nodes: Vec<Text>) -> Self {
        Self { steps: vec![RemedyStep { fix, policies: BTreeSet::new() }], nodes }
    }
}

impl NodeTrial<'_> {
    /// The remedies for a pod that fits nowhere, the smallest first.
    pub(super) fn remedies(&self) -> Vec<Remedy> {
        let pod = &*self.admitted.pod;
        if self.admitted.held_off_node().is_some() {
            let (namespace, name) =
                (pod.metadata.namespace.clone(), Workload::of(&pod.metadata).name.into());
            return vec![Remedy::of(Fix::RestartDaemonSet { namespace, name }, Vec::new())];
        }
        if self.candidate.blockers().next().is_some() {
            return self.for_existing_nodes();
        }
        let is_outdated = |new: &&Pod| new.spec.placement != pod.spec.placement;
        let is_stored = |_: &&Pod| self.admitted.target.admitted;
        let recreated = self.admitted.new_pod().filter(is_stored).filter(is_outdated);
        let recreated = recreated.and_then(|new| self.if_it_fits(Fix::RecreatePod, new));
        // By default, topology spread waits for domains that the pod's tolerations never let it fill.
        let honoring = pod.spec.placement.topology_spread_constraints.first().and_then(|_| {
            let mut pod = pod.clone();
            Fix::HonorTaints.widen(&mut pod);
            self.if_it_fits(Fix::HonorTaints, &pod)
        });
        let new_node = self.new_node().map(|fix| Remedy::of(fix, Vec::new()));
        let for_the_pod = recreated.into_iter().chain(honoring);
        for_the_pod.chain(self.for_existing_nodes()).chain(new_node).collect()
    }

    fn if_it_fits(&self, fix: Fix, fixed: &Pod) -> Option<Remedy> {
        let candidate = self.candidate.cluster.candidate(fixed, self.admitted.target.without());
        let fitting = self.candidate.cluster.nodes().iter().filter(|node| candidate.fits(node));
        let nodes: Vec<_> = fitting.map(|node| node.name.clone()).collect();
        (!nodes.is_empty()).then(|| Remedy::of(fix, nodes))
    }

    fn for_existing_nodes(&self) -> Vec<Remedy> {
        let pod = &self.admitted.pod;
        // A DaemonSet's pod is for its own node or none.
        let own = pod.spec.pins().next().filter(|_| Workload::of(&pod.metadata).is_daemon_set());
        let mut options = HashMap::<_, (TotalEffort, Vec<_>)>::default();
        for node in self
            .candidate
            .cluster
            .nodes()
            .iter()
            .filter(|node| own.is_none_or(|own| *own == node.name))
        {
            let (effort, steps) = self.steps(self.candidate.rejections(node), node);
            options.entry(steps).or_insert((effort, Vec::new())).1.push(node);
        }
        let mut options: Vec<_> = options.into_values().collect();
        options.sort_by_key(|(effort, nodes)| {
            (*effort, Reverse(nodes.len()), nodes.first().map(|node| &node.node.name))
        });

        let least = options.first().map_or(0, |((effort, _), _)| *effort);
        let mut offered = Vec::<Vec<_>>::new();
        let likely = options.iter().take_while(|((effort, _), _)| *effort <= 2 * least);
        let remedies = likely.filter_map(|(_, nodes)| {
            // The same kind of change, only larger or with more besides, is no alternative.
            let kinds: Vec<_> = self.candidate.rejections(nodes.first()?).map(kind).collect();
            if offered.iter().any(|smaller| smaller.iter().all(|one| kinds.contains(one))) {
                return None;
            }
            offered.push(kinds);
            self.confirmed(nodes)
        });
        remedies.take(OFFERED).collect()
    }

    /// Letting the pod onto more nodes also changes which of them topology spread counts. So the
    /// changes to the pod are made, and the nodes, which all need the same, are tried again.
    fn confirmed(&self, nodes: &[&NodeInfo]) -> Option<Remedy> {
        let first = nodes.first()?;
        let mut widened = Pod::clone(&self.admitted.pod);
        for rejection in self.candidate.rejections(first) {
            Fix::ending(rejection, first).0.widen(&mut widened);
        }
        let again = self.candidate.cluster.candidate(&widened, self.admitted.target.without());
        let steps_for = |node: &NodeInfo| {
            let made =
                self.candidate.rejections(node).filter(|&r| NodeStage::of(r) > NodeStage::Occupied);
            self.steps(made.chain(again.rejections(node)), node)
        };
        let (_, steps) = nodes.iter().map(|node| steps_for(node)).min_by_key(|one| one.0)?;
        let opened = nodes.iter().filter(|node| steps_for(node).1 == steps);
        Some(Remedy { nodes: opened.map(|node| node.name.clone()).collect(), steps })
    }

    /// A new node helps if the pod selects none, or lacks only what an empty one would have.
    fn new_node(&self) -> Option<Fix> {
        let is_crowding = |rejection| match rejection {
            Rejection::Resource { needs, allocatable, .. } => needs <= allocatable,
            Rejection::PodCount { limit } => limit > 0,
            Rejection::Port { .. } => true,
            Rejection::PodAntiAffinity { term, .. }
            | Rejection::ExistingPodAntiAffinity { term, .. } => term.topology_key == HOSTNAME,
            _ => false,
        };
        let spec = &self.admitted.pod.spec;
        let placement = &spec.placement;
        if spec.pins().next().is_some() || placement.constrained_keys().any(|key| key == HOSTNAME) {
            return None;
        }
        let nodes = self.candidate.cluster.nodes();
        if let Some(node) =
            nodes.iter().find(|node| self.candidate.rejections(node).all(is_crowding))
        {
            return Some(Fix::AddNodeLike(node.name.clone()));
        }
        let helps = !nodes.iter().any(|node| placement.selects(&node.name, &node.labels))
            && satisfiable(Rule::of(placement), &[], &Budget::default()) == Ok(true);
        helps.then(|| Fix::AddNode(Box::new(placement.clone())))
    }

    /// What it takes to end these rejections of one node.
    fn steps<'r>(
        &self,
        rejections: impl Iterator<Item = Rejection<'r>>,
        node: &NodeInfo,
    ) -> (TotalEffort, Vec<RemedyStep>) {
        let (mut total, mut steps) = ((0, 0), Vec::new());
        let mut add = |fix, policies, effort: FixEffort, size| {
            let step = RemedyStep { fix, policies };
            if !steps.contains(&step) {
                total = (total.0 + effort as u64, total.1 + size);
                steps.push(step);
            }
        };
        let mut rejections = rejections.peekable();
        // A toleration alone would not get the pod onto a reserved node.
        let reserving = rejections.peek().map(|_| self.admitted.reserving(node, |_| true));
        if let Some(policies) = reserving.filter(|policies| !policies.is_empty()) {
            add(Fix::AllowInReservation(policies), BTreeSet::new(), FixEffort::Drastic, 0);
        }
        for rejection in rejections {
            let (fix, effort, size) = Fix::ending(rejection, node);
            let RuleOrigin { added_by, reserved_by } = self.admitted.origin(rejection, node);
            let selects = NodeStage::of(rejection) == NodeStage::Unselected;
            let effort = match rejection {
                // A node that has a pool's taint and lacks its label was most likely meant to have both.
                Rejection::Selector { key, value }
                    if !node.labels.contains_key(key)
                        && node.taints.iter().any(|t| t.key == key) =>
                {
                    let label = Fix::LabelNode { key: key.into(), value: value.into() };
                    add(label, BTreeSet::new(), FixEffort::Routine, size);
                    continue;
                }
                _ if !added_by.is_empty() && selects => FixEffort::Drastic,
                _ if !added_by.is_empty() => FixEffort::Considerable,
                // usher stops adding this rule once the reservation allows the pod.
                _ if !reserved_by.is_empty() && selects => continue,
                _ if !reserved_by.is_empty() => FixEffort::Incidental,
                _ => effort,
            };
            add(fix, added_by, effort, size);
        }
        (total, steps)
    }
}

fn kind(rejection: Rejection<'_>) -> (Discriminant<Rejection<'_>>, &str) {
    let subject = match rejection {
        Rejection::Resource { name, .. } => name,
        Rejection::Taint(taint) => &taint.key,
        Rejection::Selector { key, .. } => key,
        _ => "",
    };
    (discriminant(&rejection), subject)
}
