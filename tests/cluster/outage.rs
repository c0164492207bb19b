//! What fails open and what fails closed while usher is down.

use serde_json::json;

use crate::harness::{
    ControlPlane, Reply, Run, Usher, cluster_policy, eventually, merged, node, path_of, pod,
    repository, workload,
};

#[track_caller]
fn assert_closed(reply: Reply) {
    assert!(reply.message().contains("failed calling webhook"), "{reply:?}");
}

#[test]
fn with_usher_down_only_what_it_must_judge_is_refused() {
    let plane = ControlPlane::start();
    let (api, mut usher) = (&plane.api, Usher::install(&plane, &[]));
    for name in ["shop", "openshift-dns", "not-kube-system", "kube-system-2"] {
        api.create_namespace(name, &[]);
    }
    let spec = json!({"match": {"allPods": true}, "inject": {"nodeSelector": {"pool": "a"}}});
    let policy = cluster_policy("shop", spec.clone());
    usher.apply([&policy]);
    // With no node yet, the Job's pod waits out the rest of usher's life.
    let job = api.create(&workload("Job", "shop", "job", json!({})));
    eventually("the Job has its pod", || api.pods("shop", "job").len() == 1);
    let held = merged(
        pod("shop", "held", json!({})),
        json!({"metadata": {"finalizers": ["a.example/b"]}}),
    );
    let held = path_of(&api.create(&held));
    let agent = path_of(&api.create(&workload("DaemonSet", "shop", "agent", json!({}))));
    usher.scale(0);

    for namespace in ["shop", "not-kube-system", "kube-system-2"] {
        assert_closed(api.try_create(&pod(namespace, "plain", json!({}))));
    }
    assert_closed(api.try_create(&pod("shop", "host", json!({"hostNetwork": true}))));
    assert_closed(api.try_create(&workload("DaemonSet", "shop", "second", json!({}))));
    let wildcard =
        json!([{"op": "add", "path": "/spec/tolerations/-", "value": {"operator": "Exists"}}]);
    assert_closed(api.try_patch(&held, &wildcard));
    let label = json!({"metadata": {"labels": {"edited": "yes"}}});
    assert_closed(api.try_patch(&agent, &json!({"spec": {"template": label}})));
    assert_closed(api.try_patch(&path_of(&policy), &json!({"spec": {"mode": "Audit"}})));

    api.create(&node("only", &["pool=a"], &[]));
    for namespace in ["kube-system", "openshift-dns", "usher-system"] {
        api.create(&workload("DaemonSet", namespace, "network", json!({})));
        assert_eq!(api.nodes_of(namespace, "network", 1), ["only"]);
    }
    for path in [&held, &agent, &path_of(&policy)] {
        api.patch(path, &label);
    }
    api.delete(&held);
    api.patch(&held, &json!({"metadata": {"finalizers": null}}));
    eventually("the Job finishes", || {
        api.get(&path_of(&job))["status"]["completionTime"].is_string()
    });
    api.delete(&path_of(&job));
    eventually("its pod goes", || api.list("/api/v1/namespaces/shop/pods").is_empty());
    api.create(&workload("Deployment", "shop", "web", json!({})));
    assert_closed(api.try_create(&cluster_policy("new", spec)));
    api.delete(&path_of(&policy));
}

#[test]
fn each_way_out_lets_pods_in_and_can_be_undone() {
    // The garbage collector deletes the third configuration.
    let plane = ControlPlane::builder().scheduler(false).kubelet(false).start();
    let spec =
        json!({"match": {"namespaces": ["shop"]}, "inject": {"nodeSelector": {"pool": "a"}}});
    let policies = format!("policies={}", json!([{"name": "shop", "spec": spec}]));
    let (api, mut usher) = (&plane.api, Usher::install(&plane, &["--set-json", &policies]));
    api.create_namespace("shop", &[]);
    let create = || api.dry_run(&pod("shop", "probe", json!({})));
    let upgrade = |value: &str| {
        let chart = repository("manifests/chart");
        plane
            .helm(&[
                "upgrade",
                "usher",
                &chart,
                "-n",
                "usher-system",
                "--reuse-values",
                "--set",
                value,
            ])
            .ok();
    };
    let hooks = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
    upgrade("failurePolicy=Ignore");
    eventually("usher has applied it", || {
        !api.get(&format!("{hooks}/usher"))["webhooks"].to_string().contains("Fail")
    });
    usher.sync();
    usher.scale(0);
    create().ok();
    upgrade("failurePolicy=Fail");
    usher.scale(1);
    usher.scale(0);
    assert_closed(create());

    plane
        .kubectl(&[
            "delete",
            "mutatingwebhookconfiguration,validatingwebhookconfiguration",
            "usher",
        ])
        .ok();
    eventually("pods are admitted", || create().result());
    eventually("the third configuration goes too", || {
        api.try_get(&format!("{hooks}/zzzz-usher")).code == 404
    });
    usher.spawn_replica(&[]).wait_until_ready();
    upgrade("failurePolicy=Fail");
    usher.wait_until_admitting();
    assert_eq!(create().ok()["spec"]["nodeSelector"]["pool"], "a");
}
