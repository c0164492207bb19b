//! How stored policies and new namespaces reach admission, and the status that policies get.

use serde_json::{Value, json};

use crate::harness::{
    Api, ControlPlane, Run, STATIC, Usher, cluster_policy, eventually, merged, node, path_of, pod,
    repository, text,
};

const VALIDATING: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/usher";

/// Specs that the API server would prune or default into a wider policy, and the field at fault.
fn slips() -> Vec<(Value, &'static str)> {
    let with = |mut spec: Value| {
        spec["inject"] = json!({"nodeSelector": {"pool": "wrong"}});
        spec
    };
    let all = json!({"allPods": true});
    vec![
        (with(json!({"match": {"namespace": ["x"]}})), "namespace"),
        (with(json!({"match": all, "mdoe": "Audit"})), "mdoe"),
        (with(json!({"match": all, "priority": null})), "priority"),
        (with(json!({"match": {}})), "match"),
        (with(json!({"match": {"workloadKinds": ["None"], "namespaces": null}})), "namespaces"),
        (with(json!({"match": {"workloadKinds": ["None"], "namespaces": []}})), "namespaces"),
        (with(json!({"match": {"podSelector": {}}})), "podSelector"),
        (with(json!({"match": {"podSelector": {"matchLabel": {"a": "b"}}}})), "matchLabel"),
        (with(json!({"match": all, "exclude": [{"workloadName": ["x"]}]})), "workloadName"),
    ]
}

/// Waits for the condition of the policy's present generation.
pub fn accepted(api: &Api, policy: &Value) -> Value {
    eventually("the policy has its status", || {
        let stored = api.get(&path_of(policy));
        let condition = &stored["status"]["conditions"][0];
        (condition["observedGeneration"] == stored["metadata"]["generation"])
            .then(|| condition.clone())
    })
}

#[test]
fn a_slip_is_refused_through_any_helm_chart_or_else_reported_and_not_applied() {
    let plane = ControlPlane::builder().api_only().start();
    let (api, mut usher) = (&plane.api, Usher::install(&plane, &[STATIC]));
    let mut policies: Vec<_> = (slips().into_iter().enumerate())
        .map(|(at, (spec, field))| (cluster_policy(&format!("slip-{at}"), spec), field))
        .collect();
    let valid = json!({"match": {"allPods": true}, "inject": {"nodeSelector": {"pool": "wrong"}}});
    policies.push((merged(cluster_policy("outdented", valid), json!({"mode": "Audit"})), "mode"));

    plane.scratch.write("mine/Chart.yaml", "{apiVersion: v2, name: mine, version: 1.0.0}");
    for (at, (policy, field)) in policies.iter().enumerate() {
        plane.scratch.write("mine/templates/policy.yaml", format!("# A policy\n{policy:#}"));
        for helm in ["helm", "helm3"] {
            let args = ["install", &format!("{helm}-{at}"), &plane.scratch.path("mine")];
            let error = plane.command(helm, &args).fails();
            assert!(error.contains("denied the request") && error.contains(field), "{error}");
        }
    }

    usher.scale(0);
    let mut no_mode = cluster_policy("no-mode", policies[1].0["spec"].clone());
    no_mode["spec"]["mode"] = Value::Null;
    assert!(api.try_create(&no_mode).message().contains("spec.mode"), "it must not become Enforce");
    for (policy, _) in &policies {
        api.create(policy);
    }
    usher.scale(1);
    for (policy, field) in &policies {
        let condition = accepted(api, policy);
        assert_eq!([&condition["status"], &condition["reason"]], ["False", "Invalid"]);
        assert!(text(&condition["message"]).contains(field), "{condition}");
    }
    api.create_namespace("x", &[]);
    assert_eq!(api.create(&pod("x", "free", json!({})))["spec"]["nodeSelector"], Value::Null);
}

