//! The previews judge the pod that would really be made, and say when it needs no change to run.

use serde_json::{Value, json};

use crate::support::{run, usher};
use crate::world::{World, assert_has, merged, named, parsed, pin, pinned, policy};

const SELECTOR: &str = "scheduler.alpha.kubernetes.io/node-selector";

fn explain(world: &World, target: &str) -> (i32, Value) {
    let args = ["explain", target, "-n", "shop", "--snapshot", "-", "-o", "json"];
    let run = run(usher().args(args).write_stdin(world.list().to_string()));
    (run.code, parsed(&run))
}

fn object(version: &str, kind: &str, name: &str, rest: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "shop"});
    merged(json!({"apiVersion": version, "kind": kind, "metadata": metadata}), rest)
}

fn requesting(requests: Value) -> Value {
    json!({"containers": [{"name": "main", "image": "app", "resources": {"requests": requests}}]})
}

fn pending(world: World, spec: Value) -> World {
    world.with(object("v1", "Pod", "new", json!({"spec": spec})))
}

fn fitting(report: &Value) -> Vec<&str> {
    let nodes = report["nodes"].as_array().unwrap().iter().filter(|node| node["fits"] == true);
    nodes.map(|node| node["name"].as_str().unwrap()).collect()
}

fn changes(report: &Value) -> Value {
    report["remedies"].as_array().unwrap().iter().map(|one| one["changes"].clone()).collect()
}

/// A NodePool whose nodes would be in this pool, and have its taint.
fn node_pool(pool: &str, spec: Value) -> Value {
    let taints = json!([{"key": "pool", "value": pool, "effect": "NoSchedule"}]);
    let template = json!({"metadata": {"labels": {"pool": pool}}, "spec": {"taints": taints}});
    object(
        "karpenter.sh/v1",
        "NodePool",
        pool,
        json!({"spec": merged(json!({"template": template}), spec)}),
    )
}

#[test]
fn only_a_pod_of_the_current_revision_stands_for_the_next() {
    let world = |hash_of_newest: &str| {
        let owners = json!([{"kind": "Deployment", "name": "web", "controller": true}]);
        let metadata = json!({"ownerReferences": owners, "labels": {"pod-template-hash": hash_of_newest},
            "annotations": {"deployment.kubernetes.io/revision": "10"}});
        let older = json!({"labels": {"pod-template-hash": "h"}, "annotations": {"deployment.kubernetes.io/revision": "9"}});
        (World::new().workload("Deployment", "web", json!({}), &["b1"]))
            .patch("web-", json!({"spec": pinned("b")}))
            .with(object("apps/v1", "ReplicaSet", "web-new", json!({"metadata": metadata})))
            .with(object(
                "apps/v1",
                "ReplicaSet",
                "web-old",
                json!({"metadata": merged(metadata, older)}),
            ))
    };
    assert_eq!(fitting(&explain(&world("h"), "deploy/web").1), ["b1", "b2"]);
    assert_eq!(fitting(&explain(&world("other"), "deploy/web").1), ["a1", "a2"]);
}

#[test]
fn a_namespaces_selector_and_tolerations_count_in_every_preview() {
    let tolerations = r#"[{"key": "pool", "operator": "Exists"}]"#;
    let annotations = json!({SELECTOR: "pool=b", "scheduler.alpha.kubernetes.io/defaultTolerations": tolerations});
    let world = World::new().workload("Deployment", "web", json!({}), &["b1"]);
    let world = world.patch("shop", json!({"metadata": {"annotations": annotations}}));
    let (code, report) = explain(&world, "deploy/web");
    assert_eq!((code, fitting(&report)), (0, vec!["b1", "b2"]));
    assert!(report["notes"].to_string().contains("may be off"), "{report:#}");
    assert!(named(&report["nodes"], "a1")["reasons"].to_string().contains(SELECTOR));

    let plan = world.plan(&[pin("a")], "json");
    assert_eq!((plan.code, &parsed(&plan)["workloads"][0]["outcome"]), (1, &json!("Refused")));
    assert!(plan.stdout.contains(SELECTOR) && plan.stdout.contains("may be off"), "{plan:?}");

    let allowed = r#"[{"operator": "Exists", "effect": "NoExecute"}, {"key": "node.kubernetes.io/memory-pressure", "operator": "Exists"}]"#;
    let annotations = json!({"scheduler.alpha.kubernetes.io/tolerationsWhitelist": allowed});
    let world = World::new().workload("Deployment", "web", json!({}), &["a1"]);
    let world = world.patch("shop", json!({"metadata": {"annotations": annotations}}));
    let plan = world.plan(&[pin("b")], "json");
    assert!(
        plan.code == 1 && plan.stdout.contains("does not allow the toleration pool=b"),
        "{plan:?}"
    );
    let drift = parsed(&world.with(pin("b")).drift(&["-o", "json"]));
    assert_eq!(drift["workloads"][0]["commands"], json!([]));
}

