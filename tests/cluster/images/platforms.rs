//! Every shape that an image can have in a registry, and what is remembered of it.

use serde_json::{Value, json};

use super::{Found, images};
use crate::harness::{DOCKER, OCI, Registry, Run, index, merged, repository, sha256, text};

const PLAIN: &str = "--insecure-registry";

#[test]
fn every_shape_of_image_gives_its_linux_architectures() {
    let registry = Registry::start();
    let image = |format, platform| registry.image("app", format, platform);
    let single = |format, platform| registry.manifest("app", format, platform);
    let with = |value: Value, more: Value| merged(value, more);
    let both =
        |format| index(format, vec![image(format, "linux/amd64"), image(format, "linux/arm64/v8")]);
    let beside_amd64 = |entry| index(OCI, vec![image(OCI, "linux/amd64"), entry]);
    let nested = |inner: Value| registry.untagged("app", &inner);
    let attested = json!({"annotations": {"vnd.docker.reference.type": "attestation-manifest"}});
    let helm_chart = json!({"config": {"mediaType": "application/vnd.cncf.helm.config.v1+json"}});
    let sbom = json!({"artifactType": "application/spdx+json"});
    let only_amd64 = json!({"platform": {"os": "linux", "architecture": "amd64"}});
    let cases = [
        (both(OCI), Some("amd64 arm64")),
        (both(DOCKER), Some("amd64 arm64")),
        (single(OCI, "linux/arm64"), Some("arm64")),
        (single(DOCKER, "linux/amd64"), Some("amd64")),
        (single(DOCKER, "linux/aarch64"), Some("arm64")),
        (single(OCI, "windows/arm64"), Some("")),
        (beside_amd64(image(OCI, "windows/arm64")), Some("amd64")),
        (beside_amd64(image(OCI, "linux/arm/v7")), Some("amd64 arm")),
        (beside_amd64(image(OCI, "linux/arm64/v9")), Some("amd64")),
        (index(OCI, vec![nested(index(OCI, vec![nested(both(OCI))]))]), Some("amd64 arm64")),
        (index(OCI, vec![with(nested(both(OCI)), only_amd64)]), Some("amd64")),
        (beside_amd64(nested(single(OCI, "linux/arm64"))), Some("amd64 arm64")),
        (beside_amd64(with(image(OCI, "unknown/unknown"), attested.clone())), Some("amd64")),
        (beside_amd64(with(image(OCI, "linux/arm64"), attested)), Some("amd64")),
        (beside_amd64(with(image(OCI, "linux/arm64"), sbom.clone())), Some("amd64")),
        (
            beside_amd64(with(image(OCI, "linux/arm64"), json!({"artifactType": OCI[2]}))),
            Some("amd64 arm64"),
        ),
        (
            beside_amd64(with(image(OCI, "linux/arm64"), json!({"mediaType": "text/plain"}))),
            Some("amd64"),
        ),
        (with(single(OCI, "linux/arm64"), helm_chart), None),
        (with(single(OCI, "linux/arm64"), sbom.clone()), None),
        (with(both(OCI), sbom), None),
        (index(OCI, vec![image(OCI, "unknown/unknown")]), None),
        (index(OCI, vec![]), None),
    ];
    let host = registry.address.to_string();
    let mut expected = Vec::new();
    for (at, (manifest, architectures)) in cases.iter().enumerate() {
        let digest = sha256(manifest.to_string());
        expected.push((registry.tag("app", &format!("case-{at}"), manifest), *architectures));
        expected.push((format!("{host}/app@{digest}"), *architectures));
        // A runtime pulls by the digest, whatever the tag beside it says.
        expected.push((format!("{host}/app:case-0@{digest}"), *architectures));
    }
    registry.tag("app", "latest", &single(OCI, "linux/s390x"));
    expected.push((format!("{host}/app"), Some("s390x")));
    let absent =
        [format!("{host}/app:absent"), format!("{host}/other@{}", sha256(both(OCI).to_string()))];
    let names =
        Vec::from_iter(expected.iter().map(|(name, _)| name).chain(&absent).map(|it| &**it));

    let mut requests = Vec::new();
    for _ in ["first", "from the cache"] {
        let found = Found::by(images(&registry.scratch).args([PLAIN, &host]), &names);
        for (name, architectures) in &expected {
            match architectures {
                Some(architectures) => {
                    assert_eq!(found.of(name).as_deref(), Ok(*architectures), "{name}")
                }
                None => found.fails(name, "artifact"),
            }
        }
        absent.iter().for_each(|name| found.fails(name, "does not exist"));
        requests.push(registry.requests_of_usher());
    }
    assert_eq!(requests[0].iter().filter(|it| it.starts_with("HEAD")).count(), names.len());
    let second = &requests[1][requests[0].len()..];
    assert_eq!(second.len(), names.len());
    assert!(second.iter().all(|request| request.starts_with("HEAD")), "{second:?}");
}

