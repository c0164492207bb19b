//! The node constraints of `Skip` policies, which are merged only where they leave no conflict.

use super::soundness::Soundness;
use super::{pins, required};
use crate::engine::draft::{Draft, Inputs, Stop};
use crate::engine::refusal::Refusal;
use crate::engine::step::{Step, Verdict};
use crate::placement::Placement;
use crate::placement::logic::{Narrowing, Rule, Stuck, TooComplex, satisfiable};
use crate::policy::OnConflict;

/// Merges each default in, by rank, if the pod can still run somewhere with it.
pub(in crate::engine) fn merge<'p>(
    inputs: &Inputs<'p, '_>,
    draft: &mut Draft<'p, '_>,
    soundness: Soundness,
) -> Result<(), Stop<'p>> {
    // A default that some nodes fail would take a node agent off them.
    if inputs.subject.workload.is_daemon_set() {
        return Ok(());
    }
    let is_default = |step: &&mut Step| {
        step.applies()
            && step.policy.on_conflict == OnConflict::Skip
            && step.inject.constrains_nodes()
    };
    for step in draft.steps.iter_mut().filter(is_default) {
        let placed = &mut draft.pod.to_mut().spec.placement;
        let rules = [Rule::of(&step.inject)];
        let merged = if soundness == Soundness::Sound && may_hold(inputs, &step.inject, placed)? {
            Narrowing::new(&rules, inputs.budget).apply(placed)
        } else {
            Err(Stuck::Conflict)
        };
        match merged {
            Ok(changers) if changers.is_empty() => {}
            Ok(_) => step.mark_changed(),
            Err(Stuck::Conflict) => step.verdict = Verdict::Skipped,
            Err(Stuck::TooManyTerms) => return Err(Refusal::TooManyTerms(vec![step.policy]).into()),
            Err(Stuck::TooComplex) => return Err(TooComplex.into()),
        }
    }
    Ok(())
}

/// Whether a default suits what the pod's own constraints do not show: the labels of the nodes that
/// it is pinned to, and the selector of its RuntimeClass, which a template does not have yet.
fn may_hold(inputs: &Inputs, default: &Placement, placed: &Placement) -> Result<bool, TooComplex> {
    for (_, selector) in required::fixed_selectors(inputs) {
        if !satisfiable(Rule { selector, terms: &[] }, &[Rule::of(default)], inputs.budget)? {
            return Ok(false);
        }
    }
    let pinned = pins::pinned_nodes(inputs, placed);
    let usable = pins::selected(inputs, placed, &pinned)?;
    let candidates = if usable.is_empty() { &pinned } else { &usable };
    Ok(candidates.is_empty() || !pins::selected(inputs, default, candidates)?.is_empty())
}
