//! What would happen to today's workloads under other policies.

mod model;
mod pools;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use model::{Move, Outcome, Plan, Pool, Proposed, Summary, WorkloadPlan};

use super::survey::{deciders, omissions};
use super::{ClusterWorkload, ReportPod};
use crate::engine::{self, Decision, Refusal, Undecidable};
use crate::placement::{Text, only_in};
use crate::policy::{Duplicate, Policy, PolicyId, PolicySet, Settings};
use crate::scheduler::{Cluster, Restart, RestartResult, simulate};
use crate::state::snapshot::SnapshotPod;
use crate::state::{Node, Snapshot};

/// How many workloads each policy matches.
type Matches<'p> = foldhash::HashMap<&'p PolicyId, usize>;

pub struct Proposal<'a> {
    pub today: &'a PolicySet,
    /// To be enforced, beside today's or in place of their namesakes.
    pub policies: &'a [Arc<Policy>],
    pub settings: &'a Settings,
}

impl Proposal<'_> {
    fn set(&self) -> Result<PolicySet, Duplicate> {
        let enforced = self.policies.iter().map(|policy| Arc::new(policy.enforced()));
        self.today.with(enforced.collect(), self.settings)
    }

    fn listed(&self, matches: &Matches) -> Vec<Proposed> {
        let ids: BTreeSet<_> = self.today.policies().iter().map(|policy| &policy.id).collect();
        let entry = |p: &Arc<Policy>| Proposed {
            name: p.id.to_string(),
            replaces: ids.contains(&p.id),
            matches: matches.get(&p.id).copied().unwrap_or(0),
        };
        self.policies.iter().map(entry).collect()
    }
}

pub fn plan(
    snapshot: &Snapshot,
    proposal: &Proposal,
    namespace: Option<&str>,
) -> Result<Plan, Duplicate> {
    let (today, planned) = (proposal.today, &proposal.set()?);
    let subjects = ClusterWorkload::all(snapshot, namespace, &[today, planned]);
    let mut comparison = Comparison {
        snapshot,
        today,
        planned,
        cluster: Cluster::new(snapshot),
        restarts: Vec::new(),
        matches: Matches::default(),
    };
    let (mut compared, mut undecided) = (Vec::new(), Vec::new());
    for subject in &subjects {
        let restart = comparison.restarts.len();
        match comparison.of(subject) {
            Ok(workload) => compared.push((subject, workload, comparison.restarts.len() > restart)),
            Err(undecidable) => undecided.push(undecidable),
        }
    }

    let is_stranded = |subject: &ClusterWorkload, workload: &WorkloadPlan| {
        workload.outcome == Outcome::Refused && !subject.is_daemon_set()
    };
    let refused = compared.iter().filter(|(subject, workload, _)| is_stranded(subject, workload));
    let refused: Vec<_> = refused.flat_map(|(subject, ..)| subject.pods.iter().copied()).collect();
    let simulation = simulate(comparison.cluster, &comparison.restarts, &refused);
    let keys = telling_keys(today).chain(telling_keys(planned)).collect();
    let pools = pools::group(&snapshot.nodes, &keys, &simulation);
    let pool_names: foldhash::HashMap<&Text, &str> = pools
        .iter()
        .flat_map(|pool| pool.members.iter().map(|node| (node, pool.name.as_str())))
        .collect();

    let mut fates = simulation.workloads.into_iter();
    let finish = |(subject, mut workload, restarts): (&ClusterWorkload, WorkloadPlan, bool)| {
        let mut fate = restarts.then(|| fates.next()).flatten().unwrap_or_default();
        if is_stranded(subject, &workload) {
            let stranded = |pod: &&SnapshotPod| (snapshot.state.node(&pod.node_name), None);
            fate.moves = subject.pods.iter().map(stranded).collect();
        }
        workload.record(fate, |node| pool_names.get(&node.name).copied());
        workload
    };
    let mut workloads: Vec<WorkloadPlan> = compared.into_iter().map(finish).collect();
    workloads.sort_by_key(|one| (one.outcome, !one.fails(), !one.needs_attention()));
    let errors = omissions(snapshot, namespace, &undecided);
    Ok(Plan {
        complete: errors.is_empty(),
        namespace: namespace.map(Text::from),
        policies: proposal.listed(&comparison.matches),
        summary: Summary::of(&workloads),
        workloads,
        pools,
        caveats: snapshot.caveats(namespace),
        errors,
    })
}

