//! Keeps the `State` in step with the cluster's namespaces, nodes and classes.

use std::marker::PhantomData;
use std::sync::Arc;

use arc_swap::ArcSwap;
use serde::de::DeserializeOwned;

use super::watch::Store;
use crate::state::{Namespace, Node, PriorityClass, RuntimeClass, State};

/// A kind of object that the `State` holds.
pub(super) trait Cached: DeserializeOwned + PartialEq + Send + Sync + 'static {
    const RESOURCE: &str;
    /// The URL path of its API group and version.
    const API: &str = "/api/v1";

    fn name(&self) -> &str;
    fn find<'a>(state: &'a State, name: &str) -> Option<&'a Arc<Self>>;
    const INSERT: fn(&mut State, Arc<Self>);
    const REMOVE: fn(&mut State, &str);
    const REPLACE: fn(&mut State, Vec<Arc<Self>>);

    fn path() -> String {
        format!("{}/{}", Self::API, Self::RESOURCE)
    }
}

impl Cached for Namespace {
    const RESOURCE: &str = "namespaces";
    const INSERT: fn(&mut State, Arc<Self>) = State::insert_namespace;
    const REMOVE: fn(&mut State, &str) = State::remove_namespace;
    const REPLACE: fn(&mut State, Vec<Arc<Self>>) = State::replace_namespaces;

    fn name(&self) -> &str {
        &self.name
    }

    fn find<'a>(state: &'a State, name: &str) -> Option<&'a Arc<Self>> {
        state.shared_namespace(name)
    }
}

impl Cached for Node {
    const RESOURCE: &str = "nodes";
    const INSERT: fn(&mut State, Arc<Self>) = State::insert_node;
    const REMOVE: fn(&mut State, &str) = State::remove_node;
    const REPLACE: fn(&mut State, Vec<Arc<Self>>) = State::replace_nodes;

    fn name(&self) -> &str {
        &self.name
    }

    fn find<'a>(state: &'a State, name: &str) -> Option<&'a Arc<Self>> {
        state.shared_node(name)
    }
}

impl Cached for RuntimeClass {
    const RESOURCE: &str = "runtimeclasses";
    const API: &str = "/apis/node.k8s.io/v1";
    const INSERT: fn(&mut State, Arc<Self>) = State::insert_runtime_class;
    const REMOVE: fn(&mut State, &str) = State::remove_runtime_class;
    const REPLACE: fn(&mut State, Vec<Arc<Self>>) = State::replace_runtime_classes;

    fn name(&self) -> &str {
        &self.name
    }

    fn find<'a>(state: &'a State, name: &str) -> Option<&'a Arc<Self>> {
        state.runtime_class(name)
    }
}

impl Cached for PriorityClass {
    const RESOURCE: &str = "priorityclasses";
    const API: &str = "/apis/scheduling.k8s.io/v1";
    const INSERT: fn(&mut State, Arc<Self>) = State::insert_priority_class;
    const REMOVE: fn(&mut State, &str) = State::remove_priority_class;
    const REPLACE: fn(&mut State, Vec<Arc<Self>>) = State::replace_priority_classes;

    fn name(&self) -> &str {
        Self::name(self)
    }

    fn find<'a>(state: &'a State, name: &str) -> Option<&'a Arc<Self>> {
        state.priority_class(name)
    }
}

/// Publishes each change at once: a pod can follow its namespace's relabelling by a millisecond.
pub(super) struct Objects<T>(Arc<ArcSwap<State>>, PhantomData<T>);

impl<T> Objects<T> {
    pub fn new(state: Arc<ArcSwap<State>>) -> Self {
        Self(state, PhantomData)
    }

    fn change(&self, change: impl Fn(&mut State)) {
        self.0.rcu(|state| {
            let mut state = State::clone(state);
            change(&mut state);
            state
        });
    }
}

impl<T: Cached> Objects<T> {
    pub fn state(&self) -> Arc<State> {
        self.0.load_full()
    }

    /// Shares what has not changed, so that a second list does not double the memory.
    pub fn shared(&self, object: T) -> Arc<T> {
        let known = T::find(&self.0.load(), object.name()).cloned();
        known.filter(|known| **known == object).unwrap_or_else(|| Arc::new(object))
    }

    /// Most updates are a kubelet's reports, which change nothing that is kept.
    pub fn insert(&self, object: T) {
        let object = Arc::new(object);
        if T::find(&self.0.load(), object.name()) != Some(&object) {
            self.change(|state| T::INSERT(state, object.clone()));
        }
    }
}

impl<T: Cached> Store for Objects<T> {
    type List = Vec<Arc<T>>;

    fn add_to_list(&self, list: &mut Self::List, json: &str) -> serde_json::Result<()> {
        serde_json::from_str(json).map(|object| list.push(self.shared(object)))
    }

    fn replace(&self, list: Self::List) {
        self.change(|state| T::REPLACE(state, list.clone()));
    }

    fn put(&self, json: &str) -> serde_json::Result<()> {
        serde_json::from_str(json).map(|object| self.insert(object))
    }

    fn remove(&self, json: &str) -> serde_json::Result<()> {
        let object: T = serde_json::from_str(json)?;
        self.change(|state| T::REMOVE(state, object.name()));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_change_of_labels_or_taints_makes_a_new_state() {
        let state = Arc::new(ArcSwap::default());
        let nodes = Objects::<Node>::new(Arc::clone(&state));
        let node = |pool: &str, phase: &str| {
            let metadata = json!({"name": "n", "labels": {"pool": pool}});
            json!({"metadata": metadata, "status": {"phase": phase}}).to_string()
        };
        nodes.put(&node("a", "Pending")).unwrap();
        let first = state.load_full();

        nodes.put(&node("a", "Running")).unwrap();
        assert!(Arc::ptr_eq(&first, &state.load()));
        let mut list = Vec::new();
        nodes.add_to_list(&mut list, &node("a", "Running")).unwrap();
        assert!(Arc::ptr_eq(&list[0], first.shared_node("n").unwrap()));

        nodes.put(&node("b", "Running")).unwrap();
        assert_eq!(state.load().node("n").unwrap().labels.value("pool"), Some("b"));
        nodes.remove(&node("b", "Running")).unwrap();
        assert_eq!(state.load().nodes().len(), 0);
    }
}
