//! Why a pod is refused. Each message says which policy, what clashed, and what to change.

use std::fmt;

use super::{NodeConstraints, Route, Step};
use crate::placement::Text;
use crate::placement::logic::MAX_TERMS;
use crate::policy::{FieldError, Policy, Reserved};

/// A policy, and the nodes that it needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Demand<'p> {
    pub policy: &'p Policy,
    pub needs: NodeConstraints,
}

impl<'p> Demand<'p> {
    pub(super) fn of(step: &Step<'p>) -> Self {
        Self { policy: step.policy, needs: NodeConstraints::of(&step.inject) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal<'p> {
    /// No node could suit both the pod and these policies.
    Conflict {
        demands: Vec<Demand<'p>>,
        pod: NodeConstraints,
    },
    /// The node that `nodeName` names fails the policy.
    WrongNode {
        demand: Demand<'p>,
        node: Text,
    },
    /// The pod reached `/validate` without the policy's constraints.
    Missing(Demand<'p>),
    /// These conflict, and none ranks above the others.
    Tie(Vec<Demand<'p>>),
    /// The policy's substitutions give an invalid result in this namespace.
    InvalidHere {
        policy: &'p Policy,
        namespace: Text,
        error: FieldError,
    },
    Reserved {
        policy: &'p Policy,
        nodes: &'p Reserved,
        route: Route,
        /// The policy that gave the pod the toleration of its route, if one did.
        given_by: Option<&'p Policy>,
    },
    TooManyTerms(Vec<&'p Policy>),
    TooComplex,
}

impl<'p> Refusal<'p> {
    /// The policies that the refusal is down to.
    pub fn policies(&self) -> Vec<&'p Policy> {
        match self {
            Self::Conflict { demands, .. } | Self::Tie(demands) => {
                demands.iter().map(|demand| demand.policy).collect()
            }
            Self::WrongNode { demand, .. } | Self::Missing(demand) => vec![demand.policy],
            Self::InvalidHere { policy, .. } | Self::Reserved { policy, .. } => vec![policy],
            Self::TooManyTerms(policies) => policies.clone(),
            Self::TooComplex => Vec::new(),
        }
    }
}

impl fmt::Display for Demand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "policy {} needs a node with {}", self.policy.id, self.needs)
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
            Self::WrongNode { demand, node } => {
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
            Self::InvalidHere { policy, namespace, error } => write!(
                f,
                "policy {} is invalid for namespace {namespace}: {error}. Change the namespace's labels, or the policy.",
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
        }
    }
}

fn write_route(f: &mut fmt::Formatter, nodes: &Reserved, route: &Route) -> fmt::Result {
    match (route, &nodes.label) {
        (Route::NodeName(node), _) => {
            write!(f, "and the pod's nodeName, {node}, is one of them. Name another node")
        }
        (Route::Pin(node), _) => {
            write!(f, "and the pod's matchFields name one of them, {node}. Name another node")
        }
        (Route::UnknownNodeName(node), _) => {
            write!(
                f,
                "and the pod's nodeName, {node}, is an unknown node that may be one of them. Remove nodeName"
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
        (Route::NoTaint, label) => write!(
            f,
            "and the pod's nodeSelector and node affinity do not rule them out. Remove its requirements on {}",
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
