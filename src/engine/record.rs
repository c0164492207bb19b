//! usher's annotations: writing the record of a decision, and starting the next one from it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::decision::{Decision, POLICIES_ANNOTATION};
use super::refusal::Refusal;
use crate::placement::change::{
    Digest, Patch, RECORD_ANNOTATION, Record, RecordOf, UndoLimits, patched_annotations,
    write_record,
};
use crate::placement::{Labels, MAX_ANNOTATION_BYTES, Pod};
use crate::workload::Workload;

/// The annotation on a DaemonSet itself that supersedes its template's record. Rewriting that record
/// would start a rollout, so this one is used while nothing else in the template changes.
pub const REMAINING_ANNOTATION: &str = "placement.usher/remaining-changes";

/// The value of [`REMAINING_ANNOTATION`].
#[derive(Deserialize, Serialize)]
struct RemainingChanges<'a> {
    /// The template's record, so that this is ignored after a rollback to another template.
    supersedes: Digest,
    #[serde(borrow)]
    record: Option<&'a RawValue>,
}

/// A pod as its author and the other webhooks made it, by the record that it carries.
pub fn undo(pod: &Pod) -> Cow<'_, Pod> {
    match record_to_undo(pod) {
        Some(record) => Cow::Owned(undone(pod, record, UndoLimits::default())),
        None => Cow::Borrowed(pod),
    }
}

/// `None` if the pod has no record to undo. The inner `None` is for an annotation that is no record.
pub fn record_to_undo(pod: &Pod) -> Option<Option<Record>> {
    let record = Record::read(pod.metadata.annotations.get(RECORD_ANNOTATION)?);
    // The controller chose this pod's node from its template, so it keeps what that was given.
    let is_inherited = Workload::of(&pod.metadata).is_daemon_set()
        && record.as_ref().is_some_and(|record| record.of == RecordOf::Template);
    (!is_inherited).then_some(record)
}

/// A DaemonSet's template as its owner wrote it. `annotations` are those of the DaemonSet itself.
pub fn undo_template(annotations: &Labels, template: &Pod) -> Pod {
    undone(template, record_in_force(annotations, template), UndoLimits::default())
}

/// A copy of the pod without this record's changes, and without any record.
pub fn undone(pod: &Pod, record: Option<Record>, limits: UndoLimits) -> Pod {
    let mut authored = pod.clone();
    authored.metadata.annotations.retain(|key, _| key != RECORD_ANNOTATION);
    record.into_iter().for_each(|record| record.undo(&mut authored, limits));
    authored
}

/// The record of what is usher's in a DaemonSet's template.
pub fn record_in_force(annotations: &Labels, template: &Pod) -> Option<Record> {
    let remaining = (annotations.value(REMAINING_ANNOTATION))
        .and_then(|text| serde_json::from_str::<RemainingChanges>(text).ok())
        .filter(|remaining| remaining.supersedes == record_digest(template));
    match remaining {
        Some(remaining) => Record::read(remaining.record?.get()),
        None => Record::of_pod(template),
    }
}

/// The value of [`REMAINING_ANNOTATION`] for a stored template, whose owner is taken to have written
/// `authored`.
pub fn remaining_annotation(authored: &Pod, stored: &Pod) -> Option<String> {
    let record = write_record(RecordOf::Template, authored, stored);
    let record = record.as_deref().map(serde_json::from_str).transpose().ok()?;
    serde_json::to_string(&RemainingChanges { supersedes: record_digest(stored), record }).ok()
}

fn record_digest(template: &Pod) -> Digest {
    Digest::of(&template.metadata.annotations.get(RECORD_ANNOTATION))
}

/// The values of usher's two annotations on a pod or a template.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations<'a> {
    /// The names of the policies that changed it.
    pub policies: Option<Cow<'a, str>>,
    /// The record of their changes.
    pub record: Option<Cow<'a, str>>,
}

impl<'a> Annotations<'a> {
    /// Those that a pod has.
    pub fn of(pod: &'a Pod) -> Self {
        let value = |key| pod.metadata.annotations.value(key).map(Cow::Borrowed);
        Self { policies: value(POLICIES_ANNOTATION), record: value(RECORD_ANNOTATION) }
    }

    /// Those for a pod that was `authored`, and that a decision turned into `placed`.
    pub fn for_decision(decision: &Decision, of: RecordOf, authored: &Pod, placed: &Pod) -> Self {
        let policies = Some(decision.annotation(authored)).filter(|names| !names.is_empty());
        let record = write_record(of, authored, placed);
        Self { policies: policies.map(Cow::Owned), record: record.map(Cow::Owned) }
    }

    /// Adds the operations that set them on the metadata at this pointer, to a patch that has turned
    /// the fields of `before` into those of `after`. It is an error if they would not fit beside the others.
    pub fn write(
        &self,
        patch: &mut Patch,
        metadata: &str,
        before: &Pod,
        after: &Pod,
    ) -> Result<(), Refusal<'static>> {
        let held = &patched_annotations(before, after);
        let wanted = [
            (POLICIES_ANNOTATION, self.policies.as_deref()),
            (RECORD_ANNOTATION, self.record.as_deref()),
        ];
        let others = held.iter().filter(|(key, _)| wanted.iter().all(|(own, _)| own != key));
        let others: usize = others.map(|(key, value)| key.len() + value.len()).sum();
        let needed =
            wanted.iter().filter_map(|(key, value)| Some(key.len() + (*value)?.len())).sum();
        // A pod that is too large without them gets the API server's own refusal.
        if let Some(left) = MAX_ANNOTATION_BYTES.checked_sub(others).filter(|left| *left < needed) {
            return Err(Refusal::RecordTooLarge { needed, left });
        }
        patch.annotate(metadata, held, &wanted);
        Ok(())
    }
}
