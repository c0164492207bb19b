//! `usher explain` on snapshots. Its filters are tried against the real scheduler in `tests/cluster`.

use std::io::Write;

use serde_json::{Value, json};

use usher::policy::{PolicySet, Settings, compile};
use usher::state::State;

use crate::agreement::webhook;
use crate::support::{Run, run, usher};
use crate::world::{World, named, parsed, pin, policy};

const EXAMPLE: &str = "docs/examples/explain/cluster.yaml";

/// On the example cluster and `more` objects, with `manifests` as standard input.
fn explain(args: &str, more: &[Value], manifests: &[Value]) -> Run {
    let mut extra = tempfile::NamedTempFile::new().unwrap();
    write!(extra, "{}", json!({"apiVersion": "v1", "kind": "List", "items": more})).unwrap();
    let mut command = usher();
    command.args(["explain", "--snapshot", EXAMPLE]).args(args.split(' '));
    if !more.is_empty() {
        command.arg("--snapshot").arg(extra.path());
    }
    run(command
        .write_stdin(json!({"apiVersion": "v1", "kind": "List", "items": manifests}).to_string()))
}

/// The exit status and the JSON for one manifest.
fn report(manifest: Value, more: &[Value]) -> (i32, Value) {
    let run = explain("-f - -o json", more, &[manifest]);
    (run.code, serde_json::from_str(&run.stdout).expect(&run.stderr))
}

fn object(version: &str, kind: &str, path: &str, rest: Value) -> Value {
    let (namespace, name) = path.split_once('/').map_or((None, path), |(a, b)| (Some(a), b));
    let mut object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": namespace}});
    json_patch::merge(&mut object, &rest);
    object
}

fn pod(path: &str, spec: Value) -> Value {
    object("v1", "Pod", path, json!({"metadata": {"labels": {"app": "web"}}, "spec": spec}))
}

fn claim(path: &str, rest: Value) -> Value {
    object("v1", "PersistentVolumeClaim", path, rest)
}

fn mounting(claim: &str) -> Value {
    json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]})
}

fn changes(report: &Value) -> Vec<&Value> {
    report["remedies"].as_array().unwrap().iter().map(|remedy| &remedy["changes"]).collect()
}

#[test]
fn cluster_objects_beside_the_policies_count_as_applied_as_in_plan() {
    let matcher = json!({"namespaceSelector": {"matchLabels": {"tier": "gold"}}});
    let by_label =
        policy("by-label", json!({"match": matcher, "inject": {"nodeSelector": {"pool": "new"}}}));
    let shop = object("v1", "Namespace", "shop", json!({"metadata": {"labels": {"tier": "gold"}}}));
    let node =
        json!({"metadata": {"labels": {"pool": "new"}}, "status": {"allocatable": {"pods": "1"}}});
    let node = object("v1", "Node", "new-1", node);
    let explain_with = |objects: Value| {
        let mut file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
        write!(file, "{}", json!({"apiVersion": "v1", "kind": "List", "items": objects})).unwrap();
        let args = format!("-f - -p {}", file.path().display());
        explain(&args, &[], &[pod("shop/web", json!({}))]).code
    };
    assert_eq!(explain_with(json!([by_label])), 0);
    assert_eq!(explain_with(json!([by_label, shop])), 1);
    assert_eq!(explain_with(json!([by_label, shop, node])), 0);
}

#[test]
fn json_gives_every_policy_and_every_reason_of_every_node() {
    let run = explain("monthly -n reports -o json", &[], &[]);
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((run.code, run.stderr.as_str()), (1, ""));
    assert_eq!(named(&report["policies"], "batch")["applied"], true);
    assert_eq!(named(&report["policies"], "arm64")["applied"], false);
    let expected = json!({"name": "batch-2", "fits": false, "reasons": ["the pod requests 2 CPU, but the node has 0.5 free of 4"]});
    assert_eq!(named(&report["nodes"], "batch-2"), &expected);
    assert_eq!(
        report["schedulerMessage"],
        "0/6 nodes are available: 1 node(s) were unschedulable, 2 Insufficient cpu, \
         3 node(s) didn't match Pod's node affinity/selector."
    );
}

