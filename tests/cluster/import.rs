//! The policies that `usher import` prints place pods as the in-tree plugins do.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::harness::{
    Api, ControlPlane, Run, USHER, Usher, eventually, items, merged, pod, repository, text, yamls,
};
use crate::specs::{label_in, requires};

const SELECTOR: &str = "scheduler.alpha.kubernetes.io/node-selector";
const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";
const PRESSURE: &str = "node.kubernetes.io/memory-pressure";
const PODS_PER_NAMESPACE: usize = 6;

/// `USHER_IMPORT_NAMESPACES` raises the number of random namespaces.
#[test]
fn pods_reach_the_same_nodes_unless_import_named_the_difference() {
    let count = std::env::var("USHER_IMPORT_NAMESPACES").map_or(80, |it| it.parse().unwrap());
    let plugins = "--enable-admission-plugins=PodNodeSelector,PodTolerationRestriction";
    let before = ControlPlane::builder().api_only().api_server_flag(plugins).start();
    let after = ControlPlane::builder().api_only().start();
    let usher = Usher::install(&after, &[]);

    let mut dice = Dice::new(14, before.minor_version());
    let mut namespaces = vec![("kube-system".to_owned(), json!({SELECTOR: "pool=a"}))];
    namespaces.extend((0..count).map(|number| (format!("team-{number}"), annotations(&mut dice))));
    for (name, annotations) in &namespaces {
        create_namespace(&before.api, name, annotations);
        create_namespace(&after.api, name, &json!({}));
    }

    let mut import = before.command(USHER, &["import", "--kubeconfig", &namespace_lister(&before)]);
    let output = import.feed("");
    let [printed, said] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!(output.status.code(), Some(1), "{said}");
    after.command(USHER, &["check", "-"]).ok_with(&printed);
    after.kubectl(&["apply", "-f", "-"]).ok_with(&printed);
    assert!(said.contains(PRESSURE), "{said}");
    let pressure = std::fs::read_to_string(repository("docs/examples/import/memory-pressure.yaml"));
    usher.apply(&yamls(&pressure.unwrap()));

    let (mut same, mut nowhere, mut named) = (0, 0, 0);
    for (name, annotations) in &namespaces {
        let is_named = said.contains(&format!("warning: namespace {name} "));
        for _ in 0..PODS_PER_NAMESPACE {
            let own = pod(name, "p", pod_spec(&mut dice));
            let [old, new] = [&before, &after].map(|plane| plane.api.dry_run(&own));
            let case = format!("{annotations}\n{own}\n{}\n{}", old.message(), new.message());
            assert!(new.is_ok() || new.message().contains("denied the request"), "{case}");
            let [old, new] = [old, new].map(|reply| reply.result().ok().and_then(|it| reach(&it)));
            match (old, new) {
                (None, None) => nowhere += 1,
                // Even a named difference only ever admits a pod that the plugins refuse.
                (None, Some(_)) if is_named => named += 1,
                (Some(old), Some(new)) => {
                    assert_eq!((old.labels, old.taints), (new.labels, new.taints), "{case}");
                    // usher keeps a pod's own eviction times, as the documentation says.
                    if own["spec"]["tolerations"].is_null() {
                        assert_eq!(old.seconds, new.seconds, "{case}");
                    }
                    same += 1;
                }
                _ => panic!("only one of the two pods can run:\n{case}"),
            }
        }
    }
    println!("{same} pods reach the same nodes, {nowhere} none, and {named} differ as was named");
    assert!(same > count * 3 && nowhere > 0 && named > 0, "the cases prove little");
}

fn create_namespace(api: &Api, name: &str, annotations: &Value) {
    let metadata = json!({"name": name, "annotations": annotations});
    api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    let metadata = json!({"name": "default", "namespace": name});
    api.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
}

/// The kubeconfig of a user who may list namespaces, and do nothing else.
fn namespace_lister(plane: &ControlPlane) -> String {
    let tenant = plane.api.with_token(&format!("{}-tenant", plane.api.token));
    let kubeconfig = plane.kubeconfig_for("tenant", &tenant);
    let refusal = plane.command(USHER, &["import", "--kubeconfig", &kubeconfig]).fails();
    assert!(refusal.contains("may not list"), "{refusal}");
    plane.kubectl(&["create", "clusterrole", "l", "--verb=list", "--resource=namespaces"]).ok();
    plane.kubectl(&["create", "clusterrolebinding", "l", "--clusterrole=l", "--user=tenant"]).ok();
    eventually("the user has its role", || tenant.try_get("/api/v1/namespaces").result());
    kubeconfig
}

