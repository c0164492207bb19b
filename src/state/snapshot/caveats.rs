//! Says which of a snapshot's gaps matter, and what each does to an answer.

use std::collections::BTreeMap;

use super::{Gap, Resource, Snapshot};
use crate::policy::ANNOTATION_PREFIX;

impl Snapshot {
    /// A sentence for each gap that bears on the namespace, or on the whole cluster.
    pub fn caveats(&self, namespace: Option<&str>) -> Vec<String> {
        let mut groups = BTreeMap::<(&Gap, &str), Vec<&str>>::new();
        // Only `drift` reads budgets, and it names each restart that it holds back without them.
        for resource in Resource::all().filter(|&r| r != Resource::PodDisruptionBudget) {
            // The pods of every namespace take room.
            let scope = namespace.filter(|_| resource != Resource::Pod);
            if let Some(gap) = self.gap(resource, scope)
                && (*gap != Gap::NotInFile || self.needs(resource))
            {
                groups.entry((gap, consequence(resource))).or_default().push(resource.plural());
            }
        }
        let sentence = |((gap, so), names): ((&Gap, &str), Vec<&str>)| {
            format!("{gap} {}, so {so}", names.join(", "))
        };
        let lookalikes = (!self.lookalikes.is_empty()).then(|| {
            let places = self.lookalikes.join(", ");
            format!("several Deployments are named usher, so no settings are taken from {places}")
        });
        groups.into_iter().map(sentence).chain(lookalikes).collect()
    }

    /// Why no answer can count as a clean one: some of these resources, or the policies, are missing.
    pub fn blind_spot(&self, namespace: Option<&str>, vital: &[Resource]) -> Option<String> {
        let policies = [Resource::ClusterUsherPolicy, Resource::UsherPolicy];
        let missing = |resource: &&Resource| match self.gap(**resource, namespace) {
            // A cluster may have no policy.
            Some(Gap::NotInFile) => !resource.is_policy(),
            gap => gap.is_some(),
        };
        let lacking: Vec<_> = vital.iter().chain(&policies).filter(missing).copied().collect();
        let names: Vec<_> = lacking.iter().map(|resource| resource.plural()).collect();
        (!names.is_empty())
            .then(|| format!("it was made without {}; {}", names.join(", "), self.remedy(&lacking)))
    }

    /// How to supply these resources.
    pub fn remedy(&self, lacking: &[Resource]) -> String {
        let names: Vec<_> = lacking.iter().map(|resource| resource.plural()).collect();
        let command = format!("`kubectl get -A -o json {}`", names.join(","));
        let is_withheld = |r: &Resource| self.gaps.get(r).is_some_and(|gap| *gap != Gap::NotInFile);
        match lacking.iter().any(is_withheld) {
            true => format!("run it as a user for whom {command} works"),
            false => format!("add the output of {command} to the snapshot"),
        }
    }

    /// Whether the other objects show that the cluster has some of these.
    fn needs(&self, resource: Resource) -> bool {
        let mut pods = self.pods.iter();
        match resource {
            Resource::Namespace | Resource::Node | Resource::Pod => true,
            Resource::PersistentVolumeClaim => pods.any(|pod| !pod.spec.volumes.is_empty()),
            Resource::PersistentVolume => self.claims.iter().any(|c| !c.volume_name.is_empty()),
            Resource::StorageClass => {
                self.claims.iter().any(|c| c.volume_name.is_empty() && !c.storage_class.is_empty())
            }
            Resource::RuntimeClass => pods.any(|pod| !pod.spec.runtime_class_name.is_empty()),
            Resource::ClusterUsherPolicy => {
                self.policies.is_empty()
                    && pods.any(|pod| {
                        pod.annotations.keys().any(|key| key.starts_with(ANNOTATION_PREFIX))
                    })
            }
            Resource::UsherPolicy | Resource::Event => false,
            _ => pods.any(|pod| pod.workload().kind == resource.kind()),
        }
    }
}

fn consequence(resource: Resource) -> &'static str {
    match resource {
        Resource::Namespace => "policies that go by a namespace's labels cannot be judged",
        Resource::Node => "nothing can be said of nodes",
        Resource::Pod => "nodes may have less room, and more pods, than is shown",
        Resource::PersistentVolumeClaim | Resource::PersistentVolume | Resource::StorageClass => {
            "volumes are not checked"
        }
        Resource::RuntimeClass => "what they add to a pod is not known",
        Resource::Event => "the scheduler's own words are not shown",
        Resource::ClusterUsherPolicy | Resource::UsherPolicy => {
            "any that are installed are left out"
        }
        _ => "those workloads are known only by their pods",
    }
}
