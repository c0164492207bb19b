//! Builds a tree from the parser's events, within the limits on nesting and aliases.

use std::collections::HashMap;

use granit_parser::{
    ErrorKind, Event, Options, ParseResult, Parser, ScalarStyle, ScanError, Span, StructureStyle,
};
use serde_json::Value;

use super::cause::MARKDOWN_FENCE;
use super::error::YamlError;
use super::scalar;
use super::tree::{MapKey, YamlContent, YamlNode};

/// The deepest real documents, CustomResourceDefinitions, nest less than half as far.
const MAX_DEPTH: usize = 128;

/// The parser's options for every reader.
pub(crate) fn options() -> Options {
    granit_parser::options! { emit_comments: false }
}

/// The one document in `text`, if it has any content.
pub(crate) fn parse(text: &str, allowance: &mut Allowance) -> Result<Option<YamlNode>, YamlError> {
    let mut builder =
        TreeBuilder::new(Parser::new_from_str_with_options(text, options()), allowance);
    let mut root = None;
    loop {
        match builder.event()? {
            (Event::StreamEnd, _) => return Ok(root),
            (Event::DocumentStart(..), span) if root.is_some() => {
                let cause = "kubectl would ignore this document: put a line of `---` before it";
                return Err(YamlError::new(span.start.line(), cause));
            }
            (event, span) if event.is_node() => root = Some(builder.node((event, span), 0)?),
            _ => {}
        }
    }
}

/// How many more values a file's aliases may copy. Each value that it spells out earns a few, so
/// memory stays in proportion to its size.
#[derive(Clone)]
pub(crate) struct Allowance(usize);

impl Allowance {
    /// For text that has already been parsed within the limit.
    pub const UNLIMITED: Self = Self(usize::MAX);
    const EARNED_PER_VALUE: usize = 10;
}

impl Default for Allowance {
    fn default() -> Self {
        Self(500_000)
    }
}

/// The events of a parser, over text in memory or over a stream.
pub(crate) trait Events<'t>: Iterator<Item = ParseResult<'t>> {}
impl<'t, P: Iterator<Item = ParseResult<'t>>> Events<'t> for P {}

/// Turns events into nodes, one subtree at a time.
pub(crate) struct TreeBuilder<'a, P> {
    events: P,
    anchors: HashMap<usize, YamlNode>,
    allowance: &'a mut Allowance,
    /// Where the last key, value or closing bracket ended.
    end: usize,
}

impl<'a, 't, P: Events<'t>> TreeBuilder<'a, P> {
    /// A builder at the start of these events.
    pub fn new(events: P, allowance: &'a mut Allowance) -> Self {
        Self { events, anchors: HashMap::new(), allowance, end: 0 }
    }

    /// The next event.
    pub fn event(&mut self) -> Result<(Event<'t>, Span), YamlError> {
        let event = self.events.next().unwrap_or(Ok((Event::StreamEnd, Span::default())));
        event.map_err(|error| syntax_error(&error))
    }