/// The node labels by which policies tell nodes apart.
fn telling_keys(set: &PolicySet) -> impl Iterator<Item = &Text> {
    set.policies().iter().flat_map(|policy| {
        let reserved = policy.reserve.iter().filter_map(|reserve| reserve.nodes.label.as_ref());
        policy.inject.written().constrained_keys().chain(reserved.map(|label| &label.key))
    })
}

/// A refusal can come before its policy is a step.
fn matching<'p>(decision: &Decision<'p>) -> BTreeSet<&'p PolicyId> {
    let refuser = match &decision.outcome {
        engine::Outcome::Refused(Refusal::InvalidHere { policy, .. }) => Some(*policy),
        _ => None,
    };
    decision.steps.iter().map(|step| step.policy).chain(refuser).map(|policy| &policy.id).collect()
}

struct Comparison<'s> {
    snapshot: &'s Snapshot,
    today: &'s PolicySet,
    planned: &'s PolicySet,
    cluster: Cluster<'s>,
    /// One for each workload that is simulated, in their order.
    restarts: Vec<Restart<'s>>,
    matches: Matches<'s>,
}

impl<'s> Comparison<'s> {
    /// All that can be said before any pod is seated.
    fn of(&mut self, subject: &'s ClusterWorkload<'s>) -> Result<WorkloadPlan, Undecidable> {
        let next = ReportPod::next_of(subject, self.snapshot, self.today);
        let (today, planned) = (next.decide(self.today)?, next.decide(self.planned)?);
        matching(&planned).into_iter().for_each(|id| *self.matches.entry(id).or_default() += 1);
        let before = next.admitted(&today).map_err(ToString::to_string);
        let mut workload = WorkloadPlan {
            namespace: subject.namespace.into(),
            kind: subject.kind.into(),
            name: subject.name.into(),
            refused_today: before.as_ref().err().cloned(),
            policies_today: deciders(&today),
            policies: deciders(&planned),
            pods: subject.pods.len(),
            judged_by_pod: subject.controller.is_none(),
            ..WorkloadPlan::default()
        };
        let after = match next.admitted(&planned).map_err(ToString::to_string) {
            Ok(after) => after,
            Err(reason) if workload.refused_today.as_ref() == Some(&reason) => return Ok(workload),
            Err(reason) => {
                return Ok(WorkloadPlan {
                    outcome: Outcome::Refused,
                    reason: Some(reason),
                    ..workload
                });
            }
        };
        let known = &before.as_ref().unwrap_or(next.pod()).spec.placement;
        (workload.added, workload.removed) =
            (only_in(&after.spec.placement, known), only_in(known, &after.spec.placement));
        if before.is_ok() && workload.added.is_empty() && workload.removed.is_empty() {
            if !subject.is_daemon_set() {
                self.restarts.extend(Restart::unchanged(&self.cluster, &subject.pods, &after));
            }
            return Ok(workload);
        }
        workload.outcome = Outcome::Changed;
        if !self.snapshot.nodes.is_empty() {
            let today = before.ok();
            let restart = Restart::new(
                &self.cluster,
                &subject.pods,
                subject.is_daemon_set(),
                after,
                today.as_ref(),
            );
            let nodes = restart.nodes();
            workload.misplaced_today = today.is_some_and(|today| {
                let mut seats =
                    subject.pods.iter().filter_map(|pod| self.snapshot.state.node(&pod.node_name));
                nodes.planned + nodes.lost == nodes.gained
                    || seats.any(|node| !today.spec.placement.selects(&node.name, &node.labels))
            });
            workload.nodes = Some(nodes);
            self.restarts.push(restart);
        }
        Ok(workload)
    }
}

impl WorkloadPlan {
    fn record<'p>(&mut self, fate: RestartResult, pool_of: impl Fn(&Node) -> Option<&'p str>) {
        let mut counts = BTreeMap::<_, usize>::new();
        for (from, to) in fate.moves {
            *counts.entry((from.and_then(&pool_of), to.and_then(&pool_of))).or_default() += 1;
            self.pending += usize::from(to.is_none());
        }
        let owned = |pool: Option<&str>| pool.map(str::to_owned);
        let entry = |((from, to), pods)| Move { from: owned(from), to: owned(to), pods };
        self.moves = counts.into_iter().map(entry).collect();
        self.leaves = fate.leaves;
        if self.outcome == Outcome::Unchanged && !self.moves.is_empty() {
            self.outcome = Outcome::Changed;
        }
        if let Some(reason) = fate.unschedulable {
            (self.outcome, self.reason) = (Outcome::FitsNowhere, Some(reason.to_string()));
        }
    }
}
