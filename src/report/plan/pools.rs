//! Sorts nodes into pools, which Kubernetes has no object for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::PoolPlan;
use crate::placement::{Effect, Labels, Taint, Text};
use crate::scheduler::HOSTNAME;
use crate::state::Node;

/// The labels in which providers write the name of a node's pool.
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

/// Prefixes of the taints that show a node's current state, and say nothing of its purpose.
const TRANSIENT_TAINTS: [&str; 4] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/disrupt",
    "ToBeDeletedByClusterAutoscaler",
];

/// What the nodes of one pool have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PoolKey<'s> {
    provider_name: Option<&'s str>,
    labels: Labels,
    taints: BTreeSet<&'s Taint>,
}

/// Nodes share a pool if they have the same provider's pool, taints, and values for `keys`.
/// The pools have no figures yet.
pub fn group<'s>(nodes: &'s [Arc<Node>], keys: &BTreeSet<&Text>) -> Vec<PoolPlan<'s>> {
    let mut groups = BTreeMap::<PoolKey, Vec<&Node>>::new();
    for node in nodes {
        groups.entry(PoolKey::of(node, keys)).or_default().push(node);
    }
    Vec::from_iter(groups.into_iter().map(|(key, nodes)| PoolPlan {
        provider_name: key.provider_name,
        labels: key.labels,
        taints: key.taints.into_iter().collect(),
        nodes,
        ..PoolPlan::default()
    }))
}

impl<'s> PoolKey<'s> {
    fn of(node: &'s Node, keys: &BTreeSet<&Text>) -> Self {
        // The host name would make a pool of every node.
        let mut labels = node.labels.clone();
        labels.retain(|key, _| keys.contains(key) && key != HOSTNAME);
        let is_lasting = |taint: &&Taint| {
            taint.effect != Effect::PreferNoSchedule
                && !TRANSIENT_TAINTS.iter().any(|start| taint.key.starts_with(start))
        };
        Self {
            provider_name: NAME_LABELS.iter().find_map(|key| node.labels.value(key)),
            labels,
            taints: node.taints.iter().filter(is_lasting).collect(),
        }
    }
}
