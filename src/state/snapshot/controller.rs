//! Objects of the built-in kinds that hold a pod template.

use serde::Deserialize;

use super::disruption::StrategyFields;
use super::{Resource, UpdateStrategy};
use crate::placement::wire::{list, or_default};
use crate::placement::{Labels, Metadata, Named, Pod, Text};
use crate::workload::{Kind, Predicted};

#[derive(Clone, Debug)]
pub struct Controller {
    pub kind: Kind,
    pub resource: Resource,
    /// Without annotations.
    pub metadata: Metadata,
    /// As it is stored: a DaemonSet's holds what today's policies added.
    pub template: Pod,
    /// How many pods it wants at once, for the kinds that say.
    pub replicas: Option<i64>,
    /// The names of a StatefulSet's `volumeClaimTemplates`.
    pub claim_templates: Vec<Text>,
    /// Whether it is a Job that will make no more pods.
    pub finished: bool,
    /// How it replaces its pods when its template changes.
    pub update_strategy: UpdateStrategy,
    /// How many of its pods are ready, if it has reported a status.
    pub ready: Option<usize>,
}

impl Controller {
    pub(super) fn new(resource: Resource, kind: Kind, object: Object) -> Self {
        let Object { mut metadata, mut spec, template, status } = object;
        metadata.annotations = Labels::new();
        metadata.namespace = super::builder::or_default_namespace(metadata.namespace);
        if let Some(job) = spec.job_template.take() {
            spec = job.spec;
        }
        let ended =
            |c: &Condition| matches!(&*c.r#type, "Complete" | "Failed") && c.status == "True";
        let update_strategy = match spec.paused {
            true => UpdateStrategy::Paused,
            false => spec.update_strategy.resolve(kind),
        };
        Self {
            kind,
            resource,
            metadata,
            replicas: match kind {
                Kind::DaemonSet | Kind::PodTemplate => None,
                _ => spec.replicas.or(spec.parallelism).or(Some(1)),
            },
            claim_templates: spec
                .volume_claim_templates
                .into_iter()
                .map(|t| t.metadata.name)
                .collect(),
            finished: kind == Kind::Job && status.conditions.iter().any(ended),
            update_strategy,
            // Kubernetes leaves a count of zero out.
            ready: status.ready_replicas.or(status.observed_generation.map(|_| 0)),
            template: spec.template.or(template).unwrap_or_default(),
        }
    }

    pub fn key(&self) -> (&str, &str) {
        (&self.metadata.namespace, &self.metadata.name)
    }

    /// Whether its own controller is of this kind.
    pub fn is_run_by(&self, kind: &str) -> bool {
        self.metadata.controller().is_some_and(|owner| owner.kind == kind)
    }

    pub(super) fn predict(&self) -> Predicted {
        let (group, kind) = (self.resource.group(), self.resource.kind());
        Predicted::new(group, kind, &self.metadata, self.template.clone())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Object {
    #[serde(deserialize_with = "or_default")]
    metadata: Metadata,
    #[serde(deserialize_with = "or_default")]
    spec: Spec,
    template: Option<Pod>,
    #[serde(deserialize_with = "or_default")]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    template: Option<Pod>,
    job_template: Option<Box<JobTemplate>>,
    replicas: Option<i64>,
    parallelism: Option<i64>,
    #[serde(deserialize_with = "or_default")]
    paused: bool,
    #[serde(alias = "strategy", deserialize_with = "or_default")]
    update_strategy: StrategyFields,
    #[serde(deserialize_with = "list")]
    volume_claim_templates: Vec<WithName>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobTemplate {
    #[serde(deserialize_with = "or_default")]
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WithName {
    #[serde(deserialize_with = "or_default")]
    metadata: Named,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: Option<i64>,
    #[serde(alias = "numberReady")]
    ready_replicas: Option<usize>,
    #[serde(deserialize_with = "list")]
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    #[serde(deserialize_with = "or_default")]
    r#type: Text,
    #[serde(deserialize_with = "or_default")]
    status: Text,
}
