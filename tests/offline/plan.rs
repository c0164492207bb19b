//! `usher plan` on snapshots.

use serde_json::{Value, json};

use crate::support::{run, usher};
use crate::world::{
    EXAMPLE, PROPOSAL, World, assert_has, merged, named, parsed, pin, pinned, policy,
};

/// The plan's entry for one workload, and the exit status.
#[track_caller]
fn entry(world: &World, policy: Value, name: &str) -> (Value, i32) {
    let run = world.plan(&[policy], "json");
    (named(&parsed(&run)["workloads"], name).clone(), run.code)
}

#[test]
fn pods_move_and_are_weighed_against_the_room() {
    let world = World::new().workload("Deployment", "web", json!({}), &["a1", "a1", "a2"]);
    let run = world.plan(&[pin("b")], "json");
    let plan = parsed(&run);
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    assert_has(
        &plan["workloads"][0],
        json!({
            "namespace": "shop", "kind": "Deployment", "name": "web", "outcome": "Changed", "policies": ["pin"],
            "added": ["toleration pool=b:NoSchedule", "nodeSelector pool=b"],
            "nodes": {"today": 2, "planned": 2, "gained": 2, "lost": 2},
            "moves": [{"from": "pool=a", "to": "pool=b (tainted)", "pods": 3}],
        }),
    );
    assert_has(named(&plan["pools"][0]["resources"], "cpu"), json!({"arriving": 3, "room": 8}));
    assert_has(named(&plan["pools"][1]["resources"], "cpu"), json!({"leaving": 3, "staying": 0}));
}

#[test]
fn workloads_with_no_pods_count_and_finished_jobs_do_not() {
    let done = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "done", "namespace": "shop"},
        "status": {"conditions": [{"type": "Complete", "status": "True"}]}});
    let huge = json!({"containers": [{"resources": {"limits": {"cpu": "5"}}}]});
    let world = (World::new().with(done))
        .workload("Deployment", "idle", json!({"nodeSelector": {"pool": "a"}}), &[])
        .workload("CronJob", "hourly", json!({}), &["a1"])
        .workload("CronJob", "huge", huge, &[]);
    let run = world.plan(&[pin("b")], "json");
    let plan = parsed(&run);
    let outcomes = plan["workloads"]
        .as_array()
        .unwrap()
        .iter()
        .map(|w| json!([w["kind"], w["name"], w["outcome"], w["pods"]]));
    assert_eq!(
        (outcomes.collect::<Value>(), run.code),
        (
            json!([
                ["Deployment", "idle", "Refused", 0],
                ["CronJob", "huge", "FitsNowhere", 0],
                ["CronJob", "hourly", "Changed", 1]
            ]),
            1
        )
    );
    let reason =
        "its pod is larger than any node that it selects: it needs 5 CPU, and the largest has 4";
    assert_eq!(plan["workloads"][1]["reason"], reason);
}

#[test]
fn a_mistyped_pool_and_a_forgotten_toleration_fit_nowhere() {
    let world = World::new().workload("Deployment", "web", json!({}), &["a1"]);
    let forgetful = merged(pin("b"), json!({"spec": {"inject": {"tolerations": null}}}));
    for (policy, reason) in [
        (pin("c"), "no node has pool=c"),
        (
            forgetful,
            "each of the 2 nodes that it selects is ruled out: the pod does not tolerate the NoSchedule taint with the key pool",
        ),
    ] {
        let (web, code) = entry(&world, policy, "web");
        assert_has(&web, json!({"outcome": "FitsNowhere", "reason": reason, "pending": 1}));
        assert_eq!(code, 1);
    }
}

#[test]
fn workloads_compete_for_room() {
    let world = (World::new()).workload("Deployment", "first", json!({}), &["a1"; 5]).workload(
        "Deployment",
        "second",
        json!({}),
        &["a2"; 5],
    );
    let (second, code) = entry(&world, pin("b"), "second");
    assert_has(&second, json!({"outcome": "Changed", "pending": 2}));
    assert_eq!(code, 1);
}

