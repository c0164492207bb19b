//! Restarts workloads one at a time, each in the cluster as the earlier ones have left it.

use super::cluster::Cluster;
use super::node_order::NodeOrder;
use super::replicas::Replicas;
use super::restart::{Restart, StuckRestart};
use super::simulation::until_settled;
use crate::placement::Pod;

/// How often the workloads are gone through, in case later ones have made room for earlier ones.
/// The limit keeps the time linear. It does not apply to a workload that waits for a pod that it needs.
const ROUNDS: usize = 8;

/// Looks for an order in which the restarts finish, and gives for each of them why it cannot.
///
/// `accept` is called once for each restart whose pods all find a node, in that order, with its
/// position and its next pod. A restart that it declines, or that is stuck, leaves its pods where they are.
pub fn restart_in_turn(
    cluster: Cluster,
    restarts: &[Restart],
    mut accept: impl FnMut(usize, &Pod) -> bool,
) -> Vec<Option<StuckRestart>> {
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
            (*tried, *stuck) = (Some(accepted), run.roll_out(&mut cluster, &mut order).err());
            let is_accepted = stuck.is_none() && accept(at, &run.restart.pod);
            match is_accepted {
                true => accepted += 1,
                false => run.go_back(&mut cluster),
            }
            is_accepted
        });
    }
    tries.into_iter().map(|(_, stuck)| stuck).collect()
}