#[test]
fn a_slip_in_the_charts_own_policies_is_refused_before_usher_runs() {
    for (spec, field) in slips() {
        let policies = format!("policies={}", json!([{"name": "slip", "spec": spec}]));
        let mut helm = std::process::Command::new("helm");
        helm.args([
            "template",
            &repository("manifests/chart"),
            "-n",
            "usher-system",
            crate::harness::IMAGE,
        ]);
        helm.args(["--set-json", &policies]);
        let error = helm.fails();
        assert!(error.contains(field), "{error}");
    }
}

#[test]
fn an_invalid_edit_opens_no_reservation_even_after_a_restart() {
    let plane = ControlPlane::builder().api_only().start();
    let (api, mut usher) = (&plane.api, Usher::install(&plane, &[]));
    api.create_namespace("outside", &[]);
    let spec = json!({"match": {"namespaces": ["ml"]}, "reserve": {"label": "pool=gpu"}});
    let policy = cluster_policy("gpu", spec);
    let intruder = pod("outside", "intruder", json!({"nodeSelector": {"pool": "gpu"}}));
    usher.apply([&policy]);
    assert_eq!(accepted(api, &policy)["status"], "True");

    let edit = json!({"spec": {"mdoe": "Audit"}});
    api.try_patch(&path_of(&policy), &edit).denied();
    api.try_patch(&path_of(&policy), &json!({"mode": "Audit"})).denied();
    let hooks = merged(api.get(VALIDATING), json!({"metadata": {"resourceVersion": null}}));
    api.delete(VALIDATING);
    eventually("the edit is stored", || api.try_patch(&path_of(&policy), &edit).result());
    api.create(&hooks);
    assert_eq!(accepted(api, &policy)["reason"], "InvalidEdit");
    api.dry_run(&intruder).denied();

    usher.scale(0);
    usher.scale(1);
    api.dry_run(&intruder).denied();

    api.patch(&path_of(&policy), &json!({"spec": {"mdoe": null, "mode": "Audit"}}));
    assert_eq!(accepted(api, &policy)["status"], "True");
    usher.sync();
    api.dry_run(&intruder).ok();
}

#[test]
fn each_status_is_written_once_and_not_again_by_a_new_replica() {
    let plane = ControlPlane::builder().api_only().audit().start();
    let (api, mut usher) = (&plane.api, Usher::install(&plane, &[STATIC]));
    usher.scale(0);
    let spec = json!({"match": {"namespaces": ["none"]}, "inject": {"schedulerName": "other"}});
    // More than one page of a list.
    let policies: Vec<_> = (0..260)
        .map(|at| api.create(&cluster_policy(&format!("many-{at}"), spec.clone())))
        .collect();
    let writes = || {
        let mut events = plane.audit_events();
        events.retain(|event| {
            let uri = text(&event["requestURI"]);
            uri.contains("/many-") && event["responseStatus"]["code"] == 200
        });
        events.len()
    };
    usher.scale(2);
    for policy in &policies {
        assert_eq!(accepted(api, policy)["status"], "True");
    }
    usher.scale(0);
    usher.scale(1);
    let last = api.create(&cluster_policy("last", spec));
    accepted(api, &last);
    assert_eq!(writes(), policies.len());
}

#[test]
fn the_first_pod_of_a_new_namespace_gets_its_policy() {
    let plane = ControlPlane::builder().api_only().start();
    let (api, usher) = (&plane.api, Usher::install(&plane, &["--set=timeoutSeconds=30"]));
    let spec = json!({
        "match": {"namespaceSelector": {"matchLabels": {"tier": "gold"}}},
        "inject": {"nodeSelector": {"pool": "$(namespace.name)"}},
    });
    usher.apply([&cluster_policy("gold", spec)]);
    for name in (0..100).map(|at| format!("new-{at}")) {
        api.create_namespace(&name, &["tier=gold"]);
        assert_eq!(
            api.create(&pod(&name, "first", json!({})))["spec"]["nodeSelector"]["pool"],
            *name
        );
    }

    // On loopback the watch nearly always wins, so stop it: usher may still get, but not watch.
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/usher";
    api.patch(role, &json!([{"op": "replace", "path": "/rules/0/verbs", "value": ["get"]}]));
    plane.stop_api_server();
    eventually("the log names the cause", || {
        usher.replicas[0].process.log().contains("Connection refused")
    });
    plane.start_api_server();
    eventually("usher's watch is refused", || {
        usher.replicas[0].process.log().contains("forbidden")
    });
    api.create_namespace("unseen", &["tier=gold"]);
    let admitted =
        eventually("it is admitted", || api.dry_run(&pod("unseen", "p", json!({}))).result());
    assert_eq!(admitted["spec"]["nodeSelector"]["pool"], "unseen");
}

