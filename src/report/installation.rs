//! What the reports say about usher itself.

use std::collections::BTreeSet;

use crate::engine::record_in_force;
use crate::policy::{Access, Marks, PolicySet, Pool};
use crate::scheduler::{NodePools, may_use};
use crate::state::{INSTALLED_NAME, Node, Snapshot};
use crate::workload::Kind;

/// Whether usher's next pod could use no node and get none launched, once every reserved node has its taint.
pub fn has_no_node_for_usher(snapshot: &Snapshot, set: &PolicySet) -> bool {
    let usher = snapshot.installation.as_ref();
    let deployment =
        usher.and_then(|it| snapshot.controller(&it.namespace, Kind::Deployment, INSTALLED_NAME));
    let Some(spec) = deployment.map(|it| &it.template.spec) else { return false };
    let will_bar = |pool: &Pool, node: &Node| {
        pool.nodes.marks_on(&node.labels, &node.taints) == Some(Marks::LabelAlone)
            && pool.is_enforced()
            && !spec
                .placement
                .tolerations
                .iter()
                .any(|it| pool.nodes.is_opened_by(it, &Access::None))
    };
    let is_open = |node: &Node| {
        may_use(spec, node) && !set.pools().all().iter().any(|pool| will_bar(pool, node))
    };
    !snapshot.nodes.is_empty()
        && !snapshot.nodes.iter().any(|node| is_open(node))
        && NodePools::new(&snapshot.state).launching_for_spec(spec).is_empty()
}

/// The DaemonSets whose templates hold what usher added, each as `namespace/name`.
pub fn placed_daemon_sets(snapshot: &Snapshot) -> Vec<String> {
    let daemon_sets = snapshot.controllers.iter().filter(|it| it.kind == Kind::DaemonSet);
    let placed =
        daemon_sets.filter(|it| record_in_force(&it.metadata.annotations, &it.template).is_some());
    placed.map(|it| format!("{}/{}", it.metadata.namespace, it.metadata.name)).collect()
}

/// The namespaces with pods, of all or of `only` one, that usher's `namespaceSelector` leaves out. System
/// namespaces do not count.
pub fn uncovered_namespaces<'s>(snapshot: &'s Snapshot, only: Option<&str>) -> BTreeSet<&'s str> {
    let Some(usher) = &snapshot.installation else { return BTreeSet::new() };
    let names = snapshot.state.namespaces().map(|namespace| namespace.name.as_str());
    let uncovered =
        names.filter(|name| only.is_none_or(|only| only == *name) && !snapshot.is_covered(name));
    let is_ordinary =
        |name: &&str| usher.namespace != *name && !usher.settings.system_namespaces.contains(name);
    uncovered.filter(is_ordinary).filter(|name| !snapshot.pods_in(name).is_empty()).collect()
}
