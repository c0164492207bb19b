//! The smallest changes that would let a pod onto some node.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::change::{self, Change, Cost, relax};
use super::nodes::Stage;
use super::origins::{Origin, Origins};
use super::wording::{self, listed};
use crate::engine::NodeConstraints;
use crate::placement::logic::{Budget, Rule, satisfiable};
use crate::placement::{InclusionPolicy, Pod};
use crate::scheduler::NodeInfo;
use crate::scheduler::{Candidate, Cluster, HOSTNAME, Rejection, Without};
use crate::workload::Workload;

const OFFERED: usize = 3;

/// Changes that together would open these nodes.
#[derive(Debug, Serialize)]
pub struct Remedy {
    pub changes: Vec<String>,
    /// Empty if the change is a new node.
    pub nodes: Vec<String>,
}

pub(super) struct Search<'a> {
    pub cluster: &'a Cluster<'a>,
    pub pod: &'a Pod,
    pub without: Without<'a>,
    pub origins: &'a Origins<'a>,
}

impl Search<'_> {
    /// For a pod that fits nowhere. The smallest is first.
    pub fn remedies(&self, candidate: &Candidate) -> Vec<Remedy> {
        let nodes = self.cluster.nodes();
        let cures: Vec<String> =
            candidate.blockers().map(|blocker| wording::blocker(blocker).1).collect();
        let mut options = BTreeMap::<Vec<String>, ((u32, u32), Vec<&NodeInfo>)>::new();
        // A DaemonSet's pod is for its own node or none.
        let own_node = self
            .pod
            .spec
            .pins()
            .next()
            .filter(|_| Workload::of(&self.pod.metadata).is_daemon_set());
        for node in nodes.iter().filter(|node| own_node.is_none_or(|own| *own == node.name)) {
            let (texts, price) = self.changes(candidate.rejections(node), node);
            options.entry(texts).or_insert((price, Vec::new())).1.push(node);
        }
        let mut options: Vec<_> = options.into_iter().collect();
        options.sort_by_key(|(_, (price, opened))| (*price, Reverse(opened.len())));

        let mut remedies = Vec::new();
        let mut offered = Vec::<Vec<_>>::new();
        let least = options.first().map_or(0, |(_, ((cost, _), _))| *cost);
        let likely = options.into_iter().take_while(|(_, ((cost, _), _))| *cost <= 2 * least);
        for (texts, (_, opened)) in likely {
            let Some(&node) = opened.first() else { continue };
            // The same kind of change, only larger or with more besides, is no alternative.
            let kinds: Vec<_> = candidate.rejections(node).map(kind).collect();
            if offered.len() < OFFERED
                && !offered.iter().any(|smaller| smaller.iter().all(|one| kinds.contains(one)))
            {
                let (texts, nodes) = self.confirmed(candidate, texts, &opened);
                remedies.push(Remedy { changes: [cures.clone(), texts].concat(), nodes });
                offered.push(kinds);
            }
        }
        if cures.is_empty() {
            remedies.splice(..0, self.honouring_taints());
            remedies.extend(self.new_node(candidate));
        }
        remedies
    }

    /// Opening nodes to the pod also changes which of them topology spread counts, so the changes to
    /// the pod are made, and the nodes are asked again.
    fn confirmed(
        &self,
        candidate: &Candidate,
        texts: Vec<String>,
        opened: &[&NodeInfo],
    ) -> (Vec<String>, Vec<String>) {
        let Some(&first) = opened.first() else { return (texts, Vec::new()) };
        let mut relaxed = self.pod.clone();
        candidate.rejections(first).for_each(|rejection| relax(&mut relaxed, rejection, first));
        let again = self.cluster.candidate(&relaxed, self.without);
        let changes_for = |node| {
            let made = candidate.rejections(node).filter(|&r| Stage::of(r) > Stage::Occupied);
            self.changes(
                made.chain(again.rejections(node).filter(|&r| Stage::of(r) == Stage::Occupied)),
                node,
            )
        };
        let all: Vec<_> = opened.iter().map(|&node| (changes_for(node), node)).collect();
        let best = all.iter().map(|(changes, _)| changes).min_by_key(|(_, price)| *price);
        let nodes = all
            .iter()
            .filter(|(changes, _)| Some(changes) == best)
            .map(|(_, node)| node.name.to_string());
        (best.map_or(texts, |(texts, _)| texts.clone()), nodes.collect())
    }

    /// By default, topology spread waits for domains that the pod's tolerations never let it fill.
    fn honouring_taints(&self) -> Option<Remedy> {
        let mut pod = self.pod.clone();
        let constraints = &mut pod.spec.placement.topology_spread_constraints;
        constraints.first()?;
        constraints.iter_mut().for_each(|one| one.node_taints_policy = InclusionPolicy::Honor);
        let candidate = self.cluster.candidate(&pod, self.without);
        let opened = self.cluster.nodes().iter().filter(|node| candidate.fits(node));
        let nodes: Vec<String> = opened.map(|node| node.name.to_string()).collect();
        let change =
            "set nodeTaintsPolicy: Honor, so that spread leaves out nodes closed to the pod";
        (!nodes.is_empty()).then(|| Remedy { changes: vec![change.into()], nodes })
    }

    /// Where the pod selects no node, or lacks only room that an empty one of the same kind would have.
    fn new_node(&self, candidate: &Candidate) -> Option<Remedy> {
        let crowding = |rejection| match rejection {
            Rejection::Resource { needs, allocatable, .. } => needs <= allocatable,
            Rejection::PodCount { limit } => limit > 0,
            Rejection::Port { .. } => true,
            Rejection::PodAntiAffinity { term, .. }
            | Rejection::ExistingPodAntiAffinity { term, .. } => term.topology_key == HOSTNAME,
            _ => false,
        };
        let placement = &self.pod.spec.placement;
        if self.pod.spec.pins().next().is_some()
            || placement.constrained_keys().any(|key| key == HOSTNAME)
        {
            return None;
        }
        let nodes = self.cluster.nodes();
        let change = match nodes.iter().find(|node| candidate.rejections(node).all(crowding)) {
            Some(like) => format!("add a node like {}", like.name),
            None if nodes.iter().any(|node| placement.selects(&node.name, &node.labels)) => {
                return None;
            }
            None if !placement.constrains_nodes() => "add a node".into(),
            None if satisfiable(Rule::of(placement), &[], &Budget::default()) != Ok(true) => {
                return None;
            }
            None => format!("add a node with {}", NodeConstraints::of(placement)),
        };
        Some(Remedy { changes: vec![change], nodes: Vec::new() })
    }

    /// With their total cost and size.
    fn changes<'r>(
        &self,
        rejections: impl Iterator<Item = Rejection<'r>>,
        node: &NodeInfo,
    ) -> (Vec<String>, (u32, u32)) {
        let mut rejections = rejections.peekable();
        // A toleration alone would not get it onto a reserved node.
        let reserving =
            rejections.peek().map(|_| self.origins.reserving(node, |_| true)).unwrap_or_default();
        let entry = (!reserving.is_empty()).then(|| Change {
            text: format!(
                "add the pod to match or reserve.alsoAllow in policy {}",
                listed(&reserving, 2)
            ),
            cost: Cost::Drastic,
            size: 0,
        });
        let mut changes: Vec<Change> = entry
            .into_iter()
            .chain(rejections.filter_map(|rejection| self.change(rejection, node)))
            .collect();
        changes.dedup_by(|a, b| a.text == b.text);
        let price = changes.iter().fold((0_u32, 0_u32), |(cost, size), change| {
            (cost.saturating_add(change.cost as u32), size.saturating_add(change.size))
        });
        (changes.into_iter().map(|change| change.text).collect(), price)
    }

    /// `None` for a rule that goes once the pod is let in to a reservation.
    fn change(&self, rejection: Rejection, node: &NodeInfo) -> Option<Change> {
        let mut change = change::ending(rejection, node);
        let Origin { added_by, reserved_by } = self.origins.of(rejection, node);
        let selects = Stage::of(rejection) == Stage::Unselected;
        // A node that has the pool's taint, and lacks its label, was most likely meant to have both.
        let is_half_marked = |key: &str| {
            !node.labels.contains_key(key) && node.taints.iter().any(|taint| taint.key == key)
        };
        if let Rejection::Selector { key, value } = rejection
            && is_half_marked(key)
        {
            (change.text, change.cost) = (format!("label the node {key}={value}"), Cost::Routine);
        } else if !added_by.is_empty() {
            change.text = format!("{} in policy {}", change.text, listed(&added_by, 2));
            change.cost = if selects { Cost::Drastic } else { Cost::Considerable };
        } else if !reserved_by.is_empty() {
            change.cost = Cost::Incidental;
            return Some(change).filter(|_| !selects);
        }
        Some(change)
    }
}

fn kind(rejection: Rejection<'_>) -> (std::mem::Discriminant<Rejection<'_>>, &str) {
    let subject = match rejection {
        Rejection::Resource { name, .. } => name,
        Rejection::Taint(taint) => &taint.key,
        Rejection::Selector { key, .. } => key,
        _ => "",
    };
    (std::mem::discriminant(&rejection), subject)
}
