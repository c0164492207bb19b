//! Finds all the nodes that a pod may use at once, so that many workloads need no pass each.
//!
//! The answers are those of `node_rules`, to which a property test holds them.

use std::rc::Rc;
use std::slice;

use foldhash::{HashMap, HashSet};

use super::node_info::NodeInfo;
use super::node_rules;
use crate::placement::{Labels, NodeSelectorTerm, Operator, PodSpec, Requirement, Text};
use crate::state::Node;

/// Some of a cluster's nodes, as one bit for each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct NodeSet(Vec<u64>);

impl NodeSet {
    fn of(nodes: &[NodeInfo], member: impl Fn(&NodeInfo) -> bool) -> Self {
        let word = |nodes: &[NodeInfo]| {
            nodes.iter().rev().fold(0, |bits, node| bits << 1 | u64::from(member(node)))
        };
        Self(nodes.chunks(64).map(word).collect())
    }

    fn empty(nodes: &[NodeInfo]) -> Self {
        Self(vec![0; nodes.len().div_ceil(64)])
    }

    pub fn contains(&self, node: usize) -> bool {
        self.0.get(node / 64).is_some_and(|bits| bits >> (node % 64) & 1 == 1)
    }

    fn set(&mut self, node: usize, member: bool) {
        if let Some(bits) = self.0.get_mut(node / 64) {
            *bits = *bits & !(1 << (node % 64)) | u64::from(member) << (node % 64);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        let words = self.0.iter().enumerate().filter(|&(_, &bits)| bits != 0);
        words.flat_map(|(at, _)| at * 64..(at + 1) * 64).filter(|&node| self.contains(node))
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    /// How many nodes are in both sets.
    pub fn shared_with(&self, other: &Self) -> usize {
        self.0.iter().zip(&other.0).map(|(a, b)| (a & b).count_ones() as usize).sum()
    }

    pub fn intersect(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a &= b);
    }

    fn unite(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a |= b);
    }
}

/// Remembers what has been asked about a fixed list of nodes.
#[derive(Default)]
pub(super) struct NodeIndex {
    /// The nodes by a label's key and then its value. The key `None` stands for the node's name.
    by_value: HashMap<Option<Text>, HashMap<Text, Vec<usize>>>,
    meeting: HashMap<Requirement, NodeSet>,
    /// Nodes that have the same taints and cordon, under the first of them.
    by_taints: Vec<(usize, NodeSet)>,
    /// The nodes that have open labels, which are asked one by one.
    open: Vec<usize>,
    all: NodeSet,
    shared: HashSet<Rc<NodeSet>>,
    domains: HashMap<(Rc<NodeSet>, Text), Rc<[usize]>>,
}

impl NodeIndex {
    pub fn new(nodes: &[NodeInfo]) -> Self {
        let mut by_taints = HashMap::default();
        for node in nodes {
            let group = by_taints.entry((&node.taints, node.cordoned));
            group.or_insert_with(|| (node.index, NodeSet::empty(nodes))).1.set(node.index, true);
        }
        let open = nodes.iter().filter(|node| !node.open_labels.is_empty());
        Self {
            by_taints: by_taints.into_values().collect(),
            open: open.map(|node| node.index).collect(),
            all: NodeSet::of(nodes, |_| true),
            ..Self::default()
        }
    }

    pub fn all(&self) -> NodeSet {
        self.all.clone()
    }

    /// The nodes that the pod may use. Equal sets are the same `Rc`.
    pub fn usable(&mut self, nodes: &[NodeInfo], spec: &PodSpec) -> Rc<NodeSet> {
        let allows = |node: &Node| node_rules::access_rejections(spec, node).next().is_none();
        let mut set = match spec.node_name.is_empty() {
            true => self.by_taints(nodes, allows),
            false => NodeSet::of(nodes, |node| allows(node)),
        };
        set.intersect(&self.selected(nodes, spec));
        self.share(set)
    }

