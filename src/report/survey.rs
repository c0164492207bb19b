//! What `plan` and `drift` share.

use std::collections::BTreeSet;

use crate::engine::{Decision, Outcome, Undecidable};
use crate::render::wording::{count, listed};
use crate::state::Snapshot;
use crate::state::snapshot::Resource;

/// The names of the policies that change the pod, or refuse it.
pub fn deciders(decision: &Decision) -> Vec<String> {
    let policies = match &decision.outcome {
        Outcome::Refused(refusal) => refusal.policies(),
        _ => {
            let changers =
                decision.steps.iter().filter(|step| step.changed()).map(|step| step.policy);
            changers.chain(decision.kept_off.iter().map(|kept| kept.policy)).collect()
        }
    };
    let mut seen = foldhash::HashSet::default();
    policies
        .iter()
        .filter(|policy| seen.insert(&policy.id))
        .map(|policy| policy.id.to_string())
        .collect()
}

/// Why a survey is incomplete, each cause once and with its remedy. `undecided` has an entry for
/// each workload that is left out.
pub fn omissions(
    snapshot: &Snapshot,
    only: Option<&str>,
    undecided: &[Undecidable],
) -> Vec<String> {
    let named = |one: &str, many: &str, name: fn(&Undecidable) -> String| {
        let names = Vec::from_iter(undecided.iter().map(name).collect::<BTreeSet<_>>());
        format!("{} {}", if names.len() == 1 { one } else { many }, listed(&names, 4))
    };
    let unjudged = (!undecided.is_empty()).then(|| {
        format!(
            "it leaves out {}, for want of the labels of {} to judge by {}; {}",
            count(undecided.len(), "workload"),
            named("namespace", "namespaces", |cause| cause.namespace.to_string()),
            named("policy", "policies", |cause| cause.policy.to_string()),
            snapshot.remedy(&[Resource::Namespace]),
        )
    });
    snapshot
        .blind_spot(only, &[Resource::Node, Resource::Pod])
        .into_iter()
        .chain(unjudged)
        .collect()
}
