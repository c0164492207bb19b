//! Answers a registry's challenge, with a password or with a token for each repository.
//!
//! Credentials are looked up only once the registry asks for them. They go only to that registry,
//! and to the token service that it names.

use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::DockerCredential;
use hyper::header::{HeaderValue, WWW_AUTHENTICATE};
use reqwest::{StatusCode, Url};
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::docker_config::{DockerConfig, Login};
use super::pace::Pace;
use super::slots::Slots;
use super::transport::{Hop, RegistryReply, Transport, server};
use crate::cluster::lock;

#[derive(Clone)]
enum Challenge {
    Basic,
    Bearer { realm: Url, service: Option<String> },
}

/// How usher proves who it is to one registry.
pub(super) struct Authorizer<'a> {
    registry: &'a str,
    transport: &'a Transport,
    docker_config: &'a DockerConfig,
    login: OnceCell<Login>,
    challenge: Mutex<Option<Challenge>>,
    /// The `Authorization` header, by repository.
    headers: Slots<Option<HeaderValue>>,
}

impl<'a> Authorizer<'a> {
    pub fn new(registry: &'a str, transport: &'a Transport, config: &'a DockerConfig) -> Self {
        let (login, challenge, headers) = Default::default();
        Self { registry, transport, docker_config: config, login, challenge, headers }
    }

    /// Takes the challenge from a 401 that the registry itself sent.
    pub fn accept_challenge(&self, registry: &Url, reply: &RegistryReply) -> Result<()> {
        let values = reply.headers().get_all(WWW_AUTHENTICATE).into_iter();
        let offered = values.filter_map(|it| http_auth::parse_challenges(it.to_str().ok()?).ok());
        let offered = Vec::from_iter(offered.flatten());
        let of_scheme = |name| offered.iter().find(|it| it.scheme.eq_ignore_ascii_case(name));
        let parameter = |name| {
            let mut all = of_scheme("Bearer")?.params.iter();
            Some(all.find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.to_unescaped())
        };
        *lock(&self.challenge) = Some(match (parameter("realm"), of_scheme("Basic")) {
            (Some(realm), _) => Challenge::Bearer {
                realm: self.transport.follow(registry, &realm)?,
                service: parameter("service"),
            },
            (None, Some(_)) => Challenge::Basic,
            (None, None) => bail!("the registry asks for a login of a kind that usher lacks"),
        });
        Ok(())
    }

    /// The header for a repository, if the registry needs one. It replaces one that was `refused`.
    pub async fn header(
        &self,
        pace: &Pace,
        repository: &str,
        refused: Option<&HeaderValue>,
    ) -> Result<Option<HeaderValue>> {
        let Some(challenge) = lock(&self.challenge).clone() else { return Ok(None) };
        let mut header = self.headers.lock(repository).await;
        if header.is_none() || header.as_ref() == refused {
            let text = match (challenge, self.login().await) {
                (Challenge::Bearer { realm, service }, _) => {
                    format!("Bearer {}", self.token(pace, &realm, service, repository).await?)
                }
                (Challenge::Basic, Ok(DockerCredential::UsernamePassword(user, password))) => {
                    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
                }
                // Some of its repositories may be public.
                (Challenge::Basic, _) => return Ok(None),
            };
            *header = Some(text.try_into().ok().context("the registry's token is not valid")?);
        }
        Ok(header.clone())
    }

    /// Says that access was denied, and whether credentials were tried.
    pub async fn denied(&self, status: StatusCode) -> anyhow::Error {
        let registry = self.registry;
        let cause = match self.login().await {
            Ok(_) => "your credentials may be out of date, or the image may not exist",
            Err(cause) => cause,
        };
        anyhow::anyhow!("{registry} answered {status}: {cause}")
    }

    async fn login(&self) -> &Login {
        let find = || self.docker_config.login(self.registry, self.transport.timeout);
        self.login.get_or_init(find).await
    }

    async fn token(
        &self,
        pace: &Pace,
        realm: &Url,
        service: Option<String>,
        repository: &str,
    ) -> Result<String> {
        #[derive(Deserialize)]
        struct TokenReply {
            token: Option<String>,
            access_token: Option<String>,
        }

        let mut fields = vec![("scope", format!("repository:{repository}:pull"))];
        fields.extend(service.map(|service| ("service", service)));
        let mut url = realm.clone();
        let login = self.login().await;
        if let Ok(DockerCredential::IdentityToken(token)) = login {
            let grant =
                [("grant_type", "refresh_token"), ("client_id", "usher"), ("refresh_token", token)];
            fields.extend(grant.map(|(key, value)| (key, value.to_owned())));
        } else {
            url.query_pairs_mut().extend_pairs(&fields);
        }
        let request = |Hop { client, url, is_first_server }: Hop| match login {
            Ok(DockerCredential::IdentityToken(_)) if is_first_server => {
                client.post(url).form(&fields)
            }
            Ok(DockerCredential::UsernamePassword(user, password)) if is_first_server => {
                client.get(url).basic_auth(user, Some(password))
            }
            _ => client.get(url),
        };
        let (reply, _) = self.transport.send(pace, &url, request).await?;
        let (status, service) = (reply.status(), server(realm));
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(self.denied(status).await);
        }
        ensure!(status.is_success(), "the token service at {service} answered {status}");
        let reply = serde_json::from_slice::<TokenReply>(reply.body()).ok();
        let tokens = reply.into_iter().flat_map(|reply| [reply.token, reply.access_token]);
        let token = tokens.flatten().find(|token| !token.is_empty());
        token.with_context(|| format!("the token service at {service} sent no token"))
    }
}
