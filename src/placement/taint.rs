//! Taints, and the tolerations that get a pod past them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Text;
use super::wire::{open_enum, or_default};

open_enum! {
    /// What a taint does to a pod that does not tolerate it.
    Effect { NoSchedule, PreferNoSchedule, NoExecute }
}

open_enum! {
    /// `Gt` and `Lt`, behind a feature gate from Kubernetes 1.35, are read as `Other`.
    TolerationOperator { Equal, Exists }
}

/// A mark on a node that keeps off the pods which do not tolerate it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(default)]
pub struct Taint {
    #[serde(deserialize_with = "or_default")]
    pub key: Text,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Text::is_empty")]
    pub value: Text,
    pub effect: Effect,
}

/// Lets a pod onto nodes that have a matching taint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Toleration {
    /// The taint's key. Leave it out, with operator Exists, to tolerate every key.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Text::is_empty")]
    #[schemars(with = "String")]
    pub key: Text,
    /// Equal (the default) compares the value; Exists takes any value.
    #[serde(skip_serializing_if = "TolerationOperator::is_unset")]
    pub operator: TolerationOperator,
    /// The taint's value, for operator Equal.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Text::is_empty")]
    #[schemars(with = "String")]
    pub value: Text,
    /// The taint's effect. Leave it out to tolerate every effect.
    #[serde(skip_serializing_if = "Effect::is_unset")]
    pub effect: Effect,
    /// How long the pod stays on a node after a NoExecute taint appears. Leave it out for no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toleration_seconds: Option<i64>,
}

impl Toleration {
    /// The keys that the API server tolerates for 300 seconds, in its order, for a pod that does not itself.
    pub const DEFAULT_KEYS: [&str; 2] =
        ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];
    /// How long the API server's default tolerations last.
    pub const DEFAULT_SECONDS: i64 = 300;

    /// A toleration of every value of one key.
    pub fn exists(key: &'static str, effect: Effect, toleration_seconds: Option<i64>) -> Self {
        let key = Text::const_new(key);
        Self {
            key,
            operator: TolerationOperator::Exists,
            value: Text::default(),
            effect,
            toleration_seconds,
        }
    }

    /// Whether this is identical to one of the API server's two defaults.
    pub fn is_server_default(&self) -> bool {
        self.toleration_seconds == Some(Self::DEFAULT_SECONDS)
            && self.operator == TolerationOperator::Exists
            && self.effect == Effect::NoExecute
            && self.value.is_empty()
            && Self::DEFAULT_KEYS.contains(&self.key.as_str())
    }

    /// Whether the two differ at most in `tolerationSeconds`.
    pub fn is_same_but_for_seconds(&self, other: &Toleration) -> bool {
        self.key == other.key
            && self.operator == other.operator
            && self.value == other.value
            && self.effect == other.effect
    }

    /// Whether this is about taints of that key and effect, whatever their value.
    #[inline]
    pub fn concerns(&self, key: &str, effect: &Effect) -> bool {
        (self.key.is_empty() || self.key == key)
            && (self.effect.is_unset() || self.effect == *effect)
    }

    /// The one value that this tolerates. `Exists` has none, nor has an operator that usher does not know.
    pub fn only_value(&self) -> Option<&str> {
        matches!(self.operator, TolerationOperator::Unset | TolerationOperator::Equal)
            .then_some(&self.value)
    }

    /// As the scheduler decides it, with `Gt` and `Lt` switched on.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        let numbers = || Some((taint.value.parse::<i64>().ok()?, self.value.parse::<i64>().ok()?));
        self.concerns(&taint.key, &taint.effect)
            && match self.operator.as_str() {
                "" | "Equal" => self.value == taint.value,
                "Exists" => true,
                "Gt" => numbers().is_some_and(|(taint, bound)| taint > bound),
                "Lt" => numbers().is_some_and(|(taint, bound)| taint < bound),
                _ => false,
            }
    }

    /// Whether this tolerates every taint that `other` does, for however long.
    #[inline]
    pub fn covers(&self, other: &Toleration) -> bool {
        self.concerns(&other.key, &other.effect)
            && (self.operator == TolerationOperator::Exists
                || self.only_value().is_some_and(|value| other.only_value() == Some(value)))
    }
}

/// As kubectl writes it: `key=value:Effect`.
impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}{}{}:{}",
            self.key,
            if self.value.is_empty() { "" } else { "=" },
            self.value,
            self.effect
        )
    }
}

/// As the taints that it tolerates, with `*` for any key or value.
impl fmt::Display for Toleration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.operator, self.only_value()) {
            (TolerationOperator::Exists, _) if self.key.is_empty() => f.write_str("*")?,
            (TolerationOperator::Exists, _) => write!(f, "{}=*", self.key)?,
            (_, Some("")) => f.write_str(&self.key)?,
            (_, Some(value)) => write!(f, "{}={value}", self.key)?,
            (operator, None) => write!(f, "{} {operator} {}", self.key, self.value)?,
        }
        if !self.effect.is_unset() {
            write!(f, ":{}", self.effect)?;
        }
        self.toleration_seconds.map_or(Ok(()), |seconds| write!(f, " for {seconds}s"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn toleration(value: Value) -> Toleration {
        from_value(value).unwrap()
    }

    #[test]
    fn tolerating_follows_the_scheduler() {
        let taint = Taint { key: "k".into(), value: "5".into(), effect: Effect::NoSchedule };
        for (written, expected) in [
            (json!({"key": "k", "value": "5"}), true),
            (json!({"key": "k"}), false),
            (json!({"operator": "Exists"}), true),
            (json!({"key": "k", "operator": "Exists", "effect": "NoExecute"}), false),
            (json!({"key": "k", "operator": "Gt", "value": "4"}), true),
            (json!({"key": "k", "operator": "Lt", "value": "5"}), false),
            (json!({"key": "k", "operator": "Near", "value": "5"}), false),
        ] {
            assert_eq!(toleration(written.clone()).tolerates(&taint), expected, "{written}");
        }
    }

    #[test]
    fn covering_needs_every_taint() {
        for (wide, narrow, expected) in [
            (
                json!({"operator": "Exists"}),
                json!({"key": "k", "value": "v", "effect": "NoExecute"}),
                true,
            ),
            (
                json!({"key": "k", "operator": "Equal", "value": "v"}),
                json!({"key": "k", "value": "v"}),
                true,
            ),
            (
                json!({"key": "k", "operator": "Exists", "effect": "NoExecute"}),
                json!({"key": "k"}),
                false,
            ),
            (json!({"key": "k", "operator": "Exists"}), json!({"operator": "Exists"}), false),
            (json!({"key": "k"}), json!({"key": "k", "operator": "Exists"}), false),
            (
                json!({"key": "k", "operator": "Gt", "value": "1"}),
                json!({"key": "k", "value": "1"}),
                false,
            ),
        ] {
            assert_eq!(
                toleration(wide.clone()).covers(&toleration(narrow.clone())),
                expected,
                "{wide} {narrow}"
            );
        }
    }
}
