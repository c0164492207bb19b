//! The sentences that every form of a plan shares.

use crate::report::explain::wording::listed;
use crate::report::plan::{Move, Outcome, Plan, Pool, Summary, WorkloadPlan};
use crate::report::wording::{count, within};
use crate::scheduler::{Amount, ResourceUsage};

const NAMES_SHOWN: usize = 6;

/// The whole plan in one sentence. An incomplete one says so first, and never that all is well.
pub fn headline(plan: &Plan) -> String {
    let Summary { workloads, unchanged, .. } = plan.summary;
    match (plan.complete, workloads - unchanged) {
        (false, 0) => "This plan is incomplete: it cannot tell what would change.".into(),
        (false, _) => format!("This plan is incomplete: as far as it can tell, {}", effects(plan)),
        (true, 0) if workloads == 0 => {
            format!("There is no workload to plan for{}.", within(plan.namespace.as_deref()))
        }
        (true, 0) => format!("None of {} would change.", count(workloads, "workload")),
        (true, _) => effects(plan),
    }
}

fn effects(plan: &Plan) -> String {
    let Summary {
        workloads,
        changed,
        refused,
        fits_nowhere,
        pods_moving,
        pods_starting,
        pods_pending,
        ..
    } = plan.summary;
    let affected = changed + refused + fits_nowhere;
    let parts = [
        (refused, format!("{refused} would be refused")),
        (fits_nowhere, format!("{fits_nowhere} would fit nowhere")),
        (pods_moving, format!("{} would move", count(pods_moving, "pod"))),
        (pods_starting, format!("{} would start", count(pods_starting, "pod"))),
        (pods_pending, format!("{} would find no node", count(pods_pending, "pod"))),
    ];
    let parts: Vec<String> =
        parts.into_iter().filter(|(n, _)| *n > 0).map(|(_, part)| part).collect();
    let detail = match parts.is_empty() {
        true if plan.complete => ", and no pod would have to move".into(),
        true => String::new(),
        false => format!(": {}", listed(&parts, parts.len())),
    };
    format!("{affected} of {} would be affected{detail}.", count(workloads, "workload"))
}

pub fn title(workload: &WorkloadPlan) -> String {
    format!("{}/{}", workload.kind, workload.name)
}

pub fn outcome(workload: &WorkloadPlan) -> &'static str {
    match workload.outcome {
        Outcome::Refused => "Refused",
        Outcome::FitsNowhere => "Fits nowhere",
        Outcome::Changed if workload.pending > 0 => "Pods pending",
        Outcome::Changed if !workload.leaves.is_empty() => "Leaves nodes",
        Outcome::Changed => "Changed",
        Outcome::Unchanged => "Unchanged",
    }
}

/// Why a workload needs attention, with at most `most` of the nodes that it would leave.
pub fn trouble(workload: &WorkloadPlan, most: usize) -> String {
    let pending = (workload.outcome == Outcome::Changed && workload.pending > 0)
        .then(|| format!("{} would find no node to start on", count(workload.pending, "pod")));
    let leaves = (!workload.leaves.is_empty()).then(|| {
        format!(
            "it would leave {}: {}",
            count(workload.leaves.len(), "node"),
            listed(&workload.leaves, most)
        )
    });
    let parts: Vec<String> =
        [workload.reason.clone(), pending, leaves].into_iter().flatten().collect();
    parts.join("; ")
}

pub fn brief_trouble(workload: &WorkloadPlan) -> String {
    trouble(workload, NAMES_SHOWN)
}

/// As `12 (+4 -8)`.
pub fn nodes(workload: &WorkloadPlan) -> String {
    let Some(nodes) = workload.nodes else { return String::new() };
    let signed = [('+', nodes.gained), ('-', nodes.lost)].into_iter().filter(|&(_, n)| n > 0);
    match signed.map(|(sign, n)| format!("{sign}{n}")).collect::<Vec<_>>().as_slice() {
        [] => nodes.planned.to_string(),
        changes => format!("{} ({})", nodes.planned, changes.join(" ")),
    }
}

