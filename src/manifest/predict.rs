//! Reads the pod that one pod spec of a manifest will make.

use json_patch::jsonptr::PointerBuf;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::pod_spec::PodSpecPath;
use crate::placement::Pod;
use crate::policy::FieldPath;
use crate::workload::{Predicted, group_and_kind};

/// A field of a manifest that holds the wrong type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", FieldPath(self.pointer()))]
pub struct InvalidField {
    /// A JSON pointer into the manifest.
    pub pointer: String,
    /// What is wrong with it.
    pub message: String,
}

impl InvalidField {
    /// The field.
    pub fn pointer(&self) -> PointerBuf {
        self.pointer.parse().unwrap_or(PointerBuf::new())
    }
}

/// Predicts the pods of one site of a manifest, of a built-in kind or a custom one.
pub fn predict(manifest: &Value, site: &PodSpecPath) -> Result<Predicted, InvalidField> {
    let template = read_template(manifest, site)?;
    let (group, kind) = group_and_kind(manifest).unwrap_or_default();
    Ok(Predicted::new(group, kind, &read(manifest, "/metadata")?, template))
}

/// The pod template at one path of a manifest, as it is written.
pub(super) fn read_template(manifest: &Value, path: &PodSpecPath) -> Result<Pod, InvalidField> {
    let metadata = match &path.metadata {
        Some(at) => read(manifest, at.as_str())?,
        None => Default::default(),
    };
    Ok(Pod { metadata, spec: read(manifest, path.spec.as_str())?, ..Pod::default() })
}

/// The value at a JSON pointer as a type, or its default if it is absent or null.
pub(super) fn read<T: DeserializeOwned + Default>(
    manifest: &Value,
    at: &str,
) -> Result<T, InvalidField> {
    let Some(value) = manifest.pointer(at).filter(|value| !value.is_null()) else {
        return Ok(T::default());
    };
    // Tracking the path costs time, so it is done only to explain a failure.
    T::deserialize(value).or_else(|_| {
        serde_path_to_error::deserialize(value).map_err(|error| {
            let steps = error.path().iter().filter_map(|step| match step {
                serde_path_to_error::Segment::Seq { index } => Some(index.to_string()),
                serde_path_to_error::Segment::Map { key } => Some(key.clone()),
                _ => None,
            });
            let pointer = format!("{at}{}", PointerBuf::from_tokens(steps));
            InvalidField { pointer, message: error.inner().to_string() }
        })
    })
}
