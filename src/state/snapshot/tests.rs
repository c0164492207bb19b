use std::sync::Arc;

use serde_json::{Value, json};

use super::*;

fn snapshot(objects: impl IntoIterator<Item = Value>) -> Snapshot {
    let mut builder = Builder::default();
    objects.into_iter().for_each(|object| builder.add(object).unwrap());
    builder.lacks_the_unseen();
    builder.finish()
}

fn pod(name: &str, node: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "namespace": "shop", "labels": {"app": "web"}},
        "spec": {"nodeName": node, "containers": [{"resources": {"requests": {"cpu": "1"}}}]},
    })
}

#[test]
fn replicas_share_their_parts_and_keep_their_nodes() {
    let s = snapshot([pod("b", "n2"), pod("a", "n1")]);
    assert!(Arc::ptr_eq(&s.pods[0].spec, &s.pods[1].spec));
    assert!(Arc::ptr_eq(&s.pods[0].labels, &s.pods[1].labels));
    let whole = serde_json::from_value(pod("b", "n2")).unwrap();
    assert_eq!(s.pod("shop", "b").unwrap().to_pod(), whole);
    let mut first = s.pods[0].to_pod();
    s.pods[1].rewrite(&mut first, s.pods.first());
    assert_eq!(first, whole);
    assert_eq!((s.pods_in("shop").len(), s.pods_in("sho").len()), (2, 0));
}

#[test]
fn an_object_given_twice_counts_once_as_the_later() {
    let s = snapshot([pod("a", "n1"), pod("b", "n1"), pod("a", "n2")]);
    assert_eq!(s.pods.iter().map(|pod| &pod.node_name).collect::<Vec<_>>(), ["n2", "n1"]);
}

#[test]
fn the_kind_may_come_last_and_another_groups_namesake_is_skipped() {
    let s = snapshot([
        json!({"metadata": {"name": "n1"}, "spec": {"unschedulable": true}, "apiVersion": "v1", "kind": "Node"}),
        json!({"apiVersion": "longhorn.io/v1", "kind": "Node", "metadata": {"name": "n2"}}),
    ]);
    assert!(matches!(s.nodes.as_slice(), [node] if node.cordoned));
    assert!(s.state.node("n1").is_some());
}

#[test]
fn a_cron_jobs_pod_gets_what_its_runtime_class_adds() {
    let template = json!({"spec": {"runtimeClassName": "gvisor"}});
    let s = snapshot([
        json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "report"},
            "spec": {"jobTemplate": {"spec": {"parallelism": 3, "template": template}}}}),
        json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "gvisor"},
            "scheduling": {"nodeSelector": {"sandbox": "gvisor"}}}),
    ]);
    let cron_job = s.controller("default", Kind::CronJob, "report").unwrap();
    assert_eq!(cron_job.replicas, Some(3));
    let mut spec = cron_job.predict().pod.spec;
    s.state.runtime_class(&spec.runtime_class_name).unwrap().apply(&mut spec);
    assert_eq!(spec.placement.node_selector.to_string(), "sandbox=gvisor");
}

#[test]
fn only_events_about_scheduling_a_pod_are_kept() {
    let event = |source: &str, time: &str| {
        json!({"apiVersion": "v1", "involvedObject": {"kind": "Pod", "namespace": "shop", "name": "a"},
            "kind": "Event", "lastTimestamp": time, "source": {"component": source}})
    };
    let s = snapshot([
        event("cluster-autoscaler", "2"),
        event("kubelet", "3"),
        event("default-scheduler", "1"),
    ]);
    let sources: Vec<_> = s.events_of("shop", "a").iter().map(|event| &event.source).collect();
    assert_eq!(sources, ["default-scheduler", "cluster-autoscaler"]);
}

#[test]
fn without_the_webhook_configuration_the_settings_come_from_ushers_deployment() {
    let args = ["serve", "--system-namespaces=a,b-*", "--system-namespaces", "c", "--no-builtin"];
    let s = snapshot([json!({"apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": "usher", "namespace": "ops", "labels": {"app.kubernetes.io/name": "usher"}},
        "spec": {"template": {"spec": {"containers": [{"image": "proxy"}, {"args": args}]}}}})]);
    let Installation { namespace, settings, .. } = s.installation.unwrap();
    assert_eq!((namespace.as_str(), settings.builtin), ("ops", false));
    assert_eq!(settings.system_namespaces.to_string(), "a,b-*,c");
    assert_eq!(s.controllers.len(), 1);
}

#[test]
fn a_second_deployment_named_usher_is_not_believed() {
    let usher = |namespace: &str| {
        let labels = json!({"app.kubernetes.io/name": "usher"});
        json!({"apiVersion": "apps/v1", "kind": "Deployment",
            "metadata": {"name": "usher", "namespace": namespace, "labels": labels},
            "spec": {"template": {"spec": {"containers": [{"args": ["serve"]}]}}}})
    };
    let s = snapshot([usher("usher-system"), usher("zoo")]);
    assert_eq!(s.lookalikes, ["zoo"]);
    assert_eq!(s.installation.unwrap().namespace, "usher-system");
    assert_eq!(snapshot([usher("ops"), usher("zoo")]).installation, None);
}
