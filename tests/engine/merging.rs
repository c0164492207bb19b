//! How what a policy injects is merged with what the pod has.

use serde_json::{Value, json};

use crate::support::*;

fn merged(injects: &[&str], pod: &Value) -> Value {
    let policies = injects
        .iter()
        .enumerate()
        .map(|(at, inject)| policy(&format!("p{at}"), &format!("inject: {{{inject}}}")));
    World::new(policies).admit(pod)["spec"].clone()
}

#[test]
fn a_patch_touches_only_what_changed() {
    let pod = in_namespace(
        "sas-uat",
        pod("tolerations: [{key: own, future: 1}], nodeSelector: {disk: ssd}"),
    );
    let record = r#"{"of":"pod","tolerations":{"added":"648ce18ed6cd"},"nodeSelector":{"added":"c16154271bd0"}}"#;
    let expected = json!([
        {"op": "add", "path": "/spec/tolerations/-",
         "value": {"key": "sas", "operator": "Equal", "value": "uat", "effect": "NoSchedule"}},
        {"op": "add", "path": "/spec/nodeSelector/sas", "value": "uat"},
        {"op": "add", "path": "/metadata/annotations", "value": {"placement.usher/policies": "sas-uat", RECORD: record}},
    ]);
    assert_eq!(World::new([ready("sas-uat")]).mutate(&pod).patch, Some(expected));
}

#[test]
fn a_toleration_is_appended_unless_it_is_covered() {
    let inject = "tolerations: [{key: k, value: v, effect: NoSchedule}]";
    for (own, count) in [
        ("{operator: Exists}", 1),
        ("{key: k, operator: Equal, value: v}", 1),
        ("{key: k}", 2),
        ("{}", 2),
    ] {
        let spec = merged(&[inject, inject], &pod(&format!("tolerations: [{own}]")));
        assert_eq!(
            (spec["tolerations"].as_array().unwrap().len(), &spec["tolerations"][0]),
            (count, &yaml(own))
        );
    }
}

#[test]
fn the_highest_policys_seconds_take_effect() {
    let not_ready = |seconds: &str| {
        format!(
            "tolerations: [{{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, {seconds}}}]"
        )
    };
    let (short, long, default) = (
        not_ready("tolerationSeconds: 5"),
        not_ready("tolerationSeconds: 900"),
        not_ready("tolerationSeconds: 300"),
    );
    let defaulted = pod(&format!("tolerations: {}", default_tolerations()));
    for (injects, own, expected) in [
        ([&*short, &long], &defaulted, json!([5, 300])),
        ([&long, &short], &defaulted, json!([900, 300])),
        ([&default, &short], &defaulted, json!([300, 300])),
        ([&not_ready(""), &short], &defaulted, json!([null, 300])),
        (
            ["tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 7}]", &long],
            &defaulted,
            json!([7, 7, 7]),
        ),
        ([&short, &short], &pod(&long), json!([900])),
    ] {
        let spec = merged(&injects, own);
        let seconds: Value = spec["tolerations"]
            .as_array()
            .unwrap()
            .iter()
            .map(|t| t["tolerationSeconds"].clone())
            .collect();
        assert_eq!(seconds, expected, "{injects:?}");
    }
}

#[test]
fn required_affinity_is_anded() {
    for (own, inject, expected) in [
        ("a In 1", "b In 1", "a In 1, b In 1"),
        (
            "a In 1 | a In 2",
            "b In 1 | c Exists",
            "a In 1, b In 1 | a In 1, c Exists | a In 2, b In 1 | a In 2, c Exists",
        ),
        ("a In 1 | b In 1", "a In 1 2", "a In 1 | b In 1, a In 1 2"),
        ("a In 1 | a In 2", "a NotIn 2", "a In 1"),
        ("a Gt 5", "a Gt 3 | b Exists", "a Gt 5"),
        ("a Lt 5", "a Gt 4 | a Gt 3", "a Lt 5, a Gt 3"),
        ("| a In 1", "b In 1", "| a In 1, b In 1"),
        ("@ In node-a", "b In 1", "b In 1, @ In node-a"),
    ] {
        assert_eq!(
            *terms_of(&merged(&[&requires(inject)], &pod(&requires(own)))),
            terms(expected),
            "{own} and {inject}"
        );
    }
}

