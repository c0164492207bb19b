//! Which pods a policy is about.

use serde_json::{Value, json};
use usher::engine::Context;
use usher::policy::{Policy, Truth};

use crate::support::*;

const TOLERATE: &str = "inject: {tolerations: [{key: matched, operator: Exists}]}";

fn is_matched(world: &World, pod: &Value) -> bool {
    world.admit(pod)["spec"]["tolerations"].to_string().contains("matched")
}

#[test]
fn each_field_matches_what_it_says() {
    let spec = "serviceAccountName: api, priorityClassName: high, \
        containers: [{image: 'nginx:1.27', resources: {limits: {nvidia.com/gpu: '1', example.com/fpga: '0'}}}], \
        initContainers: [{image: 'ghcr.io/org/setup:2', resources: {requests: {cpu: 100m}}}]";
    let pod = with(replica(pod(spec)), "metadata: {annotations: {team/owner: payments-eu}}");
    for (matcher, expected) in [
        ("namespaces: [other, 'sh*']", true),
        ("namespaces: ['*op']", true),
        ("namespaces: ['s?o?']", true),
        ("namespaces: [sho, 'shop?']", false),
        ("namespaceSelector: {matchLabels: {env: dev}}", true),
        (
            "namespaceSelector: {matchExpressions: [{key: env, operator: NotIn, values: [dev]}]}",
            false,
        ),
        ("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}", true),
        ("podSelector: {matchExpressions: [{key: app, operator: In, values: [api, web]}]}", true),
        ("podSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}", true),
        ("podSelector: {matchLabels: {app: web, tier: front}}", false),
        ("podAnnotations: {team/owner: 'payments-*'}", true),
        ("podAnnotations: {team/owner: '*', other: '*'}", false),
        ("workloadKinds: [Deployment], workloadNames: [web]", true),
        ("workloadKinds: [ReplicaSet]", false),
        ("serviceAccounts: [api], priorityClasses: ['h*']", true),
        ("runtimeClasses: ['*']", false),
        ("images: ['nginx:*']", true),
        ("images: ['docker.io/library/nginx:1.27']", true),
        ("images: ['ghcr.io/*']", true),
        ("allImages: ['docker.io/*']", false),
        ("allImages: ['docker.io/*', 'ghcr.io/*']", true),
        ("requests: ['nvidia.com/*']", true),
        ("requests: [cpu]", true),
        ("requests: [example.com/fpga, memory]", false),
        ("namespaces: [shop], requests: [memory]", false),
    ] {
        let world = |spec: String| World::new([policy("p", &spec)]).namespace("shop", "env: dev");
        assert_eq!(
            is_matched(&world(format!("match: {{{matcher}}}, {TOLERATE}")), &pod),
            expected,
            "{matcher}"
        );
        assert_eq!(
            is_matched(&world(format!("exclude: [{{{matcher}}}], {TOLERATE}")), &pod),
            !expected,
            "not {matcher}"
        );
    }
}

#[test]
fn a_namespaced_policy_stays_in_its_namespace() {
    let world = World::new([policy("shop/p", TOLERATE)]);
    assert!(is_matched(&world, &pod("")));
    assert!(!is_matched(&world, &in_namespace("other", pod(""))));
}

#[test]
fn a_system_namespace_must_be_named_in_full() {
    let agent = in_namespace("kube-system", pod("nodeSelector: {kubernetes.io/arch: arm64}"));
    for (matcher, expected) in [
        ("allPods: true", false),
        ("namespaces: ['kube-*']", false),
        ("namespaces: [kube-system]", true),
    ] {
        let world = World::new([policy("p", &format!("match: {{{matcher}}}, {TOLERATE}"))]);
        assert_eq!(is_matched(&world, &agent), expected, "{matcher}");
        assert_says(&world.admit(&agent)["spec"]["tolerations"].to_string(), &["arm64"]);
    }
}

#[test]
fn a_namespaces_labels_are_never_guessed() {
    let by_label = "namespaceSelector: {matchLabels: {env: dev}}";
    for spec in [
        format!("match: {{{by_label}}}, {TOLERATE}"),
        format!("exclude: [{{{by_label}}}], {TOLERATE}"),
        format!("mode: Audit, rollout: [{{{by_label}, mode: Enforce}}], {TOLERATE}"),
        format!(
            "match: {{namespaces: [other]}}, reserve: {{label: pool, alsoAllow: [{{{by_label}}}]}}"
        ),
        "inject: {nodeSelector: {env: $(namespace.labels.env)}}".into(),
    ] {
        assert_says(
            &World::new([policy("needy", &spec)]).refusal(&pod("")),
            &["policy needy", "namespace shop"],
        );
    }
    for spec in [
        format!("match: {{{by_label}, images: [other]}}, {TOLERATE}"),
        format!("match: {{{by_label}}}, mode: Audit, {TOLERATE}"),
    ] {
        assert!(!is_matched(&World::new([policy("p", &spec)]), &pod("")), "{spec}");
    }
}

