//! The two policy resources, their one strict parser, and the compiled, indexed set that decisions read.

mod anchor;
mod annotation_keys;
mod attributes;
mod compile;
pub mod crd;
mod error;
mod glob;
mod guarded;
mod image;
mod index;
mod inject;
mod last_match;
mod matcher;
mod model;
mod pools;
pub mod quota;
mod reserve;
mod rollout;
mod set;
mod settings;
pub mod shape;
pub mod spec;
pub mod stored;
mod substitute;
mod system;
mod validate;
mod warnings;

pub use annotation_keys::{AnnotationKeys, KeysVersion};
pub use attributes::Attributes;
pub use compile::{compile, is_policy};
pub use error::{FieldError, FieldErrorKind, FieldPath};
pub use glob::{Glob, GlobList};
pub use inject::Inject;
pub use last_match::LastMatch;
pub use matcher::{Condition, Field, Matcher, Subject, Truth};
pub use model::{Miss, Policy, PolicyId};
pub use pools::{PartlyMarked, Pool, Pools};
pub use reserve::{Access, LabelOrTaint, Marks, Reserve, Reserved, ReservedValue};
pub use rollout::Stage;
pub use set::{Duplicate, PolicySet};
pub use settings::{Settings, SettingsFlags};
pub use spec::{Mode, OnConflict, Scope};
pub use substitute::is_template;
pub use system::SystemNamespaces;

/// The API group of usher's resources.
pub const GROUP: &str = "placement.usher";
/// The one version of that group.
pub const VERSION: &str = "v1alpha1";
/// The `apiVersion` of a policy.
pub const API_VERSION: &str = "placement.usher/v1alpha1";
