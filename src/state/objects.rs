//! Namespaces and nodes, cut down to what a decision reads.

use serde::Deserialize;

use super::shell::Shell;
use crate::placement::wire::{list, or_default};
use crate::placement::{Labels, NAMESPACE_NAME_LABEL, ResourceList, Taint, Text};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Object")]
pub struct Namespace {
    pub name: Text,
    pub labels: Labels,
    /// The selector that an admission plugin gives its pods, if the plugin is on.
    pub node_selector: Option<Box<NodeSelectorAnnotation>>,
}

/// A namespace's annotation for the PodNodeSelector plugin, or for OpenShift's like of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSelectorAnnotation {
    /// The annotation's key.
    pub key: &'static str,
    /// Its `key=value` items.
    pub selector: Labels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SelectorAnnotations {
    #[serde(rename = "scheduler.alpha.kubernetes.io/node-selector")]
    kubernetes: Option<Text>,
    #[serde(rename = "openshift.io/node-selector")]
    open_shift: Option<Text>,
}

impl SelectorAnnotations {
    /// OpenShift ignores its own annotation where the other is there, even empty.
    fn in_force(self) -> Option<Box<NodeSelectorAnnotation>> {
        let kubernetes =
            self.kubernetes.map(|it| ("scheduler.alpha.kubernetes.io/node-selector", it));
        let (key, text) =
            kubernetes.or(self.open_shift.map(|it| ("openshift.io/node-selector", it)))?;
        let items =
            text.split(',').map(|item| item.split_once('=').map(|(k, v)| (k.trim(), v.trim())));
        Some(Box::new(NodeSelectorAnnotation { key, selector: items.collect::<Option<_>>()? }))
    }
}

impl Namespace {
    pub fn new(name: impl Into<Text>, mut labels: Labels) -> Self {
        let name = name.into();
        labels.insert(Text::const_new(NAMESPACE_NAME_LABEL), name.clone());
        Self { name, labels, node_selector: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Object")]
pub struct Node {
    pub name: Text,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// Whether it is marked unschedulable.
    pub cordoned: bool,
    /// The resources that it offers to pods.
    pub allocatable: ResourceList,
}

type Object = Shell<Metadata, Spec, Status>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    #[serde(deserialize_with = "or_default")]
    name: Text,
    labels: Labels,
    #[serde(deserialize_with = "or_default")]
    annotations: SelectorAnnotations,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(deserialize_with = "list")]
    taints: Vec<Taint>,
    unschedulable: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    allocatable: Option<ResourceList>,
    capacity: ResourceList,
}

impl From<Object> for Namespace {
    fn from(object: Object) -> Self {
        let Metadata { name, labels, annotations } = object.metadata;
        Self { node_selector: annotations.in_force(), ..Self::new(name, labels) }
    }
}

impl From<Object> for Node {
    fn from(object: Object) -> Self {
        Self {
            name: object.metadata.name,
            labels: object.metadata.labels,
            taints: object.spec.taints,
            cordoned: object.spec.unschedulable == Some(true),
            // As the API server defaults it.
            allocatable: object.status.allocatable.unwrap_or(object.status.capacity),
        }
    }
}
