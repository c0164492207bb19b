//! The last word on a pod, after every other mutating webhook. It changes nothing and trusts no
//! annotation: it only looks at what the pod lacks, and where it could go.

use std::borrow::Cow;
use std::sync::Arc;
use std::{ptr, slice};

use super::context::{Context, Undecidable};
use super::decision::Outcome;
use super::draft::{Draft, Inputs, Observed, Stop};
use super::refusal::Refusal;
use super::stages::violations::{self, ReservationViolation, Via};
use super::stages::{classes, matching, required};
use super::step::{KeptOff, Step};
use super::update::lifts_last_gate;
use crate::placement::logic::{Budget, TooComplex};
use crate::placement::{Coverage, Placement, Pod, Toleration};
use crate::policy::{Mode, Policy, PolicySet};
use crate::state::Node;

/// Why a pod may not be created, or may not be where it is: it lacks the node constraints or a class of an
/// enforced `Deny` or `Override` policy, or it could get onto nodes that are reserved against it.
pub fn guard<'p>(
    set: &'p PolicySet,
    pod: &Pod,
    cx: &Context,
) -> Result<Option<Refusal<'p>>, Undecidable> {
    match guard_beside(set, pod, cx, &[])? {
        Some(_) if !set.unguarded().is_empty() => guard_beside(set, pod, cx, set.unguarded()),
        refusal => Ok(refusal),
    }
}

/// The placed pod does not show whether the `unguarded` policies matched it, so none is enforced. But
/// one of them may have outranked a policy that is.
fn guard_beside<'p>(
    set: &'p PolicySet,
    pod: &Pod,
    cx: &Context,
    unguarded: &'p [Arc<Policy>],
) -> Result<Option<Refusal<'p>>, Undecidable> {
    check(set, pod, cx, |inputs, draft| {
        for policy in inputs
            .candidates
            .iter()
            .filter(|it| it.requires_anything() && set.is_guarded(it, cx.namespace))
        {
            matching::consider(inputs, draft, policy)?;
        }
        for policy in unguarded {
            may_have_applied(inputs, policy)?.into_iter().for_each(|step| draft.add(step));
        }
        classes::settle_ranks(&mut draft.steps)?;
        // A policy keeps its classes even if its node constraints are outranked.
        let has_classes = classes::require(inputs, &draft.steps);
        required::settle_ranks(inputs, &mut draft.steps)?;
        // A pod on a reserved node is told so, rather than what else is wrong with that node.
        refuse_violations(inputs, &mut draft.observed)?;
        required::require(inputs, &draft.steps)?;
        Ok(has_classes?)
    })
}

/// A step for a policy that is enforced in the pod's namespace, with as much of it as the pod has.
fn may_have_applied<'p>(
    inputs: &Inputs,
    policy: &'p Policy,
) -> Result<Option<Step<'p>>, TooComplex> {
    let subject = &inputs.subject;
    if policy.id.namespace.as_ref().is_some_and(|own| own != subject.namespace) {
        return Ok(None);
    }
    inputs.budget.spend(32)?;
    if inputs.set.is_guarded(policy, subject.namespace)
        || !policy.could_match_in_namespace(subject)
        || policy.mode_for(subject) != Some(Mode::Enforce)
    {
        return Ok(None);
    }
    inputs.budget.spend(policy.injected_bytes(subject))?;
    let (Ok(inject), Ok(attributes)) =
        (policy.inject.resolve(subject), policy.inject.resolve_attributes(subject))
    else {
        return Ok(None);
    };
    let mut step = Step { attributes, ..Step::new(policy, inject) };
    if classes::require(inputs, slice::from_ref(&step)).is_err() {
        return Ok(None);
    }
    let own = inputs.own();
    if own.required().is_some()
        || step.inject.node_selector.keys().all(|it| own.node_selector.contains_key(it))
    {
        inputs.charge_copying()?;
        if required::lacking(inputs, slice::from_ref(&step)).is_ok_and(|it| it.is_empty()) {
            return Ok(Some(step));
        }
    }
    step.inject = Cow::Owned(Placement::default());
    Ok(step.attributes.is_some().then_some(step))
}

