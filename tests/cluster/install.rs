//! Installing, upgrading and uninstalling, and the rights that come with it.

use serde_json::{Value, json};

use crate::harness::{
    Api, ControlPlane, IMAGE, Run, USHER, Usher, cluster_policy, eventually, merged, path_of, pod,
    repository, workload,
};

fn pin(pool: &str) -> Value {
    json!({"match": {"namespaces": ["shop"]}, "inject": {"nodeSelector": {"pool": pool}}})
}

fn shop_pod_gets(api: &Api, selector: Value) {
    eventually(&format!("a pod is admitted with the selector {selector}"), || {
        let reply = api.dry_run(&pod("shop", "probe", json!({})));
        let right = reply.is_ok() && reply.body["spec"]["nodeSelector"] == selector;
        if right { Ok(()) } else { Err(reply) }
    });
}

fn life_cycle(helm: &str, namespace: &str) {
    let plane = ControlPlane::builder().api_only().start();
    let (api, chart) = (&plane.api, repository("manifests/chart"));
    let deploy = |verb: &str, pool: &str| {
        let policies = format!("policies={}", json!([{"name": "from-chart", "spec": pin(pool)}]));
        let args = [verb, "usher", &chart, "-n", namespace, "--create-namespace", IMAGE];
        plane.command(helm, &args).args(["--set-json", &policies]).ok();
    };
    api.create_namespace("shop", &[]);
    deploy("install", "old");
    shop_pod_gets(api, Value::Null);
    let mut usher = Usher::attach(&plane, namespace);
    usher.scale(1);
    shop_pod_gets(api, json!({"pool": "old"}));

    let own = merged(pin("mine"), json!({"mode": "Audit"}));
    let own = api.create(&cluster_policy("own", own));
    deploy("upgrade", "new");
    shop_pod_gets(api, json!({"pool": "new"}));

    plane.command(helm, &["uninstall", "usher", "-n", namespace]).ok();
    usher.scale(0);
    shop_pod_gets(api, Value::Null);
    assert_eq!(api.get(&path_of(&own))["spec"], own["spec"]);
    assert_eq!(api.try_get(&path_of(&cluster_policy("from-chart", json!({})))).code, 404);

    deploy("install", "again");
    drop(usher);
    let mut usher = Usher::attach(&plane, namespace);
    usher.scale(1);
    shop_pod_gets(api, json!({"pool": "again"}));
}

#[test]
fn helm_4_installs_upgrades_and_uninstalls() {
    life_cycle("helm", "usher-system");
}

#[test]
fn helm_3_does_too_in_another_namespace() {
    life_cycle("helm3", "admission");
}

