//! What a policy in `Audit` or `Warn` mode would do, were it enforced beside those that are.

use std::fmt;

use super::context::{Context, Undecidable};
use super::decide::place;
use super::decision::{Decision, Outcome};
use super::draft::Inputs;
use super::refusal::Refusal;
use crate::placement::change::{Patch, patch_fields, rules_only_in, same_fields};
use crate::placement::logic::Budget;
use crate::placement::{Pod, write_some};
use crate::policy::{Mode, Policy, PolicySet};

/// A policy that is not enforced for a pod, and would make a difference if it were.
#[derive(Clone, Debug, PartialEq)]
pub struct Audit<'p> {
    /// The policy.
    pub policy: &'p Policy,
    /// Its mode for this pod.
    pub mode: Mode,
    /// What it would do.
    pub would: Would<'p>,
}

/// What a policy would do once it is enforced.
#[derive(Clone, Debug, PartialEq)]
pub enum Would<'p> {
    /// It would change the pod that the enforced policies leave.
    Change(AuditedChange),
    /// The pod would be refused.
    Refuse(Refusal<'p>),
    /// That depends on labels of the namespace, which are not known.
    Unknown(Undecidable),
}

/// The difference that one policy would make to a pod. Its text completes "it makes the pod ...".
#[derive(Clone, Debug, PartialEq)]
pub struct AuditedChange {
    /// The rules that the pod would gain.
    pub gained: Vec<String>,
    /// The rules that it would lose.
    pub lost: Vec<String>,
    /// The same as a JSON Patch.
    pub patch: Vec<u8>,
}

/// An audit for each policy that `decision` observed and that would make a difference.
pub fn audits<'p>(
    set: &'p PolicySet,
    pod: &Pod,
    cx: &Context,
    decision: &Decision<'p>,
) -> Vec<Audit<'p>> {
    if decision.observed.is_empty() {
        return Vec::new();
    }
    // One budget for all, so that many audited policies cannot make a request slow. Those that it
    // does not stretch to go unrecorded, rather than recorded wrongly.
    let full = Budget::default();
    let mut inputs = Inputs::new(set, pod, cx, cx.budget(&full));
    let today = decision.pod(pod);
    let concerned = decision.steps.len() + decision.observed.len() + decision.kept_off.len();
    let size = pod.spec.all_containers().count() + pod.spec.placement.tolerations.len();
    let audit = |&(policy, mode): &(&'p Policy, Mode)| {
        inputs.budget.spend(1000 + 100 * concerned + 20 * size).ok()?;
        inputs.on_trial = Some(policy);
        let would = match inputs.run(|draft| place(&inputs, draft)) {
            Err(cause) => Would::Unknown(cause),
            Ok(Decision { outcome: Outcome::Refused(refusal), .. }) => {
                let is_news = refusal != Refusal::TooComplex
                    && (today.is_some() || refusal.policies().contains(&policy));
                is_news.then_some(Would::Refuse(refusal))?
            }
            Ok(trial) => {
                let is_news = |after: &&Pod| today.is_none_or(|today| !same_fields(today, after));
                let after = trial.pod(pod).filter(is_news)?;
                Would::Change(AuditedChange::between(today.unwrap_or(pod), after))
            }
        };
        Some(Audit { policy, mode, would })
    };
    decision.observed.iter().filter_map(audit).collect()
}

impl AuditedChange {
    fn between(before: &Pod, after: &Pod) -> Self {
        let mut patch = Patch::default();
        patch_fields(&mut patch, "/metadata", "/spec", before, after);
        let (gained, lost) = (rules_only_in(after, before), rules_only_in(before, after));
        Self { gained, lost, patch: patch.into_json() }
    }
}

impl Would<'_> {
    /// The word for it in logs and audit annotations.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Change(_) => "change",
            Self::Refuse(_) => "refuse",
            Self::Unknown(_) => "unknown",
        }
    }
}

impl fmt::Display for AuditedChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.gained.is_empty() && self.lost.is_empty() {
            return f.write_str("have the same rules in another order");
        }
        let sides = [("gain", &self.gained), ("lose", &self.lost)];
        for (at, (verb, rules)) in sides.iter().filter(|(_, it)| !it.is_empty()).enumerate() {
            write!(f, "{}{verb} ", if at == 0 { "" } else { ", and " })?;
            write_some(f, rules.iter(), "; ")?;
        }
        Ok(())
    }
}

impl fmt::Display for Audit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "policy {} is in {} mode; ", self.policy.id, self.mode)?;
        match &self.would {
            Would::Change(change) => write!(f, "once enforced, it would make the pod {change}"),
            Would::Refuse(refusal) => {
                write!(f, "once enforced, the pod would be refused: {refusal}")
            }
            Would::Unknown(cause) => write!(f, "{cause}"),
        }
    }
}
