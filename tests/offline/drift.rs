//! `usher drift` on snapshots.

use serde_json::{Value, json};

use crate::support::{ROOT, Run, run};
use crate::world::{World, assert_has, merged, parsed, pin, pinned, policy};

pub fn reservation() -> Value {
    policy(
        "keep",
        json!({"match": {"namespaces": ["vip"]}, "reserve": {"label": "pool=b", "taint": "pool=b:NoSchedule"}}),
    )
}

/// A PodDisruptionBudget in `shop`, which allows this many disruptions now.
pub fn budget(name: &str, selector: Value, allowed: usize) -> Value {
    json!({
        "apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": "shop", "generation": 2},
        "spec": {"selector": selector},
        "status": {"observedGeneration": 2, "disruptionsAllowed": allowed},
    })
}

/// Has a budget that covers no pod, which shows that the snapshot was taken with budgets.
fn with_budgets_read() -> World {
    World::new().with(budget("idle", Value::Null, 0))
}

/// The script's lines that are not comments, after `set -e`, for the context `lab`.
#[track_caller]
fn live_lines(world: &World) -> Vec<String> {
    let run = world.drift(&["-o", "script", "--context", "lab"]);
    let mut lines = run.stdout.lines().filter(|line| !line.starts_with('#'));
    assert_eq!(lines.next(), Some("set -e"), "{run:?}");
    lines.map(str::to_owned).collect()
}

#[track_caller]
fn assert_restarts(world: &World, objects: &[&str]) {
    let lines = objects.iter().flat_map(|object| {
        ["restart", "status"]
            .map(|verb| format!("kubectl --context lab -n shop rollout {verb} {object}"))
    });
    assert_eq!(live_lines(world), Vec::from_iter(lines));
}

/// Checks that no form of the output has a live line, and that the reason says this.
#[track_caller]
fn assert_held_back(world: &World, reason: &str) {
    assert_restarts(world, &[]);
    let text = world.drift(&[]).stdout;
    assert!(text.lines().all(|line| !line.contains("kubectl") || line.starts_with("# ")), "{text}");
    let drift = parsed(&world.drift(&["-o", "json"]));
    let workloads = drift["workloads"].as_array().unwrap();
    assert!(!workloads.is_empty(), "{drift:#}");
    for workload in workloads {
        assert_eq!(workload["commands"], json!([]));
        assert!(workload["danger"].as_str().unwrap().contains(reason), "{workload:#}");
    }
}

#[track_caller]
fn assert_no_drift(world: &World) {
    let run = world.drift(&["-o", "script"]);
    assert_eq!((run.stdout.as_str(), run.code), ("", 0), "{run:?}");
}

/// The workload `x`, with pods on the nodes of pool `a` that a policy wants in pool `b`.
pub fn astray(kind: &str, replicas: usize, patch: Value) -> World {
    let nodes: Vec<_> = ["a1", "a2"].into_iter().cycle().take(replicas).collect();
    let mut world = with_budgets_read().with(pin("b")).workload(kind, "x", json!({}), &nodes);
    let object = world.0.iter_mut().filter(|object| object["metadata"]["name"] == "x");
    object.for_each(|object| json_patch::merge(object, &patch));
    world
}

/// The `spec` of a workload with these limits on its rolling update.
pub fn rolling(kind: &str, limits: Value) -> Value {
    let field = if kind == "Deployment" { "strategy" } else { "updateStrategy" };
    json!({"spec": {field: {"type": "RollingUpdate", "rollingUpdate": limits}}})
}

/// The DaemonSet `agent`, on these nodes, which a reservation of pool `b` has made stale.
pub fn with_stale_agent(world: World, nodes: &[&str]) -> World {
    let anywhere = json!({"tolerations": [{"operator": "Exists"}]});
    world.with(reservation()).workload("DaemonSet", "agent", anywhere, nodes)
}

