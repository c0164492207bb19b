//! Gives the pods that find no node to the NodePools that may launch one, within their limits.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use foldhash::{HashMap, HashSet};

use super::candidate::Candidate;
use super::cause::Cause;
use super::cluster::Cluster;
use super::inter_pod_affinity::{affinity_queries, keeps_replicas_apart};
use super::node_info::HOSTNAME;
use super::node_pools::{NODES, NodePoolReason, NodePools};
use super::ports::HostPort;
use super::replicas::{Replicas, are_alike};
use super::restart::{ClosestPool, Launches};
use super::unschedulable::Unschedulable;
use crate::placement::{Operator, Pod, Quantity, ResourceList, Text, Toleration};
use crate::state::NodePool;
use crate::state::snapshot::SnapshotPod;

/// What one NodePool would have to add.
#[derive(Clone, Debug, Default)]
pub struct NodePoolGrowth {
    /// The pods that need a new node of it, including those that its limits leave no room for.
    pub pods: usize,
    /// What those pods request, and the fewest `nodes` that could hold them.
    pub adds: ResourceList,
    /// The part of `adds` that is within its limits.
    granted: ResourceList,
}

/// The NodePools during a simulation, with what each has been asked to add.
pub(super) struct Launcher<'p, 's> {
    pub pools: &'p NodePools<'s>,
    /// By the pool's name.
    pub growth: BTreeMap<Text, NodePoolGrowth>,
    /// How many pods no pool's limits had room for.
    refusals: usize,
    /// Asking every pool for its reasons is slow, and many workloads fail alike.
    closest: HashMap<(Unschedulable, Vec<Toleration>), Option<ClosestPool>>,
}

impl<'p, 's> Launcher<'p, 's> {
    pub fn new(pools: &'p NodePools<'s>) -> Self {
        Self { pools, growth: BTreeMap::new(), refusals: 0, closest: HashMap::default() }
    }

    /// Finds new nodes for all that wait. A workload that needs another's pods goes after it.
    pub fn launch_all<'a>(&mut self, cluster: &Cluster<'a>, runs: &mut [Replicas<'a>]) {
        if self.pools.is_empty() {
            return;
        }
        let mut launched = Vec::new();
        let mut waiting = Vec::from_iter(runs.iter_mut().filter(|run| run.needs_a_node()));
        for run in &mut waiting {
            launched.extend(self.launch(cluster, run, None));
        }
        waiting.retain(|run| run.needs_others && run.needs_a_node());
        while let Some((pod, pools)) = launched.pop() {
            let (state, metadata) = (&cluster.snapshot.state, &pod.metadata);
            let follows = |run: &mut &mut Replicas| {
                affinity_queries(&run.restart.pod).is_some_and(|queries| {
                    queries
                        .iter()
                        .all(|it| it.matches(state, &metadata.namespace, &metadata.labels))
                })
            };
            for run in waiting.extract_if(.., follows) {
                launched.extend(self.launch(cluster, run, Some(&pools)));
            }
        }
    }

