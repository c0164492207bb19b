//! The words and figures for the pools in a plan.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{NAMES_SHOWN, PlanView};
use crate::placement::{Effect, Taint, Text};
use crate::render::reasons::amount;
use crate::render::wording::{Amount, count, listed, plural, resource};
use crate::report::plan::{PoolPlan, ResourceGrowth, Shortfall};
use crate::scheduler::ResourceUsage;

/// Explains the figures of [`PlanView::target_pools`].
pub const POOL_LEGEND: &str =
    "Each pair is what the arriving pods request / what is free in the pool.";
/// Explains the figures of [`PlanView::growing_pools`].
pub const GROWTH_LEGEND: &str = "Each NodePool would have to add at least what these pods request. \
    A limit counts today's nodes too. usher cannot tell whether an instance type suits the pods.";

/// A pool with its name.
pub struct NamedPool<'a> {
    /// Its index in the plan.
    pub index: usize,
    /// No other pool has this name.
    pub name: &'a str,
    /// What the plan says of it.
    pub pool: &'a PoolPlan<'a>,
}

impl PlanView<'_> {
    /// Every pool. Those that lack room come first, and the rest by how many pods arrive and leave.
    pub(super) fn pools(&self) -> Vec<NamedPool<'_>> {
        let all = self.pool_names.iter().zip(&self.plan.pools).enumerate();
        let mut all =
            Vec::from_iter(all.map(|(index, (name, pool))| NamedPool { index, name, pool }));
        all.sort_by_cached_key(|NamedPool { index, pool, .. }| {
            Reverse((
                self.plan.shortfalls.iter().any(|one| one.pools.contains(index)),
                pool.traffic(),
                pool.nodes.len(),
            ))
        });
        all
    }

    pub(super) fn pool_name(&self, pool: Option<usize>) -> Option<&str> {
        self.pool_names.get(pool?).map(String::as_str)
    }

    /// The names of the pools that are short together.
    pub(super) fn short_pools(&self, shortfall: &Shortfall) -> Vec<&str> {
        shortfall.pools.iter().filter_map(|&pool| self.pool_name(Some(pool))).collect()
    }

    /// The cells of each pool that pods would arrive in: name, nodes, pods, CPU, memory and the rest.
    pub(super) fn target_pools(&self) -> Vec<Vec<String>> {
        let figure = |load: &ResourceUsage| {
            format!("{} / {}", Amount(&load.name, load.arriving), Amount(&load.name, load.room))
        };
        let targets = self
            .pools()
            .into_iter()
            .filter(|named| named.pool.resources.iter().any(|load| load.arriving.millis() > 0));
        Vec::from_iter(targets.map(|NamedPool { index, name, pool }| {
            let others = pool.resources.iter().skip(3);
            let others = others.map(|load| format!("{} {}", figure(load), load.name));
            let rest = Vec::from_iter(others.chain(self.shortages(index, false))).join("; ");
            let figures = pool.resources.iter().take(3).map(figure).chain([rest]);
            [name.to_owned(), pool.nodes.len().to_string()].into_iter().chain(figures).collect()
        }))
    }

    /// The cells of each NodePool that would grow: name, pods, CPU, memory and the rest.
    pub(super) fn growing_pools(&self) -> Vec<Vec<String>> {
        let figure =
            |one: &ResourceGrowth| format!("+{} ({})", Amount(one.name, one.adds), limit(one));
        Vec::from_iter(self.pools().into_iter().filter_map(|NamedPool { index, pool, .. }| {
            let (name, growth) = (pool.provider_name?, pool.growth.as_ref()?);
            let others =
                growth.resources.iter().skip(2).map(|one| format!("{} {}", one.name, figure(one)));
            let rest = Vec::from_iter(others.chain(self.shortages(index, true))).join("; ");
            let figures = growth.resources.iter().take(2).map(figure).chain([rest]);
            Some([name.to_owned(), growth.pods.to_string()].into_iter().chain(figures).collect())
        }))
    }

    /// A few words for each shortfall that the pool is part of, in its limits or else on its nodes.
    pub(super) fn shortages(&self, pool: usize, in_limits: bool) -> impl Iterator<Item = String> {
        let own = self
            .plan
            .shortfalls
            .iter()
            .filter(move |one| one.is_over_limits == in_limits && one.pools.contains(&pool));
        own.map(move |Shortfall { pools, pods, resources, .. }| {
            let place = match pools.len() {
                ..2 => String::new(),
                all => format!(" here or in {}", count(all - 1, "other pool")),
            };
            let lack = match resources.is_empty() {
                true => String::new(),
                false if in_limits => {
                    format!(", because of the limit on {}", lacking(resources.keys()))
                }
                false => format!(", for lack of {}", lacking(resources.keys())),
            };
            format!("no node for {}{place}{lack}", count(*pods, "pod"))
        })
    }

    /// Says which pools run out of what, unless room is not what the pods lack.
    pub(super) fn lack_of_room(&self, shortfall: &Shortfall) -> Option<String> {
        let Shortfall { pools, pods, resources, is_over_limits } = shortfall;
        resources.first_key_value()?;
        let amounts = resources.iter().filter(|(name, sum)| *name != "pods" && sum.millis() > 0);
        let requests = match listed(amounts.map(|(name, sum)| amount(name, *sum)), usize::MAX) {
            none if none.is_empty() => none,
            amounts => format!(" that {} {amounts}", plural(*pods, "requests", "request")),
        };
        let (noun, verb) = match is_over_limits {
            true => {
                ("NodePool", plural(pools.len(), "reach its limit on", "all reach their limits on"))
            }
            false => ("pool", plural(pools.len(), "run out of", "together run out of")),
        };
        // Several long names would bury the point, so they come last.
        let (subject, names) = match self.short_pools(shortfall).as_slice() {
            [only] => (format!("{noun} {only}"), String::new()),
            all => (count(all.len(), noun), format!(". They are {}", listed(all, NAMES_SHOWN))),
        };
        Some(format!(
            "{subject} would {verb} {}, which leaves no node for {}{requests}{}{names}",
            lacking(resources.keys()),
            count(*pods, "pod"),
            if self.limitations.namespace.is_some() { ", counting every namespace" } else { "" },
        ))
    }
}

/// How much of its limit a NodePool has used today, as in "90 of 100 used".
pub fn limit(growth: &ResourceGrowth) -> String {
    let amount = |quantity| Amount(growth.name, quantity);
    let used = |(used, limit)| format!("{} of {} used", amount(used), amount(limit));
    growth.limit.map_or_else(|| "no limit".to_owned(), used)
}

fn lacking<'r>(resources: impl Iterator<Item = &'r Text>) -> String {
    listed(
        resources.map(|name| if name == "pods" { "pod slots" } else { resource(name) }),
        usize::MAX,
    )
}

/// Uses the provider's name for a pool, and its labels and taints where that is absent or shared.
pub fn pool_names(pools: &[PoolPlan]) -> Vec<String> {
    let mut namesakes = BTreeMap::<Option<&str>, usize>::new();
    pools.iter().for_each(|pool| *namesakes.entry(pool.provider_name).or_default() += 1);
    let name = |pool: &PoolPlan| match (pool.provider_name, labels_and_taints(pool)) {
        (Some(name), marks)
            if marks.is_empty()
                || pool.growth.is_some()
                || namesakes.get(&Some(name)) == Some(&1) =>
        {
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
