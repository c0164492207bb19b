//! Warns of the namespaces, node labels and classes that a policy names and the cluster lacks. They may be
//! yet to come, but are more often misspelt.

use std::collections::BTreeSet;

use crate::engine::{ClassDemand, missing_classes};
use crate::placement::{ClassKind, Operator, Requirement, Text};
use crate::policy::shape::nearest;
use crate::policy::{Glob, Matcher, Policy, ReservedValue, is_template};
use crate::state::State;

/// A search for a suggestion reads every name, so only this many of each sort are made.
const MAX_WARNINGS: usize = 5;

/// A warning for each of the first few names that nothing has.
pub(super) fn warnings(policy: &Policy, state: &State) -> Vec<String> {
    let namespaces = namespaces(policy)
        .into_iter()
        .filter(|name| state.namespaces().len() > 0 && state.namespace(name).is_none());
    let namespaces = namespaces.take(MAX_WARNINGS).map(|name| {
        let meant = nearest(name, state.namespaces().map(|it| it.name.as_str()));
        format!("the policy names the namespace {name}, which does not exist{}", suggestion(meant))
    });
    let labels = node_labels(policy).into_iter().filter(|_| state.nodes().len() > 0);
    let labels = labels.filter_map(|(key, value)| unknown_label(key, value, state));
    let classes = missing_classes(policy, state).into_iter().map(|ClassDemand { kind, name, .. }| {
let meant = match kind {
ClassKind::Priority => nearest(&name, state.priority_classes().map(|it| it.name().as_str())),
ClassKind::Runtime => nearest(&name, state.runtime_classes().map(|it| it.name.as_str())),
};
format!("the {} {name} does not exist, so every pod that the policy would give it is refused{}", kind.kind(), suggestion(meant))
});
    classes.chain(namespaces).chain(labels.take(MAX_WARNINGS)).collect()
}

fn suggestion(meant: Option<impl std::fmt::Display>) -> String {
    meant.map(|meant| format!("; did you mean {meant}?")).unwrap_or_default()
}

/// An `UsherPolicy` is about its own namespace, and its author must not learn the names of others.
fn namespaces(policy: &Policy) -> BTreeSet<&str> {
    let stages = policy.rollout.iter().map(|stage| &stage.namespaces);
    let guests = policy.reserve.iter().flat_map(|reserve| &reserve.also_allow);
    let matchers = [&policy.matcher].into_iter().chain(&policy.exclude).chain(stages).chain(guests);
    let names = matchers.filter_map(Matcher::namespaces).flatten().filter_map(Glob::literal);
    names.filter(|_| policy.id.namespace.is_none()).collect()
}

/// The labels that the policy sends pods to or reserves. `None` stands for any value.
fn node_labels(policy: &Policy) -> BTreeSet<(&Text, Option<&Text>)> {
    let inject = policy.inject.written();
    let preferred = inject.preferred().iter().map(|it| &it.preference);
    let terms = inject.terms().into_iter().flatten().chain(preferred);
    let wants =
        |it: &&Requirement| !matches!(it.operator, Operator::NotIn | Operator::DoesNotExist);
    let required = terms.flat_map(|term| &term.match_expressions).filter(wants).flat_map(|it| {
        let listed = it.values.iter().filter(|_| it.operator == Operator::In).map(Some);
        listed.chain((it.operator != Operator::In).then_some(None)).map(|value| (&it.key, value))
    });
    let reserved = policy.reserve.iter().flat_map(|it| &it.nodes.label).map(|it| match &it.value {
        ReservedValue::Exactly(value) => (&it.key, Some(value)),
        ReservedValue::Any | ReservedValue::PerNamespace(_) => (&it.key, None),
    });
    let selected = inject.node_selector.iter().map(|(key, value)| (key, Some(value)));
    let all = selected.chain(required).chain(reserved);
    all.map(|(key, value)| (key, value.filter(|value| !is_template(value)))).collect()
}

fn unknown_label(key: &Text, value: Option<&Text>, state: &State) -> Option<String> {
    let values = || state.nodes().filter_map(|node| node.labels.value(key));
    if values().any(|own| value.is_none_or(|value| value == own)) {
        return None;
    }
    let label = |key: &str, value: Option<&str>| {
        value.map_or(key.to_owned(), |value| format!("{key}={value}"))
    };
    let value = value.map(Text::as_str);
    let meant = match value.filter(|_| values().next().is_some()) {
        Some(value) => {
            nearest(value, BTreeSet::from_iter(values())).map(|meant| label(key, Some(meant)))
        }
        None => {
            let keys = state.nodes().flat_map(|node| node.labels.keys().map(Text::as_str));
            nearest(key, BTreeSet::from_iter(keys)).map(|meant| label(meant, value))
        }
    };
    let label = label(key, value);
    Some(format!(
        "no node has the label {label} now, so the policy depends on one being added{}",
        suggestion(meant)
    ))
}
