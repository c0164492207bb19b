//! Restarts workloads one at a time, each in the cluster as the earlier ones have left it.

use super::cluster::Cluster;
use super::launch::Launcher;
use super::node_order::NodeOrder;
use super::node_pools::NodePools;
use super::replicas::Replicas;
use super::restart::{Launches, Restart, StuckRestart, StuckWhen};
use super::simulation::until_settled;
use super::unschedulable::Unschedulable;
use crate::placement::{Pod, Text};

/// How often the workloads are gone through, in case later ones have made room for earlier ones.
/// The limit keeps the time linear. It does not apply to a workload that waits for a pod that it needs.
const ROUNDS: usize = 8;

/// Looks for an order in which the restarts finish, and gives for each of them the NodePools that
/// would launch nodes for it, or why it cannot finish.
///
/// `accept` is called once for each restart whose pods all find a node, in that order, with its
/// position and its next pod. A restart that it declines, or that is stuck, leaves its pods where they are.
pub fn restart_in_turn(
    cluster: Cluster,
    restarts: &[Restart],
    mut accept: impl FnMut(usize, &Pod) -> bool,
) -> Vec<Result<Vec<Text>, StuckRestart>> {
    let node_pools = NodePools::new(&cluster.snapshot.state);
    let mut launcher = Launcher::new(&node_pools);
    let mut runs = Vec::from_iter(restarts.iter().map(|one| Replicas::new(&cluster, one)));
    let mut cluster: Cluster = cluster;
    let mut order = NodeOrder::new(&cluster);
    // For each restart, how many had been accepted when it was last tried, and why it was stuck.
    let mut tries: Vec<(Option<usize>, Option<StuckRestart>)> =
        restarts.iter().map(|_| (None, None)).collect();
    let mut accepted = 0;
    for round in 0..ROUNDS {
        until_settled(&mut runs, |at, run| {
            let Some((tried, stuck)) = tries.get_mut(at) else { return false };
            let is_due = match *tried {
                // The pods that it needs get to their new nodes first.
                None => round > 0 || !run.needs_others,
                Some(then) => stuck.is_some() && then < accepted,
            };
            if !is_due {
                return false;
            }
            let growth = launcher.growth.clone();
            (*tried, *stuck) =
                (Some(accepted), run.roll_out(&mut cluster, &mut order, &mut launcher).err());
            let is_accepted = stuck.is_none() && accept(at, &run.restart.pod);
            match is_accepted {
                true => accepted += 1,
                false => {
                    run.go_back(&mut cluster);
                    launcher.growth = growth;
                }
            }
            is_accepted
        });
    }
    let results = tries.into_iter().zip(runs);
    results.map(|((_, stuck), run)| stuck.map_or(Ok(run.launches.node_pools), Err)).collect()
}

impl<'a> Replicas<'a> {
    /// Replaces this workload's pods while no others move.
    fn roll_out(
        &mut self,
        cluster: &mut Cluster<'a>,
        order: &mut NodeOrder,
        launcher: &mut Launcher,
    ) -> Result<(), StuckRestart> {
        let Restart { pod, planned, is_daemon_set, .. } = self.restart;
        self.launches = Launches::default();
        self.replicas
            .iter_mut()
            .for_each(|one| (one.node_pool, one.is_over_limits) = (None, false));
        let may_launch = |new| !launcher.pools.launching(&self.candidate(cluster, new)).is_empty();
        if self.is_tied_to_old_pods(cluster) && !self.restart.typical_pod().is_some_and(may_launch)
        {
            let reason = Unschedulable::new(cluster, &pod.spec, &self.filters(cluster), planned);
            return Err(StuckRestart::FitsNowhere(reason));
        }
        self.leave(cluster);
        self.stay(cluster);
        self.follow(cluster);
        self.find_nodes(cluster, order);
        launcher.launch_all(cluster, std::slice::from_mut(self));
        let stranded = self.waiting().filter(|replica| replica.from.is_some() || !is_daemon_set);
        match (self.unschedulable(cluster), stranded.count()) {
            (Some(reason), _) => Err(StuckRestart::FitsNowhere(reason)),
            (None, 0) => match self.stuck_rollout(cluster, launcher.pools) {
                Some(stuck) if stuck.when != StuckWhen::NextTime => {
                    Err(StuckRestart::Rollout(stuck))
                }
                _ => Ok(()),
            },
            (None, pods) => Err(StuckRestart::NoRoom(pods)),
        }
    }
}
