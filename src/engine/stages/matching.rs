//! Finding the enforced policies that match the pod, and making a step of each.

use std::borrow::Cow;
use std::ptr;

use crate::engine::draft::{Draft, Inputs, Stop};
use crate::engine::step::Step;
use crate::placement::logic::{Budget, Conjunction, Rule, TooComplex};
use crate::placement::{Operator, Placement, Text};
use crate::policy::{Glob, Policy, Truth};

/// Adds a step for the policy, in rank order, if it matches and is enforced. Says whether it did.
pub(in crate::engine) fn consider<'p>(
    inputs: &Inputs<'p, '_>,
    draft: &mut Draft<'p, '_>,
    policy: &'p Policy,
) -> Result<bool, Stop<'p>> {
    let subject = &inputs.subject;
    inputs.charge_matching(policy)?;
    let matches = policy.matches(subject);
    if matches == Truth::No || !inputs.is_enforced(policy, &mut draft.observed)? {
        return Ok(false);
    }
    if let Some(replacement) = &policy.replaced_by
        && inputs.is_enforced(replacement, &mut draft.observed)?
    {
        return Ok(false);
    }
    if matches == Truth::Unknown {
        return Err(inputs.undecidable(policy));
    }
    // This pays for copying what it injects, and for writing that into the patch and the record.
    inputs.budget.spend(policy.injected_bytes(subject))?;
    let invalid = |error| inputs.invalid_here(policy, error);
    // The DaemonSet controller rewrites the node affinity, so only its template showed the pod's own.
    let inject = match policy.reads_constraints && inputs.cx.from_daemon_set_controller {
        true => Cow::Owned(Placement::default()),
        false => policy.inject.resolve(subject).map_err(invalid)?,
    };
    if let Some(reserve) = &policy.reserve {
        reserve.nodes.access_of_matched(subject).map_err(invalid)?;
    }
    let attributes = policy.inject.resolve_attributes(subject).map_err(invalid)?;
    draft.add(Step { attributes, ..Step::new(policy, inject) });
    Ok(true)
}

/// Considers the `selectsNodeLabels` policies, which see the pod as it has been placed so far.
/// Says whether that added a step.
pub(in crate::engine) fn consider_selecting<'p>(
    inputs: &Inputs<'p, '_>,
    draft: &mut Draft<'p, '_>,
) -> Result<bool, Stop<'p>> {
    let mut added = false;
    'policies: for policy in inputs.set.selecting_candidates(&inputs.subject, draft.placement()) {
        inputs.charge_matching(policy)?;
        inputs.budget.spend(draft.steps.len() + policy.selects_node_labels.len())?;
        if draft.steps.iter().any(|step| ptr::eq(step.policy, policy)) {
            continue;
        }
        for (key, value) in &policy.selects_node_labels {
            if !selects(draft.placement(), key, value, inputs.budget)? {
                continue 'policies;
            }
        }
        added |= consider(inputs, draft, policy)?;
    }
    Ok(added)
}

/// Whether the pod names such a value of the label, and a node that has it could suit the pod.
pub(in crate::engine) fn selects(
    pod: &Placement,
    key: &str,
    value: &Glob,
    budget: &Budget,
) -> Result<bool, TooComplex> {
    for term in Rule::of(pod).branches() {
        let requirements = term.into_iter().flat_map(|term| &term.match_expressions);
        let listed = requirements
            .filter(|r| r.key == key && r.operator == Operator::In)
            .flat_map(|r| &r.values);
        let listed = listed.chain(pod.node_selector.get(key));
        let matching: usize =
            listed.clone().map(|named| 1 + value.cost_per_byte() * named.len()).sum();
        budget.spend(8 + matching + term.map_or(0, |term| term.match_expressions.len()))?;
        let named: Vec<Text> = listed.filter(|named| value.matches(named)).cloned().collect();
        if !named.is_empty()
            && let Some(all) = Conjunction::new(&pod.node_selector, term, budget)?
            && all.allows(key, &named)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}
