//! Why a pod is refused. Each message says which policy refused it, what clashed, and what to change.

use std::fmt;

use super::node_constraints::NodeConstraints;
use super::step::Step;
use crate::placement::logic::MAX_TERMS;
use crate::placement::{ClassKind, Labels, Text, Toleration};
use crate::policy::{FieldError, Policy, Reserved};

/// A policy, and what it requires of a node.
#[derive(Clone, Debug, PartialEq)]
pub struct Demand<'p> {
    /// The policy.
    pub policy: &'p Policy,
    /// Its node constraints, with substitutions filled in.
    pub needs: NodeConstraints,
}

impl<'p> Demand<'p> {
    pub(super) fn of(step: &Step<'p>) -> Self {
        Self { policy: step.policy, needs: NodeConstraints::of(&step.inject) }
    }
}

/// A policy, and a class that it gives a pod.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassDemand<'p> {
    /// The policy.
    pub policy: &'p Policy,
    /// The kind of class.
    pub kind: ClassKind,
    /// The class's name.
    pub name: Text,
}

/// How a pod would get onto reserved nodes.
#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    /// `nodeName` names one of them.
    NodeName(Text),
    /// `nodeName` names a node that is not known, and so may be one of them.
    UnknownNodeName(Text),
    /// `matchFields` or the hostname label names one of them.
    Pin(Text),
    /// This toleration gets the pod past their taint.
    Toleration(Box<Toleration>),
    /// This toleration gets the pod onto this node, which has their taint but not the matching label.
    TaintAlone(Box<Toleration>, Text),
    /// The reservation names no taint, or some node lacks it, so nothing keeps the pod away.
    NoTaint,
    /// The pod's node constraints allow no other nodes.
    OnlyReserved,
}

/// What sets part of a pod's node selector inside the API server, where no webhook can undo it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SelectorSource {
    /// The RuntimeClass with this name.
    RuntimeClass(Text),
    /// This annotation of the pod's namespace.
    NamespaceAnnotation(&'static str),
}

/// Why a pod is refused.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal<'p> {
    /// No node could suit both the pod and these policies.
    Conflict {
        /// The policies.
        demands: Vec<Demand<'p>>,
        /// The pod's side of the conflict.
        pod: NodeConstraints,
    },
    /// No node could suit both these policies and a selector that the API server gives the pod.
    FixedSelector {
        /// The policies.
        demands: Vec<Demand<'p>>,
        /// Where the selector comes from.
        source: SelectorSource,
        /// The selector.
        selector: Labels,
    },
    /// The node that the pod is pinned to fails the policy.
    WrongNode {
        /// The policy.
        demand: Demand<'p>,
        /// The node's name.
        node: Text,
        /// Whether the pod names it in `nodeName`, rather than in its node constraints.
        by_node_name: bool,
    },
    /// The pod reached `/validate` without the policy's constraints.
    Missing(Demand<'p>),
    /// These policies conflict, and none ranks above the others.
    Tie(Vec<Demand<'p>>),
    /// The pod names another class than the policy does.
    ClassConflict {
        /// The policy.
        demand: ClassDemand<'p>,
        /// The pod's class.
        own: Text,
    },
    /// These policies name different classes, and neither ranks above the other.
    ClassTie(ClassDemand<'p>, ClassDemand<'p>),
    /// The pod reached `/validate` without the policy's class.
    ClassRemoved(ClassDemand<'p>),
    /// The cluster has no class with the name that the policy gives.
    NoSuchClass(ClassDemand<'p>),
    /// The policy's substitutions give an invalid result in this namespace.
    InvalidHere {
        /// The policy.
        policy: &'p Policy,
        /// The pod's namespace.
        namespace: Text,
        /// What is invalid.
        error: FieldError,
    },
    /// The pod could get onto nodes that are reserved against it, or could run nowhere else.
    Reserved {
        /// The policy that reserves them.
        policy: &'p Policy,
        /// The nodes.
        nodes: &'p Reserved,
        /// How the pod would get there.
        route: Route,
        /// The policy that gave the pod what leads there, if its author did not write that.
        given_by: Option<&'p Policy>,
    },
    /// Merging these policies would give the pod too many required terms.
    TooManyTerms(Vec<&'p Policy>),
    /// The decision would take more work than any pod is allowed.
    TooComplex,
    /// usher's annotations do not fit beside the pod's own.
    RecordTooLarge {
        /// The bytes that they take.
        needed: usize,
        /// The bytes that the pod's own leave.
        left: usize,
    },
    /// A rule about the pod's siblings needs the pod's owner, which a custom resource does not show.
    UnknownOwner,
}

impl<'p> Refusal<'p> {
    /// The policies that cause the refusal.
    pub fn policies(&self) -> Vec<&'p Policy> {
        match self {
            Self::Conflict { demands, .. }
            | Self::FixedSelector { demands, .. }
            | Self::Tie(demands) => demands.iter().map(|demand| demand.policy).collect(),
            Self::WrongNode { demand, .. } | Self::Missing(demand) => vec![demand.policy],
            Self::InvalidHere { policy, .. } | Self::Reserved { policy, .. } => vec![policy],
            Self::ClassConflict { demand, .. }
            | Self::ClassRemoved(demand)
            | Self::NoSuchClass(demand) => vec![demand.policy],
            Self::ClassTie(one, other) => vec![one.policy, other.policy],
            Self::TooManyTerms(policies) => policies.clone(),
            Self::TooComplex | Self::RecordTooLarge { .. } | Self::UnknownOwner => Vec::new(),
        }
    }
}

impl fmt::Display for Demand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "policy {} needs a node with {}", self.policy.id, self.needs)
    }
}