fn annotations(dice: &mut Dice) -> Value {
    let selectors = ["pool=a", "pool=b", " pool = a , zone=a", "zone=", "pool=a,pool=b", ""];
    let selector = if dice.chance(5) { "pool!=a" } else { dice.pick(&selectors) };
    let defaults = match dice.between(0, 24) {
        0 => "key: pool".to_owned(),
        1 => json!([{"key": "pool", "value": "$(namespace.name)"}]).to_string(),
        2 => "null".to_owned(),
        _ => json!(dice.several(3, toleration)).to_string().replace("effect", "Effect"),
    };
    let mut allowed = dice.several(3, toleration);
    let needed = [NOT_READY, UNREACHABLE, PRESSURE];
    allowed.extend(needed.map(|key| json!({"key": key, "operator": "Exists"})));
    dice.map(&[
        (SELECTOR, 70, &[selector]),
        ("scheduler.alpha.kubernetes.io/defaultTolerations", 70, &[&defaults]),
        ("scheduler.alpha.kubernetes.io/tolerationsWhitelist", 15, &[&json!(allowed).to_string()]),
    ])
}

fn toleration(dice: &mut Dice) -> Value {
    let key = dice.pick(&["pool", "pool", "zone", "zone", NOT_READY, UNREACHABLE, ""]);
    let effect = dice.pick(&["", "NoSchedule", "NoExecute", "NoExecute"]);
    let seconds = dice.maybe_one(if effect == "NoExecute" { 60 } else { 0 }, &[30, 300, 900]);
    let test = if matches!(key, "pool" | "zone") && dice.chance(70) {
        json!({"operator": dice.maybe_one(50, &["Equal"]), "value": dice.pick(&["a", "b"])})
    } else {
        json!({"operator": "Exists"})
    };
    merged(json!({"key": key, "effect": effect, "tolerationSeconds": seconds}), test)
}

fn pod_spec(dice: &mut Dice) -> Value {
    let resources = dice.maybe(40, |_| json!({"requests": {"cpu": "1"}}));
    let term = label_in(dice.pick(&["pool", "zone"]), dice.pick(&[&["a"][..], &["a", "b"]]));
    let affinity = if dice.chance(25) { requires(json!([term])) } else { json!({}) };
    let rest = json!({
        "containers": [{"name": "main", "image": "app", "resources": resources}],
        "nodeSelector": dice.map(&[("pool", 20, &["a", "b"]), ("zone", 10, &["a", "b"])]),
        "tolerations": dice.maybe(40, |dice| dice.several(2, toleration)),
    });
    merged(affinity, rest)
}

/// A pod can use every node that has one of these sets of labels, and only these taints.
struct Reach {
    labels: BTreeSet<String>,
    taints: Vec<String>,
    /// How long the pod stays after each of those taints that evicts.
    seconds: Vec<Option<i64>>,
}

/// `None` if no node could suit the pod. This shares no code with usher.
fn reach(pod: &Value) -> Option<Reach> {
    let spec = &pod["spec"];
    let required =
        &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let suits = |node: &Value| {
        let has = |rule: &Value| items(&rule["values"]).any(|it| *it == node[text(&rule["key"])]);
        let meets = |term: &Value| items(&term["matchExpressions"]).all(has);
        spec["nodeSelector"].as_object().into_iter().flatten().all(|(key, it)| node[key] == *it)
            && (required.is_null() || items(&required["nodeSelectorTerms"]).any(meets))
    };
    let values = [Some("a"), Some("b"), Some(""), None];
    let nodes = values.map(|pool| values.map(|zone| json!({"pool": pool, "zone": zone})));
    let labels = nodes.iter().flatten().filter(|node| suits(node)).map(Value::to_string).collect();

    let mut reach = Reach { labels, taints: Vec::new(), seconds: Vec::new() };
    for key in ["pool", "zone", "other", NOT_READY, UNREACHABLE, PRESSURE] {
        for value in if key.contains('/') { &[""][..] } else { &["a", "b", ""] } {
            for effect in ["NoSchedule", "NoExecute"] {
                let first = items(&spec["tolerations"]).find(|it| {
                    let field = |name: &str| it[name].as_str().unwrap_or("");
                    ["", key].contains(&field("key"))
                        && ["", effect].contains(&field("effect"))
                        && (field("operator") == "Exists" || field("value") == *value)
                });
                let Some(first) = first else { continue };
                reach.taints.push(format!("{key}={value}:{effect}"));
                if effect == "NoExecute" {
                    reach.seconds.push(first["tolerationSeconds"].as_i64());
                }
            }
        }
    }
    (!reach.labels.is_empty()).then_some(reach)
}
