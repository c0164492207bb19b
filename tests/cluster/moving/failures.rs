//! Replacements that do not come, and a cluster that changes during a run.

use serde_json::{Value, json};

use super::{INSTALLED, PLANE, Shop};
use crate::harness::{Run, START_MILLIS, eventually, path_of, pod, pod_webhook, text};
use crate::plan::pin;

const HASTY: [&str; 2] = ["--yes", "--timeout=2s"];

/// The `spec` of a workload whose pods start at once, unless a policy says otherwise.
fn unmarked() -> Value {
    json!({"template": {"metadata": {"annotations": {START_MILLIS: null}}}})
}

/// Sends the namespace to pool `b`, where its new pods do not become Ready.
fn send_and_hold(shop: &Shop) {
    shop.send_to(
        "b",
        json!({"onConflict": "Skip", "inject": {"annotations": {START_MILLIS: "never"}}}),
    );
}

/// Lets the held pods start, and those that come after them.
fn release(shop: &Shop) {
    shop.send_to("b", json!({"onConflict": "Skip"}));
    let pods = format!("/api/v1/namespaces/{}/pods", shop.name);
    for pod in shop.api.list(&pods) {
        let path = format!("{pods}/{}", text(&pod["metadata"]["name"]));
        shop.api.try_patch(&path, &json!({"metadata": {"annotations": {START_MILLIS: null}}}));
    }
}

#[test]
fn when_replacements_never_turn_ready_it_stops_after_the_first_however_often_it_is_run() {
    let shop = Shop::new("unready");
    let paths = [
        ("StatefulSet", "alone", 1),
        ("ReplicaSet", "copies", 3),
        ("StatefulSet", "trio", 3),
        ("Deployment", "web", 3),
        ("ReplicationController", "worker", 3),
    ]
    .map(|(kind, name, count)| shop.workload(kind, name, count, unmarked()));
    send_and_hold(&shop);

    // Its only pod is no longer misplaced, and still the second run does not go on to the next workload.
    let history = shop.api.history(shop.name, || {
        let stop = "Stopped at StatefulSet/alone in unready: --timeout ran out while waiting for pod alone-0 to be Ready on node b";
        shop.run(&HASTY).says(1, &["it has a short outage", stop, "Pod unready/alone-0 is on node b", "usher moved 0 of 5 workloads"]);
        shop.run(&HASTY).says(1, &["An earlier run began to move StatefulSet/alone", stop]);
    });
    assert_eq!(history.stopped(), ["alone"]);

    // Within a workload the pods alone show as much, once the Events have expired.
    let expire_events = || shop.api.delete("/api/v1/namespaces/unready/events");
    let history = shop.api.history(shop.name, || {
        expire_events();
        let run = shop.run(&[&HASTY[..], &["--parallel=3", "-ojson"]].concat());
        let failed = ["copies Evict Failed", "trio Evict Failed", "web Restart Failed"];
        assert_eq!(run.outcomes(), [&failed[..], &["worker Evict NotStarted"]].concat());
        let failure = &serde_json::from_str::<Value>(&run.stdout).unwrap()["failures"][1];
        assert!(text(&failure["reason"]).contains("pod trio-2 to be Ready"), "{failure}");
        assert_eq!((run.code, &failure["explanation"]["outcome"]), (1, &json!("Bound")));
        expire_events();
        for workload in ["rs/copies", "sts/trio", "deploy/web"] {
            shop.run(&["--yes", "--timeout=1", workload]).says(1, &["to be Ready on node b"]);
        }
    });
    assert_eq!((history.stopped(), shop.generation(&paths[3])), (vec!["copies", "trio"], json!(2)));

    release(&shop);
    shop.run(&["--yes"]).says(0, &[]);
    assert_eq!(["copies", "trio", "web", "worker"].map(|app| shop.pools(app)), ["bbb"; 4]);
    assert_eq!(shop.generation(&paths[3]), 2);
}

#[test]
fn an_operator_that_makes_no_replacement_loses_one_pod_and_no_more() {
    let shop = Shop::new("unreplaced");
    let operator = shop.database(json!({"members": 3}));
    shop.api.patch(&operator.path, &json!({"spec": {"paused": true}}));
    shop.send_to("b", json!({}));
    let history = shop.api.history(shop.name, || {
        for _ in 0..2 {
            shop.run(&HASTY).says(1, &["waiting for a new pod to be created (it has 2 of 3 pods)"]);
        }
        // With no Event left, the resource itself can still say how many it wants.
        shop.api.delete("/api/v1/namespaces/unreplaced/events");
        shop.api.patch(&operator.path, &json!({"spec": {"replicas": 3}}));
        shop.run(&HASTY).says(1, &["(it has 2 of 3 pods)"]);
    });
    assert_eq!(history.stopped(), ["db"]);

    // Scaling it down, or deleting it, ends the wait.
    shop.api.patch(&operator.path, &json!({"spec": {"replicas": 2}}));
    let run = shop.start(&["--yes"]).until("(it has 1 of 2 pods)");
    shop.api.patch(&operator.path, &json!({"spec": {"replicas": 1}}));
    let run = run.until("evicted pod db-0");
    shop.api.delete(&operator.path);
    run.finish("").says(0, &["Database/db in unreplaced: it has been deleted"]);
}

