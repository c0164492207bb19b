//! What holds for every pod and every set of policies, checked against every possible node.

use serde::Deserialize;
use serde_json::{Value, json};
use usher::engine::{self, Context, Outcome, Refusal, Verdict, decide};
use usher::manifest::PodSpecPath;
use usher::placement::{Effect, NodeSelectorTerm, Placement, Pod, Taint};
use usher::policy::Attributes;
use usher::workload::Kind;

use crate::oracle::{self, is_reserved_against, selects};
use crate::random::{all_nodes, for_all, predicted, world};
use crate::support::*;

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
        // A substitution can make a policy contradict itself, which ends the decision at once.
        if matches!(decision.outcome, Outcome::Refused(Refusal::InvalidHere { .. }))
            || decision.steps.iter().any(|step| matches!(step.verdict, Verdict::Overrode(_)))
        {
            return false;
        }
        let response = case.world.mutate(&case.pod);
        // A refused pod does not show what it had been given.
        if !response.is_allowed() && decision.steps.iter().any(|step| step.attributes.is_some()) {
            return false;
        }
        let given = oracle::with_attributes(&case.pod, &response.object);
        let applying = decision.steps.iter().filter(|step| step.applies());
        let removed =
            applying.flat_map(|step| &step.policy.removed_node_labels).map(|key| key.as_str());
        let removed =
            removed.filter(|key| *key != "disk" || given["spec"]["runtimeClassName"] != "sandbox");
        let own = oracle::without_labels(&case.pod["spec"], &Vec::from_iter(removed));
        let wanted = |node: &Value, steps: Vec<&engine::Step>| {
            selects(&own, node)
                && (given["spec"]["runtimeClassName"] != "sandbox"
                    || node["metadata"]["labels"]["disk"] == "ssd")
                && steps.iter().all(|step| selects(&json!(*step.inject), node))
        };
        let mut expected: Vec<_> =
            case.policies.iter().filter(|it| oracle::matches(it, &given)).collect();
        expected.retain(|policy| policy["spec"]["match"]["selectsNodeLabels"].is_null());
        let ordinary = decision.steps.iter().filter(|it| it.policy.selects_node_labels.is_empty());
        let names: Vec<&str> = ordinary.map(|step| step.policy.name()).collect();
        assert_eq!(names.len(), expected.len());
        assert!(
            expected.iter().all(|it| names.contains(&it["metadata"]["name"].as_str().unwrap()))
        );
        if let Outcome::Refused(refusal) = &decision.outcome {
            if let Refusal::Conflict { .. } = refusal {
                let blamed = || {
                    decision.steps.iter().filter(|step| refusal.policies().contains(&step.policy))
                };
                assert!(!nodes.iter().any(|node| wanted(node, blamed().collect())));
            }
            return false;
        }
        let placed = &response.object["spec"];
        for node in &nodes {
            let wanted =
                wanted(node, decision.steps.iter().filter(|step| step.applies()).collect());
            assert!(
                selects(placed, node) == wanted
                    || (wanted && is_reserved_against(&case.policies, &given, node)),
                "{node}"
            );
        }
        terms_of(placed) != terms_of(&case.pod["spec"])
    });
}

#[test]
fn no_admitted_outsider_can_get_onto_a_reserved_node() {
    let nodes = all_nodes();
    for_all(|case| {
        let mut tested = false;
        // The second has been through a webhook that undid usher's work.
        let admitted = [case.world.mutate(&case.pod), case.world.validate(&case.pod)]
            .into_iter()
            .filter(Response::is_allowed);
        for response in admitted {
            let spec = &response.object["spec"];
            for node in
                nodes.iter().filter(|it| is_reserved_against(&case.policies, &response.object, it))
            {
                tested = true;
                let gets_there = match spec["nodeName"].as_str() {
                    Some(name) => node["metadata"]["name"] == name,
                    None => oracle::tolerates(spec, node),
                };
                assert!(!(gets_there && selects(spec, node)), "{node}");
            }
        }
        tested
    });
}

