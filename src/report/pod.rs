//! The pod that a report judges: one that exists, or the one that a workload would really make next.

use std::mem::discriminant;

use super::next_pod::{CurrentPod, as_replica};
use super::{ClusterWorkload, authored};
use crate::engine::{Context, Decision, Outcome, Refusal, Undecidable, decide};
use crate::placement::{ClassKind, Metadata, Pod, PodSpec, Text};
use crate::policy::{PolicyId, PolicySet};
use crate::state::snapshot::{LimitViolation, SnapshotPod};
use crate::state::{NamespaceRefusal, NamespaceRules, Snapshot, State};
use crate::workload::Predicted;

/// A pod in a report, with the cluster in which policies are to judge it.
pub struct ReportPod<'s> {
    /// The pod, and how it differs from its template.
    pub predicted: Predicted,
    /// The pod in the cluster, if this is one that exists and has been through admission already.
    pub live: Option<&'s SnapshotPod>,
    /// The pod of the workload's current revision that this one is modelled on, if there is one.
    pub model: Option<&'s SnapshotPod>,
    /// Set if the API server refuses the pod before it calls any webhook.
    early_refusal: Option<NamespaceRefusal>,
    snapshot: &'s Snapshot,
    /// The snapshot's own state, unless that is a plan's and the pod is today's.
    state: &'s State,
}

/// Why a pod would not be created.
#[derive(Clone, Debug, PartialEq)]
pub enum PodRefusal<'a> {
    /// usher refuses it.
    Policy(Refusal<'a>),
    /// The API server refuses it over an annotation of its namespace, if that plugin is on.
    Namespace(NamespaceRefusal),
    /// The API server refuses it over a LimitRange.
    LimitRange(Box<LimitViolation>),
    /// The API server refuses it, because it names this PriorityClass, which does not exist.
    NoPriorityClass(Text),
    /// Its controller reports that creating such a pod fails with this error.
    Reported(&'a str),
}

impl PodRefusal<'_> {
    /// Whether both are of one kind, whatever the policies that they name.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Policy(own), Self::Policy(other)) => discriminant(own) == discriminant(other),
            _ => self == other,
        }
    }
}

impl<'s> ReportPod<'s> {
    /// A pod that exists, as it is now, but without the node that the scheduler gave it.
    pub fn live(snapshot: &'s Snapshot, live: &'s SnapshotPod) -> Self {
        let mut predicted = without_template(Pod::default());
        predicted.pod = live.to_pod();
        let spec = &mut predicted.pod.spec;
        snapshot.state.note_default_class(spec);
        // The scheduler has claims bound before it binds their pod, so such a pod named its node itself.
        let claims =
            spec.volumes.iter().filter_map(|volume| volume.persistent_volume_claim.as_ref());
        let mut claims =
            claims.filter_map(|source| snapshot.claim(&live.namespace, &source.claim_name));
        if !(live.is_pending() && claims.any(|claim| claim.volume_name.is_empty())) {
            spec.node_name.clear();
        }
        Self {
            predicted,
            live: Some(live),
            model: None,
            early_refusal: None,
            snapshot,
            state: &snapshot.state,
        }
    }

    /// A pod that has been predicted from a template, and that names its namespace. It gets what
    /// the API server adds before it calls usher.
    pub fn template(snapshot: &'s Snapshot, predicted: Predicted) -> Self {
        Self::template_in(snapshot, &snapshot.state, predicted)
    }

    fn template_in(snapshot: &'s Snapshot, state: &'s State, mut predicted: Predicted) -> Self {
        let Pod { metadata, spec, .. } = &mut predicted.pod;
        // usher changes a DaemonSet's template, and its controller picks nodes, before any of that.
        let early_refusal = (!predicted.daemon_template).then(|| {
            let class = state.runtime_class(&spec.runtime_class_name);
            class.into_iter().for_each(|class| class.apply(spec));
            add_defaults(snapshot, state, &metadata.namespace, spec).err()
        });
        Self {
            predicted,
            live: None,
            model: None,
            early_refusal: early_refusal.flatten(),
            snapshot,
            state,
        }
    }

    /// The pod that a workload would make next, without anything that policies have added to it.
    /// It is modelled on a pod of the current revision, or else on the template. A workload with no
    /// template is represented by its first pod.
    pub fn next_of(
        workload: &ClusterWorkload<'s>,
        snapshot: &'s Snapshot,
        today: &PolicySet,
    ) -> Self {
        Self::next_in(workload, snapshot, today, &snapshot.state, &snapshot.state)
    }