#[test]
fn a_budget_counts_as_it_is_at_each_step() {
    let shop = Shop::new("tightened");
    let hasty = json!({"strategy": {"rollingUpdate": {"maxUnavailable": 2}}});
    let paths = ["first", "second"].map(|name| shop.workload("Deployment", name, 3, hasty.clone()));
    shop.send_to("b", json!({}));
    let history = shop.api.history(shop.name, || {
        let run = shop.start(&["--timeout=2"]).until("[y/N] ");
        shop.api.budget(shop.name, &["first", "second"], 6, 6);
        run.finish("yes\n")
            .says(1, &["restart: ", "waiting for PodDisruptionBudget first to allow 1 disruption"]);
    });
    assert!(history.stopped().is_empty());

    // The list has two restarts, side by side, and neither may take place.
    shop.api.delete("/apis/policy/v1/namespaces/tightened/poddisruptionbudgets/first");
    let history = shop.api.history(shop.name, || {
        let run = shop.start(&["--parallel=2"]).until("[y/N] ");
        shop.api.budget(shop.name, &["first", "second"], 5, 6);
        run.finish("yes\n").says(0, &["usher moved 2 of 2 workloads."]);
    });
    assert_eq!((history.fewest(&["first", "second"]), history.stopped().len()), (5, 6));
    assert_eq!(paths.map(|path| shop.generation(&path)), [1, 1]);
}

#[test]
fn a_replacement_on_a_wrong_node_stops_the_run() {
    let shop = Shop::new("unplaced");
    shop.workload("StatefulSet", "trio", 3, json!({}));
    let policy = shop.send_to("b", json!({"onConflict": "Skip"}));
    let history = shop.api.history(shop.name, || {
        let run = shop.start(&[]).until("[y/N] ");
        INSTALLED.delete([&policy]);
        run.finish("y\n")
            .says(1, &["its new pod trio-2 is on node a", "which is a wrong node too"]);
    });
    assert_eq!(history.stopped(), ["trio"]);
}

#[test]
fn what_goes_by_itself_is_no_failure_and_a_passing_error_is_tried_again() {
    let shop = Shop::new("shifting");
    let [deleted, scaled, _] =
        [("Deployment", "deleted", 2), ("StatefulSet", "scaled", 3), ("StatefulSet", "went", 1)]
            .map(|(kind, name, count)| shop.workload(kind, name, count, unmarked()));
    send_and_hold(&shop);
    ["usher-reader", "usher-mover"].into_iter().for_each(|role| shop.grant(role));

    let run = shop.start(&["--kubeconfig", &shop.account(), "-ojson", "--yes"]);
    let run = run.until("Deployment/deleted in shifting: waiting for pod");
    PLANE.kubectl(&["delete", "clusterrolebinding", shop.name]).ok();
    let run = run.until("waiting for a request to succeed (the API server answered 403");
    shop.grant("usher-reader");
    shop.api.delete(&deleted);
    let run = run.until("waiting for pod scaled-2");
    shop.api.delete("/api/v1/namespaces/shifting/pods/went-0");
    shop.api.patch(&scaled, &json!({"spec": {"replicas": 1}}));
    shop.api.nodes_of(shop.name, "went", 1);
    release(&shop);

    let run = run.finish("");
    assert_eq!(
        run.outcomes(),
        ["deleted Restart Deleted", "scaled Evict Moved", "went Evict Moved"]
    );
    assert!(run.code == 0 && !run.stderr.contains("evicted pod went-0"), "{run:?}");
    assert_eq!([shop.pools("scaled"), shop.pools("went")], ["b", "b"]);
}

#[test]
fn a_policy_that_was_just_applied_is_awaited_and_an_old_pod_with_no_node_is_not() {
    let shop = Shop::new("cramped");
    let port = json!({"containers": [{"name": "main", "image": "app", "ports": [{"containerPort": 80, "hostPort": 80}]}]});
    let path = shop.workload("Deployment", "web", 2, json!({"template": {"spec": port}}));
    shop.api.patch(&path, &json!({"spec": {"replicas": 3}}));
    eventually("the third pod is made", || shop.api.pods(shop.name, "web").len() == 3);

    shop.api.apply(&pin(shop.name, json!({"namespaces": [shop.name]}), "b"));
    shop.run(&["--yes", "--timeout=30s"]).says(0, &["Deployment/web in cramped: restarted"]);
    assert_eq!(shop.pools("web"), "bbb");
}

#[test]
fn nothing_is_stopped_while_a_webhook_that_new_pods_need_is_down() {
    let shop = Shop::new("outage");
    shop.workload("StatefulSet", "alone", 1, json!({}));
    shop.send_to("b", json!({}));
    let url = format!("https://{}/", PLANE.network.free_address());
    let down = shop.api.create(&pod_webhook("down", shop.name, &url, ""));
    eventually("pods are refused", || !shop.api.dry_run(&pod(shop.name, "a", json!({}))).is_ok());

    let history = shop.api.history(shop.name, || {
        shop.run(&HASTY)
            .says(1, &["a webhook to answer", "failed calling webhook \"down.example.com\""]);
        shop.api.delete(&path_of(&down));
        eventually("pods are admitted", || {
            shop.api.dry_run(&pod(shop.name, "a", json!({}))).is_ok()
        });
    });
    assert!(history.stopped().is_empty());
    shop.run(&["--yes"]).says(0, &[]);
    assert_eq!(shop.pools("alone"), "b");
}

#[test]
fn a_rollout_that_failed_is_taken_back_and_a_closed_budget_holds_up_no_other_workload() {
    let shop = Shop::new("back");
    shop.workload("StatefulSet", "closed", 2, unmarked());
    shop.api.budget(shop.name, &["closed"], 2, 2);
    shop.workload("Deployment", "web", 3, unmarked());
    send_and_hold(&shop);
    let history = shop.api.history(shop.name, || {
        shop.run(&HASTY).says(1, &["Stopped at Deployment/web", "kubectl -n back logs web-"]);
        shop.send_to("a", json!({}));
        shop.run(&["--yes"]).says(0, &["Deployment/web in back: evicted pod web-"]);
    });
    assert_eq!((shop.pools("web"), history.fewest(&["web"])), ("aaa".into(), 3));
}
