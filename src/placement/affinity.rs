//! Node affinity, pod affinity and topology spread, as a pod spec writes them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wire::{list, open_enum, or_default};
use super::{LabelSelector, NodeSelector, NodeSelectorTerm, Text};

/// The field that holds the required terms, in every sort of affinity.
pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
/// The field that holds the preferred terms, in every sort of affinity.
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// Which nodes a pod needs or likes, and which pods it wants near or far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    /// Rules about nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_affinity: Option<NodeAffinity>,
    /// Pods to be near.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_affinity: Option<PodAffinity>,
    /// Pods to stay away from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_anti_affinity: Option<PodAffinity>,
}

/// The nodes that a pod requires or prefers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct NodeAffinity {
    /// The nodes that the pod may run on.
    #[serde(
        rename = "requiredDuringSchedulingIgnoredDuringExecution",
        skip_serializing_if = "Option::is_none"
    )]
    pub required: Option<NodeSelector>,
    /// The nodes that the scheduler tries first.
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub preferred: Vec<PreferredSchedulingTerm>,
}

/// Nodes that the scheduler favours.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct PreferredSchedulingTerm {
    /// How much it counts, from 1 to 100.
    #[serde(deserialize_with = "or_default")]
    pub weight: i64,
    /// The favoured nodes.
    #[serde(deserialize_with = "or_default")]
    pub preference: NodeSelectorTerm,
}

/// Pod affinity or anti-affinity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct PodAffinity {
    /// Terms that must all hold.
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<PodAffinityTerm>,
    /// Terms that the scheduler tries to meet.
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub preferred: Vec<WeightedPodAffinityTerm>,
}

impl PodAffinity {
    /// Required and preferred alike.
    pub fn terms(&self) -> impl Iterator<Item = &PodAffinityTerm> {
        self.required
            .iter()
            .chain(self.preferred.iter().map(|weighted| &weighted.pod_affinity_term))
    }
}

/// A pod affinity term that the scheduler tries to meet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WeightedPodAffinityTerm {
    /// How much it counts, from 1 to 100.
    #[serde(deserialize_with = "or_default")]
    pub weight: i64,
    /// The term.
    #[serde(deserialize_with = "or_default")]
    pub pod_affinity_term: PodAffinityTerm,
}

/// Some pods, and what counts as near them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PodAffinityTerm {
    /// The pods meant. A policy that leaves it out means the pod's siblings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
    /// The namespaces of those pods. With no namespaceSelector either, the pod's own.
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub namespaces: Vec<Text>,
    /// The node label whose equal values count as near.
    #[serde(deserialize_with = "or_default")]
    #[schemars(with = "String")]
    pub topology_key: Text,
    /// More namespaces, by their labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace_selector: Option<LabelSelector>,
    /// Labels whose values those pods must share with this one.
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub match_label_keys: Vec<Text>,
    /// Labels whose values those pods must not share with this one.
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub mismatch_label_keys: Vec<Text>,
}

open_enum! {
    /// Whether a spread constraint is a rule or a wish.
    WhenUnsatisfiable { DoNotSchedule, ScheduleAnyway }
}

open_enum! {
    /// Whether nodes that the pod cannot use are left out when domains are counted.
    InclusionPolicy { Honor, Ignore }
}

/// Spreads pods evenly over the values of a node label.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TopologySpreadConstraint {
    /// The most by which two domains' pod counts may differ.
    #[serde(deserialize_with = "or_default")]
    pub max_skew: i64,
    /// The node label whose values are the domains.
    #[serde(deserialize_with = "or_default")]
    #[schemars(with = "String")]
    pub topology_key: Text,
    /// DoNotSchedule or ScheduleAnyway.
    pub when_unsatisfiable: WhenUnsatisfiable,
    /// The pods counted. A policy that leaves it out means the pod's siblings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
    /// With fewer domains than this, the emptiest counts as holding no pods. Needs DoNotSchedule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_domains: Option<i64>,
    /// Honor (the default) counts only nodes that meet the pod's selector and node affinity.
    #[serde(skip_serializing_if = "InclusionPolicy::is_unset")]
    pub node_affinity_policy: InclusionPolicy,
    /// Honor counts only nodes whose taints the pod tolerates. The default is Ignore.
    #[serde(skip_serializing_if = "InclusionPolicy::is_unset")]
    pub node_taints_policy: InclusionPolicy,
    /// Labels whose values the counted pods must share with this one.
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub match_label_keys: Vec<Text>,
}
