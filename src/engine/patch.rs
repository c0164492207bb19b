//! The JSON Patch from one placement to another.
//!
//! It touches only what changed, and appends where it can, so that fields usher does not know
//! survive. Operations are written straight to text: a tree of values would cost more than the decision.

use json_patch::jsonptr::Token;
use serde::Serialize;

use crate::placement::{
    Affinity, Labels, NodeAffinity, NodeSelectorTerm, PREFERRED, Placement, PodAffinity, REQUIRED,
    Toleration,
};

#[derive(Clone, Debug, Default)]
pub struct Patch {
    /// The operations so far: `[` and then a list of them, or nothing.
    json: Vec<u8>,
    /// The pointer to the value in hand.
    path: String,
}

impl Patch {
    /// For the placement fields of the object at the pointer `spec`, which must exist.
    pub fn placement(&mut self, spec: &str, before: &Placement, after: &Placement) {
        self.start_at(spec);
        self.within("tolerations", |patch| {
            patch.tolerations(&before.tolerations, &after.tolerations)
        });
        self.within("nodeSelector", |patch| {
            patch.selector(&before.node_selector, &after.node_selector)
        });
        self.object(
            "affinity",
            before.affinity.as_deref(),
            after.affinity.as_deref(),
            Self::affinity,
        );
        self.list(
            "topologySpreadConstraints",
            &before.topology_spread_constraints,
            &after.topology_spread_constraints,
        );
        if before.scheduler_name != after.scheduler_name {
            self.within("schedulerName", |patch| patch.add(&after.scheduler_name));
        }
    }

    /// Sets one annotation of the object at the pointer `metadata`, which must exist.
    pub fn annotation(&mut self, metadata: &str, annotations: &Labels, key: &str, value: &str) {
        self.start_at(metadata);
        self.within("annotations", |patch| match annotations.value(key) {
            Some(held) if held == value => {}
            None if annotations.is_empty() => patch.add(&Single(key, value)),
            _ => patch.within(Token::new(key).encoded(), |patch| patch.add(value)),
        });
    }

    /// Makes an empty object, as a parent for later operations.
    pub fn make_object(&mut self, at: &str) {
        self.start_at(at);
        self.add(&Labels::new());
    }

    pub fn is_empty(&self) -> bool {
        self.json.is_empty()
    }

    pub fn into_json(mut self) -> Vec<u8> {
        self.json.extend_from_slice(if self.is_empty() { b"[]" } else { b"]" });
        self.json
    }

    pub fn into_operations(self) -> serde_json::Result<json_patch::Patch> {
        serde_json::from_slice(&self.into_json())
    }

    fn tolerations(&mut self, before: &[Toleration], after: &[Toleration]) {
        if !self.append(before, after, Toleration::is_same_but_for_seconds) {
            return;
        }
        let retimed = before
            .iter()
            .zip(after)
            .enumerate()
            .filter(|(_, (a, b))| a.toleration_seconds != b.toleration_seconds);
        for (at, (_, toleration)) in retimed {
            self.within(&format!("{at}/tolerationSeconds"), |patch| {
                patch.set(toleration.toleration_seconds.as_ref())
            });
        }
    }

    fn selector(&mut self, before: &Labels, after: &Labels) {
        if before.is_empty() && !after.is_empty() {
            return self.add(after);
        }
        let changed =
            after.iter().filter(|(key, value)| before.get(key) != Some(value)).map(|(key, _)| key);
        for key in changed.chain(before.keys().filter(|key| !after.contains_key(key))) {
            self.within(Token::new(key.as_str()).encoded(), |patch| patch.set(after.get(key)));
        }
    }

    fn affinity(&mut self, before: &Affinity, after: &Affinity) {
        self.object(
            "nodeAffinity",
            before.node_affinity.as_ref(),
            after.node_affinity.as_ref(),
            Self::node_affinity,
        );
        self.object(
            "podAffinity",
            before.pod_affinity.as_ref(),
            after.pod_affinity.as_ref(),
            Self::pod_affinity,
        );
        let (before, after) = (before.pod_anti_affinity.as_ref(), after.pod_anti_affinity.as_ref());
        self.object("podAntiAffinity", before, after, Self::pod_affinity);
    }

