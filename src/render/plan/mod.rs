//! A plan as a table, JSON, Markdown and HTML. This file has the sentences that they share.

mod diagram;
mod html;
mod json;
mod markdown;
mod table;
mod workload;

use std::collections::BTreeMap;

use super::survey::Limitations;
use super::wording::{Amount, count, listed, plural, policies, within};
use crate::placement::{Effect, Taint};
use crate::report::plan::{Plan, PlanOutcome, PlanSummary, PodMove, PoolPlan, WorkloadPlan};
use crate::scheduler::ResourceUsage;

const NAMES_SHOWN: usize = 6;
/// Explains the figures of [`figures`].
const POOL_LEGEND: &str = "Each pair is what the arriving pods request / what is free in the pool.";

/// A plan, with all else that is needed to word it.
pub struct PlanView<'a> {
    plan: &'a Plan<'a>,
    limitations: &'a Limitations<'a>,
    /// The name of each of the plan's pools.
    pool_names: Vec<String>,
}

impl<'a> PlanView<'a> {
    /// Gives the pools their names.
    pub fn new(plan: &'a Plan<'a>, limitations: &'a Limitations<'a>) -> Self {
        Self { plan, limitations, pool_names: pool_names(&plan.pools) }
    }

    /// What the reader should know before relying on the plan.
    pub fn warnings(&self) -> Vec<String> {
        let counted = |which: fn(&WorkloadPlan) -> bool, what: &str| {
            let n = self.plan.workloads.iter().filter(|one| which(one)).count();
            (n > 0).then(|| format!("{} {} {what}", count(n, "workload"), plural(n, "is", "are")))
        };
        let has_no_template = |WorkloadPlan { workload, outcome, .. }: &WorkloadPlan| {
            workload.controller.is_none()
                && !workload.is_bare_pod()
                && *outcome != PlanOutcome::Unchanged
        };
        let own = [
            counted(
                has_no_template,
                "judged by a running pod, because usher found no pod template",
            ),
            counted(
                |one| one.refused_today.is_some() && one.outcome == PlanOutcome::Unchanged,
                "refused by today's policies, and would still be refused",
            ),
            counted(
                |one| one.misplaced_today,
                "misplaced or without a node already, so some of the pods shown would move or stay \
                 Pending even without this change",
            ),
        ];
        let general = self.limitations.warnings.iter().cloned();
        self.unmatched().into_iter().chain(general).chain(own.into_iter().flatten()).collect()
    }

    /// A typo in a policy's `match` would otherwise pass for a harmless change.
    fn unmatched(&self) -> Option<String> {
        let idle = self.plan.policies.iter().filter(|policy| policy.matches == 0);
        let names: Vec<_> = idle.map(|policy| policy.id).collect();
        (self.limitations.is_complete() && !names.is_empty()).then(|| {
            let (verb, scope) =
                (plural(names.len(), "matches", "match"), within(self.limitations.namespace));
            format!("{} {verb} no workload{scope}", policies(&names, NAMES_SHOWN))
        })
    }

    /// The whole plan in one sentence.
    fn headline(&self) -> String {
        let (lead, detail) = self.headline_parts();
        detail.into_iter().fold(lead, |lead, detail| format!("{lead} {detail}"))
    }

    /// The headline's two lines on a page. An incomplete plan says so first, and never says that all is well.
    fn headline_parts(&self) -> (String, Option<String>) {
        let PlanSummary { workloads, unchanged, .. } = self.plan.summary;
        let (affected, all) = (workloads - unchanged, count(workloads, "workload"));
        let some = format!("{affected} of {all} would be affected");
        let incomplete = || "This plan is incomplete:".to_owned();
        match (self.limitations.is_complete(), affected, self.effects()) {
            (false, 0, _) => (incomplete(), Some("it cannot tell what would change.".to_owned())),
            (false, _, None) => (incomplete(), Some(format!("as far as it can tell, {some}."))),
            (false, _, Some(effects)) => {
                (incomplete(), Some(format!("as far as it can tell, {some}: {effects}.")))
            }
            (true, 0, _) if workloads == 0 => {
                let scope = within(self.limitations.namespace);
                (format!("There is no workload to plan for{scope}."), None)
            }
            (true, 0, _) => (format!("None of {all} would change."), None),
            (true, _, None) => (format!("{some}, and no pod would have to move."), None),
            (true, _, Some(effects)) => (format!("{some}:"), Some(format!("{effects}."))),
        }
    }

