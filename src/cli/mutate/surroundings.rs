//! What the manifests themselves say about the cluster and the policies, read before any is placed.

use std::sync::Arc;

use crate::cli::options::PolicyOptions;
use crate::files::{Document, Errors, File, Loaded, Loader};
use crate::manifest::{Parents, may_affect_others};
use crate::policy::{Policy, PolicySet};
use crate::workload::group_and_kind;

/// Loads the policies, with any that Kustomize hands over, and the manifests that affect other manifests.
pub fn load(options: &PolicyOptions, files: &[Arc<File>]) -> Result<(Loaded, Parents), Errors> {
    let may_matter = |text: &str| may_affect_others(text) || text.contains("ResourceList");
    let (mut loader, mut parents) = (Loader::default(), Parents::default());
    let mut cluster_objects = Vec::new();
    // A document that cannot be read is reported in its turn, with all the others.
    for document in files.iter().flat_map(|file| file.documents_where(may_matter)).flatten() {
        function_config(&document).into_iter().for_each(|config| loader.add_by_name(config));
        for object in document.into_objects() {
            // A NodePool changes no placement, so it is passed on whatever it holds.
            if object.text_at("/kind") != "NodePool" {
                cluster_objects.extend(object.cluster_object()?);
            }
            parents.add(&object.value);
        }
    }
    let mut loaded = options.load_with(loader)?;
    cluster_objects.into_iter().for_each(|object| object.apply(&mut loaded.state));
    Ok((loaded, parents))
}

fn function_config(document: &Document) -> Option<Document> {
    let is_list = group_and_kind(&document.value) == Some(("config.kubernetes.io", "ResourceList"));
    document.part(&["functionConfig"]).filter(|config| is_list && !config.value.is_null())
}

/// Whether any policy tells one ordinary namespace from another.
pub fn namespace_matters(set: &PolicySet) -> bool {
    let looks = |policy: &Arc<Policy>| {
        let allowed = policy.reserve.iter().flat_map(|reserve| &reserve.also_allow);
        let matchers = [&policy.matcher].into_iter().chain(&policy.exclude).chain(allowed);
        matchers.flat_map(|matcher| &matcher.0).any(|condition| condition.is_on_namespace())
            || !policy.rollout.is_empty()
            || policy.inject.substitutes()
    };
    set.policies().iter().any(looks)
}
