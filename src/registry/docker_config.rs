//! The user's registry credentials, from Docker's configuration and its credential helpers.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use docker_credential::{CredentialRetrievalError, DockerCredential, get_credential_from_reader};
use serde::de::IgnoredAny;

use crate::files::decoded;

/// The name that image references give to Docker Hub.
pub(super) const DOCKER_HUB: &str = "docker.io";
/// The name under which `docker login` stores the credentials for Docker Hub.
const DOCKER_HUB_LOGIN: &str = "https://index.docker.io/v1/";

/// Docker's `config.json`.
pub struct DockerConfig {
    path: PathBuf,
    text: Arc<str>,
}

/// A registry's credentials, or why there are none.
pub(super) type Login = std::result::Result<DockerCredential, String>;

impl DockerConfig {
    /// Reads the file where Docker would. A file that is absent or empty holds no credentials.
    pub fn load() -> Result<Self> {
        let folder = env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty());
        let folder = folder.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".docker")));
        let Some(path) = folder.map(|folder| folder.join("config.json")) else {
            return Ok(Self { path: "~/.docker/config.json".into(), text: "{}".into() });
        };
        let name = || format!("cannot read Docker's configuration {}", path.display());
        let mut text = String::new();
        match fs::File::open(&path).and_then(|file| decoded(file).read_to_string(&mut text)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            read => drop(read.with_context(name)?),
        }
        let text = if text.trim().is_empty() { "{}" } else { &text };
        // An error from this gives the line, and quotes no value.
        serde_json::from_str::<IgnoredAny>(text).with_context(name)?;
        Ok(Self { text: text.into(), path })
    }

    /// Finds the credentials for one registry, which may run a credential helper.
    pub(super) async fn login(&self, registry: &str, timeout: Duration) -> Login {
        let (text, name) = (self.text.clone(), registry.to_owned());
        let found = tokio::task::spawn_blocking(move || {
            let find = |server| get_credential_from_reader(text.as_bytes(), server);
            match name.as_str() {
                DOCKER_HUB => find(DOCKER_HUB_LOGIN).or_else(|error| find(&name).or(Err(error))),
                name => find(name),
            }
        });
        let path = self.path.display();
        let Ok(Ok(found)) = tokio::time::timeout(timeout, found).await else {
            return Err(format!("the credential helper that {path} names did not answer in time"));
        };
        found.map_err(|error| match error {
            CredentialRetrievalError::NoCredentialConfigured => {
                format!("{path} has no credentials for it; run `docker login {registry}`")
            }
            // A helper's output may hold a secret.
            CredentialRetrievalError::HelperFailure { helper, .. } => {
                format!("{helper} gave no credentials for it; run `docker login {registry}`")
            }
            CredentialRetrievalError::HelperCommunicationError => {
                format!("the credential helper that {path} names cannot be run; is it on PATH?")
            }
            CredentialRetrievalError::MalformedHelperResponse => {
                format!("the credential helper that {path} names printed no valid credentials")
            }
            _ => format!("the credentials in {path} are malformed; run `docker login {registry}`"),
        })
    }
}
