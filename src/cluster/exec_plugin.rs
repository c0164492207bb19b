//! Runs a kubeconfig's credential plugin.
//!
//! kube would run it three times for each client, and quote its output in errors. No error here
//! quotes the plugin's output, arguments or environment. Its standard error goes to the user, as
//! under kubectl, since that is where it asks them to log in.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::kubeconfig::{ClusterEntry, ExecEntry};
use crate::{redact, yaml};

/// A credential plugin, ready to run.
pub(super) struct ExecPlugin {
    entry: ExecEntry,
    /// What the plugin is told about the cluster, if it asks to be.
    cluster: Option<Value>,
}

/// What a plugin returned: a token, a client certificate with its key, or both.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ExecCredential {
    pub token: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
    #[serde(skip)]
    pub expires: Option<Timestamp>,
}

impl ExecPlugin {
    pub fn new(entry: ExecEntry, cluster: &ClusterEntry) -> anyhow::Result<Self> {
        ensure!(!entry.command.as_os_str().is_empty(), "the user's exec plugin has no command");
        ensure!(!entry.api_version.is_empty(), "the user's exec plugin has no apiVersion");
        let cluster = entry.provide_cluster_info.then(|| describe(cluster)).transpose()?;
        Ok(Self { entry, cluster })
    }

    /// Runs the plugin, off the threads that serve requests.
    pub async fn run(&self) -> anyhow::Result<ExecCredential> {
        let command = self.entry.command.to_string_lossy();
        // Flags that were typed into `command` by mistake may hold a secret.
        let name = command.split_once(" -").map_or(&*command, |(program, _)| program);
        self.output().await.map_err(|cause| anyhow!("the credential plugin {name} {cause:#}"))
    }

    /// Each error continues a sentence that starts with the plugin's name.
    async fn output(&self) -> anyhow::Result<ExecCredential> {
        let mut command = self.command()?;
        let output = match tokio::task::spawn_blocking(move || command.output()).await? {
            Ok(output) => output,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let message = format!(
                    "was not found; install it, or correct the kubeconfig\n{}",
                    self.entry.install_hint
                );
                bail!("{}", message.trim_end());
            }
            Err(error) => bail!("cannot be started: {error}"),
        };
        ensure!(output.status.success(), "failed with {}", output.status);
        self.parse(&String::from_utf8_lossy(&output.stdout))
            .context("did not print a valid ExecCredential")
    }

    fn command(&self) -> anyhow::Result<Command> {
        let ExecEntry { api_version, interactive_mode, env, .. } = &self.entry;
        let interactive = interactive_mode != "Never" && io::stdin().is_terminal();
        ensure!(
            interactive || interactive_mode != "Always",
            "has `interactiveMode: Always`, but standard input is not a terminal"
        );
        let spec = match &self.cluster {
            Some(cluster) => json!({"cluster": cluster, "interactive": interactive}),
            None => json!({"interactive": interactive}),
        };
        let request = json!({"kind": "ExecCredential", "apiVersion": api_version, "spec": spec});
        let mut command = Command::new(&self.entry.command);
        command
            .args(&self.entry.args)
            .envs(env.iter().map(|variable| (&variable.name, &variable.value)))
            .env("KUBERNETES_EXEC_INFO", request.to_string())
            // Piped input is a manifest for usher, which the plugin must not consume.
            .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
            .stderr(Stdio::inherit());
        Ok(command)
    }

    fn parse(&self, output: &str) -> anyhow::Result<ExecCredential> {
        let reply = yaml::read(output)?;
        let status = reply.get("status").context("it has no `status`")?;
        let expected = &self.entry.api_version;
        ensure!(
            reply.get("apiVersion").is_none_or(|version| version == expected),
            "its apiVersion is not {expected}, which the kubeconfig asks for"
        );
        let mut credential = ExecCredential::deserialize(status)
            .map_err(|error| anyhow!(redact::without_value(error)))?;
        let ExecCredential {
            token,
            client_certificate_data: certificate,
            client_key_data: key,
            ..
        } = &mut credential;
        for field in [&mut *token, &mut *certificate, &mut *key] {
            field.take_if(|text| text.is_empty());
        }
        ensure!(
            certificate.is_some() == key.is_some(),
            "it has only one of a client certificate and its key"
        );
        ensure!(
            token.is_some() || key.is_some(),
            "it has neither a token nor a client certificate"
        );
        let expires = credential.expiration_timestamp.as_deref().map(str::parse).transpose();
        credential.expires =
            expires.ok().context("its expirationTimestamp is not an RFC 3339 time")?;
        Ok(credential)
    }
}

fn describe(cluster: &ClusterEntry) -> anyhow::Result<Value> {
    let config =
        cluster.extensions.iter().find(|one| one.name == "client.authentication.k8s.io/exec");
    let fields = [
        ("server", json!(cluster.server)),
        ("tls-server-name", json!(cluster.tls_server_name)),
        ("insecure-skip-tls-verify", json!(cluster.insecure_skip_tls_verify)),
        (
            "certificate-authority-data",
            json!(cluster.certificate_authority()?.map(|pem| BASE64_STANDARD.encode(pem))),
        ),
        ("proxy-url", json!(cluster.proxy_url)),
        ("disable-compression", json!(cluster.disable_compression)),
        ("config", json!(config.map(|named| &named.extension))),
    ];
    Ok(fields
        .into_iter()
        .filter(|(_, value)| !value.is_null() && *value != "" && *value != false)
        .collect())
}
