//! Derived entries against the chart's static ones, on two API servers with the same policies and
//! another mutator on each side of usher. `REGISTRATION_SETS=1000` tries more sets of policies, from
//! `REGISTRATION_FIRST_SEED` on, and `REGISTRATION_REQUESTS` sets the number of requests for each.

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::harness::{
    Api, ControlPlane, Mutator, Usher, cluster_policy, merged, node, path_of, pod, workload, yaml,
};

const NAMESPACES: [(&str, &str); 5] = [
    ("red", "tier=batch"),
    ("shop", "tier=web"),
    ("shop-dev", "stage=dev"),
    ("kube-system", "tier=batch"),
    ("openshift-dns", "tier=web"),
];
const MATCHERS: [&str; 28] = [
    "{allPods: true}",
    "{namespaces: [red]}",
    "{namespaces: [red, 'sh*']}",
    "{namespaces: [kube-system, shop]}",
    "{namespaces: [openshift-dns]}",
    "{namespaceSelector: {matchLabels: {tier: batch}}}",
    "{namespaceSelector: {matchExpressions: [{key: stage, operator: DoesNotExist}]}}",
    "{podSelector: {matchLabels: {team: a}}}",
    "{podSelector: {matchLabels: {team: b}}}",
    "{podSelector: {matchExpressions: [{key: team, operator: NotIn, values: [a]}]}}",
    "{podAnnotations: {mesh: 'o?'}}",
    "{workloadKinds: [Deployment]}",
    "{workloadKinds: [DaemonSet, None]}",
    "{serviceAccounts: ['spec*']}",
    "{runtimeClasses: [special, given]}",
    "{priorityClasses: [special]}",
    "{images: ['*/multi/*']}",
    "{images: ['docker.io/library/nginx:*']}",
    "{allImages: ['registry.example/*']}",
    "{requests: [example.com/gpu]}",
    "{minRequests: {example.com/gpu: 1}}",
    "{minRequests: {memory: 1Gi}}",
    "{volumeTypes: [emptyDir, hostPath]}",
    "{privileged: true}",
    "{privileged: false}",
    "{constrainsNodeLabels: {pool: red}}",
    "{constrainsNodeLabels: {kubernetes.io/arch: 'arm*'}}",
    "{constrainsNodeLabels: {'*': '*'}}",
];
const INJECTIONS: [&str; 11] = [
    "{nodeSelector: {pool: red}, tolerations: [{key: pool, value: red}]}",
    "{nodeSelector: {disk: ssd}}",
    "{nodeSelector: {kubernetes.io/arch: arm64}}",
    "{nodeSelector: {tier: $(namespace.labels.tier)}}",
    "{tolerations: [{key: example.com/gpu, operator: Exists}]}",
    "{schedulerName: other}",
    "{labels: {team: b}}",
    "{annotations: {mesh: ok}}",
    "{priorityClassName: special}",
    "{runtimeClassName: given}",
    "{nodeSelector: {zone: $(namespace.annotations.tier)}}",
];
const RESERVATIONS: [&str; 5] = [
    "{label: pool=red, taint: 'pool=red:NoSchedule'}",
    "{label: pool, taint: 'pool:NoSchedule', alsoAllow: [{namespaces: [shop]}]}",
    "{label: pool=$(namespace.name), taint: 'pool=$(namespace.name):NoSchedule'}",
    "{taint: 'example.com/gpu:NoSchedule'}",
    "{label: disk=ssd, taint: 'disk=ssd:NoSchedule'}",
];
/// What a pod's author, or another webhook, may give it.
const EDITS: [&str; 18] = [
    "{metadata: {labels: {team: a}}}",
    "{metadata: {annotations: {mesh: 'on'}}}",
    "{metadata: {labels: {pod-template-hash: h}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-h, uid: u, controller: true}]}}",
    "{spec: {initContainers: [{name: init, image: nginx}]}}",
    "{spec: {initContainers: [{name: init, image: registry.example/multi/init}]}}",
    "{spec: {initContainers: [{name: init, image: init, resources: {limits: {example.com/gpu: '1'}}}]}}",
    "{spec: {initContainers: [{name: init, image: init, securityContext: {privileged: true}, resources: {requests: {memory: 1Gi}}}]}}",
    "{spec: {volumes: [{name: scratch, emptyDir: {}}]}}",
    "{spec: {serviceAccountName: special}}",
    "{spec: {runtimeClassName: special}}",
    "{spec: {nodeName: red}}",
    // The rest are the author's alone, since they would overwrite what usher added.
    "{spec: {priorityClassName: special}}",
    "{spec: {nodeSelector: {pool: red}}}",
    "{spec: {nodeSelector: {kubernetes.io/hostname: gpu}}}",
    "{spec: {tolerations: [{operator: Exists}]}}",
    "{spec: {tolerations: [{key: pool, value: red}]}}",
    "{spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}]}}}}}",
    "{spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [red]}]}]}}}}}",
];
const WEBHOOKS_EDITS: usize = 11;

