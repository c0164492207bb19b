//! The built-in kinds that have pods.

use serde_json::Value;

/// A kind that Kubernetes itself makes pods from, or a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Pod,
    PodTemplate,
    ReplicationController,
    ReplicaSet,
    Deployment,
    StatefulSet,
    DaemonSet,
    Job,
    CronJob,
}

impl Kind {
    /// The same name in another API group is another kind.
    pub fn named(group: &str, kind: &str) -> Option<Self> {
        Some(match (group, kind) {
            ("", "Pod") => Self::Pod,
            ("", "PodTemplate") => Self::PodTemplate,
            ("", "ReplicationController") => Self::ReplicationController,
            ("apps" | "extensions", "ReplicaSet") => Self::ReplicaSet,
            ("apps" | "extensions", "Deployment") => Self::Deployment,
            ("apps" | "extensions", "DaemonSet") => Self::DaemonSet,
            ("apps", "StatefulSet") => Self::StatefulSet,
            ("batch", "Job") => Self::Job,
            ("batch", "CronJob") => Self::CronJob,
            _ => return None,
        })
    }

    /// The kind of this object, if it is a built-in one that has pods.
    pub fn of(manifest: &Value) -> Option<Self> {
        let (group, kind) = group_and_kind(manifest)?;
        Self::named(group, kind)
    }

    /// The keys that lead from the manifest to its pod template.
    pub fn template_path(self) -> &'static [&'static str] {
        match self {
            Self::Pod => &[],
            Self::PodTemplate => &["template"],
            Self::CronJob => &["spec", "jobTemplate", "spec", "template"],
            _ => &["spec", "template"],
        }
    }
}

/// An object's API group, without the version, and its kind.
pub fn group_and_kind(manifest: &Value) -> Option<(&str, &str)> {
    Some((group_of(manifest.get("apiVersion")?.as_str()?), manifest.get("kind")?.as_str()?))
}

/// The API group of an `apiVersion`. The core group is the empty string.
pub fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}
