//! Whether a pod's own node constraints make sense.

use crate::placement::logic::{Budget, Rule, TooComplex, satisfiable};
use crate::placement::{NodeSelectorTerm, Placement, Text, syntax};

/// The state of a pod's own node constraints. A pod that is not sound is never made schedulable,
/// and no policy is blamed for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Soundness {
    /// Some node could meet them.
    Sound,
    /// The API server will refuse them, unless it knows more than usher does.
    Invalid,
    /// They are valid, but no node could meet them.
    Unsatisfiable,
}

impl Soundness {
    /// Judges a pod's node selector and required node affinity.
    pub fn of(pod: &Placement, budget: &Budget) -> Result<Self, TooComplex> {
        let is_valid = |(key, value): (&Text, &Text)| {
            syntax::key_error(key).or(syntax::value_error(value)).is_none()
        };
        let are_valid =
            |terms: &[_]| !terms.is_empty() && terms.iter().all(NodeSelectorTerm::is_valid);
        Ok(if !pod.terms().is_none_or(are_valid) || !pod.node_selector.iter().all(is_valid) {
            Self::Invalid
        } else if pod.required().is_none() || satisfiable(Rule::of(pod), &[], budget)? {
            Self::Sound
        } else {
            Self::Unsatisfiable
        })
    }
}
