//! How the commands learn of the installed usher, and what they say about it.

use serde_json::{Value, json};

use crate::world::{World, merged, parsed, pin, pinned, policy};

fn with_settings(object: Value, settings: Value) -> Value {
    merged(
        object,
        json!({"metadata": {"annotations": {"placement.usher/settings": settings.to_string()}}}),
    )
}

fn configuration(name: &str) -> Value {
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": {"name": name}})
}

fn deployment(namespace: &str, container: Value) -> Value {
    let metadata = json!({"name": "usher", "namespace": namespace, "labels": {"app.kubernetes.io/name": "usher"}});
    let spec = json!({"containers": [merged(json!({"args": ["serve"]}), container)]});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": {"spec": spec}}})
}

fn misplaced() -> World {
    let everything = policy("all", json!({"match": {"allPods": true}, "inject": pinned("b")}));
    World::new().with(everything).workload("Deployment", "web", json!({}), &["a1"])
}

fn drifts(world: World) -> bool {
    let run = world.drift(&["-o", "json"]);
    parsed(&run)["workloads"].as_array().unwrap().iter().any(|it| it["name"] == "web")
}

#[test]
fn the_settings_come_from_the_webhook_configuration_or_else_from_their_copy() {
    for settings in [
        json!({"namespace": "ops", "namespaceSelector": {"matchLabels": {"usher": "on"}}}),
        json!({"namespace": "ops", "systemNamespaces": ["sh*"]}),
        json!({"namespace": "ops", "extraSystemNamespaces": ["shop"]}),
    ] {
        assert!(!drifts(misplaced().with(with_settings(configuration("usher"), settings.clone()))));
        assert!(!drifts(misplaced().with(with_settings(deployment("ops", json!({})), settings))));
    }
    assert!(drifts(misplaced().with(with_settings(configuration("usher"), json!({})))));

    let limited = json!({"namespaceSelector": {"matchLabels": {"usher": "on"}}});
    let run = misplaced().with(with_settings(configuration("usher"), limited)).drift(&[]);
    assert!(run.stderr.contains("leaves out namespace shop"), "{run:?}");

    let entry = json!({"clientConfig": {"service": {"namespace": "ops"}}, "namespaceSelector": {"matchLabels": {"usher": "on"}}});
    assert!(!drifts(
        misplaced().with(merged(configuration("usher"), json!({"webhooks": [entry]})))
    ));
}

#[test]
fn a_tenants_deployment_named_usher_is_not_believed() {
    let installed = with_settings(configuration("usher"), json!({"namespace": "ops"}));
    for other in [installed, configuration("another")] {
        assert!(drifts(misplaced().with(other).with(deployment("shop", json!({})))));
    }
}

#[test]
fn a_variable_on_ushers_deployment_counts_however_it_says_yes() {
    for (value, is_on) in [("1", false), ("Yes", false), ("true", false), ("0", true)] {
        let env = json!({"env": [{"name": "USHER_NO_BUILTIN", "value": value}]});
        let arm = json!({"nodeSelector": {"kubernetes.io/arch": "arm64"}});
        let world = World::new()
            .with(with_settings(configuration("usher"), json!({"namespace": "ops"})))
            .with(deployment("ops", env))
            .workload("Deployment", "web", arm, &[]);
        let said = explain(&world).stdout;
        assert_eq!(said.contains("it adds toleration"), is_on, "{value}: {said}");
    }
}

pub fn explain(world: &World) -> crate::support::Run {
    let snapshot = world.list().to_string();
    crate::support::run_in(&[("s.json", &snapshot)], "explain deploy/web -n shop --snapshot s.json")
}

#[test]
fn a_stored_invalid_policy_makes_a_report_incomplete_until_it_is_mended() {
    let invalid = merged(pin("b"), json!({"spec": {"reserve": {"lable": "pool=b"}}}));
    let world = World::new().with(invalid).workload("Deployment", "web", json!({}), &["a1"]);
    let other = merged(pin("b"), json!({"metadata": {"name": "other"}}));
    for run in [world.drift(&[]), world.plan(&[other], "table")] {
        assert!(run.code == 2 && run.stderr.contains("installed policy pin is invalid"), "{run:?}");
        assert!(!run.stdout.contains("No drift"), "{run:?}");
    }
    assert_eq!(world.plan(&[pin("b")], "table").code, 0);
}

#[test]
fn a_report_says_when_no_node_is_left_for_usher() {
    let world = World::new().with(deployment("usher-system", json!({}))).workload(
        "Deployment",
        "web",
        json!({}),
        &["a1"],
    );
    let warning = "no node is left for usher";
    assert!(!world.drift(&[]).stderr.contains(warning));
    let reserve = json!({"spec": {"reserve": {"label": "pool=a", "taint": "pool=a:NoSchedule"}}});
    assert!(world.plan(&[merged(pin("a"), reserve)], "table").stderr.contains(warning));
    let taint = json!({"spec": {"taints": [{"key": "tenant", "effect": "NoSchedule"}]}});
    assert!(
        world.patch("a1", taint.clone()).patch("a2", taint).drift(&[]).stderr.contains(warning)
    );
}

#[test]
fn once_usher_is_uninstalled_its_policies_refuse_nothing_and_its_daemon_sets_are_named() {
    let stored = merged(pin("b"), json!({"status": {"conditions": []}}));
    let world = World::new()
        .with(stored)
        .workload("DaemonSet", "agent", json!({}), &["b1"])
        .daemon_set_placed_by(&pin("b"))
        .workload("Deployment", "web", json!({"nodeSelector": {"pool": "a"}}), &[]);
    assert_eq!(explain(&world).code, 1);
    let run = explain(&world.with(configuration("another")));
    assert!(run.code == 0 && run.stderr.contains("webhooks have been removed"), "{run:?}");
    assert!(run.stderr.contains("DaemonSet shop/agent"), "{run:?}");
}
