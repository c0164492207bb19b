//! A pod that shares with its replicas every part that they have in common.

use std::sync::Arc;

use super::lenient::or_default_namespace;
use crate::placement::{
    Labels, Metadata, OwnerReference, Pod, PodSpec, PodStatus, ResourceList, Text,
};
use crate::workload::Workload;

const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";

/// A pod in a snapshot. Parts that are one `Arc` are equal, so work done for a pod need not be repeated for the next.
#[derive(Clone, Debug)]
pub struct SnapshotPod {
    pub namespace: Text,
    pub name: Text,
    /// Empty until it is bound.
    pub node_name: Text,
    /// Whether it is known to have been created with no `nodeName`.
    pub was_created_unbound: bool,
    pub phase: Text,
    pub deletion_timestamp: Option<Text>,
    pub labels: Arc<Labels>,
    pub annotations: Arc<Labels>,
    /// With no `node_name`, and with only those ports that are open on the node.
    pub spec: Arc<PodSpec>,
    /// What the scheduler sets aside for it.
    pub requests: Arc<ResourceList>,
    lineage: Arc<Lineage>,
}

#[derive(Debug)]
struct Lineage {
    generate_name: Text,
    controller: Option<OwnerReference>,
    workload: (Text, Text),
}

impl SnapshotPod {
    /// Kubernetes lists pods by name, so the one before is nearly always a replica, if any is.
    pub fn new(Pod { metadata, mut spec, status }: Pod, before: Option<&Self>) -> Self {
        let node_name = std::mem::take(&mut spec.node_name);
        if !spec.host_network {
            for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
                container.ports.retain(|port| port.host_port > 0);
            }
        }
        let spec = share(&spec, before.map(|pod| &pod.spec));
        let requests = match before {
            Some(before) if Arc::ptr_eq(&before.spec, &spec) => before.requests.clone(),
            _ => share(&spec.effective_requests(), before.map(|pod| &pod.requests)),
        };
        let workload = Workload::of(&metadata);
        let is_same = |known: &&Arc<Lineage>| {
            known.generate_name == metadata.generate_name
                && known.controller.as_ref() == metadata.controller()
                && (&*known.workload.0, &*known.workload.1) == (workload.kind, workload.name)
        };
        let lineage =
            before.map(|pod| &pod.lineage).filter(is_same).cloned().unwrap_or_else(|| {
                Arc::new(Lineage {
                    generate_name: metadata.generate_name.clone(),
                    controller: metadata.controller().cloned(),
                    workload: (workload.kind.into(), workload.name.into()),
                })
            });
        // A network plugin gives every pod annotations of its own, which are too many to copy.
        let annotations = match before {
            Some(before) if *before.annotations == metadata.annotations => {
                before.annotations.clone()
            }
            _ => Arc::new(metadata.annotations),
        };
        Self {
            labels: share(&metadata.labels, before.map(|pod| &pod.labels)),
            annotations,
            lineage,
            namespace: or_default_namespace(metadata.namespace),
            name: metadata.name,
            deletion_timestamp: metadata.deletion_timestamp,
            phase: status.phase,
            node_name,
            was_created_unbound: false,
            spec,
            requests,
        }
    }

    /// The pod in one piece, as the engine takes it. A bound one has its `node_name`.
    pub fn to_pod(&self) -> Pod {
        Pod {
            metadata: Metadata {
                written: true,
                name: self.name.clone(),
                generate_name: self.lineage.generate_name.clone(),
                namespace: self.namespace.clone(),
                labels: Labels::clone(&self.labels),
                annotations: Labels::clone(&self.annotations),
                owner_references: self.lineage.controller.iter().cloned().collect(),
                deletion_timestamp: self.deletion_timestamp.clone(),
            },
            spec: PodSpec { node_name: self.node_name.clone(), ..PodSpec::clone(&self.spec) },
            status: PodStatus { phase: self.phase.clone() },
        }
    }

    /// Makes `whole`, which is `before` in one piece, into this pod. For a replica that is much
    /// cheaper than [`Self::to_pod`].
    pub fn rewrite(&self, whole: &mut Pod, before: Option<&Self>) {
        let is_replica = before.is_some_and(|before| {
            Arc::ptr_eq(&self.spec, &before.spec)
                && Arc::ptr_eq(&self.labels, &before.labels)
                && Arc::ptr_eq(&self.lineage, &before.lineage)
                && (&self.namespace, &self.phase) == (&before.namespace, &before.phase)
        });
        if is_replica {
            whole.metadata.name.clone_from(&self.name);
            whole.metadata.annotations.clone_from(&self.annotations);
            whole.metadata.deletion_timestamp.clone_from(&self.deletion_timestamp);
            whole.spec.node_name.clone_from(&self.node_name);
        } else {
            *whole = self.to_pod();
        }
    }

    /// Its namespace and name.
    pub fn key(&self) -> (&str, &str) {
        (&self.namespace, &self.name)
    }

    /// The owner that controls it.
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.lineage.controller.as_ref()
    }

    /// The workload that it belongs to.
    pub fn workload(&self) -> Workload<'_> {
        let (kind, name) = &self.lineage.workload;
        Workload { kind, name }
    }

    /// Its priority. A pod that has none counts as zero, as it does for the scheduler.
    pub fn priority(&self) -> i64 {
        self.spec.priority.unwrap_or(0)
    }

    /// Whether none of its containers has started yet.
    pub fn is_pending(&self) -> bool {
        matches!(self.phase.as_str(), "" | "Pending")
    }

    /// Whether it has succeeded or failed. A finished pod holds nothing on its node.
    pub fn is_finished(&self) -> bool {
        matches!(self.phase.as_str(), "Succeeded" | "Failed")
    }

    /// Whether it is being deleted.
    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// Whether it is a kubelet's copy of a static pod, which no policy can move.
    pub fn is_mirror(&self) -> bool {
        self.controller().is_some_and(|owner| owner.kind == "Node")
            && self.annotations.contains_key(MIRROR_ANNOTATION)
    }
}

/// A clone, unlike the parsed value, has no spare capacity.
fn share<T: Clone + PartialEq>(part: &T, before: Option<&Arc<T>>) -> Arc<T> {
    match before {
        Some(before) if **before == *part => before.clone(),
        _ => Arc::new(part.clone()),
    }
}
