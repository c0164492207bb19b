//! A pod's annotations as a row of the table. They share a map with usher's own, which are no part
//! of the row, and are written afterwards.

use std::borrow::Cow;
use std::marker::PhantomData;

use super::parent::Parent;
use super::patch::Patch;
use super::row::{Heading, Row, each};
use crate::placement::lists::not_among;
use crate::placement::{Labels, OWN_KEY_PREFIX, Pod, Text};

pub(super) const ROW: Row<(Text, Text)> = Row {
    heading: Heading {
        name: "annotations",
        parent: Parent::Metadata,
        pointer: "/annotations",
        is_frozen: false,
    },
    read,
    write: |pod, pairs| pod.metadata.annotations = beside_own(pod, &pairs),
    describe: |own, others| {
        each(own, others, |(key, value)| format!("annotation {key}={value:.80}"))
    },
    change: PhantomData,
};

fn is_own((key, _): &&(Text, Text)) -> bool {
    key.starts_with(OWN_KEY_PREFIX)
}

fn read(pod: &Pod) -> Cow<'_, [(Text, Text)]> {
    let all = pod.metadata.annotations.pairs();
    match all.iter().any(|pair| is_own(&pair)) {
        true => all.iter().filter(|pair| !is_own(pair)).cloned().collect(),
        false => Cow::Borrowed(all),
    }
}

fn beside_own(pod: &Pod, others: &[(Text, Text)]) -> Labels {
    let own = pod.metadata.annotations.pairs().iter().filter(is_own);
    own.chain(others.iter().filter(|pair| !is_own(pair))).cloned().collect()
}

/// Adds the operations for the row, on the metadata at this pointer.
pub(super) fn patch(patch: &mut Patch, metadata: &str, before: &Pod, after: &Pod) {
    let (old, new) = (read(before), read(after));
    let gone = old.iter().filter(|(key, _)| !after.metadata.annotations.contains_key(key));
    let set = not_among(&new, &old).into_iter().map(|(key, it)| (key.as_str(), Some(it.as_str())));
    let wanted: Vec<_> = gone.map(|(key, _)| (key.as_str(), None)).chain(set).collect();
    patch.annotate(metadata, &before.metadata.annotations, &wanted);
}

/// The annotations that `before` has once its fields have been patched into those of `after`.
pub fn patched_annotations<'p>(before: &'p Pod, after: &Pod) -> Cow<'p, Labels> {
    match read(after) {
        same if same == read(before) => Cow::Borrowed(&before.metadata.annotations),
        others => Cow::Owned(beside_own(before, &others)),
    }
}
