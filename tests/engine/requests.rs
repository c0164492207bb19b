//! Reviews as the API server sends them, and as it should not.

use serde_json::{Value, json};
use usher::admission::{Hook, parse};

use crate::support::*;

fn pinning() -> World {
    World::new([policy("p", "inject: {nodeSelector: {pool: red}, tolerations: [{key: red}]}")])
}

#[test]
fn captured_pods_are_placed() {
    for name in [
        "bare-pod",
        "cronjob-pod",
        "daemonset-pod",
        "deployment-pod",
        "dry-run",
        "gpu-limits-only",
        "statefulset-pod",
    ] {
        let review: Value = serde_json::from_slice(
            &std::fs::read(format!("tests/fixtures/reviews/{name}.json")).unwrap(),
        )
        .unwrap();
        let placed = pinning().send(Hook::Mutate, &review).allowed().object;
        assert_eq!(placed["spec"]["nodeSelector"]["pool"], "red", "{name}");
        assert_eq!(placed["spec"]["affinity"], review["request"]["object"]["spec"]["affinity"]);
    }
}

#[test]
fn nulls_are_absences() {
    let nulls = json!({"containers": null, "tolerations": null, "nodeSelector": null, "affinity": {"nodeAffinity": null}});
    for object in [
        json!({"metadata": {"annotations": null}, "spec": nulls}),
        json!({"metadata": null, "spec": null}),
        json!({}),
    ] {
        let mut review = review(&pod(""), None);
        review["request"]["object"] = object;
        assert_eq!(
            pinning().send(Hook::Mutate, &review).allowed().object["spec"]["nodeSelector"]["pool"],
            "red"
        );
    }
}

#[test]
fn what_is_no_review_has_no_answer() {
    let with_uid =
        |uid| with(review(&pod(""), None), &format!("request: {{uid: {uid}}}")).to_string();
    let other_kind = with(review(&pod(""), None), "kind: Pod").to_string();
    for body in
        ["", "{}", "[]", "null", "{\"request\":", &with_uid("null"), &with_uid("''"), &other_kind]
    {
        assert!(parse(Hook::Mutate, body.as_bytes()).is_err(), "{body}");
    }
    assert!(parse(Hook::Mutate, b"\xff").is_err());
}

#[test]
fn what_cannot_be_read_is_refused_except_where_the_webhook_fails_open() {
    let mut huge = pod("");
    huge["spec"]["tolerations"] = vec![json!({}); 50_001].into();
    for pod in [pod("tolerations: none"), pod("nodeSelector: {a: [b]}"), huge] {
        for hook in [Hook::Mutate, Hook::Validate] {
            assert_says(&pinning().send(hook, &review(&pod, None)).refusal(), &["cannot read"]);
        }
        pinning().refusal(&workload("DaemonSet", &pod));
        for open in [in_namespace("kube-system", pod.clone()), workload("Deployment", &pod)] {
            assert_says(&pinning().validate(&open).allowed().warnings(), &["cannot read"]);
        }
    }
    for broken in ["object: null", "kind: null", "operation: 7"] {
        pinning()
            .send(Hook::Mutate, &with(review(&pod(""), None), &format!("request: {{{broken}}}")))
            .refusal();
    }
}

#[test]
fn only_a_kubelets_mirror_pod_passes_untouched() {
    let mirror =
        with(pod("nodeName: a"), "metadata: {annotations: {kubernetes.io/config.mirror: x}}");
    let from_kubelet = "request: {userInfo: {username: 'system:node:a', groups: ['system:nodes']}}";
    for (review, untouched) in [
        (with(review(&mirror, None), from_kubelet), true),
        (review(&mirror, None), false),
        (with(review(&mirror, None), &from_kubelet.replace("system:nodes", "others")), false),
        (with(review(&mirror, None), &from_kubelet.replace("['system:nodes']", "7")), false),
        (with(review(&pod("nodeName: a"), None), from_kubelet), false),
    ] {
        assert_eq!(pinning().send(Hook::Mutate, &review).patch.is_none(), untouched);
        assert_eq!(pinning().send(Hook::Validate, &review).is_allowed(), untouched);
    }
}

#[test]
fn policies_are_checked_but_a_stored_one_can_still_be_labelled() {
    let typo = policy("p", "mdoe: Audit, inject: {nodeSelector: {a: b}}");
    assert_says(&pinning().validate(&typo).refusal(), &["spec.mdoe", "did you mean `mode`"]);
    pinning()
        .send(
            Hook::Validate,
            &review(&with(typo.clone(), "metadata: {labels: {a: b}}"), Some(&typo)),
        )
        .allowed();
}

#[test]
fn a_doubtful_policy_is_stored_with_a_warning() {
    let pool = "inject: {nodeSelector: {pool: red}, tolerations: [{key: pool, value: red}]}";
    for (spec, warning) in [
        ("match: {workloadKinds: [deployment]}", "did you mean `Deployment`"),
        ("rollout: [{namespaces: [dev], mode: Enforce}]", "`mode` is Enforce everywhere else"),
        ("reserve: {label: pool=blue}", "reserves pool=blue, but selects pool=red"),
        ("reserve: {taint: 'pool=blue:NoSchedule'}", "tolerates only pool=red"),
    ] {
        assert_says(
            &pinning().validate(&policy("p", &format!("{spec}, {pool}"))).allowed().warnings(),
            &[warning],
        );
    }
    assert_eq!(pinning().validate(&ready("sas-uat")).warnings(), "");
}

#[test]
fn a_field_added_outside_the_spec_is_checked_too() {
    let valid = policy("p", "inject: {nodeSelector: {a: b}}");
    let update = review(&with(valid.clone(), "mode: Audit"), Some(&valid));
    assert_says(&pinning().send(Hook::Validate, &update).refusal(), &["indent it under `spec`"]);
}

#[test]
fn a_namespace_holds_a_hundred_policies() {
    let named = |name: &str| policy(name, "inject: {tolerations: [{key: a}]}");
    let world = World::new((0..100).map(|at| named(&format!("shop/p{at}"))));
    assert_says(&world.validate(&named("shop/more")).refusal(), &["100"]);
    world.validate(&named("other/more")).allowed();
    world
        .send(
            Hook::Validate,
            &review(&with(named("shop/p1"), "spec: {priority: 1}"), Some(&named("shop/p1"))),
        )
        .allowed();
}

#[test]
fn a_review_says_what_to_look_up() {
    let pod = pod(&requires("@ In known | @ In new"));
    let missing = parse(Hook::Mutate, review(&pod, None).to_string().as_bytes())
        .unwrap()
        .missing(&pinning().set, &pinning().node("known", "", "").state);
    assert_eq!((missing.namespace.as_deref(), missing.nodes), (Some("shop"), vec!["new".into()]));
}
