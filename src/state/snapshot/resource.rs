//! The kinds of object that a snapshot holds, and why one may be missing.

use std::fmt;

use crate::placement::Text;
use crate::workload::{Kind, group_of};

macro_rules! resources {
    ($($kind:ident $api_version:literal $plural:literal $namespaced:literal,)+) => {
        /// Each is named as its objects' `kind`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Resource {
            $($kind,)+
        }

        impl Resource {
            pub const ALL: &[Self] = &[$(Self::$kind,)+];

            pub fn kind(self) -> &'static str {
                match self { $(Self::$kind => stringify!($kind),)+ }
            }

            pub fn api_version(self) -> &'static str {
                match self { $(Self::$kind => $api_version,)+ }
            }

            pub fn plural(self) -> &'static str {
                match self { $(Self::$kind => $plural,)+ }
            }

            pub fn is_namespaced(self) -> bool {
                match self { $(Self::$kind => $namespaced,)+ }
            }
        }
    };
}

resources! {
    Namespace "v1" "namespaces" false,
    Node "v1" "nodes" false,
    Pod "v1" "pods" true,
    Deployment "apps/v1" "deployments" true,
    StatefulSet "apps/v1" "statefulsets" true,
    DaemonSet "apps/v1" "daemonsets" true,
    ReplicaSet "apps/v1" "replicasets" true,
    Job "batch/v1" "jobs" true,
    CronJob "batch/v1" "cronjobs" true,
    ReplicationController "v1" "replicationcontrollers" true,
    PodTemplate "v1" "podtemplates" true,
    PodDisruptionBudget "policy/v1" "poddisruptionbudgets" true,
    PersistentVolumeClaim "v1" "persistentvolumeclaims" true,
    PersistentVolume "v1" "persistentvolumes" false,
    StorageClass "storage.k8s.io/v1" "storageclasses" false,
    RuntimeClass "node.k8s.io/v1" "runtimeclasses" false,
    Event "v1" "events" true,
    ClusterUsherPolicy "placement.usher/v1alpha1" "clusterusherpolicies" false,
    UsherPolicy "placement.usher/v1alpha1" "usherpolicies" true,
}

impl Resource {
    /// The same kind in another API group is another resource.
    pub fn named(api_version: &str, kind: &str) -> Option<Self> {
        let group = match group_of(api_version) {
            // A second view of the same events.
            "events.k8s.io" => "",
            group => group,
        };
        Self::ALL.iter().copied().find(|known| known.kind() == kind && known.group() == group)
    }

    pub fn group(self) -> &'static str {
        group_of(self.api_version())
    }

    /// Set for pods, and for all that hold a pod template.
    pub fn workload_kind(self) -> Option<Kind> {
        Kind::named(self.group(), self.kind())
    }

    pub fn is_policy(self) -> bool {
        matches!(self, Self::ClusterUsherPolicy | Self::UsherPolicy)
    }
}

/// As `kubectl get` takes it.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.plural())
    }
}

/// Why a resource was not read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// The file holds none, though the cluster may.
    NotInFile,
    /// The user may not list it.
    Forbidden,
    /// The user may read it in this namespace, but not in all.
    OnlyIn(Text),
}

/// The start of a sentence, which the names of resources end.
impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotInFile => f.write_str("the snapshot has no"),
            Self::Forbidden => f.write_str("you may not list"),
            Self::OnlyIn(namespace) => write!(f, "outside namespace {namespace} you may not list"),
        }
    }
}
