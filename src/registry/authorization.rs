//! Logs in to one registry, with a password or with a token for each repository.
//!
//! Credentials are looked up only once the registry asks for them. They go only to that registry,
//! and to the token service that it names.

use std::sync::Mutex;

use anyhow::{Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::DockerCredential;
use hyper::header::HeaderValue;
use reqwest::StatusCode;
use tokio::sync::OnceCell;

use super::challenge::Challenge;
use super::docker_config::{DockerConfig, Login};
use super::pace::Pace;
use super::slots::Slots;
use super::transport::Transport;
use crate::cluster::lock;

/// How usher proves who it is to one registry.
pub(super) struct Authorizer<'a> {
    registry: &'a str,
    transport: &'a Transport,
    docker_config: &'a DockerConfig,
    login: OnceCell<Login>,
    /// The last one, which saves each further repository a refused request.
    challenge: Mutex<Option<Challenge>>,
    /// The `Authorization` header, by repository.
    headers: Slots<Option<HeaderValue>>,
}

impl<'a> Authorizer<'a> {
    pub fn new(registry: &'a str, transport: &'a Transport, config: &'a DockerConfig) -> Self {
        let (login, challenge, headers) = Default::default();
        Self { registry, transport, docker_config: config, login, challenge, headers }
    }

    /// The header for a repository, if the registry needs one. After the registry's own 401, `refusal`
    /// has its challenge and the header that it refused.
    pub async fn header(
        &self,
        pace: &Pace,
        repository: &str,
        refusal: Option<(Challenge, Option<HeaderValue>)>,
    ) -> Result<Option<HeaderValue>> {
        let known = || Some((lock(&self.challenge).clone()?, None));
        let Some((challenge, refused)) = refusal.or_else(known) else { return Ok(None) };
        *lock(&self.challenge) = Some(challenge.for_others());
        let mut header = self.headers.lock(repository).await;
        if header.is_none() || *header == refused {
            *header = match (challenge, self.login().await.as_ref().ok()) {
                (Challenge::Bearer(service), login) => {
                    match service.header(self.transport, pace, repository, login).await? {
                        None => return Err(self.denied(StatusCode::UNAUTHORIZED).await),
                        granted => granted,
                    }
                }
                (Challenge::Basic, Some(DockerCredential::UsernamePassword(user, password))) => {
                    let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
                    Some(format!("Basic {encoded}").try_into()?)
                }
                // Some of its repositories may be public.
                (Challenge::Basic, _) => None,
            };
        }
        Ok(header.clone())
    }

    /// Says that access was denied, and whether credentials were tried.
    pub async fn denied(&self, status: StatusCode) -> anyhow::Error {
        let cause = match self.login().await {
            Ok(_) => "your credentials may be out of date, or the image may not exist",
            Err(cause) => cause,
        };
        anyhow!("{} answered {status}: {cause}", self.registry)
    }

    async fn login(&self) -> &Login {
        let find = || self.docker_config.login(self.registry, self.transport.timeout);
        self.login.get_or_init(find).await
    }
}
