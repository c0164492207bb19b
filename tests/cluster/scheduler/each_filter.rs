//! A cluster made by hand, with one pod for each thing that the scheduler can say.

use serde_json::{Value, json};

use super::pods::required;
use super::world::{GPU, HOST, ZONE, bound_to, near, set_phase, volume};
use crate::harness::{Api, merged, node, path_of, pod};

/// Creates the cluster, and gives the pods to try on it.
pub fn build(api: &Api) -> Vec<Value> {
    let zone = |name| format!("{ZONE}={name}");
    api.create(&node("open", &[&zone("east")], &[]));
    api.create(&node("tainted", &[&zone("west")], &["pool:NoSchedule"]));
    api.create(&merged(node("cordoned", &[], &[]), json!({"spec": {"unschedulable": true}})));
    api.create(&merged(node("full", &[], &[]), json!({"status": {"allocatable": {"pods": "0"}}})));

    let in_west = near(json!({"key": ZONE, "operator": "In", "values": ["west"]}));
    api.create(&volume("single"));
    api.create(&merged(volume("far"), json!({"spec": {"nodeAffinity": in_west}})));
    api.create(&merged(volume("zoned"), json!({"metadata": {"labels": {ZONE: "west"}}})));
    let claim = |name: &str, details: Value| {
        let claim = json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name, "namespace": "shop"},
            "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
        });
        path_of(&api.create(&merged(claim, details)))
    };
    claim(
        "single",
        merged(bound_to("single"), json!({"spec": {"accessModes": ["ReadWriteOncePod"]}})),
    );
    claim("far", bound_to("far"));
    claim("zoned", bound_to("zoned"));
    claim("now", json!({"spec": {"storageClassName": "now"}}));
    claim("local", json!({"spec": {"storageClassName": "local"}}));
    set_phase(api, &claim("lost", bound_to("gone")), "Lost");
    api.delete(&claim("deleted", json!({"metadata": {"finalizers": ["example.com/keep"]}})));

    let container =
        |fields| json!({"containers": [merged(json!({"name": "main", "image": "app"}), fields)]});
    let port = container(json!({"ports": [{"containerPort": 80, "hostPort": 80}]}));
    let mounts = |name: &str| json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]});
    let about = |key: &str, app: &str| json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}});
    let affinity = |kind: &str, app| json!({"affinity": {kind: required(vec![about(HOST, app)])}});
    let holder = [port.clone(), mounts("single"), affinity("podAntiAffinity", "unwelcome")];
    api.create(&pod(
        "shop",
        "holder",
        holder.into_iter().fold(json!({"nodeName": "open"}), merged),
    ));

    let spread = |key| {
        let rule = json!({"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"});
        json!({"topologySpreadConstraints": [merged(about(key, "holder"), rule)]})
    };
    let named = |name| json!({"key": "metadata.name", "operator": "In", "values": [name]});
    let two_names = json!({"nodeSelectorTerms": [{"matchFields": [named("open"), named("full")]}]});
    let huge = json!({"cpu": "99", "memory": "999Gi", "ephemeral-storage": "1Gi", GPU: "1"});
    let specs = [
        ("plain", json!({})),
        ("gated", json!({"schedulingGates": [{"name": "example.com/quota"}]})),
        ("selective", json!({"nodeSelector": {"disk": "none"}})),
        ("two-names", json!({"affinity": {"nodeAffinity": required(two_names)}})),
        ("port", port),
        ("huge", container(json!({"resources": {"limits": huge}}))),
        ("unlabelled", spread("disk")),
        ("lonely", affinity("podAffinity", "nobody")),
        ("apart", affinity("podAntiAffinity", "holder")),
        ("unwelcome", json!({})),
    ];
    let claims = ["single", "far", "zoned", "now", "local", "lost", "deleted", "missing"];
    let specs = specs.into_iter().chain(claims.map(|name| (name, mounts(name))));
    let sibling = json!({"metadata": {"labels": {"app": "holder"}}});
    let skewed = merged(pod("shop", "skewed", spread(ZONE)), sibling);
    specs.map(|(name, spec)| pod("shop", name, spec)).chain([skewed]).collect()
}
