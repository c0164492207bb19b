//! A DaemonSet's template is placed, and freed again.

use serde_json::{Value, json};
use usher::admission::Hook;

use crate::support::*;

fn pins(pool: &str) -> World {
    World::new([policy(
        "p",
        &format!(
            "inject: {{nodeSelector: {{pool: {pool}}}, tolerations: [{{key: {pool}}}], {}}}",
            requires("a In 1")
        ),
    )])
}

fn update(world: &World, stored: &Value, new: &Value) -> Value {
    world.update(stored, new).allowed().object
}

fn restarted(daemon_set: &Value) -> Value {
    with(daemon_set.clone(), "spec: {template: {metadata: {annotations: {restartedAt: now}}}}")
}

fn with_spec(daemon_set: &Value, spec: &str) -> Value {
    with(daemon_set.clone(), &format!("spec: {{template: {{spec: {{{spec}}}}}}}"))
}

fn spec(daemon_set: &Value) -> &Value {
    &daemon_set["spec"]["template"]["spec"]
}

#[test]
fn the_original_put_back_gives_the_same_template() {
    let original = workload("DaemonSet", &pod("tolerations: [{key: own}]"));
    let stored = pins("red").admit(&original);
    assert_eq!(spec(&stored)["tolerations"], json!([{"key": "own"}, {"key": "red"}]));
    assert_eq!(update(&pins("red"), &stored, &original), stored);
    // kubectl apply replaces lists, and leaves maps and annotations.
    let applied = with(stored.clone(), "spec: {template: {spec: {tolerations: [{key: own}]}}}");
    assert_eq!(update(&pins("red"), &stored, &applied), stored);
}

#[test]
fn a_second_pass_keeps_empty_fields_as_they_were_written() {
    let own = "tolerations: [{key: own, operator: '', effect: '', value: null}]";
    let placed = pins("red").admit(&workload("DaemonSet", &pod(own)));
    assert_eq!(spec(&placed)["tolerations"][0]["effect"], "");
    assert_eq!(pins("red").admit(&placed), placed);
}

#[test]
fn a_restart_moves_or_frees_it_and_nothing_else_does() {
    let original = workload("DaemonSet", &pod("nodeSelector: {os: linux}"));
    let stored = pins("red").admit(&original);
    let labelled = with(stored.clone(), "metadata: {labels: {a: b}}");
    assert_eq!(update(&pins("blue"), &stored, &labelled), labelled);
    assert_eq!(
        update(&pins("blue"), &stored, &restarted(&stored)),
        pins("blue").admit(&restarted(&original))
    );
    assert_eq!(update(&World::new([]), &stored, &restarted(&stored)), restarted(&original));
}

#[test]
fn what_was_overridden_comes_back() {
    let original = workload("DaemonSet", &pod(&requires("pool In blue")));
    let stored =
        World::new([policy("p", "onConflict: Override, inject: {nodeSelector: {pool: red}}")])
            .admit(&original);
    assert_eq!(*terms_of(spec(&stored)), Value::Null);
    assert_eq!(update(&World::new([]), &stored, &restarted(&stored)), restarted(&original));
}

/// usher 0.1.0 wrote this, and clusters hold it, so it must open in every later version.
#[test]
fn the_released_record_undoes_entry_by_entry() {
    let record = r#"{"/nodeSelector/example.com~1pool":{"after":"red"},"/tolerations":{"before":[{"key":"own"}],"after":[{"key":"own"},{"key":"red"}]}}"#;
    let original = workload("DaemonSet", &pod("tolerations: [{key: own}]"));
    let added = "nodeSelector: {example.com/pool: red}, tolerations: [{key: own}, {key: red}]";
    let mut stored = workload("DaemonSet", &pod(added));
    stored["spec"]["template"]["metadata"]["annotations"] =
        json!({RECORD: record, "placement.usher/policies": "p"});
    assert_eq!(World::new([]).admit(&stored), original);

    let edited = with_spec(&stored, "tolerations: [{key: own}, {key: red}, {key: more}]");
    let freed = update(&World::new([]), &stored, &edited);
    assert_eq!(freed, with_spec(&original, "tolerations: [{key: own}, {key: more}]"));

    // After an upgrade, the same manifest must not start a rollout just to rewrite the record.
    let same =
        policy("p", "inject: {nodeSelector: {example.com/pool: red}, tolerations: [{key: red}]}");
    assert_eq!(update(&World::new([same]), &stored, &original), stored);
}

#[test]
fn an_entry_that_the_owner_adds_stays_when_ushers_go() {
    let stored = pins("red").admit(&workload("DaemonSet", &pod("")));
    let mut edited =
        with_spec(&stored, "tolerations: [{key: red}, {key: more}], nodeSelector: {os: linux}");
    edited["spec"]["template"]["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"] =
        terms("b In 2, a In 1");
    let stored = update(&pins("red"), &stored, &edited);
    let own = format!(
        "tolerations: [{{key: more}}], nodeSelector: {{os: linux}}, {}",
        requires("b In 2")
    );
    assert_eq!(
        update(&World::new([]), &stored, &restarted(&stored)),
        restarted(&workload("DaemonSet", &pod(&own)))
    );
}

