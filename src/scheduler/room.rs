//! Requests against what a node has left.

use std::fmt;

use foldhash::HashMap;

use super::Rejection;
use super::cluster::View;
use crate::placement::{Quantity, ResourceList};
use crate::state::snapshot::SnapshotNode;

const PODS: &str = "pods";

/// What some pods request together.
#[derive(Clone, Default)]
pub(super) struct Usage<'s> {
    pods: i64,
    amounts: Vec<(&'s str, Quantity)>,
}

impl<'s> Usage<'s> {
    pub fn add(&mut self, requests: &'s ResourceList) {
        self.pods += 1;
        for (name, &amount) in requests.iter() {
            let amount = counted(name, amount);
            match self.amounts.iter_mut().find(|(known, _)| known == name) {
                Some((_, total)) => *total = total.plus(amount),
                None => self.amounts.push((name, amount)),
            }
        }
    }

    pub fn of(&self, resource: &str) -> Quantity {
        if resource == PODS {
            return whole(self.pods);
        }
        self.amounts
            .iter()
            .find(|(name, _)| *name == resource)
            .map(|&(_, amount)| amount)
            .unwrap_or_default()
    }
}

/// The scheduler counts CPU in thousandths, and all else in whole units.
fn counted(resource: &str, amount: Quantity) -> Quantity {
    if resource == "cpu" { amount } else { whole(amount.units()) }
}

fn whole(units: i64) -> Quantity {
    Quantity(units.saturating_mul(1000))
}

pub(super) struct Room<'a> {
    requests: ResourceList,
    usage: &'a [Usage<'a>],
    freed: HashMap<usize, Usage<'a>>,
}

impl<'a> Room<'a> {
    pub fn new(view: View<'a>) -> Self {
        let mut freed = HashMap::<usize, Usage>::default();
        for resident in view.departed() {
            freed.entry(resident.at).or_default().add(&resident.pod.requests);
        }
        let mut requests = view.pod.spec.effective_requests();
        requests.retain(|_, amount| amount.millis() > 0);
        Self { requests, usage: &view.cluster.usage, freed }
    }

    pub fn requests(&self) -> &ResourceList {
        &self.requests
    }

    pub fn rejections(
        &self,
        at: usize,
        node: &SnapshotNode,
    ) -> impl Iterator<Item = Rejection<'_>> {
        let requests =
            self.requests.iter().map(|(name, &amount)| (name.as_str(), counted(name, amount)));
        [(PODS, whole(1))].into_iter().chain(requests).filter_map(move |(name, needs)| {
            let millis = |usage: Option<&Usage>| usage.map_or(0, |usage| usage.of(name).millis());
            let used = millis(self.usage.get(at)).saturating_sub(millis(self.freed.get(&at)));
            let allocatable =
                counted(name, node.allocatable.get(name).copied().unwrap_or_default());
            let left = Quantity(allocatable.millis().saturating_sub(used).max(0));
            (needs > left).then_some(match name {
                PODS => Rejection::PodCount { limit: allocatable.units() },
                _ => Rejection::Resource { name, needs, left, allocatable },
            })
        })
    }
}

/// An amount of a resource, for people: `1.4` or `1.5Gi`. It is never rounded up, so what is said to
/// be left can be requested.
#[derive(Clone, Copy, Debug)]
pub struct Amount<'a>(pub &'a str, pub Quantity);

impl fmt::Display for Amount<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(resource, amount) = *self;
        let is_bytes = matches!(resource, "memory" | "ephemeral-storage" | "storage")
            || resource.starts_with("hugepages-");
        let units = amount.units();
        let prefix = [(40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")]
            .into_iter()
            .find(|(bits, _)| units >> bits > 0);
        match prefix.filter(|_| is_bytes) {
            Some((bits, suffix)) => {
                write!(f, "{}{suffix}", ((i128::from(units) * 100) >> bits) as f64 / 100.0)
            }
            None => write!(f, "{}", amount.millis() as f64 / 1000.0),
        }
    }
}
