//! One HTTP exchange with a registry: its redirects, its retries, and its limits of size and time.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hyper::Response;
use hyper::header::{LOCATION, RETRY_AFTER};
use hyper::http::uri::Authority;
use reqwest::{Client, RequestBuilder, StatusCode, Url, redirect};
use tokio::sync::Semaphore;

use super::pace::{LONGEST_PAUSE, Pace, parse_retry_after};

/// The OCI distribution specification has registries take manifests up to this size.
const MAX_REPLY_MIB: usize = 4;
const MAX_REDIRECTS: usize = 10;
const REQUESTS_AT_ONCE: usize = 96;
/// After a dropped connection or a server's error.
const RETRIES_AFTER_FAILURE: u32 = 2;
/// After a 429, while the registry answers no other request either.
const RETRIES_WHILE_THROTTLED: u32 = 4;
const MAX_ATTEMPTS: u32 = 30;

/// A reply with its whole body, which is empty unless the request succeeded.
pub(super) type RegistryReply = Response<bytes::Bytes>;

/// A host that may be reached over plain HTTP. With no port, it stands for every port.
#[derive(Clone, Debug)]
pub struct InsecureRegistry(Authority);

impl FromStr for InsecureRegistry {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let host = text.strip_prefix("http://").unwrap_or(text).trim_end_matches('/');
        let is_whole = |it: &Authority| it.port_u16().is_some() || it.host() == host;
        let authority = host.parse().ok().filter(is_whole).filter(|_| !host.contains('@'));
        authority.map(Self).ok_or("expected a host with an optional port, as localhost:5000")
    }
}

/// The HTTP client that all registries share.
pub(super) struct Transport {
    client: Client,
    insecure: Vec<InsecureRegistry>,
    requests: Semaphore,
    pub timeout: Duration,
}

/// Where one request goes, on its way through redirects.
pub(super) struct Hop<'a> {
    pub client: &'a Client,
    pub url: Url,
    /// Whether this is still the server that was asked, which alone may be sent a secret.
    pub is_first_server: bool,
}

