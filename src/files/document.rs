//! The documents of a file, as values.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::piece::{self, Piece, SplitList};
use super::{Diagnostic, File, Origin};
use crate::yaml::{self, Allowance};

/// A YAML or JSON document of a file, or a part of one.
#[derive(Clone, Debug)]
pub struct Document {
    /// What the text means to kubectl.
    pub value: Value,
    /// Where the text is.
    pub origin: Origin,
    /// Keys that were given twice, the last of which won. A List's first item carries the List's.
    pub repeated_keys: Vec<Diagnostic>,
}

impl Document {
    fn parse(
        file: &Arc<File>,
        piece: Piece,
        allowance: &mut Allowance,
    ) -> Result<Option<Self>, Diagnostic> {
        let origin = Origin::new(file.clone(), piece);
        let (text, located) = (origin.text(), origin.syntax_errors());
        if !origin.is_json() {
            yaml::check_printable(text).map_err(&located)?;
            yaml::check_no_slash_comment(text).map_err(&located)?;
        }
        let tree = yaml::parse(text, allowance)
            .map_err(|error| located(yaml::likely_cause(text, error.line).unwrap_or(error)))?;
        let mut repeats = Vec::new();
        let value = tree.map_or(Value::Null, |tree| origin.content(tree).into_value(&mut repeats));
        let repeated_keys = repeats.into_iter().map(located).collect();
        Ok((!value.is_null()).then_some(Self { value, origin, repeated_keys }))
    }

    /// The text at a JSON pointer, or "" where there is none.
    pub fn text_at(&self, pointer: &str) -> &str {
        self.value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// A List's items, or else the document. To kubectl, whatever has `items` is a List.
    pub fn into_objects(mut self) -> Vec<Self> {
        if let Some((list, _)) = self.origin.item_of().filter(|_| self.origin.path().is_root()) {
            inherit_kind(&mut self.value, &list.fields);
        }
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

impl File {
    /// The file's documents, without the empty ones. One that cannot be read does not hide the next.
    ///
    /// Each item of a List comes as a document of its own where that is possible, so a caller holds
    /// one object at a time. [`Document::into_objects`] takes any other List apart.
    pub fn documents(self: &Arc<Self>) -> impl Iterator<Item = Result<Document, Diagnostic>> {
        self.documents_where(|_| true)
    }

    /// The documents whose text passes a test, which costs far less than parsing them.
    pub fn documents_where(
        self: &Arc<Self>,
        test: fn(&str) -> bool,
    ) -> impl Iterator<Item = Result<Document, Diagnostic>> {
        let mut allowance = Allowance::default();
        let pieces = self.pieces().into_iter().flat_map(move |document| match document {
            Ok(document) => self.split(document, test).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
        pieces.filter_map(move |piece| {
            piece.and_then(|piece| Document::parse(self, piece, &mut allowance)).transpose()
        })
    }

    /// The document, or its items if it is a List, as far as they pass the test.
    fn split(&self, document: Piece, test: fn(&str) -> bool) -> Vec<Piece> {
        let text = self.slice(document.range.clone());
        if !test(text) {
            return Vec::new();
        }
        // Kustomize's ResourceList holds a policy beside its items, which callers look for.
        let list = SplitList::new(&document, text)
            .filter(|list| !list.fields.contains_key("functionConfig"));
        let Some(list) = list else { return vec![document] };
        // The items of a typed list, such as a NodeList, do not spell out their kind.
        let kind_passes = list.fields.get("kind").and_then(Value::as_str).is_some_and(test);
        let mut items = list.pieces(document.is_json);
        items.retain(|item| kind_passes || test(self.slice(item.range.clone())));
        items
    }

    /// kubectl cuts at every line that starts with `---` before it parses anything.
    fn pieces(&self) -> Vec<Result<Piece, Diagnostic>> {
        let documents =
            |start, end| piece::documents(self.slice(start..end), start).into_iter().map(Ok);
        let mut pieces = Vec::new();
        let mut start = 0;
        let mut end = 0;
        for line in self.text().split_inclusive('\n') {
            if let Some(rest) = line.strip_prefix("---").map(str::trim) {
                pieces.extend(documents(start, end));
                if !rest.is_empty() && !rest.starts_with('#') {
                    let cause = "only a comment may follow `---` on its line";
                    pieces.push(Err(Diagnostic::at_line(self.name(), self.line_at(end), cause)));
                }
                start = end + line.len();
            }
            end += line.len();
        }
        pieces.extend(documents(start, end));
        pieces
    }
}
