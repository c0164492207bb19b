//! The change that would end one rejection, and how much it asks of whoever makes it.

use std::collections::BTreeSet;

use crate::placement::{
    InclusionPolicy, NodeSelectorTerm, Placement, Pod, PodAffinityTerm, Quantity, Requirement,
    Taint, Text, Toleration, TolerationOperator,
};
use crate::policy::PolicyId;
use crate::report::authored::drop_requirements;
use crate::scheduler::{
    Candidate, NodeInfo, NodePoolChange, Rejection, Unprovided, unmet_requirements,
};
use crate::state::snapshot::SnapshotPod;
use crate::workload::{DEPLOYMENT_HASH, Workload};

/// One change to the pod, to the node that is to take it, or to something else in the cluster.
/// Claims are in the pod's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fix {
    // Changes to the pod.
    RemoveNodeName,
    Tolerate(Taint),
    /// Gives a key of `nodeSelector` another value, or with `None` removes it.
    SetNodeSelector {
        key: Text,
        from: Text,
        to: Option<Text>,
    },
    /// Removes these from every term of the required node affinity.
    RemoveRequirements(Vec<Requirement>),
    RemoveNodeAffinity,
    ChangeHostPort(i64),
    /// Lowers the pod's total request. Zero removes it.
    LowerRequest {
        resource: Text,
        from: Quantity,
        to: Quantity,
    },
    /// Sets `whenUnsatisfiable: ScheduleAnyway` on a spread constraint.
    ScheduleAnyway {
        topology_key: Text,
    },
    RaiseMaxSkew {
        topology_key: Text,
        to: i64,
    },
    /// Sets `nodeTaintsPolicy: Honor` on every spread constraint.
    HonorTaints,
    /// Turns a required pod affinity term into a preferred one.
    PreferPodAffinity {
        topology_key: Text,
    },
    /// Turns a required pod anti-affinity term into a preferred one.
    PreferPodAntiAffinity {
        topology_key: Text,
    },
    /// Adds `matchLabelKeys: [pod-template-hash]` to every spread constraint.
    SpreadEachRevision,
    /// Adds `matchLabelKeys: [pod-template-hash]` to a required pod anti-affinity term.
    AvoidOwnRevisionOnly {
        topology_key: Text,
    },

    // Changes to the node.
    Uncordon,
    /// Ends the condition for which Kubernetes set the taint with this key.
    RepairNode(Text),
    LabelNode {
        key: Text,
        value: Text,
    },
    /// Moves this many pods off the node.
    MovePods(usize),
    /// Moves pods off the node, until this much more of a resource is free.
    FreeResource {
        resource: Text,
        amount: Quantity,
    },
    AddVolume {
        claim: Text,
        class: Text,
    },
    /// Starts a pod that the term selects, in the node's domain.
    StartPod(Box<PodAffinityTerm>),

    // Changes to anything else.
    /// A change to the pod or to a NodePool, after which that pool may launch a node.
    OpenNodePool(NodePoolChange),
    /// Lets a Deployment's rollout stop an old pod before the new one runs.
    StopOldPodFirst,
    AddNodeLike(Text),
    /// Adds a node that meets this placement's `nodeSelector` and required node affinity.
    AddNode(Box<Placement>),
    StopPod {
        namespace: Text,
        name: Text,
    },
    /// Copies the claim's data to a volume that the node can reach.
    MoveData {
        claim: Text,
    },
    RecreateClaim {
        claim: Text,
    },
    /// Turns the required pod anti-affinity of another workload into a preferred one.
    RelaxWorkload {
        namespace: Text,
        kind: Text,
        name: Text,
    },
    /// Lets the pod use the nodes that these policies reserve.
    AllowInReservation(BTreeSet<PolicyId>),
    /// Replaces the pod with one that today's policies admit.
    RecreatePod,
    /// Has usher update the DaemonSet's template, so that it leaves out the reserved nodes.
    RestartDaemonSet {
        namespace: Text,
        name: Text,
    },
}

/// How much a fix asks of whoever makes it.
#[derive(Clone, Copy)]
pub(super) enum FixEffort {
    /// The fix goes along with a larger one.
    Incidental = 1,
    Routine = 2,
    Modest = 3,
    /// The fix gives up something that the pod's author, or a node's owner, meant.
    Considerable = 5,
    /// The fix overrules a policy, moves data, or takes away hardware that the pod asks for.
    Drastic = 9,
}