#[test]
fn two_workloads_can_swap_full_pools() {
    let sends = |app: &str, pool| {
        policy(app, json!({"match": {"workloadNames": [app]}, "inject": pinned(pool)}))
    };
    let world = (World::new())
        .workload("Deployment", "up", json!({}), &[["a1"; 4], ["a2"; 4]].concat())
        .workload("Deployment", "down", json!({}), &[["b1"; 4], ["b2"; 4]].concat());
    let run = world.plan(&[sends("up", "b"), sends("down", "a")], "json");
    assert_has(
        &parsed(&run)["summary"],
        json!({"podsMoving": 16, "podsPending": 0, "fitsNowhere": 0}),
    );
}

#[test]
fn anti_affinity_strands_the_replicas_that_outnumber_the_nodes() {
    let apart = json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname"}]});
    let spec =
        json!({"match": {"allPods": true}, "inject": {"affinity": {"podAntiAffinity": apart}}});
    let world = World::new().workload("Deployment", "web", json!({}), &["a1"; 3]);
    let moves = json!([{"from": "other nodes", "to": null, "pods": 1}, {"from": "other nodes", "to": "other nodes", "pods": 1}]);
    assert_has(
        &entry(&world, policy("apart", spec), "web").0,
        json!({"pending": 1, "moves": moves}),
    );
}

#[test]
fn spread_over_nodes_that_the_pods_cannot_use_caps_them() {
    let world = World::new().workload("Deployment", "web", json!({}), &["a1", "a1", "a2"]);
    for (taints, pending) in [("Ignore", 1), ("Honor", 0)] {
        let spread = json!([{"maxSkew": 1, "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": taints}]);
        let spec =
            json!({"match": {"allPods": true}, "inject": {"topologySpreadConstraints": spread}});
        assert_eq!(entry(&world, policy("spread", spec), "web").0["pending"], pending);
    }
}

#[test]
fn an_audited_policy_is_planned_as_enforced_in_place_of_its_namesake() {
    let audited = merged(pin("b"), json!({"spec": {"mode": "Audit"}}));
    let world = World::new().workload("Deployment", "web", json!({}), &["a1"]);
    let plan = parsed(&world.with(audited.clone()).plan(&[audited], "json"));
    assert_eq!(plan["policies"], json!([{"name": "pin", "replaces": true, "matches": 1}]));
    assert_eq!(plan["workloads"][0]["outcome"], "Changed");
}

#[test]
fn with_no_files_the_installed_audit_and_warn_policies_are_planned() {
    let about = |app: &str, more| {
        let spec = json!({"match": {"workloadNames": [app]}, "inject": pinned("b")});
        policy(app, merged(spec, more))
    };
    let world = ["audited", "staged", "warned"]
        .into_iter()
        .fold(World::new(), |world, app| world.workload("Deployment", app, json!({}), &["a1"]));
    let world = world.with(about("enforced", json!({})));
    world.plan_installed(&[]).stopped(2, &["no installed policy is in Audit or Warn mode"]);

    let world = (world.with(about("audited", json!({"mode": "Audit"}))))
        .with(about("warned", json!({"mode": "Warn"})))
        .with(about("staged", json!({"rollout": [{"namespaces": ["shop"], "mode": "Audit"}]})));
    let plan = parsed(&world.plan_installed(&["-o", "json"]));
    assert_has(&plan["summary"], json!({"changed": 3, "podsMoving": 3}));
    let table = world.plan_installed(&[]).stdout;
    assert!(table.contains("the installed policies audited, staged and warned."), "{table}");
    // A deletion is planned alone.
    let plan = parsed(&world.plan_installed(&["-o", "json", "--delete", "enforced"]));
    assert_eq!(plan["summary"]["unchanged"], 3);
}

fn tenant_policy(name: &str, inject: Value) -> Value {
    let policy = policy(name, json!({"match": {"allPods": true}, "inject": inject}));
    merged(policy, json!({"kind": "UsherPolicy", "metadata": {"namespace": "shop"}}))
}