fn edit_as_told(pod: &mut Value, annotation: &str) {
    if let Some(edit) = pod["metadata"]["annotations"][annotation].as_str() {
        *pod = merged(pod.clone(), yaml(edit));
    }
}

fn start(registration: &str) -> (ControlPlane, String) {
    let plugins = "--enable-admission-plugins=ExtendedResourceToleration";
    let plane = ControlPlane::builder().api_only().api_server_flag(plugins).start();
    let api = &plane.api;
    api.create(&node("red", &["pool=red"], &["pool=red:NoSchedule"]));
    api.create(&node("gpu", &["disk=ssd"], &["example.com/gpu=yes:NoSchedule"]));
    for (name, label) in NAMESPACES {
        let (key, value) = label.split_once('=').unwrap();
        api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {key: value}, "annotations": {key: value}}}));
        for account in ["default", "special"] {
            let metadata = json!({"name": account, "namespace": name});
            api.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata, "automountServiceAccountToken": false}));
        }
    }
    api.create(&yaml("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: special}, value: 1}"));
    api.create(&yaml(
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: special}, handler: special, \
         scheduling: {tolerations: [{key: pool, operator: Exists}]}}",
    ));
    api.create(&yaml(
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: given}, handler: given, \
         scheduling: {tolerations: [{key: example.com/gpu, value: 'yes'}]}}",
    ));
    (plane, format!("--set=registration={registration}"))
}

fn mutators(plane: &ControlPlane) -> [Mutator; 2] {
    let everywhere = |entry: &mut Value| entry["namespaceSelector"] = json!({});
    [
        Mutator::start_with(plane, "a-before", "", |pod| edit_as_told(pod, "before"), everywhere),
        Mutator::start_with(plane, "z-after", "", |pod| edit_as_told(pod, "after"), everywhere),
    ]
}

fn policy(dice: &mut Dice, name: &str) -> Value {
    let mut matcher = yaml(dice.pick(&MATCHERS[1..]));
    match dice.between(0, 9) {
        0 => matcher = yaml(MATCHERS[0]),
        1..=3 => matcher = merged(matcher, yaml(dice.pick(&MATCHERS[1..]))),
        _ => {}
    }
    let mut spec = json!({
        "match": matcher,
        "inject": yaml(dice.pick(&INJECTIONS)),
        "onConflict": dice.pick(&["Deny", "Skip", "Override"]),
        "mode": dice.pick(&["Enforce", "Enforce", "Enforce", "Audit"]),
        "priority": dice.between(0, 9),
    });
    match dice.between(0, 9) {
        0 | 1 => spec["exclude"] = json!([yaml(dice.pick(&MATCHERS[1..]))]),
        2 | 3 => spec["reserve"] = yaml(dice.pick(&RESERVATIONS)),
        4 => {
            let mode = json!({"mode": dice.pick(&["Enforce", "Warn"])});
            spec["rollout"] = json!([merged(yaml(dice.pick(&MATCHERS[1..7])), mode)]);
        }
        5 => {
            let namespaced =
                json!({"kind": "UsherPolicy", "metadata": {"namespace": dice.pick(&NAMESPACES).0}});
            return merged(cluster_policy(name, spec), namespaced);
        }
        6 => spec["remove"] = json!({"nodeLabels": ["pool", "kubernetes.io/arch"]}),
        7 => spec = merged(spec, json!({"inject": null, "remove": {"nodeLabels": ["pool"]}})),
        _ => {}
    }
    cluster_policy(name, spec)
}

fn request(dice: &mut Dice) -> Value {
    let namespace = dice.pick(&NAMESPACES).0;
    let edits = (0..dice.between(0, 2)).map(|_| yaml(dice.pick(&EDITS)));
    let edit = edits.fold(json!({}), merged);
    if dice.chance(15) {
        let template = merged(edit, json!({"metadata": {"ownerReferences": null}}));
        return merged(
            workload("DaemonSet", namespace, "agent", json!({})),
            json!({"spec": {"template": template}}),
        );
    }
    let [before, after] = [20, 35].map(|percent| dice.maybe_one(percent, &EDITS[..WEBHOOKS_EDITS]));
    // Two webhooks that overwrite each other change the pod again when reinvoked, which usher cannot see.
    let sets_containers = |edit: &Value| edit.to_string().contains("initContainers");
    let [before, after] = [json!(before), json!(after)];
    let before = Some(before).filter(|it| !(sets_containers(it) && sets_containers(&after)));
    let told = json!({"metadata": {"annotations": {"before": before, "after": after}}});
    merged(merged(pod(namespace, "pod", json!({})), edit), told)
}

