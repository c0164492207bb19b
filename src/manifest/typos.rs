//! Finds misspelt fields and values, and invalid quantities, for every command that reads manifests.
//!
//! The engine ignores fields that it does not know, so a typo would place a pod that nobody meant.

use json_patch::jsonptr::{Pointer, PointerBuf};
use serde_json::Value;

use super::error::ManifestWarning;
use super::layout::PlacementField;
use super::paths::entries;
use crate::placement::{PREFERRED, Quantity, REQUIRED};
use crate::policy::FieldPath;
use crate::policy::shape::nearest;
use crate::workload::group_and_kind;

/// The fields of a map, or of each map in a list. Names are separated by spaces.
struct KnownFields {
    /// Those that have no fields to check. `name=A|B` is a field that takes only those values.
    plain: &'static str,
    nested: &'static [(&'static str, KnownFields)],
}

const fn flat(plain: &'static str) -> KnownFields {
    KnownFields { plain, nested: &[] }
}

/// Every field of Kubernetes up to 1.37.
const POD_SPEC: KnownFields = KnownFields {
    plain: "activeDeadlineSeconds automountServiceAccountToken dnsConfig dnsPolicy \
        enableServiceLinks ephemeralContainers evictionResponders hostAliases hostIPC hostNetwork \
        hostPID hostUsers hostname hostnameOverride imagePullSecrets nodeName nodeSelector os \
        overhead preemptionPolicy priority priorityClassName readinessGates resourceClaims \
        restartPolicy runtimeClassName schedulerName schedulingGates schedulingGroup \
        securityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace \
        subdomain terminationGracePeriodSeconds volumes workloadRef",
    nested: &[
        ("affinity", AFFINITY),
        ("containers", CONTAINER),
        ("initContainers", CONTAINER),
        ("resources", RESOURCES),
        ("tolerations", TOLERATION),
        ("topologySpreadConstraints", SPREAD),
    ],
};
const CONTAINER: KnownFields = KnownFields {
    plain: "args command env envFrom image imagePullPolicy lifecycle livenessProbe name ports \
        readinessProbe resizePolicy restartPolicy restartPolicyRules securityContext startupProbe \
        stdin stdinOnce terminationMessagePath terminationMessagePolicy tty volumeDevices \
        volumeMounts workingDir",
    nested: &[("resources", RESOURCES)],
};
const RESOURCES: KnownFields = flat("claims limits requests");
const TOLERATION: KnownFields = flat(
    "effect=NoSchedule|PreferNoSchedule|NoExecute key operator=Equal|Exists|Gt|Lt \
    tolerationSeconds value",
);
const SPREAD: KnownFields = KnownFields {
    plain: "matchLabelKeys maxSkew minDomains nodeAffinityPolicy=Honor|Ignore \
        nodeTaintsPolicy=Honor|Ignore topologyKey whenUnsatisfiable=DoNotSchedule|ScheduleAnyway",
    nested: &[("labelSelector", SELECTOR)],
};
const AFFINITY: KnownFields = KnownFields {
    plain: "",
    nested: &[
        ("nodeAffinity", NODE_AFFINITY),
        ("podAffinity", POD_AFFINITY),
        ("podAntiAffinity", POD_AFFINITY),
    ],
};
const NODE_AFFINITY: KnownFields = KnownFields {
    plain: "",
    nested: &[
        (REQUIRED, KnownFields { plain: "", nested: &[("nodeSelectorTerms", NODE_TERM)] }),
        (PREFERRED, KnownFields { plain: "weight", nested: &[("preference", NODE_TERM)] }),
    ],
};
const POD_AFFINITY: KnownFields = KnownFields {
    plain: "",
    nested: &[
        (REQUIRED, POD_TERM),
        (PREFERRED, KnownFields { plain: "weight", nested: &[("podAffinityTerm", POD_TERM)] }),
    ],
};
const NODE_TERM: KnownFields = KnownFields {
    plain: "",
    nested: &[
        ("matchExpressions", flat("key operator=In|NotIn|Exists|DoesNotExist|Gt|Lt values")),
        ("matchFields", flat("key operator=In|NotIn values")),
    ],
};
const POD_TERM: KnownFields = KnownFields {
    plain: "matchLabelKeys mismatchLabelKeys namespaces topologyKey",
    nested: &[("labelSelector", SELECTOR), ("namespaceSelector", SELECTOR)],
};
const SELECTOR: KnownFields =
    KnownFields { plain: "matchLabels", nested: &[("matchExpressions", REQUIREMENT)] };
