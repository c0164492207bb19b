//! `usher plan` on a cluster with an autoscaler.

use serde_json::{Value, json};

use crate::plan_findings::about_itself;
use crate::world::{World, assert_has, merged, named, parsed, pin};

/// A NodePool whose nodes have the label `pool`.
fn node_pool(name: &str, pool: &str, spec: Value) -> Value {
    let spec = merged(json!({"template": {"metadata": {"labels": {"pool": pool}}}}), spec);
    json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec})
}

fn limited(name: &str, limits: Value) -> Value {
    merged(
        node_pool(name, "c", json!({"limits": limits})),
        json!({"status": {"resources": {"cpu": "4"}}}),
    )
}

fn web(pods: usize, spec: Value) -> World {
    World::new().workload("Deployment", "web", spec, &vec!["a1"; pods])
}

#[test]
fn a_pool_that_is_scaled_to_zero_takes_the_pods() {
    let world = (web(3, json!({})).with(limited("arm", json!({"cpu": "10"}))))
        .workload("CronJob", "idle", json!({}), &[])
        .workload("DaemonSet", "agent", json!({}), &["a1", "a2"]);
    let run = world.plan(&[pin("c")], "json");
    let plan = parsed(&run);
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    for name in ["web", "idle", "agent"] {
        assert_has(
            named(&plan["workloads"], name),
            json!({"outcome": "Changed", "nodePools": ["arm"], "pending": 0}),
        );
    }
    assert_has(&plan["summary"], json!({"podsMoving": 3, "podsPending": 0}));
    assert_eq!(
        named(&plan["workloads"], "web")["moves"],
        json!([{"from": "pool=a", "to": "arm", "pods": 3}])
    );
    let growth = &named(&plan["pools"], "arm")["growth"];
    assert_has(named(&growth["resources"], "cpu"), json!({"adds": 3, "used": 4, "limit": 10}));
    for format in ["table", "markdown", "html"] {
        assert!(world.plan(&[pin("c")], format).stdout.contains("4 of 10 used"));
    }
    // A NodePool that comes with the policy counts as well.
    assert_eq!(
        web(3, json!({})).plan(&[pin("c"), node_pool("arm", "c", json!({}))], "json").code,
        0
    );
}

#[test]
fn todays_nodes_are_filled_before_new_ones_are_counted() {
    let labels = json!({"metadata": {"labels": {"karpenter.sh/nodepool": "big"}}});
    let world = web(11, json!({})).patch("b", labels).with(node_pool("big", "b", json!({})));
    let plan = parsed(&world.plan(&[pin("b")], "json"));
    assert_eq!(plan["workloads"][0]["moves"], json!([{"from": "pool=a", "to": "big", "pods": 11}]));
    let big = named(&plan["pools"], "big");
    assert_has(named(&big["resources"], "cpu"), json!({"arriving": 8, "room": 8}));
    assert_has(named(&big["growth"]["resources"], "cpu"), json!({"adds": 3, "limit": null}));
}

#[test]
fn pods_beyond_a_limit_go_to_the_next_pool_or_stay_pending() {
    let world = web(5, json!({})).workload("Deployment", "api", json!({}), &["a2"; 4]);
    let world =
        world.with(merged(limited("first", json!({"cpu": "10"})), json!({"spec": {"weight": 9}})));
    let run = world.plan(&[pin("c")], "json");
    let plan = parsed(&run);
    assert_eq!((&plan["summary"]["podsPending"], run.code), (&json!(3), 1));
    assert_eq!(named(&plan["pools"], "first")["growth"]["resources"][0]["adds"], 9);
    assert_eq!(
        plan["findings"][0]["cause"],
        "NodePool first would reach its limit on CPU, which leaves no node for 3 pods that request 3 CPU"
    );

    let run = world.with(node_pool("second", "c", json!({}))).plan(&[pin("c")], "json");
    let pods = ["first", "second"]
        .map(|name| named(&parsed(&run)["pools"], name)["growth"]["pods"].clone());
    assert_eq!((pods, run.code), ([json!(6), json!(3)], 0));
}

