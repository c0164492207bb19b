//! The filters that look only at the node itself: cordon, name, taints, selector and node affinity.

use super::Rejection;
use crate::placement::{Effect, NodeSelectorTerm, Operator, PodSpec, Taint, Text};
use crate::state::snapshot::SnapshotNode;

static CORDON: Taint = Taint {
    key: Text::const_new("node.kubernetes.io/unschedulable"),
    value: Text::const_new(""),
    effect: Effect::NoSchedule,
};

/// Whether the pod could use the node if nothing else ran anywhere.
pub fn may_use(spec: &PodSpec, node: &SnapshotNode) -> bool {
    rejections(spec, node).next().is_none()
}

pub(super) fn rejections<'a>(
    spec: &'a PodSpec,
    node: &'a SnapshotNode,
) -> impl Iterator<Item = Rejection<'a>> {
    let placement = &spec.placement;
    // A pod that names its node meets only the kubelet, which minds neither cordons nor NoSchedule.
    let scheduled = spec.node_name.is_empty();
    let cordoned = scheduled && node.cordoned && !tolerates(spec, &CORDON);
    let elsewhere = !scheduled && spec.node_name != node.name;
    let taints = barring_taints(spec, node)
        .filter(move |taint| scheduled || taint.effect == Effect::NoExecute);
    let labels =
        placement.node_selector.iter().filter(|&(key, value)| node.labels.get(key) != Some(value));
    let terms =
        placement.required().into_iter().filter(|terms| !terms.matches(&node.name, &node.labels));
    (cordoned.then_some(Rejection::Cordoned).into_iter())
        .chain(elsewhere.then_some(Rejection::NodeName(&spec.node_name)))
        // The node controller adds this taint to a cordoned node: one fact, not two.
        .chain(taints.filter(move |&taint| !(cordoned && *taint == CORDON)).map(Rejection::Taint))
        .chain(labels.map(|(key, value)| Rejection::Selector { key, value }))
        .chain(terms.map(Rejection::NodeAffinity))
}

pub(super) fn barring_taints<'a>(
    spec: &'a PodSpec,
    node: &'a SnapshotNode,
) -> impl Iterator<Item = &'a Taint> {
    untolerated(spec, node)
        .filter(|taint| matches!(taint.effect, Effect::NoSchedule | Effect::NoExecute))
}

pub(super) fn untolerated<'a>(
    spec: &'a PodSpec,
    node: &'a SnapshotNode,
) -> impl Iterator<Item = &'a Taint> {
    node.taints.iter().filter(|taint| !tolerates(spec, taint))
}

fn tolerates(spec: &PodSpec, taint: &Taint) -> bool {
    spec.placement.tolerations.iter().any(|toleration| toleration.tolerates(taint))
}

/// The only nodes that the scheduler looks at, if every required term names its node.
pub(super) fn named_nodes(spec: &PodSpec) -> Option<Vec<&Text>> {
    let terms = spec.placement.terms().filter(|terms| !terms.is_empty())?;
    let agrees = |term: &NodeSelectorTerm, name: &Text| {
        term.match_fields
            .iter()
            .all(|field| field.operator != Operator::In || field.values.contains(name))
    };
    let mut names = Vec::new();
    for term in terms {
        names.extend(Some(term.pin()?).filter(|name| agrees(term, name)));
    }
    Some(names)
}