impl fmt::Display for ClassDemand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "policy {} needs the {} {}", self.policy.id, self.kind.kind(), self.name)
    }
}

impl fmt::Display for Refusal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Conflict { demands, pod } => write!(
                f,
                "{}, but the pod asks for {pod}. Change or remove that in the pod's nodeSelector or node affinity, \
                 or have the pod excluded from the policy.",
                Listed(demands, " and ")
            ),
            Self::FixedSelector { demands, source, selector } => {
                write!(f, "{}, but ", Listed(demands, " and "))?;
                match source {
                    SelectorSource::RuntimeClass(name) => write!(f, "the pod's RuntimeClass, {name},"),
                    SelectorSource::NamespaceAnnotation(key) => {
                        write!(f, "the annotation {key} of the pod's namespace")
                    }
                }?;
                write!(
                    f,
                    " selects {selector}. Kubernetes enforces that selector itself, so no policy can override it. \
                     Change one of the two, or have the pod excluded from the policy."
                )
            }
            Self::WrongNode { demand, node, by_node_name: false } => write!(
                f,
                "{demand}, but the pod is pinned to the node {node}, which is not one. \
                 Pin the pod to such a node, or have it excluded from the policy."
            ),
            Self::WrongNode { demand, node, by_node_name: true } => {
                write!(
                    f,
                    "{demand}, but the pod's nodeName is {node}, which is not one. Remove nodeName, or name such a node."
                )
            }
            Self::Missing(demand) => write!(
                f,
                "{demand}, and the pod does not require that: another webhook removed it, or the policy has just changed. \
                 Try again, and then check the cluster's other mutating webhooks."
            ),
            Self::Tie(demands) => write!(
                f,
                "{}; no node can be all of that, and they have the same priority. Give one a higher priority, or narrow its match.",
                Listed(demands, " while ")
            ),
            Self::ClassConflict { demand, own } => write!(
                f,
                "{demand}, but the pod names {own}. Remove the pod's {}, or have the pod excluded from the policy.",
                demand.kind.field()
            ),
            Self::ClassTie(one, other) => write!(
                f,
                "{one} while {other}, and they have the same priority. Give one a higher priority, or narrow its match."
            ),
            Self::ClassRemoved(demand) => write!(
                f,
                "{demand}, and the pod does not have it: another webhook changed it, or the policy has just changed. \
                 Try again, and then check the cluster's other mutating webhooks."
            ),
            Self::NoSuchClass(demand) => {
                write!(f, "{demand}, which does not exist. Create that class, or correct the policy.")
            }
            Self::InvalidHere { policy, namespace, error } => write!(
                f,
                "policy {} is invalid for namespace {namespace}: {error}. Change the namespace's labels or annotations, or the policy.",
                policy.id
            ),
            Self::Reserved { policy, nodes, route, given_by } => {
                write!(f, "policy {} reserves the nodes {nodes} for other pods, ", policy.id)?;
                match (route, given_by) {
                    (Route::Toleration(toleration), Some(giver)) => write!(
                        f,
                        "and the toleration {toleration} that policy {} adds would let this one onto them. \
                         Narrow that toleration or that policy's match",
                        giver.id
                    ),
                    (Route::OnlyReserved | Route::NoTaint, Some(giver)) => write!(
                        f,
                        "and policy {} allows this one no other nodes. Narrow that policy's match",
                        giver.id
                    ),
                    _ => write_route(f, nodes, route),
                }?;
                f.write_str(", or ask to be added to the reservation's alsoAllow.")
            }
            Self::TooManyTerms(policies) => write!(
                f,
                "merging policy {} would give the pod more than {MAX_TERMS} required node affinity terms. \
                 Use fewer terms in the pod or the policy; one In can list many values.",
                Listed(&policies.iter().map(|policy| &policy.id).collect::<Vec<_>>(), " and ")
            ),
            Self::TooComplex => f.write_str(
                "the pod and the policies that concern it take too long to work out. \
                 Use fewer tolerations, affinity terms or patterns.",
            ),
            Self::RecordTooLarge { needed, left } => write!(
                f,
                "usher's record of its changes needs {needed} bytes of annotations, but Kubernetes allows only {left} more. \
                 Shorten the other annotations, or use fewer tolerations or affinity terms."
            ),
            Self::UnknownOwner => f.write_str(
                "a policy adds a rule about the pods' siblings, but the manifest does not show which pods those are. \
                 Give the pods the label `app` or `app.kubernetes.io/instance`, give the rule a labelSelector, \
                 or leave these pods to the webhook, which sees their owner.",
            ),
        }
    }
}