#[test]
fn an_outsider_on_a_reserved_node_is_found() {
    let world =
        World::new().with(reservation()).workload("Deployment", "web", json!({}), &["a1", "b1"]);
    let reason = "policy keep reserves the nodes labelled pool=b for other pods";
    assert_eq!(
        parsed(&world.drift(&["-o", "json"]))["pods"],
        json!([{"namespace": "shop", "name": "web-1", "node": "b1", "problem": "Reserved", "reason": reason}])
    );
    assert_restarts(&world, &["deployment/web"]);
}

#[test]
fn finished_departing_and_static_pods_do_not_count() {
    let mirror = json!({"annotations": {"kubernetes.io/config.mirror": "x"}});
    let world = (World::new().with(reservation()))
        .workload("Deployment", "web", json!({}), &["b1"; 3])
        .workload("Node", "static", json!({}), &["b1"])
        .patch("web-0", json!({"status": {"phase": "Succeeded"}}))
        .patch("web-1", json!({"status": {"phase": "Failed"}}))
        .patch("web-2", json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}))
        .patch("static-0", json!({"metadata": mirror}));
    assert_no_drift(&world);
}

#[test]
fn a_pod_is_off_its_pool_under_each_way_of_settling_conflicts() {
    for on_conflict in ["Deny", "Override", "Skip"] {
        let pin = merged(pin("a"), json!({"spec": {"onConflict": on_conflict}}));
        // It was placed when the policy still said `b`.
        let world = World::new()
            .with(pin)
            .workload("Deployment", "web", json!({}), &["b1"])
            .placed("web", "b");
        let found = json!({"problem": "OffPool", "reason": "policy pin needs a node with pool=a"});
        assert_has(&parsed(&world.drift(&["-o", "json"]))["pods"][0], found);
    }
}

#[test]
fn a_pod_that_is_where_it_belongs_is_left_alone() {
    let web = |spec, node| World::new().workload("Deployment", "web", spec, &[node]);
    let default = merged(pin("b"), json!({"spec": {"onConflict": "Skip"}}));
    assert_no_drift(&web(json!({}), "a1").with(pin("a")));
    assert_no_drift(&web(json!({}), "b1").placed("web", "b").with(pin("b")));
    assert_no_drift(
        &web(json!({}), "a1").with(merged(pin("b"), json!({"spec": {"mode": "Audit"}}))),
    );
    assert_no_drift(&web(pinned("a"), "a1").with(default));
}

#[test]
fn a_default_does_not_count_against_a_pod_that_may_have_named_its_node() {
    let default = || World::new().with(merged(pin("b"), json!({"spec": {"onConflict": "Skip"}})));
    assert_no_drift(&default().workload("Backup", "x", json!({}), &["a1"]));
    assert_no_drift(&default().workload("Pod", "x", json!({}), &["a1"]));
    assert_no_drift(&default().workload("Deployment", "x", json!({"nodeName": "a1"}), &["a1"]));
    let by_name =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a1"]}]});
    let required =
        json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [by_name]}});
    for pin in [
        json!({"affinity": {"nodeAffinity": required}}),
        json!({"nodeSelector": {"kubernetes.io/hostname": "a1"}}),
    ] {
        assert_no_drift(&default().workload("Deployment", "x", pin, &["a1"]));
    }
    let unpinned = default().workload("Deployment", "x", json!({}), &["a1"]);
    assert_restarts(&unpinned, &["deployment/x"]);
    assert_held_back(&unpinned.without("Deployment"), "usher read only its pods");
}

#[test]
fn a_deleted_policy_leaves_its_pods_and_daemon_sets_behind() {
    let world = (World::new().workload("Deployment", "web", json!({}), &["b1"]).placed("web", "b"))
        .workload("DaemonSet", "agent", json!({}), &[])
        .daemon_set_placed_by(&pin("b"));
    let drift = parsed(&world.drift(&["-o", "json"]));
    assert_has(&drift["pods"][0], json!({"name": "web-0", "problem": "NoLongerTolerated"}));
    let stale = "its template still has toleration pool=b:NoSchedule, nodeSelector pool=b";
    assert_eq!(drift["workloads"][0]["stale"], stale);
    assert_restarts(&world, &["daemonset/agent", "deployment/web"]);
    assert_no_drift(&world.with(pin("b")));
}

