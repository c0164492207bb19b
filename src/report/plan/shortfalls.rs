//! Counts together the pods that find no node in the same pools.

use std::collections::{BTreeMap, BTreeSet};

use super::Shortfall;
use crate::placement::{Quantity, Text};
use crate::scheduler::{Cause, Launches, PendingPods};
use crate::state::Node;

/// The shortfalls of a plan, while its workloads are gone through.
#[derive(Default)]
pub struct Shortfalls {
    /// Each has all that its pods request, and beside it the resources that run out.
    found: Vec<(Shortfall, BTreeSet<Text>)>,
    /// By their pools, by whether they lack no room, and by whether they lack it in limits.
    indices: BTreeMap<(Vec<usize>, bool, bool), usize>,
}

impl Shortfalls {
    /// Counts one workload's pods and gives their shortfall's index, unless they may use no pool.
    pub fn add(
        &mut self,
        pending: &PendingPods,
        launches: &Launches,
        pool_of: impl Fn(&Node) -> Option<usize>,
        node_pools: &BTreeMap<&str, usize>,
    ) -> Option<usize> {
        let is_over_limits = !launches.full.is_empty();
        let (mut pools, lacking): (Vec<usize>, Vec<Text>) = if is_over_limits {
            let pools = launches.full.iter().filter_map(|name| node_pools.get(name.as_str()));
            (pools.copied().collect(), launches.exhausted.iter().cloned().collect())
        } else {
            let lacking = pending.causes.iter().filter_map(|cause| match cause {
                Cause::Resource { name, .. } => Some(name.clone()),
                Cause::PodCount => Some("pods".into()),
                _ => None,
            });
            (pending.pools.iter().filter_map(|node| pool_of(node)).collect(), lacking.collect())
        };
        pools.sort_unstable();
        pools.first()?;
        let key = (pools.clone(), lacking.is_empty(), is_over_limits);
        let index = *self.indices.entry(key).or_insert_with(|| {
            let shortfall =
                Shortfall { pools, pods: 0, is_over_limits, resources: BTreeMap::new() };
            self.found.push((shortfall, BTreeSet::new()));
            self.found.len() - 1
        });
        let (shortfall, run_out) = self.found.get_mut(index)?;
        run_out.extend(lacking);
        shortfall.pods += pending.requests.len();
        let one_pod = (&"pods".into(), &Quantity(1000));
        for (name, amount) in pending.requests.iter().flat_map(|list| list.iter().chain([one_pod]))
        {
            let total = shortfall.resources.entry(name.clone()).or_default();
            *total = total.plus(*amount);
        }
        Some(index)
    }

    /// The shortfalls, in the order of their indices.
    pub fn finish(self) -> Vec<Shortfall> {
        Vec::from_iter(self.found.into_iter().map(|(mut shortfall, run_out)| {
            let requested = |name| shortfall.resources.get(name).copied().unwrap_or(Quantity(0));
            shortfall.resources =
                run_out.iter().map(|name| (name.clone(), requested(name))).collect();
            shortfall
        }))
    }
}
