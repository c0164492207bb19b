//! Why a pod does not fit, as data.

use super::ports::HostPort;
use crate::placement::{NodeSelector, PodAffinityTerm, Quantity, Taint, TopologySpreadConstraint};
use crate::state::snapshot::{Gap, Resource, SnapshotPod, StorageClass};

/// One thing that keeps a pod off one node. The variants are in the order of the scheduler's filters.
#[derive(Clone, Copy, Debug)]
pub enum Rejection<'a> {
    /// The node is marked unschedulable.
    Cordoned,
    /// The pod's `nodeName` is this other node.
    NodeName(&'a str),
    /// The pod does not tolerate this taint.
    Taint(&'a Taint),
    /// The node lacks this entry of the pod's `nodeSelector`.
    Selector { key: &'a str, value: &'a str },
    /// The node meets no term of the pod's required node affinity.
    NodeAffinity(&'a NodeSelector),
    /// Another pod on the node has opened this host port.
    Port { port: HostPort<'a>, holder: &'a SnapshotPod },
    /// The node runs as many pods as it may.
    PodCount { limit: i64 },
    /// The pod requests more of a resource than the node has left.
    Resource { name: &'a str, needs: Quantity, left: Quantity, allocatable: Quantity },
    /// Another pod uses this `ReadWriteOncePod` claim.
    ClaimInUse { claim: &'a str, holder: &'a SnapshotPod },
    /// The node does not meet the node affinity of a claim's volume.
    VolumeAffinity { claim: &'a str, terms: &'a NodeSelector },
    /// The claim is unbound, and can get no volume on this node.
    NoVolume { claim: &'a str, class: &'a StorageClass, why: Unprovided<'a> },
    /// The zone or region label `key` puts a claim's volume somewhere else.
    VolumeZone { claim: &'a str, key: &'a str, zones: &'a str },
    /// The node lacks the constraint's topology key.
    SpreadLabel(&'a TopologySpreadConstraint),
    /// The node's domain has `count` of the pods already, and this one would bring it to `skew`.
    Skew { constraint: &'a TopologySpreadConstraint, count: i64, skew: i64, floor: Floor<'a> },
    /// No pod that the term asks for is near. With `anywhere` false, none is on any node.
    PodAffinity { term: &'a PodAffinityTerm, anywhere: bool },
    /// The pod's own anti-affinity keeps it away from `other`.
    PodAntiAffinity { term: &'a PodAffinityTerm, other: &'a SnapshotPod },
    /// The anti-affinity of the pod `by`, which is already there, keeps this one away.
    ExistingPodAntiAffinity { term: &'a PodAffinityTerm, by: &'a SnapshotPod },
}

/// What a topology spread constraint compares a domain's number of pods with.
#[derive(Clone, Copy, Debug)]
pub enum Floor<'a> {
    /// The domain that has the fewest.
    Emptiest { domain: &'a str, count: i64 },
    /// Zero, because there are only this many domains, and `minDomains` asks for more.
    TooFewDomains(usize),
}

/// Why no volume will be provisioned for a node.
#[derive(Clone, Copy, Debug)]
pub enum Unprovided<'a> {
    /// One is being provisioned for this other node.
    Elsewhere(&'a str),
    /// The storage class has no provisioner.
    NoProvisioner,
    /// The node is outside the storage class's `allowedTopologies`.
    OutsideTopologies(&'a NodeSelector),
}

/// One thing that stops the scheduler before it looks at any node.
#[derive(Clone, Copy, Debug)]
pub enum Blocker<'a> {
    /// The pod has this scheduling gate.
    Gate(&'a str),
    /// Every required term asks for a node of two different names.
    ConflictingNames,
    /// One of the pod's claims cannot be used on any node.
    Claim { name: &'a str, error: ClaimError<'a> },
    /// The claim of this ephemeral volume has not been created yet.
    ClaimAwaited { volume: &'a str },
}

/// Why a PersistentVolumeClaim cannot be used.
#[derive(Clone, Copy, Debug)]
pub enum ClaimError<'a> {
    /// It does not exist.
    Missing,
    /// Its phase is `Lost`.
    Lost { volume: &'a str },
    /// It is being deleted.
    Terminating,
    /// It has the name of an ephemeral volume's claim, but belongs to another pod.
    NotOwned,
    /// It should have been bound without waiting for a pod.
    Unbound { class: &'a str, class_exists: bool },
    /// It waits for the scheduler to choose a node, and the pod bypasses that with `nodeName`.
    NotScheduled,
    /// It is bound to a volume that does not exist.
    VolumeMissing { volume: &'a str },
}

/// Something about the pod that the model leaves out, and that may change the real answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caveat<'a> {
    /// The pod names this scheduler in place of the default one.
    OtherScheduler(&'a str),
    /// The pod claims devices through dynamic resource allocation.
    ResourceClaim(&'a str),
    /// The pod requests an extended resource that this DeviceClass may supply on any node.
    DeviceClass(&'a str),
    /// The pod's priority class, which was not read, may let it preempt others.
    Preemption { class: &'a str },
    /// A node can attach only so many volumes.
    AttachLimits,
    /// The storage driver may have no space for this unbound claim.
    StorageCapacity { claim: &'a str },
    /// An ephemeral volume of a pod that does not exist yet.
    FutureClaim { volume: &'a str },
    /// A claim that cannot be checked, because a resource could not be read.
    Unread { claim: &'a str, resource: Resource, gap: &'a Gap },
}
