//! CEL conditions that hold for at least every pod that a policy or a reservation could act on.

use std::collections::{BTreeMap, BTreeSet};

use super::cel::{all, alternatives, any, fits, is_one_of, some, string};
use crate::engine::RECORD_ANNOTATION;
use crate::placement::{HOSTNAME_LABEL, LabelSelector, Operator, REQUIRED, Text, VolumeTypes};
use crate::policy::{Condition, Field, Glob, LabelOrTaint, Policy, PolicySet, Pool, ReservedValue};
use crate::workload::is_controller_label;

/// A list in a policy that is longer than this gives no condition.
const LONGEST_LIST: usize = 64;

/// Where a request's object has its pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PodPath {
    Pod,
    DaemonSetTemplate,
}

impl PodPath {
    fn root(self) -> &'static str {
        match self {
            Self::Pod => "object",
            Self::DaemonSetTemplate => "object.spec.template",
        }
    }

    fn spec(self, field: &str) -> String {
        format!("{}.spec.{field}", self.root())
    }

    /// Whether the policy could match any pod at this path.
    pub fn could_match(self, policy: &Policy) -> bool {
        let is_kind = |globs: &[Glob]| globs.iter().any(|glob| glob.matches("DaemonSet"));
        let names_kind = |condition: &Condition| match condition {
            Condition::Globs(Field::WorkloadKinds, globs) => Some(is_kind(globs)),
            _ => None,
        };
        let excludes = |conditions: &[Condition]| matches!(conditions, [only] if names_kind(only) == Some(true));
        self == Self::Pod
            || (policy.matcher.0.iter().all(|condition| names_kind(condition) != Some(false))
                && !policy.exclude.iter().any(|matcher| excludes(&matcher.0)))
    }

    /// What a pod must have to match a policy, or `None` if any pod might. A pod that matches only
    /// once another policy has given it a label or a class is sent for that policy's sake.
    pub fn matches(self, policy: &Policy, set: &PolicySet) -> Option<String> {
        let conditions = policy.matcher.0.iter().flat_map(|condition| self.meets(condition));
        let selects = policy.selects_node_labels.iter().map(|(key, value)| {
            let values = value.literal().map(|value| BTreeSet::from([value]));
            self.asks_for(&BTreeMap::from([(key.as_str(), values)]), false)
        });
        let condition = all(conditions.chain(selects))?;
        // A pod that usher has changed is matched with those changes undone.
        Some(match policy.matcher.0.iter().any(|it| set.could_change(it)) {
            true => any([condition, self.has_annotation(RECORD_ANNOTATION)]),
            false => condition,
        })
    }

    fn has_annotation(self, key: &str) -> String {
        format!("{}.metadata.?annotations[?{}].hasValue()", self.root(), string(key))
    }

    fn meets(self, condition: &Condition) -> Vec<String> {
        match condition {
            Condition::Globs(field, globs) if globs.len() <= LONGEST_LIST => {
                self.has_one_of(*field, globs).into_iter().collect()
            }
            Condition::PodSelector(selector) => self.has_labels(selector),
            Condition::PodAnnotation(key, _) => vec![self.has_annotation(key)],
            // A LimitRange may give the common resources, and a RuntimeClass any, after usher's turn.
            Condition::MinRequest(resource, _) if resource.contains('/') => {
                vec![any([
                    self.requests(&[Glob::new(resource)]),
                    self.has_one_field_of(&["runtimeClassName"]),
                ])]
            }
            Condition::ConstrainsNodeLabel(globs) => {
                let [key, value] = &**globs;
                let values = value.literal().map(|value| BTreeSet::from([value]));
                vec![match key.literal() {
                    Some(key) => self.asks_for(&BTreeMap::from([(key, values)]), false),
                    None => {
                        self.has_one_field_of(&["nodeSelector", "affinity", "runtimeClassName"])
                    }
                }]
            }
            Condition::Globs(..) | Condition::NamespaceSelector(_) | Condition::MinRequest(..) => {
                Vec::new()
            }
        }
    }

    fn has_one_field_of(self, fields: &[&str]) -> String {
        any(fields.iter().map(|field| format!("has({})", self.spec(field))))
    }

    fn has_one_of(self, field: Field, globs: &[Glob]) -> Option<String> {
        let named = |field: &str, default: &str| {
            Some(fits(&format!("{}.orValue('{default}')", self.spec(&format!("?{field}"))), globs))
        };
        match field {
            Field::ServiceAccounts => named("serviceAccountName", "default"),
            Field::PriorityClasses => named("priorityClassName", ""),
            Field::RuntimeClasses => named("runtimeClassName", ""),
            Field::WorkloadKinds => self.has_owner(globs),
            Field::Images | Field::AllImages => {
                let words = globs.iter().map(word_of_image).collect::<Option<Vec<_>>>()?;
                let pattern = string(&alternatives(words.into_iter()));
                Some(self.some_container(&format!("c.?image.orValue('').matches({pattern})")))
            }
            // A LimitRange may give the common resources to a container that a webhook adds.
            Field::Requests => {
                globs.iter().all(|glob| glob.as_str().contains('/')).then(|| self.requests(globs))
            }
            Field::VolumeTypes => {
                let is_listed = |name: &&str| globs.iter().any(|glob| glob.matches(name));
                let has = VolumeTypes::NAMES
                    .into_iter()
                    .filter(is_listed)
                    .map(|it| format!("has(v.{it})"));
                // The API server may add the service account's volume after usher's turn.
                (!is_listed(&"projected")).then(|| some(&self.spec("volumes"), "v", &any(has)))
            }
            Field::Privileged => (globs.iter().all(|glob| glob.matches("true")))
                .then(|| self.some_container("c.?securityContext.?privileged.orValue(false)")),
            Field::Namespaces | Field::WorkloadNames => None,
        }
    }

    fn has_owner(self, kinds: &[Glob]) -> Option<String> {
        let owner = |kind: &'_ Glob| match kind.literal()? {
            "None" => None,
            "Deployment" | "Rollout" => Some(vec!["ReplicaSet".to_owned(), kind.to_string()]),
            kind => Some(vec![kind.to_owned()]),
        };
        let owners =
            kinds.iter().map(owner).collect::<Option<Vec<_>>>().filter(|_| self == Self::Pod)?;
        let test = is_one_of("o.kind", owners.iter().flatten().map(String::as_str));
        Some(some("object.metadata.ownerReferences", "o", &test))
    }

    fn has_labels(self, selector: &LabelSelector) -> Vec<String> {
        let label = |key: &Text| format!("{}.metadata.?labels[?{}]", self.root(), string(key));
        // A template lacks the labels that its controller adds.
        let is_known = |key: &Text| self == Self::Pod || !is_controller_label(key);
        let is_in = |key, values: &[Text]| {
            is_one_of(&format!("{}.orValue('/')", label(key)), values.iter().map(Text::as_str))
        };
        let exact = selector.match_labels.iter().filter(|(key, _)| is_known(key));
        let expressions = (selector.match_expressions.iter())
            .filter(|it| is_known(&it.key) && it.values.len() <= LONGEST_LIST)
            .filter_map(|it| match it.operator {
                Operator::In => Some(is_in(&it.key, &it.values)),
                Operator::NotIn => Some(format!("!({})", is_in(&it.key, &it.values))),
                Operator::Exists => Some(format!("{}.hasValue()", label(&it.key))),
                Operator::DoesNotExist => Some(format!("!{}.hasValue()", label(&it.key))),
                _ => None,
            });
        exact
            .map(|(key, value)| is_in(key, std::slice::from_ref(value)))
            .chain(expressions)
            .collect()
    }

    fn some_container(self, test: &str) -> String {
        any(["containers", "initContainers"].map(|list| some(&self.spec(list), "c", test)))
    }

    /// Whether a container has a request or a limit for such a resource, even of zero.
    fn requests(self, resources: &[Glob]) -> String {
        let has = |list| some(&format!("c.resources.{list}"), "r", &fits("r", resources));
        self.some_container(&format!(
            "has(c.resources) && {}",
            any(["limits", "requests"].map(has))
        ))
    }

    /// Whether the pod's node constraints name one of these labels, with one of its values or, for
    /// `None`, any. A RuntimeClass may add to them after usher's turn has passed.
    fn asks_for(self, labels: &ValuesByKey, or_names_nodes: bool) -> String {
        let selector = self.spec("nodeSelector");
        let in_selector = labels.iter().map(|(key, values)| match values {
            Some(values) => is_one_of(
                &format!("{selector}[?{}].orValue('/')", string(key)),
                values.iter().copied(),
            ),
            None => format!("{} in {selector}", string(key)),
        });
        let in_term = labels.iter().map(|(key, values)| {
            let values = values
                .iter()
                .map(|values| some("e.values", "v", &is_one_of("v", values.iter().copied())));
            format!("e.key == {}", all([string(key)].into_iter().chain(values)).unwrap_or_default())
        });
        let in_term = some("t.matchExpressions", "e", &any(in_term));
        let in_term =
            any([in_term].into_iter().chain(or_names_nodes.then(|| "has(t.matchFields)".into())));
        let (affinity, required) = (self.spec("affinity"), format!("nodeAffinity.{REQUIRED}"));
        let terms = some(&format!("{affinity}.{required}.nodeSelectorTerms"), "t", &in_term);
        any([
            format!("has({selector}) && {}", any(in_selector)),
            format!(
                "has({affinity}) && has({affinity}.nodeAffinity) && has({affinity}.{required}) && {terms}"
            ),
            format!("has({})", self.spec("runtimeClassName")),
        ])
    }

    /// What a pod must have for usher to change or refuse it over these pools, each of which has a
    /// taint on every node. `None` if any pod might.
    pub fn approaches(self, pools: &[&Pool]) -> Option<String> {
        let taints = marks(pools.iter().filter_map(|pool| Some(&pool.nodes.taint.as_ref()?.0)))?;
        let mut labels = marks(pools.iter().filter_map(|pool| pool.nodes.label.as_ref()))?;
        // Kubernetes adds tolerations of its own taints to a template's pods.
        if self != Self::Pod && taints.keys().any(|key| key.starts_with("node.kubernetes.io/")) {
            return None;
        }
        let tolerates = taints.iter().map(|(key, values)| {
            let value = values.iter().map(|values| {
                let is_reserved = is_one_of("t.?value.orValue('')", values.iter().copied());
                format!("({is_reserved} || t.?operator.orValue('Equal') != 'Equal')")
            });
            format!("t.key == {}", all([string(key)].into_iter().chain(value)).unwrap_or_default())
        });
        let tolerates = format!("!has(t.key) || {}", any(tolerates));
        // The ExtendedResourceToleration plugin tolerates the taint that is named after a resource.
        let resources: Vec<Glob> =
            taints.keys().filter(|key| key.contains('/')).map(|key| Glob::new(key)).collect();
        labels.insert(HOSTNAME_LABEL, None);
        let ways = [
            format!("has({})", self.spec("nodeName")),
            some(&self.spec("tolerations"), "t", &tolerates),
            self.asks_for(&labels, true),
        ];
        Some(any(ways
            .into_iter()
            .chain((!resources.is_empty()).then(|| self.requests(&resources)))))
    }
}