#[test]
fn substitutions_come_from_the_namespace() {
    let inject = "inject: {nodeSelector: {pool: '$(namespace.labels.team)-$(namespace.name)'}}";
    let world = |labels| World::new([policy("pools", inject)]).namespace("shop", labels);
    assert_eq!(world("team: red").admit(&pod(""))["spec"]["nodeSelector"]["pool"], "red-shop");
    assert_eq!(world("").admit(&pod("")), pod(""));
    assert_says(
        &world("team: ''").refusal(&pod("")),
        &["policy pools", "namespace shop", "\"-shop\""],
    );
}

#[test]
fn the_built_in_policy_tolerates_arm_for_pods_that_ask_for_it() {
    let arch = |terms: &str| requires(&terms.replace("arch", "kubernetes.io/arch"));
    let tolerates = |world: &World, spec: &str| {
        world.admit(&pod(spec))["spec"]["tolerations"][0]["value"] == "arm64"
    };
    let selector = "nodeSelector: {kubernetes.io/arch: arm64}";
    for (spec, expected) in [
        (selector.into(), true),
        (arch("arch In arm64"), true),
        (arch("arch In amd64 arm64"), true),
        (arch("arch In amd64 | arch In arm64"), true),
        (String::new(), false),
        (arch("arch Exists"), false),
        (arch("arch NotIn amd64"), false),
        (arch("arch In amd64 arm64, arch NotIn arm64"), false),
        (
            format!("nodeSelector: {{kubernetes.io/arch: amd64}}, {}", arch("arch In amd64 arm64")),
            false,
        ),
    ] {
        assert_eq!(tolerates(&World::new([]), &spec), expected, "{spec}");
    }
    assert!(tolerates(
        &World::new([policy("z", &format!("onConflict: Skip, inject: {{{selector}}}"))]),
        ""
    ));
    assert!(!tolerates(&World::new([policy("arm64", TOLERATE)]), selector));
}

#[test]
fn the_index_misses_no_policy_that_matches() {
    let mut random = crate::random::Random(fastrand::Rng::with_seed(1));
    let mut word = |letters: &[&str]| -> String {
        (0..random.0.usize(1..7)).map(|_| random.pick(letters)).collect()
    };
    let policy = |at: usize| {
        let [first, second] = [(); 2].map(|()| word(&["a", "b", "é", "a", "b", "*", "?"]));
        let matcher = match at % 3 {
            0 => format!("images: ['{first}', '{second}']"),
            1 => format!("podAnnotations: {{note: '{first}'}}"),
            _ => format!("allImages: ['*{first}*'], workloadNames: ['{second}']"),
        };
        policy(&format!("p{at}"), &format!("match: {{{matcher}}}, {TOLERATE}"))
    };
    let world = World::new((0..600).map(policy).collect::<Vec<_>>());
    let mut matches = 0;
    for at in 0..100 {
        let [image, name] = [(); 2].map(|()| word(&["a", "b", "é"]));
        let note = word(&["a", "b", "é"]).repeat(if at == 0 { 10_000 } else { 1 });
        let pod = json!({"metadata": {"name": name, "annotations": {"note": note}}, "spec": {"containers": [{"image": image}]}});
        let pod = serde_json::from_value(pod).unwrap();
        let subject = Context::new("shop", &world.state).subject(&world.set, &pod);
        let matching = |policy: &&Policy| !policy.builtin && policy.matches(&subject) == Truth::Yes;
        let all: Vec<&Policy> =
            world.set.policies().iter().map(AsRef::as_ref).filter(matching).collect();
        assert!(world.set.candidates(&subject).filter(matching).eq(all.iter().copied()));
        matches += all.len();
    }
    assert!(matches > 1000);
}

#[test]
fn a_tenant_cannot_make_matching_slow() {
    let pattern = format!("*{}b", "a".repeat(30_000));
    let world = World::new([policy(
        "shop/p",
        &format!("match: {{podAnnotations: {{note: '{pattern}'}}}}, {TOLERATE}"),
    )]);
    let mut pod = pod("");
    pod["metadata"]["annotations"] = json!({"note": "a".repeat(200_000)});
    assert_says(&world.refusal(&pod), &["too long to work out"]);
    world.admit(&in_namespace("other", pod));
}