    /// Gives the workload's next pod, and the pools that launch nodes for it, if any do. `beside` has
    /// the pools that launch nodes for the pods that its affinity needs.
    fn launch<'a>(
        &mut self,
        cluster: &Cluster<'a>,
        run: &mut Replicas<'a>,
        beside: Option<&[Text]>,
    ) -> Option<(&'a Pod, Vec<Text>)> {
        let (restart, state) = (run.restart, &cluster.snapshot.state);
        let pod = &restart.pod;
        if restart.is_daemon_set || run.replicas.is_empty() {
            // No pod is waiting, but its pods would have somewhere to run.
            let pools = match restart.is_daemon_set {
                true => self.pools.launching_for_spec(&pod.spec),
                false => self.pools.launching(&run.candidate(cluster, restart.typical_pod()?)),
            };
            run.fits_alone = !pools.is_empty();
            run.launches.node_pools = pools.iter().map(|pool| pool.name.clone()).collect();
            return None;
        }
        let mut terms = pod.spec.placement.pod_affinity().into_iter().flat_map(|all| &all.required);
        let shares_node = terms.any(|term| term.topology_key == HOSTNAME);
        let apart = Vec::from_iter(keeps_replicas_apart(pod, state));
        let is_one_per_node = HostPort::all_of(&pod.spec).next().is_some()
            || apart.iter().any(|term| term.topology_key == HOSTNAME);

        let (mut suiting, mut last) = (Vec::<&NodePool>::new(), None::<&SnapshotPod>);
        let (mut counts, mut spare) = (BTreeMap::<&Text, i64>::new(), None);
        let mut named = HashSet::from_iter(run.launches.node_pools.iter().cloned());
        let (mut may_launch, mut are_full) = (false, false);
        for at in 0..run.replicas.len() {
            let replica = run.replicas.get(at)?;
            if replica.to.is_some() || replica.node_pool.is_some() || replica.is_over_limits {
                continue;
            }
            let new = replica.new;
            if !last.replace(new).is_some_and(|last| are_alike(last, new)) {
                let mut candidate = run.candidate(cluster, new);
                if beside.is_some() {
                    candidate.filters.affinity.forget_affinity();
                }
                suiting = self.pools.launching_without_limits(&candidate);
                suiting
                    .retain(|pool| !shares_node || beside.is_none_or(|it| it.contains(&pool.name)));
                let open = suiting
                    .iter()
                    .filter(|pool| self.pools.limit_reasons(pool, &new.requests).next().is_none());
                let open = Vec::from_iter(open.map(|pool| pool.name.clone()));
                (may_launch, are_full) = (!open.is_empty(), false);
                run.launches
                    .node_pools
                    .extend(open.into_iter().filter(|name| named.insert(name.clone())));
                spare = apart
                    .iter()
                    .filter_map(|term| {
                        Some((spare_domains(cluster, run, &suiting, &term.topology_key)?, *term))
                    })
                    .min_by_key(|&(domains, _)| domains);
            }
            run.replicas.get_mut(at)?.fits_alone |= may_launch;
            if let Some((domains, term)) = spare
                && counts.values().sum::<i64>() >= domains as i64
                && !suiting.is_empty()
            {
                let (selector, key) = (term.label_selector.clone(), term.topology_key.clone());
                run.launches.cause = Some(Cause::PodAntiAffinity { selector, key });
                continue;
            }
            let nodes = |pool: &NodePool| match is_one_per_node {
                true => counts.get(&pool.name).map_or(1, |earlier| earlier + 1),
                false => 1,
            };
            // Pools that have no room for one pod have none for the next that is like it.
            if !are_full
                && let Some(pool) = self.grant(&suiting, &new.requests, nodes, &mut run.launches)
            {
                *counts.entry(&pool.name).or_default() += 1;
                run.replicas.get_mut(at)?.node_pool = Some(pool.name.clone());
            } else if let Some(pool) = suiting.get(self.refusals % suiting.len().max(1)) {
                // They are short together, so they take turns to be charged.
                self.ask(pool, &new.requests, nodes(pool));
                (self.refusals, are_full) = (self.refusals + 1, true);
                run.replicas.get_mut(at)?.is_over_limits = true;
            }
        }
        (!counts.is_empty()).then(|| (pod, counts.into_keys().cloned().collect()))
    }

    /// The first of the pools whose limits leave room for a pod. If none does, `launches` says so.
    fn grant(
        &mut self,
        pools: &[&'s NodePool],
        requests: &ResourceList,
        nodes: impl Fn(&NodePool) -> i64,
        launches: &mut Launches,
    ) -> Option<&'s NodePool> {
        let mut exhausted = Vec::new();
        for &pool in pools {
            let growth = self.growth.get(&pool.name);
            let mut granted = growth.map(|it| it.granted.clone()).unwrap_or_default();
            add(&mut granted, requests, nodes(pool), |total| self.pools.nodes_for(pool, total));
            let passed = Vec::from_iter(self.pools.limit_reasons(pool, &granted));
            if passed.is_empty() {
                self.ask(pool, requests, nodes(pool)).granted = granted;
                return Some(pool);
            }
            exhausted.extend(passed.into_iter().filter_map(|reason| match reason {
                NodePoolReason::Limit { resource, .. } => Some(resource),
                _ => None,
            }));
        }
        launches.full.extend(pools.iter().map(|pool| pool.name.clone()));
        launches.exhausted.extend(exhausted);
        None
    }

    fn ask(&mut self, pool: &NodePool, requests: &ResourceList, nodes: i64) -> &mut NodePoolGrowth {
        let growth = self.growth.entry(pool.name.clone()).or_default();
        growth.pods += 1;
        add(&mut growth.adds, requests, nodes, |total| self.pools.nodes_for(pool, total));
        growth
    }

    /// The pool with the fewest reasons against a workload that fits nowhere, by preference one that it selects.
    pub fn closest<'a>(
        &mut self,
        cluster: &Cluster<'a>,
        run: &Replicas<'a>,
        unschedulable: &Unschedulable,
    ) -> Option<ClosestPool> {
        let new = run.waiting().next().map(|replica| replica.new).or(run.restart.typical_pod())?;
        if self.pools.is_empty() || run.restart.is_daemon_set {
            return None;
        }
        let key = (unschedulable.clone(), run.restart.pod.spec.placement.tolerations.clone());
        let find = || {
            let is_label =
                |reason: &&NodePoolReason| matches!(reason, NodePoolReason::Label { .. });
            let verdicts = self.pools.verdicts(&run.candidate(cluster, new)).into_iter();
            let closest = verdicts
                .min_by_key(|it| (it.reasons.iter().filter(is_label).count(), it.reasons.len()))?;
            (!closest.may_run()).then(|| (closest.pool.name.clone(), closest.reasons))
        };
        self.closest.entry(key).or_insert_with(find).clone()
    }
}

