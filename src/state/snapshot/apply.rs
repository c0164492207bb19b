//! Changes a snapshot as if some objects had been applied to the cluster.

use std::sync::Arc;

use super::{Gap, Resource, Snapshot};
use crate::placement::karpenter::NODE_POOL_LABEL;
use crate::placement::{Labels, Requirement};
use crate::state::{Node, State};

impl Snapshot {
    /// Adds the namespaces, nodes, NodePools and classes of `given`. As with `kubectl apply`, a namespace
    /// or node that exists keeps whatever the given one does not set.
    pub fn apply(&mut self, given: &State) {
        for new in given.namespaces() {
            let mut namespace = self.state.namespace(&new.name).unwrap_or(new).clone();
            namespace.apply(new);
            self.state.insert_namespace(namespace);
        }
        for new in given.nodes() {
            let node = self.state.node(&new.name).map(|old| Arc::new(merged(old, new)));
            self.state.insert_node(node.unwrap_or_else(|| new.clone()));
        }
        self.nodes = self.state.nodes().cloned().collect();
        self.nodes.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        given.runtime_classes().for_each(|class| self.state.insert_runtime_class(class.clone()));
        given.priority_classes().for_each(|class| self.state.insert_priority_class(class.clone()));
        given.node_pools().for_each(|pool| self.state.apply_node_pool(pool));

        let counts = [
            (Resource::Namespace, given.namespaces().count()),
            (Resource::Node, given.nodes().count()),
            (Resource::RuntimeClass, given.runtime_classes().count()),
        ];
        let is_given = |resource| counts.iter().any(|&(kind, count)| kind == resource && count > 0);
        self.gaps.retain(|&resource, gap| !(*gap == Gap::NotInFile && is_given(resource)));
    }

    /// Cordons the nodes that Karpenter would replace, because their NodePool has changed since `before`.
    pub fn cordon_drifted_nodes(&mut self, before: &State) {
        for node in &mut self.nodes {
            let Some(name) = node.labels.get(NODE_POOL_LABEL) else { continue };
            let Some((old, new)) = before.node_pool(name).zip(self.state.node_pool(name)) else {
                continue;
            };
            let is_unmet = |it: &Requirement| {
                !old.requirements.contains(it) && !it.matches(node.labels.value(&it.key))
            };
            if (&old.taints, &old.labels) != (&new.taints, &new.labels)
                || new.requirements.iter().any(is_unmet)
            {
                Arc::make_mut(node).cordoned = true;
                self.state.insert_node(node.clone());
            }
        }
    }
}

fn merged(old: &Node, new: &Node) -> Node {
    let mut node = old.clone();
    overwrite(&mut node.labels, &new.labels);
    node.cordoned |= new.cordoned;
    if !new.taints.is_empty() {
        node.taints.clone_from(&new.taints);
    }
    if !new.allocatable.is_empty() {
        node.allocatable.clone_from(&new.allocatable);
    }
    node
}

fn overwrite(labels: &mut Labels, with: &Labels) {
    with.iter().for_each(|(key, value)| labels.insert(key.clone(), value.clone()));
}
