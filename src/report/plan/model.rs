//! What a plan holds.

use std::collections::BTreeMap;

use crate::engine::Undecidable;
use crate::placement::{Labels, Quantity, Taint, Text};
use crate::policy::PolicyId;
use crate::report::{ClusterWorkload, PodRefusal};
use crate::scheduler::{
    Cause, Launches, NodeCounts, ResourceUsage, StuckRollout, StuckWhen, Unschedulable,
};
use crate::state::Node;

/// What would happen to a cluster's workloads under the proposed policies.
pub struct Plan<'a> {
    /// The policies that would be added, changed or deleted.
    pub policies: Vec<ProposedPolicy<'a>>,
    /// The totals of `workloads`.
    pub summary: PlanSummary,
    /// Those that need attention come first. The rest are sorted by namespace and name.
    pub workloads: Vec<WorkloadPlan<'a>>,
    /// Every pool, with the figures of all namespaces.
    pub pools: Vec<PoolPlan<'a>>,
    /// The pods of all namespaces that would find no node, by the pools that they may use.
    pub shortfalls: Vec<Shortfall>,
    /// How many workloads would fail outside the one namespace that the plan covers.
    pub failing_elsewhere: usize,
    /// An entry for each workload that is left out, because its namespace's labels are not known.
    pub undecided: Vec<Undecidable>,
}

/// One of the policies that the plan is for.
pub struct ProposedPolicy<'a> {
    /// Its name.
    pub id: &'a PolicyId,
    /// What would be done with it.
    pub change: PolicyChange,
    /// How many of the workloads it matches.
    pub matches: usize,
}

/// What a plan does with one policy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PolicyChange {
    /// No installed policy has its name.
    New,
    /// It takes the place of an installed policy.
    Replaced,
    /// It is installed, and goes from `Audit` or `Warn` to `Enforce`.
    Enforced,
    /// It is installed, and is removed.
    Deleted,
}

/// How many workloads have each outcome, and what happens to their pods.
#[derive(Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanSummary {
    pub workloads: usize,
    pub unchanged: usize,
    pub changed: usize,
    pub refused: usize,
    pub fits_nowhere: usize,
    /// Pods that would have to start on another node, and would find one.
    pub pods_moving: usize,
    /// Pods that have no node today, or are new to a DaemonSet, and would find one.
    pub pods_starting: usize,
    /// Pods that would be admitted, but would find no node.
    pub pods_pending: usize,
    /// Workloads whose rolling update would or could stick.
    pub stuck_rollouts: usize,
}

/// What the proposed policies would do to a workload, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum PlanOutcome {
    Refused,
    FitsNowhere,
    Changed,
    Unchanged,
}

/// The plan for one workload.
pub struct WorkloadPlan<'a> {
    pub workload: &'a ClusterWorkload<'a>,
    pub outcome: PlanOutcome,
    /// Why its pods would be refused, if that is the outcome.
    pub refusal: Option<Box<PodRefusal<'a>>>,
    /// Why its pods would fit nowhere, if that is the outcome.
    pub unschedulable: Option<Unschedulable>,
    /// Why today's policies refuse its pods, if they do.
    pub refused_today: Option<Box<PodRefusal<'a>>>,
    /// Whether it has no node that it may use, or a pod on the wrong one, under today's policies too.
    pub misplaced_today: bool,
    /// The policies that change its pods today.
    pub policies_today: Vec<&'a PolicyId>,
    /// The policies that would change its pods.
    pub policies: Vec<&'a PolicyId>,
    /// The placement rules that its pods would gain.
    pub added: Vec<String>,
    /// The placement rules that its pods would lose.
    pub removed: Vec<String>,
    /// The nodes that it may use. Absent when it is unchanged or refused.
    pub nodes: Option<NodeCounts>,
    /// For a DaemonSet, the nodes that would lose its pod.
    pub leaves: Vec<Text>,
    pub moves: Vec<PodMove>,
    /// How many of its pods would find no node.
    pub pending: usize,
    /// The index in [`Plan::shortfalls`] of the pods that those are counted with.
    pub shortfall: Option<usize>,
    /// Why the nodes that those pods may use would reject them.
    pub pending_causes: Vec<Cause>,
    /// Why its rolling update would not finish, although its pods would have nodes if it did.
    pub stuck: Option<StuckRollout>,
    /// What NodePools would do for the pods that find no node among today's.
    pub launches: Launches,
}

/// Pods that may use the same pools, and would find no node in any of them.
pub struct Shortfall {
    /// The pools, by their index in [`Plan::pools`].
    pub pools: Vec<usize>,
    /// How many pods.
    pub pods: usize,
    /// Whether the pools are NodePools, and it is their limits that run out.
    pub is_over_limits: bool,
    /// The resources that run out, with what the pods request of each. It is empty if the nodes
    /// have room, and a rule such as an anti-affinity keeps the pods off them.
    pub resources: BTreeMap<Text, Quantity>,
}