    fn node_affinity(&mut self, before: &NodeAffinity, after: &NodeAffinity) {
        self.object(
            REQUIRED,
            before.required.as_ref(),
            after.required.as_ref(),
            |patch, before, after| {
                patch.within("nodeSelectorTerms", |patch| {
                    patch.terms(&before.node_selector_terms, &after.node_selector_terms)
                });
            },
        );
        self.list(PREFERRED, &before.preferred, &after.preferred);
    }

    fn terms(&mut self, before: &[NodeSelectorTerm], after: &[NodeSelectorTerm]) {
        let extends = |own: &NodeSelectorTerm, new: &NodeSelectorTerm| {
            own == new || (!own.is_empty() && new.extends(own))
        };
        if !self.append(before, after, extends) {
            return;
        }
        for (at, (own, new)) in
            before.iter().zip(after).enumerate().filter(|(_, (own, new))| own != new)
        {
            self.within(&at.to_string(), |patch| {
                patch.list("matchExpressions", &own.match_expressions, &new.match_expressions);
                patch.list("matchFields", &own.match_fields, &new.match_fields);
            });
        }
    }

    fn pod_affinity(&mut self, before: &PodAffinity, after: &PodAffinity) {
        self.list(REQUIRED, &before.required, &after.required);
        self.list(PREFERRED, &before.preferred, &after.preferred);
    }

    /// `add` makes no parents, so an object that was absent is written whole.
    fn object<T: Serialize + PartialEq>(
        &mut self,
        name: &str,
        before: Option<&T>,
        after: Option<&T>,
        inside: fn(&mut Self, &T, &T),
    ) {
        match (before, after) {
            _ if before == after => {}
            (Some(before), Some(after)) => self.within(name, |patch| inside(patch, before, after)),
            _ => self.within(name, |patch| patch.set(after)),
        }
    }

    fn list<T: Serialize + PartialEq>(&mut self, name: &str, before: &[T], after: &[T]) {
        if before != after {
            self.within(name, |patch| patch.append(before, after, T::eq));
        }
    }

    /// Appends to the list if each of its entries `stays`, and else writes it whole. Says which.
    fn append<T: Serialize>(
        &mut self,
        before: &[T],
        after: &[T],
        stays: impl Fn(&T, &T) -> bool,
    ) -> bool {
        let kept = before.iter().zip(after).all(|(own, new)| stays(own, new));
        match after.get(before.len()..) {
            // An empty list may be absent or null.
            Some(added) if kept && (added.is_empty() || !before.is_empty()) => {
                self.within("-", |patch| added.iter().for_each(|item| patch.add(item)));
                true
            }
            _ => {
                self.add(after);
                false
            }
        }
    }

    fn start_at(&mut self, pointer: &str) {
        self.path.clear();
        self.path.reserve(128);
        self.path.push_str(pointer);
    }

    fn within<T>(&mut self, token: &str, write: impl FnOnce(&mut Self) -> T) {
        let parent = self.path.len();
        self.path.push('/');
        self.path.push_str(token);
        write(self);
        self.path.truncate(parent);
    }

    fn set<T: Serialize + ?Sized>(&mut self, value: Option<&T>) {
        match value {
            Some(value) => self.add(value),
            None => {
                self.begin(br#"{"op":"remove","path":"#);
                self.json.push(b'}');
            }
        }
    }

    fn add<T: Serialize + ?Sized>(&mut self, value: &T) {
        self.begin(br#"{"op":"add","path":"#);
        self.json.extend_from_slice(br#","value":"#);
        write_json(&mut self.json, value);
        self.json.push(b'}');
    }

    fn begin(&mut self, operation: &[u8]) {
        let first = self.is_empty();
        self.json.reserve(if first { 512 } else { 0 });
        self.json.push(if first { b'[' } else { b',' });
        self.json.extend_from_slice(operation);
        write_json(&mut self.json, &self.path);
    }
}

/// Writing to memory cannot fail, and every map here has text keys.
fn write_json<T: Serialize + ?Sized>(to: &mut Vec<u8>, value: &T) {
    let _ = serde_json::to_writer(to, value);
}

/// A map of one entry.
struct Single<'a>(&'a str, &'a str);

impl Serialize for Single<'_> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map([(self.0, self.1)])
    }
}
