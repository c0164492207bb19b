//! Says what could not be read, what that does to an answer, and how to supply it.

use std::fmt::Display;

use super::wording::named;
use crate::report::gaps::{self, GapEffect};
use crate::report::installation::placed_daemon_sets;
use crate::state::Snapshot;
use crate::state::snapshot::{Gap, Resource};

const NAMES_SHOWN: usize = 10;

/// Why these resources were not read, as in "you may not list nodes".
pub fn unread(gap: &Gap, resources: impl Display) -> String {
    match gap {
        Gap::NotInFile => format!("the snapshot has no {resources}"),
        Gap::Forbidden => format!("you may not list {resources}"),
        Gap::OnlyIn(name) => format!("outside namespace {name} you may not list {resources}"),
    }
}

/// A warning for each gap that matters in the namespace, or in the whole cluster.
pub fn warnings(snapshot: &Snapshot, namespace: Option<&str>) -> Vec<String> {
    let gaps = gaps::relevant(snapshot, namespace).into_iter().map(|((gap, effect), resources)| {
        let effect = match effect {
            GapEffect::NamespaceLabels => {
                "usher cannot apply policies that select namespaces by label"
            }
            GapEffect::Nodes => "usher cannot tell which nodes a pod fits",
            GapEffect::FreeRoom => "nodes may have more pods, and less free room, than is shown",
            GapEffect::Templates => "those workloads are judged by their pods, not their templates",
            GapEffect::Volumes => "volumes are not checked",
            GapEffect::PodDefaults => "usher does not know what they add to a pod",
            GapEffect::Events => "the scheduler's events are not shown",
            GapEffect::Policies => "any that are installed are left out",
        };
        format!("{}, so {effect}", unread(gap, names(&resources).join(", ")))
    });
    let lookalikes = (!snapshot.lookalikes.is_empty()).then(|| {
        let places = snapshot.lookalikes.join(", ");
        format!("several namespaces have a Deployment named usher, and no settings are taken from {places}")
    });
    gaps.chain(lookalikes).chain(usher_is_off(snapshot)).collect()
}

fn usher_is_off(snapshot: &Snapshot) -> Option<String> {
    let warning = "usher's webhooks have been removed from the cluster, so no stored policy applies to new pods until usher is installed again";
    let placed = snapshot.is_usher_off.then(|| placed_daemon_sets(snapshot))?;
    Some(match placed.is_empty() {
        true => warning.into(),
        false => format!(
            "{warning}; what it added is still in the template of {}, which you can remove with `kubectl edit`",
            named("DaemonSet", "DaemonSets", placed, NAMES_SHOWN)
        ),
    })
}

/// Why a report on the namespace, or on the whole cluster, is incomplete, and how to complete it.
pub(super) fn error(snapshot: &Snapshot, namespace: Option<&str>) -> Option<String> {
    let missing = gaps::essential(snapshot, namespace);
    let (names, remedy) = (names(&missing).join(", "), remedy(snapshot, &missing));
    (!missing.is_empty()).then(|| format!("it was made without {names}; {remedy}"))
}

/// How to supply these resources.
pub(super) fn remedy(snapshot: &Snapshot, missing: &[Resource]) -> String {
    let command = format!("`kubectl get -A -o json {}`", names(missing).join(","));
    let mut gaps = missing.iter().filter_map(|resource| snapshot.gaps.get(resource));
    match gaps.all(|gap| *gap == Gap::NotInFile) {
        true => format!("add the output of {command} to the snapshot"),
        false => format!(
            "run usher as a user who may run {command}, as the ClusterRole usher-reader allows"
        ),
    }
}

fn names(resources: &[Resource]) -> Vec<&'static str> {
    resources.iter().map(|resource| resource.plural()).collect()
}
