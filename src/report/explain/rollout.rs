//! A Deployment's new pod that the pods of its old revision keep out.

use super::{Fix, NodeTrial, Remedy};
use crate::report::ClusterWorkload;
use crate::scheduler::Rejection;
use crate::state::snapshot::SnapshotPod;
use crate::workload::{DEPLOYMENT_HASH, Workload};

impl<'a> NodeTrial<'a> {
    /// The bound pods of the Deployment's other revisions, unless this pod is of an old one itself.
    fn old_pods(&self) -> Vec<&'a SnapshotPod> {
        let (snapshot, own) = (self.admitted.snapshot, &self.candidate.pod.metadata);
        let (Workload { kind, name }, hash) = (Workload::of(own), own.labels.get(DEPLOYMENT_HASH));
        let found = (kind == "Deployment")
            .then(|| ClusterWorkload::find(snapshot, &own.namespace, kind, name));
        let Some(ClusterWorkload { controller, mut pods, .. }) = found.flatten() else {
            return Vec::new();
        };
        let current = controller.and_then(|controller| snapshot.current_revision(controller));
        let is_old =
            self.admitted.target.admitted && current.is_some_and(|(_, now)| hash != Some(now));
        pods.retain(|pod| {
            !is_old && !pod.node_name.is_empty() && pod.labels.get(DEPLOYMENT_HASH) != hash
        });
        pods
    }

    /// Whether the pod would fit some node, but for the pods of its Deployment's old revision.
    pub(super) fn is_kept_out_by_old_revision(&self) -> bool {
        let old = self.old_pods();
        !old.is_empty() && self.if_it_fits(Fix::StopOldPodFirst, self.candidate.pod, &old).is_some()
    }

    /// The change to the Deployment that lets its rollout go on.
    pub(super) fn for_rollout(&self) -> Option<Remedy> {
        let (old, pod) = (self.old_pods(), self.candidate.pod);
        let first = old.first()?;
        let mut spread = pod.clone();
        Fix::SpreadEachRevision.apply(&mut spread);
        if let Some(remedy) = self.if_it_fits(Fix::SpreadEachRevision, &spread, &[]) {
            return Some(remedy);
        }
        // Whichever old pod the rollout stops, the new one must be able to take its node.
        let cluster = self.candidate.cluster;
        let frees_its_node = |&old: &&SnapshotPod| {
            let node = cluster.node(&old.node_name);
            node.is_some_and(|node| self.candidate.changed(pod, &[old]).fits(node))
        };
        let nodes = old.iter().map(|old| old.node_name.clone()).collect();
        let mut remedy =
            Remedy { steps: vec![Fix::StopOldPodFirst.into()], nodes, node_pool: None };
        // The old pods' own anti-affinity would still keep this pod out, so this alone is not enough.
        let node = cluster.node(&first.node_name)?;
        for rejection in self.candidate.rejections(node) {
            if let Rejection::PodAntiAffinity { term, .. } = rejection {
                let fix = Fix::AvoidOwnRevisionOnly { topology_key: term.topology_key.clone() };
                let policies = self.admitted.origin(rejection, node).added_by;
                remedy.steps.push(super::RemedyStep { policies, ..fix.into() });
            }
        }
        old.iter().all(frees_its_node).then_some(remedy)
    }
}