/// Why a stored pod may not be updated so: the update would newly let it onto reserved nodes, or
/// would lift its last scheduling gate while it could get onto them.
pub fn guard_update<'p>(
    set: &'p PolicySet,
    stored: &Pod,
    update: &Pod,
    cx: &Context,
) -> Result<Option<Refusal<'p>>, Undecidable> {
    if lifts_last_gate(stored, update) {
        return check(set, update, cx, |inputs, draft| {
            refuse_violations(inputs, &mut draft.observed)
        });
    }
    // No change of placement moves a pod that has its node.
    if update.spec.placement == stored.spec.placement || !update.spec.node_name.is_empty() {
        return Ok(None);
    }
    check(set, update, cx, |inputs, draft| {
        refuse_new_violations(inputs, &stored.spec.placement, &mut draft.observed)
    })
}

/// The enforced reservations that bar a pod from one node, whether or not it could get there.
pub fn reserved_against<'p>(
    set: &'p PolicySet,
    pod: &Pod,
    cx: &Context,
    node: &Node,
) -> Vec<KeptOff<'p>> {
    let budget = Budget::default();
    let inputs = Inputs::new(set, pod, cx, &budget);
    match violations::on_node(&inputs, node, Via::Pin(node), &mut Vec::new()) {
        Ok(found) => found.iter().map(ReservationViolation::kept_off).collect(),
        // The pod's own decision reports why this cannot be known.
        Err(_) => Vec::new(),
    }
}

fn check<'p>(
    set: &'p PolicySet,
    pod: &Pod,
    cx: &Context,
    checks: impl FnOnce(&Inputs<'p, '_>, &mut Draft<'p, '_>) -> Result<(), Stop<'p>>,
) -> Result<Option<Refusal<'p>>, Undecidable> {
    let full = Budget::default();
    let inputs = Inputs::new(set, pod, cx, cx.budget(&full));
    Ok(match inputs.run(|draft| checks(&inputs, draft))?.outcome {
        Outcome::Refused(refusal) => Some(refusal),
        Outcome::Unchanged | Outcome::Placed(_) => None,
    })
}

fn all_violations<'p, 'a>(
    inputs: &Inputs<'p, 'a>,
    placement: &Placement,
    observed: &mut Observed<'p>,
) -> Result<Vec<ReservationViolation<'p, 'a>>, Stop<'p>> {
    let mut found = violations::reachable(inputs, placement, observed)?;
    found.extend(violations::pinned_to_reserved(inputs, placement, observed)?);
    found.extend(violations::confined_to_reserved(inputs, placement, observed)?);
    Ok(found)
}

fn refuse_violations<'p>(
    inputs: &Inputs<'p, '_>,
    observed: &mut Observed<'p>,
) -> Result<(), Stop<'p>> {
    let found = all_violations(inputs, inputs.own(), observed)?;
    found.first().map_or(Ok(()), |violation| Err(violation.refusal(inputs.own()).into()))
}

fn refuse_new_violations<'p>(
    inputs: &Inputs<'p, '_>,
    stored: &Placement,
    observed: &mut Observed<'p>,
) -> Result<(), Stop<'p>> {
    let update = inputs.own();
    let found = all_violations(inputs, update, observed)?;
    if found.is_empty() {
        return Ok(());
    }
    let before = all_violations(inputs, stored, observed)?;
    let untimed =
        |toleration: &Toleration| Toleration { toleration_seconds: None, ..toleration.clone() };
    let held: foldhash::HashSet<Toleration> = stored.tolerations.iter().map(untimed).collect();
    let mut coverage = Coverage::default();
    let added: Vec<(usize, &Toleration)> = (update.tolerations.iter().enumerate())
        .filter(|(_, new)| !held.contains(&untimed(new)))
        .filter(|(_, new)| coverage.find(&stored.tolerations, new).is_none())
        .collect();
    for violation in found {
        inputs.budget.spend(added.len() + before.len())?;
        let ReservationViolation { pool, access, .. } = &violation;
        if let Some((at, _)) = added.iter().find(|(_, new)| pool.nodes.is_opened_by(new, access)) {
            let via = Via::Toleration(*at);
            return Err(ReservationViolation { via, ..violation }.refusal(update).into());
        }
        // A pod that only asked for reserved nodes could not get there, and now it might.
        let is_as_bad = |earlier: &ReservationViolation| {
            ptr::eq(earlier.pool, *pool)
                && (earlier.via.leads_there() || !violation.via.leads_there())
        };
        if !before.iter().any(is_as_bad) {
            return Err(violation.refusal(update).into());
        }
    }
    Ok(())
}
