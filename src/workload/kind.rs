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
    /// Every kind, with the pod first.
    pub const ALL: [Self; 9] = [
        Self::Pod,
        Self::Deployment,
        Self::StatefulSet,
        Self::DaemonSet,
        Self::ReplicaSet,
        Self::Job,
        Self::CronJob,
        Self::ReplicationController,
        Self::PodTemplate,
    ];

    /// Its name, its API version and its plural.
    pub fn names(self) -> [&'static str; 3] {
        match self {
            Self::Pod => ["Pod", "v1", "pods"],
            Self::PodTemplate => ["PodTemplate", "v1", "podtemplates"],
            Self::ReplicationController => {
                ["ReplicationController", "v1", "replicationcontrollers"]
            }
            Self::ReplicaSet => ["ReplicaSet", "apps/v1", "replicasets"],
            Self::Deployment => ["Deployment", "apps/v1", "deployments"],
            Self::StatefulSet => ["StatefulSet", "apps/v1", "statefulsets"],
            Self::DaemonSet => ["DaemonSet", "apps/v1", "daemonsets"],
            Self::Job => ["Job", "batch/v1", "jobs"],
            Self::CronJob => ["CronJob", "batch/v1", "cronjobs"],
        }
    }

    /// The `kind` of its objects.
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// Its API group, which is empty for the core group.
    pub fn group(self) -> &'static str {
        group_of(self.names()[1])
    }

    /// The same name in another API group is another kind.
    pub fn named(group: &str, kind: &str) -> Option<Self> {
        let found = Self::ALL.into_iter().find(|known| known.name() == kind)?;
        let was_extension = matches!(found, Self::ReplicaSet | Self::Deployment | Self::DaemonSet);
        (group == found.group() || group == "extensions" && was_extension).then_some(found)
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
