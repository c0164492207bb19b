//! What the comparison with the real scheduler, in `tests/cluster/scheduler`, cannot reach.

use serde_json::{Value, from_value, json};

use super::*;
use crate::placement::{Pod, PodSpec, Requirement};
use crate::state::Snapshot;
use crate::state::snapshot::Builder;
use crate::workload::Workload;

const NO_POD: Without = Without::Pod("absent");

fn builder(objects: impl IntoIterator<Item = Value>) -> Builder {
    let mut builder = Builder::default();
    objects.into_iter().for_each(|object| builder.add(object).unwrap());
    builder
}

fn node(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"host": name}}, "spec": spec,
        "status": {"allocatable": {"cpu": "2", "pods": "10"}}})
}

fn pod(name: &str, spec: Value) -> Value {
    let owners = json!([{"kind": "StatefulSet", "name": "db", "controller": true}]);
    json!({"apiVersion": "v1", "kind": "Pod", "spec": spec,
        "metadata": {"name": name, "namespace": "shop", "labels": {"app": "db"}, "ownerReferences": owners}})
}

fn fitting(snapshot: &Snapshot, pod: Value, without: Without) -> Vec<usize> {
    let (cluster, pod): (_, Pod) = (Cluster::new(snapshot), from_value(pod).unwrap());
    let candidate = cluster.candidate(&pod, without);
    cluster.nodes().iter().filter(|node| candidate.fits(node)).map(|node| node.index).collect()
}

