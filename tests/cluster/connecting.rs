//! Kubeconfigs, credential plugins and proxies: usher gets in exactly where kubectl does.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Output;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::{fs, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::harness::{ControlPlane, Run, Scratch, USHER, merged, node};

const CANARY: &str = "canary-7f3a";
const EXEC_VERSION: &str = "client.authentication.k8s.io/v1";

struct Cluster {
    plane: ControlPlane,
    /// An administrator's client certificate and key, in PEM.
    identity: [String; 2],
    _files: Scratch,
}

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = rcgen::CertificateParams::default();
    params.distinguished_name.push(rcgen::DnType::OrganizationName, "system:masters");
    let certificate = params.self_signed(&key).unwrap().pem();
    let files = Scratch::new();
    let flag = format!("--client-ca-file={}", files.write("clients.crt", &certificate));
    let plane = ControlPlane::builder().api_only().api_server_flag(&flag).start();
    plane.api.create(&node("only", &[], &[]));
    // Large enough for the API server to compress the list.
    let metadata = json!({"name": "large", "annotations": {"padding": "x".repeat(200_000)}});
    plane.api.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    Cluster { plane, identity: [certificate, key.serialize_pem()], _files: files }
});

/// A working kubeconfig with no credentials, with these fields merged into its cluster and its user.
fn kubeconfig(cluster: Value, user: Value) -> Value {
    let plane = &CLUSTER.plane;
    let trusted = json!({"server": plane.api.url, "certificate-authority-data": BASE64_STANDARD.encode(&plane.ca_pem)});
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": merged(trusted, cluster)}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": ""}}],
    })
}

fn admin() -> Value {
    json!({"token": CLUSTER.plane.api.token})
}

fn run(program: &str, args: &[&str], home: &Scratch, variables: &[(&str, &str)]) -> Output {
    let mut command = CLUSTER.plane.command(program, args);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home.path(""));
    command.env("KUBECONFIG", home.path("config")).envs(variables.iter().copied()).feed("")
}

/// Checks that kubectl and usher both get in, or both do not, and gives usher's standard error.
#[track_caller]
fn agree(gets_in: bool, home: &Scratch, config: &Value, variables: &[(&str, &str)]) -> String {
    home.write("config", config.to_string());
    let kubectl = run("kubectl", &["get", "--raw", "/api/v1/nodes"], home, variables);
    assert_eq!(
        kubectl.status.success(),
        gets_in,
        "kubectl with {config}: {}",
        String::from_utf8_lossy(&kubectl.stderr)
    );
    usher(gets_in, home, config, variables)
}

#[track_caller]
fn usher(gets_in: bool, home: &Scratch, config: &Value, variables: &[(&str, &str)]) -> String {
    home.write("config", config.to_string());
    let usher = run(USHER, &["drift"], home, variables);
    let said = String::from_utf8(usher.stderr).unwrap();
    assert_eq!(
        usher.status.code(),
        Some(if gets_in { 0 } else { 2 }),
        "usher with {config}: {said}"
    );
    assert!(!said.contains(CANARY) && !said.contains(&CLUSTER.plane.api.token), "{said}");
    said
}

/// Writes a plugin that adds a line to the file `runs` and then runs `script`. Gives its user entry.
fn plugin(home: &Scratch, script: &str) -> Value {
    let text = format!("#!/bin/sh\necho \"$KUBERNETES_EXEC_INFO\" >> \"$HOME/runs\"\n{script}\n");
    fs::set_permissions(home.write("bin/plugin", text), fs::Permissions::from_mode(0o755)).unwrap();
    home.write("runs", "");
    json!({"exec": {
        "apiVersion": EXEC_VERSION, "command": "./bin/plugin", "interactiveMode": "IfAvailable",
        "args": ["--secret", CANARY], "env": [{"name": "SECRET", "value": CANARY}],
    }})
}

fn printing(status: Value) -> String {
    format!(
        "cat <<'END'\n{}\nEND",
        json!({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status})
    )
}