#[test]
fn a_deleted_policy_takes_its_rules_with_it() {
    let world = (World::new().with(pin("b")))
        .with(tenant_policy("extra", json!({"tolerations": [{"key": "x"}]})))
        .workload("Deployment", "web", json!({}), &["b1"])
        .placed("web", "b");
    let plan =
        parsed(&world.plan_installed(&["-o", "json", "--delete", "pin", "--delete", "shop/extra"]));
    let deleted = |name| json!({"name": name, "replaces": false, "deleted": true, "matches": 1});
    assert_eq!(plan["policies"], json!([deleted("pin"), deleted("shop/extra")]));
    assert_eq!(plan["workloads"][0]["removed"].as_array().unwrap().len(), 3);
    assert_eq!(
        plan["workloads"][0]["moves"],
        json!([{"from": "pool=b (tainted)", "to": "pool=a", "pods": 1}])
    );

    let broken = World::new().with(policy("broken", json!({"mode": "Never"})));
    let broken = broken.workload("Deployment", "web", json!({}), &["a1"]);
    assert_eq!(broken.plan_installed(&["--delete", "broken"]).code, 0);

    for (name, said) in [
        ("pinn", "no installed policy is named `pinn`; did you mean `pin`?"),
        ("extra", "did you mean `shop/extra`?"),
        ("other", "the cluster has policies"),
        ("arm64", "is built in"),
    ] {
        world.plan_installed(&["--delete", name]).stopped(2, &[said]);
    }
}

#[test]
fn a_namespaces_quota_counts_the_installed_policies_too() {
    let large = |name: String| {
        let tolerations = Vec::from_iter((0..500).map(|n| json!({"key": format!("{n:050}")})));
        tenant_policy(&name, json!({"tolerations": tolerations}))
    };
    let world = (0..17).fold(World::new(), |world, n| world.with(large(format!("p{n}"))));
    let world = world
        .workload("Pod", "x", json!({}), &["a1"])
        .patch("x-0", json!({"metadata": {"namespace": "other"}}));
    world.plan(&[large("more".into())], "json").stopped(2, &["UsherPolicy shop/more", "512 KiB"]);
    assert_eq!(world.plan(&[large("p3".into())], "json").code, 0);
}

#[test]
fn what_todays_policy_added_is_not_taken_for_the_authors() {
    let world = (World::new().with(pin("b")))
        .workload("Operated", "cas", json!({}), &["b1"])
        .workload("DaemonSet", "agent", json!({}), &["b1", "b2"])
        .placed("cas", "b")
        .placed("agent", "b")
        .daemon_set_placed_by(&pin("b"));
    assert_has(
        &parsed(&world.plan(&[pin("b")], "json"))["summary"],
        json!({"workloads": 2, "unchanged": 2}),
    );
    let removed = json!(["toleration pool=b:NoSchedule", "nodeSelector pool=b"]);
    assert_has(
        &entry(&world, pin("a"), "cas").0,
        json!({"outcome": "Changed", "removed": removed, "judgedByPod": true}),
    );
    assert_has(
        &entry(&world, pin("a"), "agent").0,
        json!({"outcome": "Changed", "removed": removed, "leaves": ["b1", "b2"]}),
    );
}

#[test]
fn an_operators_pods_are_told_apart_where_policies_do() {
    let world = (World::new().workload("Operated", "cas", json!({}), &["a1"; 3]))
        .patch("cas-2", json!({"metadata": {"labels": {"role": "worker"}}}));
    let workers = json!({"match": {"podSelector": {"matchLabels": {"role": "worker"}}}, "inject": pinned("b")});
    let plan = parsed(&world.plan(&[policy("workers", workers)], "json"));
    assert_has(&plan["workloads"][0], json!({"name": "cas", "outcome": "Changed", "pods": 1}));
    assert_has(&plan["workloads"][1], json!({"name": "cas", "outcome": "Unchanged", "pods": 2}));
}

#[test]
fn the_installed_system_namespaces_hold() {
    let args = json!({"containers": [{"args": ["serve", "--system-namespaces=sh*"]}]});
    let metadata =
        json!({"name": "usher", "namespace": "ops", "labels": {"app.kubernetes.io/name": "usher"}});
    let usher = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": {"spec": args}}});
    let world = World::new().with(usher).workload("Deployment", "web", json!({}), &["a1"]);
    let all = policy("all", json!({"match": {"allPods": true}, "inject": pinned("b")}));
    assert_has(
        &parsed(&world.plan(&[all], "json"))["summary"],
        json!({"workloads": 1, "unchanged": 1}),
    );
}

