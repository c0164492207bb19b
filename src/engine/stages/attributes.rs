//! Giving a pod its classes, labels and annotations, before any other policy is matched.

use super::classes;
use crate::engine::draft::{Draft, Inputs, Stop};
use crate::placement::Labels;

/// Injects the attributes of every step.
pub(in crate::engine) fn inject<'p>(
    inputs: &Inputs<'p, '_>,
    draft: &mut Draft<'p, '_>,
) -> Result<(), Stop<'p>> {
    classes::settle_ranks(&mut draft.steps)?;
    classes::merge(inputs, draft)?;
    for step in draft.steps.iter_mut().filter(|step| step.applies()) {
        let Some(given) = &step.attributes else { continue };
        let own = &draft.pod.metadata;
        let lacks = |own: &Labels, given: &Labels| given.keys().any(|key| !own.contains_key(key));
        if !lacks(&own.labels, &given.labels) && !lacks(&own.annotations, &given.annotations) {
            continue;
        }
        let own = &mut draft.pod.to_mut().metadata;
        for (own, given) in
            [(&mut own.labels, &given.labels), (&mut own.annotations, &given.annotations)]
        {
            inputs.budget.spend(given.len() * own.len() / 16)?;
            for (key, value) in given.iter() {
                if !own.contains_key(key) {
                    own.insert(key.clone(), value.clone());
                }
            }
        }
        // A DaemonSet's template is placed by the labels that its pods will get, and keeps its own.
        if !inputs.cx.daemon_template {
            step.mark_acted_first();
        }
    }
    Ok(())
}
