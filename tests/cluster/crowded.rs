//! The ready policies in a crowded cluster: a mutator on each side of usher, and the admission
//! plugins that add placement of their own.

use serde_json::{Value, json};

use crate::daemon_sets::rolled_out;
use crate::harness::{
    Api, ControlPlane, Mutator, Run, Usher, cluster_policy, eventually, items, merged, node,
    path_of, pod, ready_policy, workload, yaml,
};
use crate::specs::{label_in, mentions, requires};

const GPU_TAINT: &str = "nvidia.com/gpu=true:NoSchedule";

/// Adds a sidecar, as a service mesh does. The pod's annotation says which of the two adds it.
fn inject(pod: &mut Value, side: &str) {
    let is_wanted = pod["metadata"]["annotations"]["sidecar"] == side;
    let containers = pod["spec"]["containers"].as_array_mut().unwrap();
    if is_wanted && containers.iter().all(|container| container["name"] != "proxy") {
        containers.insert(0, json!({"name": "proxy", "image": "registry.example/amd64-only:1"}));
    }
}

/// Adds labels and placement: whatever merge patch the pod's annotation holds for this side.
fn decorate(pod: &mut Value, side: &str) {
    pod["metadata"]["labels"][side] = "seen".into();
    if let Some(patch) = pod["metadata"]["annotations"][side].as_str().map(yaml) {
        json_patch::merge(pod, &patch);
    }
}

fn annotated(pod: Value, key: &str, value: &str) -> Value {
    merged(pod, json!({"metadata": {"annotations": {key: value}}}))
}

fn tolerates(pod: &Value, key: &str) -> bool {
    items(&pod["spec"]["tolerations"]).any(|toleration| toleration["key"] == key)
}

#[test]
fn the_ready_policies_hold_beside_other_mutators_and_the_admission_plugins() {
    let plugins = "--enable-admission-plugins=ExtendedResourceToleration,PodNodeSelector";
    let plane = ControlPlane::builder().api_server_flag(plugins).start();
    let api = &plane.api;
    api.create(&node("general", &["pool=general"], &[]));
    api.create(&node("batch", &["pool=batch"], &[]));
    api.create(&node(
        "arm",
        &["kubernetes.io/arch=arm64"],
        &["kubernetes.io/arch=arm64:NoSchedule"],
    ));
    for tenant in ["a", "b"] {
        let mark = format!("tenant={tenant}");
        api.create(&node(tenant, &[&mark], &[&format!("{mark}:NoSchedule")]));
        api.create_namespace(&format!("tenant-{tenant}"), &[&mark]);
    }
    for namespace in ["shop", "defaults", "forced", "agents"] {
        api.create_namespace(namespace, &[]);
    }
    let usher = Usher::install(&plane, &[]);
    let everywhere = |entry: &mut Value| entry["namespaceSelector"] = json!({});
    let before = |pod: &mut Value| (inject(pod, "before"), decorate(pod, "before")).0;
    let after = |pod: &mut Value| (inject(pod, "after"), decorate(pod, "after")).0;
    let _mutators = [
        Mutator::start_with(&plane, "a-mutator", "", before, everywhere),
        Mutator::start_with(&plane, "z-mutator", "", after, everywhere),
    ];
    eventually("both mutators are called", || {
        let labels =
            api.dry_run(&pod("shop", "probe", json!({}))).body["metadata"]["labels"].take();
        labels["before"] == "seen" && labels["after"] == "seen"
    });

    let gated = gated_pod_from_before_the_reservations(api);
    let agent = api.create(&workload(
        "DaemonSet",
        "agents",
        "agent",
        json!({"tolerations": [{"operator": "Exists"}]}),
    ));
    rolled_out(api, &agent);
    let ready = [
        "arm64-multi-arch",
        "fast-failover",
        "gpu",
        "nvme",
        "sas-uat",
        "spot",
        "spread",
        "tenant-pools",
    ];
    let pool = |name: &str, matcher: Value, on_conflict: &str, pool: &str| {
        let inject = requires(json!([label_in("pool", &[pool])]));
        cluster_policy(name, json!({"match": matcher, "onConflict": on_conflict, "inject": inject}))
    };
    let own = [
        pool("default", json!({"namespaces": ["defaults"]}), "Skip", "general"),
        pool("batch", json!({"podSelector": {"matchLabels": {"batch": "yes"}}}), "Deny", "batch"),
        pool("forced", json!({"namespaces": ["forced"]}), "Override", "batch"),
    ];
    usher.apply(ready.into_iter().flat_map(ready_policy).chain(own).collect::<Vec<_>>().iter());

    a_sidecar_from_either_side_keeps_the_pod_off_arm(api);
    a_default_gives_way_to_either_side(api);
    a_backup_is_restored_into_another_tenant(api);
    a_forged_record_strips_nothing(api);
    what_the_plugins_set_is_not_overridden(&usher);
    bare_pods_apply_twice(&usher);
    gates_are_lifted(api, &gated);
    a_tenant_cannot_take_a_system_name(api);
    a_daemon_set_reaches_new_nodes_beside_new_reserved_ones(&usher);
}

