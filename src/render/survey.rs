//! What `plan` and `drift` both say about the cluster as a whole.

use std::collections::BTreeSet;

use super::gaps;
use super::refusal::plugin_note;
use super::wording::{count, named, policies};
use crate::engine::{TenantInSystemNamespace, Undecidable, tenants_in_system_namespaces};
use crate::policy::PolicySet;
use crate::report::installation::{has_no_node_for_usher, uncovered_namespaces};
use crate::state::Snapshot;
use crate::state::snapshot::Resource;

const NAMES_SHOWN: usize = 4;

/// What a report covers, and what it could not take into account.
pub struct Limitations<'a> {
    /// The only namespace that is covered, if not all are.
    pub namespace: Option<&'a str>,
    /// What makes the report less exact, or needs attention in the cluster.
    pub warnings: Vec<String>,
    /// Why the report is incomplete: each cause once, with its remedy.
    pub errors: Vec<String>,
}

impl<'a> Limitations<'a> {
    /// Words what the snapshot lacks, and which tenants escape `set`. `undecided` has an entry for
    /// each workload that is left out.
    pub fn new(
        snapshot: &Snapshot,
        set: &PolicySet,
        namespace: Option<&'a str>,
        undecided: &[Undecidable],
    ) -> Self {
        let namespaces = BTreeSet::from_iter(undecided.iter().map(|cause| &cause.namespace));
        let needing = BTreeSet::from_iter(undecided.iter().map(|cause| &cause.policy));
        let left_out = (!undecided.is_empty()).then(|| {
            format!(
                "it leaves out {}, because the labels of {} are not known and are needed by {}; {}",
                count(undecided.len(), "workload"),
                named("namespace", "namespaces", namespaces, NAMES_SHOWN),
                policies(needing, NAMES_SHOWN),
                gaps::remedy(snapshot, &[Resource::Namespace]),
            )
        });
        let errors = gaps::error(snapshot, namespace).into_iter().chain(left_out).collect();
        let tenants = tenants_in_system_namespaces(set, &snapshot.state).into_iter();
        let tenants =
            tenants.filter(|tenant| namespace.is_none_or(|only| tenant.namespace == only));
        let tenants = tenants.map(|TenantInSystemNamespace { namespace, label, policy }| {
            format!(
                "namespace {namespace} has the label {label}, which policy {} uses for tenants, but its name makes \
                 it a system namespace, so its pods are not placed and may use reserved nodes; remove the \
                 label, or list the namespace in extraSystemNamespaces if it really is one",
                policy.id
            )
        });
        let homeless = has_no_node_for_usher(snapshot, set).then(|| {
            "no node is left for usher's own next pod, which no policy places; keep a node that it may use, or give it \
             a toleration with the chart's value `tolerations`".into()
        });
        let uncovered = uncovered_namespaces(snapshot, namespace);
        let uncovered = (!uncovered.is_empty()).then(|| format!(
            "the namespaceSelector that usher is installed with leaves out {}, so no policy or reservation holds there, and \
             those workloads are not checked",
            named("namespace", "namespaces", uncovered, NAMES_SHOWN)
        ));
        let warnings = gaps::warnings(snapshot, namespace)
            .into_iter()
            .chain(tenants)
            .chain(homeless)
            .chain(uncovered);
        let warnings = warnings.chain(plugin_note(&snapshot.state, namespace)).collect();
        Self { namespace, warnings, errors }
    }

    /// Whether there are no errors.
    pub fn is_complete(&self) -> bool {
        self.errors.is_empty()
    }
}
