//! Manifests: the pod templates that each holds, the pods that those will make, and their typos.
//!
//! `mutate`, `test` and `explain -f` all read manifests through [`contents`].

mod contents;
mod custom;
mod edit;
mod error;
mod layout;
mod paths;
mod pod_spec;
mod predict;
mod surroundings;
mod template;
mod typos;

pub use contents::{Contents, UnmappedField, contents};
pub use edit::{PlaceError, place, undo};
pub use error::{InvalidField, ManifestError, ManifestWarning};
pub use layout::{Layout, PlacementField};
pub use pod_spec::PodSpecPath;
pub use predict::{deserialize, predict};
pub use surroundings::{ClusterObject, Parents, label_namespace, may_affect_others};
pub use template::{Edited, PodTemplate};
pub use typos::{cluster_object_typos, typos};
