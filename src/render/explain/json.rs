//! An explanation for programs. Its keys are documented in `docs/explain.md`.

use serde::Serialize;
use serde_json::{Value, json};

use super::answer::answer;
use super::remedies::changes;
use super::sentences::{group_reasons, node_reasons, not_modelled, notes, policy_reason, rules};
use crate::render::fit_error::scheduler_message;
use crate::report::explain::ExplainOutcome::{FitsNowhere, NeedsNode, Preempts};
use crate::report::explain::{Bearing, Explanation, NodeGroup, NodeVerdict, PolicyVerdict};

/// The nodes are most of the output, so they are not built as JSON values first.
#[derive(Serialize)]
struct ExplanationJson<'a> {
    #[serde(flatten)]
    rest: Value,
    nodes: Vec<NodeJson<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NodeJson<'a> {
    name: &'a str,
    fits: bool,
    reasons: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    discouraged_by: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    preferred_for: Vec<String>,
}

/// One pod's JSON object. If `asked` names any nodes, `nodes` has only those.
pub(super) fn json<'a>(of: &Explanation<'a>, asked: &[String]) -> impl Serialize + use<'a> {
    let (admitted, target) = (of.admitted, of.admitted.target);
    let policy = |PolicyVerdict { policy, bearing, effect }: &PolicyVerdict| {
        let (name, reason) = (policy.to_string(), policy_reason(effect, target.admitted));
        json!({"name": name, "applied": *bearing == Bearing::Applied, "bearing": bearing, "reason": reason})
    };
    let group = |group: &NodeGroup| {
        let (origin, reasons) = (group.origin(), group_reasons(group));
        let (added, reserved) = (strings(origin.added_by), strings(origin.reserved_by));
        json!({"stage": group.stage, "reasons": reasons, "nodes": group.nodes, "addedBy": added, "reservedBy": reserved})
    };
    let remedies = of.remedies.iter().map(|one| {
        without_nulls(
            json!({"changes": changes(of, one), "nodes": one.nodes, "nodePool": one.node_pool}),
        )
    });
    let node_pools = of.node_pools().into_iter().map(|one| {
        json!({"name": one.pool.name, "mayLaunch": one.may_launch(), "reasons": strings(&one.reasons)})
    });
    let preemptible =
        (!of.preemptible.is_empty()).then(|| strings(of.preemptible.iter().map(|node| &node.name)));
    let events = of.events.iter().map(|event| {
        json!({"time": event.time, "source": event.source, "reason": event.reason, "message": event.message})
    });
    let is_unschedulable = matches!(of.outcome, FitsNowhere | NeedsNode | Preempts);
    let rest = without_nulls(json!({
        "kind": target.kind, "namespace": target.namespace(), "name": target.name, "site": target.site,
        "outcome": of.outcome, "answer": answer(of), "node": target.node(),
        "refusal": admitted.own_refusal.as_ref().map(ToString::to_string),
        "schedulerMessage": is_unschedulable.then(|| scheduler_message(of.trial.candidate)),
        "policies": Value::from_iter(of.policies.iter().map(policy)),
        "rules": rules(of),
        "blockers": strings(&of.blockers),
        "groups": Value::from_iter(of.groups.iter().map(group)),
        "nodePools": Value::from_iter(node_pools), "preemptionNodes": preemptible,
        "remedies": Value::from_iter(remedies),
        "notModelled": not_modelled(of), "notes": notes(of), "events": Value::from_iter(events),
    }));
    let node = |verdict: NodeVerdict<'a>| {
        let reasons = node_reasons(of, &verdict);
        let weighted = verdict.preferences.terms.iter();
        NodeJson {
            name: &verdict.node.name,
            fits: reasons.is_empty(),
            reasons,
            discouraged_by: strings(&verdict.preferences.taints),
            preferred_for: weighted
                .map(|t| format!("{} (weight {})", t.preference, t.weight))
                .collect(),
        }
    };
    let wanted = |name: &str| asked.is_empty() || asked.iter().any(|one| one == name);
    ExplanationJson { rest, nodes: of.trial.verdicts(wanted).map(node).collect() }
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    object
}

fn strings(items: impl IntoIterator<Item: ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}
