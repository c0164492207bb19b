//! Sorts nodes into pools, which Kubernetes has no object for.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Pool;
use crate::placement::{Effect, Labels, Taint, Text};
use crate::scheduler::SimulationResult;
use crate::state::Node;

/// Where providers write the name of a node's pool.
const NAME_LABELS: [&str; 9] = [
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "kops.k8s.io/instancegroup",
    "worker.gardener.cloud/pool",
    "doks.digitalocean.com/node-pool",
    "lke.linode.com/pool-id",
];

/// The beginnings of taints that tell of a node's state, not of its purpose.
const PASSING_TAINTS: [&str; 4] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/disrupt",
    "ToBeDeletedByClusterAutoscaler",
];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness<'s> {
    given_name: Option<&'s str>,
    labels: Labels,
    taints: BTreeSet<&'s Taint>,
}

/// Nodes share a pool if they have the same provider's pool, taints, and values for `keys`.
pub fn group(nodes: &[Arc<Node>], keys: &BTreeSet<&Text>, result: &SimulationResult) -> Vec<Pool> {
    let mut groups = BTreeMap::<Likeness, Vec<&Node>>::new();
    for node in nodes {
        groups.entry(Likeness::of(node, keys)).or_default().push(node);
    }
    let mut namesakes = BTreeMap::<Option<&str>, usize>::new();
    groups.keys().for_each(|likeness| *namesakes.entry(likeness.given_name).or_default() += 1);

    let mut pools = Vec::new();
    for (likeness, members) in &groups {
        let name = match (likeness.given_name, likeness.marks()) {
            (Some(name), marks) if marks.is_empty() || namesakes.get(&Some(name)) == Some(&1) => {
                name.to_owned()
            }
            (Some(name), marks) => format!("{name} ({marks})"),
            (None, marks) if !marks.is_empty() => marks,
            (None, _) if groups.len() == 1 => "all nodes".to_owned(),
            (None, _) => "other nodes".to_owned(),
        };
        pools.push(Pool {
            name,
            labels: likeness.labels.clone(),
            taints: likeness.taints.iter().copied().cloned().collect(),
            nodes: members.len(),
            pending: result.pending(members),
            resources: result.resources(members),
            members: members.iter().map(|node| node.name.clone()).collect(),
        });
    }
    pools.sort_by_key(|pool| Reverse((pool.pending > 0, pool.traffic(), pool.nodes)));
    pools
}

impl<'s> Likeness<'s> {
    fn of(node: &'s Node, keys: &BTreeSet<&Text>) -> Self {
        // The host name would make a pool of every node.
        let telling =
            |(key, _): &(&Text, &Text)| keys.contains(key) && *key != "kubernetes.io/hostname";
        let lasting = |taint: &&Taint| {
            taint.effect != Effect::PreferNoSchedule
                && !PASSING_TAINTS.iter().any(|start| taint.key.starts_with(start))
        };
        Self {
            given_name: NAME_LABELS.iter().find_map(|key| node.labels.value(key)),
            labels: node
                .labels
                .iter()
                .filter(telling)
                .map(|(k, v)| (k.clone(), v.clone()))
                .collect(),
            taints: node.taints.iter().filter(lasting).collect(),
        }
    }

    /// Enough to tell it from every other. A taint that repeats a label is only hinted at.
    fn marks(&self) -> String {
        let labels = self.labels.iter().map(|(key, value)| format!("{key}={value}"));
        let taints = self.taints.iter().map(|taint| match self.labels.get(&taint.key) {
            Some(value) if *value == taint.value && self.taints.len() == 1 => {
                taint.effect.to_string()
            }
            _ => taint.to_string(),
        });
        labels.chain(taints).collect::<Vec<_>>().join(", ")
    }
}
