//! How much of a cluster a policy concerns, which its status shows.

use serde::{Deserialize, Serialize};

use super::Context;
use crate::placement::Pod;
use crate::policy::{Policy, PolicySet};
use crate::state::{Installation, Namespace, State};

/// How much of a cluster a policy concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Extent {
    /// The namespaces in which it could match a pod.
    pub namespaces: usize,
    /// The nodes that meet its node selector and its required node affinity.
    pub nodes: usize,
}

impl Extent {
    /// Counts the namespaces and nodes of `state` for one policy of `set`.
    pub fn of(policy: &Policy, set: &PolicySet, state: &State, usher: &Installation) -> Self {
        let pod = Pod::default();
        let is_covered = |namespace: &&Namespace| {
            let cx = Context::new(&namespace.name, state);
            usher.covers(&namespace.name, state)
                && policy.could_match_in_namespace(&cx.subject(set, &pod))
        };
        let namespaces = match &policy.id.namespace {
            Some(own) => state.namespace(own).into_iter().filter(is_covered).count(),
            None => state.namespaces().map(AsRef::as_ref).filter(is_covered).count(),
        };
        let selects = policy.inject.selects_with_any_values();
        let nodes = state.nodes().filter(|node| selects(&node.name, &node.labels)).count();
        Self { namespaces, nodes }
    }
}
