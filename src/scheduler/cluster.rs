//! The nodes of a cluster and the pods on them, which can join and leave.

use std::cell::{OnceCell, RefCell, RefMut};
use std::rc::Rc;

use foldhash::HashMap;

use super::node_index::{NodeIndex, NodeSet};
use super::node_info::NodeInfo;
use super::pod_index::{BoundPod, PodId, PodIndex};
use super::ports::HostPort;
use super::topology::{CountCache, CountRule, DomainCounts, ExistingPodAntiAffinity};
use crate::placement::{Pod, PodSpec, Requirement};
use crate::state::snapshot::SnapshotPod;
use crate::state::{Node, Snapshot};

/// What the scheduler knows of a cluster: a [`NodeInfo`] for each node, and every bound pod.
pub struct Cluster<'s> {
    /// What it was built from.
    pub snapshot: &'s Snapshot,
    nodes: Vec<NodeInfo<'s>>,
    by_name: HashMap<&'s str, usize>,
    node_index: RefCell<NodeIndex>,
    /// A pod of the snapshot has its position there as its ID.
    pub(super) pods: PodIndex<'s>,
    pub(super) anti_affinity: ExistingPodAntiAffinity<'s>,
    counts: RefCell<CountCache>,
    residents: OnceCell<Residents>,
}

/// The pods of the snapshot, by the node that they have there.
pub(super) struct Residents {
    by_node: Vec<Vec<PodId>>,
    pub lowest_priority: i64,
}

impl Residents {
    pub fn on(&self, node: usize) -> &[PodId] {
        self.by_node.get(node).map_or(&[], Vec::as_slice)
    }
}

impl<'s> Cluster<'s> {
    /// The snapshot's nodes, each with the unfinished pods that are bound to it.
    pub fn new(snapshot: &'s Snapshot) -> Self {
        Self::with_nodes(snapshot, snapshot.nodes.iter().map(|node| (&**node, &[][..])))
    }

    /// Takes nodes from any source. Each comes with the requirements on those of its labels whose
    /// values are not chosen yet, of which a node that exists has none.
    pub(super) fn with_nodes(
        snapshot: &'s Snapshot,
        nodes: impl Iterator<Item = (&'s Node, &'s [Requirement])>,
    ) -> Self {
        let mut nodes: Vec<NodeInfo> =
            nodes.enumerate().map(|(at, (node, open))| NodeInfo::new(node, open, at)).collect();
        for resource in snapshot.device_classes.iter().flat_map(|class| class.resources()) {
            // A node that has a device plugin for the resource is judged by that alone.
            let lacking = nodes.iter_mut().filter(|node| node.allocatable.get(&resource) == 0);
            lacking.for_each(|node| node.allocatable.unmetered.push(resource.clone()));
        }
        let mut cluster = Self {
            snapshot,
            by_name: nodes.iter().map(|info| (info.node.name.as_str(), info.index)).collect(),
            node_index: NodeIndex::new(&nodes).into(),
            nodes,
            pods: PodIndex::default(),
            anti_affinity: ExistingPodAntiAffinity::default(),
            counts: RefCell::default(),
            residents: OnceCell::new(),
        };
        for pod in &snapshot.pods {
            match cluster.node(&pod.node_name).map(|node| node.index).filter(|_| !pod.is_finished())
            {
                Some(node) => {
                    cluster.add_pod(BoundPod { pod, labels: &pod.labels, spec: &pod.spec, node })
                }
                None => cluster.pods.push(None),
            };
        }
        cluster
    }

    /// Every node, in the order of the snapshot.
    pub fn nodes(&self) -> &[NodeInfo<'s>] {
        &self.nodes
    }

