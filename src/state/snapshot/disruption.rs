//! What limits the disruption of a workload: its update strategy, and PodDisruptionBudgets.

use serde::Deserialize;
use serde_json::Value;

use super::SnapshotPod;
use super::lenient::{lenient, or_default_namespace};
use crate::placement::{LabelSelector, Text};
use crate::state::shell::Shell;
use crate::workload::Kind;

/// How a controller replaces its pods when its template changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpdateStrategy {
    /// It replaces them all, a few at a time.
    RollingUpdate(RollingUpdate),
    /// It stops them all, and then starts the new ones.
    Recreate,
    /// It replaces only those that someone deletes. So do all kinds that have no rollouts.
    OnDelete,
    /// It is a StatefulSet that replaces only the pods from this ordinal up.
    Partition(i64),
    /// It is a Deployment that replaces none until it is resumed.
    Paused,
}

/// The limits of a rolling update, with Kubernetes' defaults filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RollingUpdate {
    max_unavailable: IntOrPercent,
    max_surge: IntOrPercent,
    /// Whether a percentage for `maxUnavailable` is rounded down, as only a Deployment's is.
    rounds_down: bool,
}

impl RollingUpdate {
    /// How many of `replicas` pods it may stop before their replacements are ready.
    pub fn max_unavailable(self, replicas: usize) -> usize {
        let hundredths = |limit| match limit {
            IntOrPercent::Int(pods) => usize::saturating_mul(pods, 100),
            IntOrPercent::Percent(percent) => replicas.saturating_mul(percent),
        };
        let share = hundredths(self.max_unavailable);
        let pods = if self.rounds_down { share / 100 } else { share.div_ceil(100) };
        // A controller that may add no pod has to stop one.
        pods.max(usize::from(hundredths(self.max_surge) == 0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
enum IntOrPercent {
    Int(usize),
    Percent(usize),
}

impl TryFrom<Value> for IntOrPercent {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let percent = value.as_str().and_then(|text| text.strip_suffix('%')?.parse().ok());
        (usize::deserialize(&value).ok().map(Self::Int).or(percent.map(Self::Percent)))
            .ok_or("maxUnavailable and maxSurge must each be a whole number or a percentage")
    }
}

lenient! {
    /// A Deployment's `strategy`, or the `updateStrategy` of a StatefulSet or DaemonSet.
    pub(super) struct StrategyFields {
        r#type: Option<Text>,
        rolling_update: RollingUpdateFields,
    }

    struct RollingUpdateFields {
        partition: Option<i64>,
        max_unavailable: Option<IntOrPercent>,
        max_surge: Option<IntOrPercent>,
    }
}

impl StrategyFields {
    /// The strategy that these fields mean in an object of this kind.
    pub(super) fn resolve(&self, kind: Kind) -> UpdateStrategy {
        let RollingUpdateFields { partition, max_unavailable, max_surge } = self.rolling_update;
        let (unavailable, surge) = match (kind, self.r#type.as_deref(), partition) {
            (_, Some("Recreate"), _) => return UpdateStrategy::Recreate,
            (_, Some("OnDelete"), _) => return UpdateStrategy::OnDelete,
            (_, _, Some(first @ 1..)) => return UpdateStrategy::Partition(first),
            (Kind::Deployment, ..) => (IntOrPercent::Percent(25), IntOrPercent::Percent(25)),
            (Kind::StatefulSet | Kind::DaemonSet, ..) => {
                (IntOrPercent::Int(1), IntOrPercent::Int(0))
            }
            _ => return UpdateStrategy::OnDelete,
        };
        UpdateStrategy::RollingUpdate(RollingUpdate {
            max_unavailable: max_unavailable.unwrap_or(unavailable),
            max_surge: max_surge.unwrap_or(surge),
            rounds_down: kind == Kind::Deployment,
        })
    }
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "BudgetObject")]
pub struct DisruptionBudget {
    pub namespace: Text,
    pub name: Text,
    /// The pods that it covers. With no selector it covers none, and with an empty one, all.
    pub selector: Option<LabelSelector>,
    /// How many of those pods may stop now. As in the Eviction API, none may while the budget's
    /// status is out of date.
    pub disruptions_allowed: usize,
    /// How many of those pods must stay Ready.
    pub desired_healthy: usize,
}

impl DisruptionBudget {
    /// Its namespace and name.
    pub fn key(&self) -> (&str, &str) {
        (&self.namespace, &self.name)
    }

    /// Whether it covers this pod of its namespace.
    pub fn covers(&self, pod: &SnapshotPod) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
    }
}

type BudgetObject = Shell<BudgetMetadata, BudgetSpec, BudgetStatus>;

lenient! {
    struct BudgetMetadata {
        namespace: Text,
        name: Text,
        generation: Option<i64>,
    }

    struct BudgetSpec {
        selector: Option<LabelSelector>,
    }

    struct BudgetStatus {
        observed_generation: Option<i64>,
        disruptions_allowed: Option<usize>,
        desired_healthy: usize,
    }
}

impl From<BudgetObject> for DisruptionBudget {
    fn from(Shell { metadata, spec, status }: BudgetObject) -> Self {
        let is_current = status.observed_generation >= metadata.generation;
        Self {
            namespace: or_default_namespace(metadata.namespace),
            name: metadata.name,
            selector: spec.selector,
            disruptions_allowed: status.disruptions_allowed.filter(|_| is_current).unwrap_or(0),
            desired_healthy: status.desired_healthy,
        }
    }
}