#[test]
fn install_yaml_gives_a_restricted_usher_with_few_rights() {
    let plane = ControlPlane::builder().scheduler(false).kubelet(false).start();
    let api = &plane.api;
    let apply = || plane.kubectl(&["apply", "-f", &repository("manifests/install.yaml")]).feed("");
    assert_eq!(String::from_utf8(apply().stderr).unwrap(), "", "no error, and no warning");
    eventually("its pods pass Pod Security, with usher down", || {
        api.list("/api/v1/namespaces/usher-system/pods").len() == 2
    });
    let mut usher = Usher::attach(&plane, "usher-system");
    usher.scale(1);
    assert!(apply().status.success());
    api.create_namespace("shop", &[]);
    usher.apply([&cluster_policy("shop", pin("a"))]);
    shop_pod_gets(api, json!({"pool": "a"}));

    let explained = plane.kubectl(&["explain", "clusterusherpolicy.spec.match.requests"]).ok();
    assert!(explained.contains("nvidia.com/gpu"), "{explained}");
    eventually("kubectl get shows defaults and the verdict", || {
        let table = plane.kubectl(&["get", "usher", "--no-headers"]).ok();
        let row: Vec<_> = table.split_whitespace().skip(1).take(5).collect();
        if row == ["Enforce", "Deny", "0", "True", "True"] { Ok(()) } else { Err(table) }
    });

    let account = plane.as_service_account("usher-system", "usher");
    let secrets = "/api/v1/namespaces/usher-system/secrets";
    let metadata = json!({"name": "other", "namespace": "usher-system"});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata});
    for reply in [
        account.try_get(secrets),
        account.try_get(&path_of(&secret)),
        account.try_create(&secret),
        account.try_apply(&secret),
        account.try_get("/api/v1/pods"),
        account.try_create(&workload("Job", "usher-system", "job", json!({}))),
        account.try_apply(&cluster_policy("shop", pin("b"))),
    ] {
        assert_eq!(reply.code, 403, "{reply:?}");
    }

    let tenant = plane.namespace_admin("shop");
    let spec = json!({"match": {"allPods": true}, "inject": {"nodeSelector": {"disk": "ssd"}}});
    let namespaced = json!({"kind": "UsherPolicy", "metadata": {"namespace": "shop"}});
    let own = merged(cluster_policy("own", spec), namespaced);
    eventually("a namespace's admin may make an UsherPolicy", || tenant.try_create(&own).result());
    shop_pod_gets(api, json!({"pool": "a", "disk": "ssd"}));
    assert_eq!(tenant.try_patch(&format!("{}/status", path_of(&own)), &json!({})).code, 403);
    assert_eq!(tenant.try_create(&cluster_policy("wide", pin("b"))).code, 403);

    let delete = plane
        .kubectl(&["delete", "--wait=false", "-f", &repository("manifests/install.yaml")])
        .fails();
    assert!(delete.contains("would delete every policy"), "{delete}");
    shop_pod_gets(api, Value::Null);
    assert_eq!(api.get(&path_of(&own))["metadata"]["deletionTimestamp"], Value::Null);
    let explain = ["explain", "-n", "shop", "-f", "-"];
    let said = plane
        .command(USHER, &explain)
        .feed(&pod("shop", "p", json!({"nodeSelector": {"pool": "b"}})).to_string());
    assert!(!String::from_utf8(said.stdout).unwrap().contains("refuse"));
    assert!(String::from_utf8(said.stderr).unwrap().contains("webhooks have been removed"));
}

#[test]
fn an_upgrade_keeps_a_platforms_edit_and_usher_follows_its_settings_without_a_restart() {
    let hooks = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/usher";
    for selector in ["{}", r#"{"matchLabels": {"usher": "on"}}"#] {
        let plane = ControlPlane::builder().api_only().start();
        let (api, chart) = (&plane.api, repository("manifests/chart"));
        let usher = Usher::install(&plane, &[&format!("--set-json=namespaceSelector={selector}")]);
        api.create_namespace("shop", &["usher=on"]);
        usher.apply([&cluster_policy(
            "all",
            merged(pin("a"), json!({"match": {"namespaces": ["sh*"]}})),
        )]);
        shop_pod_gets(api, json!({"pool": "a"}));

        let exempt = json!([{"key": "control-plane", "operator": "DoesNotExist"}]);
        let path = "/webhooks/0/namespaceSelector/matchExpressions";
        api.patch(hooks, &json!([{"op": "add", "path": path, "value": exempt}]));
        let values = ["--reuse-values", "--set=extraSystemNamespaces={shop}"];
        plane.helm(&["upgrade", "usher", &chart, "-n", "usher-system"]).args(values).ok();
        shop_pod_gets(api, Value::Null);
        assert_eq!(api.get(hooks).pointer(path), Some(&exempt));
    }
}

#[test]
fn a_first_rollout_reaches_only_the_labelled_namespaces() {
    let plane = ControlPlane::builder().api_only().start();
    let api = &plane.api;
    let mut usher = Usher::install(&plane, &["--set=namespaceSelector.matchLabels.usher=enabled"]);
    api.create_namespace("shop", &[]);
    usher.apply([&cluster_policy("shop", pin("a"))]);
    shop_pod_gets(api, Value::Null);
    api.patch("/api/v1/namespaces/shop", &json!({"metadata": {"labels": {"usher": "enabled"}}}));
    shop_pod_gets(api, json!({"pool": "a"}));

    usher.scale(0);
    api.create_namespace("other", &[]);
    api.create(&pod("other", "starts", json!({})));
}
