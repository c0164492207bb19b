//! Which policy put a rule on a pod, and which reserves a node against it.

use std::fmt;

use serde::Serialize;

use super::Target;
use super::policies::named_in;
use super::wording::{listed, unmet};
use crate::engine::{self, Context, Decision, KeptOff, Step};
use crate::placement::{NODE_NAME_FIELD, Placement, PodAffinity, Requirement};
use crate::policy::{Policy, PolicySet};
use crate::scheduler::Rejection;
use crate::state::Node;

/// The policies behind a rejection.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub added_by: Vec<String>,
    pub reserved_by: Vec<String>,
}

impl Origin {
    pub fn is_empty(&self) -> bool {
        self.added_by.is_empty() && self.reserved_by.is_empty()
    }

    pub(super) fn merge(&mut self, other: &Origin) {
        for (own, more) in
            [(&mut self.added_by, &other.added_by), (&mut self.reserved_by, &other.reserved_by)]
        {
            for name in more {
                if let Err(at) = own.binary_search(name) {
                    own.insert(at, name.clone());
                }
            }
        }
    }
}

/// As a suffix: ` (from policy sas-uat)`, or nothing.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (how, names) in [("from", &self.added_by), ("reserved by", &self.reserved_by)] {
            match names.len() {
                0 => {}
                1 => write!(f, " ({how} policy {})", names.concat())?,
                _ => write!(f, " ({how} policies {})", listed(names, 2))?,
            }
        }
        Ok(())
    }
}

pub(super) struct Origins<'a> {
    set: &'a PolicySet,
    target: &'a Target<'a>,
    cx: Context<'a>,
    /// What each policy that changed the pod injects.
    injected: Vec<&'a Step<'a>>,
}

impl<'a> Origins<'a> {
    pub fn new(
        set: &'a PolicySet,
        target: &'a Target,
        cx: Context<'a>,
        decision: Option<&'a Decision>,
    ) -> Self {
        let earlier: Vec<&Policy> =
            named_in(&target.pod.metadata.annotations, cx.namespace, set).collect();
        let changed = |step: &&Step| {
            if target.admitted { earlier.contains(&step.policy) } else { step.changed() }
        };
        let injected =
            decision.into_iter().flat_map(|decision| &decision.steps).filter(changed).collect();
        Self { set, target, cx, injected }
    }

    pub fn of(&self, rejection: Rejection, node: &Node) -> Origin {
        let spreads = |key: &str| {
            self.adding(|p| p.topology_spread_constraints.iter().any(|c| c.topology_key == key))
        };
        let added_by = match rejection {
            Rejection::Taint(taint) => {
                return Origin {
                    reserved_by: self.reserving(node, |key| key == taint.key),
                    ..Origin::default()
                };
            }
            Rejection::Selector { key, value } => {
                self.adding(|p| p.node_selector.value(key) == Some(value))
            }
            Rejection::NodeAffinity(terms) => {
                let unmet = unmet(terms, node);
                let keeps_off =
                    |key: &str| unmet.iter().any(|r| r.key == key || r.key == NODE_NAME_FIELD);
                let added_by = self.adding(|p| unmet.iter().any(|r| requires(p, r)));
                return Origin { added_by, reserved_by: self.reserving(node, keeps_off) };
            }
            Rejection::SpreadLabel(constraint) | Rejection::Skew { constraint, .. } => {
                spreads(&constraint.topology_key)
            }
            Rejection::PodAffinity { term, .. } => {
                self.adding(|p| covers(p.pod_affinity(), &term.topology_key))
            }
            Rejection::PodAntiAffinity { term, .. } => {
                self.adding(|p| covers(p.pod_anti_affinity(), &term.topology_key))
            }
            Rejection::ExistingPodAntiAffinity { term, by } => {
                named_in(&by.annotations, &by.namespace, self.set)
                    .filter(|policy| {
                        covers(policy.inject.written().pod_anti_affinity(), &term.topology_key)
                    })
                    .map(|policy| policy.id.to_string())
                    .collect()
            }
            _ => Vec::new(),
        };
        Origin { added_by, ..Origin::default() }
    }

    fn adding(&self, has_rule: impl Fn(&Placement) -> bool) -> Vec<String> {
        // Only a pod that is yet to be admitted shows what its author wrote.
        if !self.target.admitted && has_rule(&self.target.pod.spec.placement) {
            return Vec::new();
        }
        let adders = self.injected.iter().filter(|step| has_rule(&step.inject));
        adders.map(|step| step.policy.id.to_string()).collect()
    }

    /// The policies that keep the pod off this node, by a label or taint whose key is `relevant`.
    pub fn reserving(&self, node: &Node, relevant: impl Fn(&str) -> bool) -> Vec<String> {
        let is_relevant = |KeptOff { nodes, .. }: &KeptOff| {
            nodes
                .label
                .iter()
                .chain(nodes.taint.as_ref().map(|(mark, _)| mark))
                .any(|mark| relevant(&mark.key))
        };
        let barring = engine::reserved_against(self.set, &self.target.pod, &self.cx, node);
        barring.into_iter().filter(is_relevant).map(|kept| kept.policy.id.to_string()).collect()
    }
}

fn requires(placement: &Placement, requirement: &Requirement) -> bool {
    let terms = placement.terms().unwrap_or_default();
    terms.iter().any(|term| {
        term.match_expressions.contains(requirement) || term.match_fields.contains(requirement)
    })
}

fn covers(rules: Option<&PodAffinity>, topology_key: &str) -> bool {
    rules.is_some_and(|rules| rules.required.iter().any(|term| term.topology_key == topology_key))
}
