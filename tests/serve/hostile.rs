//! Reviews built to cost time or memory. Each gets an answer, within the chart's memory limit.

use serde_json::{Value, json};

use crate::client::captured;
use crate::server::{Folder, Server, eventually, policy, to_pool};

fn serve(folder: &Folder) -> Server {
    let mut pool = to_pool("blue");
    let terms = ["a", "b"].map(
        |zone| json!({"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]}),
    );
    pool["spec"]["inject"]["affinity"] = required(json!(terms));
    let reserved = json!({
        "match": {"namespaces": ["elsewhere"]},
        "inject": {"tolerations": [{"key": "gold", "operator": "Exists"}]},
        "reserve": {"label": "gold", "taint": "gold:NoSchedule"},
    });
    folder.serve_policies(&[pool, policy("gold", reserved)])
}

fn required(terms: Value) -> Value {
    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}})
}

/// A pod review with `patch` merged into the pod, and `raw` in place of the string "RAW".
fn review(patch: Value, raw: &str) -> String {
    let mut review = captured("deployment-pod");
    json_patch::merge(&mut review["request"]["object"], &patch);
    review.to_string().replace("\"RAW\"", raw)
}

fn list_of(count: usize, entry: &str) -> String {
    format!("[{}{entry}]", format!("{entry},").repeat(count - 1))
}

/// 800 bytes each.
fn long_tolerations(count: usize) -> String {
    list_of(count, &json!({"key": "x".repeat(789)}).to_string())
}

/// Whatever the answer, it carries the uid, and no pod passes unplaced.
fn is_placed_or_refused(server: &Server, review: &str) -> Value {
    let response = server.client().post("/mutate", review).response();
    assert_eq!(response["uid"], captured("deployment-pod")["request"]["uid"]);
    assert!(response["allowed"] == false || response["patch"].is_string(), "{response}");
    response
}

#[test]
fn deep_nesting_overflows_no_stack() {
    let folder = Folder::new();
    let server = serve(&folder);
    let nested = "[".repeat(1_000_000) + &"]".repeat(1_000_000);
    for field in ["unknown", "affinity", "tolerations", "volumes"] {
        is_placed_or_refused(&server, &review(json!({"spec": {field: "RAW"}}), &nested));
    }
    assert_eq!(server.client().post("/mutate", "[".repeat(1_000_000)).status, 400);
    assert_eq!(server.pool(), "blue");
}

#[test]
fn twenty_thousand_tolerations_and_five_thousand_terms_get_an_answer() {
    let folder = Folder::new();
    let server = serve(&folder);
    let toleration = |n| json!({"key": format!("k{n}"), "operator": "Equal", "value": "v", "effect": "NoExecute", "tolerationSeconds": 5});
    let tolerations: Vec<_> = (0..20_000).map(toleration).collect();
    let response =
        is_placed_or_refused(&server, &review(json!({"spec": {"tolerations": tolerations}}), ""));
    assert_eq!(response["allowed"], true);

    let term = |n| json!({"matchExpressions": [{"key": format!("k{n}"), "operator": "Exists"}]});
    let affinity = required((0..5_000).map(term).collect());
    let response =
        is_placed_or_refused(&server, &review(json!({"spec": {"affinity": affinity}}), ""));
    assert_eq!(response["allowed"], false);
    server.assert_peak_memory_fits();
}

