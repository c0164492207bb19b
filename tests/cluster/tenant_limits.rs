//! What one namespace's `UsherPolicy` objects can cost a replica, whatever a tenant puts in them.

use serde_json::{Value, json};

use crate::harness::{
    ControlPlane, Replica, Run, STATIC, USHER, Usher, cluster_policy, eventually, merged, path_of,
    pod, text,
};
use crate::watching::accepted;

const TENANT: &str = "tenant";
const SPEC_LIMIT: usize = 32 << 10;

/// A policy that adds a toleration with its own name, and whose spec is exactly this large.
fn policy(name: &str, bytes: usize) -> Value {
    let spec = |padding: usize| {
        let exclude = json!([{"images": [format!("x{}", "x".repeat(padding))]}]);
        let inject = json!({"tolerations": [{"key": name, "operator": "Exists"}]});
        json!({"match": {"allPods": true}, "exclude": exclude, "inject": inject})
    };
    let spec = spec(bytes - spec(0).to_string().len());
    merged(
        cluster_policy(name, spec),
        json!({"kind": "UsherPolicy", "metadata": {"namespace": TENANT}}),
    )
}

fn peak_mebibytes(replica: &Replica) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", replica.process.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() >> 10
}

#[test]
fn admission_the_watch_and_the_commands_agree_on_the_limits() {
    let plane = ControlPlane::builder().api_only().start();
    let (api, mut usher) = (&plane.api, Usher::install(&plane, &[STATIC]));
    api.create_namespace(TENANT, &[]);
    let check = |policies: &[Value]| {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": policies});
        let output = plane.command(USHER, &["check", "-"]).feed(&list.to_string());
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let too_large = policy("too-large", SPEC_LIMIT + 1);
    assert!(api.try_create(&too_large).denied().contains("32 KiB"));
    assert!(check(std::slice::from_ref(&too_large)).1.contains("32 KiB"));

    let all: Vec<_> = (10..28).map(|at| policy(&format!("full-{at}"), SPEC_LIMIT)).collect();
    let (fitting, extra) = all.split_at(16);
    usher.apply(fitting);
    assert!(api.try_create(&policy("small", 200)).denied().contains("512 KiB"));
    assert!(check(fitting).0);
    assert!(check(&all).1.contains("512 KiB"));
    api.patch(
        &path_of(&all[0]),
        &json!({"spec": {"mode": "Enforce", "inject": {"tolerations": [{"key": "full-10"}]}}}),
    );

    // New policies are stored unchecked while usher is down.
    usher.scale(0);
    extra.iter().chain([&too_large]).for_each(|policy| drop(api.create(policy)));
    usher.scale(2);
    let is_applied = |name: &str| {
        api.dry_run(&pod(TENANT, "probe", json!({}))).ok()["spec"].to_string().contains(name)
    };
    assert!(text(&accepted(api, &too_large)["message"]).contains("32 KiB"));
    for policy in extra {
        let condition = accepted(api, policy);
        assert_eq!([&condition["status"], &condition["reason"]], ["False", "QuotaExceeded"]);
        assert!(text(&condition["message"]).contains("512 KiB"));
    }
    assert!(is_applied("full-25") && !is_applied("full-26") && !is_applied("too-large"));
    let drift = plane.command(USHER, &["drift"]).feed("");
    let warnings = String::from_utf8(drift.stderr).unwrap();
    assert!(warnings.contains("full-26") && !warnings.contains("full-25"), "{warnings}");

    api.delete(&path_of(&all[1]));
    eventually("the oldest that was left out comes in", || {
        accepted(api, &extra[0])["status"] == "True" && is_applied("full-26")
    });
    assert_eq!(accepted(api, &extra[1])["reason"], "QuotaExceeded");
    assert!(!is_applied("full-27"));
}

#[test]
fn a_new_replica_holds_what_it_keeps_and_not_what_the_objects_weigh() {
    let plane = ControlPlane::builder().api_only().start();
    let (api, mut usher) = (&plane.api, Usher::install(&plane, &[STATIC]));
    api.create_namespace(TENANT, &[]);
    let unburdened = peak_mebibytes(&usher.replicas[0]);
    usher.scale(0);

    let long = "x".repeat(1_000_000);
    let labels: Value =
        (0..2_000).map(|at| (format!("{}.example/k{at}", &long[..200]), &long[..60])).collect();
    let burdens = [
        (json!({"metadata": {"labels": labels}}), "Valid"),
        // The API server sends each of these as six bytes.
        (json!({"metadata": {"annotations": {"a": "<".repeat(200_000)}}}), "Valid"),
        (json!({"unknown": long}), "Invalid"),
        (json!({&long[..500_000]: 1}), "Invalid"),
        (json!({"spec": {"exclude": [{"images": [format!("*{long}")]}]}}), "Invalid"),
        (json!({"spec": {"exclude": [{"images": vec!["a*"; 39_000]}]}}), "Invalid"),
    ];
    let mut stored = Vec::new();
    for (at, (burden, reason)) in burdens.iter().cycle().take(36).enumerate() {
        let policy = policy(&format!("heavy-{at}"), 200);
        api.create(&merged(policy.clone(), burden.clone()));
        stored.push((policy, reason));
    }
    let status =
        json!({"status": {"acceptedSpec": {"a": long}, "conditions": [{"message": "forged"}]}});
    api.patch(&format!("{}/status", path_of(&api.create(&policy("forged", 200)))), &status);
    for at in 0..40 {
        let metadata =
            json!({"name": format!("heavy-{at}"), "annotations": {"a": "<".repeat(200_000)}});
        api.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    }

    usher.scale(1);
    for (policy, reason) in &stored {
        assert_eq!(accepted(api, policy)["reason"], **reason);
    }
    assert_eq!(accepted(api, &policy("forged", 200))["reason"], "Valid");
    let peak = peak_mebibytes(&usher.replicas[0]);
    println!("peak RSS {peak} MiB, and {unburdened} MiB with an empty cluster");
    assert!(peak < unburdened + 25, "the peak grew from {unburdened} to {peak} MiB");
}
