//! The next step in moving one workload.
//!
//! Each step is chosen from the workload as it is now, and no pod is stopped unless all that have
//! moved are Ready. That makes it safe to start at any point, or to try a failed request again.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{LiveController, LiveOwner, LivePod, LiveWorkload, Move, MoveMethod, WorkloadHandle};
use crate::placement::Text;
use crate::report::drift::Misplacement;
use crate::report::drift::rollouts::Disruption;
use crate::state::State;
use crate::state::snapshot::{DisruptionBudget, UpdateStrategy};
use crate::workload::Kind;

/// What to do next with a workload.
pub enum MoveStep<'l> {
    /// Nothing: its pods have moved, and are Ready.
    Done,
    /// Nothing: it has been deleted.
    Deleted,
    /// Look at it again in a moment.
    Wait(Awaited),
    /// End the run.
    Stop(StopCause),
    /// Restart it, which may stop this many pods at once. If a budget forbids that, evict `otherwise`.
    Restart { stops: usize, otherwise: Option<&'l LivePod> },
    /// Evict this pod.
    Evict(&'l LivePod),
}

/// What a move is waiting for.
#[derive(Clone, Debug, PartialEq)]
pub enum Awaited {
    /// This pod, to get a node.
    Scheduled { pod: Text },
    /// This pod, to be Ready. One of its containers may give a reason why it is not.
    Ready { pod: Text, node: Text, reason: Option<Text> },
    /// A pod that has not been created.
    Created { pods: usize, wanted: usize },
    /// This pod, to finish terminating.
    Terminated { pod: Text },
    /// The workload's controller, to report that every pod is up to date and available.
    Rollout,
    /// This budget, to allow that many disruptions.
    Budget { name: Text, stops: usize },
    /// An admission webhook, without which no new pod can be created. The API server gave this error.
    Webhook(String),
    /// The API server, which answered with this error or could not be reached.
    ApiServer(String),
    /// The Eviction API, which answered that the pod may not be evicted now.
    Eviction { pod: Text, answer: String },
}

/// Why a run stops.
#[derive(Clone, Debug, PartialEq)]
pub enum StopCause {
    /// This did not come in time.
    TimedOut(Awaited),
    /// A new pod is on a wrong node too.
    WrongNode { pod: Text, node: Text },
    /// A restart left a stale DaemonSet's template as it was.
    StillStale,
    /// A rollout has ended, and this misplaced pod is still there.
    NotReplaced { pod: Text },
    /// The Eviction API would refuse this pod, because all these budgets cover it.
    SeveralBudgets { pod: Text, budgets: Vec<Text> },
    /// The API server refused a change with this error.
    Refused(String),
}

/// The size of an operator's workload just before an eviction.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PodCount {
    pods: usize,
    /// How many its owner asked for, if that is known.
    replicas: Option<usize>,
}

/// A budget as it is now, and how many of its pods may stop.
pub struct BudgetRoom {
    pub budget: DisruptionBudget,
    pub allowed: usize,
}

impl MoveStep<'_> {
    /// This step, or what has to take its place under the budgets that cover the workload.
    pub fn within(self, budgets: &[BudgetRoom]) -> Self {
        let wait = |room: &BudgetRoom, stops| {
            Self::Wait(Awaited::Budget { name: room.budget.name.clone(), stops })
        };
        match self {
            Self::Restart { stops, otherwise } => {
                match (budgets.iter().find(|room| room.allowed < stops), otherwise) {
                    (None, _) => self,
                    (Some(_), Some(pod)) if budgets.len() == 1 => Self::Evict(pod).within(budgets),
                    (Some(room), _) => wait(room, stops),
                }
            }
            Self::Evict(LivePod { pod, is_ready, .. }) => {
                let covering =
                    Vec::from_iter(budgets.iter().filter(|room| room.budget.covers(pod)));
                match *covering.as_slice() {
                    [_, _, ..] => Self::Stop(StopCause::SeveralBudgets {
                        pod: pod.name.clone(),
                        budgets: covering.iter().map(|room| room.budget.name.clone()).collect(),
                    }),
                    // The Eviction API has rules of its own for a pod that is not Ready.
                    [room] if room.allowed == 0 && *is_ready => wait(room, 1),
                    _ => self,
                }
            }
            _ => self,
        }
    }
}

