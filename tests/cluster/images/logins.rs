//! Passwords, tokens, credential helpers and redirects, and where the credentials go.

use std::fs;
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::{Found, images};
use crate::harness::{HttpServer, OCI, Received, Registry, Scratch, merged};

const PASSWORD: &str = "correct-horse";
/// The user `ci` with that password.
const HTPASSWD: &str = "ci:$2b$04$usherusherusherusherue6Z1JfJaTBQqZBRhI0e0UIpQ6ChoHcHe";
const REFRESH_TOKEN: &str = "refresh-me";

fn encoded(password: &str) -> String {
    BASE64_STANDARD.encode(format!("ci:{password}"))
}

fn with_password(scratch: &Scratch) -> Value {
    json!({"auth": {"htpasswd": {"realm": "test", "path": scratch.write("htpasswd", HTPASSWD)}}})
}

/// The settings for HTTPS. `run` trusts the certificate.
fn with_tls(scratch: &Scratch, address: SocketAddr) -> Value {
    let identity = rcgen::generate_simple_self_signed([address.ip().to_string()]).unwrap();
    let certificate = scratch.write("tls.crt", identity.cert.pem());
    let key = scratch.write("tls.key", identity.signing_key.serialize_pem());
    json!({"http": {"tls": {"certificate": certificate, "key": key}}})
}

/// Runs with this Docker configuration and an empty cache, and checks that no secret is printed.
fn run(scratch: &Scratch, config: Value, insecure: &[SocketAddr], names: &[&str]) -> Found {
    scratch.write("home/.docker/config.json", config.to_string());
    let mut command = images(scratch);
    command.env("PATH", scratch.path("bin")).env("SSL_CERT_FILE", scratch.path("tls.crt"));
    if !fs::exists(scratch.path("tls.crt")).unwrap() {
        command.env_remove("SSL_CERT_FILE");
    }
    command.arg("--cache-dir").arg(scratch.path(&format!("cache-{}", fastrand::u64(..))));
    command.args(insecure.iter().map(|host| format!("--insecure-registry={host}")));
    let found = Found::by(&mut command, names);
    for secret in [PASSWORD, &encoded(PASSWORD), REFRESH_TOKEN, "eyJ"] {
        assert!(!found.printed.contains(secret), "{}", found.printed);
    }
    found
}

