//! The steps that a simulation takes for the pods of one workload.

use foldhash::{HashMap, HashSet};

use super::cluster::{Cluster, PodView};
use super::filters::Filters;
use super::inter_pod_affinity::needs_other_pods;
use super::node_order::NodeOrder;
use super::pod_index::{BoundPod, PodId};
use super::rejection::Rejection;
use super::resources::NodeResources;
use super::restart::{Launches, Restart};
use super::unschedulable::Unschedulable;
use super::volumes::Volumes;
use super::{node_rules, spread};
use crate::placement::{Pod, Text};
use crate::state::snapshot::SnapshotPod;

/// One pod of a restarted workload.
pub(super) struct Replica<'a> {
    /// The pod that it replaces.
    pub old: &'a SnapshotPod,
    /// That pod with the requests of its replacement.
    pub new: &'a SnapshotPod,
    /// That pod's node.
    pub from: Option<usize>,
    /// The one node that it should try first, which for a DaemonSet's pod is the only one.
    pub home: Option<usize>,
    /// Its node, while it has one.
    pub to: Option<(usize, PodId)>,
    /// Whether it passed the filters somewhere before the pods that move began to compete.
    pub fits_alone: bool,
    /// The NodePool that would launch a node for it.
    pub node_pool: Option<Text>,
    /// Whether a NodePool would do so but for its limits.
    pub is_over_limits: bool,
}

impl<'a> Replica<'a> {
    fn new(old: &'a SnapshotPod, home: Option<usize>) -> Self {
        Self {
            old,
            new: old,
            from: None,
            home,
            to: None,
            fits_alone: false,
            node_pool: None,
            is_over_limits: false,
        }
    }

    /// Binds it, as a pod like `pod`, to the node if one is given.
    pub fn put_on(&mut self, node: Option<usize>, pod: &'a Pod, cluster: &mut Cluster<'a>) {
        let (pod, labels, spec) = (self.new, &pod.metadata.labels, &pod.spec);
        self.to = node.map(|node| (node, cluster.add_pod(BoundPod { pod, labels, spec, node })));
    }
}

/// The pods of one workload while it restarts.
pub(super) struct Replicas<'a> {
    pub restart: &'a Restart<'a>,
    pub needs_others: bool,
    pub replicas: Vec<Replica<'a>>,
    /// For a workload with no pods, whether one would have fitted before the others began to move.
    pub fits_alone: bool,
    pub launches: Launches,
}