/// Pods that go from one pool to another. Pools are given by their index in [`Plan::pools`].
#[derive(Clone, Copy, Debug)]
pub struct PodMove {
    /// Absent if the pods have no node today.
    pub from: Option<usize>,
    /// Absent if the pods would have no node.
    pub to: Option<usize>,
    pub pods: usize,
}

/// A set of nodes that policies cannot tell apart, and the load on it.
#[derive(Default)]
pub struct PoolPlan<'a> {
    /// The name that the cloud provider or autoscaler gives these nodes in a label.
    pub provider_name: Option<&'a str>,
    /// Those of the nodes' labels that policies name.
    pub labels: Labels,
    pub taints: Vec<&'a Taint>,
    pub nodes: Vec<&'a Node>,
    /// Its share of the pods that find no node. Pools that are short together have equal shares.
    pub pending: usize,
    /// `pods`, `cpu`, `memory`, and then any other resource that arriving pods request.
    pub resources: Vec<ResourceUsage>,
    /// Set if it is a NodePool that pods need new nodes of. Those pods are not in `resources`.
    pub growth: Option<PoolGrowth<'a>>,
}

/// What a NodePool would have to add.
pub struct PoolGrowth<'a> {
    /// The pods that need its new nodes, including those that its limits leave no room for.
    pub pods: usize,
    /// `cpu`, `memory`, and then any other resource that it limits.
    pub resources: Vec<ResourceGrowth<'a>>,
}

/// How much of one resource a NodePool would have to add.
pub struct ResourceGrowth<'a> {
    /// The resource.
    pub name: &'a str,
    /// What the pods request. Whole nodes come to more.
    pub adds: Quantity,
    /// What the pool's nodes have today, and its limit, if it has one.
    pub limit: Option<(Quantity, Quantity)>,
}

impl Plan<'_> {
    /// Whether any of its workloads fails for want of a node.
    pub fn needs_nodes(&self) -> bool {
        self.workloads.iter().any(|one| one.fails() && one.outcome != PlanOutcome::Refused)
    }

    /// Whether any of its workloads fails.
    pub fn fails(&self) -> bool {
        self.workloads.iter().any(WorkloadPlan::fails)
    }
}

impl WorkloadPlan<'_> {
    /// Whether one of its pods would be refused or left without a node, or its rollout could stick.
    pub fn fails(&self) -> bool {
        self.outcome < PlanOutcome::Changed || self.pending > 0 || self.is_stuck()
    }

    /// Whether the rollout that applies the change would or could stick.
    pub fn is_stuck(&self) -> bool {
        self.stuck.as_ref().is_some_and(|stuck| stuck.when != StuckWhen::NextTime)
    }

    /// Whether it fails, its next rollout would stick, or it is a DaemonSet that leaves nodes. That
    /// may be meant, but must be seen.
    pub fn needs_attention(&self) -> bool {
        self.fails() || self.stuck.is_some() || !self.leaves.is_empty()
    }
}

impl PoolPlan<'_> {
    /// How many pods would arrive, and how many would leave.
    pub fn traffic(&self) -> (i64, i64) {
        let launched = self.growth.as_ref().map_or(0, |growth| growth.pods as i64);
        let traffic =
            |pods: &ResourceUsage| (pods.arriving.units() + launched, pods.leaving.units());
        self.resources.first().map_or((0, 0), traffic)
    }
}

impl PlanSummary {
    pub(super) fn of(workloads: &[WorkloadPlan]) -> Self {
        let with = |outcome| workloads.iter().filter(|one| one.outcome == outcome).count();
        let arriving = |has_node_today| {
            let moves = workloads.iter().flat_map(|one| &one.moves);
            let moves =
                moves.filter(|one| one.from.is_some() == has_node_today && one.to.is_some());
            moves.map(|one| one.pods).sum()
        };
        let admitted = workloads.iter().filter(|one| one.outcome != PlanOutcome::Refused);
        Self {
            workloads: workloads.len(),
            unchanged: with(PlanOutcome::Unchanged),
            changed: with(PlanOutcome::Changed),
            refused: with(PlanOutcome::Refused),
            fits_nowhere: with(PlanOutcome::FitsNowhere),
            pods_moving: arriving(true),
            pods_starting: arriving(false),
            pods_pending: admitted.map(|one| one.pending).sum(),
            stuck_rollouts: workloads.iter().filter(|one| one.is_stuck()).count(),
        }
    }
}
