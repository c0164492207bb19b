//! The objects that hold the fields of the table, and that a pod may lack.

use crate::placement::{Affinity, NodeAffinity, Pod, PodAffinity};

/// An object on the way from a pod to one of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Parent {
    Metadata,
    Spec,
    Affinity,
    NodeAffinity,
    Required,
    PodAffinity,
    PodAntiAffinity,
}

impl Parent {
    /// Each comes after the one that holds it.
    pub const ALL: [Self; 7] = [
        Self::Metadata,
        Self::Spec,
        Self::Affinity,
        Self::NodeAffinity,
        Self::Required,
        Self::PodAffinity,
        Self::PodAntiAffinity,
    ];

    /// Those that are valid when empty, each before the one that holds it.
    pub const OPTIONAL: [Self; 4] =
        [Self::NodeAffinity, Self::PodAffinity, Self::PodAntiAffinity, Self::Affinity];

    /// Its JSON pointer from the pod's spec, or from its metadata.
    pub fn pointer(self) -> &'static str {
        match self {
            Self::Metadata | Self::Spec => "",
            Self::Affinity => "/affinity",
            Self::NodeAffinity => "/affinity/nodeAffinity",
            Self::Required => {
                "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution"
            }
            Self::PodAffinity => "/affinity/podAffinity",
            Self::PodAntiAffinity => "/affinity/podAntiAffinity",
        }
    }

    /// The object that holds it, unless that is the pod.
    pub fn holder(self) -> Option<Self> {
        match self {
            Self::Metadata | Self::Spec => None,
            Self::Affinity => Some(Self::Spec),
            Self::Required => Some(Self::NodeAffinity),
            Self::NodeAffinity | Self::PodAffinity | Self::PodAntiAffinity => Some(Self::Affinity),
        }
    }

    /// Whether it holds nothing, or `None` if the pod lacks it.
    pub fn is_empty_in(self, pod: &Pod) -> Option<bool> {
        let placement = &pod.spec.placement;
        match self {
            Self::Metadata => pod.metadata.written.then_some(false),
            Self::Spec => pod.spec.written.then_some(false),
            Self::Affinity => placement.affinity.as_deref().map(|it| *it == Affinity::default()),
            Self::NodeAffinity => {
                placement.node_affinity().map(|it| *it == NodeAffinity::default())
            }
            Self::Required => placement.required().map(|_| false),
            Self::PodAffinity => placement.pod_affinity().map(|it| *it == PodAffinity::default()),
            Self::PodAntiAffinity => {
                placement.pod_anti_affinity().map(|it| *it == PodAffinity::default())
            }
        }
    }

    pub fn is_in(self, pod: &Pod) -> bool {
        self.is_empty_in(pod).is_some()
    }

    /// Makes one of the [`Self::OPTIONAL`] objects empty, or removes it.
    pub fn clear(self, pod: &mut Pod, is_kept: bool) {
        let placement = &mut pod.spec.placement;
        if self == Self::Affinity || (placement.affinity.is_none() && !is_kept) {
            placement.affinity = is_kept.then(Box::default);
            return;
        }
        let affinity = placement.affinity.get_or_insert_default();
        match self {
            Self::NodeAffinity => affinity.node_affinity = is_kept.then(Default::default),
            Self::PodAffinity => affinity.pod_affinity = is_kept.then(Default::default),
            Self::PodAntiAffinity => affinity.pod_anti_affinity = is_kept.then(Default::default),
            Self::Metadata | Self::Spec | Self::Affinity | Self::Required => {}
        }
    }
}
