//! The change that would end one rejection, and how much it asks.

use super::wording::{amount, listed, name, pods, resource, unmet};
use crate::placement::{NodeSelector, NodeSelectorTerm, Pod, Quantity, Requirement, Toleration};
use crate::scheduler::NodeInfo;
use crate::scheduler::{Amount, Floor, Rejection, Unprovided};

/// How much a change asks of whoever makes it.
#[derive(Clone, Copy)]
pub(super) enum Cost {
    /// It goes along with a larger one.
    Incidental = 1,
    Routine = 2,
    Modest = 3,
    /// It gives up something that the pod's author, or a node's owner, meant.
    Considerable = 5,
    /// It overrules a policy, moves data, or takes away hardware that the pod asks for.
    Drastic = 9,
}

pub(super) struct Change {
    pub text: String,
    pub cost: Cost,
    /// From 0 to 1000, to choose among changes of one cost.
    pub size: u32,
}

/// Makes the change to the pod, where it is one that widens the pod's choice of nodes.
pub(super) fn relax(pod: &mut Pod, rejection: Rejection, node: &NodeInfo) {
    let placement = &mut pod.spec.placement;
    match rejection {
        Rejection::Taint(taint) => {
            let (key, value, effect) =
                (taint.key.clone(), taint.value.clone(), taint.effect.clone());
            placement.tolerations.push(Toleration { key, value, effect, ..Toleration::default() });
        }
        Rejection::Selector { key, .. } => match node.labels.get(key) {
            Some(value) => placement.node_selector.insert(key.into(), value.clone()),
            None => placement.node_selector.retain(|own, _| own != key),
        },
        Rejection::NodeAffinity(terms) => placement.set_terms(without(terms, &unmet(terms, node))),
        _ => {}
    }
}

/// The terms less some requirements, or `None` if any node would then do.
fn without(terms: &NodeSelector, dropped: &[&Requirement]) -> Option<Vec<NodeSelectorTerm>> {
    let mut kept = terms.node_selector_terms.clone();
    kept.retain(|term| !term.is_empty());
    for term in &mut kept {
        term.match_expressions.retain(|requirement| !dropped.contains(&requirement));
        term.match_fields.retain(|requirement| !dropped.contains(&requirement));
    }
    Some(kept).filter(|kept| !kept.is_empty() && !kept.iter().any(NodeSelectorTerm::is_empty))
}

pub(super) fn ending(rejection: Rejection, node: &NodeInfo) -> Change {
    use Cost::{Considerable, Drastic, Modest, Routine};
    let mut size = 500;
    let (cost, text) = match rejection {
        Rejection::Cordoned => (Routine, "uncordon the node".into()),
        Rejection::NodeName(_) => (Considerable, "drop nodeName".into()),
        // Kubernetes sets these on a node that is unwell, where a toleration would be no kindness.
        Rejection::Taint(taint) if taint.key.starts_with("node.kubernetes.io/") => {
            (Considerable, format!("repair the node, so that it loses the taint {}", taint.key))
        }
        Rejection::Taint(taint) => (
            if taint.key.starts_with("node-role.kubernetes.io/") { Drastic } else { Considerable },
            format!("tolerate {taint}"),
        ),
        Rejection::Selector { key, value } => match node.labels.value(key) {
            Some(own) => {
                size = 1000 - (strsim::normalized_damerau_levenshtein(value, own) * 500.0) as u32;
                (Considerable, format!("change nodeSelector {key} from {value} to {own}"))
            }
            None => {
                size = 1000;
                (Considerable, format!("drop nodeSelector {key}={value}"))
            }
        },
        Rejection::NodeAffinity(terms) => {
            size = 1000;
            let unmet = unmet(terms, node);
            // An emptied term would match no node at all.
            let what = match without(terms, &unmet) {
                Some(_) => format!(
                    "{} from the",
                    listed(&unmet.iter().map(ToString::to_string).collect::<Vec<_>>(), 4)
                ),
                None => "the required".into(),
            };
            (Considerable, format!("drop {what} node affinity"))
        }
        Rejection::Port { port, .. } => {
            (Considerable, format!("use another host port than {port}"))
        }
        Rejection::PodCount { .. } => (Modest, "move a pod off the node".into()),
        Rejection::Resource { name, allocatable: Quantity(0), .. } => {
            (Drastic, format!("request no {}", resource(name)))
        }
        Rejection::Resource { name, needs, left, allocatable } => {
            let short = Quantity(needs.millis().saturating_sub(left.millis()));
            size = (short.millis() as f64 / needs.millis() as f64 * 1000.0) as u32;
            match left {
                // A request cut to under a quarter is no longer the same pod's.
                _ if size > 750 && needs <= allocatable => {
                    (Considerable, format!("free {} on the node", amount(name, short)))
                }
                Quantity(0) => (Drastic, format!("request no {}", resource(name))),
                _ => (
                    if size <= 500 { Routine } else { Modest },
                    format!(
                        "lower the {} request from {} to {}",
                        resource(name),
                        Amount(name, needs),
                        Amount(name, left)
                    ),
                ),
            }
        }
        Rejection::ClaimInUse { holder, .. } => (Modest, format!("stop pod {}", name(holder))),
        Rejection::VolumeAffinity { claim, .. } | Rejection::VolumeZone { claim, .. } => {
            (Drastic, format!("move the data of claim {claim} to a volume that the node can reach"))
        }
        Rejection::NoVolume { claim, why: Unprovided::Elsewhere(_), .. } => {
            (Drastic, format!("make claim {claim} anew"))
        }
        Rejection::NoVolume { claim, class, .. } => (
            Considerable,
            format!("add a volume of class {} on the node for claim {claim}", class.name),
        ),
        Rejection::SpreadLabel(constraint) => {
            (Modest, format!("make the spread over {} ScheduleAnyway", constraint.topology_key))
        }
        Rejection::Skew { constraint, count, floor } => {
            let least = if let Floor::Emptiest { count, .. } = floor { count } else { 0 };
            let skew = count + 1 - least;
            size = u32::try_from(skew).unwrap_or(size).min(1000);
            (Modest, format!("raise maxSkew over {} to {skew}", constraint.topology_key))
        }
        Rejection::PodAffinity { term, anywhere: false } if term.label_selector.is_some() => {
            (Modest, format!("start {} near the node", pods(term)))
        }
        Rejection::PodAffinity { term, .. } => {
            (Considerable, format!("make the pod affinity over {} preferred", term.topology_key))
        }
        Rejection::PodAntiAffinity { term, .. } => {
            (Modest, format!("make the anti-affinity over {} preferred", term.topology_key))
        }
        Rejection::ExistingPodAntiAffinity { by, .. } => {
            (Considerable, format!("relax the anti-affinity of {}", by.workload()))
        }
    };
    Change { text, cost, size }
}
