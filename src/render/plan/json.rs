//! The JSON of `usher plan`, whose keys are documented.

use serde::Serialize;

use super::{PlanView, workload};
use crate::placement::{Labels, Taint, Text};
use crate::policy::PolicyId;
use crate::report::plan::{PlanOutcome, PlanSummary, ProposedPolicy, WorkloadPlan};
use crate::scheduler::{NodeCounts, ResourceUsage};

#[derive(Serialize)]
struct PlanJson<'a> {
    complete: bool,
    namespace: Option<&'a str>,
    policies: &'a [ProposedPolicy<'a>],
    summary: &'a PlanSummary,
    workloads: Vec<WorkloadPlanJson<'a>>,
    pools: Vec<PoolPlanJson<'a>>,
    caveats: &'a [String],
    errors: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WorkloadPlanJson<'a> {
    namespace: &'a str,
    kind: &'a str,
    name: &'a str,
    outcome: PlanOutcome,
    reason: Option<String>,
    refused_today: Option<String>,
    misplaced_today: bool,
    policies_today: Vec<String>,
    policies: Vec<String>,
    pods: usize,
    judged_by_pod: bool,
    added: &'a [String],
    removed: &'a [String],
    nodes: Option<NodeCounts>,
    leaves: &'a [Text],
    moves: Vec<PodMoveJson<'a>>,
    pending: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct PodMoveJson<'a> {
    from: Option<&'a str>,
    to: Option<&'a str>,
    pods: usize,
}

#[derive(Serialize)]
struct PoolPlanJson<'a> {
    name: &'a str,
    labels: &'a Labels,
    taints: &'a [&'a Taint],
    nodes: usize,
    pending: usize,
    resources: &'a [ResourceUsage],
}

impl PlanView<'_> {
    /// The plan for programs.
    pub fn json(&self) -> impl Serialize {
        let pools = self.pools().map(|(name, pool)| PoolPlanJson {
            name,
            labels: &pool.labels,
            taints: &pool.taints,
            nodes: pool.nodes.len(),
            pending: pool.pending,
            resources: &pool.resources,
        });
        PlanJson {
            complete: self.limitations.is_complete(),
            namespace: self.limitations.namespace,
            policies: &self.plan.policies,
            summary: &self.plan.summary,
            workloads: self.plan.workloads.iter().map(|one| self.workload_json(one)).collect(),
            pools: pools.collect(),
            caveats: &self.limitations.warnings,
            errors: &self.limitations.errors,
        }
    }

    fn workload_json<'v>(&'v self, one: &'v WorkloadPlan) -> WorkloadPlanJson<'v> {
        let names = |ids: &[&PolicyId]| ids.iter().map(ToString::to_string).collect();
        let mut moves = Vec::from_iter(one.moves.iter().map(|step| PodMoveJson {
            from: self.pool_name(step.from),
            to: self.pool_name(step.to),
            pods: step.pods,
        }));
        moves.sort_unstable();
        WorkloadPlanJson {
            namespace: one.workload.namespace,
            kind: one.workload.kind,
            name: one.workload.name,
            outcome: one.outcome,
            reason: workload::reason(one),
            refused_today: one.refused_today.as_ref().map(ToString::to_string),
            misplaced_today: one.misplaced_today,
            policies_today: names(&one.policies_today),
            policies: names(&one.policies),
            pods: one.workload.pods.len(),
            judged_by_pod: one.workload.controller.is_none(),
            added: &one.added,
            removed: &one.removed,
            nodes: one.nodes,
            leaves: &one.leaves,
            moves,
            pending: one.pending,
        }
    }
}
