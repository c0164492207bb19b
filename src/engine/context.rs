//! What a decision reads besides the pod and the policies.

use crate::placement::logic::Budget;
use crate::placement::{Pod, Text};
use crate::policy::{PolicyId, PolicySet, Subject};
use crate::state::State;
use crate::workload::Workload;

/// The surroundings of a pod. Every look-up is done before the decision starts.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// The pod's namespace.
    pub namespace: &'a str,
    /// The known namespaces, nodes and RuntimeClasses.
    pub state: &'a State,
    /// Whether the pod is predicted from a DaemonSet's template, and so stands for one on every node.
    pub daemon_template: bool,
    /// Whether the DaemonSet controller itself is creating the pod, which no owner reference proves.
    pub from_daemon_set_controller: bool,
    /// A small budget to use in place of the full one. If it is spent afterwards, the result is
    /// worthless, and the caller decides again without it.
    pub quick_budget: Option<&'a Budget>,
}

impl<'a> Context<'a> {
    /// The context of an ordinary pod in this namespace.
    pub fn new(namespace: &'a str, state: &'a State) -> Self {
        Self {
            namespace,
            state,
            daemon_template: false,
            from_daemon_set_controller: false,
            quick_budget: None,
        }
    }

    /// The pod as matchers see it.
    pub fn subject(&self, set: &PolicySet, pod: &'a Pod) -> Subject<'a> {
        let known = self.state.namespace(self.namespace);
        Subject {
            pod,
            workload: Workload::of(&pod.metadata),
            namespace: self.namespace,
            namespace_labels: known.map(|known| &known.labels),
            namespace_annotations: known
                .and_then(|known| known.annotations_for(set.annotation_keys())),
            in_system_namespace: set.system_namespaces().contains(self.namespace),
        }
    }

    /// The budget to spend: the quick one if there is one, or else `full`.
    pub(super) fn budget<'b>(&self, full: &'b Budget) -> &'b Budget
    where
        'a: 'b,
    {
        self.quick_budget.unwrap_or(full)
    }
}

/// A decision depends on a namespace's labels or annotations, which are not known and are never guessed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("policy {policy} needs the {} of namespace {namespace}, which are not known", if *.needs_annotations { "annotations" } else { "labels" })]
pub struct Undecidable {
    /// Whether it needs annotations, which only a Namespace object can give.
    pub needs_annotations: bool,
    /// The policy that reads them.
    pub policy: PolicyId,
    /// The namespace.
    pub namespace: Text,
}

impl Undecidable {
    /// How to supply what is missing to a command, which takes labels in the way given.
    pub fn remedy<'a>(&self, for_labels: &'a str) -> &'a str {
        if self.needs_annotations { "add its Namespace object to the policies" } else { for_labels }
    }
}