#[test]
fn a_rule_is_blamed_on_a_policy_only_if_that_added_it() {
    let reason = |spec| {
        named(&report(pod("reports/p", spec), &[]).1["nodes"], "main-1")["reasons"][0].clone()
    };
    assert_eq!(
        reason(json!({})),
        "the pod's nodeSelector needs pool=batch, but the node has pool=main (from policy batch)"
    );
    assert_eq!(
        reason(json!({"nodeSelector": {"pool": "batch"}})),
        "the pod's nodeSelector needs pool=batch, but the node has pool=main"
    );
}

#[test]
fn an_outsider_is_not_told_that_a_toleration_would_do() {
    let taints = json!([{"key": "pool", "value": "batch", "effect": "NoSchedule"}]);
    let rest = json!({"metadata": {"labels": {"pool": "batch", "disk": "ssd"}},
        "spec": {"taints": taints}, "status": {"allocatable": {"pods": 9}}});
    let reserved = object("v1", "Node", "batch-4", rest);
    let (_, report) = report(pod("shop/p", json!({"nodeSelector": {"disk": "ssd"}})), &[reserved]);
    let entry = json!([
        "add the pod to match or reserve.alsoAllow in policy batch",
        "add a toleration for pool=batch:NoSchedule"
    ]);
    assert_eq!(changes(&report), [&json!(["remove nodeSelector disk=ssd"]), &entry]);
    assert_eq!(named(&report["policies"], "batch")["bearing"], "Close");
}

