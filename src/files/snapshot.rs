//! Reads what `kubectl get` printed into a snapshot, holding only a small part of the text at a time.

use std::fmt::Display;
use std::io::{self, Read};

use serde::de::{DeserializeOwned, DeserializeSeed, IgnoredAny};
use serde_json::de::StrRead;
use serde_json::{Deserializer, Value};

use super::file::decoded;
use super::{Diagnostic, stream_objects};
use crate::state::snapshot::{Builder, Resource};

/// Small enough to stay in the processor's cache.
const BLOCK: usize = 512 << 10;
/// The API server stores no object over 3 MiB, though escapes and indentation multiply that.
const MAX_OBJECT: usize = 64 << 20;

/// Adds every object in JSON or YAML text: Lists, single objects, or several of either.
pub fn read(name: impl Display, reader: impl Read, into: &mut Builder) -> Result<(), Diagnostic> {
    let mut window = Window::new(&name, decoded(reader));
    if window.starts_as_json()? {
        window.documents(into).map(drop)
    } else {
        let rest = io::Cursor::new(window.text)
            .chain(io::Cursor::new(window.partial))
            .chain(window.reader);
        stream_objects(&name, rest, |object| into.add(object))
    }
}

/// Adds one page of a list from the API server, and gives the token for the next.
pub fn read_page(
    name: impl Display,
    page: &[u8],
    into: &mut Builder,
) -> Result<String, Diagnostic> {
    let metadata = Window::new(&name, page).documents(into)?;
    Ok(metadata.get("continue").and_then(Value::as_str).unwrap_or_default().to_owned())
}

/// A moving part of a JSON text. serde_json is several times faster on a slice than on a reader,
/// so this walks a List's own punctuation, and gives it a slice for each value in between.
struct Window<R> {
    name: String,
    reader: R,
    /// Checking a block for UTF-8 is much faster than letting serde_json check each string.
    text: String,
    /// The start of a character that the last block ended within.
    partial: Vec<u8>,
    at: usize,
    /// The start of a document that may have to be read again, and so must stay in the window.
    kept: Option<usize>,
    lines_before: usize,
}

