//! The one pod that stands for what the user asked about.

use serde_json::Value;

use crate::engine;
use crate::manifest::{InvalidField, PodSpecPath, predict};
use crate::placement::{Claim, Pod, Text, Volume};
use crate::scheduler::Without;
use crate::state::Snapshot;
use crate::state::snapshot::{Controller, Resource, SnapshotPod};
use crate::workload::{Kind, Predicted, Workload, group_and_kind};

pub struct Target<'s> {
    pub kind: String,
    pub name: String,
    /// Which of its pod specs is meant, if it has several.
    pub site: Option<String>,
    pub(super) pod: Pod,
    pub(super) live: Option<&'s SnapshotPod>,
    /// Whether policies have had their say on it already.
    pub(super) admitted: bool,
    pub(super) daemon_template: bool,
    /// The pod whose place it would take.
    replaces: Text,
    pub(super) notes: Vec<String>,
    /// Claims that will be made along with it.
    pub(super) future_claims: Vec<Text>,
}

impl<'s> Target<'s> {
    /// A bound pod is judged as if it were to be scheduled again.
    pub fn pod(live: &'s SnapshotPod) -> Self {
        let mut pod = live.to_pod();
        pod.spec.node_name.clear();
        Self { live: Some(live), admitted: true, ..Self::new("Pod", &live.name, pod) }
    }

    /// One of its pods that waits for a node, if there is one; else the next pod of its template; else,
    /// for a kind that has no template here, any of its pods. `kind` may be in any case.
    pub fn workload(
        snapshot: &'s Snapshot,
        namespace: &str,
        kind: &str,
        name: &str,
    ) -> Option<Self> {
        let is_it = |own_kind: &str, own_name: &str| {
            own_kind.eq_ignore_ascii_case(kind) && own_name == name
        };
        let owns = |pod: &&SnapshotPod| {
            let Workload { kind, name } = pod.workload();
            let cron_job = (kind == "Job" && pod.controller().is_some_and(|job| job.name != name))
                .then_some("CronJob");
            is_it(cron_job.unwrap_or(kind), name)
                || pod.controller().is_some_and(|owner| is_it(&owner.kind, &owner.name))
        };
        let pods: Vec<_> = snapshot
            .pods_in(namespace)
            .iter()
            .filter(|pod| !pod.is_finished() && !pod.is_terminating())
            .filter(owns)
            .collect();
        let waiting: Vec<_> = pods.iter().filter(|pod| pod.node_name.is_empty()).collect();
        let controller = snapshot.controllers.iter().find(|c| {
            c.metadata.namespace == namespace && is_it(c.resource.kind(), &c.metadata.name)
        });
        let (pod, note) = match (waiting.first(), controller) {
            (Some(&&pod), _) => (
                pod,
                format!(
                    "pods of {kind}/{name} without a node: {} of {}, this one among them",
                    waiting.len(),
                    pods.len()
                ),
            ),
            (None, Some(controller)) => {
                return Some(Self::next_pod(snapshot, controller, pods.len()));
            }
            (None, None) => (
                *pods.first()?,
                format!("every pod of {kind}/{name} has a node, and this is one of them"),
            ),
        };
        Some(Self { notes: vec![note], ..Self::pod(pod) })
    }

    fn next_pod(snapshot: &Snapshot, controller: &Controller, seated: usize) -> Self {
        let mut target = Self::template(
            controller.resource.kind(),
            &controller.metadata.name,
            snapshot.predict(controller),
        );
        target.admitted = target.daemon_template;
        if seated > 0 && !matches!(controller.kind, Kind::DaemonSet | Kind::StatefulSet) {
            target.notes.push("all its pods have nodes, so this is about one more, as a rollout or a scale-up would add".into());
        }
        if controller.kind == Kind::StatefulSet {
            target.first_replica(snapshot, controller.claim_templates.iter().map(Text::as_str));
        }
        target
    }

