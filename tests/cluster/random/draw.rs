//! Random pods and policies, over so few keys that they often meet.

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::harness::{self, cluster_policy, merged};
use crate::specs::requires;

const KEYS: [&str; 4] = ["pool", "example.com/tier", "kubernetes.io/arch", "cores"];
const VALUES: [&str; 5] = ["a", "arm64", "4", "16", ""];
const TOPOLOGIES: [&str; 2] = ["kubernetes.io/hostname", "topology.kubernetes.io/zone"];
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

fn toleration(dice: &mut Dice) -> Value {
    let key = if dice.chance(25) { "node.kubernetes.io/not-ready" } else { dice.pick(&KEYS) };
    let mut toleration = match dice.between(0, 7) {
        0 => json!({"operator": "Exists"}),
        1..4 => json!({"key": key, "operator": "Exists"}),
        4 => json!({"key": key, "value": dice.pick(&VALUES)}),
        _ => json!({"key": key, "operator": "Equal", "value": dice.pick(&VALUES)}),
    };
    if dice.chance(75) {
        toleration["effect"] =
            dice.pick(&["NoSchedule", "PreferNoSchedule", "NoExecute", "NoExecute"]).into();
    }
    if toleration["effect"] == "NoExecute" && dice.chance(50) {
        toleration["tolerationSeconds"] = dice.between(0, 600).into();
    }
    toleration
}

fn expression(dice: &mut Dice) -> Value {
    let (key, operator) =
        (dice.pick(&KEYS), dice.pick(&["In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]));
    let values = match operator {
        "In" | "NotIn" => dice.several(3, |dice| dice.pick(&VALUES).into()).into(),
        "Gt" | "Lt" => json!([dice.between(1, 20).to_string()]),
        _ => Value::Null,
    };
    merged(json!({"key": key, "operator": operator}), json!({"values": values}))
}

fn term(dice: &mut Dice) -> Value {
    let mut term = json!({"matchExpressions": dice.several(2, expression)});
    if dice.chance(12) {
        let (operator, name) =
            (dice.pick(&["In", "NotIn"]), dice.pick(&["plain", "held", "unknown"]));
        term["matchFields"] =
            json!([{"key": "metadata.name", "operator": operator, "values": [name]}]);
    }
    term
}

fn among_pods(dice: &mut Dice, mut rule: Value) -> Value {
    rule["topologyKey"] = dice.pick(&TOPOLOGIES).into();
    if dice.chance(50) {
        rule["labelSelector"] = json!({"matchLabels": {"app": "other"}});
    }
    rule
}

/// Some of the placement fields, valid in a pod and in a policy alike.
fn placement(dice: &mut Dice) -> Value {
    let between_pods = dice.pick(&["podAffinity", "podAntiAffinity"]);
    let when = dice.pick(&["DoNotSchedule", "ScheduleAnyway"]);
    let fields = [
        json!({"tolerations": dice.several(3, toleration)}),
        json!({"nodeSelector": {dice.pick(&KEYS): dice.pick(&VALUES)}}),
        requires(dice.several(3, term).into()),
        json!({"affinity": {"nodeAffinity": {PREFERRED: [{"weight": dice.between(1, 100), "preference": term(dice)}]}}}),
        json!({"affinity": {between_pods: {REQUIRED: [among_pods(dice, json!({}))]}}}),
        json!({"affinity": {between_pods: {PREFERRED: [{"weight": 5, "podAffinityTerm": among_pods(dice, json!({}))}]}}}),
        json!({"topologySpreadConstraints": [among_pods(dice, json!({"maxSkew": 1, "whenUnsatisfiable": when}))]}),
        json!({"schedulerName": dice.pick(&["volcano", "yunikorn"])}),
    ];
    fields.into_iter().filter(|_| dice.chance(33)).fold(json!({}), merged)
}

pub fn policy(dice: &mut Dice, name: &str, app: &str) -> Value {
    let mut spec = json!({ "match": {"podSelector": {"matchLabels": {"app": app}}},
        "inject": placement(dice),
        "onConflict": dice.pick(&["Deny", "Skip", "Override"]),
        "priority": dice.pick(&[-1, 0, 1]),
    });
    for attribute in [
        json!({"labels": {"given": dice.pick(&VALUES)}}),
        json!({"annotations": {dice.pick(&["note", "example.com/Given"]): "any text"}}),
        json!({"priorityClassName": dice.pick(&["low", "high"])}),
        json!({"runtimeClassName": dice.pick(&["sandbox", "vm"])}),
    ] {
        if dice.chance(12) {
            json_patch::merge(&mut spec["inject"], &attribute);
        }
    }
    if dice.chance(20) {
        spec["remove"] = json!({"nodeLabels": [dice.pick(&KEYS)]});
    }
    if dice.chance(10) {
        spec["exclude"] = json!([dice.pick(&[
            json!({"constrainsNodeLabels": {"pool": "*"}}),
            json!({"minRequests": {"cpu": 0.5, "memory": "1Gi"}})
        ])]);
    }
    cluster_policy(name, spec)
}

pub fn pod(dice: &mut Dice, name: &str) -> Value {
    let oddity = match dice.between(0, 11) {
        0 => json!({"nodeName": dice.pick(&["plain", "held", "unknown"])}),
        1 => json!({"schedulingGates": [{"name": "wait"}]}),
        2 => requires(json!([{}, term(dice)])),
        3 => json!({"affinity": {"nodeAffinity": {}}}),
        4 => json!({"priorityClassName": "high", "runtimeClassName": "vm"}),
        _ => json!({}),
    };
    let mut pod = harness::pod("random", name, merged(placement(dice), oddity));
    if dice.chance(50) {
        let kind = dice.pick(&["ReplicaSet", "StatefulSet", "DaemonSet"]);
        pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": "1", "controller": true}]);
    }
    if dice.chance(50) {
        pod["metadata"]["annotations"] = json!({"note": "kept"});
    }
    pod
}
