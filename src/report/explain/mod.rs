//! Which policies apply to one pod, which nodes it fits, and what would let it be scheduled.
//!
//! [`AdmittedTarget::new`] applies the policies, which is cheap and may fail.
//! [`AdmittedTarget::explain`] then tries every node, one target at a time, so that memory does not
//! grow with the number of targets times the number of nodes.

mod admitted;
mod fix;
mod node_pools;
mod nodes;
mod origins;
mod policies;
mod remedy;
mod rollout;
mod steps;
mod target;

pub use admitted::AdmittedTarget;
pub use fix::Fix;
pub use nodes::{GroupReason, NodeGroup, NodeStage, NodeTrial, NodeVerdict, Preferences};
pub use origins::RuleOrigin;
pub use policies::{Bearing, PolicyEffect, PolicyVerdict};
pub use remedy::Remedy;
use serde::Serialize;
pub use steps::RemedyStep;
pub use target::{Target, TargetNote};

use crate::scheduler::{Blocker, Caveat, Cluster, NodeInfo, NodePoolVerdict, NodePools};
use crate::state::NodePool;
use crate::state::snapshot::{Event, Gap, Resource};

/// All that `usher explain` finds out about one pod.
pub struct Explanation<'a> {
    pub admitted: &'a AdmittedTarget<'a>,
    pub outcome: ExplainOutcome,
    /// The policies that could apply in the pod's namespace, the most relevant first.
    pub policies: Vec<PolicyVerdict<'a>>,
    /// What stops the pod whatever the node. Every remedy needs these to be cleared as well.
    pub blockers: Vec<Blocker<'a>>,
    /// The nodes, those that come closest to fitting first. A refused pod has no groups.
    pub groups: Vec<NodeGroup<'a>>,
    /// If it fits no node: those that it may get by having pods of lower priority evicted.
    pub preemptible: Vec<&'a NodeInfo<'a>>,
    /// If it fits no node: the NodePools that may launch one for it, the likeliest first.
    pub launching: Vec<&'a NodePool>,
    /// Whether it fits no node only because of the pods of its Deployment's old revision.
    pub is_kept_out_by_old_revision: bool,
    /// Alternatives, the smallest first.
    pub remedies: Vec<Remedy>,
    pub not_modelled: Vec<Caveat<'a>>,
    /// The latest event of each source and reason, the oldest first.
    pub events: Vec<&'a Event>,
    /// Gives any one node's verdict.
    pub trial: NodeTrial<'a>,
    node_pools: &'a NodePools<'a>,
}

/// The short answer about a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ExplainOutcome {
    /// The pod exists, and has a node.
    Bound,
    /// Some node would take the pod as it is.
    Fits,
    /// No node has room, but the scheduler may make some by evicting pods of lower priority.
    Preempts,
    /// No node would take the pod, but a NodePool may launch one.
    NeedsNode,
    /// No node would take the pod, or it cannot start on the node that it names.
    FitsNowhere,
    /// The pod has a scheduling gate.
    Gated,
    /// usher, or something else in admission, refuses the pod.
    Refused,
    /// The nodes could not be read.
    Unknown,
}

impl ExplainOutcome {
    /// Whether the pod has a node, or can be expected to get one with no change.
    pub fn is_schedulable(self) -> bool {
        matches!(self, Self::Bound | Self::Fits | Self::Preempts | Self::NeedsNode)
    }
}

