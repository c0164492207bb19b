//! The `FailedScheduling` message, in the exact words of kube-scheduler 1.34.

use std::fmt::{self, Display};

use crate::placement::Metadata;
use crate::scheduler::{Blocker, ClaimError, FilterReason, FitError};

impl Display for FitError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (nodes, reasons) = match self {
            Self::NoNodes => return f.write_str("no nodes available to schedule pods"),
            Self::Blocked { nodes, pod, blocker } => (nodes, blocked(pod, *blocker)),
            Self::Filtered { nodes, reasons } => {
                let counted = reasons.iter().map(|(reason, n)| format!("{n} {}", filtered(reason)));
                let mut parts = Vec::from_iter(counted);
                parts.sort();
                (nodes, parts.join(", "))
            }
        };
        write!(f, "0/{nodes} nodes are available: {reasons}.")
    }
}

fn blocked(Metadata { namespace, name: pod, .. }: &Metadata, blocker: Blocker) -> String {
    match blocker {
        Blocker::Gate(gate) => format!("waiting for scheduling gates: [{gate}]"),
        Blocker::ConflictingNames => "pod affinity terms conflict".to_owned(),
        Blocker::ClaimAwaited { volume } => format!(
            "waiting for ephemeral volume controller to create the persistentvolumeclaim \"{pod}-{volume}\""
        ),
        Blocker::Claim { name, error } => match error {
            ClaimError::Missing => format!("persistentvolumeclaim {name:?} not found"),
            ClaimError::Lost { volume } => format!(
                "persistentvolumeclaim {name:?} bound to non-existent persistentvolume {volume:?}"
            ),
            ClaimError::Terminating => format!("persistentvolumeclaim {name:?} is being deleted"),
            ClaimError::NotOwned => format!(
                "PVC {namespace}/{name} was not created for pod {namespace}/{pod} (pod is not owner)"
            ),
            ClaimError::Unbound { .. } => {
                "pod has unbound immediate PersistentVolumeClaims".to_owned()
            }
            ClaimError::VolumeMissing { volume } => {
                format!("persistentvolume {volume:?} not found")
            }
        },
    }
}

fn filtered(reason: &FilterReason) -> String {
    let nodes = match reason {
        FilterReason::PodCount => return "Too many pods".to_owned(),
        FilterReason::Resource(name) => return format!("Insufficient {name}"),
        FilterReason::NotNamed => "didn't satisfy plugin(s) [NodeAffinity]",
        FilterReason::Cordoned => "were unschedulable",
        FilterReason::NodeName => "didn't match the requested node name",
        FilterReason::Taint => "had untolerated taint(s)",
        FilterReason::NodeAffinity => "didn't match Pod's node affinity/selector",
        FilterReason::Port => "didn't have free ports for the requested pod ports",
        FilterReason::ClaimInUse => {
            "unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
        }
        FilterReason::VolumeAffinity => "didn't match PersistentVolume's node affinity",
        FilterReason::NoVolume => "didn't find available persistent volumes to bind",
        FilterReason::VolumeZone => "had no available volume zone",
        FilterReason::SpreadLabel => {
            "didn't match pod topology spread constraints (missing required label)"
        }
        FilterReason::Skew => "didn't match pod topology spread constraints",
        FilterReason::PodAffinity => "didn't match pod affinity rules",
        FilterReason::PodAntiAffinity => "didn't match pod anti-affinity rules",
        FilterReason::ExistingPodAntiAffinity => "didn't satisfy existing pods anti-affinity rules",
    };
    format!("node(s) {nodes}")
}
