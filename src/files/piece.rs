//! Cuts a file's text into pieces that can be parsed one at a time, so that memory follows the
//! largest object and not the file: documents, and within a List, its items.

use std::ops::Range;
use std::sync::Arc;

use granit_parser::{Event, Parser, StructureStyle};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::yaml::{self, Allowance};

/// The bytes of a file that hold one document, or one item of a List.
#[derive(Debug)]
pub(super) struct Piece {
    /// For an item of a YAML List these are whole lines, which read as a list of one.
    pub range: Range<usize>,
    pub is_json: bool,
    /// The List that this is an item of, and the item's index.
    pub item_of: Option<(Arc<SplitList>, usize)>,
}

/// A List whose items are pieces of their own.
#[derive(Debug)]
pub(super) struct SplitList {
    /// The bytes of the whole document.
    pub range: Range<usize>,
    /// The bytes of each item.
    pub items: Vec<Range<usize>>,
    /// The List's own fields in their order. `items` is there, with nothing in it.
    pub fields: Map<String, Value>,
}

/// The documents between two lines of `---`. JSON objects may follow each other with nothing between them.
pub(super) fn documents(text: &str, start: usize) -> Vec<Piece> {
    let piece =
        |from, to, is_json| Piece { range: start + from..start + to, is_json, item_of: None };
    if text.trim_start().starts_with('{') {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        let objects = std::iter::from_fn(|| {
            let from = values.byte_offset();
            Some(values.next()?.map(|_| piece(from, values.byte_offset(), true)))
        });
        if let Ok(pieces) = objects.collect() {
            return pieces;
        }
    }
    vec![piece(0, text.len(), false)]
}

impl SplitList {
    /// Splits a document, whose text this is, if it is a List. A List that has aliases, brackets
    /// around its YAML items or an error stays whole, since its items cannot be read apart.
    pub fn new(document: &Piece, text: &str) -> Option<Arc<Self>> {
        let items = if document.is_json { json_items(text) } else { yaml_items(text) }?;
        let rest = [text.get(..items.first()?.start)?, text.get(items.last()?.end..)?].concat();
        yaml::check_printable(&rest).ok()?;
        let mut repeats = Vec::new();
        let tree = yaml::parse(&rest, &mut Allowance::default()).ok()??;
        let Value::Object(fields) = tree.into_value(&mut repeats) else { return None };
        let start = document.range.start;
        let items = items.into_iter().map(|item| start + item.start..start + item.end).collect();
        repeats.is_empty().then(|| Arc::new(Self { range: document.range.clone(), items, fields }))
    }

    pub fn pieces(self: Arc<Self>, is_json: bool) -> Vec<Piece> {
        let piece = |(index, range)| Piece { range, is_json, item_of: Some((self.clone(), index)) };
        self.items.iter().cloned().enumerate().map(piece).collect()
    }

    /// The bytes that an item of a JSON List stands for: its own and the punctuation before it,
    /// and for the first and the last item, the List's other fields too.
    pub fn json_span(&self, index: usize) -> Range<usize> {
        let previous = index.checked_sub(1).and_then(|previous| self.items.get(previous));
        let own = self.items.get(index).filter(|_| index + 1 < self.items.len());
        previous.map_or(self.range.start, |item| item.end)
            ..own.map_or(self.range.end, |item| item.end)
    }

    /// The YAML for [`Self::json_span`], in which the item has this value.
    pub fn json_span_as_yaml(&self, index: usize, item: &Value) -> String {
        let spell = |(key, value): (&String, &Value)| {
            yaml::document(&Value::from_iter([(key, value.clone())]))
        };
        let is_other = |(key, _): &(&String, &Value)| *key != "items";
        let mut text = String::new();
        if index == 0 {
            text.extend(self.fields.iter().take_while(is_other).map(spell));
            text += "items:\n";
        }
        text += &yaml::document(&Value::Array(vec![item.clone()]));
        if index + 1 == self.items.len() {
            text.extend(self.fields.iter().skip_while(is_other).skip(1).map(spell));
        }
        text
    }
}

fn json_items(text: &str) -> Option<Vec<Range<usize>>> {
    #[derive(Deserialize)]
    struct RawItems<'t> {
        #[serde(borrow)]
        items: Vec<&'t RawValue>,
    }
    let RawItems { items } = serde_json::from_str(text).ok()?;
    let range = |item: &RawValue| {
        let start = item.get().as_ptr().addr() - text.as_ptr().addr();
        item.get().starts_with('{').then(|| start..start + item.get().len())
    };
    items.into_iter().map(range).collect()
}

fn yaml_items(text: &str) -> Option<Vec<Range<usize>>> {
    text.lines().find(|line| line.starts_with("items:"))?;
    // The line on which each item starts, and then the line of the key after the last one.
    let mut starts = Vec::new();
    let (mut depth, mut top_level_nodes) = (0, 0);
    let mut is_in_items = false;
    for event in Parser::new_from_str_with_options(text, yaml::options()) {
        let (event, span) = event.ok()?;
        if depth == 1 && event.is_node() {
            top_level_nodes += 1;
            let is_key = top_level_nodes % 2 == 1;
            if is_key && is_in_items {
                starts.push(line_start(text, span.start.byte_offset()?)?);
            }
            if is_key {
                is_in_items = event.scalar().is_some_and(|(key, _)| key == "items");
            } else if is_in_items
                && !matches!(event, Event::SequenceStart(StructureStyle::Block, ..))
            {
                return None;
            }
        }
        match event {
            Event::Alias(_) => return None,
            Event::DocumentStart(..) if top_level_nodes > 0 => return None,
            Event::MappingStart(..) if depth == 2 && is_in_items => {
                starts.push(line_of_dash(text, span.start.byte_offset()?)?);
                depth += 1;
            }
            _ if depth == 2 && is_in_items && event.is_node() => return None,
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }
    starts.extend(is_in_items.then_some(text.len()));
    let ranges = starts.iter().zip(starts.iter().skip(1));
    ranges.map(|(&start, &end)| (start < end).then_some(start..end)).collect()
}

fn line_start(text: &str, at: usize) -> Option<usize> {
    Some(text.get(..at)?.rfind('\n').map_or(0, |line_break| line_break + 1))
}

/// The start of the line with the dash of the item whose content starts here. Comments may lie between them.
fn line_of_dash(text: &str, content: usize) -> Option<usize> {
    let mut end = content;
    loop {
        let start = line_start(text, end)?;
        if text.get(start..end)?.trim_start_matches(' ').starts_with('-') {
            return Some(start);
        }
        end = start.checked_sub(1)?;
    }
}
