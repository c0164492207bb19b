//! A target as admission leaves it, beside what its author wrote.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::Target;
use crate::engine::{self, Decision, Outcome, Refusal, Undecidable};
use crate::placement::change::{Record, UndoLimits, attributes_only_in};
use crate::placement::{Placement, Pod, Text};
use crate::policy::PolicySet;
use crate::report::PodRefusal;
use crate::report::authored::{annotated, has_no_record};
use crate::state::Snapshot;
use crate::state::snapshot::{Gap, Resource};
use crate::workload::{Kind, Workload};

static NO_POLICIES: LazyLock<PolicySet> = LazyLock::new(PolicySet::default);

/// A target with the policies' decision about it.
pub struct AdmittedTarget<'a> {
    pub snapshot: &'a Snapshot,
    pub target: &'a Target<'a>,
    /// The pod that the scheduler sees. One that exists is taken as it is.
    pub pod: Cow<'a, Pod>,
    /// Why this very pod, which is yet to be created, is refused.
    pub own_refusal: Option<PodRefusal<'a>>,
    /// What today's policies decide for a new pod like this one.
    pub decision: Result<Decision<'a>, Undecidable>,
    /// Whether the pod is in a namespace that usher is never asked about.
    pub is_exempt: bool,
    /// The pod's rules before usher changed any. They are not known for a pod that usher changed
    /// without keeping a record, as version 0.1.0 did.
    pub authored: Option<Placement>,
    /// The labels, annotations and classes that usher added, and the classes that it replaced.
    pub attributes: [Vec<String>; 2],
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
        let is_exempt = !snapshot.is_covered(namespace);
        let set = if is_exempt { &NO_POLICIES } else { set };
        let pod = target.subject.pod();
        let undone =
            target.undone_template.as_ref().map_or_else(|| engine::undo(pod), Cow::Borrowed);
        let authored =
            (!target.admitted || !has_no_record(pod)).then(|| match target.subject.live {
                Some(live) if live.workload().is_daemon_set() => {
                    before_template_was_placed(snapshot, &undone)
                }
                _ => Pod::clone(&undone),
            });
        let decision = engine::decide(set, &undone, &target.context());
        let stored = match &decision {
            _ if target.subject.live.is_some() => Ok(Cow::Borrowed(pod)),
            _ if target.admitted => target.subject.stored(pod.clone()).map(Cow::Owned),
            Ok(decision) => target.subject.admitted(decision).map(Cow::Owned),
            Err(_) if target.creation_failure.is_some() => Ok(Cow::Borrowed(pod)),
            Err(undecidable) => return Err(undecidable.clone()),
        };
        let reported = target.creation_failure.map(PodRefusal::Reported);
        let (pod, own_refusal) = match stored {
            Ok(stored) => (stored, reported),
            Err(refusal) => (Cow::Borrowed(pod), Some(refusal)),
        };
        let attributes = authored.as_ref().map_or_else(Default::default, |authored| {
            [attributes_only_in(&pod, authored), attributes_only_in(authored, &pod)]
        });
        let authored = authored.map(|pod| pod.spec.placement);
        Ok(Self {
            attributes,
            snapshot,
            target,
            pod,
            own_refusal,
            decision,
            is_exempt,
            set,
            undone,
            authored,
        })
    }

    /// Whether the user may not list the policies, so that some that apply may be unknown.
    pub fn lacks_policies(&self) -> bool {
        [Resource::ClusterUsherPolicy, Resource::UsherPolicy].into_iter().any(|resource| {
            let gap = self.snapshot.gap(resource, Some(self.target.namespace()));
            gap.is_some_and(|gap| *gap != Gap::NotInFile)
        })
    }

    /// A new pod like this one, as today's policies would admit it, if they would.
    pub(super) fn new_pod(&self) -> Option<&Pod> {
        self.decision.as_ref().ok().filter(|_| !self.lacks_policies())?.pod(&self.undone)
    }

    /// Why today's policies would refuse a new pod like this one.
    pub fn refusal(&self) -> Option<&Refusal<'a>> {
        match &self.decision.as_ref().ok()?.outcome {
            Outcome::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    /// Whether the answer rests on policies, though the cluster shows no usher to apply them.
    pub fn assumes_usher(&self) -> bool {
        self.snapshot.installation.is_none()
            && self.snapshot.policies.is_empty()
            && self.snapshot.gap(Resource::ClusterUsherPolicy, None).is_none()
            && !self.target.admitted
            && self.decision.as_ref().is_ok_and(|made| matches!(made.outcome, Outcome::Placed(_)))
    }

    /// The reserved node that this pod of a DaemonSet was made for, if usher keeps the pod off it.
    pub fn held_off_node(&self) -> Option<&Text> {
        engine::held_off_node(&self.pod)
    }

    /// The names of the policies that changed the pod when it was admitted.
    pub(super) fn recorded_policies(&self) -> impl Iterator<Item = &str> {
        annotated(&self.pod.metadata.annotations).filter(|_| self.target.admitted)
    }
}

/// A DaemonSet's pod inherits what usher gave its template, along with the template's record. If the
/// pod got a record of its own in place of that one, the DaemonSet still has it.
fn before_template_was_placed(snapshot: &Snapshot, pod: &Pod) -> Pod {
    let record = Record::of_pod(pod).or_else(|| {
        let name = Workload::of(&pod.metadata).name;
        let owner = snapshot.controller(&pod.metadata.namespace, Kind::DaemonSet, name)?;
        engine::record_in_force(&owner.metadata.annotations, &owner.template)
    });
    engine::undone(pod, record, UndoLimits::default())
}
