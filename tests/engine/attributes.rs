//! Injected labels, annotations and classes, and the policies that match on them.

use serde_json::{Value, json};

use crate::support::*;

const VM: &str = "runtimeClassName: vm, overhead: {memory: 1G}, nodeSelector: {disk: hdd}, tolerations: [{key: vm, operator: Exists}]";
const SANDBOX: &str = "runtimeClassName: sandbox, overhead: {memory: 120Mi}, nodeSelector: {disk: ssd}, tolerations: [{key: pool, operator: Exists}]";
const LOW: &str = "priorityClassName: low, priority: -5, preemptionPolicy: Never";
const STANDARD: &str =
    "priorityClassName: standard, priority: 10, preemptionPolicy: PreemptLowerPriority";

fn giving(on_conflict: &str, inject: &str) -> World {
    World::new([policy("p", &format!("onConflict: {on_conflict}, inject: {{{inject}}}"))]).classes()
}

fn sent(pod: Value, fields: &str) -> Value {
    with(pod, &format!("metadata: {{managedFields: [{{manager: m, fieldsV1: {{{fields}}}}}]}}"))
}

#[test]
fn labels_and_annotations_are_added_and_never_changed() {
    let world = giving(
        "Override",
        "labels: {a: new, b: $(namespace.name)}, annotations: {a: new, b: 'x $(namespace.name)'}",
    );
    let own = with(pod(""), "metadata: {labels: {a: own}, annotations: {a: own}}");
    let placed = world.admit(&own);
    assert_eq!(placed["metadata"]["labels"], json!({"a": "own", "b": "shop"}));
    let annotations = &placed["metadata"]["annotations"];
    assert_eq!((&annotations["a"], &annotations["b"]), (&json!("own"), &json!("x shop")));
    for own in [own, pod("")] {
        assert_eq!(World::new([]).admit(&world.admit(&own)), own);
    }
}

#[test]
fn other_policies_match_on_what_was_injected_but_those_that_inject_do_not() {
    let on_label = "match: {podSelector: {matchLabels: {a: b}}}";
    let world = World::new([
        policy("gives", "inject: {labels: {a: b}}"),
        policy("places", &format!("{on_label}, inject: {{nodeSelector: {{pool: red}}}}")),
        policy(
            "gives-more",
            &format!("{on_label}, inject: {{labels: {{c: d}}, nodeSelector: {{e: f}}}}"),
        ),
    ]);
    let placed = world.admit(&pod(""));
    assert_eq!(placed["metadata"]["labels"], json!({"a": "b"}));
    assert_eq!(placed["spec"]["nodeSelector"], json!({"pool": "red"}));
    assert_says(
        &world.validate(&with(placed, "spec: {nodeSelector: null}")).refusal(),
        &["policy places"],
    );

    let template = &world.admit(&workload("DaemonSet", &pod("")))["spec"]["template"];
    assert_eq!(template["metadata"]["labels"], json!({"app": "web"}));
    assert_eq!(template["spec"]["nodeSelector"], json!({"pool": "red"}));
    assert_eq!(
        giving("Deny", "labels: {a: b}").mutate(&workload("DaemonSet", &pod(""))).patch,
        None
    );
}

#[test]
fn a_default_that_gives_way_injects_nothing() {
    for (inject, own) in [
        ("nodeSelector: {pool: a}", "nodeSelector: {pool: b}"),
        ("priorityClassName: low, runtimeClassName: sandbox", VM),
        ("runtimeClassName: sandbox", "nodeSelector: {disk: hdd}"),
        ("priorityClassName: low", STANDARD),
    ] {
        assert_eq!(
            giving("Skip", &format!("labels: {{a: b}}, {inject}")).admit(&pod(own)),
            pod(own)
        );
    }
    let default = policy("default", "onConflict: Skip, inject: {runtimeClassName: sandbox}");
    let world =
        World::new([default, policy("hdd", "inject: {nodeSelector: {disk: hdd}}")]).classes();
    assert_eq!(world.admit(&pod(""))["spec"], pod("nodeSelector: {disk: hdd}")["spec"]);
}

#[test]
fn a_class_comes_with_its_fields_and_goes_with_them() {
    let world = giving("Override", "priorityClassName: low, runtimeClassName: sandbox");
    for own in
        ["priority: 0, preemptionPolicy: PreemptLowerPriority".into(), format!("{STANDARD}, {VM}")]
    {
        let placed = world.admit(&pod(&own));
        assert_eq!(placed["spec"], pod(&format!("{LOW}, {SANDBOX}"))["spec"]);
        assert_eq!(World::new([]).classes().admit(&placed), pod(&own));
        assert_eq!(world.update(&placed, &pod(&own)).object, placed);
    }
}

