//! The decision for a new pod: its stages, in order.

use super::context::{Context, Undecidable};
use super::decision::Decision;
use super::draft::{Draft, Inputs, Stop};
use super::stages::exclusion::Freedom;
use super::stages::soundness::Soundness;
use super::stages::{additions, defaults, exclusion, matching, required, tolerations};
use crate::placement::logic::Budget;
use crate::placement::{Placement, Pod};
use crate::policy::{Miss, Policy, PolicySet, Subject};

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

pub(super) fn place<'p>(
    inputs: &Inputs<'p, '_>,
    draft: &mut Draft<'p, '_>,
) -> Result<(), Stop<'p>> {
    draft.steps.reserve(inputs.candidates.len());
    for policy in &inputs.candidates {
        matching::consider(inputs, draft, policy)?;
    }
    let soundness = Soundness::of(inputs.own(), inputs.budget)?;
    required::settle_ranks(inputs, &mut draft.steps)?;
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