const REQUIREMENT: KnownFields = flat("key operator=In|NotIn|Exists|DoesNotExist values");

/// Of these four kinds, only the fields that usher reads and those that could be taken for them.
const NAMESPACE: KnownFields = KnownFields { plain: "", nested: &[("metadata", METADATA)] };
const NODE: KnownFields = KnownFields {
    plain: "",
    nested: &[
        ("metadata", METADATA),
        ("spec", KnownFields { plain: "unschedulable", nested: &[("taints", TAINT)] }),
        ("status", flat("allocatable capacity")),
    ],
};
const NODE_POOL: KnownFields = KnownFields {
    plain: "",
    nested: &[
        ("metadata", METADATA),
        (
            "spec",
            KnownFields {
                plain: "disruption limits replicas weight",
                nested: &[("template", NODE_CLAIM)],
            },
        ),
    ],
};
const NODE_CLAIM: KnownFields =
    KnownFields { plain: "", nested: &[("metadata", METADATA), ("spec", NODE_CLAIM_SPEC)] };
const NODE_CLAIM_SPEC: KnownFields = KnownFields {
    plain: "expireAfter nodeClassRef terminationGracePeriod",
    nested: &[
        (
            "requirements",
            flat("key minValues operator=In|NotIn|Exists|DoesNotExist|Gt|Lt|Gte|Lte values"),
        ),
        ("startupTaints", TAINT),
        ("taints", TAINT),
    ],
};
const RUNTIME_CLASS: KnownFields = KnownFields {
    plain: "",
    nested: &[
        ("metadata", METADATA),
        ("overhead", flat("podFixed")),
        (
            "scheduling",
            KnownFields { plain: "nodeSelector", nested: &[("tolerations", TOLERATION)] },
        ),
    ],
};
const METADATA: KnownFields = flat("annotations labels name namespace");
const TAINT: KnownFields = flat("effect=NoSchedule|PreferNoSchedule|NoExecute key value");

/// Whether a pod spec has a field of this name.
pub(super) fn is_pod_spec_field(name: &str) -> bool {
    POD_SPEC.names().any(|known| known == name)
}

/// The typos in a Kubernetes pod spec. `at` is the path that the warnings give to the spec.
pub fn typos(spec: &Value, at: &Pointer) -> Vec<ManifestWarning> {
    let mut found = Vec::new();
    POD_SPEC.check(spec, &mut at.to_buf(), &mut found);
    found
}

/// The typos in the part of a custom resource that stands for a pod spec.
///
/// An operator may add fields of its own, so an unknown field counts only if it is nearly a known one.
pub(super) fn likely_typos(spec: &Value, at: &Pointer, ignore: &[String]) -> Vec<ManifestWarning> {
    let mut found = Vec::new();
    for (name, value) in entries(spec).filter(|(name, _)| !ignore.iter().any(|key| key == name)) {
        let mut at = at.with_trailing_token(name.as_ref());
        if is_pod_spec_field(&name) {
            POD_SPEC.check_field(&name, value, &mut at, &mut found);
        } else {
            let is_near = |known: &&str| {
                strsim::damerau_levenshtein(&known.to_lowercase(), &name.to_lowercase()) <= 2
            };
            let suggestion = nearest(&name, PlacementField::names()).filter(is_near);
            found.push(ManifestWarning::UnknownField { path: FieldPath(at), suggestion });
        }
    }
    near_misses(found)
}

/// The typos in a Namespace, a Node, a NodePool or a RuntimeClass. Any other object has none.
pub fn cluster_object_typos(manifest: &Value) -> Vec<ManifestWarning> {
    let mut found = Vec::new();
    let fields = match group_and_kind(manifest) {
        Some(("", "Namespace")) => NAMESPACE,
        Some(("", "Node")) => NODE,
        Some(("karpenter.sh", "NodePool")) => NODE_POOL,
        Some(("node.k8s.io", "RuntimeClass")) => RUNTIME_CLASS,
        _ => return found,
    };
    fields.check(manifest, &mut PointerBuf::new(), &mut found);
    near_misses(found)
}

/// Leaves out the unknown fields that are like no known one.
fn near_misses(mut found: Vec<ManifestWarning>) -> Vec<ManifestWarning> {
    found.retain(|typo| !matches!(typo, ManifestWarning::UnknownField { suggestion: None, .. }));
    found
}

