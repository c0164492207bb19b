//! The known nodes that a pod is pinned to, by `nodeName`, `matchFields` or the hostname label.

use crate::engine::draft::Inputs;
use crate::placement::logic::{Rule, TooComplex};
use crate::placement::{HOSTNAME_LABEL, NodeSelectorTerm, Operator, Placement};
use crate::state::Node;

/// The node that `nodeName` names, if it is known.
pub(in crate::engine) fn named_node<'a>(inputs: &Inputs<'_, 'a>) -> Option<&'a Node> {
    let name = &inputs.subject.pod.spec.node_name;
    if name.is_empty() { None } else { inputs.cx.state.node(name) }
}

/// The known node that a term's `matchFields` name. `nodeName` overrules it.
pub(in crate::engine) fn node_of_term<'a>(
    inputs: &Inputs<'_, 'a>,
    term: &NodeSelectorTerm,
) -> Option<&'a Node> {
    inputs.cx.state.node(term.pin().filter(|_| inputs.subject.pod.spec.node_name.is_empty())?)
}

/// Every node that a pod with this placement could run on, if it names them all and all are known.
/// Otherwise there are none.
pub(in crate::engine) fn pinned_nodes<'a>(
    inputs: &Inputs<'_, 'a>,
    placement: &Placement,
) -> Vec<&'a Node> {
    if !inputs.subject.pod.spec.node_name.is_empty() {
        return named_node(inputs).into_iter().collect();
    }
    let mut nodes = Vec::new();
    for term in Rule::of(placement).branches().filter(|term| !term.is_some_and(|it| it.is_empty()))
    {
        if let Some(node) = term.and_then(|term| node_of_term(inputs, term)) {
            nodes.push(node);
            continue;
        }
        let in_term = || {
            let mut requirements = term?.match_expressions.iter();
            requirements.find(|it| it.key == HOSTNAME_LABEL && it.operator == Operator::In)
        };
        let selected = placement.node_selector.get(HOSTNAME_LABEL).map(std::slice::from_ref);
        let Some(hostnames) = selected.or_else(|| Some(&in_term()?.values)) else {
            return Vec::new();
        };
        for hostname in hostnames {
            let before = nodes.len();
            nodes.extend(inputs.cx.state.nodes_with_hostname(hostname));
            if nodes.len() == before {
                return Vec::new();
            }
        }
    }
    nodes.sort_unstable_by_key(|node| &node.name);
    nodes.dedup_by_key(|node| &node.name);
    nodes
}

/// Those of `nodes` that meet a placement's node constraints.
pub(in crate::engine) fn selected<'a>(
    inputs: &Inputs,
    placement: &Placement,
    nodes: &[&'a Node],
) -> Result<Vec<&'a Node>, TooComplex> {
    if nodes.is_empty() {
        return Ok(Vec::new());
    }
    let requirements = placement.terms().unwrap_or(&[]).iter();
    let requirements =
        requirements.flat_map(|it| it.match_expressions.iter().chain(&it.match_fields));
    let size: usize = requirements.map(|requirement| 8 + requirement.values.len() / 4).sum();
    inputs.budget.spend(nodes.len() * (size + placement.node_selector.len()))?;
    Ok(nodes.iter().copied().filter(|node| placement.selects(&node.name, &node.labels)).collect())
}
