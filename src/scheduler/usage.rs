//! The resources that stay on a node, leave it and arrive during a simulation.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use serde::{Serialize, Serializer};

use super::node_index::NodeSet;
use super::resources::{COMMON, NodeResources};
use crate::placement::{Quantity, Text};

/// One resource, summed over some nodes. Its JSON is in cores, bytes or pieces.
#[derive(Debug, Default, Serialize)]
pub struct ResourceUsage {
    /// The resource, such as `cpu` or `pods`.
    pub name: Text,
    /// What the nodes offer to pods.
    #[serde(serialize_with = "units")]
    pub allocatable: Quantity,
    /// What the pods that stay request.
    #[serde(serialize_with = "units")]
    pub staying: Quantity,
    /// What the pods that leave request.
    #[serde(serialize_with = "units")]
    pub leaving: Quantity,
    /// What the pods that are sent here request, whether or not they find a node.
    #[serde(serialize_with = "units")]
    pub arriving: Quantity,
    /// What the pods that stay leave free, on the nodes that are not cordoned.
    #[serde(serialize_with = "units")]
    pub room: Quantity,
}

/// An amount whose JSON is in cores, bytes or pieces.
#[derive(Serialize)]
pub struct Units(#[serde(serialize_with = "units")] pub Quantity);

fn units<S: Serializer>(amount: &Quantity, to: S) -> Result<S::Ok, S::Error> {
    match amount.millis() % 1000 {
        0 => to.serialize_i64(amount.units()),
        _ => to.serialize_f64(amount.millis() as f64 / 1000.0),
    }
}

/// What a simulation does to one node.
#[derive(Default)]
pub(super) struct NodeUsage {
    pub allocatable: NodeResources,
    pub cordoned: bool,
    /// What its pods request before the simulation.
    pub before: NodeResources,
    pub leaving: NodeResources,
    pub arriving: NodeResources,
    /// How many of the arriving pods find no node. Each is put down to one node that it may use.
    pub pending: usize,
}

/// What a simulation does to every node.
pub(super) struct UsageTally<'p> {
    /// In the order of the cluster's nodes.
    pub nodes: Vec<NodeUsage>,
    /// The number of each node's pool.
    pools: &'p [usize],
    /// For each set of usable nodes, one node of each of its pools, in the order of their turns.
    turns: HashMap<*const NodeSet, Vec<usize>>,
}

impl<'p> UsageTally<'p> {
    pub fn new(nodes: Vec<NodeUsage>, pools: &'p [usize]) -> Self {
        Self { nodes, pools, turns: HashMap::default() }
    }

    /// The first of these nodes in each pool.
    pub fn one_of_each_pool(&self, nodes: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut seen = HashSet::default();
        nodes.filter(|&node| seen.insert(self.pools.get(node))).collect()
    }

    /// The node to which a pod that found none is put down. The pools that it may use take turns,
    /// since they are short together.
    pub fn next_pool(&mut self, usable: &Rc<NodeSet>) -> Option<usize> {
        let known = self.turns.remove(&Rc::as_ptr(usable));
        let mut turns = known.unwrap_or_else(|| self.one_of_each_pool(usable.iter()));
        let next = *turns.first()?;
        turns.rotate_left(1);
        self.turns.insert(Rc::as_ptr(usable), turns);
        Some(next)
    }
}

/// Pods, CPU, memory and any other resource that arrives, summed over these nodes.
pub(super) fn sum(nodes: &[&NodeUsage]) -> Vec<ResourceUsage> {
    let mut names = COMMON.to_vec();
    for (name, amount) in nodes.iter().flat_map(|node| node.arriving.iter()) {
        if amount > 0 && !names.contains(&name) {
            names.push(name);
        }
    }
    let usage = |name: &str| {
        let sum = |amount: &dyn Fn(&NodeUsage) -> i64| {
            Quantity(nodes.iter().map(|node| amount(node)).fold(0, i64::saturating_add))
        };
        let staying =
            |node: &NodeUsage| node.before.get(name).saturating_sub(node.leaving.get(name));
        let free =
            |node: &NodeUsage| node.allocatable.get(name).saturating_sub(staying(node)).max(0);
        ResourceUsage {
            name: name.into(),
            allocatable: sum(&|node| node.allocatable.get(name)),
            staying: sum(&staying),
            leaving: sum(&|node| node.leaving.get(name)),
            arriving: sum(&|node| node.arriving.get(name)),
            room: sum(&|node| if node.cordoned { 0 } else { free(node) }),
        }
    };
    names.into_iter().map(usage).collect()
}
