//! `explain`, `plan` and `drift` judge the pod that admission would really make.

use serde_json::{Value, json};

use crate::harness::{
    Api, ControlPlane, Mutator, Run, USHER, Usher, cluster_policy, eventually, items, merged, node,
    path_of, pod, text, workload,
};
use crate::plan::{pin, replicas, usher_json};

/// Adds a sidecar, as a service mesh does, if the pod's annotation asks this side for it.
fn inject(pod: &mut Value, side: &str) {
    let is_wanted = pod["metadata"]["annotations"][side] == "inject";
    let containers = pod["spec"]["containers"].as_array_mut().unwrap();
    if is_wanted && containers.iter().all(|container| container["name"] != side) {
        containers.push(json!({"name": side, "image": format!("mesh.example/{side}:1")}));
    }
}

fn explain(plane: &ControlPlane, namespace: &str, target: &str) -> (Value, i32, String) {
    usher_json(plane, &["explain", target, "-n", namespace])
}

fn uids(api: &Api) -> Vec<Value> {
    let pods = api.list("/api/v1/namespaces/shop/pods").into_iter();
    let pods = pods.filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
    pods.map(|mut pod| pod["metadata"]["uid"].take()).collect()
}

#[test]
fn drift_converges_beside_an_injector_on_each_side_of_usher() {
    let plane = ControlPlane::start();
    let api = &plane.api;
    let usher = Usher::install(&plane, &[]);
    api.create(&node("a", &["pool=a"], &[]));
    for pool in ["b", "c"] {
        let mark = format!("pool={pool}");
        api.create(&node(pool, &[&mark], &[&format!("{mark}:NoSchedule")]));
    }
    api.create_namespace("shop", &[]);
    let _mutators = [
        Mutator::start(&plane, "a-mutator", "shop", |pod| inject(pod, "before")),
        Mutator::start(&plane, "z-mutator", "shop", |pod| inject(pod, "after")),
    ];
    let asking = |sides: &[&str]| json!({"metadata": {"annotations": Value::from_iter(sides.iter().map(|&side| (side, "inject")))}});
    eventually("both injectors are called", || {
        let probe = merged(pod("shop", "probe", json!({})), asking(&["before", "after"]));
        items(&api.dry_run(&probe).body["spec"]["containers"]).count() == 3
    });
    // Each with the injectors that it asks for, and the pool on which the policies below want it.
    let workloads: [(&str, &str, &[&str], &str); 6] = [
        ("Deployment", "plain", &[], "b"),
        ("Deployment", "early", &["before"], "a"),
        ("Deployment", "late", &["after"], "a"),
        ("StatefulSet", "both", &["before", "after"], "a"),
        ("Deployment", "mesh-early", &["before"], "c"),
        ("StatefulSet", "mesh-late", &["after"], "c"),
    ];
    for (kind, name, sides, _) in workloads {
        let object = replicas(workload(kind, "shop", name, json!({})), 2);
        api.create(&merged(object, json!({"spec": {"template": asking(sides)}})));
    }
    for (kind, name, ..) in workloads {
        plane.kubectl(&["-n", "shop", "rollout", "status", &format!("{kind}/{name}")]).ok();
    }

    // The first matches only templates, and the second only what the injectors make of them.
    let listed =
        pin("listed", json!({"namespaces": ["shop"], "allImages": ["registry.example/*"]}), "b");
    let meshed =
        pin("meshed", json!({"workloadNames": ["mesh-*"], "images": ["mesh.example/*"]}), "c");
    usher.apply([&merged(listed, json!({"spec": {"onConflict": "Skip"}})), &meshed]);
    let script = || {
        String::from_utf8(plane.command(USHER, &["drift", "-o", "script"]).feed("").stdout).unwrap()
    };
    let first = script();
    assert_eq!(first.matches("rollout restart").count(), 3, "{first}");
    plane.command("sh", &[]).ok_with(&first);
    for (_, name, _, pool) in workloads {
        assert_eq!(api.nodes_of("shop", name, 2), [pool; 2], "{name}");
    }
    let (left, code, warnings) = usher_json(&plane, &["drift"]);
    assert_eq!((code, &left["workloads"]), (0, &json!([])));
    assert!(warnings.contains("a webhook adds the image mesh.example/after:1"), "{warnings}");
    let (before, second) = (uids(api), script());
    plane.command("sh", &[]).ok_with(&second);
    assert_eq!((second.as_str(), uids(api)), ("", before));

    for (kind, name, sides, _) in workloads {
        let of_workload = explain(&plane, "shop", &format!("{kind}/{name}")).0;
        let of_pod =
            explain(&plane, "shop", text(&api.pods("shop", name)[0]["metadata"]["name"])).0;
        for key in ["policies", "nodes"] {
            assert_eq!(of_workload[key], of_pod[key], "{name}");
        }
        let is_named = |side: &&str| {
            of_pod["policies"].to_string().contains(&format!("mesh.example/{side}:1"))
        };
        assert!(sides.iter().all(is_named), "{of_pod:#}");
    }
}