/// The pools that its pods would start in, as `3 to spot and 1 starting in gpu`.
pub fn destinations(workload: &WorkloadPlan) -> String {
    let mut totals = std::collections::BTreeMap::<(bool, &str), usize>::new();
    for Move { from, to, pods } in &workload.moves {
        to.iter().for_each(|pool| *totals.entry((from.is_none(), pool)).or_default() += pods);
    }
    let parts = totals.iter().map(|(&(starts, pool), pods)| {
        format!("{pods} {} {pool}", if starts { "starting in" } else { "to" })
    });
    listed(&parts.collect::<Vec<_>>(), 3)
}

/// Each rule that its pods would gain or lose, after its sign.
pub fn changes(workload: &WorkloadPlan) -> impl Iterator<Item = (char, &str)> {
    let admitted = workload.refused_today.is_some() && workload.outcome == Outcome::Changed;
    (admitted.then_some(('+', "admission, which it is refused today")).into_iter())
        .chain(workload.added.iter().map(|rule| ('+', rule.as_str())))
        .chain(workload.removed.iter().map(|rule| ('-', rule.as_str())))
}

/// The pools that pods would arrive in.
pub fn targets(plan: &Plan) -> impl Iterator<Item = &Pool> {
    plan.pools.iter().filter(|pool| pool.traffic().0 > 0)
}

/// What arrives against the room, as `12 of 40.5`.
pub fn demand(load: &ResourceUsage) -> String {
    format!("{} of {}", Amount(&load.name, load.arriving), Amount(&load.name, load.room))
}

/// Pods, CPU, memory, and then all else in one.
pub fn demands(pool: &Pool) -> Vec<String> {
    let others =
        pool.resources.iter().skip(3).map(|load| format!("{} {}", demand(load), load.name));
    let pending = (pool.pending > 0).then(|| format!("no node for {}", count(pool.pending, "pod")));
    let rest = others.chain(pending).collect::<Vec<_>>().join("; ");
    pool.resources.iter().take(3).map(demand).chain([rest]).collect()
}

/// What limits the plan's worth.
pub fn notes(plan: &Plan) -> Vec<String> {
    let counted = |which: fn(&&WorkloadPlan) -> bool| plan.workloads.iter().filter(which).count();
    let by_pod =
        counted(|one| one.judged_by_pod && one.kind != "Pod" && one.outcome != Outcome::Unchanged);
    let refused = counted(|one| one.refused_today.is_some() && one.outcome == Outcome::Unchanged);
    let own = [
        (by_pod, "judged by a running pod, for want of a template"),
        (refused, "refused today, and would stay so"),
        (
            counted(|one| one.misplaced_today),
            "misplaced or without a node already, and would move or wait under today's policies too",
        ),
    ];
    let own = own.into_iter().filter(|&(n, _)| n > 0);
    let own = own.map(|(n, what)| {
        format!("{} {} {what}", count(n, "workload"), if n == 1 { "is" } else { "are" })
    });
    unmatched(plan).into_iter().chain(plan.caveats.iter().cloned()).chain(own).collect()
}

/// A typo in a policy's `match` would otherwise pass for a harmless change.
fn unmatched(plan: &Plan) -> Option<String> {
    let idle = plan.policies.iter().filter(|policy| plan.complete && policy.matches == 0);
    let names: Vec<&str> = idle.map(|policy| policy.name.as_str()).collect();
    let (noun, verb) = match names.len() {
        0 => return None,
        1 => ("policy", "matches"),
        _ => ("policies", "match"),
    };
    let (names, scope) = (listed(&names, NAMES_SHOWN), within(plan.namespace.as_deref()));
    Some(format!("{noun} {names} {verb} no workload{scope}"))
}
