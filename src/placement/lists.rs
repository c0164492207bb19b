//! Comparing two lists of entries in linear time.

use std::hash::Hash;

use foldhash::HashSet;

/// Those of `entries` that are not among `others`, in order.
pub(super) fn not_among<'a, T: Eq + Hash>(entries: &'a [T], others: &[T]) -> Vec<&'a T> {
    // Indexing a list takes longer than searching it a few times.
    if entries.len().min(others.len()) <= 8 {
        return entries.iter().filter(|entry| !others.contains(entry)).collect();
    }
    let others: HashSet<&T> = others.iter().collect();
    entries.iter().filter(|entry| !others.contains(entry)).collect()
}
