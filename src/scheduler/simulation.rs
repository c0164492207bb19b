//! Where the pods of some workloads would be after they all restart.
//!
//! First all their pods leave, so that two workloads can swap pools. Then each pod that passes the
//! filters on its old node returns there. The others try the nodes in turn, the emptiest first. As in
//! the scheduler, a pod that found no node tries again when a pod that it waits for has moved.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::cluster::{Cluster, View};
use super::filters::Filters;
use super::inter_pod_affinity::{affinity_queries, needs_other_pods};
use super::node_index::NodeSet;
use super::node_info::NodeInfo;
use super::pod_index::{BoundPod, PodId, QueryIndex};
use super::rejection::Rejection;
use super::resources::NodeResources;
use super::restart::{Restart, RestartResult};
use super::unschedulable::Unschedulable;
use super::usage::{self, NodeUsage, ResourceUsage};
use super::volumes::Volumes;
use super::{node_rules, spread};
use crate::state::Node;
use crate::state::snapshot::SnapshotPod;

/// The outcome of [`simulate`].
pub struct SimulationResult<'s> {
    /// One for each restart, in their order.
    pub workloads: Vec<RestartResult<'s>>,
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
pub fn simulate<'s>(
    cluster: Cluster<'s>,
    restarts: &[Restart],
    refused: &[&SnapshotPod],
) -> SimulationResult<'s> {
    let nodes: Vec<&'s Node> = cluster.nodes().iter().map(|info| info.node).collect();
    let before = |node: &NodeInfo| NodeUsage {
        allocatable: node.allocatable.clone(),
        cordoned: node.cordoned,
        before: node.requested.clone(),
        ..NodeUsage::default()
    };
    let mut usage: Vec<NodeUsage> = cluster.nodes().iter().map(before).collect();
    let mut runs: Vec<Run> = restarts.iter().map(|restart| Run::new(&cluster, restart)).collect();
    let mut cluster: Cluster = cluster;

    for &pod in refused {
        let bound = cluster.id_of(pod).and_then(|id| cluster.remove_pod(id));
        let node = bound.and_then(|bound| usage.get_mut(bound.node));
        node.into_iter().for_each(|node| node.leaving.add_pods(&pod.requests, 1));
    }
    runs.iter_mut().for_each(|run| run.leave(&mut cluster));
    until_settled(&mut runs, |run| run.stay(&mut cluster));
    until_settled(&mut runs, |run| run.follow(&mut cluster));
    let mut order = NodeOrder::new(&cluster);
    // A pod that fits now can fail later only because another took its place.
    runs.iter_mut().for_each(|run| run.check_alone(&cluster));
    until_settled(&mut runs, |run| run.find_nodes(&mut cluster, &mut order));

    let workloads = runs.iter().map(|run| run.result(&cluster, &nodes, &mut usage)).collect();
    SimulationResult {
        workloads,
        usage: nodes.iter().map(|n| n.name.as_str()).zip(usage).collect(),
    }
}

/// Takes `step` for every workload, and again for those whose pod affinity or topology spread is
/// about pods that it has moved. `step` says whether it moved any.
fn until_settled<'a>(runs: &mut [Run<'a>], mut step: impl FnMut(&mut Run<'a>) -> bool) {
    let mut queue: VecDeque<usize> = (0..runs.len()).collect();
    let (mut seen, mut queued) = (HashSet::default(), HashSet::from_iter(0..runs.len()));
    let mut waiting = QueryIndex::default();
    while let Some((at, run)) = queue.pop_front().and_then(|at| Some((at, runs.get_mut(at)?))) {
        let pod = &run.restart.pod;
        if step(run) {
            let woken = waiting.candidates(&pod.metadata.namespace, &pod.metadata.labels);
            queue.extend(woken.filter(|&other| queued.insert(other)));
        }
        queued.remove(&at);
        let affinity = affinity_queries(pod).into_iter().flatten();
        if run.replicas.iter().any(|replica| replica.to.is_none() || run.needs_others)
            && seen.insert(at)
        {
            let spread = spread::enforced(pod).filter_map(|one| spread::query(pod, one));
            affinity.chain(spread).for_each(|query| waiting.insert(&query, at));
        }
    }
}