#[test]
fn the_offered_change_does_let_the_pod_in() {
    let spread = |policy: Value| {
        let constraint = json!({"topologyKey": "pool", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": {"app": "web"}}, "nodeTaintsPolicy": policy});
        report(pod("shop/p", json!({"topologySpreadConstraints": [constraint]})), &[])
    };
    let (code, stuck) = spread(Value::Null);
    assert_eq!(code, 1);
    assert!(changes(&stuck)[0][0].as_str().unwrap().starts_with("set nodeTaintsPolicy: Honor"));
    assert_eq!(spread("Honor".into()).0, 0);

    let asking = |cpu| {
        report(
            pod("reports/p", json!({"containers": [{"resources": {"requests": {"cpu": cpu}}}]})),
            &[],
        )
    };
    assert_eq!(changes(&asking("1401m").1)[0], &json!(["lower the CPU request from 1.401 to 1.4"]));
    assert_eq!(asking("1.4").0, 0);
}

#[test]
fn a_pool_with_no_nodes_is_named_with_its_policy() {
    let empty = policy(
        "gpu",
        json!({"match": {"namespaces": ["shop"]}, "inject": {"nodeSelector": {"gpu": "l4"}}}),
    );
    let (_, report) = report(pod("shop/p", json!({})), &[empty]);
    assert_eq!(
        report["answer"],
        "Pod shop/p fits 0 of 6 nodes: no node matches the nodeSelector gpu=l4 (from policy gpu)."
    );
    assert_eq!(*changes(&report).last().unwrap(), &json!(["add a node with gpu=l4"]));
}

#[test]
fn a_node_that_was_tainted_and_not_labelled_is_pointed_out() {
    let spec = json!({"spec": {"taints": [{"key": "sas", "value": "uat", "effect": "NoSchedule"}]}, "status": {"allocatable": {"pods": 9}}});
    let wanting =
        json!({"nodeSelector": {"sas": "uat"}, "tolerations": [{"key": "sas", "value": "uat"}]});
    let (_, report) = report(pod("shop/p", wanting), &[object("v1", "Node", "uat-1", spec)]);
    assert_eq!(
        report["remedies"][0],
        json!({"changes": ["label the node sas=uat"], "nodes": ["uat-1"]})
    );
}

#[test]
fn no_advice_leaves_a_term_empty() {
    let advice = |keys: &[&str]| {
        let term: Vec<Value> =
            keys.iter().map(|key| json!({"key": key, "operator": "Exists"})).collect();
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": term}]}});
        report(pod("shop/p", json!({"affinity": {"nodeAffinity": required}})), &[]).1["remedies"][0]
            ["changes"][0]
            .clone()
    };
    assert_eq!(advice(&["pool", "gpu"]), "remove gpu from the required node affinity");
    assert_eq!(advice(&["gpu"]), "remove the required node affinity");
}

#[test]
fn a_daemon_set_names_the_nodes_where_its_pods_would_wait() {
    let spec = json!({"nodeSelector": {"pool": "batch"}, "containers": [{"resources": {"requests": {"cpu": 1}}}]});
    let (code, report) = report(
        object(
            "apps/v1",
            "DaemonSet",
            "reports/agent",
            json!({"spec": {"template": {"spec": spec}}}),
        ),
        &[],
    );
    let groups = json!([report["groups"][0]["nodes"], report["groups"][1]["nodes"]]);
    assert_eq!((code, groups), (0, json!([["batch-1", "batch-3"], ["batch-2"]])));
    assert_eq!(
        report["notes"],
        json!(["its pods would stay Pending on the 1 node listed as ruled out"])
    );
}

#[test]
fn replicas_that_avoid_each_other_are_one_reason_in_a_group() {
    let term = json!({"topologyKey": "pool", "labelSelector": {"matchLabels": {"app": "web"}}});
    let apart =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    let sibling = pod("shop/a", json!({"affinity": apart, "nodeName": "main-2"}));
    let (_, report) = report(pod("shop/b", json!({"affinity": apart})), &[sibling]);
    assert_eq!(
        report["groups"][0]["reasons"],
        json!(["the pod's anti-affinity forbids a pod with app=web in the same pool (pod shop/a)"])
    );
    assert_eq!(named(&report["nodes"], "main-1")["reasons"].as_array().unwrap().len(), 2);
}

#[test]
fn refusals_and_gates_are_findings_and_a_bound_pod_is_none() {
    for (spec, outcome) in [
        (json!({"nodeSelector": {"pool": "main"}}), "Refused"),
        (json!({"schedulingGates": [{"name": "quota"}]}), "Gated"),
    ] {
        let (code, report) = report(pod("reports/p", spec), &[]);
        assert_eq!((code, &report["outcome"]), (1, &json!(outcome)));
        assert_eq!(named(&report["nodes"], "batch-1")["fits"], false);
    }
    let run = explain("stray -n shop", &[pod("shop/stray", json!({"nodeName": "batch-1"}))], &[]);
    assert_eq!(run.code, 0);
    assert!(
        run.stdout.starts_with(
            "Pod shop/stray is on node batch-1, but would not be scheduled there today: the pod does not tolerate"
        ),
        "{run:?}"
    );
}

#[test]
fn policies_that_are_not_enforced_or_give_way_say_so() {
    let wanting = |pool, extra: Value| {
        let mut spec =
            json!({"match": {"namespaces": ["shop"]}, "inject": {"nodeSelector": {"pool": pool}}});
        json_patch::merge(&mut spec, &extra);
        spec
    };
    let policies = [
        policy("default", wanting("other", json!({"onConflict": "Skip"}))),
        policy("trial", wanting("other", json!({"mode": "Audit"}))),
        policy("spared", wanting("other", json!({"exclude": [{"workloadNames": ["p"]}]}))),
    ];
    let (code, report) =
        report(pod("shop/p", json!({"nodeSelector": {"pool": "main"}})), &policies);
    let bearings = ["default", "trial", "spared", "batch"]
        .map(|name| &named(&report["policies"], name)["bearing"]);
    assert_eq!((code, json!(bearings)), (0, json!(["Skipped", "Observing", "Close", "Unrelated"])));
}

#[test]
fn what_is_not_modelled_is_said() {
    let spec = json!({"schedulerName": "volcano", "resourceClaims": [{"name": "gpu"}], "volumes": [{"name": "tmp", "ephemeral": {}}]});
    let run = explain("-f -", &[], &[pod("shop/p", spec)]);
    for part in [
        "unless something under",
        "scheduler volcano",
        "resource claim gpu",
        "volume tmp",
        "attached volumes",
    ] {
        assert!(run.stdout.contains(part), "{part}: {run:?}");
    }
}

#[test]
fn a_claim_among_the_manifests_is_not_missing() {
    let (others, pod) = ([claim("shop/other", json!({}))], pod("shop/p", mounting("data")));
    let alone = explain("-f -", &others, std::slice::from_ref(&pod));
    assert!(
        alone.stdout.starts_with("Pod shop/p fits no node: claim data does not exist."),
        "{alone:?}"
    );
    let together = explain("-f -", &others, &[pod, claim("shop/data", json!({}))]);
    assert!(
        together.code == 0 && together.stdout.contains("claim data does not exist yet"),
        "{together:?}"
    );
}

#[test]
fn a_stateful_set_is_held_to_the_zone_of_its_first_pods_volume() {
    let bound = json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}, "spec": {"volumeName": "pv"}});
    let volume = object(
        "v1",
        "PersistentVolume",
        "pv",
        json!({"metadata": {"labels": {"topology.kubernetes.io/zone": "east"}}}),
    );
    let spec =
        json!({"template": {"spec": {}}, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
    let set = object("apps/v1", "StatefulSet", "shop/db", json!({"spec": spec}));
    let cluster = [claim("shop/data-db-0", bound), volume, set.clone()];
    for args in ["sts/db -n shop", "statefulsets.apps db -n shop", "-f -"] {
        let run = explain(args, &cluster, std::slice::from_ref(&set));
        assert!(run.stdout.starts_with("StatefulSet shop/db fits 1 of 6 nodes"), "{run:?}");
    }
}

#[test]
fn a_workload_is_explained_by_its_waiting_pod_whatever_its_kind() {
    for (kind, owner, asked) in
        [("Job", "nightly-29000000", "cj/nightly"), ("CASDeployment", "cas", "casdeployment/cas")]
    {
        let mut waiting = pod("shop/stuck", json!({"nodeSelector": {"pool": "none"}}));
        waiting["metadata"]["ownerReferences"] =
            json!([{"kind": kind, "name": owner, "controller": true}]);
        let run = explain(&format!("{asked} -n shop"), &[waiting], &[]);
        assert!(
            run.code == 1 && run.stdout.starts_with("Pod shop/stuck fits 0 of 6 nodes"),
            "{run:?}"
        );
    }
}

#[test]
fn several_manifests_give_a_list_and_the_worst_status() {
    let run = explain(
        "-f - -o json",
        &[],
        &[pod("shop/a", json!({})), pod("shop/b", json!({"nodeName": "gone"}))],
    );
    let items = &serde_json::from_str::<Value>(&run.stdout).unwrap()["items"];
    assert_eq!(
        (run.code, json!([items[0]["outcome"], items[1]["outcome"]])),
        (1, json!(["Fits", "FitsNowhere"]))
    );
}

#[test]
fn thousands_of_nodes_and_hundreds_of_pools_fit_on_a_screen() {
    let node = |at: usize| {
        let taints = json!([{"key": format!("team-{}", at % 300), "effect": "NoSchedule"}]);
        let spec = if at.is_multiple_of(2) { json!({"taints": taints}) } else { json!({}) };
        object(
            "v1",
            "Node",
            &format!("n{at}"),
            json!({"spec": spec, "status": {"allocatable": {"pods": 9, "cpu": format!("{}m", 9000 + at)}}}),
        )
    };
    let nodes: Vec<Value> = (0..2000).map(node).collect();
    let run = explain(
        "-f -",
        &nodes,
        &[pod("shop/p", json!({"containers": [{"resources": {"requests": {"cpu": 12}}}]}))],
    );
    assert!(
        run.stdout.contains("requests 12 CPU, but none of these nodes has more than 10.999 free")
            && run.stdout.lines().count() < 30,
        "{}",
        run.stdout
    );
}

#[test]
fn text_from_the_cluster_cannot_steer_the_terminal() {
    let nasty = "x\u{1b}[2J\nfake";
    let about = json!({"kind": "Pod", "namespace": "shop", "name": "p"});
    let cluster = [
        object(
            "v1",
            "Node",
            nasty,
            json!({"spec": {"taints": [{"key": nasty, "effect": "NoSchedule"}]}}),
        ),
        object(
            "v1",
            "Event",
            "shop/e",
            json!({"involvedObject": about, "reason": "FailedScheduling", "message": nasty}),
        ),
        pod("shop/p", json!({"schedulerName": nasty, "schedulingGates": [{"name": nasty}]})),
    ];
    let out = explain("p -n shop", &cluster, &[]).stdout;
    assert!(
        out.contains(r"x\u{1b}[2J\nfake") && !out.contains('\u{1b}') && !out.contains("\nfake"),
        "{out}"
    );
}

#[test]
fn bad_input_names_its_cause() {
    let deployment = |namespace: &str, spec| {
        object(
            "apps/v1",
            "Deployment",
            &format!("{namespace}/d"),
            json!({"spec": {"template": {"spec": spec}}}),
        )
    };
    for (args, manifest, message) in [
        (
            "web -n shop",
            None,
            "there is no Pod web in namespace shop; try `deployment/web -n shop`",
        ),
        ("monthly", None, "try `pod/monthly -n reports`"),
        ("reports/monthly", None, "reports is a namespace, not a kind"),
        ("sts/db", None, "the snapshot has no statefulsets"),
        ("a/b/c", None, "neither a pod's name nor KIND/NAME"),
        ("monthly -n reports --node main-9", None, "there is no node main-9"),
        ("-f -", Some(claim("shop/data", json!({}))), "the manifests hold no pod"),
        ("-f -", Some(deployment("shop", json!({"tolerations": "all"}))), "<stdin>:1"),
        ("-f -", Some(deployment("new", json!({}))), "needs the labels of namespace new"),
    ] {
        let run = explain(args, &[], manifest.as_slice());
        assert!(
            run.code == 2 && run.stdout.is_empty() && run.stderr.contains(message),
            "{args}: {run:?}"
        );
    }
    assert_eq!(
        explain("-f - --namespace-labels env=dev", &[], &[deployment("new", json!({}))]).code,
        0
    );
}

#[test]
fn an_invalid_quantity_is_an_error_at_its_line() {
    for amount in ["64GB", "64GiB", "lots", "-1"] {
        for (field, start) in [
            ("containers[0].resources.requests", "containers:\n  - resources:\n     requests"),
            ("initContainers[0].resources.limits", "initContainers:\n  - resources:\n     limits"),
            ("resources.requests", "containers: []\n  resources:\n     requests"),
            ("overhead", "containers: []\n\n  overhead"),
        ] {
            let manifest =
                format!("apiVersion: v1\nkind: Pod\nspec:\n  {start}:\n      memory: {amount}\n");
            let args = ["explain", "--snapshot", EXAMPLE, "-f", "-"];
            run(usher().args(args).write_stdin(manifest))
                .stopped(2, &[&format!("<stdin>:7: spec.{field}.memory: the value is ")]);
        }
    }
}

#[test]
fn a_near_miss_of_a_placement_field_gets_a_warning_and_real_fields_none() {
    let spec = json!({"containers": [], "nodeselector": {"pool": "x"}, "hostname": "a", "schedulingGates": []});
    let run = explain("-f -", &[], &[pod("shop/x", spec)]);
    let warning = "spec.nodeselector: unknown field; did you mean `nodeSelector`?";
    assert_eq!(run.stderr, format!("warning: <stdin>:1: {warning}\n"));
}

#[test]
fn one_of_many_replicas_is_judged_and_a_node_may_be_too_small() {
    let spec = json!({"containers": [{"resources": {"requests": {"cpu": "600"}}}]});
    let rest = json!({"spec": {"replicas": 20, "template": {"spec": spec}}});
    let (_, report) = report(object("apps/v1", "Deployment", "shop/many", rest), &[]);
    let note = "only one of its 20 replicas was tried, so there may not be room for them all";
    assert_eq!(report["notes"][0], note);
    assert!(report["notes"][1].to_string().contains("Cluster Autoscaler"), "{report:#}");
    assert!(report["answer"].as_str().unwrap().contains("being too small for 600 CPU"), "{report}");
}

/// The policy `zonal`, which sends the pods of `shop` to a zone and lets them onto spot nodes.
fn zonal(zone: &str) -> Value {
    let toleration = json!({"key": "spot", "operator": "Exists"});
    let inject =
        json!({"nodeSelector": {"zone": zone, "pool": "main"}, "tolerations": [toleration]});
    policy("zonal", json!({"match": {"namespaces": ["shop"]}, "inject": inject}))
}

/// The pod `shop/p` as the webhook admitted it under `zonal("moon")`. Its author chose the pool.
fn admitted_pod() -> Value {
    let set = PolicySet::new(vec![compile(&zonal("moon")).unwrap().into()], &Settings::default());
    let authored = pod("shop/p", json!({"nodeSelector": {"pool": "main"}}));
    webhook(&set.unwrap(), &State::default(), authored).unwrap()
}

fn live_report(name: &str, more: &[Value]) -> Value {
    let run = explain(&format!("{name} -n shop -o json"), more, &[]);
    serde_json::from_str(&run.stdout).expect(&run.stderr)
}

#[test]
fn the_record_tells_ushers_rules_from_the_authors_whatever_became_of_the_policy() {
    let rules = json!({
        "own": ["nodeSelector pool=main"], "added": ["toleration spot=*", "nodeSelector zone=moon"], "removed": [],
    });
    for (today, bearing) in [(Some("moon"), "Applied"), (Some("mars"), "Missed"), (None, "Applied")]
    {
        let cluster = Vec::from_iter(today.map(zonal).into_iter().chain([admitted_pod()]));
        let report = live_report("p", &cluster);
        assert_eq!(report["rules"], rules);
        assert_eq!(named(&report["policies"], "zonal")["bearing"], bearing, "{today:?}");
        let reasons = named(&report["nodes"], "batch-1")["reasons"].as_array().unwrap();
        let is_from_policy = |rule| {
            let reason = reasons.iter().map(|r| r.as_str().unwrap()).find(|r| r.contains(rule));
            reason.unwrap().ends_with("(from policy zonal)")
        };
        assert_eq!(["pool=main", "zone=moon"].map(is_from_policy), [false, true], "{today:?}");
        assert!(!report["notes"].to_string().contains("would be refused"), "{report:#}");
    }
    let text = explain("p -n shop", &[admitted_pod()], &[]).stdout;
    for line in [
        "added by usher    nodeSelector zone=moon",
        "not from usher    nodeSelector pool=main",
        "replace the pod with a new one",
    ] {
        assert!(text.contains(line), "{line}: {text}");
    }
}

#[test]
fn a_pod_without_a_record_is_explained_by_the_policies_that_it_names() {
    let mut pod = admitted_pod();
    pod["metadata"]["annotations"] = json!({"placement.usher/policies": "zonal"});
    let report = live_report("p", &[zonal("moon"), pod]);
    assert_eq!(
        (report.get("rules"), &named(&report["policies"], "zonal")["bearing"]),
        (None, &json!("Applied"))
    );
    assert!(
        report["answer"].as_str().unwrap().ends_with("zone=moon (from policy zonal)."),
        "{report}"
    );
}

#[test]
fn a_daemon_sets_pod_that_is_kept_off_its_reserved_node_gets_the_restart() {
    let field =
        |operator| json!({"key": "metadata.name", "operator": operator, "values": ["batch-1"]});
    let terms = json!({"nodeSelectorTerms": [{"matchFields": [field("In"), field("NotIn")]}]});
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
    let mut held =
        pod("shop/agent-x", json!({"affinity": affinity, "tolerations": [{"operator": "Exists"}]}));
    held["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "controller": true}]);
    let run = explain("ds/agent -n shop", &[held], &[]);
    assert_eq!(run.code, 1);
    for part in [
        "made it for node batch-1",
        "by policy batch",
        "`kubectl rollout restart daemonset/agent -n shop`",
    ] {
        assert!(run.stdout.contains(part), "{part}: {run:?}");
    }
    assert!(!run.stdout.contains("would be refused"), "{run:?}");
}

#[test]
fn a_running_daemon_set_pod_is_traced_through_its_templates_record() {
    let set = PolicySet::new(vec![compile(&zonal("moon")).unwrap().into()], &Settings::default());
    let template = json!({"spec": {"template": {"spec": {"nodeSelector": {"pool": "main"}}}}});
    let authored = object("apps/v1", "DaemonSet", "shop/agent", template);
    let stored = webhook(&set.unwrap(), &State::default(), authored).unwrap();
    let owner =
        json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "controller": true});
    let mut running = object("v1", "Pod", "shop/p", stored["spec"]["template"].clone());
    running["metadata"]["ownerReferences"] = json!([owner]);
    running["spec"]["nodeName"] = "main-1".into();
    // A pod that lacks the inherited record is traced through the DaemonSet's.
    let mut bare = running.clone();
    bare["metadata"]["annotations"] = json!({});
    let rules = json!({
        "own": ["nodeSelector pool=main"], "added": ["toleration spot=*", "nodeSelector zone=moon"], "removed": [],
    });
    for cluster in [vec![running], vec![bare, stored]] {
        assert_eq!(live_report("p", &cluster)["rules"], rules, "{cluster:#?}");
    }
}

