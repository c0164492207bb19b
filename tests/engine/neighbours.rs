//! Pods that operators, backup tools, RuntimeClasses and admission plugins have had a hand in.

use serde::Deserialize;
use serde_json::{Value, json};
use usher::state::{Namespace, RuntimeClass};

use crate::support::*;

fn apart() -> World {
    let rule = format!("affinity: {{podAntiAffinity: {{{REQUIRED}: [{{topologyKey: host}}]}}}}");
    World::new([policy("apart", &format!("inject: {{{rule}}}"))])
}

fn owned_by(owner: &str, labels: &str) -> Value {
    with(
        pod(""),
        &format!(
            "metadata: {{labels: {{{labels}}}, ownerReferences: [{{{owner}, controller: true}}]}}"
        ),
    )
}

fn siblings(pod: &Value) -> &Value {
    &pod["spec"]["affinity"]["podAntiAffinity"][REQUIRED][0]["labelSelector"]["matchLabels"]
}

#[test]
fn an_operators_pods_are_siblings_by_their_application() {
    let instance = "app.kubernetes.io/instance: orders, app.kubernetes.io/name: kafka";
    for (owner, labels, expected) in [
        ("apiVersion: core.strimzi.io/v1beta2, kind: StrimziPodSet", instance, instance),
        ("apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet", "app: db", "app: db"),
        ("apiVersion: apps/v1, kind: StatefulSet", "app: db", "app: db, own: one"),
        ("apiVersion: argoproj.io/v1alpha1, kind: Rollout", "app: db", "app: db, own: one"),
    ] {
        let placed =
            apart().admit(&owned_by(&format!("{owner}, name: x"), &format!("{labels}, own: one")));
        assert_eq!(*siblings(&placed), yaml(&format!("{{{expected}}}")), "{owner}");
    }
}

#[test]
fn an_operators_pod_with_no_application_gets_a_label_for_its_owner() {
    let placed = |name: &str, labels| {
        apart()
            .admit(&owned_by(&format!("apiVersion: a.io/v1, kind: Cluster, name: {name}"), labels))
    };
    let (first, second, other) =
        (placed("db", "index: '1'"), placed("db", ""), placed("cache", ""));
    let label = &first["metadata"]["labels"]["placement.usher/workload"];
    assert_eq!(*siblings(&first), json!({"placement.usher/workload": label}));
    assert_eq!(siblings(&second), siblings(&first));
    assert_ne!(siblings(&other), siblings(&first));
    assert_eq!(World::new([]).admit(&first)["metadata"]["labels"], json!({"index": "1"}));
}

fn with_nodes(policies: impl IntoIterator<Item = Value>) -> World {
    let world = World::new(policies).node("a", "kubernetes.io/hostname: a, pool: general", "");
    world.node("b.example", "kubernetes.io/hostname: b, pool: storage", "")
}

fn pins(name: &str, hostname: &str) -> [String; 4] {
    [
        format!("nodeName: {name}"),
        requires(&format!("@ In {name}")),
        format!("nodeSelector: {{kubernetes.io/hostname: {hostname}}}"),
        requires(&format!("kubernetes.io/hostname In {hostname}")),
    ]
}

#[test]
fn a_default_gives_way_to_a_pod_pinned_to_nodes_that_fail_it() {
    let world =
        with_nodes([policy("p", "onConflict: Skip, inject: {nodeSelector: {pool: general}}")]);
    for pin in pins("b.example", "b") {
        assert_eq!(world.mutate(&pod(&pin)).allowed().patch, None, "{pin}");
    }
    let either =
        [requires("kubernetes.io/hostname In a b"), requires("@ In b.example | zone In x")];
    for pin in pins("a", "a").into_iter().chain(pins("new", "new")).chain(either) {
        assert_eq!(world.admit(&pod(&pin))["spec"]["nodeSelector"]["pool"], "general", "{pin}");
    }
}

#[test]
fn a_pinned_pod_that_a_required_policy_would_strand_is_refused() {
    let world = with_nodes([policy("p", "inject: {nodeSelector: {pool: general}}")]);
    for pin in pins("b.example", "b") {
        assert_says(&world.refusal(&pod(&pin)), &["policy p", "b.example"]);
    }
}

fn overriding(inject: &str) -> World {
    let mut world =
        World::new([policy("p", &format!("onConflict: Override, inject: {{{inject}}}"))]);
    let class = yaml("{metadata: {name: gvisor}, scheduling: {nodeSelector: {pool: sandbox}}}");
    world.state.insert_runtime_class(RuntimeClass::deserialize(class).unwrap());
    for (name, key) in [("plugin", "scheduler.alpha.kubernetes.io"), ("project", "openshift.io")] {
        let annotations = json!({format!("{key}/node-selector"): " pool = sandbox "});
        let namespace = json!({"metadata": {"name": name, "annotations": annotations}});
        world.state.insert_namespace(Namespace::deserialize(namespace).unwrap());
    }
    world
}

