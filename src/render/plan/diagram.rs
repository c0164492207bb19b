//! Draws the largest flows of pods, from today's pools to where the pods would be.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::PlanView;
use crate::render::style::safe;
use crate::render::wording::{count, listed};
use crate::report::plan::{PlanOutcome, WorkloadPlan};

/// The drawing's width, in units that stretch to the page. Its heights are in pixels.
const WIDTH: f64 = 100.0;
const BAR: f64 = 1.6;
/// The left edges of the three columns of bars.
const COLUMNS: [f64; 3] = [0.0, (WIDTH - BAR) / 2.0, WIDTH - BAR];
/// The height that all the pods make together, unless each would then be thicker than `THICKEST`.
const ALL_PODS: f64 = 220.0;
const THICKEST: f64 = 10.0;
const GAP: f64 = 8.0;
/// Labels wrap and are never cut. On a phone a line holds about this many characters, and takes
/// this height before the style sheet stretches the drawing.
const LINE: (usize, f64) = (13, 7.7);
const LEAST_SLOT: f64 = 16.0;
const MOST_BARS: usize = 12;
/// How many pool colours the style sheet has.
const HUES: usize = 8;

/// The class that colours each of the pools that the most pods arrive in.
pub fn hues(view: &PlanView) -> BTreeMap<usize, String> {
    let mut targets =
        Vec::from_iter(view.pools().into_iter().filter(|named| named.pool.traffic().0 > 0));
    targets.sort_by_key(|named| Reverse(named.pool.traffic()));
    targets
        .into_iter()
        .zip(0..HUES)
        .map(|(named, hue)| (named.index, format!("hue{hue}")))
        .collect()
}

/// What a bar stands for. Bars are drawn in this order, so failures are at the top.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Station {
    Refused,
    NoNode,
    /// By its index in the plan.
    Pool(usize),
    /// A workload, a namespace or some policies.
    Group(String),
    /// This many smaller ones together.
    Others(usize),
}

/// Pods by the bars that they pass, from left to right.
type Flows = BTreeMap<[Station; 3], usize>;

