//! What a real API server cannot be made to show: the requests that it gets, and its own failures.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, mpsc};
use std::thread;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use serde_json::json;

use crate::support::{Run, run_in};

/// Runs `drift` against a plain HTTP server that gives every request this reply. Gives the head of
/// each request too.
fn drift_against(status: &'static str, body: &'static str) -> (Run, Vec<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = json!({
        "current-context": "c",
        "clusters": [{"name": "c", "cluster": {"server": listener.local_addr().unwrap()}}],
        "users": [{"name": "c", "user": {"token": "secret"}}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
    });
    let (sender, heads) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = sender.send(head.join("\n"));
            let headers =
                format!("retry-after: 600\r\nconnection: close\r\ncontent-length: {}", body.len());
            let _ = write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}");
        }
    });
    let run = run_in(&[("config", &config.to_string())], "drift --kubeconfig config");
    (run, heads.try_iter().filter(|head| !head.is_empty()).collect())
}

#[test]
fn an_unavailable_server_is_quoted_after_a_few_tries() {
    let status =
        r#"{"kind": "Status", "status": "Failure", "code": 503, "message": "etcd has no leader"}"#;
    for body in [status, "etcd has no leader"] {
        let (run, heads) = drift_against("503 Service Unavailable", body);
        run.stopped(2, &["the cluster at http://127.0.0.1:", "answered 503: etcd has no leader"]);
        // Four lists are read at once, and each is tried five times.
        assert!((5..=20).contains(&heads.len()), "{} requests", heads.len());
    }
}

#[test]
fn a_request_names_usher_and_carries_no_token_unencrypted() {
    let (run, heads) = drift_against("401 Unauthorized", "");
    run.stopped(2, &["does not accept your credentials"]);
    assert!(
        heads[0].contains(concat!("user-agent: usher/", env!("CARGO_PKG_VERSION"))),
        "{heads:?}"
    );
    assert!(!heads.concat().contains("secret"), "{heads:?}");
}

#[test]
fn an_oidc_token_is_used_while_it_is_valid_and_never_renewed() {
    // It stands for the issuer, which must never be asked.
    let issuer = TcpListener::bind("127.0.0.1:0").unwrap();
    let run_with = |expires: Option<i64>| {
        let claims = |exp| BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": exp}).to_string());
        let provider = json!({"name": "oidc", "config": {
            "id-token": expires.map(|exp| format!("e30.{}.e30", claims(exp))),
            "idp-issuer-url": format!("https://{}", issuer.local_addr().unwrap()),
            "client-id": "usher", "client-secret": "secret", "refresh-token": "once",
        }});
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}", server.local_addr().unwrap());
        let (sender, connections) = mpsc::channel();
        thread::spawn(move || server.incoming().try_for_each(|_stream| sender.send(())));
        let config = json!({
            "current-context": "c",
            "clusters": [{"name": "c", "cluster": {"server": url, "insecure-skip-tls-verify": true}}],
            "users": [{"name": "c", "user": {"auth-provider": provider}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        });
        let run = run_in(&[("config", &config.to_string())], "drift --kubeconfig config");
        (run, connections.try_iter().count())
    };
    for expires in [None, Some(1)] {
        let (run, connections) = run_with(expires);
        run.stopped(2, &["id-token is missing or has expired; run any kubectl command"]);
        assert_eq!(connections, 0);
    }
    let (run, connections) = run_with(Some(99_999_999_999));
    assert!(connections > 0 && !run.stderr.contains("id-token"), "{}", run.stderr);
    issuer.set_nonblocking(true).unwrap();
    assert!(issuer.accept().is_err());
}

#[test]
fn a_kubeconfig_that_leads_nowhere_says_what_it_lacks() {
    let with_server = |server: &str| {
        format!(
            "current-context: c\ncontexts: [{{name: c, context: {{cluster: k}}}}]\nclusters: [{{name: k, cluster: {{server: '{server}'}}}}]"
        )
    };
    for (config, expected) in [
        (String::new(), "has no current context"),
        ("current-context: c".into(), "no context named \"c\""),
        (with_server("").replace("name: k", "name: other"), "no cluster named \"k\""),
        (with_server("").replace("{cluster: k}", "{namespace: a}"), "no cluster named \"\""),
        (with_server(""), "the cluster has no server"),
        (with_server("/path"), "server must be a URL"),
        (with_server("ftp://127.0.0.1"), "server must be a URL"),
    ] {
        run_in(&[("config", &config)], "drift --kubeconfig config").stopped(2, &[expected]);
    }
    run_in(&[], "drift --kubeconfig absent").stopped(2, &["absent: No such file"]);
}

#[test]
fn a_certificate_that_only_kubectl_takes_is_refused_with_its_cause() {
    let key = KeyPair::generate().unwrap();
    let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let own_authority = params.self_signed(&key).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let tls = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![own_authority.der().clone()],
            key.serialize_der().try_into().unwrap(),
        );
    let (tls, listener) = (Arc::new(tls.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
    let server = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = rustls::ServerConnection::new(tls.clone()).unwrap().complete_io(&mut stream);
        }
    });
    let mut der = own_authority.der().to_vec();
    let version = der.windows(5).position(|field| field == [0xa0, 3, 2, 1, 2]).unwrap();
    der[version + 4] = 0;
    let version_1 = pem::encode(&pem::Pem::new("CERTIFICATE", der));

    for (user, said) in [
        (json!({}), "the server's certificate is marked as a certificate authority"),
        (
            json!({"client-certificate": "old.crt", "client-key": "key"}),
            "the client certificate is not an X.509 version 3 certificate",
        ),
    ] {
        let config = json!({
            "current-context": "c",
            "clusters": [{"name": "c", "cluster": {"server": server, "certificate-authority": "ca.crt"}}],
            "users": [{"name": "c", "user": user}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        });
        let files = [
            ("config", &*config.to_string()),
            ("ca.crt", &own_authority.pem()),
            ("old.crt", &version_1),
            ("key", &key.serialize_pem()),
        ];
        run_in(&files, "drift --kubeconfig config").stopped(2, &[said]);
    }
}
