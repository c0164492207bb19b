//! The pods that hold a place on a node, indexed so that no question scans them all.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::room::Usage;
use super::{Candidate, HostPort};
use crate::placement::{LabelSelector, Pod, PodAffinityTerm, Quantity};
use crate::state::Snapshot;
use crate::state::snapshot::{SnapshotNode, SnapshotPod};
use crate::workload::Workload;

/// The pods of the candidate's own namespace that count as gone, because it replaces them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Without<'a> {
    Nothing,
    Pod(&'a str),
    Workload(Workload<'a>),
}

/// A pod that is bound to a known node, and has not finished.
#[derive(Clone, Copy)]
pub(super) struct Resident<'s> {
    pub pod: &'s SnapshotPod,
    pub node: &'s SnapshotNode,
    /// The node's place in the snapshot.
    pub at: usize,
}

/// Residents by a required anti-affinity term that they have, and their namespace.
type Repellers<'s> = HashMap<(&'s PodAffinityTerm, &'s str), Vec<Resident<'s>>>;

pub struct Cluster<'s> {
    pub snapshot: &'s Snapshot,
    /// In the order of the snapshot's nodes.
    pub(super) usage: Vec<Usage<'s>>,
    ports: HashMap<usize, Vec<(HostPort<'s>, &'s SnapshotPod)>>,
    /// Each namespace's are sorted by name.
    residents: HashMap<&'s str, Vec<Resident<'s>>>,
    by_workload: HashMap<(&'s str, Workload<'s>), Vec<Resident<'s>>>,
    /// By the only namespace that the term is about, or under `None` if it may be about several.
    repellers: HashMap<Option<&'s str>, Repellers<'s>>,
    /// Places in a namespace's residents, by a hash of the namespace and one label. Most pods never ask.
    by_label: OnceLock<HashMap<u64, Vec<usize>>>,
}

impl<'s> Cluster<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        let mut cluster = Self {
            snapshot,
            usage: vec![Usage::default(); snapshot.nodes.len()],
            ports: HashMap::default(),
            residents: HashMap::default(),
            by_workload: HashMap::default(),
            repellers: HashMap::default(),
            by_label: OnceLock::new(),
        };
        let nodes: HashMap<&str, (usize, &SnapshotNode)> = snapshot
            .nodes
            .iter()
            .enumerate()
            .map(|(at, node)| (node.name.as_str(), (at, node)))
            .collect();
        for pod in snapshot.pods.iter().filter(|pod| !pod.is_finished()) {
            if let Some(&(at, node)) = nodes.get(pod.node_name.as_str()) {
                cluster.seat(Resident { pod, node, at });
            }
        }
        cluster
    }

    fn seat(&mut self, resident: Resident<'s>) {
        let Resident { pod, at, .. } = resident;
        let namespace = pod.namespace.as_str();
        if let Some(usage) = self.usage.get_mut(at) {
            usage.add(&pod.requests);
        }
        for port in HostPort::all_of(&pod.spec) {
            self.ports.entry(at).or_default().push((port, pod));
        }
        self.residents.entry(namespace).or_default().push(resident);
        self.by_workload.entry((namespace, pod.workload())).or_default().push(resident);
        for term in
            pod.spec.placement.pod_anti_affinity().into_iter().flat_map(|anti| &anti.required)
        {
            let local = term.namespaces.is_empty() && term.namespace_selector.is_none();
            let repellers = self.repellers.entry(local.then_some(namespace)).or_default();
            repellers.entry((term, namespace)).or_default().push(resident);
        }
    }

    /// Does the work that is the same for every node. The pod must name its namespace.
    pub fn candidate<'a>(&'a self, pod: &'a Pod, without: Without<'a>) -> Candidate<'a> {
        Candidate::new(View { cluster: self, pod, without })
    }

    /// How much of a resource the pods on a node request. `pods` gives their number.
    pub fn requested(&self, node: usize, resource: &str) -> Quantity {
        self.usage.get(node).map(|usage| usage.of(resource)).unwrap_or_default()
    }

    fn by_label(&self) -> &HashMap<u64, Vec<usize>> {
        self.by_label.get_or_init(|| {
            let mut index = HashMap::<u64, Vec<usize>>::default();
            for (namespace, residents) in &self.residents {
                for (at, resident) in residents.iter().enumerate() {
                    for (key, value) in resident.pod.labels.iter() {
                        let places = index.entry(label_hash(namespace, key, value)).or_default();
                        places.push(at);
                    }
                }
            }
            index
        })
    }
}