    /// The node that has this name.
    pub fn node(&self, name: &str) -> Option<&NodeInfo<'s>> {
        self.nodes.get(*self.by_name.get(name)?)
    }

    pub(super) fn id_of(&self, pod: &SnapshotPod) -> Option<PodId> {
        self.snapshot.pods.element_offset(pod).map(PodId)
    }

    pub(super) fn add_pod(&mut self, bound: BoundPod<'s>) -> PodId {
        let id = self.pods.push(Some(bound));
        self.account(id, bound, true);
        id
    }

    /// Gives back the pod, unless it was on no node.
    pub(super) fn remove_pod(&mut self, id: PodId) -> Option<BoundPod<'s>> {
        self.pods.take(id).inspect(|&bound| self.account(id, bound, false))
    }

    fn account(&mut self, id: PodId, bound: BoundPod<'s>, present: bool) {
        let Some(node) = self.nodes.get_mut(bound.node) else { return };
        node.requested.add_pods(&bound.pod.requests, if present { 1 } else { -1 });
        match present {
            true => node.ports.extend(HostPort::all_of(bound.spec).map(|port| (port, bound.pod))),
            false => node.ports.retain(|&(_, holder)| !std::ptr::eq(holder, bound.pod)),
        }
        self.anti_affinity.update(id, &bound, node, present);
        self.counts.get_mut().update(&self.snapshot.state, id, &bound, node, present);
    }

    /// Built on first use, because only a pod that fits nowhere needs it.
    pub(super) fn residents(&self) -> &Residents {
        self.residents.get_or_init(|| {
            let (mut by_node, mut lowest_priority) = (vec![Vec::new(); self.nodes.len()], i64::MAX);
            for id in (0..self.snapshot.pods.len()).map(PodId) {
                let Some(bound) = self.pods.get(id) else { continue };
                by_node.get_mut(bound.node).into_iter().for_each(|pods| pods.push(id));
                lowest_priority = lowest_priority.min(bound.pod.priority());
            }
            Residents { by_node, lowest_priority }
        })
    }

    pub(super) fn node_index(&self) -> RefMut<'_, NodeIndex> {
        self.node_index.borrow_mut()
    }

    /// The nodes that a pod could use if no other pod ran anywhere.
    pub(super) fn usable_nodes(&self, spec: &PodSpec) -> Rc<NodeSet> {
        self.node_index().usable(&self.nodes, spec)
    }

    /// Whether the pod may use any node, going by labels and taints.
    pub fn has_usable_node(&self, spec: &PodSpec) -> bool {
        self.usable_nodes(spec).len() > 0
    }
}

/// The cluster as one incoming pod sees it.
#[derive(Clone, Copy)]
pub(super) struct PodView<'v, 'a> {
    pub cluster: &'v Cluster<'a>,
    pub pod: &'a Pod,
    /// The pods that count as gone because this one replaces them, in order.
    pub replaced: &'v [PodId],
}

impl<'a> PodView<'_, 'a> {
    pub fn namespace(self) -> &'a str {
        &self.pod.metadata.namespace
    }

    pub fn is_replaced(self, id: PodId) -> bool {
        self.replaced.binary_search(&id).is_ok()
    }

    /// Counts pods by a rule. If no pod is replaced, the counts follow later changes to the cluster.
    pub fn count(self, rule: CountRule) -> Rc<DomainCounts> {
        let (cluster, key) = (self.cluster, rule.topology_key.clone());
        let counts = cluster.counts.borrow_mut().get(rule, |rule, counts| {
            for (id, bound) in rule.queries.iter().take(1).flat_map(|q| cluster.pods.candidates(q))
            {
                let node = cluster.nodes.get(bound.node);
                let domain =
                    node.and_then(|node| rule.domain(&cluster.snapshot.state, &bound, node));
                domain.into_iter().for_each(|domain| counts.set(domain, id, true));
            }
        });
        self.without_replaced(&counts, &key)
    }

    pub fn without_replaced(self, counts: &Rc<DomainCounts>, key: &str) -> Rc<DomainCounts> {
        let mut counts = counts.clone();
        for &id in self.replaced {
            let node =
                self.cluster.pods.get(id).and_then(|bound| self.cluster.nodes.get(bound.node));
            if let Some(domain) = node.and_then(|node| node.labels.get(key)) {
                Rc::make_mut(&mut counts).set(domain, id, false);
            }
        }
        counts
    }
}
