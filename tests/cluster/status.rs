//! What a policy's author learns from `kubectl apply` and `kubectl get`.

use serde_json::{Value, json};

use crate::harness::{
    Api, ControlPlane, Run, Usher, cluster_policy, eventually, merged, node, path_of, pod,
};

fn cluster() -> ControlPlane {
    let plane = ControlPlane::builder().api_only().start();
    for (name, pool) in [("g1", "pool=graphics"), ("g2", "pool=graphics"), ("c1", "pool=cpu")] {
        plane.api.create(&node(name, &[pool], &[]));
    }
    ["ml-train", "ml-serve", "shop"]
        .into_iter()
        .for_each(|name| plane.api.create_namespace(name, &["team=cpu"]));
    plane
}

fn wait_for_counts(api: &Api, policy: &Value, namespaces: u32, nodes: u32) -> Value {
    eventually(&format!("the status counts {namespaces} namespaces and {nodes} nodes"), || {
        let status = api.get(&path_of(policy))["status"].take();
        let is_right = status["namespaces"] == namespaces && status["nodes"] == nodes;
        if is_right { Ok(status) } else { Err(status) }
    })
}

#[test]
fn the_columns_follow_the_cluster_and_a_dry_run_is_no_match() {
    let plane = cluster();
    let (api, usher) = (&plane.api, Usher::install(&plane, &[]));
    let spec = |matcher: Value, pool: &str| json!({"match": matcher, "inject": {"nodeSelector": {"pool": pool}}});
    let ml = merged(
        spec(json!({"namespaces": ["ml-*"]}), "graphics"),
        json!({"priority": 1, "exclude": [{"namespaces": ["ml-old"]}]}),
    );
    let ml = cluster_policy("ml", ml);
    let by_team =
        spec(json!({"podSelector": {"matchLabels": {"never": "yes"}}}), "$(namespace.labels.team)");
    let by_team = cluster_policy("by-team", by_team);
    let own = cluster_policy("own", spec(json!({"allPods": true}), "cpu"));
    let own = merged(own, json!({"kind": "UsherPolicy", "metadata": {"namespace": "shop"}}));
    usher.apply([&ml, &by_team, &own]);
    wait_for_counts(api, &ml, 2, 2);
    wait_for_counts(api, &by_team, 3, 3);
    wait_for_counts(api, &own, 1, 1);

    api.dry_run(&pod("ml-train", "tried", json!({}))).ok();
    api.create(&pod("shop", "real", json!({})));
    ["ml-new", "ml-old"].into_iter().for_each(|name| api.create_namespace(name, &[]));
    api.delete("/api/v1/nodes/g2");
    assert_eq!(wait_for_counts(api, &ml, 3, 1)["lastMatchTime"], Value::Null);
    let table = eventually("the real pod counts as a match", || {
        let table = plane.kubectl(&["get", "usherpolicies", "-n", "shop"]).ok();
        let matched = api.get(&path_of(&own))["status"]["lastMatchTime"].is_string();
        Some(table).filter(|table| matched && table.split_whitespace().count() == 21)
    });
    assert!(table.contains("ACTIVE   NAMESPACES   NODES   LAST MATCH"), "{table}");

    // More matches within the minute cause no write, even while another count does.
    let version = api.get(&path_of(&own))["metadata"]["resourceVersion"].take();
    api.create(&pod("shop", "second", json!({})));
    api.delete("/api/v1/nodes/g1");
    wait_for_counts(api, &ml, 3, 0);
    assert_eq!(api.get(&path_of(&own))["metadata"]["resourceVersion"], version);
}

#[test]
fn an_apply_warns_of_names_that_nothing_has() {
    let plane = cluster();
    let _usher = Usher::install(&plane, &[]);
    let warnings = |namespace: &str, key: &str, value: &str| {
        let spec = json!({"match": {"namespaces": [namespace, "future-*"]}, "inject": {"nodeSelector": {key: value}}});
        let output =
            plane.kubectl(&["apply", "-f", "-"]).feed(&cluster_policy("p", spec).to_string());
        assert!(output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    assert_eq!(warnings("shop", "pool", "graphics"), "");
    for (said, wanted) in [
        (
            warnings("shpo", "pool", "cpu"),
            "the namespace shpo, which does not exist; did you mean shop?",
        ),
        (warnings("shop", "pool", "grafics"), "did you mean pool=graphics?"),
        (warnings("shop", "pol", "cpu"), "did you mean pool=cpu?"),
        (warnings("shop", "disk", "ssd"), "no node has the label disk=ssd now"),
    ] {
        assert!(said.contains(wanted) && said.lines().count() == 1, "{said}");
    }
}