fn write_helper(scratch: &Scratch, name: &str, script: &str) {
    let path =
        scratch.write(&format!("bin/docker-credential-{name}"), format!("#!/bin/sh\n{script}"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_password_comes_from_dockers_configuration_or_from_a_helper() {
    let open = Registry::start();
    let scratch = &open.scratch;
    let registry = open.view(|address| merged(with_password(scratch), with_tls(scratch, address)));
    let host = registry.address.to_string();
    let names = ["a", "b", "c"].map(|name| {
        open.push(&format!("{name}:1"), &["linux/arm64"]);
        format!("{host}/{name}:1")
    });
    let names = names.each_ref().map(String::as_str);
    let asked = scratch.path("asked");
    let answer = json!({"Username": "ci", "Secret": PASSWORD});
    write_helper(
        scratch,
        "test",
        &format!("read -r host; echo \"$1 $host\" >>{asked}; echo '{answer}'"),
    );
    write_helper(
        scratch,
        "broken",
        &format!("read -r host; echo {PASSWORD}; echo {PASSWORD} >&2; exit 1"),
    );
    write_helper(scratch, "deaf", &format!("echo '{answer}'"));
    let run = |config| run(scratch, config, &[], &names);

    for config in [
        json!({"auths": {&host: {"auth": encoded(PASSWORD)}}}),
        json!({"auths": {format!("https://{host}/v2/"): {"username": "ci", "password": PASSWORD}}}),
        json!({"credHelpers": {&host: "test"}, "credsStore": "broken"}),
        json!({"auths": {&host: {}}, "credsStore": "test"}),
        json!({"auths": {&host: {"auth": encoded("stale")}}, "credsStore": "deaf"}),
        json!({"auths": {&host: {"auth": encoded(PASSWORD)}}, "credsStore": "broken"}),
    ] {
        let found = run(config);
        assert_eq!(names.map(|name| found.of(name).unwrap()), ["arm64"; 3]);
    }
    assert_eq!(fs::read_to_string(asked).unwrap(), format!("get {host}\n").repeat(2));

    for (config, cause) in [
        (json!({}), "has no credentials for it; if the image exists, run `docker login"),
        (
            json!({"auths": {registry.address.ip().to_string(): {"auth": encoded(PASSWORD)}}}),
            "has no credentials",
        ),
        (json!({"auths": {&host: {"auth": encoded("wrong")}}}), "credentials may be out of date"),
        (json!({"auths": {&host: {"auth": PASSWORD}}}), "are malformed"),
        (json!({"credsStore": "broken"}), "docker-credential-broken gave no credentials"),
        (json!({"credsStore": "absent"}), "docker-credential-absent, which"),
        (json!({"credsStore": ""}), "has no credentials"),
    ] {
        run(config).fails(names[0], cause);
    }
    write_helper(scratch, "slow", "exec /bin/sleep 600");
    scratch.write("home/.docker/config.json", r#"{"credsStore": "slow"}"#);
    let mut command = images(scratch);
    command.env("PATH", scratch.path("bin")).env("SSL_CERT_FILE", scratch.path("tls.crt"));
    Found::by(command.arg("--timeout=3"), &names)
        .fails(names[0], "docker-credential-slow did not answer");

    let found = Found::by(&mut images(scratch), &names);
    found.fails(names[0], "certificate");
}

/// A token service that lets anyone pull `public`, and the user `ci` pull everything.
fn token_service(scratch: &Scratch) -> (HttpServer, Value) {
    use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let issuer = rcgen::CertificateParams::default().self_signed(&key).unwrap();
    let (bundle, key) = (scratch.write("tokens.crt", issuer.pem()), key.serialize_der());
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &key).unwrap();
    let header = json!({"alg": "ES256", "x5c": [BASE64_STANDARD.encode(issuer.der())]});
    let server = HttpServer::start(move |request: &Received| {
        let fields = format!("{}&{}&", request.path, request.body);
        let scope = fields.split("scope=repository%3A").nth(1).unwrap();
        let repository = scope.split("%3Apull").next().unwrap();
        let is_known = match request.headers.get("authorization") {
            Some(given) if *given == format!("Basic {}", encoded(PASSWORD)) => true,
            Some(given) => return request.reply(401, &[], given),
            None => request.body.contains(&format!("refresh_token={REFRESH_TOKEN}")),
        };
        let actions = Vec::from_iter((is_known || repository == "public").then_some("pull"));
        let claims = json!({
            "iss": "test", "aud": "registry", "exp": jiff::Timestamp::now().as_second() + 600,
            "access": [{"type": "repository", "name": repository, "actions": actions}],
        });
        assert!(fields.contains("service=registry&"));
        let signed =
            [&header, &claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string())).join(".");
        let signature = key.sign(&aws_lc_rs::rand::SystemRandom::new(), signed.as_bytes()).unwrap();
        let field = if request.method == "POST" { "access_token" } else { "token" };
        let token = format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature));
        request.reply(200, &[], json!({field: token}).to_string())
    });
    let realm = format!("http://{}/token", server.address);
    let token =
        json!({"realm": realm, "service": "registry", "issuer": "test", "rootcertbundle": bundle});
    (server, json!({"auth": {"token": token}}))
}

#[test]
fn a_token_is_fetched_for_each_repository_and_never_over_plain_http_for_a_secure_registry() {
    let open = Registry::start();
    let scratch = &open.scratch;
    let (tokens, settings) = token_service(scratch);
    let registry = open.view(|address| merged(settings, with_tls(scratch, address)));
    let host = registry.address.to_string();
    let names = ["public:1", "private:1", "private:2"].map(|name| {
        open.push(name, &["linux/arm64"]);
        format!("{host}/{name}")
    });
    let names @ [public, private, _] = names.each_ref().map(String::as_str);
    let logged_in = |login| json!({"auths": {&host: login}});
    let password = logged_in(json!({"auth": encoded(PASSWORD)}));

    let found = run(scratch, password.clone(), &[], &names);
    found.fails(private, &format!("--insecure-registry {}", tokens.address));
    assert!(tokens.received().is_empty());

    let run = |config| run(scratch, config, &[tokens.address], &names);
    assert_eq!(run(password).of(private).unwrap(), "arm64");
    assert_eq!(tokens.received().len(), 2);
    assert_eq!(
        run(logged_in(json!({"identitytoken": REFRESH_TOKEN}))).of(private).unwrap(),
        "arm64"
    );
    assert!(tokens.received().iter().all(|request| !request.path.contains(REFRESH_TOKEN)));

    let anonymous = run(json!({}));
    assert_eq!(anonymous.of(public).unwrap(), "arm64");
    anonymous.fails(private, "has no credentials");
    run(logged_in(json!({"auth": encoded("wrong")})))
        .fails(private, "credentials may be out of date");
}

