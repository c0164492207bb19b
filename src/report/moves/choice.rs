//! Whether a workload is restarted, has its pods evicted, or is left alone.

use super::Move;
use crate::placement::Text;
use crate::report::drift::rollouts::Disruption;
use crate::report::drift::{DriftedWorkload, Hazard, MoveAction};
use crate::scheduler::may_use;
use crate::state::snapshot::{Controller, UpdateStrategy};
use crate::workload::Kind;

/// How a workload's pods are moved.
#[derive(Clone, Copy)]
pub enum MoveMethod<'a> {
    /// Its template is changed, as by `kubectl rollout restart`.
    Restart,
    /// Its misplaced pods go through the Eviction API, one at a time.
    Evict(EvictionReason<'a>),
}

/// Why a workload is not restarted.
#[derive(Clone, Copy)]
pub enum EvictionReason<'a> {
    /// It is neither a Deployment nor a DaemonSet.
    Kind,
    /// It is a DaemonSet whose template is right.
    TemplateIsCurrent,
    /// It is a Deployment whose strategy is `Recreate`.
    Recreate,
    /// It is a Deployment that is paused.
    Paused,
    /// It is a Deployment of an operator, which may undo a restart.
    Operator,
    /// A restart could stop all its pods at once.
    Outage,
    /// A restart could stop more pods at once than this budget allows.
    Budget { name: &'a str, stops: usize, allowed: usize },
    /// No node would take a new pod while the old ones run.
    RolloutWouldStick,
}

/// Why a workload is left alone.
pub enum Obstacle<'a> {
    /// One of the reasons that `usher drift` gives too.
    Hazard(Hazard<'a>),
    /// It is a kubelet's static pod.
    StaticPod,
    /// Its pods have a `restartPolicy` other than `Always`.
    RunsToCompletion,
    /// It is a DaemonSet whose new template would suit no node.
    NoNodeLeft,
    /// The Eviction API refuses this pod, because all these budgets cover it.
    SeveralBudgets { pod: &'a str, budgets: Vec<Text> },
}

/// The obstacle, if the workload's pods or their work would not come back.
pub(super) fn lost_if_stopped<'a>(drifted: &DriftedWorkload) -> Option<Obstacle<'a>> {
    let workload = drifted.workload;
    let mut pods = drifted.pods.iter().map(|one| one.pod);
    Some(match workload.kind {
        _ if pods.clone().any(|pod| pod.is_mirror()) => Obstacle::StaticPod,
        _ if workload.is_bare_pod() => Obstacle::Hazard(Hazard::BarePod),
        "Job" | "CronJob" => Obstacle::Hazard(Hazard::Job),
        _ if pods.any(|pod| pod.spec.runs_to_completion) => Obstacle::RunsToCompletion,
        _ => return None,
    })
}

impl<'a> Move<'a> {
    /// Changes a restart, which every move starts as, to evictions where those are the safer way.
    pub(super) fn choose_method(&mut self) -> Result<(), Obstacle<'a>> {
        let reason = match self.drifted.workload.controller {
            Some(controller) if controller.kind == Kind::DaemonSet => {
                return self.choose_for_daemon_set(controller);
            }
            // usher places the template of no other DaemonSet, so its pod would be made for the same node.
            None if self.is_daemon_set() => return Err(Obstacle::Hazard(Hazard::UnknownStrategy)),
            Some(controller) if controller.kind == Kind::Deployment => {
                self.against_restart(controller)
            }
            _ => Some(EvictionReason::Kind),
        };
        reason.map_or(Ok(()), |reason| self.evict(reason))
    }

    fn against_restart(&self, deployment: &Controller) -> Option<EvictionReason<'a>> {
        let Disruption { stops, is_outage, .. } = self.disruption(deployment);
        Some(match deployment.update_strategy {
            UpdateStrategy::Paused => EvictionReason::Paused,
            UpdateStrategy::RollingUpdate(_) if is_outage => EvictionReason::Outage,
            // Only a restart can move a single replica with no outage.
            UpdateStrategy::RollingUpdate(_)
                if deployment.metadata.controller().is_some() && self.stopped.len() > 1 =>
            {
                EvictionReason::Operator
            }
            UpdateStrategy::RollingUpdate(_) => {
                let (name, allowed) = self.budget_below(stops)?;
                EvictionReason::Budget { name, stops, allowed }
            }
            _ => EvictionReason::Recreate,
        })
    }

    /// Evictions cannot stand in for the restart of a stale DaemonSet, whose controller would make each
    /// pod again for the same node.
    fn choose_for_daemon_set(&mut self, daemon_set: &Controller) -> Result<(), Obstacle<'a>> {
        if self.drifted.action == MoveAction::DeletePods && self.drifted.stale.is_none() {
            return self.evict(EvictionReason::TemplateIsCurrent);
        }
        let Disruption { stops, leaves, is_outage } = self.disruption(daemon_set);
        if leaves > 0 && !self.snapshot.nodes.iter().any(|node| may_use(&self.next.spec, node)) {
            return Err(Obstacle::NoNodeLeft);
        }
        if let Some((name, allowed)) = self.budget_below(stops) {
            return Err(Obstacle::Hazard(Hazard::Budget { name, stops, allowed }));
        }
        if daemon_set.update_strategy == UpdateStrategy::OnDelete {
            self.stopped = self.drifted.pods.iter().map(|one| one.pod).collect();
        }
        self.is_outage = is_outage;
        Ok(())
    }

    /// Makes evictions the method, unless the Eviction API would refuse them.
    pub(super) fn evict(&mut self, reason: EvictionReason<'a>) -> Result<(), Obstacle<'a>> {
        let misplaced = Vec::from_iter(self.drifted.pods.iter().map(|one| one.pod));
        for &pod in &misplaced {
            let covering = self.budgets.iter().filter(|budget| budget.covers(pod));
            let budgets = Vec::from_iter(covering.map(|budget| budget.name.clone()));
            if budgets.len() > 1 {
                return Err(Obstacle::SeveralBudgets { pod: &pod.name, budgets });
            }
        }
        self.is_outage |= self.stopped.len() == 1 && matches!(self.method, MoveMethod::Restart);
        (self.method, self.stopped) = (MoveMethod::Evict(reason), misplaced);
        Ok(())
    }

    fn disruption(&self, controller: &Controller) -> Disruption {
        Disruption::of(self.snapshot, &self.drifted.workload.pods, controller, &self.next)
    }

    /// The name of a budget that allows fewer than `stops` disruptions, and how many it allows.
    pub(super) fn budget_below(&self, stops: usize) -> Option<(&'a str, usize)> {
        let budget = self.budgets.iter().find(|budget| budget.disruptions_allowed < stops)?;
        Some((&budget.name, budget.disruptions_allowed))
    }
}
