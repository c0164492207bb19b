//! For random clusters, policies and manifests, `mutate`, `test`, `explain` and `plan` must give the
//! pod that the webhook gives, and the nodes that this pod may use.
//!
//! The test plays the controllers and the scheduler itself, so that it shares no prediction with
//! the commands. `AGREEMENT_SEEDS=500` runs more seeds than the default.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use serde_json::{Value, json};
use usher::admission::{Hook, answer, parse};
use usher::placement::{Pod, only_in};
use usher::policy::{PolicySet, Settings, compile};
use usher::state::{Namespace, Node, State};

use crate::support::{Run, folder_of, run, usher};
use crate::world::{merged, named, parsed, policy};

const POOLS: [&str; 3] = ["red", "green", "blue"];
const ZONES: [&str; 2] = ["east", "west"];
const NAMESPACES: [&str; 3] = ["red", "green", "kube-system"];
const KINDS: [&str; 6] = ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"];
const FIELDS: [&str; 4] = ["tolerations", "nodeSelector", "affinity", "topologySpreadConstraints"];
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const NODES: usize = 6;

fn pick<T: Clone>(random: &mut Rng, from: &[T]) -> T {
    from[random.usize(..from.len())].clone()
}

/// Merges each of the parts with a chance of one in `odds`.
fn some_of(random: &mut Rng, odds: usize, parts: &[Value]) -> Value {
    parts.iter().filter(|_| random.usize(..odds) == 0).cloned().fold(json!({}), merged)
}

/// Scheduling rules, for a pod to have or for a policy to inject.
fn random_rules(random: &mut Rng, pool: &str, odds: usize) -> Value {
    let (zone, operator) = (pick(random, &ZONES), pick(random, &["In", "NotIn"]));
    let term =
        json!({"matchExpressions": [{"key": "zone", "operator": operator, "values": [zone]}]});
    let other = json!({"matchExpressions": [{"key": "pool", "operator": "In", "values": [pool]}]});
    let terms = pick(random, &[json!([term]), json!([term, other])]);
    let toleration = pick(
        random,
        &[json!({"key": "pool", "value": pool}), json!({"key": "pool", "operator": "Exists"})],
    );
    let spread = json!({"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"});
    let parts = [
        json!({"nodeSelector": {"pool": pool}}),
        json!({"tolerations": [toleration]}),
        json!({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}),
        json!({"affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": "zone"}]}}}),
        json!({"topologySpreadConstraints": [spread]}),
    ];
    some_of(random, odds, &parts)
}

fn random_policy(random: &mut Rng, name: &str) -> Value {
    let matchers = [
        json!({"allPods": true}),
        json!({"namespaces": [pick(random, &NAMESPACES)]}),
        json!({"namespaceSelector": {"matchLabels": {"team": pick(random, &POOLS)}}}),
        json!({"podSelector": {"matchLabels": {"tier": "web"}}}),
        json!({"workloadKinds": [pick(random, &["Deployment", "DaemonSet", "Job", "None"])]}),
        json!({"workloadNames": [format!("{}*", pick(random, &KINDS).to_lowercase())]}),
        json!({"workloadNames": [pick(random, &KINDS).to_lowercase()]}),
        json!({"images": ["*/web:*"]}),
        json!({"serviceAccounts": ["default"]}),
    ];
    let pool = pick(random, &["red", "green", "blue", "$(namespace.name)"]);
    let (label, taint) = (format!("pool={pool}"), format!("pool={pool}:NoSchedule"));
    let options = [
        json!({"exclude": [pick(random, &matchers[1..])]}),
        json!({"priority": random.i32(0..3)}),
        json!({"onConflict": "Skip"}),
        json!({"onConflict": "Override"}),
        json!({"reserve": {"label": label}}),
        json!({"reserve": {"taint": taint}}),
    ];
    let spec = json!({"match": pick(random, &matchers), "inject": random_rules(random, pool, 2)});
    policy(name, merged(spec, some_of(random, 4, &options)))
}

fn random_node(random: &mut Rng, number: usize) -> Value {
    let (name, pool) = (format!("node-{number}"), pick(random, &POOLS));
    let labels =
        json!({"kubernetes.io/hostname": name, "pool": pool, "zone": pick(random, &ZONES)});
    let effect = pick(random, &["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"]);
    let taint = random.bool().then(|| json!({"key": "pool", "value": pool, "effect": effect}));
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
        "spec": {"taints": Vec::from_iter(taint)}, "status": {"allocatable": {"pods": "110"}}})
}

