//! Rolling a policy out: Audit, then one namespace, then a quarter of another, then everywhere.

use serde_json::{Value, json};

use crate::harness::{Api, ControlPlane, cluster_policy, eventually, merged, pod, text, workload};
use crate::shared::{onto, policy_for, shared};
use crate::specs::{label_in, mentions, placed_by, requires};

const WORKLOADS: usize = 12;
/// The Deployments `app-N` of rollout-staging that 25% picks. No version of usher may pick others.
const FIRST_QUARTER: &[usize] = &[0, 2];

#[test]
fn each_stage_moves_its_own_workloads_and_no_others() {
    let usher = shared("rollout-staging");
    let api = &usher.plane.api;
    api.create_namespace("rollout-dev", &["env=dev"]);
    let stage = |spec: Value| {
        let base = json!({"match": {"namespaces": ["rollout-*"]}, "inject": onto("spare"), "mode": "Audit"});
        usher.apply([&cluster_policy("rollout", merged(base, spec))]);
        (moved(api, "rollout-dev", 1), moved(api, "rollout-staging", WORKLOADS))
    };
    let dev = json!({"namespaceSelector": {"matchLabels": {"env": "dev"}}, "mode": "Enforce"});
    let quarter = json!({"namespaces": ["*-staging"], "mode": "Enforce", "workloadPercent": 25});

    assert_eq!(stage(json!({})), (vec![], vec![]));
    assert_eq!(stage(json!({"rollout": [dev]})), (vec![0], vec![]));
    assert_eq!(stage(json!({"rollout": [dev, quarter]})), (vec![0], FIRST_QUARTER.to_vec()));
    assert_eq!(stage(json!({"mode": "Enforce"})), (vec![0], (0..WORKLOADS).collect()));
}

/// Gives each of `count` Deployments two new pods, and lists those whose pods are on the spare node.
fn moved(api: &Api, namespace: &str, count: usize) -> Vec<usize> {
    api.delete(&format!("/api/v1/namespaces/{namespace}/pods"));
    for number in 0..count {
        let deployment = workload("Deployment", namespace, &format!("app-{number}"), json!({}));
        api.apply(&merged(deployment, json!({"spec": {"replicas": 2}})));
    }
    let is_moved = |number: &usize| {
        let nodes = api.nodes_of(namespace, &format!("app-{number}"), 2);
        assert_eq!(
            nodes[0] == "spare",
            nodes[1] == "spare",
            "the replicas of app-{number} disagree"
        );
        nodes[0] == "spare"
    };
    (0..count).filter(is_moved).collect()
}

#[test]
fn what_audit_records_is_what_enforce_then_does() {
    let usher = shared("audited");
    let api = &usher.plane.api;
    let inject = merged(onto("spare"), requires(json!([label_in("kubernetes.io/os", &["linux"])])));
    let set_mode =
        |mode: &str| usher.apply([&policy_for("audited", json!({"inject": inject, "mode": mode}))]);
    let changed = [
        ("plain", json!({})),
        ("own-selector", json!({"nodeSelector": {"disk": "ssd"}, "tolerations": [{"key": "own", "operator": "Exists"}]})),
        ("own-affinity", requires(json!([label_in("pool", &["spare", "blue"]), label_in("pool", &["green"])]))),
    ]
    .map(|(name, spec)| pod("audited", name, spec));
    let clashing = pod("audited", "clashing", json!({"nodeSelector": {"pool": "blue"}}));

    set_mode("Audit");
    let audit = |manifest: &Value| {
        let reply = api.try_create(manifest);
        assert_eq!((placed_by(&reply.body), &*reply.warnings), (None, &[][..]));
        (reply.ok(), audit_record(usher.plane, manifest))
    };
    let (audited, (_, refusal)) = (changed.each_ref().map(audit), audit(&clashing));
    assert_eq!(api.nodes_of("audited", "clashing", 1)[0].split_once('-').unwrap().1, "blue");

    let replica = &usher.replicas[0];
    for (effect, count) in [("would_change", " 3"), ("would_refuse", " 1")] {
        let metrics = replica.metrics();
        let series = metrics.lines().find(|line| line.contains("audited") && line.contains(effect));
        assert!(series.is_some_and(|line| line.ends_with(count)), "{effect}: {series:?}");
    }
    eventually("each is in usher's log", || {
        replica
            .process
            .log()
            .lines()
            .filter(|line| line.contains("audited") && line.contains("would"))
            .count()
            == 4
    });

    set_mode("Warn");
    let again = |manifest: &Value| {
        api.dry_run(&merged(manifest.clone(), json!({"metadata": {"name": "again"}})))
    };
    let warned = again(&clashing);
    mentions(&warned.warnings.concat(), &["audited", text(&refusal["message"])]);
    assert_eq!(placed_by(&warned.ok()), None);
    let deployment = api.dry_run(&workload("Deployment", "audited", "web", json!({})));
    mentions(&deployment.warnings.concat(), &["audited", "pool=spare"]);

    set_mode("Enforce");
    mentions(&again(&clashing).denied(), &[text(&refusal["message"])]);
    for (manifest, (mut predicted, record)) in changed.iter().zip(audited) {
        let patch: json_patch::Patch = serde_json::from_value(record["patch"].clone()).unwrap();
        json_patch::patch(&mut predicted, &patch).unwrap();
        let enforced = again(manifest).ok();
        for field in ["tolerations", "nodeSelector", "affinity"] {
            assert_eq!(enforced["spec"][field], predicted["spec"][field], "{field} of {manifest}");
        }
    }
}

/// What the API server's audit log holds from usher on the creation of this pod.
fn audit_record(plane: &ControlPlane, pod: &Value) -> Value {
    let event = eventually("the creation is in the audit log", || {
        plane.audit_events().into_iter().find(|event| {
            let (object, metadata) = (&event["objectRef"], &pod["metadata"]);
            event["verb"] == "create"
                && event["user"]["username"] == "admin"
                && ["namespace", "name"].iter().all(|field| object[field] == metadata[field])
        })
    });
    let mut annotations = event["annotations"].as_object().unwrap().iter();
    let (_, records) =
        annotations.find(|(key, _)| key.ends_with(".placement.usher/audit")).unwrap();
    let mut records: Value = serde_json::from_str(text(records)).unwrap();
    assert_eq!((&records[0]["policy"], &records[1]), (&json!("audited"), &Value::Null));
    records[0].take()
}