#[test]
fn a_manifest_is_fetched_once_for_all_its_tags_and_a_moved_tag_is_noticed() {
    let registry = Registry::start();
    let host = registry.address.to_string();
    let tags = ["app:a", "app:b", "app:c"].map(|name| registry.push(name, &["linux/arm64"]));
    let run = || {
        Found::by(images(&registry.scratch).args([PLAIN, &host]), &tags.each_ref().map(|it| &**it))
    };
    assert_eq!(run().of(&tags[0]).unwrap(), "arm64");
    assert_eq!(registry.requests_of_usher().iter().filter(|it| it.starts_with("GET")).count(), 1);

    registry.push("app:a", &["linux/amd64"]);
    let cache = std::fs::read_dir(registry.scratch.path("home/.cache/usher/platforms-v1")).unwrap();
    cache.for_each(|file| std::fs::write(file.unwrap().path(), "[{\"os\":").unwrap());
    let found = run();
    assert_eq!([0, 1].map(|at| found.of(&tags[at]).unwrap()), ["amd64", "arm64"]);

    let found = Found::by(&mut images(&registry.scratch), &[&tags[0]]);
    found.fails(&tags[0], &format!("--insecure-registry {host}"));
}

/// The page's examples name `registry.example`, which this registry answers for as a proxy.
#[test]
fn the_documented_examples_print_what_they_show() {
    let registry = Registry::start();
    for name in ["web:1.4", "mesh-proxy:2.1", "redis:7.4"] {
        registry.push(name, &["linux/amd64", "linux/arm64"]);
    }
    for name in ["migrate:3", "reports:8"] {
        registry.push(name, &["linux/amd64"]);
    }
    let page = std::fs::read_to_string(repository("docs/images.md")).unwrap();
    let transcripts = page.split("```text\n$ usher images ").skip(1);
    assert_eq!(transcripts.clone().count(), 2);
    for transcript in transcripts {
        let (flags, shown) = transcript.split_once("```").unwrap().0.split_once('\n').unwrap();
        let mut command = images(&registry.scratch);
        command
            .current_dir(repository(""))
            .env("http_proxy", format!("http://{}", registry.address));
        let printed = command.args([PLAIN, "registry.example"]).args(flags.split(' ')).ok();
        assert!(printed.ends_with(shown.trim_start_matches("...\n")), "{printed}");
    }
}

#[test]
fn a_windows_pod_is_judged_by_windows_builds_and_a_pods_own_choice_stands() {
    let registry = Registry::start();
    let shared = registry.push("runtime:8", &["linux/arm64", "windows/amd64"]);
    let on = |name, spec| {
        let spec = merged(json!({"containers": super::containers(&[&shared])}), spec);
        format!("{}\n", crate::harness::pod("shop", name, spec))
    };
    let pods = on("linux", json!({}))
        + &on(
            "by-field",
            json!({"os": {"name": "windows"}, "nodeSelector": {"kubernetes.io/os": "windows"}}),
        )
        + &on("by-label", json!({"nodeSelector": {"kubernetes.io/os": "windows"}}));
    let pods =
        pods + &on("old-label", json!({"nodeSelector": {"beta.kubernetes.io/arch": "amd64"}}));
    let run = |flags: &[&str]| {
        let mut command = images(&registry.scratch);
        command.args([PLAIN, &registry.address.to_string(), "-f", "-"]).args(flags).ok_with(&pods)
    };
    let supported = |arch| {
        let report: Value = serde_json::from_str(&run(&["-o", "json", "--arch", arch])).unwrap();
        let workloads = report["workloads"].as_array().unwrap().iter();
        Vec::from_iter(
            workloads.filter(|it| it["supported"] == true).map(|it| text(&it["name"]).to_owned()),
        )
    };
    assert_eq!(supported("arm64"), ["linux", "old-label"]);
    assert_eq!(supported("amd64"), ["by-field", "by-label"]);

    let policy = registry.scratch.write("arm.yaml", run(&["-o", "policy", "--require"]));
    let mut mutate = std::process::Command::new(crate::harness::USHER);
    let placed = mutate.args(["mutate", "-p", &policy, "-f", "-", "-o", "json"]).ok_with(&pods);
    let placed: Value = serde_json::from_str(&placed).unwrap();
    let arch =
        |at: usize| placed["items"][at]["spec"]["nodeSelector"]["kubernetes.io/arch"].as_str();
    assert_eq!([0, 1, 2, 3].map(arch), [Some("arm64"), None, None, None]);
}
