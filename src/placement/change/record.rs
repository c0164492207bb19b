//! The record of what usher changed in a pod or in a DaemonSet's template, and undoing it.
//!
//! Clusters store records, so the format is fixed. `docs/admission.md` describes it.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::entries::UndoLimits;
use super::parent::Parent;
use super::released_record;
use super::table::TABLE;
use crate::placement::json::{write_json, write_member_name};
use crate::placement::{MAX_ANNOTATION_BYTES, Pod, SortedMap};

/// The annotation that holds the record.
pub const RECORD_ANNOTATION: &str = "placement.usher/changes";

/// The member that says what the record is of.
const OF: &str = "of";
/// The member that lists the objects which the author had written empty, as in `affinity: {}`.
const EMPTY: &str = "empty";

/// What a record was written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum RecordOf {
    /// A pod.
    Pod,
    /// A DaemonSet's template, whose pods inherit the annotation.
    Template,
}

/// A record that has been read.
#[derive(Clone, Debug)]
pub struct Record {
    /// What it was written for.
    pub of: RecordOf,
    members: SortedMap<Option<Box<RawValue>>>,
}

/// The record of the change from `before` to `after`, or `None` if they do not differ.
pub fn write_record(of: RecordOf, before: &Pod, after: &Pod) -> Option<String> {
    let mut changed = TABLE.iter().filter(|row| row.differs(before, after)).peekable();
    changed.peek()?;
    let mut json = Vec::with_capacity(128);
    json.push(b'{');
    write_member_name(&mut json, OF);
    write_json(&mut json, &of);
    for row in changed {
        write_member_name(&mut json, row.heading().name);
        row.record(before, after, of == RecordOf::Pod, &mut json);
    }
    let was_filled = |parent: &Parent| {
        parent.is_empty_in(before) == Some(true) && parent.is_empty_in(after) == Some(false)
    };
    let empty: Vec<Parent> = Parent::OPTIONAL.into_iter().filter(was_filled).collect();
    if !empty.is_empty() {
        write_member_name(&mut json, EMPTY);
        write_json(&mut json, &empty);
    }
    json.push(b'}');
    String::from_utf8(json).ok()
}

impl Record {
    /// Reads a record of any released format. Anyone can write the annotation, so text that is no
    /// record is no error.
    pub fn read(text: &str) -> Option<Self> {
        // The API server stores nothing longer.
        let text = Some(text).filter(|text| text.len() <= MAX_ANNOTATION_BYTES)?;
        let members: SortedMap<Option<Box<RawValue>>> = serde_json::from_str(text).ok()?;
        match members.get(OF) {
            Some(of) => Some(Self { of: RecordOf::deserialize(of.as_deref()?).ok()?, members }),
            None => {
                let (before, after) = released_record::read(text)?;
                Self::read(&write_record(RecordOf::Template, &before, &after)?)
            }
        }
    }

    /// The record in a pod's annotations, if it has one.
    pub fn of_pod(pod: &Pod) -> Option<Self> {
        Self::read(pod.metadata.annotations.get(RECORD_ANNOTATION)?)
    }

    /// Takes what usher added out of a pod, entry by entry, and puts back what usher took away.
    /// Whatever others have done to the pod since stays.
    pub fn undo(&self, pod: &mut Pod, limits: UndoLimits) {
        let member = |name| self.members.get(name)?.as_deref();
        let was_filled = Parent::OPTIONAL.map(|parent| parent.is_empty_in(pod) == Some(false));
        for row in TABLE {
            if let Some(change) = member(row.heading().name) {
                row.undo(pod, change, limits);
            }
        }
        let authors: Vec<Parent> =
            member(EMPTY).and_then(|list| Vec::deserialize(list).ok()).unwrap_or_default();
        for (parent, was_filled) in Parent::OPTIONAL.into_iter().zip(was_filled) {
            if was_filled && parent.is_empty_in(pod) == Some(true) {
                parent.clear(pod, authors.contains(&parent));
            }
        }
    }
}
