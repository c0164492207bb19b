//! A JSON Patch, written straight to text: a tree of values would cost more than the decision.

use json_patch::jsonptr::Token;
use serde::Serialize;

use crate::placement::Labels;
use crate::placement::json::write_json;

/// A list of JSON Patch operations, and a cursor in the object that they apply to.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    /// The operations so far: `[` and then a list of them, or nothing.
    json: Vec<u8>,
    /// The cursor, as a JSON pointer.
    path: String,
}

impl Patch {
    /// Sets annotations of the metadata at this pointer, or with `None` removes them.
    /// `held` are those that it has now.
    pub fn annotate(&mut self, metadata: &str, held: &Labels, wanted: &[(&str, Option<&str>)]) {
        let changes = || wanted.iter().filter(|(key, value)| held.value(key) != *value);
        let removed = changes().filter(|(_, value)| value.is_none()).count();
        let is_set = wanted.iter().any(|(_, value)| value.is_some());
        self.move_to(&[metadata, "/annotations"]);
        if held.is_empty() && is_set {
            self.add(&Members(wanted));
        } else if removed > 0 && removed == held.len() && !is_set {
            self.remove();
        } else {
            changes().for_each(|(key, value)| self.at_key(key, |patch| patch.set(*value)));
        }
    }

    /// Sets the value at a pointer, whose parent must exist.
    pub fn put<T: Serialize + ?Sized>(&mut self, pointer: &str, value: &T) {
        self.move_to(&[pointer]);
        self.add(value);
    }

    /// Whether it has no operations.
    pub fn is_empty(&self) -> bool {
        self.json.is_empty()
    }

    /// The patch as JSON text.
    pub fn into_json(mut self) -> Vec<u8> {
        self.json.extend_from_slice(if self.is_empty() { b"[]" } else { b"]" });
        self.json
    }

    pub(super) fn move_to(&mut self, pointers: &[&str]) {
        self.path.clear();
        self.path.reserve(128);
        pointers.iter().for_each(|pointer| self.path.push_str(pointer));
    }

    /// Moves the cursor to the object that holds what it is at.
    pub(super) fn move_to_parent(&mut self) {
        self.path.truncate(self.path.rfind('/').unwrap_or(0));
    }

    /// Writes with the cursor at a member or position, whose name needs no escaping.
    pub(super) fn at(&mut self, token: &str, write: impl FnOnce(&mut Self)) {
        let parent = self.path.len();
        self.path.push('/');
        self.path.push_str(token);
        write(self);
        self.path.truncate(parent);
    }

    /// Writes with the cursor at a key of a map, which may hold a `/`.
    pub(super) fn at_key(&mut self, key: &str, write: impl FnOnce(&mut Self)) {
        self.at(Token::new(key).encoded(), write);
    }

    pub(super) fn set<T: Serialize + ?Sized>(&mut self, value: Option<&T>) {
        match value {
            Some(value) => self.add(value),
            None => self.remove(),
        }
    }

    pub(super) fn remove(&mut self) {
        self.begin(br#"{"op":"remove","path":"#);
        self.json.push(b'}');
    }

    pub(super) fn add<T: Serialize + ?Sized>(&mut self, value: &T) {
        self.begin(br#"{"op":"add","path":"#);
        self.json.extend_from_slice(br#","value":"#);
        write_json(&mut self.json, value);
        self.json.push(b'}');
    }

    fn begin(&mut self, operation: &[u8]) {
        let first = self.is_empty();
        self.json.reserve(if first { 768 } else { 0 });
        self.json.push(if first { b'[' } else { b',' });
        self.json.extend_from_slice(operation);
        write_json(&mut self.json, &self.path);
    }
}

/// Pairs, written as a map of those that have a value.
struct Members<'a>(&'a [(&'a str, Option<&'a str>)]);

impl Serialize for Members<'_> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().filter_map(|(key, value)| Some((key, (*value)?))))
    }
}
