//! `usher plan` on a live cluster, compared with what then happens there, and the ways to read a cluster.

use serde_json::{Value, json};

use crate::harness::{
    Api, ControlPlane, Run, USHER, Usher, cluster_policy, eventually, items, merged, node, pod,
    repository, text, workload,
};

/// Runs usher, and gives its JSON, exit status and standard error.
#[track_caller]
pub fn usher_json(plane: &ControlPlane, args: &[&str]) -> (Value, i32, String) {
    let output = plane.command(USHER, args).args(["-o", "json"]).feed("");
    let stderr = String::from_utf8(output.stderr).unwrap();
    let json = serde_json::from_slice(&output.stdout).expect(&stderr);
    (json, output.status.code().unwrap(), stderr)
}

pub fn pin(name: &str, matcher: Value, pool: &str) -> Value {
    let inject = json!({"nodeSelector": {"pool": pool}, "tolerations": [{"key": "pool", "value": pool, "effect": "NoSchedule"}]});
    cluster_policy(name, json!({"match": matcher, "inject": inject}))
}

/// Nodes `a1` and `a2`, and the tainted `b1` and `b2`, of 64 CPUs each.
fn two_pools(api: &Api) {
    for name in ["a1", "a2"] {
        api.create(&node(name, &["pool=a"], &[]));
    }
    for name in ["b1", "b2"] {
        api.create(&node(name, &["pool=b"], &["pool=b:NoSchedule"]));
    }
    api.create_namespace("shop", &[]);
}

pub fn replicas(workload: Value, count: usize) -> Value {
    merged(workload, json!({"spec": {"replicas": count}}))
}

/// Each pod's node, or "" for one that the scheduler has given up on; `None` while one is undecided.
fn seats(api: &Api, app: &str) -> Option<Vec<String>> {
    let seat = |pod: &Value| match pod["spec"]["nodeName"].as_str() {
        Some(node) => Some(node.to_owned()),
        None => items(&pod["status"]["conditions"])
            .any(|c| c["reason"] == "Unschedulable")
            .then(String::new),
    };
    api.pods("shop", app).iter().map(seat).collect()
}

#[test]
fn what_the_plan_says_is_what_happens() {
    let plane = ControlPlane::start();
    let api = &plane.api;
    two_pools(api);
    let large = json!({"containers": [{"name": "main", "image": "app", "resources": {"requests": {"cpu": "40"}}}]});
    let originals = [
        (replicas(workload("Deployment", "shop", "moves", json!({})), 3), 3),
        (workload("StatefulSet", "shop", "stays", json!({})), 1),
        (replicas(workload("Deployment", "shop", "spreads", json!({})), 3), 3),
        (workload("Deployment", "shop", "clashes", json!({"nodeSelector": {"pool": "a"}})), 1),
        (workload("Deployment", "shop", "lost", json!({})), 1),
        (replicas(workload("Deployment", "shop", "crowded", large), 2), 2),
        (
            workload(
                "DaemonSet",
                "shop",
                "agent",
                json!({"tolerations": [{"operator": "Exists"}]}),
            ),
            4,
        ),
    ];
    for (object, pods) in &originals {
        api.create(object);
        api.nodes_of("shop", text(&object["metadata"]["name"]), *pods);
    }
    let one_node = json!({"spec": {"inject": {"nodeSelector": {"kubernetes.io/hostname": "b1"}}}});
    let reserve = json!({"spec": {"reserve": {"label": "pool=b", "taint": "pool=b:NoSchedule"}}});
    let spread = json!([{"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}]);
    let spread = json!({"match": {"workloadNames": ["spreads"]}, "inject": {"topologySpreadConstraints": spread}});
    let policies = [
        cluster_policy("spread", spread),
        merged(pin("pin", json!({"workloadNames": ["moves", "clashes", "crowded"]}), "b"), reserve),
        merged(pin("narrow", json!({"workloadNames": ["crowded"]}), "b"), one_node),
        pin("typo", json!({"workloadNames": ["lost"]}), "c"),
    ];
    let file = plane.scratch.write("policies.json", json!({"items": policies}).to_string());

    // usher is not installed yet.
    let (plan, code, stderr) = usher_json(&plane, &["plan", "-p", &file]);
    assert_eq!((code, stderr.as_str()), (1, ""));
    let said = |w: &Value| json!([w["name"], w["outcome"], w["pending"], w["leaves"]]);
    assert_eq!(
        items(&plan["workloads"]).map(said).collect::<Value>(),
        json!([
            ["clashes", "Refused", 1, []],
            ["lost", "FitsNowhere", 1, []],
            ["crowded", "Changed", 1, []],
            ["spreads", "Changed", 1, []],
            ["agent", "Changed", 0, ["b1", "b2"]],
            ["moves", "Changed", 0, []],
            ["stays", "Unchanged", 0, []],
        ])
    );

    let usher = Usher::install(&plane, &[]);
    usher.apply(&policies);
    plane.kubectl(&["-n", "shop", "rollout", "restart", "daemonset/agent"]).ok();
    plane.kubectl(&["-n", "shop", "delete", "--wait=false", "pods", "-l", "app!=agent"]).ok();
    for (app, pools) in [
        ("lost", "-"),
        ("crowded", "-b"),
        ("agent", "aa"),
        ("moves", "bbb"),
        ("stays", "a"),
        ("spreads", "-aa"),
    ] {
        eventually(&format!("{app} is on {pools}"), || {
            let mut seats = seats(api, app).unwrap_or_default();
            seats.sort();
            let found: String =
                seats.iter().map(|node| node.chars().next().unwrap_or('-')).collect();
            if found == pools { Ok(()) } else { Err(found) }
        });
    }
    eventually("the Deployment reports the plan's refusal", || {
        let status = api.get("/apis/apps/v1/namespaces/shop/deployments/clashes")["status"].take();
        let told = |c: &Value| text(&c["message"]).ends_with(text(&plan["workloads"][0]["reason"]));
        if items(&status["conditions"]).any(told) { Ok(()) } else { Err(status) }
    });
    let (again, code, _) = usher_json(&plane, &["plan", "-p", &file, "-n", "shop"]);
    assert_eq!((&again["summary"]["unchanged"], code), (&json!(7), 0), "{again:#}");
}

#[test]
fn a_rollout_sticks_only_where_the_plan_says_so() {
    let plane = ControlPlane::start();
    let api = &plane.api;
    two_pools(api);
    for (app, keys) in [("sticks", json!(null)), ("rolls", json!(["pod-template-hash"]))] {
        let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}, "matchLabelKeys": keys});
        let spec = json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
        api.create(&replicas(workload("Deployment", "shop", app, spec), 2));
        api.nodes_of("shop", app, 2);
    }
    let policy = pin("pin", json!({"namespaces": ["shop"]}), "a");
    let file = plane.scratch.write("policy.json", policy.to_string());
    let (plan, code, _) = usher_json(&plane, &["plan", "-p", &file]);
    let said = |w: &Value| json!([w["name"], w["pending"], w["stuckRollout"].is_string()]);
    let said: Value = items(&plan["workloads"]).map(said).collect();
    assert_eq!((said, code), (json!([["sticks", 0, true], ["rolls", 0, false]]), 1));

    let usher = Usher::install(&plane, &[]);
    usher.apply(&[policy]);
    plane.kubectl(&["-n", "shop", "rollout", "restart", "deployment"]).ok();
    plane.kubectl(&["-n", "shop", "rollout", "status", "deployment/rolls", "--timeout=60s"]).ok();
    eventually("the new pod finds no node beside the old ones", || {
        let mut seats = seats(api, "sticks").unwrap_or_default();
        seats.sort();
        if seats == ["", "a1", "a2"] { Ok(()) } else { Err(seats) }
    });
}

