//! Follows the dotted paths of a layout through a manifest.

use std::borrow::Cow;

use json_patch::jsonptr::{Pointer, PointerBuf};
use serde_json::Value;

/// The maps that a path leads to from `root`. `[*]` after a key stands for each of its entries.
pub(super) fn maps_at<'v>(
    manifest: &'v Value,
    root: &Pointer,
    path: &str,
) -> Vec<(PointerBuf, &'v Value)> {
    let mut reached = Vec::from_iter(get(manifest, root).map(|value| (root.to_buf(), value)));
    for step in path.replace("[*]", ".*").split_terminator('.') {
        let mut next = Vec::new();
        for (at, parent) in reached {
            let children = entries(parent).filter(|(key, _)| step == "*" || key == step);
            next.extend(children.map(|(key, child)| (at.with_trailing_token(key.as_ref()), child)));
        }
        reached = next;
    }
    reached.retain(|(_, value)| value.is_object());
    reached
}

/// A map's entries, or a list's items under their indexes.
pub(super) fn entries(value: &Value) -> impl Iterator<Item = (Cow<'_, str>, &Value)> {
    let keyed = value.as_object().into_iter().flatten().map(|(key, value)| (key.into(), value));
    let indexed = value.as_array().into_iter().flatten().enumerate();
    keyed.chain(indexed.map(|(index, value)| (index.to_string().into(), value)))
}

/// The pointer to a dotted path below `parent`.
pub(super) fn below(parent: &Pointer, path: &str) -> PointerBuf {
    parent.concat(&PointerBuf::from_tokens(path.split_terminator('.')))
}

/// The value at a pointer, unless it is absent or null.
pub(super) fn get<'v>(value: &'v Value, at: &Pointer) -> Option<&'v Value> {
    at.resolve(value).ok().filter(|found| !found.is_null())
}

/// The value at a pointer or, if that is absent or null, the nearest one above it, with its pointer.
pub(super) fn nearest<'p, 'v>(
    value: &'v Value,
    at: &'p Pointer,
) -> Option<(&'p Pointer, &'v Value)> {
    std::iter::successors(Some(at), |at| at.parent()).find_map(|at| Some((at, get(value, at)?)))
}

/// The value at a pointer, unless it is absent, null or empty.
pub(super) fn filled<'v>(value: &'v Value, at: &Pointer) -> Option<&'v Value> {
    get(value, at).filter(|found| match found {
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        other => *other != "",
    })
}

/// One map that a site's `path` found, from which the site's other paths are resolved.
#[derive(Clone, Copy)]
pub(super) struct Match<'m> {
    pub manifest: &'m Value,
    /// The layout's `root`.
    pub root: &'m Pointer,
    /// The map that was found.
    pub at: &'m Pointer,
}

impl<'m> Match<'m> {
    /// A path with a leading dot starts at the map that was found, and any other at the root.
    pub fn pointer(&self, path: &str) -> PointerBuf {
        path.strip_prefix('.').map_or_else(|| below(self.root, path), |rest| below(self.at, rest))
    }

    /// The value at the first of these paths that is set.
    pub fn first(&self, paths: &[String]) -> Option<&'m Value> {
        paths.iter().find_map(|path| get(self.manifest, &self.pointer(path)))
    }

    /// Whether the path is set or, for `PATH=TEXT`, holds that text.
    pub fn holds(&self, condition: &str) -> bool {
        let (path, text) = condition.split_once('=').unzip();
        let value = get(self.manifest, &self.pointer(path.unwrap_or(condition)));
        value.is_some_and(|value| text.is_none_or(|text| value == text))
    }

    /// Fills in each `$(name)`, `$(labels.KEY)` and `$(PATH)`. `None` if the manifest lacks one of them.
    pub fn substitute(&self, mut text: &str) -> Option<String> {
        let mut done = String::new();
        while let Some((before, rest)) = text.split_once("$(") {
            let (name, after) = rest.split_once(')')?;
            let value = match name.strip_prefix("labels.") {
                Some(key) => self.manifest.pointer("/metadata/labels")?.get(key),
                None if name == "name" => self.manifest.pointer("/metadata/name"),
                None => get(self.manifest, &self.pointer(name)),
            };
            done.extend([before, value?.as_str()?]);
            text = after;
        }
        Some(done + text)
    }

    /// The same, for every string in a value.
    pub fn substitute_all(&self, value: &Value) -> Option<Value> {
        match value {
            Value::String(text) => self.substitute(text).map(Value::String),
            Value::Array(items) => items.iter().map(|item| self.substitute_all(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| Some((key, self.substitute_all(field)?))).collect()
            }
            other => Some(other.clone()),
        }
    }
}
