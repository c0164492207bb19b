//! One document's value, and the way back from a field to its line.

use std::cell::LazyCell;
use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use json_patch::jsonptr::{Pointer, PointerBuf};
use serde_json::{Map, Value};

use super::file::Piece;
use super::{File, Problem, excerpt};
use crate::yaml::{self, Allowance, YamlError, YamlNode};

/// A YAML or JSON document of a file, or a part of one.
#[derive(Clone, Debug)]
pub struct Document {
    /// What the text means to kubectl.
    pub value: Value,
    /// Where the text is.
    pub origin: Origin,
    /// Keys that were given twice, the last of which won. A List's first item carries the List's.
    pub repeated_keys: Vec<Problem>,
}

impl Document {
    pub(super) fn parse(
        file: &Arc<File>,
        piece: Piece,
        allowance: &mut Allowance,
    ) -> Result<Option<Self>, Problem> {
        let typed = Typed { file: file.clone(), piece, tree: OnceLock::new() };
        let origin = Origin { typed: Arc::new(typed), path: PointerBuf::new() };
        let (text, located) = (origin.text(), origin.syntax_errors());
        if !origin.is_json() {
            yaml::check_printable(text).map_err(&located)?;
            yaml::check_no_slash_comment(text).map_err(&located)?;
        }
        let tree = yaml::parse(text, allowance)
            .map_err(|error| located(yaml::likely_cause(text, error.line).unwrap_or(error)))?;
        let mut repeats = Vec::new();
        let value = tree.map_or(Value::Null, |tree| tree.into_value(&mut repeats));
        let repeated_keys = repeats.into_iter().map(located).collect();
        Ok((!value.is_null()).then_some(Self { value, origin, repeated_keys }))
    }

    /// The text at a JSON pointer, or "" where there is none.
    pub fn text_at(&self, pointer: &str) -> &str {
        self.value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// A List's items, or else the document. To kubectl, whatever has `items` is a List.
    pub fn into_objects(mut self) -> Vec<Self> {
        let Some(list) = self.value.as_object_mut() else { return vec![self] };
        let Some(Value::Array(items)) = list.get_mut("items") else { return vec![self] };
        let mut objects = Vec::new();
        for (index, mut value) in std::mem::take(items).into_iter().enumerate() {
            inherit_kind(&mut value, list);
            let origin = self.origin.within(["items", &index.to_string()]);
            let repeated_keys = std::mem::take(&mut self.repeated_keys);
            objects.extend(Self { value, origin, repeated_keys }.into_objects());
        }
        objects
    }
}

/// The API server leaves the kind off the items of a typed list, such as a `PodList`.
pub(super) fn inherit_kind(item: &mut Value, list: &Map<String, Value>) {
    let kind = list.get("kind").and_then(Value::as_str).and_then(|kind| kind.strip_suffix("List"));
    if let (Some(item), Some(kind), Some(version)) =
        (item.as_object_mut(), kind, list.get("apiVersion"))
        && !kind.is_empty()
        && !item.contains_key("kind")
        && !item.contains_key("apiVersion")
    {
        item.shift_insert(0, "apiVersion".into(), version.clone());
        item.shift_insert(1, "kind".into(), kind.into());
    }
}

/// Where a value was typed. It shows as `file:line`.
#[derive(Clone, Debug)]
pub struct Origin {
    typed: Arc<Typed>,
    path: PointerBuf,
}

#[derive(Debug)]
struct Typed {
    file: Arc<File>,
    piece: Piece,
    /// Parsed again on the first question about a line, so that good input never pays for it.
    tree: OnceLock<Option<YamlNode>>,
}

impl Origin {
    /// The file that holds the document.
    pub fn file(&self) -> &Arc<File> {
        &self.typed.file
    }

    /// The bytes of the file that hold the whole document.
    pub fn range(&self) -> Range<usize> {
        self.typed.piece.range.clone()
    }

    /// The whole document as it was typed.
    pub fn text(&self) -> &str {
        self.file().slice(self.range())
    }

    /// Whether the document was typed as JSON.
    pub fn is_json(&self) -> bool {
        self.typed.piece.is_json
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
        Self { typed: self.typed.clone(), path: self.path.concat(pointer) }
    }

    /// The field's line, or that of its nearest parent if it is absent.
    pub fn line(&self) -> usize {
        let line_in =
            |tree: &YamlNode| tree.descend(&self.path).last().map_or(tree.line, |(line, _)| line);
        self.in_file(self.tree().map_or(1, line_in))
    }

    /// An error or a warning at this field's line. Only a line of usher's own kinds is quoted.
    pub fn problem(&self, message: impl Display) -> Problem {
        let object = self.tree().and_then(|tree| excerpt::own_object(tree, &self.path));
        self.quoting(object, self.line(), message)
    }

    fn tree(&self) -> Option<&YamlNode> {
        let parse = || yaml::parse(self.text(), &mut Allowance::UNLIMITED.clone()).ok().flatten();
        self.typed.tree.get_or_init(parse).as_ref()
    }

    fn in_file(&self, line: usize) -> usize {
        self.file().line_at(self.range().start) + line.saturating_sub(1)
    }

    /// Places the parser's errors, all of which are about this document, in the file.
    fn syntax_errors(&self) -> impl Fn(YamlError) -> Problem {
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
    fn quoting(&self, object: Option<Range<usize>>, line: usize, message: impl Display) -> Problem {
        let (file, start) = (self.file(), self.range().start);
        let excerpt =
            object.and_then(|at| excerpt::of_line(file, line, start + at.start..start + at.end));
        Problem { excerpt, ..Problem::at_line(file.name(), line, message) }
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file().name(), self.line())
    }
}
