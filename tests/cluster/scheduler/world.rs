//! A small random cluster: nodes, the pods on them, and storage.

use serde_json::{Value, json};

use super::pods;
use crate::dice::Dice;
use crate::harness::{Api, merged, path_of};

pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
const OLD_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
pub const ZONES: [&str; 3] = ["east", "west", "north"];
pub const GPU: &str = "example.com/gpu";
pub const TAINT_KEYS: [&str; 2] = ["pool", "spot"];
/// Each with its labels. Only the first has claims.
pub const NAMESPACES: [(&str, &[&str]); 3] =
    [("shop", &["team=red"]), ("bank", &["team=red"]), ("lab", &[])];
pub const CLAIMS: usize = 14;

const CLAIMS_PATH: &str = "/api/v1/namespaces/shop/persistentvolumeclaims";
const VOLUMES_PATH: &str = "/api/v1/persistentvolumes";
const BOUND: &str = "pv.kubernetes.io/bind-completed";

/// What every world shares.
pub fn found(api: &Api) {
    for (name, labels) in NAMESPACES {
        api.create_namespace(name, labels);
    }
    api.create(&json!({
        "apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "sandbox"},
        "handler": "sandbox", "overhead": {"podFixed": pods::overhead()},
    }));
    let east = json!([{"matchLabelExpressions": [{"key": ZONE, "values": ["east"]}]}]);
    for (name, mode, provisioner, topologies) in [
        ("now", "Immediate", "example.com/disk", Value::Null),
        ("late", "WaitForFirstConsumer", "example.com/disk", Value::Null),
        ("east", "WaitForFirstConsumer", "example.com/disk", east),
        ("local", "WaitForFirstConsumer", "kubernetes.io/no-provisioner", Value::Null),
    ] {
        api.create(&json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name},
            "provisioner": provisioner, "volumeBindingMode": mode, "allowedTopologies": topologies,
        }));
    }
}

pub fn build(api: &Api, dice: &mut Dice) {
    for at in 0..dice.between(3, 7) {
        let name = format!("node-{at}");
        api.create(&node(dice, &name));
        for seat in 0..dice.between(0, 4) {
            let path = path_of(&api.create(&pods::resident(
                dice,
                &format!("resident-{at}-{seat}"),
                &name,
            )));
            match dice.between(0, 11) {
                // With no kubelet, it stays Terminating.
                0 => api.delete(&path),
                1 => set_phase(api, &path, dice.pick(&["Succeeded", "Failed"])),
                _ => {}
            }
        }
    }
    for at in 0..CLAIMS {
        add_claim(api, dice, &format!("claim-{at}"));
    }
    for at in 0..dice.between(0, 4) {
        let name = format!("spare-{at}");
        // Older schedulers leave out of their counts the nodes that a bound volume's hostname rules out.
        let key = if dice.minor >= 34 { HOST } else { "host" };
        let host = json!({"key": key, "operator": "In", "values": [format!("node-{}", dice.between(0, 3))]});
        let spare = json!({
            "metadata": {"labels": dice.map(&[("speed", 60, &["fast"])])},
            "spec": {
                "storageClassName": dice.pick(&["local", "local", "local", "east"]),
                "capacity": {"storage": format!("{}Gi", 4 + 3 * at)},
                "volumeMode": dice.maybe_one(10, &["Block"]),
                "nodeAffinity": near(host),
            },
        });
        let path = path_of(&api.create(&merged(volume(&name), spare)));
        set_phase(api, &path, dice.pick(&["Available", "Available", "Available", "Released"]));
    }
}

pub fn clear(api: &Api) {
    for (namespace, _) in NAMESPACES {
        remove(api, &format!("/api/v1/namespaces/{namespace}/pods"));
    }
    for claim in
        api.list(CLAIMS_PATH).iter().filter(|claim| claim["metadata"]["finalizers"].is_array())
    {
        api.patch(
            &format!("{CLAIMS_PATH}/{}", name_of(claim)),
            &json!({"metadata": {"finalizers": null}}),
        );
    }
    for path in [CLAIMS_PATH, VOLUMES_PATH, "/api/v1/nodes"] {
        remove(api, path);
    }
}

pub fn remove(api: &Api, path: &str) {
    api.send("DELETE", path, "application/json", &json!({"gracePeriodSeconds": 0})).ok();
}

