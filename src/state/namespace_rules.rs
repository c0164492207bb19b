//! The annotations of a namespace that PodNodeSelector, PodTolerationRestriction and OpenShift's
//! node selector plugin read: how they are parsed, and what they do to a pod.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::placement::syntax::{key_error, value_error};
use crate::placement::{Effect, Labels, PodSpec, Text, Toleration, TolerationOperator};

const NODE_SELECTOR: &str = "scheduler.alpha.kubernetes.io/node-selector";
const OPEN_SHIFT_NODE_SELECTOR: &str = "openshift.io/node-selector";
const DEFAULT_TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/defaultTolerations";
/// The annotation that lists the only tolerations that a namespace's pods may have.
pub const TOLERATIONS_WHITELIST: &str = "scheduler.alpha.kubernetes.io/tolerationsWhitelist";

/// Those annotations as they are written. An empty one differs from an absent one, because it
/// replaces the cluster's default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct PluginAnnotations {
    #[serde(rename = "scheduler.alpha.kubernetes.io/node-selector")]
    node_selector: Option<Text>,
    #[serde(rename = "openshift.io/node-selector")]
    open_shift_node_selector: Option<Text>,
    #[serde(rename = "scheduler.alpha.kubernetes.io/defaultTolerations")]
    default_tolerations: Option<Text>,
    #[serde(rename = "scheduler.alpha.kubernetes.io/tolerationsWhitelist")]
    tolerations_whitelist: Option<Text>,
}

/// A namespace's annotation for the PodNodeSelector plugin, or for OpenShift's like of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSelectorAnnotation {
    /// The annotation's key.
    pub key: &'static str,
    /// Its `key=value` items.
    pub selector: Labels,
}

/// What a namespace's annotations ask of its pods, if the API server has their plugins on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NamespaceRules {
    /// The labels that are added to each pod's `nodeSelector`.
    pub node_selector: Option<NodeSelectorAnnotation>,
    /// The tolerations that are added to each pod.
    pub default_tolerations: Vec<Toleration>,
    /// One of these must cover each of a pod's tolerations. An empty list allows all.
    pub tolerations_whitelist: Vec<Toleration>,
}