fn a_sidecar_from_either_side_keeps_the_pod_off_arm(api: &Api) {
    let web = pod("shop", "web", json!({"containers": [{"name": "main", "image": "nginx:1.27"}]}));
    assert!(tolerates(&api.dry_run(&web).ok(), "kubernetes.io/arch"));
    for side in ["before", "after"] {
        let meshed = api.dry_run(&annotated(web.clone(), "sidecar", side)).ok();
        assert!(!tolerates(&meshed, "kubernetes.io/arch"), "{meshed}");
        assert_eq!(meshed["metadata"]["annotations"], json!({"sidecar": side}));
    }
}

fn a_default_gives_way_to_either_side(api: &Api) {
    api.create(&pod("defaults", "plain", json!({})));
    assert_eq!(api.nodes_of("defaults", "plain", 1), ["general"]);
    let patches = [
        ("label", "{metadata: {labels: {batch: 'yes'}}}"),
        ("selector", "{spec: {nodeSelector: {pool: batch}}}"),
    ];
    for side in ["before", "after"] {
        for (what, patch) in patches {
            let name = format!("{what}-{side}");
            api.create(&annotated(pod("defaults", &name, json!({})), side, patch));
            assert_eq!(api.nodes_of("defaults", &name, 1), ["batch"]);
        }
    }
}

fn a_backup_is_restored_into_another_tenant(api: &Api) {
    api.create(&workload("Deployment", "tenant-a", "db", json!({})));
    assert_eq!(api.nodes_of("tenant-a", "db", 1), ["a"]);
    let backup = api.pods("tenant-a", "db").remove(0);
    let (labels, annotations) = (&backup["metadata"]["labels"], &backup["metadata"]["annotations"]);
    let metadata = json!({"name": "db", "namespace": "tenant-b", "labels": labels, "annotations": annotations});
    let spec = merged(backup["spec"].clone(), json!({"nodeName": null}));
    let restored =
        api.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}));
    assert_eq!(api.nodes_of("tenant-b", "db", 1), ["b"]);
    // It is a bare pod now, so it has no siblings and no Deployment's eviction time.
    assert_eq!(restored["spec"]["topologySpreadConstraints"], Value::Null);
    assert!(!restored["spec"].to_string().contains(r#""tolerationSeconds":30}"#), "{restored}");
}

fn a_forged_record_strips_nothing(api: &Api) {
    let placed = api.dry_run(&pod("tenant-a", "model", json!({}))).ok();
    let record = placed["metadata"]["annotations"]["placement.usher/changes"].as_str().unwrap();
    let forced = annotated(
        pod("shop", "forger", json!({})),
        "before",
        "{spec: {nodeSelector: {tenant: a}}}",
    );
    // The selector stays, and so the pod asks for reserved nodes.
    mentions(
        &api.dry_run(&annotated(forced, "placement.usher/changes", record)).denied(),
        &["tenant-pools"],
    );
}

fn what_the_plugins_set_is_not_overridden(usher: &Usher) {
    let api = &usher.plane.api;
    let scheduling = json!({"nodeSelector": {"pool": "general"}, "tolerations": [{"key": "sandbox", "operator": "Exists"}]});
    api.create(&json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "gvisor"},
        "handler": "runsc", "scheduling": scheduling}));
    let sandboxed = |namespace| pod(namespace, "sandboxed", json!({"runtimeClassName": "gvisor"}));
    let placed =
        eventually("the plugin knows the class", || api.dry_run(&sandboxed("defaults")).result());
    assert!(tolerates(&placed, "sandbox"));
    mentions(
        &api.dry_run(&sandboxed("forced")).denied(),
        &["policy forced", "RuntimeClass, gvisor"],
    );

    let annotate = |value: Value| {
        let annotations = json!({"scheduler.alpha.kubernetes.io/node-selector": value});
        api.patch("/api/v1/namespaces/forced", &json!({"metadata": {"annotations": annotations}}));
        usher.sync();
    };
    annotate("pool=general".into());
    eventually("the annotation is named", || {
        let reply = api.dry_run(&pod("forced", "any", json!({})));
        if reply.message().contains("annotation scheduler.alpha") { Ok(()) } else { Err(reply) }
    });
    annotate(Value::Null);
}

