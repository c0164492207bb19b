//! The nodes that a pod may use, worked out once for all the pods that ask the same.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::placement::{
    Effect, InclusionPolicy, Labels, NodeSelector, Pod, PodSpec, Text, Toleration,
    WhenUnsatisfiable,
};
use crate::scheduler::may_use;
use crate::state::snapshot::SnapshotNode;

/// Counts of the nodes whose labels and taints let a workload in.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Nodes {
    pub today: usize,
    pub planned: usize,
    pub gained: usize,
    pub lost: usize,
}

/// A bit for each of the snapshot's nodes.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeSet(Vec<u64>);

impl NodeSet {
    pub fn contains(&self, node: usize) -> bool {
        self.0.get(node / 64).is_some_and(|bits| bits >> (node % 64) & 1 == 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        let words = self.0.iter().enumerate().filter(|&(_, &bits)| bits != 0);
        words.flat_map(|(at, _)| at * 64..(at + 1) * 64).filter(|&node| self.contains(node))
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    pub fn against(&self, today: &Self) -> Nodes {
        let both = self.0.iter().zip(&today.0).map(|(a, b)| (a & b).count_ones() as usize);
        let (kept, today, planned) = (both.sum::<usize>(), today.count(), self.count());
        Nodes { today, planned, gained: planned - kept, lost: today - kept }
    }
}

/// All that `may_use` reads.
type Demands = (Vec<Toleration>, Labels, Option<NodeSelector>, Text);

pub struct Reach<'s> {
    nodes: &'s [SnapshotNode],
    known: HashMap<Demands, Rc<NodeSet>>,
    /// Equal sets are one `Rc`.
    sets: HashSet<Rc<NodeSet>>,
    /// How many values of a label a set's nodes have.
    domains: HashMap<(Rc<NodeSet>, Text), usize>,
}

impl<'s> Reach<'s> {
    pub fn new(nodes: &'s [SnapshotNode]) -> Self {
        Self {
            nodes,
            known: HashMap::default(),
            sets: HashSet::default(),
            domains: HashMap::default(),
        }
    }

    pub fn of(&mut self, spec: &PodSpec) -> Rc<NodeSet> {
        let placement = &spec.placement;
        let demands = (
            placement.tolerations.clone(),
            placement.node_selector.clone(),
            placement.required().cloned(),
            spec.node_name.clone(),
        );
        let find = || {
            let bits = |nodes: &[SnapshotNode]| {
                nodes.iter().rev().fold(0, |bits, node| bits << 1 | u64::from(may_use(spec, node)))
            };
            let set = Rc::new(NodeSet(self.nodes.chunks(64).map(bits).collect()));
            let set = self.sets.get(&set).cloned().unwrap_or(set);
            self.sets.insert(set.clone());
            set
        };
        self.known.entry(demands).or_insert_with(find).clone()
    }

    /// The topology keys that cap a workload's replicas per value, and the caps. A spread constraint
    /// that counts a domain which the pods cannot use measures all others against an empty one.
    pub fn spread_limits(&mut self, pod: &Pod, usable: &Rc<NodeSet>) -> Vec<(Text, i64)> {
        let (placement, mut limits) = (&pod.spec.placement, Vec::new());
        for constraint in &placement.topology_spread_constraints {
            let selector =
                constraint.label_selector.as_ref().filter(|selector| !selector.is_empty());
            if constraint.when_unsatisfiable != WhenUnsatisfiable::DoNotSchedule
                || !selector.is_some_and(|selector| selector.matches(&pod.metadata.labels))
            {
                continue;
            }
            let mut counted = PodSpec::default();
            if constraint.node_affinity_policy != InclusionPolicy::Ignore {
                counted.placement.node_selector.clone_from(&placement.node_selector);
                counted.placement.set_terms(placement.terms().map(<[_]>::to_vec));
            }
            counted.placement.tolerations = match constraint.node_taints_policy {
                InclusionPolicy::Honor => placement.tolerations.clone(),
                _ => vec![Toleration::exists("", Effect::Unset, None)],
            };
            let (key, counted) = (&constraint.topology_key, self.of(&counted));
            let open = self.domains(usable, key);
            if open < self.domains(&counted, key)
                || (open as i64) < constraint.min_domains.unwrap_or(1)
            {
                limits.push((key.clone(), constraint.max_skew));
            }
        }
        limits
    }

    fn domains(&mut self, set: &Rc<NodeSet>, key: &Text) -> usize {
        let values = set.iter().filter_map(|node| self.nodes.get(node)?.labels.value(key));
        let count = || values.collect::<HashSet<_>>().len();
        *self.domains.entry((set.clone(), key.clone())).or_insert_with(count)
    }
}