/// Hands out nodes in turn, the emptiest first, which spreads pods much as the scheduler's scores do.
struct NodeOrder {
    nodes: Vec<usize>,
    /// For each set of usable nodes, where in `nodes` the next search starts.
    next: HashMap<*const NodeSet, usize>,
    /// Where the last search of any set ended.
    last: usize,
}

impl NodeOrder {
    fn new(cluster: &Cluster) -> Self {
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

    fn find(&mut self, usable: &Rc<NodeSet>, suits: impl Fn(usize) -> bool) -> Option<usize> {
        let next = self.next.entry(Rc::as_ptr(usable)).or_insert(self.last);
        let all = self.nodes.iter().copied().enumerate();
        let mut in_turn = all.clone().skip(*next).chain(all.take(*next));
        let (at, node) = in_turn.find(|&(_, node)| usable.contains(node) && suits(node))?;
        (*next, self.last) = (at + 1, at + 1);
        Some(node)
    }
}

/// One pod of a restarted workload.
struct Replica<'a> {
    /// The pod that it replaces.
    old: &'a SnapshotPod,
    /// That pod's node.
    from: Option<usize>,
    /// The one node that it should try first, which for a DaemonSet's pod is the only one.
    home: Option<usize>,
    /// Its node, while it has one.
    to: Option<(usize, PodId)>,
    /// Whether it passed the filters somewhere before the pods that move began to compete.
    fits_alone: bool,
}

/// A restart under way.
struct Run<'a> {
    restart: &'a Restart<'a>,
    needs_others: bool,
    replicas: Vec<Replica<'a>>,
}

impl<'a> Run<'a> {
    fn new(cluster: &Cluster, restart: &'a Restart<'a>) -> Self {
        let needs_others = needs_other_pods(&restart.pod, &cluster.snapshot.state);
        let mut run = Self { restart, needs_others, replicas: Vec::new() };
        let today = (!restart.is_changed).then(|| run.filters(cluster));
        for &old in restart.pods {
            let node = cluster.node(&old.node_name);
            let takes_part = match (node, &today) {
                // An affinity that is not met today is not the restart's doing.
                (Some(node), Some(today)) => {
                    today.affinity.affinity_rejections(node).next().is_none()
                }
                (Some(_), None) => true,
                (None, _) => {
                    old.node_name.is_empty() && !restart.keeps_its_nodes() && !restart.is_daemon_set
                }
            };
            // Nor is a cordon, or a taint that came after the pod.
            let home = node.filter(|node| {
                restart.planned.contains(node.index)
                    || restart.keeps_its_nodes() && node_rules::selects(&restart.pod.spec, node)
            });
            let (from, home) = (node.map(|node| node.index), home.map(|node| node.index));
            let replica =
                Replica { old, from, home, to: from.zip(cluster.id_of(old)), fits_alone: false };
            run.replicas.extend(takes_part.then_some(replica));
        }
        if let Some(old) = restart.typical_pod().filter(|_| restart.is_daemon_set) {
            let held: HashSet<_> = run.replicas.iter().filter_map(|replica| replica.from).collect();
            let gained =
                restart.planned.iter().filter(|n| !restart.today.contains(*n) && !held.contains(n));
            let new =
                |node| Replica { old, from: None, home: Some(node), to: None, fits_alone: false };
            run.replicas.extend(gained.map(new));
        } else if let Some(constraint) = spread::enforced(&restart.pod).next() {
            // Taking the domains in turn lets evenly spread pods return in one pass.
            let mut seen = HashMap::<_, usize>::default();
            run.replicas.sort_by_cached_key(|replica| {
                let node = replica.home.and_then(|node| cluster.nodes().get(node));
                let domain = node.map(|node| node.labels.value(&constraint.topology_key));
                domain
                    .map(|domain| *seen.entry(domain).and_modify(|count| *count += 1).or_default())
            });
        }
        run
    }

    fn view<'v, 'c>(&self, cluster: &'v Cluster<'c>) -> View<'v, 'c>
    where
        'a: 'c,
    {
        View { cluster, pod: &self.restart.pod, replaced: &[] }
    }

