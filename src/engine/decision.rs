//! What comes out of a decision. Its reasons are data, and become text only when they are shown.

use super::refusal::Refusal;
use super::step::{KeptOff, Step, Verdict};
use crate::placement::{Placement, Pod};
use crate::policy::{Mode, Policy};

/// The annotation that names the policies which changed a pod. Anyone can write it, so no guard
/// trusts it.
pub const POLICIES_ANNOTATION: &str = "placement.usher/policies";

/// What the policies make of one pod, and why.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision<'p> {
    /// What becomes of the pod.
    pub outcome: Outcome<'p>,
    /// The enforced policies that match, by rank.
    pub steps: Vec<Step<'p>>,
    /// The reservations that changed the pod to keep it out.
    pub kept_off: Vec<KeptOff<'p>>,
    /// The policies that concern the pod but are not enforced for it, each with its mode.
    pub observed: Vec<(&'p Policy, Mode)>,
}

/// What becomes of a pod.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome<'p> {
    /// It is admitted as it is.
    Unchanged,
    /// It is admitted as this pod.
    Placed(Box<Pod>),
    /// It is refused.
    Refused(Refusal<'p>),
}

impl Decision<'_> {
    /// What `pod`, which was decided on, ends up as, unless it is refused.
    pub fn pod<'a>(&'a self, pod: &'a Pod) -> Option<&'a Pod> {
        match &self.outcome {
            Outcome::Unchanged => Some(pod),
            Outcome::Placed(placed) => Some(placed),
            Outcome::Refused(_) => None,
        }
    }

    /// The placement that the pod ends up with, unless it is refused.
    pub fn placement<'a>(&'a self, pod: &'a Pod) -> Option<&'a Placement> {
        self.pod(pod).map(|placed| &placed.spec.placement)
    }

    /// The value of [`POLICIES_ANNOTATION`]. The pod may name some policies already, if its template
    /// was placed. Such a name stays only if that policy applies now.
    pub fn annotation(&self, pod: &Pod) -> String {
        /// A pod's annotations may total 256 KiB, and thousands of reservations may change one pod.
        const MAX_BYTES: usize = 4096;
        let earlier = pod.metadata.annotations.value(POLICIES_ANNOTATION);
        let earlier: foldhash::HashSet<&str> = (earlier.into_iter())
            .filter(|names| names.len() < 2 * MAX_BYTES)
            .flat_map(|names| names.split(','))
            .collect();
        let was_named = |step: &Step| {
            let is_reserver =
                || self.kept_off.iter().any(|kept| std::ptr::eq(kept.policy, step.policy));
            step.applies() && earlier.contains(step.policy.name()) && !is_reserver()
        };
        let changers = (self.steps.iter())
            .filter(|step| step.changed() || was_named(step))
            .map(|step| (step.policy.name(), step.policy.id.namespace.is_some()));
        let is_step = |name: &str| self.steps.iter().any(|step| step.policy.name() == name);
        let reservers = self.kept_off.iter().map(|kept| kept.policy.name());
        let mut names = String::new();
        for (name, may_repeat) in changers.chain(reservers.map(|name| (name, is_step(name)))) {
            if names.len() > MAX_BYTES {
                names.push_str(",...");
                break;
            }
            if !(may_repeat && names.split(',').any(|added| added == name)) {
                names.push_str(if names.is_empty() { "" } else { "," });
                names.push_str(name);
            }
        }
        names
    }

    /// A warning for each policy that dropped some of the pod's own requirements.
    pub fn override_warnings(&self) -> impl Iterator<Item = String> {
        self.steps.iter().filter_map(|step| match &step.verdict {
            Verdict::Overrode(keys) => Some(format!(
                "policy {} overrides the pod's own requirements on {}",
                step.policy.id,
                keys.join(", ")
            )),
            _ => None,
        })
    }

    /// The warnings for the pod's author: requirements that were dropped, and reserved nodes that
    /// the pod was kept off.
    pub fn warnings(&self) -> Vec<String> {
        const SHOWN: usize = 3;
        let kept_off = self.kept_off.iter().take(SHOWN).map(|KeptOff { policy, nodes }| {
            format!(
                "policy {} reserves the nodes {nodes} for other pods, so this one is kept off them",
                policy.id
            )
        });
        let more = self.kept_off.len().saturating_sub(SHOWN);
        let more = (more > 0)
            .then(|| format!("the pod is kept off other reserved nodes too ({more} more)"));
        self.override_warnings().chain(kept_off).chain(more).collect()
    }
}
