//! The user's registry credentials, from Docker's configuration and its credential helpers.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use docker_credential::{CredentialRetrievalError, DockerCredential, get_credential_from_reader};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::files::decoded;

/// The name that image references give to Docker Hub.
pub(super) const DOCKER_HUB: &str = "docker.io";
/// The name under which `docker login` stores the credentials for Docker Hub.
const DOCKER_HUB_LOGIN: &str = "https://index.docker.io/v1/";

/// Docker's `config.json`.
pub struct DockerConfig {
    path: PathBuf,
    config: Value,
}

/// A registry's credentials, or why there are none.
pub(super) type Login = std::result::Result<DockerCredential, String>;

impl DockerConfig {
    /// Reads the file where Docker would. A file that is absent or empty holds no credentials.
    pub fn load() -> Result<Self> {
        let folder = env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty());
        let folder = folder.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".docker")));
        let Some(path) = folder.map(|folder| folder.join("config.json")) else {
            return Ok(Self { path: "~/.docker/config.json".into(), config: json!({}) });
        };
        let name = || format!("cannot read Docker's configuration {}", path.display());
        let mut text = String::new();
        match fs::File::open(&path).and_then(|file| decoded(file).read_to_string(&mut text)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            read => drop(read.with_context(name)?),
        }
        let text = if text.trim().is_empty() { "{}" } else { &text };
        // An error from this gives the line, and quotes no value.
        let config = serde_json::from_str(text).with_context(name)?;
        Ok(Self { path, config })
    }

    /// Finds the credentials for one registry: from its helper if it has one, and else from `auths`.
    pub(super) async fn login(&self, registry: &str, timeout: Duration) -> Login {
        let (path, login) = (self.path.display(), format!("run `docker login {registry}`"));
        let names = [if registry == DOCKER_HUB { DOCKER_HUB_LOGIN } else { registry }, registry];
        let auths = json!({"auths": self.config.get("auths")}).to_string();
        let [first, second] = names.map(|name| get_credential_from_reader(auths.as_bytes(), name));
        let stored = first.or(second);

        let own = names.iter().find_map(|name| self.config.get("credHelpers")?.get(name));
        let helper = own.or(self.config.get("credsStore")).and_then(Value::as_str);
        let Some(helper) = helper.filter(|name| !name.is_empty()) else {
            return stored.map_err(|error| match error {
                CredentialRetrievalError::NoCredentialConfigured => {
                    format!("{path} has no credentials for it; if the image exists, {login}")
                }
                _ => format!("the credentials in {path} are malformed; {login}"),
            });
        };
        let helper = format!("docker-credential-{helper}");
        let cause = match tokio::time::timeout(timeout, ask_helper(&helper, names[0])).await {
            Ok(Ok(Some(found))) => return Ok(found),
            Ok(Ok(None)) => {
                format!("{helper} gave no credentials for it; if the image exists, {login}")
            }
            Ok(Err(cause)) => format!("{helper}, which {path} names, cannot be run: {cause}"),
            Err(_) => format!("{helper} did not answer within {timeout:?}"),
        };
        stored.or(Err(cause))
    }
}

/// `docker_credential` cannot end a helper that hangs, and fails on one that does not read its input.
/// What a helper prints is never shown, since it may hold a secret.
async fn ask_helper(helper: &str, server: &str) -> io::Result<Option<DockerCredential>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct HelperReply {
        username: String,
        secret: String,
    }

    let (input, mut writer) = io::pipe()?;
    writer.write_all(server.as_bytes())?;
    drop(writer);
    let output = Command::new(helper).arg("get").stdin(input).kill_on_drop(true).output().await?;
    let reply = serde_json::from_slice(&output.stdout).ok().filter(|_| output.status.success());
    Ok(reply.map(|HelperReply { username, secret }| match username.as_str() {
        "<token>" => DockerCredential::IdentityToken(secret),
        _ => DockerCredential::UsernamePassword(username, secret),
    }))
}
