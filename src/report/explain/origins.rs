//! Which policy put a rule on a pod, and which reserves a node against it.

use std::collections::BTreeSet;

use super::AdmittedTarget;
use crate::engine::{self, KeptOff, SelectorSource, Step};
use crate::placement::{NODE_NAME_FIELD, Operator, Placement, PodAffinity};
use crate::policy::PolicyId;
use crate::report::authored::{annotated, requires};
use crate::scheduler::{Rejection, unmet_requirements};
use crate::state::Node;

/// The policies behind a rejection.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RuleOrigin {
    /// Those that added the rule that the node fails.
    pub added_by: BTreeSet<PolicyId>,
    /// Those that reserve the node for other pods.
    pub reserved_by: BTreeSet<PolicyId>,
    /// Where the API server took the rule from, if it added it.
    pub source: Option<SelectorSource>,
}

impl RuleOrigin {
    pub(super) fn merge(&mut self, other: Self) {
        self.added_by.extend(other.added_by);
        self.reserved_by.extend(other.reserved_by);
        self.source = self.source.take().or(other.source);
    }
}

impl AdmittedTarget<'_> {
    pub(super) fn origin(&self, rejection: Rejection, node: &Node) -> RuleOrigin {
        let mut reserved_by = BTreeSet::new();
        let added_by = match rejection {
            Rejection::Taint(taint) => {
                reserved_by = self.reserving(node, |key| key == taint.key);
                BTreeSet::new()
            }
            Rejection::Selector { key, value } => {
                self.adding(|p| p.node_selector.value(key) == Some(value))
            }
            Rejection::NodeAffinity(terms) => {
                let mut added_by = BTreeSet::new();
                for requirement in unmet_requirements(terms, node) {
                    let own_key = requirement.key.as_str();
                    // A reservation excludes nodes by name, and a pin selects one.
                    let is_by_name =
                        own_key == NODE_NAME_FIELD && requirement.operator == Operator::NotIn;
                    let reserving = self.reserving(node, |key| is_by_name || key == own_key);
                    added_by.extend(match reserving.is_empty() {
                        true => self.adding(|p| requires(p, requirement)),
                        false => self.injecting(|p| requires(p, requirement)),
                    });
                    reserved_by.extend(reserving);
                }
                added_by
            }
            Rejection::SpreadLabel(constraint) | Rejection::Skew { constraint, .. } => {
                let key = &constraint.topology_key;
                self.adding(|p| p.topology_spread_constraints.iter().any(|c| c.topology_key == key))
            }
            Rejection::PodAffinity { term, .. } => {
                self.adding(|p| covers(p.pod_affinity(), &term.topology_key))
            }
            Rejection::PodAntiAffinity { term, .. } => {
                self.adding(|p| covers(p.pod_anti_affinity(), &term.topology_key))
            }
            Rejection::ExistingPodAntiAffinity { term, by } => (self.policies_in(&by.namespace))
                .filter(|p| covers(p.inject.written().pod_anti_affinity(), &term.topology_key))
                .filter(|policy| annotated(&by.annotations).any(|name| name == policy.name()))
                .map(|policy| policy.id.clone())
                .collect(),
            _ => BTreeSet::new(),
        };
        let source = match rejection {
            Rejection::Selector { key, .. } => self.source_of(key),
            _ => None,
        };
        RuleOrigin { added_by, reserved_by, source }
    }

    /// The RuntimeClass or the namespace's annotation that gives the pod this key of its `nodeSelector`.
    pub(super) fn source_of(&self, key: &str) -> Option<SelectorSource> {
        let (state, spec) = (&self.snapshot.state, &self.pod.spec);
        let own = spec.placement.node_selector.get(key)?;
        let class = state.runtime_class(&spec.runtime_class_name);
        if let Some(class) = class.filter(|class| class.node_selector().get(key) == Some(own)) {
            return Some(SelectorSource::RuntimeClass(class.name.clone()));
        }
        let annotation = state.namespace(self.target.namespace())?.node_selector.as_ref()?;
        (annotation.selector.get(key) == Some(own))
            .then_some(SelectorSource::NamespaceAnnotation(annotation.key))
    }

    /// The policies that gave the pod a rule, unless its author wrote it.
    pub(super) fn adding(&self, has_rule: impl Fn(&Placement) -> bool) -> BTreeSet<PolicyId> {
        let injecting = self.injecting(&has_rule);
        if !injecting.is_empty() || self.authored.as_ref().is_none_or(has_rule) {
            return injecting;
        }
        // The record shows that usher added the rule, so its policy was edited or deleted since.
        self.recorded_policies().map(|name| self.id_of(name)).collect()
    }

    /// The policies that changed the pod and inject a rule today, unless its author wrote it.
    fn injecting(&self, has_rule: impl Fn(&Placement) -> bool) -> BTreeSet<PolicyId> {
        if self.authored.as_ref().is_some_and(&has_rule) {
            return BTreeSet::new();
        }
        let changed = |step: &&Step| match self.target.admitted {
            true => self.recorded_policies().any(|name| name == step.policy.name()),
            false => step.changed(),
        };
        let steps = self.decision.iter().flat_map(|decision| &decision.steps);
        let injecting = steps.filter(|step| has_rule(&step.inject)).filter(changed);
        injecting.map(|step| step.policy.id.clone()).collect()
    }

    /// The policies that keep the pod off this node, by a label or taint whose key is `relevant`.
    pub fn reserving(&self, node: &Node, relevant: impl Fn(&str) -> bool) -> BTreeSet<PolicyId> {
        let is_relevant = |KeptOff { nodes, .. }: &KeptOff| {
            let taint = nodes.taint.as_ref().map(|(mark, _)| mark);
            nodes.label.iter().chain(taint).any(|mark| relevant(&mark.key))
        };
        let against =
            engine::reserved_against(self.set, &self.undone, &self.target.context(), node);
        against.into_iter().filter(is_relevant).map(|kept| kept.policy.id.clone()).collect()
    }
}

fn covers(rules: Option<&PodAffinity>, topology_key: &str) -> bool {
    rules.is_some_and(|rules| rules.required.iter().any(|term| term.topology_key == topology_key))
}
