//! What `usher move --dry-run` chooses for each kind of workload in a snapshot.

use serde_json::{Value, json};

use crate::drift::{astray, budget, reservation, rolling, with_stale_agent};
use crate::support::{Run, run, usher};
use crate::world::{World, assert_has, merged, named, parsed, pin, pinned, policy};

fn dry_run(world: &World, args: &[&str]) -> Run {
    let mut command = usher();
    command.args(["move", "--dry-run", "--snapshot", "-"]).args(args);
    run(command.write_stdin(world.list().to_string()))
}

fn workloads(world: &World, args: &[&str]) -> Value {
    let run = dry_run(world, &[args, &["-o", "json"]].concat());
    assert_eq!(run.code, 0, "{run:?}");
    parsed(&run)["workloads"].take()
}

/// Each workload's name and action, in order.
fn actions(world: &World, args: &[&str]) -> Vec<String> {
    let said = |one: &Value| ["name", "action"].map(|key| one[key].as_str().unwrap()).join(" ");
    workloads(world, args).as_array().unwrap().iter().map(said).collect()
}

/// Checks the action for the only workload that has drifted, and that both forms give this reason.
#[track_caller]
fn assert_choice(world: &World, action: &str, reason: &str) {
    let all = workloads(world, &[]);
    assert_eq!((all.as_array().unwrap().len(), &all[0]["action"]), (1, &json!(action)), "{all:#}");
    assert!(all[0]["reason"].as_str().unwrap().contains(reason), "{all:#}");
    assert!(dry_run(world, &[]).stdout.contains(reason));
}

fn of_app(name: &str) -> Value {
    json!({"matchLabels": {"app": name}})
}

#[test]
fn a_rolling_deployment_is_restarted_if_its_budget_allows_what_the_rollout_stops() {
    assert_choice(&astray("Deployment", 4, json!({})), "Restart", "no disruption budget covers it");
    let with = |replicas, limits, allowed| {
        astray("Deployment", replicas, rolling("Deployment", limits)).with(budget(
            "x",
            of_app("x"),
            allowed,
        ))
    };
    assert_choice(&with(4, json!({}), 1), "Restart", "budget allows");
    assert_choice(&with(1, json!({}), 0), "Restart", "budget allows");
    let tight = "a restart could stop 2 pods at once and PodDisruptionBudget x allows 1";
    assert_choice(&with(4, json!({"maxUnavailable": 2}), 1), "Evict", tight);
    assert_choice(&with(2, json!({"maxUnavailable": "100%"}), 2), "Evict", "all its pods at once");
    let spent = dry_run(&with(4, json!({}), 0), &[]).stdout;
    assert!(spent.contains("PodDisruptionBudget x allows no disruption now"), "{spent}");
}

#[test]
fn every_other_replicated_workload_has_its_pods_evicted() {
    let owned = json!({"metadata": {"ownerReferences": [{"kind": "App", "name": "x", "controller": true}]}});
    let other_kind = "only Deployments and DaemonSets are restarted";
    for (kind, patch, reason) in [
        ("Deployment", json!({"spec": {"strategy": {"type": "Recreate"}}}), "Recreate"),
        ("Deployment", json!({"spec": {"paused": true}}), "paused"),
        ("Deployment", owned, "its operator might undo a restart"),
        ("StatefulSet", json!({}), other_kind),
        ("StatefulSet", rolling("StatefulSet", json!({"partition": 1})), other_kind),
        ("StatefulSet", json!({"spec": {"updateStrategy": {"type": "OnDelete"}}}), other_kind),
        ("ReplicaSet", json!({}), other_kind),
        ("Database", json!({}), other_kind),
    ] {
        assert_choice(&astray(kind, 2, patch), "Evict", reason);
    }
}

#[test]
fn a_rollout_that_has_no_room_for_its_extra_pod_gives_way_to_evictions() {
    let port = json!({"containers": [{"ports": [{"hostPort": 80}]}], "tolerations": [{"operator": "Exists"}]});
    let world = World::new().with(pin("b")).workload("Deployment", "x", port, &["a1", "b1"]);
    assert_choice(&world, "Evict", "no node takes a new pod while the old ones run");
}

