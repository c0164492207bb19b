//! The output of `usher explain`, as text and as JSON.

mod answer;
mod json;
mod remedies;
mod sentences;
mod text;

use super::style::safe_json;
use crate::report::explain::Explanation;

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