impl<R: Read> Window<R> {
    fn new(name: &impl Display, reader: R) -> Self {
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

    /// YAML too may start with a brace. Leaves the whole text in the window.
    fn starts_as_json(&mut self) -> Result<bool, Diagnostic> {
        self.kept = Some(0);
        let is_json = self.eat(b'{')? && self.peek()? == Some(b'"');
        (self.at, self.kept) = (0, None);
        Ok(is_json)
    }

    /// Reads every document, and gives the last List's metadata.
    fn documents(&mut self, into: &mut Builder) -> Result<Value, Diagnostic> {
        let mut metadata = Value::Null;
        while self.peek()?.is_some() {
            metadata = self.document(into)?;
            // YAML's `---` may part them.
            while self.eat(b'-')? {}
        }
        Ok(metadata)
    }

    /// Reads one document as a List, until it proves to be a single object.
    fn document(&mut self, into: &mut Builder) -> Result<Value, Diagnostic> {
        self.kept = Some(self.at);
        let (mut api_version, mut kind, mut metadata) = (Value::Null, Value::Null, Value::Null);
        self.expect(b'{')?;
        let mut more = !self.eat(b'}')?;
        while more {
            let key: String = self.value()?;
            self.expect(b':')?;
            match key.as_str() {
                "apiVersion" => api_version = self.value()?,
                "kind" => kind = self.value()?,
                "metadata" => metadata = self.value()?,
                "items" => {
                    self.kept = None;
                    self.items(api_version.as_str().zip(kind.as_str()), into)?;
                }
                _ => drop(self.value::<IgnoredAny>()?),
            }
            if self.kept.is_some() && kind.as_str().is_some_and(|kind| !kind.ends_with("List")) {
                break;
            }
            more = self.goes_on(b'}')?;
        }
        if let Some(start) = self.kept.take() {
            self.at = start;
            self.parse(|from| into.seed(None).deserialize(from))?;
        }
        Ok(metadata)
    }

    fn items(&mut self, list: Option<(&str, &str)>, into: &mut Builder) -> Result<(), Diagnostic> {
        let typed = list.filter(|(_, kind)| *kind != "List");
        let listed =
            typed.and_then(|(version, kind)| Resource::named(version, kind.strip_suffix("List")?));
        if typed.is_some() && listed.is_none() || self.peek()? == Some(b'n') {
            return self.value::<IgnoredAny>().map(drop);
        }
        self.expect(b'[')?;
        let mut more = !self.eat(b']')?;
        while more {
            self.parse(|from| into.seed(listed).deserialize(from))?;
            more = self.goes_on(b']')?;
        }
        Ok(())
    }

    fn value<T: DeserializeOwned>(&mut self) -> Result<T, Diagnostic> {
        self.parse(|from| T::deserialize(from))
    }

    /// Reads the next value, and again from its start if the window ends within it.
    fn parse<T>(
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
    fn peek(&mut self) -> Result<Option<u8>, Diagnostic> {
        loop {
            match self.text.as_bytes().get(self.at).copied() {
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                Some(byte) => return Ok(Some(byte)),
                None if !self.advance()? => return Ok(None),
                None => {}
            }
        }
    }

    fn eat(&mut self, mark: u8) -> Result<bool, Diagnostic> {
        let found = self.peek()? == Some(mark);
        self.at += usize::from(found);
        Ok(found)
    }

    fn expect(&mut self, mark: u8) -> Result<(), Diagnostic> {
        match (self.eat(mark)?, self.at < self.text.len()) {
            (true, _) => Ok(()),
            (false, true) => Err(self.error(format!("invalid JSON: expected `{}`", mark as char))),
            (false, false) => Err(self.cut_short()),
        }
    }

    /// Passes the comma before another entry, or the mark that ends them.
    fn goes_on(&mut self, end: u8) -> Result<bool, Diagnostic> {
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::state::Snapshot;

    fn parse(text: &str) -> Result<Snapshot, String> {
        let mut builder = Builder::default();
        read("s.json", text.as_bytes(), &mut builder).map_err(|error| error.to_string())?;
        Ok(builder.finish())
    }

    #[test]
    fn the_window_may_end_at_any_byte() {
        let list = r#""count": 12345, "items": [{"apiVersion": "v1", "kind": "Pod", "x": -1.5e3,
            "metadata": {"name": "é\u00e9"}}, {"apiVersion": "v1", "kind": "Node"}], "kind": "List"}
            {"metadata": {"name": "b"}, "kind": "Pod", "apiVersion": "v1"}"#;
        for cut in 0..=list.len() + 1 {
            let text = format!("{{\"a\": \"{}\",{list}", "x".repeat(BLOCK - 9 - cut));
            let snapshot = parse(&text).unwrap();
            let names: Vec<_> = snapshot.pods.iter().map(|pod| &pod.name).collect();
            assert_eq!((format!("{names:?}"), snapshot.nodes.len()), (r#"["b", "éé"]"#.into(), 1));
        }
    }

    #[test]
    fn an_error_far_into_the_file_is_reported_at_its_line() {
        let pod = "{\"apiVersion\": \"v1\", \"kind\": \"Pod\"},\n";
        let start = format!("{{\"items\": [\n{}", pod.repeat(30_000));
        let wrong = "{\"apiVersion\": \"v1\", \"kind\": \"Pod\",\n\"spec\": {\"containers\": 3}}]}";
        for (end, expected) in [
            (wrong, "s.json:30003: invalid type: integer, expected a list"),
            ("{\"kind\": ", "s.json:30002: the JSON is cut short"),
            ("]}", "s.json:30002: invalid JSON: expected value"),
            ("{}]}", "s.json:30002: not a Kubernetes object: it has no apiVersion"),
        ] {
            assert_eq!(parse(&format!("{start}{end}")).unwrap_err(), expected);
        }
    }

    #[test]
    fn bytes_that_are_not_text_are_reported_at_their_line() {
        let error = read("s.json", &b"{\"a\":\n\"\xff\"}"[..], &mut Builder::default());
        assert_eq!(error.unwrap_err().to_string(), "s.json:2: the text is not valid UTF-8");
    }

    #[test]
    fn a_page_names_its_items_kind_once() {
        let page = json!({"kind": "PodList", "apiVersion": "v1", "metadata": {"continue": "next"},
            "items": [{"metadata": {"name": "a"}}]});
        let mut builder = Builder::default();
        assert_eq!(read_page("pods", page.to_string().as_bytes(), &mut builder).unwrap(), "next");
        assert!(builder.finish().pod("default", "a").is_some());
    }
}