fn random_manifest(random: &mut Rng, kind: &str) -> Value {
    let (name, tier, pool) =
        (kind.to_lowercase(), pick(random, &["web", "db"]), pick(random, &POOLS));
    let containers =
        json!({"containers": [{"name": "main", "image": format!("example/{tier}:1")}]});
    let mut spec = merged(containers, random_rules(random, pool, 4));
    if kind == "Pod" && random.bool() {
        spec["nodeName"] = format!("node-{}", random.usize(..NODES)).into();
    }
    let template = json!({"metadata": {"labels": {"app": name, "tier": tier}}, "spec": spec});
    let (version, body) = match kind {
        "Pod" => ("v1", template),
        "Job" => ("batch/v1", json!({"spec": {"template": template}})),
        "CronJob" => {
            ("batch/v1", json!({"spec": {"jobTemplate": {"spec": {"template": template}}}}))
        }
        _ => (
            "apps/v1",
            json!({"spec": {"selector": {"matchLabels": {"app": name}}, "template": template}}),
        ),
    };
    let metadata = json!({"name": name, "namespace": pick(random, &NAMESPACES)});
    merged(json!({"apiVersion": version, "kind": kind, "metadata": metadata}), body)
}

fn template_of(manifest: &Value) -> &Value {
    let places = ["/spec/jobTemplate/spec/template", "/spec/template"];
    places.iter().find_map(|at| manifest.pointer(at)).unwrap_or(manifest)
}