fn label_hash(namespace: &str, key: &str, value: &str) -> u64 {
    FixedState::default().hash_one((namespace, key, value))
}

/// The cluster as one pod finds it.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub cluster: &'a Cluster<'a>,
    pub pod: &'a Pod,
    pub without: Without<'a>,
}

impl<'a> View<'a> {
    pub fn namespace(self) -> &'a str {
        &self.pod.metadata.namespace
    }

    fn counts(self, other: &SnapshotPod) -> bool {
        other.namespace != self.namespace()
            || match self.without {
                Without::Nothing => true,
                Without::Pod(name) => other.name != name,
                Without::Workload(workload) => other.workload() != workload,
            }
    }

    /// The residents that count as gone.
    pub fn departed(self) -> &'a [Resident<'a>] {
        let found = match self.without {
            Without::Nothing => None,
            Without::Pod(name) => {
                let all = self.all_in(self.namespace());
                let at = all.binary_search_by(|resident| resident.pod.name.as_str().cmp(name));
                at.ok().and_then(|at| all.get(at..=at))
            }
            Without::Workload(workload) => {
                self.cluster.by_workload.get(&(self.namespace(), workload)).map(Vec::as_slice)
            }
        };
        found.unwrap_or_default()
    }

    fn all_in(self, namespace: &str) -> &'a [Resident<'a>] {
        self.cluster.residents.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// Those that have residents.
    pub fn namespaces(self) -> impl Iterator<Item = &'a str> {
        self.cluster.residents.keys().copied()
    }

    pub fn residents_in(self, namespace: &str) -> impl Iterator<Item = Resident<'a>> {
        self.all_in(namespace).iter().copied().filter(move |resident| self.counts(resident.pod))
    }

    pub fn selected(self, namespace: &str, selector: &LabelSelector) -> Vec<Resident<'a>> {
        let all = self.all_in(namespace);
        let wanted = |resident: &Resident| {
            selector.matches(&resident.pod.labels) && self.counts(resident.pod)
        };
        let listed = selector.match_expressions.iter().filter_map(|requirement| {
            match (requirement.operator.as_str(), requirement.values.as_slice()) {
                ("In", [value]) => Some((&requirement.key, value)),
                _ => None,
            }
        });
        let holders = selector.match_labels.iter().chain(listed).map(|(key, value)| {
            self.cluster
                .by_label()
                .get(&label_hash(namespace, key, value))
                .map_or(&[][..], Vec::as_slice)
        });
        match holders.min_by_key(|places| places.len()) {
            Some(places) => {
                places.iter().filter_map(|&at| all.get(at).copied()).filter(wanted).collect()
            }
            None => all.iter().copied().filter(wanted).collect(),
        }
    }

    /// The anti-affinity terms that may be about this pod, each with its holders and their namespace.
    pub fn repellers(
        self,
    ) -> impl Iterator<Item = (&'a PodAffinityTerm, &'a str, impl Iterator<Item = Resident<'a>>)>
    {
        let groups = [Some(self.namespace()), None]
            .into_iter()
            .filter_map(move |scope| self.cluster.repellers.get(&scope));
        groups.flatten().map(move |(&(term, namespace), holders)| {
            (term, namespace, holders.iter().copied().filter(move |holder| self.counts(holder.pod)))
        })
    }

    pub fn port_holder(self, node: usize, wanted: HostPort) -> Option<&'a SnapshotPod> {
        let mut held = self.cluster.ports.get(&node)?.iter();
        held.find(|(port, holder)| port.clashes_with(wanted) && self.counts(holder))
            .map(|&(_, holder)| holder)
    }
}