/// Each is too much for memory if read naively, or if copied as often as the engine would. Sizes
/// come in pairs: far over a limit, and just under it.
#[test]
fn no_pod_is_multiplied_in_memory() {
    let folder = Folder::new();
    let server = serve(&folder);
    let terms = |count, entry| {
        list_of(count, &format!(r#"{{"matchExpressions":{}}}"#, list_of(10_000, entry)))
    };
    let in_terms = json!({"affinity": required(json!("RAW"))});
    for (spec, raw) in [
        (json!({"containers": "RAW"}), list_of(2_000_000, "{}")),
        (json!({"containers": "RAW"}), list_of(49_000, "{}")),
        (in_terms.clone(), terms(99, "null")),
        (in_terms.clone(), terms(12, "null")),
        (in_terms, terms(3, r#"{"key":"a","operator":"Exists"}"#)),
        (json!({"tolerations": "RAW"}), long_tolerations(49_000)),
        (json!({"tolerations": "RAW"}), long_tolerations(9_000)),
        (json!({"tolerations": "RAW"}), long_tolerations(3_500)),
    ] {
        is_placed_or_refused(&server, &review(json!({"spec": spec}), &raw));
    }
    server.assert_peak_memory_fits();
}

#[test]
fn no_workload_or_policy_is_multiplied_in_memory() {
    let folder = Folder::new();
    let server = serve(&folder);
    let short = |count| list_of(count, r#"{"key":"a"}"#);
    for raw in [short(49_000), short(19_000), long_tolerations(12_000), long_tolerations(3_500)] {
        for (path, group, kind) in [
            ("/mutate", "apps", "DaemonSet"),
            ("/validate", "apps", "Deployment"),
            ("/validate", "placement.usher", "UsherPolicy"),
        ] {
            let mut review = captured("deployment-pod");
            review["request"]["kind"] = json!({"group": group, "version": "v1", "kind": kind});
            let list = json!({"tolerations": "RAW"});
            let spec = if group == "apps" {
                json!({"template": {"spec": list}})
            } else {
                json!({"inject": list})
            };
            review["request"]["object"] =
                json!({"apiVersion": format!("{group}/v1alpha1"), "kind": kind, "spec": spec});
            let reply = server.client().post(path, review.to_string().replace("\"RAW\"", &raw));
            assert_eq!(reply.response()["uid"], review["request"]["uid"]);
        }
    }
    server.assert_peak_memory_fits();
}

#[test]
fn nor_is_the_record_that_a_daemon_set_carries() {
    let folder = Folder::new();
    let server = serve(&folder);
    let record = format!(r#"{{"/tolerations":{{"before":{}}}}}"#, list_of(900_000, "[]"));
    let template = json!({"metadata": {"annotations": {"placement.usher/changes": record}}});
    let mut review = captured("deployment-pod");
    review["request"]["kind"] = json!({"group": "apps", "version": "v1", "kind": "DaemonSet"});
    review["request"]["object"] = json!({"spec": {"template": template}});
    is_placed_or_refused(&server, &review.to_string());
    server.assert_peak_memory_fits();
}

#[test]
fn an_alias_bomb_among_the_policies_is_a_bad_edit_like_any_other() {
    let folder = Folder::new();
    let server = serve(&folder);
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    folder.write(
        "policies/bomb.yaml",
        format!("a0: &a0 x\n{}", (1..30).map(level).collect::<String>()),
    );
    eventually("it is refused", || !server.logged("cannot reload").is_empty());
    assert_eq!(server.pool(), "blue");
    server.assert_peak_memory_fits();
}

#[test]
fn a_small_review_that_is_costly_to_decide_leaves_the_worker_threads() {
    let tenants_policy = |number: usize| {
        let tolerations: Vec<_> =
            (0..1_500).map(|at| json!({"key": format!("{number}.{at}")})).collect();
        let spec = json!({"match": {"allPods": true}, "inject": {"tolerations": tolerations}});
        let mut policy = policy(&format!("p{number}"), spec);
        policy["kind"] = json!("UsherPolicy");
        policy["metadata"]["namespace"] = json!("tenant");
        policy
    };
    let folder = Folder::new();
    let policies: Vec<_> = (0..8).map(tenants_policy).chain([to_pool("blue")]).collect();
    let server = folder.serve_policies(&policies);
    assert_eq!(server.pool(), "blue");
    assert_eq!(server.metric("usher_costly_reviews_total"), Some(0.0));

    let mut review = captured("deployment-pod");
    review["request"]["namespace"] = json!("tenant");
    is_placed_or_refused(&server, &review.to_string());
    assert_eq!(server.metric("usher_costly_reviews_total"), Some(1.0));
}