#[test]
fn what_a_snapshot_lacks_is_named_and_the_rest_is_answered() {
    let world = || World::new().workload("Deployment", "web", json!({}), &["a1"]);
    let run = world().without("Deployment").plan(&[pin("b")], "json");
    assert!(run.stderr.contains("the snapshot has no deployments"), "{run:?}");
    assert_eq!((&parsed(&run)["summary"]["podsMoving"], run.code), (&json!(1), 0));

    let run = world().without("Node").plan(&[pin("b")], "json");
    assert!(run.stderr.contains("the snapshot has no nodes"), "{run:?}");
    assert_eq!((&parsed(&run)["workloads"][0]["outcome"], run.code), (&json!("Changed"), 2));

    let by_label =
        json!({"match": {"namespaceSelector": {"matchLabels": {"a": "b"}}}, "inject": pinned("b")});
    let run = world().without("Namespace").plan(&[policy("by-label", by_label)], "json");
    let error = "error: the result is incomplete: it leaves out 1 workload, because the labels of \
        namespace shop are not known and are needed by policy by-label; \
        add the output of `kubectl get -A -o json namespaces` to the snapshot\n";
    assert!(run.stderr.ends_with(error), "{run:?}");
    assert_eq!(run.code, 2);
}

#[test]
fn namespaces_beside_the_policies_count_as_applied() {
    let matcher = json!({"namespaceSelector": {"matchLabels": {"env": "prod", "team": "a"}}});
    let by_label = policy("by-label", json!({"match": matcher, "inject": pinned("b")}));
    let shop = |labels| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": labels}});
    let world = || World::new().workload("Deployment", "web", json!({}), &["a1"]);
    let assert_moves = |world: World, given| {
        let run = world.plan(&[by_label.clone(), shop(given)], "json");
        assert_eq!((run.code, run.stderr.as_str()), (0, ""));
        assert_has(&parsed(&run)["summary"], json!({"changed": 1, "podsMoving": 1}));
    };
    assert_moves(world().without("Namespace"), json!({"env": "prod", "team": "a"}));
    // The policy is installed already, and the new label is the whole change.
    let installed = world().with(by_label.clone()).with(shop(json!({"env": "dev", "team": "a"})));
    assert_moves(installed, json!({"env": "prod"}));
}

#[test]
fn nodes_and_runtime_classes_beside_the_policies_count_as_applied() {
    let node = |name, more| {
        let metadata = json!({"name": name, "labels": {"pool": "c"}});
        merged(json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata}), more)
    };
    let world = World::new().workload("Deployment", "web", json!({}), &["a1"]);
    let added = node("c1", json!({"status": {"allocatable": {"cpu": "2", "pods": "10"}}}));
    for given in [added, node("a2", json!({}))] {
        let plan = parsed(&world.plan(&[pin("c"), given], "json"));
        assert_eq!(
            plan["workloads"][0]["moves"],
            json!([{"from": "pool=a", "to": "pool=c", "pods": 1}])
        );
    }

    let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "sandbox"},
        "handler": "runsc", "scheduling": {"nodeSelector": {"pool": "a"}}});
    let world =
        World::new().workload("Deployment", "web", json!({"runtimeClassName": "sandbox"}), &["a1"]);
    assert_eq!(
        parsed(&world.plan(&[pin("b"), class], "json"))["workloads"][0]["outcome"],
        "Refused"
    );
}

#[test]
fn a_refusal_is_unchanged_only_while_its_policy_asks_the_same() {
    let world = World::new().with(pin("b")).workload("Deployment", "web", pinned("a"), &[]);
    let reranked = merged(pin("b"), json!({"spec": {"priority": 5}}));
    assert_eq!(entry(&world, reranked, "web").0["outcome"], "Unchanged");
    assert_eq!(entry(&world, pin("c"), "web").0["outcome"], "Refused");
}

#[test]
fn a_namespace_narrows_the_plan_and_a_mistyped_one_is_an_error() {
    let plan = |namespace| {
        run(usher().args([
            "plan",
            "-p",
            PROPOSAL,
            "--snapshot",
            EXAMPLE,
            "-o",
            "json",
            "-n",
            namespace,
        ]))
    };
    assert_has(&parsed(&plan("shop"))["summary"], json!({"workloads": 4, "fitsNowhere": 1}));
    assert_eq!(plan("shpo").stderr, "error: there is no namespace shpo\n");
}

