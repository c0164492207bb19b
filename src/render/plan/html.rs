//! A plan as one HTML page that loads nothing else.

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::diagram::{diagram, hue};
use super::{NAMES_SHOWN, PlanView, workload};
use crate::placement::Quantity;
use crate::render::style::safe;
use crate::render::wording::{Amount, count, listed, resource};
use crate::report::plan::{PlanOutcome, PoolPlan, WorkloadPlan};
use crate::scheduler::ResourceUsage;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("filter.js");

/// How many of a list's entries are shown before it is expanded.
const TROUBLES_SHOWN: usize = 8;
const POOLS_SHOWN: usize = 8;

impl PlanView<'_> {
    /// The plan as a web page.
    pub fn html(&self) -> String {
        page(self).0
    }
}

fn page(view: &PlanView) -> Markup {
    let plan = view.plan;
    let pools: Vec<_> = view.pools().enumerate().collect();
    let script_hash = BASE64_STANDARD.encode(digest(&SHA256, SCRIPT.as_bytes()));
    let rules =
        format!("default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'");
    let troubles: Vec<_> = view.troubles().collect();
    let notes = [view.limitations.errors.clone(), view.warnings()].concat();
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(rules);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "usher plan" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                (header(view))
                @if !notes.is_empty() {
                    ul.notes { @for note in &notes { li { (safe(note)) } } }
                }
                @if !troubles.is_empty() {
                    section #trouble {
                        h2 { "Needs attention" }
                        (folded("troubles", &troubles, TROUBLES_SHOWN, |one| trouble(one)))
                    }
                }
                (diagram(view))
                @if !plan.pools.is_empty() {
                    section #pools {
                        h2 {
                            "Node pools"
                            span.legend { @for part in ["staying", "arriving", "leaving"] { i class=(part) {} (part) } }
                        }
                        (folded("pools", &pools, POOLS_SHOWN, |&(at, (name, one))| pool(name, one, hue(plan, at))))
                    }
                }
                (workloads(view))
                script { (PreEscaped(SCRIPT)) }
            }
        }
    }
}

fn header(view: &PlanView) -> Markup {
    let (plan, summary) = (view.plan, &view.plan.summary);
    let (lead, detail) = view.headline_parts();
    let figures = [
        (summary.refused, "bad", "refused"),
        (summary.fits_nowhere, "bad", "fit nowhere"),
        (summary.changed, "changed", "changed"),
        (summary.unchanged, "", "unchanged"),
        (summary.pods_moving, "changed", "pods move"),
        (summary.pods_pending, "bad", "pods pending"),
    ];
    // In an incomplete plan, a zero may only be what could not be seen.
    let figures =
        figures.into_iter().filter(|&(number, ..)| view.limitations.is_complete() || number > 0);
    let starting =
        (summary.pods_starting > 0).then_some((summary.pods_starting, "changed", "pods start"));
    html! {
        header {
            .bar {
                b.brand { "usher plan" }
                @for policy in plan.policies.iter().take(6) {
                    span.chip { (safe(policy.id)) small { @if policy.replaces { "replaced" } @else { "new" } } }
                }
                @if plan.policies.len() > 6 { span.chip { (plan.policies.len() - 6) " more" } }
                (choice("theme", &[("auto", "Auto"), ("light", "Light"), ("dark", "Dark")], "auto"))
            }
            h1 { (lead) @if let Some(detail) = detail { " " span { (detail) } } }
            .figures {
                @for (number, tone, what) in figures.chain(starting) {
                    div class=(if number == 0 { "none" } else { tone }) { b { (number) } (what) }
                }
            }
        }
    }
}

/// Radio buttons, which the style sheet reads.
fn choice(name: &str, options: &[(&str, &str)], chosen: &str) -> Markup {
    html! {
        span.choice role="radiogroup" aria-label=(name) {
            @for (id, label) in options {
                label { input type="radio" name=(name) id={ (name) "-" (id) } checked[*id == chosen]; (label) }
            }
        }
    }
}

