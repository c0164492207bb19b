//! Merging the policies' tolerations. What a higher policy added counts as the pod's own.

use super::exclusion::Freedom;
use crate::engine::draft::{Draft, Inputs};
use crate::placement::logic::TooComplex;
use crate::placement::{Coverage, Effect, Taint, Text, Toleration};

/// Merges every step's tolerations, by rank. It starts again from the pod's own, so that a policy
/// which joins late still takes its place in that order.
pub(in crate::engine) fn merge(
    inputs: &Inputs,
    draft: &mut Draft,
    freedom: Freedom,
) -> Result<(), TooComplex> {
    if draft.steps.iter().all(|step| step.inject.tolerations.is_empty()) {
        return Ok(());
    }
    let (own, tolerations) =
        (&inputs.own().tolerations, &mut draft.pod.to_mut().spec.placement.tolerations);
    if tolerations != own {
        tolerations.clone_from(own);
    }
    tolerations.reserve(draft.steps.iter().map(|step| step.inject.tolerations.len()).sum());
    inputs.budget.spend(8 * own.len())?;
    let mut coverage = Coverage::default();
    // The taints whose eviction time no policy has set yet.
    let mut untimed = Toleration::DEFAULT_KEYS.map(|key| {
        let (key, value) = (Text::const_new(key), Text::default());
        (freedom == Freedom::Any).then_some(Taint { key, value, effect: Effect::NoExecute })
    });
    for step in draft.steps.iter_mut().filter(|step| step.applies()) {
        let mut changed = false;
        for new in &step.inject.tolerations {
            for taint in untimed.iter_mut().filter_map(|it| it.take_if(|it| new.tolerates(it))) {
                changed |= retime_default(tolerations, &taint, new.toleration_seconds);
            }
            if coverage.find(tolerations, new).is_none() {
                tolerations.push(new.clone());
                changed = true;
            }
        }
        if changed {
            step.mark_changed();
        }
    }
    Ok(())
}

/// Eviction obeys a taint's first matching toleration, so one appended behind the API server's
/// default would do nothing.
fn retime_default(tolerations: &mut [Toleration], taint: &Taint, seconds: Option<i64>) -> bool {
    match tolerations.iter_mut().find(|own| own.tolerates(taint)) {
        Some(first) if first.is_server_default() && first.toleration_seconds != seconds => {
            first.toleration_seconds = seconds;
            true
        }
        _ => false,
    }
}