#[test]
fn no_policy_overrides_a_selector_that_the_api_server_sets() {
    let sandboxed = pod("nodeSelector: {pool: sandbox}");
    for inject in [requires("pool In red"), "nodeSelector: {pool: red}".into()] {
        let world = overriding(&inject);
        let with_class = with(sandboxed.clone(), "spec: {runtimeClassName: gvisor}");
        assert_says(
            &world.refusal(&with_class),
            &["policy p", "RuntimeClass, gvisor", "pool=sandbox"],
        );
        for namespace in ["plugin", "project"] {
            assert_says(
                &world.refusal(&in_namespace(namespace, sandboxed.clone())),
                &["/node-selector"],
            );
            // The pod lacks the annotation's selector, so the plugin is off.
            world.admit(&in_namespace(namespace, pod("nodeSelector: {pool: own}")));
        }
        world.admit(&sandboxed);
    }
}

#[test]
fn an_override_of_something_else_leaves_that_selector() {
    let world = overriding(&requires("pool In red sandbox, zone In a"));
    let placed =
        world.admit(&pod("runtimeClassName: gvisor, nodeSelector: {pool: sandbox, zone: b}"));
    assert_eq!(placed["spec"]["nodeSelector"], json!({"pool": "sandbox"}));
}

#[test]
fn a_limit_of_zero_is_removed_with_the_toleration_that_it_caused() {
    let plugins =
        "tolerations: [{key: own}, {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]";
    let resources = "{requests: {cpu: '1', nvidia.com/gpu: '0'}, limits: {nvidia.com/gpu: '0'}}";
    let authored = pod(&format!("{plugins}, containers: [{{name: app, resources: {resources}}}]"));
    let world = World::new([ready("gpu")]);
    let stored = world.admit(&authored);
    assert_eq!(stored["spec"]["tolerations"], json!([{"key": "own"}]));
    assert_eq!(
        stored["spec"]["containers"][0]["resources"],
        json!({"requests": {"cpu": "1"}, "limits": {}})
    );
    assert_eq!(World::new([]).admit(&stored), authored);
    assert_eq!(world.update(&stored, &authored).allowed().object, stored);
    // With no such limit, the author wrote the toleration.
    world.refusal(&pod(plugins));
}

#[test]
fn mesh_agents_and_storage_helpers_are_in_system_namespaces() {
    let world = with_nodes([policy(
        "p",
        "inject: {nodeSelector: {pool: general}}, reserve: {label: pool}",
    )]);
    for namespace in ["istio-system", "linkerd-cni", "local-path-storage", "mount-s3"] {
        let helper = in_namespace(namespace, pod("nodeName: b.example"));
        assert_eq!(world.admit(&helper), helper);
    }
}

#[test]
fn a_tenant_cannot_take_a_system_namespaces_name() {
    let namespace = |name: &str, labels: &str| {
        yaml(&format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}, labels: {{{labels}}}}}}}"
        ))
    };
    let world = World::new([ready("tenant-pools")]);
    for name in ["openshift-demo", "trident"] {
        let (plain, tenants) = (namespace(name, ""), namespace(name, "tenant: beta"));
        let check = |new, old| world.send(usher::admission::Hook::Validate, &review(new, old));
        for response in [check(&tenants, None), check(&tenants, Some(&plain))] {
            assert_says(&response.refusal(), &[name, "tenant-pools", "extraSystemNamespaces"]);
        }
        check(&plain, None).allowed();
        assert_says(&check(&tenants, Some(&tenants)).allowed().warnings(), &[name]);
    }
    world.validate(&namespace("beta-web", "tenant: beta")).allowed();

    let taken = namespace("trident", "tenant: beta");
    World::new([with(ready("tenant-pools"), "spec: {mode: Audit}")]).validate(&taken).allowed();
    World::with_extra_system_namespace([ready("tenant-pools")], "trident")
        .validate(&taken)
        .allowed();
    let earlier = World::new([]).namespace("trident", "tenant: beta");
    assert_says(&earlier.validate(&ready("tenant-pools")).allowed().warnings(), &["trident"]);
}

#[test]
fn a_policy_named_arm64_replaces_the_built_in_one_only_where_it_is_enforced() {
    let own = "mode: Audit, rollout: [{namespaces: [dev], mode: Enforce}], inject: {tolerations: [{key: own}]}";
    let world = World::new([policy("arm64", own)]);
    let arm = pod("nodeSelector: {kubernetes.io/arch: arm64}");
    let keys = |namespace| {
        world.admit(&in_namespace(namespace, arm.clone()))["spec"]["tolerations"].take()
    };
    assert_eq!(keys("dev"), json!([{"key": "own"}]));
    assert_eq!(keys("shop").as_array().unwrap().len(), 1);
    assert_eq!(keys("shop")[0]["value"], "arm64");
    assert_says(&world.mutate(&arm).audit().to_string(), &["own", "remove"]);
}

#[test]
fn a_job_matches_by_its_full_name_too() {
    let job = owned_by("apiVersion: batch/v1, kind: Job, name: backup-20270104", "");
    for (name, is_excluded) in
        [("backup-20270104", true), ("backup", true), ("backup-2026*", false)]
    {
        let spec =
            format!("exclude: [{{workloadNames: ['{name}']}}], inject: {{nodeSelector: {{a: b}}}}");
        assert_eq!(World::new([policy("p", &spec)]).mutate(&job).patch.is_none(), is_excluded);
        let spec =
            format!("match: {{workloadNames: ['{name}']}}, inject: {{nodeSelector: {{a: b}}}}");
        assert_eq!(World::new([policy("p", &spec)]).mutate(&job).patch.is_some(), is_excluded);
    }
}