#[test]
fn a_pod_that_is_left_out_frees_all_that_it_held() {
    let selector = json!({"matchLabels": {"app": "db"}});
    let apart = json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "host", "labelSelector": selector}]});
    for spec in [
        json!({"containers": [{"resources": {"requests": {"cpu": "1.5"}}}]}),
        json!({"containers": [{"ports": [{"containerPort": 80}]}], "hostNetwork": true}),
        json!({"affinity": {"podAntiAffinity": apart}}),
        json!({"topologySpreadConstraints": [{"topologyKey": "host", "maxSkew": 1, "minDomains": 3,
            "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]}),
    ] {
        let resident = |name, node: &str| {
            let mut resident = pod(name, spec.clone());
            resident["spec"]["nodeName"] = node.into();
            resident
        };
        let snapshot = builder([
            node("a", json!({})),
            node("b", json!({})),
            resident("db-0", "a"),
            resident("db-1", "b"),
        ])
        .finish();
        let fitting = |without| fitting(&snapshot, pod("db-2", spec.clone()), without);
        assert_eq!(fitting(NO_POD), [0; 0], "{spec}");
        assert_eq!(fitting(Without::Pod("db-1")), [1], "{spec}");
        assert_eq!(
            fitting(Without::Workload(Workload { kind: "StatefulSet", name: "db" })),
            [0, 1],
            "{spec}"
        );
    }
}

#[test]
fn a_pod_that_names_its_node_is_stopped_only_by_what_the_kubelet_checks() {
    let tainted =
        |effect| json!({"unschedulable": true, "taints": [{"key": "k", "effect": effect}]});
    let snapshot =
        builder([node("a", tainted("NoSchedule")), node("b", tainted("NoExecute"))]).finish();
    let fitting = |spec| fitting(&snapshot, pod("db-0", spec), NO_POD);
    assert_eq!(fitting(json!({"nodeName": "a"})), [0]);
    assert_eq!(fitting(json!({"nodeName": "b"})), [0; 0]);
    assert_eq!(fitting(json!({"nodeName": "a", "nodeSelector": {"host": "b"}})), [0; 0]);
}

#[test]
fn a_claim_is_missing_only_if_claims_were_read() {
    let mounting =
        pod("db-0", json!({"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}));
    assert_eq!(
        fitting(&builder([node("a", json!({}))]).finish(), mounting.clone(), NO_POD),
        [0; 0]
    );

    let mut partial = builder([node("a", json!({}))]);
    partial.lacks_the_unseen();
    let (snapshot, pod): (_, Pod) = (partial.finish(), from_value(mounting).unwrap());
    let cluster = Cluster::new(&snapshot);
    let candidate = cluster.candidate(&pod, NO_POD);
    assert!(candidate.fits(&cluster.nodes()[0]));
    let caveat = candidate.caveats().next().unwrap().to_string();
    assert_eq!(
        caveat,
        "claim data may rule out any node: the snapshot has no persistentvolumeclaims"
    );
}

#[test]
fn an_ephemeral_volume_waits_for_its_claim_only_once_its_pod_exists() {
    let scratch = pod("db-0", json!({"volumes": [{"name": "tmp", "ephemeral": {}}]}));
    let before = builder([node("a", json!({}))]).finish();
    assert_eq!(fitting(&before, scratch.clone(), NO_POD), [0]);
    let after = builder([node("a", json!({})), scratch.clone()]).finish();
    assert_eq!(fitting(&after, scratch, NO_POD), [0; 0]);
}

fn affinity(terms: Value) -> Value {
    let required = json!({"nodeSelectorTerms": terms});
    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}})
}

#[test]
fn the_node_index_finds_exactly_the_nodes_that_pass_the_filters() {
    fn pick(rng: &mut fastrand::Rng, among: &[&'static str]) -> &'static str {
        among[rng.usize(..among.len())]
    }
    fn some(rng: &mut fastrand::Rng, make: impl Fn(&mut fastrand::Rng) -> Value) -> Value {
        (0..rng.usize(..3)).map(|_| make(rng)).collect()
    }
    let rng = &mut fastrand::Rng::with_seed(1);
    let (keys, values) = (&["a", "b", "host"][..], &["1", "2", "x", "n1", "n69"][..]);
    let effects = &["NoSchedule", "NoExecute", "PreferNoSchedule"];
    let operators = &["In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Like"];
    let nodes = (0..70).map(|at| {
        let taints = some(rng, |rng| json!({"key": pick(rng, keys), "effect": pick(rng, effects)}));
        let mut node =
            node(&format!("n{at}"), json!({"taints": taints, "unschedulable": rng.u8(..9) == 0}));
        for _ in 0..2 {
            node["metadata"]["labels"][pick(rng, keys)] = pick(rng, values).into();
        }
        node
    });
    let snapshot = builder(nodes).finish();
    let (cluster, mut sizes) = (Cluster::new(&snapshot), std::collections::BTreeSet::new());
    let requirement = |rng: &mut fastrand::Rng, keys| {
        let listed = some(rng, |rng| pick(rng, values).into());
        json!({"key": pick(rng, keys), "operator": pick(rng, operators), "values": listed})
    };
    let term = |rng: &mut fastrand::Rng| {
        let fields = (rng.u8(..4) == 0).then(|| [requirement(rng, &["metadata.name"])]);
        json!({"matchExpressions": some(rng, |rng| requirement(rng, keys)), "matchFields": fields})
    };
    for _ in 0..1000 {
        let written = json!({
            "tolerations": some(rng, |rng| json!({"key": pick(rng, &["a", "b", ""]), "operator": "Exists"})),
            "nodeSelector": (rng.u8(..4) == 0).then(|| json!({pick(rng, keys): pick(rng, values)})),
            "nodeName": (rng.u8(..9) == 0).then(|| pick(rng, values)),
            "affinity": (rng.u8(..4) > 0).then(|| affinity(some(rng, term))),
        });
        let spec: PodSpec = from_value(written.clone()).unwrap();
        let passing = cluster.nodes().iter().filter(|node| may_use(&spec, node));
        let found = cluster.usable_nodes(&spec);
        assert!(found.iter().eq(passing.map(|node| node.index)), "{written}");
        sizes.insert(found.len());
    }
    assert!(sizes.len() > 30, "the pods are too alike: {sizes:?}");
}

#[test]
fn a_label_that_is_not_chosen_yet_may_get_any_value_that_it_allows() {
    let rule = |key, operator, values: &[&str]| json!({"key": key, "operator": operator, "values": values});
    let open =
        [rule("zone", "In", &["a", "b"]), rule("cores", "Gt", &["4"]), rule("host", "Exists", &[])];
    let open: Vec<Requirement> = from_value(json!(open)).unwrap();
    let mut in_a = node("old", json!({}));
    in_a["metadata"]["labels"]["zone"] = "a".into();
    let snapshot = builder([in_a, pod("db-0", json!({"nodeName": "old"}))]).finish();
    let future = crate::state::Node {
        name: "new".into(),
        labels: Default::default(),
        ..(*snapshot.nodes[0]).clone()
    };
    let nodes = [(&*snapshot.nodes[0], &[][..]), (&future, &open[..])];
    let cluster = Cluster::with_nodes(&snapshot, nodes.into_iter());

    let needs = |all: &[Value]| json!({"affinity": affinity(json!([{"matchExpressions": all}]))});
    let db = |kind: &str, key| {
        let term = json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": "db"}}});
        json!({"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
    };
    for (spec, fits) in [
        (json!({"nodeSelector": {"zone": "b"}}), true),
        (json!({"nodeSelector": {"zone": "c"}}), false),
        (json!({"nodeSelector": {"disk": "ssd"}}), false),
        (needs(&[rule("zone", "NotIn", &["a"])]), true),
        (needs(&[rule("zone", "NotIn", &["a"]), rule("zone", "NotIn", &["b"])]), false),
        (needs(&[rule("zone", "DoesNotExist", &[])]), false),
        (needs(&[rule("cores", "Lt", &["6"])]), true),
        (needs(&[rule("cores", "Lt", &["5"])]), false),
        (db("podAntiAffinity", "zone"), true),
        (db("podAffinity", "zone"), true),
    ] {
        let pod: Pod = from_value(pod("db-1", spec.clone())).unwrap();
        assert_eq!(cluster.candidate(&pod, NO_POD).fits(&cluster.nodes()[1]), fits, "{spec}");
        assert_eq!(cluster.usable_nodes(&pod.spec).contains(1), fits, "{spec}");
    }
}
