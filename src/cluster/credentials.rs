//! Turns a kubeconfig's user into a client certificate and an `Authorization` header, by kubectl's rules.
//!
//! kube would send the line break at the end of a token file, and prefer `token` to `tokenFile`. It
//! would also renew an OIDC token without saving the new refresh token, which logs kubectl out.

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use hyper::header::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use kube::config::AuthInfo;
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::sync::Mutex;

use super::exec_plugin::ExecPlugin;
use super::kubeconfig::data_or_file;

/// As in kubectl. A token file is replaced well before its token expires.
const TOKEN_FILE_LIFETIME: SignedDuration = SignedDuration::from_mins(1);

const NO_ID_TOKEN: &str = "the kubeconfig's OIDC id-token is missing or has expired; run any kubectl \
    command, such as `kubectl version`, to renew it, and then run usher again";

/// The `Authorization` header of a client's requests, renewed when it expires.
#[derive(Default)]
pub(super) struct Authorization {
    current: Mutex<(Option<HeaderValue>, Option<Timestamp>)>,
    source: TokenSource,
}

#[derive(Default)]
enum TokenSource {
    /// The kubeconfig itself, in which only an OIDC id-token expires.
    #[default]
    Kubeconfig,
    File(String),
    Plugin(Box<ExecPlugin>),
}

impl Authorization {
    /// Gives the header for this user, and puts any client certificate into `kube`. The user's
    /// credential plugin runs only if the user has no other credentials, and is told of `cluster`.
    pub async fn for_user(
        user: AuthInfo,
        cluster: Option<Value>,
        kube: &mut AuthInfo,
    ) -> anyhow::Result<Self> {
        let mut identity = client_identity(&user)?;
        let [token, password] = [&user.token, &user.password]
            .map(|secret| secret.as_ref().map(ExposeSecret::expose_secret));
        let has_password = user.username.is_some() || password.is_some();
        ensure!(
            !has_password || token.is_none(),
            "the user has both a token and a password; remove one"
        );
        let (mut current, mut source) = ((None, None), TokenSource::Kubeconfig);
        if let Some(path) = user.token_file {
            let read = std::fs::read_to_string(&path).or_else(|e| token.map(Into::into).ok_or(e));
            let token = read.context("cannot read the file that tokenFile names")?;
            current =
                (Some(header("Bearer", &token)?), Some(Timestamp::now() + TOKEN_FILE_LIFETIME));
            source = TokenSource::File(path);
        } else if let Some(token) = token {
            current.0 = Some(header("Bearer", token)?);
        } else if has_password {
            let login = [user.username.as_deref(), password].map(Option::unwrap_or_default);
            current.0 = Some(header("Basic", &BASE64_STANDARD.encode(login.join(":")))?);
        } else if let Some(provider) = user.auth_provider {
            ensure!(
                provider.name == "oidc",
                "the auth-provider {:?} is no longer supported by Kubernetes; use an exec plugin",
                provider.name
            );
            let token = provider.config.get("id-token").context(NO_ID_TOKEN)?;
            current = (Some(header("Bearer", token)?), expiry_of_id_token(token));
        } else if let Some(entry) = user.exec.filter(|_| identity.is_none()) {
            let plugin = ExecPlugin::new(entry, cluster)?;
            let given = plugin.run().await?;
            let pair = given.client_certificate_data.zip(given.client_key_data);
            identity = pair.map(|(certificate, key)| [certificate.into(), key.into()]);
            if let Some(token) = given.token {
                current = (Some(header("Bearer", &token)?), given.expires);
                source = TokenSource::Plugin(Box::new(plugin));
            }
        }
        if let Some([certificate, key]) = identity {
            ensure!(pem::parse(&certificate).is_ok(), "the client certificate is not valid PEM");
            ensure!(pem::parse(&key).is_ok(), "the client key is not valid PEM");
            kube.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            kube.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
        Ok(Self { current: current.into(), source })
    }

    /// The header to send now. Requests wait for one renewal, and do not each start their own.
    pub async fn header(&self) -> anyhow::Result<Option<HeaderValue>> {
        let mut current = self.current.lock().await;
        if current.1.is_some_and(|expires| expires <= Timestamp::now()) {
            let (token, expires) = match &self.source {
                TokenSource::Kubeconfig => bail!(NO_ID_TOKEN),
                // The last token stays in use if its file has gone, or is being rewritten.
                TokenSource::File(path) => {
                    let token = std::fs::read_to_string(path).ok();
                    let token = token.filter(|token| !token.trim().is_empty());
                    (token, Some(Timestamp::now() + TOKEN_FILE_LIFETIME))
                }
                TokenSource::Plugin(plugin) => {
                    plugin.run().await.map(|given| (given.token, given.expires))?
                }
            };
            if let Some(token) = token {
                current.0 = Some(header("Bearer", &token)?);
            }
            current.1 = expires;
        }
        Ok(current.0.clone())
    }
}

/// The PEM text of the user's client certificate and of its key, if the user has a certificate.
fn client_identity(user: &AuthInfo) -> anyhow::Result<Option<[Vec<u8>; 2]>> {
    let (data, path) =
        (user.client_certificate_data.as_deref(), user.client_certificate.as_deref());
    let Some(certificate) = data_or_file("client-certificate", data, path)? else {
        return Ok(None);
    };
    let data = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
    let key = data_or_file("client-key", data, user.client_key.as_deref())?;
    let key =
        key.context("the user has a client certificate, but no client-key or client-key-data")?;
    Ok(Some([certificate, key]))
}

/// The `exp` claim of a JSON Web Token. Without one, the API server is left to judge the token.
fn expiry_of_id_token(token: &str) -> Option<Timestamp> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: Value = serde_json::from_slice(&claims).ok()?;
    Timestamp::from_second(claims.get("exp")?.as_i64()?).ok()
}

fn header(scheme: &str, secret: &str) -> anyhow::Result<HeaderValue> {
    ensure!(!secret.trim().is_empty(), "the token is empty");
    let value = HeaderValue::try_from(format!("{scheme} {}", secret.trim())).ok();
    let mut value = value.context("the token has a line break or a control character in it")?;
    value.set_sensitive(true);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_token_file_is_read_again_and_an_emptied_one_leaves_the_last_token() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let source = TokenSource::File(file.path().display().to_string());
        let authorization = Authorization { source, ..Authorization::default() };
        for (text, expected) in [("a\n", "Bearer a"), ("", "Bearer a"), ("b", "Bearer b")] {
            std::fs::write(&file, text).unwrap();
            authorization.current.lock().await.1 = Some(Timestamp::MIN);
            assert_eq!(authorization.header().await.unwrap().unwrap(), expected);
        }
    }
}
