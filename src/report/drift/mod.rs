//! Running pods that are not where today's policies put them, and what would move them.

mod hazard;
mod misplaced;
mod rollouts;

pub use hazard::Hazard;
pub use misplaced::{MisplacedPod, Misplacement};

use super::pod::deciders;
use super::{ClusterWorkload, ReportPod, gaps};
use crate::engine::{Decision, PartlyMarkedPool, Undecidable, partly_marked_nodes};
use crate::placement::{Pod, only_in};
use crate::policy::{PolicyId, PolicySet};
use crate::scheduler::{Cluster, Restart, simulate};
use crate::state::Snapshot;

/// What `usher drift` finds.
#[derive(Default)]
pub struct Drift<'a> {
    /// The workloads that have drifted, sorted by namespace and name. Restarts are judged in this
    /// order, each one finishing before the next starts.
    pub workloads: Vec<DriftedWorkload<'a>>,
    /// How many pods were compared with their nodes.
    pub pods_checked: usize,
    /// An entry for each workload that is left out, because its namespace's labels are not known.
    pub undecided: Vec<Undecidable>,
    /// The reservations that have nodes with only the label, or only the taint.
    pub partly_marked: Vec<PartlyMarkedPool<'a>>,
}

/// A workload that has misplaced pods or a stale template.
pub struct DriftedWorkload<'a> {
    pub workload: &'a ClusterWorkload<'a>,
    pub stale: Option<StaleTemplate<'a>>,
    pub pods: Vec<MisplacedPod<'a>>,
    /// What would move its pods.
    pub action: MoveAction,
    /// Why that is not safe to do unattended. With none, the action is a rolling restart.
    pub hazard: Option<Hazard<'a>>,
}

/// How a DaemonSet's template differs from what today's policies would make it.
pub enum StaleTemplate<'a> {
    /// These policies would refuse it.
    Refused(Vec<&'a PolicyId>),
    /// It lacks some placement rules, and has others that it should not.
    Differs { missing: Vec<String>, extra: Vec<String> },
}

/// A way to have a workload's pods made again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveAction {
    /// `kubectl rollout restart`.
    Restart,
    /// Deleting the misplaced pods.
    DeletePods,
    /// A restart that has usher place a DaemonSet's template again, and then deleting the pods.
    RestartAndDeletePods,
}

/// Compares `workloads`, which are those of `namespace` or of the whole cluster, with the policies.
pub fn drift<'a>(
    snapshot: &'a Snapshot,
    set: &'a PolicySet,
    workloads: &'a [ClusterWorkload<'a>],
    namespace: Option<&str>,
) -> Drift<'a> {
    let mut drift =
        Drift { partly_marked: partly_marked_nodes(set, &snapshot.state), ..Drift::default() };
    let mut next_pods = Vec::new();
    for workload in workloads.iter().filter(|one| one.is_daemon_set() || !one.pods.is_empty()) {
        match inspect(snapshot, set, workload) {
            Ok(found) => {
                let nodes =
                    workload.pods.iter().filter_map(|pod| snapshot.state.node(&pod.node_name));
                let misplaced = found.iter().flat_map(|(drifted, _)| &drifted.pods);
                let held_off = misplaced.filter(|pod| pod.cause == Misplacement::HeldOff);
                drift.pods_checked += nodes.count() + held_off.count();
                next_pods.extend(found);
            }
            Err(undecidable) => drift.undecided.push(undecidable),
        }
    }

    let is_complete = gaps::essential(snapshot, namespace).is_empty();
    let mut rollouts = rollouts::Rollouts::new(snapshot);
    for (drifted, next) in &mut next_pods {
        if let Some(next) = next {
            drifted.hazard = match hazard::of_controller(drifted) {
                None if !is_complete => Some(Hazard::Incomplete),
                None => rollouts.start(drifted.workload, next).err(),
                hazard => hazard,
            };
        }
    }
    // The safe restarts must not count on room that only the others would free.
    let (safe, others) = next_pods.iter_mut().partition(|(drifted, _)| drifted.hazard.is_none());
    for group in [safe, others] {
        check_room(snapshot, group);
    }
    drift.workloads = next_pods.into_iter().map(|(drifted, _)| drifted).collect();
    drift
}

/// A workload that has drifted, with its next pod unless making one is of no use.
type WithNextPod<'a> = (DriftedWorkload<'a>, Option<Pod>);

fn inspect<'a>(
    snapshot: &'a Snapshot,
    set: &'a PolicySet,
    workload: &'a ClusterWorkload<'a>,
) -> Result<Option<WithNextPod<'a>>, Undecidable> {
    let next = ReportPod::next_of(workload, snapshot, set);
    let decision = next.decide(set)?;
    let pods = misplaced::find(snapshot, set, workload, &next, &decision)?;
    let stale = stale_template(workload, &next, &decision);
    if pods.is_empty() && stale.is_none() {
        return Ok(None);
    }
    let action = hazard::action(workload, stale.is_some(), &pods);
    let (hazard, next) = match next.admitted(&decision) {
        _ if workload.is_bare_pod() => (Some(Hazard::BarePod), None),
        Err(refusal) => (Some(Hazard::Refused(refusal.clone())), None),
        Ok(next) => match pods.iter().find(|one| hazard::can_stay(snapshot, one.pod, &next)) {
            Some(stays) => (Some(Hazard::SameNodeAgain(stays.node)), None),
            None => (None, Some(next)),
        },
    };
    Ok(Some((DriftedWorkload { workload, stale, pods, action, hazard }, next)))
}

fn stale_template<'a>(
    workload: &ClusterWorkload,
    next: &ReportPod,
    decision: &Decision<'a>,
) -> Option<StaleTemplate<'a>> {
    let stored = &workload.controller.filter(|_| workload.is_daemon_set())?.template.spec.placement;
    let Some(placed) = decision.placement(next.pod()) else {
        return Some(StaleTemplate::Refused(deciders(decision)));
    };
    let wanted = next.predicted.to_write(placed);
    let (missing, extra) = (only_in(&wanted, stored), only_in(stored, &wanted));
    (missing.len() + extra.len() > 0).then_some(StaleTemplate::Differs { missing, extra })
}

/// Moves these workloads together, and gives a hazard to each whose pods would not all find a node.
fn check_room(snapshot: &Snapshot, group: Vec<&mut WithNextPod>) {
    if snapshot.nodes.is_empty() || group.iter().all(|(_, next)| next.is_none()) {
        return;
    }
    let cluster = Cluster::new(snapshot);
    let (mut restarts, mut hazards) = (Vec::new(), Vec::new());
    for (drifted, next) in group {
        if let Some(next) = next.take() {
            let (pods, is_daemon_set) = (&drifted.workload.pods, drifted.workload.is_daemon_set());
            restarts.push(Restart::new(&cluster, pods, is_daemon_set, next, None));
            hazards.push(&mut drifted.hazard);
        }
    }
    let results = simulate(cluster, &restarts, &[]).workloads;
    for (hazard, result) in hazards.into_iter().zip(results) {
        let stranded = result.moves.iter().filter(|(from, to)| from.is_some() && to.is_none());
        match (result.unschedulable, stranded.count()) {
            (Some(reason), _) => *hazard = Some(Hazard::FitsNowhere(reason)),
            (None, 0) => {}
            (None, pods) => *hazard = Some(Hazard::NoRoom { pods }),
        }
    }
}
