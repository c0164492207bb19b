//! The kinds of entry that the fields in the table hold, and how each kind merges.
//!
//! Every field is treated as a list of entries: a map is its pairs, and a name is a list of at
//! most one.

use std::borrow::Cow;
use std::hash::Hash;

use compact_str::ToCompactString;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::align::{Edit, align};
use super::digest::{Digest, HashedFields};
use super::patch::Patch;
use crate::placement::{
    Coverage, DEFAULT_SCHEDULER, NodeSelectorTerm, Pod, PodAffinityTerm, PreferredSchedulingTerm,
    Requirement, Text, Toleration, TopologySpreadConstraint, WeightedPodAffinityTerm, ZeroResource,
};

/// One entry of a field. The defaults are those of a list that usher only appends to.
pub(super) trait Entry: Clone + Eq + Hash + Serialize + DeserializeOwned + 'static {
    /// What is left of it without the part that can be changed in place. Of two entries with the
    /// same slot, one stands in for the other.
    fn slot(&self) -> Cow<'_, Self> {
        Cow::Borrowed(self)
    }

    /// The entry without what the API server adds to it after admission.
    fn as_admitted(&self) -> Cow<'_, Self> {
        Cow::Borrowed(self)
    }

    /// What a record calls it.
    fn digest(&self) -> Digest {
        Digest::of(&self.as_admitted())
    }

    /// Whether the API server fills it in where the author wrote nothing.
    fn is_default(&self) -> bool {
        false
    }

    /// Its key in `managedFields`, for a field whose entries are owned one by one.
    fn managed_key(&self) -> Option<String> {
        None
    }

    /// For each of `own`, the position of one of `added` that lets the API server drop it.
    fn covered(_own: &[Self], _added: &[Self], _found: impl FnMut(usize, usize)) {}

    /// Whether a patch can turn the entry into `new` where it stands.
    fn can_become(&self, new: &Self) -> bool {
        self.slot() == new.slot()
    }

    /// Writes that patch, with the cursor at the entry.
    fn patch_entry(&self, _new: &Self, _patch: &mut Patch) {}

    /// Writes the patch for a whole field of `pod`, with the cursor at the field.
    fn patch_field(before: &[Self], after: &[Self], _pod: &Pod, patch: &mut Patch) {
        patch_list(before, after, patch);
    }
}

/// Touches only the entries that differ, so that members which usher does not know survive.
fn patch_list<E: Entry>(before: &[E], after: &[E], patch: &mut Patch) {
    match (before, after) {
        ([], []) => return,
        // An empty list may be absent or null.
        ([], _) => return patch.add(after),
        (_, []) => return patch.remove(),
        _ => {}
    }
    let mut length = before.len();
    align(before, after, E::can_become, |edit| match edit {
        Edit::Remove { after: at, .. } => {
            length -= 1;
            patch.at(&at.to_compact_string(), Patch::remove);
        }
        Edit::Insert { after: at } => {
            let token = if at == length { Text::const_new("-") } else { at.to_compact_string() };
            length += 1;
            patch.at(&token, |patch| patch.set(after.get(at)));
        }
        Edit::Replace { before: old, after: at } => {
            if let Some((old, new)) = before.get(old).zip(after.get(at)) {
                patch.at(&at.to_compact_string(), |patch| old.patch_entry(new, patch));
            }
        }
    });
}

impl Entry for Toleration {
    fn slot(&self) -> Cow<'_, Self> {
        Cow::Owned(Self { toleration_seconds: None, ..self.clone() })
    }

    fn digest(&self) -> Digest {
        let Self { key, operator, value, effect, toleration_seconds } = self;
        Digest::of_fields(|fields| {
            for text in [key, operator.as_str(), value, effect.as_str()] {
                fields.text(text);
            }
            fields.list(toleration_seconds, HashedFields::json);
        })
    }

    fn is_default(&self) -> bool {
        self.is_server_default()
    }

    fn can_become(&self, new: &Self) -> bool {
        self.is_same_but_for_seconds(new)
    }

    fn covered(own: &[Self], added: &[Self], mut found: impl FnMut(usize, usize)) {
        let mut coverage = Coverage::default();
        for (at, toleration) in own.iter().enumerate() {
            coverage.find(added, toleration).into_iter().for_each(|by| found(at, by));
        }
    }

    fn patch_entry(&self, new: &Self, patch: &mut Patch) {
        patch.at("tolerationSeconds", |patch| patch.set(new.toleration_seconds.as_ref()));
    }
}

