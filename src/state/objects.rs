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
}

impl Namespace {
    pub fn new(name: impl Into<Text>, mut labels: Labels) -> Self {
        let name = name.into();
        labels.insert(Text::const_new(NAMESPACE_NAME_LABEL), name.clone());
        Self { name, labels }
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
        Self::new(object.metadata.name, object.metadata.labels)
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
