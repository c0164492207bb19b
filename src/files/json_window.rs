//! Reads a JSON text of any size, one value at a time.

use std::fmt::Display;
use std::io::Read;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Deserializer;
use serde_json::de::StrRead;

use super::Diagnostic;

/// Small enough to stay in the processor's cache.
pub(super) const BLOCK: usize = 512 << 10;
/// The API server stores no object over 3 MiB, though escapes and indentation multiply that.
const MAX_OBJECT: usize = 64 << 20;

/// A moving part of a JSON text. serde_json is several times faster on a slice than on a reader,
/// so the caller walks a List's own punctuation, and serde_json gets a slice for each value in between.
pub(super) struct JsonWindow<R> {
    name: String,
    pub reader: R,
    /// Checking a block for UTF-8 is much faster than letting serde_json check each string.
    pub text: String,
    /// The start of a character that the last block ended within.
    pub partial: Vec<u8>,
    pub at: usize,
    /// The start of a document that may have to be read again, and so must stay in the window.
    pub kept: Option<usize>,
    lines_before: usize,
}

impl<R: Read> JsonWindow<R> {
    pub fn new(name: &impl Display, reader: R) -> Self {
        let name = name.to_string();
        Self {
            name,
            reader,
            text: String::new(),
            partial: Vec::new(),
            at: 0,
            kept: None,
            lines_before: 0,
        }
    }

    pub fn value<T: DeserializeOwned>(&mut self) -> Result<T, Diagnostic> {
        self.parse(|from| T::deserialize(from))
    }

    /// Reads the next value, and again from its start if the window ends within it.
    pub fn parse<T>(
        &mut self,
        mut read: impl FnMut(&mut Deserializer<StrRead>) -> serde_json::Result<T>,
    ) -> Result<T, Diagnostic> {
        loop {
            let rest = self.text.get(self.at..).unwrap_or_default();
            let mut from = Deserializer::from_str(rest);
            let result = read(&mut from);
            let length = from.into_iter::<IgnoredAny>().byte_offset();
            // Half a number passes for a whole one, or for a malformed one.
            let ends_in_number = rest.ends_with(|last: char| last.is_ascii_digit());
            let may_go_on = length == rest.len() && (result.is_err() || ends_in_number);
            match result {
                _ if may_go_on && self.advance()? => {}
                Ok(value) => {
                    self.at += length;
                    return Ok(value);
                }
                Err(error) if error.is_eof() => {
                    if !self.advance()? {
                        return Err(self.cut_short());
                    }
                }
                Err(error) => {
                    let message = error.to_string();
                    let cause = message.rsplit_once(" at line ").map_or(&*message, |(c, _)| c);
                    let syntax = if error.is_syntax() { "invalid JSON: " } else { "" };
                    self.at += length;
                    return Err(self.error(format_args!("{syntax}{cause}")));
                }
            }
        }
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Result<Option<u8>, Diagnostic> {
        loop {
            match self.text.as_bytes().get(self.at).copied() {
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                Some(byte) => return Ok(Some(byte)),
                None if !self.advance()? => return Ok(None),
                None => {}
            }
        }
    }

    pub fn eat(&mut self, mark: u8) -> Result<bool, Diagnostic> {
        let found = self.peek()? == Some(mark);
        self.at += usize::from(found);
        Ok(found)
    }

    pub fn expect(&mut self, mark: u8) -> Result<(), Diagnostic> {
        match (self.eat(mark)?, self.at < self.text.len()) {
            (true, _) => Ok(()),
            (false, true) => Err(self.error(format!("invalid JSON: expected `{}`", mark as char))),
            (false, false) => Err(self.cut_short()),
        }
    }

    /// Passes the comma before another entry, or the mark that ends them.
    pub fn goes_on(&mut self, end: u8) -> Result<bool, Diagnostic> {
        if self.eat(end)? { Ok(false) } else { self.expect(b',').map(|()| true) }
    }

    /// Drops what has been read, and takes in more. False at the end of the text.
    fn advance(&mut self) -> Result<bool, Diagnostic> {
        let done = self.kept.unwrap_or(self.at);
        self.lines_before = self.line_at(done) - 1;
        self.text.drain(..done);
        self.at -= done;
        self.kept = self.kept.map(|_| 0);
        if self.text.len() >= MAX_OBJECT {
            let limit = MAX_OBJECT >> 20;
            return Err(self.error(format_args!("an object is over the limit of {limit} MiB")));
        }
        // Doubling keeps the retries on a large object linear in its size.
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        let (held, wanted) = (bytes.len(), BLOCK.max(bytes.len()));
        bytes.append(&mut self.partial);
        bytes.reserve(wanted);
        let read = self.reader.by_ref().take(wanted as u64).read_to_end(&mut bytes);
        let read = read.map_err(|error| Diagnostic::new(&self.name, error))?;
        if read == wanted {
            // The last character may be incomplete, so it waits for the next block.
            let mut end = bytes.iter().rev().take(4);
            let length = end.position(|&byte| byte & 0xc0 != 0x80).map_or(0, |at| at + 1);
            self.partial = bytes.split_off(bytes.len() - length);
        }
        let more = bytes.len() > held;
        self.text = String::from_utf8(bytes).map_err(|error| {
            let valid = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
            let line = 1 + self.lines_before + valid.filter(|&&byte| byte == b'\n').count();
            Diagnostic::at_line(&self.name, line, "the text is not valid UTF-8")
        })?;
        Ok(more)
    }

    fn line_at(&self, offset: usize) -> usize {
        // Counting in bytes lets the compiler use wide instructions.
        let breaks = |part: &[u8]| part.iter().fold(0, |sum, &b| sum + u8::from(b == b'\n'));
        let parts = self.text.as_bytes().get(..offset).unwrap_or_default().chunks(192);
        1 + self.lines_before + parts.map(|part| usize::from(breaks(part))).sum::<usize>()
    }

    fn error(&self, message: impl Display) -> Diagnostic {
        Diagnostic::at_line(&self.name, self.line_at(self.at), message)
    }

    fn cut_short(&mut self) -> Diagnostic {
        self.at = self.text.len();
        self.error("the JSON is cut short")
    }
}
