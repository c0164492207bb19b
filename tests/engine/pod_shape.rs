//! The matchers on what a pod requests, mounts, may do and asks of its node.

use crate::support::*;

#[track_caller]
fn check(matcher: &str, matching: &[&str], others: &[&str]) {
    let inject = "inject: {tolerations: [{key: k}]}";
    let matched = World::new([policy("p", &format!("match: {{{matcher}}}, {inject}"))]);
    // An exclusion is tested without the index.
    let excluded = World::new([policy("p", &format!("exclude: [{{{matcher}}}], {inject}"))]);
    for (specs, holds) in [(matching, true), (others, false)] {
        for spec in specs {
            assert_eq!(matched.mutate(&pod(spec)).patch.is_some(), holds, "{matcher} on {spec}");
            assert_eq!(
                excluded.mutate(&pod(spec)).patch.is_none(),
                holds,
                "not {matcher} on {spec}"
            );
        }
    }
}

#[test]
fn min_requests_go_by_what_the_scheduler_sets_aside() {
    let half = "{resources: {requests: {memory: 16Gi, cpu: 250m}}}";
    let sidecar = "{restartPolicy: Always, resources: {limits: {memory: 16Gi, cpu: 250m}}}";
    check(
        "minRequests: {memory: 32Gi, cpu: 0.5}",
        &[
            &format!("containers: [{half}, {half}]"),
            &format!("containers: [{half}], initContainers: [{sidecar}]"),
            &format!("containers: [{half}], overhead: {{memory: 16Gi, cpu: 1}}"),
            "resources: {requests: {memory: 1Ti, cpu: 1}}",
        ],
        &[
            "",
            &format!("containers: [{half}], initContainers: [{half}]"),
            "containers: [{resources: {requests: {memory: 32G, cpu: 1}}}]",
            "containers: [{resources: {requests: {memory: 64Gi}}}]",
        ],
    );
}

#[test]
fn a_volume_with_no_source_is_an_empty_dir() {
    check(
        "volumeTypes: [emptyDir, 'host*', persistentVolumeClaim]",
        &[
            "volumes: [{name: a, secret: {}}, {name: b, emptyDir: {medium: Memory}}]",
            "volumes: [{name: a}]",
            "volumes: [{name: a, hostPath: {path: /}}]",
            "volumes: [{name: a, persistentVolumeClaim: {claimName: c}}]",
        ],
        &[
            "",
            "volumes: [{name: emptyDir, secret: {}, hostPath: null}]",
            "volumes: [{name: a, future: {}}]",
        ],
    );
}

#[test]
fn one_privileged_container_is_enough() {
    let privileged = ["initContainers: [{securityContext: {privileged: true}}]"];
    let others = ["", "containers: [{securityContext: {privileged: false, runAsUser: 0}}]"];
    check("privileged: true", &privileged, &others);
    check("privileged: false", &others, &privileged);
}

#[test]
fn constrained_labels_are_found_in_the_selector_and_the_required_affinity() {
    let wish = format!(
        "affinity: {{nodeAffinity: {{{PREFERRED}: [{{weight: 1, preference: {}}}]}}}}",
        terms("group In old-1")[0]
    );
    check(
        "constrainsNodeLabels: {'gr*': 'old-*'}",
        &["nodeSelector: {group: old-1}", &requires("a Exists | group NotIn new old-2")],
        &["", "nodeSelector: {group: new, other: old-1}", &requires("group Exists"), &wish],
    );
    check("constrainsNodeLabels: {group: '*'}", &[&requires("group DoesNotExist")], &[&wish]);
    check(
        "constrainsNodeLabels: {a: '*', b: '*'}",
        &["nodeSelector: {a: x, b: ''}"],
        &["nodeSelector: {a: x}"],
    );
}

#[test]
fn a_bad_value_is_named_with_a_suggestion() {
    for (matcher, parts) in [
        ("volumeTypes: [emptydir]", ["volumeTypes[0]", "did you mean `emptyDir`"]),
        ("minRequests: {memroy: 1Gi}", ["minRequests.memroy", "did you mean `memory`"]),
        ("minRequests: {memory: 1GB}", ["minRequests.memory", "not a quantity"]),
        ("minRequests: {cpu: [1]}", ["minRequests.cpu", "not a quantity"]),
        ("minRequests: {cpu: 0}", ["minRequests.cpu", "more than zero"]),
        ("privileged: 'no'", ["privileged", "true or false"]),
        ("constrainsNodeLabels: {'a b': '*'}", ["constrainsNodeLabels", "can match no node label"]),
    ] {
        assert_says(
            &errors("p", &format!("match: {{{matcher}}}, inject: {{schedulerName: s}}")),
            &parts,
        );
    }
    let own = "{constrainsNodeLabels: {a: b}}";
    let spec = format!("match: {own}, exclude: [{own}], reserve: {{label: a, alsoAllow: [{own}]}}");
    assert_eq!(errors("p", &spec).matches("cannot go with `reserve`").count(), 3);
}