#[test]
fn nothing_but_a_rolling_restart_is_a_live_line() {
    let owner = json!([{"apiVersion": "db.example/v1", "kind": "Database", "name": "orders", "controller": true}]);
    for (kind, patch, reason) in [
        ("Pod", json!({}), "nothing would create it again"),
        ("CronJob", json!({}), "loses its work"),
        ("Job", json!({}), "loses its work"),
        ("Database", json!({}), "an operator manages its pods"),
        ("ReplicaSet", json!({}), "it has no rolling restart"),
        (
            "StatefulSet",
            json!({"metadata": {"ownerReferences": owner}}),
            "belongs to Database/orders",
        ),
        ("Deployment", json!({"spec": {"strategy": {"type": "Recreate"}}}), "Recreate"),
        ("Deployment", json!({"spec": {"paused": true}}), "it is paused"),
        (
            "StatefulSet",
            json!({"spec": {"updateStrategy": {"type": "OnDelete"}}}),
            "its strategy is OnDelete",
        ),
        ("StatefulSet", rolling("StatefulSet", json!({"partition": 2})), "partition is 2"),
    ] {
        assert_held_back(&astray(kind, 3, patch), reason);
    }
    for kind in ["Deployment", "StatefulSet"] {
        assert_restarts(&astray(kind, 3, json!({})), &[&format!("{}/x", kind.to_lowercase())]);
        assert_held_back(&astray(kind, 3, json!({})).without(kind), "usher read only its pods");
    }
}

#[test]
fn a_comment_gives_its_reason_and_deletes_one_pod_a_line() {
    let run = astray("Database", 2, json!({})).drift(&["-o", "script", "--context", "lab"]);
    let delete = "# kubectl --context lab -n shop delete --wait=false --ignore-not-found";
    let reason = "an operator manages its pods, and usher cannot tell how to replace them safely";
    assert_eq!(
        run.stdout,
        format!(
            "set -e\n# Database/x in shop is left alone: {reason}.\n{delete} pod/x-0\n{delete} pod/x-1\n"
        )
    );
}

#[test]
fn a_restart_that_could_stop_every_ready_pod_is_held_back() {
    for (kind, replicas, limits, is_safe) in [
        ("Deployment", 1, json!({}), true),
        ("Deployment", 1, json!({"maxUnavailable": 1}), false),
        ("Deployment", 1, json!({"maxUnavailable": "50%", "maxSurge": 0}), false),
        ("Deployment", 3, json!({"maxUnavailable": "99%"}), true),
        ("Deployment", 3, json!({"maxUnavailable": "100%"}), false),
        ("Deployment", 3, json!({"maxUnavailable": 5}), false),
        ("StatefulSet", 1, json!({}), false),
        ("StatefulSet", 2, json!({}), true),
        ("StatefulSet", 3, json!({"maxUnavailable": 3}), false),
    ] {
        let world = astray(kind, replicas, rolling(kind, limits));
        match is_safe {
            true => assert_restarts(&world, &[&format!("{}/x", kind.to_lowercase())]),
            false => assert_held_back(&world, "no ready pod"),
        }
    }
    let limping = json!({"status": {"observedGeneration": 1, "readyReplicas": 1}});
    assert_held_back(&astray("StatefulSet", 3, limping), "no ready pod");
}

#[test]
fn a_daemon_set_is_not_restarted_if_all_its_pods_could_stop() {
    let agent = || with_stale_agent(with_budgets_read(), &["a1", "a2", "b1"]);
    assert_restarts(&agent(), &["daemonset/agent"]);
    let at_once = rolling("DaemonSet", json!({"maxUnavailable": "100%"}));
    assert_held_back(&agent().patch("agent", at_once), "no ready pod");
    let on_delete = json!({"spec": {"updateStrategy": {"type": "OnDelete"}}});
    assert_held_back(&agent().patch("agent", on_delete), "its strategy is OnDelete");
    // The policy's pool has no nodes, so the restart would remove every pod.
    let lost =
        with_budgets_read().with(pin("c")).workload("DaemonSet", "x", json!({}), &["a1", "a2"]);
    assert_held_back(&lost, "no ready pod");
}

