//! Kubernetes' scheduling words and their logic, and the pod as usher reads it.
//!
//! The types are narrow, so that reading a pod skips most of it, and lenient, since a webhook sees
//! pods before they are validated. Policies use the same types behind a strict check of their shape.

mod affinity;
pub mod change;
mod class;
mod coverage;
mod fields;
pub mod json;
pub mod karpenter;
mod lists;
pub mod logic;
mod map;
mod pod;
mod quantity;
mod requests;
mod requirement;
mod resources;
mod selector;
pub mod syntax;
mod taint;
mod term;
mod volume;
pub mod wire;
mod zero_resource;

pub use affinity::{
    Affinity, InclusionPolicy, NodeAffinity, PREFERRED, PodAffinity, PodAffinityTerm,
    PreferredSchedulingTerm, REQUIRED, TopologySpreadConstraint, WeightedPodAffinityTerm,
    WhenUnsatisfiable,
};
pub use change::{in_both, only_in};
pub use class::ClassKind;
pub use coverage::Coverage;
pub use fields::{DEFAULT_SCHEDULER, Placement};
pub use map::{Labels, SortedMap};
pub use pod::{
    Container, ContainerPort, Metadata, Named, OwnerReference, Pod, PodSpec, PodStatus,
    SecurityContext,
};
pub use quantity::{NotAQuantity, Quantity};
pub use requirement::{NODE_NAME_FIELD, Operator, Requirement};
pub use resources::{ResourceList, Resources};
pub use selector::LabelSelector;
pub use taint::{Effect, Taint, Toleration, TolerationOperator};
pub use term::{NodeSelector, NodeSelectorTerm, write_some};
pub use volume::{Claim, Volume, VolumeTypes};
pub use zero_resource::{ResourceListName, ZeroResource};

/// A string that needs no allocation when it is short, as most names and labels are.
pub type Text = compact_str::CompactString;

/// The API server keeps this label on every namespace, equal to its name.
pub const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// The label that holds a node's host name, which is usually its name too.
pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";

/// What the keys of usher's own labels and annotations begin with.
pub const OWN_KEY_PREFIX: &str = "placement.usher/";

/// The most that the keys and values of one object's annotations may add up to.
pub const MAX_ANNOTATION_BYTES: usize = 256 << 10;
