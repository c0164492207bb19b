//! A plan as one HTML page that loads nothing else.

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::diagram::{diagram, hues};
use super::findings::PlanFinding;
use super::pools::{NamedPool, limit};
use super::rows::{badge, choice, workloads};
use super::{PlanView, change_name};
use crate::placement::Quantity;
use crate::render::style::safe;
use crate::render::wording::{Amount, count, resource};
use crate::report::plan::ResourceGrowth;
use crate::scheduler::ResourceUsage;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("filter.js");

/// How many of a list's entries are shown before it is expanded. Each kind of finding is a list.
const FINDINGS_SHOWN: usize = 3;
const POOLS_SHOWN: usize = 12;
const POLICIES_SHOWN: usize = 6;

impl PlanView<'_> {
    /// The plan as a web page.
    pub fn html(&self) -> String {
        page(self).0
    }
}

fn page(view: &PlanView) -> Markup {
    let (pools, hues) = (view.pools(), hues(view));
    let script_hash = BASE64_STANDARD.encode(digest(&SHA256, SCRIPT.as_bytes()));
    let rules =
        format!("default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'");
    let findings = Vec::from_iter((1..).zip(&view.findings));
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
                @if !findings.is_empty() {
                    section #trouble {
                        h2 { "Needs attention" }
                        .findings {
                            @for kind in findings.chunk_by(|(_, a), (_, b)| a.kind == b.kind) {
                                (folded("kind", kind, FINDINGS_SHOWN, "finding", |&(number, one)| finding(number, one)))
                            }
                        }
                    }
                }
                (diagram(view, &hues))
                @if !pools.is_empty() {
                    section #pools {
                        h2 {
                            "Node pools"
                            span.legend { @for part in ["staying", "arriving", "leaving"] { i class=(part) {} (part) } }
                        }
                        (folded("pools", &pools, POOLS_SHOWN, "pool", |one| pool(view, one, hues.get(&one.index))))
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
    let rare = [
        (summary.pods_starting, "changed", "pods start"),
        (summary.stuck_rollouts, "bad", "rollouts stick"),
    ];
    let figures = figures.chain(rare.into_iter().filter(|&(number, ..)| number > 0));
    html! {
        header {
            .bar {
                b.brand { "usher plan" }
                @for policy in plan.policies.iter().take(POLICIES_SHOWN) {
                    span.chip { (safe(policy.id)) small { (change_name(policy.change)) } }
                }
                @if plan.policies.len() > POLICIES_SHOWN { span.chip { (plan.policies.len() - POLICIES_SHOWN) " more" } }
                (choice("theme", &[("auto", "Auto"), ("light", "Light"), ("dark", "Dark")], "auto"))
            }
            h1 { (lead) @if let Some(detail) = detail { " " span { (detail) } } }
            .figures {
                @for (number, tone, what) in figures {
                    div class=(if number == 0 { "none" } else { tone }) { b { (number) } (what) }
                }
            }
        }
    }
}

fn folded<T>(
    class: &str,
    items: &[T],
    shown: usize,
    noun: &str,
    each: impl Fn(&T) -> Markup,
) -> Markup {
    let (first, rest) = items.split_at_checked(shown).unwrap_or((items, &[]));
    html! {
        div class=(class) { @for item in first { (each(item)) } }
        @if !rest.is_empty() {
            details {
                summary { (count(rest.len(), &format!("more {noun}"))) }
                div class=(class) { @for item in rest { (each(item)) } }
            }
        }
    }
}

fn finding(number: usize, one: &PlanFinding) -> Markup {
    html! {
        article id={ "finding-" (number) } {
            div { (badge(one.kind)) }
            div {
                b { (safe(one.subject())) }
                small { "Finding " (number) ", " (count(one.pods(), "pod")) }
            }
            div {
                p { (safe(&one.cause)) }
                @if let Some(names) = one.names() {
                    small { (safe(names)) " " button data-list=(number) { "List them" } }
                }
            }
        }
    }
}

fn pool(view: &PlanView, named: &NamedPool, hue: Option<&String>) -> Markup {
    let NamedPool { index, name, pool } = *named;
    let shortages = Vec::from_iter(view.shortages(index, false).chain(view.shortages(index, true)));
    html! {
        article.(String::from_iter(hue.cloned())).short[!shortages.is_empty()] {
            h3 { (safe(name)) }
            p.taints {
                (count(pool.nodes.len(), "node")) ", "
                @for taint in &pool.taints { code { (safe(taint)) } " " }
                @if pool.taints.is_empty() { "no taints" }
            }
            @if !pool.nodes.is_empty() { @for load in &pool.resources { (free_room(load)) } }
            @if let Some(growth) = &pool.growth {
                h4 { "New nodes for " (count(growth.pods, "pod")) }
                @for one in &growth.resources { (room_in_limit(one)) }
            }
            @for shortage in shortages { p.bad { (safe(shortage)) } }
        }
    }
}

fn free_room(load: &ResourceUsage) -> Markup {
    let amount = |quantity: Quantity| Amount(&load.name, quantity);
    let text = html! {
        @if load.arriving.millis() > 0 { b { "+" (amount(load.arriving)) } " of " }
        (amount(load.room)) " free"
    };
    let parts = [load.staying, load.arriving, load.leaving];
    meter(&load.name, text, load.arriving > load.room, Some((parts, load.allocatable)))
}

fn room_in_limit(growth: &ResourceGrowth) -> Markup {
    let text = html! { b { "+" (Amount(growth.name, growth.adds)) } " (" (limit(growth)) ")" };
    let is_over = growth.limit.is_some_and(|(used, limit)| used.plus(growth.adds) > limit);
    let bar = growth.limit.map(|(used, limit)| ([used, growth.adds, Quantity(0)], limit));
    meter(growth.name, text, is_over, bar)
}

/// `bar` has what stays, arrives and leaves, and then all that there is room for.
fn meter(
    name: &str,
    text: Markup,
    is_over: bool,
    bar: Option<([Quantity; 3], Quantity)>,
) -> Markup {
    html! {
        .meter.over[is_over] {
            span { (safe(resource(name))) }
            span { (text) }
            @if let Some((parts @ [staying, arriving, _], capacity)) = bar {
                @let whole = capacity.max(staying.plus(arriving)).millis().max(1) as f64;
                div {
                    @for (class, part) in ["staying", "arriving", "leaving"].into_iter().zip(parts) {
                        i class=(class) style=(format!("width:{:.1}%", 100.0 * part.millis() as f64 / whole)) {}
                    }
                }
            }
        }
    }
}
