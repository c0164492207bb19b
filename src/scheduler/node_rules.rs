//! The filters that look only at the node itself: cordon, name, taints, selector and node affinity.

use super::node_info::NodeInfo;
use super::rejection::Rejection;
use crate::placement::{
    Effect, Labels, NodeSelector, NodeSelectorTerm, Operator, PodSpec, Requirement, Taint, Text,
};
use crate::state::Node;

static CORDON: Taint = Taint {
    key: Text::const_new("node.kubernetes.io/unschedulable"),
    value: Text::const_new(""),
    effect: Effect::NoSchedule,
};

/// Whether the pod could use the node if no other pod ran anywhere, and whatever its size.
pub fn may_use(spec: &PodSpec, node: &Node) -> bool {
    rejections(spec, &NodeInfo::new(node, &[], 0)).next().is_none()
}

pub(super) fn rejections<'a>(
    spec: &'a PodSpec,
    node: &'a NodeInfo,
) -> impl Iterator<Item = Rejection<'a>> {
    access_rejections(spec, node).chain(selection_rejections(spec, node))
}

/// The node's cordon and taints, and the pod's `nodeName`.
pub(super) fn access_rejections<'a>(
    spec: &'a PodSpec,
    node: &'a Node,
) -> impl Iterator<Item = Rejection<'a>> {
    // A pod that names its node meets only the kubelet, which ignores cordons and NoSchedule.
    let scheduled = spec.node_name.is_empty();
    let cordoned = scheduled && node.cordoned && !tolerates(spec, &CORDON);
    let elsewhere = !scheduled && spec.node_name != node.name;
    let taints = barring_taints(spec, node)
        .filter(move |taint| scheduled || taint.effect == Effect::NoExecute);
    (cordoned.then_some(Rejection::Cordoned).into_iter())
        .chain(elsewhere.then_some(Rejection::NodeName(&spec.node_name)))
        // The node controller adds this taint to every cordoned node, so it is not a second reason.
        .chain(taints.filter(move |&taint| !(cordoned && *taint == CORDON)).map(Rejection::Taint))
}

/// The pod's node selector and required node affinity.
fn selection_rejections<'a>(
    spec: &'a PodSpec,
    node: &'a NodeInfo,
) -> impl Iterator<Item = Rejection<'a>> {
    let selector = &spec.placement.node_selector;
    let labels = selector.iter().filter(|(key, value)| !node.may_have(key, value));
    let terms = spec.placement.required().into_iter().filter(move |terms| {
        !terms.node_selector_terms.iter().any(|term| meets_term(node, term, selector))
    });
    labels
        .map(|(key, value)| Rejection::Selector { key, value })
        .chain(terms.map(Rejection::NodeAffinity))
}

pub(super) fn selects(spec: &PodSpec, node: &NodeInfo) -> bool {
    selection_rejections(spec, node).next().is_none()
}

pub(super) fn meets_term(node: &NodeInfo, term: &NodeSelectorTerm, selector: &Labels) -> bool {
    !term.is_empty()
        && node.may_meet(&term.match_expressions, selector)
        && term.match_fields.iter().all(|r| r.is_valid_field() && r.matches(Some(&node.name)))
}

/// The requirements that the node fails, in the term that it comes closest to meeting.
pub fn unmet_requirements<'a>(terms: &'a NodeSelector, node: &Node) -> Vec<&'a Requirement> {
    let unmet = |term: &'a NodeSelectorTerm| -> Vec<_> {
        let labels =
            term.match_expressions.iter().filter(|r| !r.matches(node.labels.value(&r.key)));
        labels.chain(term.match_fields.iter().filter(|r| !r.matches(Some(&node.name)))).collect()
    };
    let usable = terms.node_selector_terms.iter().filter(|term| !term.is_empty());
    usable.map(unmet).min_by_key(Vec::len).unwrap_or_default()
}

pub(super) fn barring_taints<'a>(
    spec: &'a PodSpec,
    node: &'a Node,
) -> impl Iterator<Item = &'a Taint> {
    untolerated(spec, node)
        .filter(|taint| matches!(taint.effect, Effect::NoSchedule | Effect::NoExecute))
}

pub(super) fn untolerated<'a>(
    spec: &'a PodSpec,
    node: &'a Node,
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
