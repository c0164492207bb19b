//! Counts together the pods that find no node in the same pools.

use std::collections::{BTreeMap, BTreeSet};

use super::Shortfall;
use crate::placement::{Quantity, Text};
use crate::scheduler::{Cause, PendingPods};
use crate::state::Node;

/// The shortfalls of a plan, while its workloads are gone through.
#[derive(Default)]
pub struct Shortfalls {
    /// Each has all that its pods request, and beside it the resources that run out.
    found: Vec<(Shortfall, BTreeSet<Text>)>,
    /// By their pools, and by whether room is what they lack.
    indices: BTreeMap<(Vec<usize>, bool), usize>,
}

impl Shortfalls {
    /// Counts one workload's pods and gives their shortfall's index, unless they may use no pool.
    pub fn add(
        &mut self,
        pending: &PendingPods,
        pool_of: impl Fn(&Node) -> Option<usize>,
    ) -> Option<usize> {
        let mut pools = Vec::from_iter(pending.pools.iter().filter_map(|node| pool_of(node)));
        pools.sort_unstable();
        pools.first()?;
        let lacking = Vec::from_iter(pending.causes.iter().filter_map(|cause| match cause {
            Cause::Resource { name, .. } => Some(name.clone()),
            Cause::PodCount => Some("pods".into()),
            _ => None,
        }));
        let index = *self.indices.entry((pools.clone(), lacking.is_empty())).or_insert_with(|| {
            let shortfall = Shortfall { pools, pods: 0, resources: BTreeMap::new() };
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
            shortfall.resources.retain(|name, _| run_out.contains(name));
            shortfall
        }))
    }
}
