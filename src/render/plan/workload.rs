//! The words for one workload in a plan.

use crate::render::wording::{count, listed};
use crate::report::plan::{PlanOutcome, WorkloadPlan};

/// Its outcome, or what needs attention if it is only changed.
pub fn outcome(plan: &WorkloadPlan) -> &'static str {
    match plan.outcome {
        PlanOutcome::Refused => "Refused",
        PlanOutcome::FitsNowhere => "Fits nowhere",
        PlanOutcome::Changed if plan.pending > 0 => "Pods pending",
        PlanOutcome::Changed if !plan.leaves.is_empty() => "Leaves nodes",
        PlanOutcome::Changed => "Changed",
        PlanOutcome::Unchanged => "Unchanged",
    }
}

/// Why it would be refused, or would fit nowhere.
pub fn reason(plan: &WorkloadPlan) -> Option<String> {
    let refusal = plan.refusal.as_ref().map(ToString::to_string);
    refusal.or_else(|| plan.unschedulable.as_ref().map(ToString::to_string))
}

/// Why it needs attention, naming at most `most` of the nodes that it would leave.
pub fn trouble(plan: &WorkloadPlan, most: usize) -> String {
    let pending = (plan.outcome == PlanOutcome::Changed && plan.pending > 0)
        .then(|| format!("{} would find no node to start on", count(plan.pending, "pod")));
    let leaves = (!plan.leaves.is_empty()).then(|| {
        let nodes = count(plan.leaves.len(), "node");
        format!("it would leave {nodes}: {}", listed(&plan.leaves, most))
    });
    Vec::from_iter([reason(plan), pending, leaves].into_iter().flatten()).join("; ")
}

/// How many nodes it could use, with those gained and lost, as in `12 (+4 -8)`.
pub fn nodes(plan: &WorkloadPlan) -> String {
    let Some(nodes) = plan.nodes else { return String::new() };
    let signed = [('+', nodes.gained), ('-', nodes.lost)].into_iter().filter(|&(_, n)| n > 0);
    match signed.map(|(sign, n)| format!("{sign}{n}")).collect::<Vec<_>>().as_slice() {
        [] => nodes.planned.to_string(),
        changes => format!("{} ({})", nodes.planned, changes.join(" ")),
    }
}

/// Each rule that its pods would gain or lose, after its sign, or else why they would move.
pub fn changes<'p>(plan: &'p WorkloadPlan) -> impl Iterator<Item = (char, &'p str)> {
    let admitted = plan.refused_today.is_some() && plan.outcome == PlanOutcome::Changed;
    let keeps_its_rules =
        plan.refused_today.is_none() && plan.added.is_empty() && plan.removed.is_empty();
    let follows =
        keeps_its_rules && matches!(plan.outcome, PlanOutcome::Changed | PlanOutcome::FitsNowhere);
    (admitted.then_some(('+', "admitted (its pods are refused today)")).into_iter())
        .chain(follows.then_some(('~', "must follow the pods that its affinity requires")))
        .chain(plan.added.iter().map(|rule| ('+', rule.as_str())))
        .chain(plan.removed.iter().map(|rule| ('-', rule.as_str())))
}
