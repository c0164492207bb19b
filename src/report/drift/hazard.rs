//! Whether a workload's pods can be moved unattended, with no outage and no lost work.
//!
//! Only a rolling restart can be. Rollouts ignore PodDisruptionBudgets, so the number of pods that
//! one may stop is worked out here and compared with what the budgets allow.

use super::{DriftedWorkload, MisplacedPod, Misplacement, MoveAction};
use crate::engine::Refusal;
use crate::placement::{LabelSelector, OwnerReference, Pod};
use crate::report::ClusterWorkload;
use crate::scheduler::{Unschedulable, may_use};
use crate::state::Snapshot;
use crate::state::snapshot::{
    Controller, DisruptionBudget, Gap, Resource, SnapshotPod, UpdateStrategy,
};
use crate::workload::Kind;

/// Why moving a workload's pods could do harm, or would achieve nothing.
pub enum Hazard<'a> {
    /// It is a pod with no controller, so nothing would create it again.
    BarePod,
    /// Its pods run to completion, and would lose their work.
    Job,
    /// An operator manages it, and this is that owner if the workload is not the owner itself.
    Operator(Option<&'a OwnerReference>),
    /// `kubectl rollout restart` does not work on its kind.
    NoRollouts,
    /// Its own object was not read, so its update strategy is not known.
    UnknownStrategy,
    /// Its update strategy is not a rolling update of every pod.
    Strategy(UpdateStrategy),
    /// It is a DaemonSet whose template is right, so only deleting its pods is left to do.
    TemplateIsCurrent,
    /// A rolling restart could stop every one of its pods that is ready.
    Outage,
    /// A rolling restart could stop more pods at once than a budget allows.
    Budget { name: &'a str, stops: usize, allowed: usize },
    /// A rolling restart could stop this many pods at once, and the budgets were not read.
    UnknownBudgets { stops: usize, gap: &'a Gap },
    /// Nodes, pods or policies could not be read, so where its new pods would go is not known.
    Incomplete,
    /// The webhook would refuse its new pods.
    Refused(Refusal<'a>),
    /// A new pod could start on this node, which it should leave.
    SameNodeAgain(&'a str),
    /// Its new pods would fit on no node.
    FitsNowhere(Unschedulable),
    /// This many of its pods would find no node with room for them.
    NoRoom { pods: usize },
}

/// What would move the workload's pods, whether or not it is safe.
pub(super) fn action(
    workload: &ClusterWorkload,
    is_stale: bool,
    pods: &[MisplacedPod],
) -> MoveAction {
    let needs_restart = is_stale || pods.iter().any(|pod| pod.cause == Misplacement::HeldOff);
    match workload.controller.map(|controller| controller.update_strategy) {
        _ if !workload.has_rollouts() => MoveAction::DeletePods,
        None => MoveAction::Restart,
        Some(_) if workload.is_daemon_set() && !needs_restart => MoveAction::DeletePods,
        Some(UpdateStrategy::RollingUpdate(_) | UpdateStrategy::Recreate) => MoveAction::Restart,
        Some(_) if is_stale => MoveAction::RestartAndDeletePods,
        Some(_) => MoveAction::DeletePods,
    }
}

/// Finds a node that a misplaced pod is on, and that the `next` pod could use too.
pub(super) fn same_node_again<'a>(
    snapshot: &Snapshot,
    pods: &[MisplacedPod<'a>],
    next: &Pod,
) -> Option<Hazard<'a>> {
    let found = pods.iter().find(|misplaced| can_stay(snapshot, misplaced.pod, next))?;
    Some(Hazard::SameNodeAgain(found.node))
}

fn can_stay(snapshot: &Snapshot, pod: &SnapshotPod, next: &Pod) -> bool {
    snapshot.state.node(&pod.node_name).is_some_and(|node| may_use(&next.spec, node))
}

/// The hazard that follows from the workload's kind and owner, whatever its size.
pub(super) fn of_controller<'a>(drifted: &DriftedWorkload<'a>) -> Option<Hazard<'a>> {
    let workload = drifted.workload;
    let owner = workload.controller.and_then(|controller| controller.metadata.controller());
    Some(match (workload.kind, owner) {
        ("Job" | "CronJob", _) => Hazard::Job,
        ("ReplicaSet" | "ReplicationController", _) => Hazard::NoRollouts,
        _ if !workload.has_rollouts() => Hazard::Operator(None),
        (_, Some(owner)) => Hazard::Operator(Some(owner)),
        _ if workload.is_daemon_set()
            && drifted.stale.is_none()
            && drifted.action == MoveAction::DeletePods =>
        {
            Hazard::TemplateIsCurrent
        }
        _ => return None,
    })
}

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
            None => (
                self.snapshot
                    .nodes
                    .iter()
                    .filter(|node| may_use(&next.spec, node))
                    .count()
                    .max(running),
                bound().filter(|pod| !can_stay(self.snapshot, pod, next)).count(),
            ),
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