#[test]
fn what_the_owner_applies_is_theirs_and_claiming_it_starts_no_rollout() {
    let stored = pins("red").admit(&workload("DaemonSet", &pod("")));
    let manifest =
        workload("DaemonSet", &pod("nodeSelector: {pool: red}, tolerations: [{key: red}]"));
    let mut applied = stored.clone();
    applied["metadata"]["annotations"] =
        json!({"kubectl.kubernetes.io/last-applied-configuration": manifest.to_string()});
    let mut claimed = update(&pins("red"), &stored, &applied);
    assert_eq!(claimed["spec"], stored["spec"]);

    // The claim outlasts the annotation, which a move to server-side apply may drop.
    claimed["metadata"]["annotations"]
        .as_object_mut()
        .unwrap()
        .retain(|key, _| key.starts_with("placement"));
    assert_eq!(update(&World::new([]), &claimed, &restarted(&claimed)), restarted(&manifest));
}

#[test]
fn thousands_of_excluded_names_fit_in_the_record() {
    let gpu = "{key: nvidia.com/gpu, value: 'true', effect: NoSchedule}";
    let nodes = |count| {
        (0..count).fold(World::new([ready("gpu")]), |world, at| {
            world.node(&format!("ip-10-0-0-{at}.eu-west-1.compute.internal"), "", gpu)
        })
    };
    for (count, own) in [(2600, "os In linux"), (700, "a In 1 | b In 1 | c In 1 | d In 1")] {
        let original = workload(
            "DaemonSet",
            &pod(&format!("tolerations: [{{operator: Exists}}], {}", requires(own))),
        );
        let stored = nodes(count).admit(&original);
        assert!(
            stored["spec"]["template"]["metadata"]["annotations"].to_string().len() < 14 * count
        );
        assert_eq!(World::new([]).admit(&stored), original);
    }
}

#[test]
fn the_controllers_pod_is_held_off_a_reserved_node_and_not_refused() {
    let world = World::new([ready("gpu")]).node(
        "gpu-1",
        "",
        "{key: nvidia.com/gpu, value: 'true', effect: NoSchedule}",
    );
    let its_pod = daemon_pod(pod(&format!(
        "tolerations: [{{operator: Exists}}], {}",
        requires("@ In gpu-1")
    )));
    let send = |hook, pod: &Value| {
        let user = "request: {userInfo: {username: 'system:serviceaccount:kube-system:daemon-set-controller'}}";
        world.send(hook, &with(review(pod, None), user))
    };
    let held = send(Hook::Mutate, &its_pod).allowed().object;
    assert_eq!(*terms_of(&held["spec"]), terms("@ In gpu-1, @ NotIn gpu-1"));
    assert_eq!(send(Hook::Mutate, &held).patch, None);
    send(Hook::Validate, &held).allowed();
    send(Hook::Validate, &its_pod).refusal();
    // Anyone can claim a DaemonSet as a pod's owner.
    world.refusal(&its_pod);
}

#[test]
fn a_forged_record_reaches_only_placement() {
    let original = workload("DaemonSet", &pod(""));
    for record in [r#"{"/hostPID":{"before":true},"/nodeSelector/a/b":{"before":"c"}}"#, "not JSON"]
    {
        let mut forged = original.clone();
        forged["spec"]["template"]["metadata"]["annotations"] = json!({RECORD: record});
        assert_eq!(World::new([]).admit(&forged), original);
    }
}

#[test]
fn a_default_gives_it_all_but_node_constraints() {
    let world = World::new([policy(
        "p",
        "onConflict: Skip, inject: {nodeSelector: {pool: red}, tolerations: [{key: red}]}",
    )]);
    let its_pod = daemon_pod(pod(""));
    for spec in
        [spec(&world.admit(&workload("DaemonSet", &pod("")))), &world.admit(&its_pod)["spec"]]
    {
        assert_eq!(
            (&spec["tolerations"], &spec["nodeSelector"]),
            (&json!([{"key": "red"}]), &Value::Null)
        );
    }
}

#[test]
fn reserved_nodes_with_no_label_are_excluded_by_name() {
    let gpu = "{key: nvidia.com/gpu, value: 'true', effect: NoSchedule}";
    let world = World::new([ready("gpu")])
        .node("gpu-2", "", gpu)
        .node("gpu-1", "", gpu)
        .node("plain", "", "");
    let wildcard = "tolerations: [{operator: Exists}]";
    let stored = world
        .admit(&workload("DaemonSet", &pod(&format!("{wildcard}, {}", requires("os In linux")))));
    assert_eq!(*terms_of(spec(&stored)), terms("os In linux, @ NotIn gpu-1, @ NotIn gpu-2"));
    world.admit(&pod(&format!("{wildcard}, {}", requires("@ In plain"))));
    world.refusal(&pod(&format!("{wildcard}, {}", requires("@ In gpu-1"))));
}

#[test]
fn it_can_be_excluded() {
    let world = World::new([policy(
        "p",
        "exclude: [{workloadKinds: [DaemonSet]}], inject: {nodeSelector: {a: b}}",
    )]);
    assert_eq!(world.mutate(&workload("DaemonSet", &pod(""))).patch, None);
}
