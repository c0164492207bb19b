//! The script of `usher drift`, run against real controllers while their pods are watched.

use serde_json::{Value, json};

use crate::harness::{
    ControlPlane, Run, USHER, Usher, cluster_policy, eventually, items, merged, node, pod, text,
    workload,
};
use crate::plan::{replicas, usher_json};

#[test]
fn drifts_script_moves_what_is_safe_and_touches_nothing_else() {
    let plane = ControlPlane::start();
    let api = &plane.api;
    let usher = Usher::install(&plane, &[]);
    api.create(&node("b1", &["pool=b"], &[]));
    api.create_namespace("shop", &[]);
    let made = |kind, name, count, spec| {
        let object = replicas(workload(kind, "shop", name, json!({})), count);
        (merged(object, json!({"spec": spec})), count)
    };
    let owner = api.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "db", "namespace": "shop"}}));
    let owners = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "db", "uid": owner["metadata"]["uid"], "controller": true}]);
    let operated = merged(
        pod("shop", "operated", json!({})),
        json!({"metadata": {"ownerReferences": owners}}),
    );
    let objects = [
        made("Deployment", "single", 1, json!({})),
        made("Deployment", "web", 4, json!({})),
        made("StatefulSet", "left", 2, json!({})),
        made("StatefulSet", "right", 2, json!({})),
        (
            workload(
                "DaemonSet",
                "shop",
                "agent",
                json!({"tolerations": [{"operator": "Exists"}]}),
            ),
            1,
        ),
        made("Deployment", "tight", 8, json!({})),
        made("Deployment", "recreated", 2, json!({"strategy": {"type": "Recreate"}})),
        made(
            "Deployment",
            "hasty",
            2,
            json!({"strategy": {"rollingUpdate": {"maxUnavailable": "100%"}}}),
        ),
        made("StatefulSet", "manual", 2, json!({"updateStrategy": {"type": "OnDelete"}})),
        made("StatefulSet", "alone", 1, json!({})),
        (workload("Job", "shop", "batch", json!({})), 1),
        (operated, 1),
        (pod("shop", "bare", json!({})), 1),
    ];
    for (object, _) in objects.iter().filter(|(object, _)| object["kind"] != "Job") {
        api.create(object);
    }
    // The stand-in kubelet completes a Job's pod at once, unless the Job is not its first owner.
    let job = api.create(&merged(
        objects[10].0.clone(),
        json!({"spec": {"managedBy": "example.com/tests"}}),
    ));
    let owners = json!([
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "db", "uid": owner["metadata"]["uid"]},
        {"apiVersion": "batch/v1", "kind": "Job", "name": "batch", "uid": job["metadata"]["uid"], "controller": true},
    ]);
    api.create(&merged(
        pod("shop", "batch", json!({})),
        json!({"metadata": {"ownerReferences": owners}}),
    ));
    for (object, count) in &objects {
        api.nodes_of("shop", text(&object["metadata"]["name"]), *count);
    }
    for name in ["a1", "a2"] {
        api.create(&node(name, &["pool=a"], &[]));
    }
    api.nodes_of("shop", "agent", 3);
    api.budget("shop", &["web"], 3, 4);
    api.budget("shop", &["left", "right"], 3, 4);
    api.budget("shop", &["tight"], 7, 8);
    for object in ["daemonset/agent", "statefulset/left", "statefulset/right"] {
        plane.kubectl(&["-n", "shop", "rollout", "status", object]).ok();
    }
    assert_eq!(usher_json(&plane, &["drift"]).1, 0);

    plane.kubectl(&["taint", "node", "b1", "pool=b:NoSchedule"]).ok();
    let reserve = json!({"label": "pool=b", "taint": "pool=b:NoSchedule"});
    usher.apply([&cluster_policy(
        "keep",
        json!({"match": {"namespaces": ["vip"]}, "reserve": reserve}),
    )]);
    let script =
        String::from_utf8(plane.command(USHER, &["drift", "-o", "script"]).feed("").stdout)
            .unwrap();

    let history = api.history("shop", || {
        // The script must not depend on the kubeconfig of the shell that runs it.
        let other = plane.kubeconfig_for("nobody", &api.with_token("wrong"));
        plane.command("sh", &[]).env("KUBECONFIG", other).ok_with(&script);
    });
    assert_eq!([history.fewest(&["single"]), history.fewest(&["left", "right"])], [1, 3]);
    // Its extra pod may be ready before the first old one stops.
    assert!(history.fewest(&["web"]) >= 3);
    assert!(history.fewest(&["agent"]) >= 1);

    let held_back = ["alone", "bare", "batch", "db", "hasty", "manual", "recreated", "tight"];
    eventually("only the workloads that were held back still drift", || {
        let left = usher_json(&plane, &["drift"]).0["workloads"].take();
        let is_held = |one: &Value| one["commands"] == json!([]);
        let names = items(&left).filter(|one| is_held(one)).map(|one| &one["name"]);
        if names.eq(held_back) && items(&left).all(is_held) { Ok(()) } else { Err(left) }
    });
    for app in history.stopped() {
        assert!(!held_back.contains(&app) && app != "operated", "{app} was stopped by:\n{script}");
    }
}
