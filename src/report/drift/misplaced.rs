//! Whether each of a workload's pods is on a node where today's policies would let it be.

use crate::engine::{
    Context, Decision, Demand, NodeConstraints, Outcome, Refusal, Route, Undecidable, decide,
    held_off_node,
};
use crate::placement::{Effect, Placement, Pod, Taint};
use crate::policy::{Policy, PolicySet, Reserved};
use crate::report::authored::annotated;
use crate::report::next_pod::as_replica;
use crate::report::{ClusterWorkload, ReportPod};
use crate::state::snapshot::SnapshotPod;
use crate::state::{Node, State};

/// A pod that is on the wrong node, or was made for one.
pub struct MisplacedPod<'a> {
    pub pod: &'a SnapshotPod,
    pub node: &'a str,
    pub cause: Misplacement<'a>,
}

/// Why a node is the wrong one for a pod.
#[derive(PartialEq)]
pub enum Misplacement<'a> {
    /// The policy reserves the node for other pods.
    Reserved { policy: &'a Policy, nodes: &'a Reserved },
    /// The node does not meet what a policy asks for the pod.
    OffPool(Demand<'a>),
    /// The named policy let the pod onto a node with this taint, and no longer applies to it.
    NoLongerTolerated { policy: &'a str, taint: &'a Taint },
    /// The pod's DaemonSet made it for a reserved node, and usher keeps it Pending.
    HeldOff,
}

/// The misplaced pods of a workload. `decision` is the decision on its `next` pod.
pub(in crate::report) fn find<'a>(
    state: &'a State,
    set: &'a PolicySet,
    workload: &ClusterWorkload<'a>,
    next: &ReportPod,
    decision: &Decision<'a>,
) -> Result<Vec<MisplacedPod<'a>>, Undecidable> {
    let cx = Context::new(workload.namespace, state);
    let mut found = Vec::new();
    let (mut whole, mut before) = (Pod::default(), None);
    for &pod in &workload.pods {
        let Some(node) = state.node(&pod.node_name) else {
            if workload.is_daemon_set() && pod.node_name.is_empty() {
                let node = held_off_node(&pod.to_pod()).and_then(|name| state.node(name));
                let cause = Misplacement::HeldOff;
                found.extend(node.map(|node| MisplacedPod { pod, node: &node.name, cause }));
            }
            continue;
        };
        pod.rewrite(&mut whole, before.replace(pod));
        let replica = as_replica(next.pod(), pod);
        let own =
            replica.as_ref().map(|replica| decide(set, replica, &next.context())).transpose()?;
        let (next, decision) = replica.as_ref().zip(own.as_ref()).unwrap_or((next.pod(), decision));
        let cause = refused_on(node, decide(set, &whole, &cx)?.outcome)
            .or_else(|| unmet_default(workload, pod, node, next, decision))
            .or_else(|| withdrawn_toleration(&cx, set, pod, node, next, decision));
        found.extend(cause.map(|cause| MisplacedPod { pod, node: &node.name, cause }));
    }
    Ok(found)
}

/// Reads what the webhook would say to the pod if it named its node in `nodeName`.
fn refused_on<'a>(node: &Node, outcome: Outcome<'a>) -> Option<Misplacement<'a>> {
    let is_unmet = |Demand { needs, .. }: &Demand| {
        !needs.selector.all_in(&node.labels)
            || needs.required.as_ref().is_some_and(|terms| !terms.matches(&node.name, &node.labels))
    };
    let Outcome::Refused(refusal) = outcome else { return None };
    match refusal {
        Refusal::Reserved { policy, nodes, route: Route::NodeName(_), .. } => {
            Some(Misplacement::Reserved { policy, nodes })
        }
        Refusal::WrongNode { demand, .. } => Some(Misplacement::OffPool(demand)),
        Refusal::Conflict { demands, .. } => {
            demands.into_iter().find(is_unmet).map(Misplacement::OffPool)
        }
        _ => None,
    }
}

/// Finds a policy that the node fails and that the next pod would get, although it does not refuse
/// this pod. That is mostly one with `onConflict: Skip`.
fn unmet_default<'a>(
    workload: &ClusterWorkload,
    pod: &SnapshotPod,
    node: &Node,
    next: &Pod,
    decision: &Decision<'a>,
) -> Option<Misplacement<'a>> {
    let selects = |placement: &Placement| placement.selects(&node.name, &node.labels);
    if selects(decision.placement(next)?) || !selects(&next.spec.placement) {
        return None;
    }
    let step = decision.steps.iter().find(|step| step.applies() && !selects(&step.inject))?;
    // A default gives way to a pod that is created with a `nodeName`. Its template shows that it was
    // not, and so do its managed fields, and the policy's name in its annotation.
    let was_scheduled = workload.controller.is_some()
        || workload.has_rollouts()
        || (pod.was_created_unbound && !workload.is_bare_pod())
        || annotated(&pod.annotations).any(|name| name == step.policy.name());
    let demand = || Demand { policy: step.policy, needs: NodeConstraints::of(&step.inject) };
    was_scheduled.then(|| Misplacement::OffPool(demand()))
}

/// Finds a taint of the node that the pod tolerates only because of a policy that no longer applies.
fn withdrawn_toleration<'a>(
    cx: &Context,
    set: &PolicySet,
    pod: &'a SnapshotPod,
    node: &'a Node,
    next: &Pod,
    decision: &Decision,
) -> Option<Misplacement<'a>> {
    let placed = decision.placement(next)?;
    let tolerates =
        |by: &Placement, taint: &Taint| by.tolerations.iter().any(|t| t.tolerates(taint));
    let is_withdrawn = |taint: &&Taint| {
        // Only NoExecute stops a pod that names its node.
        let bars = taint.effect == Effect::NoExecute
            || (taint.effect == Effect::NoSchedule && next.spec.node_name.is_empty());
        // The API server may tolerate a taint that is named after a requested resource.
        bars && tolerates(&pod.spec.placement, taint)
            && !tolerates(placed, taint)
            && !pod.requests.contains_key(&taint.key)
    };
    let taint = node.taints.iter().find(is_withdrawn)?;
    let applies =
        |name: &str| decision.steps.iter().any(|step| step.applies() && step.policy.name() == name);
    // A policy with `selectsNodeLabels` may have stopped applying only because another one did.
    let subject = cx.subject(set, next);
    let selecting = Vec::from_iter(set.selecting_candidates(&subject, &pod.spec.placement));
    let follows_others = |name: &&str| selecting.iter().any(|policy| policy.name() == *name);
    let withdrawn = annotated(&pod.annotations).filter(|name| !applies(name));
    let policy = withdrawn.min_by_key(follows_others)?;
    Some(Misplacement::NoLongerTolerated { policy, taint })
}
