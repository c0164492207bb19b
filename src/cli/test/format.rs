//! A test file as users write it. Its doc comments are what an editor shows.

use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

use crate::files::{TEST_KIND, schema_of_kind};
use crate::manifest::PlacementField;
use crate::placement::{Effect, Labels, Taint};
use crate::policy::{Attributes, shape};
use crate::state::State;

/// The JSON Schema of a test file.
pub static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| schema_of_kind(TEST_KIND, shape::schema_of::<Suite>()));

/// Cases for `usher test`. Paths are relative to this file.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Suite {
    /// Each is the path of a file or folder, or else a policy, layout, Namespace, Node, NodePool, PriorityClass or RuntimeClass written inline.
    #[serde(default)]
    pub policies: Vec<Value>,
    /// False turns off the built-in arm64 policy.
    pub builtin: Option<bool>,
    /// Globs that replace the default list of system namespaces.
    pub system_namespaces: Option<Vec<String>>,
    /// Nodes that cases can expect pods to fit.
    #[serde(default)]
    pub nodes: Vec<TestNode>,
    /// The test cases.
    pub cases: Vec<Case>,
}

/// A node, as far as a test needs it.
#[derive(Deserialize, JsonSchema)]
pub struct TestNode {
    /// The name that `expect.nodes` uses.
    pub name: String,
    /// The node's labels.
    #[serde(default)]
    pub labels: Labels,
    /// Its taints, written as for kubectl: key=value:Effect, or key:Effect.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub taints: Vec<TypedTaint>,
}

/// A taint in the form that `kubectl taint` takes.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct TypedTaint(pub Taint);

impl TryFrom<String> for TypedTaint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (mark, effect) = text.rsplit_once(':').unwrap_or_default();
        let (key, value) = mark.split_once('=').unwrap_or((mark, ""));
        match Effect::from(effect) {
            effect @ (Effect::NoSchedule | Effect::PreferNoSchedule | Effect::NoExecute) => {
                Ok(Self(Taint { key: key.into(), value: value.into(), effect }))
            }
            _ => Err("a taint must end in :NoSchedule, :PreferNoSchedule or :NoExecute"),
        }
    }
}

// A field whose schema has no `type` may be empty.
/// Some pods, and what the policies should do to them.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Case {
    /// The name that the results show.
    pub name: String,
    /// The namespace for manifests that do not name one. Without it, they are in `default`.
    pub namespace: Option<String>,
    /// The namespace's labels. {} says that it has none.
    #[schemars(with = "Option<Value>")]
    pub namespace_labels: Option<Labels>,
    /// The path of a file or folder, or an object written inline. Every pod template in it must meet the expectations.
    pub manifest: Option<Value>,
    /// Short for a manifest: the pod spec of a Deployment named app, whose pods are labelled app=app.
    #[schemars(with = "Option<Value>")]
    pub pod_spec: Option<Map<String, Value>>,
    /// What should happen to the pods.
    pub expect: Expected,
}

/// Everything given must hold. A refusal fails the case unless `outcome` expects it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Expected {
    /// Whether the manifest is left unchanged, changed or refused.
    pub outcome: Option<CaseOutcome>,
    /// Text that the refusal or a warning must contain.
    pub message: Option<String>,
    /// Fields of `inject`, each exactly as the manifest comes out. An empty one must be absent. Of labels and annotations, only the keys given are compared, and null means absent.
    #[serde(default)]
    #[schemars(schema_with = "placement_fields")]
    pub placement: Map<String, Value>,
    /// Exactly the nodes whose labels and taints the pods fit. [] says that they fit none.
    #[serde(default, deserialize_with = "not_null")]
    #[schemars(with = "Value")]
    pub nodes: Option<Vec<String>>,
    /// Exactly the NodePools, of those among `policies`, that may launch a node for the pods. [] says that none may.
    #[serde(default, deserialize_with = "not_null")]
    #[schemars(with = "Value")]
    pub node_pools: Option<Vec<String>>,
}

impl Expected {
    /// The first field that could never be checked, and the reason.
    pub fn error(&self, state: &State) -> Option<(&str, String)> {
        if let Some(name) = self.nodes.iter().flatten().find(|name| state.node(name).is_none()) {
            return Some(("nodes", format!("this test has no node named {name}")));
        }
        let mut pools = self.node_pools.iter().flatten();
        if let Some(name) = pools.find(|name| state.node_pool(name).is_none()) {
            return Some(("nodePools", format!("this test has no NodePool named {name}")));
        }
        if self.node_pools.is_some() && state.node_pools().len() == 0 {
            return Some(("nodePools", "this test has no NodePool; add some to `policies`".into()));
        }
        if self.message.as_deref() == Some("") {
            return Some(("message", "`message` is empty; fill it in or remove it".into()));
        }
        let is_placed =
            self.nodes.is_some() || self.node_pools.is_some() || !self.placement.is_empty();
        (is_placed && self.outcome == Some(CaseOutcome::Refused))
            .then(|| ("outcome", "a refused pod has no `placement`, `nodes` or `nodePools`".into()))
    }
}

/// What the policies do to a manifest as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub enum CaseOutcome {
    Unchanged,
    Changed,
    Refused,
}

fn placement_fields(_: &mut SchemaGenerator) -> Schema {
    let fields: Value =
        PlacementField::names().chain(Attributes::FIELDS).map(|name| (name, json!({}))).collect();
    json_schema!({"type": "object", "properties": fields})
}

/// A key with nothing after it must not pass for no expectation.
fn not_null<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    Vec::deserialize(from).map(Some)
}
