//! What a whole pod requests of a node, as the scheduler adds it up.

use std::collections::BTreeMap;

use super::{PodSpec, Quantity, ResourceList, Resources, Text};

#[derive(Default)]
struct Tally {
    containers: Quantity,
    sidecars: Quantity,
    init_peak: Quantity,
}

impl PodSpec {
    /// The names of the resources of which the pod, or a container, requests more than zero.
    pub fn requested_resources(&self) -> impl Iterator<Item = &Text> {
        let all = self
            .all_containers()
            .map(|container| &container.resources)
            .chain(self.resources.as_deref());
        all.flat_map(Resources::requested)
            .filter(|(_, amount)| amount.millis() > 0)
            .map(|(name, _)| name)
    }

    /// What the scheduler sets aside for the pod.
    pub fn effective_requests(&self) -> ResourceList {
        let mut tallies = BTreeMap::<&Text, Tally>::new();
        for (name, amount) in
            self.containers.iter().flat_map(|container| container.resources.requested())
        {
            let tally = tallies.entry(name).or_default();
            tally.containers = tally.containers.plus(amount);
        }
        for container in &self.init_containers {
            for (name, amount) in container.resources.requested() {
                // An init container runs beside the sidecars that started before it.
                let tally = tallies.entry(name).or_default();
                tally.init_peak = tally.init_peak.max(tally.sidecars.plus(amount));
                if container.is_sidecar() {
                    tally.sidecars = tally.sidecars.plus(amount);
                }
            }
        }
        let mut totals: BTreeMap<&Text, Quantity> = tallies
            .into_iter()
            .map(|(name, t)| (name, t.containers.plus(t.sidecars).max(t.init_peak)))
            .collect();
        if let Some(pod_level) = &self.resources {
            for (name, amount) in pod_level.requested() {
                let huge_pages = name.starts_with("hugepages-");
                // A pod-level limit becomes the request only where no container has one.
                let counts = pod_level.requests.contains_key(name)
                    || huge_pages
                    || !totals.contains_key(name);
                if counts && (huge_pages || name == "cpu" || name == "memory") {
                    totals.insert(name, amount);
                }
            }
        }
        for (name, amount) in self.overhead.iter() {
            let total = totals.entry(name).or_default();
            *total = total.plus(*amount);
        }
        totals.into_iter().map(|(name, amount)| (name.clone(), amount)).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[test]
    fn effective_requests_follow_the_scheduler() {
        let cpu = |amount: u32| json!({"resources": {"requests": {"cpu": amount}}});
        let sidecar = json!({"restartPolicy": "Always", "resources": {"limits": {"cpu": "1"}}});
        let overhead = json!({"cpu": "250m"});
        for (mut spec, millis) in [
            (json!({"initContainers": [sidecar, cpu(5)]}), 6000),
            (json!({"initContainers": [cpu(5), sidecar]}), 5000),
            (json!({"initContainers": [sidecar], "overhead": overhead}), 3250),
            (json!({"resources": {"requests": {"cpu": 7}}, "overhead": overhead}), 7250),
            (json!({"resources": {"limits": {"cpu": 7}}}), 2000),
        ] {
            spec["containers"] = json!([cpu(1), cpu(1)]);
            let requests = PodSpec::deserialize(&spec).unwrap().effective_requests();
            assert_eq!(requests.get("cpu"), Some(&Quantity(millis)), "{spec}");
        }
    }
}