impl AdmittedTarget<'_> {
    /// Tries the pod on every node, and lends the findings to `show`.
    pub fn explain<R>(
        &self,
        cluster: &Cluster,
        node_pools: &NodePools<'_>,
        show: impl FnOnce(&Explanation) -> R,
    ) -> R {
        use ExplainOutcome::{
            Bound, Fits, FitsNowhere, Gated, NeedsNode, Preempts, Refused, Unknown,
        };
        let candidate = cluster.candidate(&self.pod, self.target.without());
        let trial = NodeTrial { admitted: self, candidate: &candidate };
        let (mut blockers, mut groups, mut not_modelled) = (Vec::new(), Vec::new(), Vec::new());
        let is_refused = self.own_refusal.is_some();
        if !is_refused {
            blockers.extend(candidate.blockers());
            groups = trial.groups();
            not_modelled.extend(candidate.caveats());
        }
        let cannot_start = self.target.subject.live.is_some_and(|pod| pod.is_pending())
            && blockers.iter().any(|blocker| matches!(blocker, Blocker::Claim { .. }));
        let (mut preemptible, mut launching) = (Vec::new(), Vec::new());
        let outcome = match self.snapshot.gap(Resource::Node, None) {
            _ if is_refused => Refused,
            _ if self.target.node().is_some() && !cannot_start => Bound,
            _ if !self.pod.spec.scheduling_gates.is_empty() => Gated,
            _ if !blockers.is_empty() => FitsNowhere,
            _ if groups.iter().any(|group| group.stage == NodeStage::Open) => Fits,
            Some(Gap::Forbidden | Gap::OnlyIn(_)) => Unknown,
            gap => {
                (preemptible, launching) =
                    (candidate.preemptible_nodes(), node_pools.launching(&candidate));
                match gap {
                    _ if !preemptible.is_empty() => Preempts,
                    _ if !launching.is_empty() => NeedsNode,
                    Some(_) => Unknown,
                    None => FitsNowhere,
                }
            }
        };
        let remedies = match outcome {
            FitsNowhere | Gated => {
                not_modelled.extend(candidate.preemption());
                trial.remedies(node_pools)
            }
            _ => Vec::new(),
        };

        // Whoever is kept off reserved nodes will want to know why their policy does not match.
        let closed =
            groups.iter().filter(|g| g.stage == NodeStage::Closed && outcome == FitsNowhere);
        let reserving: foldhash::HashSet<_> =
            closed.flat_map(|group| group.origin().reserved_by).collect();
        let mut policies = self.policy_verdicts();
        for verdict in policies.iter_mut().filter(|verdict| reserving.contains(&verdict.policy)) {
            verdict.bearing = verdict.bearing.min(Bearing::Close);
        }
        policies.sort_by_key(|verdict| verdict.bearing);
        show(&Explanation {
            admitted: self,
            outcome,
            policies,
            blockers,
            groups,
            preemptible,
            launching,
            is_kept_out_by_old_revision: outcome == FitsNowhere
                && trial.is_kept_out_by_old_revision(),
            remedies,
            not_modelled,
            events: self.latest_events(),
            trial,
            node_pools,
        })
    }

    fn latest_events(&self) -> Vec<&Event> {
        let Some(pod) = self.target.subject.live else { return Vec::new() };
        let mut seen = foldhash::HashSet::default();
        let newest_first = self.snapshot.events_of(&pod.namespace, &pod.name).into_iter().rev();
        let mut events: Vec<_> =
            newest_first.filter(|event| seen.insert((&event.source, &event.reason))).collect();
        events.reverse();
        events
    }
}

impl<'a> Explanation<'a> {
    /// Each NodePool's answer, in the order in which Karpenter tries them. A refused pod gets none.
    pub fn node_pools(&self) -> Vec<NodePoolVerdict<'a>> {
        match self.outcome {
            ExplainOutcome::Refused => Vec::new(),
            _ => self.node_pools.verdicts(self.trial.candidate),
        }
    }

    /// How many nodes the pod fits.
    pub fn fitting(&self) -> usize {
        if self.blockers.is_empty() { self.count(NodeStage::Open) } else { 0 }
    }

    /// How many nodes get as far as this stage, and no further.
    pub fn count(&self, stage: NodeStage) -> usize {
        let groups = self.groups.iter().filter(|group| group.stage == stage);
        groups.map(|group| group.nodes.len()).sum()
    }
}