#[test]
fn a_merge_never_grows_a_pod_past_64_terms() {
    let pairs = |count: usize| {
        (0..count).map(|at| {
            policy(
                &format!("p{at}"),
                &format!("inject: {{{}}}", requires(&format!("k{at} In a | k{at} In b"))),
            )
        })
    };
    assert_eq!(
        terms_of(&World::new(pairs(6)).admit(&pod(""))["spec"]).as_array().unwrap().len(),
        64
    );
    assert_says(&World::new(pairs(40)).refusal(&pod("")), &["more than 64", "p0"]);
    let many: Vec<String> = (0..5000).map(|at| format!("host In h{at}")).collect();
    let mut large = pod("");
    large["spec"]["affinity"] =
        json!({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms(&many.join("|"))}}});
    assert_eq!(
        terms_of(&merged(&[&requires("a In 1")], &large))[4999],
        terms("host In h4999, a In 1")[0]
    );
}

#[test]
fn a_search_with_no_end_in_sight_is_cut_short() {
    let mut injects: Vec<String> =
        (10..50).map(|at| requires(&format!("k{at} In a | k{at} In b"))).collect();
    injects.extend([requires("z In a | z In b"), requires("z In c | z In d")]);
    let policies = injects
        .iter()
        .zip(10..)
        .map(|(inject, at)| policy(&format!("p{at}"), &format!("inject: {{{inject}}}")));
    assert_says(&World::new(policies).refusal(&pod("")), &["too long to work out"]);
}

#[test]
fn rules_about_other_pods_select_siblings() {
    let world = World::new([with(ready("spread"), "spec: {match: {workloadKinds: ['*']}}")]);
    let spec = world.admit(&replica(pod("")))["spec"].clone();
    let siblings = json!({"matchLabels": {"app": "web"}});
    assert_eq!(spec["topologySpreadConstraints"][0]["labelSelector"], siblings);
    assert_eq!(
        spec["affinity"]["podAntiAffinity"][PREFERRED][0]["podAffinityTerm"]["labelSelector"],
        siblings
    );

    let own = format!(
        "topologySpreadConstraints: [{{topologyKey: topology.kubernetes.io/zone}}], \
         affinity: {{podAntiAffinity: {{{REQUIRED}: [{{topologyKey: kubernetes.io/hostname}}]}}}}"
    );
    let bare = with(pod(""), "metadata: {labels: {app: web}}");
    for untouched in
        [replica(pod(&own)), bare, with(replica(pod("")), "metadata: {labels: {app: null}}")]
    {
        assert_eq!(world.admit(&untouched), untouched);
    }
}

#[test]
fn a_key_that_the_api_server_merges_is_left_out_of_the_selector() {
    let inject = "topologySpreadConstraints: [{topologyKey: z, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [rev]}]";
    let spec = merged(&[inject], &with(replica(pod("")), "metadata: {labels: {rev: '7'}}"));
    assert_eq!(
        spec["topologySpreadConstraints"][0]["labelSelector"],
        json!({"matchLabels": {"app": "web"}})
    );
}

#[test]
fn only_the_default_scheduler_is_replaced() {
    for (own, expected) in [
        ("", "first"),
        ("schedulerName: default-scheduler", "first"),
        ("schedulerName: own", "own"),
    ] {
        assert_eq!(
            merged(&["schedulerName: first", "schedulerName: second"], &pod(own))["schedulerName"],
            expected
        );
    }
}

#[test]
fn the_annotation_names_only_policies_that_changed_the_pod() {
    let world = World::new(
        ["a", "b", "c"].map(|key| policy(key, &format!("inject: {{nodeSelector: {{{key}: x}}}}"))),
    );
    let named = |earlier: &str| {
        let pod = with(
            pod("nodeSelector: {a: x, b: x}"),
            &format!("metadata: {{annotations: {{{earlier}}}}}"),
        );
        world.admit(&pod)["metadata"]["annotations"]["placement.usher/policies"].clone()
    };
    assert_eq!(named("other: x"), "c");
    assert_eq!(named("placement.usher/policies: 'b,invented'"), "b,c");
}
