//! The way back from a value to the text that it was read from.

use std::cell::LazyCell;
use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use json_patch::jsonptr::{Pointer, PointerBuf};
use serde_json::Value;

use super::piece::{Piece, SplitList};
use super::{Diagnostic, File, excerpt};
use crate::yaml::{self, Allowance, YamlError, YamlNode};

/// Where a value was typed. It shows as `file:line`.
#[derive(Clone, Debug)]
pub struct Origin {
    source: Arc<SourceText>,
    path: PointerBuf,
}

#[derive(Debug)]
struct SourceText {
    file: Arc<File>,
    piece: Piece,
    /// Parsed again on the first question about a line, so that good input never pays for it.
    tree: OnceLock<Option<YamlNode>>,
}

impl Origin {
    pub(super) fn new(file: Arc<File>, piece: Piece) -> Self {
        Self {
            source: Arc::new(SourceText { file, piece, tree: OnceLock::new() }),
            path: PointerBuf::new(),
        }
    }

    /// The file that holds the document.
    pub fn file(&self) -> &Arc<File> {
        &self.source.file
    }

    /// The bytes of the file that [`Self::as_yaml`] stands for.
    pub fn range(&self) -> Range<usize> {
        match self.item_of() {
            Some((list, index)) if self.is_json() => list.json_span(index),
            _ => self.source.piece.range.clone(),
        }
    }

    /// The document as it was typed, or just its item if a List was read item by item.
    pub fn text(&self) -> &str {
        self.file().slice(self.source.piece.range.clone())
    }

    /// The document as it was typed, with the whole of any List that this is an item of.
    pub fn whole_text(&self) -> &str {
        self.item_of().map_or(self.text(), |(list, _)| self.file().slice(list.range.clone()))
    }

    /// False for each item of a List after the first.
    pub fn starts_document(&self) -> bool {
        self.item_of().is_none_or(|(_, index)| index == 0)
    }

    /// YAML to put in place of [`Self::range`], so that the document has this value. YAML keeps
    /// its comments and layout, and JSON is written afresh.
    pub fn as_yaml(&self, value: &Value) -> String {
        match (self.item_of(), self.is_json()) {
            (None, true) => yaml::document(value),
            (None, false) => yaml::rewrite(self.text(), value),
            (Some((list, index)), true) => list.json_span_as_yaml(index, value),
            (Some(_), false) => yaml::rewrite(self.text(), &Value::Array(vec![value.clone()])),
        }
    }

    pub(super) fn item_of(&self) -> Option<(&SplitList, usize)> {
        self.source.piece.item_of.as_ref().map(|(list, index)| (&**list, *index))
    }

    /// The node of the document's value, given the tree of its text.
    pub(super) fn content(&self, tree: YamlNode) -> YamlNode {
        if self.item_of().is_some() { tree.into_first_item() } else { tree }
    }

    /// Whether the document was typed as JSON.
    pub fn is_json(&self) -> bool {
        self.source.piece.is_json
    }

    /// The keys and indexes that lead from the top of the document to here.
    pub fn path(&self) -> &Pointer {
        &self.path
    }

    /// The origin of a field below this one.
    pub fn within(&self, steps: impl IntoIterator<Item: Display>) -> Self {
        let mut origin = self.clone();
        steps.into_iter().for_each(|step| origin.path.push_back(step.to_string()));
        origin
    }

    /// The origin of the field at a JSON pointer that starts here.
    pub fn at(&self, pointer: &Pointer) -> Self {
        Self { source: self.source.clone(), path: self.path.concat(pointer) }
    }

    /// The field's line, or that of its nearest parent if it is absent.
    pub fn line(&self) -> usize {
        let line_in =
            |tree: &YamlNode| tree.descend(&self.path).last().map_or(tree.line, |(line, _)| line);
        self.in_file(self.tree().map_or(1, line_in))
    }

    /// An error or a warning at this field's line. Only a line of usher's own kinds is quoted.
    pub fn diagnostic(&self, message: impl Display) -> Diagnostic {
        let object = self.tree().and_then(|tree| excerpt::own_object(tree, &self.path));
        self.quoting(object, self.line(), message)
    }

    fn tree(&self) -> Option<&YamlNode> {
        let parse = || yaml::parse(self.text(), &mut Allowance::UNLIMITED.clone()).ok().flatten();
        self.source.tree.get_or_init(|| parse().map(|tree| self.content(tree))).as_ref()
    }

    fn in_file(&self, line: usize) -> usize {
        self.file().line_at(self.source.piece.range.start) + line.saturating_sub(1)
    }

    /// Places the parser's errors, all of which are about this document, in the file.
    pub(super) fn syntax_errors(&self) -> impl Fn(YamlError) -> Diagnostic {
        let is_own = LazyCell::new(|| excerpt::looks_like_own_object(self.text()));
        move |error| {
            self.quoting(
                is_own.then(|| 0..self.text().len()),
                self.in_file(error.line),
                error.message,
            )
        }
    }

    /// `object` is the part of the document that may be quoted.
    fn quoting(
        &self,
        object: Option<Range<usize>>,
        line: usize,
        message: impl Display,
    ) -> Diagnostic {
        let (file, start) = (self.file(), self.source.piece.range.start);
        let excerpt =
            object.and_then(|at| excerpt::of_line(file, line, start + at.start..start + at.end));
        Diagnostic { excerpt, ..Diagnostic::at_line(file.name(), line, message) }
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file().name(), self.line())
    }
}