#[test]
fn attributes_are_only_added_and_the_first_required_class_is_set() {
    for_all(|case| {
        let response = case.world.mutate(&case.pod);
        let matching = case
            .policies
            .iter()
            .filter(|it| oracle::has_attributes(it) && oracle::matches(it, &case.pod));
        let (mut matching, placed) = (Vec::from_iter(matching), &response.object);
        if !response.is_allowed() {
            return false;
        }
        for (field, at) in [("labels", "team"), ("annotations", "mesh")] {
            let (own, value) = (&case.pod["metadata"][field][at], &placed["metadata"][field][at]);
            assert!(
                value == own
                    || own.is_null()
                        && matching.iter().any(|it| it["spec"]["inject"][field][at] == *value)
            );
        }
        matching.retain(|it| it["spec"]["onConflict"] != "Skip");
        let first = matching
            .iter()
            .min_by_key(|it| (it["kind"].as_str(), -it["spec"]["priority"].as_i64().unwrap()));
        for field in ["priorityClassName", "runtimeClassName"] {
            assert!(first.is_none_or(|it| {
                [&Value::Null, &placed["spec"][field]].contains(&&it["spec"]["inject"][field])
            }));
        }
        let spec = &placed["spec"];
        assert_eq!(spec["priority"] == -5, spec["priorityClassName"] == "low");
        assert_eq!(spec["overhead"]["memory"] == "120Mi", spec["runtimeClassName"] == "sandbox");
        first.is_some()
    });
}

#[test]
fn undoing_gives_back_the_pod_that_its_author_wrote() {
    for_all(|case| {
        let placed = case.world.mutate(&case.pod);
        assert_eq!(world(&[]).mutate(&placed.object).object, case.pod);
        placed.patch.is_some()
    });
}

#[test]
fn unknown_fields_survive_at_any_depth() {
    fn mark(value: &mut Value, name: &str) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| mark(item, "")),
            Value::Object(fields) if !["labels", "nodeSelector", "limits"].contains(&name) => {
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
        let names = response.object["metadata"]["annotations"]["placement.usher/policies"]
            .as_str()
            .unwrap_or("");
        let removes = |it: &Value| {
            it["spec"]["remove"].is_object()
                && names.split(',').any(|name| it["metadata"]["name"] == name)
        };
        if response.warnings().contains("overrides") || case.policies.iter().any(removes) {
            return false;
        }
        assert_kept(&case.pod, &response.object, "");
        let touched = [
            "tolerations",
            "nodeSelector",
            "affinity",
            "topologySpreadConstraints",
            "schedulerName",
            "priorityClassName",
            "priority",
            "preemptionPolicy",
            "runtimeClassName",
            "overhead",
        ];
        for operation in response.patch.iter().flat_map(|patch| patch.as_array().unwrap()) {
            let path: Vec<&str> = operation["path"].as_str().unwrap().split('/').collect();
            assert!(
                path[1] == "metadata" && ["labels", "annotations"].contains(&path[2])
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
        deployment["spec"]["template"]["metadata"]["labels"] =
            case.written["metadata"]["labels"].clone();
        deployment["metadata"]["labels"] = Value::Null;
        let site = PodSpecPath::template(Kind::of(&deployment).unwrap().template_path());
        let cx =
            Context::new(case.pod["metadata"]["namespace"].as_str().unwrap(), &case.world.state);
        let outcome = usher::manifest::place(&case.world.set, &mut deployment, &site, &cx)
            .unwrap()
            .decision
            .outcome;
        case.pod["spec"]["serviceAccountName"] =
            json!(predicted(&case.written).spec.service_account_name);
        let response = case.world.mutate(&case.pod);
        assert_eq!(matches!(outcome, Outcome::Refused(_)), !response.is_allowed());
        let (mut offline, online) =
            (predicted(&deployment), Pod::deserialize(&response.object).unwrap());
        if let Some(class) = case.world.state.runtime_class(&offline.spec.runtime_class_name) {
            // The API server refuses a pod whose selector contradicts its class.
            if offline.spec.placement.node_selector.get("disk").is_some_and(|it| it != "ssd") {
                return false;
            }
            class.apply(&mut offline.spec);
        }
        assert_eq!(
            Attributes::of(&offline),
            Attributes { labels: Attributes::of(&offline).labels, ..Attributes::of(&online) }
        );
        assert_eq!(offline.metadata.labels.get("team"), online.metadata.labels.get("team"));
        assert_eq!(meaning(offline.spec.placement), meaning(online.spec.placement));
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
        if stored.patch.is_some() {
            assert_eq!(case.world.update(&stored.object, &case.pod).object, stored.object);
        }
        stored.patch.is_some()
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
                .find(|record| record["policy"].as_str().unwrap().rsplit('/').next() == Some(name))
                .unwrap_or_default();
            assert_eq!(record["would"] == "refuse", !then.is_allowed());
            if then.is_allowed() {
                let mut expected = today.object.clone();
                json_patch::patch(
                    &mut expected,
                    &json_patch::Patch::deserialize(&record["patch"]).unwrap_or_default(),
                )
                .unwrap();
                let [expected, then] =
                    [&expected, &then.object].map(|it| Pod::deserialize(it).unwrap());
                assert_eq!(
                    (Attributes::of(&expected), expected.spec),
                    (Attributes::of(&then), then.spec)
                );
            }
        }
        !today.audit().is_null()
    });
}
