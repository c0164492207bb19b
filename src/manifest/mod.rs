//! Manifests: where each keeps its pod specs, and the pods that those will make.

mod custom;
mod layout;
mod pod_spec;
mod predict;

pub use custom::{Found, Spot, find_sites, is_misnamed};
pub use layout::{Field, Layout};
pub use pod_spec::PodSpecPath;
pub use predict::{InvalidField, predict};