impl<'a> Replicas<'a> {
    pub fn new(cluster: &Cluster<'a>, restart: &'a Restart<'a>) -> Self {
        let needs_others = needs_other_pods(&restart.pod, &cluster.snapshot.state);
        let mut run = Self {
            restart,
            needs_others,
            replicas: Vec::new(),
            fits_alone: false,
            launches: Launches::default(),
        };
        let today = (!restart.is_changed).then(|| run.filters(cluster));
        for (at, &old) in restart.pods.iter().enumerate() {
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
            let replica = Replica {
                new: restart.grown.get(at).unwrap_or(old),
                from,
                to: from.zip(cluster.id_of(old)),
                ..Replica::new(old, home)
            };
            run.replicas.extend(takes_part.then_some(replica));
        }
        if let Some(old) = restart.typical_pod().filter(|_| restart.is_daemon_set) {
            let held: HashSet<_> = run.replicas.iter().filter_map(|replica| replica.from).collect();
            let gained =
                restart.planned.iter().filter(|n| !restart.today.contains(*n) && !held.contains(n));
            let new = |node| Replica::new(old, Some(node));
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

    fn view<'v>(&self, cluster: &'v Cluster<'a>) -> PodView<'v, 'a> {
        PodView { cluster, pod: &self.restart.pod, replaced: &[] }
    }

    pub fn filters(&self, cluster: &Cluster<'a>) -> Filters<'a> {
        let mut filters = Filters::new(self.view(cluster));
        if self.restart.is_daemon_set {
            // Each of its pods selects one node, so there is nothing to spread over.
            filters.spread.clear();
        }
        filters
    }

    /// Gives the filters the requests and the claims of the pod that is replaced.
    pub fn adapt(&self, filters: &mut Filters<'a>, cluster: &Cluster<'a>, old: &'a SnapshotPod) {
        // An ephemeral volume is created anew, wherever the pod goes.
        let claims = old.spec.volumes.iter().filter(|volume| volume.ephemeral.is_none());
        filters.requests = NodeResources::of_pod(&old.requests);
        filters.volumes = Volumes::new(self.view(cluster), claims);
    }

    pub fn waiting(&self) -> impl Iterator<Item = &Replica<'a>> {
        let is_gone = |replica: &Replica| self.restart.is_daemon_set && replica.home.is_none();
        self.replicas.iter().filter(move |replica| {
            replica.to.is_none() && replica.node_pool.is_none() && !is_gone(replica)
        })
    }

    /// Whether a pod of another workload could still change where this one's pods are.
    pub fn is_unsettled(&self) -> bool {
        self.needs_others || self.waiting().next().is_some()
    }

    /// Takes the pods off their nodes, unless the workload is unchanged.
    pub fn leave(&mut self, cluster: &mut Cluster) {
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
        let mut filters = self.filters(cluster);
        let mut replicas = std::mem::take(&mut self.replicas);
        let mut round = || {
            let mut bound = false;
            for replica in replicas.iter_mut().filter(|replica| replica.to.is_none()) {
                let node = choose(self, cluster, &mut filters, replica);
                replica.put_on(node, &self.restart.pod, cluster);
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
    pub fn stay(&mut self, cluster: &mut Cluster<'a>) -> bool {
        self.bind(cluster, |run, cluster, filters, replica| {
            let node = cluster.nodes().get(replica.from.and(replica.home)?)?;
            if replica.new.requests != replica.old.requests {
                // It needs more room than it leaves, and so competes with the pods that move.
                return None;
            }
            let can_wait =
                |rejection| run.needs_others && matches!(rejection, Rejection::PodAffinity { .. });
            (run.restart.is_daemon_set || filters.rejections(cluster, node).all(can_wait))
                .then_some(node.index)
        })
    }

    /// Takes pods off the nodes that the pods which they need have left.
    pub fn follow(&mut self, cluster: &mut Cluster<'a>) -> bool {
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

    /// Notes which pods fit somewhere now. Those can fail later only because another takes their place.
    pub fn check_alone(&mut self, cluster: &Cluster<'a>) {
        self.fits_alone = self.replicas.is_empty()
            && !self.restart.is_daemon_set
            && self.unschedulable(cluster).is_none();
        if self.waiting().next().is_none() || self.restart.is_daemon_set {
            return;
        }
        let mut filters = self.filters(cluster);
        let mut replicas = std::mem::take(&mut self.replicas);
        for alike in replicas.chunk_by_mut(|a, b| are_alike(a.new, b.new)) {
            let Some(first) = alike.iter().find(|replica| replica.to.is_none()) else { continue };
            self.adapt(&mut filters, cluster, first.new);
            let fits = self.fits_somewhere(cluster, &filters);
            alike.iter_mut().for_each(|replica| replica.fits_alone = fits);
        }
        self.replicas = replicas;
    }

    pub fn fits_somewhere(&self, cluster: &Cluster, filters: &Filters) -> bool {
        let mut nodes = self.restart.planned.iter().filter_map(|at| cluster.nodes().get(at));
        !filters.affinity.is_unmeetable() && nodes.any(|node| filters.pass(cluster, node))
    }

    /// Binds the pods that could not stay, each to the next node that passes the filters.
    pub fn find_nodes(&mut self, cluster: &mut Cluster<'a>, order: &mut NodeOrder) -> bool {
        // The last pod for which no node was found, unless another has been bound since.
        let mut failed: Option<&SnapshotPod> = None;
        self.bind(cluster, |run, cluster, filters, replica| {
            if filters.affinity.is_unmeetable()
                || failed.is_some_and(|failed| are_alike(failed, replica.new))
            {
                return None;
            }
            run.adapt(filters, cluster, replica.new);
            let suits =
                |at: usize| cluster.nodes().get(at).is_some_and(|node| filters.pass(cluster, node));
            let home = replica.home.filter(|&home| suits(home));
            if run.restart.is_daemon_set {
                return home;
            }
            let node = home.or_else(|| order.find(&run.restart.planned, suits));
            failed = node.is_none().then_some(replica.new);
            node
        })
    }

    /// Takes the new pods away, and puts the old pods back on their nodes.
    pub fn go_back(&mut self, cluster: &mut Cluster<'a>) {
        self.leave(cluster);
        for Replica { old, from, to, .. } in &mut self.replicas {
            let (pod, labels, spec) = (*old, &old.labels, &old.spec);
            *to = from.map(|node| (node, cluster.add_pod(BoundPod { pod, labels, spec, node })));
        }
    }

    /// Why a pod fits nowhere. A pod that only its own replicas or other moving pods crowd out does not count.
    pub fn unschedulable(&self, cluster: &Cluster<'a>) -> Option<Unschedulable> {
        let restart = self.restart;
        let old = if restart.is_daemon_set {
            restart.typical_pod().filter(|_| {
                restart.planned.len() == 0 && restart.today.len() > 0 && !self.fits_alone
            })?
        } else if self.replicas.is_empty() {
            restart.typical_pod().filter(|_| restart.is_changed && !self.fits_alone)?
        } else {
            let none_is_bound = self.replicas.iter().all(|replica| replica.to.is_none());
            let is_stuck = |replica: &&Replica| {
                !replica.fits_alone && (none_is_bound || !replica.old.spec.volumes.is_empty())
            };
            self.waiting().find(is_stuck)?.new
        };
        let mut filters = self.filters(cluster);
        self.adapt(&mut filters, cluster, old);
        (!self.fits_somewhere(cluster, &filters))
            .then(|| Unschedulable::new(cluster, &restart.pod.spec, &filters, &restart.planned))
    }
}

/// Whether the replacements of two pods of one workload fit the same nodes.
pub(super) fn are_alike(a: &SnapshotPod, b: &SnapshotPod) -> bool {
    a.spec.volumes == b.spec.volumes && a.requests == b.requests
}
