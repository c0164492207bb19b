//! A node selector and required node affinity, as a message shows them.

use std::fmt;

use crate::placement::{Labels, NodeSelector, Placement, write_some};

/// What a pod or a policy requires of a node. Its text completes "a node with ...".
#[derive(Clone, Debug, PartialEq)]
pub struct NodeConstraints {
    /// The node selector.
    pub selector: Labels,
    /// The required node affinity.
    pub required: Option<NodeSelector>,
}

impl NodeConstraints {
    /// The node constraints of a placement.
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
