//! What usher knows of a cluster, filled alike by files, snapshots and watches.

mod classes;
mod installation;
mod namespace_rules;
mod node_pool;
mod nodes;
mod objects;
mod priority_class;
mod runtime_class;
mod shell;
pub mod snapshot;

use std::sync::Arc;

use foldhash::HashMap;
pub use installation::{FailurePolicy, INSTALLED_NAME, Installation, RegistrationMode};
pub use namespace_rules::{
    NamespaceRefusal, NamespaceRules, NodeSelectorAnnotation, PluginAnnotations,
    TOLERATIONS_WHITELIST,
};
pub use node_pool::{AUTOSCALER_ANNOTATION, NodeClassRef, NodePool};
pub use objects::{Namespace, Node};
pub use priority_class::PriorityClass;
pub use runtime_class::RuntimeClass;
pub use snapshot::Snapshot;

use self::classes::Classes;
use self::nodes::Nodes;
use crate::placement::Text;
use crate::policy::{PartlyMarked, Pools};

/// Namespaces, nodes, NodePools and classes by name. A clone shares the maps until one of them is changed.
#[derive(Clone, Debug, Default)]
pub struct State {
    namespaces: Arc<HashMap<Text, Arc<Namespace>>>,
    nodes: Arc<Nodes>,
    node_pools: Arc<HashMap<Text, Arc<NodePool>>>,
    priority_classes: Classes<PriorityClass>,
    runtime_classes: Classes<RuntimeClass>,
}

impl State {
    /// Whether it knows of no namespace, node, NodePool or RuntimeClass.
    pub fn is_empty(&self) -> bool {
        self.namespaces().len()
            + self.nodes().len()
            + self.node_pools().len()
            + self.runtime_classes().len()
            == 0
    }

    /// The namespace with this name, if it is known.
    pub fn namespace(&self, name: &str) -> Option<&Namespace> {
        self.namespaces.get(name).map(Arc::as_ref)
    }

    /// The node with this name, if it is known.
    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.by_name.get(name).map(Arc::as_ref)
    }

    /// The same as [`Self::namespace`], for a caller that keeps it.
    pub fn shared_namespace(&self, name: &str) -> Option<&Arc<Namespace>> {
        self.namespaces.get(name)
    }

    /// The same as [`Self::node`], for a caller that keeps it.
    pub fn shared_node(&self, name: &str) -> Option<&Arc<Node>> {
        self.nodes.by_name.get(name)
    }

    /// Every known namespace, in no fixed order.
    pub fn namespaces(&self) -> impl ExactSizeIterator<Item = &Arc<Namespace>> {
        self.namespaces.values()
    }

    /// Every known node, in no fixed order.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Arc<Node>> {
        self.nodes.by_name.values()
    }

    /// Adds a namespace, in place of any with its name.
    pub fn insert_namespace(&mut self, namespace: impl Into<Arc<Namespace>>) {
        let namespace = namespace.into();
        Arc::make_mut(&mut self.namespaces).insert(namespace.name.clone(), namespace);
    }

    /// Adds a node, in place of any with its name.
    pub fn insert_node(&mut self, node: impl Into<Arc<Node>>) {
        Arc::make_mut(&mut self.nodes).insert(node.into());
    }

    /// Forgets a namespace.
    pub fn remove_namespace(&mut self, name: &str) {
        Arc::make_mut(&mut self.namespaces).remove(name);
    }

    /// Forgets a node.
    pub fn remove_node(&mut self, name: &str) {
        Arc::make_mut(&mut self.nodes).remove(name);
    }

    /// Replaces every namespace.
    pub fn replace_namespaces(&mut self, all: impl IntoIterator<Item = Arc<Namespace>>) {
        self.namespaces = Arc::new(
            all.into_iter().map(|namespace| (namespace.name.clone(), namespace)).collect(),
        );
    }

    /// Replaces every node.
    pub fn replace_nodes(&mut self, all: impl IntoIterator<Item = Arc<Node>>) {
        let mut nodes = Nodes::default();
        all.into_iter().for_each(|node| nodes.insert(node));
        self.nodes = Arc::new(nodes);
    }

    /// The nodes whose hostname label has this value. There is usually one.
    pub fn nodes_with_hostname<'s>(&'s self, hostname: &str) -> impl Iterator<Item = &'s Node> {
        self.nodes.with_hostname(hostname)
    }

    /// The nodes that have only the label, or only the taint, of one of these pools.
    pub fn partly_marked(&self, pools: &Pools) -> Arc<PartlyMarked> {
        let nodes = self.nodes().map(|node| (&node.name, &node.labels, node.taints.as_slice()));
        pools.partly_marked(self.nodes.version, nodes)
    }

    /// The NodePool with this name, if it is known.
    pub fn node_pool(&self, name: &str) -> Option<&NodePool> {
        self.node_pools.get(name).map(Arc::as_ref)
    }

    /// Every known NodePool, in no fixed order.
    pub fn node_pools(&self) -> impl ExactSizeIterator<Item = &NodePool> {
        self.node_pools.values().map(Arc::as_ref)
    }

    /// Adds a NodePool, in place of any with its name.
    pub fn insert_node_pool(&mut self, pool: NodePool) {
        Arc::make_mut(&mut self.node_pools).insert(pool.name.clone(), Arc::new(pool));
    }

    /// Adds a NodePool as `kubectl apply` would: one that exists keeps its status.
    pub fn apply_node_pool(&mut self, pool: &NodePool) {
        self.insert_node_pool(pool.applied_over(self.node_pool(&pool.name).unwrap_or(pool)));
    }
}
