//! What would happen to today's workloads under other policies.

mod model;
mod pools;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use model::{Plan, PlanOutcome, PlanSummary, PodMove, PoolPlan, ProposedPolicy, WorkloadPlan};

use super::pod::deciders;
use super::{ClusterWorkload, ReportPod};
use crate::engine::{Context, Decision, Outcome, Refusal, Undecidable, decide};
use crate::placement::{Placement, Text, only_in};
use crate::policy::{Policy, PolicyId, PolicySet};
use crate::scheduler::{Cluster, Restart, RestartResult, simulate};
use crate::state::snapshot::SnapshotPod;
use crate::state::{Node, Snapshot, State};

/// The two worlds that a plan compares.
pub struct Proposal<'a> {
    /// The installed policies.
    pub today: &'a PolicySet,
    /// The namespaces as they are today. The snapshot has them as they would be.
    pub state_today: &'a State,
    /// The proposed policies.
    pub policies: &'a [Arc<Policy>],
    /// The installed policies together with the proposed ones, which replace their namesakes.
    pub planned: &'a PolicySet,
}

/// Decides each workload's next pod in both worlds, and simulates a restart of those that differ.
pub fn plan<'a>(
    snapshot: &'a Snapshot,
    proposal: &'a Proposal<'a>,
    workloads: &'a [ClusterWorkload<'a>],
) -> Plan<'a> {
    let cluster = Cluster::new(snapshot);
    let mut comparison = Comparison { cluster, proposal, matches: foldhash::HashMap::default() };
    let (mut compared, mut restarts, mut undecided) = (Vec::new(), Vec::new(), Vec::new());
    for workload in workloads {
        match comparison.of(workload) {
            Ok((one, restart)) => {
                compared.push((one, restart.is_some()));
                restarts.extend(restart);
            }
            Err(undecidable) => undecided.push(undecidable),
        }
    }

    let refused: Vec<_> =
        compared.iter().flat_map(|(one, _)| one.refused_pods()).copied().collect();
    let simulation = simulate(comparison.cluster, &restarts, &refused);
    let keys = named_labels(proposal.today).chain(named_labels(proposal.planned)).collect();
    let pools = pools::group(&snapshot.nodes, &keys, &simulation);
    let pool_of: foldhash::HashMap<&Text, usize> = (pools.iter().enumerate())
        .flat_map(|(at, pool)| pool.nodes.iter().map(move |node| (&node.name, at)))
        .collect();

    let mut results = simulation.workloads.into_iter();
    let finish = |(mut one, is_simulated): (WorkloadPlan<'a>, bool)| {
        let result = is_simulated.then(|| results.next()).flatten().unwrap_or_else(|| {
            let lost =
                one.refused_pods().iter().map(|pod| (snapshot.state.node(&pod.node_name), None));
            RestartResult { moves: lost.collect(), ..RestartResult::default() }
        });
        one.record(result, |node| pool_of.get(&node.name).copied());
        one
    };
    let mut compared: Vec<_> = compared.into_iter().map(finish).collect();
    compared.sort_by_key(|one| (one.outcome, !one.fails(), !one.needs_attention()));

    let installed: BTreeSet<_> =
        proposal.today.policies().iter().map(|policy| &policy.id).collect();
    let policies = proposal.policies.iter().map(|policy| ProposedPolicy {
        id: &policy.id,
        replaces: installed.contains(&policy.id),
        matches: comparison.matches.get(&policy.id).copied().unwrap_or(0),
    });
    let summary = PlanSummary::of(&compared);
    Plan { policies: policies.collect(), summary, workloads: compared, pools, undecided }
}

/// The keys of the node labels that policies name.
fn named_labels(set: &PolicySet) -> impl Iterator<Item = &Text> {
    set.policies().iter().flat_map(|policy| {
        let reserved = policy.reserve.iter().filter_map(|reserve| reserve.nodes.label.as_ref());
        policy.inject.written().constrained_keys().chain(reserved.map(|label| &label.key))
    })
}

/// The policies that match the pod. One can refuse it before becoming a step of the decision.
fn matching<'p>(decision: &Decision<'p>) -> BTreeSet<&'p PolicyId> {
    let refuser = match &decision.outcome {
        Outcome::Refused(Refusal::InvalidHere { policy, .. }) => Some(*policy),
        _ => None,
    };
    decision.steps.iter().map(|step| step.policy).chain(refuser).map(|policy| &policy.id).collect()
}

/// The policies that refuse the pod, each with what it injects. Other edits to them do not count.
fn grounds<'d>(decision: &'d Decision) -> Vec<(&'d PolicyId, Option<&'d Placement>)> {
    let step_of = |id: &PolicyId| decision.steps.iter().find(|step| step.policy.id == *id);
    deciders(decision).into_iter().map(|id| (id, step_of(id).map(|step| &*step.inject))).collect()
}

