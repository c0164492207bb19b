//! Generated policies. Only `shop` and `matching` match the benchmarks' pods.

use serde_json::{Value, json};

use super::harness::cluster_policy;

/// The namespace of every pod, with labels for the policies that select on them.
pub fn namespace() -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {
            "name": "shop",
            "labels": {"kubernetes.io/metadata.name": "shop", "team": "shop", "env": "prod"},
        },
    })
}

/// Gives the pods of `shop` one toleration and one node selector.
pub fn shop() -> Value {
    pool("shop", json!({"namespaces": ["shop"]}))
}

/// `shop`, but matching by an `allImages` list of this length, in which the pod's image is the last.
pub fn all_images(length: usize) -> Vec<Value> {
    let others = (1..length).map(|number| format!("registry.example/app:{number}.0"));
    let images = Vec::from_iter(others.chain(["registry.example/app:1".into()]));
    vec![pool("shop", json!({"allImages": images}))]
}

/// `shop`, and as many others as make `total`, taking each kind of matcher in turn.
pub fn mixed(total: usize) -> Vec<Value> {
    [shop()].into_iter().chain((1..total).map(team)).collect()
}

fn team(number: usize) -> Value {
    let name = format!("team-{number}");
    let matcher = match number % 15 {
        0 => json!({"namespaces": [name]}),
        1 => json!({"namespaces": [format!("{name}-*")]}),
        2 => json!({"namespaceSelector": {"matchLabels": {"env": "prod", "team": name}}}),
        3 => json!({"podSelector": {"matchLabels": {"app": name}}}),
        4 => json!({"podSelector": {"matchExpressions": [
            {"key": "app", "operator": "In", "values": [format!("{name}-api"), format!("{name}-db")]},
        ]}}),
        5 => json!({"podAnnotations": {"example.com/owner": name}}),
        6 => json!({"workloadKinds": ["Deployment"], "workloadNames": [name]}),
        7 => json!({"serviceAccounts": [name]}),
        8 => json!({"priorityClasses": [name]}),
        9 => json!({"runtimeClasses": [name]}),
        10 => json!({"images": [format!("registry.example/{name}/*")]}),
        11 => json!({"allImages": [format!("registry.example/{name}/*")]}),
        12 => json!({"requests": [format!("example.com/{name}")]}),
        13 => {
            let inject = json!({"tolerations": [toleration("pool", &name)]});
            let matcher = json!({"selectsNodeLabels": {"pool": name}});
            return cluster_policy(&name, json!({"match": matcher, "inject": inject}));
        }
        _ => {
            let mut policy = pool(&name, json!({"allPods": true}));
            policy["kind"] = json!("UsherPolicy");
            policy["metadata"]["namespace"] = json!(name);
            return policy;
        }
    };
    pool(&name, matcher)
}

/// Policies that go by a pod's size, volumes, privileges and node constraints, taking each in turn.
pub fn pod_shapes(count: usize) -> Vec<Value> {
    let policy = |number: usize| {
        let name = format!("shape-{number}");
        let matcher = match number % 6 {
            0 => json!({"minRequests": {"memory": format!("{}Mi", 32_768 + number)}}),
            1 => json!({"volumeTypes": ["hostPath", "nfs"]}),
            2 => json!({"privileged": true}),
            3 => json!({"privileged": false, "namespaces": [name]}),
            4 => json!({"constrainsNodeLabels": {"example.com/group": format!("{name}-*")}}),
            _ => json!({"constrainsNodeLabels": {format!("example.com/{name}"): "*"}}),
        };
        pool(&name, matcher)
    };
    (0..count).map(policy).collect()
}

/// Policies whose globs start with a wildcard, so that no prefix can index them.
pub fn suffix_globs(count: usize) -> Vec<Value> {
    let policy = |number: usize| {
        let matcher = if number.is_multiple_of(2) {
            json!({"namespaces": [format!("*-team-{number}")]})
        } else {
            json!({"images": [format!("*/team-{number}/*")]})
        };
        pool(&format!("suffix-{number}"), matcher)
    };
    (0..count).map(policy).collect()
}

/// Policies that each reserve a pool for another namespace by label and taint, over ten keys.
pub fn reservations(count: usize) -> Vec<Value> {
    let policy = |number: usize| {
        let (key, name) =
            (format!("example.com/reserved-{}", number % 10), format!("tenant-{number}"));
        let spec = json!({
            "match": {"namespaces": [name]},
            "inject": inject(&key, &name),
            "reserve": {"label": format!("{key}={name}"), "taint": format!("{key}={name}:NoSchedule")},
        });
        cluster_policy(&name, spec)
    };
    (0..count).map(policy).collect()
}

/// Policies that all match the pods of `shop`, and each add something else.
pub fn matching(count: usize) -> Vec<Value> {
    let policy = |number: usize| {
        let key = format!("example.com/feature-{number}");
        let term =
            json!({"matchExpressions": [{"key": key, "operator": "In", "values": ["a", "b"]}]});
        let (matcher, inject) = match number % 4 {
            0 => (json!({"namespaces": ["shop"]}), inject(&key, "a")),
            1 => (json!({"allPods": true}), json!({"tolerations": [toleration(&key, "a")]})),
            2 => (
                json!({"podSelector": {"matchLabels": {"app": "web"}}}),
                json!({"affinity": {"nodeAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]},
                }}}),
            ),
            _ => (
                json!({"images": ["registry.example/*"]}),
                json!({"affinity": {"nodeAffinity": {
                    "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 10, "preference": term}],
                }}}),
            ),
        };
        cluster_policy(&format!("feature-{number}"), json!({"match": matcher, "inject": inject}))
    };
    (0..count).map(policy).collect()
}

/// The same policies in `Audit` mode.
pub fn audited(mut policies: Vec<Value>) -> Vec<Value> {
    for policy in &mut policies {
        policy["spec"]["mode"] = json!("Audit");
    }
    policies
}

pub fn toleration(key: &str, value: &str) -> Value {
    json!({"key": key, "operator": "Equal", "value": value, "effect": "NoSchedule"})
}

fn inject(key: &str, value: &str) -> Value {
    json!({"tolerations": [toleration(key, value)], "nodeSelector": {key: value}})
}

fn pool(name: &str, matcher: Value) -> Value {
    cluster_policy(name, json!({"match": matcher, "inject": inject("pool", name)}))
}
