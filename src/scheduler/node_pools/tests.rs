//! The model against a real Karpenter's recorded answers, and against each of its rules.

use serde_json::{Value, from_value, json};

use super::*;
use crate::placement::Pod;
use crate::scheduler::{Cluster, Without};
use crate::state::Snapshot;
use crate::state::snapshot::Builder;

/// Random pairs of a NodePool and a pod, and whether Karpenter 1.13 with its kwok provider launched a node.
const RECORDED: &str = include_str!("../../../tests/fixtures/karpenter-cases.jsonl");

const ZONE: &str = "topology.kubernetes.io/zone";

fn snapshot(objects: impl IntoIterator<Item = Value>) -> Snapshot {
    let mut builder = Builder::default();
    objects.into_iter().for_each(|object| builder.add(object).unwrap());
    builder.finish()
}

fn yaml(fields: &str) -> Value {
    serde_saphyr::from_str(&format!("{{{fields}}}")).unwrap()
}

/// An AWS pool, with these fields in its template's spec, and these merged into the whole.
fn pool(template_spec: &str, rest: &str) -> Value {
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    let mut pool = json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "p"},
        "spec": {"template": {"spec": {"nodeClassRef": class}}}});
    json_patch::merge(&mut pool["spec"]["template"]["spec"], &yaml(template_spec));
    json_patch::merge(&mut pool, &yaml(rest));
    pool
}

fn pod(spec: &str) -> Pod {
    let metadata = json!({"name": "web", "namespace": "shop", "labels": {"app": "web"}});
    from_value(json!({"metadata": metadata, "spec": yaml(spec)})).unwrap()
}

/// `key operator value...`, with commas between requirements.
fn rules(text: &str) -> Value {
    let rule = |text: &str| {
        let words: Vec<_> = text.split_whitespace().collect();
        json!({"key": words[0], "operator": words[1], "values": words[2..]})
    };
    text.split(',').filter(|rule| !rule.is_empty()).map(rule).collect()
}

/// The fields of a pod with these required terms, which `|` separates, and these preferences, the heaviest first.
fn affinity(required: &str, preferred: &[&str]) -> String {
    let terms = Vec::from_iter(required.split('|').map(|t| json!({"matchExpressions": rules(t)})));
    let preferred = preferred.iter().zip((1..100).rev()).map(
        |(text, weight)| json!({"weight": weight, "preference": {"matchExpressions": rules(text)}}),
    );
    let both = json!({
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms},
        "preferredDuringSchedulingIgnoredDuringExecution": Vec::from_iter(preferred.rev()),
    });
    format!("affinity: {{nodeAffinity: {both}}}")
}

/// The only pool's verdict, after checking that the cheap call agrees with it.
fn verdict<'s>(snapshot: &'s Snapshot, pod: &Pod) -> NodePoolVerdict<'s> {
    let (cluster, pools) = (Cluster::new(snapshot), NodePools::new(&snapshot.state));
    let candidate = cluster.candidate(pod, Without::Pod(&pod.metadata.name));
    let verdict = pools.verdicts(&candidate).remove(0);
    assert_eq!(verdict.may_run(), !pools.launching(&candidate).is_empty(), "{verdict:?} {pod:?}");
    verdict
}

/// Checks the pool's reasons by a part of their wording. An empty `expected` is for none.
#[track_caller]
fn check(objects: impl IntoIterator<Item = Value>, spec: &str, expected: &str) {
    let reasons = verdict(&snapshot(objects), &pod(spec)).reasons;
    let said = Vec::from_iter(reasons.iter().map(ToString::to_string)).join("; ");
    assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{spec}: {said}");
}

fn recorded() -> impl Iterator<Item = (Snapshot, Pod, bool)> {
    RECORDED.lines().map(|line| {
        let case: Value = serde_json::from_str(line).unwrap();
        let pod = from_value(case["pod"].clone()).unwrap();
        (snapshot([case["nodePool"].clone()]), pod, case["launched"] == true)
    })
}

#[test]
fn it_agrees_with_every_recorded_answer() {
    let wrong = recorded().filter(|(s, pod, launched)| verdict(s, pod).may_launch() != *launched);
    let wrong = Vec::from_iter(
        wrong.map(|(s, pod, _)| (pod.metadata.name.clone(), verdict(&s, &pod).reasons)),
    );
    assert_eq!((recorded().count(), wrong), (200, Vec::new()));
}

