//! `usher images`: what it reads, and the faults that no real registry can be made to show.

#[allow(dead_code)]
#[path = "../cluster/harness/http_server.rs"]
mod http_server;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use http_server::{HttpServer, Received, sha256};
use serde_json::{Value, json};

use crate::support::{Run, folder_of, run, usher};

const INDEX: &str = "application/vnd.oci.image.index.v1+json";

/// An index for amd64, and for arm64 too unless the path says `legacy`.
fn index(request: &Received) -> Vec<u8> {
    let entry = |architecture| {
        let platform = json!({"os": "linux", "architecture": architecture});
        json!({"mediaType": "application/vnd.oci.image.manifest.v1+json", "platform": platform})
    };
    let other = if request.path.contains("legacy") { "s390x" } else { "arm64" };
    let manifests = [entry("amd64"), entry(other)];
    let body =
        json!({"schemaVersion": 2, "manifests": manifests, "path": request.path}).to_string();
    request.reply(200, &[("docker-content-digest", &sha256(&body))], body)
}

/// Runs in a folder of these files, in which `HOST` stands for the server.
fn images(server: &HttpServer, files: &[(&str, &str)], flags: &str) -> Run {
    let host = server.address.to_string();
    let texts = Vec::from_iter(files.iter().map(|(_, text)| text.replace("HOST", &host)));
    let folder =
        folder_of(&Vec::from_iter(files.iter().zip(&texts).map(|(it, text)| (it.0, &**text))));
    let mut command = usher();
    command.current_dir(&folder).env("HOME", folder.path()).timeout(Duration::from_secs(120));
    let run = run(command.args(["images", "--insecure-registry", &host]).args(flags.split(' ')));
    let [stdout, stderr] = [run.stdout, run.stderr].map(|text| text.replace(&host, "HOST"));
    Run { stdout, stderr, ..run }
}

/// The error of each image of the server, or "" where it has none.
fn errors(server: &HttpServer, names: &[impl AsRef<str>], flags: &str) -> Vec<String> {
    let images_of = names.iter().map(|name| json!({"image": format!("HOST/{}", name.as_ref())}));
    let spec = json!({"containers": Vec::from_iter(images_of)});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec});
    let run =
        images(server, &[("pod.json", &pod.to_string())], &format!("-f pod.json -o json{flags}"));
    let report: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
    let error_of = |name: &str| {
        let mut all = report["images"].as_array().unwrap().iter();
        let found = all.find(|it| it["image"] == format!("HOST/{name}")).unwrap();
        found["error"].as_str().unwrap_or_default().to_owned()
    };
    let errors = Vec::from_iter(names.iter().map(|name| error_of(name.as_ref())));
    let are_read = errors.iter().all(String::is_empty);
    assert_eq!(
        (run.code, &report["workloads"][0]["supported"]),
        (i32::from(!are_read), &json!(are_read))
    );
    errors
}

fn many(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("app:{number}")).collect()
}

#[test]
fn a_429_is_waited_out_for_as_long_as_it_asks() {
    let count = AtomicUsize::new(0);
    let server = HttpServer::start(move |request| match count.fetch_add(1, Relaxed) {
        0 => request.reply(429, &[("retry-after", "2")], ""),
        2 => request.reply(429, &[], ""),
        3 => request.reply(502, &[], ""),
        _ => index(request),
    });
    assert_eq!(errors(&server, &["app:1"], ""), [""]);
    let received = server.received();
    assert_eq!(
        Vec::from_iter(received.iter().map(|it| &it.method)),
        ["HEAD", "HEAD", "GET", "GET", "GET"]
    );
    assert!(received[1].at - received[0].at >= Duration::from_secs(2));
}

#[test]
fn a_registry_that_refuses_for_hours_or_for_ever_or_stalls_is_not_asked_for_every_image() {
    type Answer = fn(&Received) -> Vec<u8>;
    let cases: [(Answer, &str, usize); 3] = [
        (|it| it.reply(429, &[("retry-after", "21600")], ""), "run usher again in 21600 s", 40),
        (|it| it.reply(429, &[("retry-after", "0")], ""), "429 Too Many Requests", 200),
        (|_| Vec::new(), "HOST did not answer within 1s", 40),
    ];
    for (answer, cause, most_requests) in cases {
        let server = HttpServer::start(answer);
        let timeout = if cause.contains("within") { " --timeout 1" } else { "" };
        let errors = errors(&server, &many(300), timeout);
        assert!(errors.iter().all(|error| error.contains(cause)), "{errors:?}");
        assert!(server.received().len() <= most_requests, "{}", server.received().len());
    }
}

