//! The table of the fields that usher can change. A new field is one more row.

use std::borrow::Cow;
use std::marker::PhantomData;

use super::annotations;
use super::class_row::ClassRow;
use super::entry::Entry;
use super::managed_fields::ManagedFields;
use super::parent::Parent;
use super::patch::Patch;
use super::row::{AnyRow, Heading, Row, each};
use super::terms::TermsChange;
use crate::placement::{
    ClassKind, Labels, NodeSelector, NodeSelectorTerm, Placement, Pod, PodAffinity,
    PodAffinityTerm, PreferredSchedulingTerm, Text, Toleration, TopologySpreadConstraint,
    WeightedPodAffinityTerm, ZeroResource,
};

const REQUIRED: &str = "/requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "/preferredDuringSchedulingIgnoredDuringExecution";

const fn frozen(name: &'static str, parent: Parent, pointer: &'static str) -> Heading {
    Heading { name, parent, pointer, is_frozen: true }
}

/// A row for one of the four lists of pod affinity and anti-affinity.
macro_rules! pod_affinity_row {
    ($entry:ty, $heading:expr, $sort:ident . $list:ident, $line:expr) => {
        &Row::<$entry> {
            heading: $heading,
            read: |pod| Cow::Borrowed(pod.spec.placement.$sort().map_or(&[], |sort| &sort.$list)),
            write: |pod, terms| {
                let placement = &mut pod.spec.placement;
                if !terms.is_empty() || placement.$sort().is_some() {
                    let affinity = placement.affinity.get_or_insert_default();
                    affinity.$sort.get_or_insert_default().$list = terms;
                }
            },
            describe: |own, others| each(own, others, $line),
            change: PhantomData,
        }
    };
}

pub(super) static TABLE: [&dyn AnyRow; 15] = [
    &Row::<Toleration> {
        heading: frozen("tolerations", Parent::Spec, "/tolerations"),
        read: |pod| Cow::Borrowed(&pod.spec.placement.tolerations),
        write: |pod, tolerations| pod.spec.placement.tolerations = tolerations,
        describe: |own, others| each(own, others, |toleration| format!("toleration {toleration}")),
        change: PhantomData,
    },
    &Row::<(Text, Text)> {
        heading: frozen("nodeSelector", Parent::Spec, "/nodeSelector"),
        read: |pod| Cow::Borrowed(pod.spec.placement.node_selector.pairs()),
        write: |pod, pairs| pod.spec.placement.node_selector = Labels::from_iter(pairs),
        describe: |own, others| each(own, others, |(k, v)| format!("nodeSelector {k}={v}")),
        change: PhantomData,
    },
    &Row::<NodeSelectorTerm, TermsChange> {
        heading: frozen("nodeAffinity.required", Parent::Required, "/nodeSelectorTerms"),
        read: |pod| Cow::Borrowed(pod.spec.placement.terms().unwrap_or(&[])),
        write: |pod, terms| pod.spec.placement.set_terms(Some(terms).filter(|it| !it.is_empty())),
        // The terms are alternatives, so they make one rule together.
        describe: |own, others| {
            let line =
                || format!("node affinity {}", NodeSelector { node_selector_terms: own.into() });
            (!own.is_empty() && own != others).then(line).into_iter().collect()
        },
        change: PhantomData,
    },
    &Row::<PreferredSchedulingTerm> {
        heading: frozen("nodeAffinity.preferred", Parent::NodeAffinity, PREFERRED),
        read: |pod| Cow::Borrowed(pod.spec.placement.preferred()),
        write: |pod, terms| {
            if !terms.is_empty() || pod.spec.placement.node_affinity().is_some() {
                pod.spec.placement.node_affinity_mut().preferred = terms;
            }
        },
        describe: |own, others| {
            each(own, others, |PreferredSchedulingTerm { weight, preference }| {
                format!("preferred node affinity {preference} (weight {weight})")
            })
        },
        change: PhantomData,
    },
    pod_affinity_row!(
        PodAffinityTerm,
        frozen("podAffinity.required", Parent::PodAffinity, REQUIRED),
        pod_affinity.required,
        |term| format!("pod affinity by {}", term.topology_key)
    ),
    pod_affinity_row!(
        WeightedPodAffinityTerm,
        frozen("podAffinity.preferred", Parent::PodAffinity, PREFERRED),
        pod_affinity.preferred,
        |term| preferred("pod affinity", term)
    ),
    pod_affinity_row!(
        PodAffinityTerm,
        frozen("podAntiAffinity.required", Parent::PodAntiAffinity, REQUIRED),
        pod_anti_affinity.required,
        |term| format!("pod anti-affinity by {}", term.topology_key)
    ),
    pod_affinity_row!(
        WeightedPodAffinityTerm,
        frozen("podAntiAffinity.preferred", Parent::PodAntiAffinity, PREFERRED),
        pod_anti_affinity.preferred,
        |term| preferred("pod anti-affinity", term)
    ),
    &Row::<TopologySpreadConstraint> {
        heading: frozen("topologySpreadConstraints", Parent::Spec, "/topologySpreadConstraints"),
        read: |pod| Cow::Borrowed(&pod.spec.placement.topology_spread_constraints),
        write: |pod, constraints| pod.spec.placement.topology_spread_constraints = constraints,
        describe: |own, others| {
            each(own, others, |spread| {
                let TopologySpreadConstraint { topology_key, max_skew, when_unsatisfiable, .. } =
                    spread;
                format!("spread over {topology_key} (maxSkew {max_skew}, {when_unsatisfiable})")
            })
        },
        change: PhantomData,
    },
    &Row::<Text> {
        heading: frozen("schedulerName", Parent::Spec, "/schedulerName"),
        read: |pod| name(&pod.spec.placement.scheduler_name),
        write: |pod, names| pod.spec.placement.scheduler_name = names.into_iter().take(1).collect(),
        describe: |own, others| {
            let own = if own.iter().any(Text::is_default) { &[] } else { own };
            each(own, others, |name| format!("schedulerName {name}"))
        },
        change: PhantomData,
    },
    &Row::<(Text, Text)> {
        heading: Heading { is_frozen: false, ..frozen("labels", Parent::Metadata, "/labels") },
        read: |pod| Cow::Borrowed(pod.metadata.labels.pairs()),
        write: |pod, pairs| pod.metadata.labels = Labels::from_iter(pairs),
        describe: |own, others| each(own, others, |(key, value)| format!("label {key}={value}")),
        change: PhantomData,
    },
    &Row::<ZeroResource> {
        heading: Heading { is_frozen: false, ..frozen("zeroResources", Parent::Spec, "") },
        read: |pod| Cow::Owned(pod.spec.zero_resources()),
        write: |pod, zeros| pod.spec.set_zero_resources(&zeros),
        describe: |own, others| each(own, others, ToString::to_string),
        change: PhantomData,
    },
    &annotations::ROW,
    &ClassRow(ClassKind::Priority),
    &ClassRow(ClassKind::Runtime),
];

