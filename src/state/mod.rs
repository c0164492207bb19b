//! What usher knows of a cluster, filled alike by files, snapshots and watches.

mod objects;
mod runtime_class;
mod shell;
pub mod snapshot;

use std::sync::Arc;

use foldhash::HashMap;
pub use objects::{Namespace, Node};
pub use runtime_class::RuntimeClass;
pub use snapshot::Snapshot;

use crate::placement::Text;

/// Namespaces and nodes by name. A clone shares both maps until one of them is changed.
#[derive(Clone, Debug, Default)]
pub struct State {
    namespaces: Arc<HashMap<Text, Arc<Namespace>>>,
    nodes: Arc<HashMap<Text, Arc<Node>>>,
    runtime_classes: Arc<HashMap<Text, Arc<RuntimeClass>>>,
}

impl State {
    pub fn namespace(&self, name: &str) -> Option<&Namespace> {
        self.namespaces.get(name).map(Arc::as_ref)
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.get(name).map(Arc::as_ref)
    }

    pub fn shared_namespace(&self, name: &str) -> Option<&Arc<Namespace>> {
        self.namespaces.get(name)
    }

    pub fn shared_node(&self, name: &str) -> Option<&Arc<Node>> {
        self.nodes.get(name)
    }

    /// In no fixed order.
    pub fn namespaces(&self) -> impl ExactSizeIterator<Item = &Arc<Namespace>> {
        self.namespaces.values()
    }

    /// In no fixed order.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Arc<Node>> {
        self.nodes.values()
    }

    pub fn insert_namespace(&mut self, namespace: impl Into<Arc<Namespace>>) {
        let namespace = namespace.into();
        Arc::make_mut(&mut self.namespaces).insert(namespace.name.clone(), namespace);
    }

    pub fn insert_node(&mut self, node: impl Into<Arc<Node>>) {
        let node = node.into();
        Arc::make_mut(&mut self.nodes).insert(node.name.clone(), node);
    }

    pub fn remove_namespace(&mut self, name: &str) {
        Arc::make_mut(&mut self.namespaces).remove(name);
    }

    pub fn remove_node(&mut self, name: &str) {
        Arc::make_mut(&mut self.nodes).remove(name);
    }

    pub fn replace_namespaces(&mut self, all: impl IntoIterator<Item = Arc<Namespace>>) {
        self.namespaces = Arc::new(
            all.into_iter().map(|namespace| (namespace.name.clone(), namespace)).collect(),
        );
    }

    pub fn replace_nodes(&mut self, all: impl IntoIterator<Item = Arc<Node>>) {
        self.nodes = Arc::new(all.into_iter().map(|node| (node.name.clone(), node)).collect());
    }

    /// The RuntimeClass with this name, if it is known.
    pub fn runtime_class(&self, name: &str) -> Option<&Arc<RuntimeClass>> {
        self.runtime_classes.get(name)
    }

    /// Every RuntimeClass, in no fixed order.
    pub fn runtime_classes(&self) -> impl ExactSizeIterator<Item = &Arc<RuntimeClass>> {
        self.runtime_classes.values()
    }

    /// Adds a RuntimeClass, in place of any with its name.
    pub fn insert_runtime_class(&mut self, class: impl Into<Arc<RuntimeClass>>) {
        let class = class.into();
        Arc::make_mut(&mut self.runtime_classes).insert(class.name.clone(), class);
    }

    /// Forgets a RuntimeClass.
    pub fn remove_runtime_class(&mut self, name: &str) {
        Arc::make_mut(&mut self.runtime_classes).remove(name);
    }

    /// Replaces every RuntimeClass.
    pub fn replace_runtime_classes(&mut self, all: impl IntoIterator<Item = Arc<RuntimeClass>>) {
        self.runtime_classes =
            Arc::new(all.into_iter().map(|class| (class.name.clone(), class)).collect());
    }
}