/// What the middle column can show, and how a workload's bar there is named.
type Grouping = (&'static str, fn(&WorkloadPlan) -> String);

/// The finest that has few enough bars is used.
const GROUPINGS: [Grouping; 2] = [
    ("Workload", |one| format!("{}/{}", one.workload.namespace, one.workload.name)),
    ("Namespace", |one| one.workload.namespace.to_owned()),
];
const BY_POLICY: Grouping = ("Policy", |one| {
    let gained = one.policies.iter().filter(|id| !one.policies_today.contains(id));
    let lost = one.policies_today.iter().filter(|id| !one.policies.contains(id));
    let names = [listed(gained.chain(lost), 2), listed(&one.policies, 2)];
    names.into_iter().find(|names| !names.is_empty()).unwrap_or_else(|| "no policy".to_owned())
});

/// The diagram, or nothing if no pod moves.
pub fn diagram(view: &PlanView, hues: &BTreeMap<usize, String>) -> Markup {
    let moving = Vec::from_iter(view.plan.workloads.iter().filter(|one| !one.moves.is_empty()));
    if moving.is_empty() {
        return html! {};
    }
    let is_few = |(_, name): &Grouping| {
        BTreeSet::from_iter(moving.iter().map(|one| name(one))).len() <= MOST_BARS
    };
    let (middle, group) = GROUPINGS.into_iter().find(is_few).unwrap_or(BY_POLICY);
    let flows = (0..3).fold(flows(&moving, group), keep_largest);
    let scale = (ALL_PODS / flows.values().sum::<usize>() as f64).min(THICKEST);
    let mut columns = [0, 1, 2].map(|at| Column::new(view, &flows, at, scale));
    let height = columns.iter().map(|column| column.height).fold(0.0, f64::max);
    columns.iter_mut().for_each(|column| column.spread_over(height));
    let tone = |station: &Station| match station {
        Station::Refused | Station::NoNode => "bad",
        Station::Pool(pool) => hues.get(pool).map_or("", String::as_str),
        _ => "",
    };

    let mut ribbons = Vec::new();
    for (at, [left, right]) in columns.array_windows().enumerate() {
        let mut pods = BTreeMap::<(usize, usize), usize>::new();
        for (stations, n) in &flows {
            let ends = left.position(stations).zip(right.position(stations));
            ends.into_iter().for_each(|ends| *pods.entry(ends).or_default() += n);
        }
        // How much of each bar's height the ribbons before have taken.
        let mut used = BTreeMap::<(usize, usize), f64>::new();
        for ((from, to), pods) in pods {
            let Some((start, end)) = left.bars.get(from).zip(right.bars.get(to)) else { continue };
            let thickness = pods as f64 * scale;
            let mut take = |side, bar| {
                let used = used.entry((side, bar)).or_default();
                std::mem::replace(used, *used + thickness)
            };
            let tops = [start.top + take(0, from), end.top + take(1, to)];
            let title = format!("{}: {} to {}", count(pods, "pod"), start.name, end.name);
            ribbons.push(html! {
                path class=(if at == 0 { "" } else { tone(&end.station) }) d=(ribbon([left.x + BAR, right.x], tops, thickness)) {
                    title { (title) }
                }
            });
        }
    }
    let class = |column: &Column, bar: &Bar| match (column.at, &bar.station) {
        (0, Station::NoNode) => "",
        (_, station) => tone(station),
    };
    html! {
        section #moves {
            h2 { "Where pods go" }
            .diagram {
                .drawing style=(format!("--height:{height:.0}")) {
                    svg viewBox=(format!("0 0 {WIDTH} {height:.0}")) preserveAspectRatio="none" role="img" aria-label="Pods moving between node pools" {
                        @for ribbon in ribbons { (ribbon) }
                        @for column in &columns {
                            @for bar in &column.bars {
                                rect class=(class(column, bar)) x=(column.x) y=(format!("{:.1}", bar.top)) width=(BAR) height=(format!("{:.1}", bar.height.max(1.5))) {}
                            }
                        }
                    }
                    @for (column, title) in columns.iter().zip(["Today", middle, "Afterwards"]) {
                        .column {
                            h3 { (title) }
                            @for bar in &column.bars {
                                @let (shared, own) = column.split_name(bar);
                                p class=(class(column, bar)) style=(format!("top:{:.2}%", 100.0 * (bar.top + bar.height / 2.0) / height)) {
                                    span { (shared) } (own) " " span.pods { (bar.pods) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn flows(moving: &[&WorkloadPlan], group: fn(&WorkloadPlan) -> String) -> Flows {
    let mut flows = Flows::new();
    for &workload in moving {
        let is_refused = workload.outcome == PlanOutcome::Refused;
        let stranded = if is_refused { Station::Refused } else { Station::NoNode };
        let through = Station::Group(group(workload));
        for step in &workload.moves {
            let from = step.from.map_or(Station::NoNode, Station::Pool);
            let to = step.to.map_or(stranded.clone(), Station::Pool);
            *flows.entry([from, through.clone(), to]).or_default() += step.pods;
        }
    }
    flows
}

/// Makes one bar of a column's smallest, if it has too many. Failures always keep their own.
fn keep_largest(flows: Flows, column: usize) -> Flows {
    let mut bars = totals(&flows, column);
    bars.sort_by_key(|(station, pods)| (*station > Station::NoNode, Reverse(*pods)));
    if bars.len() <= MOST_BARS + 1 {
        return flows;
    }
    let smallest =
        BTreeSet::from_iter(bars.into_iter().skip(MOST_BARS).map(|(station, _)| station));
    let mut fewer = Flows::new();
    for (mut stations, pods) in flows {
        if let Some(station) = stations.get_mut(column).filter(|at| smallest.contains(at)) {
            *station = Station::Others(smallest.len());
        }
        *fewer.entry(stations).or_default() += pods;
    }
    fewer
}

fn totals(flows: &Flows, column: usize) -> Vec<(Station, usize)> {
    let mut totals = BTreeMap::new();
    for (stations, pods) in flows {
        stations
            .get(column)
            .into_iter()
            .for_each(|at| *totals.entry(at.clone()).or_default() += pods);
    }
    totals.into_iter().collect()
}

/// The outline of a ribbon between two points, which are its upper corners.
fn ribbon([left, right]: [f64; 2], [a, b]: [f64; 2], thickness: f64) -> String {
    let (bend, thickness) = ((left + right) / 2.0, thickness.max(0.8));
    let (c, d) = (b + thickness, a + thickness);
    format!(
        "M{left:.1} {a:.1}C{bend:.1} {a:.1} {bend:.1} {b:.1} {right:.1} {b:.1}V{c:.1}C{bend:.1} {c:.1} {bend:.1} {d:.1} {left:.1} {d:.1}Z"
    )
}

struct Bar {
    station: Station,
    name: String,
    pods: usize,
    top: f64,
    height: f64,
}

struct Column {
    /// Its place among the three.
    at: usize,
    x: f64,
    /// From top to bottom.
    bars: Vec<Bar>,
    height: f64,
}

impl Column {
    fn new(view: &PlanView, flows: &Flows, at: usize, scale: f64) -> Self {
        let mut stations = totals(flows, at);
        // A bar goes as high as the bars that it leads to, so that few ribbons cross. Today's pools
        // lead to many, and go by size.
        let mut targets = totals(flows, 2);
        targets.sort_by_key(|(station, pods)| {
            Reverse(if *station > Station::NoNode { *pods } else { usize::MAX })
        });
        stations.sort_by_cached_key(|(station, pods)| {
            let own = flows.iter().filter(|(stations, _)| stations.get(at) == Some(station));
            let pull = own
                .filter_map(|([.., to], n)| Some(n * targets.iter().position(|(it, _)| it == to)?));
            (
                matches!(station, Station::Others(_)),
                if at == 0 { 0 } else { 100 * pull.sum::<usize>() / pods.max(&1) },
                Reverse(*pods),
            )
        });
        let x = COLUMNS.get(at).copied().unwrap_or(0.0);
        let mut column = Self { at, x, bars: Vec::new(), height: 0.0 };
        for (station, pods) in stations {
            let name = match &station {
                Station::Refused => "refused".to_owned(),
                Station::NoNode => "no node".to_owned(),
                Station::Pool(pool) => view.pool_name(Some(*pool)).into_iter().collect(),
                Station::Group(name) => name.clone(),
                Station::Others(n) => count(*n, if at == 1 { "other" } else { "other pool" }),
            };
            let (name, height) = (safe(name).to_string(), pods as f64 * scale);
            let lines = format!("{name} {pods}").chars().count().div_ceil(LINE.0);
            let slot = height.max(lines as f64 * LINE.1).max(LEAST_SLOT) + GAP;
            let top = column.height + (slot - height) / 2.0;
            column.bars.push(Bar { station, name, pods, top, height });
            column.height += slot;
        }
        column
    }

    /// Shares out the height that it does not need between its bars.
    fn spread_over(&mut self, height: f64) {
        let share = (height - self.height) / (self.bars.len() + 1) as f64;
        (1..).zip(&mut self.bars).for_each(|(shares, bar)| bar.top += f64::from(shares) * share);
    }

    /// Which of its bars a flow passes.
    fn position(&self, stations: &[Station; 3]) -> Option<usize> {
        self.bars.iter().position(|bar| stations.get(self.at) == Some(&bar.station))
    }

    /// A long start of a name that several of its other bars begin with too, and the rest. The
    /// former is dimmed, so that the eye finds what tells the names apart.
    fn split_name<'b>(&self, bar: &'b Bar) -> (&'b str, &'b str) {
        let ends = bar.name.rmatch_indices(['-', '/', '.', '_']).map(|(at, _)| at + 1);
        let mut splits = ends.filter_map(|at| bar.name.split_at_checked(at));
        let is_shared = |(start, _): &(&str, &str)| {
            let sharing = self.bars.iter().filter(|other| other.name.starts_with(start)).count();
            start.len() > LINE.0 && sharing > 2 && sharing * 2 >= self.bars.len()
        };
        splits.find(is_shared).unwrap_or(("", &bar.name))
    }
}
