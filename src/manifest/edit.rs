//! Placing the pods of a manifest, by changing its template.

use json_patch::jsonptr::Pointer;
use serde::Deserialize;
use serde_json::Value;

use super::error::InvalidField;
use super::pod_spec::PodSpecPath;
use super::predict::{METADATA, predict, read, read_template};
use crate::engine::{
    self, Annotations, Context, Outcome, PlacedTemplate, RECORD_ANNOTATION, REMAINING_ANNOTATION,
    Refusal, Undecidable,
};
use crate::placement::change::{Patch, patch_fields, same_fields};
use crate::placement::logic::{Budget, Narrowing, Rule};
use crate::placement::{
    ClassKind, Metadata, NodeSelectorTerm, Operator, Placement, Pod, PodSpec, Requirement,
};
use crate::policy::PolicySet;
use crate::workload::{Kind, WORKLOAD_LABEL};

/// Why a manifest's pods could not be decided on.
#[derive(Debug, thiserror::Error)]
pub enum PlaceError {
    /// The manifest cannot be read.
    #[error(transparent)]
    InvalidField(#[from] InvalidField),
    /// A policy needs labels of the namespace, which are not known.
    #[error(transparent)]
    Undecidable(#[from] Undecidable),
}

/// Changes one pod spec of a manifest so that its pods come out as the webhook would place them.
///
/// A record that the manifest carries is undone first, even if the pods are then refused. No record
/// is written, since what is placed offline becomes the author's own.
pub fn place<'p>(
    set: &'p PolicySet,
    manifest: &mut Value,
    path: &PodSpecPath,
    cx: &Context,
) -> Result<PlacedTemplate<'p>, PlaceError> {
    let had_record = undo(manifest, path)?;
    let mut predicted = predict(manifest, path)?;
    // The API server adds this to a pod before any webhook sees it, but never to a DaemonSet.
    let class = cx.state.runtime_class(&predicted.pod.spec.runtime_class_name);
    let class = class.filter(|_| !predicted.daemon_template);
    class.iter().for_each(|class| class.apply(&mut predicted.pod.spec));
    let mut placed = engine::place_template(set, predicted, cx)?;
    if !had_record && !matches!(placed.decision.outcome, Outcome::Placed(_)) {
        return Ok(placed);
    }
    let before = read_template(manifest, path)?;
    let mut after = placed.template(&before).unwrap_or_else(|| before.clone());
    if !placed.predicted.daemon_template {
        leave_out_scheduling(cx, &before.spec, &mut after.spec);
    }
    // The label is a hash of the pod's owner, which only the operator knows.
    let needs_owner = Kind::of(manifest).is_none()
        && after.metadata.labels.get(WORKLOAD_LABEL) != before.metadata.labels.get(WORKLOAD_LABEL);
    keep_lacking_attributes(path, &before, &mut after);
    let placement = in_available_fields(path, &before.spec.placement, after.spec.placement);
    match placement.ok_or(Refusal::TooComplex) {
        _ if needs_owner => {
            placed.decision.outcome = Outcome::Refused(Refusal::UnknownOwner);
        }
        Err(refusal) => placed.decision.outcome = Outcome::Refused(refusal),
        Ok(placement) => {
            after.spec.placement = placement;
            if had_record || !same_fields(&before, &after) {
                let names = placed.decision.annotation(&placed.predicted.pod);
                let policies =
                    Some(names.into()).filter(|names: &std::borrow::Cow<str>| !names.is_empty());
                let annotations = Annotations { policies, record: None };
                if let Err(refusal) = write(manifest, path, &before, &after, &annotations)? {
                    placed.decision.outcome = Outcome::Refused(refusal);
                }
            }
        }
    }
    Ok(placed)
}

/// What a pod's RuntimeClass brings stays out of the manifest, since the API server adds it.
fn leave_out_scheduling(cx: &Context, before: &PodSpec, after: &mut PodSpec) {
    let Some(class) = cx.state.runtime_class(&after.runtime_class_name) else { return };
    let (own, selector, written) = (&before.placement, class.node_selector(), &mut after.placement);
    written
        .node_selector
        .retain(|key, _| !selector.contains_key(key) || own.node_selector.contains_key(key));
    if before.runtime_class_name != after.runtime_class_name {
        written
            .tolerations
            .retain(|it| !class.tolerations().contains(it) || own.tolerations.contains(it));
        return;
    }
    for (key, value) in own.node_selector.iter().filter(|(key, _)| selector.contains_key(key)) {
        written.node_selector.insert(key.clone(), value.clone());
    }
}

