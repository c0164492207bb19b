//! Finds the API server as kubectl does, or from inside a pod, and makes a client for it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use hyper::header::{AUTHORIZATION, HeaderValue, USER_AGENT};
use hyper::{Request, Uri};
use kube::client::Body;
use kube::client::retry::RetryPolicy;
use kube::config::{AuthInfo, Cluster, ExecAuthCluster};
use kube::{Client, Config};
use serde_json::json;
use tower::{BoxError, ServiceBuilder};

use super::credentials::Authorization;
use super::{kubeconfig, proxy};

const AGENT: &str = concat!("usher/", env!("CARGO_PKG_VERSION"));

/// A client, and where it leads.
pub struct ClusterClient {
    /// Its `default_namespace` is the context's or the pod's.
    pub client: Client,
    /// The kubeconfig files and the context that it was made from.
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

/// Makes a client for a context, or else for the current one, or else for the pod that usher runs in.
/// This runs the user's credential plugin, if any, but sends no request.
pub async fn connect(file: Option<&Path>, context: Option<&str>) -> anyhow::Result<ClusterClient> {
    let kubeconfigs = kubeconfig::find(file);
    let merged = kubeconfig::merge(&kubeconfigs).context("cannot read the kubeconfig")?;
    let context = context.filter(|name| !name.is_empty()).or(merged.current_context.as_deref());
    let Some(context) = context.map(str::to_owned) else {
        return match (Config::incluster(), kubeconfigs.first()) {
            (Ok(config), _) if file.is_none() => {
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
    };
    let (config, authorization) = configure(kubeconfig::select(merged, &context)?)
        .await
        .with_context(|| format!("cannot use the kubeconfig's context {context:?}"))?;
    build(config, authorization, UsedContext { kubeconfigs, name: Some(context) })
}

/// kube's `Config::from_custom_kubeconfig` does this too, but always applies its own proxy rules.
async fn configure(
    (mut cluster, mut user, namespace): (Cluster, AuthInfo, Option<String>),
) -> anyhow::Result<(Config, Authorization)> {
    let server = cluster.server.as_deref().context("the cluster has no server")?;
    let mut config = Config::new(server_url(server)?);
    config.default_namespace = namespace.unwrap_or(config.default_namespace);
    config.disable_compression = cluster.disable_compression == Some(true);
    config.proxy_url = proxy::choose(&config.cluster_url, cluster.proxy_url.as_deref())?;
    config.auth_info.impersonate = user.impersonate.take();
    config.auth_info.impersonate_uid = user.impersonate_uid.take();
    config.auth_info.impersonate_groups = user.impersonate_groups.take();
    config.auth_info.impersonate_user_extra = user.impersonate_user_extra.take();
    // kubectl never sends credentials unencrypted.
    if config.cluster_url.scheme_str() != Some("https") {
        // kube would look for the system's certificates, and fail on a system that has none.
        config.root_cert = Some(Vec::new());
        return Ok((config, Authorization::default()));
    }
    config.tls_server_name = cluster.tls_server_name.clone();
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    let (data, path) =
        (cluster.certificate_authority_data.take(), cluster.certificate_authority.take());
    let bundle =
        kubeconfig::data_or_file("certificate-authority", data.as_deref(), path.as_deref())?;
    if let Some(bundle) = &bundle {
        ensure!(
            !config.accept_invalid_certs,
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
    let mut for_plugin = None;
    if user.exec.as_ref().is_some_and(|exec| exec.provide_cluster_info) {
        let described = ExecAuthCluster::try_from(&cluster)?;
        let mut described =
            json!(ExecAuthCluster { certificate_authority_data: bundle, ..described });
        // kube's description lacks this field of kubectl's.
        json_patch::merge(
            &mut described,
            &json!({"disable-compression": cluster.disable_compression}),
        );
        for_plugin = Some(described);
    }
    let authorization = Authorization::for_user(user, for_plugin, &mut config.auth_info).await?;
    Ok((config, authorization))
}

/// As in kubectl, a server with no scheme is plain HTTP.
fn server_url(server: &str) -> anyhow::Result<Uri> {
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
    let transport = Client::try_from(config).map_err(|error| {
        let cause = unusable_certificate(&error, "the client certificate");
        anyhow!("cannot set up a client for the cluster: {}", cause.unwrap_or(error.to_string()))
    })?;
    let authorization = Arc::new(authorization);
    let service =
        ServiceBuilder::new().retry(retries).service_fn(move |mut request: Request<Body>| {
            let (transport, authorization) = (transport.clone(), authorization.clone());
            async move {
                if let Some(header) = authorization.header().await? {
                    request.headers_mut().insert(AUTHORIZATION, header);
                }
                transport.send(request).await.map_err(|error| {
                    let cause = unusable_certificate(&error, "the server's certificate");
                    cause.map_or_else(|| BoxError::from(error), BoxError::from)
                })
            }
        });
    Ok(ClusterClient { client: Client::new(service, namespace), used, route })
}

/// The cause and the remedy, if the error is about a certificate that kubectl takes and rustls does not.
fn unusable_certificate(error: &kube::Error, certificate: &str) -> Option<String> {
    // rustls gives these two causes no variant of its own.
    let details = format!("{error:?}");
    let cause = if details.contains("CaUsedAsEndEntity") {
        "is marked as a certificate authority (CA:TRUE), which usher does not accept from a server; \
         give the server a certificate with CA:FALSE, signed by the kubeconfig's certificate authority"
    } else if details.contains("UnsupportedCertVersion") {
        "is not an X.509 version 3 certificate, which usher needs; have it issued again with an \
         extension such as extendedKeyUsage, which makes it version 3"
    } else {
        return None;
    };
    Some(format!("{certificate} {cause}"))
}

/// The scheme, host and port of a URL, without its user name and password.
fn address(url: &Uri) -> String {
    let scheme = url.scheme_str().into_iter().flat_map(|scheme| [scheme, "://"]);
    scheme
        .chain(url.authority().and_then(|authority| authority.as_str().rsplit('@').next()))
        .collect()
}
