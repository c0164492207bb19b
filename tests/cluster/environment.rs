//! One environment on spare nodes, as for a SAS Viya UAT: one policy, whoever makes the pods.

use serde_json::{Value, json};

use crate::daemon_sets::rolled_out;
use crate::harness::{
    Api, ControlPlane, Usher, eventually, items, merged, node, pod, ready_policy, workload, yaml,
};
use crate::specs::{label_in, mentions, only_on, requires, tolerated, tolerates_everything};

const UAT: &str = "sas-uat";

/// The placement that SAS's own manifests come with.
fn own_placement() -> Value {
    let class = "workload.sas.com/class";
    let tolerations =
        json!([{"key": class, "operator": "Equal", "value": "stateless", "effect": "NoSchedule"}]);
    let preferred = json!([{"weight": 100, "preference": label_in(class, &["stateless"])}]);
    let affinity =
        json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}});
    let required = requires(json!([label_in("kubernetes.io/os", &["linux"])]));
    merged(required, json!({"tolerations": tolerations, "affinity": affinity}))
}

#[test]
fn every_pod_of_the_namespace_is_on_its_node_and_no_other_is() {
    let plane = ControlPlane::start();
    let api = &plane.api;
    api.create(&node("general", &[], &[]));
    api.create(&node(
        "production",
        &["workload.sas.com/class=stateless"],
        &["workload.sas.com/class=stateless:NoSchedule"],
    ));
    api.create(&node("uat", &["sas=uat"], &["sas=uat:NoSchedule"]));
    api.create_namespace(UAT, &[]);
    api.create_namespace("sas-prod", &[]);
    let usher = Usher::install(&plane, &[]);
    usher.apply(&ready_policy("sas-uat"));

    let makers = make_pods_every_way(api);
    for app in &makers {
        assert_eq!(api.nodes_of(UAT, app, 1), ["uat"], "{app}");
        let pod = &api.pods(UAT, app)[0];
        assert_eq!(tolerated(pod), ["workload.sas.com/class", "sas"], "{app}");
        // A DaemonSet's controller replaces the required terms with its node's name.
        if app != "daemonset" {
            assert_eq!(pod["spec"]["affinity"], own_placement()["affinity"], "{app}");
        }
    }
    others_stay_off(api);

    let on_the_node = api.list("/api/v1/pods?fieldSelector=spec.nodeName%3Duat");
    assert_eq!(
        on_the_node.iter().map(|pod| &pod["metadata"]["namespace"]).collect::<Vec<_>>(),
        vec![UAT; makers.len()]
    );

    // The policy's `alsoAllow`.
    api.create_namespace("monitoring", &[]);
    let exporter =
        api.create(&workload("DaemonSet", "monitoring", "exporter", tolerates_everything()));
    assert_eq!(rolled_out(api, &exporter), ["general", "production", "uat"]);
}

/// Gives the `app` label of each pod that will come.
fn make_pods_every_way(api: &Api) -> Vec<String> {
    let kinds = ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "PodTemplate"];
    let [.., cron_job, template] =
        kinds.map(|kind| api.create(&workload(kind, UAT, &kind.to_lowercase(), own_placement())));
    api.run_cron_job(&cron_job);

    let identity = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": UAT, "generateName": "launched-"}});
    api.create(&merged(template["template"].clone(), identity));

    api.create(&yaml(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: casdeployments.viya.sas.com},
          spec: {group: viya.sas.com, scope: Namespaced, names: {kind: CASDeployment, plural: casdeployments},
            versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}",
    ));
    let cas = json!({"apiVersion": "viya.sas.com/v1alpha1", "kind": "CASDeployment", "metadata": {"name": "default", "namespace": UAT}});
    let uid = eventually("the custom resource is served", || api.try_create(&cas).result())["metadata"]["uid"].take();
    let owner =
        merged(cas, json!({"metadata": null, "name": "default", "uid": uid, "controller": true}));
    api.create(&merged(
        pod(UAT, "cas", own_placement()),
        json!({"metadata": {"ownerReferences": [owner]}}),
    ));

    kinds.iter().chain(&["cas"]).map(|kind| kind.to_lowercase()).collect()
}

fn others_stay_off(api: &Api) {
    let untouched = api.create(&pod("sas-prod", "own", own_placement()));
    assert_eq!(items(&untouched["spec"]["tolerations"]).count(), 3);
    assert_eq!(api.nodes_of("sas-prod", "own", 1), ["production"]);

    let copied =
        json!({"nodeSelector": {"sas": "uat"}, "tolerations": [{"key": "sas", "value": "uat"}]});
    mentions(&api.try_create(&pod("sas-prod", "copied", copied)).denied(), &[UAT, "sas=uat"]);

    let pinned = pod("sas-prod", "pinned", merged(only_on("uat"), tolerates_everything()));
    mentions(&api.try_create(&pinned).denied(), &[UAT]);
    let reply = api.try_create(&pod("sas-prod", "wildcard", tolerates_everything()));
    mentions(&reply.warnings.concat(), &[UAT]);
    assert_ne!(api.nodes_of("sas-prod", "wildcard", 1), ["uat"]);

    let agent = api.create(&workload("DaemonSet", "sas-prod", "agent", tolerates_everything()));
    assert_eq!(rolled_out(api, &agent), ["general", "production"]);
}