#[test]
fn a_blob_is_followed_to_another_server_without_the_credentials() {
    let open = Registry::start();
    let scratch = &open.scratch;
    open.tag("app", "1", &open.manifest("app", OCI, "linux/arm64"));
    let root = scratch.path("images");
    let storage = HttpServer::start(move |request| match request.path.strip_prefix("/again") {
        Some(path) => request.reply(200, &[], fs::read(format!("{root}{path}")).unwrap()),
        None => request.reply(302, &[("location", &format!("/again{}", request.path))], ""),
    });
    let options = json!({"baseurl": format!("http://{}", storage.address)});
    let redirect = json!({"middleware": {"storage": [{"name": "redirect", "options": options}]}});
    let registry = open.view(|_| merged(with_password(scratch), redirect));
    let config = json!({"auths": {registry.address.to_string(): {"auth": encoded(PASSWORD)}}});
    let name = format!("{}/app:1", registry.address);

    assert_eq!(run(scratch, config, &[registry.address], &[&name]).of(&name).unwrap(), "arm64");
    let has_credentials = |request: &Received| request.headers.contains_key("authorization");
    assert_eq!(Vec::from_iter(storage.received().iter().map(has_credentials)), [false, false]);
}

#[test]
fn a_tenants_registry_gets_no_other_registrys_credentials() {
    let open = Registry::start();
    let scratch = &open.scratch;
    open.push("app:1", &["linux/arm64"]);
    let (tokens, settings) = token_service(scratch);
    let (company, tenant) = (open.view(|_| with_password(scratch)), open.view(|_| settings));
    let config = json!({"auths": {company.address.to_string(): {"auth": encoded(PASSWORD)}}});
    let [own, foreign] = [&company, &tenant].map(|registry| format!("{}/app:1", registry.address));
    let disguised = format!("{}@{}/app:1", company.address, tenant.address);

    let found =
        run(scratch, config, &[company.address, tenant.address], &[&own, &foreign, &disguised]);
    assert_eq!(found.of(&own).unwrap(), "arm64");
    found.fails(&foreign, "has no credentials");
    found.fails(&disguised, "its name is not valid");
    assert!(!tokens.received().is_empty());
    assert!(tokens.received().iter().all(|request| !request.headers.contains_key("authorization")));
}

#[test]
fn a_gateway_leads_to_another_registrys_public_images_and_to_no_others() {
    let open = Registry::start();
    let scratch = &open.scratch;
    open.tag("public", "1", &open.manifest("public", OCI, "linux/arm64"));
    open.push("private:1", &["linux/arm64"]);
    let (tokens, settings) = token_service(scratch);
    let registry = open.view(|_| settings);
    let behind = registry.address;
    let gateway = HttpServer::start(move |request| {
        let location = format!("http://{behind}{}", request.path.replace("/vendor", ""));
        request.reply(307, &[("location", &location)], "")
    });
    let login = json!({"auth": encoded(PASSWORD)});
    let config = json!({"auths": {behind.to_string(): login, gateway.address.to_string(): login}});
    let [public, private] =
        ["public", "private"].map(|it| format!("{}/vendor/{it}:1", gateway.address));

    let found = run(scratch, config, &[gateway.address], &[&public, &private]);
    assert_eq!(found.of(&public).unwrap(), "arm64");
    found.fails(&private, &format!("redirects to {behind}, which answered 401"));
    assert!(tokens.received().iter().all(|request| !request.headers.contains_key("authorization")));
}
