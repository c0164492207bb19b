//! Injected labels, annotations and classes, and removed rules, as each command shows them.

use serde_json::{Value, json};

use crate::support::{policy, run_in};
use crate::world::{self, World, parsed};

const INJECT: &str = "inject: {labels: {queue: q}, annotations: {note: text}, priorityClassName: low, runtimeClassName: sandbox}";

fn sandbox() -> Value {
    json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "sandbox"}, "handler": "h",
        "scheduling": world::pinned("b"), "overhead": {"podFixed": {"cpu": "250m"}}})
}

fn policies() -> String {
    format!("{}---\n{}\n", policy("p", &format!("match: {{allPods: true}}, {INJECT}")), sandbox())
}

fn installed() -> Value {
    serde_saphyr::from_str(&policy("p", &format!("match: {{allPods: true}}, {INJECT}"))).unwrap()
}

#[test]
fn mutate_writes_the_names_and_leaves_the_rest_to_the_api_server() {
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {containers: [{name: a, image: a}]}}}}";
    let mutate = |manifest: &str| {
        run_in(
            &[("p.yaml", &policies()), ("m.yaml", manifest)],
            "mutate -p p.yaml -o json -f m.yaml",
        )
        .items()
        .remove(0)
    };
    let placed = mutate(job);
    let expected = json!({
        "metadata": {"labels": {"queue": "q"}, "annotations": {"note": "text", "placement.usher/policies": "p"}},
        "spec": {"containers": [{"name": "a", "image": "a"}], "priorityClassName": "low", "runtimeClassName": "sandbox"},
    });
    assert_eq!(placed["spec"]["template"], expected);
    assert_eq!(mutate(&placed.to_string()), placed);
}

#[test]
fn a_custom_resource_gets_them_only_where_it_has_a_whole_template() {
    let mutate = |resource: &str| {
        run_in(
            &[("p.yaml", &policies()), ("m.yaml", resource)],
            "mutate -p p.yaml -o json -f m.yaml",
        )
    };
    let whole = mutate(
        "{apiVersion: viya.sas.com/v1alpha1, kind: CASDeployment, metadata: {name: c}, spec: {controllerTemplate: {spec: {containers: []}}}}",
    );
    let template = whole.items().remove(0)["spec"]["controllerTemplate"].take();
    assert_eq!(
        (&template["metadata"]["labels"]["queue"], &template["spec"]["priorityClassName"]),
        (&json!("q"), &json!("low"))
    );
    let partial = mutate(
        "{apiVersion: postgres-operator.crunchydata.com/v1beta1, kind: PostgresCluster, metadata: {name: c}, spec: {instances: [{name: a}]}}",
    );
    assert_eq!(partial.items()[0]["spec"], json!({"instances": [{"name": "a"}]}));
    assert!(partial.stderr.contains("`runtimeClassName` is left out"), "{}", partial.stderr);
}

#[test]
fn a_test_can_expect_them() {
    for (expected, code) in [
        ("labels: {queue: q, other: null}, annotations: {note: text}, priorityClassName: low", 0),
        ("labels: {queue: other}", 1),
        ("labels: {queue: null}", 1),
        ("annotations: {}", 1),
        ("runtimeClassName: ''", 1),
    ] {
        let case = format!(
            "{{name: a, podSpec: {{containers: [{{name: a, image: a}}]}}, expect: {{placement: {{{expected}}}}}}}"
        );
        let suite = format!(
            "{{apiVersion: placement.usher/v1alpha1, kind: {}, policies: [p.yaml], cases: [{case}]}}",
            usher::files::TEST_KIND
        );
        let run = run_in(&[("p.yaml", &policies()), ("t.yaml", &suite)], "test t.yaml");
        assert_eq!(run.code, code, "{expected}: {run:?}");
    }
}

#[test]
fn plan_drift_and_explain_show_them() {
    let world = || World::new().with(sandbox()).workload("Deployment", "web", json!({}), &["a1"]);
    let planned = parsed(&world().plan(&[installed()], "json"))["workloads"][0].take();
    assert_eq!(
        planned["moves"],
        json!([{"from": "pool=a", "to": "pool=b (tainted)", "pods": 1}]),
        "{planned}"
    );
    let drift = world()
        .with(installed())
        .workload("DaemonSet", "agent", json!({}), &["a1", "a2"])
        .drift(&[]);
    assert!(
        drift.stdout.contains("Deployment/web") && drift.stdout.contains("DaemonSet/agent"),
        "{drift:?}"
    );
    let cluster = World::new()
        .with(sandbox())
        .with(installed())
        .workload("Deployment", "web", json!({}), &[])
        .list()
        .to_string();
    let explained =
        run_in(&[("c.json", &cluster)], "explain deployment/web -n shop --snapshot c.json -o json");
    for shown in [planned.to_string(), explained.stdout + &explained.stderr] {
        for part in [
            "label queue=q",
            "annotation note=text",
            "priorityClassName low",
            "runtimeClassName sandbox",
        ] {
            assert!(shown.contains(part), "no {part} in {shown}");
        }
    }
}

#[test]
fn plan_moves_a_pod_whose_own_selector_is_removed() {
    let spec = json!({"match": {"constrainsNodeLabels": {"pool": "a"}}, "remove": {"nodeLabels": ["pool"]}, "inject": world::pinned("b")});
    let world =
        World::new().workload("Deployment", "web", json!({"nodeSelector": {"pool": "a"}}), &["a1"]);
    let planned = parsed(&world.plan(&[world::policy("move", spec)], "json"));
    assert_eq!(
        planned["workloads"][0]["moves"],
        json!([{"from": "pool=a", "to": "pool=b (tainted)", "pods": 1}])
    );
}