    /// The nodes that pass a test which reads only taints and cordons.
    pub fn by_taints(&self, nodes: &[NodeInfo], passes: impl Fn(&Node) -> bool) -> NodeSet {
        let mut set = NodeSet::empty(nodes);
        for (first, alike) in &self.by_taints {
            if nodes.get(*first).is_some_and(|node| passes(node)) {
                set.unite(alike);
            }
        }
        set
    }

    /// The nodes that meet the pod's node selector and required node affinity.
    pub fn selected(&mut self, nodes: &[NodeInfo], spec: &PodSpec) -> NodeSet {
        let mut set = self.all();
        if let Some(terms) = spec.placement.required() {
            set = NodeSet::empty(nodes);
            for term in terms.node_selector_terms.iter().filter(|term| !term.is_empty()) {
                set.unite(&self.meeting_term(nodes, term));
            }
        }
        for (key, value) in spec.placement.node_selector.iter() {
            set.intersect(
                self.meeting(nodes, &Requirement::new(key.clone(), Operator::In, [value.clone()])),
            );
        }
        for node in self.open.iter().filter_map(|&node| nodes.get(node)) {
            set.set(node.index, node_rules::selects(spec, node));
        }
        set
    }

    fn meeting_term(&mut self, nodes: &[NodeInfo], term: &NodeSelectorTerm) -> NodeSet {
        let mut set = self.all();
        for requirement in &term.match_expressions {
            set.intersect(self.meeting(nodes, requirement));
        }
        for field in &term.match_fields {
            set.intersect(&match field.is_valid_field() {
                true => self.listed(nodes, None, field),
                false => NodeSet::empty(nodes),
            });
        }
        set
    }

    /// The nodes whose labels meet one requirement.
    pub fn meeting(&mut self, nodes: &[NodeInfo], requirement: &Requirement) -> &NodeSet {
        let set = match requirement.operator {
            _ if self.meeting.contains_key(requirement) => NodeSet::default(),
            Operator::In | Operator::NotIn => {
                self.listed(nodes, Some(&requirement.key), requirement)
            }
            _ => NodeSet::of(nodes, |node| {
                node.may_meet(slice::from_ref(requirement), &Labels::new())
            }),
        };
        self.meeting.entry(requirement.clone()).or_insert(set)
    }

    /// For `In` and `NotIn`, which treat every value that they do not list like an absent one.
    fn listed(&mut self, nodes: &[NodeInfo], key: Option<&Text>, rule: &Requirement) -> NodeSet {
        let unlisted = rule.matches(None);
        let mut set = if unlisted { self.all() } else { NodeSet::empty(nodes) };
        let by_value = self.by_value.entry(key.cloned()).or_insert_with(|| {
            let mut by_value = HashMap::<Text, Vec<usize>>::default();
            for node in nodes {
                if let Some(value) = key.map_or(Some(&node.name), |key| node.labels.get(key)) {
                    by_value.entry(value.clone()).or_default().push(node.index);
                }
            }
            by_value
        });
        for &node in rule.values.iter().filter_map(|value| by_value.get(value)).flatten() {
            set.set(node, !unlisted);
        }
        set
    }

    pub fn share(&mut self, set: NodeSet) -> Rc<NodeSet> {
        self.shared.get(&set).cloned().unwrap_or_else(|| {
            let set = Rc::new(set);
            self.shared.insert(set.clone());
            set
        })
    }

    /// The first node of the set for each value of a label.
    pub fn domains(&mut self, nodes: &[NodeInfo], set: &Rc<NodeSet>, key: &Text) -> Rc<[usize]> {
        // If every workload has its own set, remembering them all would only use memory.
        if self.domains.len() > 256 {
            self.domains.clear();
        }
        let find = || {
            let mut seen = HashSet::default();
            let value = |node: usize| nodes.get(node)?.labels.value(key);
            set.iter().filter(|&node| value(node).is_some_and(|value| seen.insert(value))).collect()
        };
        self.domains.entry((set.clone(), key.clone())).or_insert_with(find).clone()
    }
}
