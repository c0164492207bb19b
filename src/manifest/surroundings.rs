//! Objects among the manifests that decide how the other manifests are placed.

use foldhash::HashMap;
use json_patch::jsonptr::PointerBuf;
use serde_json::Value;

use super::error::InvalidField;
use super::layout::BUILT_IN_LAYOUTS;
use super::predict::deserialize;
use crate::placement::{Labels, Text, karpenter};
use crate::policy::KeysVersion;
use crate::state::{Namespace, Node, NodePool, PriorityClass, RuntimeClass, State};
use crate::workload::group_and_kind;

/// An object that describes the cluster, in a policy file or among the manifests.
#[derive(Debug)]
pub enum ClusterObject {
    Namespace(Namespace),
    Node(Node),
    NodePool(NodePool),
    PriorityClass(PriorityClass),
    RuntimeClass(RuntimeClass),
}

impl ClusterObject {
    /// Reads a manifest, if it is of one of these kinds.
    pub fn read(manifest: &Value) -> Result<Option<Self>, InvalidField> {
        Ok(Some(match group_and_kind(manifest) {
            Some(("", "Namespace")) => Self::Namespace(deserialize(manifest)?),
            Some(("", "Node")) => Self::Node(deserialize(manifest)?),
            Some((karpenter::GROUP, "NodePool")) => Self::NodePool(deserialize(manifest)?),
            Some(("node.k8s.io", "RuntimeClass")) => Self::RuntimeClass(deserialize(manifest)?),
            Some(("scheduling.k8s.io", "PriorityClass")) => {
                Self::PriorityClass(deserialize(manifest)?)
            }
            // A custom kind may have the same name, but its group has a dot.
            Some((group, kind @ ("Namespace" | "Node" | "RuntimeClass")))
                if !group.contains('.') || group == "node.k8s.io" =>
            {
                let right = if kind == "RuntimeClass" { "node.k8s.io/v1" } else { "v1" };
                let message = format!("a {kind} has the apiVersion {right}");
                return Err(InvalidField {
                    pointer: PointerBuf::from_tokens(["apiVersion"]),
                    message,
                });
            }
            _ => return Ok(None),
        }))
    }

    /// The object's kind and name.
    pub fn key(&self) -> (&'static str, &Text) {
        match self {
            Self::Namespace(namespace) => ("Namespace", &namespace.name),
            Self::Node(node) => ("Node", &node.name),
            Self::NodePool(pool) => ("NodePool", &pool.name),
            Self::PriorityClass(class) => ("PriorityClass", class.name()),
            Self::RuntimeClass(class) => ("RuntimeClass", &class.name),
        }
    }

    /// Whether `state` has another object of this kind and name.
    pub fn conflicts_with(&self, state: &State) -> bool {
        match self {
            Self::Namespace(new) => {
                state.namespace(&new.name).is_some_and(|old| old.contradicts(new))
            }
            Self::Node(new) => state.node(&new.name).is_some_and(|old| old != new),
            Self::NodePool(new) => state.node_pool(&new.name).is_some_and(|old| old != new),
            Self::PriorityClass(new) => {
                state.priority_class(new.name()).is_some_and(|old| **old != *new)
            }
            Self::RuntimeClass(new) => {
                state.runtime_class(&new.name).is_some_and(|old| **old != *new)
            }
        }
    }

    /// Adds the object as `kubectl apply` would: a namespace keeps the other labels that it had.
    pub fn apply(self, state: &mut State) {
        match self {
            Self::Namespace(given) => {
                let mut namespace = state.namespace(&given.name).unwrap_or(&given).clone();
                namespace.apply(&given);
                state.insert_namespace(namespace);
            }
            Self::Node(node) => state.insert_node(node),
            Self::NodePool(pool) => state.apply_node_pool(&pool),
            Self::PriorityClass(class) => state.insert_priority_class(class),
            Self::RuntimeClass(class) => state.insert_runtime_class(class),
        }
    }
}

/// Labels a namespace as `kubectl label --overwrite` would, and makes its labels known if they were not.
pub fn label_namespace(state: &mut State, name: &str, labels: &Labels) {
    let known = state.namespace(name).cloned();
    let mut namespace = known.unwrap_or_else(|| Namespace {
        kept_for: Some(KeysVersion::default()),
        ..Namespace::new(name, Labels::default())
    });
    labels.iter().for_each(|(key, value)| namespace.labels.insert(key.clone(), value.clone()));
    state.insert_namespace(namespace);
}

/// The custom resources whose pod templates other resources fall back on, by API group, kind and name.
#[derive(Debug, Default)]
pub struct Parents(HashMap<[String; 3], Vec<Value>>);

/// The API group and kind of each resource that [`Parents`] keeps.
fn parent_kinds() -> impl Iterator<Item = (&'static str, &'static str)> {
    BUILT_IN_LAYOUTS.iter().flat_map(|layout| {
        let replaced = layout.sites.iter().filter_map(|site| site.replaces.as_ref());
        replaced.map(|parent| (layout.group.as_str(), parent.kind.as_str()))
    })
}

impl Parents {
    /// Keeps this manifest, if others may fall back on it.
    pub fn add(&mut self, manifest: &Value) {
        if let Some((group, kind)) = group_and_kind(manifest)
            && group.contains('.')
            && parent_kinds().any(|parent| parent == (group, kind))
            && let Some(name) = manifest.pointer("/metadata/name").and_then(Value::as_str)
        {
            self.0
                .entry([group, kind, name].map(str::to_owned))
                .or_default()
                .push(manifest.clone());
        }
    }

    /// The resource of this kind and name that is in the namespace of `child`, or names no namespace.
    pub(super) fn find(&self, child: &Value, kind: &str, name: &str) -> Option<&Value> {
        let (group, _) = group_and_kind(child)?;
        let namesakes = self.0.get(&[group, kind, name].map(str::to_owned))?;
        let own = child.pointer("/metadata/namespace");
        let within = |namespace| {
            namesakes.iter().find(|parent| parent.pointer("/metadata/namespace") == namespace)
        };
        within(own).or(within(None)).or(namesakes.first().filter(|_| own.is_none()))
    }
}

/// Whether a document's text may hold a [`ClusterObject`] or one of the [`Parents`].
/// This costs far less than parsing it.
pub fn may_affect_others(text: &str) -> bool {
    ["Namespace", "Node", "PriorityClass", "RuntimeClass", "Kafka"]
        .iter()
        .any(|kind| text.contains(kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_test_knows_every_parent_kind() {
        assert!(parent_kinds().count() > 0);
        assert!(parent_kinds().all(|(_, kind)| may_affect_others(kind)));
    }
}
