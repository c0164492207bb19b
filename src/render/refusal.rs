//! Why a pod would not be created, and what rests on plugins that may be off.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use super::reasons::amount;
use super::wording::{Amount, named};
use crate::report::PodRefusal;
use crate::state::snapshot::LimitViolation;
use crate::state::{NamespaceRefusal, State, TOLERATIONS_WHITELIST};

const NAMES_SHOWN: usize = 4;

impl Display for PodRefusal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Policy(refusal) => refusal.fmt(f),
            Self::NoPriorityClass(name) => {
                write!(f, "the pod names the PriorityClass {name}, which does not exist.")
            }
            Self::Reported(error) => write!(f, "its controller reports: {error}"),
            Self::Namespace(NamespaceRefusal::InvalidAnnotation(key)) => write!(
                f,
                "the annotation {key} of the pod's namespace is invalid, so the API server refuses every pod there."
            ),
            Self::Namespace(NamespaceRefusal::SelectorConflict {
                annotation,
                label,
                own,
                required,
            }) => write!(
                f,
                "the pod's nodeSelector has {label}={own}, but the annotation {annotation} of its namespace requires \
                 {label}={required}. Change one of the two."
            ),
            Self::Namespace(NamespaceRefusal::NotWhitelisted(toleration)) => write!(
                f,
                "the annotation {TOLERATIONS_WHITELIST} of the pod's namespace does not allow the toleration \
                 {toleration}. Add that toleration to the annotation."
            ),
            Self::LimitRange(violation) => {
                let LimitViolation { range, container, resource, amount: own, bound } =
                    &**violation;
                let side = if own > bound { "at most" } else { "at least" };
                write!(
                    f,
                    "container {container} asks for {}, but under LimitRange {range} it must have {side} {}.",
                    amount(resource, *own),
                    Amount(resource, *bound)
                )
            }
        }
    }
}

/// Says that pods are judged with their namespaces' annotations, if `only` that namespace or any has some.
pub fn plugin_note(state: &State, only: Option<&str>) -> Option<String> {
    let (mut namespaces, mut keys) = (BTreeSet::new(), BTreeSet::new());
    let all = only.is_none().then(|| state.namespaces()).into_iter().flatten();
    for namespace in all.chain(only.and_then(|name| state.shared_namespace(name))) {
        for key in namespace.annotations.iter().flat_map(|all| all.keys_in_use()) {
            namespaces.insert(&namespace.name);
            keys.insert(key);
        }
    }
    (!keys.is_empty()).then(|| {
        format!(
            "new pods in {} are judged with the namespace's {}, although the admission plugin that reads such \
             annotations may be off, which usher cannot see",
            named("namespace", "namespaces", namespaces, NAMES_SHOWN),
            named("annotation", "annotations", keys, NAMES_SHOWN),
        )
    })
}
