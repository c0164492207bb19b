//! How many pods a rolling restart may stop at once.
//!
//! Rollouts ignore PodDisruptionBudgets, so that number is compared here with what the budgets allow.

use foldhash::HashMap;

use super::hazard::{Hazard, can_stay};
use crate::placement::Pod;
use crate::report::ClusterWorkload;
use crate::scheduler::may_use;
use crate::state::Snapshot;
use crate::state::snapshot::{Controller, DisruptionBudget, Resource, SnapshotPod, UpdateStrategy};
use crate::workload::Kind;

/// Restarts that follow one another, and what they leave of each budget.
pub(super) struct Rollouts<'a> {
    snapshot: &'a Snapshot,
    budgets: BudgetIndex<'a>,
    /// The pods that each budget has lost for good, to DaemonSets that left nodes.
    lost: HashMap<(&'a str, &'a str), usize>,
}

impl<'a> Rollouts<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, budgets: BudgetIndex::new(snapshot), lost: HashMap::default() }
    }

    /// Adds a restart of this workload after the earlier ones, unless that is not safe.
    pub fn start(&mut self, workload: &ClusterWorkload<'a>, next: &Pod) -> Result<(), Hazard<'a>> {
        let controller = workload.controller.ok_or(Hazard::UnknownStrategy)?;
        if !matches!(controller.update_strategy, UpdateStrategy::RollingUpdate(_)) {
            return Err(Hazard::Strategy(controller.update_strategy));
        }
        let Disruption { stops, leaves, is_outage } =
            Disruption::of(self.snapshot, &workload.pods, controller, next);
        if stops == 0 {
            return Ok(());
        }
        if is_outage {
            return Err(Hazard::Outage);
        }
        if let Some(gap) =
            self.snapshot.gap(Resource::PodDisruptionBudget, Some(workload.namespace))
        {
            return Err(Hazard::UnknownBudgets { stops, gap });
        }
        let budgets = self.budgets.covering(&workload.pods);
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
}

/// What a change of a workload's template does to its pods.
pub(in crate::report) struct Disruption {
    /// The most that are down at one time.
    pub stops: usize,
    /// How many of those are not replaced.
    pub leaves: usize,
    /// Whether that could be every pod that is ready.
    pub is_outage: bool,
}

impl Disruption {
    /// For a controller that has a rolling update, or a DaemonSet with any strategy.
    pub fn of(
        snapshot: &Snapshot,
        pods: &[&SnapshotPod],
        controller: &Controller,
        next: &Pod,
    ) -> Self {
        let bound = || pods.iter().filter(|pod| !pod.node_name.is_empty());
        let running = bound().count();
        let (wanted, leaves) = match controller.replicas {
            Some(replicas) => (usize::try_from(replicas).unwrap_or(0), 0),
            // A DaemonSet's controller deletes the pods of the nodes that it leaves all at once.
            None => {
                let usable = snapshot.nodes.iter().filter(|node| may_use(&next.spec, node));
                let leaving = bound().filter(|pod| !can_stay(snapshot, pod, next));
                (usable.count().max(running), leaving.count())
            }
        };
        let unavailable = leaves.saturating_add(match controller.update_strategy {
            UpdateStrategy::RollingUpdate(rolling) => rolling.max_unavailable(wanted),
            _ => 0,
        });
        let (stops, is_outage) = if controller.kind == Kind::Deployment {
            // It never goes below `replicas - maxUnavailable` ready pods, but may be above `replicas`.
            let surplus = controller.ready.map_or(0, |ready| ready.saturating_sub(wanted));
            (unavailable.saturating_add(surplus), unavailable >= wanted)
        } else {
            let ready = controller.ready.unwrap_or(running).min(running).min(wanted);
            (unavailable.min(running), unavailable >= ready)
        };
        Self { stops, leaves, is_outage: is_outage && stops > 0 }
    }
}

/// A namespace, and a label's key and value.
type BudgetKey<'a> = (&'a str, Option<(&'a str, &'a str)>);

/// The budgets, each filed under the label that it requires and that the fewest others share, if it
/// requires any. A namespace can have thousands.
pub(in crate::report) struct BudgetIndex<'a>(HashMap<BudgetKey<'a>, Vec<&'a DisruptionBudget>>);

impl<'a> BudgetIndex<'a> {
    /// Files every budget of the snapshot.
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut index = HashMap::<BudgetKey, Vec<_>>::default();
        for budget in &snapshot.disruption_budgets {
            let labels = budget.selector.iter().flat_map(|selector| selector.match_labels.iter());
            let keys = labels.map(|(key, value)| (&*budget.namespace, Some((&**key, &**value))));
            let key = keys.min_by_key(|key| index.get(key).map_or(0, Vec::len));
            index.entry(key.unwrap_or((&budget.namespace, None))).or_default().push(budget);
        }
        Self(index)
    }

    /// The budgets that cover any of these pods, sorted by name.
    pub fn covering(&self, pods: &[&'a SnapshotPod]) -> Vec<&'a DisruptionBudget> {
        let mut found = Vec::new();
        for &pod in pods {
            let labels = pod.labels.iter().map(|(key, value)| Some((&**key, &**value)));
            let filed =
                labels.chain([None]).filter_map(|label| self.0.get(&(&*pod.namespace, label)));
            found.extend(filed.flatten().filter(|budget| budget.covers(pod)));
        }
        found.sort_by_key(|budget: &&DisruptionBudget| budget.key());
        found.dedup_by_key(|budget| budget.key());
        found
    }
}
