//! Lining up a list with a later version of it, in linear time.

use std::hash::Hash;

use foldhash::HashMap;

/// One difference between two lists. Positions are in the list before, and in the list after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edit {
    Remove { before: usize, after: usize },
    Insert { after: usize },
    Replace { before: usize, after: usize },
}

/// The edits that turn `before` into `after`, in order. An entry that `replaces` the one in its
/// place counts as one edit.
pub(super) fn align<E: Eq + Hash>(
    before: &[E],
    after: &[E],
    replaces: impl Fn(&E, &E) -> bool,
    mut edit: impl FnMut(Edit),
) {
    let shared = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    // Most changes only append.
    if shared == before.len() {
        return (shared..after.len()).for_each(|after| edit(Edit::Insert { after }));
    }
    let (mut i, mut j) = (shared, shared);
    // How often each entry is still to come, before and after.
    let mut to_come = HashMap::<&E, (usize, usize)>::default();
    before.iter().skip(shared).for_each(|old| to_come.entry(old).or_default().0 += 1);
    for new in after.iter().skip(shared) {
        to_come.entry(new).and_modify(|counts| counts.1 += 1);
    }
    loop {
        let counts = |entry: &E| to_come.get(entry).copied().unwrap_or((0, 0));
        let (old, new) = match (before.get(i), after.get(j)) {
            (None, None) => return,
            (Some(old), Some(new)) if old == new || replaces(old, new) => (Some(old), Some(new)),
            (Some(old), Some(new)) if counts(old).1 > 0 && counts(new).0 == 0 => (None, Some(new)),
            (Some(old), _) => (Some(old), None),
            (None, new) => (None, new),
        };
        match (old, new) {
            (Some(_), None) => edit(Edit::Remove { before: i, after: j }),
            (None, _) => edit(Edit::Insert { after: j }),
            _ if old != new => edit(Edit::Replace { before: i, after: j }),
            _ => {}
        }
        if let Some(counts) = old.and_then(|old| to_come.get_mut(old)) {
            counts.0 = counts.0.saturating_sub(1);
        }
        if let Some(counts) = new.and_then(|new| to_come.get_mut(new)) {
            counts.1 = counts.1.saturating_sub(1);
        }
        i += usize::from(old.is_some());
        j += usize::from(new.is_some());
    }
}
