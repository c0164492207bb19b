//! The JSON of `usher move`, whose keys are documented.

use serde_json::{Value, json};

use super::{MoveFailure, MoveView, wording};
use crate::report::drift::DriftedWorkload;
use crate::report::moves::MoveOutcome;

impl MoveView<'_> {
    /// The plan and what became of it, for programs.
    pub fn json(&self) -> Value {
        let moves = self.plan.moves.iter().zip(&self.outcomes).map(|(one, outcome)| {
            let outcome = match outcome {
                MoveOutcome::NotStarted => "NotStarted",
                MoveOutcome::Moved => "Moved",
                MoveOutcome::Deleted => "Deleted",
                MoveOutcome::PartlyMoved => "PartlyMoved",
                MoveOutcome::Stopped(_) => "Failed",
            };
            let mut entry = workload(&one.drifted, wording::method(one), outcome);
            let more = json!({"emptyDirPods": one.pods_with_empty_dir(), "outage": one.is_outage, "waitsForBudget": one.exhausted_budget().is_some()});
            json_patch::merge(&mut entry, &more);
            entry
        });
        let left_alone = self.plan.left_alone.iter().map(|(drifted, obstacle)| {
            workload(drifted, ("LeaveAlone", wording::obstacle(obstacle)), "LeftAlone")
        });
        let failures = self.failures.iter().map(|MoveFailure { handle, cause, explanation }| {
            json!({
                "namespace": handle.namespace, "kind": handle.kind, "name": handle.name,
                "reason": wording::stop(cause), "explanation": explanation.as_ref().map(|(_, json)| json),
            })
        });
        json!({
            "context": self.context, "server": self.server, "dryRun": self.is_dry_run,
            "workloads": Value::from_iter(moves.chain(left_alone)),
            "failures": Value::from_iter(failures), "warnings": self.warnings,
        })
    }
}

fn workload(drifted: &DriftedWorkload, (action, reason): (&str, String), outcome: &str) -> Value {
    let (workload, pods) = (drifted.workload, drifted.pods.iter().map(|one| &*one.pod.name));
    json!({
        "namespace": workload.namespace, "kind": workload.kind, "name": workload.name,
        "action": action, "reason": reason, "outcome": outcome, "pods": Value::from_iter(pods),
        "emptyDirPods": [], "outage": false, "waitsForBudget": false, "nodePools": drifted.node_pools,
    })
}
