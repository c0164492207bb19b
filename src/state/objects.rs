//! Namespaces and nodes, cut down to what a decision reads.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::namespace_rules::{NodeSelectorAnnotation, PluginAnnotations};
use super::shell::Shell;
use crate::placement::wire::{list, or_default};
use crate::placement::{Labels, NAMESPACE_NAME_LABEL, ResourceList, Taint, Text};
use crate::policy::{AnnotationKeys, KeysVersion};

/// A namespace, with what policies can match or substitute.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "NamespaceObject")]
pub struct Namespace {
    pub name: Text,
    pub labels: Labels,
    /// The selector that an admission plugin gives its pods, if the plugin is on.
    pub node_selector: Option<Box<NodeSelectorAnnotation>>,
    /// The annotations that admission plugins read, if it has any.
    pub annotations: Option<Box<PluginAnnotations>>,
    /// Its annotations, for policies to substitute.
    pub kept_annotations: Labels,
    /// The keys that those were cut down to. `None` if they are all there.
    pub kept_for: Option<KeysVersion>,
}

impl Namespace {
    /// A namespace with these labels, and the label that the API server gives it for its name.
    pub fn new(name: impl Into<Text>, mut labels: Labels) -> Self {
        let name = name.into();
        labels.insert(Text::const_new(NAMESPACE_NAME_LABEL), name.clone());
        Self {
            name,
            labels,
            node_selector: None,
            annotations: None,
            kept_annotations: Labels::new(),
            kept_for: None,
        }
    }

    /// Drops the annotations that no policy reads.
    pub fn keep_annotations(&mut self, keys: &AnnotationKeys) {
        let kept = self.kept_annotations.iter().filter(|(key, _)| keys.contains(&self.name, key));
        self.kept_annotations = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        self.kept_for = Some(keys.version(&self.name));
    }

    /// Its annotations, unless one of these keys may have been dropped.
    pub fn annotations_for(&self, keys: &AnnotationKeys) -> Option<&Labels> {
        let wanted = keys.version(&self.name);
        let has_all =
            wanted == KeysVersion::default() || self.kept_for.is_none_or(|it| it == wanted);
        has_all.then_some(&self.kept_annotations)
    }

    /// Takes the labels and annotations of `given`, and keeps its others, as `kubectl apply` would.
    pub fn apply(&mut self, given: &Self) {
        for (own, more) in [
            (&mut self.labels, &given.labels),
            (&mut self.kept_annotations, &given.kept_annotations),
        ] {
            *own =
                own.iter().chain(more.iter()).map(|(key, it)| (key.clone(), it.clone())).collect();
        }
        self.kept_for = self.kept_for.and(given.kept_for);
        given.annotations.iter().for_each(|given| self.annotate((**given).clone()));
    }

    /// Whether the two differ in their labels, in what admission plugins read, or in the value of
    /// an annotation that both have.
    pub fn contradicts(&self, other: &Self) -> bool {
        let differs = |(key, own): (&Text, &Text)| {
            other.kept_annotations.get(key).is_some_and(|it| it != own)
        };
        (&self.labels, &self.annotations) != (&other.labels, &other.annotations)
            || self.kept_annotations.iter().any(differs)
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
#[serde(from = "NodeObject")]
pub struct Node {
    pub name: Text,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// Whether it is marked unschedulable.
    pub cordoned: bool,
    /// The resources that it offers to pods.
    pub allocatable: ResourceList,
}

type NamespaceObject =
    Shell<LabelledMetadata<BTreeMap<Text, Option<Text>>>, IgnoredAny, IgnoredAny>;
type NodeObject = Shell<LabelledMetadata<IgnoredAny>, NodeSpec, NodeStatus>;

#[derive(Default, Deserialize)]
#[serde(default, bound = "A: Default + Deserialize<'de>")]
struct LabelledMetadata<A> {
    #[serde(deserialize_with = "or_default")]
    name: Text,
    labels: Labels,
    #[serde(deserialize_with = "or_default")]
    annotations: A,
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

impl From<NamespaceObject> for Namespace {
    fn from(object: NamespaceObject) -> Self {
        let LabelledMetadata { name, labels, annotations } = object.metadata;
        let mut namespace = Self::new(name, labels);
        namespace.kept_annotations =
            annotations.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        namespace.annotate(PluginAnnotations::among(&namespace.kept_annotations));
        namespace
    }
}

impl From<NodeObject> for Node {
    fn from(object: NodeObject) -> Self {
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
