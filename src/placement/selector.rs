//! Label selectors, which pick pods and namespaces.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wire::list;
use super::{Labels, Requirement, Text};

/// Picks objects by their labels. Everything given must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LabelSelector {
    /// Labels that must be there, with exactly these values.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub match_labels: Labels,
    /// Requirements that must all hold.
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<Requirement>,
}

impl LabelSelector {
    /// An empty selector matches everything.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.all_in(labels)
            && self.match_expressions.iter().all(|r| r.matches(labels.value(&r.key)))
    }

    /// Whether it asks for nothing.
    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    /// Removes the requirements on these keys from `matchExpressions`.
    pub fn remove_keys<'a>(&mut self, keys: impl IntoIterator<Item = &'a Text>) {
        let keys: foldhash::HashSet<&Text> = keys.into_iter().collect();
        self.match_expressions.retain(|requirement| !keys.contains(&requirement.key));
    }

    /// The label keys that it reads.
    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.match_labels
            .keys()
            .chain(self.match_expressions.iter().map(|requirement| &requirement.key))
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.match_labels)?;
        for (at, requirement) in self.match_expressions.iter().enumerate() {
            write!(f, "{}{requirement}", if at + self.match_labels.len() == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}