#[test]
fn max_skew_is_raised_no_further_than_a_pod_that_does_not_count_itself_needs() {
    let other = |name| {
        let rest = json!({"metadata": {"labels": {"app": "db"}}, "spec": {"nodeName": "main-1"}});
        object("v1", "Pod", name, rest)
    };
    let spread = |max_skew| {
        let constraint = json!({"topologyKey": "pool", "maxSkew": max_skew, "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": {"app": "db"}}, "nodeAffinityPolicy": "Ignore"});
        let spec =
            json!({"topologySpreadConstraints": [constraint], "nodeSelector": {"pool": "main"}});
        report(pod("shop/p", spec), &["shop/a", "shop/b"].map(other))
    };
    let advice = json!(["raise maxSkew to 2 on the topology spread over pool"]);
    assert!(changes(&spread(1).1).contains(&&advice), "{}", spread(1).1);
    assert_eq!(spread(2).0, 0);
}

#[test]
fn json_cannot_steer_the_terminal_and_keeps_its_values() {
    let nasty = "x\u{7f}\u{9b}2J\u{202e}\u{200f}é";
    let escaped = r"x\u007f\u009b2J\u202e\u200fé";
    let pods = ["shop/a", "shop/b"].map(|name| pod(name, json!({})));
    let node = [object("v1", "Node", nasty, json!({}))];
    let world = World::new().workload("Deployment", nasty, json!({}), &["a1"]);
    for (run, name) in [
        (explain("-f - -o json", &node, &pods[..1]), "/nodes/6/name"),
        (explain("-f - -o json", &node, &pods), "/items/1/nodes/6/name"),
        (
            run(usher()
                .args(["mutate", "-f", "-", "-o", "json"])
                .write_stdin(node[0].to_string().replace(nasty, escaped))),
            "/items/0/metadata/name",
        ),
        (world.plan(&[pin("b")], "json"), "/workloads/0/name"),
        (world.with(pin("b")).drift(&["-o", "json"]), "/workloads/0/name"),
    ] {
        let is_raw = run.stdout.contains(['\u{7f}', '\u{9b}', '\u{202e}', '\u{200f}']);
        assert!(run.stdout.contains(escaped) && !is_raw, "{run:?}");
        assert_eq!(parsed(&run).pointer(name).unwrap(), nasty);
    }
}