#[test]
fn a_kubeconfig_works_where_it_does_for_kubectl() {
    let (home, plane) = (Scratch::new(), &CLUSTER.plane);
    let (token, [certificate, key]) = (&plane.api.token, &CLUSTER.identity);
    for (name, text) in [
        ("token", &format!("{token}\r\n")),
        ("ca", &plane.ca_pem),
        ("crt", certificate),
        ("key", key),
    ] {
        home.write(name, text);
    }
    let wrapped = |pem: &str| {
        let encoded = BASE64_STANDARD.encode(pem);
        format!("{}\n{}\n", &encoded[..64], &encoded[64..])
    };
    let failing_plugin = plugin(&home, "exit 1");
    let no_ca = |more| merged(json!({"certificate-authority-data": ""}), more);
    let none = || json!({});
    let cases = [
        (true, none(), json!({"tokenFile": "token"})),
        (true, none(), json!({"token": "stale", "tokenFile": "token"})),
        (
            true,
            none(),
            json!({"token": token, "tokenFile": "", "client-key": "", "as": "", "exec": null}),
        ),
        (true, none(), merged(failing_plugin, admin())),
        (true, none(), json!({"client-certificate": "crt", "client-key": "key"})),
        (
            true,
            none(),
            json!({"client-certificate-data": wrapped(certificate), "client-key-data": wrapped(key)}),
        ),
        (true, none(), merged(admin(), json!({"as": "someone", "as-groups": ["system:masters"]}))),
        (true, json!({"certificate-authority-data": wrapped(&plane.ca_pem)}), admin()),
        (
            true,
            json!({"server": format!("{}/", plane.api.url), "proxy-url": "", "tls-server-name": ""}),
            admin(),
        ),
        (true, no_ca(json!({"certificate-authority": "ca"})), admin()),
        (true, no_ca(json!({"insecure-skip-tls-verify": true})), admin()),
        (false, json!({"insecure-skip-tls-verify": true}), admin()),
        (false, json!({"server": plane.api.url.replace("https://", "")}), admin()),
        (false, json!({"certificate-authority-data": CANARY}), admin()),
        (false, json!({"proxy-url": format!("ftp://me:{CANARY}@127.0.0.1")}), admin()),
        (false, none(), merged(admin(), json!({"as": "someone"}))),
        (false, none(), merged(admin(), json!({"username": "me", "password": CANARY}))),
        (false, none(), json!({"token": format!("{CANARY}\n{CANARY}")})),
        (false, none(), json!({"client-certificate": "crt", "client-key": CANARY})),
        (false, none(), json!({"tokenFile": CANARY})),
    ];
    for (gets_in, cluster, user) in cases {
        agree(gets_in, &home, &kubeconfig(cluster, user), &[]);
    }
}

#[test]
fn the_files_in_kubeconfig_are_merged_as_kubectl_merges_them() {
    let home = Scratch::new();
    let first = json!({"current-context": "", "clusters": null, "users": [{"name": "test", "user": admin()}]});
    let files = [
        home.path("absent"),
        home.write("empty", ""),
        String::new(),
        home.write("first", first.to_string()),
        home.path("config"),
    ];
    let config = kubeconfig(json!({}), json!({"token": "overridden"}));
    agree(true, &home, &config, &[("KUBECONFIG", &files.join(":"))]);
    agree(false, &home, &config, &[]);

    let config = kubeconfig(json!({}), admin());
    home.write(".kube/config", config.to_string());
    agree(true, &home, &json!({}), &[("KUBECONFIG", "")]);
    let twice = merged(config.clone(), json!({"users": [config["users"][0], config["users"][0]]}));
    assert!(agree(false, &home, &twice, &[]).contains("two users are named \"test\""));
}

#[test]
fn a_credential_plugin_runs_once() {
    let [certificate, key] = &CLUSTER.identity;
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(55);
    for status in [
        merged(admin(), json!({"expirationTimestamp": soon.to_string()})),
        admin(),
        json!({"clientCertificateData": certificate, "clientKeyData": key}),
    ] {
        let home = Scratch::new();
        let script =
            format!("[ \"$2 $SECRET\" = '{CANARY} {CANARY}' ] || exit 1\n{}", printing(status));
        let user = merged(
            plugin(&home, &script),
            json!({"token": "", "exec": {"provideClusterInfo": true}}),
        );
        agree(true, &home, &kubeconfig(json!({"disable-compression": true}), user), &[]);
        let runs = fs::read_to_string(home.path("runs")).unwrap();
        let runs: Vec<Value> =
            serde_json::Deserializer::from_str(&runs).into_iter().map(Result::unwrap).collect();
        let [for_kubectl, for_usher] = &runs[..] else { panic!("{runs:?}") };
        // Merging drops the nulls that Go writes.
        assert_eq!(*for_usher, merged(json!({}), for_kubectl.clone()));
    }
}

#[test]
fn a_plugins_expired_token_is_renewed() {
    let home = Scratch::new();
    let expired =
        printing(json!({"token": "expired", "expirationTimestamp": "2001-01-01T00:00:00Z"}));
    let script = format!(
        "if [ \"$(wc -l < \"$HOME/runs\")\" = 1 ]; then\n{expired}\nelse\n{}\nfi",
        printing(admin())
    );
    usher(true, &home, &kubeconfig(json!({}), plugin(&home, &script)), &[]);
    assert_eq!(fs::read_to_string(home.path("runs")).unwrap().lines().count(), 2);
}

