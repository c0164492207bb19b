//! The output of `usher explain`, as text and as JSON.

mod answer;
mod json;
mod remedies;
mod sentences;
mod text;

use std::collections::BTreeMap;

use super::gaps;
use super::style::safe_json;
use super::wording::listed;
use crate::report::explain::Explanation;
use crate::report::gaps::relevant;
use crate::state::Snapshot;
use crate::state::snapshot::{Gap, Resource};

/// The warnings about what was not read. A tenant lacks many rights, and gets one line for them all.
pub fn warnings(snapshot: &Snapshot, namespace: Option<&str>) -> Vec<String> {
    let mut unread = BTreeMap::<_, Vec<_>>::new();
    for ((gap, _), resources) in relevant(snapshot, namespace) {
        unread.entry(gap).or_default().extend(resources);
    }
    // Nodes matter most to the answer, so they are named first.
    unread.values_mut().for_each(|all| all.sort_by_key(|&resource| resource != Resource::Node));
    if unread.keys().all(|gap| **gap == Gap::NotInFile) {
        return gaps::warnings(snapshot, namespace);
    }
    let parts =
        unread.iter().map(|(gap, resources)| gaps::unread(gap, listed(resources, usize::MAX)));
    let parts = Vec::from_iter(parts).join(", and ");
    vec![format!(
        "{parts}, so the answer leaves those out (the ClusterRole usher-reader has these rights)"
    )]
}

/// The text of explanation number `at`, counting from 0. Nodes that are `asked` for are shown in
/// place of the groups.
pub fn text(of: &Explanation, asked: &[String], at: usize) -> String {
    format!("{}{}", if at == 0 { "" } else { "\n---\n\n" }, text::text(of, asked))
}

/// The part of the JSON for explanation number `at` of `total`. The whole is one object for a single
/// pod, and a list of `items` for several. If any nodes are `asked` for, only those are listed.
pub fn json(
    of: &Explanation,
    asked: &[String],
    at: usize,
    total: usize,
) -> serde_json::Result<String> {
    let object = safe_json(&json::json(of, asked))?;
    if total == 1 {
        return Ok(object + "\n");
    }
    let start = if at == 0 { "{\n  \"items\": [" } else { "," };
    let end = if at + 1 == total { "\n  ]\n}\n" } else { "" };
    Ok(format!("{start}\n    {}{end}", object.replace('\n', "\n    ")))
}
