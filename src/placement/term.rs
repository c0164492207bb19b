//! Node selector terms: alternatives, each a list of requirements that must all hold.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lists::not_among;
use super::wire::list;
use super::{Labels, Operator, Requirement, Text};

/// The nodes that a pod may run on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelector {
    /// Alternatives: a node must match at least one.
    #[serde(deserialize_with = "list")]
    pub node_selector_terms: Vec<NodeSelectorTerm>,
}

/// Requirements on a node, which must all hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelectorTerm {
    /// Requirements on the node's labels.
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<Requirement>,
    /// Requirements on the node's name: key metadata.name, In or NotIn, one value.
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub match_fields: Vec<Requirement>,
    /// Kept, because merging may write a pod's own term again.
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown: BTreeMap<Text, Value>,
}

impl NodeSelector {
    /// Whether a node meets at least one term.
    pub fn matches(&self, node_name: &str, labels: &Labels) -> bool {
        self.node_selector_terms.iter().any(|term| term.matches(node_name, labels))
    }
}

impl NodeSelectorTerm {
    /// A term of these requirements on labels.
    pub fn of(match_expressions: impl IntoIterator<Item = Requirement>) -> Self {
        Self { match_expressions: match_expressions.into_iter().collect(), ..Self::default() }
    }

    /// An empty term is valid, and matches no node.
    pub fn is_empty(&self) -> bool {
        self.match_expressions.is_empty() && self.match_fields.is_empty()
    }

    /// Whether a node meets every requirement. No node meets an empty term.
    pub fn matches(&self, node_name: &str, labels: &Labels) -> bool {
        !self.is_empty()
            && self.match_expressions.iter().all(|r| r.matches(labels.value(&r.key)))
            && self.match_fields.iter().all(|r| r.is_valid_field() && r.matches(Some(node_name)))
    }

    /// Whether the API server would accept it.
    pub fn is_valid(&self) -> bool {
        self.match_expressions.iter().all(Requirement::is_valid_expression)
            && self.match_fields.iter().all(Requirement::is_valid_field)
    }

    /// The one node that this term names, as a DaemonSet's pod does.
    pub fn pin(&self) -> Option<&Text> {
        self.match_fields
            .iter()
            .find(|r| r.operator == Operator::In && r.is_valid_field())?
            .values
            .first()
    }

    /// Whether it is `other` with requirements appended.
    pub fn extends(&self, other: &NodeSelectorTerm) -> bool {
        self.match_expressions.starts_with(&other.match_expressions)
            && self.match_fields.starts_with(&other.match_fields)
            && self.unknown == other.unknown
    }

    /// Adds the requirements of `other` that this does not hold already.
    pub fn and(&mut self, other: &NodeSelectorTerm) {
        fn add(own: &mut Vec<Requirement>, more: &[Requirement]) {
            let missing = not_among(more, own);
            own.extend(missing.into_iter().cloned());
        }
        add(&mut self.match_expressions, &other.match_expressions);
        add(&mut self.match_fields, &other.match_fields);
    }
}

impl fmt::Display for NodeSelectorTerm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("an empty term");
        }
        write_some(f, self.match_expressions.iter().chain(&self.match_fields), " and ")
    }
}

impl fmt::Display for NodeSelector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_some(f, self.node_selector_terms.iter(), ", or ")
    }
}

/// Writes the first few of a list. Messages quote a pod's lists, which may hold thousands.
pub fn write_some(
    f: &mut fmt::Formatter,
    mut items: impl Iterator<Item = impl fmt::Display>,
    between: &str,
) -> fmt::Result {
    for (at, item) in items.by_ref().take(6).enumerate() {
        write!(f, "{}{item}", if at == 0 { "" } else { between })?;
    }
    match items.count() {
        0 => Ok(()),
        more => write!(f, "{between}{more} more"),
    }
}
