//! The page's list of workloads, and the controls that narrow it.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::findings::{FindingKind, outcome};
use super::{PlanView, busiest, workload};
use crate::render::style::safe;
use crate::render::wording::listed;
use crate::report::plan::{PlanOutcome, WorkloadPlan};

/// The whole section.
pub fn workloads(view: &PlanView) -> Markup {
    let plan = view.plan;
    let shown = if plan.summary.unchanged == plan.summary.workloads { "all" } else { "affected" };
    let mut namespaces = BTreeMap::<&str, usize>::new();
    plan.workloads
        .iter()
        .for_each(|one| *namespaces.entry(one.workload.namespace).or_default() += 1);
    let mut pools = view.pools();
    pools.sort_by_key(|pool| pool.name);
    let mut findings = foldhash::HashMap::<*const WorkloadPlan, Vec<usize>>::default();
    for (number, finding) in (1..).zip(&view.findings) {
        finding.workloads.iter().for_each(|&one| findings.entry(one).or_default().push(number));
    }
    html! {
        section #workloads {
            h2 {
                "Workloads"
                (choice("show", &[("trouble", "Trouble"), ("affected", "Affected"), ("all", "All")], shown))
            }
            .filters {
                select #namespace aria-label="Namespace" {
                    option value="" { "All namespaces" }
                    @for (name, workloads) in namespaces {
                        option value=(safe(name)) { (safe(name)) " (" (workloads) ")" }
                    }
                }
                select #pool aria-label="Pool that pods leave or go to" {
                    option value="" { "From or to any pool" }
                    @for pool in pools { option value=(pool.index) { (safe(pool.name)) } }
                }
                select #finding aria-label="Finding" {
                    option value="" { "Any finding, or none" }
                    @for (number, finding) in (1..).zip(&view.findings) {
                        option value=(number) { (number) ". " (finding.kind.title()) ": " (safe(finding.subject())) }
                    }
                }
                input #filter type="search" placeholder="Name, pool or policy" aria-label="Search";
            }
            p #count role="status" {}
            .rows role="table" {
                .head role="row" {
                    @for title in ["Outcome", "Workload", "Pods", "Nodes", "Moving", "Change"] {
                        span role="columnheader" { (title) }
                    }
                }
                @for one in &plan.workloads {
                    (row(view, one, findings.get(&std::ptr::from_ref(one)).map_or(&[], Vec::as_slice)))
                }
                p #empty hidden { "No workload matches these filters. " button #clear { "Show all workloads" } }
            }
        }
    }
}

/// Radio buttons, which the style sheet reads.
pub fn choice(name: &str, options: &[(&str, &str)], chosen: &str) -> Markup {
    html! {
        span.choice role="radiogroup" aria-label=(name) {
            @for (id, label) in options {
                label { input type="radio" name=(name) id={ (name) "-" (id) } checked[*id == chosen]; (label) }
            }
        }
    }
}

/// The coloured label of a kind of finding.
pub fn badge(kind: FindingKind) -> Markup {
    html! { span.badge.(if kind.fails() { "bad" } else { "caution" }) { (kind.title()) } }
}

/// `findings` are the numbers of those that the workload is part of.
fn row(view: &PlanView, one: &WorkloadPlan, findings: &[usize]) -> Markup {
    let (workload, is_unchanged) = (one.workload, one.outcome == PlanOutcome::Unchanged);
    let pools =
        BTreeSet::from_iter(one.moves.iter().flat_map(|step| [step.from, step.to]).flatten());
    let sources = busiest(one, |step| view.pool_name(step.from));
    html! {
        .row.calm[findings.is_empty()].unchanged[is_unchanged] role="row"
            data-namespace=(safe(workload.namespace)) data-pool=(numbers(&pools)) data-finding=(numbers(findings)) {
            div role="cell" {
                @match FindingKind::all_of(one).next() {
                    Some(kind) => (badge(kind)),
                    None => span.badge.(if is_unchanged { "none" } else { "changed" }) { (outcome(one)) },
                }
            }
            .name role="cell" { b { (safe(workload.name)) } " " small { (safe(workload.kind)) " in " (safe(workload.namespace)) } }
            div role="cell" data-title="Pods" { (workload.pods.len()) }
            div role="cell" data-title="Nodes" { (workload::nodes(one)) }
            .moving role="cell" {
                (safe(view.destinations(one)))
                @if !sources.is_empty() {
                    " " small { "from " (safe(listed(sources.iter().map(|(pool, _)| pool), 1))) }
                }
            }
            div role="cell" {
                @for (sign, rule) in workload::changes(one) {
                    code.removed[sign == '-'] { (sign) " " (safe(rule)) } " "
                }
                @for (number, finding) in findings.iter().filter_map(|&n| Some((n, view.findings.get(n - 1)?))) {
                    // The finding says the rest, but not this workload's details or every node.
                    @if finding.has_variants || finding.kind == FindingKind::LeavesNodes {
                        p { (safe(view.cause(finding.kind, one, usize::MAX))) }
                    } @else {
                        p { button data-see=(number) { "See finding " (number) } }
                    }
                }
                @if let Some(reason) = one.refused_today.as_ref().filter(|_| findings.is_empty()) {
                    p { "Refused today: " (safe(reason)) }
                }
                @if !one.policies.is_empty() { " " small { "by " (safe(listed(&one.policies, usize::MAX))) } }
            }
        }
    }
}

fn numbers<'n>(all: impl IntoIterator<Item = &'n usize>) -> String {
    Vec::from_iter(all.into_iter().map(usize::to_string)).join(" ")
}
