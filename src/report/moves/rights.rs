//! The rights that carrying out a plan takes.

use std::collections::BTreeSet;

use super::{MoveMethod, MovePlan};
use crate::state::snapshot::{Resource, UpdateStrategy};
use crate::workload::Kind;

/// The right to do one thing with a resource.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right<'a> {
    pub verb: &'static str,
    pub resource: Resource,
    pub subresource: Option<&'static str>,
    /// `None` is the whole cluster.
    pub namespace: Option<&'a str>,
}

impl<'a> MovePlan<'a> {
    /// The rights that the moves need, and those without which the plan could be wrong. `only` is the
    /// namespace that was read, unless all were.
    pub fn rights(&self, only: Option<&'a str>) -> BTreeSet<Right<'a>> {
        let mut rights = BTreeSet::new();
        for one in &self.moves {
            let workload = one.drifted.workload;
            let mut need = |verb, resource, subresource, namespace| {
                rights.insert(Right { verb, resource, subresource, namespace });
            };
            let kind = Kind::named("apps", workload.kind).filter(|_| workload.has_rollouts());
            let kind = one.handle.built_in().or(kind).map(Resource::Controller);
            let has_claims = one.stopped.iter().any(|pod| !pod.spec.volumes.is_empty());
            let volumes = [Resource::PersistentVolumeClaim, Resource::PersistentVolume];
            let read = [Resource::Pod, Resource::PodDisruptionBudget, Resource::Event].into_iter();
            for resource in read.chain(kind).chain(volumes.into_iter().filter(|_| has_claims)) {
                // The pods of every namespace take room.
                let is_narrowed = resource.is_namespaced() && resource != Resource::Pod;
                need("list", resource, None, only.filter(|_| is_narrowed));
            }

            let home = Some(workload.namespace);
            need("create", Resource::Event, None, home);
            need("create", Resource::Pod, None, home);
            let is_restart = matches!(one.method, MoveMethod::Restart);
            if let Some(kind) = kind.filter(|_| is_restart) {
                need("patch", kind, None, home);
            }
            let strategy = workload.controller.map(|controller| controller.update_strategy);
            // By a Deployment's turn, its budget may allow only evictions, or its rollout may be stuck.
            if !is_restart || strategy == Some(UpdateStrategy::OnDelete) || !one.is_daemon_set() {
                need("create", Resource::Pod, Some("eviction"), home);
            }
        }
        rights
    }
}