#[test]
fn a_plugin_that_fails_is_named_and_never_quoted() {
    let home = Scratch::new();
    for (script, cause) in [
        (format!("echo {CANARY}; exit 3"), "failed with exit status: 3"),
        (format!("echo {CANARY}"), "it has no `status`"),
        (format!("echo 'token: {CANARY}: x'"), "invalid YAML"),
        (printing(CANARY.into()), "invalid type: string"),
        (printing(json!({"token": CANARY, "expirationTimestamp": CANARY})), "expirationTimestamp"),
        (printing(json!({"clientKeyData": CANARY})), "only one of"),
    ] {
        let said = agree(false, &home, &kubeconfig(json!({}), plugin(&home, &script)), &[]);
        assert!(said.contains("bin/plugin") && said.contains(cause), "{said}");
    }
    let missing = json!({"exec": {"command": "usher-absent-plugin", "installHint": "Ask for it."}});
    let said = agree(false, &home, &kubeconfig(json!({}), merged(plugin(&home, ""), missing)), &[]);
    assert!(
        said.contains("usher-absent-plugin was not found") && said.contains("Ask for it."),
        "{said}"
    );
}

/// An HTTP and SOCKS proxy that leads to the API server, whatever it is asked for.
#[derive(Default)]
struct Proxy {
    /// The head of each HTTP request, and the word `socks` for each other connection.
    requests: Mutex<Vec<String>>,
    bytes_back: AtomicUsize,
}

impl Proxy {
    fn start() -> (Arc<Self>, String) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (proxy, address) = (Arc::<Self>::default(), listener.local_addr().unwrap().to_string());
        let serving = proxy.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let proxy = serving.clone();
                thread::spawn(move || proxy.relay(&client));
            }
        });
        (proxy, address)
    }

    fn relay(&self, mut client: &TcpStream) -> io::Result<()> {
        let mut from_client = BufReader::new(client);
        if from_client.fill_buf()?.first() == Some(&5) {
            self.requests.lock().unwrap().push("socks".into());
            for reply in [&[5, 0][..], &[5, 0, 0, 1, 127, 0, 0, 1, 0, 0]] {
                let length = from_client.fill_buf()?.len();
                from_client.consume(length);
                client.write_all(reply)?;
            }
        } else {
            let lines = from_client.by_ref().lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            self.requests.lock().unwrap().push(head.join("\n"));
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        }
        let server = TcpStream::connect(CLUSTER.plane.api.url.trim_start_matches("https://"))?;
        thread::scope(|scope| {
            scope.spawn(|| {
                io::copy(&mut from_client, &mut &server).and(server.shutdown(Shutdown::Both))
            });
            let mut buffer = [0; 4096];
            while let length @ 1.. = (&server).read(&mut buffer)? {
                self.bytes_back.fetch_add(length, Ordering::SeqCst);
                client.write_all(&buffer[..length])?;
            }
            Ok(())
        })
    }

    /// Checks that kubectl and usher both get in, each by requests that all hold these words.
    #[track_caller]
    fn carries(&self, config: &Value, variables: &[(&str, &str)], words: &str) {
        let home = Scratch::new();
        agree(true, &home, config, variables);
        let requests = std::mem::take(&mut *self.requests.lock().unwrap());
        assert!(
            requests.len() >= 2 && requests.iter().all(|head| head.contains(words)),
            "{requests:?}"
        );
    }
}

#[test]
fn proxies_are_used_where_kubectl_uses_them() {
    let ((proxy, address), home) = (Proxy::start(), Scratch::new());
    let through = |url: String| kubeconfig(json!({"proxy-url": url}), admin());
    let login = BASE64_STANDARD.encode(format!("me:{CANARY}@"));
    proxy.carries(
        &through(format!("http://me:{CANARY}%40@{address}")),
        &[("NO_PROXY", "*")],
        &login,
    );
    proxy.carries(&through(format!("socks5://{address}")), &[], "socks");

    // Only the exact name `localhost` and loopback addresses are exempt from the environment's proxy.
    let ip = CLUSTER.plane.api.url.trim_start_matches("https://").split(':').next().unwrap();
    let named =
        kubeconfig(json!({"server": "https://api.localhost:1", "tls-server-name": ip}), admin());
    proxy.carries(
        &named,
        &[("HTTPS_PROXY", &address), ("NO_PROXY", "other,")],
        "CONNECT api.localhost:1",
    );
    proxy.carries(
        &named,
        &[("https_proxy", &format!("http://{address}"))],
        "CONNECT api.localhost:1",
    );
    agree(true, &home, &kubeconfig(json!({}), admin()), &[("HTTPS_PROXY", &address)]);
    assert_eq!(proxy.requests.lock().unwrap().len(), 0);

    let closed = CLUSTER.plane.network.free_address();
    let said = agree(false, &home, &through(format!("http://me:{CANARY}@{closed}")), &[]);
    assert!(said.contains(&format!("through the proxy http://{closed}")), "{said}");
}

#[test]
fn large_lists_come_compressed() {
    for (disabled, expected) in [(false, 1..100_000), (true, 200_000..400_000)] {
        let (proxy, address) = Proxy::start();
        let cluster =
            json!({"proxy-url": format!("http://{address}"), "disable-compression": disabled});
        usher(true, &Scratch::new(), &kubeconfig(cluster, admin()), &[]);
        let bytes = proxy.bytes_back.load(Ordering::SeqCst);
        assert!(expected.contains(&bytes), "{bytes} bytes");
    }
}
