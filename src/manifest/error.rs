//! The errors and warnings about a manifest. Each command adds the file and line.

use json_patch::jsonptr::{Pointer, PointerBuf};

use crate::policy::FieldPath;

/// A field of a manifest that holds the wrong type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}{message}", FieldPath(pointer.clone()), if pointer.is_root() { "" } else { ": " })]
pub struct InvalidField {
    /// The field.
    pub pointer: PointerBuf,
    /// What is wrong with it.
    pub message: String,
}

impl InvalidField {
    pub(super) fn not_a_map(at: &Pointer) -> Self {
        Self { pointer: at.to_buf(), message: "expected a map".into() }
    }
}

/// Why no command can read the pods of a manifest.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ManifestError {
    /// It has pods, but its built-in API group has no such kind, as `v1` has no Deployment.
    #[error("{api_version} has no kind `{kind}`; check the apiVersion and the kind")]
    WrongApiVersion { api_version: String, kind: String },
    /// Its `apiVersion` is an API group alone.
    #[error("the apiVersion `{0}` has no version; write it as GROUP/VERSION, such as `apps/v1`")]
    NoVersion(String),
    /// A user's layout ends in `[*]` on a map that is a single site, as its field `field` shows.
    #[error(
        "the layout's path `{path}` treats each entry of that map as a site, but the entry `{field}` \
         is not one; leave out the `[*]`"
    )]
    NotACollection { path: String, field: String },
    /// A field holds the wrong type.
    #[error(transparent)]
    InvalidField(#[from] InvalidField),
}

/// Something in a manifest that usher can read past, but that its author probably did not mean.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ManifestWarning {
    /// Kubernetes has no such field.
    #[error("{path}: unknown field{}", suggestion.map_or(String::new(), |name| format!("; did you mean `{name}`?")))]
    UnknownField { path: FieldPath, suggestion: Option<&'static str> },
    /// The field takes one of a few words, which `choices` separates with `|`, and has another.
    #[error("{path}: unknown value; {}", suggestion.map_or(format!("use one of {}", choices.replace('|', ", ")), |name| format!("did you mean `{name}`?")))]
    UnknownValue { path: FieldPath, choices: &'static str, suggestion: Option<&'static str> },
    /// A built-in kind has a version that was removed, or never existed.
    #[error(
        "Kubernetes serves {kind} only as {served}, so the API server would refuse this apiVersion"
    )]
    UnservedVersion { kind: &'static str, served: &'static str },
    /// A placement field is on a workload or its template, and not in the pod spec.
    #[error("{0}: this field has no effect here; move it into the pod spec, beside `containers`")]
    OutsidePodSpec(FieldPath),
    /// The API server would refuse a request, a limit or an overhead.
    #[error("{path}: the value is {cause}")]
    InvalidQuantity { path: FieldPath, text: String, cause: String },
    /// The API server would refuse the namespace, and no policy can name it.
    #[error(
        "{0}: this is not a valid namespace name, so policies for the intended namespace do not match"
    )]
    InvalidNamespace(FieldPath),
    /// A path in a layout finds nothing.
    #[error("the layout's `{0}` leads to no map in this manifest, so it has no effect")]
    LayoutPathNotFound(String),
    /// The pod template takes the place of another resource's, which is not among the manifests.
    #[error(
        "{path} is not set, and {kind} {name} is not among the manifests; if that {kind} has a pod \
         template, the one that usher adds here replaces it, so give both manifests together"
    )]
    ParentNotGiven { path: FieldPath, kind: String, name: String },
}

impl ManifestWarning {
    /// The field whose line the warning should name.
    pub fn pointer(&self) -> &Pointer {
        match self {
            Self::UnknownField { path, .. }
            | Self::UnknownValue { path, .. }
            | Self::OutsidePodSpec(path)
            | Self::InvalidNamespace(path)
            | Self::InvalidQuantity { path, .. } => &path.0,
            Self::UnservedVersion { .. } => Pointer::from_static("/apiVersion"),
            Self::LayoutPathNotFound(_) | Self::ParentNotGiven { .. } => Pointer::root(),
        }
    }
}
