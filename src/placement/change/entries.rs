//! Recording, undoing and restoring a change to a field, entry by entry.

use std::borrow::Cow;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::align::{Edit, align};
use super::digest::{Digest, Digests};
use super::entry::Entry;
use super::managed_fields::ManagedFields;
use crate::placement::Pod;

/// What an undo must leave alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct UndoLimits<'a> {
    /// Entries that the owner has made their own. They stay, although usher first added them.
    pub owned: &'a [Pod],
    /// The fields that the owner has just sent whole, in which nothing needs putting back.
    pub resent: Resent<'a>,
    /// For a record that may be forged: only the fields that these list are undone.
    pub only_listed: Option<&'a ManagedFields<'a>>,
}

/// Which fields a write sets to all that their owner wants.
#[derive(Clone, Copy, Debug, Default)]
pub enum Resent<'a> {
    /// None, as in a patch.
    #[default]
    Nothing,
    /// Those that a server-side apply lists.
    Listed(&'a ManagedFields<'a>),
    /// All, as in a client-side apply.
    Everything,
}

impl Resent<'_> {
    /// Whether the field at this path is among them.
    pub(super) fn covers<'p>(self, path: impl IntoIterator<Item = &'p str>) -> bool {
        match self {
            Self::Nothing => false,
            Self::Listed(applied) => applied.below(path).is_some(),
            Self::Everything => true,
        }
    }
}

/// How a field's change is stored in a record, and what is done with it.
pub(super) trait FieldChange<E: Entry>: Serialize + DeserializeOwned {
    /// The change from one value of the field to another. `for_pod` is false for a template.
    fn between(before: &[E], after: &[E], for_pod: bool) -> Self;

    /// The field without the change, if any of the change is still there.
    fn undo(&self, current: &[E], owned: &[E], put_back: bool) -> Option<Vec<E>>;

    /// The field for an update of a stored pod. `authored` is what the stored pod had before usher
    /// changed it, if it has a record. A `frozen` field is one that no update may take from.
    fn restore(stored: &[E], authored: Option<&[E]>, update: &[E], frozen: bool) -> Vec<E>;
}

/// The entries that usher added to a field, and those of the author's that may be missing from it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(bound = "E: Entry")]
pub(super) struct EntryChange<E> {
    #[serde(default, skip_serializing_if = "Digests::is_empty")]
    added: Digests,
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    removed: Vec<Removed<E>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Removed<E> {
    /// Its position among the author's entries.
    at: usize,
    entry: E,
    /// The added entry that took its place. Whoever removes that one means the place to be empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaced_by: Option<Digest>,
    /// The added toleration that covers it. usher left it in, but the API server may drop it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    covered_by: Option<Digest>,
}

impl<E> Default for EntryChange<E> {
    fn default() -> Self {
        Self { added: Digests::default(), removed: Vec::new() }
    }
}

impl<E: Entry> EntryChange<E> {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    pub fn removed(&self) -> impl Iterator<Item = &E> {
        self.removed.iter().map(|removed| &removed.entry)
    }

    /// Prepares to undo it, in one list or in many.
    pub fn undoer(&self) -> Undoer<'_, E> {
        let mut added = HashMap::<Digest, (usize, Option<&E>)>::default();
        self.added.0.iter().for_each(|digest| added.entry(*digest).or_default().0 += 1);
        for Removed { entry, replaced_by, .. } in &self.removed {
            if let Some((_, replaced)) = replaced_by.and_then(|by| added.get_mut(&by)) {
                *replaced = Some(entry);
            }
        }
        Undoer { added, removed: &self.removed }
    }
}

/// An [`EntryChange`], indexed for undoing.
pub(super) struct Undoer<'a, E> {
    /// How often each digest was added, and the author's entry that it replaced.
    added: HashMap<Digest, (usize, Option<&'a E>)>,
    removed: &'a [Removed<E>],
}

impl<E: Entry> Undoer<'_, E> {
    /// The list without the change, and how many distinct entries of usher's it had.
    pub fn undo(&self, current: &[E], owned: &[E], put_back: bool) -> (Vec<E>, usize) {
        let owned: HashSet<&E> = owned.iter().collect();
        let mut taken = HashMap::<Digest, usize>::default();
        let mut left = Vec::with_capacity(current.len());
        // Of equal entries the last is usher's, since it appends.
        for entry in current.iter().rev() {
            let digest = (!self.added.is_empty() && !owned.contains(entry)).then(|| entry.digest());
            match digest.and_then(|digest| Some((digest, self.added.get(&digest)?))) {
                Some((digest, (count, replaced))) if taken.get(&digest) < Some(count) => {
                    let so_far = taken.entry(digest).or_default();
                    left.extend(replaced.filter(|_| put_back && *so_far == 0));
                    *so_far += 1;
                }
                _ => left.push(entry),
            }
        }
        left.reverse();
        let missing = if put_back { self.missing(&left, &taken) } else { Vec::new() };
        let whole =
            insert_at(left, missing.into_iter().map(|removed| (removed.at, &removed.entry)));
        (whole.into_iter().cloned().collect(), taken.len())
    }

    /// The author's entries that have gone, and that nothing stands in for.
    fn missing(&self, entries: &[&E], taken: &HashMap<Digest, usize>) -> Vec<&Removed<E>> {
        if self.removed.is_empty() {
            return Vec::new();
        }
        let slots: HashSet<Cow<E>> = entries.iter().map(|entry| entry.slot()).collect();
        let held: HashSet<&E> = entries.iter().copied().collect();
        let is_missing = |removed: &&Removed<E>| match (removed.replaced_by, removed.covered_by) {
            (Some(_), _) => false,
            (_, Some(by)) => taken.contains_key(&by) && !held.contains(&removed.entry),
            _ => !slots.contains(&removed.entry.slot()),
        };
        self.removed.iter().filter(is_missing).collect()
    }
}

