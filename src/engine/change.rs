//! Placements and their differences, in words.

use std::fmt;

use super::Patch;
use crate::placement::{Labels, NodeSelector, Placement, only_in, write_some};

/// A node selector and required node affinity, which read as "a node with ...".
#[derive(Clone, Debug, PartialEq)]
pub struct NodeConstraints {
    pub selector: Labels,
    pub required: Option<NodeSelector>,
}

impl NodeConstraints {
    pub fn of(placement: &Placement) -> Self {
        Self { selector: placement.node_selector.clone(), required: placement.required().cloned() }
    }
}

impl fmt::Display for NodeConstraints {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_some(f, self.selector.iter().map(|(key, value)| format!("{key}={value}")), " and ")?;
        match &self.required {
            None => Ok(()),
            Some(terms) if self.selector.is_empty() => write!(f, "{terms}"),
            Some(terms) if terms.node_selector_terms.len() == 1 => write!(f, " and {terms}"),
            Some(terms) => write!(f, " and ({terms})"),
        }
    }
}

/// One placement becoming another. It reads as "it makes the pod ...".
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub before: Placement,
    pub after: Placement,
}

impl Change {
    /// As a patch to a pod.
    pub fn patch(&self) -> Patch {
        let mut patch = Patch::default();
        patch.placement("/spec", &self.before, &self.after);
        patch
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (gained, lost) =
            (only_in(&self.after, &self.before), only_in(&self.before, &self.after));
        if gained.is_empty() && lost.is_empty() {
            return f.write_str("have the same rules in another order");
        }
        let sides =
            [("gain", gained), ("lose", lost)].into_iter().filter(|(_, rules)| !rules.is_empty());
        for (at, (verb, rules)) in sides.enumerate() {
            write!(f, "{}{verb} ", if at == 0 { "" } else { ", and " })?;
            write_some(f, rules.iter(), "; ")?;
        }
        Ok(())
    }
}
