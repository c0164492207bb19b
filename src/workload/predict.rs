//! The pod that admission would see, worked out from its template.

use super::Kind;
use super::identity::{DEPLOYMENT_HASH, POD_INDEX_LABEL, POD_NAME_LABEL};
use crate::placement::{Effect, Metadata, OwnerReference, Placement, Pod, Text, Toleration};

/// Stands for a hash or uid that only the controller knows.
const GENERATED: &str = "generated";
/// Stands for the number that a CronJob gives a run.
const RUN: &str = "00000000";

const DAEMON_CONDITIONS: [&str; 4] = [
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/unschedulable",
];

/// A pod as its controller and the API server would complete it.
#[derive(Clone, Debug)]
pub struct Predicted {
    pub pod: Pod,
    /// The tolerations that the template itself has; those of the pod go on past them.
    written: Vec<Toleration>,
    /// Whether this is a DaemonSet's template, from which its controller picks nodes.
    pub daemon_template: bool,
}

impl Predicted {
    /// From the group, kind and metadata of a workload, and its template.
    pub fn new(group: &str, kind: &str, owner: &Metadata, mut pod: Pod) -> Self {
        let built_in = Kind::named(group, kind);
        if built_in != Some(Kind::Pod) {
            adopt(&mut pod.metadata, built_in, group, kind, owner);
        }
        if pod.spec.service_account_name.is_empty() {
            pod.spec.service_account_name = Text::const_new("default");
        }
        let written = pod.spec.placement.tolerations.clone();
        let daemon_template = built_in == Some(Kind::DaemonSet);
        if daemon_template {
            add_daemon_tolerations(&mut pod.spec.placement.tolerations, pod.spec.host_network);
        }
        let tolerations = &mut pod.spec.placement.tolerations;
        for key in Toleration::DEFAULT_KEYS {
            if !tolerations.iter().any(|toleration| toleration.concerns(key, &Effect::NoExecute)) {
                tolerations.push(Toleration::exists(
                    key,
                    Effect::NoExecute,
                    Some(Toleration::DEFAULT_SECONDS),
                ));
            }
        }
        Self { pod, written, daemon_template }
    }

    /// What the template must say for its pods to come out as `placed`.
    ///
    /// The tolerations that are added later anyway stay out of it, unless their seconds changed or
    /// a new toleration would hide them: the first match decides eviction.
    pub fn to_write(&self, placed: &Placement) -> Placement {
        let predicted = &self.pod.spec.placement.tolerations;
        // A decision appends tolerations, changes their seconds, and may remove one.
        let (mut kept, mut added) = (Vec::new(), placed.tolerations.as_slice());
        for (at, before) in predicted.iter().enumerate() {
            if let [now, rest @ ..] = added
                && now.is_same_but_for_seconds(before)
            {
                kept.push((at, now, before));
                added = rest;
            }
        }
        let hidden = |t: &Toleration| {
            t.effect == Effect::NoExecute && added.iter().any(|a| a.concerns(&t.key, &t.effect))
        };
        let mut tolerations = Vec::new();
        for (at, now, before) in kept {
            match self.written.get(at) {
                Some(written) => {
                    tolerations.push(if now == before { written } else { now }.clone())
                }
                None if now != before || hidden(now) => tolerations.push(now.clone()),
                None => {}
            }
        }
        tolerations.extend_from_slice(added);
        Placement { tolerations, ..placed.clone() }
    }
}

/// Gives a template the name, owner and labels that its controller would.
fn adopt(pod: &mut Metadata, built_in: Option<Kind>, group: &str, kind: &str, owner: &Metadata) {
    let name = if owner.name.is_empty() { &owner.generate_name } else { &owner.name };
    let (kind, name) = match built_in {
        Some(Kind::Deployment) => ("ReplicaSet", Text::from(format!("{name}-{GENERATED}"))),
        Some(Kind::CronJob) => ("Job", format!("{name}-{RUN}").into()),
        _ => (kind, name.clone()),
    };
    let first_pod = format!("{name}-0");
    let labels: &[(&str, &str)] = match built_in {
        Some(Kind::Deployment) => &[(DEPLOYMENT_HASH, GENERATED)],
        Some(Kind::DaemonSet) => {
            &[("controller-revision-hash", GENERATED), ("pod-template-generation", "1")]
        }
        Some(Kind::StatefulSet) => &[
            ("controller-revision-hash", GENERATED),
            (POD_NAME_LABEL, &first_pod),
            (POD_INDEX_LABEL, "0"),
        ],
        Some(Kind::Job | Kind::CronJob) => &[
            ("batch.kubernetes.io/job-name", &name),
            ("batch.kubernetes.io/controller-uid", GENERATED),
            ("job-name", &name),
            ("controller-uid", GENERATED),
        ],
        _ => &[],
    };
    for (key, value) in labels {
        pod.labels.insert((*key).into(), (*value).into());
    }
    pod.namespace.clone_from(&owner.namespace);
    (pod.name, pod.generate_name) = Default::default();
    pod.owner_references.clear();
    if built_in == Some(Kind::PodTemplate) {
        // Whatever launches it is unknown, so it counts as a bare pod.
        pod.name = name;
    } else {
        pod.generate_name = format!("{name}-").into();
        pod.owner_references.push(OwnerReference {
            api_version: format!("{group}/v1").trim_start_matches('/').into(),
            kind: kind.into(),
            name,
            controller: true,
        });
    }
}

/// The DaemonSet controller replaces a toleration that differs from its own only in seconds.
fn add_daemon_tolerations(tolerations: &mut Vec<Toleration>, host_network: bool) {
    let network = host_network.then_some("node.kubernetes.io/network-unavailable");
    let evictions = Toleration::DEFAULT_KEYS.map(|key| (key, Effect::NoExecute));
    let conditions =
        DAEMON_CONDITIONS.into_iter().chain(network).map(|key| (key, Effect::NoSchedule));
    for (key, effect) in evictions.into_iter().chain(conditions) {
        let wanted = Toleration::exists(key, effect, None);
        let mut found = false;
        for own in tolerations.iter_mut().filter(|own| own.is_same_but_for_seconds(&wanted)) {
            own.toleration_seconds = None;
            found = true;
        }
        if !found {
            tolerations.push(wanted);
        }
    }
}
