//! Which of the resources that could not be read matter to a report.

use std::collections::BTreeMap;

use crate::placement::OWN_KEY_PREFIX;
use crate::state::Snapshot;
use crate::state::snapshot::{Gap, LIMIT_RANGER_ANNOTATION, Resource};

/// What a report cannot know when a resource was not read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GapEffect {
    NamespaceLabels,
    Nodes,
    FreeRoom,
    Templates,
    Volumes,
    PodDefaults,
    Events,
    Policies,
}

/// The unread resources that matter in the namespace, or in the whole cluster, by cause and effect.
pub fn relevant<'s>(
    snapshot: &'s Snapshot,
    namespace: Option<&str>,
) -> BTreeMap<(&'s Gap, GapEffect), Vec<Resource>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for resource in Resource::all() {
        let effect = match resource {
            Resource::Namespace => GapEffect::NamespaceLabels,
            Resource::Node => GapEffect::Nodes,
            Resource::Pod => GapEffect::FreeRoom,
            Resource::Controller(_) => GapEffect::Templates,
            // Only `drift` and `move` read budgets, and each says what it cannot do without them.
            Resource::PodDisruptionBudget => continue,
            // usher's Deployment has a copy of the settings.
            Resource::MutatingWebhookConfiguration => continue,
            Resource::PersistentVolumeClaim
            | Resource::PersistentVolume
            | Resource::StorageClass => GapEffect::Volumes,
            // Most clusters have none, so their absence is not worth a warning.
            Resource::NodePool | Resource::ConfigMap => continue,
            Resource::RuntimeClass | Resource::LimitRange => GapEffect::PodDefaults,
            // Few answers depend on these, and `explain` lists an unknown priority as not modelled.
            Resource::PriorityClass | Resource::DeviceClass => continue,
            Resource::Event => GapEffect::Events,
            Resource::ClusterUsherPolicy | Resource::UsherPolicy => GapEffect::Policies,
        };
        // The pods of every namespace take room.
        let gap = snapshot.gap(resource, namespace.filter(|_| resource != Resource::Pod));
        if let Some(gap) =
            gap.filter(|&gap| *gap != Gap::NotInFile || is_in_use(snapshot, resource))
        {
            groups.entry((gap, effect)).or_default().push(resource);
        }
    }
    groups
}

/// The unread resources without which `plan` and `drift` are incomplete.
pub fn essential(snapshot: &Snapshot, namespace: Option<&str>) -> Vec<Resource> {
    use Resource::{ClusterUsherPolicy, Node, Pod, UsherPolicy};
    let is_missing = |&resource: &Resource| match snapshot.gap(resource, namespace) {
        // A cluster may have no policy.
        Some(Gap::NotInFile) => !resource.is_policy(),
        gap => gap.is_some(),
    };
    [Node, Pod, ClusterUsherPolicy, UsherPolicy].into_iter().filter(is_missing).collect()
}

/// Whether the other objects show that the cluster has some of these.
fn is_in_use(snapshot: &Snapshot, resource: Resource) -> bool {
    let mut pods = snapshot.pods.iter();
    match resource {
        Resource::Namespace | Resource::Node | Resource::Pod => true,
        Resource::PersistentVolumeClaim => pods.any(|pod| !pod.spec.volumes.is_empty()),
        Resource::PersistentVolume => snapshot.claims.iter().any(|c| !c.volume_name.is_empty()),
        Resource::StorageClass => {
            snapshot.claims.iter().any(|c| c.volume_name.is_empty() && !c.storage_class.is_empty())
        }
        Resource::RuntimeClass => pods.any(|pod| !pod.spec.runtime_class_name.is_empty()),
        Resource::LimitRange => {
            pods.any(|pod| pod.annotations.contains_key(LIMIT_RANGER_ANNOTATION))
        }
        Resource::ClusterUsherPolicy => {
            snapshot.policies.is_empty()
                && pods.any(|pod| pod.annotations.keys().any(|key| key.starts_with(OWN_KEY_PREFIX)))
        }
        Resource::UsherPolicy | Resource::Event => false,
        _ => pods.any(|pod| pod.workload().kind == resource.kind()),
    }
}