#[test]
fn names_stay_text_in_every_form() {
    let name = "<b>x</b>|`@team`\x1b[2J\n# y";
    let world =
        World::new().workload("Deployment", name, json!({"nodeSelector": {"pool": "a"}}), &["a1"]);
    let [table, markdown, html] =
        ["table", "markdown", "html"].map(|form| world.plan(&[pin("b")], form).stdout);
    assert!(table.contains(r"Deployment/<b>x</b>|`@team`\u{1b}[2J\n# y"), "{table}");
    assert!(
        markdown.contains(r"| `` Deployment/<b>x</b>\|`@team`\u{1b}[2J\n# y `` |"),
        "{markdown}"
    );
    assert!(
        html.contains(r"&lt;b&gt;x&lt;/b&gt;|`@team`\u{1b}") && !html.contains("<b>x"),
        "{html}"
    );
}

#[test]
fn markdown_fits_in_a_comment() {
    let refused =
        |world: World, n| world.workload("Deployment", &format!("w{n}"), pinned("a"), &[]);
    let markdown = (0..1000).fold(World::new(), refused).plan(&[pin("b")], "markdown").stdout;
    assert!(markdown.len() < 65_536 && markdown.contains("more, which `-o html`"), "{markdown}");
}

#[test]
fn an_incomplete_plan_says_so_first_in_every_form() {
    let by_label =
        json!({"match": {"namespaceSelector": {"matchLabels": {"a": "b"}}}, "inject": pinned("b")});
    let affected = "as far as it can tell, 1 of 1 workload would be affected.";
    for (kind, policy, rest) in [
        ("Pod", pin("b"), affected),
        ("Node", pin("b"), affected),
        ("Namespace", policy("by-label", by_label), "it cannot tell what would change."),
    ] {
        let world = World::new().workload("Deployment", "web", json!({}), &["a1"]).without(kind);
        let [table, markdown, html, json] = ["table", "markdown", "html", "json"]
            .map(|form| world.plan(std::slice::from_ref(&policy), form));
        let headline = format!("This plan is incomplete: {rest}");
        assert_eq!((table.stdout.lines().next(), table.code), (Some(headline.as_str()), 2));
        assert_eq!(table.stderr.matches("kubectl get").count(), 1, "{table:?}");
        assert!(markdown.stdout.starts_with(&format!("## usher plan\n\n**{headline}**")));
        assert!(html.stdout.contains("<h1>This plan is incomplete:"));
        assert!(json.stdout.starts_with("{\n  \"complete\": false"), "{json:?}");
    }
}

#[test]
fn the_headline_and_the_rows_agree_on_a_pending_pod() {
    let world = World::new().workload("Deployment", "web", json!({}), &["a1", "a2", ""]);
    let table = world.plan(&[pin("b")], "table").stdout;
    assert!(table.contains(": 2 pods would move and 1 pod would start.\n"), "{table}");
    assert!(table.contains("2 to pool=b (tainted) and 1 starting in pool=b"), "{table}");
}

#[test]
fn a_policy_that_matches_nothing_and_an_empty_cluster_are_named() {
    let world = World::new().workload("Deployment", "web", json!({}), &["a1"]);
    let reserve = json!({"label": "pool=b", "taint": "pool=b:NoSchedule"});
    let typo = policy("typo", json!({"match": {"namespaces": ["shpo"]}, "reserve": reserve}));
    let run = world.plan(&[typo, pin("a")], "json");
    assert_eq!(run.stderr, "warning: policy typo matches no workload\n");
    assert_eq!(named(&parsed(&run)["policies"], "pin")["matches"], 1);

    let done = json!({"status": {"phase": "Succeeded"}});
    let world = World::new().workload("Pod", "x", json!({}), &["a1"]).patch("x-0", done);
    assert_eq!(world.plan(&[pin("b")], "table").stdout.trim(), "There is no workload to plan for.");
}

#[test]
fn what_is_wrong_already_is_told_apart() {
    let world = World::new()
        .workload("Deployment", "stuck", pinned("gone"), &[""])
        .workload("Deployment", "astray", json!({"nodeSelector": {"pool": "b"}}), &["a1"])
        .workload("Deployment", "fine", json!({}), &["a1"]);
    let harmless = json!({"match": {"allPods": true}, "inject": {"tolerations": [{"key": "x"}]}});
    let run = world.plan(&[policy("harmless", harmless)], "json");
    let flags = ["stuck", "astray", "fine"]
        .map(|name| named(&parsed(&run)["workloads"], name)["misplacedToday"].clone());
    assert_eq!(flags, [true, true, false]);
    assert!(run.stderr.contains("2 workloads are misplaced"), "{run:?}");
}

