//! NodePools on a real API server: with and without their CRD, and with and without the right to list them.

use serde_json::{Value, json};

use crate::harness::{
    ControlPlane, Run, USHER, Usher, cluster_policy, eventually, node, pod, repository,
};
use crate::plan::usher_json;

/// Installs a NodePool CRD with no validation, and an arm64 pool that has no nodes.
fn install_node_pool(plane: &ControlPlane) {
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    plane.api.create(&json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "nodepools.karpenter.sh"},
        "spec": {
            "group": "karpenter.sh", "scope": "Cluster", "names": {"kind": "NodePool", "plural": "nodepools"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    }));
    let arm = json!({"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]});
    let pool = json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "arm"},
        "spec": {"template": {"spec": {"requirements": [arm]}}}});
    eventually("the CRD is served", || plane.api.try_create(&pool).result());
}

/// Runs the snapshot command of the documentation, as a script that stops at the first failure.
fn documented_snapshot(plane: &ControlPlane) -> String {
    let page = std::fs::read_to_string(repository("docs/snapshots.md")).unwrap();
    let script = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    plane.command("sh", &["-ec", script]).current_dir(plane.scratch.path("")).ok();
    plane.scratch.path("cluster.json")
}

#[test]
fn node_pools_are_read_where_they_exist_and_may_be_listed() {
    let plane = ControlPlane::builder().api_only().start();
    plane.kubectl(&["apply", "--server-side", "-f", &repository("manifests/crds.yaml")]).ok();
    plane.kubectl(&["apply", "-f", &repository("manifests/reader-role.yaml")]).ok();
    let bind =
        ["create", "clusterrolebinding", "reader", "--clusterrole=usher-reader", "--user=tenant"];
    plane.kubectl(&bind).ok();
    let reader = plane.api.with_token(&format!("{}-tenant", plane.api.token));
    let reader = ["--kubeconfig", &plane.kubeconfig_for("tenant", &reader)];
    plane.api.create_namespace("shop", &[]);
    plane.api.create(&node("x86", &["kubernetes.io/arch=amd64"], &[]));
    plane.api.create(&pod("shop", "web", json!({"nodeSelector": {"kubernetes.io/arch": "arm64"}})));

    let explain = ["explain", "-n", "shop", "pod/web"];
    let expect = |source: [&str; 2], pools: &[&str]| {
        eventually("explain gives those pools, and no warning", || {
            let (json, code, stderr) = usher_json(&plane, &[&explain[..], &source].concat());
            let found = json["nodePools"].as_array().into_iter().flatten();
            let found: Vec<&Value> =
                found.filter(|it| it["mayLaunch"] == true).map(|it| &it["name"]).collect();
            let is_right =
                found == pools && code == i32::from(pools.is_empty()) && stderr.is_empty();
            if is_right { Ok(()) } else { Err(format!("{code} {stderr} {json}")) }
        })
    };
    expect(reader, &[]);
    expect(["--snapshot", &documented_snapshot(&plane)], &[]);

    let hints = |source: [&str; 2]| {
        let output = plane.command(USHER, &[&explain[..], &source].concat()).feed("");
        String::from_utf8([output.stdout, output.stderr].concat())
            .unwrap()
            .contains("Cluster Autoscaler")
    };
    assert!(!hints(reader));
    plane.kubectl(&["create", "configmap", "-n", "kube-system", "cluster-autoscaler-status"]).ok();
    assert!(hints(reader) && hints(["--snapshot", &documented_snapshot(&plane)]));

    install_node_pool(&plane);
    expect(reader, &["arm"]);
    expect(["--snapshot", &documented_snapshot(&plane)], &["arm"]);
    assert!(!hints(reader));

    let mut role = plane.api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/usher-reader");
    role["rules"].as_array_mut().unwrap().retain(|rule| rule["apiGroups"][0] != "karpenter.sh");
    plane.api.try_replace(&role).ok();
    expect(reader, &[]);
}

#[test]
fn applying_a_policy_that_gets_in_karpenters_way_gives_a_warning() {
    let plane = ControlPlane::builder().api_only().start();
    let _usher = Usher::install(&plane, &[]);
    let warnings = |label: &str| {
        let spec = json!({"match": {"namespaces": ["shop"]}, "reserve": {"label": label}});
        plane.api.dry_run(&cluster_policy("shop", spec)).warnings.concat()
    };
    assert!(warnings("kubernetes.io/hostname=node-7").contains("Karpenter ignores such pods"));
    assert!(!warnings("pool=shop").contains("Karpenter"));
    install_node_pool(&plane);
    assert!(warnings("pool=shop").contains("NodePool arm does not set that label"));
}
