//! What holds for every pod and every set of policies, checked against every possible node.
//! `USHER_CASES=100000` tries more seeds.

use serde::Deserialize;
use serde_json::{Value, json};
use usher::engine::{self, Context, Outcome, Refusal, Verdict, decide};
use usher::manifest::{PodSpecPath, predict};
use usher::placement::{Effect, NodeSelectorTerm, Placement, Pod, Taint};
use usher::state::Node;

use crate::random::{Random, known_nodes, possible_nodes};
use crate::support::*;

struct Case {
    random: Random,
    policies: Vec<Value>,
    world: World,
    /// Before the API server's defaults.
    written: Value,
    pod: Value,
}

fn world(policies: &[Value]) -> World {
    let mut world = World::new(policies.to_vec());
    known_nodes().into_iter().for_each(|node| world.state.insert_node(node));
    world
}

/// The pod that the API server makes of a manifest, or a controller of its template.
fn predicted(manifest: &Value) -> Pod {
    predict(manifest, &PodSpecPath::built_in(manifest).unwrap()).unwrap().pod
}

/// `check` says whether the case put the property to the test, which enough of them must.
fn for_all(check: impl Fn(&mut Case) -> bool) {
    let cases = std::env::var("USHER_CASES").map_or(600, |cases| cases.parse().unwrap());
    let tested = (0..cases).filter(|&seed| {
        let mut random = Random(fastrand::Rng::with_seed(seed));
        let (policies, written) = (random.policies(), random.pod());
        let mut pod = written.clone();
        pod["spec"]["tolerations"] = json!(predicted(&written).spec.placement.tolerations);
        let mut case = Case { random, world: world(&policies), policies, written, pod };
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&mut case))).unwrap_or_else(
            |_| panic!("seed {seed}\npod: {}\npolicies: {}", case.pod, json!(case.policies)),
        )
    });
    assert!(tested.count() as u64 > cases / 25);
}

fn all_nodes() -> Vec<Node> {
    [known_nodes(), possible_nodes("unknown")].concat()
}

fn selects(placement: &Placement, node: &Node) -> bool {
    placement.selects(&node.name, &node.labels)
}

/// Worked out from the policies' text, not by the engine.
fn is_reserved_against(case: &Case, node: &Node) -> bool {
    let namespace = case.pod["metadata"]["namespace"].as_str().unwrap();
    let enforced = || {
        case.policies.iter().map(|policy| &policy["spec"]).filter(|spec| spec["mode"] == "Enforce")
    };
    enforced().filter(|spec| spec["reserve"].is_object()).any(|spec| {
        let marks = |spec: &Value| {
            ["label", "taint"].map(|field| spec["reserve"][field].as_str().map(str::to_owned))
        };
        let members = || enforced().filter(|other| marks(other) == marks(spec));
        let matched = members().any(|member| member["match"]["namespaces"][0] == namespace);
        let allowed =
            members().any(|member| member["reserve"]["alsoAllow"][0]["namespaces"][0] == namespace);
        let mark = marks(spec).into_iter().flatten().next().unwrap().replace(":NoSchedule", "");
        let (key, value) = mark.split_once('=').unwrap_or((&mark, ""));
        let barred = |taint: &Taint| match value {
            "$(namespace.name)" => !(matched && taint.value == namespace),
            _ => !matched && (value.is_empty() || taint.value == value),
        };
        !allowed && node.taints.iter().any(|taint| taint.key == key && barred(taint))
    })
}

#[test]
fn the_result_is_valid_and_final() {
    for_all(|case| {
        let response = case.world.mutate(&case.pod);
        if response.is_allowed() {
            let placed = placement(&case.world.admit(&case.pod)["spec"]);
            assert!(placed.terms().is_none_or(
                |terms| !terms.is_empty() && terms.iter().all(NodeSelectorTerm::is_valid)
            ));
            let mut keys: Vec<_> =
                placed.topology_spread_constraints.iter().map(|c| &c.topology_key).collect();
            keys.sort();
            assert!(keys.is_sorted_by(|a, b| a < b));
        }
        response.patch.is_some()
    });
}

