//! Where in a workload its pod spec is.

use json_patch::jsonptr::PointerBuf;

/// The place of a pod template in a workload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodSpecPath {
    /// The map with `tolerations`, `affinity` and the rest. It must exist.
    pub spec: PointerBuf,
    /// The metadata that its pods get, which may be absent.
    pub metadata: PointerBuf,
    /// Fields of `inject` that this kind does not have. A `nodeSelector` becomes required node
    /// affinity there; any other is left out.
    pub lacks: Vec<&'static str>,
}

impl PodSpecPath {
    /// The pod template that these keys lead to.
    pub fn template(keys: &[&str]) -> Self {
        let below = |last| PointerBuf::from_tokens(keys.iter().copied().chain([last]));
        Self { spec: below("spec"), metadata: below("metadata"), lacks: Vec::new() }
    }
}
