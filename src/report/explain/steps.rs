//! The changes that together let a pod onto one node.

use std::collections::BTreeSet;

use super::fix::FixEffort;
use super::{Fix, NodeStage, NodeTrial, RuleOrigin};
use crate::engine::SelectorSource;
use crate::policy::PolicyId;
use crate::scheduler::{NodeInfo, Rejection};

/// One fix, and where to make it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RemedyStep {
    pub fix: Fix,
    /// The policies to edit in place of the pod, because they added the rule.
    pub policies: BTreeSet<PolicyId>,
    /// What to edit in place of the pod, because the API server added the rule from there.
    pub source: Option<SelectorSource>,
}

impl From<Fix> for RemedyStep {
    fn from(fix: Fix) -> Self {
        Self { fix, policies: BTreeSet::new(), source: None }
    }
}

/// Some steps, each once, and how much they ask in all.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Steps {
    pub list: Vec<RemedyStep>,
    /// The sum of their efforts, and the sum of their sizes.
    pub effort: (u64, u64),
}

impl Steps {
    fn add(&mut self, step: impl Into<RemedyStep>, effort: FixEffort, size: u64) {
        let step = step.into();
        if !self.list.contains(&step) {
            self.effort = (self.effort.0 + effort as u64, self.effort.1 + size);
            self.list.push(step);
        }
    }
}

impl NodeTrial<'_> {
    /// Adds to `steps` what it takes to end these rejections of one node. `None` if nothing would.
    pub(super) fn steps<'r>(
        &self,
        mut steps: Steps,
        rejections: impl Iterator<Item = Rejection<'r>>,
        node: &NodeInfo,
    ) -> Option<Steps> {
        let mut rejections = rejections.peekable();
        // A toleration alone would not get the pod onto a reserved node.
        let reserving = rejections.peek().map(|_| self.admitted.reserving(node, |_| true));
        if let Some(policies) = reserving.filter(|policies| !policies.is_empty()) {
            steps.add(Fix::AllowInReservation(policies), FixEffort::Drastic, 0);
        }
        for rejection in rejections {
            let (fix, effort, size) = Fix::ending(rejection, node, self.candidate)?;
            let RuleOrigin { added_by, reserved_by, source } =
                self.admitted.origin(rejection, node);
            let selects = NodeStage::of(rejection) == NodeStage::Unselected;
            let effort = match rejection {
                // A node that has a pool's taint and lacks its label was most likely meant to have both.
                Rejection::Selector { key, value }
                    if !node.labels.contains_key(key)
                        && node.taints.iter().any(|t| t.key == key) =>
                {
                    let label = Fix::LabelNode { key: key.into(), value: value.into() };
                    steps.add(label, FixEffort::Routine, size);
                    continue;
                }
                _ if source.is_some() || (!added_by.is_empty() && selects) => FixEffort::Drastic,
                _ if !added_by.is_empty() => FixEffort::Considerable,
                // usher stops adding this rule once the reservation allows the pod.
                _ if !reserved_by.is_empty() && selects => continue,
                _ if !reserved_by.is_empty() => FixEffort::Incidental,
                _ => effort,
            };
            steps.add(RemedyStep { fix, policies: added_by, source }, effort, size);
            if let Rejection::ExistingPodAntiAffinity { term, .. } = rejection {
                for by in self.candidate.repelling_pods(node) {
                    let origin =
                        self.admitted.origin(Rejection::ExistingPodAntiAffinity { term, by }, node);
                    let step = RemedyStep { policies: origin.added_by, ..Fix::relaxing(by).into() };
                    steps.add(step, effort, size);
                }
            }
        }
        Some(steps)
    }
}
