//! Running pods that are not where today's policies put them, and what would move them.

mod hazard;
pub(super) mod misplaced;
pub(super) mod rollouts;

use std::collections::BTreeMap;

pub use hazard::Hazard;
pub(super) use hazard::can_stay;
pub use misplaced::{MisplacedPod, Misplacement};

use super::all_images::{all_images, unlisted_images};
use super::pod::deciders;
use super::{ClusterWorkload, PodRefusal, ReportPod, gaps};
use crate::engine::{Decision, PartlyMarkedPool, Undecidable, partly_marked_nodes};
use crate::placement::change::rules_only_in;
use crate::placement::{ClassKind, Pod, Text};
use crate::policy::{Policy, PolicyId, PolicySet};
use crate::scheduler::{Cluster, Restart, restart_in_turn};
use crate::state::Snapshot;

/// What `usher drift` finds.
#[derive(Default)]
pub struct Drift<'a> {
    /// The workloads that have drifted, sorted by namespace and name, except that a safe restart comes
    /// after those that it has to wait for. Each must finish before the next starts.
    pub workloads: Vec<DriftedWorkload<'a>>,
    /// How many pods were compared with their nodes.
    pub pods_checked: usize,
    /// An entry for each workload that is left out, because its namespace's labels are not known.
    pub undecided: Vec<Undecidable>,
    /// The reservations that have nodes with only the label, or only the taint.
    pub partly_marked: Vec<PartlyMarkedPool<'a>>,
    /// For a policy and an image that a webhook injects: how many workloads the policy would match,
    /// if its `allImages` listed that image.
    pub injected_images: BTreeMap<(&'a PolicyId, Text), usize>,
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
    /// The NodePools that may launch the nodes that its new pods need, the likeliest first.
    pub node_pools: Vec<Text>,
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
    let (mut drift, mut next_pods) = find_drifted(snapshot, set, workloads);
    let is_complete = gaps::essential(snapshot, namespace).is_empty();
    for (drifted, _) in next_pods.iter_mut().filter(|(_, next)| next.is_some()) {
        drifted.hazard =
            hazard::of_controller(drifted).or((!is_complete).then_some(Hazard::Incomplete));
    }
    drift.workloads = in_restart_order(snapshot, next_pods);
    drift
}

/// The findings without their `workloads`, and those workloads. They have only the hazards that hold
/// however their pods are moved.
pub(super) fn find_drifted<'a>(
    snapshot: &'a Snapshot,
    set: &'a PolicySet,
    workloads: &'a [ClusterWorkload<'a>],
) -> (Drift<'a>, Vec<WithNextPod<'a>>) {
    let mut drift =
        Drift { partly_marked: partly_marked_nodes(set, &snapshot.state), ..Drift::default() };
    let mut next_pods = Vec::new();
    let by_image = set.policies().iter().filter(|policy| all_images(policy).is_some());
    let by_image: Vec<_> = by_image.filter(|policy| policy.is_enforced_anywhere()).collect();
    for workload in workloads.iter().filter(|one| one.is_daemon_set() || !one.pods.is_empty()) {
        let next = ReportPod::next_of(workload, snapshot, set);
        for policy in &by_image {
            for image in injected_obstacles(set, policy, workload, &next) {
                *drift.injected_images.entry((&policy.id, image)).or_default() += 1;
            }
        }
        match inspect(snapshot, set, workload, &next) {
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
    (drift, next_pods)
}

/// The images that a webhook adds to the workload's pods, if they alone keep the policy from matching.
fn injected_obstacles(
    set: &PolicySet,
    policy: &Policy,
    workload: &ClusterWorkload,
    next: &ReportPod,
) -> Vec<Text> {
    let subject = next.context().subject(set, next.pod());
    let Some(controller) = workload.controller.filter(|_| policy.misses(&subject).len() == 1)
    else {
        return Vec::new();
    };
    let images = unlisted_images(policy, &subject);
    let is_written = controller.template.spec.all_containers().any(|c| images.contains(&&*c.image));
    images.into_iter().filter(|_| !is_written).map(Text::from).collect()
}

/// A workload that has drifted, with its next pod unless making one is of no use.
type WithNextPod<'a> = (DriftedWorkload<'a>, Option<Pod>);

fn inspect<'a>(
    snapshot: &'a Snapshot,
    set: &'a PolicySet,
    workload: &'a ClusterWorkload<'a>,
    next: &ReportPod,
) -> Result<Option<WithNextPod<'a>>, Undecidable> {
    let decision = next.decide(set)?;
    let pods = misplaced::find(&snapshot.state, set, workload, next, &decision)?;
    let stale = stale_template(workload, next, &decision);
    if pods.is_empty() && stale.is_none() {
        return Ok(None);
    }
    let action = hazard::action(workload, stale.is_some(), &pods);
    // A DaemonSet's restart changes its template, which may be what ends the failure.
    let failure = workload.creation_failure(snapshot).filter(|_| stale.is_none());
    let admitted = next.admitted(&decision);
    let admitted =
        admitted.and_then(|next| failure.map(PodRefusal::Reported).map_or(Ok(next), Err));
    let (hazard, next) = match admitted {
        _ if workload.is_bare_pod() => (Some(Hazard::BarePod), None),
        Err(refusal) => (Some(Hazard::Refused(refusal)), None),
        Ok(next) => match pods.iter().find(|one| hazard::can_stay(snapshot, one.pod, &next)) {
            Some(stays) => (Some(Hazard::SameNodeAgain(stays.node)), None),
            None => (None, Some(next)),
        },
    };
    Ok(Some((
        DriftedWorkload { workload, stale, pods, action, hazard, node_pools: Vec::new() },
        next,
    )))
}