#[test]
fn a_limit_ranges_default_can_make_a_pod_too_large() {
    let limits = json!({"spec": {"limits": [{"type": "Container", "default": {"cpu": "6"}}]}});
    let world = World::new().workload("Deployment", "web", requesting(json!({})), &[]);
    assert_eq!(explain(&world, "deploy/web").0, 0);
    let (code, report) =
        explain(&world.with(object("v1", "LimitRange", "sizes", limits)), "deploy/web");
    assert!(
        code == 1 && report["answer"].to_string().contains("too small for 6 CPU"),
        "{report:#}"
    );
}

#[test]
fn a_workload_that_cannot_create_pods_neither_fits_nor_is_restarted() {
    let condition = json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "exceeded quota: few"});
    let world = World::new().workload("Deployment", "web", json!({}), &["a1"]);
    let world = world.patch("web", json!({"status": {"conditions": [condition]}}));
    let (code, report) = explain(&world, "deploy/web");
    assert_eq!(code, 1);
    assert_has(
        &report,
        json!({"outcome": "Refused", "refusal": "its controller reports: exceeded quota: few"}),
    );
    let drift = parsed(&world.with(pin("b")).drift(&["-o", "json"]));
    assert!(drift["workloads"][0]["danger"].to_string().contains("exceeded quota"), "{drift:#}");
}

#[test]
fn a_device_class_may_supply_an_extended_resource_where_no_device_plugin_does() {
    let world = pending(World::new(), requesting(json!({"example.com/gpu": 2})));
    let world = world.patch("a2", json!({"status": {"allocatable": {"example.com/gpu": "1"}}}));
    assert_eq!(explain(&world, "new").0, 1);
    let class = json!({"spec": {"extendedResourceName": "example.com/gpu"}});
    let (code, report) =
        explain(&world.with(object("resource.k8s.io/v1", "DeviceClass", "gpus", class)), "new");
    assert_eq!((code, fitting(&report)), (0, vec!["a1"]));
    assert!(report["notModelled"].to_string().contains("DeviceClass gpus"), "{report:#}");
}

#[test]
fn a_pod_may_preempt_only_pods_of_lower_priority() {
    let explain = |spec| {
        let world = (World::new().workload("Pod", "low", json!({"priority": -5}), &["a1", "b1"]))
            .workload("Pod", "high", json!({"priority": 10}), &["a2"]);
        let (code, mut report) =
            explain(&pending(world, merged(requesting(json!({"cpu": 4})), spec)), "new");
        (code, report["preemptionNodes"].take())
    };
    assert_eq!(explain(json!({"priority": 10})), (0, json!(["a1"])));
    assert_eq!(explain(json!({"priority": 11})), (0, json!(["a1", "a2"])));
    assert_eq!(explain(json!({"priority": -5})), (1, Value::Null));
    assert_eq!(explain(json!({"priority": 11, "preemptionPolicy": "Never"})), (1, Value::Null));
}

