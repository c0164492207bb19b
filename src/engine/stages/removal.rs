//! Taking a pod's own requirements and preferences on some node labels away.

use foldhash::HashSet;

use super::required;
use crate::engine::draft::{Draft, Inputs};
use crate::placement::Text;
use crate::placement::logic::TooComplex;
use crate::policy::OnConflict;

/// Carries out every step's `remove`, except on the keys that the API server would put back.
pub(in crate::engine) fn remove(inputs: &Inputs, draft: &mut Draft) -> Result<(), TooComplex> {
    for step in draft.steps.iter_mut() {
        // A DaemonSet gets no default, so it must keep what that would have replaced.
        let is_withheld = || {
            inputs.subject.workload.is_daemon_set()
                && step.policy.on_conflict == OnConflict::Skip
                && step.inject.constrains_nodes()
        };
        if step.policy.removed_node_labels.is_empty() || !step.applies() || is_withheld() {
            continue;
        }
        let mut keys: HashSet<&Text> = step.policy.removed_node_labels.iter().collect();
        for (_, fixed) in required::fixed_selectors(inputs) {
            keys.retain(|key| !fixed.contains_key(key));
        }
        let placed = &mut draft.pod.to_mut().spec.placement;
        let named: usize = placed.constraints().map(|(_, values)| 1 + values.len()).sum();
        inputs.budget.spend(16 * (keys.len() + named + placed.preferred().len()))?;
        if placed.remove_node_labels(|key| keys.contains(key)) {
            step.mark_acted_first();
        }
    }
    Ok(())
}
