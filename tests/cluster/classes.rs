//! Injected classes, with a mutator on each side of usher. Each pod must come out as it does when its
//! author names the class, since the API server's plugins do not run after usher's second call.

use serde_json::{Value, json};

use crate::harness::{
    Api, ControlPlane, Mutator, Usher, cluster_policy, eventually, items, merged, path_of, pod,
    workload, yaml,
};
use crate::specs::mentions;

fn decorate(pod: &mut Value, side: &str) {
    pod["metadata"]["labels"][side] = "seen".into();
    if let Some(patch) = pod["metadata"]["annotations"][side].as_str().map(yaml) {
        json_patch::merge(pod, &patch);
    }
}

fn priority_class(name: &str, fields: Value) -> Value {
    merged(
        json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}}),
        fields,
    )
}

fn runtime_class(name: &str, memory: &str) -> Value {
    let scheduling = json!({"nodeSelector": {"runtime": name}, "tolerations": [{"key": name, "operator": "Exists"}]});
    json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}, "handler": name,
        "scheduling": scheduling, "overhead": {"podFixed": {"cpu": "250m", "memory": memory}}})
}

fn given() -> Value {
    json!({"priorityClassName": "low", "runtimeClassName": "gvisor"})
}

fn own() -> Value {
    json!({"priorityClassName": "high", "runtimeClassName": "kata"})
}

/// It has no condition on the pod, so usher is called between the two mutators.
fn giving(namespace: &str, on_conflict: &str) -> Value {
    let inject =
        merged(given(), json!({"labels": {"given": "yes"}, "annotations": {"given": "yes"}}));
    let exclude = json!([{"podSelector": {"matchLabels": {"exempt": "yes"}}}]);
    cluster_policy(
        namespace,
        json!({"match": {"namespaces": [namespace]}, "exclude": exclude, "onConflict": on_conflict, "inject": inject}),
    )
}

fn class_fields(pod: &Value) -> Value {
    let spec = &pod["spec"];
    let mut tolerations = Vec::from_iter(items(&spec["tolerations"]).map(Value::to_string));
    tolerations.sort();
    let fields = [
        "priorityClassName",
        "priority",
        "preemptionPolicy",
        "runtimeClassName",
        "overhead",
        "nodeSelector",
    ];
    json!([fields.map(|field| &spec[field]), tolerations])
}

/// Creates a pod that either mutator exempts from the policy, or puts under it, or leaves alone.
#[track_caller]
fn check_every_order(api: &Api, namespace: &str, spec: Value, under_policy: Value) {
    let expected =
        |spec: &Value| class_fields(&api.dry_run(&pod("plain", "model", spec.clone())).ok());
    for side in ["before", "after", "neither"] {
        for ends_exempt in [false, true] {
            let [at_first, at_last] = [!ends_exempt, ends_exempt].map(|it| it.then_some("yes"));
            let patch = json!({"metadata": {"labels": {"exempt": at_last}}}).to_string();
            let labels = json!({"exempt": if side == "neither" { at_last } else { at_first }});
            let metadata = json!({"metadata": {"labels": labels, "annotations": {side: patch}}});
            let stored = api.dry_run(&merged(pod(namespace, "web", spec.clone()), metadata)).ok();
            let wanted = if ends_exempt { &spec } else { &under_policy };
            assert_eq!(class_fields(&stored), expected(wanted), "{namespace}, {side}: {stored}");
            for map in ["labels", "annotations"] {
                assert_eq!(
                    stored["metadata"][map]["given"] == "yes",
                    *wanted == given(),
                    "{stored}"
                );
            }
        }
    }
}