    fn filters<'c>(&self, cluster: &Cluster<'c>) -> Filters<'c>
    where
        'a: 'c,
    {
        let mut filters = Filters::new(self.view(cluster));
        if self.restart.is_daemon_set {
            // Each of its pods selects one node, so there is nothing to spread over.
            filters.spread.clear();
        }
        filters
    }

    /// Gives the filters the requests and the claims of the pod that is replaced.
    fn adapt<'c>(&self, filters: &mut Filters<'c>, cluster: &Cluster<'c>, old: &'a SnapshotPod)
    where
        'a: 'c,
    {
        // An ephemeral volume is created anew, wherever the pod goes.
        let claims = old.spec.volumes.iter().filter(|volume| volume.ephemeral.is_none());
        filters.requests = NodeResources::of_pod(&old.requests);
        filters.volumes = Volumes::new(self.view(cluster), claims);
    }

    fn waiting(&self) -> impl Iterator<Item = &Replica<'a>> {
        let is_gone = |replica: &Replica| self.restart.is_daemon_set && replica.home.is_none();
        self.replicas.iter().filter(move |replica| replica.to.is_none() && !is_gone(replica))
    }

    fn leave(&mut self, cluster: &mut Cluster) {
        for replica in self.replicas.iter_mut().filter(|_| self.restart.is_changed) {
            replica.to.take().and_then(|(_, id)| cluster.remove_pod(id));
        }
    }

    /// Binds each waiting pod to the node that `choose` gives. Binding one can make way for another,
    /// so it goes round until none is bound. Says whether any was.
    fn bind(
        &mut self,
        cluster: &mut Cluster<'a>,
        mut choose: impl FnMut(&Self, &Cluster<'a>, &mut Filters<'a>, &Replica<'a>) -> Option<usize>,
    ) -> bool {
        if self.waiting().next().is_none() {
            return false;
        }
        let (pod, mut filters) = (&self.restart.pod, self.filters(cluster));
        let mut replicas = std::mem::take(&mut self.replicas);
        let mut round = || {
            let mut bound = false;
            for replica in replicas.iter_mut().filter(|replica| replica.to.is_none()) {
                replica.to = choose(self, cluster, &mut filters, replica).map(|node| {
                    let (labels, spec) = (&pod.metadata.labels, &pod.spec);
                    (node, cluster.add_pod(BoundPod { pod: replica.old, labels, spec, node }))
                });
                bound |= replica.to.is_some();
            }
            bound
        };
        let bound = round();
        while bound && round() {}
        self.replicas = replicas;
        bound
    }

    /// Returns pods to their old nodes, where their room and their volumes are. Affinity to other
    /// workloads is left for [`Self::follow`], so that two that need each other can both stay.
    fn stay(&mut self, cluster: &mut Cluster<'a>) -> bool {
        self.bind(cluster, |run, cluster, filters, replica| {
            let node = cluster.nodes().get(replica.from.and(replica.home)?)?;
            let can_wait =
                |rejection| run.needs_others && matches!(rejection, Rejection::PodAffinity { .. });
            (run.restart.is_daemon_set || filters.rejections(cluster, node).all(can_wait))
                .then_some(node.index)
        })
    }

    /// Takes pods off the nodes that the pods which they need have left.
    fn follow(&mut self, cluster: &mut Cluster<'a>) -> bool {
        if !self.needs_others {
            return false;
        }
        let (affinity, mut left) = (self.filters(cluster).affinity, false);
        for replica in &mut self.replicas {
            let unmet = |node| affinity.affinity_rejections(node).next().is_some();
            if let Some((_, id)) =
                replica.to.take_if(|(at, _)| cluster.nodes().get(*at).is_some_and(unmet))
            {
                left |= cluster.remove_pod(id).is_some();
            }
        }
        left
    }

    fn check_alone(&mut self, cluster: &Cluster) {
        if self.waiting().next().is_none() || self.restart.is_daemon_set {
            return;
        }
        let mut filters = self.filters(cluster);
        let mut replicas = std::mem::take(&mut self.replicas);
        for alike in replicas.chunk_by_mut(|a, b| are_alike(a.old, b.old)) {
            let Some(first) = alike.iter().find(|replica| replica.to.is_none()) else { continue };
            self.adapt(&mut filters, cluster, first.old);
            let fits = self.fits_somewhere(cluster, &filters);
            alike.iter_mut().for_each(|replica| replica.fits_alone = fits);
        }
        self.replicas = replicas;
    }

    fn fits_somewhere(&self, cluster: &Cluster, filters: &Filters) -> bool {
        let mut nodes = self.restart.planned.iter().filter_map(|at| cluster.nodes().get(at));
        nodes.any(|node| filters.pass(cluster, node))
    }

    fn find_nodes(&mut self, cluster: &mut Cluster<'a>, order: &mut NodeOrder) -> bool {
        // The last pod for which no node was found, unless another has been bound since.
        let mut failed: Option<&SnapshotPod> = None;
        self.bind(cluster, |run, cluster, filters, replica| {
            if failed.is_some_and(|failed| are_alike(failed, replica.old)) {
                return None;
            }
            run.adapt(filters, cluster, replica.old);
            let suits =
                |at: usize| cluster.nodes().get(at).is_some_and(|node| filters.pass(cluster, node));
            let home = replica.home.filter(|&home| suits(home));
            if run.restart.is_daemon_set {
                return home;
            }
            let node = home.or_else(|| order.find(&run.restart.planned, suits));
            failed = node.is_none().then_some(replica.old);
            node
        })
    }

    /// Why a pod fits nowhere. A pod that only its own replicas or other moving pods crowd out does not count.
    fn unschedulable(&self, cluster: &Cluster) -> Option<Unschedulable> {
        let restart = self.restart;
        let old = if restart.is_daemon_set {
            restart
                .typical_pod()
                .filter(|_| restart.planned.len() == 0 && restart.today.len() > 0)?
        } else if self.replicas.is_empty() {
            restart.typical_pod().filter(|_| restart.is_changed)?
        } else {
            let none_is_bound = self.replicas.iter().all(|replica| replica.to.is_none());
            let is_stuck = |replica: &&Replica| {
                !replica.fits_alone && (none_is_bound || !replica.old.spec.volumes.is_empty())
            };
            self.waiting().find(is_stuck)?.old
        };
        let mut filters = self.filters(cluster);
        self.adapt(&mut filters, cluster, old);
        (!self.fits_somewhere(cluster, &filters))
            .then(|| Unschedulable::new(cluster, &restart.pod.spec, &filters, &restart.planned))
    }

    /// `nodes` and `usage` are in the order of the cluster's nodes.
    fn result<'s>(
        &self,
        cluster: &Cluster,
        nodes: &[&'s Node],
        usage: &mut [NodeUsage],
    ) -> RestartResult<'s> {
        let restart = self.restart;
        let node = |at: Option<usize>| nodes.get(at?).copied();
        let mut result =
            RestartResult { unschedulable: self.unschedulable(cluster), ..Default::default() };
        let (mut left, first_usable) = (BTreeSet::new(), restart.planned.iter().next());
        for replica in &self.replicas {
            let (from, to, requests) =
                (replica.from, replica.to.map(|(to, _)| to), &replica.old.requests);
            if from.is_some() && from == to {
                continue;
            }
            if let Some(from) = from.and_then(|from| usage.get_mut(from)) {
                from.leaving.add_pods(requests, 1);
            }
            if restart.is_daemon_set && replica.home.is_none() {
                left.extend(from);
                continue;
            }
            let sent_to = to.or(if restart.is_daemon_set { replica.home } else { first_usable });
            if let Some(sent_to) = sent_to.and_then(|at| usage.get_mut(at)) {
                sent_to.arriving.add_pods(requests, 1);
                sent_to.pending += usize::from(to.is_none());
            }
            result.moves.push((node(from), node(to)));
        }
        if restart.is_daemon_set {
            left.extend(restart.today.iter().filter(|&node| !restart.planned.contains(node)));
            result.leaves =
                left.into_iter().filter_map(|at| Some(node(Some(at))?.name.clone())).collect();
        }
        result
    }
}

/// Whether the replacements of two pods of one workload fit the same nodes.
fn are_alike(a: &SnapshotPod, b: &SnapshotPod) -> bool {
    a.spec.volumes == b.spec.volumes && a.requests == b.requests
}