/// Why one of those plugins refuses a pod.
#[derive(Clone, Debug, PartialEq)]
pub enum NamespaceRefusal {
    /// The annotation with this key cannot be parsed, so every pod is refused.
    InvalidAnnotation(&'static str),
    /// The pod's `nodeSelector` has the value `own` for a label to which the annotation gives `required`.
    SelectorConflict { annotation: &'static str, label: Text, own: Text, required: Text },
    /// The whitelist does not cover this toleration.
    NotWhitelisted(Box<Toleration>),
}

impl PluginAnnotations {
    /// Those that are among these annotations.
    pub(super) fn among(all: &Labels) -> Self {
        Self {
            node_selector: all.get(NODE_SELECTOR).cloned(),
            open_shift_node_selector: all.get(OPEN_SHIFT_NODE_SELECTOR).cloned(),
            default_tolerations: all.get(DEFAULT_TOLERATIONS).cloned(),
            tolerations_whitelist: all.get(TOLERATIONS_WHITELIST).cloned(),
        }
    }

    /// The key and the text of the selector that counts. OpenShift ignores its own annotation where
    /// the other is there, even empty.
    fn selector_text(&self) -> Option<(&'static str, &Text)> {
        let open_shift = self.open_shift_node_selector.as_ref();
        let kubernetes = self.node_selector.as_ref().map(|text| (NODE_SELECTOR, text));
        kubernetes.or(open_shift.map(|text| (OPEN_SHIFT_NODE_SELECTOR, text)))
    }

    /// The keys of the annotations that count and are not empty.
    pub fn keys_in_use(&self) -> impl Iterator<Item = &'static str> {
        let defaults = self.default_tolerations.as_ref().map(|text| (DEFAULT_TOLERATIONS, text));
        let allowed = self.tolerations_whitelist.as_ref().map(|text| (TOLERATIONS_WHITELIST, text));
        let all = [self.selector_text(), defaults, allowed].into_iter().flatten();
        all.filter(|(_, text)| !text.is_empty()).map(|(key, _)| key)
    }

    /// The node selector, unless it is absent or empty.
    pub fn node_selector(&self) -> Result<Option<NodeSelectorAnnotation>, NamespaceRefusal> {
        let Some((key, text)) = self.selector_text().filter(|(_, text)| !text.is_empty()) else {
            return Ok(None);
        };
        let items = text.split(',').map(|item| {
            let (label, value) = item.split_once('=').map(|(k, v)| (k.trim(), v.trim()))?;
            key_error(label).or(value_error(value)).is_none().then_some((label, value))
        });
        let selector = items.collect::<Option<_>>();
        let selector = selector.ok_or(NamespaceRefusal::InvalidAnnotation(key))?;
        Ok(Some(NodeSelectorAnnotation { key, selector }))
    }

    /// Parses them all.
    pub fn rules(&self) -> Result<NamespaceRules, NamespaceRefusal> {
        let tolerations = |key, text: &Option<Text>| match text.as_deref() {
            None | Some("") => Ok(Vec::new()),
            Some(text) => parse_tolerations(text).ok_or(NamespaceRefusal::InvalidAnnotation(key)),
        };
        Ok(NamespaceRules {
            node_selector: self.node_selector()?,
            default_tolerations: tolerations(DEFAULT_TOLERATIONS, &self.default_tolerations)?,
            tolerations_whitelist: tolerations(TOLERATIONS_WHITELIST, &self.tolerations_whitelist)?,
        })
    }

    /// These annotations, and those of `older` that they leave out, as after `kubectl apply`.
    pub fn over(self, older: Self) -> Self {
        Self {
            node_selector: self.node_selector.or(older.node_selector),
            open_shift_node_selector: (self.open_shift_node_selector)
                .or(older.open_shift_node_selector),
            default_tolerations: self.default_tolerations.or(older.default_tolerations),
            tolerations_whitelist: self.tolerations_whitelist.or(older.tolerations_whitelist),
        }
    }
}

/// Reads a JSON array as Go's standard decoder does, which matches field names in any case.
fn parse_tolerations(text: &str) -> Option<Vec<Toleration>> {
    let entries: Option<Vec<Option<Map<String, Value>>>> = serde_json::from_str(text).ok()?;
    let toleration = |fields: Option<Map<String, Value>>| {
        let fields = fields.into_iter().flatten().map(|(name, value)| match name.to_lowercase() {
            name if name == "tolerationseconds" => ("tolerationSeconds".to_owned(), value),
            name => (name, value),
        });
        Toleration::deserialize(Value::from_iter(fields)).ok()
    };
    entries.into_iter().flatten().map(toleration).collect()
}

impl NamespaceRules {
    /// Adds the selector and the tolerations to a pod. The API server does so before it calls the
    /// webhooks, and again after they have changed the pod.
    pub fn apply(&self, spec: &mut PodSpec) -> Result<(), NamespaceRefusal> {
        if let Some(NodeSelectorAnnotation { key: annotation, selector }) = &self.node_selector {
            for (label, required) in selector.iter() {
                let (label, required) = (label.clone(), required.clone());
                match spec.placement.node_selector.get(&label).cloned() {
                    Some(own) if own != required => {
                        let conflict =
                            NamespaceRefusal::SelectorConflict { annotation, label, own, required };
                        return Err(conflict);
                    }
                    _ => spec.placement.node_selector.insert(label, required),
                }
            }
        }
        self.add_tolerations(spec);
        Ok(())
    }

