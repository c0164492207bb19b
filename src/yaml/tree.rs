//! A document as it was typed: its values, and where each one stands.

use std::ops::Range;

use json_patch::jsonptr::Pointer;
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::error::YamlError;

/// A value, with its line and its bytes in the text.
#[derive(Clone, Debug)]
pub(crate) struct YamlNode {
    pub body: YamlContent,
    pub line: usize,
    pub range: Range<usize>,
}

/// What a node holds. `is_flow` is true for the style with brackets.
#[derive(Clone, Debug)]
pub(crate) enum YamlContent {
    Scalar(Value),
    List { items: Vec<YamlNode>, is_flow: bool },
    Map { entries: Vec<(MapKey, YamlNode)>, is_flow: bool },
    Alias(Box<YamlNode>),
}

/// A key of a map. `is_merge` is true for `<<`.
#[derive(Clone, Debug)]
pub(crate) struct MapKey {
    pub text: String,
    pub is_merge: bool,
    pub line: usize,
    pub range: Range<usize>,
}

impl YamlNode {
    /// Its meaning. Each key that displaces an earlier one is added to `repeats`.
    pub fn into_value(self, repeats: &mut Vec<YamlError>) -> Value {
        match self.body {
            YamlContent::Scalar(value) => value,
            YamlContent::List { items, .. } => {
                items.into_iter().map(|n| n.into_value(repeats)).collect()
            }
            YamlContent::Map { entries, .. } => Value::Object(into_map(entries, repeats)),
            YamlContent::Alias(target) => target.into_value(&mut Vec::new()),
        }
    }

    /// The first item of a list. Any other node stays as it is.
    pub fn into_first_item(mut self) -> Self {
        match &mut self.body {
            YamlContent::List { items, .. } if !items.is_empty() => items.swap_remove(0),
            _ => self,
        }
    }

    /// The nodes on the way to a field, each with the line of its key, for as long as they exist.
    pub fn descend(&self, path: &Pointer) -> impl Iterator<Item = (usize, &Self)> {
        path.tokens().scan(self, |node, step| {
            let (line, child) = node.child(&step.decoded())?;
            *node = child;
            Some((line, child))
        })
    }

    /// The string given for a key of this map, once for each time that the key is typed.
    pub fn values_of(&self, name: &str) -> impl Iterator<Item = &str> {
        let entries = match &self.body {
            YamlContent::Map { entries, .. } => entries.as_slice(),
            _ => &[],
        };
        entries.iter().filter(move |(key, _)| key.text == name).map(|(_, node)| match &node.body {
            YamlContent::Scalar(Value::String(text)) => text.as_str(),
            _ => "",
        })
    }

    fn child(&self, step: &str) -> Option<(usize, &Self)> {
        match &self.body {
            YamlContent::Scalar(_) => None,
            YamlContent::List { items, .. } => {
                items.get(step.parse::<usize>().ok()?).map(|n| (n.line, n))
            }
            YamlContent::Map { entries, .. } => entries.iter().rev().find_map(|(key, value)| {
                if key.is_merge {
                    value.merged().iter().find_map(|map| map.child(step))
                } else {
                    (key.text == step).then_some((key.line, value))
                }
            }),
            YamlContent::Alias(target) => target.child(step),
        }
    }

    /// What a `<<` with this value merges in.
    fn merged(&self) -> &[Self] {
        match &self.body {
            YamlContent::List { items, .. } => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub(super) fn is_mergeable(&self) -> bool {
        self.merged().iter().all(|node| match &node.body {
            YamlContent::Alias(target) => matches!(target.body, YamlContent::Map { .. }),
            body => matches!(body, YamlContent::Map { .. }),
        })
    }

    /// The cost of a copy, in values, with long text counting as several; and its levels.
    pub(super) fn measure(&self) -> (usize, usize) {
        let weigh = |text: &str| 1 + text.len() / 128;
        let add = |(weight, height): (usize, usize), key: usize, child: &Self| {
            let below = child.measure();
            (weight + key + below.0, height.max(below.1 + 1))
        };
        match &self.body {
            YamlContent::Scalar(value) => (weigh(value.as_str().unwrap_or_default()), 0),
            YamlContent::List { items, .. } => {
                items.iter().fold((1, 0), |sum, item| add(sum, 0, item))
            }
            YamlContent::Map { entries, .. } => {
                entries.iter().fold((1, 0), |sum, (key, value)| add(sum, weigh(&key.text), value))
            }
            YamlContent::Alias(target) => target.measure(),
        }
    }
}

/// In kubectl the later of two keys always wins, even when a `<<` brings it.
fn into_map(entries: Vec<(MapKey, YamlNode)>, repeats: &mut Vec<YamlError>) -> Map<String, Value> {
    let mut map = Map::with_capacity(entries.len());
    let mut inherited = foldhash::HashSet::default();
    for (key, node) in entries {
        let value = node.into_value(repeats);
        if !key.is_merge {
            match map.entry(key.text) {
                Entry::Vacant(slot) => drop(slot.insert(value)),
                Entry::Occupied(mut slot) => {
                    if !inherited.remove(slot.key()) {
                        let cause = format!("the key `{}` is given twice", slot.key());
                        repeats.push(YamlError::new(key.line, cause));
                    }
                    slot.insert(value);
                }
            }
            continue;
        }
        let sources = if let Value::Array(list) = value { list } else { vec![value] };
        for source in sources.into_iter().rev() {
            let Value::Object(source) = source else { continue };
            for (name, value) in source {
                if inherited.insert(name.clone()) && map.contains_key(&name) {
                    let cause = format!("the key `{name}` is given again by this `<<`");
                    repeats.push(YamlError::new(key.line, cause));
                }
                map.insert(name, value);
            }
        }
    }
    map
}