#[test]
fn a_hostile_reply_fails_its_own_image_alone_and_is_never_quoted() {
    let server = HttpServer::start(|request| {
        let nested = |depth: usize| {
            (0..depth).fold(r#"{"schemaVersion":2,"manifests":[]}"#.to_owned(), |inner, _| {
                let entry = json!({"mediaType": INDEX, "digest": sha256(inner)});
                json!({"schemaVersion": 2, "manifests": [entry]}).to_string()
            })
        };
        let ok = |body: &str| request.reply(200, &[], body);
        let [_, _, name, _, reference] = request.path.split('/').collect::<Vec<_>>()[..] else {
            return ok(r#"{"token": "QUOTED\n"}"#);
        };
        match (name, request.method.as_str()) {
            ("no-head", "HEAD") => request.reply(405, &[], ""),
            ("good" | "no-head" | "forged", _) => index(request),
            ("loop", _) => request.reply(307, &[("location", &request.path)], ""),
            ("file", _) => request.reply(307, &[("location", "file:///QUOTED")], ""),
            ("token", _) => {
                request.reply(401, &[("www-authenticate", r#"Bearer realm="/token""#)], "")
            }
            (_, "HEAD") => {
                request.reply(200, &[("docker-content-digest", "sha256:../../QUOTED")], "")
            }
            ("huge", _) => ok(&" ".repeat(5 << 20)),
            ("endless", _) => [&b"HTTP/1.1 200 OK\r\n\r\n"[..], &vec![b' '; 5 << 20]].concat(),
            ("drip", _) => b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{".into(),
            ("html", _) => ok("<h1>QUOTED</h1>"),
            ("typed", _) => ok(r#"{"schemaVersion": "QUOTED"}"#),
            ("old", _) => ok(r#"{"schemaVersion": 1, "architecture": "arm64"}"#),
            ("deep", _) => {
                ok(&(0..=80).map(nested).find(|it| sha256(it) == reference).unwrap_or(nested(80)))
            }
            _ => request.reply(500, &[], "QUOTED"),
        }
    });
    let forged = format!("forged@{}", sha256("another"));
    let cases = [
        ("good", ""),
        ("no-head", ""),
        ("loop", "more than 10 times"),
        ("file", "a URL that is not valid"),
        ("huge", "larger than the limit of 4 MiB"),
        ("endless", "larger than the limit of 4 MiB"),
        ("drip", "did not answer within 5s"),
        ("html", "its manifest is not valid"),
        ("typed", "its manifest is not valid"),
        ("old", "schemaVersion 2"),
        ("deep", "more than 64 other parts"),
        ("broken", "500 Internal Server Error"),
        (&forged, "does not match its digest"),
        ("../good", "its name is not valid"),
        ("good:*", "its name is not valid"),
    ];
    let mut found = errors(&server, &cases.map(|(name, _)| name), " --timeout 5");
    found.extend(errors(&server, &["token"], ""));
    for (error, (name, cause)) in
        found.iter().zip(cases.iter().chain(&[("token", "sent no valid token")]))
    {
        let is_right = error.contains(cause) && error.is_empty() == cause.is_empty();
        assert!(is_right && !error.contains("QUOTED"), "{name}: {error}");
    }
}

#[test]
fn an_expired_token_is_renewed() {
    let issued = AtomicUsize::new(0);
    let server = HttpServer::start(move |request| {
        let wanted = if request.method == "HEAD" { "Bearer 0" } else { "Bearer 1" };
        if request.path.starts_with("/token") {
            request.reply(200, &[], format!(r#"{{"token": "{}"}}"#, issued.fetch_add(1, Relaxed)))
        } else if request.headers.get("authorization").is_some_and(|given| given == wanted) {
            index(request)
        } else {
            request.reply(401, &[("www-authenticate", r#"Bearer realm="/token""#)], "")
        }
    });
    assert_eq!(errors(&server, &["app:1"], ""), [""]);
}

const SNAPSHOT: &str = "
apiVersion: v1
kind: List
items:
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop}, spec: {template: {spec: {containers: [{name: a, image: HOST/db}]}}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: db-0, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]}
  spec: {containers: [{name: a, image: HOST/db}], initContainers: [{name: mesh, image: HOST/z-legacy-mesh}]}
- {apiVersion: batch/v1, kind: CronJob, metadata: {name: idle, namespace: shop}, spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: a, image: HOST/idle}]}}}}}}
- {apiVersion: v1, kind: Pod, metadata: {name: both, namespace: ml}, spec: {containers: [{name: a, image: HOST/legacy}, {name: b, image: HOST/z-legacy-mesh}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: ml}, spec: {containers: [{name: a, image: \"HOST/\\e[2J\"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: done, namespace: ml}, spec: {containers: [{name: a, image: HOST/done}]}, status: {phase: Succeeded}}
";

#[test]
fn a_snapshot_gives_templates_and_sidecars_with_the_most_blocking_image_first() {
    let server = HttpServer::start(index);
    let run =
        |flags| images(&server, &[("c.yaml", SNAPSHOT)], &format!("--snapshot c.yaml{flags}"));
    let table = run("");
    let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    let lines = Vec::from_iter(table.stdout.lines().filter(|line| !line.is_empty()).map(words));
    let expected = [
        "1 of 4 workloads can run on arm64, and 1 is unknown.",
        "NAMESPACE WORKLOAD ARM64 HELD BACK BY",
        "shop CronJob/idle yes",
        "ml Pod/both no HOST/z-legacy-mesh and HOST/legacy",
        "shop StatefulSet/db no HOST/z-legacy-mesh",
        r"ml Pod/a unknown HOST/\u{1b}[2J",
        "IMAGE HOLDS BACK WHY",
        "HOST/z-legacy-mesh 2 workloads it has only linux/amd64 and linux/s390x",
        r"HOST/\u{1b}[2J 1 workload its name is not valid: invalid reference format",
        "HOST/legacy 1 workload it has only linux/amd64 and linux/s390x",
    ];
    assert_eq!((table.code, lines), (1, expected.map(String::from).into()));

    let policy = run(" -n shop -o policy --require");
    assert_eq!(policy.code, 0, "{}", policy.stderr);
    let parsed: Value = serde_saphyr::from_str(&policy.stdout).unwrap();
    assert_eq!(parsed["metadata"]["name"], "arm64-images-shop");
    assert_eq!(
        parsed["spec"]["match"],
        json!({"namespaces": ["shop"], "allImages": ["HOST/db", "HOST/idle"]})
    );
    assert_eq!(parsed["spec"]["inject"]["nodeSelector"], json!({"kubernetes.io/arch": "arm64"}));
    assert!(policy.stdout.contains("#   usher images -o policy --require -n shop > arm.yaml"));
    let checked = crate::support::run(usher().args(["check", "-"]).write_stdin(policy.stdout));
    assert_eq!((checked.code, checked.stderr.as_str()), (0, ""));

    run(" -n ml -o policy").stopped(1, &["no image was verified for linux/arm64"]);
    run(" --require").stopped(2, &["needs -o policy"]);
    run(" --insecure-registry a/b").stopped(2, &["expected a host"]);
}

#[test]
fn a_custom_resource_whose_operator_chooses_an_image_is_unknown() {
    let resources = "
{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, metadata: {name: named}, spec: {image: HOST/search, nodeSets: [{name: a, count: 3}]}}
---
{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, metadata: {name: unnamed}, spec: {nodeSets: [{name: a, count: 3}]}}
";
    let run =
        images(&HttpServer::start(index), &[("a.yaml", resources)], "-f a.yaml -n db -o json");
    let report: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
    let answer = |at: usize| {
        ["namespace", "name", "supported", "unknown"].map(|key| &report["workloads"][at][key])
    };
    assert_eq!(
        json!([answer(0), answer(1)]),
        json!([["db", "named", true, false], ["db", "unnamed", false, true]])
    );
}

#[test]
fn a_broken_docker_configuration_is_named_and_a_missing_cache_is_no_failure() {
    let server = HttpServer::start(index);
    let with = |name, text| {
        images(&server, &[("c.yaml", SNAPSHOT), (name, text)], "--snapshot c.yaml -n shop")
    };
    let broken = with(".docker/config.json", "{\n\"auths\": hunter2");
    broken.stopped(2, &[".docker/config.json", "line 2"]);
    assert!(!broken.stderr.contains("hunter2"));
    assert_eq!(["", "\u{feff}{}\r\n"].map(|text| with(".docker/config.json", text).code), [0, 0]);

    let uncached = with(".cache", "a file");
    assert!(uncached.code == 0 && uncached.stderr.contains("--cache-dir"), "{uncached:?}");
}