/// A list with more items, which are given in the order of the positions that they are to have.
pub(super) fn insert_at<T>(list: Vec<T>, more: impl Iterator<Item = (usize, T)>) -> Vec<T> {
    let (mut rest, mut whole) = (list.into_iter(), Vec::new());
    for (at, item) in more {
        whole.extend(rest.by_ref().take(at.saturating_sub(whole.len())));
        whole.push(item);
    }
    whole.extend(rest);
    whole
}

impl<E: Entry> FieldChange<E> for EntryChange<E> {
    fn between(before: &[E], after: &[E], for_pod: bool) -> Self {
        let mut change = Self::default();
        let removal = |at: usize, replaced_by, covered_by| {
            let entry = before.get(at)?.clone();
            Some(Removed { at, entry, replaced_by, covered_by })
        };
        align(before, after, E::can_become, |edit| {
            let (old, new) = match edit {
                Edit::Remove { before, .. } => (Some(before), None),
                Edit::Insert { after } => (None, Some(after)),
                Edit::Replace { before, after } => (Some(before), Some(after)),
            };
            let added = new.and_then(|at| after.get(at)).map(E::digest);
            change.added.0.extend(added);
            change.removed.extend(old.and_then(|at| removal(at, added, None)));
        });
        if for_pod {
            // An entry that was changed in place covers no more than it did before.
            let replaced = change.removed.iter().filter(|old| old.replaced_by.is_some()).count();
            let appended = change.added.0.len() - replaced;
            let appended = after.get(after.len() - appended..).unwrap_or(&[]);
            let gone: HashSet<usize> = change.removed.iter().map(|removed| removed.at).collect();
            E::covered(before, appended, |at, by| {
                let covered = removal(at, None, appended.get(by).map(E::digest));
                change.removed.extend(covered.filter(|_| !gone.contains(&at)));
            });
            change.removed.sort_by_key(|removed| removed.at);
        }
        change
    }

    fn undo(&self, current: &[E], owned: &[E], put_back: bool) -> Option<Vec<E>> {
        Some(self.undoer().undo(current, owned, put_back).0).filter(|undone| undone != current)
    }

    fn restore(stored: &[E], authored: Option<&[E]>, update: &[E], frozen: bool) -> Vec<E> {
        let is_stored: HashSet<&E> = stored.iter().collect();
        let is_authored: HashSet<&E> = authored.into_iter().flatten().collect();
        let by_slot: HashMap<Cow<E>, &E> = stored.iter().rev().map(|e| (e.slot(), e)).collect();
        // What usher replaced or removed gives way again. With no record, that can only be a default.
        let as_stored = |entry| match (is_stored.contains(entry), by_slot.get(&E::slot(entry))) {
            (false, stand_in) if is_authored.contains(entry) => stand_in.copied(),
            (false, Some(stand_in)) if authored.is_none() && entry.is_default() => Some(*stand_in),
            _ => Some(entry),
        };
        let mut restored: Vec<&E> = update.iter().filter_map(as_stored).collect();
        if frozen && restored.iter().all(|entry| is_stored.contains(entry)) {
            let is_reordering = restored.len() == stored.len() && authored != Some(update);
            return if is_reordering {
                restored.into_iter().cloned().collect()
            } else {
                stored.into()
            };
        }
        let slots: HashSet<Cow<E>> = restored.iter().map(|entry| entry.slot()).collect();
        let is_ushers = |entry: &E| authored.map_or(frozen, |_| !is_authored.contains(entry));
        restored.extend(stored.iter().filter(|e| is_ushers(e) && !slots.contains(&e.slot())));
        restored.into_iter().cloned().collect()
    }
}

/// The position of an item in a list that grows as new ones are seen.
pub(super) fn intern<T: Eq + Hash>(known: &mut HashMap<T, usize>, item: T) -> usize {
    let next = known.len();
    *known.entry(item).or_insert(next)
}
