//! What `usher move` does with each workload that has drifted.
//!
//! [`MovePlan`] chooses, from a snapshot, how to move each workload and in which order. While one
//! moves, a [`MoveTracker`] gives the next step from how the workload is at that moment.

mod choice;
mod handle;
mod live;
mod rights;
mod steps;

pub use choice::{EvictionReason, MoveMethod, Obstacle};
use foldhash::HashMap;
pub use handle::{OperatorPods, WorkloadHandle};
pub use live::{LiveController, LiveOwner, LivePod, LiveWorkload};
pub use rights::Right;
pub use steps::{Awaited, BudgetRoom, MoveStep, MoveTracker, PodCount, StopCause};

use super::drift::rollouts::BudgetIndex;
use super::drift::{Drift, DriftedWorkload, Hazard, can_stay, find_drifted, misplaced};
use super::{ClusterWorkload, ReportPod};
use crate::placement::{Pod, Text};
use crate::policy::PolicySet;
use crate::scheduler::{Cluster, Restart, StuckRestart, restart_in_turn};
use crate::state::snapshot::{DisruptionBudget, SnapshotPod};
use crate::state::{Snapshot, State};

/// What `usher move` would do.
pub struct MovePlan<'a> {
    /// The workloads to move. Each comes after those that make room for it, or that its pods need.
    pub moves: Vec<Move<'a>>,
    /// The other workloads that have drifted, sorted by namespace and name.
    pub left_alone: Vec<(DriftedWorkload<'a>, Obstacle<'a>)>,
    /// The rest of what `usher drift` finds. It has no `workloads`.
    pub drift: Drift<'a>,
}

/// One workload to move.
pub struct Move<'a> {
    pub drifted: DriftedWorkload<'a>,
    pub method: MoveMethod<'a>,
    pub handle: WorkloadHandle,
    /// The budgets that cover its pods.
    pub budgets: Vec<&'a DisruptionBudget>,
    /// Whether it could have no Ready pod for a while.
    pub is_outage: bool,
    /// The pods that are stopped to move it, which for a restart may be more than the misplaced ones.
    stopped: Vec<&'a SnapshotPod>,
    /// Its next pod, as today's policies would admit it.
    next: Pod,
    snapshot: &'a Snapshot,
    set: &'a PolicySet,
}

/// How a run of `usher move` ended for one workload.
#[derive(Clone, Debug, PartialEq)]
pub enum MoveOutcome {
    /// usher changed nothing about it.
    NotStarted,
    /// Its pods are Ready, and none of them is misplaced.
    Moved,
    /// Somebody deleted it.
    Deleted,
    /// Some of its pods have moved, and then another workload stopped the run.
    PartlyMoved,
    /// It stopped the run.
    Stopped(StopCause),
}

/// A workload that an earlier run began to move, and did not see through.
pub struct UnfinishedMove {
    pub handle: WorkloadHandle,
    /// What an operator's workload had before its last eviction.
    pub count: Option<PodCount>,
}

/// The workloads of one namespace or of all, with a StatefulSet's replicas apart where policies treat
/// them differently. Each static pod is one too, so that a misplaced one is named.
pub fn workloads<'a>(
    snapshot: &'a Snapshot,
    set: &PolicySet,
    only: Option<&str>,
) -> Vec<ClusterWorkload<'a>> {
    let mut all = ClusterWorkload::all_by_replica(snapshot, only, &[set]);
    let is_static = |pod: &&SnapshotPod| pod.is_mirror() && snapshot.is_covered(&pod.namespace);
    let pods = only.map_or(snapshot.pods.as_slice(), |only| snapshot.pods_in(only));
    all.extend(pods.iter().filter(is_static).map(|pod| ClusterWorkload {
        namespace: &pod.namespace,
        kind: "Pod",
        name: &pod.name,
        controller: None,
        pods: vec![pod],
    }));
    all
}

