//! What a plan holds. Its JSON is these types as they stand.

use serde::Serialize;

use crate::placement::{Labels, Taint, Text};
use crate::scheduler::{NodeCounts, ResourceUsage};

#[derive(Debug, Serialize)]
pub struct Plan {
    /// Whether there are no `errors`.
    pub complete: bool,
    /// The only one that is covered.
    pub namespace: Option<Text>,
    pub policies: Vec<Proposed>,
    pub summary: Summary,
    /// Trouble first, then by namespace and name.
    pub workloads: Vec<WorkloadPlan>,
    /// Those short of room first, then by the pods that arrive and leave.
    pub pools: Vec<Pool>,
    /// What the plan could not take into account.
    pub caveats: Vec<String>,
    /// Why it is incomplete.
    pub errors: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Proposed {
    pub name: String,
    /// Whether it takes the place of one of today's.
    pub replaces: bool,
    /// How many of the workloads it matches.
    pub matches: usize,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub workloads: usize,
    pub unchanged: usize,
    pub changed: usize,
    pub refused: usize,
    pub fits_nowhere: usize,
    /// Pods that would have to start on another node, and find one.
    pub pods_moving: usize,
    /// Pods that have no node today, or are new to a DaemonSet, and find one.
    pub pods_starting: usize,
    /// Pods that would be admitted, and find no node.
    pub pods_pending: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Outcome {
    Refused,
    FitsNowhere,
    Changed,
    #[default]
    Unchanged,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadPlan {
    pub namespace: Text,
    pub kind: Text,
    pub name: Text,
    pub outcome: Outcome,
    /// Why it is refused or fits nowhere.
    pub reason: Option<String>,
    /// Why today's policies refuse its pods, if they do.
    pub refused_today: Option<String>,
    /// Whether it has no node that it may use, or a pod on the wrong one, under today's policies too.
    pub misplaced_today: bool,
    /// Those that change its pods today, and those that would.
    pub policies_today: Vec<String>,
    pub policies: Vec<String>,
    /// Its pods that have not finished.
    pub pods: usize,
    /// Whether it has no template that usher knows, and so is judged by one of its pods.
    pub judged_by_pod: bool,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// Absent when its pods would be as they are today.
    pub nodes: Option<NodeCounts>,
    /// For a DaemonSet, the nodes that would lose its pod.
    pub leaves: Vec<Text>,
    pub moves: Vec<Move>,
    /// How many of its pods would find no node.
    pub pending: usize,
}

/// Pods that go from one pool to another. They have no `from` if they are on no node today, and no
/// `to` if they would be on none.
#[derive(Clone, Debug, Serialize)]
pub struct Move {
    pub from: Option<String>,
    pub to: Option<String>,
    pub pods: usize,
}

/// Nodes that are alike to the policies.
#[derive(Debug, Default, Serialize)]
pub struct Pool {
    pub name: String,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub nodes: usize,
    /// Pods that are sent here, and find no node.
    pub pending: usize,
    /// `pods`, `cpu`, `memory`, and any other that arriving pods request.
    pub resources: Vec<ResourceUsage>,
    /// Its nodes' names.
    #[serde(skip)]
    pub(super) members: Vec<Text>,
}

impl Plan {
    /// Whether some pod would be refused, or left without a node.
    pub fn fails(&self) -> bool {
        self.workloads.iter().any(WorkloadPlan::fails)
    }
}

impl WorkloadPlan {
    pub fn fails(&self) -> bool {
        self.outcome < Outcome::Changed || self.pending > 0
    }

    /// A DaemonSet that leaves nodes may be what was meant, but must not be missed.
    pub fn needs_attention(&self) -> bool {
        self.fails() || !self.leaves.is_empty()
    }

    pub fn pods_moving(&self) -> usize {
        let moved = self.moves.iter().filter(|one| one.from.is_some() && one.to.is_some());
        moved.map(|one| one.pods).sum()
    }
}

impl Pool {
    /// How many pods would arrive, and how many leave.
    pub fn traffic(&self) -> (i64, i64) {
        self.resources.first().map_or((0, 0), |pods| (pods.arriving.units(), pods.leaving.units()))
    }
}

impl Summary {
    pub(super) fn of(workloads: &[WorkloadPlan]) -> Self {
        let with = |outcome| workloads.iter().filter(move |workload| workload.outcome == outcome);
        Self {
            workloads: workloads.len(),
            unchanged: with(Outcome::Unchanged).count(),
            changed: with(Outcome::Changed).count(),
            refused: with(Outcome::Refused).count(),
            fits_nowhere: with(Outcome::FitsNowhere).count(),
            pods_moving: workloads.iter().map(WorkloadPlan::pods_moving).sum(),
            pods_starting: (workloads.iter().flat_map(|workload| &workload.moves))
                .filter(|one| one.from.is_none() && one.to.is_some())
                .map(|one| one.pods)
                .sum(),
            pods_pending: workloads
                .iter()
                .filter(|one| one.outcome != Outcome::Refused)
                .map(|one| one.pending)
                .sum(),
        }
    }
}