/// What the webhook is asked about: a DaemonSet itself, or else the pod that a controller makes,
/// with the API server's defaults.
fn admitted_object(manifest: &Value) -> Value {
    let name = manifest["metadata"]["name"].as_str().unwrap();
    let owned = |version: &str, kind: &str, owner: String, labels: Value| {
        let reference =
            json!({"apiVersion": version, "kind": kind, "name": owner, "controller": true});
        json!({"generateName": format!("{owner}-"), "ownerReferences": [reference], "labels": labels})
    };
    let job = |job: String| {
        let labels = json!({"job-name": job, "batch.kubernetes.io/job-name": job,
            "controller-uid": "5f1c", "batch.kubernetes.io/controller-uid": "5f1c"});
        owned("batch/v1", "Job", job, labels)
    };
    let metadata = match manifest["kind"].as_str().unwrap() {
        "DaemonSet" => return manifest.clone(),
        "Deployment" => {
            let labels = json!({"pod-template-hash": "7c9d4b6f58"});
            owned("apps/v1", "ReplicaSet", format!("{name}-7c9d4b6f58"), labels)
        }
        "StatefulSet" => {
            let labels = json!({"controller-revision-hash": "6d4f", "apps.kubernetes.io/pod-index": "0",
                "statefulset.kubernetes.io/pod-name": format!("{name}-0")});
            owned("apps/v1", "StatefulSet", name.into(), labels)
        }
        "Job" => job(name.into()),
        "CronJob" => job(format!("{name}-29471040")),
        _ => json!({}),
    };
    let rest = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"serviceAccountName": "default"}});
    let mut pod = merged(template_of(manifest).clone(), rest);
    pod["metadata"]["namespace"] = manifest["metadata"]["namespace"].clone();
    let defaults = ["not-ready", "unreachable"].map(|key| {
        json!({"key": format!("node.kubernetes.io/{key}"), "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300})
    });
    pod["spec"]["tolerations"] =
        items(&pod["spec"]["tolerations"]).iter().cloned().chain(defaults).collect();
    pod
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The object as `/mutate` leaves it, unless it is refused.
pub fn webhook(set: &PolicySet, state: &State, mut object: Value) -> Option<Value> {
    let group = if object["kind"] == "Pod" { "" } else { "apps" };
    let request = json!({"uid": "1", "operation": "CREATE", "kind": {"group": group, "kind": object["kind"]},
        "namespace": object["metadata"]["namespace"], "object": object});
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    let review = parse(Hook::Mutate, review.to_string().as_bytes()).unwrap();
    let body: Value =
        serde_json::from_slice(&answer(Hook::Mutate, &review, set, state).body).unwrap();
    if let Some(patch) = body["response"]["patch"].as_str() {
        let patch: json_patch::Patch =
            serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
        json_patch::patch(&mut object, &patch).unwrap();
    }
    (body["response"]["allowed"] == true).then_some(object)
}

/// An object's placement fields, without the tolerations that Kubernetes adds to every pod.
fn placement(object: &Value) -> Value {
    let spec = &template_of(object)["spec"];
    let is_own = |one: &&Value| one["tolerationSeconds"] != 300;
    let mut fields: Value = FIELDS.map(|field| (field, spec[field].clone())).into_iter().collect();
    fields["tolerations"] = items(&spec["tolerations"]).iter().filter(is_own).cloned().collect();
    fields
}

/// The rules that `after` has and `before` lacks, as the reports write them.
fn added_rules(before: &Value, after: &Value) -> Value {
    let read = |object| serde_json::from_value::<Pod>(json!({"spec": placement(object)})).unwrap();
    json!(only_in(&read(after).spec.placement, &read(before).spec.placement))
}

/// Whether the scheduler, or for a pod with `nodeName` the kubelet, lets the pod onto an empty node.
fn may_run_on(spec: &Value, node: &Value) -> bool {
    let (name, labels) = (&node["metadata"]["name"], &node["metadata"]["labels"]);
    let holds = |requirement: &Value| {
        let key = requirement["key"].as_str().unwrap();
        let value = if key == "metadata.name" { name } else { &labels[key] };
        match requirement["operator"].as_str().unwrap() {
            "In" => items(&requirement["values"]).contains(value),
            "NotIn" => !items(&requirement["values"]).contains(value),
            operator => (operator == "Exists") != value.is_null(),
        }
    };
    let meets = |term: &Value| {
        items(&term["matchExpressions"]).iter().chain(items(&term["matchFields"])).all(holds)
    };
    let terms = &spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"];
    let is_scheduled = spec["nodeName"].is_null();
    let passes = |taint: &Value| {
        let tolerates = |t: &Value| {
            t["key"] == taint["key"] && (t["operator"] == "Exists" || t["value"] == taint["value"])
        };
        let repels =
            taint["effect"] == "NoExecute" || (is_scheduled && taint["effect"] == "NoSchedule");
        !repels || items(&spec["tolerations"]).iter().any(tolerates)
    };
    (is_scheduled || spec["nodeName"] == *name)
        && spec["nodeSelector"]
            .as_object()
            .into_iter()
            .flatten()
            .all(|(key, value)| labels[key] == *value)
        && (terms.is_null() || items(terms).iter().any(meets))
        && items(&node["spec"]["taints"]).iter().all(passes)
}

/// Compares every command with the webhook, and gives each workload's outcome.
fn compare(seed: u64) -> Vec<&'static str> {
    let random = &mut Rng::with_seed(seed);
    let nodes: Vec<Value> = (0..NODES).map(|number| random_node(random, number)).collect();
    let namespaces = NAMESPACES.map(|name| {
        let metadata = json!({"name": name, "labels": {"team": pick(random, &POOLS)}});
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    });
    let manifests = KINDS.map(|kind| random_manifest(random, kind));
    let wanted = random.usize(1..=5);
    let drawn = (0..).map(|number| random_policy(random, &format!("policy-{number}")));
    let policies: Vec<Value> =
        drawn.filter(|policy| compile(policy).is_ok()).take(wanted).collect();

    let compiled = policies.iter().map(|policy| compile(policy).unwrap().into()).collect();
    let set = PolicySet::new(compiled, &Settings::default()).unwrap();
    let mut state = State::default();
    namespaces.iter().for_each(|one| {
        state.insert_namespace(serde_json::from_value::<Namespace>(one.clone()).unwrap())
    });
    nodes
        .iter()
        .for_each(|one| state.insert_node(serde_json::from_value::<Node>(one.clone()).unwrap()));
    let placed =
        manifests.each_ref().map(|manifest| webhook(&set, &state, admitted_object(manifest)));
    let nodes_of = |placed: &Value| -> Vec<&Value> {
        let usable = nodes.iter().filter(|node| may_run_on(&template_of(placed)["spec"], node));
        usable.map(|node| &node["metadata"]["name"]).collect()
    };

    let case = |(manifest, placed): (&Value, &Option<Value>)| {
        let expect = placed.as_ref().map_or(
            json!({"outcome": "Refused"}),
            |placed| json!({"placement": placement(placed), "nodes": nodes_of(placed)}),
        );
        json!({"name": manifest["kind"], "manifest": manifest, "expect": expect})
    };
    let suite = json!({"apiVersion": "placement.usher/v1alpha1", "kind": "UsherTest",
        "policies": ["policies.json", "cluster.json"], "cases": Vec::from_iter(manifests.iter().zip(&placed).map(case))});
    // A snapshot with no pod at all counts as one whose pods were not listed.
    let finished = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "done", "namespace": "red"}, "status": {"phase": "Succeeded"}});
    let controllers = manifests.iter().filter(|manifest| manifest["kind"] != "Pod");
    let list = |items: Vec<&Value>| {
        json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
    };
    let folder = folder_of(&[
        ("policies.json", &list(policies.iter().collect())),
        ("cluster.json", &list(nodes.iter().chain(&namespaces).collect())),
        ("workloads.json", &list(controllers.chain([&finished]).collect())),
        ("manifests.json", &list(manifests.iter().collect())),
        ("test.json", &suite.to_string()),
    ]);
    let command = |words: &str, input: &Value| -> Run {
        run(usher().current_dir(&folder).args(words.split(' ')).write_stdin(input.to_string()))
    };
    let context = format!("seed {seed}, with the policies {}", json!(policies));
    let tested = command("test test.json", &Value::Null);
    assert_eq!(tested.code, 0, "test, {context}: {}{}", tested.stdout, tested.stderr);
    let snapshot = "-o json -p policies.json --snapshot cluster.json --snapshot workloads.json";
    let explained =
        parsed(&command(&format!("explain -f manifests.json {snapshot}"), &Value::Null));
    let planned = parsed(&command(&format!("plan {snapshot}"), &Value::Null));

    let mut outcomes = Vec::new();
    for (manifest, placed) in manifests.iter().zip(&placed) {
        let context = format!("{context}, and the manifest {manifest}");
        let name = manifest["metadata"]["name"].as_str().unwrap();
        let mutated = command("mutate -o json -f - -p policies.json -p cluster.json", manifest);
        let explained = named(&explained["items"], name);
        let planned = (name != "pod").then(|| named(&planned["workloads"], name));
        let Some(placed) = placed else {
            assert_eq!(mutated.code, 1, "mutate, {context}");
            assert_eq!(explained["outcome"], "Refused", "explain, {context}");
            planned.inspect(|planned| assert_eq!(planned["outcome"], "Refused", "plan, {context}"));
            outcomes.push("refused");
            continue;
        };
        let (usable, added) = (nodes_of(placed), added_rules(manifest, placed));
        assert_eq!(placement(&mutated.items()[0]), placement(placed), "mutate, {context}");
        let fitting = items(&explained["nodes"]).iter().filter(|node| node["fits"] == true);
        assert_eq!(Vec::from_iter(fitting.map(|node| &node["name"])), usable, "explain, {context}");
        assert_eq!(explained["rules"]["added"], added, "explain, {context}");
        if let Some(planned) = planned.filter(|planned| planned["outcome"] != "Unchanged") {
            assert_eq!(planned["added"], added, "plan, {context}");
            assert_eq!(planned["nodes"]["planned"], usable.len(), "plan, {context}");
        } else if planned.is_some() {
            assert_eq!(placement(manifest), placement(placed), "plan, {context}");
        }
        outcomes.push(match (usable.is_empty(), placement(manifest) == placement(placed)) {
            (true, _) => "fits nowhere",
            (false, true) => "unchanged",
            (false, false) => "changed",
        });
    }
    outcomes
}

#[test]
fn every_command_gives_the_webhooks_pod_and_its_nodes() {
    let seeds = std::env::var("AGREEMENT_SEEDS").map_or(16, |count| count.parse().unwrap());
    let seen: BTreeSet<_> = (0..seeds).flat_map(compare).collect();
    assert_eq!(seen, BTreeSet::from(["changed", "fits nowhere", "refused", "unchanged"]));
}