#[test]
fn a_namespaces_annotations_and_limit_range_do_what_the_api_server_does() {
    let plugins = "--enable-admission-plugins=PodNodeSelector,PodTolerationRestriction";
    let plane = ControlPlane::builder().api_only().api_server_flag(plugins).start();
    let api = &plane.api;
    api.create(&node("a", &["pool=a"], &["pool=a:NoSchedule"]));
    let automatic = ["not-ready", "unreachable"]
        .map(|key| json!({"key": format!("node.kubernetes.io/{key}"), "operator": "Exists"}));
    let allowing = |own: Value| json!([automatic[0], automatic[1], own]).to_string();
    let pool = json!({"key": "pool", "operator": "Equal", "value": "a"});
    let annotations = [
        ("node-selector", " pool = a,zone=".to_owned()),
        ("node-selector", "pool in (a)".to_owned()),
        ("defaultTolerations", r#"[{"KEY": "pool", "operator": "Exists"}]"#.to_owned()),
        (
            "defaultTolerations",
            r#"[{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 900}]"#
                .to_owned(),
        ),
        ("defaultTolerations", "- key: pool".to_owned()),
        ("tolerationsWhitelist", allowing(pool.clone())),
        ("tolerationsWhitelist", allowing(json!({"operator": "Exists", "effect": "NoSchedule"}))),
        ("limits", String::new()),
    ];
    let sized = |resources: Value| json!({"containers": [{"name": "main", "image": "app", "resources": resources}]});
    let specs = [
        json!({}),
        json!({"nodeSelector": {"pool": "b"}}),
        json!({"tolerations": [pool]}),
        json!({"tolerations": [{"key": "pool", "value": "a", "effect": "NoSchedule"}]}),
        sized(json!({"requests": {"cpu": "1"}})),
        sized(json!({"requests": {"cpu": "3"}})),
        sized(json!({"limits": {"cpu": "3"}})),
        sized(json!({"limits": {"cpu": "5"}})),
        sized(json!({"requests": {"cpu": "10m"}})),
    ];
    let mut refused = 0;
    for (at, (key, value)) in annotations.iter().enumerate() {
        let name = format!("team-{at}");
        api.create_namespace(&name, &[]);
        let annotated = json!({"metadata": {"annotations": {format!("scheduler.alpha.kubernetes.io/{key}"): value}}});
        api.patch(&format!("/api/v1/namespaces/{name}"), &annotated);
        if *key == "limits" {
            let limits = json!([{"type": "Container", "min": {"cpu": "100m"}, "default": {"cpu": "2"}, "max": {"cpu": "4"}}]);
            api.create(&json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "sizes", "namespace": name}, "spec": {"limits": limits}}));
        }
        for spec in &specs {
            let manifest = pod(&name, "probe", spec.clone());
            let output = plane
                .command(USHER, &["explain", "-f", "-", "-o", "json"])
                .feed(&manifest.to_string());
            let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
            // The plugins read namespaces from a cache.
            refused += eventually(
                &format!("the API server agrees on {key}={value} and {spec}: {answer}"),
                || {
                    let reply = api.dry_run(&manifest);
                    if !reply.is_ok() {
                        return if answer["outcome"] == "Refused" {
                            Ok(1)
                        } else {
                            Err(reply.body)
                        };
                    }
                    let stored: usher::placement::Placement =
                        serde_json::from_value(reply.body["spec"].clone()).unwrap();
                    let mut rules = usher::placement::only_in(&stored, &Default::default());
                    // The plugin adds this one everywhere, and usher only where an annotation shows the plugin.
                    rules.retain(|rule| {
                        key.contains("olerations") || !rule.contains("memory-pressure")
                    });
                    if answer["rules"]["own"] == json!(rules) && answer["outcome"] != "Refused" {
                        Ok(0)
                    } else {
                        Err(json!(rules))
                    }
                },
            );
        }
    }
    assert!(refused > 20 && refused < annotations.len() * specs.len() - 20, "{refused}");
}