    /// The same in `state`, for a workload whose pods were made in `state_today`.
    pub fn next_in(
        workload: &ClusterWorkload<'s>,
        snapshot: &'s Snapshot,
        today: &PolicySet,
        state_today: &State,
        state: &'s State,
    ) -> Self {
        let daemon_template = workload.is_daemon_set();
        let current = CurrentPod::of(workload, snapshot);
        let mut predicted = match (workload.controller, current) {
            (Some(controller), _) if daemon_template => authored::daemon_set(controller).predict(),
            (Some(controller), Some(current)) => current.predict(controller, snapshot, state_today),
            (Some(controller), None) => controller.predict(),
            (None, _) => {
                let cx = Context::new(workload.namespace, state_today);
                let cx = Context { daemon_template, ..cx };
                let pod = workload.pods.first().map(|pod| authored::pod(pod, today, &cx));
                let mut predicted = without_template(pod.unwrap_or_default());
                predicted.daemon_template = daemon_template;
                predicted
            }
        };
        if let Some(first) = workload.pods.first().and_then(|pod| as_replica(&predicted.pod, pod)) {
            predicted.pod = first;
        }
        Self {
            model: current.map(|current| current.pod),
            ..Self::template_in(snapshot, state, predicted)
        }
    }

    /// The pod as it reaches usher.
    pub fn pod(&self) -> &Pod {
        &self.predicted.pod
    }

    /// What the engine needs to know besides the pod.
    pub fn context(&self) -> Context<'_> {
        Context {
            daemon_template: self.predicted.daemon_template,
            ..Context::new(&self.pod().metadata.namespace, self.state)
        }
    }

    /// What these policies would do to the pod.
    pub fn decide<'p>(&self, set: &'p PolicySet) -> Result<Decision<'p>, Undecidable> {
        decide(set, self.pod(), &self.context())
    }

    /// The pod as the API server would store it after a decision, or the reason that it is refused.
    pub fn admitted<'p>(&self, decision: &Decision<'p>) -> Result<Pod, PodRefusal<'p>> {
        match (&self.early_refusal, &decision.outcome) {
            (Some(refusal), _) => Err(PodRefusal::Namespace(refusal.clone())),
            (None, Outcome::Refused(refusal)) => Err(PodRefusal::Policy(refusal.clone())),
            (None, Outcome::Placed(placed)) => self.stored(Pod::clone(placed)),
            (None, Outcome::Unchanged) => self.stored(self.pod().clone()),
        }
    }

    /// What the API server makes of a pod that usher has `placed`. Its plugins run once more.
    pub fn stored(&self, mut placed: Pod) -> Result<Pod, PodRefusal<'static>> {
        let Pod { metadata: Metadata { namespace, .. }, spec, .. } = &mut placed;
        if let Some(model) = self.model.filter(|_| self.predicted.daemon_template) {
            spec.containers.clone_from(&model.spec.containers);
            spec.init_containers.clone_from(&model.spec.init_containers);
            spec.overhead.clone_from(&model.spec.overhead);
        }
        let rules = add_defaults(self.snapshot, self.state, namespace, spec);
        rules.and_then(|rules| rules.validate(spec)).map_err(PodRefusal::Namespace)?;
        if self.state.lacks_class(ClassKind::Priority, &spec.priority_class_name) {
            return Err(PodRefusal::NoPriorityClass(spec.priority_class_name.clone()));
        }
        let ranges = self.snapshot.limit_ranges_in(namespace);
        match ranges.iter().find_map(|range| range.violation(spec)) {
            Some(violation) => Err(PodRefusal::LimitRange(violation.into())),
            None => Ok(placed),
        }
    }
}

/// Adds what a pod gets from its namespace and its PriorityClass, and gives that namespace's rules.
fn add_defaults(
    snapshot: &Snapshot,
    state: &State,
    namespace: &str,
    spec: &mut PodSpec,
) -> Result<NamespaceRules, NamespaceRefusal> {
    snapshot.limit_ranges_in(namespace).iter().for_each(|range| range.apply(spec));
    state.apply_priority(spec);
    let annotations = state.namespace(namespace).and_then(|it| it.annotations.as_ref());
    let rules = annotations.map_or_else(|| Ok(NamespaceRules::default()), |all| all.rules())?;
    rules.apply(spec)?;
    Ok(rules)
}

fn without_template(pod: Pod) -> Predicted {
    Predicted::new("", "Pod", &Metadata::default(), pod)
}

/// The policies that change the pod, or that refuse it.
pub(super) fn deciders<'p>(decision: &Decision<'p>) -> Vec<&'p PolicyId> {
    let policies = match &decision.outcome {
        Outcome::Refused(refusal) => refusal.policies(),
        _ => {
            let changers =
                decision.steps.iter().filter(|step| step.changed()).map(|step| step.policy);
            changers.chain(decision.kept_off.iter().map(|kept| kept.policy)).collect()
        }
    };
    let mut seen = foldhash::HashSet::default();
    policies.into_iter().map(|policy| &policy.id).filter(|&id| seen.insert(id)).collect()
}