/// Stands in for the volume controller and a provisioner: finishes the bindings that the scheduler began.
pub fn finish_bindings(api: &Api, pod: &Value) {
    let Some(mounts) = pod["spec"]["volumes"].as_array() else { return };
    for name in
        mounts.iter().filter_map(|mount| mount["persistentVolumeClaim"]["claimName"].as_str())
    {
        let path = format!("{CLAIMS_PATH}/{name}");
        let Ok(claim) = api.try_get(&path).result() else { continue };
        if claim["spec"]["volumeName"].is_string() {
            continue;
        }
        let chosen =
            api.list(VOLUMES_PATH).into_iter().find(|it| it["spec"]["claimRef"]["name"] == name);
        let selected =
            claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_string();
        if let Some(volume) = chosen.or_else(|| selected.then(|| api.create(&volume(name)))) {
            api.patch(&path, &bound_to(name_of(&volume)));
        }
    }
}

fn node(dice: &mut Dice, name: &str) -> Value {
    let mut labels = dice.map(&[
        (HOST, 100, &[name]),
        (ZONE, 88, &ZONES),
        (OLD_ZONE, 10, &ZONES),
        ("disk", 80, &["ssd", "hdd"]),
        ("cores", 70, &["2", "8", "16", "x"]),
    ]);
    labels["host"] = name.into();
    let room = dice.map(&[
        ("cpu", 100, &["2", "4", "7500m", "16", "32"]),
        ("memory", 100, &["4Gi", "8G", "16Gi", "64Gi"]),
        ("pods", 100, &["3", "6", "110", "110", "110"]),
        ("ephemeral-storage", 85, &["10Gi", "100Gi"]),
        (GPU, 40, &["1", "4"]),
    ]);
    let taints: Vec<Value> = TAINT_KEYS
        .iter()
        .filter_map(|key| {
            let effect = dice.pick(&["NoSchedule", "NoExecute", "PreferNoSchedule"]);
            dice.chance(20)
                .then(|| json!({"key": key, "value": dice.pick(&["", "a", "b"]), "effect": effect}))
        })
        .collect();
    json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
        "spec": {"taints": taints, "unschedulable": dice.chance(10)},
        "status": {"capacity": room, "allocatable": room},
    })
}

fn add_claim(api: &Api, dice: &mut Dice, name: &str) {
    let claim = json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name, "namespace": "shop"},
        "spec": {
            "accessModes": [dice.pick(&["ReadWriteOnce", "ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod"])],
            "resources": {"requests": {"storage": dice.pick(&["1Gi", "5Gi", "9Gi"])}},
        },
    });
    let roll = dice.between(0, 19);
    let details = match roll {
        0..=8 => {
            let zones = ["east", "west", "east__north"];
            let reach = json!({
                "metadata": {"labels": dice.map(&[(ZONE, 35, &zones), (OLD_ZONE, 15, &zones)])},
                "spec": {"nodeAffinity": dice.maybe(50, |dice| near(pods::node_requirement(dice)))},
            });
            api.create(&merged(volume(name), reach));
            bound_to(name)
        }
        9 | 10 => bound_to("gone"),
        11 => json!({"metadata": {"finalizers": ["example.com/keep"]}}),
        12 => json!({"spec": {"storageClassName": dice.maybe_one(75, &["now", "gone", ""])}}),
        13 => json!({"spec": {"storageClassName": "late", "volumeName": "wanted"}}),
        _ => json!({"spec": {
            "storageClassName": dice.pick(&["late", "east", "local", "local", "local"]),
            "selector": dice.maybe(20, |_| json!({"matchLabels": {"speed": "fast"}})),
        }}),
    };
    let path = path_of(&api.create(&merged(claim, details)));
    match roll {
        10 => set_phase(api, &path, "Lost"),
        11 => api.delete(&path),
        _ => {}
    }
}

pub fn volume(name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name},
        "spec": {"capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"], "csi": {"driver": "disk.example.com", "volumeHandle": name}},
    })
}

pub fn near(requirement: Value) -> Value {
    json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [requirement]}]}})
}

pub fn bound_to(volume: &str) -> Value {
    json!({"metadata": {"annotations": {BOUND: "yes"}}, "spec": {"volumeName": volume}})
}

pub fn set_phase(api: &Api, path: &str, phase: &str) {
    api.patch(&format!("{path}/status"), &json!({"status": {"phase": phase}}));
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}
