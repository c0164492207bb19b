//! One row of the table of fields, and what can be done with any row.

use std::borrow::Cow;
use std::marker::PhantomData;

use foldhash::HashSet;
use serde_json::value::RawValue;

use super::entries::{EntryChange, FieldChange, UndoLimits};
use super::entry::Entry;
use super::managed_fields::ManagedFields;
use super::parent::Parent;
use super::patch::Patch;
use crate::placement::Pod;
use crate::placement::json::write_json;
use crate::placement::lists::not_among;

/// A field that usher can change. Its entries are of type `E`, and a record stores a `C`.
pub(super) struct Row<E: Entry, C = EntryChange<E>> {
    pub heading: Heading,
    pub read: fn(&Pod) -> Cow<'_, [E]>,
    /// Sets the entries. It makes no parent for an empty field.
    pub write: fn(&mut Pod, Vec<E>),
    /// One line for each entry that the first list has and the second lacks.
    pub describe: fn(&[E], &[E]) -> Vec<String>,
    pub change: PhantomData<fn() -> C>,
}

/// What a field is called, and where it is.
#[derive(Clone, Copy)]
pub(super) struct Heading {
    /// Its name in a record, which never changes.
    pub name: &'static str,
    pub parent: Parent,
    /// Its JSON pointer from the parent.
    pub pointer: &'static str,
    /// Whether Kubernetes refuses an update that takes an entry from it.
    pub is_frozen: bool,
}

impl Heading {
    /// The field names that lead to it from the pod.
    pub fn path(self) -> impl Iterator<Item = &'static str> {
        let top = if self.parent == Parent::Metadata { "metadata" } else { "spec" };
        // Required node affinity is owned whole, so its path ends at the parent.
        let own = if self.parent == Parent::Required { "" } else { self.pointer };
        let below = [self.parent.pointer(), own].into_iter().flat_map(|at| at.split('/').skip(1));
        [top].into_iter().chain(below)
    }
}

/// A row, whatever its entries are.
pub(super) trait AnyRow: Sync {
    fn heading(&self) -> Heading;
    fn differs(&self, before: &Pod, after: &Pod) -> bool;
    /// Writes the operations for a field that differs, with the cursor at the field.
    fn patch(&self, before: &Pod, after: &Pod, patch: &mut Patch);
    /// Writes the JSON that a record holds for a field that differs.
    fn record(&self, before: &Pod, after: &Pod, for_pod: bool, json: &mut Vec<u8>);
    fn undo(&self, pod: &mut Pod, change: &RawValue, limits: UndoLimits);
    fn restore(&self, stored: &Pod, authored: Option<&Pod>, update: &mut Pod);
    /// Copies those of the field's entries that these managers list.
    fn copy_listed(&self, from: &Pod, managed: &ManagedFields, to: &mut Pod);
    fn only_in(&self, pod: &Pod, other: &Pod) -> Vec<String>;
    fn in_both(&self, pod: &Pod, other: &Pod) -> Vec<String>;
}

impl<E: Entry, C: FieldChange<E>> AnyRow for Row<E, C> {
    fn heading(&self) -> Heading {
        self.heading
    }

    fn differs(&self, before: &Pod, after: &Pod) -> bool {
        (self.read)(before) != (self.read)(after)
    }

    fn patch(&self, before: &Pod, after: &Pod, patch: &mut Patch) {
        E::patch_field(&(self.read)(before), &(self.read)(after), before, patch);
    }

    fn record(&self, before: &Pod, after: &Pod, for_pod: bool, json: &mut Vec<u8>) {
        write_json(json, &C::between(&(self.read)(before), &(self.read)(after), for_pod));
    }

    fn undo(&self, pod: &mut Pod, change: &RawValue, limits: UndoLimits) {
        // Anyone can write a record. A part that makes no sense undoes nothing.
        let Ok(change) = C::deserialize(change) else { return };
        let current = (self.read)(pod);
        let mut owned = Vec::new();
        limits.owned.iter().for_each(|pod| owned.extend_from_slice(&(self.read)(pod)));
        if let Some(managed) = limits.only_listed {
            let Some(listed) = managed.below(self.heading.path()) else { return };
            let unlisted = current.iter().filter(|entry| !listed.lists(entry.managed_key()));
            owned.extend(unlisted.cloned());
        }
        let put_back = !limits.resent.covers(self.heading.path());
        if let Some(undone) = change.undo(&current, &owned, put_back) {
            (self.write)(pod, undone);
        }
    }

    fn restore(&self, stored: &Pod, authored: Option<&Pod>, update: &mut Pod) {
        if self.differs(stored, update) {
            let (stored, authored) = ((self.read)(stored), authored.map(self.read));
            let is_frozen = self.heading.is_frozen;
            let restored =
                C::restore(&stored, authored.as_deref(), &(self.read)(update), is_frozen);
            (self.write)(update, restored);
        }
    }

    fn copy_listed(&self, from: &Pod, managed: &ManagedFields, to: &mut Pod) {
        if let Some(listed) = managed.below(self.heading.path()) {
            let mut entries = (self.read)(from).into_owned();
            entries.retain(|entry| listed.lists(entry.managed_key()));
            (self.write)(to, entries);
        }
    }

    fn only_in(&self, pod: &Pod, other: &Pod) -> Vec<String> {
        (self.describe)(&(self.read)(pod), &(self.read)(other))
    }

    fn in_both(&self, pod: &Pod, other: &Pod) -> Vec<String> {
        // Required terms make one rule together, which is shared whole or not at all.
        if self.heading.parent == Parent::Required && self.differs(pod, other) {
            return Vec::new();
        }
        let (mut shared, others) = ((self.read)(pod).into_owned(), (self.read)(other));
        let others: HashSet<&E> = others.iter().collect();
        shared.retain(|entry| others.contains(entry));
        (self.describe)(&shared, &[])
    }
}

/// Describes each of `entries` that is not among `others`. They are compared as values, since their
/// text cuts long lists short.
pub(super) fn each<E: Entry>(entries: &[E], others: &[E], line: fn(&E) -> String) -> Vec<String> {
    not_among(entries, others).into_iter().map(line).collect()
}
