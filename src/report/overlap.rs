//! Whether two policies match the same pods, as far as their conditions show.

use crate::placement::logic::{Budget, Rule, satisfiable};
use crate::placement::{LabelSelector, NodeSelectorTerm, Text};
use crate::policy::{Condition, Field, Glob, Matcher, Policy};

/// Whether some pod could match both policies. Where that cannot be told, the answer is yes.
pub fn can_match_one_pod(a: &Policy, b: &Policy) -> bool {
    a.matcher.0.iter().all(|ours| b.matcher.0.iter().all(|theirs| can_both_hold(ours, theirs)))
        && !excludes(a, b)
        && !excludes(b, a)
}

/// Whether `policy` matches every pod that `other` matches, `selectsNodeLabels` aside. Where that
/// cannot be told, the answer is no.
pub fn matches_every_pod_of(policy: &Policy, other: &Policy) -> bool {
    policy.exclude.is_empty() && includes(&policy.matcher, other)
}

fn can_both_hold(a: &Condition, b: &Condition) -> bool {
    use Condition::{Globs, NamespaceSelector, PodAnnotation, PodSelector};
    match (a, b) {
        // A pod can have several of these.
        (Globs(Field::Images | Field::Requests | Field::VolumeTypes, _), _) => true,
        (Globs(ours, a), Globs(theirs, b)) if ours == theirs => {
            a.iter().any(|a| match a.literal() {
                Some(name) => b.matches(name),
                None => b.iter().any(|b| globs_meet(a, b)),
            })
        }
        (PodAnnotation(ours, a), PodAnnotation(theirs, b)) if ours == theirs => globs_meet(a, b),
        (NamespaceSelector(a), NamespaceSelector(b)) | (PodSelector(a), PodSelector(b)) => {
            selectors_meet(a, b)
        }
        _ => true,
    }
}

fn globs_meet(a: &Glob, b: &Glob) -> bool {
    match (a.literal(), b.literal()) {
        (Some(name), _) => b.matches(name),
        (_, Some(name)) => a.matches(name),
        (None, None) => {
            (a.prefix().starts_with(b.prefix()) || b.prefix().starts_with(a.prefix()))
                && (a.suffix().ends_with(b.suffix()) || b.suffix().ends_with(a.suffix()))
        }
    }
}

/// A label selector's logic is that of a node selector with one term.
fn selectors_meet(a: &LabelSelector, b: &LabelSelector) -> bool {
    if a.match_expressions.is_empty() && b.match_expressions.is_empty() {
        let agrees =
            |(key, ours): (&Text, &Text)| b.match_labels.get(key).is_none_or(|v| v == ours);
        return a.match_labels.iter().all(agrees);
    }
    let terms =
        [NodeSelectorTerm::of(a.match_expressions.iter().chain(&b.match_expressions).cloned())];
    let [a, b] = [a, b].map(|selector| Rule { selector: &selector.match_labels, terms: &terms });
    satisfiable(a, &[b], &Budget::default()) != Ok(false)
}

/// Whether one of `policy`'s exclusions takes in every pod that `other` matches.
fn excludes(policy: &Policy, other: &Policy) -> bool {
    policy.exclude.iter().any(|exclusion| includes(exclusion, other))
}

fn includes(matcher: &Matcher, other: &Policy) -> bool {
    matcher.0.iter().all(|wanted| other.matcher.0.iter().any(|held| implies(held, wanted)))
}

fn implies(held: &Condition, wanted: &Condition) -> bool {
    match (held, wanted) {
        (Condition::Globs(ours, held), Condition::Globs(theirs, wanted)) if ours == theirs => {
            held.iter().all(|held| wanted.matches(held.as_str()))
        }
        _ => held == wanted,
    }
}
