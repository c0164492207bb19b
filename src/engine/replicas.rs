//! Policies that tell a StatefulSet's replicas apart, by the labels that give each its number.

use super::{Context, decide};
use crate::placement::Pod;
use crate::policy::{Condition, PolicySet};
use crate::workload::{POD_INDEX_LABEL, POD_NAME_LABEL};

/// Policies single out a StatefulSet's first few replicas, so later ones are not tried.
const REPLICAS_TRIED: usize = 100;

/// Whether some policy selects pods by those labels.
pub fn tells_replicas_apart(set: &PolicySet) -> bool {
    let matchers = set.policies().iter().flat_map(|it| it.exclude.iter().chain([&it.matcher]));
    matchers.flat_map(|matcher| &matcher.0).any(|condition| {
        matches!(condition, Condition::PodSelector(selector)
            if selector.keys().any(|key| key == POD_INDEX_LABEL || key == POD_NAME_LABEL))
    })
}

/// The first replica that is placed differently from `first`, if that is a StatefulSet's replica 0.
pub fn replica_placed_differently(set: &PolicySet, first: &Pod, cx: &Context) -> Option<usize> {
    let name = first.metadata.labels.value(POD_NAME_LABEL)?.strip_suffix("-0")?;
    let placement = |number: usize| {
        let mut pod = first.clone();
        pod.metadata.labels.insert(POD_INDEX_LABEL.into(), number.to_string().into());
        pod.metadata.labels.insert(POD_NAME_LABEL.into(), format!("{name}-{number}").into());
        decide(set, &pod, cx).ok()?.placement(&pod).cloned()
    };
    let of_first = tells_replicas_apart(set).then(|| placement(0))?;
    (1..REPLICAS_TRIED).find(|number| placement(*number) != of_first)
}