fn stale_template<'a>(
    workload: &ClusterWorkload,
    next: &ReportPod,
    decision: &Decision<'a>,
) -> Option<StaleTemplate<'a>> {
    let stored = &workload.controller.filter(|_| workload.is_daemon_set())?.template;
    let Some(placed) = decision.pod(next.pod()) else {
        return Some(StaleTemplate::Refused(deciders(decision)));
    };
    let mut wanted = stored.clone();
    wanted.spec.placement = next.predicted.to_write(&placed.spec.placement);
    ClassKind::ALL.into_iter().for_each(|kind| kind.copy(&placed.spec, &mut wanted.spec));
    let (missing, extra) = (rules_only_in(&wanted, stored), rules_only_in(stored, &wanted));
    (missing.len() + extra.len() > 0).then_some(StaleTemplate::Differs { missing, extra })
}

/// Restarts the workloads one at a time, as the script does, and gives a hazard to each whose restart
/// would get stuck or stop too many pods. The pods of a workload with a hazard keep their room.
fn in_restart_order<'a>(
    snapshot: &'a Snapshot,
    mut found: Vec<WithNextPod<'a>>,
) -> Vec<DriftedWorkload<'a>> {
    if found.iter().all(|(_, next)| next.is_none()) {
        return found.into_iter().map(|(drifted, _)| drifted).collect();
    }
    let cluster = Cluster::new(snapshot);
    let mut ranks = Vec::from_iter((0..found.len()).map(|position| (position, 0)));
    let (mut restarts, mut tried) = (Vec::new(), Vec::new());
    for ((drifted, next), rank) in found.iter_mut().zip(&mut ranks) {
        if let Some(next) = next.take() {
            let (pods, is_daemon_set) = (&drifted.workload.pods, drifted.workload.is_daemon_set());
            let restart = Restart::new(&cluster, pods, is_daemon_set, next, None);
            restarts.push(restart.made_by(drifted.workload.controller));
            tried.push((drifted, rank));
        }
    }
    let (mut rollouts, mut last) = (rollouts::Rollouts::new(snapshot), (0, 0));
    let stuck = restart_in_turn(cluster, &restarts, |at, next| {
        let Some((drifted, rank)) = tried.get_mut(at) else { return false };
        drifted.hazard =
            drifted.hazard.take().or_else(|| rollouts.start(drifted.workload, next).err());
        if drifted.hazard.is_none() {
            // It keeps its position, unless the restart before it has a later one.
            last = (last.0.max(rank.0), last.1 + 1);
            **rank = last;
        }
        drifted.hazard.is_none()
    });
    for ((drifted, _), stuck) in tried.into_iter().zip(stuck) {
        match stuck {
            Ok(node_pools) => drifted.node_pools = node_pools,
            Err(stuck) => drifted.hazard = Some(Hazard::Stuck(stuck)),
        }
    }
    let mut ranked = Vec::from_iter(ranks.into_iter().zip(found));
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, (drifted, _))| drifted).collect()
}
