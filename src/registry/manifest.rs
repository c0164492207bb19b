//! Reads the platforms from indexes, manifests and image configurations.
//!
//! The types of `oci-spec` require fields that real images leave out, so these hold only what is read.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::digest::ContentDigest;
use crate::report::images::Platform;

const INDEX_TYPES: [&str; 2] = [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];
const MANIFEST_TYPES: [&str; 2] = [
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
];
const CONFIG_TYPES: [&str; 2] =
    ["application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"];
/// BuildKit marks its attestations with this annotation.
const REFERENCE_TYPE: &str = "vnd.docker.reference.type";
/// No real operating system, architecture or variant has a longer name.
const LONGEST_NAME: usize = 32;

/// Without all four types, a registry may answer for a multi-platform tag with its amd64 image.
pub(super) fn accepted_types() -> String {
    [INDEX_TYPES, MANIFEST_TYPES].concat().join(", ")
}

/// What a manifest says about the image's platforms.
pub(super) enum Lead {
    Platform(Platform),
    /// This manifest has more. A runtime looks into it only on the given platform, if there is one.
    Manifest(ContentDigest, Option<Platform>),
    /// This configuration names the platform.
    Config(ContentDigest),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ImageManifest {
    schema_version: Option<u32>,
    artifact_type: Option<String>,
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    #[serde(default)]
    media_type: String,
    #[serde(default)]
    digest: String,
    artifact_type: Option<String>,
    platform: Option<PlatformFields>,
    annotations: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct PlatformFields {
    os: Option<String>,
    architecture: Option<String>,
    variant: Option<String>,
}

/// Reads an index or a manifest. An artifact has no leads.
pub(super) fn leads(text: &[u8]) -> Result<Vec<Lead>> {
    let manifest: ImageManifest = parse(text, "manifest")?;
    ensure!(manifest.schema_version == Some(2), "its manifest does not have schemaVersion 2");
    match (manifest.manifests, manifest.config) {
        _ if is_artifact(manifest.artifact_type.as_deref()) => Ok(Vec::new()),
        (Some(_), Some(_)) => bail!("its manifest claims to be both an index and an image"),
        (Some(entries), None) => entries.into_iter().filter_map(Descriptor::lead).collect(),
        (None, Some(config)) if CONFIG_TYPES.contains(&&*config.media_type) => {
            Ok(vec![Lead::Config(config.digest.parse()?)])
        }
        (None, _) => Ok(Vec::new()),
    }
}

/// Reads an image's configuration.
pub(super) fn platform_of_config(text: &[u8]) -> Result<Option<Platform>> {
    Ok(parse::<PlatformFields>(text, "configuration")?.platform())
}

/// serde's own message could quote the reply, and so a secret that the registry echoes.
fn parse<T: DeserializeOwned>(text: &[u8], what: &str) -> Result<T> {
    serde_json::from_slice(text).map_err(|error| {
        anyhow!("its {what} is not valid, at line {} and column {}", error.line(), error.column())
    })
}

/// Some builders give an ordinary image the type of its configuration.
fn is_artifact(artifact_type: Option<&str>) -> bool {
    artifact_type.is_some_and(|name| !name.is_empty() && !CONFIG_TYPES.contains(&name))
}

impl Descriptor {
    /// `None` for an entry of an index that no container runtime would run.
    fn lead(self) -> Option<Result<Lead>> {
        let is_index = INDEX_TYPES.contains(&&*self.media_type);
        if !(is_index || MANIFEST_TYPES.contains(&&*self.media_type))
            || is_artifact(self.artifact_type.as_deref())
            || self.annotations.is_some_and(|all| all.contains_key(REFERENCE_TYPE))
        {
            return None;
        }
        let platform = match self.platform {
            Some(fields) => Some(fields.platform()?),
            None => None,
        };
        Some(match platform {
            Some(platform) if !is_index => Ok(Lead::Platform(platform)),
            only => self.digest.parse().map(|digest| Lead::Manifest(digest, only)),
        })
    }
}

impl PlatformFields {
    fn platform(self) -> Option<Platform> {
        let (os, architecture) = (self.os?, self.architecture?);
        let variant = self.variant.unwrap_or_default();
        let is_named = [&os, &architecture].iter().all(|it| !matches!(it.as_str(), "" | "unknown"));
        let is_short = [&os, &architecture, &variant].iter().all(|it| it.len() <= LONGEST_NAME);
        (is_named && is_short).then(|| Platform::new(&os, &architecture, &variant))
    }
}
