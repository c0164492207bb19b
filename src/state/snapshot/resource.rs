//! The kinds of object that a snapshot holds, and why one may be missing.

use std::fmt;

use crate::placement::Text;
use crate::workload::{Kind, group_of};

/// A kind of object that a snapshot holds. Each variant is named as its objects' `kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    Namespace,
    Node,
    Pod,
    /// A built-in kind that holds a pod template.
    Controller(Kind),
    PodDisruptionBudget,
    PersistentVolumeClaim,
    PersistentVolume,
    StorageClass,
    RuntimeClass,
    NodePool,
    /// Only Cluster Autoscaler's status is read, so this is not among [`Self::all`].
    ConfigMap,
    LimitRange,
    PriorityClass,
    DeviceClass,
    Event,
    MutatingWebhookConfiguration,
    ClusterUsherPolicy,
    UsherPolicy,
}

impl Resource {
    /// Every resource that a snapshot holds.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        let controllers = Kind::ALL.into_iter().filter(|&kind| kind != Kind::Pod);
        [Self::Namespace, Self::Node, Self::Pod]
            .into_iter()
            .chain(controllers.map(Self::Controller))
            .chain([
                Self::PodDisruptionBudget,
                Self::PersistentVolumeClaim,
                Self::PersistentVolume,
                Self::StorageClass,
                Self::RuntimeClass,
                Self::NodePool,
                Self::LimitRange,
                Self::PriorityClass,
                Self::DeviceClass,
                Self::Event,
                Self::MutatingWebhookConfiguration,
                Self::ClusterUsherPolicy,
                Self::UsherPolicy,
            ])
    }

    fn names(self) -> [&'static str; 3] {
        use crate::policy::API_VERSION as USHER;
        match self {
            Self::Namespace => ["Namespace", "v1", "namespaces"],
            Self::Node => ["Node", "v1", "nodes"],
            Self::Pod => Kind::Pod.names(),
            Self::Controller(kind) => kind.names(),
            Self::PodDisruptionBudget => {
                ["PodDisruptionBudget", "policy/v1", "poddisruptionbudgets"]
            }
            Self::PersistentVolumeClaim => {
                ["PersistentVolumeClaim", "v1", "persistentvolumeclaims"]
            }
            Self::PersistentVolume => ["PersistentVolume", "v1", "persistentvolumes"],
            Self::StorageClass => ["StorageClass", "storage.k8s.io/v1", "storageclasses"],
            Self::RuntimeClass => ["RuntimeClass", "node.k8s.io/v1", "runtimeclasses"],
            Self::NodePool => ["NodePool", "karpenter.sh/v1", "nodepools"],
            Self::ConfigMap => ["ConfigMap", "v1", "configmaps"],
            Self::LimitRange => ["LimitRange", "v1", "limitranges"],
            Self::PriorityClass => ["PriorityClass", "scheduling.k8s.io/v1", "priorityclasses"],
            Self::DeviceClass => ["DeviceClass", "resource.k8s.io/v1", "deviceclasses"],
            Self::Event => ["Event", "v1", "events"],
            Self::MutatingWebhookConfiguration => [
                "MutatingWebhookConfiguration",
                "admissionregistration.k8s.io/v1",
                "mutatingwebhookconfigurations",
            ],
            Self::ClusterUsherPolicy => ["ClusterUsherPolicy", USHER, "clusterusherpolicies"],
            Self::UsherPolicy => ["UsherPolicy", USHER, "usherpolicies"],
        }
    }

    /// The `kind` of its objects.
    pub fn kind(self) -> &'static str {
        self.names()[0]
    }

    /// The API version in which it is read.
    pub fn api_version(self) -> &'static str {
        self.names()[1]
    }

    /// Its name in API paths and for kubectl.
    pub fn plural(self) -> &'static str {
        self.names()[2]
    }

    /// Whether its objects are in namespaces.
    pub fn is_namespaced(self) -> bool {
        use Resource::{ClusterUsherPolicy, Namespace, Node, NodePool, PersistentVolume};
        let is_class = self.kind().ends_with("Class");
        !is_class
            && self != Self::MutatingWebhookConfiguration
            && !matches!(self, Namespace | Node | NodePool | PersistentVolume | ClusterUsherPolicy)
    }

    /// The resource of an object with this `apiVersion` and `kind`. The version does not matter.
    pub fn named(api_version: &str, kind: &str) -> Option<Self> {
        let group = match group_of(api_version) {
            // This group is a second view of the same events.
            "events.k8s.io" => "",
            group => group,
        };
        Self::all()
            .chain([Self::ConfigMap])
            .find(|known| known.kind() == kind && known.group() == group)
    }

    /// Its API group, which is empty for the core group.
    pub fn group(self) -> &'static str {
        group_of(self.api_version())
    }

    /// Whether it is one of usher's two kinds of policy.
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
