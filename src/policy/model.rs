//! A checked policy, and whether it is about a given pod.

use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;

use super::{
    Condition, Glob, Inject, LastMatch, Matcher, Mode, OnConflict, Reserve, Scope, Stage, Subject,
    Truth,
};
use crate::placement::logic::{Budget, TooComplex};
use crate::placement::{Labels, Text};

/// What tells one policy from another: its namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PolicyId {
    /// `None` for a `ClusterUsherPolicy`.
    pub namespace: Option<Text>,
    pub name: Text,
}

impl PolicyId {
    /// Which of the two kinds the policy is.
    pub fn scope(&self) -> Scope {
        if self.namespace.is_some() { Scope::Namespaced } else { Scope::Cluster }
    }
}

/// `name`, or `namespace/name`.
impl fmt::Display for PolicyId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.namespace.iter().try_for_each(|namespace| write!(f, "{namespace}/"))?;
        f.write_str(&self.name)
    }
}

/// A policy that has been checked and compiled.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub id: PolicyId,
    pub priority: i32,
    pub on_conflict: OnConflict,
    pub mode: Mode,
    pub rollout: Box<[Stage]>,
    /// For an `UsherPolicy` this includes its own namespace.
    pub matcher: Matcher,
    /// The part of `match` that the engine tests, on the pod as other policies leave it.
    pub selects_node_labels: Box<[(Text, Glob)]>,
    pub exclude: Box<[Matcher]>,
    /// Whether `match` or `exclude` has `constrainsNodeLabels`, whose answer placing the pod changes.
    pub reads_constraints: bool,
    pub inject: Inject,
    /// Its `remove.nodeLabels`.
    pub removed_node_labels: Box<[Text]>,
    pub reserve: Option<Box<Reserve>>,
    /// The namespace labels that its substitutions read.
    pub substituted_labels: Box<[Text]>,
    /// The namespace annotations that its substitutions read.
    pub substituted_annotations: Box<[Text]>,
    /// Whether it is the built-in policy.
    pub builtin: bool,
    /// For the built-in policy: its namesake, which takes its place wherever that is enforced.
    pub replaced_by: Option<Arc<Policy>>,
    /// What it counts for against its namespace's quota. It is 0 for a `ClusterUsherPolicy`.
    pub spec_bytes: usize,
    pub last_match: LastMatch,
}

