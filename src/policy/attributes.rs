//! The labels, annotations and classes that a policy gives a pod.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{At, FieldErrors, Quoted};
use super::validate;
use crate::placement::{
    ClassKind, Labels, MAX_ANNOTATION_BYTES, OWN_KEY_PREFIX, Pod, Text, syntax,
};
use crate::workload::is_controller_label;

/// The part of a policy's `inject` that other policies can match on.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Attributes {
    /// Labels, each added if the pod lacks its key. A DaemonSet's pods get them, but not its template.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    /// Annotations, each added if the pod lacks its key. A DaemonSet's pods get them, but not its
    /// template.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub annotations: Labels,
    /// Set if the pod names no PriorityClass. If it names another, onConflict decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub priority_class_name: Option<Text>,
    /// Set if the pod names no RuntimeClass. If it names another, onConflict decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub runtime_class_name: Option<Text>,
}

impl Attributes {
    /// The names of the four fields.
    pub const FIELDS: [&str; 4] =
        ["labels", "annotations", "priorityClassName", "runtimeClassName"];

    /// Those that a pod has, without usher's own labels and annotations.
    pub fn of(pod: &Pod) -> Self {
        let [labels, annotations] = [&pod.metadata.labels, &pod.metadata.annotations].map(|all| {
            let mut others = all.clone();
            others.retain(|key, _| !key.starts_with(OWN_KEY_PREFIX));
            others
        });
        let [priority_class_name, runtime_class_name] = ClassKind::ALL
            .map(|kind| Some(kind.name_in(&pod.spec).clone()).filter(|it| !it.is_empty()));
        Self { labels, annotations, priority_class_name, runtime_class_name }
    }

    /// A pod that has nothing else.
    pub fn to_pod(&self) -> Pod {
        let mut pod = Pod::default();
        (pod.metadata.labels, pod.metadata.annotations) =
            (self.labels.clone(), self.annotations.clone());
        pod.spec.priority_class_name.extend(self.priority_class_name.as_deref());
        pod.spec.runtime_class_name.extend(self.runtime_class_name.as_deref());
        pod
    }

    /// The class of this kind, if it names one.
    pub fn class(&self, kind: ClassKind) -> Option<&Text> {
        match kind {
            ClassKind::Priority => self.priority_class_name.as_ref(),
            ClassKind::Runtime => self.runtime_class_name.as_ref(),
        }
    }

    /// The classes that it names.
    pub fn classes(&self) -> impl Iterator<Item = (ClassKind, &Text)> {
        ClassKind::ALL.into_iter().filter_map(|kind| Some((kind, self.class(kind)?)))
    }

    /// A copy with each value as `fill` gives it, checked as Kubernetes checks a pod.
    pub(super) fn filled(
        &self,
        mut fill: impl FnMut(&str) -> Result<Text, String>,
        at: &At,
        errors: &mut FieldErrors,
    ) -> Self {
        let mut fill = |value: &str, at: &At, errors: &mut FieldErrors| {
            fill(value).map_err(|cause| errors.add(at, cause)).ok()
        };
        let mut map = |field: &str, written: &Labels| -> Labels {
            let (at, is_label) = (at.key(field), field == "labels");
            let filled = written.iter().filter_map(|(key, value)| {
                let at = at.key(key);
                // The API server checks an annotation's key in lower case.
                let checked = if is_label { key.clone() } else { key.to_lowercase() };
                validate::key(&checked, &at, errors);
                if checked.starts_with(OWN_KEY_PREFIX) {
                    errors.add(&at, format_args!("is one of usher's own {field}, which no policy may inject"));
                } else if is_label && is_controller_label(key) {
                    errors.add(&at, "is a label by which Kubernetes' controllers know their pods, so no policy may inject it");
                }
                let value = fill(value, &at, errors)?;
                if is_label {
                    validate::value(&value, &at, errors);
                }
                Some((key.clone(), value))
            });
            filled.collect()
        };
        let (labels, annotations) =
            (map("labels", &self.labels), map("annotations", &self.annotations));
        if annotations.iter().map(|(key, it)| key.len() + it.len()).sum::<usize>()
            > MAX_ANNOTATION_BYTES
        {
            errors.add(
                &at.key("annotations"),
                "take more than the 256 KiB that Kubernetes allows a pod",
            );
        }
        let [priority_class_name, runtime_class_name] = ClassKind::ALL.map(|kind| {
            let at = at.key(kind.field());
            let name = fill(self.class(kind)?, &at, errors)?;
            if !syntax::is_subdomain(&name) {
                errors.add(&at, format_args!("{} is not a lower-case DNS name", Quoted(&name)));
            }
            Some(name)
        });
        Self { labels, annotations, priority_class_name, runtime_class_name }
    }
}
