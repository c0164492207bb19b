//! The scheduler's filters for one workload's new pods, which also have each other to reckon with.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::ledger::{Demand, Ledger};
use crate::placement::{Pod, PodAffinityTerm, Text};
use crate::report::explain::wording::{listed, resource, words};
use crate::scheduler::{Amount, Candidate, Cluster, HostPort, Rejection, Without};
use crate::state::snapshot::SnapshotNode;
use crate::workload::Workload;

/// How many nodes are asked why they turn a pod down.
const WITNESSES: usize = 24;

pub struct Seat<'a> {
    nodes: &'a [SnapshotNode],
    pod: &'a Pod,
    candidate: Candidate<'a>,
    /// Node labels, how many replicas may share a value of each, and how many do.
    limits: Vec<(&'a str, i64, HashMap<&'a str, i64>)>,
    /// Set for a pod with a host port.
    occupied: Option<HashSet<usize>>,
}

impl<'a> Seat<'a> {
    pub fn new(cluster: &'a Cluster<'a>, pod: &'a Pod, spread_limits: &'a [(Text, i64)]) -> Self {
        let shuns_itself = |term: &&PodAffinityTerm| {
            (term.namespaces.is_empty() || term.namespaces.contains(&pod.metadata.namespace))
                && term.label_selector.as_ref().is_some_and(|s| s.matches(&pod.metadata.labels))
        };
        let terms =
            pod.spec.placement.pod_anti_affinity().into_iter().flat_map(|all| &all.required);
        let apart = terms.filter(shuns_itself).map(|term| (&term.topology_key, 1));
        let limits = apart.chain(spread_limits.iter().map(|(key, most)| (key, *most)));
        Self {
            nodes: &cluster.snapshot.nodes,
            pod,
            candidate: cluster.candidate(pod, Without::Workload(Workload::of(&pod.metadata))),
            limits: limits.map(|(key, most)| (key.as_str(), most, HashMap::default())).collect(),
            occupied: HostPort::all_of(&pod.spec).next().map(|_| HashSet::default()),
        }
    }

    /// Whether all but room lets another of the pods on this node.
    pub fn admits(&self, node: usize) -> bool {
        let is_full = |(key, most, taken): &(&str, i64, HashMap<&str, i64>)| {
            label(self.nodes, node, key).and_then(|value| taken.get(value)) >= Some(most)
        };
        !self.limits.iter().any(is_full)
            && !self.occupied.as_ref().is_some_and(|nodes| nodes.contains(&node))
            && self.objection(node).is_none()
    }

    pub fn selects(&self, node: usize) -> bool {
        let placement = &self.pod.spec.placement;
        self.nodes.get(node).is_some_and(|node| placement.selects(&node.name, &node.labels))
    }

    pub fn take(&mut self, node: usize) {
        for (key, _, taken) in &mut self.limits {
            if let Some(value) = label(self.nodes, node, key) {
                *taken.entry(value).or_default() += 1;
            }
        }
        self.occupied.iter_mut().for_each(|nodes| nodes.extend([node]));
    }

    /// Room is the ledger's to judge, which knows of the pods that leave.
    fn objection(&self, node: usize) -> Option<Rejection<'_>> {
        let is_room =
            |r: &Rejection| matches!(r, Rejection::Resource { .. } | Rejection::PodCount { .. });
        self.candidate.rejections(node).find(|rejection| !is_room(rejection))
    }

    /// Says so if the pod would not fit these nodes even if they were empty.
    fn outsizes(&self, wanted: &[usize]) -> Option<String> {
        self.pod.spec.effective_requests().iter().find_map(|(name, &needs)| {
            let sizes = wanted.iter().filter_map(|&at| self.nodes.get(at)?.allocatable.get(name));
            let most = sizes.copied().max().filter(|&most| most.millis() > 0 && most < needs)?;
            Some(format!(
                "its pod is larger than any node that it selects: it needs {} {}, and the largest has {}",
                Amount(name, needs),
                resource(name),
                Amount(name, most)
            ))
        })
    }

    /// Why the pod fits none of the nodes that it may use, unless it fits one.
    pub fn nowhere(&self, usable: &[usize], ledger: &Ledger, demand: &Demand) -> Option<String> {
        if usable
            .iter()
            .any(|&node| ledger.has_room(node, demand) && self.objection(node).is_none())
        {
            return None;
        }
        let placement = &self.pod.spec.placement;
        let wanted = match usable {
            [] => (0..self.nodes.len()).filter(|&node| self.selects(node)).collect(),
            _ => usable.to_vec(),
        };
        if let Some(reason) = self.outsizes(&wanted) {
            return Some(reason);
        }
        let cause = |&at: &usize| {
            let rejection = self.objection(at).or_else(|| self.candidate.rejections(at).next());
            // Other webhooks can make a pod larger than its template.
            let described = rejection.zip(self.nodes.get(at)).map(|(r, node)| words(r, node).cause);
            described.unwrap_or_else(|| "too little room".to_owned())
        };
        let witnesses = wanted.iter().step_by(wanted.len().div_ceil(WITNESSES).max(1));
        let causes = listed(&Vec::from_iter(witnesses.map(cause).collect::<BTreeSet<_>>()), 3);
        Some(match wanted.len() {
            0 => {
                let selector = Some(placement.node_selector.to_string()).filter(|s| !s.is_empty());
                let rules =
                    selector.into_iter().chain(placement.required().map(ToString::to_string));
                format!("no node has {}", rules.collect::<Vec<_>>().join(" with "))
            }
            1 => format!("the one node that it selects is ruled out by {causes}"),
            count => format!("the {count} nodes that it selects are ruled out by {causes}"),
        })
    }
}

fn label<'a>(nodes: &'a [SnapshotNode], node: usize, key: &str) -> Option<&'a str> {
    nodes.get(node)?.labels.value(key)
}
