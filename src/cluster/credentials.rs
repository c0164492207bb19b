//! Turns a kubeconfig's user into a client certificate and an `Authorization` header, by kubectl's rules.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use kube::config::AuthInfo;
use tokio::sync::Mutex;

use super::exec_plugin::ExecPlugin;
use super::kubeconfig::{ClusterEntry, UserEntry};

/// As in kubectl. A token file is replaced well before its token expires.
const TOKEN_FILE_LIFETIME: SignedDuration = SignedDuration::from_mins(1);

/// The `Authorization` header of a client's requests, renewed when it expires.
#[derive(Default)]
pub(super) struct Authorization {
    current: Mutex<(Option<HeaderValue>, Option<Timestamp>)>,
    source: Option<TokenSource>,
}

enum TokenSource {
    File(PathBuf),
    Plugin(Box<ExecPlugin>),
}

impl Authorization {
    /// Gives the header for this user, and puts what kube handles itself into `kube`: a client
    /// certificate, or an OIDC provider. A credential plugin runs only if there is nothing else.
    pub async fn for_user(
        user: UserEntry,
        cluster: &ClusterEntry,
        kube: &mut AuthInfo,
    ) -> anyhow::Result<Self> {
        let mut identity = user.client_identity()?;
        let has_password = !user.username.is_empty() || !user.password.is_empty();
        ensure!(
            !has_password || user.token.is_empty(),
            "the user has both a token and a password; remove one"
        );
        let mut authorization = Self::default();
        if !user.token_file.as_os_str().is_empty() {
            let token = match std::fs::read_to_string(&user.token_file) {
                Err(_) if !user.token.is_empty() => user.token,
                read => read.context("cannot read the file that tokenFile names")?,
            };
            let expires = Timestamp::now() + TOKEN_FILE_LIFETIME;
            authorization.current = Mutex::new((Some(header("Bearer", &token)?), Some(expires)));
            authorization.source = Some(TokenSource::File(user.token_file));
        } else if !user.token.is_empty() {
            authorization.current.get_mut().0 = Some(header("Bearer", &user.token)?);
        } else if has_password {
            let login = BASE64_STANDARD.encode(format!("{}:{}", user.username, user.password));
            authorization.current.get_mut().0 = Some(header("Basic", &login)?);
        } else if let Some(provider) = user.auth_provider {
            ensure!(
                provider.name == "oidc",
                "the auth-provider {:?} is no longer supported by Kubernetes; use an exec plugin",
                provider.name
            );
            kube.auth_provider = Some(provider);
        } else if let Some(entry) = user.exec.filter(|_| identity.is_none()) {
            let plugin = ExecPlugin::new(entry, cluster)?;
            let given = plugin.run().await?;
            let pair = given.client_certificate_data.zip(given.client_key_data);
            identity = pair.map(|(certificate, key)| [certificate.into(), key.into()]);
            if let Some(token) = given.token {
                authorization.current =
                    Mutex::new((Some(header("Bearer", &token)?), given.expires));
                authorization.source = Some(TokenSource::Plugin(Box::new(plugin)));
            }
        }
        if let Some([certificate, key]) = identity {
            ensure!(pem::parse(&certificate).is_ok(), "the client certificate is not valid PEM");
            ensure!(pem::parse(&key).is_ok(), "the client key is not valid PEM");
            kube.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            kube.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
        Ok(authorization)
    }

    /// The header to send now. Requests wait for one renewal, and do not each start their own.
    pub async fn header(&self) -> anyhow::Result<Option<HeaderValue>> {
        let mut current = self.current.lock().await;
        let has_expired = current.1.is_some_and(|expires| expires <= Timestamp::now());
        let (token, expires) = match self.source.as_ref().filter(|_| has_expired) {
            None => return Ok(current.0.clone()),
            // The last token stays in use if its file has gone.
            Some(TokenSource::File(path)) => {
                (std::fs::read_to_string(path).ok(), Some(Timestamp::now() + TOKEN_FILE_LIFETIME))
            }
            Some(TokenSource::Plugin(plugin)) => {
                plugin.run().await.map(|given| (given.token, given.expires))?
            }
        };
        if let Some(token) = token {
            current.0 = Some(header("Bearer", &token)?);
        }
        current.1 = expires;
        Ok(current.0.clone())
    }
}

fn header(scheme: &str, secret: &str) -> anyhow::Result<HeaderValue> {
    ensure!(!secret.trim().is_empty(), "the token is empty");
    let value = HeaderValue::try_from(format!("{scheme} {}", secret.trim())).ok();
    let mut value = value.context("the token has a line break or a control character in it")?;
    value.set_sensitive(true);
    Ok(value)
}