#[test]
fn a_restart_must_fit_in_every_budget_that_covers_its_pods() {
    let app = |name| json!({"matchLabels": {"app": name}});
    // A quarter of eight replicas is two.
    let eight = || astray("Deployment", 8, json!({}));
    assert_restarts(&eight().with(budget("own", app("x"), 2)), &["deployment/x"]);
    assert_restarts(&eight().with(budget("other", app("y"), 0)), &["deployment/x"]);
    let reason = "could stop 2 pods at a time, and PodDisruptionBudget tight allows";
    assert_held_back(&eight().with(budget("tight", app("x"), 1)), reason);
    assert_held_back(
        &eight().with(budget("own", app("x"), 2)).with(budget("tight", json!({}), 1)),
        reason,
    );
    let edited = merged(budget("tight", app("x"), 5), json!({"metadata": {"generation": 3}}));
    assert_held_back(&eight().with(edited), reason);

    let none_may_stop = budget("tight", app("x"), 0);
    assert_restarts(
        &astray("Deployment", 3, json!({})).with(none_may_stop.clone()),
        &["deployment/x"],
    );
    assert_held_back(&astray("StatefulSet", 3, json!({})).with(none_may_stop), "tight allows 0");
}

#[test]
fn workloads_share_a_budget_in_turn_and_pods_that_leave_use_it_up() {
    let world = with_stale_agent(World::new(), &["a1", "a2", "b1", "b2"]);
    let world = world.workload("StatefulSet", "db", json!({}), &["a1", "b1"]);
    let world = world.with(budget("all", json!({}), 3));
    assert_restarts(&world, &["daemonset/agent", "statefulset/db"]);
    let world = world.workload("StatefulSet", "queue", json!({}), &["a2", "a2", "b2"]);
    let world = world.patch("queue", rolling("StatefulSet", json!({"maxUnavailable": 2})));
    assert_restarts(&world, &["daemonset/agent", "statefulset/db"]);
    assert!(
        world.drift(&[]).stdout.contains("2 pods at a time, and PodDisruptionBudget all allows 1")
    );
}

#[test]
fn without_budgets_only_a_restart_that_stops_no_pod_early_is_live() {
    let old = |kind, replicas| astray(kind, replicas, json!({})).without("PodDisruptionBudget");
    assert_restarts(&old("Deployment", 3), &["deployment/x"]);
    assert_eq!(old("Deployment", 3).drift(&[]).stderr, "");
    assert_held_back(&old("Deployment", 4), "the snapshot has no poddisruptionbudgets");
    assert_held_back(&old("StatefulSet", 3), "the snapshot has no poddisruptionbudgets");
}

#[test]
fn a_restart_whose_new_pods_would_not_run_is_held_back() {
    let world =
        |spec, pool| World::new().with(pin(pool)).workload("Deployment", "x", spec, &["a1"]);
    assert_held_back(&world(pinned("a"), "b"), "its new pods would be refused: policy pin needs");
    assert_held_back(&world(json!({}), "c"), "its new pods would fit nowhere: no node has pool=c");
    assert_held_back(&astray("Deployment", 9, json!({})), "1 new pod would find no node");
}

fn sends(app: &str, pool: &str) -> Value {
    policy(app, json!({"match": {"workloadNames": [app]}, "inject": pinned(pool)}))
}