impl Transport {
    pub fn new(insecure: Vec<InsecureRegistry>, timeout: Duration) -> Result<Self> {
        let client = Client::builder()
            .user_agent(concat!("usher/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .timeout(timeout)
            // The connections to registries that are done would otherwise use up the open files.
            .pool_idle_timeout(Duration::from_secs(2))
            .build()
            .context("cannot set up TLS for the registries")?;
        Ok(Self { client, insecure, requests: Semaphore::new(REQUESTS_AT_ONCE), timeout })
    }

    /// Whether the user allowed plain HTTP for this URL's host.
    pub fn is_insecure(&self, url: &Url) -> bool {
        self.insecure.iter().any(|InsecureRegistry(allowed)| {
            url.host_str().is_some_and(|host| host.eq_ignore_ascii_case(allowed.host()))
                && allowed.port_u16().is_none_or(|port| url.port_or_known_default() == Some(port))
        })
    }

    /// Resolves a URL that a server named. A server on HTTPS cannot lead usher to plain HTTP.
    pub fn follow(&self, from: &Url, target: &str) -> Result<Url> {
        let url = from.join(target).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("the registry named a URL that is not valid")?;
        ensure!(
            url.scheme() == "https" || from.scheme() == "http" || self.is_insecure(&url),
            "the registry points to {0} over plain HTTP; allow that with --insecure-registry {0}",
            server(&url)
        );
        Ok(url)
    }

    /// Makes a request, and follows its redirects. If they lead to another server, it gives the last URL too.
    pub async fn send(
        &self,
        pace: &Pace,
        first: &Url,
        request: impl Fn(Hop) -> RequestBuilder,
    ) -> Result<(RegistryReply, Option<Url>)> {
        let (mut url, mut is_first_server) = (first.clone(), true);
        for _ in 0..=MAX_REDIRECTS {
            let hop = || request(Hop { client: &self.client, url: url.clone(), is_first_server });
            let reply = self.retry(pace, &url, is_first_server, hop).await?;
            let location = reply.headers().get(LOCATION).and_then(|value| value.to_str().ok());
            let Some(location) = location.filter(|_| reply.status().is_redirection()) else {
                return Ok((reply, (!is_first_server).then_some(url)));
            };
            url = self.follow(&url, location)?;
            is_first_server &= url.origin() == first.origin();
        }
        bail!("the registry redirected the request more than {MAX_REDIRECTS} times")
    }

    async fn retry(
        &self,
        pace: &Pace,
        url: &Url,
        is_first_server: bool,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<RegistryReply> {
        let (server, mut failures, mut throttles) = (server(url), 0, 0);
        let mut answers = pace.answers();
        for _ in 0..MAX_ATTEMPTS {
            pace.turn().await?;
            let permit = self.requests.acquire().await?;
            let result = exchange(request()).await;
            drop(permit);
            let is_silent = std::mem::replace(&mut answers, pace.answers()) == answers;
            let error = result.as_ref().err().and_then(|it| it.downcast_ref::<reqwest::Error>());
            if error.is_some_and(reqwest::Error::is_timeout) {
                let cause = format!("{server} did not answer within {:?}", self.timeout);
                if is_silent && is_first_server {
                    pace.stop(&cause);
                }
                bail!(cause);
            }
            if let Some(asked) = result.as_ref().ok().and_then(throttling) {
                throttles = if is_silent { throttles + 1 } else { 1 };
                let pause = asked.unwrap_or(Duration::from_millis(500 << throttles));
                if pause > LONGEST_PAUSE || throttles > RETRIES_WHILE_THROTTLED {
                    let cause = rate_limited(&server, asked);
                    pace.count_refusal(&cause);
                    bail!(cause);
                }
                pace.pause(pause);
                continue;
            }
            let may_pass = error.is_some_and(|error| !error.is_connect())
                || result.as_ref().is_ok_and(|reply| reply.status().is_server_error());
            if !may_pass || failures == RETRIES_AFTER_FAILURE {
                pace.count_answer();
                return result.map_err(|error| explain(&server, url, error));
            }
            failures += 1;
            tokio::time::sleep(Duration::from_millis(100 << failures)).await;
        }
        bail!(rate_limited(&server, None))
    }
}

async fn exchange(request: RequestBuilder) -> Result<RegistryReply> {
    let (mut response, mut body) = (request.send().await?, Vec::new());
    while response.status().is_success()
        && let Some(chunk) = response.chunk().await?
    {
        let fits = body.len() + chunk.len() <= MAX_REPLY_MIB << 20;
        ensure!(fits, "its reply is larger than the limit of {MAX_REPLY_MIB} MiB");
        body.extend_from_slice(&chunk);
    }
    Ok(Response::from(response).map(|_| body.into()))
}

/// If the server asks usher to slow down, for how long, where it says.
fn throttling(reply: &RegistryReply) -> Option<Option<Duration>> {
    let header = reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
    let asked = header.and_then(|text| parse_retry_after(text, jiff::Timestamp::now()));
    match reply.status() {
        StatusCode::TOO_MANY_REQUESTS => Some(asked),
        StatusCode::SERVICE_UNAVAILABLE => asked.map(Some),
        _ => None,
    }
}

fn rate_limited(server: &str, asked: Option<Duration>) -> String {
    let when = asked.map_or("later".into(), |pause| format!("in {} s", pause.as_secs()));
    format!("{server} answered 429 Too Many Requests; run usher again {when}")
}

/// Gives only the innermost cause, since the others quote the URL, which may be signed.
fn explain(server: &str, url: &Url, error: anyhow::Error) -> anyhow::Error {
    let cause = error.root_cause().to_string();
    // This is how rustls describes an answer in plain HTTP.
    let hint = match url.scheme() == "https" && cause.contains("corrupt message") {
        true => format!("; if it serves plain HTTP, give --insecure-registry {server}"),
        false => String::new(),
    };
    anyhow!("the request to {server} failed: {cause}{hint}")
}

/// A URL's host and port. The rest of it may hold a secret.
pub(super) fn server(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", url.host_str().unwrap_or_default())
}
