//! The JSON of `usher drift`, whose keys are documented.

use serde::Serialize;

use super::{DriftView, wording};
use crate::placement::Text;
use crate::report::drift::Misplacement;

#[derive(Serialize)]
struct DriftJson<'a> {
    complete: bool,
    pods: Vec<MisplacedPodJson<'a>>,
    workloads: Vec<DriftedWorkloadJson<'a>>,
    caveats: &'a [String],
    errors: &'a [String],
}

#[derive(Serialize)]
struct MisplacedPodJson<'a> {
    namespace: &'a str,
    name: &'a str,
    node: &'a str,
    problem: &'static str,
    reason: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DriftedWorkloadJson<'a> {
    namespace: &'a str,
    kind: &'a str,
    name: &'a str,
    stale: Option<String>,
    danger: Option<String>,
    pods: Vec<&'a str>,
    commands: Vec<String>,
    node_pools: &'a [Text],
}

impl DriftView<'_> {
    /// The findings for programs. A workload has commands only if they are safe.
    pub fn json(&self) -> impl Serialize {
        let pods = self.drift.workloads.iter().flat_map(|drifted| &drifted.pods);
        let pods = pods.map(|misplaced| MisplacedPodJson {
            namespace: &misplaced.pod.namespace,
            name: &misplaced.pod.name,
            node: misplaced.node,
            problem: match misplaced.cause {
                Misplacement::Reserved { .. } => "Reserved",
                Misplacement::OffPool(_) => "OffPool",
                Misplacement::NoLongerTolerated { .. } => "NoLongerTolerated",
                Misplacement::HeldOff => "HeldOff",
            },
            reason: wording::reason(&misplaced.cause),
        });
        let workloads = self.drift.workloads.iter().map(|drifted| DriftedWorkloadJson {
            namespace: drifted.workload.namespace,
            kind: drifted.workload.kind,
            name: drifted.workload.name,
            stale: drifted.stale.as_ref().map(wording::stale),
            danger: drifted.hazard.as_ref().map(wording::danger),
            pods: drifted.pods.iter().map(|misplaced| misplaced.pod.name.as_str()).collect(),
            node_pools: &drifted.node_pools,
            commands: if drifted.hazard.is_none() { self.commands(drifted) } else { Vec::new() },
        });
        DriftJson {
            complete: self.limitations.is_complete(),
            pods: pods.collect(),
            workloads: workloads.collect(),
            caveats: &self.limitations.warnings,
            errors: &self.limitations.errors,
        }
    }
}
