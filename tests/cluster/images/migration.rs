//! The four commands of the Arm guide, on a real control plane.

use serde_json::{Value, json};

use super::containers;
use crate::harness::{
    ControlPlane, Mutator, Operator, Registry, Run, USHER, Usher, cluster_policy, eventually,
    items, merged, node, pod, repository, text, workload,
};
use crate::plan::replicas;

const ARM: [&str; 1] = ["kubernetes.io/arch=arm64"];
const ARM_TAINT: [&str; 1] = ["kubernetes.io/arch=arm64:NoSchedule"];

/// Gives two of the apps a sidecar, from the registry of their own image.
fn inject_sidecar(pod: &mut Value) {
    let sidecar = match pod["metadata"]["labels"]["app"].as_str() {
        Some("meshed") => "/proxy:",
        Some("old-sidecar") => "/legacy:",
        _ => return,
    };
    let containers = pod["spec"]["containers"].as_array_mut().unwrap();
    if let [own] = &containers[..] {
        let image = text(&own["image"]).replace("/app:", sidecar);
        containers.push(json!({"name": "sidecar", "image": image}));
    }
}

#[test]
fn the_guides_four_commands_move_to_arm_exactly_what_can_run_there() {
    let (plane, registry) = (ControlPlane::start(), Registry::start());
    let api = &plane.api;
    let usher = Usher::install(&plane, &[]);
    let both = &registry.push("app:1", &["linux/amd64", "linux/arm64"]);
    let proxy = &registry.push("proxy:1", &["linux/amd64", "linux/arm64"]);
    let legacy = &registry.push("legacy:1", &["linux/amd64"]);
    api.create(&node("intel", &[], &[]));
    api.create(&node("arm", &ARM, &ARM_TAINT));
    api.create_namespace("shop", &[]);
    let _mesh = Mutator::start(&plane, "zz-mesh", "shop", inject_sidecar);
    let meshed = merged(
        pod("shop", "meshed", json!({})),
        json!({"spec": {"containers": containers(&[both])}}),
    );
    eventually("the mesh injects", || {
        api.dry_run(&meshed).body["spec"]["containers"][1]["image"] == **proxy
    });

    let objects = [
        ("Deployment", "web", json!({}), "arm"),
        ("Deployment", "meshed", json!({}), "arm"),
        ("StatefulSet", "db", json!({}), "arm"),
        ("Deployment", "old-sidecar", json!({}), "intel"),
        (
            "Deployment",
            "old-init",
            json!({"initContainers": [{"name": "init", "image": legacy}]}),
            "intel",
        ),
        ("Deployment", "chose", json!({"nodeSelector": {"kubernetes.io/arch": "amd64"}}), "intel"),
    ];
    let of_app = |extra| merged(json!({"containers": containers(&[both])}), extra);
    for (kind, name, extra, _) in &objects {
        api.create(&replicas(workload(kind, "shop", name, of_app(extra.clone())), 2));
    }
    api.create(&workload("DaemonSet", "shop", "agent", of_app(json!({}))));
    api.create(&json!({
        "apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
        "metadata": {"name": "db", "namespace": "shop"},
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}},
    }));
    for (kind, name, ..) in &objects {
        plane.kubectl(&["-n", "shop", "rollout", "status", &format!("{kind}/{name}")]).ok();
        assert_eq!(api.nodes_of("shop", name, 2), ["intel"; 2]);
    }
    assert_eq!(api.nodes_of("shop", "agent", 1), ["intel"]);
    let operate = |name, extra| {
        let template = json!({"spec": of_app(extra)});
        Operator::start(api, "shop", name, json!({"replicas": 2}), template)
    };
    let _operators =
        [operate("operated", json!({})), operate("pinned", json!({"nodeName": "intel"}))];
    assert_eq!(api.nodes_of("shop", "operated", 2), ["intel"; 2]);
    assert_eq!(api.nodes_of("shop", "pinned", 2), ["intel"; 2]);
    let pinned = || {
        Vec::from_iter(api.pods("shop", "pinned").iter().map(|it| it["metadata"]["uid"].clone()))
    };
    let pinned_before = pinned();

    let plain = format!("--insecure-registry={}", registry.address);
    let report = plane.command(USHER, &["images", "-o", "json", "-n", "shop", &plain]).ok();
    let report: Value = serde_json::from_str(&report).unwrap();
    let held_back = items(&report["workloads"]).filter(|it| it["supported"] == false);
    assert_eq!(Vec::from_iter(held_back.map(|it| text(&it["name"]))), ["old-init", "old-sidecar"]);

    let guide = std::fs::read_to_string(repository("docs/guides/arm.md")).unwrap();
    let block = guide.split("```sh\n").find(|block| block.starts_with("usher images")).unwrap();
    let commands = block.split("```").next().unwrap();
    assert_eq!(commands.lines().count(), 4);
    let script = commands.replace("usher images", &format!("usher images {plain}"));
    let script = format!("usher() {{ {USHER} \"$@\"; }}\n{script}");
    plane.command("sh", &["-ec", &script]).current_dir(plane.scratch.path("")).ok_with("y\n");

    for (_, name, _, node) in &objects {
        assert_eq!(api.nodes_of("shop", name, 2), [*node; 2], "{name}");
    }
    assert_eq!(api.nodes_of("shop", "agent", 2), ["arm", "intel"]);
    assert_eq!(api.nodes_of("shop", "operated", 2), ["arm"; 2]);
    assert_eq!(pinned(), pinned_before);
    plane.command(USHER, &["drift"]).ok();

    // The guide's way back.
    plane.kubectl(&["delete", "-f", &plane.scratch.path("arm.yaml")]).ok();
    usher.sync();
    let list = plane.command(USHER, &["move", "--yes"]).ok();
    assert!(list.contains("policy arm64-images no") && !list.contains("policy arm64 no"), "{list}");
    for name in ["web", "meshed", "db", "operated"] {
        assert_eq!(api.nodes_of("shop", name, 2), ["intel"; 2], "{name}");
    }
    assert_eq!(api.nodes_of("shop", "agent", 1), ["intel"]);

    // Without --require, a pod prefers Arm nodes, and still starts when there is none.
    let preferring = plane.command(USHER, &["images", "-o", "policy", &plain]).ok();
    plane.kubectl(&["apply", "--server-side", "-f", "-"]).ok_with(&preferring);
    usher.sync();
    api.create(&pod("shop", "first", of_app(json!({}))));
    assert_eq!(api.nodes_of("shop", "first", 1), ["arm"]);
    plane.kubectl(&["cordon", "arm"]).ok();
    eventually("the scheduler has seen the cordon", || {
        let name = format!("later-{}", fastrand::u32(..));
        api.create(&pod("shop", &name, of_app(json!({}))));
        api.nodes_of("shop", &name, 1) == ["intel"]
    });
}

#[test]
fn a_policy_of_ten_thousand_images_is_stored_and_matches_only_those() {
    let plane = ControlPlane::builder().api_only().start();
    let usher = Usher::install(&plane, &[]);
    plane.api.create_namespace("shop", &[]);
    let image =
        |number: usize| format!("registry.example/team/service-{number}@sha256:{number:064}");
    let matcher = json!({"allImages": Vec::from_iter((0..10_000).map(image))});
    let spec = json!({"match": matcher, "inject": {"nodeSelector": {"pool": "arm"}}});
    usher.apply([&cluster_policy("many", spec)]);
    plane.kubectl(&["wait", "--for", "condition=Active", "clusterusherpolicy/many"]).ok();
    for (numbers, is_placed) in [([0, 9_999], true), ([5_000, 10_000], false)] {
        let spec = json!({"containers": containers(&[&image(numbers[0]), &image(numbers[1])])});
        let stored = plane.api.dry_run(&pod("shop", "web", spec)).ok();
        assert_eq!(stored["spec"]["nodeSelector"]["pool"] == "arm", is_placed);
    }
}
