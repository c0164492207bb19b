//! What it takes to find a workload and its pods again in a live cluster.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::placement::{Labels, Text};
use crate::report::ClusterWorkload;
use crate::state::snapshot::SnapshotPod;
use crate::workload::{Kind, Workload};

/// The labels that an operator gives all the pods of one application, whatever their role.
const APPLICATION_LABELS: [&str; 2] = ["app", "app.kubernetes.io/instance"];

/// Names a workload, and says which pods are its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkloadHandle {
    pub namespace: Text,
    pub kind: Text,
    pub name: Text,
    /// Set unless it is a built-in workload, whose own object says which pods it has and wants.
    pub operator: Option<OperatorPods>,
}

/// The pods of an operator, or of any other controller that usher does not know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OperatorPods {
    /// The `apiVersion`, kind and name of their owner.
    pub owner: [Text; 3],
    /// The application's labels that they all have.
    pub labels: Labels,
    /// Whether the pods of other owners of that kind count too, if they have those labels. Some
    /// operators give each pod an owner of its own.
    pub spans_owners: bool,
}

impl WorkloadHandle {
    /// `pods` are all the pods of the workload, however policies treat them.
    pub(super) fn new(workload: &ClusterWorkload, pods: &[&SnapshotPod]) -> Self {
        let is_built_in = workload.controller.is_some_and(|it| it.kind.name() == workload.kind);
        let operator = pods.first().filter(|_| !is_built_in).and_then(|first| {
            let (owner, mut labels) = (first.controller()?, Labels::clone(&first.labels));
            labels.retain(|key, value| {
                APPLICATION_LABELS.contains(&key.as_str())
                    && pods.iter().all(|pod| pod.labels.get(key) == Some(value))
            });
            Some(OperatorPods {
                owner: [&owner.api_version, &owner.kind, &owner.name].map(Text::clone),
                spans_owners: pods.len() == 1 && !labels.is_empty() && owner.kind == workload.kind,
                labels,
            })
        });
        let ClusterWorkload { namespace, kind, name, .. } = *workload;
        Self { namespace: namespace.into(), kind: kind.into(), name: name.into(), operator }
    }

    /// Its namespace, kind and name.
    pub fn key(&self) -> (&str, &str, &str) {
        (&self.namespace, &self.kind, &self.name)
    }

    /// Its kind, if it is a built-in workload.
    pub fn built_in(&self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| self.operator.is_none() && kind.name() == self.kind)
    }

    /// Whether this pod, which has the labels that the workload selects, is one of its own.
    pub fn owns(&self, pod: &SnapshotPod) -> bool {
        let spans_owners = self.operator.as_ref().is_some_and(|pods| pods.spans_owners);
        pod.workload() == Workload { kind: &self.kind, name: &self.name }
            || (pod.controller())
                .is_some_and(|it| it.kind == self.kind && (spans_owners || it.name == self.name))
    }

    /// Whether the two have pods in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        let are_siblings =
            self.operator.as_ref().zip(other.operator.as_ref()).is_some_and(|(own, other)| {
                (own.spans_owners || other.spans_owners) && own.labels == other.labels
            });
        (&self.namespace, &self.kind) == (&other.namespace, &other.kind)
            && (self.name == other.name || are_siblings)
    }
}

/// As in `Deployment/web in shop`.
impl fmt::Display for WorkloadHandle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{} in {}", self.kind, self.name, self.namespace)
    }
}
