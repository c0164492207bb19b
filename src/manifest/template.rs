//! One pod template of a manifest, which is read and edited alike for built-in and custom kinds.

use json_patch::jsonptr::Pointer;
use serde_json::Value;

use super::custom::CustomPods;
use super::error::InvalidField;
use super::pod_spec::PodSpecPath;

/// The part of a manifest that describes one set of pods.
#[derive(Debug)]
pub enum PodTemplate {
    /// The template of a built-in kind.
    BuiltIn(PodSpecPath),
    /// One site of a custom resource.
    Custom(Box<CustomPods>),
}

/// The result of [`PodTemplate::edit`].
pub struct Edited<T> {
    /// What the change returned.
    pub result: T,
    /// Placement fields that the manifest could not be given, because its pods inherit another value.
    pub inexpressible: Vec<&'static str>,
}

impl PodTemplate {
    /// Where the manifest has, or will have, the placement fields.
    pub fn pointer(&self) -> &Pointer {
        match self {
            Self::BuiltIn(path) => &path.spec,
            Self::Custom(pods) => &pods.site,
        }
    }

    /// The workload that makes the pods, and its pod spec. For a custom resource, that is the
    /// workload that its operator would make.
    pub fn workload<'a>(&'a self, manifest: &'a Value) -> (&'a Value, &'a PodSpecPath) {
        match self {
            Self::BuiltIn(path) => (manifest, path),
            Self::Custom(pods) => (&pods.workload, &pods.path),
        }
    }

    /// Lets `change` edit that workload, and carries the new placement over into the manifest.
    pub fn edit<T>(
        &self,
        manifest: &mut Value,
        change: impl FnOnce(&mut Value, &PodSpecPath) -> T,
    ) -> Result<Edited<T>, InvalidField> {
        match self {
            Self::BuiltIn(path) => {
                Ok(Edited { result: change(manifest, path), inexpressible: Vec::new() })
            }
            Self::Custom(pods) => {
                let mut workload = pods.workload.clone();
                let result = change(&mut workload, &pods.path);
                Ok(Edited { result, inexpressible: pods.write_back(manifest, &workload)? })
            }
        }
    }

    /// Turns an error about a field of the workload into one about the manifest's own field.
    pub fn locate(&self, manifest: &Value, error: InvalidField) -> InvalidField {
        match self {
            Self::BuiltIn(_) => error,
            Self::Custom(pods) => pods.locate(manifest, error),
        }
    }
}
