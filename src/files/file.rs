//! One file's text, and its division into documents.

use std::fmt::Display;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::IgnoredAny;

use super::{Document, Problem};
use crate::yaml::Allowance;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

/// The most that is read into memory. Larger dumps go through `stream_objects`.
const MAX_BYTES: u64 = 512 << 20;

/// The decoded text of a file, and the name that errors call it by.
#[derive(Debug)]
pub struct File {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl File {
    /// A file whose text is already in memory.
    pub fn new(name: impl Display, text: String) -> Arc<Self> {
        Arc::new(Self { name: name.to_string(), text, line_starts: OnceLock::new() })
    }

    /// Reads the file at this path, or standard input for [`STDIN`].
    pub fn open(path: &Path) -> Result<Arc<Self>, Problem> {
        if path == Path::new(STDIN) {
            return Self::read("<stdin>", io::stdin().lock());
        }
        let name = path.display();
        let file = std::fs::File::open(path).map_err(|error| Problem::new(&name, error))?;
        if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
            return Err(too_large(name));
        }
        Self::read(name, file)
    }

    /// Reads and decodes all that a reader gives.
    pub fn read(name: impl Display, reader: impl Read) -> Result<Arc<Self>, Problem> {
        let mut bytes = Vec::new();
        let read = decoded(reader).take(MAX_BYTES + 1).read_to_end(&mut bytes);
        if read.map_err(|error| Problem::new(&name, error))? as u64 > MAX_BYTES {
            return Err(too_large(name));
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self::new(name, text)),
            Err(error) => {
                let good = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
                let line = 1 + good.filter(|&&byte| byte == b'\n').count();
                Err(Problem::at_line(name, line, "not UTF-8: save the file as UTF-8"))
            }
        }
    }

    /// The path as the user gave it, or `<stdin>`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text at these bytes.
    pub fn slice(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }

    /// Its documents, less the empty ones. One that cannot be read does not hide the next.
    pub fn documents(self: &Arc<Self>) -> impl Iterator<Item = Result<Document, Problem>> {
        self.documents_where(|_| true)
    }

    /// Those whose text passes a test, which costs far less than parsing.
    pub fn documents_where(
        self: &Arc<Self>,
        test: fn(&str) -> bool,
    ) -> impl Iterator<Item = Result<Document, Problem>> {
        let mut allowance = Allowance::default();
        let mut pieces = self.pieces();
        pieces
            .retain(|piece| piece.as_ref().ok().is_none_or(|p| test(self.slice(p.range.clone()))));
        pieces.into_iter().filter_map(move |piece| {
            piece.and_then(|piece| Document::parse(self, piece, &mut allowance)).transpose()
        })
    }

    /// kubectl cuts at every line that starts with `---` before it parses anything.
    fn pieces(&self) -> Vec<Result<Piece, Problem>> {
        let mut pieces = Vec::new();
        let mut start = 0;
        let mut end = 0;
        for line in self.text.split_inclusive('\n') {
            if let Some(rest) = line.strip_prefix("---").map(str::trim) {
                pieces.extend(self.json_or_yaml(start..end).into_iter().map(Ok));
                if !rest.is_empty() && !rest.starts_with('#') {
                    let cause = "only a comment may follow `---` on its line";
                    pieces.push(Err(Problem::at_line(&self.name, self.line_at(end), cause)));
                }
                start = end + line.len();
            }
            end += line.len();
        }
        pieces.extend(self.json_or_yaml(start..end).into_iter().map(Ok));
        pieces
    }

    /// JSON objects may follow each other with nothing between them.
    fn json_or_yaml(&self, range: Range<usize>) -> Vec<Piece> {
        let text = self.slice(range.clone());
        if text.trim_start().starts_with('{') {
            let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
            let objects = std::iter::from_fn(|| {
                let start = range.start + values.byte_offset();
                let piece = |end| Piece { range: start..range.start + end, is_json: true };
                Some(values.next()?.map(|_| piece(values.byte_offset())))
            });
            if let Ok(pieces) = objects.collect() {
                return pieces;
            }
        }
        vec![Piece { range, is_json: false }]
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let after_breaks = self.text.match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(0).chain(after_breaks).collect()
        })
    }

    /// The line, from 1, that holds this byte.
    pub fn line_at(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    /// The bytes of a line, counted from 1, with its line break.
    pub(super) fn line_range(&self, line: usize) -> Option<Range<usize>> {
        let start = *self.line_starts().get(line.checked_sub(1)?)?;
        Some(start..self.line_starts().get(line).copied().unwrap_or(self.text.len()))
    }
}

/// The stretch of a file that holds one document.
#[derive(Debug)]
pub(super) struct Piece {
    pub range: Range<usize>,
    pub is_json: bool,
}

/// UTF-8, from UTF-16 too where a byte-order mark says so.
pub(super) fn decoded(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

fn too_large(name: impl Display) -> Problem {
    Problem::new(name, format_args!("larger than the limit of {} MiB", MAX_BYTES >> 20))
}