impl<'a> Replicas<'a> {
    /// A pod with the requests and claims of `new`, to ask the NodePools about.
    pub fn candidate<'c>(&self, cluster: &'c Cluster<'a>, new: &'a SnapshotPod) -> Candidate<'c> {
        let mut filters = self.filters(cluster);
        self.adapt(&mut filters, cluster, new);
        Candidate { cluster, pod: &self.restart.pod, filters, replaced: Vec::new() }
    }

    fn needs_a_node(&self) -> bool {
        match self.restart.is_daemon_set {
            true => self.restart.planned.len() == 0,
            false if self.replicas.is_empty() => self.restart.is_changed && !self.fits_alone,
            false => self.waiting().next().is_some(),
        }
    }
}

/// Adds one pod, whose workload needs at least this many nodes.
fn add(
    total: &mut ResourceList,
    requests: &ResourceList,
    nodes: i64,
    nodes_for: impl Fn(&ResourceList) -> i64,
) {
    for (name, &amount) in requests.iter() {
        total.insert(name.clone(), total.get(name).map_or(amount, |sum| sum.plus(amount)));
    }
    let nodes = Quantity(nodes.max(nodes_for(total)).saturating_mul(1000));
    total.insert(NODES.into(), total.get(NODES).map_or(nodes, |&known| known.max(nodes)));
}

/// How many values of a label the pools offer that none of the workload's bound pods has. `None` if
/// a pool does not list its values.
fn spare_domains(
    cluster: &Cluster,
    run: &Replicas,
    pools: &[&NodePool],
    key: &str,
) -> Option<usize> {
    let mut domains = BTreeSet::new();
    for pool in pools {
        let listed =
            pool.requirements.iter().find(|it| it.key == key && it.operator == Operator::In);
        domains.extend(pool.labels.get(key).map(slice::from_ref).or(listed.map(|it| &*it.values))?);
    }
    let nodes = run.replicas.iter().filter_map(|replica| cluster.nodes().get(replica.to?.0));
    nodes.filter_map(|node| node.labels.get(key)).for_each(|taken| _ = domains.remove(taken));
    Some(domains.len())
}
