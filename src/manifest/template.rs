//! One pod template of a manifest, which is read and edited alike for built-in and custom kinds.

use json_patch::jsonptr::Pointer;
use serde_json::Value;

use super::custom::CustomPods;
use super::pod_spec::PodSpecPath;
use super::predict::InvalidField;

/// The part of a manifest that describes one set of pods.
#[derive(Debug)]
pub struct PodTemplate(TemplateSource);

#[derive(Debug)]
enum TemplateSource {
    BuiltIn(PodSpecPath),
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
    pub(super) fn built_in(path: PodSpecPath) -> Self {
        Self(TemplateSource::BuiltIn(path))
    }

    pub(super) fn custom(pods: CustomPods) -> Self {
        Self(TemplateSource::Custom(Box::new(pods)))
    }

    /// Where the manifest has, or will have, the placement fields.
    pub fn pointer(&self) -> &Pointer {
        match &self.0 {
            TemplateSource::BuiltIn(path) => &path.spec,
            TemplateSource::Custom(pods) => &pods.site,
        }
    }

    /// The workload that makes the pods, and its pod spec. For a custom resource, that is the
    /// workload that its operator would make.
    pub fn workload<'a>(&'a self, manifest: &'a Value) -> (&'a Value, &'a PodSpecPath) {
        match &self.0 {
            TemplateSource::BuiltIn(path) => (manifest, path),
            TemplateSource::Custom(pods) => (&pods.workload, &pods.path),
        }
    }

    /// Lets `change` edit that workload, and carries the new placement over into the manifest.
    pub fn edit<T>(
        &self,
        manifest: &mut Value,
        change: impl FnOnce(&mut Value, &PodSpecPath) -> T,
    ) -> Result<Edited<T>, InvalidField> {
        match &self.0 {
            TemplateSource::BuiltIn(path) => {
                Ok(Edited { result: change(manifest, path), inexpressible: Vec::new() })
            }
            TemplateSource::Custom(pods) => {
                let mut workload = pods.workload.clone();
                let result = change(&mut workload, &pods.path);
                Ok(Edited { result, inexpressible: pods.write_back(manifest, &workload)? })
            }
        }
    }

    /// Turns an error about a field of the workload into one about the manifest's own field.
    pub fn locate(&self, manifest: &Value, error: InvalidField) -> InvalidField {
        match &self.0 {
            TemplateSource::BuiltIn(_) => error,
            TemplateSource::Custom(pods) => pods.locate(manifest, error),
        }
    }
}
