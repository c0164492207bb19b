//! One demand on a label, as label selectors and node affinity both write it.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wire::{list, open_enum, or_default};
use super::{Text, syntax};

/// The only field that `matchFields` can name.
pub const NODE_NAME_FIELD: &str = "metadata.name";

open_enum! {
    /// How a label is compared. `Gt` and `Lt` are for nodes only.
    Operator { In, NotIn, Exists, DoesNotExist, Gt, Lt }
}

/// A demand on one label.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Requirement {
    /// The label's key.
    #[serde(deserialize_with = "or_default")]
    #[schemars(with = "String")]
    pub key: Text,
    /// In, NotIn, Exists or DoesNotExist; for nodes also Gt or Lt.
    pub operator: Operator,
    /// One or more for In and NotIn, none for Exists and DoesNotExist, one integer for Gt and Lt.
    #[serde(deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub values: Vec<Text>,
    /// Kept, because merging may write a pod's own requirement again.
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown: BTreeMap<Text, Value>,
}

impl Requirement {
    /// A requirement on one key.
    pub fn new(
        key: impl Into<Text>,
        operator: Operator,
        values: impl IntoIterator<Item = impl Into<Text>>,
    ) -> Self {
        let values = values.into_iter().map(Into::into).collect();
        Self { key: key.into(), operator, values, unknown: BTreeMap::new() }
    }

    /// Whether a label with this value, or none, meets it. A malformed requirement is met by nothing.
    pub fn matches(&self, label: Option<&str>) -> bool {
        let listed = || label.is_some_and(|label| self.values.iter().any(|value| value == label));
        let numbers = || Some((label?.parse::<i64>().ok()?, self.bound()?));
        self.count_error().is_none()
            && match self.operator {
                Operator::In => listed(),
                Operator::NotIn => !listed(),
                Operator::Exists => label.is_some(),
                Operator::DoesNotExist => label.is_none(),
                Operator::Gt => numbers().is_some_and(|(label, bound)| label > bound),
                Operator::Lt => numbers().is_some_and(|(label, bound)| label < bound),
                Operator::Unset | Operator::Other(_) => false,
            }
    }

    /// The integer that `Gt` or `Lt` compares with.
    pub fn bound(&self) -> Option<i64> {
        self.values.first()?.parse().ok()
    }

    /// Why the operator cannot take this many values, if it cannot.
    pub fn count_error(&self) -> Option<&'static str> {
        match (&self.operator, self.values.len()) {
            (Operator::In | Operator::NotIn, 0) => Some("needs at least one value"),
            (Operator::Exists | Operator::DoesNotExist, 1..) => Some("takes no values"),
            (Operator::Gt | Operator::Lt, 0 | 2..) => Some("needs exactly one value"),
            _ => None,
        }
    }

    /// Whether the API server would accept it among a term's `matchExpressions`.
    pub fn is_valid_expression(&self) -> bool {
        !matches!(self.operator, Operator::Unset | Operator::Other(_))
            && self.count_error().is_none()
            && syntax::key_error(&self.key).is_none()
            && self.values.iter().all(|value| syntax::value_error(value).is_none())
    }

    /// Whether the API server would accept it among a term's `matchFields`.
    pub fn is_valid_field(&self) -> bool {
        self.key == NODE_NAME_FIELD
            && matches!(self.operator, Operator::In | Operator::NotIn)
            && matches!(self.values.as_slice(), [name] if syntax::is_subdomain(name))
    }
}

/// As kubectl writes a selector, with a long list cut short.
impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 8;
        let Self { key, operator, values, .. } = self;
        match (operator, values.as_slice()) {
            (Operator::In, [value]) => write!(f, "{key}={value}"),
            (Operator::NotIn, [value]) => write!(f, "{key}!={value}"),
            (Operator::Gt, [value]) => write!(f, "{key}>{value}"),
            (Operator::Lt, [value]) => write!(f, "{key}<{value}"),
            (Operator::Exists, []) => write!(f, "{key}"),
            (Operator::DoesNotExist, []) => write!(f, "!{key}"),
            _ => {
                let shown: Vec<&str> = values.iter().take(SHOWN).map(Text::as_str).collect();
                let more = if values.len() > SHOWN { ", ..." } else { "" };
                write!(f, "{key} {} ({}{more})", operator.as_str().to_lowercase(), shown.join(", "))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matching_follows_the_scheduler() {
        for (operator, values, label, expected) in [
            ("NotIn", &["a"][..], None, true),
            ("DoesNotExist", &[], None, true),
            ("In", &[""], None, false),
            ("In", &[""], Some(""), true),
            ("Gt", &["3"], Some("04"), true),
            ("Gt", &["4"], Some("4"), false),
            ("Lt", &["4"], Some("x"), false),
            ("Gt", &["abc"], Some("4"), false),
            ("NotIn", &[], Some("a"), false),
            ("Like", &["a"], Some("a"), false),
        ] {
            let requirement = Requirement::new("k", operator.into(), values.iter().copied());
            assert_eq!(requirement.matches(label), expected, "{requirement} on {label:?}");
        }
    }
}
