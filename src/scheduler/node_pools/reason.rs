//! Why a NodePool launches no node for a pod, and the change that would remove each reason.

use crate::placement::karpenter::{Unsupported, normalized};
use crate::placement::{
    Placement, Quantity, Requirement, Taint, Text, Toleration, TolerationOperator,
};
use crate::scheduler::cause::Cause;
use crate::state::NodePool;

/// What one NodePool would do for one pod.
#[derive(Clone, Debug)]
pub struct NodePoolVerdict<'s> {
    pub pool: &'s NodePool,
    /// Empty if the pool may launch a node that the pod can use.
    pub reasons: Vec<NodePoolReason>,
}

impl NodePoolVerdict<'_> {
    /// Whether the autoscaler may launch a node. Only the instance types, which are unknown, could
    /// make that certain.
    pub fn may_launch(&self) -> bool {
        self.reasons.iter().all(|reason| matches!(reason, NodePoolReason::Contradiction(_)))
    }

    /// Whether it may launch a node, and the pod could then run there.
    pub fn may_run(&self) -> bool {
        self.reasons.is_empty()
    }

    /// The changes that together would open the pool, if every reason has one.
    pub fn changes(&self) -> Option<Vec<NodePoolChange>> {
        let mut changes: Vec<_> =
            self.reasons.iter().map(NodePoolReason::change).collect::<Option<_>>()?;
        let mut seen = foldhash::HashSet::default();
        changes.retain(|change| seen.insert(change.clone()));
        Some(changes)
    }
}

/// One reason why a NodePool gives a pod no node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NodePoolReason {
    /// The pool's condition `Ready` is not true. This holds its message.
    NotReady(Text),
    /// The pool is being deleted.
    Terminating,
    /// The pool has a fixed number of replicas.
    Static,
    /// The pool's own requirements leave no value for this label, which every node has.
    NoInstanceType(Text),
    /// A node that is large enough for the pod would take the pool past a limit.
    Limit { resource: Text, limit: Quantity, used: Quantity, needs: Quantity },
    /// A DaemonSet's pod never causes a new node.
    DaemonSet,
    /// The pod names an existing node.
    NamedNode(Text),
    /// The pod has resource claims, for which Karpenter by default launches nothing.
    ResourceClaims,
    /// Karpenter ignores the whole pod for this.
    Ignored(Unsupported),
    /// The pod, with its heaviest preference, asks for a node that belongs to no NodePool.
    OptedOut,
    /// The pod does not tolerate this taint of the pool.
    Taint(Taint),
    /// The pool's nodes cannot have the value that the pod needs. `offers` is empty if the pool does
    /// not mention the label.
    Label { key: Text, needs: Vec<Requirement>, offers: Vec<Requirement> },
    /// The pod leaves fewer values of a label than the pool's `minValues` asks for.
    MinValues { key: Text, min_values: u64, left: usize },
    /// Karpenter gives up the required term that suits the pool before it gives up the pod's preference.
    Preference,
    /// The pod's requirements on this label contradict each other or the pool. Karpenter launches a
    /// node all the same, and the scheduler then does not use it.
    Contradiction(Text),
    /// One of the pod's volume claims keeps it off every node.
    Claim,
    /// The scheduler would reject a new node for the pod's volumes, pod affinity or topology spread.
    Rejected(Cause),
}

/// A change to a pod or a NodePool that removes a [`NodePoolReason`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NodePoolChange {
    /// Add this toleration to the pod.
    Tolerate(Toleration),
    /// Remove the pod's selector and required expressions on this label, under any of its names.
    DropLabel(Text),
    /// Remove `matchFields` from the pod's required terms.
    DropMatchFields,
    /// Remove the pod's preferred node affinity.
    DropPreferences,
    /// Raise the pool's limit to at least this. A whole node may need more.
    RaiseLimit { resource: Text, at_least: Quantity },
}

impl NodePoolReason {
    /// The change that would remove this reason, if there is a simple one.
    pub fn change(&self) -> Option<NodePoolChange> {
        Some(match self {
            Self::Limit { resource, used, needs, .. } => NodePoolChange::RaiseLimit {
                resource: resource.clone(),
                at_least: used.plus(*needs),
            },
            Self::Taint(Taint { key, value, effect }) => NodePoolChange::Tolerate(Toleration {
                key: key.clone(),
                operator: match value.is_empty() {
                    true => TolerationOperator::Exists,
                    false => TolerationOperator::Equal,
                },
                value: value.clone(),
                effect: effect.clone(),
                toleration_seconds: None,
            }),
            Self::Label { key, .. }
            | Self::MinValues { key, .. }
            | Self::Contradiction(key)
            | Self::Ignored(
                Unsupported::RestrictedLabel(key) | Unsupported::Value(Requirement { key, .. }),
            ) => NodePoolChange::DropLabel(key.clone()),
            Self::Ignored(Unsupported::MatchFields) => NodePoolChange::DropMatchFields,
            Self::Preference => NodePoolChange::DropPreferences,
            _ => return None,
        })
    }
}

impl NodePoolChange {
    /// Makes the change in a pod's placement. Raising a limit changes nothing there.
    pub fn apply(&self, placement: &mut Placement) {
        match self {
            Self::Tolerate(toleration) => placement.tolerations.push(toleration.clone()),
            Self::DropLabel(dropped) => {
                placement.retain_constraints(|key| normalized(key) != normalized(dropped))
            }
            Self::DropMatchFields => {
                let Some(mut terms) = placement.terms().map(<[_]>::to_vec) else { return };
                terms.retain(|term| !term.is_empty());
                terms.iter_mut().for_each(|term| term.match_fields.clear());
                placement
                    .set_terms(Some(terms).filter(|all| !all.iter().any(|one| one.is_empty())));
            }
            Self::DropPreferences => placement.node_affinity_mut().preferred.clear(),
            Self::RaiseLimit { .. } => {}
        }
    }
}