#[test]
fn a_second_deployment_named_usher_gets_a_warning() {
    let rest = json!({"metadata": {"labels": {"app.kubernetes.io/name": "usher"}},
        "spec": {"template": {"spec": {"containers": [{"args": ["serve"]}]}}}});
    let both = ["usher-system/usher", "zoo/usher"]
        .map(|name| object("apps/v1", "Deployment", name, rest.clone()));
    let run = explain("monthly -n reports", &both, &[]);
    assert!(run.stderr.ends_with("no settings are taken from zoo\n"), "{run:?}");
}

#[test]
fn a_missing_priority_class_and_a_suspended_job_are_named() {
    use crate::world::World;
    let class = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 1});
    for (name, code) in [("high", 0), ("hihg", 1)] {
        let world = World::new().with(class.clone()).workload(
            "Deployment",
            "web",
            json!({"priorityClassName": name}),
            &[],
        );
        let run = crate::installation::explain(&world);
        assert_eq!(
            (run.code, run.stdout.contains("PriorityClass hihg")),
            (code, code == 1),
            "{run:?}"
        );
    }
    let spec = json!({"suspend": true, "template": {"spec": {"containers": [{"name": "c"}]}}});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "train", "namespace": "shop"}, "spec": spec});
    let snapshot = World::new().with(job).list().to_string();
    let run = crate::support::run_in(
        &[("s.json", &snapshot)],
        "explain job/train -n shop --snapshot s.json",
    );
    assert!(run.stdout.contains("Job is suspended"), "{run:?}");
}
