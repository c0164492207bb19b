//! The verdict in the words of kube-scheduler 1.34, which reports one filter for each node.

use std::collections::{BTreeMap, BTreeSet};

use super::{Blocker, Candidate, ClaimFault, Rejection, node};

impl Candidate<'_> {
    /// The message that the scheduler would give the pod. It has none for a pod that fits, is gated
    /// or names its node.
    pub fn scheduler_message(&self) -> Option<String> {
        let (pod, nodes) = (self.view.pod, &self.view.cluster.snapshot.nodes);
        if !pod.spec.node_name.is_empty() || !pod.spec.scheduling_gates.is_empty() {
            return None;
        }
        if nodes.is_empty() {
            return Some("no nodes available to schedule pods".to_owned());
        }
        let reasons = match self.blockers().next() {
            Some(blocker) => self.refusal(blocker)?,
            None => self.histogram()?,
        };
        Some(format!("0/{} nodes are available: {reasons}.", nodes.len()))
    }

    fn refusal(&self, blocker: Blocker) -> Option<String> {
        let (namespace, pod) = (self.view.namespace(), &self.view.pod.metadata.name);
        Some(match blocker {
            Blocker::Gate(_) => return None,
            Blocker::ConflictingNames => "pod affinity terms conflict".to_owned(),
            Blocker::ClaimAwaited { volume } => {
                format!(
                    "waiting for ephemeral volume controller to create the persistentvolumeclaim \"{pod}-{volume}\""
                )
            }
            Blocker::Claim { name, fault } => match fault {
                ClaimFault::Missing => format!("persistentvolumeclaim {name:?} not found"),
                ClaimFault::Lost { volume } => format!(
                    "persistentvolumeclaim {name:?} bound to non-existent persistentvolume {volume:?}"
                ),
                ClaimFault::Terminating => {
                    format!("persistentvolumeclaim {name:?} is being deleted")
                }
                ClaimFault::NotOwned => format!(
                    "PVC {namespace}/{name} was not created for pod {namespace}/{pod} (pod is not owner)"
                ),
                ClaimFault::Unbound { .. } => {
                    "pod has unbound immediate PersistentVolumeClaims".to_owned()
                }
                ClaimFault::VolumeMissing { volume } => {
                    format!("persistentvolume {volume:?} not found")
                }
            },
        })
    }

    fn histogram(&self) -> Option<String> {
        let named = node::named_nodes(&self.view.pod.spec).map(BTreeSet::from_iter);
        let mut counts = BTreeMap::<String, usize>::new();
        for (at, node) in self.view.cluster.snapshot.nodes.iter().enumerate() {
            let reasons = match &named {
                Some(names) if !names.contains(&node.name) => {
                    BTreeSet::from(["node(s) didn't satisfy plugin(s) [NodeAffinity]".to_owned()])
                }
                _ => {
                    let mut all = self.rejections(at);
                    let first = all.next()?;
                    all.take_while(|&next| reported_together(first, next))
                        .chain([first])
                        .map(words)
                        .collect()
                }
            };
            for reason in reasons {
                *counts.entry(reason).or_default() += 1;
            }
        }
        let mut parts: Vec<String> =
            counts.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
        parts.sort();
        Some(parts.join(", "))
    }
}

/// Two filters give all their reasons. The others give their first.
fn reported_together(first: Rejection, next: Rejection) -> bool {
    use Rejection::{NoVolume, PodCount, Resource, VolumeAffinity};
    matches!(
        (first, next),
        (PodCount { .. } | Resource { .. }, Resource { .. })
            | (VolumeAffinity { .. }, VolumeAffinity { .. } | NoVolume { .. })
    )
}

fn words(rejection: Rejection) -> String {
    let nodes = match rejection {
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
        Rejection::Repelled { .. } => "didn't satisfy existing pods anti-affinity rules",
    };
    format!("node(s) {nodes}")
}
