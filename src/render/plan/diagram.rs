//! Draws pods flowing from today's pools, through their workloads, to where they would be.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};

use super::PlanView;
use crate::render::style::safe;
use crate::render::wording::count;
use crate::report::plan::{Plan, PlanOutcome, WorkloadPlan};

const WIDTH: f64 = 1120.0;
/// Where the three columns of bars stand.
const COLUMNS: [f64; 3] = [190.0, 470.0, 920.0];
const BAR: f64 = 10.0;
/// The height that all the pods make together, unless each would then be thicker than `THICKEST`.
const ALL_PODS: f64 = 190.0;
const THICKEST: f64 = 14.0;
/// The least room for a bar and its label.
const SLOT: f64 = 18.0;
const GAP: f64 = 8.0;
const TOP: f64 = 30.0;
const MOST_WORKLOADS: usize = 14;
const MOST_POOLS: usize = 8;
/// How many pool colours the style sheet has.
const HUES: usize = 5;
const LABEL_LENGTH: usize = 44;

/// What a bar stands for. Bars are drawn in this order, so failures are at the top.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Station {
    Refused,
    NoNode,
    /// By its index in the plan.
    Pool(usize),
    /// By its position among the workloads that move.
    Workload(usize),
    OtherPools,
    OtherWorkloads,
}

/// Pods by the bars that they pass, from left to right.
type Flows = BTreeMap<[Station; 3], usize>;

/// The diagram, or nothing if no pod moves.
pub fn diagram(view: &PlanView) -> Markup {
    let plan = view.plan;
    let mut moving: Vec<&WorkloadPlan> =
        plan.workloads.iter().filter(|one| !one.moves.is_empty()).collect();
    if moving.is_empty() {
        return html! {};
    }
    let size = |one: &WorkloadPlan| one.moves.iter().map(|step| step.pods).sum::<usize>();
    moving.sort_by_cached_key(|one| (one.outcome, !one.fails(), Reverse(size(one))));
    let flows = flows(&moving);
    let scale = (ALL_PODS / flows.values().sum::<usize>() as f64).min(THICKEST);
    let mut columns = [0, 1, 2].map(|at| Column::new(&flows, at, scale));
    let height = columns.iter().map(|column| column.height).fold(0.0, f64::max);
    columns.iter_mut().for_each(|column| column.lower(TOP + (height - column.height) / 2.0));

    let mut ribbons = Vec::new();
    let mut by_workload: Vec<_> = flows.iter().collect();
    by_workload.sort_by_key(|([from, through, to], _)| (through, to, from));
    for (stations, &pods) in by_workload {
        let thickness = pods as f64 * scale;
        let mut heights = [0.0; 3];
        for ((column, station), y) in columns.iter_mut().zip(stations).zip(&mut heights) {
            *y = column.pass(station, thickness);
        }
        let [from, through, to] = stations.map(|station| label(station, view, &moving));
        let title = format!("{through}: {}, from {from} to {to}", count(pods, "pod"));
        ribbons.push(html! {
            path class=(tone(stations[2], plan)) d=(curve(heights)) stroke-width=(format!("{:.1}", thickness.max(1.0))) {
                title { (safe(title)) }
            }
        });
    }
    html! {
        section #moves {
            h2 { "Where pods go" }
            svg viewBox=(format!("0 0 {WIDTH} {:.0}", TOP + height + GAP)) role="img" aria-label="Pods moving between node pools" {
                @for ribbon in ribbons { (ribbon) }
                @for ((column, x), title) in columns.iter().zip(COLUMNS).zip(["Today", "Workload", "Afterwards"]) {
                    (column.draw(x, title, view, &moving))
                }
            }
        }
    }
}

fn flows(moving: &[&WorkloadPlan]) -> Flows {
    let mut flows = Flows::new();
    for (rank, workload) in moving.iter().enumerate() {
        let through =
            if rank < MOST_WORKLOADS { Station::Workload(rank) } else { Station::OtherWorkloads };
        let is_refused = workload.outcome == PlanOutcome::Refused;
        let stranded = if is_refused { Station::Refused } else { Station::NoNode };
        for step in &workload.moves {
            let from = step.from.map_or(Station::NoNode, Station::Pool);
            let to = step.to.map_or(stranded, Station::Pool);
            *flows.entry([from, through, to]).or_default() += step.pods;
        }
    }
    let [sources, targets] = [0, 2].map(|at| {
        let mut pools: Vec<_> = totals(&flows, at).into_iter().collect();
        pools.sort_by_key(|&(_, pods)| Reverse(pods));
        pools.into_iter().take(MOST_POOLS).map(|(station, _)| station).collect::<Vec<_>>()
    });
    let kept = |station, busiest: &[Station]| match station {
        Station::Pool(_) if !busiest.contains(&station) => Station::OtherPools,
        _ => station,
    };
    let mut fewer = Flows::new();
    for ([from, through, to], pods) in flows {
        *fewer.entry([kept(from, &sources), through, kept(to, &targets)]).or_default() += pods;
    }
    fewer
}

