//! How many pods a rolling restart may stop at once.
//!
//! Rollouts ignore PodDisruptionBudgets, so that number is compared here with what the budgets allow.

use super::hazard::{Hazard, can_stay};
use crate::placement::{LabelSelector, Pod};
use crate::report::ClusterWorkload;
use crate::scheduler::may_use;
use crate::state::Snapshot;
use crate::state::snapshot::{Controller, DisruptionBudget, Resource, UpdateStrategy};
use crate::workload::Kind;

/// Restarts that follow one another, and what they leave of each budget.
pub(super) struct Rollouts<'a> {
    snapshot: &'a Snapshot,
    /// The pods that each budget has lost for good, to DaemonSets that left nodes.
    lost: foldhash::HashMap<(&'a str, &'a str), usize>,
}

impl<'a> Rollouts<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, lost: foldhash::HashMap::default() }
    }

    /// Adds a restart of this workload after the earlier ones, unless that is not safe.
    pub fn start(&mut self, workload: &ClusterWorkload, next: &Pod) -> Result<(), Hazard<'a>> {
        let controller = workload.controller.ok_or(Hazard::UnknownStrategy)?;
        let Disruption { stops, leaves } = self.disruption(workload, controller, next)?;
        if stops == 0 {
            return Ok(());
        }
        if let Some(gap) =
            self.snapshot.gap(Resource::PodDisruptionBudget, Some(workload.namespace))
        {
            return Err(Hazard::UnknownBudgets { stops, gap });
        }
        let covers = |selector: &LabelSelector| {
            workload.pods.iter().any(|pod| selector.matches(&pod.labels))
        };
        let budgets = self.snapshot.disruption_budgets_in(workload.namespace).iter();
        let budgets: Vec<&DisruptionBudget> =
            budgets.filter(|budget| budget.selector.as_ref().is_some_and(covers)).collect();
        for budget in &budgets {
            let lost = self.lost.get(&budget.key()).copied().unwrap_or(0);
            let allowed = budget.disruptions_allowed.saturating_sub(lost);
            if stops > allowed {
                return Err(Hazard::Budget { name: &budget.name, stops, allowed });
            }
        }
        budgets.iter().for_each(|budget| *self.lost.entry(budget.key()).or_default() += leaves);
        Ok(())
    }

    fn disruption(
        &self,
        workload: &ClusterWorkload,
        controller: &Controller,
        next: &Pod,
    ) -> Result<Disruption, Hazard<'a>> {
        let UpdateStrategy::RollingUpdate(rolling) = controller.update_strategy else {
            return Err(Hazard::Strategy(controller.update_strategy));
        };
        let bound = || workload.pods.iter().filter(|pod| !pod.node_name.is_empty());
        let running = bound().count();
        let (wanted, leaves) = match controller.replicas {
            Some(replicas) => (usize::try_from(replicas).unwrap_or(0), 0),
            // A DaemonSet's controller deletes the pods of the nodes that it leaves all at once.
            None => {
                let usable = self.snapshot.nodes.iter().filter(|node| may_use(&next.spec, node));
                let leaving = bound().filter(|pod| !can_stay(self.snapshot, pod, next));
                (usable.count().max(running), leaving.count())
            }
        };
        let unavailable = rolling.max_unavailable(wanted).saturating_add(leaves);
        let (stops, is_outage) = if controller.kind == Kind::Deployment {
            // It never goes below `replicas - maxUnavailable` ready pods, but may be above `replicas`.
            let surplus = controller.ready.map_or(0, |ready| ready.saturating_sub(wanted));
            (unavailable.saturating_add(surplus), unavailable >= wanted)
        } else {
            let ready = controller.ready.unwrap_or(running).min(running).min(wanted);
            (unavailable.min(running), unavailable >= ready)
        };
        if stops > 0 && is_outage { Err(Hazard::Outage) } else { Ok(Disruption { stops, leaves }) }
    }
}

/// What a rolling restart does to a workload's pods.
struct Disruption {
    /// The most that are down at one time.
    stops: usize,
    /// How many of those are not replaced.
    leaves: usize,
}
