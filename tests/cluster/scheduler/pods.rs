//! Random pods, from so few words that their rules keep meeting.

use serde_json::{Value, json};

use super::world::{CLAIMS, GPU, HOST, NAMESPACES, TAINT_KEYS, ZONE, ZONES};
use crate::dice::Dice;

const APPS: [&str; 5] = ["web", "web", "web", "db", "cache"];

/// A pod for the scheduler to judge.
pub fn probe(dice: &mut Dice, name: &str) -> Value {
    let mut pod = base(dice, name);
    let spec = &mut pod["spec"];
    // The early filters would hide the late ones, so most pods ask for no room and stress one of those.
    let [affinity, spreading, storage] =
        dice.pick(&[[15, 20, 10], [15, 20, 10], [65, 0, 0], [0, 100, 0], [0, 0, 100]]);
    if affinity != 15 {
        *spec = json!({"containers": [{"name": "main", "image": "app"}]});
    }
    spec["tolerations"] = dice.maybe(70, |dice| dice.several(3, toleration));
    spec["nodeSelector"] =
        dice.maybe(20, |dice| dice.map(&[("disk", 70, &["ssd", "hdd"]), (ZONE, 40, &ZONES)]));
    spec["affinity"]["nodeAffinity"] =
        dice.maybe(25, |dice| required(json!({"nodeSelectorTerms": dice.several(2, node_term)})));
    spec["affinity"]["podAffinity"] =
        dice.maybe(affinity, |dice| required(dice.several(2, pod_term)));
    spec["affinity"]["podAntiAffinity"] =
        dice.maybe(affinity, |dice| required(dice.several(2, pod_term)));
    spec["topologySpreadConstraints"] = dice.maybe(spreading, |dice| {
        let keys = dice.pick(&[&[ZONE][..], &[ZONE], &[HOST], &[ZONE, HOST], &["disk", ZONE]]);
        keys.iter().map(|key| spread(dice, key)).collect::<Vec<_>>()
    });
    spec["volumes"] = dice.maybe(storage, volumes);
    spec["schedulingGates"] = dice.maybe(2, |_| json!([{"name": "example.com/quota"}]));
    if storage == 100 {
        pod["metadata"]["namespace"] = NAMESPACES[0].0.into();
    }
    pod
}

/// A pod that is on its node from the start.
pub fn resident(dice: &mut Dice, name: &str, node: &str) -> Value {
    let mut pod = base(dice, name);
    let spec = &mut pod["spec"];
    spec["nodeName"] = node.into();
    spec["affinity"]["podAntiAffinity"] = dice.maybe(12, |dice| required(vec![pod_term(dice)]));
    spec["volumes"] = dice.maybe(20, volumes);
    pod
}

fn base(dice: &mut Dice, name: &str) -> Value {
    let host_network = dice.chance(5);
    let mut spec = json!({
        "containers": [container(dice, "main", host_network)],
        "initContainers": dice.maybe(25, init_containers),
        "hostNetwork": host_network,
    });
    if dice.chance(25) {
        let second = json!({"name": "second", "image": "app", "resources": resources(dice)});
        spec["containers"].as_array_mut().unwrap().push(second);
    } else if dice.minor >= 34 && spec["initContainers"].is_null() && dice.chance(12) {
        let side = dice.pick(&["requests", "limits"]);
        spec["resources"] = json!({side: {"cpu": dice.pick(&["3", "3500m"])}});
    }
    if dice.chance(10) {
        // The API server adds this class's overhead, and accepts a pod that states the same.
        spec["runtimeClassName"] = "sandbox".into();
        spec["overhead"] = overhead();
    }
    let labels = dice.map(&[("app", 95, &APPS), ("rev", 70, &["1", "2"])]);
    let namespace = dice.pick(&[0, 0, 0, 0, 1, 2].map(|at| NAMESPACES[at].0));
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace, "labels": labels}, "spec": spec})
}

pub fn overhead() -> Value {
    json!({"cpu": "750m", "memory": "1Gi"})
}

fn container(dice: &mut Dice, name: &str, host_network: bool) -> Value {
    let ports = dice.maybe(if host_network { 100 } else { 20 }, |dice| {
        let number = dice.pick(&[80, 80, 443]);
        json!([{
            "containerPort": number,
            "hostPort": if host_network { Value::Null } else { dice.maybe_one(90, &[number]) },
            "protocol": dice.maybe_one(25, &["TCP", "UDP"]),
            "hostIP": dice.maybe_one(25, &["0.0.0.0", "192.0.2.1", "192.0.2.2"]),
        }])
    });
    json!({"name": name, "image": "app", "resources": resources(dice), "ports": ports})
}

fn init_containers(dice: &mut Dice) -> Vec<Value> {
    let make = |at| {
        let mut container = container(dice, &format!("init-{at}"), false);
        container["restartPolicy"] = dice.maybe_one(50, &["Always"]);
        // Older schedulers overlook a sidecar's ports.
        if dice.minor < 34 {
            container["ports"] = Value::Null;
        }
        container
    };
    (0..2).map(make).collect()
}

