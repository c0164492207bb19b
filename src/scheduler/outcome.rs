//! Sums up what a simulation did to the pods of one workload.

use std::collections::BTreeSet;

use super::cause::Cause;
use super::cluster::Cluster;
use super::filters::Filters;
use super::replicas::Replicas;
use super::restart::{PendingPods, RestartResult};
use super::unschedulable::sample_causes;
use super::usage::UsageTally;
use crate::state::Node;

impl<'a> Replicas<'a> {
    /// Why these nodes reject a pod that has these filters.
    pub fn causes(
        &self,
        cluster: &Cluster,
        filters: &Filters,
        nodes: impl Iterator<Item = usize>,
    ) -> Vec<Cause> {
        let nodes = Vec::from_iter(nodes.filter_map(|at| cluster.nodes().get(at)));
        sample_causes(cluster, &self.restart.pod.spec, filters, &nodes)
    }

    /// Adds its pods to `tally`. `nodes` are in the order of the cluster's.
    pub fn result<'s>(
        &self,
        cluster: &Cluster<'a>,
        nodes: &[&'s Node],
        tally: &mut UsageTally,
    ) -> RestartResult<'s> {
        let restart = self.restart;
        let node = |at: Option<usize>| nodes.get(at?).copied();
        let mut result =
            RestartResult { unschedulable: self.unschedulable(cluster), ..Default::default() };
        let mut left = BTreeSet::new();
        for replica in &self.replicas {
            let (from, to, requests) =
                (replica.from, replica.to.map(|(to, _)| to), &replica.new.requests);
            if from.is_some() && from == to {
                continue;
            }
            if let Some(from) = from.and_then(|from| tally.nodes.get_mut(from)) {
                from.leaving.add_pods(&replica.old.requests, 1);
            }
            if restart.is_daemon_set && replica.home.is_none() {
                left.extend(from);
                continue;
            }
            if let Some(node_pool) = &replica.node_pool {
                result.launched.push((node(from), node_pool.clone()));
                continue;
            }
            let sent_to = match restart.is_daemon_set {
                true => replica.home,
                false if replica.is_over_limits => None,
                false => to.or_else(|| tally.next_pool(&restart.planned)),
            };
            if let Some(sent_to) = sent_to.and_then(|at| tally.nodes.get_mut(at)) {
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
        result.pending = self.waiting().next().map(|first| {
            let usable: Vec<usize> = match restart.is_daemon_set {
                true => self.waiting().filter_map(|replica| replica.home).collect(),
                false => restart.planned.iter().collect(),
            };
            let mut filters = self.filters(cluster);
            self.adapt(&mut filters, cluster, first.new);
            let pools = tally.one_of_each_pool(usable.iter().copied());
            PendingPods {
                requests: self.waiting().map(|replica| replica.new.requests.clone()).collect(),
                pools: pools.into_iter().filter_map(|at| node(Some(at))).collect(),
                causes: match &self.launches.cause {
                    Some(cause) => vec![cause.clone()],
                    None => self.causes(cluster, &filters, usable.into_iter()),
                },
            }
        });
        result
    }
}
