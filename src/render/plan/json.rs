//! The JSON of `usher plan`, whose keys are documented.

use std::collections::BTreeMap;

use serde::Serialize;

use super::findings::FindingKind;
use super::pools::NamedPool;
use super::{PlanView, workload};
use crate::placement::{Labels, Taint, Text};
use crate::policy::PolicyId;
use crate::report::plan::{PlanOutcome, PlanSummary, PolicyChange, PoolGrowth, WorkloadPlan};
use crate::scheduler::{NodeCounts, ResourceUsage, Units};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PlanJson<'a> {
    complete: bool,
    namespace: Option<&'a str>,
    policies: Vec<PolicyJson>,
    summary: &'a PlanSummary,
    failing_elsewhere: usize,
    findings: Vec<FindingJson<'a>>,
    workloads: Vec<WorkloadPlanJson<'a>>,
    pools: Vec<PoolPlanJson<'a>>,
    shortfalls: Vec<ShortfallJson<'a>>,
    caveats: &'a [String],
    errors: &'a [String],
}

#[derive(Serialize)]
struct PolicyJson {
    name: String,
    replaces: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deleted: bool,
    matches: usize,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    kind: FindingKind,
    cause: &'a str,
    pods: usize,
    workloads: Vec<WorkloadNameJson<'a>>,
}

#[derive(Serialize)]
struct WorkloadNameJson<'a> {
    namespace: &'a str,
    kind: &'a str,
    name: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShortfallJson<'a> {
    over_limits: bool,
    pools: Vec<&'a str>,
    pods: usize,
    resources: BTreeMap<&'a str, Units>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WorkloadPlanJson<'a> {
    #[serde(flatten)]
    workload: WorkloadNameJson<'a>,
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
    stuck_rollout: Option<String>,
    node_pools: &'a [Text],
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
    growth: Option<GrowthJson<'a>>,
}

#[derive(Serialize)]
struct GrowthJson<'a> {
    pods: usize,
    resources: Vec<ResourceGrowthJson<'a>>,
}

#[derive(Serialize)]
struct ResourceGrowthJson<'a> {
    name: &'a str,
    adds: Units,
    used: Option<Units>,
    limit: Option<Units>,
}

impl PlanView<'_> {
    /// The plan for programs.
    pub fn json(&self) -> impl Serialize {
        let pools = self.pools().into_iter().map(|NamedPool { name, pool, .. }| PoolPlanJson {
            name,
            labels: &pool.labels,
            taints: &pool.taints,
            nodes: pool.nodes.len(),
            pending: pool.pending,
            resources: &pool.resources,
            growth: pool.growth.as_ref().map(growth_json),
        });
        let policies = self.plan.policies.iter().map(|policy| PolicyJson {
            name: policy.id.to_string(),
            replaces: matches!(policy.change, PolicyChange::Replaced | PolicyChange::Enforced),
            deleted: policy.change == PolicyChange::Deleted,
            matches: policy.matches,
        });
        let findings = self.findings.iter().map(|finding| FindingJson {
            kind: finding.kind,
            cause: &finding.cause,
            pods: finding.pods(),
            workloads: finding.workloads.iter().map(|one| name_json(one)).collect(),
        });
        let shortfalls = self.plan.shortfalls.iter().map(|shortfall| ShortfallJson {
            pools: self.short_pools(shortfall),
            over_limits: shortfall.is_over_limits,
            pods: shortfall.pods,
            resources: shortfall
                .resources
                .iter()
                .map(|(name, sum)| (&**name, Units(*sum)))
                .collect(),
        });
        PlanJson {
            complete: self.limitations.is_complete(),
            namespace: self.limitations.namespace,
            policies: policies.collect(),
            failing_elsewhere: self.plan.failing_elsewhere,
            findings: findings.collect(),
            shortfalls: shortfalls.collect(),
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
            workload: name_json(one),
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
            stuck_rollout: workload::stuck(one),
            node_pools: &one.launches.node_pools,
        }
    }
}

fn name_json<'v>(WorkloadPlan { workload, .. }: &WorkloadPlan<'v>) -> WorkloadNameJson<'v> {
    WorkloadNameJson { namespace: workload.namespace, kind: workload.kind, name: workload.name }
}

fn growth_json<'v>(growth: &PoolGrowth<'v>) -> GrowthJson<'v> {
    let resources = growth.resources.iter().map(|one| ResourceGrowthJson {
        name: one.name,
        adds: Units(one.adds),
        used: one.limit.map(|(used, _)| Units(used)),
        limit: one.limit.map(|(_, limit)| Units(limit)),
    });
    GrowthJson { pods: growth.pods, resources: resources.collect() }
}
