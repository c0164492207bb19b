//! Reads a YAML dump of any size, one List item at a time.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Read};

use granit_parser::{ErrorKind, Event, Parser};
use serde_json::{Map, Value};

use super::Diagnostic;
use super::document::inherit_kind;
use super::file::decoded;
use crate::yaml::{self, Allowance, Events, TreeBuilder, YamlError};

/// Gives `visit` each item of each List, and each document that is no List, holding only one in
/// memory. An error from `visit` ends the reading, and is reported at that object's line.
pub(super) fn stream_objects<E: Display>(
    name: impl Display,
    reader: impl Read,
    mut visit: impl FnMut(Value) -> Result<(), E>,
) -> Result<(), Diagnostic> {
    let parser = Parser::new_from_fallible_iter_with_options(chars(reader), yaml::options());
    let mut visit = |value, line| visit(value).map_err(|error| YamlError::new(line, error));
    documents(&mut TreeBuilder::new(parser, &mut Allowance::default()), &mut visit)
        .map_err(|error| Diagnostic::at_line(name, error.line, error.message))
}

type Visit<'v> = dyn FnMut(Value, usize) -> Result<(), YamlError> + 'v;

fn documents<'t>(
    builder: &mut TreeBuilder<impl Events<'t>>,
    visit: &mut Visit,
) -> Result<(), YamlError> {
    loop {
        match builder.event()? {
            (Event::StreamEnd, _) => return Ok(()),
            (Event::MappingStart(..), span) => document(builder, span.start.line(), visit)?,
            (event, span) if event.is_node() => {
                let value = builder.node((event, span), 0)?.into_value(&mut Vec::new());
                if !value.is_null() {
                    // A no-break space or a `//` comment makes the first line read as one string.
                    let cause = value.as_str().and_then(|text| yaml::likely_cause(text, 1));
                    let cause =
                        cause.as_ref().map_or("not a Kubernetes object", |cause| &cause.message);
                    return Err(YamlError::new(span.start.line(), cause));
                }
            }
            _ => {}
        }
    }
}

fn document<'t>(
    builder: &mut TreeBuilder<impl Events<'t>>,
    line: usize,
    visit: &mut Visit,
) -> Result<(), YamlError> {
    let mut fields = Map::new();
    let mut is_list = false;
    while let Some(key) = builder.key(1)? {
        let first = builder.event()?;
        if key.text == "items" && matches!(first.0, Event::SequenceStart(..)) {
            is_list = true;
            while let Some(item) = builder.item(2)? {
                let line = item.line;
                let mut value = item.into_value(&mut Vec::new());
                inherit_kind(&mut value, &fields);
                visit(value, line)?;
            }
        } else {
            fields.insert(key.text, builder.node(first, 1)?.into_value(&mut Vec::new()));
        }
    }
    match is_list {
        // kubectl prints the kind after the items, and half a List is still valid YAML.
        true if !fields.contains_key("kind") => {
            Err(YamlError::new(line, "this List has no kind: is the file cut short?"))
        }
        true => Ok(()),
        false => visit(Value::Object(fields), line),
    }
}

fn chars(reader: impl Read) -> impl Iterator<Item = Result<char, ErrorKind>> {
    let mut reader = BufReader::with_capacity(64 << 10, decoded(reader));
    let mut line = String::new();
    let mut at = 0;
    std::iter::from_fn(move || {
        if at == line.len() {
            line.clear();
            at = 0;
            if let Err(error) = reader.read_line(&mut line) {
                return Some(Err(ErrorKind::InputDecoding { message: error.to_string() }));
            }
        }
        let next = line.get(at..)?.chars().next()?;
        at += next.len_utf8();
        Some(Ok(next))
    })
}