#[test]
fn a_stale_daemon_set_is_restarted_unless_that_would_break_a_budget_or_leave_it_no_node() {
    let world = || with_stale_agent(World::new(), &["a1", "a2", "b1", "b2"]);
    assert_choice(&world(), "Restart", "gives its template today's rules");
    assert_choice(&world().with(budget("agents", of_app("agent"), 3)), "Restart", "template");
    let tight = || world().with(budget("agents", of_app("agent"), 2));
    assert_choice(
        &tight(),
        "LeaveAlone",
        "could stop 3 pods at a time, and PodDisruptionBudget agents allows 2",
    );
    let on_delete = json!({"spec": {"updateStrategy": {"type": "OnDelete"}}});
    assert_choice(&tight().patch("agent", on_delete), "Restart", "template");
    assert_choice(
        &world().daemon_set_placed_by(&reservation()),
        "Evict",
        "its template is already right",
    );
    let nowhere = World::new().with(pin("c")).workload("DaemonSet", "x", json!({}), &["a1"]);
    assert_choice(&nowhere, "LeaveAlone", "no node to run on");
}

#[test]
fn what_would_be_lost_or_would_not_come_back_is_left_alone() {
    let pinned_to =
        |pool, kind, spec| World::new().with(pin(pool)).workload(kind, "x", spec, &["a1"]);
    let mirror = json!({"metadata": {"annotations": {"kubernetes.io/config.mirror": "x"}}});
    let claim =
        json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
    let on_a1 = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["a1"]}]}]});
    let bound = json!({"name": "data", "namespace": "shop", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}});
    let with_local_volume = pinned_to("b", "StatefulSet", claim)
        .with(json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": bound, "spec": {"volumeName": "disk"}}))
        .with(json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": {"nodeAffinity": {"required": on_a1}}}));
    let twice_covered =
        ["one", "two"].into_iter().fold(astray("StatefulSet", 2, json!({})), |world, name| {
            world.with(budget(name, of_app("x"), 1))
        });
    for (world, reason) in [
        (pinned_to("b", "Pod", json!({})), "the pod has no controller"),
        (pinned_to("b", "CronJob", json!({})), "loses its work"),
        (pinned_to("b", "Workflow", json!({"restartPolicy": "Never"})), "run to completion"),
        (pinned_to("b", "Workflow", json!({"restartPolicy": "OnFailure"})), "run to completion"),
        (pinned_to("b", "Node", json!({})).patch("x", mirror), "static pod"),
        (pinned_to("b", "Deployment", json!({"nodeSelector": {"pool": "a"}})), "would be refused"),
        (pinned_to("c", "StatefulSet", json!({})), "would fit nowhere"),
        (with_local_volume, "would fit nowhere"),
        (astray("StatefulSet", 10, json!({})), "2 new pods would find no node"),
        (twice_covered, "more than one PodDisruptionBudget covers it: one and two"),
    ] {
        assert_choice(&world, "LeaveAlone", reason);
    }
}

#[test]
fn a_default_that_selects_by_image_moves_replicas_and_no_daemon_set_or_operators_pod_that_may_be_pinned()
 {
    let spec = json!({"containers": [{"image": "registry.example/app:1"}]});
    let matcher = json!({"allImages": ["registry.example/app:1"]});
    let default =
        policy("arm", json!({"match": matcher, "onConflict": "Skip", "inject": pinned("b")}));
    let kinds = [
        ("Deployment", "web"),
        ("StatefulSet", "queue"),
        ("DaemonSet", "agent"),
        ("Database", "db"),
    ];
    let world = kinds.into_iter().fold(World::new().with(default), |world, (kind, name)| {
        world.workload(kind, name, spec.clone(), &["a1", "a2"])
    });
    let all = workloads(&world, &[]);
    assert_eq!(actions(&world, &[]), ["agent Restart", "queue Evict", "web Restart"]);
    // It gains the toleration, and leaves no node.
    assert_has(named(&all, "agent"), json!({"pods": [], "outage": false}));
}

#[test]
fn a_workload_comes_after_the_one_that_makes_room_for_it_and_stays_if_that_one_is_not_named() {
    let leave = policy(
        "leave",
        json!({"match": {"workloadNames": ["z"]}, "inject": {"nodeSelector": {"pool": "a"}}}),
    );
    let enter = merged(pin("b"), json!({"spec": {"match": {"workloadNames": ["x"]}}}));
    let whole_node = json!({"containers": [{"resources": {"requests": {"cpu": "4"}}}]});
    let tolerant = json!({"containers": [{"resources": {"requests": {"cpu": "2"}}}], "tolerations": [{"operator": "Exists"}]});
    let world = (World::new().with(leave).with(enter))
        .workload("StatefulSet", "x", whole_node, &["a1"])
        .workload("StatefulSet", "z", tolerant, &["b1", "b2"]);
    assert_eq!(actions(&world, &[]), ["z Evict", "x Evict"]);
    assert_eq!(actions(&world, &["sts/x"]), ["x LeaveAlone"]);
    assert_eq!(
        actions(&world, &["statefulset/x", "statefulsets.apps/z", "-n", "shop"]),
        ["z Evict", "x Evict"]
    );
}

#[test]
fn the_list_names_an_outage_and_the_pods_that_lose_empty_dir_data() {
    let scratch = json!({"volumes": [{"name": "scratch", "emptyDir": {}}], "tolerations": [{"operator": "Exists"}]});
    let world = (World::new().with(pin("b")))
        .workload("StatefulSet", "alone", json!({}), &["a1"])
        .workload("StatefulSet", "cache", scratch.clone(), &["a1", "b1"])
        .workload("Deployment", "web", scratch, &["a1", "b1"]);
    let json = parsed(&dry_run(&world, &["-o", "json"]));
    assert_has(&json, json!({"context": null, "dryRun": true, "failures": []}));
    assert_eq!(
        json["warnings"],
        json!(["the snapshot has no poddisruptionbudgets, so the list assumes none"])
    );
    assert_eq!(
        json["workloads"][0],
        json!({
            "namespace": "shop", "kind": "StatefulSet", "name": "alone", "action": "Evict", "outcome": "NotStarted",
            "reason": "one pod at a time, because only Deployments and DaemonSets are restarted",
            "pods": ["alone-0"], "emptyDirPods": [], "outage": true, "waitsForBudget": false, "nodePools": [],
        })
    );
    assert_has(&json["workloads"][1], json!({"emptyDirPods": ["cache-0"], "outage": false}));
    // A restart replaces the pods on right nodes too.
    assert_has(
        &json["workloads"][2],
        json!({"pods": ["web-0"], "emptyDirPods": ["web-0", "web-1"]}),
    );
    let text = dry_run(&world, &[]).stdout;
    assert_eq!(text.matches("it has a short outage").count(), 1, "{text}");
    assert!(text.contains("the emptyDir data of pods web-0 and web-1 is lost"), "{text}");
}

#[test]
fn names_cannot_steer_the_terminal() {
    let scratch = json!({"volumes": [{"name": "scratch", "emptyDir": {}}]});
    let world = (World::new().with(pin("b")))
        .workload("Data\x1b[2Jbase", "a\x1b[2J\nb", scratch, &["a1"])
        .workload("Pod", "c\x1b[2J", json!({}), &["a1"]);
    for format in ["text", "json"] {
        let run = run(usher()
            .env("CLICOLOR_FORCE", "1")
            .args(["move", "--dry-run", "--snapshot", "-", "-o", format])
            .write_stdin(world.list().to_string()));
        assert!(run.stdout.contains("[2J") && !run.stdout.contains("\x1b[2J"), "{run:?}");
    }
}

#[test]
fn bad_input_stops_it_before_any_list() {
    let world = || astray("Deployment", 2, json!({}));
    run(usher().args(["move", "--yes", "--snapshot", "-"])).stopped(2, &["add --dry-run"]);
    dry_run(&world().without("Node"), &[]).stopped(2, &["incomplete", "nodes"]);
    dry_run(&world(), &["deployment/y"]).stopped(2, &["no workload Deployment/y"]);
    let mut twice = world();
    let copies = twice.0.iter().filter(|it| it["kind"] == "Deployment");
    let copies = Vec::from_iter(
        copies.map(|it| merged(it.clone(), json!({"metadata": {"namespace": "lab"}}))),
    );
    twice.0.extend(copies);
    dry_run(&twice, &["deploy/x"])
        .stopped(2, &["namespaces lab and shop each have a Deployment/x"]);
    for (flag, is_valid) in [
        ("--timeout=30s", true),
        ("--timeout=1h30m", true),
        ("--timeout=90", true),
        ("--timeout=0", false),
        ("--timeout=-5s", false),
        ("--timeout=soon", false),
        ("--parallel=0", false),
    ] {
        assert_eq!(dry_run(&world(), &[flag]).code, if is_valid { 0 } else { 2 }, "{flag}");
    }
}