fn write_route(f: &mut fmt::Formatter, nodes: &Reserved, route: &Route) -> fmt::Result {
    match (route, &nodes.label) {
        (Route::NodeName(node), _) => {
            write!(f, "and the pod's nodeName, {node}, is one of them. Name another node")
        }
        (Route::Pin(node), _) => {
            write!(
                f,
                "and the pod's matchFields or hostname label name one of them, {node}. Name another node"
            )
        }
        (Route::TaintAlone(toleration, node), _) => write!(
            f,
            "and the pod's toleration {toleration} would let it onto {node}, which has their taint but not the matching label. \
             Have that node labelled, remove or narrow the toleration"
        ),
        (Route::UnknownNodeName(node), _) => {
            write!(
                f,
                "and the pod's nodeName, {node}, is an unknown node that may be one of them. Correct or remove nodeName"
            )
        }
        (Route::Toleration(toleration), None) => {
            write!(
                f,
                "and the pod's toleration {toleration} would let it onto them. Remove or narrow that toleration"
            )
        }
        (Route::Toleration(toleration), Some(label)) => write!(
            f,
            "and the pod tolerates them ({toleration}) without ruling them out. Remove that toleration and any requirement on {}",
            label.key
        ),
        (Route::NoTaint | Route::OnlyReserved, label) => write!(
            f,
            "and the pod's nodeSelector and node affinity {}. Remove its requirements on {}",
            if *route == Route::NoTaint { "do not rule them out" } else { "allow no other nodes" },
            label.as_ref().map_or("that label", |label| &label.key)
        ),
    }
}

/// The first few of a list, joined.
struct Listed<'a, T>(&'a [T], &'a str);

impl<T: fmt::Display> fmt::Display for Listed<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        crate::placement::write_some(f, self.0.iter(), self.1)
    }
}
