//! Finds what the command line names: a pod, a workload, or the pods of some manifests.

use std::collections::BTreeSet;

use anyhow::{anyhow, bail};

use super::typos::{Typo, bad_quantities, near_misses};
use crate::cli::options::add_labels;
use crate::cli::placing::{about, dotted, namespace_of, origin_of, unreadable};
use crate::cli::terminal;
use crate::files::{Document, Errors, Problem};
use crate::manifest::{Found, Layout, find_sites};
use crate::render::wording::listed;
use crate::report::ClusterWorkload;
use crate::report::explain::{Target, kind_named};
use crate::state::snapshot::Resource;
use crate::state::{Namespace, Snapshot, State};
use crate::workload::group_and_kind;

/// The kind and the name, from `NAME`, `KIND/NAME` or `KIND NAME`.
pub fn parse(words: &[String]) -> anyhow::Result<(&str, &str)> {
    let parts: Vec<&str> = words.iter().flat_map(|word| word.split('/')).collect();
    match *parts.as_slice() {
        [name] if !name.is_empty() => Ok(("Pod", name)),
        [kind, name] if !kind.is_empty() && !name.is_empty() => Ok((kind_named(kind), name)),
        _ => bail!("`{}` is neither a pod's name nor KIND/NAME", words.join(" ")),
    }
}

pub fn named<'s>(
    snapshot: &'s Snapshot,
    namespace: &str,
    kind: &str,
    name: &str,
) -> anyhow::Result<Target<'s>> {
    let found = match kind {
        "Pod" => snapshot.pod(namespace, name).map(|pod| Target::pod(snapshot, pod)),
        _ => ClusterWorkload::find(snapshot, namespace, kind, name)
            .and_then(|workload| Target::workload(snapshot, &workload)),
    };
    found.ok_or_else(|| {
        let resource = Resource::ALL.iter().find(|resource| resource.kind() == kind);
        match resource.map(|&resource| (resource, snapshot.gap(resource, Some(namespace)))) {
            Some((resource, _)) if resource.workload_kind().is_none() => anyhow!("a {kind} has no pods to explain"),
            Some((resource, Some(gap))) => anyhow!("cannot find {kind} {namespace}/{name}: {gap} {resource}"),
            Some(_) => anyhow!("there is no {kind} {name} in namespace {namespace}{}", hint(snapshot, namespace, name)),
            None if !snapshot.pods_in(kind).is_empty() => anyhow!("{kind} is a namespace, not a kind; try `{name} -n {kind}`"),
            None => anyhow!("no pod in namespace {namespace} belongs to {kind}/{name}; if it has none yet, give its manifest with -f"),
        }
    })
}

/// What else the name may have meant.
fn hint(snapshot: &Snapshot, namespace: &str, name: &str) -> String {
    let pods = snapshot.pods.iter().map(|pod| (pod.key(), "pod"));
    let owners = snapshot
        .pods
        .iter()
        .filter(|pod| !pod.workload().is_bare())
        .map(|pod| ((pod.namespace.as_str(), pod.workload().name), pod.workload().kind));
    let controllers = snapshot
        .controllers
        .iter()
        .map(|controller| (controller.key(), controller.resource.kind()));
    let namesakes = pods.chain(owners).chain(controllers).filter(|((_, own), _)| *own == name);
    let namesakes: BTreeSet<_> =
        namesakes.map(|((home, _), kind)| (home != namespace, home, kind.to_lowercase())).collect();
    let tries: Vec<String> =
        namesakes.iter().map(|(_, home, kind)| format!("`{kind}/{name} -n {home}`")).collect();
    if tries.is_empty() {
        String::new()
    } else {
        format!("; try {}", tries.iter().take(3).cloned().collect::<Vec<_>>().join(" or "))
    }
}

/// Gives each manifest a namespace, as kubectl would, and lists those that have pods. The Namespace
/// objects among them count as applied.
pub fn settle_namespaces(
    manifests: &mut [Document],
    default: &str,
    state: &mut State,
) -> Result<BTreeSet<String>, Problem> {
    let mut namespaces = BTreeSet::new();
    for manifest in manifests {
        if group_and_kind(&manifest.value) == Some(("", "Namespace")) {
            let given: Namespace = manifest.read()?;
            add_labels(state, &given.name, &given.labels);
            continue;
        }
        let namespace = namespace_of(manifest).unwrap_or_else(|| default.to_owned());
        json_patch::merge(
            &mut manifest.value,
            &serde_json::json!({"metadata": {"namespace": namespace}}),
        );
        namespaces.insert(namespace);
    }
    Ok(namespaces)
}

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
    let (mut targets, mut faults) = (Vec::new(), Vec::new());
    for manifest in manifests {
        let Found { spots, strays, misses, misfits } = find_sites(&manifest.value, layouts);
        for fault in misfits.iter().chain(&misses) {
            terminal::warn(terminal::safe(about(manifest, fault)));
        }
        if let Some(stray) = strays.first() {
            let message = format!(
                "usher knows no layout for {}, so those pods are not explained",
                dotted(stray)
            );
            terminal::warn(terminal::safe(origin_of(manifest, stray).problem(message)));
        }
        let problem = |(at, fault): Typo| {
            origin_of(manifest, &at).problem(format_args!("{}: {fault}", dotted(&at)))
        };
        for spot in &spots {
            for typo in near_misses(&manifest.value, &spot.site.spec) {
                terminal::warn(terminal::safe(problem(typo)));
            }
            let made = spot.edit(&mut manifest.value.clone(), |whole| {
                faults.extend(bad_quantities(whole, &spot.site.spec).into_iter().map(problem));
                Target::manifest(snapshot, whole, &spot.site)
            });
            let mut target = made.map_err(|cause| unreadable(manifest, &cause))?;
            target.site = (spots.len() > 1).then(|| dotted(&spot.site.spec));
            target.expect_claims(snapshot, |namespace, name| claims.contains(&(namespace, name)));
            targets.push(target);
        }
    }
    Errors::unless_empty(faults)?;
    if targets.is_empty() {
        let named = |manifest: &Document| {
            format!(
                "kind `{}` of apiVersion `{}`",
                manifest.text_at("/kind"),
                manifest.text_at("/apiVersion")
            )
        };
        let found: Vec<String> =
            BTreeSet::from_iter(manifests.iter().map(named)).into_iter().collect();
        let found =
            if found.is_empty() { "nothing".into() } else { format!("only {}", listed(&found, 3)) };
        bail!("the manifests hold no pod or known workload; found {}", terminal::safe(found));
    }
    Ok(targets)
}
