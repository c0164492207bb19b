//! Finds the platforms of the images on one registry.

use anyhow::{Context, Result, bail, ensure};
use hyper::header::{ACCEPT, AUTHORIZATION, HeaderValue};
use oci_spec::distribution::Reference;
use reqwest::{Method, StatusCode, Url};

use super::authorization::Authorizer;
use super::cache::PlatformCache;
use super::challenge::Challenge;
use super::digest::ContentDigest;
use super::docker_config::{DOCKER_HUB, DockerConfig};
use super::manifest::{Lead, accepted_types, leads, platform_of_config};
use super::pace::Pace;
use super::slots::Slots;
use super::transport::{Hop, RegistryReply, Transport, server};
use crate::report::images::{ImageContents, Platforms};

const DOCKER_HUB_SERVER: &str = "registry-1.docker.io";
/// The nested manifests and the configurations that are fetched for one image.
const MAX_PARTS: usize = 64;
const MAX_PLATFORMS: usize = 256;

/// One registry, and what usher has learnt about it in this run.
pub(super) struct RegistryHost<'a> {
    name: &'a str,
    transport: &'a Transport,
    cache: &'a PlatformCache,
    authorizer: Authorizer<'a>,
    pace: Pace,
    /// By digest, so that a manifest with several tags is fetched once.
    known: Slots<Option<Platforms>>,
}

impl<'a> RegistryHost<'a> {
    pub fn new(
        name: &'a str,
        transport: &'a Transport,
        docker_config: &'a DockerConfig,
        cache: &'a PlatformCache,
    ) -> Self {
        let authorizer = Authorizer::new(name, transport, docker_config);
        Self { name, transport, cache, authorizer, pace: Pace::default(), known: Slots::default() }
    }

    /// Asks by HEAD, which rate limits do not count, and fetches only a manifest that is new.
    pub async fn inspect(&self, image: &Reference) -> Result<ImageContents> {
        let pinned: Option<ContentDigest> = image.digest().map(str::parse).transpose()?;
        let name = image.digest().or(image.tag()).unwrap_or("latest");
        let (repository, path) = (image.repository(), format!("manifests/{name}"));
        let head = self.request(Method::HEAD, repository, &path).await?;
        let header = head.headers().get("docker-content-digest");
        let announced = pinned.clone().or_else(|| header?.to_str().ok()?.parse().ok());

        let mut slot = None;
        if let Some(digest) = announced.as_ref().filter(|_| head.status().is_success()) {
            let known = slot.insert(self.known.lock(&digest.to_string()).await);
            if let Some(platforms) = known.clone().or_else(|| self.cache.get(digest)) {
                return ImageContents::new(digest.to_string(), platforms)
                    .map_err(anyhow::Error::msg);
            }
        }
        // An answer is kept under the digest of what was read, so no registry can plant one for another.
        let manifest = self.request(Method::GET, repository, &path).await?.into_body();
        let digest = ContentDigest::of(&manifest, pinned.as_ref())?;
        let platforms = self.platforms(repository, &manifest).await?;
        self.cache.put(&digest, &platforms);
        if let Some(known) = slot.as_mut().filter(|_| announced.as_ref() == Some(&digest)) {
            **known = Some(platforms.clone());
        }
        ImageContents::new(digest.to_string(), platforms).map_err(anyhow::Error::msg)
    }