/// Follows one workload through its move.
pub struct MoveTracker<'a> {
    pub handle: &'a WorkloadHandle,
    /// `None` for a workload that an earlier run began to move, and that has no misplaced pod left.
    pub planned: Option<&'a Move<'a>>,
    /// What an operator's workload has to come back to.
    pub count: Option<PodCount>,
    /// Whether this run has restarted it.
    pub is_restarted: bool,
    /// The name and node of each misplaced pod. A namesake on another node has replaced that pod.
    misplaced: HashSet<(&'a str, &'a str)>,
    /// The node of the pod that was last evicted.
    vacated: Option<Text>,
    /// The UIDs of the pods that were there at the first look.
    old: Option<HashSet<Text>>,
    /// The UIDs of the later pods whose nodes have been checked.
    checked: HashSet<Text>,
    /// The most of those that have been Ready at one time.
    pub replacements: usize,
}

impl<'a> MoveTracker<'a> {
    /// Starts to follow a workload.
    pub fn new(handle: &'a WorkloadHandle, planned: Option<&'a Move<'a>>) -> Self {
        let misplaced = planned.into_iter().flat_map(|planned| &planned.drifted.pods);
        Self {
            handle,
            planned,
            count: None,
            is_restarted: false,
            misplaced: misplaced.map(|one| (&*one.pod.name, &*one.pod.node_name)).collect(),
            vacated: None,
            old: None,
            checked: HashSet::default(),
            replacements: 0,
        }
    }

    /// Call this before the request, since an eviction may take place although its answer is lost.
    pub fn will_evict(&mut self, evicted: &LivePod, live: &LiveWorkload) {
        let replicas = if let LiveOwner::Custom(replicas) = live.owner { replicas } else { None };
        self.count = self
            .handle
            .operator
            .as_ref()
            .map(|_| PodCount { pods: active(live).count(), replicas });
        self.vacated = Some(evicted.pod.node_name.clone());
    }