#[test]
fn the_nodes_are_those_that_the_pod_and_its_policies_all_select() {
    let nodes = all_nodes();
    for_all(|case| {
        let pod = Pod::deserialize(&case.pod).unwrap();
        let decision = decide(
            &case.world.set,
            &pod,
            &Context::new(&pod.metadata.namespace, &case.world.state),
        )
        .unwrap();
        if decision.steps.iter().any(|step| matches!(step.verdict, Verdict::Overrode(_))) {
            return false;
        }
        let wanted = |node: &Node, steps: Vec<&engine::Step>| {
            selects(&pod.spec.placement, node)
                && steps.iter().all(|step| selects(&step.inject, node))
        };
        if let Outcome::Refused(refusal) = &decision.outcome {
            if let Refusal::Conflict { .. } = refusal {
                let blamed = || {
                    decision.steps.iter().filter(|step| refusal.policies().contains(&step.policy))
                };
                assert!(!nodes.iter().any(|node| wanted(node, blamed().collect())));
            }
            return false;
        }
        let placed = placement(&case.world.mutate(&case.pod).object["spec"]);
        for node in &nodes {
            let wanted =
                wanted(node, decision.steps.iter().filter(|step| step.applies()).collect());
            assert!(
                selects(&placed, node) == wanted || (wanted && is_reserved_against(case, node)),
                "{node:?}"
            );
        }
        placed.required() != pod.spec.placement.required()
    });
}

#[test]
fn no_admitted_outsider_can_get_onto_a_reserved_node() {
    let nodes = all_nodes();
    for_all(|case| {
        let reserved: Vec<&Node> =
            nodes.iter().filter(|node| is_reserved_against(case, node)).collect();
        // The second has been through a webhook that undid usher's work.
        let admitted = [case.world.mutate(&case.pod), case.world.validate(&case.pod)]
            .into_iter()
            .filter(Response::is_allowed);
        for response in admitted {
            let spec = Pod::deserialize(&response.object).unwrap().spec;
            for node in &reserved {
                let tolerated = node
                    .taints
                    .iter()
                    .all(|taint| spec.placement.tolerations.iter().any(|t| t.tolerates(taint)));
                let gets_there =
                    if spec.node_name.is_empty() { tolerated } else { spec.node_name == node.name };
                assert!(!(gets_there && selects(&spec.placement, node)), "{node:?}");
            }
        }
        !reserved.is_empty()
    });
}

#[test]
fn unknown_fields_survive_at_any_depth() {
    fn mark(value: &mut Value, name: &str) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| mark(item, "")),
            Value::Object(fields) if !["labels", "nodeSelector"].contains(&name) => {
                fields.iter_mut().for_each(|(name, field)| mark(field, name));
                fields.insert("future".into(), json!([1.5, null]));
            }
            _ => {}
        }
    }
    /// Every marked object of the pod is still there, or was a term that has been dropped whole.
    fn assert_kept(before: &Value, after: &Value, name: &str) {
        match before {
            _ if name == REQUIRED && after.is_null()
                || name == "nodeSelector"
                || name == "schedulerName" => {}
            Value::Array(own) if name == "nodeSelectorTerms" => {
                assert!(
                    after.as_array().unwrap().iter().all(|term| term["future"] == own[0]["future"])
                );
            }
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(at, item)| assert_kept(item, &after[at], ""))
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(name, field)| assert_kept(field, &after[name], name))
            }
            _ => assert!(before == after || name == "tolerationSeconds" && before == 300, "{name}"),
        }
    }
    for_all(|case| {
        mark(&mut case.pod, "");
        let response = case.world.mutate(&case.pod);
        if response.warnings().contains("overrides") {
            return false;
        }
        assert_kept(&case.pod, &response.object, "");
        let touched = [
            "tolerations",
            "nodeSelector",
            "affinity",
            "topologySpreadConstraints",
            "schedulerName",
        ];
        for operation in response.patch.iter().flat_map(|patch| patch.as_array().unwrap()) {
            let path: Vec<&str> = operation["path"].as_str().unwrap().split('/').collect();
            assert!(
                path[1..3] == ["metadata", "annotations"]
                    || path[1] == "spec" && touched.contains(&path[2])
            );
        }
        response.patch.is_some()
    });
}

