//! The scheduler model's answers, in words.
//!
//! A rejection has three wordings: [`for_node`] for one node, [`for_group`] for all the nodes that
//! are rejected alike, and [`for_summary`] for a summary line.

use std::fmt::{self, Display};

use super::gaps::unread;
use super::wording::{Amount, count, listed, resource};
use crate::placement::{LabelSelector, NodeSelector, Quantity};
use crate::scheduler::{
    Blocker, Cause, Caveat, ClaimError, Floor, Rejection, Shortage, Unprovided, Unschedulable,
    unmet_requirements,
};
use crate::state::Node;

/// Why one node rejects the pod, with that node's own labels, amounts and pods.
pub fn for_node(rejection: Rejection, node: &Node) -> String {
    let has = |keys: &[&str]| {
        let found = keys.iter().find_map(|key| Some((key, node.labels.value(key)?)));
        found.map_or_else(String::new, |(key, value)| format!(", but the node has {key}={value}"))
    };
    let has_instead = |terms: &NodeSelector| {
        has(&Vec::from_iter(unmet_requirements(terms, node).iter().map(|unmet| unmet.key.as_str())))
    };
    let detail = match rejection {
        Rejection::Taint(taint) => return format!("the pod does not tolerate the taint {taint}"),
        Rejection::Resource { name, needs, left, allocatable } if allocatable.millis() > 0 => {
            let (needs, left) = (amount(name, needs), Amount(name, left));
            let allocatable = Amount(name, allocatable);
            return format!(
                "the pod requests {needs}, but the node has {left} free of {allocatable}"
            );
        }
        Rejection::Selector { key, .. } | Rejection::VolumeZone { key, .. } => has(&[key]),
        Rejection::NodeAffinity(terms) | Rejection::VolumeAffinity { terms, .. } => {
            has_instead(terms)
        }
        Rejection::PodCount { limit } => format!(" ({limit})"),
        Rejection::Port { holder: other, .. }
        | Rejection::ClaimInUse { holder: other, .. }
        | Rejection::PodAntiAffinity { other, .. }
        | Rejection::ExistingPodAntiAffinity { by: other, .. } => {
            let terminating = if other.is_terminating() { ", which is terminating" } else { "" };
            format!(" (pod {}/{}{terminating})", other.namespace, other.name)
        }
        Rejection::NoVolume { why, .. } => match why {
            Unprovided::Elsewhere(other) => {
                format!(": its volume is being created for node {other}")
            }
            Unprovided::NoProvisioner => ": no available volume suits it".to_owned(),
            Unprovided::OutsideTopologies(terms) => {
                format!(": the class creates volumes only for nodes with {terms}")
            }
        },
        Rejection::Skew { constraint, count: pods, floor, .. } => {
            let domain = node.labels.value(&constraint.topology_key).unwrap_or(&node.name);
            let floor = match floor {
                Floor::Emptiest { domain, count } => format!("{domain} has {count}"),
                Floor::TooFewDomains(found) => {
                    let wanted = constraint.min_domains.unwrap_or(1);
                    format!("minDomains is {wanted} but the cluster has {}", count(found, "domain"))
                }
            };
            format!(": {domain} has {pods} of these pods, and {floor}")
        }
        _ => String::new(),
    };
    format!("{}{detail}", for_group(&rejection.cause(node)))
}

/// Why each of several nodes rejects the pod, as a clause that can stand alone.
pub fn for_group(cause: &Cause) -> String {
    match cause {
        Cause::Cordoned => "the node is cordoned".into(),
        Cause::NodeName(name) => format!("the pod's nodeName is {name}"),
        Cause::Taint { key, effect } => {
            format!("the pod does not tolerate the {effect} taint with the key {key}")
        }
        Cause::Selector { key, value } => format!("the pod's nodeSelector needs {key}={value}"),
        Cause::NodeAffinity(terms) => format!("the pod's node affinity needs {terms}"),
        Cause::Port(port) => format!("host port {port} is already in use"),
        Cause::PodCount => "the node has reached its limit of pods".into(),
        Cause::Resource { name, needs, shortage } => {
            let has = match shortage {
                Shortage::Absent => "has none",
                Shortage::TooSmall => "is too small",
                Shortage::InUse => "has less than that free",
            };
            format!("the pod requests {}, but the node {has}", amount(name, *needs))
        }
        Cause::ClaimInUse { claim } => {
            format!("claim {claim} is ReadWriteOncePod, and another pod is using it")
        }
        Cause::VolumeAffinity { claim, terms } => {
            format!("the pod's volume (claim {claim}) needs a node with {terms}")
        }
        Cause::VolumeZone { claim, key, zones } => {
            format!("the pod's volume (claim {claim}) is in {key}={zones}")
        }
        Cause::NoVolume { claim, class } => {
            format!("claim {claim} can get no volume of storage class {class} on the node")
        }
        Cause::SpreadLabel { key } => {
            format!("the node lacks the label {key}, which the pod's topology spread needs")
        }
        Cause::Skew { key, max_skew } => {
            format!("the pod's topology spread over {key} would exceed maxSkew {max_skew}")
        }
        Cause::PodAffinity { selector, key, anywhere } => {
            let none = if *anywhere { "" } else { ", and no node has such a pod" };
            format!("the pod's affinity needs {} in the same {key}{none}", pods(selector.as_ref()))
        }
        Cause::PodAntiAffinity { selector, key } => {
            format!("the pod's anti-affinity forbids {} in the same {key}", pods(selector.as_ref()))
        }
        Cause::ExistingPodAntiAffinity { workload, key } => {
            format!("the anti-affinity of {workload} forbids this pod in the same {key}")
        }
    }
}

