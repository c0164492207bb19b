//! Objects of the built-in kinds that hold a pod template.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::UpdateStrategy;
use super::disruption::StrategyFields;
use super::installation::UsherDeployment;
use super::lenient::{lenient, or_default_namespace};
use crate::placement::wire::or_default;
use crate::placement::{Metadata, Named, Pod, Text};
use crate::workload::{DEPLOYMENT_HASH, Kind, Predicted};

/// A Deployment, Job or other built-in object that holds a pod template.
#[derive(Clone, Debug)]
pub struct Controller {
    /// Its kind.
    pub kind: Kind,
    /// Its metadata, with only usher's own annotations.
    pub metadata: Metadata,
    /// As it is stored: a DaemonSet's holds what today's policies added.
    pub template: Pod,
    /// How many pods it wants at once, for the kinds that say.
    pub replicas: Option<i64>,
    /// The names of a StatefulSet's `volumeClaimTemplates`.
    pub claim_templates: Vec<Text>,
    /// Whether it is a Job that will make no more pods.
    pub finished: bool,
    /// Whether it is a Job that makes no pods for now.
    pub is_suspended: bool,
    /// How it replaces its pods when its template changes.
    pub update_strategy: UpdateStrategy,
    /// How many of its pods are ready, if it has reported a status.
    pub ready: Option<usize>,
    /// On how many nodes a DaemonSet should have a pod, if it has reported that.
    pub desired_nodes: Option<i64>,
    /// The message of its `ReplicaFailure` condition, while it cannot create pods.
    pub replica_failure: Option<String>,
    /// The `controller-revision-hash` that a StatefulSet gives the pods of its current template.
    pub update_revision: Option<Text>,
}

impl Controller {
    pub(super) fn new(kind: Kind, object: ControllerObject) -> Self {
        let ControllerObject { mut metadata, mut spec, template, status, .. } = object;
        metadata.annotations.retain(|key, _| key.starts_with(crate::placement::OWN_KEY_PREFIX));
        metadata.namespace = or_default_namespace(metadata.namespace);
        if let Some(job) = spec.job_template.take() {
            spec = job.spec;
        }
        let ended = |c: &ControllerCondition| {
            matches!(&*c.r#type, "Complete" | "Failed") && c.status == "True"
        };
        let update_strategy = match spec.paused {
            true => UpdateStrategy::Paused,
            false => spec.update_strategy.resolve(kind),
        };
        let claims = spec.volume_claim_templates.into_iter();
        Self {
            kind,
            metadata,
            replicas: match kind {
                Kind::DaemonSet | Kind::PodTemplate => None,
                _ => spec.replicas.or(spec.parallelism).or(Some(1)),
            },
            claim_templates: claims.map(|claim| claim.metadata.name).collect(),
            finished: kind == Kind::Job && status.conditions.iter().any(ended),
            is_suspended: spec.suspend,
            update_strategy,
            // Kubernetes leaves a count of zero out.
            ready: status.ready_replicas.or(status.observed_generation.map(|_| 0)),
            desired_nodes: status.desired_number_scheduled,
            replica_failure: (status.conditions.into_iter())
                .find(|c| {
                    c.r#type == "ReplicaFailure" && c.status == "True" && c.reason != "FailedDelete"
                })
                .map(|condition| condition.message),
            update_revision: status.update_revision,
            template: spec.template.or(template).unwrap_or_default(),
        }
    }

    /// The pod that its template makes.
    pub fn predict(&self) -> Predicted {
        let mut pod = self.template.clone();
        if !self.claim_templates.is_empty() {
            pod.spec.volume_types.insert("persistentVolumeClaim");
        }
        Predicted::new(self.kind.group(), self.kind.name(), &self.metadata, pod)
    }

    /// Its namespace and name.
    pub fn key(&self) -> (&str, &str) {
        (&self.metadata.namespace, &self.metadata.name)
    }
}

/// A controller as it is written.
#[derive(Default)]
pub(super) struct ControllerObject {
    metadata: Metadata,
    spec: ControllerSpec,
    template: Option<Pod>,
    status: ControllerStatus,
    /// Set if it is named like usher's own Deployment, and runs `usher serve`.
    pub usher: Option<UsherDeployment>,
}

impl<'de> Deserialize<'de> for ControllerObject {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self::default())
    }
}

/// Kubernetes writes the metadata first, and it shows how much of the rest is needed.
impl<'de> Visitor<'de> for ControllerObject {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut whole_spec = None;
        while let Some(key) = map.next_key::<Text>()? {
            let may_be_usher =
                !self.metadata.written || UsherDeployment::is_named_by(&self.metadata);
            match key.as_str() {
                "metadata" => self.metadata = map.next_value::<Option<_>>()?.unwrap_or_default(),
                _ if self.is_redundant() => drop(map.next_value::<IgnoredAny>()?),
                "spec" if may_be_usher => {
                    let spec: &Value = whole_spec.insert(map.next_value()?);
                    self.spec = or_default(spec).map_err(A::Error::custom)?;
                }
                "spec" => self.spec = map.next_value::<Option<_>>()?.unwrap_or_default(),
                "status" => self.status = map.next_value::<Option<_>>()?.unwrap_or_default(),
                "template" => self.template = map.next_value()?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        self.usher = whole_spec.and_then(|spec| UsherDeployment::of(&self.metadata, &spec));
        Ok(self)
    }
}

impl ControllerObject {
    /// Whether it is one of a Deployment's ReplicaSets, which add nothing to the Deployment's template.
    pub fn is_redundant(&self) -> bool {
        self.metadata.controller().is_some_and(|owner| owner.kind == "Deployment")
    }

    /// For such a ReplicaSet: its Deployment's namespace and name, and its own revision and hash.
    pub fn revision_of_deployment(&self) -> Option<((Text, Text), (u64, Text))> {
        let Metadata { namespace, labels, annotations, .. } = &self.metadata;
        let owner = self.metadata.controller().filter(|_| self.is_redundant())?;
        let revision = annotations.get("deployment.kubernetes.io/revision")?.parse().ok()?;
        let deployment = (or_default_namespace(namespace.clone()), owner.name.clone());
        Some((deployment, (revision, labels.get(DEPLOYMENT_HASH)?.clone())))
    }
}

lenient! {
    struct ControllerSpec {
        template: Option<Pod>,
        job_template: Option<Box<JobTemplateSpec>>,
        replicas: Option<i64>,
        parallelism: Option<i64>,
        paused: bool,
        suspend: bool,
        #[serde(alias = "strategy")]
        update_strategy: StrategyFields,
        volume_claim_templates: Vec<WithName>,
    }

    struct JobTemplateSpec {
        spec: ControllerSpec,
    }

    struct WithName {
        metadata: Named,
    }

    struct ControllerStatus {
        observed_generation: Option<i64>,
        #[serde(alias = "numberReady")]
        ready_replicas: Option<usize>,
        desired_number_scheduled: Option<i64>,
        update_revision: Option<Text>,
        conditions: Vec<ControllerCondition>,
    }

    struct ControllerCondition {
        r#type: Text,
        status: Text,
        reason: Text,
        message: String,
    }
}
