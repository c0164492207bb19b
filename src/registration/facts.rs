//! The little that the entries depend on among a cluster's namespaces and nodes.

use std::collections::BTreeSet;

use crate::placement::{Text, syntax};
use crate::policy::{Glob, PolicySet};
use crate::state::State;

/// The most namespaces that a selector lists for fitting a system glob. A condition leaves out the rest.
const MAX_SEEN_SYSTEM_NAMES: usize = 250;

/// What the entries depend on, beside policies and settings. While it stays equal, so do they.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterFacts {
    /// The system namespaces that are named in full, or that usher has seen.
    pub(super) system_names: Vec<Text>,
    /// The positions of the pools in which some node lacks the taint.
    pub(super) partly_tainted_pools: BTreeSet<usize>,
}

impl ClusterFacts {
    /// The facts of this cluster that matter to these policies.
    pub fn of(set: &PolicySet, state: &State) -> Self {
        let globs = system_globs(set);
        let listed = set.system_namespaces().globs().filter_map(Glob::literal);
        let seen = state.namespaces().map(|namespace| namespace.name.as_str());
        let seen: BTreeSet<&str> =
            seen.filter(|name| globs.iter().any(|it| it.matches(name))).collect();
        let names: BTreeSet<&str> =
            listed.chain(seen.into_iter().take(MAX_SEEN_SYSTEM_NAMES)).collect();
        Self {
            system_names: names
                .into_iter()
                .filter(|it| syntax::is_dns_label(it))
                .map(Text::from)
                .collect(),
            partly_tainted_pools: state
                .partly_marked(set.pools())
                .label_alone
                .keys()
                .copied()
                .collect(),
        }
    }
}

/// The system namespaces that no selector can list.
pub(super) fn system_globs(set: &PolicySet) -> Vec<Glob> {
    set.system_namespaces().globs().filter(|glob| glob.literal().is_none()).cloned().collect()
}