impl<'a> MovePlan<'a> {
    /// Plans for these workloads, while all others stay where they are.
    pub fn new(
        snapshot: &'a Snapshot,
        set: &'a PolicySet,
        workloads: &'a [ClusterWorkload<'a>],
    ) -> Self {
        let (drift, found) = find_drifted(snapshot, set, workloads);
        let budgets = BudgetIndex::new(snapshot);
        // A workload has an entry for each way that policies treat its pods.
        let mut whole = HashMap::<_, Vec<&SnapshotPod>>::default();
        for one in workloads {
            whole.entry((one.namespace, one.kind, one.name)).or_default().extend(&one.pods);
        }
        let mut plan = Self { moves: Vec::new(), left_alone: Vec::new(), drift };
        for (mut drifted, next) in found {
            let workload = drifted.workload;
            let key = (workload.namespace, workload.kind, workload.name);
            let pods = whole.get(&key).unwrap_or(&workload.pods);
            let hazard = drifted.hazard.take().map(Obstacle::Hazard);
            match (choice::lost_if_stopped(&drifted).or(hazard), next) {
                (Some(obstacle), _) => plan.left_alone.push((drifted, obstacle)),
                (None, next) => plan.moves.extend(next.map(|next| Move {
                    handle: WorkloadHandle::new(workload, pods),
                    budgets: budgets.covering(pods),
                    method: MoveMethod::Restart,
                    is_outage: false,
                    stopped: pods.clone(),
                    drifted,
                    next,
                    snapshot,
                    set,
                })),
            }
        }
        for mut one in std::mem::take(&mut plan.moves) {
            match one.choose_method() {
                Ok(()) => plan.moves.push(one),
                Err(obstacle) => plan.left_alone.push((one.drifted, obstacle)),
            }
        }
        // A budget that allows nothing would otherwise stop the run before all the workloads after it.
        plan.moves.sort_by_key(|one| one.exhausted_budget().is_some());
        plan.simulate(snapshot);
        plan.left_alone.sort_by_key(|(one, _)| (one.workload.namespace, one.workload.name));
        plan
    }

    /// Puts the moves in an order in which their new pods find nodes, and drops those that find none.
    fn simulate(&mut self, snapshot: &Snapshot) {
        if self.moves.is_empty() {
            return;
        }
        let mut turns = take_turns(snapshot, &self.moves);
        // An eviction needs no room for an extra pod, so it may work where a rollout would stick.
        let mut has_changed = false;
        for (one, (_, result)) in self.moves.iter_mut().zip(&turns) {
            if matches!(result, Err(StuckRestart::Rollout(_))) && !one.is_daemon_set() {
                has_changed |= one.evict(EvictionReason::RolloutWouldStick).is_ok();
            }
        }
        if has_changed {
            turns = take_turns(snapshot, &self.moves);
        }
        let mut ranked = Vec::from_iter(turns.into_iter().zip(std::mem::take(&mut self.moves)));
        ranked.sort_by_key(|((turn, _), _)| *turn);
        for ((_, result), mut one) in ranked {
            match result {
                Ok(node_pools) => {
                    one.drifted.node_pools = node_pools;
                    self.moves.push(one);
                }
                Err(stuck) => {
                    self.left_alone.push((one.drifted, Obstacle::Hazard(Hazard::Stuck(stuck))));
                }
            }
        }
    }
}

/// For each move, its turn, and the NodePools that it needs or why it would get stuck.
fn take_turns(
    snapshot: &Snapshot,
    moves: &[Move],
) -> Vec<(usize, Result<Vec<Text>, StuckRestart>)> {
    let cluster = Cluster::new(snapshot);
    let restarts = Vec::from_iter(moves.iter().map(|one| {
        // The simulation would give a DaemonSet a new pod on each node where it sees none.
        let workload = one.drifted.workload;
        let pods = if one.is_daemon_set() { &workload.pods } else { &one.stopped };
        let restart = Restart::new(&cluster, pods, one.is_daemon_set(), one.next.clone(), None);
        match one.method {
            MoveMethod::Restart => restart.made_by(workload.controller),
            MoveMethod::Evict(_) => restart.made_by(workload.controller).by_eviction(),
        }
    }));
    let (mut turns, mut taken) = (vec![0; moves.len()], 0);
    let results = restart_in_turn(cluster, &restarts, |at, _| {
        taken += 1;
        turns.get_mut(at).into_iter().for_each(|turn| *turn = taken);
        true
    });
    turns.into_iter().zip(results).collect()
}

impl Move<'_> {
    /// The pods that are stopped, and lose what they keep in an `emptyDir` volume.
    pub fn pods_with_empty_dir(&self) -> Vec<&str> {
        let has_one =
            |pod: &&&SnapshotPod| pod.spec.volume_types.names().any(|it| it == "emptyDir");
        self.stopped.iter().filter(has_one).map(|pod| pod.name.as_str()).collect()
    }

    /// The name of a budget that allows none of its evictions for now.
    pub fn exhausted_budget(&self) -> Option<&str> {
        let is_evicted = matches!(self.method, MoveMethod::Evict(_));
        self.budget_below(is_evicted.into()).map(|(name, _)| name)
    }

    /// Whether it may not start before this move, which is ahead of it in the plan, has ended.
    pub fn must_follow(&self, earlier: &Move) -> bool {
        let shares_budget = |budget: &&DisruptionBudget| earlier.is_covered_by(budget);
        let affinity = self.next.spec.placement.pod_affinity();
        self.handle.overlaps(&earlier.handle)
            || self.budgets.iter().any(shares_budget)
            || affinity.is_some_and(|affinity| !affinity.required.is_empty())
            // It may need the room that those pods leave.
            || earlier.drifted.pods.iter().any(|one| can_stay(self.snapshot, one.pod, &self.next))
    }

    /// Whether this budget covers any of the pods that the workload had when the plan was made.
    pub fn is_covered_by(&self, budget: &DisruptionBudget) -> bool {
        budget.namespace == self.handle.namespace
            && self.drifted.workload.pods.iter().any(|pod| budget.covers(pod))
    }

    /// Whether `usher drift` would report this new pod of the workload. `state` must have its node.
    fn is_misplaced(&self, pod: &SnapshotPod, state: &State) -> bool {
        let workload = self.drifted.workload;
        let alone = ClusterWorkload { pods: vec![pod], ..*workload };
        // An operator's pods may have several roles, so each stands for itself.
        let model = if workload.controller.is_some() { workload } else { &alone };
        let next = ReportPod::next_in(model, self.snapshot, self.set, state, state);
        let found = (next.decide(self.set))
            .and_then(|decision| misplaced::find(state, self.set, &alone, &next, &decision));
        found.is_ok_and(|found| !found.is_empty())
    }

    fn is_daemon_set(&self) -> bool {
        self.drifted.workload.is_daemon_set()
    }
}
