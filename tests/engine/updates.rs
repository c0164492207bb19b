//! Pod UPDATE: nothing new is applied, nothing usher added is lost, and no outsider gets in.

use serde_json::Value;
use usher::admission::Hook;

use crate::support::*;

fn update(world: &World, hook: Hook, old: &Value, new: &Value) -> Response {
    world.send(hook, &review(new, Some(old)))
}

#[test]
fn a_bare_pods_manifest_applies_twice() {
    let all = "spec: {match: {allPods: true, namespaces: null, workloadKinds: null}}";
    let zones = policy("zones", &format!("inject: {{{}}}", requires("zone In a | zone In b")));
    let world = World::new(
        ["sas-uat", "fast-failover", "spot"]
            .map(|name| with(ready(name), all))
            .into_iter()
            .chain([zones]),
    );
    let manifest = pod(&format!(
        "nodeSelector: {{disk: ssd}}, tolerations: {}, {}",
        default_tolerations(),
        requires("os In linux")
    ));
    let stored = world.admit(&manifest);
    assert_eq!(update(&World::new([]), Hook::Mutate, &stored, &manifest).object, stored);
    assert_eq!(update(&world, Hook::Mutate, &stored, &stored).patch, None);
    assert_eq!(update(&world, Hook::Mutate, &manifest, &pod("")).patch, None);
}

#[test]
fn a_gated_pod_may_narrow_itself() {
    let world = World::new([policy(
        "p",
        &format!("inject: {{nodeSelector: {{a: b}}, {}}}", requires("zone In a")),
    )]);
    let stored = world.admit(&pod("schedulingGates: [{name: wait}]"));
    let narrowed = with(
        stored.clone(),
        &format!("spec: {{nodeSelector: {{c: d}}, {}}}", requires("zone In a, disk Exists")),
    );
    assert_eq!(update(&world, Hook::Mutate, &stored, &narrowed).patch, None);
}

#[test]
fn only_an_update_that_newly_lets_an_outsider_in_is_refused() {
    let world = World::new([
        ready("sas-uat"),
        ready("tenant-pools"),
        policy("later", "inject: {nodeSelector: {a: b}}"),
    ]);
    let world = world.namespace("shop", "").node(
        "uat-1",
        "sas: uat",
        "{key: sas, value: uat, effect: NoSchedule}",
    );
    let tolerating =
        |tolerations: &str, more: &str| pod(&format!("tolerations: [{tolerations}], {more}"));
    let (sas, blue) = ("{key: sas, value: uat}", "{key: tenant, value: blue}");
    let (fenced, pinned) = (requires("sas NotIn uat"), requires("@ In uat-1"));
    for (old, new, allowed) in [
        (pod(""), tolerating("{key: other}", ""), true),
        (pod(""), tolerating(sas, ""), false),
        (pod(&fenced), tolerating(sas, &fenced), true),
        (pod(""), pod(&pinned), false),
        (pod(&pinned), tolerating(sas, &pinned), false),
        (tolerating(sas, ""), tolerating(&format!("{sas}, {{key: other}}"), ""), true),
        (
            tolerating(blue, ""),
            tolerating(&format!("{blue}, {{key: tenant, value: red}}"), ""),
            false,
        ),
        (pod("nodeName: elsewhere"), tolerating("{operator: Exists}", "nodeName: elsewhere"), true),
    ] {
        assert_eq!(
            update(&world, Hook::Validate, &old, &new).is_allowed(),
            allowed,
            "{old} to {new}"
        );
    }
}

#[test]
fn an_overridden_pod_and_one_that_names_the_default_scheduler_apply_twice() {
    let inject = "inject: {nodeSelector: {pool: red}, schedulerName: other}";
    let world = World::new([policy("p", &format!("onConflict: Override, {inject}"))]);
    for own in [
        "nodeSelector: {pool: blue}",
        &requires("pool In blue"),
        "schedulerName: default-scheduler",
    ] {
        let stored = world.admit(&pod(own));
        // A server-side apply sends the manifest's fields, and a client-side one patches them in.
        for again in [pod(own), with(stored.clone(), &format!("spec: {{{own}}}"))] {
            assert_eq!(world.update(&stored, &again).object, stored, "{own}");
        }
    }
}

const GATE: &str = "schedulingGates: [{name: wait}]";

#[test]
fn lifting_the_last_gate_keeps_the_pod_off_nodes_reserved_since() {
    let world = World::new([ready("sas-uat"), ready("gpu")]).namespace("shop", "");
    let sas = "tolerations: [{key: sas, operator: Exists}]";
    for (own, expected) in [
        (String::new(), Some(terms("sas NotIn uat"))),
        // No term may be dropped, so the one that only reserved nodes meet is left with none.
        (
            requires("sas In uat | zone In a"),
            Some(terms("sas In uat, sas NotIn uat | zone In a, sas NotIn uat")),
        ),
        (requires("sas In uat"), None),
        ("tolerations: [{operator: Exists}]".into(), None),
    ] {
        let lifted = with(pod(sas), &format!("spec: {{{own}}}"));
        let gated = with(lifted.clone(), &format!("spec: {{{GATE}}}"));
        update(&world, Hook::Validate, &gated, &lifted).refusal();
        let response = world.update(&gated, &lifted);
        assert_eq!(
            response.is_allowed().then(|| terms_of(&response.object["spec"]).clone()),
            expected
        );
        if expected.is_some() {
            update(&world, Hook::Validate, &gated, &response.object).allowed();
            assert_eq!(world.update(&gated, &response.object).patch, None);
            assert_eq!(World::new([]).admit(&response.object), lifted);
        }
    }
}

#[test]
fn a_gated_pod_that_is_narrowed_to_arm_gets_the_toleration() {
    let world = World::new([policy("p", "inject: {tolerations: [{key: first}]}")]);
    let stored = world.admit(&pod(GATE));
    let narrowed = with(
        stored.clone(),
        "spec: {nodeSelector: {kubernetes.io/arch: arm64}, schedulingGates: null}",
    );
    let placed = world.update(&stored, &narrowed).allowed().object;
    assert_eq!(placed["spec"]["tolerations"][1]["value"], "arm64");
    assert_eq!(placed["metadata"]["annotations"]["placement.usher/policies"], "p,arm64");
    assert_eq!(
        usher::engine::undo(&serde_json::from_value(placed).unwrap()).spec.placement.tolerations,
        []
    );
}
