//! What would happen to today's workloads under other policies.

mod model;
mod node_pools;
mod pools;
mod shortfalls;

use std::collections::{BTreeMap, BTreeSet};

pub use model::{
    Plan, PlanOutcome, PlanSummary, PodMove, PolicyChange, PoolGrowth, PoolPlan, ProposedPolicy,
    ResourceGrowth, Shortfall, WorkloadPlan,
};
use shortfalls::Shortfalls;

use super::pod::deciders;
use super::{ClusterWorkload, PodRefusal, ReportPod};
use crate::engine::{Decision, Outcome, Refusal, Undecidable};
use crate::placement::change::attributes_only_in;
use crate::placement::{Placement, PodSpec, Text, only_in};
use crate::policy::{PolicyId, PolicySet};
use crate::scheduler::{Cluster, Launches, NodePools, Restart, RestartResult, may_use, simulate};
use crate::state::snapshot::SnapshotPod;
use crate::state::{Node, Snapshot, State};

/// The two worlds that a plan compares.
pub struct Proposal<'a> {
    /// The installed policies.
    pub today: &'a PolicySet,
    /// The namespaces, nodes and NodePools as they are today. The snapshot has them as they would be.
    pub state_today: &'a State,
    /// Whether the two may differ.
    pub changes_state: bool,
    /// The policies that would be added, changed or deleted.
    pub changes: &'a [(PolicyId, PolicyChange)],
    /// The installed policies after those changes.
    pub planned: &'a PolicySet,
    /// The one namespace to report on. The workloads of the others still compete for room.
    pub namespace: Option<&'a str>,
}

/// Decides each workload's next pod in both worlds, and simulates a restart of those that differ.
pub fn plan<'a>(
    snapshot: &'a Snapshot,
    proposal: &'a Proposal<'a>,
    workloads: &'a [ClusterWorkload<'a>],
) -> Plan<'a> {
    let (cluster, node_pools) = (Cluster::new(snapshot), NodePools::new(&snapshot.state));
    let deleted = proposal.changes.iter().filter(|(_, change)| *change == PolicyChange::Deleted);
    let deleted = deleted.map(|(id, _)| id).collect();
    let mut comparison = Comparison {
        cluster,
        node_pools,
        node_pools_today: NodePools::new(proposal.state_today),
        proposal,
        deleted,
        matches: foldhash::HashMap::default(),
    };
    let (mut compared, mut restarts, mut undecided) = (Vec::new(), Vec::new(), Vec::new());
    for workload in workloads {
        match comparison.of(workload) {
            Ok((one, restart)) => {
                compared.push((one, restart.is_some()));
                restarts.extend(restart);
            }
            Err(undecidable) => undecided.extend(proposal.covers(workload).then_some(undecidable)),
        }
    }

    let sets = [proposal.today, proposal.planned].into_iter();
    let keys = sets.flat_map(|set| named_labels(set, &snapshot.state)).collect();
    let mut pools = pools::group(&snapshot.nodes, &keys);
    let by_name: foldhash::HashMap<&Text, usize> = (pools.iter().enumerate())
        .flat_map(|(at, pool)| pool.nodes.iter().map(move |&node| (&node.name, at)))
        .collect();
    let pool_of = |node: &Node| by_name.get(&node.name).copied();
    let numbers = Vec::from_iter(snapshot.nodes.iter().filter_map(|node| pool_of(node)));
    let refused: Vec<_> =
        compared.iter().flat_map(|(one, _)| one.refused_pods()).copied().collect();
    let Comparison { cluster, node_pools, matches, .. } = comparison;
    let simulation = simulate(cluster, &restarts, &refused, &numbers, &node_pools);
    for pool in &mut pools {
        pool.pending = simulation.pending(&pool.nodes);
        pool.resources = simulation.resources(&pool.nodes);
    }
    let full = simulation.workloads.iter().flat_map(|result| &result.launches.full);
    let needed = simulation.growth.keys().chain(full).map(Text::as_str).collect();
    let growing = node_pools::add_growth(&mut pools, &node_pools, &simulation, &needed);

    let (mut results, mut shortfalls) = (simulation.workloads.into_iter(), Shortfalls::default());
    let finish = |(mut one, is_simulated): (WorkloadPlan<'a>, bool)| {
        let Some(mut result) = is_simulated.then(|| results.next()).flatten() else {
            one.record_refused_pods(&snapshot.state, pool_of);
            return one;
        };
        if let Some(pending) = result.pending.take() {
            one.shortfall = shortfalls.add(&pending, &result.launches, pool_of, &growing);
            (one.pending, one.pending_causes) = (pending.requests.len(), pending.causes);
        }
        one.record(result, pool_of, &growing);
        one
    };
    let (mut covered, others): (Vec<_>, Vec<_>) =
        compared.into_iter().map(finish).partition(|one| proposal.covers(one.workload));
    covered.sort_by_key(|one| (one.outcome, !one.fails(), !one.needs_attention()));

    let policies = proposal.changes.iter().map(|(id, change)| ProposedPolicy {
        id,
        change: *change,
        matches: matches.get(id).copied().unwrap_or(0),
    });
    Plan {
        policies: policies.collect(),
        summary: PlanSummary::of(&covered),
        workloads: covered,
        pools,
        shortfalls: shortfalls.finish(),
        failing_elsewhere: others.iter().filter(|one| one.fails()).count(),
        undecided,
    }
}

