//! The output of `usher explain`, as text and as JSON.

mod answer;
mod json;
mod remedies;
mod sentences;
mod text;

use crate::report::explain::Explanation;

/// An explanation's place in the output, which is written one explanation at a time.
#[derive(Clone, Copy)]
pub struct OutputPosition {
    pub is_first: bool,
    pub is_last: bool,
}

/// This explanation's part of the text. Nodes that are `asked` for are shown in place of the groups.
pub fn text(of: &Explanation, asked: &[String], position: OutputPosition) -> String {
    format!("{}{}", if position.is_first { "" } else { "\n---\n\n" }, text::text(of, asked))
}

/// This explanation's part of the JSON, which is one object for a single pod and a list of `items`
/// for several. If any nodes are `asked` for, only those are listed.
pub fn json(
    of: &Explanation,
    asked: &[String],
    position: OutputPosition,
) -> serde_json::Result<String> {
    let object = serde_json::to_string_pretty(&json::json(of, asked))?;
    if position.is_first && position.is_last {
        return Ok(object + "\n");
    }
    let start = if position.is_first { "{\n  \"items\": [" } else { "," };
    let end = if position.is_last { "\n  ]\n}\n" } else { "" };
    Ok(format!("{start}\n    {}{end}", object.replace('\n', "\n    ")))
}
