//! A policy as users write it. The parser, the CRDs and the editors' schema all come from these
//! types, and their doc comments are what `kubectl explain` shows.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Attributes, shape};
use crate::placement::{LabelSelector, Labels, Placement};

/// Which of the two kinds a policy is. Cluster policies rank first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Cluster,
    Namespaced,
}

impl Scope {
    /// Both kinds.
    pub const ALL: [Self; 2] = [Self::Cluster, Self::Namespaced];

    /// The `kind` in a manifest.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Cluster => "ClusterUsherPolicy",
            Self::Namespaced => "UsherPolicy",
        }
    }

    /// The scope of the policies with this `kind`, if it is one of the two.
    pub fn of_kind(kind: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scope| scope.kind() == kind)
    }

    /// The JSON Schema of this kind's `spec`.
    pub fn spec_schema(self) -> Value {
        let mut schema = SCHEMA.clone();
        let mut remove = |at: &str, names: &[&str]| match schema.pointer_mut(at) {
            Some(Value::Object(fields)) => fields.retain(|name, _| !names.contains(&name.as_str())),
            Some(Value::Array(words)) => {
                words.retain(|word| !names.iter().any(|name| word == name))
            }
            _ => {}
        };
        remove("", &["$schema", "title"]);
        remove("/properties/exclude/items/properties", &["selectsNodeLabels"]);
        remove(
            "/properties/reserve/properties/alsoAllow/items/properties",
            &["selectsNodeLabels", "constrainsNodeLabels"],
        );
        if self == Self::Namespaced {
            remove("/properties", &["remove", "reserve", "rollout"]);
            remove("/properties/onConflict/enum", &["Override"]);
            remove("/properties/match/properties", &["namespaces", "namespaceSelector"]);
            remove("/properties/exclude/items/properties", &["namespaces", "namespaceSelector"]);
        }
        schema
    }
}

/// Every field of either kind, so that one in the wrong place gets a better error than "unknown".
pub(super) static SCHEMA: LazyLock<Value> = LazyLock::new(shape::schema_of::<PolicySpec>);

/// Which pods the policy applies to, and what it adds to them.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicySpec {
    /// The pods that the policy applies to. Every field that you give must match. To match every
    /// pod, write {allPods: true}. Names may be globs with * and ?, except in label selectors.
    #[serde(rename = "match", default)]
    #[schemars(!default)]
    pub matcher: MatcherSpec,
    /// Pods that the policy leaves alone even though `match` selects them. A pod is excluded if it
    /// matches any one entry.
    #[serde(default)]
    pub exclude: Vec<MatcherSpec>,
    /// What to add to each pod, written as in a pod. Class names, and the values of labels,
    /// annotations, tolerations, nodeSelector and node affinity may use $(namespace.name), $(namespace.labels.KEY) and
    /// $(namespace.annotations.KEY), which are replaced by the name, a label or an annotation of the
    /// pod's namespace.
    pub inject: Option<InjectSpec>,
    /// What to take out of each pod, before any policy adds to it.
    pub remove: Option<RemoveSpec>,
    /// What happens when no node could satisfy both the pod's own requirements and the policy's.
    /// Deny refuses the pod. Skip admits the pod without applying the policy. Override removes the
    /// pod's requirements on the node labels that the policy uses, and then applies the policy.
    /// A pod that names another class than the policy does is a conflict too.
    #[serde(default)]
    pub on_conflict: OnConflict,
    /// When two policies conflict, the one with the higher priority wins. A ClusterUsherPolicy
    /// always wins over an UsherPolicy, whatever their priorities.
    #[serde(default)]
    #[schemars(range(min = i32::MIN, max = i32::MAX))]
    pub priority: i32,
    /// Enforce changes pods, and refuses them where it must. Audit changes and refuses nothing, and
    /// only records what the policy would have done. Warn is like Audit, but also sends a warning
    /// to the client that creates the pod.
    #[serde(default)]
    pub mode: Mode,
    /// Stages that give some namespaces or workloads a different mode. The first stage that matches
    /// a pod sets its mode. If no stage matches, the policy's own `mode` applies.
    #[serde(default)]
    pub rollout: Vec<StageSpec>,
    /// Reserves nodes for the pods that the policy matches. Other pods are kept off those nodes,
    /// even if they tolerate the nodes' taints. Name the nodes by a label, a taint or both.
    pub reserve: Option<ReserveSpec>,
}

