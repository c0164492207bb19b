//! What `plan` and `drift` share.

use crate::engine::{Decision, Outcome};
use crate::policy::PolicyId;
use crate::state::snapshot::Resource;

/// The resources without which a report on the whole cluster is incomplete.
pub const VITAL: [Resource; 2] = [Resource::Node, Resource::Pod];

/// The policies that change the pod, or that refuse it.
pub(super) fn deciders<'p>(decision: &Decision<'p>) -> Vec<&'p PolicyId> {
    let policies = match &decision.outcome {
        Outcome::Refused(refusal) => refusal.policies(),
        _ => {
            let changers =
                decision.steps.iter().filter(|step| step.changed()).map(|step| step.policy);
            changers.chain(decision.kept_off.iter().map(|kept| kept.policy)).collect()
        }
    };
    let mut seen = foldhash::HashSet::default();
    policies.into_iter().map(|policy| &policy.id).filter(|&id| seen.insert(id)).collect()
}
