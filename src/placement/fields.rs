//! The fields of a pod spec that say where it runs: all that a policy can change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wire::{list, or_default};
use super::{
    Affinity, Labels, NodeAffinity, NodeSelector, NodeSelectorTerm, PodAffinity,
    PreferredSchedulingTerm, Text, Toleration, TopologySpreadConstraint,
};

/// The scheduler's name that the API server fills in.
pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

/// The fields of a pod spec that say where it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Placement {
    /// Appended, unless one of the pod's own already tolerates as much.
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
    /// Labels that the node must have.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub node_selector: Labels,
    /// Node affinity, pod affinity and pod anti-affinity, merged with the pod's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<Box<Affinity>>,
    /// Each is added unless the pod already spreads over that topology key.
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub topology_spread_constraints: Vec<TopologySpreadConstraint>,
    /// Replaces the default scheduler, and no other.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Text::is_empty")]
    #[schemars(with = "String")]
    pub scheduler_name: Text,
}

impl Placement {
    /// The node affinity, if there is any.
    pub fn node_affinity(&self) -> Option<&NodeAffinity> {
        self.affinity.as_ref()?.node_affinity.as_ref()
    }

    /// The node affinity, which is made if there is none.
    pub fn node_affinity_mut(&mut self) -> &mut NodeAffinity {
        self.affinity.get_or_insert_default().node_affinity.get_or_insert_default()
    }

    /// The required node affinity, if there is any.
    pub fn required(&self) -> Option<&NodeSelector> {
        self.node_affinity()?.required.as_ref()
    }

    /// The required node terms. `None` allows every node; an empty list is invalid.
    pub fn terms(&self) -> Option<&[NodeSelectorTerm]> {
        self.required().map(|required| required.node_selector_terms.as_slice())
    }

    /// Sets the required node terms, or with `None` removes them.
    pub fn set_terms(&mut self, terms: Option<Vec<NodeSelectorTerm>>) {
        if terms.is_some() || self.required().is_some() {
            self.node_affinity_mut().required =
                terms.map(|node_selector_terms| NodeSelector { node_selector_terms });
        }
    }

    /// The preferred node terms.
    pub fn preferred(&self) -> &[PreferredSchedulingTerm] {
        self.node_affinity().map_or(&[], |affinity| &affinity.preferred)
    }

    /// The pod affinity, if there is any.
    pub fn pod_affinity(&self) -> Option<&PodAffinity> {
        self.affinity.as_ref()?.pod_affinity.as_ref()
    }

    /// The pod anti-affinity, if there is any.
    pub fn pod_anti_affinity(&self) -> Option<&PodAffinity> {
        self.affinity.as_ref()?.pod_anti_affinity.as_ref()
    }

    /// Whether it has a node selector or required node affinity.
    pub fn constrains_nodes(&self) -> bool {
        !self.node_selector.is_empty() || self.required().is_some()
    }

    /// Each entry of the node selector and each requirement of the required node affinity, as its
    /// label key and the values that it names.
    pub fn constraints(&self) -> impl Iterator<Item = (&Text, &[Text])> {
        let expressions =
            self.terms().unwrap_or_default().iter().flat_map(|term| &term.match_expressions);
        let selector = self.node_selector.iter().map(|(key, it)| (key, std::slice::from_ref(it)));
        selector.chain(expressions.map(|requirement| (&requirement.key, &*requirement.values)))
    }

    /// The label keys in the node selector and the required node affinity.
    pub fn constrained_keys(&self) -> impl Iterator<Item = &Text> {
        self.constraints().map(|(key, _)| key)
    }

    /// Drops the node constraints and the preferences on these labels, with whatever that leaves
    /// empty. Says whether there were any.
    pub fn remove_node_labels(&mut self, is_removed: impl Fn(&Text) -> bool) -> bool {
        let wishes = self.preferred().iter().flat_map(|term| &term.preference.match_expressions);
        if !self.constrained_keys().chain(wishes.map(|wish| &wish.key)).any(&is_removed) {
            return false;
        }
        let was_empty = self.node_affinity().is_none_or(|it| *it == NodeAffinity::default());
        self.retain_constraints(|key| !is_removed(key));
        if let Some(affinity) = self.affinity.as_mut().filter(|_| !was_empty) {
            for nodes in affinity.node_affinity.iter_mut() {
                nodes.preferred.retain_mut(|PreferredSchedulingTerm { preference, .. }| {
                    let was_empty = preference.is_empty();
                    preference.match_expressions.retain(|wish| !is_removed(&wish.key));
                    was_empty || !preference.is_empty()
                });
            }
            affinity.node_affinity.take_if(|nodes| *nodes == NodeAffinity::default());
            self.affinity.take_if(|affinity| **affinity == Affinity::default());
        }
        true
    }

    /// Drops the node constraints on the labels that `keep` rejects. A term that this empties
    /// allows any node, and then so does the whole required affinity.
    pub fn retain_constraints(&mut self, keep: impl Fn(&Text) -> bool) {
        self.node_selector.retain(|key, _| keep(key));
        let Some(mut terms) = self.terms().map(<[_]>::to_vec) else { return };
        let mut any_node = false;
        for term in terms.iter_mut().filter(|term| !term.is_empty()) {
            term.match_expressions.retain(|requirement| keep(&requirement.key));
            any_node |= term.is_empty();
        }
        self.set_terms((!any_node).then_some(terms));
    }

    /// Whether a node meets the node selector and the required node affinity.
    pub fn selects(&self, node_name: &str, labels: &Labels) -> bool {
        self.node_selector.all_in(labels)
            && self.required().is_none_or(|terms| terms.matches(node_name, labels))
    }

    /// Whether it names the default scheduler, or none.
    pub fn uses_default_scheduler(&self) -> bool {
        self.scheduler_name.is_empty() || self.scheduler_name == DEFAULT_SCHEDULER
    }
}