/// The typos on the way from the top of a built-in workload to its pod spec, which is at `spec`.
pub(super) fn typos_above(manifest: &Value, spec: &'static [&'static str]) -> Vec<ManifestWarning> {
    let (mut found, mut at, mut parent) = (Vec::new(), PointerBuf::new(), manifest);
    for &step in spec.iter().chain(&["spec"]) {
        let child = parent.get(step);
        for (name, _) in entries(parent) {
            let path = || FieldPath(at.with_trailing_token(name.as_ref()));
            if PlacementField::names().any(|field| field == name) {
                found.push(ManifestWarning::OutsidePodSpec(path()));
            } else if child.is_none() && nearest(&name, [step]).is_some() {
                found.push(ManifestWarning::UnknownField { path: path(), suggestion: Some(step) });
            }
        }
        let Some(child) = child else { break };
        at.push_back(step);
        parent = child;
    }
    found
}

impl KnownFields {
    fn check(&self, value: &Value, at: &mut PointerBuf, found: &mut Vec<ManifestWarning>) {
        for (name, child) in entries(value) {
            at.push_back(name.as_ref());
            if value.is_array() {
                self.check(child, at, found);
            } else {
                self.check_field(&name, child, at, found);
            }
            at.pop_back();
        }
    }

    fn check_field(
        &self,
        name: &str,
        value: &Value,
        at: &mut PointerBuf,
        found: &mut Vec<ManifestWarning>,
    ) {
        if let Some((_, fields)) = self.nested.iter().find(|(known, _)| *known == name) {
            fields.check(value, at, found);
        } else if !self.names().any(|known| known == name) {
            let suggestion = nearest(name, self.names());
            found.push(ManifestWarning::UnknownField { path: FieldPath(at.clone()), suggestion });
        } else if ["limits", "overhead", "requests"].contains(&name) {
            found.extend(entries(value).filter_map(|(name, amount)| quantity(at, &name, amount)));
        } else if let Some(choices) = self.choices(name)
            // An empty value is the default, and a later step fills in a placeholder.
            && let Some(word) = value.as_str().filter(|word| !word.is_empty() && !word.contains(['$', '{']))
            && !choices.split('|').any(|choice| choice == word)
        {
            let (path, suggestion) = (FieldPath(at.clone()), nearest(word, choices.split('|')));
            found.push(ManifestWarning::UnknownValue { path, choices, suggestion });
        }
    }

    fn choices(&self, name: &str) -> Option<&'static str> {
        self.plain
            .split_ascii_whitespace()
            .find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        let plain = self.plain.split_ascii_whitespace().filter_map(|field| field.split('=').next());
        plain.chain(self.nested.iter().map(|(name, _)| *name))
    }
}

/// A warning if the API server would refuse this amount of a resource.
fn quantity(list: &Pointer, resource: &str, amount: &Value) -> Option<ManifestWarning> {
    let text = match amount {
        Value::Null => return None,
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let cause = match text.trim().parse::<Quantity>() {
        Ok(quantity) if quantity.millis() >= 0 => return None,
        Ok(_) => "negative".to_owned(),
        Err(cause) => cause.to_string(),
    };
    let path = FieldPath(list.with_trailing_token(resource));
    Some(ManifestWarning::InvalidQuantity { path, text, cause })
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1 as core;
    use serde::de::value::{Error, MapDeserializer};
    use serde::de::{Error as _, Visitor};
    use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

    use super::*;

    /// Fails with the field names that a struct asks for.
    struct FieldNames;

    impl<'de> Deserializer<'de> for FieldNames {
        type Error = Error;

        fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.visit_map(MapDeserializer::new(std::iter::empty::<((), ())>()))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &str,
            fields: &'static [&'static str],
            _: V,
        ) -> Result<V::Value, Error> {
            Err(Error::custom(fields.join(" ")))
        }

        forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    #[test]
    fn the_table_has_every_field_that_the_client_library_has() {
        for (table, names) in [
            (POD_SPEC, core::PodSpec::deserialize(FieldNames).unwrap_err()),
            (CONTAINER, core::Container::deserialize(FieldNames).unwrap_err()),
            (RESOURCES, core::ResourceRequirements::deserialize(FieldNames).unwrap_err()),
            (SPREAD, core::TopologySpreadConstraint::deserialize(FieldNames).unwrap_err()),
            (POD_TERM, core::PodAffinityTerm::deserialize(FieldNames).unwrap_err()),
        ] {
            for name in names.to_string().split(' ') {
                assert!(table.names().any(|known| known == name), "{name} is missing");
            }
        }
    }
}
