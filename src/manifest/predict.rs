//! Reads the pod that one pod spec of a manifest will make.

use json_patch::jsonptr::{Pointer, PointerBuf};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::error::InvalidField;
use super::paths::get;
use super::pod_spec::PodSpecPath;
use crate::placement::Pod;
use crate::workload::{Predicted, group_and_kind};

pub(super) const METADATA: &Pointer = Pointer::from_static("/metadata");

/// Predicts the pods of one template of a workload, of a built-in kind or a custom one.
pub fn predict(manifest: &Value, path: &PodSpecPath) -> Result<Predicted, InvalidField> {
    let mut template = read_template(manifest, path)?;
    let (group, kind) = group_and_kind(manifest).unwrap_or_default();
    if manifest.pointer("/spec/volumeClaimTemplates/0").is_some() {
        template.spec.volume_types.insert("persistentVolumeClaim");
    }
    Ok(Predicted::new(group, kind, &read(manifest, METADATA)?, template))
}

/// The pod template at one path of a manifest, as it is written.
pub(super) fn read_template(manifest: &Value, path: &PodSpecPath) -> Result<Pod, InvalidField> {
    let metadata = read(manifest, &path.metadata)?;
    Ok(Pod { metadata, spec: read(manifest, &path.spec)?, ..Pod::default() })
}

/// The value at a JSON pointer as a type, or its default if it is absent or null.
pub(super) fn read<T: DeserializeOwned + Default>(
    manifest: &Value,
    at: &Pointer,
) -> Result<T, InvalidField> {
    let Some(value) = get(manifest, at) else { return Ok(T::default()) };
    deserialize(value).map_err(|error| InvalidField { pointer: at.concat(&error.pointer), ..error })
}

/// Reads a value as a type, or says which of its fields does not fit that type.
pub fn deserialize<T: DeserializeOwned>(value: &Value) -> Result<T, InvalidField> {
    // Tracking the path costs time, so it is done only to explain a failure.
    T::deserialize(value).or_else(|_| {
        serde_path_to_error::deserialize(value).map_err(|error| {
            let steps = error.path().iter().filter_map(|step| match step {
                Segment::Seq { index } => Some(index.to_string()),
                Segment::Map { key } => Some(key.clone()),
                _ => None,
            });
            let pointer = PointerBuf::from_tokens(steps);
            InvalidField { pointer, message: error.inner().to_string() }
        })
    })
}
