//! The one pod that stands for what the user asked about.

use serde_json::Value;

use crate::engine::Context;
use crate::manifest::{InvalidField, PodSpecPath, predict};
use crate::placement::{Claim, Pod, Text, Volume};
use crate::policy::PolicySet;
use crate::report::{ClusterWorkload, ReportPod};
use crate::scheduler::Without;
use crate::state::Snapshot;
use crate::state::snapshot::{Controller, SnapshotPod};
use crate::workload::{Kind, Workload};

/// A pod to explain, and how it relates to the pod, workload or manifest that the user named.
pub struct Target<'s> {
    pub kind: String,
    pub name: String,
    /// The path of the pod spec, in a manifest that has several.
    pub site: Option<String>,
    pub subject: ReportPod<'s>,
    /// Whether usher has seen it already, as it has a live pod or a stored DaemonSet.
    pub admitted: bool,
    pub note: Option<TargetNote>,
    /// The pod of a StatefulSet whose place and claims this one would take.
    pub first_replica: Option<Text>,
    /// The pod's claims that will be created along with it.
    pub future_claims: Vec<Text>,
    /// The names of the containers that the pod has and its template lacks.
    pub injected: Vec<Text>,
    /// The error that its controller gets when it tries to create such a pod.
    pub creation_failure: Option<&'s str>,
    /// For a stored DaemonSet, its pod without what usher added to the template.
    pub(super) undone_template: Option<Pod>,
}

/// How the explained pod relates to its workload.
pub enum TargetNote {
    /// It is one of `pods`, of which `waiting` have no node. If any waits, it is one of those.
    SampleOf { workload: String, waiting: usize, pods: usize },
    /// Every pod has a node, and this one would come on top of them.
    OneMorePod,
    /// The workload cannot create it, and this pod that it did create has no node.
    AlsoPending(Text),
    /// The manifest asks for this many replicas.
    OneOfReplicas(u64),
}

impl<'s> Target<'s> {
    /// A pod that exists. One that has a node is tried as if it were to be scheduled again.
    pub fn pod(snapshot: &'s Snapshot, live: &'s SnapshotPod) -> Self {
        Self { admitted: true, ..Self::new("Pod", &live.name, ReportPod::live(snapshot, live)) }
    }

    /// A pod of the workload that has no node. If there is none, or the workload cannot create its
    /// pods, its next pod. If it has no template, any of its pods.
    pub fn workload(
        snapshot: &'s Snapshot,
        workload: &ClusterWorkload<'s>,
        today: &PolicySet,
    ) -> Option<Self> {
        let (pods, creation_failure) = (&workload.pods, workload.creation_failure(snapshot));
        let waiting: Vec<_> = pods.iter().filter(|pod| pod.node_name.is_empty()).collect();
        if let Some(controller) = workload.controller
            && (waiting.is_empty() || creation_failure.is_some())
        {
            let subject = ReportPod::next_of(workload, snapshot, today);
            let mut target = Self::next_pod(snapshot, controller, subject, !pods.is_empty());
            if creation_failure.is_some() {
                target.note = waiting.first().map(|pod| TargetNote::AlsoPending(pod.name.clone()));
            }
            return Some(Self { creation_failure, ..target });
        }
        let pod = Self::pod(snapshot, waiting.first().copied().or(pods.first())?);
        let workload = workload.to_string();
        let note = TargetNote::SampleOf { workload, waiting: waiting.len(), pods: pods.len() };
        Some(Self { note: Some(note), ..pod })
    }

    fn next_pod(
        snapshot: &'s Snapshot,
        controller: &Controller,
        subject: ReportPod<'s>,
        has_pods: bool,
    ) -> Self {
        let mut target = Self::new(controller.kind.name(), &controller.metadata.name, subject);
        let is_written =
            |name: &Text| controller.template.spec.all_containers().any(|c| c.name == name);
        let containers = target.subject.model.iter().flat_map(|pod| pod.spec.all_containers());
        target.injected =
            containers.map(|c| c.name.clone()).filter(|name| !is_written(name)).collect();
        match controller.kind {
            Kind::DaemonSet => {
                target.admitted = true;
                let undone = std::mem::replace(&mut target.subject.predicted, controller.predict());
                target.undone_template = Some(undone.pod);
            }
            Kind::StatefulSet => {
                let claims = controller.claim_templates.iter().map(Text::as_str);
                target.become_first_replica(snapshot, claims);
            }
            _ => target.note = has_pods.then_some(TargetNote::OneMorePod),
        }
        target
    }