#[test]
fn the_changes_that_it_offers_open_the_pool() {
    let mut opened = 0;
    for (snapshot, mut pod, _) in recorded() {
        let Some(changes) = verdict(&snapshot, &pod).changes() else { continue };
        changes.iter().for_each(|change| change.apply(&mut pod.spec.placement));
        assert_eq!(verdict(&snapshot, &pod).reasons, [], "{} {changes:?}", pod.metadata.name);
        opened += usize::from(!changes.is_empty());
    }
    assert!(opened > 100, "{opened}");
}

#[test]
fn each_operator_meets_each_other_as_in_karpenter() {
    let wanted =
        ["k In a", "k In b", "k NotIn a", "k Exists", "k DoesNotExist", "k Gt 4", "k Lt 5"];
    for (offered, expected) in [
        ("", "--+-+--"),
        ("k In a", "+--+---"),
        ("k In a 5", "+-++-+-"),
        ("k NotIn a", "-++++++"),
        ("k Exists", "++++-++"),
        ("k DoesNotExist", "--+-+--"),
        ("k Gte 5", "--++-+-"),
        ("k Lte 4", "--++--+"),
        ("k Gt 3,k Lt 5", "--++--+"),
    ] {
        let snapshot = snapshot([pool(&format!("requirements: {}", rules(offered)), "")]);
        let sign =
            |rule| if verdict(&snapshot, &pod(&affinity(rule, &[]))).may_run() { '+' } else { '-' };
        assert_eq!(String::from_iter(wanted.map(sign)), expected, "{offered}");
    }
}

#[test]
fn labels_are_judged_by_the_pools_provider() {
    let azure = "nodeClassRef: {group: karpenter.azure.com, kind: AKSNodeClass}";
    let auto = "nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass}";
    let other = "nodeClassRef: {group: karpenter.example.com, kind: Class}";
    let arm = &format!("requirements: {}", rules("kubernetes.io/arch NotIn amd64"));
    for (template, required, expected) in [
        ("", "karpenter.k8s.aws/instance-family In m7g", ""),
        ("", "karpenter.k8s.aws/instance-gpu-name DoesNotExist", ""),
        ("", "karpenter.k8s.aws/instance-famly In m7g", "Karpenter ignores"),
        ("", "a.karpenter.sh/x DoesNotExist", "Karpenter ignores"),
        ("", "notkarpenter.sh/x DoesNotExist", ""),
        (
            "",
            "kubernetes.io/os In linux|kubernetes.io/hostname NotIn a",
            "names the label kubernetes.io/hostname",
        ),
        ("", "karpenter.sh/capacity-type In Spot", "does not accept"),
        ("", "karpenter.sh/capacity-type NotIn spot on-demand", ""),
        ("", "karpenter.sh/nodepool DoesNotExist|kubernetes.io/os In linux", "without the label"),
        ("", "karpenter.sh/nodepool NotIn p", "nodes have karpenter.sh/nodepool=p"),
        ("", "topology.ebs.csi.aws.com/zone In a", ""),
        ("", "topology.kubernetes.io/zone DoesNotExist", "needs no label"),
        ("", "k Gt -1", "does not accept"),
        ("", "k In a,k In b", "may launch a node, but"),
        (arm, "beta.kubernetes.io/arch In amd64", "nodes have kubernetes.io/arch=arm64"),
        (arm, "kubernetes.io/arch NotIn arm64", "nodes have kubernetes.io/arch=arm64"),
        (azure, "kubernetes.azure.com/scalesetpriority In spot", ""),
        (azure, "karpenter.k8s.aws/instance-family In m7g", "does not set"),
        (azure, "karpenter.sh/capacity-type NotIn spot on-demand", "the pod needs"),
        (auto, "eks.amazonaws.com/instance-cpu Gt 4", ""),
        (auto, "eks.amazonaws.com/nodegroup In a", "does not set"),
        (auto, "kubernetes.io/os In windows", "the pod needs"),
        (other, "karpenter.example.com/shape In large", ""),
    ] {
        check([pool(template, "")], &affinity(required, &[]), expected);
    }
}

