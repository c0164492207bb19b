//! Changes a document's meaning by editing its text, so that comments and layout survive.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::{Map, Value};

use super::builder::{Allowance, parse};
use super::tree::{MapKey, YamlContent, YamlNode};
use super::write;

/// An edit inside an anchor changes its aliases too, and a further round puts those back.
const ROUNDS: usize = 4;

/// `text`, edited to mean `wanted`. Each edit is checked by reading the result; where edits
/// cannot get there, the document is written afresh.
pub fn rewrite(text: &str, wanted: &Value) -> String {
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    // An item of a List has to stay in line with the others.
    let indent = " ".repeat(if wanted.is_array() {
        text.len() - text.trim_start_matches(' ').len()
    } else {
        0
    });
    let mut text = Cow::from(text);
    if !text.ends_with('\n') {
        text.to_mut().push_str(line_break);
    }
    for _ in 0..ROUNDS {
        let Ok(Some(tree)) = parse(&text, &mut Allowance::default()) else { break };
        let found = tree.clone().into_value(&mut Vec::new());
        if found == *wanted {
            return text.into_owned();
        }
        let editor = TextEditor { text: &text };
        let edits = editor.within(&tree, &found, wanted);
        let Some(edited) = edits.and_then(|edits| editor.apply(edits, line_break)) else { break };
        text = edited.into();
    }
    write::document(wanted).lines().flat_map(|line| [&indent, line, line_break]).collect()
}

type TextEdit = (Range<usize>, String);

struct TextEditor<'t> {
    text: &'t str,
}

impl TextEditor<'_> {
    /// The edits inside a node, or `None` if it has to be replaced whole.
    fn within(&self, node: &YamlNode, found: &Value, wanted: &Value) -> Option<Vec<TextEdit>> {
        match (&node.body, found, wanted) {
            _ if found == wanted => Some(Vec::new()),
            (
                YamlContent::Map { entries, is_flow },
                Value::Object(found),
                Value::Object(wanted),
            ) => self.map(entries, *is_flow, found, wanted),
            (YamlContent::List { items, is_flow }, Value::Array(found), Value::Array(wanted)) => {
                self.list(node, items, *is_flow, found, wanted)
            }
            _ => None,
        }
    }

    fn map(
        &self,
        entries: &[(MapKey, YamlNode)],
        is_flow: bool,
        found: &Map<String, Value>,
        wanted: &Map<String, Value>,
    ) -> Option<Vec<TextEdit>> {
        let first = &entries.first()?.0;
        let indent = if is_flow { 0 } else { self.column(first.range.start) };
        let typed = |name: &str| entries.iter().rfind(|(key, _)| key.text == name);
        let spell = |name: &str, value| match is_flow {
            true => write::flow_entry(name, value),
            false => write::entry(name, value, indent),
        };
        let mut edits = Vec::new();
        for name in found.keys().filter(|&name| !wanted.contains_key(name)) {
            let entry = self.entry_range(typed(name)?);
            let line_start = entry.start - self.column(entry.start);
            let stands_alone = self.text.get(line_start..entry.start)?.trim().is_empty();
            if is_flow || !stands_alone || wanted.is_empty() {
                return None;
            }
            edits.push((line_start..self.next_line(entry.end), String::new()));
        }
        let mut added = Vec::new();
        for (name, value) in wanted.iter().filter(|&(name, value)| found.get(name) != Some(value)) {
            let Some(entry) = typed(name) else {
                added.push(spell(name, value));
                continue;
            };
            let replace = || vec![self.replace(self.entry_range(entry), spell(name, value))];
            edits.extend(self.within(&entry.1, found.get(name)?, value).unwrap_or_else(replace));
        }
        edits.push(self.append(self.entry_range(entries.last()?).end, &added, is_flow, indent));
        Some(edits)
    }

    fn list(
        &self,
        list: &YamlNode,
        items: &[YamlNode],
        is_flow: bool,
        found: &[Value],
        wanted: &[Value],
    ) -> Option<Vec<TextEdit>> {
        let (kept, added) = wanted.split_at_checked(found.len())?;
        let mut edits = Vec::new();
        for ((item, found), wanted) in items.iter().zip(found).zip(kept) {
            let replace = || vec![self.replace(item.range.clone(), write::flow(wanted))];
            edits.extend(self.within(item, found, wanted).unwrap_or_else(replace));
        }
        // A list at its key's own column is placed by the parser just after its first dash.
        let line = if is_flow {
            ""
        } else {
            self.text.get(list.range.start - self.column(list.range.start)..)?
        };
        let indent = line.len() - line.trim_start_matches(' ').len();
        let spell = |value| if is_flow { write::flow(value) } else { write::item(value, indent) };
        let added: Vec<_> = added.iter().map(spell).collect();
        edits.push(self.append(items.last()?.range.end, &added, is_flow, indent));
        Some(edits)
    }

    /// Adds entries or items after the one that ends at `end`, and after its line's comment.
    fn append(&self, end: usize, added: &[String], is_flow: bool, indent: usize) -> TextEdit {
        let at = if is_flow { end } else { self.next_line(end) };
        let spell = |text| match is_flow {
            true => format!(", {text}"),
            false => format!("{}{text}\n", " ".repeat(indent)),
        };
        (at..at, added.iter().map(spell).collect())
    }

    /// A block scalar's range runs on to the next token, whose line must stay as it is.
    fn replace(&self, range: Range<usize>, text: String) -> TextEdit {
        let typed = self.text.get(range.clone()).unwrap_or_default().trim_end();
        (range.start..range.start + typed.len(), text)
    }

    fn entry_range(&self, (key, value): &(MapKey, YamlNode)) -> Range<usize> {
        let after = self.text.get(value.range.end..).unwrap_or_default();
        // An empty value ends where its key does, before the colon.
        let colon = after.trim_start_matches(' ').strip_prefix(':').unwrap_or(after);
        key.range.start..self.text.len() - colon.len()
    }

    fn column(&self, at: usize) -> usize {
        let before = self.text.get(..at).unwrap_or_default();
        before.rsplit(['\n', '\r']).next().unwrap_or_default().len()
    }

    /// The start of the first line that holds nothing of a value that ends at `end`.
    fn next_line(&self, end: usize) -> usize {
        let line_start = end - self.column(end);
        let (before, after) = (self.text.get(line_start..end), self.text.get(end..));
        if before.is_some_and(|text| text.trim().is_empty()) {
            return line_start;
        }
        after.and_then(|text| text.find('\n')).map_or(self.text.len(), |at| end + at + 1)
    }

    fn apply(&self, mut edits: Vec<TextEdit>, line_break: &str) -> Option<String> {
        // A stable sort, so that of two additions at one place the inner stays first.
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let mut edited = String::with_capacity(self.text.len() * 2);
        let mut done = 0;
        for (range, text) in edits {
            edited.push_str(self.text.get(done..range.start)?);
            edited.push_str(&text.replace('\n', line_break));
            done = range.end;
        }
        Some(edited + self.text.get(done..)?)
    }
}
