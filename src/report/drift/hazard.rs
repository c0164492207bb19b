//! Whether a workload's pods can be moved unattended, with no outage and no lost work.
//! Only a rolling restart can do that.

use super::{DriftedWorkload, MisplacedPod, Misplacement, MoveAction};
use crate::placement::{OwnerReference, Pod};
use crate::report::{ClusterWorkload, PodRefusal};
use crate::scheduler::{StuckRestart, may_use};
use crate::state::Snapshot;
use crate::state::snapshot::{Gap, SnapshotPod, UpdateStrategy};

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
    /// usher or the API server would refuse its new pods.
    Refused(PodRefusal<'a>),
    /// A new pod could start on this node, which it should leave.
    SameNodeAgain(&'a str),
    /// Some of its new pods would find no node.
    Stuck(StuckRestart),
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

/// Whether the `next` pod could use the node that `pod` is on.
pub(in crate::report) fn can_stay(snapshot: &Snapshot, pod: &SnapshotPod, next: &Pod) -> bool {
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