#[test]
fn only_a_default_class_that_the_author_did_not_name_counts_as_absent() {
    let world = giving("Deny", "priorityClassName: low");
    assert_eq!(world.admit(&sent(pod(STANDARD), "f:spec: {}"))["spec"], pod(LOW)["spec"]);
    let named = sent(pod(STANDARD), "f:spec: {f:priorityClassName: {}}");
    assert_says(
        &world.refusal(&named),
        &["policy p needs the PriorityClass low", "names standard"],
    );
    let by_a_webhook = sent(pod(LOW), "f:spec: {}");
    assert_says(
        &giving("Deny", "priorityClassName: standard").refusal(&by_a_webhook),
        &["names low"],
    );
}

#[test]
fn a_class_that_usher_does_not_know_is_left_to_the_api_server_unless_it_cannot_exist() {
    let mut world = giving("Deny", "priorityClassName: other");
    let placed = world.admit(&pod("priority: 0, preemptionPolicy: PreemptLowerPriority"));
    assert_eq!(placed["spec"], pod("priorityClassName: other")["spec"]);
    assert_eq!(world.admit(&with(placed, "spec: {priority: 7}"))["spec"]["priority"], 7);
    world.state.replace_priority_classes([]);
    assert_says(
        &world.refusal(&pod("")),
        &["policy p needs the PriorityClass other, which does not exist"],
    );
}

#[test]
fn a_forged_record_gives_no_priority() {
    for (name, priority) in [("", 0), ("standard", 10)] {
        let change = json!({"added": "low", "replaced": {"name": name, "priority": 2_000_000_000}});
        let mut forged = pod(LOW);
        forged["metadata"]["annotations"][RECORD] =
            json!({"of": "pod", "priorityClassName": change}).to_string().into();
        assert_eq!(World::new([]).classes().admit(&forged)["spec"]["priority"], priority);
    }
}

#[test]
fn policies_that_name_different_classes_are_ranked() {
    let class = |name: &str, priority: u8| {
        policy(
            name,
            &format!(
                "priority: {priority}, inject: {{priorityClassName: {name}, labels: {{{name}: a}}}}"
            ),
        )
    };
    let world = World::new([class("low", 1), class("standard", 0)]).classes();
    let placed = world.admit(&pod(""));
    assert_eq!(
        (&placed["spec"], &placed["metadata"]["labels"]),
        (&pod(LOW)["spec"], &json!({"low": "a"}))
    );
    assert_says(
        &world.validate(&pod(STANDARD)).refusal(),
        &["policy low needs", "another webhook"],
    );
    assert_says(
        &World::new([class("low", 0), class("standard", 0)]).refusal(&pod("")),
        &["same priority"],
    );
}

#[test]
fn a_tenants_class_gets_no_further_than_one_that_it_typed() {
    let own = policy("shop/own", "inject: {runtimeClassName: sandbox}");
    let beside = |spec: &str| World::new([own.clone(), policy("cluster", spec)]).classes();
    let reserving =
        |marks: &str| beside(&format!("match: {{namespaces: [other]}}, reserve: {{{marks}}}"));
    assert_says(
        &reserving("taint: 'pool:NoSchedule'").refusal(&pod("")),
        &["that policy shop/own adds"],
    );
    assert_says(
        &reserving("label: disk=ssd").refusal(&pod("")),
        &["policy shop/own allows this one no other nodes"],
    );
    let kept_off = reserving("label: pool, taint: 'pool:NoSchedule'").admit(&pod(""));
    assert_eq!(*terms_of(&kept_off["spec"]), terms("pool DoesNotExist"));
    assert_says(
        &beside("inject: {nodeSelector: {disk: hdd}}").refusal(&pod("")),
        &["RuntimeClass, sandbox"],
    );
}

#[test]
fn a_daemon_set_gets_the_names_and_what_picks_its_nodes() {
    let agent = workload("DaemonSet", &pod(""));
    let placed = giving("Deny", "priorityClassName: low, runtimeClassName: sandbox").admit(&agent);
    let expected = with(pod(SANDBOX), "spec: {overhead: null, priorityClassName: low}");
    assert_eq!(placed["spec"]["template"]["spec"], expected["spec"]);
    assert_eq!(giving("Skip", "runtimeClassName: sandbox").admit(&placed), agent);
}

#[test]
fn a_bad_attribute_is_named() {
    for (inject, parts) in [
        ("labels: {placement.usher/workload: a}", ["spec.inject.labels", "usher's own labels"]),
        (
            "annotations: {placement.usher/changes: a}",
            ["spec.inject.annotations", "usher's own annotations"],
        ),
        ("labels: {pod-template-hash: a}", ["spec.inject.labels", "controllers"]),
        ("labels: {a: 'b c'}", ["spec.inject.labels.a", "not a valid value"]),
        ("annotations: {a: true}", ["spec.inject.annotations.a", "put it in quotes"]),
        ("annotations: {a: $(pod.name)}", ["spec.inject.annotations.a", "unknown substitution"]),
        ("priorityClassName: ''", ["spec.inject.priorityClassName", "DNS name"]),
        ("runtimeClass: a", ["spec.inject.runtimeClass", "did you mean `runtimeClassName`"]),
    ] {
        assert_says(&errors("p", &format!("inject: {{{inject}}}")), &parts);
    }
}