#[test]
fn required_terms_are_given_up_before_preferences() {
    let pool = pool("", "spec: {template: {metadata: {labels: {team: a, disk: ssd}}}}");
    for (required, preferred, expected) in [
        ("team In a|team In b", &[][..], ""),
        ("team In a|team In b", &["disk In ssd", "disk In hdd"], ""),
        ("team In a|team In b", &["disk In hdd", "disk In ssd"], "only the last required term"),
        ("team In b|team In a", &["disk In hdd", "kubernetes.io/hostname In a"], ""),
    ] {
        check([pool.clone()], &affinity(required, preferred), expected);
    }
}

#[test]
fn a_pool_must_be_ready_and_have_room() {
    let large = "containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 1}}}]";
    let node = yaml(
        "apiVersion: v1, kind: Node, metadata: {name: n1, labels: {karpenter.sh/nodepool: p}}, status: {capacity: {cpu: 4}}",
    );
    for (rest, spec, expected) in [
        (
            "status: {conditions: [{type: Ready, status: 'True'}, {type: NodeRegistrationHealthy, status: 'False'}]}",
            "",
            "",
        ),
        (
            "status: {conditions: [{type: Ready, status: Unknown, message: no class}]}",
            "",
            "not ready (no class)",
        ),
        ("metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", "", "being deleted"),
        ("spec: {replicas: 0}", "", "fixed number"),
        ("spec: {limits: {cpu: 16}}, status: {resources: {cpu: 10}}", large, ""),
        ("spec: {limits: {cpu: 16}}, status: {resources: {cpu: 12}}", large, "16 CPU and has 12"),
        ("spec: {limits: {cpu: 16}}, status: {resources: {cpu: 16}}", "", "16 CPU and has 16"),
        ("spec: {limits: {nvidia.com/gpu: 0}}", "", ""),
        ("spec: {limits: {nvidia.com/gpu: 0}}", large, "0 nvidia.com/gpu"),
        ("spec: {limits: {nodes: 3}}, status: {nodes: 3}", "", "3 nodes and has 3"),
        ("spec: {limits: {nodes: 2}}", "", ""),
        ("spec: {limits: {cpu: 8}}", large, "8 CPU and has 4"),
        ("", "nodeName: n1", "only run on the node n1"),
        ("", "resourceClaims: [{name: gpu}]", "resourceClaims"),
    ] {
        check([pool("", rest), node.clone()], spec, expected);
    }
    let taints = "taints: [{key: soft, effect: PreferNoSchedule}], startupTaints: [{key: s, effect: NoSchedule}]";
    check([pool(taints, "")], "", "");
}

#[test]
fn min_values_count_instance_types() {
    for (key, expected) in [("karpenter.k8s.aws/instance-family", "minValues"), (ZONE, "")] {
        let pool =
            pool(&format!("requirements: [{{key: {key}, operator: Exists, minValues: 2}}]"), "");
        check([pool.clone()], &affinity(&format!("{key} In a b"), &[]), "");
        check([pool], &affinity(&format!("{key} In a"), &[]), expected);
    }
}

#[test]
fn another_autoscalers_group_has_none_of_karpenters_quirks() {
    let group = pool(
        "nodeClassRef: null",
        "metadata: {annotations: {placement.usher/autoscaler: cluster-autoscaler}}, \
         spec: {template: {metadata: {labels: {team: a}}}}",
    );
    for (required, expected) in [
        ("kubernetes.io/hostname NotIn n1,karpenter.sh/nodepool DoesNotExist", ""),
        ("team In a|team In b", ""),
        ("kubernetes.io/hostname In n1", "the pod needs"),
        ("k Exists,k NotIn a", "does not set"),
        ("karpenter.sh/capacity-type In spot", "does not set"),
    ] {
        check([group.clone()], &affinity(required, &["disk In hdd"]), expected);
    }
}