#[test]
fn usher_decides_nothing_until_every_watch_has_listed() {
    let plane = ControlPlane::builder().api_only().start();
    let (api, mut usher) = (&plane.api, Usher::install(&plane, &[]));
    let crd =
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/usherpolicies.placement.usher";
    // usher allows this once it sees that no policy is left.
    eventually("the CRD is deleted", || api.try_delete(crd).result());
    usher.scale(0);
    eventually("the CRD is gone", || api.try_get(crd).code == 404);

    let replica = usher.spawn_replica(&[]);
    eventually("usher names the cause", || replica.process.log().contains("CRDs installed?"));
    eventually("the probe names the watch", || {
        let reply = replica.admin.try_get("/readyz");
        if reply.code == 503 && reply.message().contains("usherpolicies") {
            Ok(())
        } else {
            Err(reply)
        }
    });
    let review = std::fs::read(repository("tests/fixtures/reviews/bare-pod.json")).unwrap();
    let review = serde_json::from_slice(&review).unwrap();
    let reply = eventually("it has its certificate", || {
        Some(replica.webhook.send("POST", "/mutate", "application/json", &review))
            .filter(|it| it.code != 0)
    });
    assert_eq!(reply.code, 503);

    plane.kubectl(&["apply", "-f", &repository("manifests/crds.yaml")]).ok();
    usher.wait_until_admitting();
    let runtime_classes = r#"usher_watch_ready{resource="runtimeclasses"} 1"#;
    assert!(usher.replicas[0].metrics().contains(runtime_classes));
}

