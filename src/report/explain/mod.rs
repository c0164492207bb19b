//! Which policies apply to one pod, which nodes it fits, and what would let it be scheduled.
//!
//! [`AdmittedTarget::new`] applies the policies, which is cheap and may fail.
//! [`AdmittedTarget::explain`] then tries every node, one target at a time, so that memory does not
//! grow with the number of targets times the number of nodes.

mod admitted;
mod fix;
mod nodes;
mod origins;
mod policies;
mod remedy;
mod target;

pub use admitted::AdmittedTarget;
pub use fix::Fix;
pub use nodes::{GroupReason, NodeGroup, NodeStage, NodeTrial, NodeVerdict, Preferences};
pub use origins::RuleOrigin;
pub use policies::{Bearing, PolicyEffect, PolicyVerdict};
pub use remedy::{Remedy, RemedyStep};
use serde::Serialize;
pub use target::{Target, TargetNote};

use crate::scheduler::{Blocker, Caveat, Cluster};
use crate::state::snapshot::{Event, Resource};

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
    /// Alternatives, the smallest first.
    pub remedies: Vec<Remedy>,
    pub not_modelled: Vec<Caveat<'a>>,
    /// The latest event of each source and reason, the oldest first.
    pub events: Vec<&'a Event>,
    /// Gives any one node's verdict.
    pub trial: NodeTrial<'a>,
}

/// The short answer about a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ExplainOutcome {
    /// The pod exists, and has a node.
    Bound,
    Fits,
    FitsNowhere,
    /// The pod has a scheduling gate.
    Gated,
    /// usher, or something else in admission, refuses the pod.
    Refused,
    /// The nodes could not be read.
    Unknown,
}

impl AdmittedTarget<'_> {
    /// Tries the pod on every node, and lends the findings to `show`.
    pub fn explain<R>(&self, cluster: &Cluster, show: impl FnOnce(&Explanation) -> R) -> R {
        use ExplainOutcome::{Bound, Fits, FitsNowhere, Gated, Refused, Unknown};
        let candidate = cluster.candidate(&self.pod, self.target.without());
        let trial = NodeTrial { admitted: self, candidate: &candidate };
        let (mut blockers, mut groups, mut not_modelled) = (Vec::new(), Vec::new(), Vec::new());
        let is_refused = self.own_refusal.is_some();
        if !is_refused {
            blockers.extend(candidate.blockers());
            groups = trial.groups();
            not_modelled.extend(candidate.caveats());
        }
        let outcome = match () {
            () if is_refused => Refused,
            () if self.target.node().is_some() => Bound,
            () if !self.pod.spec.scheduling_gates.is_empty() => Gated,
            () if !blockers.is_empty() => FitsNowhere,
            () if groups.iter().any(|group| group.stage == NodeStage::Open) => Fits,
            () if self.snapshot.gap(Resource::Node, None).is_some() => Unknown,
            () => FitsNowhere,
        };
        let mut remedies = Vec::new();
        if matches!(outcome, FitsNowhere | Gated) {
            not_modelled.extend(candidate.preemption());
            remedies = trial.remedies();
        }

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
            remedies,
            not_modelled,
            events: self.latest_events(),
            trial,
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

impl Explanation<'_> {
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
