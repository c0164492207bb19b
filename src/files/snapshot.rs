//! Reads what `kubectl get` printed into a snapshot, holding only a small part of the text at a time.

use std::fmt::Display;
use std::io::{self, Read};

use serde::de::{DeserializeSeed, IgnoredAny};
use serde_json::Value;

use super::file::decoded;
use super::json_window::JsonWindow;
use super::{Diagnostic, stream_objects};
use crate::state::snapshot::{Builder, Resource};

/// Adds every object in JSON or YAML text: Lists, single objects, or several of either.
pub fn read(name: impl Display, reader: impl Read, into: &mut Builder) -> Result<(), Diagnostic> {
    let mut window = JsonWindow::new(&name, decoded(reader));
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
    let metadata = JsonWindow::new(&name, page).documents(into)?;
    Ok(metadata.get("continue").and_then(Value::as_str).unwrap_or_default().to_owned())
}

impl<R: Read> JsonWindow<R> {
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
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::files::json_window::BLOCK;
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