/// Takes back the labels, annotations and classes that this kind has no field for.
fn keep_lacking_attributes(path: &PodSpecPath, before: &Pod, after: &mut Pod) {
    if path.lacks.contains(&"labels") {
        after.metadata.clone_from(&before.metadata);
    }
    for kind in ClassKind::ALL.into_iter().filter(|kind| path.lacks.contains(&kind.field())) {
        kind.copy(&before.spec, &mut after.spec);
    }
}

/// Takes what the webhook added out of one pod spec of a manifest, by its record. Says whether it
/// had one.
pub fn undo(manifest: &mut Value, path: &PodSpecPath) -> Result<bool, InvalidField> {
    let has = |metadata: Option<&Value>, key| {
        metadata.and_then(|metadata| metadata.get("annotations")?.get(key)).is_some()
    };
    let metadata = manifest.pointer(path.metadata.as_str());
    let is_daemon_set = Kind::of(manifest) == Some(Kind::DaemonSet);
    let has_remaining = is_daemon_set && has(manifest.get("metadata"), REMAINING_ANNOTATION);
    if !has(metadata, RECORD_ANNOTATION) && !has_remaining {
        return Ok(false);
    }
    let (template, owner) = (read_template(manifest, path)?, read::<Metadata>(manifest, METADATA)?);
    let mut authored = match is_daemon_set {
        true => engine::undo_template(&owner.annotations, &template),
        false => engine::undo(&template).into_owned(),
    };
    if authored.spec.is_class_defaulted {
        ClassKind::Priority.copy(&PodSpec::default(), &mut authored.spec);
    }
    // Annotations that only shrink always fit.
    let _ = write(manifest, path, &template, &authored, &Annotations::of(&authored))?;
    if has_remaining {
        let mut patch = Patch::default();
        patch.annotate("/metadata", &owner.annotations, &[(REMAINING_ANNOTATION, None)]);
        apply(manifest, patch, &path.spec)?;
    }
    Ok(true)
}

/// The placement in the fields that this kind has. `None` if it cannot be expressed in them.
fn in_available_fields(
    path: &PodSpecPath,
    before: &Placement,
    mut after: Placement,
) -> Option<Placement> {
    let lacks = |field: &str| path.lacks.contains(&field);
    if lacks("nodeSelector") {
        // A selector that is written there all the same says nothing about the pods.
        let selector = std::mem::take(&mut after.node_selector);
        let added = selector.iter().filter(|(key, it)| before.node_selector.get(key) != Some(it));
        let term = [NodeSelectorTerm::of(
            added.map(|(key, value)| Requirement::new(key.clone(), Operator::In, [value.clone()])),
        )];
        let (rules, budget) = ([Rule::any_of(&term)], Budget::default());
        Narrowing { lenient: true, ..Narrowing::new(&rules, &budget) }.apply(&mut after).ok()?;
    }
    if path.lacks.is_empty() {
        return Some(after);
    }
    let [Ok(Value::Object(before)), Ok(Value::Object(mut after))] =
        [before, &after].map(serde_json::to_value)
    else {
        return None;
    };
    after.retain(|field, _| !lacks(field));
    after.extend(before.into_iter().filter(|(field, _)| lacks(field)));
    Placement::deserialize(Value::Object(after)).ok()
}

/// The inner error is for annotations that do not fit, and then nothing is written.
fn write(
    manifest: &mut Value,
    path: &PodSpecPath,
    before: &Pod,
    after: &Pod,
    annotations: &Annotations,
) -> Result<Result<(), Refusal<'static>>, InvalidField> {
    let metadata = path.metadata.as_str();
    let mut patch = Patch::default();
    patch_fields(&mut patch, metadata, path.spec.as_str(), before, after);
    if let Err(refusal) = annotations.write(&mut patch, metadata, before, after) {
        return Ok(Err(refusal));
    }
    apply(manifest, patch, &path.spec).map(Ok)
}

fn apply(manifest: &mut Value, patch: Patch, spec: &Pointer) -> Result<(), InvalidField> {
    let operations: json_patch::Patch = serde_json::from_slice(&patch.into_json())
        .map_err(|cause| InvalidField { pointer: spec.to_buf(), message: cause.to_string() })?;
    // serde reads an empty list as an empty struct, so only the patch finds that it is no map.
    json_patch::patch(manifest, &operations)
        .map_err(|failed| InvalidField::not_a_map(failed.path.parent().unwrap_or(spec)))
}
