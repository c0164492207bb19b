//! Whether a rolling update can start its new pods while the old ones still run.

use super::cause::Cause;
use super::cluster::Cluster;
use super::node_pools::NodePools;
use super::replicas::Replicas;
use super::restart::{StuckRollout, StuckWhen};

impl<'a> Replicas<'a> {
    /// Checks a workload whose pods have all found nodes, and leaves the cluster as it was.
    pub fn stuck_rollout(
        &mut self,
        cluster: &mut Cluster<'a>,
        pools: &NodePools,
    ) -> Option<StuckRollout> {
        let restart = self.restart;
        let running = self.replicas.iter().filter(|replica| replica.from.is_some()).count();
        let needs_surge = restart.max_unavailable.filter(|&may_stop| may_stop < running)? == 0;
        if self.waiting().next().is_some() {
            return None;
        }
        let afterwards = needs_surge.then(|| self.obstacles(cluster, pools)).flatten();
        let placement = &restart.pod.spec.placement;
        if afterwards.is_none() && placement.pod_affinity().is_none() {
            return None;
        }

        let nodes = Vec::from_iter(self.replicas.iter().map(|one| one.to.map(|(node, _)| node)));
        self.go_back(cluster);
        let at_once = match needs_surge {
            true => self.obstacles(cluster, pools),
            false => {
                self.is_tied_to_old_pods(cluster).then(|| self.obstacles(cluster, pools)).flatten()
            }
        };
        self.leave(cluster);
        for (replica, node) in self.replicas.iter_mut().zip(nodes) {
            replica.put_on(node, &restart.pod, cluster);
        }
        if let Some(causes) = at_once {
            return Some(StuckRollout { when: StuckWhen::AtOnce, needs_surge, causes });
        }

        // Free room comes and goes, but a pod that its own replicas keep out never gets a node.
        let mut terms = placement.pod_anti_affinity().into_iter().flat_map(|all| &all.required);
        let avoids_other_revisions = terms.any(|term| term.match_label_keys.is_empty());
        let is_lasting = |cause: &Cause| match cause {
            Cause::PodAntiAffinity { .. } => avoids_other_revisions,
            cause => matches!(cause, Cause::Port(_)),
        };
        let causes = afterwards.filter(|causes| causes.iter().any(is_lasting))?;
        let mut old_nodes = self.replicas.iter().filter_map(|replica| replica.from);
        let when = match old_nodes.any(|node| restart.planned.contains(node)) {
            true => StuckWhen::Perhaps,
            false => StuckWhen::NextTime,
        };
        Some(StuckRollout { when, needs_surge, causes })
    }

    /// Whether an affinity to its own kind keeps the first new pod beside old ones, on nodes that it
    /// may not use. The old pods must be on their nodes.
    pub fn is_tied_to_old_pods(&self, cluster: &Cluster<'a>) -> bool {
        let restart = self.restart;
        if restart.is_daemon_set || restart.pod.spec.placement.pod_affinity().is_none() {
            return false;
        }
        let affinity = self.filters(cluster).affinity;
        let mut nodes = restart.planned.iter().filter_map(|at| cluster.nodes().get(at));
        nodes.all(|node| affinity.affinity_rejections(node).next().is_some())
    }

    /// What keeps one more pod from starting, or `None` if it can start.
    fn obstacles(&self, cluster: &Cluster<'a>, pools: &NodePools) -> Option<Vec<Cause>> {
        let (restart, candidate) =
            (self.restart, self.candidate(cluster, self.restart.typical_pod()?));
        let filters = &candidate.filters;
        let fits = |&at: &usize| {
            restart.planned.contains(at)
                && cluster.nodes().get(at).is_some_and(|node| filters.pass(cluster, node))
        };
        let held = self.replicas.iter().filter_map(|replica| Some(replica.to?.0));
        if restart.is_daemon_set {
            // Each of its new pods starts beside the one that it replaces.
            let kept = self.replicas.iter().filter_map(|replica| replica.from.and(replica.home));
            let full = kept.filter(|at| restart.planned.contains(*at) && !fits(at));
            return Some(self.causes(cluster, filters, full)).filter(|causes| !causes.is_empty());
        }
        // A node that has one of the pods is the likeliest to take another.
        let can_start = held.chain(restart.planned.iter()).any(|at| fits(&at));
        (!can_start && restart.planned.len() > 0 && pools.launching(&candidate).is_empty())
            .then(|| self.causes(cluster, filters, restart.planned.iter()))
    }
}
