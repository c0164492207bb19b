//! The login that a server asks for with a 401, and the request for a token.

use anyhow::{Context, Result, bail, ensure};
use docker_credential::DockerCredential;
use hyper::header::{HeaderValue, WWW_AUTHENTICATE};
use reqwest::{StatusCode, Url};
use serde::Deserialize;

use super::pace::Pace;
use super::transport::{Hop, RegistryReply, Transport, server};

#[derive(Clone)]
pub(super) enum Challenge {
    Basic,
    Bearer(TokenService),
}

#[derive(Clone)]
pub(super) struct TokenService {
    realm: Url,
    service: Option<String>,
    /// What the refused request needs. Behind a gateway, its repository has another name here.
    scope: Option<String>,
}

impl Challenge {
    /// Reads the 401 that a request for `url` got.
    pub fn of(transport: &Transport, url: &Url, reply: &RegistryReply) -> Result<Self> {
        let values = reply.headers().get_all(WWW_AUTHENTICATE).into_iter();
        let offered = values.filter_map(|it| http_auth::parse_challenges(it.to_str().ok()?).ok());
        let offered = Vec::from_iter(offered.flatten());
        let of_scheme = |name| offered.iter().find(|it| it.scheme.eq_ignore_ascii_case(name));
        let parameter = |name| {
            let mut all = of_scheme("Bearer")?.params.iter();
            Some(all.find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.to_unescaped())
        };
        Ok(match (parameter("realm"), of_scheme("Basic")) {
            (Some(realm), _) => Self::Bearer(TokenService {
                realm: transport.follow(url, &realm)?,
                service: parameter("service"),
                scope: parameter("scope"),
            }),
            (None, Some(_)) => Self::Basic,
            (None, None) => {
                bail!("{} answered 401, and offers neither Basic nor Bearer login", server(url))
            }
        })
    }

    /// The same for any other repository.
    pub fn for_others(&self) -> Self {
        match self {
            Self::Basic => Self::Basic,
            Self::Bearer(it) => Self::Bearer(TokenService { scope: None, ..it.clone() }),
        }
    }
}

impl TokenService {
    /// The `Authorization` header for pulling a repository, or `None` if the service denies it.
    pub async fn header(
        &self,
        transport: &Transport,
        pace: &Pace,
        repository: &str,
        login: Option<&DockerCredential>,
    ) -> Result<Option<HeaderValue>> {
        #[derive(Deserialize)]
        struct TokenReply {
            token: Option<String>,
            access_token: Option<String>,
        }

        let usual_scope = format!("repository:{repository}:pull");
        let mut fields = vec![("scope", self.scope.as_deref().unwrap_or(&usual_scope))];
        fields.extend(self.service.as_deref().map(|service| ("service", service)));
        let mut url = self.realm.clone();
        if let Some(DockerCredential::IdentityToken(token)) = login {
            fields.extend([("grant_type", "refresh_token"), ("client_id", "usher")]);
            fields.push(("refresh_token", token));
        } else {
            url.query_pairs_mut().extend_pairs(&fields);
        }
        let request =
            |Hop { client, url, is_first_server }: Hop| match login.filter(|_| is_first_server) {
                Some(DockerCredential::IdentityToken(_)) => client.post(url).form(&fields),
                Some(DockerCredential::UsernamePassword(user, password)) => {
                    client.get(url).basic_auth(user, Some(password))
                }
                None => client.get(url),
            };
        let (reply, _) = transport.send(pace, &url, request).await?;
        let (status, service) = (reply.status(), server(&self.realm));
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Ok(None);
        }
        ensure!(status.is_success(), "the token service at {service} answered {status}");
        let reply = serde_json::from_slice::<TokenReply>(reply.body()).ok();
        let tokens = reply.into_iter().flat_map(|reply| [reply.token, reply.access_token]);
        let token = tokens.flatten().find(|token| !token.is_empty());
        let header = token.and_then(|token| format!("Bearer {token}").try_into().ok());
        header
            .map(Some)
            .with_context(|| format!("the token service at {service} sent no valid token"))
    }
}