#[test]
fn a_new_node_must_suit_the_pods_volumes_and_neighbours() {
    let zone_a = json!({"nodeSelectorTerms": [{"matchExpressions": rules("topology.ebs.csi.aws.com/zone In a")}]});
    let others = [
        format!("apiVersion: v1, kind: Node, metadata: {{name: n1, labels: {{{ZONE}: a, kubernetes.io/hostname: n1}}}}"),
        "apiVersion: v1, kind: Pod, metadata: {name: db, namespace: shop, labels: {app: db}}, spec: {nodeName: n1}".into(),
        format!("apiVersion: v1, kind: PersistentVolume, metadata: {{name: v}}, spec: {{nodeAffinity: {{required: {zone_a}}}}}"),
        "apiVersion: v1, kind: PersistentVolumeClaim, spec: {volumeName: v}, metadata: {name: data, \
         namespace: shop, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}".into(),
    ];
    let claim =
        |name| format!("volumes: [{{name: v, persistentVolumeClaim: {{claimName: {name}}}}}]");
    let db = |sort, key| {
        let term = json!([{"topologyKey": key, "labelSelector": {"matchLabels": {"app": "db"}}}]);
        format!("affinity: {{{sort}: {{requiredDuringSchedulingIgnoredDuringExecution: {term}}}}}")
    };
    for (zones, spec, expected) in [
        ("Exists", claim("data"), ""),
        ("In a b", claim("data"), ""),
        ("In b", claim("data"), "claim data"),
        ("Exists", format!("nodeSelector: {{{ZONE}: b}}, {}", claim("data")), "claim data"),
        ("Exists", claim("missing"), "volume claims"),
        ("Exists", db("podAffinity", ZONE), ""),
        ("NotIn a", db("podAffinity", ZONE), "would not do"),
        ("Exists", db("podAffinity", "kubernetes.io/hostname"), "would not do"),
        ("In a", db("podAntiAffinity", ZONE), "would not do"),
        ("In a", db("podAntiAffinity", "kubernetes.io/hostname"), ""),
    ] {
        let pool = pool(&format!("requirements: {}", rules(&format!("{ZONE} {zones}"))), "");
        check(others.iter().map(|fields| yaml(fields)).chain([pool]), &spec, expected);
    }
}

#[test]
fn pools_are_tried_by_weight_and_then_by_name_descending() {
    let named = |(name, weight)| {
        pool("", &format!("metadata: {{name: {name}}}, spec: {{weight: {weight}}}"))
    };
    let snapshot = snapshot([("a", "null"), ("b", "null"), ("c", "5"), ("d", "1")].map(named));
    let found = NodePools::new(&snapshot.state).launching_for_spec(&PodSpec::default());
    assert_eq!(Vec::from_iter(found.iter().map(|pool| &*pool.name)), ["c", "d", "b", "a"]);
}

#[test]
fn a_pool_from_a_file_keeps_the_use_of_the_installed_one() {
    let mut cluster =
        snapshot([pool("", "spec: {limits: {cpu: 8}}, status: {resources: {cpu: 8}}")]);
    for (limit, may_run) in [(8, false), (16, true)] {
        cluster.apply(&snapshot([pool("", &format!("spec: {{limits: {{cpu: {limit}}}}}"))]).state);
        assert_eq!(verdict(&cluster, &pod("")).may_run(), may_run);
    }
}

#[test]
fn cluster_autoscaler_is_seen_until_its_groups_are_described() {
    for (fields, is_seen) in [
        (
            "apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-status}, data: {status: x}",
            true,
        ),
        ("apiVersion: v1, kind: ConfigMap, metadata: {name: settings}", false),
        (
            "apiVersion: apps/v1, kind: Deployment, metadata: {name: ca-aws-cluster-autoscaler}",
            true,
        ),
        ("apiVersion: apps/v1, kind: Deployment, metadata: {name: dns-autoscaler}", false),
        (
            "apiVersion: v1, kind: Event, involvedObject: {kind: Pod}, source: {component: cluster-autoscaler}",
            true,
        ),
        (
            "apiVersion: v1, kind: Node, spec: {taints: [{key: DeletionCandidateOfClusterAutoscaler}]}",
            true,
        ),
    ] {
        assert_eq!(snapshot([yaml(fields)]).has_undescribed_autoscaler(), is_seen, "{fields}");
        assert!(!snapshot([yaml(fields), pool("", "")]).has_undescribed_autoscaler());
    }
}
