//! What kube-scheduler 1.34 would report of a pod that fits nowhere. It names one filter for each node.

use std::collections::{BTreeMap, BTreeSet};

use super::candidate::Candidate;
use super::node_rules;
use super::rejection::{Blocker, Rejection};
use crate::placement::{Metadata, Text};

/// The content of the scheduler's `FailedScheduling` message. Its `Display` gives the exact words.
#[derive(Clone, Debug)]
pub enum FitError<'a> {
    /// The cluster has no nodes.
    NoNodes,
    /// The scheduler gave up on the pod before it looked at any of the nodes.
    Blocked { nodes: usize, pod: &'a Metadata, blocker: Blocker<'a> },
    /// How many of the nodes gave each reason.
    Filtered { nodes: usize, reasons: BTreeMap<FilterReason, usize> },
}

/// A reason as kube-scheduler counts it, which is coarser than a [`Rejection`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FilterReason {
    /// The pod's node affinity names other nodes, so no filter was run.
    NotNamed,
    Cordoned,
    NodeName,
    Taint,
    NodeAffinity,
    Port,
    PodCount,
    /// Too little of this resource is left.
    Resource(Text),
    ClaimInUse,
    VolumeAffinity,
    NoVolume,
    VolumeZone,
    SpreadLabel,
    Skew,
    PodAffinity,
    PodAntiAffinity,
    ExistingPodAntiAffinity,
}

impl<'a> Candidate<'a> {
    /// What the scheduler would report. It reports nothing of a pod that fits, has a scheduling gate
    /// or names its node.
    pub fn fit_error(&self) -> Option<FitError<'a>> {
        let (spec, nodes) = (&self.pod.spec, self.cluster.nodes().len());
        if !spec.node_name.is_empty() || !spec.scheduling_gates.is_empty() {
            return None;
        }
        Some(match self.blockers().next() {
            _ if nodes == 0 => FitError::NoNodes,
            Some(blocker) => FitError::Blocked { nodes, pod: &self.pod.metadata, blocker },
            None => FitError::Filtered { nodes, reasons: self.count_reasons()? },
        })
    }

    fn count_reasons(&self) -> Option<BTreeMap<FilterReason, usize>> {
        let named = node_rules::named_nodes(&self.pod.spec).map(BTreeSet::from_iter);
        let mut counts = BTreeMap::new();
        for node in self.cluster.nodes() {
            let reasons = match &named {
                Some(names) if !names.contains(&node.name) => {
                    BTreeSet::from([FilterReason::NotNamed])
                }
                _ => {
                    let mut all = self.rejections(node);
                    let first = all.next()?;
                    let more = all.take_while(|&next| reported_together(first, next));
                    more.chain([first]).map(FilterReason::of).collect()
                }
            };
            reasons.into_iter().for_each(|reason| *counts.entry(reason).or_default() += 1);
        }
        Some(counts)
    }
}

/// The resource and volume binding filters give all their reasons. The others give their first.
fn reported_together(first: Rejection, next: Rejection) -> bool {
    use Rejection::{NoVolume, PodCount, Resource, VolumeAffinity};
    matches!(
        (first, next),
        (PodCount { .. } | Resource { .. }, Resource { .. })
            | (VolumeAffinity { .. }, VolumeAffinity { .. } | NoVolume { .. })
    )
}

impl FilterReason {
    fn of(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Cordoned => Self::Cordoned,
            Rejection::NodeName(_) => Self::NodeName,
            Rejection::Taint(_) => Self::Taint,
            Rejection::Selector { .. } | Rejection::NodeAffinity(_) => Self::NodeAffinity,
            Rejection::Port { .. } => Self::Port,
            Rejection::PodCount { .. } => Self::PodCount,
            Rejection::Resource { name, .. } => Self::Resource(name.into()),
            Rejection::ClaimInUse { .. } => Self::ClaimInUse,
            Rejection::VolumeAffinity { .. } => Self::VolumeAffinity,
            Rejection::NoVolume { .. } => Self::NoVolume,
            Rejection::VolumeZone { .. } => Self::VolumeZone,
            Rejection::SpreadLabel(_) => Self::SpreadLabel,
            Rejection::Skew { .. } => Self::Skew,
            Rejection::PodAffinity { .. } => Self::PodAffinity,
            Rejection::PodAntiAffinity { .. } => Self::PodAntiAffinity,
            Rejection::ExistingPodAntiAffinity { .. } => Self::ExistingPodAntiAffinity,
        }
    }
}
