//! Every decision starts by undoing the last one, by the record that the pod carries.

use serde_json::{Value, json};
use usher::admission::Hook;

use crate::support::*;

fn sidecar(mut pod: Value) -> Value {
    let containers = pod["spec"]["containers"].as_array_mut().unwrap();
    containers.insert(0, json!({"name": "proxy", "image": "registry.example/amd64-only:1"}));
    pod
}

fn sent_by_client(pod: Value, spec_fields: &str) -> Value {
    let fields = format!(
        "{{f:metadata: {{f:annotations: {{f:{RECORD}: {{}}}}}}, f:spec: {{{spec_fields}}}}}"
    );
    with(
        pod,
        &format!(
            "metadata: {{managedFields: [{{manager: m, operation: Update, fieldsV1: {fields}}}]}}"
        ),
    )
}

#[test]
fn a_later_sidecar_takes_the_arm_toleration_away() {
    let world = World::new([ready("arm64-multi-arch")]);
    let authored = pod("containers: [{name: app, image: 'nginx:1'}]");
    let placed = world.admit(&authored);
    assert_eq!(placed["spec"]["tolerations"][0]["value"], "arm64");
    assert_eq!(world.admit(&sidecar(placed)), sidecar(authored));
}

#[test]
fn a_default_gives_way_to_what_a_later_webhook_adds() {
    let world = World::new([
        policy("default", "onConflict: Skip, inject: {nodeSelector: {pool: general}}"),
        policy(
            "gpu",
            "match: {podSelector: {matchLabels: {gpu: 'y'}}}, inject: {nodeSelector: {pool: gpu}}",
        ),
    ]);
    let placed = world.admit(&pod(""));
    let labelled = world.admit(&with(placed.clone(), "metadata: {labels: {gpu: 'y'}}"));
    assert_eq!(labelled["spec"]["nodeSelector"], json!({"pool": "gpu"}));
    assert_eq!(labelled["metadata"]["annotations"]["placement.usher/policies"], "gpu");
    let own = requires("pool In batch");
    assert_eq!(world.admit(&with(placed, &format!("spec: {{{own}}}"))), pod(&own));
}

#[test]
fn a_pod_restored_into_another_tenants_namespace_is_that_tenants() {
    let world = World::new([ready("tenant-pools")])
        .namespace("shop", "tenant: a")
        .namespace("copy", "tenant: b");
    let backup = sent_by_client(world.admit(&pod("")), "f:tolerations: {}, f:nodeSelector: {}");
    let manifest = in_namespace("copy", backup);
    let restored = world.admit(&manifest);
    assert_eq!(restored["spec"], world.admit(&in_namespace("copy", pod("")))["spec"]);
    assert_eq!(world.update(&restored, &manifest).allowed().object, restored);
}

#[test]
fn a_forged_record_strips_nothing_that_the_client_did_not_send() {
    let forced = "nodeSelector: {forced: 'yes'}, tolerations: [{key: own}]";
    let forger = World::new([policy("p", &format!("inject: {{{forced}}}"))]);
    let forged = sent_by_client(forger.admit(&pod("")), "f:tolerations: {}");
    let admitted = World::new([]).admit(&forged);
    assert_eq!(admitted["spec"], pod("nodeSelector: {forced: 'yes'}")["spec"]);
}

#[test]
fn a_record_that_makes_no_sense_is_dropped_and_changes_nothing() {
    let huge = json!({"length": 2, "runs": [{"at": 0, "count": u64::MAX, "edits": [0, 9]}], "edits": [{}]});
    let far = json!({"length": 2, "runs": [{"at": u64::MAX, "count": 9, "edits": [0]}]});
    let authored = pod(&format!("tolerations: [{{key: own}}], {}", requires("a In 1 | b In 2")));
    for record in [
        json!("text"),
        json!({"of": "ship"}),
        json!({"of": "pod", "tolerations": {"added": "zz"}, "hostPID": true}),
        json!({"of": "pod", "nodeAffinity.required": huge}),
        json!({"of": "pod", "nodeAffinity.required": far}),
    ] {
        let mut forged = authored.clone();
        forged["metadata"]["annotations"] = json!({RECORD: record.to_string()});
        assert_eq!(World::new([]).admit(&forged), authored, "{record}");
    }
}

