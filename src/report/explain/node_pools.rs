//! The changes that would let a NodePool launch a node for the pod.

use super::{Fix, NodeTrial, Remedy, RemedyStep};
use crate::placement::Placement;
use crate::scheduler::{NodePoolChange, NodePoolReason, NodePools};
use crate::state::{Node, NodePool};

/// How many NodePools are tried with their changes made, and how many of those are offered.
const TRIED: usize = 6;
const OFFERED: usize = 2;

impl NodeTrial<'_> {
    /// Remedies that open a NodePool: those that keep the pod's labels, and those that give one up.
    pub(super) fn for_node_pools(&self, node_pools: &NodePools) -> (Vec<Remedy>, Vec<Remedy>) {
        let drops_label = |change: &NodePoolChange| matches!(change, NodePoolChange::DropLabel(_));
        let verdicts = node_pools.verdicts(self.candidate).into_iter();
        let mut options: Vec<_> =
            verdicts.filter_map(|one| Some((one.pool, one.changes()?))).collect();
        options.sort_by_key(|(_, changes)| (changes.iter().any(drops_label), changes.len()));
        options.dedup_by(|(_, later), (_, earlier)| later == earlier);
        let opens = |(pool, changes): &(&NodePool, Vec<NodePoolChange>)| {
            let mut pod = self.candidate.pod.clone();
            changes.iter().for_each(|change| change.apply(&mut pod.spec.placement));
            let verdicts = node_pools.verdicts(&self.candidate.changed(&pod, &[]));
            let left = verdicts.iter().filter(|one| one.pool.name == pool.name);
            left.flat_map(|one| &one.reasons)
                .all(|reason| matches!(reason, NodePoolReason::Limit { .. }))
        };
        let (mut small, mut large) = (Vec::new(), Vec::new());
        for (pool, changes) in options.into_iter().take(TRIED).filter(opens).take(OFFERED) {
            let remedies = if changes.iter().any(drops_label) { &mut large } else { &mut small };
            let (steps, node_pool) = (self.steps_for(pool, changes), Some(pool.name.clone()));
            remedies.push(Remedy { steps, nodes: Vec::new(), node_pool });
        }
        (small, large)
    }

    fn steps_for(&self, pool: &NodePool, changes: Vec<NodePoolChange>) -> Vec<RemedyStep> {
        let mut node =
            Node { labels: pool.labels.clone(), taints: pool.taints.clone(), ..Node::default() };
        for requirement in pool.requirements.iter().filter(|one| !one.matches(None)) {
            if let [only] = requirement.values.as_slice() {
                node.labels.insert(requirement.key.clone(), only.clone());
            }
        }
        let reserving = self.admitted.reserving(&node, |_| true);
        let allow = (!reserving.is_empty() && !changes.is_empty())
            .then(|| Fix::AllowInReservation(reserving).into());
        let steps = changes.into_iter().filter_map(|change| {
            let NodePoolChange::DropLabel(key) = &change else {
                return Some(Fix::OpenNodePool(change).into());
            };
            let has_key = |rules: &Placement| rules.constrained_keys().any(|own| own == key);
            // usher stops adding its own rule once the reservation allows the pod.
            let is_exclusion = !self.admitted.reserving(&node, |own| own == key).is_empty()
                && !self.admitted.authored.as_ref().is_some_and(has_key);
            let (policies, source) = (self.admitted.adding(has_key), self.admitted.source_of(key));
            (!is_exclusion).then_some(RemedyStep {
                fix: Fix::OpenNodePool(change),
                policies,
                source,
            })
        });
        allow.into_iter().chain(steps).collect()
    }
}
