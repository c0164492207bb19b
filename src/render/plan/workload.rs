//! The words for one workload in a plan.

use crate::render::reasons::for_group;
use crate::render::wording::listed;
use crate::report::plan::{PlanOutcome, WorkloadPlan};
use crate::scheduler::{Cause, StuckRollout, StuckWhen};

/// Why it would be refused, or would fit nowhere.
pub fn reason(plan: &WorkloadPlan) -> Option<String> {
    let refusal = plan.refusal.as_ref().map(ToString::to_string);
    refusal.or_else(|| {
        let closest = plan.launches.closest.iter().map(|(pool, reasons)| {
            format!(
                ". No NodePool would launch a node for it, and the closest is {pool}: {}",
                listed(reasons, 3)
            )
        });
        Some(format!("{}{}", plan.unschedulable.as_ref()?, String::from_iter(closest)))
    })
}

/// Why its rolling update would stick, and what would let it finish.
pub fn stuck(plan: &WorkloadPlan) -> Option<String> {
    let StuckRollout { when, needs_surge, causes } = plan.stuck.as_ref()?;
    let rollout = match when {
        StuckWhen::AtOnce => "its rollout would stick",
        StuckWhen::Perhaps => "its rollout could stick, and the next one would",
        StuckWhen::NextTime => "its rollout would finish, but the next one would stick",
    };
    let reasons = listed(causes.iter().map(for_group), 3);
    let is_by_affinity = |cause: &Cause| matches!(cause, Cause::PodAffinity { .. });
    let is_by_label =
        |cause: &Cause| matches!(cause, Cause::PodAntiAffinity { .. } | Cause::Skew { .. });
    let remedy = match causes.iter().any(is_by_label) {
        _ if !needs_surge || causes.iter().all(is_by_affinity) => "Stop all of its old pods first",
        true => {
            "Set maxUnavailable to 1, or add a node. To spare later rollouts, give the rule matchLabelKeys: [pod-template-hash]"
        }
        false => "Set maxUnavailable to 1, or make room for one more pod",
    };
    Some(format!(
        "{rollout}, because a new pod has to start while old ones still run, and no node would take it: {reasons}. {remedy}."
    ))
}

/// How many nodes it could use, with those gained and lost, as in `12 (+4 -8)`, and the
/// NodePools that would add some.
pub fn nodes(plan: &WorkloadPlan) -> String {
    let Some(nodes) = plan.nodes else { return String::new() };
    let signed = [('+', nodes.gained), ('-', nodes.lost)].into_iter().filter(|&(_, n)| n > 0);
    let existing = match signed.map(|(sign, n)| format!("{sign}{n}")).collect::<Vec<_>>().as_slice()
    {
        [] => nodes.planned.to_string(),
        changes => format!("{} ({})", nodes.planned, changes.join(" ")),
    };
    match plan.launches.node_pools.as_slice() {
        [] => existing,
        pools => format!("{existing} and new ones of {}", listed(pools, 2)),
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
