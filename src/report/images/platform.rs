//! The platforms that an image is built for.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

/// An operating system, an architecture and its variant, by Go's names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Platform {
    /// As in `kubernetes.io/os`.
    pub os: String,
    /// As in `kubernetes.io/arch`.
    pub architecture: String,
    /// Empty if the image names none.
    pub variant: String,
}

/// The platforms of one image.
pub type Platforms = BTreeSet<Platform>;

impl Platform {
    /// Takes the spellings that containerd takes.
    pub fn new(os: &str, architecture: &str, variant: &str) -> Self {
        let architecture = match architecture.to_lowercase().as_str() {
            "aarch64" => "arm64".into(),
            "x86_64" | "x86-64" => "amd64".into(),
            other => other.to_owned(),
        };
        Self { os: os.to_lowercase(), architecture, variant: variant.to_lowercase() }
    }

    /// Whether the two differ in their variant at most.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.os, &self.architecture) == (&other.os, &other.architecture)
    }

    /// Whether every node of its architecture can run it. Node labels name no variant, so an image
    /// that needs a newer processor, such as `arm64/v9`, cannot be trusted to.
    pub fn is_baseline(&self) -> bool {
        match self.architecture.as_str() {
            "arm64" => matches!(self.variant.as_str(), "" | "8" | "v8" | "v8.0"),
            "arm" => true,
            "amd64" => matches!(self.variant.as_str(), "" | "v1"),
            _ => matches!(self.variant.as_str(), "" | "power8" | "rva20u64"),
        }
    }
}

/// As Docker writes it: `linux/arm64/v8`.
impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let slash = if self.variant.is_empty() { "" } else { "/" };
        write!(f, "{}/{}{slash}{}", self.os, self.architecture, self.variant)
    }
}

/// What a registry has under an image's name.
#[derive(Clone, Debug)]
pub struct ImageContents {
    /// The digest of its index or manifest.
    pub digest: String,
    /// There is at least one.
    pub platforms: Platforms,
}

impl ImageContents {
    /// Fails if there is no platform, since that says nothing about where the image runs.
    pub fn new(digest: String, platforms: Platforms) -> Result<Self, &'static str> {
        let contents = (!platforms.is_empty()).then_some(Self { digest, platforms });
        contents.ok_or("it is an artifact, or an image that names no platform")
    }

    /// The architectures on which it runs under this operating system, in order.
    pub fn architectures(&self, os: &str) -> BTreeSet<&str> {
        let usable = self.platforms.iter().filter(|it| it.os == os && it.is_baseline());
        usable.map(|platform| platform.architecture.as_str()).collect()
    }
}
