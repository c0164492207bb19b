//! The decision for a new pod: its stages, in order.

use std::borrow::Cow;
use std::mem;

use super::context::{Context, Undecidable};
use super::decision::Decision;
use super::draft::{Draft, Inputs, Stop};
use super::refusal::{Refusal, SelectorSource};
use super::stages::exclusion::Freedom;
use super::stages::soundness::Soundness;
use super::stages::{
    additions, attributes, defaults, exclusion, matching, removal, required, tolerations,
};
use super::step::{Step, Verdict};
use crate::placement::logic::Budget;
use crate::placement::{Placement, Pod};
use crate::policy::{Miss, OnConflict, Policy, PolicySet, Subject};

/// Decides on a pod as its author wrote it. A pod that may carry usher's record goes through
/// [`undo`](super::undo) first.
pub fn decide<'p>(
    set: &'p PolicySet,
    pod: &Pod,
    cx: &Context,
) -> Result<Decision<'p>, Undecidable> {
    let full = Budget::default();
    let inputs = Inputs::new(set, pod, cx, cx.budget(&full));
    inputs.run(|draft| place(&inputs, draft))
}

pub(super) fn place<'p, 'a>(
    inputs: &Inputs<'p, 'a>,
    draft: &mut Draft<'p, 'a>,
) -> Result<(), Stop<'p>> {
    if !inputs.candidates.iter().any(|policy| policy.acts_first()) {
        return merge(inputs, draft, inputs.candidates.iter().copied());
    }
    // A default that gives way leaves no trace. If it has changed the pod by then, the decision
    // starts again without it.
    let mut skipped = Vec::<Step>::new();
    loop {
        inputs.budget.spend(inputs.candidates.len() * skipped.len())?;
        let is_left = |policy: &&Policy| !skipped.iter().any(|it| std::ptr::eq(it.policy, *policy));
        let result = merge_after_attributes(inputs, draft, is_left);
        let before = skipped.len();
        let gave_way =
            draft.steps.extract_if(.., |it| it.acted_first && it.verdict == Verdict::Skipped);
        skipped.extend(gave_way.map(|step| Step { acted_first: false, ..step }));
        if skipped.len() == before {
            skipped.into_iter().for_each(|step| draft.add(step));
            return result;
        }
        inputs.charge_copying()?;
        (draft.pod, draft.steps, draft.kept_off) =
            (Cow::Borrowed(inputs.subject.pod), vec![], vec![]);
    }
}

/// Injects the attributes of the policies that match the pod as it is, and matches every other policy
/// on the result, as `/validate` will.
fn merge_after_attributes<'p, 'a>(
    inputs: &Inputs<'p, 'a>,
    draft: &mut Draft<'p, 'a>,
    is_left: impl Fn(&&Policy) -> bool + Copy,
) -> Result<(), Stop<'p>> {
    let has_attributes = |policy: &&Policy| policy.inject.attributes().is_some();
    let is_later = |policy: &&Policy| !has_attributes(policy) && is_left(policy);
    for policy in inputs.candidates.iter().copied().filter(has_attributes).filter(is_left) {
        matching::consider(inputs, draft, policy)?;
    }
    attributes::inject(inputs, draft)?;
    let authored = inputs.subject.pod;
    let Cow::Owned(given) = mem::replace(&mut draft.pod, Cow::Borrowed(authored)) else {
        return merge(inputs, draft, inputs.candidates.iter().copied().filter(is_later));
    };
    let (steps, observed) = (mem::take(&mut draft.steps), mem::take(&mut draft.observed));
    let (later, mut rest) =
        (inputs.for_pod(&given), Draft { steps, observed, ..Draft::of(&given) });
    let result = merge(&later, &mut rest, later.candidates.iter().copied().filter(is_later));
    let Draft { pod, steps, kept_off, observed } = rest;
    *draft = Draft { pod: Cow::Owned(pod.into_owned()), steps, kept_off, observed };
    if inputs.cx.daemon_template {
        draft.pod.to_mut().metadata.clone_from(&authored.metadata);
    }

    let name = &given.spec.runtime_class_name;
    let is_giver = |step: &&mut Step| {
        step.acted_first
            && step
                .attributes
                .as_ref()
                .is_some_and(|it| it.runtime_class_name.as_ref() == Some(name))
    };
    let class =
        inputs.cx.state.runtime_class(name).filter(|_| *name != authored.spec.runtime_class_name);
    if let Some((class, giver)) = class.zip(draft.steps.iter_mut().find(is_giver)) {
        class.add_scheduling(giver.inject.to_mut());
        let is_in_the_way = matches!(
            result,
            Err(Stop::Refused(Refusal::FixedSelector {
                source: SelectorSource::RuntimeClass(_),
                ..
            }))
        );
        if is_in_the_way && giver.policy.on_conflict == OnConflict::Skip {
            giver.verdict = Verdict::Skipped;
        }
    }
    result.map_err(|stop| exclusion::name_giver(inputs, &draft.steps, stop))
}

/// Merges those of `policies` that match, with the steps that the draft has already.
fn merge<'p>(
    inputs: &Inputs<'p, '_>,
    draft: &mut Draft<'p, '_>,
    policies: impl Iterator<Item = &'p Policy>,
) -> Result<(), Stop<'p>> {
    draft.steps.reserve(inputs.candidates.len());
    for policy in policies {
        matching::consider(inputs, draft, policy)?;
    }
    required::settle_ranks(inputs, &mut draft.steps)?;
    removal::remove(inputs, draft)?;
    let soundness = Soundness::of(draft.placement(), inputs.budget)?;
    required::merge(inputs, draft, soundness)?;
    defaults::merge(inputs, draft, soundness)?;
    matching::consider_selecting(inputs, draft)?;
    tolerations::merge(inputs, draft, Freedom::Any)?;
    // A reservation may add an `In`, which more policies may match. Their tolerations may in turn
    // open another reservation.
    while exclusion::keep_off_reserved(inputs, draft, soundness, Freedom::Any)?
        && matching::consider_selecting(inputs, draft)?
    {
        tolerations::merge(inputs, draft, Freedom::Any)?;
    }
    Ok(additions::merge(inputs, draft)?)
}

/// Every reason that a policy does not match a pod, given how the other policies have `placed` it.
pub fn why_not<'p>(policy: &'p Policy, subject: &Subject, placed: &Placement) -> Vec<Miss<'p>> {
    let budget = Budget::default();
    let unselected = (policy.selects_node_labels.iter())
        .filter(|(key, value)| matching::selects(placed, key, value, &budget) != Ok(true));
    let mut misses = policy.misses(subject);
    misses.extend(unselected.map(|(key, value)| Miss::NodeLabelNotSelected(key, value)));
    misses
}