/// Selects pods. A pod must match every field that is given, and within a list it needs to
/// match only one entry. Strings may be globs with * and ?, except in label selectors.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MatcherSpec {
    /// Set this to true to match every pod.
    pub all_pods: Option<bool>,
    /// Matches if the pod's namespace has one of these names.
    pub namespaces: Vec<String>,
    /// Matches if the labels of the pod's namespace satisfy this selector.
    pub namespace_selector: Option<LabelSelector>,
    /// Matches if the pod's labels satisfy this selector.
    pub pod_selector: Option<LabelSelector>,
    /// Matches if the pod has all of these annotations. Each value may be a glob.
    pub pod_annotations: Labels,
    /// Matches if the pod's workload is of one of these kinds, such as Deployment, DaemonSet or
    /// Job. A CronJob's pods have the kind Job, and a pod with no controller has the kind None.
    pub workload_kinds: Vec<String>,
    /// Matches if the pod's workload, such as its Deployment, has one of these names.
    pub workload_names: Vec<String>,
    /// Matches if the pod's service account has one of these names.
    pub service_accounts: Vec<String>,
    /// Matches if the pod's PriorityClass has one of these names.
    pub priority_classes: Vec<String>,
    /// Matches if the pod's RuntimeClass has one of these names.
    pub runtime_classes: Vec<String>,
    /// Matches if at least one container or init container runs one of these images. An image is
    /// compared both as the pod spells it and with its registry written out in full.
    pub images: Vec<String>,
    /// Matches if every container and init container runs one of these images. An image is compared
    /// both as the pod spells it and with its registry written out in full.
    pub all_images: Vec<String>,
    /// Matches if the pod requests more than zero of one of these resources, such as
    /// nvidia.com/gpu.
    pub requests: Vec<String>,
    /// Matches if the pod asks for nodes with these labels, by its nodeSelector or by an In
    /// expression of its required node affinity. This is allowed only in a policy that reserves
    /// nothing and adds only tolerations without tolerationSeconds.
    pub selects_node_labels: Labels,
    /// Matches if the whole pod requests at least this much of each of these resources, such as
    /// {memory: 32Gi}. Requests are added up as the scheduler does it.
    #[schemars(schema_with = "quantities")]
    pub min_requests: BTreeMap<String, Value>,
    /// Matches if the pod has a volume of one of these types, such as emptyDir or hostPath.
    pub volume_types: Vec<String>,
    /// If true, matches if a container or init container is privileged. If false, matches if none is.
    pub privileged: Option<bool>,
    /// Matches if, for each entry, the pod's own nodeSelector or required node affinity has a
    /// requirement on such a key that names such a value. Keys and values may be globs, and the value
    /// "*" fits any requirement. This is not allowed in a policy that reserves nodes.
    pub constrains_node_labels: Labels,
}

/// A quantity may be a string or a number, and a CRD can say that only by giving no type.
fn quantities(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "additionalProperties": {"x-kubernetes-preserve-unknown-fields": true}})
}

/// What a policy adds to a pod.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct InjectSpec {
    /// The fields that say where the pod runs.
    #[serde(flatten)]
    pub placement: Placement,
    /// Labels, annotations and classes.
    #[serde(flatten)]
    pub attributes: Attributes,
}

/// What a policy takes out of a pod.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RemoveSpec {
    /// The keys of node labels. The pod loses its own nodeSelector entries, and its required and
    /// preferred node affinity, on these keys. A key that the pod's RuntimeClass or its namespace's
    /// node selector annotation sets is kept.
    pub node_labels: Vec<String>,
}

/// What happens when a pod's own requirements conflict with a policy's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum OnConflict {
    #[default]
    Deny,
    Skip,
    Override,
}

/// Whether a policy changes pods, or only reports what it would do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
pub enum Mode {
    #[default]
    Enforce,
    Warn,
    Audit,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A stage of a rollout, which sets the mode for some namespaces or for a percentage of their
/// workloads.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StageSpec {
    /// The stage applies in the namespaces with these names, which may be globs.
    #[serde(default)]
    pub namespaces: Vec<String>,
    /// The stage applies in the namespaces whose labels satisfy this selector.
    pub namespace_selector: Option<LabelSelector>,
    /// The percentage of workloads that the stage applies to. They are chosen by a fixed hash, so
    /// raising the percentage adds workloads and never removes one.
    #[schemars(range(min = 0, max = 100))]
    pub workload_percent: Option<u8>,
    /// The mode for the pods that this stage applies to: Enforce, Warn or Audit.
    #[serde(default)]
    #[schemars(!default)]
    pub mode: Mode,
}

/// The nodes to reserve, named by a label, a taint or both.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReserveSpec {
    /// The label of the reserved nodes, as key=value, or as key alone for any value. If the value
    /// is a substitution such as $(namespace.name), each namespace gets the nodes with its own
    /// value and is kept off the others.
    pub label: Option<String>,
    /// The taint of the reserved nodes, as key=value:Effect, or as key:Effect for any value. Effect
    /// is NoSchedule or NoExecute. The value may be a substitution, as in `label`.
    pub taint: Option<String>,
    /// Other pods that may run on the reserved nodes. The policy adds nothing to them.
    #[serde(default)]
    pub also_allow: Vec<MatcherSpec>,
}
