//! Where in a manifest a pod spec is.

use json_patch::jsonptr::PointerBuf;
use serde_json::Value;

use crate::workload::Kind;

/// One place in a manifest that holds placement fields as a pod spec does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PodSpecPath {
    /// The object with `tolerations`, `affinity` and the rest. It is made if absent and needed.
    pub spec: PointerBuf,
    /// The metadata that its pods get. Without it, usher's annotation is not written.
    pub metadata: Option<PointerBuf>,
    /// Placement fields that this kind does not have. A `nodeSelector` becomes required node
    /// affinity there; any other is left out.
    pub lacks: Vec<String>,
}

impl PodSpecPath {
    /// The site of an ordinary pod template.
    pub fn template(at: &PointerBuf) -> Self {
        Self {
            spec: at.with_trailing_token("spec"),
            metadata: Some(at.with_trailing_token("metadata")),
            lacks: vec![],
        }
    }

    /// The one site of a built-in kind, if the manifest has a pod spec there.
    pub fn built_in(manifest: &Value) -> Option<Self> {
        let site = Self::template(&PointerBuf::from_tokens(
            Kind::of(manifest)?.template_path().iter().copied(),
        ));
        manifest.pointer(site.spec.as_str())?.is_object().then_some(site)
    }
}