/// A field that is added to one of these types fails to compile here until it has its row above.
const _: fn(Placement, PodAffinity) = |placement, pod_affinity| {
    let Placement {
        tolerations: _,
        node_selector: _,
        affinity: _,
        topology_spread_constraints: _,
        scheduler_name: _,
    } = placement;
    let PodAffinity { required: _, preferred: _ } = pod_affinity;
};

fn name(name: &Text) -> Cow<'_, [Text]> {
    Cow::Borrowed(if name.is_empty() { &[] } else { std::slice::from_ref(name) })
}

fn preferred(sort: &str, term: &WeightedPodAffinityTerm) -> String {
    format!("preferred {sort} by {} (weight {})", term.pod_affinity_term.topology_key, term.weight)
}

/// Whether two pods agree in every field that usher can change.
pub fn same_fields(one: &Pod, other: &Pod) -> bool {
    TABLE.iter().all(|row| !row.differs(one, other))
        && Parent::OPTIONAL.iter().all(|parent| parent.is_in(one) == parent.is_in(other))
}

/// The members of a pod's `spec` that hold a field which usher changes and Kubernetes freezes.
pub fn frozen_spec_fields() -> std::collections::BTreeSet<&'static str> {
    let frozen = TABLE.iter().map(|row| row.heading()).filter(|heading| heading.is_frozen);
    frozen.filter_map(|heading| heading.path().nth(1)).collect()
}

/// Whether this member of a pod's `spec` or `metadata` holds a field that usher can change.
pub fn is_changeable(section: &str, member: &str) -> bool {
    TABLE.iter().any(|row| row.heading().path().take(2).eq([section, member]))
}

/// Adds the operations that turn `before` into `after`, for a pod whose metadata and spec are at
/// these pointers.
pub fn patch_fields(patch: &mut Patch, metadata: &str, spec: &str, before: &Pod, after: &Pod) {
    let base = |parent| if parent == Parent::Metadata { metadata } else { spec };
    let stays = |parent: Parent| parent.holder().is_none() || parent.is_in(after);
    // `add` makes no parents, and one `remove` takes everything below it.
    for parent in Parent::ALL {
        let is_wanted = stays(parent);
        if parent.is_in(before) != is_wanted && parent.holder().is_none_or(stays) {
            patch.move_to(&[base(parent), parent.pointer()]);
            patch.set(is_wanted.then_some(&Labels::new()));
        }
    }
    for row in TABLE.iter().filter(|row| row.differs(before, after)) {
        let Heading { name, parent, pointer, .. } = row.heading();
        if name == annotations::ROW.heading.name {
            annotations::patch(patch, metadata, before, after);
        } else if stays(parent) {
            patch.move_to(&[base(parent), parent.pointer(), pointer]);
            row.patch(before, after, patch);
        }
    }
}

/// Gives an update of a stored pod what usher had changed, where the update leaves that out.
/// `authored` is the stored pod with its record undone, if it has one.
///
/// Kubernetes freezes a pod's placement, so applying its manifest again would otherwise fail.
pub fn restore(stored: &Pod, authored: Option<&Pod>, update: &mut Pod) {
    TABLE.iter().for_each(|row| row.restore(stored, authored, update));
    // The API server tells an empty object from an absent one.
    for parent in Parent::OPTIONAL {
        if [stored, &*update].iter().all(|pod| parent.is_empty_in(pod) != Some(false)) {
            parent.clear(update, parent.is_in(stored));
        }
    }
}

/// A pod with only those of this one's entries that these managers list.
pub fn sent_fields(pod: &Pod, managed: &ManagedFields) -> Pod {
    let mut sent = Pod::default();
    TABLE.iter().for_each(|row| row.copy_listed(pod, managed, &mut sent));
    sent
}
