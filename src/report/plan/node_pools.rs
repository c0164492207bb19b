//! Adds to a plan's pools what their NodePools would have to launch.

use std::collections::{BTreeMap, BTreeSet};

use super::{PoolGrowth, PoolPlan, ResourceGrowth};
use crate::placement::Quantity;
use crate::scheduler::{NodePools, SimulationResult};

/// Gives the index of the pool for each NodePool that pods need. That is the pool of its present
/// nodes, or a new one if it has none, or if policies tell its nodes apart.
pub fn add_growth<'s>(
    pools: &mut Vec<PoolPlan<'s>>,
    node_pools: &NodePools<'s>,
    simulation: &SimulationResult,
    needed: &BTreeSet<&str>,
) -> BTreeMap<&'s str, usize> {
    let mut indices = BTreeMap::new();
    for node_pool in node_pools.pools().filter(|pool| needed.contains(pool.name.as_str())) {
        let provider_name = Some(node_pool.name.as_str());
        let own = pools.iter().enumerate().filter(|(_, pool)| pool.provider_name == provider_name);
        let is_whole = own.clone().count() == 1;
        let plain =
            own.clone().find(|(_, it)| is_whole || it.labels.is_empty() && it.taints.is_empty());
        let index = plain.map(|(index, _)| index).unwrap_or_else(|| {
            let taints = node_pool.taints.iter().collect();
            let resources = simulation.resources(&[]);
            pools.push(PoolPlan { provider_name, taints, resources, ..PoolPlan::default() });
            pools.len() - 1
        });
        indices.insert(node_pool.name.as_str(), index);

        let growth = simulation.growth.get(&node_pool.name);
        let limited = node_pool.limits.keys().map(|name| name.as_str());
        let names = ["cpu", "memory"]
            .into_iter()
            .chain(limited.filter(|it| !matches!(*it, "cpu" | "memory")));
        let resources = names.map(|name| {
            let limit = node_pool.limits.get(name).copied();
            ResourceGrowth {
                name,
                adds: growth.and_then(|it| it.adds.get(name)).copied().unwrap_or(Quantity(0)),
                limit: limit.map(|limit| (node_pools.used(node_pool, name), limit)),
            }
        });
        if let Some(pool) = pools.get_mut(index) {
            let pods = growth.map_or(0, |growth| growth.pods);
            pool.growth = Some(PoolGrowth { pods, resources: resources.collect() });
        }
    }
    indices
}
