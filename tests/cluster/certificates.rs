//! The certificate that usher keeps in a cluster: agreed on, renewed and repaired.

use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::{ClientConfig, ClientConnection, RootCertStore};
use serde_json::{Value, json};
use usher::tls::{Certificate, Pair};

use crate::faults::load::{install, under_load};
use crate::harness::{Api, ControlPlane, Replica, Run, Usher, eventually, items, repository};

const NAME: &str = "usher.usher-system.svc";
const SECRET: &str = "/api/v1/namespaces/usher-system/secrets/usher-tls";
const CONFIGURATIONS: [&str; 2] = [
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/usher",
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/usher",
];
const DAY: Duration = Duration::from_hours(24);

fn decode(encoded: &Value) -> Vec<Certificate> {
    let pem = BASE64_STANDARD.decode(encoded.as_str().unwrap_or_default()).unwrap();
    Certificate::read_all(&pem).unwrap_or_default()
}

fn secret_data(authority: &Pair, pair: &Pair) -> Value {
    json!({
        "ca.crt": BASE64_STANDARD.encode(authority.chain_pem()),
        "tls.crt": BASE64_STANDARD.encode(pair.chain_pem()),
        "tls.key": BASE64_STANDARD.encode(pair.key_pem()),
    })
}

fn bundles(api: &Api) -> Vec<Vec<Certificate>> {
    let configurations = CONFIGURATIONS.map(|path| api.get(path));
    let webhooks = configurations.iter().flat_map(|it| items(&it["webhooks"]));
    webhooks.map(|webhook| decode(&webhook["clientConfig"]["caBundle"])).collect()
}

/// A new handshake, which the API server seldom makes, as it keeps its connections.
fn trusts(bundle: &[Certificate], replica: &Replica) -> bool {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(bundle.iter().map(|root| root.der.clone()));
    let config = ClientConfig::builder_with_provider(Arc::new(default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let mut client = ClientConnection::new(Arc::new(config), NAME.try_into().unwrap()).unwrap();
    client.complete_io(&mut TcpStream::connect(replica.address).unwrap()).is_ok()
}

/// Waits until each webhook has the Secret's CAs and each replica serves under the first, which
/// must be none of `old`. Gives that one.
#[track_caller]
fn agreed(usher: &Usher, old: &[Certificate]) -> Certificate {
    let api = &usher.plane.api;
    eventually("all agree on a CA", || {
        let stored = decode(&api.try_get(SECRET).body["data"]["ca.crt"]);
        let newest = stored.first().filter(|newest| !old.contains(newest))?;
        let served = usher.replicas.iter().all(|replica| trusts(&stored[..1], replica));
        (served && bundles(api).iter().all(|bundle| *bundle == stored)).then(|| newest.clone())
    })
}

#[test]
fn replicas_that_start_together_agree_on_one_ca_and_repair_it() {
    let plane = ControlPlane::builder().api_only().start();
    let api = &plane.api;
    plane.kubectl(&["apply", "-f", &repository("manifests/install.yaml")]).ok();
    // As AKS does.
    let foreign =
        json!({"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]});
    let selector = "/webhooks/0/namespaceSelector/matchExpressions";
    api.patch(CONFIGURATIONS[0], &json!([{"op": "add", "path": selector, "value": [foreign]}]));
    let mut usher = Usher::attach(&plane, "usher-system");
    usher.scale(3);
    let mut seen = vec![agreed(&usher, &[])];
    assert_eq!(bundles(api)[0], seen);
    let writers = usher.replicas.iter().filter(|it| it.process.log().contains("wrote the Secret"));
    assert_eq!(writers.count(), 1);

    for (path, value) in CONFIGURATIONS.into_iter().zip(["", "cnVpbmVk"]) {
        api.patch(
            path,
            &json!([{"op": "add", "path": "/webhooks/1/clientConfig/caBundle", "value": value}]),
        );
    }
    assert_eq!(agreed(&usher, &[]), seen[0]);

    api.delete(SECRET);
    seen.push(agreed(&usher, &seen));
    api.patch(SECRET, &json!({"data": {"tls.key": "cnVpbmVk"}}));
    seen.push(agreed(&usher, &seen));

    // As a cluster that was switched off for over a year would find it.
    usher.scale(0);
    let then = Timestamp::now() - DAY * 400;
    let authority = Pair::new_authority(then, DAY * 365).unwrap();
    let expired = authority.issue(&[NAME], then, DAY * 365).unwrap();
    api.patch(SECRET, &json!({"data": secret_data(&authority, &expired)}));
    seen.push(authority.certificate().clone());
    usher.scale(1);
    agreed(&usher, &seen);
    assert_eq!(api.get(CONFIGURATIONS[0]).pointer(selector).unwrap()[0], foreign);
}

#[test]
fn renewing_the_certificate_and_its_ca_fails_no_request() {
    let plane = ControlPlane::builder().api_only().start();
    let usher = install(&plane, &["--set=extraArgs={--certificate-lifetime=60s}"]);
    let first = agreed(&usher, &[]);
    let failed = under_load(&plane.api, |_| {
        eventually("a new CA has replaced the first", || {
            // A bundle only grows before the switch and shrinks after it, so either read may be stale.
            let before = bundles(&plane.api);
            let trusted = |all: &[Vec<Certificate>]| {
                all.iter().all(|bundle| usher.replicas.iter().all(|it| trusts(bundle, it)))
            };
            assert!(trusted(&before) || trusted(&bundles(&plane.api)));
            before.iter().all(|bundle| !bundle.contains(&first))
        });
    });
    assert_eq!(failed, [""; 0]);
    agreed(&usher, &[first]);
}

#[test]
fn with_the_users_own_secret_usher_keeps_none() {
    let plane = ControlPlane::builder().api_only().start();
    let (api, now) = (&plane.api, Timestamp::now());
    let authority = Pair::new_authority(now, DAY).unwrap();
    let data = secret_data(&authority, &authority.issue(&[NAME], now, DAY).unwrap());
    api.create_namespace("usher-system", &[]);
    let metadata = json!({"name": "mine", "namespace": "usher-system"});
    api.create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}));
    let bundle = format!("tls.caBundle={}", plane.scratch.write("ca.crt", authority.chain_pem()));
    let usher = Usher::install(
        &plane,
        &["--set=tls.mode=secret,tls.secretName=mine", "--set-file", &bundle],
    );

    assert!(bundles(api).iter().all(|bundle| *bundle == [authority.certificate().clone()]));
    assert_eq!(api.try_get(SECRET).code, 404);
    assert!(!usher.replicas[0].process.log().contains("forbidden"));
}
