//! The four outputs of `mutate`. Each is gathered whole, so that bad input prints none of it.

use std::fmt::Write;

use serde_json::Value;

use crate::cli::diff;
use crate::cli::terminal::{self, STRONG, paint};
use crate::files::{Document, File, Origin};
use crate::yaml;

/// What `mutate` prints.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum MutateFormat {
    /// The input with the changes made, and its comments and formatting kept
    Yaml,
    /// One List of every object
    Json,
    /// The changes, as a unified diff
    Diff,
    /// A JSON Patch for each object, one per line
    Patch,
}

impl MutateFormat {
    /// Whether the output is manifests, which a later step may apply to a cluster.
    pub fn can_be_applied(self) -> bool {
        matches!(self, Self::Yaml | Self::Json)
    }
}

/// The output so far.
pub struct Output {
    format: MutateFormat,
    text: String,
    /// How much of the current file has been copied.
    copied: usize,
    /// How many lines the diffs so far have added to the current file.
    grown: isize,
}

impl Output {
    /// An empty output.
    pub fn new(format: MutateFormat) -> Self {
        Self { format, text: String::new(), copied: 0, grown: 0 }
    }

    /// Begins the next input file.
    pub fn start_file(&mut self, file: &File) {
        (self.copied, self.grown) = (0, 0);
        if self.format == MutateFormat::Yaml && !self.text.is_empty() {
            self.text += if self.text.ends_with('\n') { "" } else { "\n" };
            self.text += if file.text().starts_with("---") { "" } else { "---\n" };
        }
    }

    /// Copies the comments that follow the last document of a file.
    pub fn end_file(&mut self, file: &File) {
        let rest = file.slice(self.copied..file.text().len());
        if self.format == MutateFormat::Yaml && !rest.trim().is_empty() {
            self.text += rest;
        }
    }

    /// Adds a placed object, for the JSON format.
    pub fn object(&mut self, placed: &Value) {
        if self.format == MutateFormat::Json {
            self.text += if self.text.is_empty() { "\n    " } else { ",\n    " };
            self.text += &terminal::escape_json(format!("{placed:#}")).replace('\n', "\n    ");
        }
    }

    /// Adds the change to one object, for the patch format.
    pub fn change(&mut self, typed: &Value, placed: &Value) {
        if self.format == MutateFormat::Patch {
            self.text += &terminal::escape_json(format!("{}\n", json_patch::diff(typed, placed)));
        }
    }

    /// Adds a document, for the YAML and diff formats. `placed` has the new value and the old origin.
    pub fn document(&mut self, placed: &Document, is_changed: bool) {
        match self.format {
            MutateFormat::Yaml => self.yaml(placed, is_changed),
            MutateFormat::Diff if is_changed => self.diff(placed),
            _ => {}
        }
    }

    fn yaml(&mut self, Document { value, origin, .. }: &Document, is_changed: bool) {
        let between = origin.file().slice(self.copied..origin.range().start);
        // JSON objects need nothing between them, and YAML documents do.
        let needs_separator = between.is_empty() && self.copied > 0 && origin.starts_document();
        self.text += if needs_separator { "---\n" } else { between };
        self.copied = origin.range().end;
        // Older kubectl reads a stream that starts with `{` as JSON throughout.
        if origin.is_json() || is_changed {
            self.text += &origin.as_yaml(value);
        } else {
            self.text += origin.text();
        }
    }

    fn diff(&mut self, placed: &Document) {
        let Document { value, origin, .. } = placed;
        let hunks = match origin.is_json().then(|| serde_json::from_str(origin.text())) {
            Some(Ok(typed)) => diff::hunks(&yaml::document(&typed), &yaml::document(value), 1),
            _ => self.hunks_in_file(origin, &origin.as_yaml(value)),
        };
        for marks in ["---", "+++"] {
            let header = paint(STRONG, format!("{marks} {}", origin.file().name()));
            let _ = writeln!(self.text, "{header}\t{}", terminal::safe(placed.title()));
        }
        self.text += &diff::painted(&hunks, "");
    }

    /// `patch` applies each document's diff in turn, so lines are numbered as it will find them.
    fn hunks_in_file(&mut self, origin: &Origin, placed: &str) -> String {
        let (file, typed) = (origin.file(), origin.text());
        let first_line = file.line_at(origin.range().start).saturating_add_signed(self.grown);
        self.grown += placed.lines().count().cast_signed() - typed.lines().count().cast_signed();
        // It takes a hunk with no lines after it to be at the end of the file.
        let rest = file.slice(origin.range().end..file.text().len());
        let next: String = rest.split_inclusive('\n').take(diff::CONTEXT).collect();
        diff::hunks(&format!("{typed}{next}"), &format!("{placed}{next}"), first_line)
    }

    /// Writes it all to standard output.
    pub fn print(&self) -> anyhow::Result<()> {
        const LIST: &str = "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [";
        let text = &self.text;
        match self.format {
            MutateFormat::Json => terminal::plain(|out| writeln!(out, "{LIST}{text}\n  ]\n}}")),
            MutateFormat::Diff => terminal::styled(|out| out.write_all(text.as_bytes())),
            MutateFormat::Yaml | MutateFormat::Patch => {
                terminal::plain(|out| out.write_all(text.as_bytes()))
            }
        }
    }
}
