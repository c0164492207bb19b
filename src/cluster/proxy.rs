//! Chooses the proxy for an API server by kubectl's rules.
//!
//! kube's own choice fails on a `NO_PROXY` with an empty entry, does not let a domain there cover its
//! subdomains, and sends loopback through the proxy. No error here quotes a URL, as it may hold a password.

use std::net::IpAddr;

use anyhow::{Context, bail, ensure};
use hyper::Uri;
use hyper_util::client::proxy::matcher::Matcher;

/// The kubeconfig's `proxy-url` if it is set, or else the proxy that the environment gives for this
/// server.
pub(super) fn choose(server: &Uri, proxy_url: Option<&str>) -> anyhow::Result<Option<Uri>> {
    if let Some(proxy_url) = proxy_url {
        return parse(proxy_url).map(Some).context("cannot use the kubeconfig's proxy-url");
    }
    let either_case = |name: &str| {
        let values = [name, &name.to_lowercase()].map(std::env::var);
        values.into_iter().flatten().find(|value| !value.is_empty())
    };
    let name = if server.scheme_str() == Some("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let proxy =
        either_case(name).filter(|_| !is_exempt(server, either_case("NO_PROXY").as_deref()));
    proxy
        .map(|url| parse(&url).with_context(|| format!("cannot use the proxy in {name}")))
        .transpose()
}

fn parse(url: &str) -> anyhow::Result<Uri> {
    let (scheme, rest) = url.trim().split_once("://").unwrap_or(("http", url.trim()));
    let scheme = scheme.to_lowercase();
    let default_port = match scheme.as_str() {
        "http" => 80,
        "https" => 443,
        "socks5" | "socks5h" => 1080,
        _ => bail!("its scheme must be http, https or socks5"),
    };
    // Go ends the password at the last `@`, and kube at the first.
    let (login, address) = match rest.rsplit_once('@') {
        Some((login, address)) => {
            // Basic authentication needs the colon even with no password, and kube does not add it.
            let colon = if login.contains(':') { "" } else { ":" };
            (format!("{}{colon}@", login.replace('@', "%40")), address)
        }
        None => (String::new(), rest),
    };
    ensure!(
        login.is_empty() || scheme.starts_with("http"),
        "usher cannot log in to a SOCKS proxy; use one that needs no password, or an HTTP proxy"
    );
    let address: Uri = format!("{scheme}://{address}").parse().context("it is not a valid URL")?;
    let (host, port) =
        (address.host().context("it names no host")?, address.port_u16().unwrap_or(default_port));
    let invalid = "its user name or password has a character that must be percent-encoded";
    let uri = Uri::builder()
        .scheme(scheme.as_str())
        .authority(format!("{login}{host}:{port}"))
        .path_and_query("/");
    uri.build().ok().context(invalid)
}

fn is_exempt(server: &Uri, no_proxy: Option<&str>) -> bool {
    let Some(host) = server.host() else { return true };
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    if host == "localhost" || address.is_ok_and(|address| address.is_loopback()) {
        return true;
    }
    let port =
        server.port_u16().unwrap_or(if server.scheme_str() == Some("https") { 443 } else { 80 });
    let port = format!(":{port}");
    // The matcher knows neither ports nor `*.`, and would let `.example.com` cover `example.com`.
    let entries =
        no_proxy.into_iter().flat_map(|list| list.split(',')).map(str::trim).map(|entry| {
            let entry = entry.strip_suffix(&port).unwrap_or(entry).trim_matches(['[', ']']);
            entry.strip_prefix('*').filter(|domain| domain.starts_with('.')).unwrap_or(entry)
        });
    let entries: Vec<_> = entries.filter(|entry| entry.strip_prefix('.') != Some(host)).collect();
    Matcher::builder()
        .all("any-proxy")
        .no(entries.join(","))
        .build_lossy()
        .intercept(server)
        .is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, no_proxy, expected) in [
            ("https://api.example", "", false),
            ("https://api.example", "*", true),
            ("https://api.example", "other, ,EXAMPLE,", true),
            ("https://api.example", "ample", false),
            ("https://api.example", "*.example", true),
            ("https://api.example", ".api.example", false),
            ("https://api.example", "api.example:443", true),
            ("https://api.example:6443", "api.example:443", false),
            ("https://192.0.2.7:6443", "192.0.2.0/24", true),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", true),
            ("https://192.0.2.7:6443", "192.0.2.8", false),
            ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
            ("https://127.0.0.2", "", true),
            ("https://[::1]", "", true),
            ("https://localhost", "", true),
        ] {
            assert_eq!(
                is_exempt(&server.parse().unwrap(), Some(no_proxy)),
                expected,
                "{server} {no_proxy}"
            );
        }
    }

    #[test]
    fn a_proxy_needs_no_scheme_or_port() {
        for (typed, expected) in [
            ("localhost:3128", "http://localhost:3128/"),
            ("socks5://localhost", "socks5://localhost:1080/"),
            ("me@localhost", "http://me:@localhost:80/"),
            ("HTTP://me:a@b@localhost/", "http://me:a%40b@localhost:80/"),
        ] {
            assert_eq!(parse(typed).unwrap(), expected);
        }
    }
}
