//! The order in which a simulation tries nodes.

use std::rc::Rc;

use foldhash::HashMap;

use super::cluster::Cluster;
use super::node_index::NodeSet;
use super::node_info::NodeInfo;

/// Hands out nodes in turn, the emptiest first, which spreads pods much as the scheduler's scores do.
pub(super) struct NodeOrder {
    nodes: Vec<usize>,
    /// For each set of usable nodes, where in `nodes` the next search starts.
    next: HashMap<*const NodeSet, usize>,
    /// Where the last search of any set ended.
    last: usize,
}

impl NodeOrder {
    pub fn new(cluster: &Cluster) -> Self {
        let fullness = |node: &&NodeInfo| {
            node.requested.get("cpu").saturating_mul(1000).checked_div(node.allocatable.get("cpu"))
        };
        let mut nodes: Vec<&NodeInfo> = cluster.nodes().iter().collect();
        nodes.sort_by_cached_key(fullness);
        Self {
            nodes: nodes.iter().map(|node| node.index).collect(),
            next: HashMap::default(),
            last: 0,
        }
    }

    pub fn find(&mut self, usable: &Rc<NodeSet>, suits: impl Fn(usize) -> bool) -> Option<usize> {
        let next = self.next.entry(Rc::as_ptr(usable)).or_insert(self.last);
        let all = self.nodes.iter().copied().enumerate();
        let mut in_turn = all.clone().skip(*next).chain(all.take(*next));
        let (at, node) = in_turn.find(|&(_, node)| usable.contains(node) && suits(node))?;
        (*next, self.last) = (at + 1, at + 1);
        Some(node)
    }
}
