//! The pod that a report judges: one that exists, or one that a workload would make next.

use super::{ClusterWorkload, authored};
use crate::engine::{Context, Decision, Outcome, Refusal, Undecidable, decide};
use crate::placement::{Metadata, Pod};
use crate::policy::{PolicyId, PolicySet};
use crate::state::Snapshot;
use crate::state::snapshot::SnapshotPod;
use crate::workload::Predicted;

/// A pod in a report, with the cluster in which policies are to judge it.
pub struct ReportPod<'s> {
    /// The pod, and how it differs from its template.
    pub predicted: Predicted,
    /// The pod in the cluster, if this is one that exists and has been through admission already.
    pub live: Option<&'s SnapshotPod>,
    snapshot: &'s Snapshot,
}

impl<'s> ReportPod<'s> {
    /// A pod that exists, as it is now, but without its node so that it can be scheduled again.
    pub fn live(snapshot: &'s Snapshot, live: &'s SnapshotPod) -> Self {
        let mut predicted = without_template(Pod::default());
        predicted.pod = live.to_pod();
        predicted.pod.spec.node_name.clear();
        Self { predicted, live: Some(live), snapshot }
    }

    /// A pod that has been predicted from a template, and that names its namespace.
    pub fn template(snapshot: &'s Snapshot, predicted: Predicted) -> Self {
        Self { predicted, live: None, snapshot }
    }

    /// The pod that a workload would make next, without anything that policies have added to it.
    /// A workload with no template is represented by its first pod.
    pub fn next_of(workload: &ClusterWorkload, snapshot: &'s Snapshot, today: &PolicySet) -> Self {
        let daemon_template = workload.is_daemon_set();
        let predicted = match workload.controller {
            Some(controller) if daemon_template => {
                snapshot.predict(&authored::daemon_set(controller))
            }
            Some(controller) => snapshot.predict(controller),
            None => {
                let cx = Context::new(workload.namespace, &snapshot.state);
                let cx = Context { daemon_template, ..cx };
                let pod = workload.pods.first().map(|pod| authored::pod(pod, today, &cx));
                let mut predicted = without_template(pod.unwrap_or_default());
                predicted.daemon_template = daemon_template;
                predicted
            }
        };
        Self::template(snapshot, predicted)
    }

    /// The pod as it goes into admission.
    pub fn pod(&self) -> &Pod {
        &self.predicted.pod
    }

    /// What the engine needs to know besides the pod.
    pub fn context(&self) -> Context<'_> {
        Context {
            daemon_template: self.predicted.daemon_template,
            ..Context::new(&self.pod().metadata.namespace, &self.snapshot.state)
        }
    }

    /// What these policies would do to the pod.
    pub fn decide<'p>(&self, set: &'p PolicySet) -> Result<Decision<'p>, Undecidable> {
        decide(set, self.pod(), &self.context())
    }

    /// The pod as a decision leaves it, or the reason that it is refused.
    pub fn admitted<'d, 'p>(&self, decision: &'d Decision<'p>) -> Result<Pod, &'d Refusal<'p>> {
        match &decision.outcome {
            Outcome::Refused(refusal) => Err(refusal),
            Outcome::Placed(placed) => Ok(Pod::clone(placed)),
            Outcome::Unchanged => Ok(self.pod().clone()),
        }
    }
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
