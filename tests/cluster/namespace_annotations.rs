//! A policy that starts to read a namespace annotation, which usher had not been keeping.

use serde_json::json;

use crate::harness::{ControlPlane, Run, Usher, cluster_policy, eventually, merged, pod};

#[test]
fn the_first_pod_gets_the_annotation_and_later_ones_need_no_look_up() {
    let plane = ControlPlane::builder().api_only().start();
    let api = &plane.api;
    api.create_namespace("shop", &[]);
    let annotate = |annotations| {
        api.patch("/api/v1/namespaces/shop", &json!({"metadata": {"annotations": annotations}}))
    };
    annotate(json!({"pool": "red", "disk": "ssd"}));
    let usher = Usher::install(&plane, &[]);
    let look_ups = || {
        let metrics = usher.replicas.iter().map(|replica| replica.metrics());
        let counts = |all: String| {
            all.lines().find(|it| it.starts_with("usher_lookups_total")).map(str::to_owned)
        };
        metrics.map(counts).map(Option::unwrap).collect::<Vec<_>>()
    };
    let selected = |key: &str| {
        api.dry_run(&pod("shop", "web", json!({}))).ok()["spec"]["nodeSelector"][key].take()
    };

    for (kind, key, value) in
        [("ClusterUsherPolicy", "pool", "red"), ("UsherPolicy", "disk", "ssd")]
    {
        let inject = json!({"nodeSelector": {key: format!("$(namespace.annotations.{key})")}});
        let policy = cluster_policy(key, json!({"match": {"allPods": true}, "inject": inject}));
        let namespace = (kind == "UsherPolicy").then_some("shop");
        api.create(&merged(policy, json!({"kind": kind, "metadata": {"namespace": namespace}})));
        let name = format!("{kind}/{key}");
        plane.kubectl(&["wait", "-n", "shop", "--for", "condition=Active", &name]).ok();
        usher.sync();
        assert_eq!(selected(key), value);
        eventually("the annotation is kept", || {
            let before = look_ups();
            selected(key) == value && look_ups() == before
        });
    }
    annotate(json!({"pool": "blue", "disk": null}));
    // A pod is refused if the change arrives between its two calls.
    eventually("the change is seen", || {
        api.dry_run(&pod("shop", "web", json!({}))).body["spec"]["nodeSelector"]
            == json!({"pool": "blue"})
    });
}
