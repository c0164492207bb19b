//! Runs a kubeconfig's credential plugin.
//!
//! kube would run it three times for each client, and quote its output in errors. No error here
//! quotes the plugin's output, arguments or environment. Its standard error goes to the user, as
//! under kubectl, since that is where it asks them to log in.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, bail, ensure};
use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{redact, yaml};

/// A credential plugin, ready to run.
pub(super) struct ExecPlugin {
    program: String,
    api_version: String,
    entry: ExecConfig,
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
    pub fn new(mut entry: ExecConfig, cluster: Option<Value>) -> anyhow::Result<Self> {
        let program = entry.command.take().context("the user's exec plugin has no command")?;
        let api_version = entry.api_version.take();
        let api_version = api_version.context("the user's exec plugin has no apiVersion")?;
        Ok(Self { program, api_version, entry, cluster })
    }

    /// Runs the plugin, off the threads that serve requests.
    pub async fn run(&self) -> anyhow::Result<ExecCredential> {
        let command = self.program.as_str();
        // Flags that were typed into `command` by mistake may hold a secret.
        let name = command.split_once(" -").map_or(command, |(program, _)| program);
        self.output().await.map_err(|cause| anyhow!("the credential plugin {name} {cause:#}"))
    }

    /// Each error continues a sentence that starts with the plugin's name.
    async fn output(&self) -> anyhow::Result<ExecCredential> {
        let mut command = self.command()?;
        let output = match tokio::task::spawn_blocking(move || command.output()).await? {
            Ok(output) => output,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let hint: String = self
                    .entry
                    .install_hint
                    .iter()
                    .flat_map(|hint| ["\n", hint.trim_end()])
                    .collect();
                bail!("was not found; install it, or correct the kubeconfig{hint}");
            }
            Err(error) => bail!("cannot be started: {error}"),
        };
        ensure!(output.status.success(), "failed with {}", output.status);
        self.parse(&String::from_utf8_lossy(&output.stdout))
            .context("did not print a valid ExecCredential")
    }

    fn command(&self) -> anyhow::Result<Command> {
        let ExecConfig { interactive_mode: mode, args, env, .. } = &self.entry;
        let interactive = *mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
        ensure!(
            interactive || *mode != Some(ExecInteractiveMode::Always),
            "has `interactiveMode: Always`, but standard input is not a terminal"
        );
        let spec = match &self.cluster {
            Some(cluster) => json!({"cluster": cluster, "interactive": interactive}),
            None => json!({"interactive": interactive}),
        };
        let request =
            json!({"kind": "ExecCredential", "apiVersion": self.api_version, "spec": spec});
        let mut command = Command::new(&self.program);
        command
            .args(args.iter().flatten())
            .envs(
                env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value"))),
            )
            .env("KUBERNETES_EXEC_INFO", request.to_string())
            // Piped input is a manifest for usher, which the plugin must not consume.
            .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
            .stderr(Stdio::inherit());
        Ok(command)
    }

    fn parse(&self, output: &str) -> anyhow::Result<ExecCredential> {
        let reply = yaml::read(output)?;
        let status = reply.get("status").context("it has no `status`")?;
        let expected = &self.api_version;
        ensure!(
            reply.get("apiVersion").is_none_or(|version| version == expected),
            "its apiVersion is not {expected}, which the kubeconfig asks for"
        );
        let mut credential = ExecCredential::deserialize(status)
            .map_err(|error| anyhow!(redact::without_value(error)))?;
        let ExecCredential { token, client_certificate_data, client_key_data, .. } =
            &mut credential;
        let (certificate, key) = (client_certificate_data, client_key_data);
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