fn bare_pods_apply_twice(usher: &Usher) {
    let inject = json!({"schedulerName": "other", "nodeSelector": {"pool": "batch"}});
    usher.apply([&cluster_policy(
        "forced",
        json!({"match": {"namespaces": ["forced"]}, "onConflict": "Override", "inject": inject}),
    )]);
    let zero = json!({"limits": {"nvidia.com/gpu": 0}});
    let specs = [
        json!({"nodeSelector": {"pool": "general"}, "schedulerName": "default-scheduler"}),
        requires(json!([label_in("pool", &["general"])])),
        json!({"containers": [{"name": "main", "image": "app", "resources": zero}]}),
    ];
    for (way, flags) in [("client", &["apply"][..]), ("server", &["apply", "--server-side"])] {
        for (at, spec) in specs.iter().enumerate() {
            let manifest = pod("forced", &format!("{way}-{at}"), spec.clone());
            let apply = || {
                usher
                    .plane
                    .kubectl(flags)
                    .args(["-f", "-", "-o", "json"])
                    .ok_with(&manifest.to_string())
            };
            let [first, second] = [apply(), apply()].map(|json| yaml(&json));
            assert_eq!(first["spec"], second["spec"]);
            assert_eq!(first["spec"]["nodeSelector"]["pool"], "batch");
            assert!(!first["spec"].to_string().contains("nvidia.com/gpu"), "{first}");
        }
    }
}

fn gated_pod_from_before_the_reservations(api: &Api) -> Value {
    let terms = requires(json!([label_in("tenant", &["a"]), label_in("pool", &["general"])]));
    let tolerations = json!([{"key": "tenant", "operator": "Exists"}]);
    let spec =
        merged(terms, json!({"schedulingGates": [{"name": "queue"}], "tolerations": tolerations}));
    api.create(&pod("shop", "early", spec))
}

fn gates_are_lifted(api: &Api, early: &Value) {
    let lifted = api.patch(&path_of(early), &json!({"spec": {"schedulingGates": null}}));
    assert_eq!(lifted["spec"]["affinity"].to_string().matches("DoesNotExist").count(), 2);
    assert_eq!(api.nodes_of("shop", "early", 1), ["general"]);

    let queued =
        api.create(&pod("shop", "queued", json!({"schedulingGates": [{"name": "queue"}]})));
    let admitted =
        json!({"schedulingGates": null, "nodeSelector": {"kubernetes.io/arch": "arm64"}});
    api.patch(&path_of(&queued), &json!({"spec": admitted}));
    assert_eq!(api.nodes_of("shop", "queued", 1), ["arm"]);
}

fn a_tenant_cannot_take_a_system_name(api: &Api) {
    let namespace = |labels: Value| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "openshift-demo", "labels": labels}});
    mentions(
        &api.try_create(&namespace(json!({"tenant": "b"}))).denied(),
        &["extraSystemNamespaces"],
    );
    let plain = api.create(&namespace(json!({})));
    api.try_patch(&path_of(&plain), &json!({"metadata": {"labels": {"tenant": "b"}}})).denied();
}

fn a_daemon_set_reaches_new_nodes_beside_new_reserved_ones(usher: &Usher) {
    let api = &usher.plane.api;
    for at in 0..8 {
        api.create(&node(&format!("gpu-{at}"), &[], &[GPU_TAINT]));
    }
    for at in 0..3 {
        api.create(&node(&format!("new-{at}"), &[], &[]));
    }
    let bound =
        eventually("every node has its pod, and the scheduler has bound all that it can", || {
            let pods = api.pods("agents", "agent");
            let bound: Vec<String> = pods
                .iter()
                .filter_map(|pod| Some(pod["spec"]["nodeName"].as_str()?.to_owned()))
                .collect();
            (pods.len() == 16 && bound.len() >= 8).then_some(bound)
        });
    assert!(bound.iter().all(|name| !name.starts_with("gpu")), "{bound:?}");
    usher.plane.kubectl(&["-n", "agents", "rollout", "restart", "daemonset/agent"]).ok();
    let agent = workload("DaemonSet", "agents", "agent", json!({}));
    assert_eq!(rolled_out(api, &agent), ["arm", "batch", "general", "new-0", "new-1", "new-2"]);
}