#[test]
fn every_way_of_reading_a_cluster_agrees() {
    let plane = ControlPlane::builder().scheduler(false).kubelet(false).start();
    let api = &plane.api;
    two_pools(api);
    plane.kubectl(&["apply", "--server-side", "-f", &repository("manifests/crds.yaml")]).ok();
    eventually("a policy is stored", || {
        api.try_apply(&pin("pin", json!({"namespaces": ["shop"]}), "b")).result()
    });
    // More than a page.
    for number in 0..520 {
        api.create(&pod("shop", &format!("p{number}"), json!({"nodeName": "a1"})));
    }
    let (live, _, stderr) = usher_json(&plane, &["drift"]);
    assert_eq!((items(&live["pods"]).count(), stderr.as_str()), (520, ""));

    let page = std::fs::read_to_string(repository("docs/snapshots.md")).unwrap();
    let documented = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    for format in ["json", "yaml"] {
        let file = plane.scratch.path(&format!("cluster.{format}"));
        let script =
            documented.replace("-o json", &format!("-o {format}")).replace("cluster.json", &file);
        plane.command("sh", &["-e"]).ok_with(&script);
        assert_eq!(
            usher_json(&plane, &["drift", "--snapshot", &file]),
            (live.clone(), 1, String::new())
        );
    }

    let tenant = plane.kubeconfig_for("tenant", &plane.namespace_admin("shop"));
    let (_, code, stderr) = usher_json(&plane, &["drift", "-n", "shop", "--kubeconfig", &tenant]);
    for missing in [
        "you may not list nodes",
        "you may not list clusterusherpolicies",
        "outside namespace shop you may not list pods",
    ] {
        assert!(code == 2 && stderr.contains(missing), "{code}: {stderr}");
    }

    plane.kubectl(&["apply", "-f", &repository("manifests/reader-role.yaml")]).ok();
    plane
        .kubectl(&[
            "create",
            "clusterrolebinding",
            "reader",
            "--clusterrole=usher-reader",
            "--user=tenant",
        ])
        .ok();
    eventually("the role is enough", || {
        let (drift, _, stderr) = usher_json(&plane, &["drift", "--kubeconfig", &tenant]);
        if drift == live && stderr.is_empty() { Ok(()) } else { Err(stderr) }
    });
}