#[test]
fn a_toleration_that_the_api_server_dropped_as_covered_comes_back() {
    let world = World::new([policy("p", "inject: {tolerations: [{key: k, operator: Exists}]}")]);
    let authored = pod("tolerations: [{key: a}, {key: k, value: v}, {key: z}]");
    let mut placed = world.admit(&authored);
    placed["spec"]["tolerations"].as_array_mut().unwrap().remove(1);
    assert_eq!(World::new([]).admit(&placed), authored);
}

#[test]
fn keys_that_the_api_server_merged_into_a_selector_do_not_hide_a_rule() {
    let spread = "{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, matchLabelKeys: [pod-template-hash]}";
    let world =
        World::new([policy("p", &format!("inject: {{topologySpreadConstraints: [{spread}]}}"))]);
    let mut stored = world.admit(&replica(pod("")));
    stored["spec"]["topologySpreadConstraints"][0]["labelSelector"]["matchExpressions"] =
        terms("pod-template-hash In abc")[0]["matchExpressions"].take();
    assert_eq!(World::new([]).admit(&stored), replica(pod("")));
}

#[test]
fn an_empty_term_comes_back_after_an_override() {
    let world = World::new([policy(
        "p",
        &format!("onConflict: Override, inject: {{{}}}", requires("size DoesNotExist")),
    )]);
    let authored = pod(&requires(" | size In 1"));
    assert_eq!(World::new([]).admit(&world.admit(&authored)), authored);
}

#[test]
fn the_record_does_not_grow_with_what_was_left_alone() {
    let world = World::new([policy(
        "p",
        &format!("inject: {{tolerations: [{{key: new}}], {}}}", requires("pool In a")),
    )]);
    let length = |count: usize| {
        let own: Vec<String> = (0..count).map(|at| format!("zone In z{at}")).collect();
        let mut authored = pod(&requires(&own.join("|")));
        authored["spec"]["tolerations"] =
            (0..count).map(|at| json!({"key": format!("k{at}")})).collect();
        let placed = world.admit(&authored);
        assert_eq!(World::new([]).admit(&placed), authored);
        placed["metadata"]["annotations"][RECORD].as_str().unwrap().len()
    };
    assert!(length(2000) < length(2) + 10);
}

#[test]
fn a_record_that_does_not_fit_is_the_reason_for_refusal() {
    let mut full = pod("");
    full["metadata"]["annotations"] = json!({"a": "x".repeat((256 << 10) - 40)});
    let world = World::new([policy("p", "inject: {nodeSelector: {a: b}}")]);
    assert_says(&world.refusal(&full), &["record of its changes", "only 39 more"]);
}

/// Clusters hold this text, so it must undo in every later version.
#[test]
fn the_format_of_the_record_is_fixed() {
    let own = format!(
        "nodeSelector: {{pool: own}}, tolerations: {}, {}",
        default_tolerations(),
        requires("os In linux | disk In hdd")
    );
    let inject = format!(
        "nodeSelector: {{pool: red}}, schedulerName: other, {}",
        requires("size In 1 | size In 2")
    );
    let world = World::new([
        policy("a", &format!("onConflict: Override, inject: {{{inject}}}")),
        with(ready("fast-failover"), "spec: {match: {allPods: true, workloadKinds: null}}"),
        ready("spread"),
    ]);
    let authored = replica(pod(&own));
    let placed = world.admit(&authored);
    let stored = std::fs::read_to_string("tests/fixtures/record.json").unwrap();
    assert_eq!(placed["metadata"]["annotations"][RECORD], stored.trim_end());
    assert_eq!(World::new([]).admit(&placed), authored);
}

#[test]
fn a_daemon_sets_pod_keeps_what_its_template_was_given() {
    let world = World::new([policy("p", "inject: {nodeSelector: {pool: red}}")]);
    let template = world.admit(&workload("DaemonSet", &pod("")))["spec"]["template"].take();
    let its_pod = daemon_pod(with(
        pod(""),
        &format!("metadata: {}, spec: {}", template["metadata"], template["spec"]),
    ));
    assert_eq!(World::new([]).mutate(&its_pod).patch, None);
}

#[test]
fn an_update_undoes_nothing() {
    let stored = World::new([policy("p", "inject: {nodeSelector: {pool: red}}")]).admit(&pod(""));
    let update = with(stored.clone(), "spec: {tolerations: [{key: more}]}");
    assert_eq!(World::new([]).send(Hook::Mutate, &review(&update, Some(&stored))).patch, None);
}