#[test]
fn a_workload_that_no_pool_takes_is_told_why() {
    let tainted =
        json!({"template": {"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}});
    for (pool, said) in [
        (
            node_pool("near", "c", tainted),
            "near: the pod does not tolerate the NodePool's taint gpu",
        ),
        (limited("near", json!({"cpu": "4"})), "near: the NodePool is limited to 4 CPU"),
    ] {
        let run = web(1, json!({}))
            .with(pool)
            .with(node_pool("other", "d", json!({})))
            .plan(&[pin("c")], "json");
        let web = &parsed(&run)["workloads"][0];
        assert_has(web, json!({"outcome": "FitsNowhere", "nodePools": [], "pending": 1}));
        assert!(web["reason"].as_str().unwrap().contains(said) && run.code == 1, "{web}");
    }
}

#[test]
fn replicas_that_keep_apart_need_a_node_or_a_zone_each() {
    let zone = "topology.kubernetes.io/zone";
    let zones = json!({"template": {"spec": {"requirements": [{"key": zone, "operator": "In", "values": ["x", "y"]}]}}});
    for (key, pool, pending) in [
        ("kubernetes.io/hostname", node_pool("new", "c", json!({})), 0),
        ("kubernetes.io/hostname", node_pool("new", "c", json!({"limits": {"nodes": "2"}})), 1),
        (zone, node_pool("new", "c", zones), 1),
    ] {
        let world = web(3, about_itself("podAntiAffinity", json!({"topologyKey": key}))).with(pool);
        let plan = parsed(&world.plan(&[pin("c")], "json"));
        assert_has(&plan["workloads"][0], json!({"outcome": "Changed", "pending": pending}));
    }
}

#[test]
fn a_new_node_takes_a_surge_pod_and_a_pod_that_must_follow() {
    let world = World::new().workload(
        "Deployment",
        "web",
        about_itself("podAntiAffinity", json!({})),
        &["b1", "b2"],
    );
    assert_eq!(world.plan(&[pin("b")], "json").code, 1);
    assert_eq!(world.with(node_pool("new", "b", json!({}))).plan(&[pin("b")], "json").code, 0);

    let world = web(1, json!({})).workload(
        "Deployment",
        "cache",
        about_itself("podAffinity", json!({})),
        &["a1"],
    );
    let only_web = merged(pin("c"), json!({"spec": {"match": {"workloadNames": ["web"]}}}));
    let world =
        world.with(node_pool("new", "c", json!({}))).with(node_pool("other", "d", json!({})));
    let plan = parsed(&world.plan(&[only_web], "json"));
    assert_has(
        named(&plan["workloads"], "cache"),
        json!({"outcome": "Changed", "nodePools": ["new"], "pending": 0}),
    );
}

#[test]
fn cluster_autoscaler_is_mentioned_only_where_a_node_is_lacking() {
    let metadata = json!({"name": "cluster-autoscaler-status", "namespace": "kube-system"});
    let world = web(1, json!({}))
        .with(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
    let run = world.plan(&[pin("c")], "json");
    assert!(
        run.code == 1 && run.stderr.contains("Cluster Autoscaler runs in this cluster"),
        "{run:?}"
    );
    assert_eq!(world.plan(&[pin("b")], "json").stderr, "");
}

#[test]
fn a_policy_that_karpenter_cannot_follow_is_named_while_there_is_still_room() {
    let by_host = json!({"spec": {"inject": {"nodeSelector": {"kubernetes.io/hostname": "b1"}}}});
    let run = web(1, json!({}))
        .with(node_pool("new", "b", json!({})))
        .plan(&[merged(pin("b"), by_host)], "json");
    assert!(run.code == 0 && run.stderr.contains("Karpenter ignores such pods"), "{run:?}");
}
