//! The parts of a request's objects that are read only when they turn out to matter.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::limits;
use crate::placement::change::ManagedFields;
use crate::placement::wire::{list, or_default};
use crate::placement::{Metadata, SortedMap, Text};
use crate::workload::Kind;

/// A workload, with its parts still as text. The API server writes equal values as equal text, so
/// an update that leaves the template alone can be passed without reading it.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct WorkloadObject<'a> {
    #[serde(borrow)]
    pub metadata: Option<&'a RawValue>,
    #[serde(borrow)]
    spec: Option<WorkloadSpec<'a>>,
    /// Only a PodTemplate has it here.
    #[serde(borrow)]
    template: Option<&'a RawValue>,
    #[serde(borrow)]
    pub status: Option<&'a RawValue>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
struct WorkloadSpec<'a> {
    #[serde(borrow)]
    template: Option<&'a RawValue>,
    #[serde(borrow)]
    job_template: Option<UnreadJobTemplate<'a>>,
}

#[derive(Clone, Copy, Deserialize)]
struct UnreadJobTemplate<'a> {
    #[serde(borrow)]
    spec: Option<UnreadJobSpec<'a>>,
}

#[derive(Clone, Copy, Deserialize)]
struct UnreadJobSpec<'a> {
    #[serde(borrow)]
    template: Option<&'a RawValue>,
}

impl<'a> WorkloadObject<'a> {
    pub fn read_metadata(&self) -> Result<Metadata, String> {
        self.metadata.map_or(Ok(Metadata::default()), read_bounded)
    }

    /// The pod template of a workload of this kind.
    pub fn template(&self, kind: Kind) -> Option<&'a RawValue> {
        match kind {
            Kind::PodTemplate => self.template,
            Kind::CronJob => self.spec?.job_template?.spec?.template,
            _ => self.spec?.template,
        }
    }
}

/// An object's `metadata.managedFields`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Managers<'a> {
    #[serde(borrow, deserialize_with = "list")]
    managed_fields: Vec<ManagedFieldsEntry<'a>>,
    generation: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ManagedFieldsEntry<'a> {
    #[serde(deserialize_with = "or_default")]
    manager: Text,
    #[serde(deserialize_with = "or_default")]
    operation: Text,
    time: Option<Text>,
    #[serde(borrow)]
    fields_v1: Option<&'a RawValue>,
}

impl<'a> Managers<'a> {
    /// The fields that any client has sent.
    pub fn all(&self) -> ManagedFields<'a> {
        ManagedFields::new(self.managed_fields.iter().filter_map(|entry| entry.fields_v1))
    }

    /// Whether a write starts from the stored object, as a patch does, and not from a manifest.
    pub fn is_of_stored_object(&self) -> bool {
        self.generation.is_some()
    }

    /// The `fieldsV1` of what this manager has sent by `Apply` or by `Update`.
    pub fn fields_of(&self, manager: &str, operation: &str) -> impl Iterator<Item = &'a RawValue> {
        self.entries(manager, operation).filter_map(|entry| entry.fields_v1)
    }

    /// The time of this manager's last write that was no apply, and the size of what such writes own.
    pub fn updates_by(&self, manager: &str) -> (Option<Text>, usize) {
        let updates = || self.entries(manager, "Update");
        let size = updates().filter_map(|entry| Some(entry.fields_v1?.get().len())).sum();
        (updates().filter_map(|entry| entry.time.clone()).max(), size)
    }

    fn entries(
        &self,
        manager: &str,
        operation: &str,
    ) -> impl Iterator<Item = &ManagedFieldsEntry<'a>> {
        self.managed_fields
            .iter()
            .filter(move |it| it.manager == manager && it.operation == operation)
    }
}

pub(super) fn read<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T, String> {
    serde_json::from_str(raw.get()).map_err(|cause| cause.to_string())
}

/// Reads a part that the limit on a whole review does not keep small enough.
pub(super) fn read_bounded<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T, String> {
    limits::TREE.check(raw.get().as_bytes()).and_then(|()| read(raw))
}

/// The members of an object as text, without those that are `left_out`.
pub(super) fn members(
    object: &RawValue,
    left_out: impl Fn(&str) -> bool,
) -> Result<SortedMap<Option<&str>>, String> {
    let members: SortedMap<Option<&RawValue>> = read(object)?;
    let kept = members.iter().filter(|(name, _)| !left_out(name));
    Ok(kept.map(|(name, raw)| (name.clone(), raw.map(RawValue::get))).collect())
}