#[test]
fn a_tenant_learns_why_a_workload_has_no_pods() {
    let plane = ControlPlane::start();
    let api = &plane.api;
    let usher = Usher::install(&plane, &[]);
    api.create(&node("a", &["pool=a"], &[]));
    api.create_namespace("shop", &[]);
    api.create_namespace("strict", &["pod-security.kubernetes.io/enforce=restricted"]);
    api.create_namespace("full", &[]);
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "few", "namespace": "full"}, "spec": {"hard": {"pods": "1"}}});
    api.create(&quota);
    eventually("the quota is counted", || api.get(&path_of(&quota))["status"]["used"].is_object());
    let inject = json!({"nodeSelector": {"pool": "a"}});
    usher.apply([&cluster_policy(
        "home",
        json!({"match": {"namespaces": ["shop"]}, "inject": inject}),
    )]);
    let elsewhere = json!({"nodeSelector": {"pool": "b"}});
    let cases = [
        (
            workload("Deployment", "shop", "web", elsewhere.clone()),
            "policy home needs a node with pool=a",
        ),
        (workload("StatefulSet", "shop", "db", elsewhere), "policy home needs a node with pool=a"),
        (workload("DaemonSet", "strict", "agent", json!({})), "violates PodSecurity"),
        (workload("Job", "strict", "task", json!({})), "violates PodSecurity"),
        (replicas(workload("StatefulSet", "full", "pair", json!({})), 2), "exceeded quota: few"),
    ];
    cases.iter().for_each(|(object, _)| drop(api.create(object)));
    for (object, cause) in &cases {
        let [name, namespace] = ["name", "namespace"].map(|key| text(&object["metadata"][key]));
        let target = format!("{}/{name}", text(&object["kind"]));
        let kubeconfig = plane.kubeconfig_for("tenant", &plane.namespace_admin(namespace));
        let (code, warnings) =
            eventually(&format!("explain quotes why {target} has no pod"), || {
                let (answer, code, warnings) = usher_json(
                    &plane,
                    &["explain", &target, "-n", namespace, "--kubeconfig", &kubeconfig],
                );
                if text(&answer["answer"]).contains(cause) {
                    Ok((code, warnings))
                } else {
                    Err(answer)
                }
            });
        assert_eq!((code, warnings.lines().count()), (1, 1), "{warnings}");
        assert_eq!(explain(&plane, namespace, &target).0["outcome"], "Refused");
    }

    // The event outlives its cause.
    api.delete(&path_of(&quota));
    api.patch(&path_of(&cases[4].0), &json!({"metadata": {"annotations": {"try": "again"}}}));
    api.nodes_of("full", "pair", 2);
    assert_eq!(explain(&plane, "full", "sts/pair").1, 0);

    api.create(&pod("shop", "placed", json!({})));
    let kubeconfig = plane.kubeconfig_for("tenant", &plane.namespace_admin("shop"));
    let answer =
        usher_json(&plane, &["explain", "placed", "-n", "shop", "--kubeconfig", &kubeconfig]).0;
    assert_eq!(
        answer["policies"][0]["reason"],
        "it changed the pod, but you may not list it to see how"
    );
}

#[test]
fn preemption_and_a_stuck_rollout_go_as_explain_says() {
    let plane = ControlPlane::start();
    let api = &plane.api;
    api.create_namespace("shop", &[]);
    let sized = |cpu: &str| json!({"containers": [{"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}]});
    for (name, value) in [("high", 100), ("top", 200)] {
        api.create(&json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value}));
    }
    for (name, class) in [("n1", json!("top")), ("n2", Value::Null)] {
        api.create(&node(name, &[], &[]));
        api.create(&pod(
            "shop",
            name,
            merged(sized("60"), json!({"nodeName": name, "priorityClassName": class})),
        ));
    }
    let urgent = pod("shop", "urgent", merged(sized("10"), json!({"priorityClassName": "high"})));
    let output =
        plane.command(USHER, &["explain", "-f", "-", "-o", "json"]).ok_with(&urgent.to_string());
    let answer: Value = serde_json::from_str(&output).unwrap();
    assert_eq!(
        (&answer["outcome"], &answer["preemptionNodes"]),
        (&json!("Preempts"), &json!(["n2"]))
    );
    api.create(&urgent);
    assert_eq!(api.nodes_of("shop", "urgent", 1), ["n2"]);

    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}});
    let apart = json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let web = api.create(&replicas(workload("Deployment", "shop", "web", apart), 2));
    api.nodes_of("shop", "web", 2);
    plane.kubectl(&["-n", "shop", "rollout", "restart", "deployment/web"]).ok();
    eventually("the rollout has made its extra pod", || api.pods("shop", "web").len() == 3);
    let (answer, code, _) = explain(&plane, "shop", "deploy/web");
    assert!(code == 1 && answer["notes"].to_string().contains("old revision"), "{answer:#}");
    let changes = &answer["remedies"][0]["changes"];
    assert!(
        text(&changes[0]).contains("maxUnavailable to 1")
            && text(&changes[1]).contains("matchLabelKeys"),
        "{changes}"
    );
    api.patch(
        &path_of(&web),
        &json!({"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}}),
    );
    plane.kubectl(&["-n", "shop", "rollout", "status", "deployment/web", "--timeout=100s"]).ok();
}
