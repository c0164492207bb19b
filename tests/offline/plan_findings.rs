//! What `usher plan` says needs attention: shared causes, shared shortfalls and rollouts that stick.

use serde_json::{Value, json};

use crate::support::{run, usher};
use crate::world::{
    EXAMPLE, PROPOSAL, World, assert_has, merged, named, parsed, pin, pinned, policy,
};

#[test]
fn one_namespaces_plan_names_its_scope_and_has_the_full_plans_figures() {
    let plan = |more: &[&str]| {
        run(usher().args(["plan", "-p", PROPOSAL, "--snapshot", EXAMPLE]).args(more))
    };
    let (full, ci) = (parsed(&plan(&["-o", "json"])), plan(&["-o", "json", "-n", "ci"]));
    assert_eq!(named(&parsed(&ci)["workloads"], "runner"), named(&full["workloads"], "runner"));
    assert_has(&parsed(&ci), json!({"pools": full["pools"], "failingElsewhere": 2}));
    assert_eq!(ci.code, 1);
    for format in ["table", "markdown", "html"] {
        let text = plan(&["-o", format, "-n", "ci"]).stdout;
        assert!(text.contains(" in namespace ci would be affected"), "{text}");
        assert!(text.contains("Other namespaces are not shown, and 2 workloads would fail there."));
    }
    assert_eq!(plan(&["-n", "monitoring"]).code, 0);
}

#[test]
fn pools_that_are_short_together_share_the_shortfall() {
    let group = |world: World, n| {
        let labels = json!({"pool": "c", "eks.amazonaws.com/nodegroup": format!("g{n}")});
        let status = json!({"allocatable": {"cpu": "8", "memory": "1Gi", "pods": "9"}});
        world.with(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("c{n}"), "labels": labels}, "status": status}))
    };
    let spec = json!({"containers": [{"resources": {"requests": {"cpu": "1", "memory": "1Gi"}}}]});
    let world = (0..5).fold(World::new(), group).workload("Deployment", "web", spec, &["a1"; 15]);
    let plan = parsed(&world.plan(&[pin("c")], "json"));
    let pools = ["g0", "g1", "g2", "g3", "g4"];
    assert_eq!(
        plan["shortfalls"],
        json!([{"pools": pools, "pods": 10, "overLimits": false, "resources": {"memory": 10u64 << 30}}])
    );
    assert_eq!(pools.map(|name| named(&plan["pools"], name)["pending"].clone()), [2; 5]);
    assert_eq!(
        plan["findings"][0]["cause"],
        "5 pools would together run out of memory, which leaves no node for 10 pods that request 10Gi memory. They are g0, g1, g2, g3 and g4"
    );
}

#[test]
fn a_shared_cause_is_given_once_and_hides_no_other() {
    let mut world = World::new().workload("Deployment", "crowd", json!({}), &["a1"; 9]);
    for n in 0..70 {
        let large = json!({"containers": [{"resources": {"requests": {"cpu": 5 + n}}}]});
        world = (world.workload("Deployment", &format!("fixed{n}"), pinned("a"), &[])).workload(
            "Deployment",
            &format!("large{n}"),
            large,
            &[],
        );
    }
    let plan = parsed(&world.plan(&[pin("b")], "json"));
    let findings = plan["findings"].as_array().unwrap().iter();
    let findings =
        findings.map(|it| json!([it["kind"], it["workloads"].as_array().unwrap().len()]));
    assert_eq!(
        findings.collect::<Value>(),
        json!([["Refused", 70], ["FitsNowhere", 70], ["PodsPending", 1]])
    );
    for format in ["table", "markdown", "html"] {
        let text = world.plan(&[pin("b")], format).stdout;
        let findings = text.split("id=\"workloads\"").next().unwrap();
        assert_eq!(text.matches("but the pod asks for").count(), 1, "{text}");
        for cause in ["is larger than any node", "would run out of CPU"] {
            assert_eq!(findings.matches(cause).count(), 1, "{text}");
        }
    }
}

#[test]
fn without_nodes_no_running_pod_is_said_to_have_none() {
    let world = World::new().workload("Deployment", "web", pinned("a"), &["a1"]).without("Node");
    let plan = parsed(&world.plan(&[pin("b")], "json"));
    assert_has(&plan["workloads"][0], json!({"outcome": "Refused", "moves": []}));
    assert!(!world.plan(&[pin("b")], "html").stdout.contains("Where pods go"));
}

