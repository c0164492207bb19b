//! `usher serve`: the webhook.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::json;
use tracing_appender::non_blocking::ErrorCounter;

use super::options::PolicyOptions;
use super::serve_cluster::ClusterOptions;
use super::{CommandStatus, logging, terminal};
use crate::files::STDIN;
use crate::server::{self, Listener, PolicySource, Shutdown};
use crate::tls::Identity;
use crate::tls::folder::CA_FILE;

const CERTS: &str = "certs";

/// Run the admission webhook
///
/// With no flags it touches no cluster: it serves the built-in policy with a certificate that it
/// makes in certs/, and prints a curl line to try. Policy and certificate files are loaded again when they change.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  usher serve
  usher serve -p policies/ --tls-cert tls.crt --tls-key tls.key
  usher serve --cluster --listen '[::]:10250' --admin-listen '[::]:8080'")]
pub struct ServeArgs {
    #[command(flatten)]
    policies: PolicyOptions,

    /// Where to serve /mutate and /validate, over TLS
    #[arg(long, env = "USHER_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8443")]
    #[arg(value_parser = parse_address)]
    listen: SocketAddr,

    /// Where to serve /healthz, /readyz and /metrics, over plain HTTP
    #[arg(long, env = "USHER_ADMIN_LISTEN", value_name = "ADDRESS")]
    #[arg(default_value = "127.0.0.1:8080", value_parser = parse_address)]
    admin_listen: SocketAddr,

    /// Serve this PEM certificate chain, instead of a certificate that usher makes
    #[arg(long, env = "USHER_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The PEM private key of --tls-cert
    #[arg(long, env = "USHER_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// How long to keep serving after SIGTERM, so that the Service has time to stop sending requests here
    #[arg(long, env = "USHER_SHUTDOWN_DELAY", value_name = "SECONDS", default_value_t = 5)]
    shutdown_delay: u16,

    #[command(flatten)]
    cluster: ClusterOptions,

    #[command(flatten)]
    logging: logging::LoggingArgs,
}

/// Runs `usher serve` until it is told to stop.
pub fn run(args: ServeArgs) -> Result<CommandStatus> {
    let (_flush_at_exit, dropped_log_lines) = args.logging.start()?;
    let runtime = server::runtime()?;
    let result = runtime.block_on(serve(args, dropped_log_lines));
    // A watch or a look-up may still be waiting, and nothing needs its answer.
    runtime.shutdown_background();
    result.map(|()| CommandStatus::Success)
}

async fn serve(args: ServeArgs, dropped_log_lines: ErrorCounter) -> Result<()> {
    let shutdown = Shutdown::default();
    let second_signal = shutdown.on_signals(Duration::from_secs(args.shutdown_delay.into()))?;

    let (source, identity) = args.inputs().await?;
    let tls = identity.resolver.server_config()?;
    let in_use = |flag, address| format!("cannot listen on {address} (choose another with {flag})");
    let webhook =
        Listener::bind(args.listen, Some(tls)).with_context(|| in_use("--listen", args.listen))?;
    let admin = Listener::bind(args.admin_listen, None)
        .with_context(|| in_use("--admin-listen", args.admin_listen))?;

    let (address, version) = (webhook.address()?, env!("CARGO_PKG_VERSION"));
    let admin_address = admin.address()?;
    tracing::info!(%address, admin = %admin_address, version, "listening");
    if args.tls_cert.is_none() && !args.cluster.cluster {
        terminal::plain(|out| {
            writeln!(out, "Try a pod that asks for arm64:\n\n{}", curl(address))
        })?;
    }
    tokio::select! {
        served = server::serve(webhook, admin, source, identity, shutdown, dropped_log_lines) => served?,
        () = second_signal => {}
    }
    Ok(())
}

impl ServeArgs {
    async fn inputs(&self) -> Result<(PolicySource, Identity)> {
        let (paths, flags) = (self.policies.policies.clone(), &self.policies.general);
        let given = self.tls_cert.clone().zip(self.tls_key.clone());
        let given = given.map(|(chain, key)| Identity::from_files(chain, key)).transpose()?;
        if self.cluster.cluster {
            if !paths.is_empty() {
                bail!(
                    "--cluster takes its policies from the cluster, so it cannot be used with --policies; apply those files with kubectl instead"
                );
            }
            let keeps_certificate = given.is_none();
            let identity = given.unwrap_or_default();
            let watched =
                self.cluster.start(flags.flags(), identity.resolver.clone(), keeps_certificate);
            return Ok((PolicySource::Cluster(watched.await?), identity));
        }
        if paths.iter().any(|path| path == Path::new(STDIN)) {
            bail!("serve reloads its policies, so they cannot come from standard input");
        }
        let source = PolicySource::files(paths, flags.settings())?;
        let own = || Identity::in_folder(Path::new(CERTS), self.listen.ip());
        Ok((source, given.map_or_else(own, Ok)?))
    }
}

/// Also takes the spellings of other servers: `localhost:PORT`, and `:PORT` for every address.
fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let spelled_out = match text.split_once(':') {
        Some(("", port)) => format!("[::]:{port}"),
        Some(("localhost", port)) => format!("127.0.0.1:{port}"),
        _ => text.to_owned(),
    };
    spelled_out.parse().or(Err("expected an IP address and a port, as 127.0.0.1:8443 or [::]:8443"))
}

fn curl(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let spec = json!({
        "nodeSelector": {"kubernetes.io/arch": "arm64"},
        "containers": [{"name": "web", "image": "nginx"}],
    });
    let request = json!({
        "uid": "1",
        "kind": {"version": "v1", "kind": "Pod"},
        "operation": "CREATE",
        "namespace": "default",
        "object": {"metadata": {"name": "web"}, "spec": spec},
    });
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    format!("curl --cacert {CERTS}/{CA_FILE} https://{address}/mutate -d '{review}'")
}