#[test]
fn a_stateful_set_is_planned_replica_by_replica_and_no_template_takes_one_replicas_placement() {
    let index = "apps.kubernetes.io/pod-index";
    let mut world = World::new().workload("StatefulSet", "db", json!({}), &["a1", "a1", "a2"]);
    for number in 0..3 {
        world = world.patch(
            &format!("db-{number}"),
            json!({"metadata": {"labels": {index: number.to_string()}}}),
        );
    }
    let later = json!({"matchExpressions": [{"key": index, "operator": "NotIn", "values": ["0"]}]});
    let later = merged(pin("b"), json!({"spec": {"match": {"podSelector": later}}}));
    assert_eq!(
        parsed(&world.plan(std::slice::from_ref(&later), "json"))["summary"]["podsMoving"],
        2
    );

    let manifest = world.0.iter().find(|it| it["kind"] == "StatefulSet").unwrap().to_string();
    let files = [("p.json", &*later.to_string()), ("db.json", &manifest)];
    crate::support::run_in(&files, "mutate -p p.json -f db.json")
        .stopped(1, &["replica 1 differently"]);
}

fn node_pool(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec})
}

#[test]
fn a_change_of_a_node_pool_or_a_namespace_that_strands_a_workload_fails_the_plan() {
    let pool = |taints: Value| {
        node_pool(
            "a",
            json!({"template": {"metadata": {"labels": {"pool": "a"}}, "spec": {"taints": taints}}}),
        )
    };
    let of_karpenter = json!({"metadata": {"labels": {"karpenter.sh/nodepool": "a"}}});
    let world = World::new()
        .patch("a1", of_karpenter.clone())
        .patch("a2", of_karpenter)
        .with(pool(json!([])))
        .workload("Deployment", "web", json!({}), &["a1"]);
    let idle = merged(pin("b"), json!({"spec": {"match": {"namespaces": ["none"]}}}));
    let annotations = json!({"scheduler.alpha.kubernetes.io/node-selector": "pool=gone"});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "annotations": annotations}});
    for (proposal, outcome) in [
        (vec![pool(json!([]))], "Unchanged"),
        (vec![pool(json!([{"key": "new", "effect": "NoSchedule"}]))], "FitsNowhere"),
        (vec![idle, namespace], "FitsNowhere"),
    ] {
        let run = world.plan(&proposal, "json");
        assert_eq!(parsed(&run)["workloads"][0]["outcome"], outcome, "{run:?}");
        assert_eq!(run.code, i32::from(outcome != "Unchanged"));
    }
}

#[test]
fn a_node_groups_maximum_counts_nodes_of_the_size_that_it_has() {
    let large = json!({"containers": [{"resources": {"requests": {"cpu": "3"}}}]});
    let world = World::new().workload("Deployment", "web", large, &["a1"; 6]);
    let template = json!({"metadata": {"labels": {"pool": "b"}}});
    let annotation =
        json!({"metadata": {"annotations": {"placement.usher/autoscaler": "cluster-autoscaler"}}});
    for (most, code) in [(3, 1), (6, 0)] {
        let group = merged(
            node_pool("b", json!({"template": template, "limits": {"nodes": most}})),
            annotation.clone(),
        );
        let run = world.plan(&[pin("b"), group], "table");
        assert!(run.code == code && run.stdout.contains("instance type"), "{run:?}");
    }
}

#[test]
fn a_class_that_was_not_read_leaves_the_plan_incomplete() {
    let world = World::new().workload("Deployment", "web", json!({}), &["a1"]);
    let sandbox = |name| {
        policy("sandbox", json!({"match": {"allPods": true}, "inject": {"runtimeClassName": name}}))
    };
    let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "gvisor"}, "handler": "runsc"});
    let run = world.plan(&[sandbox("gvisor")], "table");
    assert!(run.code == 2 && run.stderr.contains("needs the RuntimeClass gvisor"), "{run:?}");
    assert_eq!(world.plan(&[sandbox("gvisor"), class.clone()], "table").code, 0);
    let run = world.plan(&[sandbox("gvizor"), class], "table");
    assert!(run.code == 2 && run.stderr.contains("did you mean `gvisor`?"), "{run:?}");
}