/// A required term of this kind about the pods of `web`.
pub fn about_itself(kind: &str, more: Value) -> Value {
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}});
    json!({"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [merged(term, more)]}}})
}

#[test]
fn a_rollout_sticks_if_its_new_pod_cannot_start_beside_the_old_ones() {
    let apart = about_itself("podAntiAffinity", json!({}));
    let by_revision =
        about_itself("podAntiAffinity", json!({"matchLabelKeys": ["pod-template-hash"]}));
    let together = about_itself("podAffinity", json!({}));
    let port = json!({"containers": [{"ports": [{"containerPort": 80, "hostPort": 80}]}]});
    let large = json!({"containers": [{"resources": {"requests": {"cpu": "3"}}}]});
    let rolling = |limits| json!({"strategy": {"rollingUpdate": limits}});
    let (usual, stops_one) = (json!({}), rolling(json!({"maxUnavailable": 1})));
    let surges = json!({"updateStrategy": {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}}});
    let recreates = json!({"strategy": {"type": "Recreate"}});
    let (inside, outside, astride) = (["b1", "b2"], ["a1", "a2"], ["a1", "b1"]);
    for (kind, spec, strategy, nodes, said) in [
        ("Deployment", &apart, &usual, inside, Some("its rollout would stick")),
        ("Deployment", &port, &usual, inside, Some("its rollout would stick")),
        ("Deployment", &large, &usual, inside, Some("its rollout would stick")),
        ("Deployment", &apart, &usual, astride, Some("its rollout could stick")),
        ("Deployment", &apart, &usual, outside, Some("its rollout would finish, but the next")),
        ("Deployment", &large, &usual, outside, None),
        ("Deployment", &by_revision, &usual, inside, None),
        ("Deployment", &apart, &stops_one, inside, None),
        ("Deployment", &apart, &recreates, inside, None),
        ("StatefulSet", &apart, &usual, inside, None),
        ("StatefulSet", &together, &usual, ["a1", "a1"], Some("its rollout would stick")),
        ("DaemonSet", &port, &surges, inside, Some("its rollout would stick")),
        ("DaemonSet", &port, &usual, inside, None),
    ] {
        let mut world = World::new().workload(kind, "web", spec.clone(), &nodes);
        let controller = world.0.iter_mut().find(|object| object["kind"] == kind).unwrap();
        json_patch::merge(&mut controller["spec"], strategy);
        let inject = merged(pinned("b"), json!({"tolerations": [{"operator": "Exists"}]}));
        let run = world
            .plan(&[policy("pin", json!({"match": {"allPods": true}, "inject": inject}))], "json");
        let stuck = parsed(&run)["workloads"][0]["stuckRollout"].take();
        let is_as_said = said
            .map_or(stuck.is_null(), |said| stuck.as_str().is_some_and(|it| it.starts_with(said)));
        let fails = said.is_some_and(|said| !said.contains("finish"));
        assert!(
            is_as_said && run.code == i32::from(fails),
            "{kind} {spec} {strategy} {nodes:?}: {stuck}, {}",
            run.code
        );
    }
}

#[test]
fn a_plan_judges_the_pod_that_would_really_be_made() {
    let web = || World::new().workload("Deployment", "web", json!({}), &["a1"]);
    let planned = |world: World, policy| {
        let run = world.plan(&[policy], "json");
        (parsed(&run)["workloads"][0].take(), run.code)
    };

    let containers = json!([{"name": "main", "image": "ours/web"}]);
    let meshed =
        World::new().workload("Deployment", "web", json!({"containers": containers}), &["a1"]);
    let sidecar =
        json!({"spec": {"containers": [containers[0], {"name": "proxy", "image": "mesh/proxy"}]}});
    let ours = policy("ours", json!({"match": {"allImages": ["ours/*"]}, "inject": pinned("b")}));
    assert_eq!(planned(meshed.patch("web-0", sidecar), ours).0["outcome"], "Unchanged");

    let annotations = json!({"scheduler.alpha.kubernetes.io/node-selector": "pool=a"});
    let (entry, code) =
        planned(web().patch("shop", json!({"metadata": {"annotations": annotations}})), pin("b"));
    assert_eq!((&entry["outcome"], code), (&json!("Refused"), 1));

    // The running pod is older than the default, and its replacement fits nowhere.
    let range = json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "large", "namespace": "shop"},
        "spec": {"limits": [{"type": "Container", "defaultRequest": {"memory": "1Ti"}}]}});
    for pool in ["a", "b"] {
        let (entry, code) = planned(web().with(range.clone()), pin(pool));
        assert_eq!((&entry["outcome"], code), (&json!("FitsNowhere"), 1));
    }

    let mut full = web();
    let condition = json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "exceeded quota"});
    full.0.iter_mut().find(|it| it["kind"] == "Deployment").unwrap()["status"] =
        json!({"conditions": [condition]});
    assert_has(
        &planned(full, pin("b")).0,
        json!({"outcome": "Refused", "reason": "its controller reports: exceeded quota"}),
    );
}