    /// The next step, before any budget is considered. `state` must have the nodes of the pods.
    pub fn next<'l>(&mut self, live: &'l LiveWorkload, state: &State) -> MoveStep<'l> {
        let spans_owners = self.handle.operator.as_ref().is_some_and(|pods| pods.spans_owners);
        let step = match &live.owner {
            // Where each pod has its own owner, the replacement may get a new one.
            LiveOwner::Deleted if spans_owners && active(live).next().is_some() => {
                self.for_operator(live, None)
            }
            LiveOwner::Deleted => Ok(MoveStep::Deleted),
            LiveOwner::Custom(replicas) => self.for_operator(live, *replicas),
            LiveOwner::BuiltIn(owner) if owner.controller.kind == Kind::DaemonSet => {
                self.for_daemon_set(live, owner)
            }
            LiveOwner::BuiltIn(owner) => self.for_replicas(live, owner),
        };
        let step = step.unwrap_or_else(MoveStep::Wait);
        match step {
            MoveStep::Stop(_) => return step,
            // Until its restart, a stale DaemonSet goes on making pods for wrong nodes.
            MoveStep::Restart { otherwise: None, .. } => self.old = None,
            _ => {}
        }
        self.check_new_pods(live, state).map_or(step, MoveStep::Stop)
    }

    fn check_new_pods(&mut self, live: &LiveWorkload, state: &State) -> Option<StopCause> {
        let old =
            self.old.get_or_insert_with(|| live.pods.iter().map(|it| it.uid.clone()).collect());
        let new = active(live).filter(|it| !old.contains(&it.uid) && !it.pod.node_name.is_empty());
        self.replacements = self.replacements.max(new.clone().filter(|it| it.is_ready).count());
        let is_wrong = |it: &&LivePod| {
            self.checked.insert(it.uid.clone())
                && (self.vacated.as_ref() == Some(&it.pod.node_name)
                    || self.planned.is_some_and(|planned| planned.is_misplaced(&it.pod, state)))
        };
        let pod = &new.into_iter().find(is_wrong)?.pod;
        Some(StopCause::WrongNode { pod: pod.name.clone(), node: pod.node_name.clone() })
    }

    fn for_operator<'l>(
        &self,
        live: &'l LiveWorkload,
        replicas: Option<usize>,
    ) -> Result<MoveStep<'l>, Awaited> {
        // It has to get back the pods that it had, less any that it has been scaled down by since.
        let had = self.count.map(|then| {
            let fewer =
                then.replicas.zip(replicas).map_or(0, |(then, now)| then.saturating_sub(now));
            then.pods.saturating_sub(fewer)
        });
        none_terminating(live.pods.iter())?;
        self.all_ready(live, had.max(replicas).unwrap_or(0))?;
        self.evict_next(live)
    }

    fn for_replicas<'l>(
        &self,
        live: &'l LiveWorkload,
        owner: &LiveController,
    ) -> Result<MoveStep<'l>, Awaited> {
        self.all_ready(live, owner.wanted)?;
        let unready = active(live).filter(|it| !it.is_ready).count();
        let is_too_new =
            owner.has_min_ready_seconds && owner.available.saturating_add(unready) < owner.wanted;
        // A misplaced pod that is not Ready can hold up a rollout for ever, as after a move that failed.
        if owner.is_rolling_out && unready > 0 && !self.is_restarted {
            return self.evict_next(live);
        }
        if owner.is_rolling_out || is_too_new {
            return Err(Awaited::Rollout);
        }
        let step = self.evict_next(live)?;
        let MoveStep::Evict(next) = step else { return Ok(step) };
        if self.is_restarted {
            return Ok(MoveStep::Stop(StopCause::NotReplaced { pod: next.pod.name.clone() }));
        }
        let is_rolling =
            matches!(owner.controller.update_strategy, UpdateStrategy::RollingUpdate(_));
        Ok(match self.restart(live, owner) {
            Some(Disruption { stops, is_outage: false, .. })
                if is_rolling && self.vacated.is_none() =>
            {
                MoveStep::Restart { stops, otherwise: Some(next) }
            }
            _ => step,
        })
    }

    fn for_daemon_set<'l>(
        &self,
        live: &'l LiveWorkload,
        owner: &LiveController,
    ) -> Result<MoveStep<'l>, Awaited> {
        let drifted = self.planned.map(|planned| &planned.drifted);
        let is_stale = drifted.is_some_and(|drifted| {
            let then = drifted.workload.controller.map(|then| &then.template.spec);
            drifted.stale.is_some() && then == Some(&owner.controller.template.spec)
        });
        // Such a pod holds up any rollout until a restart clears it, as does one that fails on a wrong node.
        let is_held_off = drifted
            .is_some_and(|it| it.pods.iter().any(|it| it.cause == Misplacement::HeldOff))
            && active(live).any(|it| it.pod.node_name.is_empty() && self.is_misplaced(it));
        let is_held_up =
            is_held_off || active(live).any(|it| !it.is_ready && self.is_misplaced(it));
        match self.restart(live, owner) {
            Some(_) if is_stale && self.is_restarted => {
                return Ok(MoveStep::Stop(StopCause::StillStale));
            }
            Some(_) if is_stale && owner.is_rolling_out && !is_held_up => {
                return Err(Awaited::Rollout);
            }
            Some(Disruption { stops, .. }) if (is_stale || is_held_off) && !self.is_restarted => {
                return Ok(MoveStep::Restart { stops, otherwise: None });
            }
            _ => {}
        }
        // Its pod on a node that it leaves is not replaced, and is not among those that it wants.
        self.all_ready(live, owner.wanted)?;
        if owner.is_rolling_out || owner.available < owner.wanted {
            return Err(Awaited::Rollout);
        }
        none_terminating(live.pods.iter().filter(|it| self.is_misplaced(it)))?;
        self.evict_next(live)
    }

    /// What a restart would do now, if the plan is to restart the workload.
    fn restart(&self, live: &LiveWorkload, owner: &LiveController) -> Option<Disruption> {
        let planned = self.planned.filter(|it| matches!(it.method, MoveMethod::Restart))?;
        let pods = Vec::from_iter(active(live).map(|it| &it.pod));
        Some(Disruption::of(planned.snapshot, &pods, &owner.controller, &planned.next))
    }

    /// Passes once the workload has `wanted` pods, and all but the misplaced ones are Ready.
    fn all_ready(&self, live: &LiveWorkload, wanted: usize) -> Result<(), Awaited> {
        let is_awaited =
            |it: &&LivePod| !it.is_ready && !self.is_misplaced(it) && !self.needs_restart(it);
        if let Some(unready) = active(live).find(is_awaited) {
            let (pod, node) = (unready.pod.name.clone(), unready.pod.node_name.clone());
            return Err(match node.is_empty() {
                true => Awaited::Scheduled { pod },
                false => Awaited::Ready { pod, node, reason: unready.waiting_reason.clone() },
            });
        }
        let pods = active(live).count();
        if pods < wanted {
            // A namesake cannot be created until the old pod has gone.
            none_terminating(live.pods.iter())?;
            return Err(Awaited::Created { pods, wanted });
        }
        Ok(())
    }

    /// A pod that is not Ready goes first, since that takes nothing more down. The others go from the
    /// highest ordinal, as in a StatefulSet's own update.
    fn evict_next<'l>(&self, live: &'l LiveWorkload) -> Result<MoveStep<'l>, Awaited> {
        let left = active(live).filter(|it| self.is_misplaced(it));
        let ordinal = |it: &&'l LivePod| (it.pod.name.len(), &it.pod.name);
        let unready = left.clone().filter(|it| !it.is_ready).min_by_key(ordinal);
        match unready.or_else(|| left.max_by_key(ordinal)) {
            Some(next) => Ok(MoveStep::Evict(next)),
            // The next workload may need the room that they still hold.
            None => none_terminating(live.pods.iter().filter(|it| self.is_misplaced(it)))
                .map(|()| MoveStep::Done),
        }
    }

    /// Whether it is an old pod that has found no node without the policies' rules. It is nobody's
    /// replacement, and the restart that is yet to come replaces it too.
    fn needs_restart(&self, live: &LivePod) -> bool {
        let planned = self.planned.filter(|it| matches!(it.method, MoveMethod::Restart));
        let planned = planned.filter(|_| !self.is_restarted && live.pod.node_name.is_empty());
        planned.is_some_and(|planned| {
            let (own, next) = (&live.pod.spec.placement, &planned.next.spec.placement);
            !next.node_selector.all_in(&own.node_selector)
                || next.required() != own.required()
                || next.tolerations.iter().any(|toleration| !own.tolerations.contains(toleration))
        })
    }

    fn is_misplaced(&self, live: &LivePod) -> bool {
        self.misplaced.contains(&(&*live.pod.name, &*live.pod.node_name))
    }
}

/// The pods that have not finished, and are not being deleted.
fn active(live: &LiveWorkload) -> impl Iterator<Item = &LivePod> + Clone {
    live.pods.iter().filter(|it| !it.pod.is_finished() && !it.pod.is_terminating())
}

fn none_terminating<'l>(mut pods: impl Iterator<Item = &'l LivePod>) -> Result<(), Awaited> {
    let terminating = pods.find(|it| it.pod.is_terminating());
    terminating.map_or(Ok(()), |it| Err(Awaited::Terminated { pod: it.pod.name.clone() }))
}