/// What would be stored, or `None` for a refusal.
fn stored(api: &Api, object: &Value) -> Option<Value> {
    let reply = api.dry_run(object);
    assert!(
        !reply.message().contains("failed calling") && !reply.message().contains("expression"),
        "{reply:?}"
    );
    let object = reply.result().ok()?;
    let pod = object.pointer("/spec/template").unwrap_or(&object);
    let policies = &pod["metadata"]["annotations"]["placement.usher/policies"];
    Some(json!({"spec": pod["spec"], "labels": pod["metadata"]["labels"], "policies": policies}))
}

/// A policy stays named on a pod after the later webhook has overwritten its label or annotation.
fn comparable(stored: Option<Value>, request: &Value) -> Option<Value> {
    let later_edit = request["metadata"]["annotations"]["after"].as_str();
    let may_overwrite = later_edit.is_some_and(|it| it.contains("team") || it.contains("mesh"));
    stored.map(|pod| if may_overwrite { merged(pod, json!({"policies": null})) } else { pod })
}

/// The same pod, with the later webhook's edit made by its author.
fn edited_at_once(object: &Value) -> Value {
    let mut object = object.clone();
    ["before", "after"].into_iter().for_each(|by| edit_as_told(&mut object, by));
    merged(object, json!({"metadata": {"annotations": {"before": null, "after": null}}}))
}

#[test]
fn the_stored_pod_is_the_same_as_with_static_registration() {
    let number = |name, default: u64| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (sets, requests_for_each) =
        (number("REGISTRATION_SETS", 20), number("REGISTRATION_REQUESTS", 40));
    let planes = ["derived", "static"].map(start);
    let _mutators = planes.each_ref().map(|(plane, _)| mutators(plane));
    // In a system namespace, no random policy can refuse the harness's own pod.
    let markers = "--set=extraSystemNamespaces={harness-marker}";
    let ushers = planes.each_ref().map(|(plane, flag)| Usher::install(plane, &[flag, markers]));
    let [derived, fixed] = planes.each_ref().map(|(plane, _)| &plane.api);
    let (mut placed, mut refused, mut faults) = (0, 0, Vec::new());
    let first = number("REGISTRATION_FIRST_SEED", 0);
    for seed in first..first + sets {
        let mut dice = Dice::new(seed, planes[0].0.minor_version());
        // Many policies at once make usher fold them into broader entries.
        let count = if seed % 10 == 9 { 30 } else { dice.between(1, 4) };
        let mut policies: Vec<_> =
            (0..count).map(|at| policy(&mut dice, &format!("p{at}"))).collect();
        policies.retain(|policy| derived.try_create(policy).is_ok());
        policies.iter().for_each(|policy| drop(fixed.create(policy)));
        ushers.iter().for_each(Usher::sync);
        for _ in 0..requests_for_each {
            let object = request(&mut dice);
            let found = stored(derived, &object);
            // Called early, usher may refuse a pod for what the later webhook would have changed.
            let early = stored(fixed, &object);
            let [found, early] = [found, early].map(|pod| comparable(pod, &object));
            if found != early
                && (early.is_some()
                    || found != comparable(stored(fixed, &edited_at_once(&object)), &object))
            {
                faults.push(seed);
                println!(
                    "seed {seed}: {object}\n  {}\n  derived {}\n  static {}",
                    json!(policies),
                    json!(found),
                    json!(early)
                );
            }
            placed += usize::from(found.as_ref().is_some_and(|it| it["policies"].is_string()));
            refused += usize::from(found.is_none());
        }
        if seed % 50 == 49 {
            println!("{} sets so far, with {} faults", seed + 1 - first, faults.len());
        }
        for api in [derived, fixed] {
            policies.iter().for_each(|policy| api.delete(&path_of(policy)));
        }
    }
    println!("{sets} sets: usher placed {placed} requests, and {refused} were refused");
    assert!(faults.is_empty(), "the pods differ, as shown above, with the seeds {faults:?}");
    assert!(
        40 * placed as u64 > 3 * sets * requests_for_each && refused > 0,
        "the cases prove little"
    );
}
