//! A target as admission leaves it, beside what its author wrote.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::Target;
use crate::engine::{self, Context, Decision, Outcome, Refusal, Undecidable};
use crate::placement::{Placement, Pod};
use crate::policy::PolicySet;
use crate::state::Snapshot;
use crate::state::snapshot::Resource;

static NO_POLICIES: LazyLock<PolicySet> = LazyLock::new(PolicySet::default);

/// A target with the policies' decision about it.
pub struct AdmittedTarget<'a> {
    pub snapshot: &'a Snapshot,
    pub target: &'a Target<'a>,
    /// The pod that the scheduler sees. One that exists is taken as it is.
    pub pod: Cow<'a, Pod>,
    /// What today's policies decide for a new pod like this one.
    pub decision: Result<Decision<'a>, Undecidable>,
    /// Whether the pod is in usher's own namespace, where no policy applies.
    pub is_exempt: bool,
    pub(super) set: &'a PolicySet,
    /// The pod without the changes that usher has recorded on it.
    pub(super) undone: Cow<'a, Pod>,
}

impl<'a> AdmittedTarget<'a> {
    /// Fails if the pod is yet to be admitted, and a policy needs namespace labels that are not known.
    pub fn new(
        snapshot: &'a Snapshot,
        set: &'a PolicySet,
        target: &'a Target,
    ) -> Result<Self, Undecidable> {
        let namespace = target.namespace();
        let is_exempt = snapshot.installation.iter().any(|usher| usher.namespace == namespace);
        let set = if is_exempt { &NO_POLICIES } else { set };
        let pod = target.subject.pod();
        let undone = Cow::Borrowed(target.undone_template.as_ref().unwrap_or(pod));
        let decision = engine::decide(set, &undone, &target.subject.context());
        let mut admitted =
            Self { snapshot, target, pod: Cow::Borrowed(pod), decision, is_exempt, set, undone };
        if !target.admitted {
            admitted.decision.as_ref().map_err(Undecidable::clone)?;
            if let Some(pod) = admitted.new_pod() {
                admitted.pod = Cow::Owned(pod);
            }
        }
        Ok(admitted)
    }

    /// A new pod like this one, as today's policies would admit it, if they would.
    pub(super) fn new_pod(&self) -> Option<Pod> {
        let placement = self.decision.as_ref().ok()?.placement(&self.undone)?.clone();
        let mut pod = Pod::clone(&self.undone);
        pod.spec.placement = placement;
        Some(pod)
    }

    /// Why today's policies would refuse a new pod like this one.
    pub fn refusal(&self) -> Option<&Refusal<'a>> {
        match &self.decision.as_ref().ok()?.outcome {
            Outcome::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    /// Why this very pod, which is yet to be admitted, is refused.
    pub fn own_refusal(&self) -> Option<&Refusal<'a>> {
        self.refusal().filter(|_| !self.target.admitted)
    }

    pub(super) fn context(&self) -> Context<'a> {
        self.target.subject.context()
    }

    /// The pod's rules before usher changed any. They are not known for a pod that usher changed
    /// without keeping a record, as version 0.1.0 did.
    pub fn authored(&self) -> Option<&Placement> {
        let is_unrecorded = self.target.admitted
            && !self.pod.metadata.annotations.contains_key(engine::RECORD_ANNOTATION)
            && self.recorded_policies().next().is_some();
        (!is_unrecorded).then_some(&self.undone.spec.placement)
    }

    /// Whether the answer rests on policies, though the cluster shows no usher to apply them.
    pub fn assumes_usher(&self) -> bool {
        self.snapshot.installation.is_none()
            && self.snapshot.policies.is_empty()
            && self.snapshot.gap(Resource::ClusterUsherPolicy, None).is_none()
            && self.pod.spec.placement != self.target.subject.pod().spec.placement
    }

    /// The reserved node that this pod of a DaemonSet was made for, if usher keeps the pod off it.
    pub fn held_off_node(&self) -> Option<&crate::placement::Text> {
        None
    }

    /// The names of the policies that changed the pod when it was admitted.
    pub(super) fn recorded_policies(&self) -> impl Iterator<Item = &str> {
        super::policies::annotated(&self.pod.metadata.annotations).filter(|_| self.target.admitted)
    }
}
