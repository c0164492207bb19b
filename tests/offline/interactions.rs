//! `plan` and `test` follow the scheduler where pods affect each other, or name their node.

use serde_json::{Value, json};

use crate::support::{run, usher};
use crate::world::{World, merged, named, parsed, pin, pinned, policy};

const HOST: &str = "kubernetes.io/hostname";

fn about(app: &str) -> Value {
    json!({"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": app}}})
}

fn rule(kind: &str, app: &str) -> Value {
    json!({"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [about(app)]}}})
}

/// The pods of each of these workloads that would find no node, and the exit status.
fn pending<const N: usize>(world: &World, policy: Value, names: [&str; N]) -> ([u64; N], i32) {
    let run = world.plan(&[policy], "json");
    let plan = parsed(&run);
    (names.map(|name| named(&plan["workloads"], name)["pending"].as_u64().unwrap()), run.code)
}

#[test]
fn moved_workloads_keep_each_other_off_their_new_nodes() {
    let port = json!({"containers": [{"ports": [{"containerPort": 53, "hostPort": 53}]}]});
    for (first, second) in [
        (port.clone(), port),
        (rule("podAntiAffinity", "two"), json!({})),
        (json!({}), rule("podAntiAffinity", "one")),
    ] {
        let world = (World::new().patch("b2", json!({"spec": {"unschedulable": true}})))
            .workload("Deployment", "one", first, &["a1"])
            .workload("Deployment", "two", second, &["a2"]);
        assert_eq!(pending(&world, pin("b"), ["one", "two"]), ([0, 1], 1));
    }
}

#[test]
fn workloads_that_need_each_other_move_together_in_any_order() {
    let world = (World::new())
        .workload("Deployment", "api", rule("podAffinity", "store"), &["a1"])
        .workload("Deployment", "front", rule("podAffinity", "api"), &["a1"])
        .workload("Deployment", "store", json!({}), &["a1"]);
    assert_eq!(pending(&world, pin("b"), ["api", "front", "store"]), ([0, 0, 0], 0));
}

#[test]
fn an_unchanged_workload_is_stranded_when_the_pod_that_it_needs_leaves() {
    let moves =
        policy("pin", json!({"match": {"workloadNames": ["store"]}, "inject": pinned("b")}));
    let tolerant =
        merged(rule("podAffinity", "store"), json!({"tolerations": [{"operator": "Exists"}]}));
    let world = (World::new())
        .workload("Deployment", "api", rule("podAffinity", "store"), &["a1"])
        .workload("Deployment", "follower", tolerant, &["a1"])
        .workload("Deployment", "orphan", rule("podAffinity", "gone"), &["a2"])
        .workload("Deployment", "store", json!({}), &["a1"]);
    assert_eq!(pending(&world, moves, ["api", "follower", "orphan"]), ([1, 0, 0], 1));
}

#[test]
fn workloads_that_need_each_other_both_ways_can_stay_but_not_move() {
    let world = (World::new())
        .workload("Deployment", "left", rule("podAffinity", "right"), &["a1"])
        .workload("Deployment", "right", rule("podAffinity", "left"), &["a1"]);
    let harmless = json!({"match": {"allPods": true}, "inject": {"tolerations": [{"key": "x"}]}});
    assert_eq!(pending(&world, policy("harmless", harmless), ["left", "right"]), ([0, 0], 0));
    assert_eq!(pending(&world, pin("b"), ["left", "right"]), ([1, 1], 1));
}

#[test]
fn a_spread_constraint_counts_the_moved_pods_of_other_workloads() {
    // The nodes that the pods leave still count as domains, so each new node takes one pod.
    let spread = json!({"topologyKey": HOST, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule",
        "nodeAffinityPolicy": "Ignore", "labelSelector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]}});
    let spec = json!({"topologySpreadConstraints": [spread]});
    let world = (World::new()).workload("Deployment", "one", spec.clone(), &["a1", "a2"]).workload(
        "Deployment",
        "two",
        spec,
        &["a1"],
    );
    assert_eq!(pending(&world, pin("b"), ["one", "two"]), ([0, 1], 1));
}

#[test]
fn a_test_case_that_names_its_node_fits_only_there() {
    for (node, fits, code) in [
        ("busy", "[busy]", 0),
        ("busy", "[plain]", 1),
        ("plain", "[plain]", 0),
        ("draining", "[]", 0),
    ] {
        let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
        let suite = format!(
            "apiVersion: placement.usher/v1alpha1\nkind: UsherTest\n\
             nodes: [{{name: plain}}, {{name: busy, taints: ['x:NoSchedule']}}, {{name: draining, taints: ['x:NoExecute']}}]\n\
             cases: [{{name: pinned, podSpec: {{nodeName: {node}}}, expect: {{nodes: {fits}}}}}]\n"
        );
        std::fs::write(&file, suite).unwrap();
        let run = run(usher().arg("test").arg(file.path()));
        assert_eq!(run.code, code, "{node} {fits}: {run:?}");
    }
}

#[test]
fn a_plan_says_why_a_workload_follows_another_and_that_a_named_node_is_missing() {
    let sends =
        |app: &str| policy(app, json!({"match": {"workloadNames": [app]}, "inject": pinned("b")}));
    let tolerant =
        merged(rule("podAffinity", "cache"), json!({"tolerations": [{"operator": "Exists"}]}));
    let world = (World::new().workload("Deployment", "cache", json!({}), &["a1"]))
        .workload("Deployment", "web", tolerant, &["a1"])
        .workload("Deployment", "lost", json!({"nodeName": "gone"}), &[]);
    let table = world.plan(&[sends("cache"), sends("lost")], "table").stdout;
    let row = table.lines().find(|line| line.contains("Deployment/web")).unwrap();
    let words = Vec::from_iter(row.split_whitespace()).join(" ");
    assert!(words.contains("Changed 1 4 1 to pool=b (tainted) ~ must follow the pods"), "{table}");
    assert!(table.contains("its nodeName is gone, and the cluster has no such node"), "{table}");
}
