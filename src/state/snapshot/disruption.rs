//! What limits the disruption of a workload: its update strategy, and PodDisruptionBudgets.

use serde::Deserialize;
use serde_json::Value;

use crate::placement::wire::or_default;
use crate::placement::{LabelSelector, Text};
use crate::state::shell::Shell;
use crate::workload::Kind;

/// How a controller replaces its pods when its template changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpdateStrategy {
    /// It replaces them all, and stops at most this many before their replacements are ready.
    RollingUpdate { max_unavailable: usize },
    /// It stops them all, and then starts the new ones.
    Recreate,
    /// It replaces only those that someone deletes. So do all kinds that have no rollouts.
    OnDelete,
    /// It is a StatefulSet that replaces only the pods from this ordinal up.
    Partition(i64),
    /// It is a Deployment that replaces none until it is resumed.
    Paused,
}

impl UpdateStrategy {
    pub fn rolls(self) -> bool {
        matches!(self, Self::RollingUpdate { .. } | Self::Recreate)
    }
}

/// A Deployment's `strategy`, or the `updateStrategy` of a StatefulSet or DaemonSet.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct StrategyFields {
    r#type: Option<Text>,
    #[serde(deserialize_with = "or_default")]
    rolling_update: RollingUpdate,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RollingUpdate {
    partition: Option<i64>,
    max_unavailable: Option<Value>,
    max_surge: Option<Value>,
}

impl StrategyFields {
    /// Applies Kubernetes' defaults and rounding for a controller that wants `replicas` pods.
    pub(super) fn resolve(&self, kind: Kind, replicas: usize) -> UpdateStrategy {
        let RollingUpdate { partition, max_unavailable, max_surge } = &self.rolling_update;
        // The result is in hundredths of a pod. A malformed value is taken to mean every pod.
        let share = |value: &Option<Value>, default: usize| {
            let Some(value) = value else { return default };
            let percent = value.as_str().and_then(|text| text.strip_suffix('%')?.parse().ok());
            match value.as_u64().and_then(|pods| usize::try_from(pods).ok()) {
                Some(pods) => pods.saturating_mul(100),
                None => replicas.saturating_mul(percent.unwrap_or(100)),
            }
        };
        let (unavailable, surge) = match (kind, self.r#type.as_deref(), *partition) {
            (_, Some("Recreate"), _) => return UpdateStrategy::Recreate,
            (_, Some("OnDelete"), _) => return UpdateStrategy::OnDelete,
            (_, _, Some(first @ 1..)) => return UpdateStrategy::Partition(first),
            (Kind::Deployment, ..) => {
                let quarter = replicas.saturating_mul(25);
                (share(max_unavailable, quarter) / 100, share(max_surge, quarter))
            }
            (Kind::DaemonSet, ..) => {
                (share(max_unavailable, 100).div_ceil(100), share(max_surge, 0))
            }
            (Kind::StatefulSet, ..) => (share(max_unavailable, 100).div_ceil(100), 0),
            _ => return UpdateStrategy::OnDelete,
        };
        // A controller that may add no pod has to stop one.
        UpdateStrategy::RollingUpdate { max_unavailable: unavailable.max(usize::from(surge == 0)) }
    }
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Shell<Metadata, Spec, Status>")]
pub struct DisruptionBudget {
    pub namespace: Text,
    pub name: Text,
    /// The pods that it covers. With no selector it covers none, and with an empty one, all.
    pub selector: Option<LabelSelector>,
    /// How many of those pods may stop now. As in the Eviction API, none may while the budget's
    /// status is out of date.
    pub disruptions_allowed: usize,
}

impl DisruptionBudget {
    /// Its namespace and name.
    pub fn key(&self) -> (&str, &str) {
        (&self.namespace, &self.name)
    }
}

#[derive(Default, Deserialize)]
struct Metadata {
    namespace: Option<Text>,
    name: Option<Text>,
    generation: Option<i64>,
}

#[derive(Default, Deserialize)]
struct Spec {
    selector: Option<LabelSelector>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    observed_generation: Option<i64>,
    disruptions_allowed: Option<usize>,
}

impl From<Shell<Metadata, Spec, Status>> for DisruptionBudget {
    fn from(Shell { metadata, spec, status }: Shell<Metadata, Spec, Status>) -> Self {
        let is_current = status.observed_generation >= metadata.generation;
        Self {
            namespace: super::builder::or_default_namespace(metadata.namespace.unwrap_or_default()),
            name: metadata.name.unwrap_or_default(),
            selector: spec.selector,
            disruptions_allowed: status.disruptions_allowed.filter(|_| is_current).unwrap_or(0),
        }
    }
}
