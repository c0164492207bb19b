//! Asks image registries which platforms their images have. Only `usher images` uses it.
//!
//! Tenants choose the image names, and with them the servers, so no reply is trusted: each is bounded
//! in size and time, and no error quotes one. The `oci-client` crate reads replies whole and hides
//! `Retry-After`, so the three requests that usher needs are made with the crates that it is built on.

mod authorization;
mod cache;
mod challenge;
mod digest;
mod docker_config;
mod host;
mod manifest;
mod pace;
mod slots;
mod transport;

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use oci_spec::distribution::Reference;

pub use cache::PlatformCache;
pub use docker_config::DockerConfig;
use host::RegistryHost;
pub use transport::InsecureRegistry;
use transport::Transport;

use crate::report::images::{Inspection, Inspections};

const IMAGES_AT_ONCE_FOR_A_REGISTRY: usize = 32;
/// A host, a repository, a tag and a digest take under 800 bytes together.
const LONGEST_REFERENCE: usize = 1024;

/// A client for any number of registries.
pub struct RegistryClient {
    transport: Transport,
    docker_config: DockerConfig,
    cache: PlatformCache,
}

impl RegistryClient {
    /// `timeout` is for each request, and for each credential helper.
    pub fn new(
        insecure: Vec<InsecureRegistry>,
        timeout: Duration,
        docker_config: DockerConfig,
        cache: PlatformCache,
    ) -> anyhow::Result<Self> {
        Ok(Self { transport: Transport::new(insecure, timeout)?, docker_config, cache })
    }

    /// Inspects each image, and calls `on_done` after each. A slow registry holds up no other.
    pub async fn inspect<'i>(
        &self,
        images: impl IntoIterator<Item = &'i str>,
        on_done: &dyn Fn(),
    ) -> Inspections<'i> {
        let mut by_registry = BTreeMap::<String, Vec<(&str, Reference)>>::new();
        let mut invalid = Vec::new();
        for image in images {
            match parse_reference(image) {
                Ok(parsed) => {
                    by_registry.entry(parsed.registry().into()).or_default().push((image, parsed))
                }
                Err(cause) => invalid.push((image, Err(format!("its name is not valid: {cause}")))),
            }
        }
        let hosts = by_registry.iter().map(|(name, images)| {
            (RegistryHost::new(name, &self.transport, &self.docker_config, &self.cache), images)
        });
        let hosts = Vec::from_iter(hosts);
        let inspections = hosts.iter().map(|(host, images)| {
            let inspect = async |(image, parsed): &(&'i str, Reference)| -> (&'i str, Inspection) {
                (*image, host.inspect(parsed).await.map_err(|error| format!("{error:#}")))
            };
            stream::iter(*images).map(inspect).buffer_unordered(IMAGES_AT_ONCE_FOR_A_REGISTRY)
        });
        let all = stream::iter(invalid).chain(stream::select_all(inspections));
        all.inspect(|_| on_done()).collect().await
    }

    /// Why answers could not be saved for the next run, if they could not.
    pub fn cache_error(&self) -> Option<&str> {
        self.cache.error()
    }
}

fn parse_reference(image: &str) -> Result<Reference, String> {
    match image {
        _ if image.len() > LONGEST_REFERENCE => {
            Err(format!("it is over {LONGEST_REFERENCE} bytes long"))
        }
        _ if image.contains(char::is_whitespace) => Err("it has white space".into()),
        _ => Reference::try_from(image).map_err(|cause| cause.to_string()),
    }
}