    fn effects(&self) -> Option<String> {
        let s = &self.plan.summary;
        let workloads = |n, what| (n > 0).then(|| format!("{n} would {what}"));
        let pods = |n, what| (n > 0).then(|| format!("{} would {what}", count(n, "pod")));
        let parts = [
            workloads(s.refused, "be refused"),
            workloads(s.fits_nowhere, "fit nowhere"),
            pods(s.pods_moving, "move"),
            pods(s.pods_starting, "start"),
            pods(s.pods_pending, "find no node"),
        ];
        Some(listed(parts.into_iter().flatten(), usize::MAX)).filter(|list| !list.is_empty())
    }

    fn pool_name(&self, pool: Option<usize>) -> Option<&str> {
        self.pool_names.get(pool?).map(String::as_str)
    }

    /// The workloads that need attention.
    fn troubles(&self) -> impl Iterator<Item = &WorkloadPlan<'a>> {
        self.plan.workloads.iter().filter(|one| one.needs_attention())
    }

    /// The workloads whose pods would change.
    fn affected(&self) -> impl Iterator<Item = &WorkloadPlan<'a>> {
        self.plan.workloads.iter().filter(|one| one.outcome != PlanOutcome::Unchanged)
    }

    /// Each pool with its name.
    fn pools(&self) -> impl Iterator<Item = (&str, &PoolPlan<'a>)> {
        self.pool_names.iter().map(String::as_str).zip(&self.plan.pools)
    }

    /// The pools that pods would arrive in.
    fn target_pools(&self) -> impl Iterator<Item = (&str, &PoolPlan<'a>)> {
        self.pools().filter(|(_, pool)| pool.traffic().0 > 0)
    }

    /// The pools that a workload's pods would start in, as in `3 to spot and 1 starting in gpu`.
    fn destinations(&self, workload: &WorkloadPlan) -> String {
        let mut totals = BTreeMap::<(bool, &str), usize>::new();
        for &PodMove { from, to, pods } in &workload.moves {
            if let Some(pool) = self.pool_name(to) {
                *totals.entry((from.is_none(), pool)).or_default() += pods;
            }
        }
        let parts = totals.iter().map(|(&(starts, pool), pods)| {
            format!("{pods} {} {pool}", if starts { "starting in" } else { "to" })
        });
        listed(parts, 3)
    }
}

/// Uses the provider's name for a pool, and its labels and taints where that is absent or shared.
fn pool_names(pools: &[PoolPlan]) -> Vec<String> {
    let mut namesakes = BTreeMap::<Option<&str>, usize>::new();
    pools.iter().for_each(|pool| *namesakes.entry(pool.provider_name).or_default() += 1);
    let name = |pool: &PoolPlan| match (pool.provider_name, labels_and_taints(pool)) {
        (Some(name), marks) if marks.is_empty() || namesakes.get(&Some(name)) == Some(&1) => {
            name.to_owned()
        }
        (Some(name), marks) => format!("{name} ({marks})"),
        (None, marks) if !marks.is_empty() => marks,
        (None, _) if pools.len() == 1 => "all nodes".to_owned(),
        (None, _) => "other nodes".to_owned(),
    };
    pools.iter().map(name).collect()
}

/// A lone NoSchedule taint that repeats a label is shortened to `(tainted)`.
fn labels_and_taints(pool: &PoolPlan) -> String {
    let repeats_label = |taint: &&&Taint| {
        pool.taints.len() == 1
            && taint.effect == Effect::NoSchedule
            && pool.labels.get(&taint.key) == Some(&taint.value)
    };
    let labels = pool.labels.iter().map(|(key, value)| {
        let is_tainted = pool.taints.iter().filter(repeats_label).any(|taint| taint.key == *key);
        format!("{key}={value}{}", if is_tainted { " (tainted)" } else { "" })
    });
    let taints = pool.taints.iter().filter(|taint| !repeats_label(taint));
    Vec::from_iter(labels.chain(taints.map(ToString::to_string))).join(", ")
}

/// A pool's cells in a table: pods, CPU, memory, and one for everything else.
fn figures(pool: &PoolPlan) -> Vec<String> {
    let figure = |load: &ResourceUsage| {
        format!("{} / {}", Amount(&load.name, load.arriving), Amount(&load.name, load.room))
    };
    let others =
        pool.resources.iter().skip(3).map(|load| format!("{} {}", figure(load), load.name));
    let pending = (pool.pending > 0).then(|| format!("no node for {}", count(pool.pending, "pod")));
    let rest = others.chain(pending).collect::<Vec<_>>().join("; ");
    pool.resources.iter().take(3).map(figure).chain([rest]).collect()
}