    /// One site of a manifest, which must name its namespace.
    pub fn manifest(
        snapshot: &Snapshot,
        manifest: &Value,
        site: &PodSpecPath,
    ) -> Result<Self, InvalidField> {
        let (mut manifest, built_in) = (manifest.clone(), Kind::of(manifest));
        if built_in == Some(Kind::DaemonSet) {
            engine::reset(&mut manifest);
        }
        let predicted = snapshot.with_runtime_class(predict(&manifest, site)?);
        let text = |at| manifest.pointer(at).and_then(Value::as_str);
        let name = text("/metadata/name").or(text("/metadata/generateName")).unwrap_or_default();
        let mut target =
            Self::template(group_and_kind(&manifest).unwrap_or_default().1, name, predicted);
        let counts = ["/spec/replicas", "/spec/parallelism", "/spec/jobTemplate/spec/parallelism"];
        if let Some(replicas @ 2..) = counts.iter().find_map(|at| manifest.pointer(at)?.as_u64()) {
            target.notes.push(format!(
                "one pod of its {replicas} replicas is judged, and there may not be room for them all"
            ));
        }
        if built_in == Some(Kind::StatefulSet) {
            let templates =
                manifest.pointer("/spec/volumeClaimTemplates").and_then(Value::as_array);
            target.first_replica(
                snapshot,
                templates
                    .into_iter()
                    .flatten()
                    .filter_map(|t| t.pointer("/metadata/name")?.as_str()),
            );
        }
        Ok(target)
    }

    /// Leaves out these claims, where the cluster does not have them yet.
    pub fn expect_claims(&mut self, snapshot: &Snapshot, expected: impl Fn(&str, &str) -> bool) {
        let namespace = &self.pod.metadata.namespace;
        let is_future = |volume: &mut Volume| {
            let claim = volume.persistent_volume_claim.as_ref().map(|source| &source.claim_name);
            claim.is_some_and(|claim| {
                expected(namespace, claim) && snapshot.claim(namespace, claim).is_none()
            })
        };
        let future = self.pod.spec.volumes.extract_if(.., is_future);
        self.future_claims
            .extend(future.filter_map(|volume| Some(volume.persistent_volume_claim?.claim_name)));
    }

    pub fn namespace(&self) -> &str {
        &self.pod.metadata.namespace
    }

    pub(super) fn without(&self) -> Without<'_> {
        match self.daemon_template {
            true => Without::Workload(Workload::of(&self.pod.metadata)),
            false => Without::Pod(&self.replaces),
        }
    }

    fn new(kind: &str, name: &str, pod: Pod) -> Self {
        Self {
            kind: kind.to_owned(),
            name: name.to_owned(),
            site: None,
            replaces: pod.metadata.name.clone(),
            pod,
            live: None,
            admitted: false,
            daemon_template: false,
            notes: Vec::new(),
            future_claims: Vec::new(),
        }
    }

    fn template(kind: &str, name: &str, predicted: Predicted) -> Self {
        Self { daemon_template: predicted.daemon_template, ..Self::new(kind, name, predicted.pod) }
    }

    /// A StatefulSet replaces a pod by deleting it first, and gives each its own claims.
    fn first_replica<'t>(
        &mut self,
        snapshot: &Snapshot,
        claim_templates: impl Iterator<Item = &'t str>,
    ) {
        self.replaces = format!("{}-0", self.name).into();
        self.notes.push(format!("this is about its first pod, {}", self.replaces));
        let mut made = Vec::new();
        for template in claim_templates {
            let claim_name = Text::from(format!("{template}-{}", self.replaces));
            made.push(claim_name.clone());
            let volumes = &mut self.pod.spec.volumes;
            volumes.retain(|volume| volume.name != template);
            volumes.push(Volume {
                name: template.into(),
                persistent_volume_claim: Some(Claim { claim_name }),
                ephemeral: None,
            });
        }
        self.expect_claims(snapshot, |_, claim| made.iter().any(|own| own == claim));
    }
}

/// The kind that kubectl takes this word for: `deploy`, `deployments.apps` and the like.
pub fn kind_named(word: &str) -> &str {
    let word = word.split_once('.').map_or(word, |(kind, _)| kind);
    let short = |resource| match resource {
        Resource::Pod => "po",
        Resource::Deployment => "deploy",
        Resource::StatefulSet => "sts",
        Resource::DaemonSet => "ds",
        Resource::ReplicaSet => "rs",
        Resource::CronJob => "cj",
        Resource::ReplicationController => "rc",
        _ => resource.plural(),
    };
    let is_it = |resource: &&Resource| {
        [resource.kind(), resource.plural(), short(**resource)]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(word))
    };
    Resource::ALL.iter().find(is_it).map_or(word, |resource| resource.kind())
}
