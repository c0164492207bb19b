//! What the rejections of several nodes have in common.

use super::node_rules::unmet_requirements;
use super::rejection::Rejection;
use crate::placement::{Effect, LabelSelector, NodeSelector, NodeSelectorTerm, Quantity, Text};
use crate::state::Node;

/// A [`Rejection`] without the details of one node. Nodes that are rejected alike have equal causes.
/// Each variant stands for the rejection of the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    Cordoned,
    NodeName(Text),
    /// A taint, whatever its value.
    Taint {
        key: Text,
        effect: Effect,
    },
    Selector {
        key: Text,
        value: Text,
    },
    /// If the affinity has only one term, this holds only the requirements that the node fails.
    NodeAffinity(NodeSelector),
    /// The port is written as in `80/TCP`.
    Port(Text),
    PodCount,
    Resource {
        name: Text,
        needs: Quantity,
        shortage: Shortage,
    },
    ClaimInUse {
        claim: Text,
    },
    VolumeAffinity {
        claim: Text,
        terms: NodeSelector,
    },
    NoVolume {
        claim: Text,
        class: Text,
    },
    VolumeZone {
        claim: Text,
        key: Text,
        zones: Text,
    },
    SpreadLabel {
        key: Text,
    },
    Skew {
        key: Text,
        max_skew: i64,
    },
    PodAffinity {
        selector: Option<LabelSelector>,
        key: Text,
        anywhere: bool,
    },
    PodAntiAffinity {
        selector: Option<LabelSelector>,
        key: Text,
    },
    /// The workload is written as in `Deployment/web`.
    ExistingPodAntiAffinity {
        workload: Text,
        key: Text,
    },
}

/// Why a node cannot give a pod what it requests of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shortage {
    /// The node does not have the resource at all.
    Absent,
    /// The node would be too small even if it were empty.
    TooSmall,
    /// Other pods have requested too much of it.
    InUse,
}

impl Rejection<'_> {
    /// What this rejection by `node` has in common with those by other nodes.
    pub fn cause(self, node: &Node) -> Cause {
        match self {
            Self::Cordoned => Cause::Cordoned,
            Self::NodeName(name) => Cause::NodeName(name.into()),
            Self::Taint(taint) => {
                Cause::Taint { key: taint.key.clone(), effect: taint.effect.clone() }
            }
            Self::Selector { key, value } => {
                Cause::Selector { key: key.into(), value: value.into() }
            }
            Self::NodeAffinity(terms) if terms.node_selector_terms.len() == 1 => {
                let unmet =
                    NodeSelectorTerm::of(unmet_requirements(terms, node).into_iter().cloned());
                Cause::NodeAffinity(NodeSelector { node_selector_terms: vec![unmet] })
            }
            Self::NodeAffinity(terms) => Cause::NodeAffinity(terms.clone()),
            Self::Port { port, .. } => Cause::Port(port.to_string().into()),
            Self::PodCount { .. } => Cause::PodCount,
            Self::Resource { name, needs, allocatable, .. } => {
                let shortage = match allocatable {
                    Quantity(0) => Shortage::Absent,
                    _ if needs > allocatable => Shortage::TooSmall,
                    _ => Shortage::InUse,
                };
                Cause::Resource { name: name.into(), needs, shortage }
            }
            Self::ClaimInUse { claim, .. } => Cause::ClaimInUse { claim: claim.into() },
            Self::VolumeAffinity { claim, terms } => {
                Cause::VolumeAffinity { claim: claim.into(), terms: terms.clone() }
            }
            Self::NoVolume { claim, class, .. } => {
                Cause::NoVolume { claim: claim.into(), class: class.name.clone() }
            }
            Self::VolumeZone { claim, key, zones } => {
                Cause::VolumeZone { claim: claim.into(), key: key.into(), zones: zones.into() }
            }
            Self::SpreadLabel(constraint) => {
                Cause::SpreadLabel { key: constraint.topology_key.clone() }
            }
            Self::Skew { constraint, .. } => {
                Cause::Skew { key: constraint.topology_key.clone(), max_skew: constraint.max_skew }
            }
            Self::PodAffinity { term, anywhere } => Cause::PodAffinity {
                selector: term.label_selector.clone(),
                key: term.topology_key.clone(),
                anywhere,
            },
            Self::PodAntiAffinity { term, .. } => Cause::PodAntiAffinity {
                selector: term.label_selector.clone(),
                key: term.topology_key.clone(),
            },
            Self::ExistingPodAntiAffinity { term, by } => Cause::ExistingPodAntiAffinity {
                workload: by.workload().to_string().into(),
                key: term.topology_key.clone(),
            },
        }
    }
}