/// What the comparison of each workload adds to.
struct Comparison<'a> {
    cluster: Cluster<'a>,
    proposal: &'a Proposal<'a>,
    /// How many workloads each policy matches.
    matches: foldhash::HashMap<&'a PolicyId, usize>,
}

impl<'a> Comparison<'a> {
    /// The workload's plan, as far as it can be known before pods are scheduled, and its restart.
    fn of(
        &mut self,
        workload: &'a ClusterWorkload<'a>,
    ) -> Result<(WorkloadPlan<'a>, Option<Restart<'a>>), Undecidable> {
        let Proposal { today, state_today, planned, .. } = *self.proposal;
        let next = ReportPod::next_of(workload, self.cluster.snapshot, today);
        let today = decide(today, next.pod(), &Context { state: state_today, ..next.context() })?;
        let planned = next.decide(planned)?;
        matching(&planned).into_iter().for_each(|id| *self.matches.entry(id).or_default() += 1);
        let mut plan = WorkloadPlan {
            workload,
            outcome: PlanOutcome::Unchanged,
            refusal: None,
            unschedulable: None,
            refused_today: None,
            misplaced_today: false,
            policies_today: deciders(&today),
            policies: deciders(&planned),
            added: Vec::new(),
            removed: Vec::new(),
            nodes: None,
            leaves: Vec::new(),
            moves: Vec::new(),
            pending: 0,
        };
        let before = next.admitted(&today);
        plan.refused_today = before.as_ref().err().map(|refusal| Box::new(refusal.clone()));
        let after = match (&before, next.admitted(&planned)) {
            (_, Ok(after)) => after,
            (Err(old), Err(new)) if old.is_like(&new) && grounds(&today) == grounds(&planned) => {
                return Ok((plan, None));
            }
            (_, Err(refusal)) => {
                (plan.outcome, plan.refusal) =
                    (PlanOutcome::Refused, Some(Box::new(refusal.clone())));
                return Ok((plan, None));
            }
        };
        let (old, new) =
            (&before.as_ref().unwrap_or(next.pod()).spec.placement, &after.spec.placement);
        (plan.added, plan.removed) = (only_in(new, old), only_in(old, new));
        let (pods, is_daemon_set) = (&workload.pods, workload.is_daemon_set());
        if before.is_ok() && plan.added.is_empty() && plan.removed.is_empty() {
            let follower =
                Restart::unchanged(&self.cluster, pods, &after).filter(|_| !is_daemon_set);
            plan.nodes = follower.as_ref().map(Restart::nodes);
            return Ok((plan, follower));
        }
        plan.outcome = PlanOutcome::Changed;
        if self.cluster.snapshot.nodes.is_empty() {
            return Ok((plan, None));
        }
        let restart = Restart::new(&self.cluster, pods, is_daemon_set, after, before.as_ref().ok());
        let nodes = restart.nodes();
        plan.misplaced_today = before.is_ok_and(|before| {
            let mut used = pods.iter().filter_map(|pod| state_today.node(&pod.node_name));
            nodes.today == 0
                || used.any(|node| !before.spec.placement.selects(&node.name, &node.labels))
        });
        plan.nodes = Some(nodes);
        Ok((plan, Some(restart)))
    }
}

impl<'a> WorkloadPlan<'a> {
    /// The pods that would not be replaced. A DaemonSet whose new template is refused keeps its pods.
    fn refused_pods(&self) -> &'a [&'a SnapshotPod] {
        let loses_pods = self.outcome == PlanOutcome::Refused && !self.workload.is_daemon_set();
        if loses_pods { &self.workload.pods } else { &[] }
    }

    /// Takes in what the simulation did to the workload's pods, summed by pool.
    fn record(&mut self, result: RestartResult, pool_of: impl Fn(&Node) -> Option<usize>) {
        let mut counts = BTreeMap::<_, usize>::new();
        for (from, to) in result.moves {
            *counts.entry((from.and_then(&pool_of), to.and_then(&pool_of))).or_default() += 1;
            self.pending += usize::from(to.is_none());
        }
        self.moves =
            counts.into_iter().map(|((from, to), pods)| PodMove { from, to, pods }).collect();
        (self.leaves, self.unschedulable) = (result.leaves, result.unschedulable);
        if self.unschedulable.is_some() {
            self.outcome = PlanOutcome::FitsNowhere;
        } else if !self.moves.is_empty() {
            self.outcome = self.outcome.min(PlanOutcome::Changed);
        }
        self.nodes.take_if(|_| self.outcome == PlanOutcome::Unchanged);
    }
}
