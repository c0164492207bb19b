//! What each policy has to do with the pod.

use std::ptr;

use serde::Serialize;

use super::AdmittedTarget;
use crate::engine::{self, Audit, Decision, Step, Verdict, Would};
use crate::placement::change::attributes_only_in;
use crate::policy::{Miss, Mode, Policy, PolicyId, Reserved};
use crate::report::all_images::unlisted_images;

/// One policy's part in where the pod can run.
pub struct PolicyVerdict<'a> {
    pub policy: PolicyId,
    pub bearing: Bearing,
    pub effect: PolicyEffect<'a>,
}

/// How much a policy matters to the pod, the most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Bearing {
    Refuses,
    Applied,
    /// The policy matches, but the pod was admitted without what it adds now.
    Missed,
    /// The policy matches, but gives way to the pod or to another policy.
    Skipped,
    /// The policy matches, in `Audit` or `Warn` mode.
    Observing,
    /// The pod fails one of the policy's several conditions, or selects nodes that it reserves.
    Close,
    Unrelated,
}

/// What a policy does to the pod, or why it does nothing.
pub enum PolicyEffect<'a> {
    Refuses,
    /// The policy matches, and its step says what came of that.
    Matches(&'a Step<'a>),
    /// The policy matches, and the pod's author already wrote all that it adds.
    AlreadySatisfied,
    /// The pod lacks what the policy would give a new one. If `edited`, an older form of it applied.
    Missed {
        step: &'a Step<'a>,
        edited: bool,
    },
    KeepsOff(&'a Reserved),
    /// The pod was admitted before the policy reserved these nodes.
    WouldKeepOff(&'a Reserved),
    /// The policy is not enforced. It would change nothing if there is no `Would`.
    Observes(Mode, Option<Would<'a>>),
    /// The policy changed the pod, and would not change a new one.
    NoLongerApplies,
    /// The policy changed the pod, and is not among today's.
    Deleted,
    /// The policy changed the pod, and the user may not list it.
    Unlisted,
    /// The pod was refused before the policy was looked at.
    NotReached,
    /// The policy does not match. If its `allImages` is a reason, that does not list these images.
    NoMatch {
        misses: Vec<Miss<'a>>,
        unlisted_images: Vec<&'a str>,
    },
}

impl<'a> AdmittedTarget<'a> {
    /// The policies that can apply in a namespace.
    pub(super) fn policies_in(&self, namespace: &str) -> impl Iterator<Item = &'a Policy> {
        let all = self.set.policies().iter().map(AsRef::<Policy>::as_ref);
        all.filter(move |policy| policy.id.namespace.as_ref().is_none_or(|own| own == namespace))
    }

    /// The policy that the pod's annotation means by a name, whether or not it still exists.
    pub(super) fn id_of(&self, name: &str) -> PolicyId {
        let found = self.policies_in(self.target.namespace()).find(|policy| policy.name() == name);
        found.map_or_else(|| PolicyId { namespace: None, name: name.into() }, |p| p.id.clone())
    }

    pub(super) fn policy_verdicts(&self) -> Vec<PolicyVerdict<'_>> {
        let Ok(decision) = &self.decision else { return Vec::new() };
        // What the policies would still do to an admitted pod, with usher's changes left on it.
        let is_current = self.new_pod().is_some_and(|new| {
            new.spec.placement == self.pod.spec.placement
                && attributes_only_in(new, &self.pod).is_empty()
        });
        let outstanding = (self.target.admitted && !is_current)
            .then(|| engine::decide(self.set, &self.pod, &self.target.context()).ok())
            .flatten();
        let audits = engine::audits(self.set, &self.undone, &self.target.context(), decision);
        let policies = || self.policies_in(self.target.namespace());
        let present = policies().map(|policy| {
            let (bearing, effect) = self.effect(policy, decision, outstanding.as_ref(), &audits);
            PolicyVerdict { policy: policy.id.clone(), bearing, effect }
        });
        let deleted = self.recorded_policies().filter(|&name| policies().all(|p| p.name() != name));
        let deleted = deleted.map(|name| PolicyVerdict {
            policy: self.id_of(name),
            bearing: Bearing::Applied,
            effect: if self.lacks_policies() {
                PolicyEffect::Unlisted
            } else {
                PolicyEffect::Deleted
            },
        });
        present.chain(deleted).collect()
    }

    fn effect<'s>(
        &'s self,
        policy: &'s Policy,
        decision: &'s Decision,
        outstanding: Option<&Decision>,
        audits: &[Audit<'s>],
    ) -> (Bearing, PolicyEffect<'s>) {
        use Bearing::{Applied, Close, Missed, Observing, Skipped, Unrelated};
        let is_it = |other: &Policy| ptr::eq(other, policy);
        let changed_it = self.recorded_policies().any(|name| name == policy.name());
        if self.refusal().is_some_and(|refusal| refusal.policies().into_iter().any(is_it)) {
            return (Bearing::Refuses, PolicyEffect::Refuses);
        }
        if let Some(step) = decision.steps.iter().find(|step| is_it(step.policy)) {
            let is_outstanding = outstanding.is_some_and(|rest| {
                let is_satisfied = |s: &Step| is_it(s.policy) && s.verdict == Verdict::Satisfied;
                let refuses = matches!(&rest.outcome, engine::Outcome::Refused(r) if r.policies().into_iter().any(is_it));
                // A policy's own change can keep it from matching again.
                let is_done = changed_it && !rest.steps.iter().any(|s| is_it(s.policy));
                refuses || !(is_done || rest.steps.iter().any(is_satisfied))
            });
            let adds_rules = *step.inject != Default::default()
                || (step.attributes.is_some() && !self.target.is_daemon_template());
            return match step.verdict {
                _ if !step.applies() => (Skipped, PolicyEffect::Matches(step)),
                _ if step.changed() && is_outstanding => {
                    (Missed, PolicyEffect::Missed { step, edited: changed_it })
                }
                Verdict::Satisfied if !changed_it && adds_rules && self.refusal().is_none() => {
                    (Applied, PolicyEffect::AlreadySatisfied)
                }
                _ => (Applied, PolicyEffect::Matches(step)),
            };
        }
        if let Some(reserve) = &policy.reserve {
            let keeps_off = |decision: &Decision| decision.kept_off.iter().any(|k| is_it(k.policy));
            if outstanding.is_some_and(keeps_off) {
                return (Missed, PolicyEffect::WouldKeepOff(&reserve.nodes));
            } else if keeps_off(decision) || changed_it {
                return (Applied, PolicyEffect::KeepsOff(&reserve.nodes));
            }
        }
        if changed_it {
            return (Applied, PolicyEffect::NoLongerApplies);
        }
        if let Some(&(_, mode)) = decision.observed.iter().find(|(observed, _)| is_it(observed)) {
            let audit = audits.iter().find(|audit| is_it(audit.policy));
            return (Observing, PolicyEffect::Observes(mode, audit.map(|a| a.would.clone())));
        }
        let placed = decision.placement(&self.undone).unwrap_or(&self.pod.spec.placement);
        let subject = self.target.context().subject(self.set, &self.undone);
        let misses = engine::why_not(policy, &subject, placed);
        let unlisted_images = unlisted_images(policy, &subject);
        let is_close = match misses.as_slice() {
            [] => return (Unrelated, PolicyEffect::NotReached),
            [_] if (1..self.undone.spec.all_containers().count())
                .contains(&unlisted_images.len()) =>
            {
                true
            }
            // A pod that fails a policy's only condition does not come close to matching it.
            [Miss::Unmet(_) | Miss::NodeLabelNotSelected(..)] => {
                policy.matcher.0.len() + policy.selects_node_labels.len() > 1
            }
            others => others.len() == 1,
        };
        (
            if is_close { Close } else { Unrelated },
            PolicyEffect::NoMatch { misses, unlisted_images },
        )
    }
}
