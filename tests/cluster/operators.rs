//! A custom resource that was placed offline still applies, and its pods are placed as the webhook places them.
//!
//! The test stands in for the operators: it makes the workload that each would make.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{
    ControlPlane, Run, USHER, Usher, cluster_policy, collection_of, eventually, merged, pod_spec,
};

fn mutate(plane: &ControlPlane, policy: &Value, resource: &Value) -> Value {
    let policy_file = plane.scratch.write("policy.json", policy.to_string());
    let mut mutate = Command::new(USHER);
    mutate.args(["mutate", "-p", &policy_file, "-o", "json"]);
    let mut list: Value = serde_json::from_str(&mutate.ok_with(&resource.to_string())).unwrap();
    list["items"][0].take()
}

fn resource(api_version: &str, kind: &str, spec: Value) -> Value {
    let metadata = json!({"name": "work", "namespace": "shop"});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

#[test]
fn a_template_whose_crd_has_no_metadata_still_applies() {
    let plane = ControlPlane::builder().api_only().start();
    plane.api.create_namespace("shop", &[]);
    let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = ["spec", "template", "spec"]
        .iter()
        .fold(anything, |inner, key| json!({"type": "object", "properties": {*key: inner}}));
    plane.api.create(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "runners.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": "Runner", "plural": "runners"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    }));
    let pin = json!({"match": {"allPods": true}, "inject": {"nodeSelector": {"pool": "a"}}});
    let runner =
        resource("example.com/v1", "Runner", json!({"template": {"spec": pod_spec(json!({}))}}));
    let placed = mutate(&plane, &cluster_policy("pin", pin), &runner);

    let path = format!("{}?fieldValidation=Strict&dryRun=All", collection_of(&runner));
    let create = |object: &Value| plane.api.send("POST", &path, "application/json", object);
    let stored = eventually("the CRD is served", || create(&placed).result());
    assert_eq!(stored["spec"]["template"]["spec"]["nodeSelector"], json!({"pool": "a"}));
    let annotated = json!({"spec": {"template": {"metadata": {"annotations": {"a": "b"}}}}});
    assert!(create(&merged(placed, annotated)).message().contains("unknown field"));
}

#[test]
fn a_scaled_jobs_pods_get_the_same_placement_offline_and_from_the_webhook() {
    let plane = ControlPlane::builder().scheduler(false).kubelet(false).start();
    plane.api.create_namespace("shop", &[]);
    let apart = json!([{"topologyKey": "kubernetes.io/hostname"}]);
    let affinity =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}});
    let policy = cluster_policy(
        "jobs",
        json!({
            "match": {"workloadKinds": ["Job"], "workloadNames": ["work-*"]},
            "inject": {"nodeSelector": {"pool": "batch"}, "affinity": affinity},
        }),
    );
    let spec = pod_spec(json!({"restartPolicy": "Never"}));
    let job = json!({"template": {"metadata": {"labels": {"app": "work"}}, "spec": spec}});
    let scaled_job = resource("keda.sh/v1alpha1", "ScaledJob", json!({"jobTargetRef": job}));
    let offline = mutate(&plane, &policy, &scaled_job)["spec"]["jobTargetRef"]["template"].take();

    let usher = Usher::install(&plane, &[]);
    usher.apply(&[policy]);
    let labelled =
        json!({"template": {"metadata": {"labels": {"scaledjob.keda.sh/name": "work"}}}});
    let job = resource("batch/v1", "Job", merged(job, labelled));
    plane.api.create(&merged(job, json!({"metadata": {"name": null, "generateName": "work-"}})));
    let pod = eventually("the pod is made", || plane.api.pods("shop", "work").pop());
    assert_eq!(pod["spec"]["nodeSelector"], json!({"pool": "batch"}));
    for field in ["nodeSelector", "affinity"] {
        assert_eq!(offline["spec"][field], pod["spec"][field]);
    }
}