    async fn platforms(&self, repository: &str, manifest: &[u8]) -> Result<Platforms> {
        let (mut platforms, mut parts) = (Platforms::new(), 0..MAX_PARTS);
        let mut fetch = async |kind: &str, digest: &ContentDigest| {
            ensure!(parts.next().is_some(), "its index leads to more than {MAX_PARTS} other parts");
            let reply = self.request(Method::GET, repository, &format!("{kind}/{digest}")).await?;
            ContentDigest::of(reply.body(), Some(digest)).map(|_| reply.into_body())
        };
        // Each lead goes with the platforms of the entries above it, all of which a runtime must match.
        let mut next = Vec::from_iter(leads(manifest)?.into_iter().map(|it| (it, Vec::new())));
        while let Some((lead, mut above)) = next.pop() {
            let found = match lead {
                Lead::Platform(platform) => Some(platform),
                Lead::Config(digest) => platform_of_config(&fetch("blobs", &digest).await?)?,
                Lead::Manifest(digest, only) => {
                    above.extend(only);
                    let inner = leads(&fetch("manifests", &digest).await?)?;
                    next.extend(inner.into_iter().map(|lead| (lead, above.clone())));
                    None
                }
            };
            platforms.extend(found.filter(|found| above.iter().all(|only| only.is_like(found))));
            let is_bounded = platforms.len() + next.len() <= MAX_PLATFORMS;
            ensure!(is_bounded, "its index has more than {MAX_PLATFORMS} entries");
        }
        Ok(platforms)
    }

    /// Makes a request, with a login if the registry asks for one. It fails unless it succeeds, or
    /// is a HEAD that the registry does not support.
    async fn request(&self, method: Method, repository: &str, path: &str) -> Result<RegistryReply> {
        let (url, mut refusal) = (self.url(repository, path)?, None);
        // The first refusal names the kind of login, or shows that a token has expired.
        for _ in 0..2 {
            let header = self.authorizer.header(&self.pace, repository, refusal.take()).await?;
            let (mut reply, elsewhere) = self.send(&method, &url, &header).await?;
            // A gateway may redirect to another registry, which gives anyone a token for a public image.
            if let (Some(other), StatusCode::UNAUTHORIZED) = (&elsewhere, reply.status())
                && let Challenge::Bearer(service) = Challenge::of(self.transport, other, &reply)?
            {
                let anonymous =
                    service.header(self.transport, &self.pace, repository, None).await?;
                (reply, _) = self.send(&method, other, &anonymous).await?;
            }
            let name = self.name;
            match (reply.status(), elsewhere) {
                (status, _) if status.is_success() => return Ok(reply),
                (StatusCode::METHOD_NOT_ALLOWED, _) if method == Method::HEAD => return Ok(reply),
                (status, Some(other)) => {
                    bail!("{name} redirects to {}, which answered {status}", server(&other))
                }
                (StatusCode::UNAUTHORIZED, _) => {
                    refusal = Some((Challenge::of(self.transport, &url, &reply)?, header));
                }
                (status @ StatusCode::FORBIDDEN, _) => {
                    return Err(self.authorizer.denied(status).await);
                }
                (status @ StatusCode::NOT_FOUND, _) => {
                    bail!("the image or a part of it does not exist: {name} answered {status}")
                }
                (status, _) => bail!("{name} answered {status}"),
            }
        }
        Err(self.authorizer.denied(StatusCode::UNAUTHORIZED).await)
    }

    async fn send(
        &self,
        method: &Method,
        url: &Url,
        authorization: &Option<HeaderValue>,
    ) -> Result<(RegistryReply, Option<Url>)> {
        let request = |Hop { client, url, is_first_server }: Hop| {
            let secret = authorization.clone().filter(|_| is_first_server);
            let headers = secret.map(|value| (AUTHORIZATION, value)).into_iter().collect();
            client.request(method.clone(), url).header(ACCEPT, accepted_types()).headers(headers)
        };
        self.transport.send(&self.pace, url, request).await
    }

    fn url(&self, repository: &str, path: &str) -> Result<Url> {
        let host = if self.name == DOCKER_HUB { DOCKER_HUB_SERVER } else { self.name };
        let with = |scheme| {
            let url = Url::parse(&format!("{scheme}://{host}/v2/{repository}/{path}"));
            url.context("its registry's name is not valid")
        };
        let plain = with("http")?;
        if self.transport.is_insecure(&plain) { Ok(plain) } else { with("https") }
    }
}