#[test]
fn the_order_of_loading_changes_nothing() {
    for_all(|case| {
        case.random.0.shuffle(&mut case.policies);
        assert_eq!(world(&case.policies).mutate(&case.pod), case.world.mutate(&case.pod));
        case.policies.len() > 1
    });
}

#[test]
fn a_manifest_placed_offline_makes_the_pod_that_the_webhook_would() {
    // Where the API server puts its default tolerations differs; what the list means must not.
    let meaning = |mut placement: Placement| {
        let keys = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];
        let taints =
            keys.map(|key| Taint { key: key.into(), value: "".into(), effect: Effect::NoExecute });
        let evictions =
            taints.map(|taint| placement.tolerations.iter().find(|t| t.tolerates(&taint)).cloned());
        placement.tolerations.sort_by_key(ToString::to_string);
        (placement, evictions)
    };
    for_all(|case| {
        let mut deployment = workload("Deployment", &case.written);
        let site = PodSpecPath::built_in(&deployment).unwrap();
        let cx =
            Context::new(case.pod["metadata"]["namespace"].as_str().unwrap(), &case.world.state);
        let outcome = usher::manifest::place(&case.world.set, &mut deployment, &site, &cx)
            .unwrap()
            .decision
            .outcome;
        let response = case.world.mutate(&case.pod);
        assert_eq!(matches!(outcome, Outcome::Refused(_)), !response.is_allowed());
        assert_eq!(
            meaning(predicted(&deployment).spec.placement),
            meaning(placement(&response.object["spec"]))
        );
        response.patch.is_some()
    });
}

#[test]
fn a_daemon_set_is_freed_of_all_that_was_added() {
    for_all(|case| {
        let original = workload("DaemonSet", &case.written);
        let changed = case.world.mutate(&original).patch.is_some();
        if changed {
            assert_eq!(World::new([]).admit(&case.world.admit(&original)), original);
        }
        changed
    });
}

#[test]
fn a_manifest_applied_again_is_restored() {
    for_all(|case| {
        let stored = case.world.mutate(&case.pod);
        let own_terms = placement(&case.pod["spec"]).terms().unwrap_or_default().to_vec();
        let tested = stored.patch.is_some()
            && !stored.warnings().contains("overrides")
            && !own_terms.iter().any(NodeSelectorTerm::is_empty);
        if tested {
            let again = case
                .world
                .send(usher::admission::Hook::Mutate, &review(&case.pod, Some(&stored.object)))
                .object;
            let frozen = |spec| Placement { scheduler_name: "".into(), ..placement(spec) };
            assert_eq!(frozen(&again["spec"]), frozen(&stored.object["spec"]));
        }
        tested
    });
}

#[test]
fn audit_changes_nothing_and_records_what_enforce_then_does() {
    for_all(|case| {
        let today = case.world.mutate(&case.pod);
        let (enforced, audited): (Vec<Value>, Vec<Value>) =
            case.policies.iter().cloned().partition(|p| p["spec"]["mode"] == "Enforce");
        let without = world(&enforced).mutate(&case.pod);
        assert_eq!((&today.patch, today.is_allowed()), (&without.patch, without.is_allowed()));
        for policy in audited.iter().filter(|_| today.is_allowed()) {
            let then = world(
                &[enforced.clone(), vec![with(policy.clone(), "spec: {mode: Enforce}")]].concat(),
            )
            .mutate(&case.pod);
            let name = policy["metadata"]["name"].as_str().unwrap();
            let records = today.audit().as_array().cloned().unwrap_or_default();
            let record = records
                .into_iter()
                .find(|record| record["policy"].as_str().unwrap().ends_with(name))
                .unwrap_or_default();
            assert_eq!(record["would"] == "refuse", !then.is_allowed());
            if then.is_allowed() {
                let mut expected = today.object.clone();
                json_patch::patch(
                    &mut expected,
                    &json_patch::Patch::deserialize(&record["patch"]).unwrap_or_default(),
                )
                .unwrap();
                assert_eq!(placement(&expected["spec"]), placement(&then.object["spec"]));
            }
        }
        !today.audit().is_null()
    });
}
