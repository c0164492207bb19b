//! The decision for an update of a pod that has scheduling gates. Until its last gate is lifted,
//! such a pod may still be narrowed, which is how Kueue places pods.

use super::context::{Context, Undecidable};
use super::decision::Decision;
use super::draft::Inputs;
use super::stages::exclusion::Freedom;
use super::stages::soundness::Soundness;
use super::stages::{exclusion, matching, tolerations};
use super::step::Step;
use crate::placement::Pod;
use crate::placement::logic::Budget;
use crate::policy::PolicySet;

/// Whether an update removes a pod's last scheduling gate.
pub(super) fn lifts_last_gate(stored: &Pod, update: &Pod) -> bool {
    !stored.spec.scheduling_gates.is_empty() && update.spec.scheduling_gates.is_empty()
}

/// Runs the `selectsNodeLabels` policies if the update narrows a gated pod, and keeps the pod off
/// reserved nodes if the update lifts its last gate. Any other update is left unchanged.
pub fn decide_update<'p>(
    set: &'p PolicySet,
    stored: &Pod,
    update: &Pod,
    cx: &Context,
) -> Result<Decision<'p>, Undecidable> {
    let full = Budget::default();
    let inputs = Inputs::new(set, update, cx, cx.budget(&full));
    let (before, after) = (&stored.spec.placement, &update.spec.placement);
    let narrows = !stored.spec.scheduling_gates.is_empty()
        && (before.node_selector != after.node_selector || before.terms() != after.terms());
    let freedom = Freedom::AppendOnly { has_fixed_terms: before.required().is_some() };
    inputs.run(|draft| {
        if narrows && matching::consider_selecting(&inputs, draft)? {
            tolerations::merge(&inputs, draft, freedom)?;
        }
        if lifts_last_gate(stored, update) || draft.steps.iter().any(Step::changed) {
            let soundness = Soundness::of(after, inputs.budget)?;
            exclusion::keep_off_reserved(&inputs, draft, soundness, freedom)?;
        }
        Ok(())
    })
}
