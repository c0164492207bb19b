//! Says why a NodePool launches no node for a pod, and what would change that.

use std::fmt::{self, Display};

use super::reasons::for_group;
use super::wording::{Amount, count, listed, resource};
use crate::placement::karpenter::{NODE_POOL_LABEL, Unsupported};
use crate::placement::{Effect, Quantity, Requirement};
use crate::scheduler::{NODES, NodePoolChange, NodePoolReason};

/// What to say of a pod that fits no node, where [`crate::state::Snapshot::has_undescribed_autoscaler`].
pub const CLUSTER_AUTOSCALER_HINT: &str = "Cluster Autoscaler runs in this cluster and may add a \
    node, but usher cannot see its node groups. To have them checked, describe each group as a \
    NodePool in a file, and pass that file with -p (see \"Other autoscalers\" in docs/snapshots.md)";

/// What to say of a pod that needs a node which does not exist yet.
pub const INSTANCE_TYPES_CAVEAT: &str = "usher does not know a NodePool's instance types, so it cannot \
    tell whether one of them has the GPUs, the size or the type that a pod asks for";

/// A clause that can follow the pool's name and a colon.
impl Display for NodePoolReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let all = |requirements: &[Requirement]| listed(requirements.iter().map(label), 4);
        match self {
            Self::NotReady(message) if message.is_empty() => {
                f.write_str("the NodePool is not ready")
            }
            Self::NotReady(message) => write!(f, "the NodePool is not ready ({message:.200})"),
            Self::Terminating => f.write_str("the NodePool is being deleted"),
            Self::Static => f.write_str(
                "the NodePool has a fixed number of replicas, and does not grow for a pod",
            ),
            Self::NoInstanceType(key) => {
                write!(f, "the NodePool's own requirements leave no value for the label {key}")
            }
            Self::Limit { resource, limit, used, needs } => write!(
                f,
                "the NodePool is limited to {} and has {}, and a node for this pod would add at least {}",
                quantity(resource, *limit),
                Amount(resource, *used),
                Amount(resource, *needs),
            ),
            Self::DaemonSet => f.write_str("an autoscaler launches no node for a DaemonSet's pod"),
            Self::NamedNode(name) => write!(f, "the pod can only run on the node {name}"),
            Self::ResourceClaims => {
                f.write_str("by default, Karpenter launches no node for a pod with resourceClaims")
            }
            Self::Ignored(Unsupported::MatchFields) => {
                f.write_str("Karpenter ignores a pod whose required node affinity has matchFields")
            }
            Self::Ignored(Unsupported::RestrictedLabel(key)) => write!(
                f,
                "Karpenter ignores a pod whose nodeSelector or required node affinity names the label {key}"
            ),
            Self::Ignored(Unsupported::Value(requirement)) => {
                write!(
                    f,
                    "Karpenter ignores the pod, because it does not accept the value in {requirement}"
                )
            }
            Self::OptedOut => write!(
                f,
                "Karpenter ignores the pod, because it asks for a node without the label {NODE_POOL_LABEL}"
            ),
            Self::Taint(taint) if taint.effect == Effect::PreferNoSchedule => write!(
                f,
                "the pod does not tolerate the NodePool's taint {taint}, which Karpenter overlooks \
                 only for the pod's last required term"
            ),
            Self::Taint(taint) => {
                write!(f, "the pod does not tolerate the NodePool's taint {taint}")
            }
            Self::Label { key, needs, offers } if offers.is_empty() => {
                write!(
                    f,
                    "the pod needs {}, and the NodePool does not set the label {key}",
                    all(needs)
                )
            }
            Self::Label { needs, offers, .. } => {
                write!(
                    f,
                    "the pod needs {}, and the NodePool's nodes have {}",
                    all(needs),
                    all(offers)
                )
            }
            Self::MinValues { key, min_values, left } => write!(
                f,
                "the NodePool's minValues asks for a choice of {min_values} values of {key}, and the pod leaves {left}"
            ),
            Self::Preference => f.write_str(
                "the NodePool does not meet the pod's preferred node affinity, and Karpenter tries \
                 only the last required term without that preference",
            ),
            Self::Contradiction(key) => write!(
                f,
                "Karpenter may launch a node, but the pod could not use it, because no value of \
                 the label {key} meets all that the pod and the NodePool ask"
            ),
            Self::Claim => f.write_str("one of the pod's volume claims cannot be used on any node"),
            Self::Rejected(cause) => {
                write!(f, "a new node would not do, because {}", for_group(cause))
            }
        }
    }
}

/// An instruction with no full stop, such as "add a toleration for gpu=*:NoSchedule to the pod".
impl Display for NodePoolChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tolerate(toleration) => write!(f, "add a toleration for {toleration} to the pod"),
            Self::DropLabel(key) => write!(f, "remove the pod's requirement on the label {key}"),
            Self::DropMatchFields => f.write_str("remove matchFields from the pod's node affinity"),
            Self::DropPreferences => f.write_str("remove the pod's preferred node affinity"),
            Self::RaiseLimit { resource, at_least } => write!(
                f,
                "raise the NodePool's limit to leave room for a whole node, which takes at least {}",
                quantity(resource, *at_least)
            ),
        }
    }
}

/// An amount with its unit, as in "8 CPU" or "3 nodes".
fn quantity(name: &str, amount: Quantity) -> String {
    match usize::try_from(amount.units()) {
        Ok(nodes) if name == NODES => count(nodes, "node"),
        _ => format!("{} {}", Amount(name, amount), resource(name)),
    }
}

/// A requirement as the object of "needs" or "have".
fn label(requirement: &Requirement) -> String {
    match (requirement.values.is_empty(), requirement.matches(None)) {
        (true, true) => format!("no label {}", requirement.key),
        (true, false) => format!("the label {}", requirement.key),
        (false, _) => requirement.to_string(),
    }
}
