//! Where the pods of some workloads would be after they all restart.
//!
//! First all their pods leave, so that two workloads can swap pools. Then each pod that passes the
//! filters on its old node returns there. The others try the nodes in turn, the emptiest first. As in
//! the scheduler, a pod that found no node tries again when a pod that it waits for has moved.
//! Last, the pods that are left go to the NodePools that may launch a node for them.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};

use super::cluster::Cluster;
use super::inter_pod_affinity::affinity_queries;
use super::launch::{Launcher, NodePoolGrowth};
use super::node_info::NodeInfo;
use super::node_order::NodeOrder;
use super::node_pools::NodePools;
use super::pod_index::QueryIndex;
use super::replicas::Replicas;
use super::restart::{Launches, Restart, RestartResult};
use super::spread;
use super::usage::{self, NodeUsage, ResourceUsage, UsageTally};
use crate::placement::Text;
use crate::state::Node;
use crate::state::snapshot::SnapshotPod;

/// The outcome of [`simulate`].
pub struct SimulationResult<'s> {
    /// One for each restart, in their order.
    pub workloads: Vec<RestartResult<'s>>,
    /// What each NodePool that pods need would have to add, by its name.
    pub growth: BTreeMap<Text, NodePoolGrowth>,
    usage: HashMap<&'s str, NodeUsage>,
}

impl SimulationResult<'_> {
    /// Pods, CPU, memory and any other resource that arrives, summed over these nodes.
    pub fn resources(&self, nodes: &[&Node]) -> Vec<ResourceUsage> {
        usage::sum(&self.usage_of(nodes))
    }

    /// How many pods were sent to these nodes, and found none.
    pub fn pending(&self, nodes: &[&Node]) -> usize {
        self.usage_of(nodes).iter().map(|node| node.pending).sum()
    }

    fn usage_of(&self, nodes: &[&Node]) -> Vec<&NodeUsage> {
        nodes.iter().filter_map(|node| self.usage.get(node.name.as_str())).collect()
    }
}

/// Restarts all these workloads at once. The pods in `refused` leave too, and are not replaced.
///
/// `pools` gives each node a number, which is the same for the nodes of one pool.
pub fn simulate<'s>(
    cluster: Cluster<'s>,
    restarts: &[Restart],
    refused: &[&SnapshotPod],
    pools: &[usize],
    node_pools: &NodePools,
) -> SimulationResult<'s> {
    let nodes: Vec<&'s Node> = cluster.nodes().iter().map(|info| info.node).collect();
    let before = |node: &NodeInfo| NodeUsage {
        allocatable: node.allocatable.clone(),
        cordoned: node.cordoned,
        before: node.requested.clone(),
        ..NodeUsage::default()
    };
    let mut usage: Vec<NodeUsage> = cluster.nodes().iter().map(before).collect();
    let mut runs: Vec<Replicas> =
        restarts.iter().map(|restart| Replicas::new(&cluster, restart)).collect();
    let mut cluster: Cluster = cluster;

    for &pod in refused {
        let bound = cluster.id_of(pod).and_then(|id| cluster.remove_pod(id));
        let node = bound.and_then(|bound| usage.get_mut(bound.node));
        node.into_iter().for_each(|node| node.leaving.add_pods(&pod.requests, 1));
    }
    runs.iter_mut().for_each(|run| run.leave(&mut cluster));
    until_settled(&mut runs, |_, run| run.stay(&mut cluster));
    until_settled(&mut runs, |_, run| run.follow(&mut cluster));
    let mut order = NodeOrder::new(&cluster);
    runs.iter_mut().for_each(|run| run.check_alone(&cluster));
    until_settled(&mut runs, |_, run| run.find_nodes(&mut cluster, &mut order));
    let mut launcher = Launcher::new(node_pools);
    launcher.launch_all(&cluster, &mut runs);

    let mut tally = UsageTally::new(usage, pools);
    let mut workloads = Vec::new();
    for run in &mut runs {
        let stuck = run.stuck_rollout(&mut cluster, node_pools);
        let result = run.result(&cluster, &nodes, &mut tally);
        let closest =
            result.unschedulable.as_ref().and_then(|why| launcher.closest(&cluster, run, why));
        let launches = Launches { closest, ..std::mem::take(&mut run.launches) };
        workloads.push(RestartResult { stuck, launches, ..result });
    }
    let usage = nodes.iter().map(|node| node.name.as_str()).zip(tally.nodes).collect();
    SimulationResult { workloads, growth: launcher.growth, usage }
}

/// Takes `step` for every workload, and again for those whose pod affinity or topology spread is
/// about pods that it has moved. `step` gets the workload's position, and says whether it moved any.
pub(super) fn until_settled<'a>(
    runs: &mut [Replicas<'a>],
    mut step: impl FnMut(usize, &mut Replicas<'a>) -> bool,
) {
    let mut queue: VecDeque<usize> = (0..runs.len()).collect();
    let (mut seen, mut queued) = (HashSet::default(), HashSet::from_iter(0..runs.len()));
    let mut waiting = QueryIndex::default();
    while let Some((at, run)) = queue.pop_front().and_then(|at| Some((at, runs.get_mut(at)?))) {
        let pod = &run.restart.pod;
        if step(at, run) {
            let woken = waiting.candidates(&pod.metadata.namespace, &pod.metadata.labels);
            queue.extend(woken.filter(|&other| queued.insert(other)));
        }
        queued.remove(&at);
        let affinity = affinity_queries(pod).into_iter().flatten();
        if run.is_unsettled() && seen.insert(at) {
            let spread = spread::enforced(pod).filter_map(|one| spread::query(pod, one));
            affinity.chain(spread).for_each(|query| waiting.insert(&query, at));
        }
    }
}