fn folded<T>(class: &str, items: &[T], shown: usize, each: impl Fn(&T) -> Markup) -> Markup {
    let (first, rest) = items.split_at_checked(shown).unwrap_or((items, &[]));
    html! {
        div class=(class) { @for item in first { (each(item)) } }
        @if !rest.is_empty() {
            details {
                summary { (rest.len()) " more" }
                div class=(class) { @for item in rest { (each(item)) } }
            }
        }
    }
}

fn badge(one: &WorkloadPlan) -> Markup {
    let tone = match one.outcome {
        _ if one.fails() => "bad",
        _ if one.needs_attention() => "caution",
        PlanOutcome::Changed => "changed",
        _ => "none",
    };
    html! { span class={ "badge " (tone) } { (workload::outcome(one)) } }
}

fn name(WorkloadPlan { workload, .. }: &WorkloadPlan) -> Markup {
    html! {
        span.name { b { (safe(workload.name)) } " " small { (safe(workload.kind)) " in " (safe(workload.namespace)) } }
    }
}

fn trouble(one: &WorkloadPlan) -> Markup {
    html! {
        article { (badge(one)) (name(one)) p { (safe(workload::trouble(one, NAMES_SHOWN))) } }
    }
}

fn pool(name: &str, pool: &PoolPlan, hue: String) -> Markup {
    html! {
        article.(hue).short[pool.pending > 0] {
            h3 { (safe(name)) small { (count(pool.nodes.len(), "node")) } }
            p.taints {
                @for taint in &pool.taints { code { (safe(taint)) } " " }
                @if pool.taints.is_empty() { "no taints" }
            }
            @for load in &pool.resources { (meter(load)) }
            @if pool.pending > 0 { p.bad { "No node for " (count(pool.pending, "pod")) } }
        }
    }
}

fn meter(load: &ResourceUsage) -> Markup {
    let amount = |quantity: Quantity| Amount(&load.name, quantity);
    let used = load.staying.plus(load.arriving);
    let whole = load.allocatable.max(used).millis().max(1) as f64;
    let width = |part: Quantity| format!("width:{:.1}%", 100.0 * part.millis() as f64 / whole);
    html! {
        .meter.over[load.arriving > load.room] {
            span { (safe(resource(&load.name))) }
            span {
                @if load.arriving.millis() > 0 { b { "+" (amount(load.arriving)) } " of " }
                (amount(load.room)) " free"
            }
            div {
                i.staying style=(width(load.staying)) {}
                i.arriving style=(width(load.arriving)) {}
                i.leaving style=(width(load.leaving)) {}
            }
        }
    }
}

fn workloads(view: &PlanView) -> Markup {
    let plan = view.plan;
    let shown = if plan.summary.unchanged == plan.summary.workloads { "all" } else { "affected" };
    html! {
        section #workloads {
            h2 {
                "Workloads"
                input #filter type="search" placeholder="Filter by name, pool or policy" aria-label="Filter";
                (choice("show", &[("trouble", "Trouble"), ("affected", "Affected"), ("all", "All")], shown))
            }
            .rows role="table" {
                .head role="row" {
                    @for title in ["Outcome", "Workload", "Pods", "Nodes", "Moving", "Change"] {
                        span role="columnheader" { (title) }
                    }
                }
                @for one in &plan.workloads { (row(view, one)) }
            }
        }
    }
}

fn row(view: &PlanView, one: &WorkloadPlan) -> Markup {
    html! {
        .row.calm[!one.needs_attention()].unchanged[one.outcome == PlanOutcome::Unchanged] role="row" {
            div role="cell" { (badge(one)) }
            div role="cell" { (name(one)) }
            div role="cell" { (one.workload.pods.len()) }
            div role="cell" { (workload::nodes(one)) }
            div role="cell" { (safe(view.destinations(one))) }
            div role="cell" {
                @for (sign, rule) in workload::changes(one) {
                    code.removed[sign == '-'] { (sign) " " (safe(rule)) }
                }
                @if one.needs_attention() { p { (safe(workload::trouble(one, usize::MAX))) } }
                @else if let Some(reason) = &one.refused_today { p { "Refused today: " (safe(reason)) } }
                @if !one.policies.is_empty() { small { "by " (safe(listed(&one.policies, usize::MAX))) } }
            }
        }
    }
}
