//! Finds the API server as kubectl does, or from inside a pod, and makes a client for it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use hyper::header::{AUTHORIZATION, HeaderValue, USER_AGENT};
use hyper::{Request, Uri};
use kube::client::Body;
use kube::client::retry::RetryPolicy;
use kube::{Client, Config};
use tower::{BoxError, ServiceBuilder};

use super::credentials::Authorization;
use super::kubeconfig::{Kubeconfig, SelectedContext};
use super::proxy;

const AGENT: &str = concat!("usher/", env!("CARGO_PKG_VERSION"));

/// Which cluster to talk to.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct KubeconfigChoice {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, env = "USHER_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig context [default: the current one]
    #[arg(long, env = "USHER_CONTEXT", value_name = "NAME")]
    pub context: Option<String>,
}

/// A client, and where it leads.
pub struct ClusterClient {
    /// Its `default_namespace` is the context's or the pod's.
    pub client: Client,
    pub used: UsedContext,
    /// The server's address and any proxy's, for messages. It holds no password.
    pub route: String,
}

/// What leads kubectl to the same cluster, even after the current context has changed.
#[derive(Default)]
pub struct UsedContext {
    /// The kubeconfig files that were read.
    pub kubeconfigs: Vec<PathBuf>,
    /// The context's name, or `None` for a pod's service account.
    pub name: Option<String>,
}

impl KubeconfigChoice {
    /// The client of [`Self::connect`].
    pub async fn client(&self) -> anyhow::Result<Client> {
        Ok(self.connect().await?.client)
    }

    /// Makes a client. This runs the user's credential plugin, if any, but sends no request.
    pub async fn connect(&self) -> anyhow::Result<ClusterClient> {
        let kubeconfig = Kubeconfig::load(self.kubeconfig.as_deref())?;
        let given = self.context.as_ref().filter(|name| !name.is_empty());
        let context = given.unwrap_or(&kubeconfig.current_context).clone();
        if context.is_empty() {
            return match (Config::incluster(), kubeconfig.paths.first()) {
                (Ok(config), _) if self.kubeconfig.is_none() => {
                    build(config, Authorization::default(), UsedContext::default())
                }
                (_, Some(path)) => bail!(
                    "the kubeconfig {} has no current context; choose one with --context",
                    path.display()
                ),
                (_, None) => bail!(
                    "cannot find a cluster: there is no kubeconfig file in $KUBECONFIG or, where that is \
                     unset, at ~/.kube/config; name one with --kubeconfig"
                ),
            };
        }
        let kubeconfigs = kubeconfig.paths.clone();
        let configured = configure(kubeconfig.select(&context)?).await;
        let (config, authorization) = configured
            .with_context(|| format!("cannot use the kubeconfig's context {context:?}"))?;
        build(config, authorization, UsedContext { kubeconfigs, name: Some(context) })
    }
}

async fn configure(
    SelectedContext { cluster, mut user, namespace }: SelectedContext,
) -> anyhow::Result<(Config, Authorization)> {
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let mut config = Config::new(server_url(&cluster.server)?);
    config.default_namespace = namespace;
    config.disable_compression = cluster.disable_compression;
    config.proxy_url =
        proxy::choose(&config.cluster_url, &cluster.proxy_url, |name| std::env::var(name).ok())?;
    config.auth_info.impersonate = given(&user.as_user);
    config.auth_info.impersonate_uid = given(&user.as_uid);
    config.auth_info.impersonate_groups = Some(std::mem::take(&mut user.as_groups));
    config.auth_info.impersonate_user_extra = Some(std::mem::take(&mut user.as_user_extra));
    // kubectl never sends credentials unencrypted.
    if config.cluster_url.scheme_str() != Some("https") {
        // kube would look for the system's certificates, and fail on a system that has none.
        config.root_cert = Some(Vec::new());
        return Ok((config, Authorization::default()));
    }
    config.tls_server_name = given(&cluster.tls_server_name);
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify;
    if let Some(bundle) = cluster.certificate_authority()? {
        ensure!(
            !cluster.insecure_skip_tls_verify,
            "the cluster has both a certificate authority and insecure-skip-tls-verify; remove one"
        );
        let blocks = pem::parse_many(bundle)
            .into_iter()
            .flatten()
            .filter(|block| block.tag() == "CERTIFICATE");
        let certificates: Vec<_> = blocks.map(pem::Pem::into_contents).collect();
        ensure!(
            !certificates.is_empty(),
            "the cluster's certificate authority holds no valid PEM certificate"
        );
        config.root_cert = Some(certificates);
    }
    let authorization = Authorization::for_user(user, &cluster, &mut config.auth_info).await?;
    Ok((config, authorization))
}

/// As in kubectl, a server with no scheme is plain HTTP.
fn server_url(server: &str) -> anyhow::Result<Uri> {
    ensure!(!server.is_empty(), "the cluster has no server");
    let url =
        if server.contains("://") { server.parse() } else { format!("http://{server}").parse() };
    url.ok()
        .filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https")))
        .filter(|url| url.host().is_some_and(|host| !host.is_empty()))
        .context("the cluster's server must be a URL such as https://example.com:6443")
}

fn build(
    mut config: Config,
    authorization: Authorization,
    used: UsedContext,
) -> anyhow::Result<ClusterClient> {
    let route = match &config.proxy_url {
        Some(proxy) => {
            format!("{}, through the proxy {}", address(&config.cluster_url), address(proxy))
        }
        None => address(&config.cluster_url),
    };
    config.headers.push((USER_AGENT, HeaderValue::from_static(AGENT)));
    // kube's own retries go on for minutes, and so hide what the server said. These take about a second.
    config.default_retry = false;
    let retries =
        RetryPolicy::new(Duration::from_millis(50), Duration::from_millis(400), 4, false)?;
    let namespace = config.default_namespace.clone();
    let transport = Client::try_from(config)
        .map_err(|error| anyhow!("cannot set up a client for the cluster: {error}"))?;
    let authorization = Arc::new(authorization);
    let service =
        ServiceBuilder::new().retry(retries).service_fn(move |mut request: Request<Body>| {
            let (transport, authorization) = (transport.clone(), authorization.clone());
            async move {
                if let Some(header) = authorization.header().await? {
                    request.headers_mut().insert(AUTHORIZATION, header);
                }
                Ok::<_, BoxError>(transport.send(request).await?)
            }
        });
    Ok(ClusterClient { client: Client::new(service, namespace), used, route })
}

/// The scheme, host and port of a URL, without its user name and password.
fn address(url: &Uri) -> String {
    let scheme = url.scheme_str().into_iter().flat_map(|scheme| [scheme, "://"]);
    scheme
        .chain(url.authority().and_then(|authority| authority.as_str().rsplit('@').next()))
        .collect()
}
