//! The script of `usher drift`, run against real controllers while their pods are watched.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::harness::{
    Api, ControlPlane, Run, USHER, Usher, cluster_policy, eventually, items, merged, node, path_of,
    pod, text, workload,
};
use crate::plan::{replicas, usher_json};

const PODS: &str = "/api/v1/namespaces/shop/pods";

/// Creates a budget for the pods of these apps, and waits until it has counted `healthy` of them.
fn budget(api: &Api, apps: &[&str], min_available: usize, healthy: usize) {
    let selector = json!({"matchExpressions": [{"key": "app", "operator": "In", "values": apps}]});
    let budget = api.create(&json!({
        "apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
        "metadata": {"name": apps[0], "namespace": "shop"},
        "spec": {"minAvailable": min_available, "selector": selector},
    }));
    eventually("the budget has a status", || {
        api.get(&path_of(&budget))["status"]["currentHealthy"] == healthy
    });
}

/// The app of each pod that is ready, by the pod's uid.
#[derive(Clone, Default)]
struct ReadyPods(BTreeMap<String, String>);

impl ReadyPods {
    fn update(&mut self, pod: &Value, is_deleted: bool) {
        let (metadata, conditions) = (&pod["metadata"], &pod["status"]["conditions"]);
        let is_ready = items(conditions).any(|c| c["type"] == "Ready" && c["status"] == "True");
        let uid = text(&metadata["uid"]).to_owned();
        if is_ready && !is_deleted && metadata["deletionTimestamp"].is_null() {
            self.0.insert(uid, text(&metadata["labels"]["app"]).to_owned());
        } else {
            self.0.remove(&uid);
        }
    }

    fn count(&self, apps: &[&str]) -> usize {
        self.0.values().filter(|app| apps.contains(&app.as_str())).count()
    }
}

/// Runs `act`, and gives the ready pods after each change that the API server saw meanwhile.
fn history(api: &Api, act: impl FnOnce()) -> Vec<ReadyPods> {
    let (list, mut ready) = (api.get(PODS), ReadyPods::default());
    items(&list["items"]).for_each(|pod| ready.update(pod, false));
    let since = text(&list["metadata"]["resourceVersion"]);
    act();
    api.create(&pod("shop", "last", json!({"schedulingGates": [{"name": "never"}]})));
    let mut history = vec![ready.clone()];
    for event in api.watch(&format!("{PODS}?watch=true&resourceVersion={since}")) {
        if event["object"]["metadata"]["name"] == "last" {
            return history;
        }
        ready.update(&event["object"], event["type"] == "DELETED");
        history.push(ready.clone());
    }
    panic!("the watch ended early");
}