#[test]
fn a_status_that_could_not_be_written_is_tried_again() {
    let plane = ControlPlane::builder().api_only().start();
    let (api, usher) = (&plane.api, Usher::install(&plane, &[]));
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/usher";
    let rules = api.get(role)["rules"].take();
    let read_only = rules.to_string().replace(r#"["get","patch"]"#, r#"["get"]"#);
    api.patch(role, &json!({"rules": serde_json::from_str::<Value>(&read_only).unwrap()}));
    let spec = json!({"match": {"namespaces": ["none"]}, "inject": {"schedulerName": "other"}});
    let mut names = (0..).map(|at| format!("retried-{at}"));
    // The API server takes a moment to apply a role.
    let policy = eventually("a write is forbidden", || {
        let name = names.next().unwrap();
        let policy = api.create(&cluster_policy(&name, spec.clone()));
        let failed = format!("policy={name} ");
        eventually("usher tries", || {
            let is_written = !api.get(&path_of(&policy))["status"].is_null();
            let has_failed = usher.replicas[0].process.log().contains(&failed);
            (is_written || has_failed).then_some(has_failed)
        })
        .then_some(policy)
    });
    api.patch(role, &json!({"rules": rules}));
    assert_eq!(accepted(api, &policy)["status"], "True");
}

#[test]
fn a_policy_too_large_to_be_copied_into_its_status_is_in_force_and_says_so() {
    let plane = ControlPlane::builder().api_only().start();
    let (api, _usher) = (&plane.api, Usher::install(&plane, &["--set=timeoutSeconds=30"]));
    api.create_namespace("shop", &[]);
    for (name, digits, is_copied) in [("tags", 8, true), ("digests", 110, false)] {
        let image = |at: usize| format!("registry.example/app:{at:0digits$}");
        let matcher = json!({"allImages": (0..10_000).map(image).collect::<Vec<_>>()});
        let inject = json!({"nodeSelector": {"listed": name}});
        let policy = api.create(&cluster_policy(name, json!({"match": matcher, "inject": inject})));
        let condition = accepted(api, &policy);
        assert_eq!(condition["status"], "True");
        assert_eq!(text(&condition["message"]).contains("too large"), !is_copied);
        assert_eq!(api.get(&path_of(&policy))["status"]["acceptedSpec"].is_object(), is_copied);
        let pod =
            pod("shop", name, json!({"containers": [{"name": "app", "image": image(9_999)}]}));
        eventually("it applies", || {
            api.dry_run(&pod).ok()["spec"]["nodeSelector"]["listed"] == name
        });
    }
}

#[test]
fn usher_follows_etcd_back_to_a_backup() {
    let plane = ControlPlane::builder().api_only().start();
    let (api, _usher) = (&plane.api, Usher::install(&plane, &[]));
    api.create_namespace("shop", &["tier=old"]);
    let inject = |key: &str| json!({"nodeSelector": {key: "$(namespace.labels.tier)"}});
    let policy = |key: &str| {
        cluster_policy(key, json!({"match": {"namespaces": ["shop"]}, "inject": inject(key)}))
    };
    let selects = |expected: Value| {
        eventually("pods get the selector", || {
            let placed = api.dry_run(&pod("shop", "probe", json!({}))).result()?;
            let selector = &placed["spec"]["nodeSelector"];
            if *selector == expected { Ok(()) } else { Err(selector.to_string()) }
        })
    };
    accepted(api, &api.create(&policy("before")));
    plane.back_up_etcd();

    // The restored cluster must not reach usher's last version again by itself.
    for at in 0..200 {
        api.patch(
            "/api/v1/namespaces/shop",
            &json!({"metadata": {"labels": {"n": at.to_string()}}}),
        );
    }
    api.patch("/api/v1/namespaces/shop", &json!({"metadata": {"labels": {"tier": "new"}}}));
    api.delete(&path_of(&policy("before")));
    api.create(&policy("after"));
    selects(json!({"after": "new"}));

    plane.restore_etcd();
    selects(json!({"before": "old"}));
}

#[test]
fn a_reservations_status_names_partly_marked_nodes_until_they_are_mended() {
    let plane = ControlPlane::builder().api_only().audit().start();
    let (api, mut usher) = (&plane.api, Usher::install(&plane, &[]));
    usher.scale(2);
    let (label, taint) = ("pool=gpu", "pool=gpu:NoSchedule");
    api.create(&node("whole", &[label], &[taint]));
    api.create(&node("tainted", &[], &[taint]));
    (0..7).for_each(|at| drop(api.create(&node(&format!("labelled-{at}"), &[label], &[]))));
    let spec =
        json!({"match": {"namespaces": ["ml"]}, "reserve": {"label": label, "taint": taint}});
    let policy = api.create(&cluster_policy("gpu", spec));
    let warning = || api.get(&path_of(&policy))["status"]["conditions"][2].clone();

    eventually("the nodes are named", || warning()["type"] == "NodesMarked");
    let message = warning()["message"].to_string();
    for part in ["7 nodes have the reserved label", "labelled-4 and 2 more", "label: tainted."] {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(accepted(api, &policy)["status"], "True");

    usher.scale(0);
    api.delete("/api/v1/nodes");
    usher.scale(2);
    eventually("new replicas clear the warning", || warning().is_null());
    let is_write = |event: &&Value| {
        text(&event["requestURI"]).contains("/gpu/status") && event["responseStatus"]["code"] == 200
    };
    let writes = plane.audit_events().iter().filter(is_write).count();
    // One each for Accepted, for Active, for the warning, for the count of nodes and for the clearing.
    assert!(writes <= 5, "two replicas made {writes} writes");
}
