//! The record that usher 0.1.0 wrote on DaemonSets, which clusters still hold.
//!
//! It is a JSON object from a pointer into the pod spec to that field's whole `before` and `after`,
//! either of which is left out where the field was absent.

use std::collections::BTreeMap;

use json_patch::jsonptr::PointerBuf;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::placement::{Placement, Pod};

#[derive(Deserialize)]
struct Versions {
    before: Option<Value>,
    after: Option<Value>,
}

/// Two pods that differ as the record says. Only placement is read, so it reaches no other field.
pub(super) fn read(text: &str) -> Option<(Pod, Pod)> {
    let record: BTreeMap<PointerBuf, Versions> = serde_json::from_str(text).ok()?;
    let (mut before, mut after) = (json!({}), json!({}));
    // A field is at most three levels down. A deeper pointer would only build a deep value.
    for (pointer, versions) in record.into_iter().filter(|(pointer, _)| pointer.count() <= 3) {
        for (spec, value) in [(&mut before, versions.before), (&mut after, versions.after)] {
            let Some(value) = value else { continue };
            let nest = |value, key: json_patch::jsonptr::Token| {
                Value::from_iter([(key.decoded().into_owned(), value)])
            };
            let tokens: Vec<_> = pointer.tokens().collect();
            json_patch::merge(spec, &tokens.into_iter().rev().fold(value, nest));
        }
    }
    let pod = |spec| Placement::deserialize(spec).ok().map(Pod::from);
    pod(before).zip(pod(after))
}
