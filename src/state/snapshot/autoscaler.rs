//! The signs that Cluster Autoscaler runs in a cluster.

use super::Snapshot;

/// The name of the ConfigMap in `kube-system` to which Cluster Autoscaler writes its status.
pub const AUTOSCALER_STATUS: &str = "cluster-autoscaler-status";

const NAME: &str = "cluster-autoscaler";

impl Snapshot {
    /// Whether Cluster Autoscaler is seen, and no NodePool describes its node groups.
    ///
    /// On GKE and AKS it runs outside the cluster, and shows only in its status, events and taints.
    pub fn has_undescribed_autoscaler(&self) -> bool {
        let mut taints = self.nodes.iter().flat_map(|node| &node.taints);
        let workloads = self.pods.iter().filter(|pod| !pod.is_finished());
        let mut names = (workloads.map(|pod| pod.workload().name))
            .chain(self.controllers.iter().map(|controller| controller.metadata.name.as_str()));
        self.state.node_pools().len() == 0
            && (self.has_autoscaler_status
                || self.events.iter().any(|event| event.source.contains(NAME))
                || taints.any(|taint| taint.key.ends_with("ClusterAutoscaler"))
                || names.any(|name| name.ends_with(NAME) || name.starts_with(NAME)))
    }
}