/// Keys of labels or taints, each with its values, or `None` for every value.
type ValuesByKey<'a> = BTreeMap<&'a str, Option<BTreeSet<&'a str>>>;

/// `None` if there are too many keys to test for.
fn marks<'a>(all: impl Iterator<Item = &'a LabelOrTaint>) -> Option<ValuesByKey<'a>> {
    let mut marks = ValuesByKey::new();
    for LabelOrTaint { key, value } in all {
        let values = marks.entry(key).or_insert_with(|| Some(BTreeSet::new()));
        match (value, values.as_mut()) {
            (ReservedValue::Exactly(value), Some(listed)) if listed.len() < 8 => {
                _ = listed.insert(value);
            }
            _ => *values = None,
        }
    }
    (marks.len() <= 16).then_some(marks)
}

/// A piece of text that every image which fits the glob has, however it is spelt. The pieces that
/// the container runtime fills in do not count.
fn word_of_image(glob: &Glob) -> Option<&str> {
    let words = glob.as_str().split(['*', '?', '/', ':']);
    let mut own =
        words.filter(|word| !["docker.io", "library", "latest"].iter().any(|it| it.contains(word)));
    // The last is the most particular, unless it is a tag.
    let repository =
        glob.as_str().rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map(|(name, _)| name);
    own.rfind(|word| repository.is_none_or(|name| name.contains(word)))
}