impl Fix {
    /// The fix for one rejection, with its effort, and a size from 0 to 1000 that ranks the fixes
    /// of one effort. `None` if no fix would work.
    pub(super) fn ending(
        rejection: Rejection,
        node: &NodeInfo,
        candidate: &Candidate,
    ) -> Option<(Self, FixEffort, u64)> {
        use FixEffort::{Considerable, Drastic, Modest, Routine};
        let mut size = 500;
        let (effort, fix) = match rejection {
            Rejection::Cordoned => (Routine, Self::Uncordon),
            Rejection::NodeName(_) => (Considerable, Self::RemoveNodeName),
            // Kubernetes sets these taints on an unhealthy node, where the pod would not run well.
            Rejection::Taint(taint) if taint.key.starts_with("node.kubernetes.io/") => {
                (Considerable, Self::RepairNode(taint.key.clone()))
            }
            Rejection::Taint(taint) if taint.key.starts_with("node-role.kubernetes.io/") => {
                (Drastic, Self::Tolerate(taint.clone()))
            }
            Rejection::Taint(taint) => (Considerable, Self::Tolerate(taint.clone())),
            Rejection::Selector { key, value } => {
                let to = node.labels.get(key).cloned();
                let likeness =
                    to.as_ref().map_or(0.0, |to| strsim::normalized_damerau_levenshtein(value, to));
                size = 1000 - (likeness * 500.0) as u64;
                (Considerable, Self::SetNodeSelector { key: key.into(), from: value.into(), to })
            }
            Rejection::NodeAffinity(terms) => {
                size = 1000;
                let unmet: Vec<_> = unmet_requirements(terms, node).into_iter().cloned().collect();
                let is_emptied = |term: &NodeSelectorTerm| {
                    let mut all = term.match_expressions.iter().chain(&term.match_fields);
                    !term.is_empty() && all.all(|requirement| unmet.contains(requirement))
                };
                // A term with no requirement left would match no node.
                match unmet.is_empty() || terms.node_selector_terms.iter().any(is_emptied) {
                    true => (Considerable, Self::RemoveNodeAffinity),
                    false => (Considerable, Self::RemoveRequirements(unmet)),
                }
            }
            Rejection::Port { port, .. } => (Considerable, Self::ChangeHostPort(port.number)),
            Rejection::PodCount { limit } => {
                let excess =
                    (candidate.pods_on(node).count() + 1).checked_sub(limit.try_into().ok()?)?;
                candidate.movable_pods(node).nth(excess.checked_sub(1)?)?;
                (Modest, Self::MovePods(excess))
            }
            Rejection::Resource { name, needs, left, allocatable } => {
                let short = needs.millis().saturating_sub(left.millis());
                size = (short as f64 / needs.millis() as f64 * 1000.0) as u64;
                let lower = Self::LowerRequest { resource: name.into(), from: needs, to: left };
                // No request in the pod changes what its RuntimeClass adds.
                let can_lower =
                    candidate.pod.spec.overhead.get(name).is_none_or(|&fixed| fixed <= left);
                let free = || {
                    let used = total(candidate.pods_on(node), name);
                    let amount =
                        Quantity(used.plus(needs).millis().saturating_sub(allocatable.millis()));
                    (amount <= total(candidate.movable_pods(node), name)).then(|| {
                        (Considerable, Self::FreeResource { resource: name.into(), amount })
                    })
                };
                match size {
                    _ if !can_lower => free()?,
                    // A pod is unlikely to work with less than a quarter of its request.
                    751..
                        if needs <= allocatable
                            && let Some(free) = free() =>
                    {
                        free
                    }
                    _ if left == Quantity(0) => (Drastic, lower),
                    ..=500 => (Routine, lower),
                    _ => (Modest, lower),
                }
            }
            Rejection::ClaimInUse { holder, .. } => (
                Modest,
                Self::StopPod { namespace: holder.namespace.clone(), name: holder.name.clone() },
            ),
            Rejection::VolumeAffinity { claim, .. } | Rejection::VolumeZone { claim, .. } => {
                (Drastic, Self::MoveData { claim: claim.into() })
            }
            Rejection::NoVolume { claim, why: Unprovided::Elsewhere(_), .. } => {
                (Drastic, Self::RecreateClaim { claim: claim.into() })
            }
            Rejection::NoVolume { claim, class, .. } => {
                (Considerable, Self::AddVolume { claim: claim.into(), class: class.name.clone() })
            }
            Rejection::SpreadLabel(constraint) => {
                (Modest, Self::ScheduleAnyway { topology_key: constraint.topology_key.clone() })
            }
            Rejection::Skew { constraint, skew: to, .. } => {
                size = to.unsigned_abs().min(1000);
                (Modest, Self::RaiseMaxSkew { topology_key: constraint.topology_key.clone(), to })
            }
            Rejection::PodAffinity { term, anywhere: false }
                if can_start_pod(term, node, candidate) =>
            {
                (Modest, Self::StartPod(Box::new(term.clone())))
            }
            Rejection::PodAffinity { term, .. } => {
                (Considerable, Self::PreferPodAffinity { topology_key: term.topology_key.clone() })
            }
            Rejection::PodAntiAffinity { term, .. } => {
                (Modest, Self::PreferPodAntiAffinity { topology_key: term.topology_key.clone() })
            }
            Rejection::ExistingPodAntiAffinity { by, .. } => (Considerable, Self::relaxing(by)),
        };
        Some((fix, effort, size))
    }

