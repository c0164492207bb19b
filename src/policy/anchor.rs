//! The things that a policy requires of a pod, in a form that can be looked up.

use super::{Condition, Field, Glob, Policy};
use crate::placement::{LabelSelector, Operator};

/// A kind of text that a pod has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Facet {
    Field(Field),
    NamespaceLabel,
    PodLabel,
    Annotation,
    SelectedNodeLabel,
    /// The key of a node label that the pod constrains.
    ConstrainedKey,
    /// A value that such a constraint names.
    ConstrainedValue,
    /// A resource that the pod requests. Policies are filed under it by their least amount.
    Request,
}

/// The part of a text that a pattern fixes, with its length. A prefix of no bytes fits every text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Whole,
    Prefix(usize),
    Suffix(usize),
    Inner(usize),
}

/// A pod has this if it has a text of the facet, under this key if it is a map, with that part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Anchor<'a> {
    pub facet: Facet,
    pub key: &'a str,
    pub part: Part,
    pub text: &'a [u8],
}

/// One entry of a matcher's list. A pod that fits it has every one of these anchors.
pub(super) type Alternative<'a> = Vec<Anchor<'a>>;

/// For each thing that the policy requires, the entries of which a pod must fit one.
pub(super) fn requirements(policy: &Policy) -> Vec<Vec<Alternative<'_>>> {
    // A tenant's patterns must not add to the look-ups that every other pod pays for.
    if let Some(namespace) = &policy.id.namespace {
        return vec![vec![of_value(Facet::Field(Field::Namespaces), "", namespace)]];
    }
    let mut all = Vec::new();
    for condition in &policy.matcher.0 {
        match condition {
            // Nearly every pod has this.
            Condition::Globs(Field::Privileged, globs)
                if globs.iter().any(|it| it.matches("false")) => {}
            Condition::MinRequest(resource, _) => all.push(vec![of_key(Facet::Request, resource)]),
            Condition::ConstrainsNodeLabel(globs) => {
                let [key, value] = &**globs;
                all.push(vec![of_glob(Facet::ConstrainedKey, "", key)]);
                if value.as_str() != "*" {
                    all.push(vec![of_glob(Facet::ConstrainedValue, "", value)]);
                }
            }
            Condition::Globs(field, globs) => {
                all.push(
                    globs.iter().map(|glob| of_glob(Facet::Field(*field), "", glob)).collect(),
                );
            }
            Condition::NamespaceSelector(selector) => {
                all.extend(of_selector(Facet::NamespaceLabel, selector))
            }
            Condition::PodSelector(selector) => all.extend(of_selector(Facet::PodLabel, selector)),
            Condition::PodAnnotation(key, glob) => {
                all.push(vec![of_glob(Facet::Annotation, key, glob)])
            }
        }
    }
    all.extend(
        policy
            .selects_node_labels
            .iter()
            .map(|(key, glob)| vec![of_glob(Facet::SelectedNodeLabel, key, glob)]),
    );
    all.extend(
        policy.substituted_labels.iter().map(|key| vec![of_key(Facet::NamespaceLabel, key)]),
    );
    all
}

fn of_key(facet: Facet, key: &str) -> Alternative<'_> {
    vec![Anchor { facet, key, part: Part::Prefix(0), text: b"" }]
}

fn of_value<'a>(facet: Facet, key: &'a str, value: &'a str) -> Alternative<'a> {
    vec![Anchor { facet, key, part: Part::Whole, text: value.as_bytes() }]
}

fn of_glob<'a>(facet: Facet, key: &'a str, glob: &'a Glob) -> Alternative<'a> {
    if let Some(whole) = glob.literal() {
        return of_value(facet, key, whole);
    }
    let anchor = |part: fn(usize) -> Part, text: &'a str| Anchor {
        facet,
        key,
        part: part(text.len()),
        text: text.as_bytes(),
    };
    let ends = [anchor(Part::Prefix, glob.prefix()), anchor(Part::Suffix, glob.suffix())];
    let inner = glob.inner_runs().map(|run| anchor(Part::Inner, run));
    let anchors: Alternative =
        ends.into_iter().chain(inner).filter(|anchor| !anchor.text.is_empty()).collect();
    if anchors.is_empty() { of_key(facet, key) } else { anchors }
}

fn of_selector(
    facet: Facet,
    selector: &LabelSelector,
) -> impl Iterator<Item = Vec<Alternative<'_>>> {
    let expressions = selector.match_expressions.iter().filter_map(move |r| match r.operator {
        Operator::In => Some(r.values.iter().map(|value| of_value(facet, &r.key, value)).collect()),
        Operator::Exists => Some(vec![of_key(facet, &r.key)]),
        _ => None,
    });
    selector
        .match_labels
        .iter()
        .map(move |(key, value)| vec![of_value(facet, key, value)])
        .chain(expressions)
}
