//! Namespaces and nodes, cut down to what a decision reads.

use serde::Deserialize;

use super::namespace_rules::{NodeSelectorAnnotation, PluginAnnotations};
use super::shell::Shell;
use crate::placement::wire::{list, or_default};
use crate::placement::{Labels, NAMESPACE_NAME_LABEL, ResourceList, Taint, Text};

/// A namespace, with what policies can match or substitute.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "NamespaceOrNode")]
pub struct Namespace {
    pub name: Text,
    pub labels: Labels,
    /// The selector that an admission plugin gives its pods, if the plugin is on.
    pub node_selector: Option<Box<NodeSelectorAnnotation>>,
    /// The annotations that admission plugins read, if it has any.
    pub annotations: Option<Box<PluginAnnotations>>,
}

impl Namespace {
    /// A namespace with these labels, and the label that the API server gives it for its name.
    pub fn new(name: impl Into<Text>, mut labels: Labels) -> Self {
        let name = name.into();
        labels.insert(Text::const_new(NAMESPACE_NAME_LABEL), name.clone());
        Self { name, labels, node_selector: None, annotations: None }
    }

    /// Sets these annotations, and keeps its others.
    pub fn annotate(&mut self, given: PluginAnnotations) {
        let all = given.over(self.annotations.take().map_or_else(Default::default, |old| *old));
        self.node_selector = all.node_selector().ok().flatten().map(Box::new);
        self.annotations = (all != PluginAnnotations::default()).then(|| Box::new(all));
    }
}

/// A node, with what policies and the scheduler's filters read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "NamespaceOrNode")]
pub struct Node {
    pub name: Text,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// Whether it is marked unschedulable.
    pub cordoned: bool,
    /// The resources that it offers to pods.
    pub allocatable: ResourceList,
}

type NamespaceOrNode = Shell<LabelledMetadata, NodeSpec, NodeStatus>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct LabelledMetadata {
    #[serde(deserialize_with = "or_default")]
    name: Text,
    labels: Labels,
    #[serde(deserialize_with = "or_default")]
    annotations: PluginAnnotations,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeSpec {
    #[serde(deserialize_with = "list")]
    taints: Vec<Taint>,
    unschedulable: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeStatus {
    allocatable: Option<ResourceList>,
    capacity: ResourceList,
}

impl From<NamespaceOrNode> for Namespace {
    fn from(object: NamespaceOrNode) -> Self {
        let LabelledMetadata { name, labels, annotations } = object.metadata;
        let mut namespace = Self::new(name, labels);
        namespace.annotate(annotations);
        namespace
    }
}

impl From<NamespaceOrNode> for Node {
    fn from(object: NamespaceOrNode) -> Self {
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