    /// Adds the tolerations alone, and drops each toleration that another covers.
    pub fn add_tolerations(&self, spec: &mut PodSpec) {
        if self.default_tolerations.is_empty() && self.tolerations_whitelist.is_empty() {
            return;
        }
        let is_best_effort =
            !spec.requested_resources().any(|name| name == "cpu" || name == "memory");
        let pressure = "node.kubernetes.io/memory-pressure";
        let pressure = Toleration::exists(pressure, Effect::NoSchedule, None);
        let added =
            self.default_tolerations.iter().cloned().chain((!is_best_effort).then_some(pressure));
        let own = &mut spec.placement.tolerations;
        for toleration in std::mem::take(own).into_iter().chain(added) {
            if !own.iter().any(|kept| is_superset(kept, &toleration)) {
                own.retain(|kept| !is_superset(&toleration, kept));
                own.push(toleration);
            }
        }
    }

    /// Checks the whitelist, which the API server does after every webhook has changed the pod.
    pub fn validate(&self, spec: &PodSpec) -> Result<(), NamespaceRefusal> {
        let allowed = &self.tolerations_whitelist;
        let is_refused = |own: &&Toleration| {
            !allowed.is_empty() && !allowed.iter().any(|entry| is_superset(entry, own))
        };
        let refused = spec.placement.tolerations.iter().find(is_refused);
        refused.map_or(Ok(()), |own| Err(NamespaceRefusal::NotWhitelisted(own.clone().into())))
    }
}

/// The API server's own test. Unlike [`Toleration::covers`] it compares seconds, and an `Equal`
/// does not cover the same toleration with its operator left out.
fn is_superset(wide: &Toleration, narrow: &Toleration) -> bool {
    let limit = wide.toleration_seconds.filter(|_| wide.effect == Effect::NoExecute);
    let is_long_enough =
        limit.is_none_or(|limit| narrow.toleration_seconds.is_some_and(|own| own <= limit));
    let has_operator = wide.operator == TolerationOperator::Exists
        || (narrow.operator == TolerationOperator::Equal && wide.key == narrow.key);
    wide == narrow || (wide.covers(narrow) && is_long_enough && has_operator)
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn rules(annotations: Value) -> Result<NamespaceRules, NamespaceRefusal> {
        from_value::<PluginAnnotations>(annotations).unwrap().rules()
    }

    #[test]
    fn a_selector_is_parsed_as_the_plugin_does() {
        let selector = |annotations| {
            rules(annotations).ok().map(|rules| rules.node_selector.map(|s| s.selector.to_string()))
        };
        let parsed = selector(json!({NODE_SELECTOR: " a = 1 ,b=,a=2"}));
        assert_eq!(parsed, Some(Some("a=2,b=".into())));
        for invalid in ["a", "a==1", "a!=1", "a in (1)", "a=1,", " "] {
            assert_eq!(selector(json!({NODE_SELECTOR: invalid})), None, "{invalid}");
        }
        assert_eq!(selector(json!({OPEN_SHIFT_NODE_SELECTOR: "a=1"})), Some(Some("a=1".into())));
        assert_eq!(
            selector(json!({OPEN_SHIFT_NODE_SELECTOR: "a=1", NODE_SELECTOR: ""})),
            Some(None)
        );
    }

    #[test]
    fn tolerations_are_a_json_array_with_field_names_in_any_case() {
        let defaults = |text: &str| {
            let all = rules(json!({DEFAULT_TOLERATIONS: text})).ok()?.default_tolerations;
            Some(Vec::from_iter(all.iter().map(ToString::to_string)).join(" "))
        };
        let written = r#"[{"KEY":"a","Effect":"NoExecute","tolerationseconds":5,"other":1}]"#;
        assert_eq!(defaults(written).unwrap(), "a:NoExecute for 5s");
        assert_eq!(["", "[]", "null"].map(|text| defaults(text).unwrap()), ["", "", ""]);
        assert_eq!(["- key: a", r#"{"key":"a"}"#].map(defaults), [None, None]);
    }
}