impl Proposal<'_> {
    fn covers(&self, workload: &ClusterWorkload) -> bool {
        self.namespace.is_none_or(|only| only == workload.namespace)
    }
}

/// The keys of the node labels that policies name, themselves or by a RuntimeClass.
fn named_labels<'a>(set: &'a PolicySet, state: &'a State) -> impl Iterator<Item = &'a Text> {
    set.policies().iter().flat_map(|policy| {
        let reserved = policy.reserve.iter().filter_map(|reserve| reserve.nodes.label.as_ref());
        let class = policy
            .inject
            .attributes()
            .and_then(|it| state.runtime_class(it.runtime_class_name.as_ref()?));
        let selected = class.into_iter().flat_map(|class| class.node_selector().keys());
        policy
            .inject
            .written()
            .constrained_keys()
            .chain(selected)
            .chain(reserved.map(|label| &label.key))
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
    node_pools: NodePools<'a>,
    node_pools_today: NodePools<'a>,
    proposal: &'a Proposal<'a>,
    deleted: BTreeSet<&'a PolicyId>,
    /// How many workloads each policy would match. A deleted one has those that it matches today.
    matches: foldhash::HashMap<&'a PolicyId, usize>,
}

impl<'a> Comparison<'a> {
    /// The workload's plan, as far as it can be known before pods are scheduled, and its restart.
    fn of(
        &mut self,
        workload: &'a ClusterWorkload<'a>,
    ) -> Result<(WorkloadPlan<'a>, Option<Restart<'a>>), Undecidable> {
        let Proposal { today, state_today, planned, .. } = *self.proposal;
        let snapshot = self.cluster.snapshot;
        let next_in = |state| ReportPod::next_in(workload, snapshot, today, state_today, state);
        let next = next_in(&snapshot.state);
        let made_today = self.proposal.changes_state.then(|| next_in(state_today));
        let made_today = made_today.as_ref().unwrap_or(&next);
        let today = made_today.decide(today)?;
        let planned = next.decide(planned)?;
        if self.proposal.covers(workload) {
            let deleted = matching(&today).into_iter().filter(|id| self.deleted.contains(id));
            for id in matching(&planned).into_iter().chain(deleted) {
                *self.matches.entry(id).or_default() += 1;
            }
        }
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
            shortfall: None,
            pending_causes: Vec::new(),
            stuck: None,
            launches: Launches::default(),
        };
        let before = made_today.admitted(&today);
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
        let old = before.as_ref().unwrap_or(next.pod());
        [plan.added, plan.removed] = [(&after, old), (old, &after)].map(|(pod, other)| {
            [only_in(&pod.spec.placement, &other.spec.placement), attributes_only_in(pod, other)]
                .concat()
        });
        let (pods, is_daemon_set) = (&workload.pods, workload.is_daemon_set());
        let is_same = before.is_ok() && plan.added.is_empty() && plan.removed.is_empty();
        let is_stranded = is_same && !is_daemon_set && self.loses_every_node(&after.spec);
        if is_same && !is_stranded {
            let follower =
                Restart::unchanged(&self.cluster, pods, &after).filter(|_| !is_daemon_set);
            plan.nodes = follower.as_ref().map(Restart::nodes);
            return Ok((plan, follower));
        }
        // A failure that usher cannot reproduce, such as a full quota, would outlast the change.
        if let Some(error) =
            workload.creation_failure(self.cluster.snapshot).filter(|_| before.is_ok())
        {
            (plan.outcome, plan.refusal) =
                (PlanOutcome::Refused, Some(PodRefusal::Reported(error).into()));
            return Ok((plan, None));
        }
        plan.outcome = PlanOutcome::Changed;
        if self.cluster.snapshot.nodes.is_empty() {
            return Ok((plan, None));
        }
        let restart = Restart::new(
            &self.cluster,
            pods,
            is_daemon_set,
            after,
            before.as_ref().ok().filter(|_| !is_stranded),
        )
        .made_by(workload.controller);
        let nodes = restart.nodes();
        plan.misplaced_today = !is_stranded
            && before.is_ok_and(|before| {
                let mut used = pods.iter().filter_map(|pod| state_today.node(&pod.node_name));
                nodes.today == 0 && self.node_pools.launching_for_spec(&before.spec).is_empty()
                    || used.any(|node| !before.spec.placement.selects(&node.name, &node.labels))
            });
        plan.nodes = Some(nodes);
        Ok((plan, Some(restart)))
    }

    /// Whether a pod has nodes today, and the proposal's Nodes and NodePools would take them all away.
    fn loses_every_node(&self, spec: &PodSpec) -> bool {
        let has_node = |state: &State| state.nodes().any(|node| may_use(spec, node));
        self.proposal.changes_state
            && !self.cluster.has_usable_node(spec)
            && (has_node(self.proposal.state_today)
                || self.node_pools.launching_for_spec(spec).is_empty()
                    && !self.node_pools_today.launching_for_spec(spec).is_empty())
    }
}

impl<'a> WorkloadPlan<'a> {
    /// The pods that would not be replaced. A DaemonSet whose new template is refused keeps its pods.
    fn refused_pods(&self) -> &'a [&'a SnapshotPod] {
        let loses_pods = self.outcome == PlanOutcome::Refused && !self.workload.is_daemon_set();
        if loses_pods { &self.workload.pods } else { &[] }
    }

    /// Takes the refused pods off their nodes. One whose node is not known has no move to show.
    fn record_refused_pods(&mut self, state: &State, pool_of: impl Fn(&Node) -> Option<usize>) {
        let from = |pod: &&SnapshotPod| match pod.node_name.as_str() {
            "" => Some(None),
            name => state.node(name).map(&pool_of),
        };
        self.pending = self.refused_pods().len();
        self.moves = summed(self.refused_pods().iter().filter_map(from).map(|from| (from, None)));
    }

    /// Takes in what the simulation did to the workload's pods. `growing` has the NodePools' pools.
    fn record(
        &mut self,
        result: RestartResult,
        pool_of: impl Fn(&Node) -> Option<usize>,
        growing: &BTreeMap<&str, usize>,
    ) {
        let moves = result.moves.into_iter().map(|(from, to)| (from, to.and_then(&pool_of)));
        let launched =
            result.launched.into_iter().map(|(from, to)| (from, growing.get(&*to).copied()));
        self.moves = summed(moves.chain(launched).map(|(from, to)| (from.and_then(&pool_of), to)));
        (self.leaves, self.unschedulable) = (result.leaves, result.unschedulable);
        (self.stuck, self.launches) = (result.stuck, result.launches);
        if self.unschedulable.is_some() {
            self.outcome = PlanOutcome::FitsNowhere;
        } else if !self.moves.is_empty() {
            self.outcome = self.outcome.min(PlanOutcome::Changed);
        }
        self.nodes.take_if(|_| self.outcome == PlanOutcome::Unchanged);
    }
}

/// Counts the pods that go from the same pool to the same pool.
fn summed(moves: impl Iterator<Item = (Option<usize>, Option<usize>)>) -> Vec<PodMove> {
    let mut counts = BTreeMap::<_, usize>::new();
    moves.for_each(|pools| *counts.entry(pools).or_default() += 1);
    counts.into_iter().map(|((from, to), pods)| PodMove { from, to, pods }).collect()
}
