//! The `FailedScheduling` message, in the exact words of kube-scheduler 1.34.

use std::collections::{BTreeMap, BTreeSet};

use crate::placement::Metadata;
use crate::scheduler::{Blocker, Candidate, ClaimError, Rejection};

/// What the scheduler would report. It reports nothing of a pod that fits, has a scheduling gate or
/// names its node.
pub fn scheduler_message(candidate: &Candidate) -> Option<String> {
    let (pod, nodes) = (candidate.pod, candidate.cluster.nodes().len());
    let reasons = match candidate.blockers().next() {
        _ if nodes == 0 || !pod.spec.node_name.is_empty() => return None,
        Some(blocker) => blocked(&pod.metadata, blocker)?,
        None => counted_reasons(candidate)?,
    };
    Some(format!("0/{nodes} nodes are available: {reasons}."))
}

/// The scheduler counts nodes by the text of their reasons, and sorts the result as text.
fn counted_reasons(candidate: &Candidate) -> Option<String> {
    let (mut counts, mut skipped) = (BTreeMap::<_, usize>::new(), candidate.cluster.nodes().len());
    for node in candidate.filtered_nodes() {
        let reasons = BTreeSet::from_iter(candidate.reported_rejections(node).iter().map(filtered));
        if reasons.is_empty() {
            return None;
        }
        reasons.into_iter().for_each(|reason| *counts.entry(reason).or_default() += 1);
        skipped -= 1;
    }
    if skipped > 0 {
        counts.insert("node(s) didn't satisfy plugin(s) [NodeAffinity]".into(), skipped);
    }
    let parts = BTreeSet::from_iter(counts.iter().map(|(reason, n)| format!("{n} {reason}")));
    Some(Vec::from_iter(parts).join(", "))
}

fn blocked(Metadata { namespace, name: pod, .. }: &Metadata, blocker: Blocker) -> Option<String> {
    Some(match blocker {
        Blocker::Gate(_) => return None,
        Blocker::ConflictingNames => "pod affinity terms conflict".to_owned(),
        Blocker::ClaimAwaited { volume } => format!(
            "waiting for ephemeral volume controller to create the persistentvolumeclaim \"{pod}-{volume}\""
        ),
        Blocker::Claim { name, error } => match error {
            ClaimError::NotScheduled => return None,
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
    })
}

fn filtered(reason: &Rejection) -> String {
    let nodes = match reason {
        Rejection::PodCount { .. } => return "Too many pods".to_owned(),
        Rejection::Resource { name, .. } => return format!("Insufficient {name}"),
        Rejection::Cordoned => "were unschedulable",
        Rejection::NodeName(_) => "didn't match the requested node name",
        Rejection::Taint(_) => "had untolerated taint(s)",
        Rejection::Selector { .. } | Rejection::NodeAffinity(_) => {
            "didn't match Pod's node affinity/selector"
        }
        Rejection::Port { .. } => "didn't have free ports for the requested pod ports",
        Rejection::ClaimInUse { .. } => {
            "unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
        }
        Rejection::VolumeAffinity { .. } => "didn't match PersistentVolume's node affinity",
        Rejection::NoVolume { .. } => "didn't find available persistent volumes to bind",
        Rejection::VolumeZone { .. } => "had no available volume zone",
        Rejection::SpreadLabel(_) => {
            "didn't match pod topology spread constraints (missing required label)"
        }
        Rejection::Skew { .. } => "didn't match pod topology spread constraints",
        Rejection::PodAffinity { .. } => "didn't match pod affinity rules",
        Rejection::PodAntiAffinity { .. } => "didn't match pod anti-affinity rules",
        Rejection::ExistingPodAntiAffinity { .. } => {
            "didn't satisfy existing pods anti-affinity rules"
        }
    };
    format!("node(s) {nodes}")
}