/// A key of a map, with its value.
impl Entry for (Text, Text) {
    fn slot(&self) -> Cow<'_, Self> {
        Cow::Owned((self.0.clone(), Text::default()))
    }

    fn digest(&self) -> Digest {
        Digest::of_fields(|fields| [&self.0, &self.1].into_iter().for_each(|it| fields.text(it)))
    }

    fn managed_key(&self) -> Option<String> {
        Some(format!("f:{}", self.0))
    }

    fn patch_field(before: &[Self], after: &[Self], _: &Pod, patch: &mut Patch) {
        if after.is_empty() {
            return patch.remove();
        }
        if before.is_empty() {
            return patch.add(&Pairs(after));
        }
        align(before, after, Self::can_become, |edit| {
            let (pair, is_set) = match edit {
                Edit::Remove { before: at, .. } => (before.get(at), false),
                Edit::Insert { after: at } | Edit::Replace { after: at, .. } => {
                    (after.get(at), true)
                }
            };
            if let Some((key, value)) = pair {
                patch.at_key(key, |patch| patch.set(is_set.then_some(value)));
            }
        });
    }
}

struct Pairs<'a>(&'a [(Text, Text)]);

impl Serialize for Pairs<'_> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// A name, such as the scheduler's.
impl Entry for Text {
    fn slot(&self) -> Cow<'_, Self> {
        Cow::Owned(Self::default())
    }

    fn is_default(&self) -> bool {
        self == DEFAULT_SCHEDULER
    }

    fn patch_field(_: &[Self], after: &[Self], _: &Pod, patch: &mut Patch) {
        patch.set(after.first());
    }
}

impl Entry for Requirement {
    fn digest(&self) -> Digest {
        Digest::of_fields(|fields| hash_requirement(fields, self))
    }
}

fn hash_requirement(fields: &mut HashedFields, requirement: &Requirement) {
    let Requirement { key, operator, values, unknown } = requirement;
    fields.text(key);
    fields.text(operator.as_str());
    fields.list(values, |fields, value| fields.text(value));
    fields.list(unknown, |fields, member| fields.json(&member));
}

impl Entry for PreferredSchedulingTerm {
    fn digest(&self) -> Digest {
        let Self { weight, preference } = self;
        let NodeSelectorTerm { match_expressions, match_fields, unknown } = preference;
        Digest::of_fields(|fields| {
            fields.json(weight);
            fields.list(match_expressions, hash_requirement);
            fields.list(match_fields, hash_requirement);
            fields.list(unknown, |fields, member| fields.json(&member));
        })
    }
}

impl Entry for NodeSelectorTerm {
    /// An empty term matches no node, so filling it in would be no narrowing.
    fn can_become(&self, new: &Self) -> bool {
        !self.is_empty() && !new.is_empty() && self.unknown == new.unknown
    }

    fn patch_entry(&self, new: &Self, patch: &mut Patch) {
        for (name, before, after) in [
            ("matchExpressions", &self.match_expressions, &new.match_expressions),
            ("matchFields", &self.match_fields, &new.match_fields),
        ] {
            patch.at(name, |patch| patch_list(before, after, patch));
        }
    }
}

impl Entry for PodAffinityTerm {
    fn as_admitted(&self) -> Cow<'_, Self> {
        if self.match_label_keys.is_empty() && self.mismatch_label_keys.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut term = self.clone();
        for selector in term.label_selector.iter_mut() {
            selector.remove_keys(self.match_label_keys.iter().chain(&self.mismatch_label_keys));
        }
        Cow::Owned(term)
    }
}

impl Entry for WeightedPodAffinityTerm {
    fn as_admitted(&self) -> Cow<'_, Self> {
        match self.pod_affinity_term.as_admitted() {
            Cow::Borrowed(_) => Cow::Borrowed(self),
            Cow::Owned(pod_affinity_term) => Cow::Owned(Self { pod_affinity_term, ..*self }),
        }
    }
}

impl Entry for TopologySpreadConstraint {
    fn as_admitted(&self) -> Cow<'_, Self> {
        let mut constraint = self.clone();
        for selector in constraint.label_selector.iter_mut() {
            selector.remove_keys(&self.match_label_keys);
        }
        Cow::Owned(constraint)
    }

    fn managed_key(&self) -> Option<String> {
        let key =
            json!({"topologyKey": self.topology_key, "whenUnsatisfiable": self.when_unsatisfiable});
        Some(format!("k:{key}"))
    }
}

impl Entry for ZeroResource {
    /// These are scattered over the containers, so the cursor is at the pod's spec.
    fn patch_field(before: &[Self], after: &[Self], pod: &Pod, patch: &mut Patch) {
        let places = pod.spec.containers_by_name();
        let mut made = foldhash::HashSet::default();
        let [had, has] = [before, after].map(foldhash::HashSet::from_iter);
        let removed = before.iter().filter(|zero| !has.contains(zero));
        for zero in removed.chain(after.iter().filter(|zero| !had.contains(zero))) {
            let Some((list, at, container)) = places.get(&zero.container) else { continue };
            let is_absent = container.resources.list(zero.list).is_empty();
            patch.at(&format!("{list}/{at}/resources/{}", zero.list.as_str()), |patch| {
                if is_absent && made.insert((&zero.container, zero.list)) {
                    patch.add(&Pairs(&[]));
                }
                patch.at_key(&zero.resource, |patch| patch.set(has.contains(zero).then_some("0")));
            });
        }
    }
}
