//! What a policy adds to a pod, before and after its substitutions are filled in.

use std::borrow::Cow;

use super::error::{At, FieldErrorKind, FieldErrors};
use super::spec::InjectSpec;
use super::substitute::SubstitutedKeys;
use super::{Attributes, FieldError, Subject, substitute, validate};
use crate::placement::logic::{Budget, Rule, satisfiable};
use crate::placement::{Labels, Placement, Text};

/// A policy's checked `spec.inject`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inject {
    written: Placement,
    attributes: Option<Box<Attributes>>,
    substitutes: bool,
    size: usize,
}

impl Inject {
    /// The placement as the policy spells it, with any `$(...)` still in it.
    pub fn written(&self) -> &Placement {
        &self.written
    }

    /// Its labels, annotations and classes as the policy spells them, if it has any.
    pub fn attributes(&self) -> Option<&Attributes> {
        self.attributes.as_deref()
    }

    /// Those for a pod that the policy matches, as [`Self::resolve`] gives its placement.
    pub fn resolve_attributes(
        &self,
        subject: &Subject,
    ) -> Result<Option<Box<Attributes>>, FieldError> {
        let Some(written) = self.attributes.as_ref().filter(|_| self.substitutes) else {
            return Ok(self.attributes.clone());
        };
        let (spec, mut errors) = (At::Top.key("spec"), FieldErrors::default());
        let filled = written.filled(
            |value| Ok(substitute::fill(value, subject)),
            &spec.key("inject"),
            &mut errors,
        );
        errors.0.into_iter().next().map_or(Ok(Some(filled.into())), Err)
    }

    /// The length of its JSON, which is what adding it to a pod costs.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether it differs from one namespace to another.
    pub fn substitutes(&self) -> bool {
        self.substitutes
    }

    /// The placement for a pod that the policy matches, with its substitutions filled in. It is an
    /// error if the values of the pod's namespace make it invalid.
    pub fn resolve(&self, subject: &Subject) -> Result<Cow<'_, Placement>, FieldError> {
        if !self.substitutes {
            return Ok(Cow::Borrowed(&self.written));
        }
        let mut filled = self.written.clone();
        templates(&mut filled, |value| *value = substitute::fill(value, subject));
        let mut errors = FieldErrors::default();
        let spec = At::Top.key("spec");
        validate::placement(&filled, &spec.key("inject"), &mut errors);
        check_consistent(&filled, &spec.key("inject"), &mut errors);
        errors.0.into_iter().next().map_or(Ok(Cow::Owned(filled)), Err)
    }

    /// A test of a node's name and labels, in which a substitution stands for any value.
    pub fn selects_with_any_values(&self) -> impl Fn(&str, &Labels) -> bool {
        let fixed = without_templates(&self.written);
        move |name, labels| {
            self.written.node_selector.keys().all(|key| labels.contains_key(key))
                && fixed.selects(name, labels)
        }
    }

    /// What it reads of the namespace is added to `keys`.
    pub(super) fn compile(
        InjectSpec { placement: written, attributes }: InjectSpec,
        keys: &mut SubstitutedKeys,
        at: &At,
        errors: &mut FieldErrors,
    ) -> Self {
        let mut sample = written.clone();
        let mut substitutes = false;
        // A template that cannot be read stays as it is, and fails below as a value, at its own field.
        let mut unreadable = Vec::new();
        templates(&mut sample, |value| {
            substitutes = true;
            match substitute::sample(value, keys) {
                Ok(filled) => *value = filled,
                Err(cause) => {
                    unreadable.push((FieldErrorKind::InvalidLabelValue(value.clone()), cause))
                }
            }
        });
        let known = errors.0.len();
        validate::placement(&sample, at, errors);
        for error in errors.0.iter_mut().skip(known) {
            if let Some((_, cause)) = unreadable.iter().find(|(kind, _)| error.kind == *kind) {
                error.message.clone_from(cause);
            }
        }
        if errors.0.is_empty() {
            check_consistent(&without_templates(&written), at, errors);
        }
        let sample = |value: &str| {
            substitutes |= substitute::is_template(value);
            substitute::sample(value, keys)
        };
        attributes.filled(sample, at, errors);
        let size = serde_json::to_vec(&(&written, &attributes)).map_or(0, |json| json.len());
        let attributes = (attributes != Attributes::default()).then(|| attributes.into());
        Self { written, attributes, substitutes, size }
    }
}

fn check_consistent(placement: &Placement, at: &At, errors: &mut FieldErrors) {
    if placement.required().is_some()
        && satisfiable(Rule::of(placement), &[], &Budget::default()) != Ok(true)
    {
        errors.add(
            at,
            "contradicts itself: no node could meet its nodeSelector and required node affinity",
        );
    }
}

/// Visits the values that may hold a substitution, and do.
fn templates(placement: &mut Placement, visit: impl FnMut(&mut Text)) {
    let node_affinity =
        placement.affinity.iter_mut().filter_map(|affinity| affinity.node_affinity.as_mut());
    let terms = node_affinity.flat_map(|affinity| {
        let required =
            affinity.required.iter_mut().flat_map(|required| &mut required.node_selector_terms);
        required.chain(affinity.preferred.iter_mut().map(|preferred| &mut preferred.preference))
    });
    terms
        .flat_map(|term| term.match_expressions.iter_mut().chain(&mut term.match_fields))
        .flat_map(|requirement| &mut requirement.values)
        .chain(placement.tolerations.iter_mut().map(|toleration| &mut toleration.value))
        .chain(placement.node_selector.values_mut())
        .filter(|value| substitute::is_template(value))
        .for_each(visit);
}

/// The node constraints that are the same in every namespace.
fn without_templates(written: &Placement) -> Placement {
    let mut fixed = written.clone();
    fixed.node_selector.retain(|_, value| !substitute::is_template(value));
    let mut terms = written.terms().unwrap_or_default().to_vec();
    for term in &mut terms {
        for list in [&mut term.match_expressions, &mut term.match_fields] {
            list.retain(|requirement| {
                !requirement.values.iter().any(|value| substitute::is_template(value))
            });
        }
    }
    fixed.set_terms(
        Some(terms).filter(|terms| !terms.is_empty() && !terms.iter().any(|term| term.is_empty())),
    );
    fixed
}