fn totals(flows: &Flows, column: usize) -> BTreeMap<Station, usize> {
    let mut totals = BTreeMap::new();
    for (stations, pods) in flows {
        stations.get(column).into_iter().for_each(|&at| *totals.entry(at).or_default() += pods);
    }
    totals
}

/// The class that gives a pool its colour, if it is one of the busiest.
pub fn hue(plan: &Plan, pool: usize) -> String {
    let has_arrivals = plan.pools.get(pool).is_some_and(|pool| pool.traffic().0 > 0);
    if pool < HUES && has_arrivals { format!("hue{pool}") } else { String::new() }
}

fn tone(station: Station, plan: &Plan) -> String {
    match station {
        Station::Refused | Station::NoNode => "bad".to_owned(),
        Station::Pool(pool) => hue(plan, pool),
        _ => String::new(),
    }
}

fn label(station: Station, view: &PlanView, moving: &[&WorkloadPlan]) -> String {
    match station {
        Station::Refused => "refused".to_owned(),
        Station::NoNode => "no node".to_owned(),
        Station::Pool(pool) => view.pool_name(Some(pool)).into_iter().collect(),
        Station::Workload(rank) => {
            let name =
                |one: &&WorkloadPlan| format!("{}/{}", one.workload.namespace, one.workload.name);
            String::from_iter(moving.get(rank).map(name))
        }
        Station::OtherPools => "other pools".to_owned(),
        Station::OtherWorkloads => count(moving.len() - MOST_WORKLOADS, "other workload"),
    }
}

/// A line through the three bars, at these heights.
fn curve([a, b, c]: [f64; 3]) -> String {
    let [left, middle, right] = COLUMNS;
    // The workload's name is written along the level stretch.
    let bend = middle + 200.0;
    let (first, second) = ((left + middle) / 2.0, (bend + right) / 2.0);
    format!(
        "M{left} {a:.1}C{first} {a:.1} {first} {b:.1} {middle} {b:.1}H{bend}C{second} {b:.1} {second} {c:.1} {right} {c:.1}"
    )
}

struct Bar {
    pods: usize,
    top: f64,
    height: f64,
    /// How much of its height ribbons have taken.
    used: f64,
}

struct Column {
    bars: BTreeMap<Station, Bar>,
    height: f64,
}

impl Column {
    fn new(flows: &Flows, at: usize, scale: f64) -> Self {
        let mut stations: Vec<_> = totals(flows, at).into_iter().collect();
        // Pools go in the order of the workloads that use them, so that few ribbons cross.
        let pull = |(station, pods): &(Station, usize)| {
            let ranks = flows.iter().filter(|(stations, _)| stations.get(at) == Some(station)).map(
                |([_, through, _], n)| {
                    n * if let Station::Workload(rank) = through { *rank } else { MOST_WORKLOADS }
                },
            );
            (*station > Station::NoNode, 100 * ranks.sum::<usize>() / pods.max(&1))
        };
        stations.sort_by_cached_key(pull);
        let gap = if at == 1 { GAP } else { GAP * 2.0 };
        let mut column = Self { bars: BTreeMap::new(), height: 0.0 };
        for (station, pods) in stations {
            let height = pods as f64 * scale;
            let slot = height.max(SLOT);
            let top = column.height + (gap + slot - height) / 2.0;
            column.bars.insert(station, Bar { pods, top, height, used: 0.0 });
            column.height += slot + gap;
        }
        column
    }

    fn lower(&mut self, by: f64) {
        self.bars.values_mut().for_each(|bar| bar.top += by);
    }

    /// The height at which the next ribbon passes the bar.
    fn pass(&mut self, station: &Station, thickness: f64) -> f64 {
        self.bars.get_mut(station).map_or(0.0, |bar| {
            bar.used += thickness;
            bar.top + bar.used - thickness / 2.0
        })
    }

    fn draw(&self, x: f64, title: &str, view: &PlanView, moving: &[&WorkloadPlan]) -> Markup {
        let is_first = x < COLUMNS[1];
        let (text_x, anchor) =
            if is_first { (x - BAR - 8.0, "end") } else { (x + BAR + 8.0, "start") };
        let room = if x == COLUMNS[1] { LABEL_LENGTH } else { LABEL_LENGTH / 2 };
        html! {
            g text-anchor=(anchor) {
                text.title x=(text_x) y="14" { (title) }
                @for (&station, bar) in &self.bars {
                    @let name = safe(label(station, view, moving)).to_string();
                    g class=(if is_first && station == Station::NoNode { String::new() } else { tone(station, view.plan) }) {
                        title { (name) }
                        rect x=(if is_first { x - BAR } else { x }) y=(format!("{:.1}", bar.top)) width=(BAR) height=(format!("{:.1}", bar.height.max(2.0))) rx="2" {}
                        text.thin[bar.height < SLOT / 3.0] x=(text_x) y=(format!("{:.1}", bar.top + bar.height / 2.0 + 4.5)) {
                            (shortened(&name, room)) tspan dx="6" { (bar.pods) }
                        }
                    }
                }
            }
        }
    }
}

fn shortened(name: &str, room: usize) -> String {
    match name.chars().count() {
        length if length <= room => name.to_owned(),
        _ => name.chars().take(room - 1).chain(['…']).collect(),
    }
}
