//! Why a pod does not fit, as data.

use std::fmt;

use super::HostPort;
use crate::placement::{NodeSelector, PodAffinityTerm, Quantity, Taint, TopologySpreadConstraint};
use crate::state::snapshot::{Gap, PersistentVolume, Resource, SnapshotPod, StorageClass};

/// One thing that keeps a pod off one node. The variants are in the order of the scheduler's filters.
#[derive(Clone, Copy, Debug)]
pub enum Rejection<'a> {
    Cordoned,
    /// The pod's `nodeName` is this other node.
    NodeName(&'a str),
    Taint(&'a Taint),
    Selector {
        key: &'a str,
        value: &'a str,
    },
    NodeAffinity(&'a NodeSelector),
    Port {
        port: HostPort<'a>,
        holder: &'a SnapshotPod,
    },
    PodCount {
        limit: i64,
    },
    Resource {
        name: &'a str,
        needs: Quantity,
        left: Quantity,
        allocatable: Quantity,
    },
    /// A `ReadWriteOncePod` claim that another pod has.
    ClaimInUse {
        claim: &'a str,
        holder: &'a SnapshotPod,
    },
    VolumeAffinity {
        claim: &'a str,
        volume: &'a PersistentVolume,
        terms: &'a NodeSelector,
    },
    /// An unbound claim for which this node can get no volume.
    NoVolume {
        claim: &'a str,
        class: &'a StorageClass,
        why: Unprovided<'a>,
    },
    VolumeZone {
        claim: &'a str,
        volume: &'a PersistentVolume,
        key: &'a str,
        zones: &'a str,
    },
    /// The node lacks the constraint's topology key.
    SpreadLabel(&'a TopologySpreadConstraint),
    /// The node's domain has `count` of the pods already.
    Skew {
        constraint: &'a TopologySpreadConstraint,
        count: i64,
        floor: Floor<'a>,
    },
    /// With `anywhere` false, no pod that would do is on any node.
    PodAffinity {
        term: &'a PodAffinityTerm,
        anywhere: bool,
    },
    PodAntiAffinity {
        term: &'a PodAffinityTerm,
        other: &'a SnapshotPod,
    },
    /// The anti-affinity of a pod that is already there.
    Repelled {
        term: &'a PodAffinityTerm,
        by: &'a SnapshotPod,
    },
}

/// What a domain's count of pods is measured against.
#[derive(Clone, Copy, Debug)]
pub enum Floor<'a> {
    Emptiest {
        domain: &'a str,
        count: i64,
    },
    /// Fewer than `minDomains`, so zero.
    TooFewDomains(usize),
}

/// Why no volume will be made for a node.
#[derive(Clone, Copy, Debug)]
pub enum Unprovided<'a> {
    /// One is being made for this other node.
    Elsewhere(&'a str),
    NoProvisioner,
    OutsideTopologies(&'a NodeSelector),
}

/// One thing that stops the scheduler before it looks at any node.
#[derive(Clone, Copy, Debug)]
pub enum Blocker<'a> {
    Gate(&'a str),
    /// Every required term asks for a node of two different names.
    ConflictingNames,
    Claim {
        name: &'a str,
        fault: ClaimFault<'a>,
    },
    /// An ephemeral volume whose claim, named for pod and volume, has not been made.
    ClaimAwaited {
        volume: &'a str,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum ClaimFault<'a> {
    Missing,
    Lost {
        volume: &'a str,
    },
    Terminating,
    /// It has the name of an ephemeral volume's claim, and is not this pod's.
    NotOwned,
    /// It should have been bound without waiting for a pod.
    Unbound {
        class: &'a str,
        class_exists: bool,
    },
    VolumeMissing {
        volume: &'a str,
    },
}

/// Something about the pod that the verdict leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caveat<'a> {
    OtherScheduler(&'a str),
    ResourceClaim(&'a str),
    Preemption {
        class: &'a str,
    },
    AttachLimits,
    StorageCapacity {
        claim: &'a str,
    },
    /// An ephemeral volume of a pod that does not exist yet.
    FutureClaim {
        volume: &'a str,
    },
    /// A claim that cannot be judged, as a resource could not be read.
    Unread {
        claim: &'a str,
        resource: Resource,
        gap: &'a Gap,
    },
}

impl fmt::Display for Caveat<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OtherScheduler(name) => write!(
                f,
                "scheduler {name} places this pod, and may have other rules than the default one"
            ),
            Self::ResourceClaim(name) => write!(f, "resource claim {name} may rule out more nodes"),
            Self::Preemption { class } => {
                write!(f, "priority class {class} may let it evict pods to make room")
            }
            Self::AttachLimits => f.write_str("a node may be at its limit of attached volumes"),
            Self::StorageCapacity { claim } => {
                write!(f, "the storage driver may lack the space for claim {claim}")
            }
            Self::FutureClaim { volume } => write!(
                f,
                "the claim of volume {volume} is yet to be made, and may rule out more nodes"
            ),
            Self::Unread { claim, resource, gap } => {
                write!(f, "claim {claim} may rule out any node: {gap} {resource}")
            }
        }
    }
}
