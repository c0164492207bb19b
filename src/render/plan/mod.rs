//! A plan as a table, JSON, Markdown and HTML. This file has the sentences that they share.

mod diagram;
mod findings;
mod html;
mod json;
mod markdown;
mod pools;
mod rows;
mod table;
mod workload;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use findings::PlanFinding;

use super::survey::Limitations;
use super::wording::{count, listed, plural, policies, within};
use crate::report::plan::{Plan, PlanOutcome, PlanSummary, PodMove, PolicyChange, WorkloadPlan};

const NAMES_SHOWN: usize = 6;

/// A plan, with all else that is needed to word it.
pub struct PlanView<'a> {
    plan: &'a Plan<'a>,
    limitations: &'a Limitations<'a>,
    /// The name of each of the plan's pools.
    pool_names: Vec<String>,
    findings: Vec<PlanFinding<'a>>,
}

impl<'a> PlanView<'a> {
    /// Gives the pools their names, and groups the workloads that need attention by cause.
    pub fn new(plan: &'a Plan<'a>, limitations: &'a Limitations<'a>) -> Self {
        let pool_names = pools::pool_names(&plan.pools);
        let view = Self { plan, limitations, pool_names, findings: Vec::new() };
        Self { findings: view.find_causes(), ..view }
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
                "refused today, and would still be refused",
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
        let idle = idle.filter(|policy| policy.change != PolicyChange::Deleted);
        let names: Vec<_> = idle.map(|policy| policy.id).collect();
        (self.limitations.is_complete() && !names.is_empty()).then(|| {
            let (verb, scope) =
                (plural(names.len(), "matches", "match"), within(self.limitations.namespace));
            format!("{} {verb} no workload{scope}", policies(&names, NAMES_SHOWN))
        })
    }

    /// The whole plan in a sentence or two.
    fn headline(&self) -> String {
        let (lead, detail) = self.headline_parts();
        detail.into_iter().fold(lead, |lead, detail| format!("{lead} {detail}"))
    }

    /// The headline's two lines on a page. An incomplete plan says so first, and never says that all is well.
    fn headline_parts(&self) -> (String, Option<String>) {
        let (lead, detail) = self.outcome_parts();
        let outside = self.limitations.namespace.map(|_| match self.plan.failing_elsewhere {
            0 => "Other namespaces are not shown.".to_owned(),
            n => format!(
                "Other namespaces are not shown, and {} would fail there.",
                count(n, "workload")
            ),
        });
        (lead, detail.into_iter().chain(outside).reduce(|first, then| format!("{first} {then}")))
    }

    fn outcome_parts(&self) -> (String, Option<String>) {
        let PlanSummary { workloads, unchanged, .. } = self.plan.summary;
        let scope = within(self.limitations.namespace);
        let (affected, all) = (workloads - unchanged, count(workloads, "workload") + &scope);
        let some = format!("{affected} of {all} would be affected");
        let incomplete = || "This plan is incomplete:".to_owned();
        match (self.limitations.is_complete(), affected, self.effects()) {
            (false, 0, _) => {
                (incomplete(), Some(format!("it cannot tell what would change{scope}.")))
            }
            (false, _, None) => (incomplete(), Some(format!("as far as it can tell, {some}."))),
            (false, _, Some(effects)) => {
                (incomplete(), Some(format!("as far as it can tell, {some}: {effects}.")))
            }
            (true, 0, _) if workloads == 0 => {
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
            workloads(s.stuck_rollouts, "stick in a rollout"),
            pods(s.pods_moving, "move"),
            pods(s.pods_starting, "start"),
            pods(s.pods_pending, "find no node"),
        ];
        Some(listed(parts.into_iter().flatten(), usize::MAX)).filter(|list| !list.is_empty())
    }

    /// The workloads whose pods would change.
    fn affected(&self) -> impl Iterator<Item = &WorkloadPlan<'a>> {
        self.plan.workloads.iter().filter(|one| one.outcome != PlanOutcome::Unchanged)
    }

    /// The pools that a workload's pods would start in, as in `3 to spot and 1 starting in gpu`.
    fn destinations(&self, workload: &WorkloadPlan) -> String {
        let totals =
            busiest(workload, |step| Some((step.from.is_none(), self.pool_name(step.to)?)));
        let parts = totals.into_iter().map(|((starts, pool), pods)| {
            format!("{pods} {} {pool}", if starts { "starting in" } else { "to" })
        });
        listed(parts, 3)
    }
}

/// A workload's moving pods, summed by a key, with the largest sum first.
fn busiest<K: Ord>(
    workload: &WorkloadPlan,
    key: impl Fn(&PodMove) -> Option<K>,
) -> Vec<(K, usize)> {
    let mut totals = BTreeMap::<K, usize>::new();
    for step in &workload.moves {
        key(step).into_iter().for_each(|key| *totals.entry(key).or_default() += step.pods);
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|&(_, pods)| Reverse(pods));
    totals
}

/// What a plan does with a policy, in a word.
fn change_name(change: PolicyChange) -> &'static str {
    match change {
        PolicyChange::New => "new",
        PolicyChange::Replaced => "replaced",
        PolicyChange::Enforced => "enforced",
        PolicyChange::Deleted => "deleted",
    }
}