/// A few words that complete "The nodes are ruled out by".
pub fn for_summary(cause: &Cause) -> String {
    match cause {
        Cause::Cordoned => "a cordon".into(),
        Cause::NodeName(name) => format!("the nodeName {name}"),
        Cause::Taint { key, .. } => format!("the taint {key}"),
        Cause::Selector { key, value } => format!("the nodeSelector {key}={value}"),
        Cause::NodeAffinity(terms) => format!("the node affinity {terms}"),
        Cause::Port(port) => format!("a conflict over host port {port}"),
        Cause::PodCount => "their limit of pods".into(),
        Cause::Resource { name, needs, shortage } => match shortage {
            Shortage::Absent => format!("having no {}", resource(name)),
            Shortage::TooSmall => format!("being too small for {}", amount(name, *needs)),
            Shortage::InUse => format!("too little free {}", resource(name)),
        },
        Cause::ClaimInUse { claim } => format!("another pod's use of claim {claim}"),
        Cause::VolumeAffinity { claim, .. } | Cause::VolumeZone { claim, .. } => {
            format!("the location of the pod's volume (claim {claim})")
        }
        Cause::NoVolume { claim, .. } => format!("having no volume for claim {claim}"),
        Cause::SpreadLabel { key } => format!("having no label {key} to spread over"),
        Cause::Skew { key, .. } => format!("topology spread over {key}"),
        Cause::PodAffinity { .. } => "pod affinity".into(),
        Cause::PodAntiAffinity { .. } => "pod anti-affinity".into(),
        Cause::ExistingPodAntiAffinity { .. } => "other pods' anti-affinity".into(),
    }
}

/// The pods that an affinity term's selector is about.
pub fn pods(selector: Option<&LabelSelector>) -> String {
    match selector {
        None => "a pod that cannot exist (the term has no labelSelector)".into(),
        Some(selector) if selector.is_empty() => "any pod".into(),
        Some(selector) => format!("a pod with {selector}"),
    }
}

/// An amount with its resource, as in "2 CPU" or "1Gi memory".
pub fn amount(name: &str, quantity: Quantity) -> String {
    format!("{} {}", Amount(name, quantity), resource(name))
}

impl Display for Unschedulable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoNodeSelected { selector, affinity } => {
                let selector = (!selector.is_empty()).then(|| selector.to_string());
                let rules = selector.into_iter().chain(affinity.as_ref().map(ToString::to_string));
                write!(f, "no node has {}", Vec::from_iter(rules).join(" with "))
            }
            Self::NoSuchNode(name) => {
                write!(f, "its nodeName is {name}, and the cluster has no such node")
            }
            Self::TooLarge { resource, needs, largest } => write!(
                f,
                "its pod is larger than any node that it selects: it needs {}, and the largest has {}",
                amount(resource, *needs),
                Amount(resource, *largest)
            ),
            Self::Rejected { nodes, causes } => {
                match nodes {
                    1 => f.write_str("the one node that it selects is ruled out: ")?,
                    _ => write!(f, "each of the {nodes} nodes that it selects is ruled out: ")?,
                }
                f.write_str(&listed(causes.iter().map(for_group), 3))
            }
        }
    }
}

/// What stops the pod, as a clause.
impl Display for Blocker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, error) = match *self {
            Self::Gate(gate) => return write!(f, "the pod has the scheduling gate {gate}"),
            Self::ConflictingNames => {
                return f.write_str("the pod's node affinity asks for a node with two names");
            }
            Self::ClaimAwaited { volume } => {
                return write!(f, "the claim of ephemeral volume {volume} has not been created");
            }
            Self::Claim { name, error } => (name, error),
        };
        write!(f, "claim {name} ")?;
        match error {
            ClaimError::Missing => f.write_str("does not exist"),
            ClaimError::Terminating => f.write_str("is being deleted"),
            ClaimError::NotScheduled => f.write_str(
                "is never bound, because its storage class waits for the scheduler (WaitForFirstConsumer) \
                 and the pod's nodeName bypasses the scheduler",
            ),
            ClaimError::NotOwned => f.write_str("was not created for this pod"),
            ClaimError::Lost { volume } | ClaimError::VolumeMissing { volume } => {
                write!(f, "is bound to volume {volume}, which does not exist")
            }
            ClaimError::Unbound { class: "", .. } => {
                f.write_str("is unbound, and has no storage class")
            }
            ClaimError::Unbound { class, class_exists: false } => {
                write!(f, "is unbound, and its storage class {class} does not exist")
            }
            ClaimError::Unbound { class, .. } => write!(f, "of storage class {class} is unbound"),
        }
    }
}

impl Display for Caveat<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OtherScheduler(name) => write!(
                f,
                "scheduler {name} places this pod, and may have other rules than the default one"
            ),
            Self::ResourceClaim(name) => write!(f, "resource claim {name} may rule out more nodes"),
            Self::DeviceClass(name) => write!(
                f,
                "DeviceClass {name} supplies a resource that the pod requests, and a node may have no such device free"
            ),
            Self::Preemption { class } => {
                write!(f, "priority class {class} may let the pod evict others to make room")
            }
            Self::AttachLimits => f.write_str("a node may be at its limit of attached volumes"),
            Self::StorageCapacity { claim } => {
                write!(f, "the storage driver may lack the space for claim {claim}")
            }
            Self::FutureClaim { volume } => write!(
                f,
                "the claim of volume {volume} does not exist yet, and may rule out more nodes"
            ),
            Self::Unread { claim, resource, gap } => {
                write!(f, "claim {claim} may rule out any node: {}", unread(gap, resource))
            }
        }
    }
}