#[test]
fn a_claim_that_waits_for_the_scheduler_never_binds_for_a_pod_that_names_its_node() {
    let class =
        json!({"provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer"});
    let spec = json!({"nodeName": "b1", "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
    let world = (pending(World::new(), spec.clone()).workload("Deployment", "web", spec, &[]))
        .with(object("storage.k8s.io/v1", "StorageClass", "late", class))
        .with(object(
            "v1",
            "PersistentVolumeClaim",
            "data",
            json!({"spec": {"storageClassName": "late"}}),
        ));
    for target in ["new", "deploy/web"] {
        let (code, report) = explain(&world, target);
        assert!(
            code == 1 && report["answer"].to_string().contains("WaitForFirstConsumer"),
            "{report:#}"
        );
        let remedy = json!({"changes": ["remove nodeName, so that the scheduler has claim data bound"], "nodes": ["a1", "a2"]});
        assert_eq!(report["remedies"], json!([remedy]));
    }
}

#[test]
fn no_remedy_parts_a_pod_from_the_pod_that_it_needs() {
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "cache"}}});
    let beside = json!({"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let world = World::new().workload("Pod", "cache", requesting(json!({"cpu": "3900m"})), &["a1"]);
    let report = explain(&pending(world, merged(requesting(json!({"cpu": 2})), beside)), "new").1;
    let expected = json!([
        ["lower the CPU request from 2 to 0.1"],
        ["change the pod affinity over kubernetes.io/hostname from required to preferred"],
    ]);
    assert_eq!(changes(&report), expected);
}

#[test]
fn a_new_node_is_no_remedy_if_its_daemon_sets_would_fill_it() {
    let offers_a_node = |kind| {
        let world = World::new().workload(kind, "agent", json!({}), &["a1", "a2"]);
        changes(&explain(&pending(world, requesting(json!({"cpu": 4}))), "new").1)
            .to_string()
            .contains("add a node like a1")
    };
    assert_eq!(["Deployment", "DaemonSet"].map(offers_a_node), [true, false]);
}

#[test]
fn a_node_pool_that_is_scaled_to_zero_may_launch_a_node() {
    let pools = || World::new().with(node_pool("c", json!({}))).with(node_pool("d", json!({})));
    for world in [pools(), pools().without("Node")] {
        let (code, report) = explain(&pending(world, pinned("c")), "new");
        assert_eq!(
            (code, &report["outcome"], changes(&report)),
            (0, &json!("NeedsNode"), json!([]))
        );
        assert_eq!(
            named(&report["nodePools"], "c"),
            &json!({"name": "c", "mayLaunch": true, "reasons": []})
        );
        assert_eq!(named(&report["nodePools"], "d")["mayLaunch"], false);
    }

    let intolerant = json!({"nodeSelector": {"pool": "c"}});
    let (code, report) = explain(&pending(pools(), intolerant), "new");
    let opening = json!({"changes": ["add a toleration for pool=c:NoSchedule to the pod"], "nodes": [], "nodePool": "c"});
    assert_eq!((code, &report["remedies"][0]), (1, &opening));

    let reserve = json!({"match": {"namespaces": ["vip"]}, "reserve": {"label": "pool=c", "taint": "pool=c:NoSchedule"}});
    let world =
        pending(pools().with(policy("keep", reserve)), json!({"nodeSelector": {"pool": "c"}}));
    assert_eq!(
        changes(&explain(&world, "new").1)[0][0],
        "add the pod to match or reserve.alsoAllow in policy keep"
    );
}

#[test]
fn drift_moves_workloads_to_a_node_pool_as_far_as_its_limits_go() {
    let drift = |pool: Value| {
        let world = (World::new().workload("Deployment", "api", json!({}), &["a1"])).workload(
            "Deployment",
            "web",
            json!({}),
            &["a1", "a2"],
        );
        let found = parsed(&world.with(pin("c")).with(pool).drift(&["-o", "json"]));
        ["api", "web"].map(|name| {
            let one = named(&found["workloads"], name);
            (one["danger"].is_null(), one["nodePools"].clone())
        })
    };
    let (moves, stays) = ((true, json!(["c"])), (false, json!([])));
    assert_eq!(drift(node_pool("c", json!({}))), [moves.clone(), moves.clone()]);
    assert_eq!(drift(node_pool("c", json!({"limits": {"cpu": 2}}))), [moves, stays.clone()]);
    assert_eq!(drift(node_pool("d", json!({}))), [stays.clone(), stays]);
}

#[test]
fn drift_holds_back_a_rollout_whose_extra_pod_would_find_no_node() {
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}});
    let apart = json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let danger = |nodes| {
        let world = World::new().workload("Deployment", "web", apart.clone(), nodes).with(pin("b"));
        parsed(&world.drift(&["-o", "json"]))["workloads"][0]["danger"].take()
    };
    assert!(danger(&["a1", "b1"]).to_string().contains("its rollout could stick"));
    assert_eq!(danger(&["a1", "a2"]), Value::Null);
}
