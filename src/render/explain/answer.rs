//! The answer in one sentence.

use super::sentences::{node_reasons, not_modelled, policy_names, suffix};
use crate::render::reasons::for_summary;
use crate::render::wording::{count, listed, named, plural};
use crate::report::explain::{ExplainOutcome, Explanation, NodeGroup, NodeStage};
use crate::state::snapshot::SnapshotPod;

pub(super) fn answer(of: &Explanation) -> String {
    use ExplainOutcome::{Fits, FitsNowhere, Gated, NeedsNode, Preempts, Unknown};
    let (admitted, target) = (of.admitted, of.admitted.target);
    let total = admitted.snapshot.nodes.len();
    let share = format!("{} of {}", of.fitting(), count(total, "node"));
    let is_modelled = not_modelled(of).is_empty();
    let proviso =
        if is_modelled { "" } else { ", unless something under \"Not modelled\" stops it" };
    let blockers = listed(&of.blockers, 3);
    let rest = if let Some(refusal) = &admitted.own_refusal {
        format!("is refused: {}", refusal.to_string().trim_end_matches('.'))
    } else if let Some(node) = target.node().filter(|_| of.outcome == FitsNowhere) {
        format!("is on node {node}, but cannot start: {blockers}")
    } else if let Some(node) = target.node() {
        let verb =
            if target.subject.live.is_some_and(SnapshotPod::is_finished) { "ran" } else { "is" };
        let today =
            match of.trial.verdicts(|name| name == node).next().map(|v| node_reasons(of, &v)) {
                _ if total == 0 => String::new(),
                Some(reasons) if reasons.is_empty() => format!(", and fits {share}"),
                Some(reasons) => {
                    format!(", but would not be scheduled there today: {}", reasons.join("; "))
                }
                None => ", which no longer exists".into(),
            };
        format!("{verb} on node {node}{today}")
    } else if let Some(node) = admitted.held_off_node() {
        let known = admitted.snapshot.state.node(node);
        let policies =
            known.map(|node| admitted.reserving(node, |_| true)).filter(|p| !p.is_empty());
        let reason = policies
            .map_or("was reserved for other pods at the time".into(), |policies| {
                format!("is reserved for other pods by {}", policy_names(&policies))
            });
        format!(
            "stays Pending: its DaemonSet made it for node {node}, and usher keeps it off that node, which {reason}"
        )
    } else {
        match of.outcome {
            Unknown => "cannot be tried on any node, because the nodes could not be read".into(),
            Gated => format!("is not being scheduled: {blockers}"),
            Preempts => format!(
                "fits {share} now, but may get {} by preemption, which evicts pods of lower priority",
                named("node", "one of the nodes", of.preemptible.iter().map(|node| &node.name), 3)
            ),
            NeedsNode => format!(
                "needs a new node, which {} may launch",
                named(
                    "NodePool",
                    "one of the NodePools",
                    of.launching.iter().map(|pool| &pool.name),
                    3
                )
            ),
            Fits if target.subject.live.is_some() => {
                format!("has no node yet, though it fits {share}{proviso}")
            }
            FitsNowhere if !blockers.is_empty() => format!("fits no node: {blockers}"),
            FitsNowhere if total == 0 => "fits no node: the cluster has none".into(),
            FitsNowhere => format!("fits {share}: {}", obstacles(&of.groups, total)),
            _ => format!("fits {share}{proviso}"),
        }
    };
    let no_pool = match of.outcome == FitsNowhere && blockers.is_empty() {
        true if admitted.snapshot.state.node_pools().len() > 0 => {
            ", and no NodePool would launch a node for it"
        }
        _ => "",
    };
    let site = String::from_iter(target.site.iter().map(|site| format!(" ({site})")));
    format!("{} {}/{}{site} {rest}{no_pool}.", target.kind, target.namespace(), target.name)
}

/// What is wrong with the nodes that the pod selects or, if it selects none, with its selection.
fn obstacles(groups: &[NodeGroup], total: usize) -> String {
    let selected = groups.iter().filter(|group| group.stage < NodeStage::Unselected);
    let number: usize = selected.clone().map(|group| group.nodes.len()).sum();
    let subject = match number {
        0 => return unselected(groups),
        _ if number == total => plural(total, "the node is", "they are").into(),
        1 => "the only node that it selects is".into(),
        _ => format!("the {number} nodes that it selects are"),
    };
    let counted =
        NodeGroup::tally(selected).into_iter().map(|(reason, nodes)| match nodes < number {
            true => format!("{} ({})", for_summary(&reason.cause), count(nodes, "node")),
            false => for_summary(&reason.cause),
        });
    format!("{subject} ruled out by {}", listed(counted, 3))
}

/// The rules that no node meets. Each rule may be met by some node, and still none meet them all.
fn unselected(groups: &[NodeGroup]) -> String {
    let total: usize = groups.iter().map(|group| group.nodes.len()).sum();
    let everywhere = NodeGroup::tally(groups).into_iter().filter(|&(_, nodes)| nodes >= total);
    let rules = everywhere
        .map(|(reason, _)| format!("{}{}", for_summary(&reason.cause), suffix(&reason.origin)));
    match listed(rules, 3) {
        rules if rules.is_empty() => {
            "no node matches all of its nodeSelector and node affinity".into()
        }
        rules => format!("no node matches {rules}"),
    }
}
