//! Whether a pod that has been placed still shows if a policy matched it, as `/validate` needs.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Condition, Field, Policy};
use crate::placement::{ClassKind, Text};

/// What the enforced policies of a set may give a pod, that a matcher can read.
#[derive(Debug, Default)]
pub(super) struct InjectedKeys {
    everywhere: KeysInScope,
    /// An `UsherPolicy` has no effect on how other namespaces are guarded.
    by_namespace: HashMap<Text, KeysInScope>,
}

#[derive(Debug, Default)]
struct KeysInScope {
    labels: HashSet<Text>,
    annotations: HashSet<Text>,
    classes: HashSet<ClassKind>,
}

impl InjectedKeys {
    pub fn new(policies: &[Arc<Policy>]) -> Self {
        let mut all = Self::default();
        for policy in policies.iter().filter(|policy| policy.is_enforced_anywhere()) {
            let Some(given) = policy.inject.attributes() else { continue };
            let keys = match &policy.id.namespace {
                Some(namespace) => all.by_namespace.entry(namespace.clone()).or_default(),
                None => &mut all.everywhere,
            };
            keys.labels.extend(given.labels.keys().cloned());
            keys.annotations.extend(given.annotations.keys().cloned());
            keys.classes.extend(given.classes().map(|(kind, _)| kind));
        }
        all
    }

    /// Whether an injection in this namespace could change the answer of one of the policy's matchers.
    pub fn could_change(&self, policy: &Policy, namespace: &str) -> bool {
        let scopes = || self.by_namespace.get(namespace).into_iter().chain([&self.everywhere]);
        let matchers = policy.exclude.iter().chain([&policy.matcher]);
        matchers
            .flat_map(|it| &it.0)
            .any(|condition| scopes().any(|keys| keys.could_change(condition)))
    }

    /// Whether an injection by a cluster policy could change this condition's answer.
    pub fn could_change_everywhere(&self, condition: &Condition) -> bool {
        self.everywhere.could_change(condition)
    }
}

impl KeysInScope {
    fn could_change(&self, condition: &Condition) -> bool {
        match condition {
            Condition::PodSelector(selector) => {
                selector.keys().any(|key| self.labels.contains(key))
            }
            Condition::PodAnnotation(key, _) => self.annotations.contains(key),
            Condition::Globs(Field::PriorityClasses, _) => {
                self.classes.contains(&ClassKind::Priority)
            }
            Condition::Globs(Field::RuntimeClasses, _) | Condition::MinRequest(..) => {
                self.classes.contains(&ClassKind::Runtime)
            }
            // Any policy's node constraints can.
            Condition::ConstrainsNodeLabel(_) => true,
            Condition::Globs(..) | Condition::NamespaceSelector(_) => false,
        }
    }
}