    /// The fix for the anti-affinity of a pod that is already there.
    pub(super) fn relaxing(by: &SnapshotPod) -> Self {
        let Workload { kind, name } = by.workload();
        let (kind, name) = if by.workload().is_bare() { ("Pod", &*by.name) } else { (kind, name) };
        Self::RelaxWorkload {
            namespace: by.namespace.clone(),
            kind: kind.into(),
            name: name.into(),
        }
    }

    /// Applies a fix that changes which nodes or pods the filters take into account. Any other fix
    /// leaves the pod as it is.
    pub(super) fn apply(self, pod: &mut Pod) {
        let placement = &mut pod.spec.placement;
        match self {
            Self::RemoveNodeName => pod.spec.node_name.clear(),
            Self::Tolerate(Taint { key, value, effect }) => {
                placement.tolerations.push(Toleration { key, value, effect, ..Default::default() });
            }
            // To this pod, a repaired node is the same as one whose taint it tolerates.
            Self::RepairNode(key) => {
                let operator = TolerationOperator::Exists;
                placement.tolerations.push(Toleration { key, operator, ..Default::default() });
            }
            Self::ScheduleAnyway { topology_key } => {
                placement.topology_spread_constraints.retain(|one| one.topology_key != topology_key)
            }
            Self::SpreadEachRevision => (placement.topology_spread_constraints.iter_mut())
                .for_each(|constraint| constraint.match_label_keys.push(DEPLOYMENT_HASH.into())),
            Self::PreferPodAffinity { topology_key: key } => drop_pod_affinity(placement, &key),
            Self::StartPod(term) => drop_pod_affinity(placement, &term.topology_key),
            Self::SetNodeSelector { key, to: Some(to), .. } => {
                placement.node_selector.insert(key, to)
            }
            Self::SetNodeSelector { key, .. } => {
                placement.node_selector.retain(|own, _| *own != key)
            }
            Self::RemoveRequirements(all) => drop_requirements(placement, |own| all.contains(own)),
            Self::RemoveNodeAffinity => placement.set_terms(None),
            Self::HonorTaints => (placement.topology_spread_constraints.iter_mut())
                .for_each(|constraint| constraint.node_taints_policy = InclusionPolicy::Honor),
            _ => {}
        }
    }
}

fn drop_pod_affinity(placement: &mut Placement, topology_key: &str) {
    let rules = placement.affinity.iter_mut().flat_map(|affinity| &mut affinity.pod_affinity);
    rules.for_each(|rules| rules.required.retain(|term| term.topology_key != topology_key));
}

/// Whether starting a pod that the term selects is all that it takes, and gets in no filter's way.
fn can_start_pod(term: &PodAffinityTerm, node: &NodeInfo, candidate: &Candidate) -> bool {
    let placement = &candidate.pod.spec.placement;
    let slots = node.node.allocatable.get("pods").map_or(0, |slots| slots.units());
    term.label_selector.is_some()
        && term.match_label_keys.len() + term.mismatch_label_keys.len() == 0
        && node.labels.contains_key(&term.topology_key)
        && placement.pod_affinity().is_some_and(|rules| rules.required.len() == 1)
        && placement.pod_anti_affinity().is_none_or(|rules| rules.required.is_empty())
        && placement.topology_spread_constraints.is_empty()
        && candidate.pods_on(node).count() as i64 + 2 <= slots
}

/// What these pods request of a resource together.
fn total<'p>(pods: impl Iterator<Item = &'p SnapshotPod>, resource: &str) -> Quantity {
    pods.filter_map(|pod| pod.requests.get(resource)).fold(Quantity(0), |sum, &one| sum.plus(one))
}
