//! Requests and limits, as a container or a pod writes them.

use serde::Deserialize;

use super::{Quantity, SortedMap, Text};

/// Amounts by the name of their resource.
pub type ResourceList = SortedMap<Quantity>;

/// A container's or a pod's `resources`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Resources {
    pub requests: ResourceList,
    pub limits: ResourceList,
}

impl Resources {
    /// The requests, with limits standing in for missing ones as the API server's defaulting has it.
    pub fn requested(&self) -> impl Iterator<Item = (&Text, Quantity)> {
        let defaulted = self.limits.iter().filter(|(name, _)| !self.requests.contains_key(name));
        self.requests.iter().chain(defaulted).map(|(name, amount)| (name, *amount))
    }
}