#[test]
fn drifts_script_moves_what_is_safe_and_touches_nothing_else() {
    let plane = ControlPlane::start();
    let api = &plane.api;
    let usher = Usher::install(&plane, &[]);
    api.create(&node("b1", &["pool=b"], &[]));
    api.create_namespace("shop", &[]);
    let made = |kind, name, count, spec| {
        let object = replicas(workload(kind, "shop", name, json!({})), count);
        (merged(object, json!({"spec": spec})), count)
    };
    let owner = api.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "db", "namespace": "shop"}}));
    let owners = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "db", "uid": owner["metadata"]["uid"], "controller": true}]);
    let operated = merged(
        pod("shop", "operated", json!({})),
        json!({"metadata": {"ownerReferences": owners}}),
    );
    let objects = [
        made("Deployment", "single", 1, json!({})),
        made("Deployment", "web", 4, json!({})),
        made("StatefulSet", "left", 2, json!({})),
        made("StatefulSet", "right", 2, json!({})),
        (
            workload(
                "DaemonSet",
                "shop",
                "agent",
                json!({"tolerations": [{"operator": "Exists"}]}),
            ),
            1,
        ),
        made("Deployment", "tight", 8, json!({})),
        made("Deployment", "recreated", 2, json!({"strategy": {"type": "Recreate"}})),
        made(
            "Deployment",
            "hasty",
            2,
            json!({"strategy": {"rollingUpdate": {"maxUnavailable": "100%"}}}),
        ),
        made("StatefulSet", "manual", 2, json!({"updateStrategy": {"type": "OnDelete"}})),
        made("StatefulSet", "alone", 1, json!({})),
        (workload("Job", "shop", "batch", json!({})), 1),
        (operated, 1),
        (pod("shop", "bare", json!({})), 1),
    ];
    for (object, _) in objects.iter().filter(|(object, _)| object["kind"] != "Job") {
        api.create(object);
    }
    // The stand-in kubelet completes a Job's pod at once, unless the Job is not its first owner.
    let job = api.create(&merged(
        objects[10].0.clone(),
        json!({"spec": {"managedBy": "example.com/tests"}}),
    ));
    let owners = json!([
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "db", "uid": owner["metadata"]["uid"]},
        {"apiVersion": "batch/v1", "kind": "Job", "name": "batch", "uid": job["metadata"]["uid"], "controller": true},
    ]);
    api.create(&merged(
        pod("shop", "batch", json!({})),
        json!({"metadata": {"ownerReferences": owners}}),
    ));
    for (object, count) in &objects {
        api.nodes_of("shop", text(&object["metadata"]["name"]), *count);
    }
    for name in ["a1", "a2"] {
        api.create(&node(name, &["pool=a"], &[]));
    }
    api.nodes_of("shop", "agent", 3);
    budget(api, &["web"], 3, 4);
    budget(api, &["left", "right"], 3, 4);
    budget(api, &["tight"], 7, 8);
    for object in ["daemonset/agent", "statefulset/left", "statefulset/right"] {
        plane.kubectl(&["-n", "shop", "rollout", "status", object]).ok();
    }
    assert_eq!(usher_json(&plane, &["drift"]).1, 0);

    plane.kubectl(&["taint", "node", "b1", "pool=b:NoSchedule"]).ok();
    let reserve = json!({"label": "pool=b", "taint": "pool=b:NoSchedule"});
    usher.apply([&cluster_policy(
        "keep",
        json!({"match": {"namespaces": ["vip"]}, "reserve": reserve}),
    )]);
    let script =
        String::from_utf8(plane.command(USHER, &["drift", "-o", "script"]).feed("").stdout)
            .unwrap();

    let history = history(api, || {
        // The script must not depend on the kubeconfig of the shell that runs it.
        let other = plane.kubeconfig_for("nobody", &api.with_token("wrong"));
        plane.command("sh", &[]).env("KUBECONFIG", other).ok_with(&script);
    });
    let fewest = |apps: &[&str]| history.iter().map(|ready| ready.count(apps)).min().unwrap();
    assert_eq!([fewest(&["single"]), fewest(&["left", "right"])], [1, 3]);
    // Its extra pod may be ready before the first old one stops.
    assert!(fewest(&["web"]) >= 3);
    assert!(fewest(&["agent"]) >= 1);

    let held_back = ["alone", "bare", "batch", "db", "hasty", "manual", "recreated", "tight"];
    eventually("only the workloads that were held back still drift", || {
        let left = usher_json(&plane, &["drift"]).0["workloads"].take();
        let is_held = |one: &Value| one["commands"] == json!([]);
        let names = items(&left).filter(|one| is_held(one)).map(|one| &one["name"]);
        if names.eq(held_back) && items(&left).all(is_held) { Ok(()) } else { Err(left) }
    });
    let (first, last) = (&history[0], history.last().unwrap());
    for (uid, app) in
        first.0.iter().filter(|(_, app)| held_back.contains(&app.as_str()) || *app == "operated")
    {
        assert!(last.0.contains_key(uid), "a pod of {app} was stopped by:\n{script}");
    }
}
