//! Finds what the command line names: a pod, a workload, or the pods of some manifests.

use std::collections::BTreeSet;

use anyhow::{anyhow, bail};

use crate::cli::intake::{self, Purpose, dotted, namespace_of};
use crate::cli::terminal;
use crate::files::{Diagnostic, Document};
use crate::manifest::{ClusterObject, Layout};
use crate::policy::PolicySet;
use crate::render::gaps::unread;
use crate::report::ClusterWorkload;
use crate::report::explain::Target;
use crate::state::snapshot::Resource;
use crate::state::{Snapshot, State};
use crate::workload::{Kind, group_and_kind};

/// The kind and the name, from `NAME`, `KIND/NAME` or `KIND NAME`.
pub fn parse(words: &[String]) -> anyhow::Result<(&str, &str)> {
    let parts: Vec<&str> = words.iter().flat_map(|word| word.split('/')).collect();
    match *parts.as_slice() {
        [name] if !name.is_empty() => Ok(("Pod", name)),
        [kind, name] if !kind.is_empty() && !name.is_empty() => Ok((kind_named(kind), name)),
        _ => bail!("`{}` is neither a pod's name nor KIND/NAME", words.join(" ")),
    }
}

/// The kind that kubectl takes this word for: `deploy`, `deployments.apps` and the like.
fn kind_named(word: &str) -> &str {
    let word = word.split_once('.').map_or(word, |(kind, _)| kind);
    let kind = match word.to_ascii_lowercase().as_str() {
        "po" => Kind::Pod,
        "deploy" => Kind::Deployment,
        "sts" => Kind::StatefulSet,
        "ds" => Kind::DaemonSet,
        "rs" => Kind::ReplicaSet,
        "cj" => Kind::CronJob,
        "rc" => Kind::ReplicationController,
        name => {
            let is_it =
                |one: &Resource| one.plural() == name || one.kind().eq_ignore_ascii_case(name);
            return Resource::all().find(is_it).map_or(word, |resource| resource.kind());
        }
    };
    kind.name()
}

/// The pod or workload with this kind and name, or an error that says what else the name may mean.
pub fn named<'s>(
    snapshot: &'s Snapshot,
    today: &PolicySet,
    namespace: &str,
    kind: &str,
    name: &str,
) -> anyhow::Result<Target<'s>> {
    let found = match kind {
        "Pod" => snapshot.pod(namespace, name).map(|pod| Target::pod(snapshot, pod)),
        _ => ClusterWorkload::find(snapshot, namespace, kind, name)
            .and_then(|workload| Target::workload(snapshot, &workload, today)),
    };
    found.ok_or_else(|| {
        let resource = Resource::all().find(|resource| resource.kind() == kind);
        match resource.map(|resource| (resource, snapshot.gap(resource, Some(namespace)))) {
            Some((resource, _)) if !matches!(resource, Resource::Pod | Resource::Controller(_)) => anyhow!("a {kind} has no pods to explain"),
            Some((resource, Some(gap))) => anyhow!("cannot find {kind} {namespace}/{name}: {}", unread(gap, resource)),
            Some(_) => anyhow!("there is no {kind} {name} in namespace {namespace}{}", hint(snapshot, namespace, name)),
            None if !snapshot.pods_in(kind).is_empty() => anyhow!("{kind} is a namespace, not a kind; try `{name} -n {kind}`"),
            None => anyhow!("no pod in namespace {namespace} belongs to {kind}/{name}; if it has none yet, give its manifest with -f"),
        }
    })
}

/// What else the name may have meant.
fn hint(snapshot: &Snapshot, namespace: &str, name: &str) -> String {
    let pods = snapshot.pods.iter().map(|pod| (pod.key(), "pod"));
    let owned = snapshot.pods.iter().filter(|pod| !pod.workload().is_bare());
    let owners = owned.map(|pod| ((&*pod.namespace, pod.workload().name), pod.workload().kind));
    let controllers =
        snapshot.controllers.iter().map(|controller| (controller.key(), controller.kind.name()));
    let namesakes = pods.chain(owners).chain(controllers).filter(|((_, own), _)| *own == name);
    let namesakes: BTreeSet<_> =
        namesakes.map(|((home, _), kind)| (home != namespace, home, kind.to_lowercase())).collect();
    let tries =
        namesakes.iter().take(3).map(|(_, home, kind)| format!("`{kind}/{name} -n {home}`"));
    tries
        .enumerate()
        .map(|(at, one)| format!("{} {one}", if at == 0 { "; try" } else { " or" }))
        .collect()
}

/// Gives each manifest a namespace, as kubectl would, and lists those namespaces. The Namespace and
/// RuntimeClass objects among the manifests are applied to `state`.
pub fn settle_namespaces(
    manifests: &mut [Document],
    default: &str,
    state: &mut State,
) -> Result<BTreeSet<String>, Diagnostic> {
    let mut namespaces = BTreeSet::new();
    for manifest in manifests {
        if let Some(object) = manifest.cluster_object()? {
            // A Node in a manifest must not hide the real one, with its capacity and its pods.
            if !matches!(object, ClusterObject::Node(_)) {
                object.apply(state);
            }
            continue;
        }
        // A value of the wrong type stays, to be reported.
        let written = manifest.value.pointer("/metadata/namespace");
        if written.is_none_or(|name| name.is_null() || name == "") {
            let named = serde_json::json!({"metadata": {"namespace": default}});
            json_patch::merge(&mut manifest.value, &named);
        }
        namespaces.extend(namespace_of(manifest));
    }
    Ok(namespaces)
}

/// One pod of each pod template in the manifests.
pub fn of_manifests<'s>(
    snapshot: &'s Snapshot,
    manifests: &[Document],
    layouts: &[Layout],
) -> anyhow::Result<Vec<Target<'s>>> {
    let claims = manifests
        .iter()
        .filter(|manifest| group_and_kind(&manifest.value) == Some(("", "PersistentVolumeClaim")));
    let claims: BTreeSet<_> = claims
        .map(|claim| (claim.text_at("/metadata/namespace"), claim.text_at("/metadata/name")))
        .collect();
    let mut targets = Vec::new();
    intake::each_workload(Purpose::Explain, manifests, layouts, |manifest, contents| {
        if let Some(field) = contents.unmapped.first() {
            terminal::warn(terminal::safe(intake::unmapped(manifest, field, "are not explained")));
        }
        for template in &contents.templates {
            let read = |workload: &_, path: &_| Target::manifest(snapshot, workload, path);
            let mut target = intake::read_template(manifest, template, read)?;
            // A custom resource goes by its own name, and not by that of its operator's workload.
            if let Some((kind, name)) = manifest.title().split_once('/') {
                (target.kind, target.name) = (kind.into(), name.into());
            }
            target.site = (contents.templates.len() > 1).then(|| dotted(template.pointer()));
            target.expect_claims(snapshot, |namespace, name| claims.contains(&(namespace, name)));
            targets.push(target);
        }
        Ok(())
    })?;
    Ok(targets)
}
