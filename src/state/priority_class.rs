//! Priority classes, which give a pod its priority.

use serde::Deserialize;

use crate::placement::wire::{is_true, or_default};
use crate::placement::{Named, PodSpec, Quantity, Text};

/// What a PriorityClass gives the pods that name it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PriorityClass {
    #[serde(deserialize_with = "or_default")]
    metadata: Named,
    /// A manifest may hold a placeholder here.
    #[serde(deserialize_with = "or_default")]
    pub(super) value: Quantity,
    /// Whether the API server gives it to the pods that name no class.
    #[serde(deserialize_with = "is_true")]
    pub global_default: bool,
    preemption_policy: Option<Text>,
}

impl PriorityClass {
    /// Its name.
    pub fn name(&self) -> &Text {
        &self.metadata.name
    }

    /// Sets what the API server sets in a pod of this class, before any webhook sees it.
    pub fn apply(&self, spec: &mut PodSpec) {
        spec.priority_class_name.clone_from(self.name());
        spec.priority = Some(self.value.units());
        spec.preemption_policy =
            self.preemption_policy.clone().unwrap_or(Text::const_new("PreemptLowerPriority"));
    }
}