/// A pod spec that needs a pod of this workload on the same node.
fn beside(app: &str) -> Value {
    let term = json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": "kubernetes.io/hostname"});
    json!({"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

#[test]
fn a_workload_is_restarted_after_the_pods_that_it_needs() {
    let world = || with_budgets_read().with(pin("b"));
    let chain = (world().workload("Deployment", "a", beside("b"), &["a1"])).workload(
        "Deployment",
        "b",
        beside("c"),
        &["a1"],
    );
    let whole = World(chain.0.clone()).workload("Deployment", "c", json!({}), &["a1"]);
    assert_restarts(&whole, &["deployment/c", "deployment/b", "deployment/a"]);
    let listed = parsed(&whole.drift(&["-o", "json"]));
    assert_eq!([0, 1, 2].map(|at| &listed["workloads"][at]["name"]), ["c", "b", "a"]);
    assert_restarts(&chain.workload("Database", "c", json!({}), &["a1"]), &[]);

    let each_other = (world().workload("Deployment", "a", beside("b"), &["a1"])).workload(
        "Deployment",
        "b",
        beside("a"),
        &["a1"],
    );
    assert_held_back(&each_other, "would fit nowhere");
    assert_held_back(
        &world().workload("Deployment", "a", beside("a"), &["a1"; 2]),
        "would fit nowhere",
    );
}

#[test]
fn a_restart_has_only_the_room_that_earlier_restarts_leave() {
    let world = |down: &[&str], up: &[&str]| {
        (with_budgets_read().with(sends("up", "b")).with(sends("down", "a")))
            .workload("Deployment", "down", json!({}), down)
            .workload("Deployment", "up", json!({}), up)
    };
    let (full_a, full_b) = ([["a1"; 4], ["a2"; 4]].concat(), [["b1"; 4], ["b2"; 4]].concat());
    assert_held_back(&world(&full_b, &full_a), "would fit nowhere");
    assert_restarts(&world(&full_b[..2], &full_a[..6]), &["deployment/down", "deployment/up"]);
    assert_restarts(&world(&full_b[..3], &full_a[..6]), &[]);
    // Two of the three pods of `down` fit at first, and that attempt must leave nothing behind.
    let crowded = world(&full_b[..3], &full_a[..5]).workload("Pod", "other", json!({}), &["a2"]);
    assert_restarts(&crowded, &["deployment/up", "deployment/down"]);
}

#[test]
fn a_restart_does_not_count_on_room_that_a_held_back_workload_has() {
    let world = (with_budgets_read().with(sends("up", "b")).with(sends("down", "a")))
        .workload("Deployment", "up", json!({}), &["a1"])
        .workload("Database", "down", json!({}), &[["b1"; 4], ["b2"; 4]].concat());
    assert_restarts(&world, &[]);
}

/// Runs the script with a function in place of kubectl, which prints its arguments and fails at
/// `rollout status`.
fn run_script(script: &str, context: Option<&str>) -> Run {
    let kubectl =
        r#"kubectl() { printf '[%s]' "$@"; echo; case "$*" in *status*) return 1;; esac; }"#;
    let mut shell = assert_cmd::Command::new("/bin/sh");
    shell.env_clear().envs(context.map(|name| ("USHER_CONTEXT", name)));
    run(shell.write_stdin(format!("{kubectl}\n{script}")))
}

#[test]
fn a_snapshots_script_demands_a_context_and_stops_at_a_failed_rollout() {
    let world = astray("Deployment", 1, json!({})).workload("Deployment", "y", json!({}), &["a1"]);
    for flags in [&["-o", "script"][..], &["-o", "script", "--context", ""]] {
        let script = world.drift(flags).stdout;
        let unset = run_script(&script, None);
        assert!(
            unset.code != 0 && unset.stdout.is_empty() && unset.stderr.contains("USHER_CONTEXT")
        );
        let line = |verb| format!("[--context][my lab][-n][shop][rollout][{verb}][deployment/x]\n");
        let set = run_script(&script, Some("my lab"));
        assert_eq!((set.stdout, set.code), (line("restart") + &line("status"), 1));
    }
    let json = parsed(&world.drift(&["-o", "json"]));
    assert_eq!(run_script(json["workloads"][0]["commands"][0].as_str().unwrap(), None).stdout, "");
}

#[test]
fn names_stay_text_in_the_shell() {
    let name = "a'; echo $(echo b)\necho c";
    let world = World::new().with(pin("b")).workload("Deployment", name, json!({}), &["a1"]);
    let flags = ["-o", "script", "--context", "my lab", "--kubeconfig", "it's"];
    let printed = run_script(&world.drift(&flags).stdout, None).stdout;
    let start =
        format!("[--kubeconfig][{ROOT}/it's][--context][my lab][-n][shop][rollout][restart]");
    assert_eq!(
        printed.lines().next().unwrap(),
        format!(r"{start}[deployment/a'; echo $(echo b)\necho c]")
    );

    let held_back = World::new().with(pin("b")).workload("Database", name, json!({}), &["a1"]);
    let run = run_script(&held_back.drift(&flags).stdout, None);
    assert_eq!((run.stdout.as_str(), run.stderr.as_str(), run.code), ("", "", 0));
}

#[test]
fn a_snapshot_without_nodes_is_not_called_clean() {
    let run = World::new()
        .with(pin("b"))
        .workload("Deployment", "web", json!({}), &["a1"])
        .without("Node")
        .drift(&[]);
    assert!(run.code == 2 && run.stderr.contains("it was made without nodes"), "{run:?}");
    assert_eq!(run.stdout, "This check is incomplete, so more may have drifted than it shows.\n");
}

#[test]
fn a_daemon_sets_pod_that_is_held_off_its_node_gets_a_restart() {
    let name = |operator| json!({"key": "metadata.name", "operator": operator, "values": ["b1"]});
    let terms = json!({"nodeSelectorTerms": [{"matchFields": [name("In"), name("NotIn")]}]});
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
    let world = with_stale_agent(with_budgets_read(), &["a1", "a2", ""]);
    let world = world.patch("agent-2", json!({"spec": {"affinity": affinity}}));
    let found = json!({"name": "agent-2", "node": "b1", "problem": "HeldOff"});
    assert_has(&parsed(&world.drift(&["-o", "json"]))["pods"][0], found);
    assert!(world.drift(&[]).stdout.starts_with("1 of 3 pods is misplaced"));
    assert_restarts(&world, &["daemonset/agent"]);
    // With the reservation gone, the template is right, and the pod still needs replacing.
    assert_restarts(&world.without("ClusterUsherPolicy"), &["daemonset/agent"]);
}

#[test]
fn partly_marked_nodes_are_named() {
    let world =
        (World::new().with(reservation()).workload("Deployment", "web", json!({}), &["a1"]))
            .patch("b1", json!({"spec": {"taints": null}}))
            .patch("b2", json!({"metadata": {"labels": {"pool": null}}}));
    let run = world.drift(&[]);
    for warning in [
        "node b1 has the label of the reservation in policy keep, but not its taint",
        "node b2 has the taint of the reservation in policy keep, but not its label",
    ] {
        assert!(run.stderr.contains(warning) && run.code == 0, "{run:?}");
    }
}

#[test]
fn a_tenant_with_a_system_namespaces_name_is_named_by_plan_and_drift() {
    let pool = "$(namespace.labels.tenant)";
    let tenants = policy(
        "tenants",
        json!({
            "match": {"namespaceSelector": {"matchExpressions": [{"key": "tenant", "operator": "Exists"}]}},
            "reserve": {"label": format!("pool={pool}"), "taint": format!("pool={pool}:NoSchedule")},
        }),
    );
    let metadata = json!({"name": "istio-system", "labels": {"tenant": "b"}});
    let world = World::new().workload("Deployment", "web", json!({}), &["a1"]);
    let world = world.with(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    let plan = world.plan(std::slice::from_ref(&tenants), "table");
    let world = world.with(tenants);
    let warning = "warning: namespace istio-system has the label tenant, which policy tenants uses";
    for run in [plan, world.drift(&[])] {
        assert!(run.stderr.contains(warning), "{run:?}");
    }
    assert!(!world.drift(&["-n", "shop"]).stderr.contains(warning));
}

#[test]
fn an_incomplete_check_restarts_nothing() {
    let world = with_stale_agent(with_budgets_read(), &["a1", "a2", "b1"]).without("Pod");
    assert_held_back(&world, "this check is incomplete");
}

#[test]
fn a_namespace_that_holds_nothing_is_not_called_clean() {
    let world = (World::new().workload("Deployment", "web", json!({}), &["a1"]))
        .with(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "idle"}}));
    let run = world.drift(&["-n", "idle"]);
    assert_eq!(
        (run.stdout.as_str(), run.code),
        ("There is no running pod to check in namespace idle.\n", 0)
    );
    let run = world.without("Namespace").drift(&["-n", "idle"]);
    run.stopped(2, &["there is no pod or workload in namespace idle"]);
}