/// One reason that a policy does not match a pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Miss<'p> {
    SystemNamespace,
    Unmet(&'p Condition),
    NodeLabelNotSelected(&'p Text, &'p Glob),
    NoNamespaceLabel(&'p Text),
    NoNamespaceAnnotation(&'p Text),
    Excluded(&'p Matcher),
    /// It is the built-in policy, and its namesake is enforced for this pod.
    Replaced,
}

impl Policy {
    /// Its name, without its namespace.
    pub fn name(&self) -> &str {
        &self.id.name
    }

    /// Its kind and priority, of which the lesser wins a conflict. Policies on one level are tied.
    pub fn level(&self) -> (Scope, Reverse<i32>) {
        (self.id.scope(), Reverse(self.priority))
    }

    /// Its place in the order in which policies are merged. The lesser comes first.
    pub fn rank(&self) -> impl Ord + use<'_> {
        (self.level(), &self.id.name, &self.id.namespace)
    }

    /// Whether it matches this pod, without regard to `selectsNodeLabels`.
    pub fn matches(&self, subject: &Subject) -> Truth {
        Truth::all(self.tests(subject).map(|(holds, _)| holds))
    }

    /// Pays for [`Self::matches`] in advance. A tenant writes both the patterns and the pod, and so
    /// could make matching take the product of their sizes.
    pub fn charge_matching(&self, subject: &Subject, budget: &Budget) -> Result<(), TooComplex> {
        if self.id.namespace.as_deref() != Some(subject.namespace) {
            return Ok(());
        }
        let mut conditions =
            [&self.matcher].into_iter().chain(&self.exclude).flat_map(|matcher| &matcher.0);
        conditions.try_for_each(|condition| budget.spend(condition.cost(subject)))
    }

    /// Every reason that it does not match this pod, without regard to `selectsNodeLabels`.
    pub fn misses(&self, subject: &Subject) -> Vec<Miss<'_>> {
        let failed = self.tests(subject).filter(|(holds, _)| *holds == Truth::No);
        let replacement = self.replaced_by.as_ref().and_then(|policy| policy.mode_for(subject));
        let replaced = (replacement == Some(Mode::Enforce)).then_some(Miss::Replaced);
        failed.map(|(_, miss)| miss).chain(replaced).collect()
    }

    /// Whether it could match some pod in the namespace of this one.
    pub fn could_match_in_namespace(&self, subject: &Subject) -> bool {
        self.tests_among(subject, Condition::is_on_namespace).all(|(holds, _)| holds != Truth::No)
    }

    fn tests<'p>(&'p self, subject: &Subject) -> impl Iterator<Item = (Truth, Miss<'p>)> {
        self.tests_among(subject, |_| true)
    }

    /// The tests that read no other conditions than those that `is_read` picks.
    fn tests_among<'p>(
        &'p self,
        subject: &Subject,
        is_read: impl Fn(&Condition) -> bool + Copy,
    ) -> impl Iterator<Item = (Truth, Miss<'p>)> {
        let named = || {
            self.matcher
                .namespaces()
                .unwrap_or_default()
                .iter()
                .any(|n| n.literal() == Some(subject.namespace))
        };
        let system = (
            Truth::from(!subject.in_system_namespace || self.builtin || named()),
            Miss::SystemNamespace,
        );
        let conditions = (self.matcher.0.iter().filter(move |condition| is_read(condition)))
            .map(|condition| (condition.holds(subject), Miss::Unmet(condition)));
        let has = |map: Option<&Labels>, key: &Text| {
            map.map_or(Truth::Unknown, |map| map.contains_key(key).into())
        };
        let labels = (self.substituted_labels.iter())
            .map(move |key| (has(subject.namespace_labels, key), Miss::NoNamespaceLabel(key)));
        let annotations = (self.substituted_annotations.iter()).map(move |key| {
            (has(subject.namespace_annotations, key), Miss::NoNamespaceAnnotation(key))
        });
        let exclusions = (self.exclude.iter().filter(move |matcher| matcher.0.iter().all(is_read)))
            .map(|matcher| (!matcher.holds(subject), Miss::Excluded(matcher)));
        [system].into_iter().chain(conditions).chain(labels).chain(annotations).chain(exclusions)
    }

    /// Its mode for this pod. `None` when that depends on namespace labels that are not known.
    pub fn mode_for(&self, subject: &Subject) -> Option<Mode> {
        for stage in &self.rollout {
            match stage.holds(self.name(), subject) {
                Truth::Yes => return Some(stage.mode),
                Truth::Unknown => return None,
                Truth::No => {}
            }
        }
        Some(self.mode)
    }

    /// At worst, the bytes that it adds to this pod. One annotation may be substituted many times.
    pub fn injected_bytes(&self, subject: &Subject) -> usize {
        let values = self
            .substituted_annotations
            .iter()
            .filter_map(|key| subject.namespace_annotations?.get(key));
        let longest = values.map(Text::len).max().unwrap_or(0);
        let most_substitutions = self.inject.size() / "$(namespace.annotations.k)".len();
        self.inject.size() + most_substitutions * longest
    }

    /// Whether it changes a pod before the other policies are merged.
    pub fn acts_first(&self) -> bool {
        !self.removed_node_labels.is_empty() || self.inject.attributes().is_some()
    }

    /// Whether it requires a class or something of nodes, and does not give way.
    pub fn requires_anything(&self) -> bool {
        let names_class =
            || self.inject.attributes().is_some_and(|it| it.classes().next().is_some());
        self.is_required() || (self.on_conflict != OnConflict::Skip && names_class())
    }

    /// Whether it requires something of nodes, and does not give way.
    pub fn is_required(&self) -> bool {
        self.on_conflict != OnConflict::Skip && self.inject.written().constrains_nodes()
    }

    /// Whether its mode, or that of any rollout stage, is `Enforce`.
    pub fn is_enforced_anywhere(&self) -> bool {
        self.mode == Mode::Enforce || self.rollout.iter().any(|stage| stage.mode == Mode::Enforce)
    }

    /// Whether its mode, and that of every rollout stage, is `Enforce`.
    pub fn is_enforced_everywhere(&self) -> bool {
        self.mode == Mode::Enforce && self.rollout.iter().all(|stage| stage.mode == Mode::Enforce)
    }

    /// The same policy, enforced everywhere.
    pub fn enforced(&self) -> Self {
        Self { mode: Mode::Enforce, rollout: Box::default(), ..self.clone() }
    }
}

impl fmt::Display for Miss<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SystemNamespace => f.write_str(
                "the pod is in a system namespace, which the policy does not name in full",
            ),
            Self::Replaced => f.write_str("an enforced policy of the same name replaces it"),
            Self::Unmet(condition) => write!(f, "the pod does not match {condition}"),
            Self::NodeLabelNotSelected(key, value) => {
                write!(f, "the pod does not ask for nodes with {key}={value}")
            }
            Self::NoNamespaceLabel(key) => write!(f, "the namespace has no label {key}"),
            Self::NoNamespaceAnnotation(key) => write!(f, "the namespace has no annotation {key}"),
            Self::Excluded(matcher) if matcher.0.is_empty() => f.write_str("it excludes every pod"),
            Self::Excluded(matcher) => {
                let conditions: Vec<String> = matcher.0.iter().map(Condition::to_string).collect();
                write!(f, "it excludes {}", conditions.join(" with "))
            }
        }
    }
}
