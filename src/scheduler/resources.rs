//! Amounts of CPU, memory and other resources, counted as the scheduler counts them.

use crate::placement::{Quantity, ResourceList, Text};

/// The resource of which every pod takes one.
pub(super) const PODS: &str = "pods";
/// The resources that nearly every pod takes.
pub(super) const COMMON: [&str; 3] = [PODS, "cpu", "memory"];

/// An amount of each resource, in thousandths.
#[derive(Clone, Debug, Default)]
pub(super) struct NodeResources {
    /// In the order of [`COMMON`]. They have fixed places because the filters compare them so often.
    common: [i64; 3],
    others: Vec<(Text, i64)>,
    /// For what a node offers: the resources that may come from a DeviceClass, in unknown amounts.
    pub unmetered: Vec<Text>,
}

impl NodeResources {
    pub fn of(list: &ResourceList) -> Self {
        let mut resources = Self::default();
        resources.add_list(list, 1);
        resources
    }

    /// What one pod with these requests takes.
    pub fn of_pod(requests: &ResourceList) -> Self {
        let mut resources = Self::default();
        resources.add_pods(requests, 1);
        resources
    }

    /// Adds `count` pods with these requests. A negative count takes pods away.
    pub fn add_pods(&mut self, requests: &ResourceList, count: i64) {
        self.add(PODS, count * 1000);
        self.add_list(requests, count);
    }

    fn add_list(&mut self, list: &ResourceList, times: i64) {
        for (name, amount) in list.iter() {
            // The scheduler counts CPU in thousandths, and everything else in whole units.
            let millis =
                if name == "cpu" { amount.millis() } else { amount.units().saturating_mul(1000) };
            self.add(name, millis.saturating_mul(times));
        }
    }

    pub fn add(&mut self, name: &str, millis: i64) {
        let common = COMMON.into_iter().zip(&mut self.common).find(|(known, _)| *known == name);
        let other = self.others.iter_mut().find(|(known, _)| known == name);
        match common.map(|found| found.1).or(other.map(|found| &mut found.1)) {
            Some(total) => *total = total.saturating_add(millis),
            None => self.others.push((name.into(), millis)),
        }
    }

    pub fn get(&self, name: &str) -> i64 {
        self.iter().find(|(known, _)| *known == name).map_or(0, |(_, millis)| millis)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, i64)> {
        let others = self.others.iter().map(|(name, millis)| (name.as_str(), *millis));
        COMMON.into_iter().zip(self.common).chain(others)
    }

    /// Each resource of which this needs more than is free: its name, the need, and what is free.
    pub fn shortages(
        &self,
        allocatable: &Self,
        requested: &Self,
    ) -> impl Iterator<Item = (&str, Quantity, Quantity)> {
        let common = (COMMON.into_iter().zip(self.common))
            .zip(allocatable.common.into_iter().zip(requested.common));
        let others = self.others.iter().filter(|(name, _)| !allocatable.unmetered.contains(name));
        let others = others.map(|(name, needs)| {
            ((name.as_str(), *needs), (allocatable.get(name), requested.get(name)))
        });
        common.chain(others).filter_map(|((name, needs), (allocatable, requested))| {
            let free = allocatable.saturating_sub(requested).max(0);
            (needs > free).then_some((name, Quantity(needs), Quantity(free)))
        })
    }
}
