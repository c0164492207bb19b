//! What one pod has that another lacks, with a line for each rule.

use super::table::TABLE;
use crate::placement::{ClassKind, OWN_KEY_PREFIX, Placement, Pod};

/// The entries of the fields that usher can change which `pod` has and `other` lacks.
pub fn rules_only_in(pod: &Pod, other: &Pod) -> Vec<String> {
    let differing = TABLE.iter().filter(|row| row.differs(pod, other));
    differing.flat_map(|row| row.only_in(pod, other)).collect()
}

/// The labels, annotations and classes that `pod` has and `other` lacks, without usher's own.
pub fn attributes_only_in(pod: &Pod, other: &Pod) -> Vec<String> {
    let [pod, other] = [pod, other].map(|whole| {
        let mut part = Pod { metadata: whole.metadata.clone(), ..Pod::default() };
        part.metadata.labels.retain(|key, _| !key.starts_with(OWN_KEY_PREFIX));
        ClassKind::ALL.into_iter().for_each(|kind| kind.copy(&whole.spec, &mut part.spec));
        part
    });
    rules_only_in(&pod, &other)
}

/// The rules that `placement` has and `other` lacks.
pub fn only_in(placement: &Placement, other: &Placement) -> Vec<String> {
    rules_only_in(&placement.clone().into(), &other.clone().into())
}

/// The rules that both placements have.
pub fn in_both(placement: &Placement, other: &Placement) -> Vec<String> {
    let (pod, other) = (placement.clone().into(), other.clone().into());
    TABLE.iter().flat_map(|row| row.in_both(&pod, &other)).collect()
}
