//! Unified diffs, in colour on a terminal.

use std::fmt::Write;
use std::ops::Range;
use std::time::Duration;

use anstyle::Style;
use similar::{DiffOp, TextDiff};

use super::terminal::{self, ACCENT, BAD, GOOD};

/// How many unchanged lines are shown around a change.
pub const CONTEXT: usize = 3;

/// The hunks that turn one text into another, with its lines numbered from `first_line`.
pub fn hunks(before: &str, after: &str, first_line: usize) -> String {
    // Lines keep their endings, which `patch` compares too.
    let [before, after] =
        [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    // The shortest diff of a huge List takes quadratic time; past the deadline a longer one will do.
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_slices(&before, &after);
    let mut hunks = String::new();
    for group in diff.grouped_ops(CONTEXT) {
        let span = |side: fn(&DiffOp) -> Range<usize>| {
            let length: usize = group.iter().map(|op| side(op).len()).sum();
            format!("{},{length}", first_line + group.first().map_or(0, |op| side(op).start))
        };
        let _ = writeln!(hunks, "@@ -{} +{} @@", span(DiffOp::old_range), span(DiffOp::new_range));
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let line = change.value();
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            let _ = write!(hunks, "{}{line}{end}", change.tag());
        }
    }
    hunks
}

/// Hunks with their colours, and with control characters escaped, for [`terminal::styled`].
pub fn painted(hunks: &str, indent: &str) -> String {
    let mut shown = String::new();
    for line in hunks.split_terminator('\n') {
        let (line, end) = line.strip_suffix('\r').map_or((line, ""), |line| (line, "\r"));
        let style = match line.chars().next() {
            Some('+') => GOOD,
            Some('-') => BAD,
            Some('@') => ACCENT,
            _ => Style::new(),
        };
        let _ = writeln!(shown, "{indent}{style}{}{style:#}{end}", terminal::safe_lines(line));
    }
    shown
}