    /// The pod of one template in a manifest, which must name its namespace.
    pub fn manifest(
        snapshot: &'s Snapshot,
        manifest: &Value,
        site: &PodSpecPath,
    ) -> Result<Self, InvalidField> {
        let mut manifest = manifest.clone();
        crate::manifest::undo(&mut manifest, site)?;
        let (manifest, predicted) = (&manifest, predict(&manifest, site)?);
        let text = |at| manifest.pointer(at).and_then(Value::as_str);
        let name = text("/metadata/name").or(text("/metadata/generateName")).unwrap_or("");
        let subject = ReportPod::template(snapshot, predicted);
        let mut target = Self::new(text("/kind").unwrap_or(""), name, subject);
        let counts = ["/spec/replicas", "/spec/parallelism", "/spec/jobTemplate/spec/parallelism"];
        let replicas = counts.iter().find_map(|at| manifest.pointer(at)?.as_u64());
        target.note = replicas.filter(|&replicas| replicas > 1).map(TargetNote::OneOfReplicas);
        if Kind::of(manifest) == Some(Kind::StatefulSet) {
            let templates = manifest
                .pointer("/spec/volumeClaimTemplates")
                .and_then(Value::as_array)
                .into_iter();
            let names = templates.flatten().filter_map(|t| t.pointer("/metadata/name")?.as_str());
            target.become_first_replica(snapshot, names);
        }
        Ok(target)
    }

    /// Sets aside the claims that are `expected` by namespace and name, and do not exist yet.
    pub fn expect_claims(&mut self, snapshot: &Snapshot, expected: impl Fn(&str, &str) -> bool) {
        let Pod { metadata, spec, .. } = &mut self.subject.predicted.pod;
        let is_future = |volume: &mut Volume| {
            volume.persistent_volume_claim.iter().any(|Claim { claim_name }| {
                expected(&metadata.namespace, claim_name)
                    && snapshot.claim(&metadata.namespace, claim_name).is_none()
            })
        };
        let future = spec.volumes.extract_if(.., is_future);
        self.future_claims
            .extend(future.filter_map(|volume| Some(volume.persistent_volume_claim?.claim_name)));
    }

    /// The namespace of the pod.
    pub fn namespace(&self) -> &str {
        &self.subject.pod().metadata.namespace
    }

    /// The node that the pod is bound to, if it exists and has one.
    pub fn node(&self) -> Option<&str> {
        self.subject.live.map(|pod| pod.node_name.as_str()).filter(|name| !name.is_empty())
    }

    /// Whether it stands for a DaemonSet's pods on all nodes.
    pub fn is_daemon_template(&self) -> bool {
        self.subject.predicted.daemon_template
    }

    /// What the engine needs to know besides the pod.
    pub(super) fn context(&self) -> Context<'_> {
        let from_daemon_set_controller =
            self.subject.live.is_some_and(|pod| pod.workload().is_daemon_set());
        Context { from_daemon_set_controller, ..self.subject.context() }
    }

    /// The pods that this one would replace.
    pub(super) fn without(&self) -> Without<'_> {
        let metadata = &self.subject.pod().metadata;
        match self.is_daemon_template() {
            true => Without::Workload(Workload::of(metadata)),
            false => Without::Pod(self.first_replica.as_ref().unwrap_or(&metadata.name)),
        }
    }

    fn new(kind: &str, name: &str, subject: ReportPod<'s>) -> Self {
        Self {
            kind: kind.to_owned(),
            name: name.to_owned(),
            site: None,
            subject,
            admitted: false,
            note: None,
            first_replica: None,
            future_claims: Vec::new(),
            injected: Vec::new(),
            creation_failure: None,
            undone_template: None,
        }
    }

    /// A StatefulSet deletes a pod before it replaces it, and gives each pod its own claims.
    fn become_first_replica<'t>(
        &mut self,
        snapshot: &Snapshot,
        claim_templates: impl Iterator<Item = &'t str>,
    ) {
        let pod = self.first_replica.insert(format!("{}-0", self.name).into());
        let (volumes, mut claims) = (&mut self.subject.predicted.pod.spec.volumes, Vec::new());
        for template in claim_templates {
            let claim_name = Text::from(format!("{template}-{pod}"));
            claims.push(claim_name.clone());
            volumes.retain(|volume| volume.name != template);
            let (name, persistent_volume_claim) = (template.into(), Some(Claim { claim_name }));
            volumes.push(Volume { name, persistent_volume_claim, ephemeral: None });
        }
        self.expect_claims(snapshot, |_, claim| claims.iter().any(|own| own == claim));
    }
}
