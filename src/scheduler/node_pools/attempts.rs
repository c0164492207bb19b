//! The sets of requirements that Karpenter tries for one pod, one after another.

use std::collections::BTreeSet;

use super::values::AllowedLabels;
use crate::placement::karpenter::normalized;
use crate::placement::{NodeSelectorTerm, Placement, Taint, Text, Toleration};

/// A pod's node selector with one required term, and perhaps one preferred term as if it were required.
pub(super) struct LaunchAttempt {
    pub allowed: AllowedLabels,
    /// The labels that a node must have to meet the selector and the required term.
    pub needed: BTreeSet<Text>,
    /// The node that the term names in `matchFields`, which no new node can be.
    pub pin: Option<Text>,
}

/// A pod's attempts, which are the same for every pool.
pub(super) struct Attempts {
    /// Each required term with no preference, which is how the scheduler reads the pod.
    pub required: Vec<LaunchAttempt>,
    /// Karpenter's own attempts in its order. This is empty if the pod has no preference.
    preferring: Vec<LaunchAttempt>,
    tolerations: Vec<Toleration>,
}

impl Attempts {
    pub fn new(placement: &Placement) -> Self {
        let terms: Vec<_> = match placement.terms() {
            None | Some([]) => vec![None],
            Some(terms) => terms.iter().map(Some).collect(),
        };
        let attempt = |term, preferred| LaunchAttempt::new(placement, term, preferred);
        let mut preferred: Vec<_> = placement.preferred().iter().collect();
        preferred.sort_by_key(|term| std::cmp::Reverse(term.weight));
        let mut preferring = Vec::new();
        // Karpenter drops required terms until one is left, and only then drops preferences.
        if let ([heaviest, lighter @ ..], Some(&last)) = (preferred.as_slice(), terms.last()) {
            preferring.extend(terms.iter().map(|&term| attempt(term, Some(&heaviest.preference))));
            preferring.extend(lighter.iter().map(|wish| attempt(last, Some(&wish.preference))));
            preferring.push(attempt(last, None));
        }
        Self {
            required: terms.iter().map(|&term| attempt(term, None)).collect(),
            preferring,
            tolerations: placement.tolerations.clone(),
        }
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
    }

    /// The attempts that Karpenter makes.
    pub fn of_karpenter(&self) -> &[LaunchAttempt] {
        if self.preferring.is_empty() { &self.required } else { &self.preferring }
    }
}

impl LaunchAttempt {
    fn new(
        placement: &Placement,
        term: Option<&NodeSelectorTerm>,
        preferred: Option<&NodeSelectorTerm>,
    ) -> Self {
        let required = term.into_iter().flat_map(|term| &term.match_expressions);
        let wished = preferred.into_iter().flat_map(|term| &term.match_expressions);
        let needed = required.clone().filter(|one| !one.matches(None)).map(|one| &one.key);
        let needed = needed.chain(placement.node_selector.keys());
        Self {
            allowed: AllowedLabels::new(&placement.node_selector, required.chain(wished)),
            needed: needed.map(|key| normalized(key).into()).collect(),
            pin: term.and_then(NodeSelectorTerm::pin).cloned(),
        }
    }
}