#[test]
fn a_pod_comes_out_as_if_its_author_had_named_the_classes() {
    let plane = ControlPlane::builder().api_only().start();
    let api = &plane.api;
    ["plain", "deny", "skip", "override"].into_iter().for_each(|it| api.create_namespace(it, &[]));
    api.create(&priority_class("low", json!({"value": -5, "preemptionPolicy": "Never"})));
    api.create(&priority_class("high", json!({"value": 100})));
    api.create(&runtime_class("gvisor", "120Mi"));
    api.create(&runtime_class("kata", "1G"));
    let usher = Usher::install(&plane, &[]);
    let everywhere = |entry: &mut Value| entry["namespaceSelector"] = json!({});
    let _mutators = [
        Mutator::start_with(&plane, "a-mutator", "", |pod| decorate(pod, "before"), everywhere),
        Mutator::start_with(&plane, "z-mutator", "", |pod| decorate(pod, "after"), everywhere),
    ];
    usher.apply(&[giving("deny", "Deny"), giving("skip", "Skip"), giving("override", "Override")]);
    let probe = || api.dry_run(&pod("plain", "probe", json!({}))).ok();
    eventually("both mutators are called", || {
        let labels = probe()["metadata"]["labels"].take();
        labels["before"] == "seen" && labels["after"] == "seen"
    });

    for has_default in [false, true] {
        if has_default {
            api.create(&priority_class("standard", json!({"value": 10, "globalDefault": true})));
            eventually("the default is filled in", || probe()["spec"]["priority"] == 10);
            usher.sync();
        }
        ["deny", "skip", "override"]
            .into_iter()
            .for_each(|it| check_every_order(api, it, json!({}), given()));
        check_every_order(api, "skip", own(), own());
        check_every_order(api, "override", own(), given());
    }
    let names_default = pod("deny", "web", json!({"priorityClassName": "standard"}));
    mentions(&api.dry_run(&names_default).denied(), &["policy deny needs the PriorityClass low"]);

    for (namespace, spec) in [("deny", json!({})), ("override", own())] {
        let manifest = pod(namespace, "twice", spec);
        let first = api.apply(&manifest);
        assert_eq!(api.apply(&manifest)["spec"], first["spec"]);
        let agent = workload("DaemonSet", namespace, "agent", manifest["spec"].clone());
        let template = api.apply(&agent)["spec"]["template"].take();
        assert_eq!(api.apply(&agent)["spec"]["template"], template);
        let its_pod = api.dry_run(&pod(namespace, "agent", template["spec"].clone())).ok();
        assert_eq!(class_fields(&its_pod), class_fields(&first));
    }

    let reserve =
        json!({"match": {"namespaces": ["plain"]}, "reserve": {"taint": "gvisor:NoSchedule"}});
    usher.apply([&cluster_policy("sandboxes", reserve)]);
    let late = json!({"labels": {"exempt": "yes"}, "annotations": {"after": "{metadata: {labels: {exempt: null}}}"}});
    for metadata in [json!({}), late] {
        let outsider = merged(pod("deny", "web", json!({})), json!({"metadata": metadata}));
        mentions(
            &api.dry_run(&outsider).denied(),
            &["policy sandboxes reserves", "that policy deny adds"],
        );
    }
}

#[test]
fn a_class_that_does_not_exist_is_named_at_apply_in_the_status_and_in_the_refusal() {
    let plane = ControlPlane::builder().api_only().start();
    let api = &plane.api;
    api.create_namespace("shop", &[]);
    api.create(&runtime_class("gvisor2", "1Mi"));
    let usher = Usher::install(&plane, &[]);
    let policy = giving("shop", "Deny");
    let created = api.try_create(&policy);
    mentions(
        &created.warnings.join("\n"),
        &["PriorityClass low does not exist", "did you mean gvisor2?"],
    );
    usher.sync();
    mentions(
        &api.dry_run(&pod("shop", "web", json!({}))).denied(),
        &["policy shop", "does not exist"],
    );
    let message = || {
        let conditions = api.get(&path_of(&policy))["status"]["conditions"].take();
        items(&conditions)
            .find(|it| it["type"] == "ClassesExist")
            .map(|it| it["message"].to_string())
    };
    mentions(
        &eventually("the status names them", message),
        &["PriorityClass low", "RuntimeClass gvisor"],
    );
    api.create(&priority_class("low", json!({"value": 1})));
    api.create(&runtime_class("gvisor", "1Mi"));
    eventually("the status forgets them", || message().is_none());
    assert_eq!(api.dry_run(&pod("shop", "web", json!({}))).ok()["spec"]["priority"], 1);
}
