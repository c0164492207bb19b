//! One file's text, and its division into documents.

use std::fmt::Display;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Diagnostic;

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
    pub fn open(path: &Path) -> Result<Arc<Self>, Diagnostic> {
        if path == Path::new(STDIN) {
            return Self::read("<stdin>", io::stdin().lock());
        }
        let name = path.display();
        let file = std::fs::File::open(path).map_err(|error| Diagnostic::new(&name, error))?;
        if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
            return Err(too_large(name));
        }
        Self::read(name, file)
    }

    /// Reads and decodes all that a reader gives.
    pub fn read(name: impl Display, reader: impl Read) -> Result<Arc<Self>, Diagnostic> {
        let mut bytes = Vec::new();
        let read = decoded(reader).take(MAX_BYTES + 1).read_to_end(&mut bytes);
        if read.map_err(|error| Diagnostic::new(&name, error))? as u64 > MAX_BYTES {
            return Err(too_large(name));
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self::new(name, text)),
            Err(error) => {
                let good = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
                let line = 1 + good.filter(|&&byte| byte == b'\n').count();
                Err(Diagnostic::at_line(name, line, "not UTF-8: save the file as UTF-8"))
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

/// UTF-8, from UTF-16 too where a byte-order mark says so.
pub fn decoded(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

fn too_large(name: impl Display) -> Diagnostic {
    Diagnostic::new(name, format_args!("larger than the limit of {} MiB", MAX_BYTES >> 20))
}