fn resources(dice: &mut Dice) -> Value {
    let amounts = dice.map(&[
        ("cpu", 65, &["0", "100m", "0.25", "500m", "1", "1500m", "3"]),
        ("memory", 50, &["64Mi", "500M", "1Gi", "1.5Gi", "3e9"]),
        ("ephemeral-storage", 10, &["1Gi", "6Gi"]),
    ]);
    let mut resources = json!({"requests": {}, "limits": dice.map(&[(GPU, 7, &["0", "1", "2"])])});
    let side = dice.pick(&["requests", "requests", "limits"]);
    json_patch::merge(&mut resources[side], &amounts);
    resources
}

fn toleration(dice: &mut Dice) -> Value {
    let effect = dice.maybe_one(40, &["NoSchedule", "NoExecute"]);
    let key = dice.pick(&TAINT_KEYS);
    match dice.between(0, 9) {
        0..=1 => json!({"operator": "Exists", "effect": effect}),
        2 => {
            json!({"key": "node.kubernetes.io/unschedulable", "operator": "Exists", "effect": effect})
        }
        3..=6 => json!({"key": key, "operator": "Exists", "effect": effect}),
        _ => json!({"key": key, "value": dice.pick(&["", "a", "b"]), "effect": effect}),
    }
}

pub fn required(rule: impl Into<Value>) -> Value {
    json!({"requiredDuringSchedulingIgnoredDuringExecution": rule.into()})
}

fn node_term(dice: &mut Dice) -> Value {
    let name = |dice: &mut Dice| {
        let node = format!("node-{}", dice.between(0, 4));
        json!({"key": "metadata.name", "operator": dice.pick(&["In", "In", "NotIn"]), "values": [node]})
    };
    json!({
        "matchExpressions": dice.maybe(70, |dice| dice.several(2, node_requirement)),
        "matchFields": dice.maybe(45, |dice| dice.several(2, name)),
    })
}

pub fn node_requirement(dice: &mut Dice) -> Value {
    if dice.chance(20) {
        return json!({"key": "cores", "operator": dice.pick(&["Gt", "Lt"]), "values": [dice.pick(&["4", "08", "many"])]});
    }
    let (key, values) = dice.pick(&[(ZONE, &ZONES[..]), ("disk", &["ssd", "hdd"])]);
    requirement(dice, key, values)
}

fn requirement(dice: &mut Dice, key: &str, values: &[&str]) -> Value {
    match dice.pick(&["In", "In", "In", "NotIn", "Exists", "DoesNotExist"]) {
        operator @ ("In" | "NotIn") => {
            json!({"key": key, "operator": operator, "values": dice.several(2, |dice| dice.pick(values).into())})
        }
        operator => json!({"key": key, "operator": operator}),
    }
}

/// Adds a selector to a term or a constraint and, some of the time, one of `key_lists`.
fn selecting(dice: &mut Dice, mut rule: Value, key_lists: &[&str]) -> Value {
    rule["labelSelector"] = match dice.between(0, 19) {
        0 => return rule,
        1 => json!({}),
        2..=7 => json!({"matchExpressions": [requirement(dice, "app", &APPS)]}),
        _ => json!({"matchLabels": {"app": dice.pick(&APPS)}}),
    };
    if !key_lists.is_empty() && dice.chance(30) {
        rule[dice.pick(key_lists)] = json!(["rev"]);
    }
    rule
}

fn pod_term(dice: &mut Dice) -> Value {
    let term = json!({
        "topologyKey": dice.pick(&[HOST, ZONE, "disk"]),
        "namespaces": dice.maybe(20, |dice| dice.several(2, |dice| dice.pick(&NAMESPACES).0.into())),
        "namespaceSelector": dice.maybe_one(20, &[json!({}), json!({"matchLabels": {"team": "red"}})]),
    });
    let key_lists =
        if dice.minor >= 31 { &["matchLabelKeys", "mismatchLabelKeys"][..] } else { &[] };
    selecting(dice, term, key_lists)
}

fn spread(dice: &mut Dice, key: &str) -> Value {
    let hard = dice.chance(90);
    let constraint = json!({
        "topologyKey": key,
        "maxSkew": dice.pick(&[1, 1, 1, 2]),
        "whenUnsatisfiable": if hard { "DoNotSchedule" } else { "ScheduleAnyway" },
        "minDomains": dice.maybe_one(if hard { 30 } else { 0 }, &[2, 3, 4, 8]),
        "nodeAffinityPolicy": dice.maybe_one(40, &["Honor", "Ignore"]),
        "nodeTaintsPolicy": dice.maybe_one(40, &["Honor", "Ignore"]),
    });
    selecting(dice, constraint, &["matchLabelKeys"])
}

/// The last claim that it may name does not exist.
fn volumes(dice: &mut Dice) -> Vec<Value> {
    let mut claims = vec![dice.between(0, CLAIMS), dice.between(0, CLAIMS)];
    claims.truncate(dice.pick(&[1, 1, 1, 2]));
    claims.dedup();
    let volume = |at| json!({"name": format!("volume-{at}"), "persistentVolumeClaim": {"claimName": format!("claim-{at}")}});
    claims.into_iter().map(volume).collect()
}
