//! Which workload a pod belongs to, and which pods are its siblings.

use std::fmt;

use super::kind::Kind;
use crate::placement::change::Digest;
use crate::placement::{Labels, Metadata, OwnerReference};

/// The label that tells the revisions of a Deployment's pods apart.
pub const DEPLOYMENT_HASH: &str = "pod-template-hash";

/// The label with the number of a StatefulSet's pod.
pub const POD_INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";

/// The label with the name of a StatefulSet's pod.
pub const POD_NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const ROLLOUT_HASH: &str = "rollouts-pod-template-hash";

/// Labels that controllers add, which differ between a workload's pods, revisions or runs.
const CONTROLLER_LABELS: [&str; 11] = [
    DEPLOYMENT_HASH,
    ROLLOUT_HASH,
    "controller-revision-hash",
    "pod-template-generation",
    POD_NAME_LABEL,
    POD_INDEX_LABEL,
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "batch.kubernetes.io/controller-uid",
    "job-name",
    "controller-uid",
];

/// Whether a controller adds this label to its pods, so that their template lacks it.
pub fn is_controller_label(key: &str) -> bool {
    CONTROLLER_LABELS.contains(&key)
}

/// What a person would call the pod's owner. It is the same for every replica, revision and run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Workload<'a> {
    pub kind: &'a str,
    pub name: &'a str,
}

impl<'a> Workload<'a> {
    /// The kind of a pod that has no controller.
    pub const BARE: &'static str = "None";

    /// The workload of the pod with this metadata.
    pub fn of(pod: &'a Metadata) -> Self {
        let Some(owner) = pod.controller() else {
            // `/mutate` is called before a name is generated, and `/validate` after.
            let name = if pod.generate_name.is_empty() { &pod.name } else { &pod.generate_name };
            return Self { kind: Self::BARE, name };
        };
        let owner = Self { kind: &owner.kind, name: &owner.name };
        match owner.kind {
            "ReplicaSet" => [(DEPLOYMENT_HASH, "Deployment"), (ROLLOUT_HASH, "Rollout")]
                .into_iter()
                .find_map(|(label, kind)| {
                    let name =
                        owner.name.strip_suffix(pod.labels.value(label)?)?.strip_suffix('-')?;
                    Some(Self { kind, name })
                })
                .unwrap_or(owner),
            "Job" => match owner.name.rsplit_once('-') {
                Some((name, run)) if run.len() >= 8 && run.bytes().all(|b| b.is_ascii_digit()) => {
                    Self { name, ..owner }
                }
                _ => owner,
            },
            _ => owner,
        }
    }

    /// Whether the pod has no controller.
    pub fn is_bare(&self) -> bool {
        self.kind == Self::BARE
    }

    /// Whether the pod's controller is a DaemonSet.
    pub fn is_daemon_set(&self) -> bool {
        self.kind == "DaemonSet"
    }
}

impl fmt::Display for Workload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", if self.is_bare() { "Pod" } else { self.kind }, self.name)
    }
}

/// The label that usher gives an operator's pod when nothing else selects its siblings.
pub const WORKLOAD_LABEL: &str = "placement.usher/workload";

/// The labels that select the pod's siblings. A bare pod has none, and nor has a built-in workload's
/// pod that has only its controller's labels. They may include [`WORKLOAD_LABEL`], which the pod
/// must then be given.
pub fn sibling_labels(pod: &Metadata) -> Option<Labels> {
    const APPLICATION: [&str; 2] = ["app", "app.kubernetes.io/instance"];
    const PART: [&str; 2] = ["app.kubernetes.io/name", "app.kubernetes.io/component"];
    let owner = pod.controller()?;
    let mut labels = pod.labels.clone();
    if has_one_template(owner) {
        labels.retain(|key, _| !CONTROLLER_LABELS.contains(&key.as_str()));
    } else if APPLICATION.iter().any(|key| labels.contains_key(key)) {
        // Operators give each pod labels of its own, and some give each its own owner.
        labels.retain(|key, _| APPLICATION.iter().chain(&PART).any(|known| known == key));
    } else {
        let hash = || Digest::of(&(&owner.kind, &owner.name)).text();
        let value = labels.get(WORKLOAD_LABEL).cloned().unwrap_or_else(hash);
        labels = Labels::from_iter([(WORKLOAD_LABEL, value)]);
    }
    (!labels.is_empty()).then_some(labels)
}

/// Whether this controller is known to give all its pods the labels of one template.
fn has_one_template(owner: &OwnerReference) -> bool {
    let group = owner.api_version.rsplit_once('/').map_or("", |(group, _)| group);
    // The API server refuses an owner with no apiVersion, so only a hand-written pod has one.
    let groups: &[&str] =
        if owner.api_version.is_empty() { &["", "apps", "batch"] } else { &[group] };
    groups.iter().any(|group| Kind::named(group, &owner.kind).is_some_and(|it| it != Kind::Pod))
        || (group, owner.kind.as_str()) == ("argoproj.io", "Rollout")
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_workload_is_named_as_its_author_named_it() {
        for (kind, name, labels, expected) in [
            ("ReplicaSet", "web-58c5", json!({"pod-template-hash": "58c5"}), "Deployment/web"),
            (
                "ReplicaSet",
                "web-58c5",
                json!({"rollouts-pod-template-hash": "58c5"}),
                "Rollout/web",
            ),
            ("ReplicaSet", "web-58c5", json!({"pod-template-hash": "c5"}), "ReplicaSet/web-58c5"),
            ("Job", "report-29000000", json!({}), "Job/report"),
            ("Job", "report-2900000", json!({}), "Job/report-2900000"),
            ("CASDeployment", "default", json!({}), "CASDeployment/default"),
        ] {
            let owners = json!([{"kind": "Other", "name": "x"}, {"kind": kind, "name": name, "controller": true}]);
            let pod = from_value(json!({"labels": labels, "ownerReferences": owners})).unwrap();
            assert_eq!(Workload::of(&pod).to_string(), expected);
        }
        let bare = from_value(json!({"name": "run-x7k2p", "generateName": "run-"})).unwrap();
        assert_eq!(Workload::of(&bare), Workload { kind: "None", name: "run-" });
    }
}
