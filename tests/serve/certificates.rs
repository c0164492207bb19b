//! The certificate that usher makes, and the one that it is given.

use std::time::Duration;

use jiff::Timestamp;
use usher::tls::Pair;

use crate::client::{Client, captured};
use crate::server::{Folder, eventually};

const DAY: Duration = Duration::from_hours(24);
const FAILING: &str = r#"usher_reload_failing{files="certificate"}"#;

fn authority_and_leaf() -> (String, Pair) {
    let ca = Pair::new_authority(Timestamp::now(), DAY).unwrap();
    (ca.chain_pem(), ca.issue(&["127.0.0.1"], Timestamp::now(), DAY).unwrap())
}

#[test]
fn its_own_certificate_survives_a_restart() {
    let folder = Folder::new();
    drop(folder.serve(&[]));
    let ca = folder.read("certs/ca.crt");
    Client::new(folder.serve(&[]).address, ca.as_bytes()).unwrap();
}

#[test]
fn an_expired_certificate_of_its_own_is_renewed() {
    let folder = Folder::new();
    let long_ago = Timestamp::now() - DAY * 400;
    usher::tls::folder::ensure(&folder.path("certs"), &["127.0.0.1"], long_ago).unwrap();
    let server = folder.serve(&[]);
    assert_eq!(server.client().review("/mutate", &captured("bare-pod"))["allowed"], true);
    assert_eq!(server.logged("replacing the certificate").len(), 1);
}

#[test]
fn a_swapped_secret_is_served_and_a_broken_one_is_not() {
    let folder = Folder::new();
    let mount = |version, certificate: &Pair, key: &Pair| {
        let chain = certificate.chain_pem();
        folder.project("tls", version, &[("tls.crt", &chain), ("tls.key", key.key_pem())]);
    };
    let ((old_ca, old), (new_ca, new)) = (authority_and_leaf(), authority_and_leaf());
    mount(1, &old, &old);
    let server = folder.serve(&["--tls-cert", "tls/tls.crt", "--tls-key", "tls/tls.key"]);
    let mut open = Client::new(server.address, old_ca.as_bytes()).unwrap();
    assert!(!folder.path("certs").exists());

    mount(2, &new, &old);
    eventually("the mismatch is noticed", || server.metric(FAILING) == Some(1.0));
    eventually("it is logged", || !server.logged("cannot reload").is_empty());
    let cause = server.logged("cannot reload")[0]["cause"].to_string();
    assert!(cause.contains("tls/tls.key") && cause.contains("does not belong"), "{cause}");
    Client::new(server.address, old_ca.as_bytes()).unwrap();

    mount(3, &new, &new);
    eventually("the new pair is loaded", || server.metric(FAILING) == Some(0.0));
    Client::new(server.address, new_ca.as_bytes()).unwrap();
    assert_eq!(open.review("/mutate", &captured("bare-pod"))["allowed"], true);
    let expiry = new.certificate().not_after.as_second() as f64;
    assert_eq!(server.metric("usher_certificate_expiry_timestamp_seconds"), Some(expiry));
}

#[test]
fn a_client_that_does_not_trust_it_is_counted_and_logged() {
    let folder = Folder::new();
    let server = folder.serve(&[]);
    assert!(Client::new(server.address, authority_and_leaf().0.as_bytes()).is_err());
    eventually("it is logged", || server.logged("TLS handshake failed").len() == 1);
    assert_eq!(server.metric("usher_tls_handshake_failures_total"), Some(1.0));
}
