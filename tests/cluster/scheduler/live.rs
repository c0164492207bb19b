//! What only a live cluster has: events, and rights.

use serde_json::json;

use crate::harness::{ControlPlane, Run, eventually, node, pod};

#[test]
fn a_pending_pod_is_explained_as_far_as_the_users_rights_go() {
    let plane = ControlPlane::builder().api_only().scheduler(true).start();
    let api = &plane.api;
    api.create(&node("only", &[], &["gpu=true:NoSchedule"]));
    api.create_namespace("shop", &[]);
    api.create(&pod("shop", "web", json!({})));
    let explain = |kubeconfig: &str| {
        let args = ["explain", "web", "-n", "shop", "--kubeconfig", kubeconfig];
        let output = plane.command(env!("CARGO_BIN_EXE_usher"), &args).feed("");
        let [out, errors] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        (output.status.code(), out, errors)
    };

    let (code, out, errors) = eventually("the scheduler's event shows", || {
        Some(explain(&plane.kubeconfig))
            .filter(|(_, out, _)| out.contains("default-scheduler FailedScheduling"))
    });
    assert_eq!((code, errors.as_str()), (Some(1), ""));
    assert!(out.contains("toleration for gpu=true:NoSchedule (the pod then fits only)"), "{out}");

    let (version, metadata) =
        ("rbac.authorization.k8s.io/v1", json!({"name": "look", "namespace": "shop"}));
    let rules = json!([{"apiGroups": [""], "resources": ["pods", "events"], "verbs": ["list"]}]);
    api.create(
        &json!({"apiVersion": version, "kind": "Role", "metadata": metadata, "rules": rules}),
    );
    api.create(&json!({"apiVersion": version, "kind": "RoleBinding", "metadata": metadata,
        "roleRef": {"kind": "Role", "name": "look"}, "subjects": [{"kind": "User", "name": "tenant"}]}));
    let tenant = api.with_token(&format!("{}-tenant", api.token));
    eventually("the tenant has its role", || {
        tenant.try_get("/api/v1/namespaces/shop/pods").result()
    });

    let (code, out, errors) = explain(&plane.kubeconfig_for("tenant", &tenant));
    assert_eq!(code, Some(2));
    assert!(errors.contains("you may not list nodes"), "{errors}");
    assert!(
        out.contains("the nodes could not be read") && out.contains("FailedScheduling"),
        "{out}"
    );
}