    /// The node that starts with this event.
    pub fn node(
        &mut self,
        (event, span): (Event<'t>, Span),
        depth: usize,
    ) -> Result<YamlNode, YamlError> {
        let line = span.start.line();
        check_depth(depth, line)?;
        self.allowance.0 = self.allowance.0.saturating_add(Allowance::EARNED_PER_VALUE);
        let anchor = event.anchor_id();
        let start = span.start.byte_offset().unwrap_or_default();
        self.passed(&span);
        let body = match event {
            Event::Scalar(text, style, _, tag) => {
                let value = scalar::resolve(text, style, tag.as_deref());
                YamlContent::Scalar(value.map_err(|cause| YamlError::new(line, cause))?)
            }
            Event::SequenceStart(style, ..) => {
                let mut items = Vec::new();
                while let Some(item) = self.item(depth + 1)? {
                    items.push(item);
                }
                YamlContent::List { items, is_flow: style == StructureStyle::Flow }
            }
            Event::MappingStart(style, ..) => {
                let mut entries = Vec::new();
                while let Some(key) = self.key(depth + 1)? {
                    let first = self.event()?;
                    let value = self.node(first, depth + 1)?;
                    if key.is_merge && !value.is_mergeable() {
                        return Err(YamlError::new(key.line, "`<<` needs a map or a list of maps"));
                    }
                    entries.push((key, value));
                }
                YamlContent::Map { entries, is_flow: style == StructureStyle::Flow }
            }
            Event::Alias(id) => {
                let unfinished = || YamlError::new(line, "this alias is inside its own anchor");
                let target = self.anchors.get(&id).ok_or_else(unfinished)?;
                YamlContent::Alias(Box::new(copy(target, depth, line, self.allowance)?))
            }
            _ => return Err(YamlError::new(line, "invalid YAML: a value is missing")),
        };
        let node = YamlNode { body, line, range: start.min(self.end)..self.end };
        if let Some(id) = anchor {
            self.anchors.insert(id, copy(&node, depth, line, self.allowance)?);
        }
        Ok(node)
    }

    /// The open list's next item.
    pub fn item(&mut self, depth: usize) -> Result<Option<YamlNode>, YamlError> {
        match self.event()? {
            (Event::SequenceEnd, span) => {
                self.passed(&span);
                Ok(None)
            }
            first => self.node(first, depth).map(Some),
        }
    }

    /// The open map's next key.
    pub fn key(&mut self, depth: usize) -> Result<Option<MapKey>, YamlError> {
        let (event, span) = self.event()?;
        if matches!(event, Event::MappingEnd) {
            self.passed(&span);
            return Ok(None);
        }
        let is_merge = event.scalar() == Some(("<<", ScalarStyle::Plain));
        let node = self.node((event, span), depth)?;
        let (line, range) = (node.line, node.range.clone());
        let text = match node.into_value(&mut Vec::new()) {
            Value::String(text) => text,
            other @ (Value::Bool(_) | Value::Number(_)) => other.to_string(),
            _ => return Err(YamlError::new(line, "a key must be text, not null, a list or a map")),
        };
        Ok(Some(MapKey { text, is_merge, line, range }))
    }

    /// An event with no text of its own, such as the end of a block, is placed at the next token.
    fn passed(&mut self, span: &Span) {
        if span.start.index() < span.end.index() {
            self.end = span.end.byte_offset().unwrap_or_default();
        }
    }
}

fn syntax_error(error: &ScanError) -> YamlError {
    let cause = match error.kind() {
        ErrorKind::UnexpectedCharacter { character: '`' } if error.marker().col() == 0 => {
            return YamlError::new(error.marker().line(), MARKDOWN_FENCE);
        }
        // The parser would quote the character, which may be the first of a password.
        ErrorKind::UnexpectedCharacter { .. } => {
            "an unquoted value cannot start with this character".into()
        }
        other => other.to_string(),
    };
    let (line, column) = (error.marker().line(), error.marker().col() + 1);
    YamlError::new(line, format_args!("invalid YAML: {cause} (column {column})"))
}

fn copy(
    node: &YamlNode,
    depth: usize,
    line: usize,
    allowance: &mut Allowance,
) -> Result<YamlNode, YamlError> {
    let (weight, height) = node.measure();
    check_depth(depth + height, line)?;
    let exceeded = || YamlError::new(line, "aliases expand past the limit for a file of this size");
    allowance.0 = allowance.0.checked_sub(weight).ok_or_else(exceeded)?;
    Ok(node.clone())
}

fn check_depth(depth: usize, line: usize) -> Result<(), YamlError> {
    if depth > MAX_DEPTH {
        return Err(YamlError::new(
            line,
            format_args!("nested past the limit of {MAX_DEPTH} levels"),
        ));
    }
    Ok(())
}
