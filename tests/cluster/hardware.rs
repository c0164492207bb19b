//! GPU and NVMe nodes as Cloudera sets them up: tainted, with no label to steer by.

use serde_json::{Value, json};

use crate::daemon_sets::rolled_out;
use crate::harness::{
    Api, ControlPlane, Usher, eventually, merged, node, path_of, pod, ready_policy, workload,
};
use crate::specs::{mentions, only_on, tolerated, tolerates_everything};

const WAREHOUSE: &str = "warehouse-1";

fn gpu_node(name: &str) -> Value {
    let gpus = json!({"nvidia.com/gpu": "8"});
    merged(
        node(name, &["rack=gpu"], &["nvidia.com/gpu=true:NoSchedule"]),
        json!({"status": {"capacity": gpus, "allocatable": gpus}}),
    )
}

fn asks_for_gpus(count: u32) -> Value {
    json!({"containers": [{"name": "main", "image": "trainer", "resources": {"limits": {"nvidia.com/gpu": count}}}]})
}

#[test]
fn tainted_hardware_is_kept_for_the_pods_that_need_it() {
    let plane = ControlPlane::start();
    let api = &plane.api;
    for node in [node("general-1", &[], &[]), node("general-2", &[], &[]), gpu_node("gpu")] {
        api.create(&node);
    }
    api.create(&node("nvme", &["rack=nvme"], &["ssd/nvme=true:NoSchedule"]));
    for namespace in ["ml", WAREHOUSE, "gpu-operator", "logging"] {
        api.create_namespace(namespace, &[]);
    }
    let usher = Usher::install(&plane, &[]);
    usher.apply(&[ready_policy("gpu"), ready_policy("nvme")].concat());

    insiders_reach_their_nodes(api);
    outsiders_do_not(api);
    system_plugins_run_everywhere(api);
    a_wildcard_daemon_set_keeps_to_unreserved_nodes(api);
}

fn insiders_reach_their_nodes(api: &Api) {
    api.create(&workload("Job", "ml", "train", asks_for_gpus(1)));
    assert_eq!(api.nodes_of("ml", "train", 1), ["gpu"]);
    api.create(&workload("StatefulSet", WAREHOUSE, "executor", only_on("nvme")));
    assert_eq!(api.nodes_of(WAREHOUSE, "executor", 1), ["nvme"]);
}

fn outsiders_do_not(api: &Api) {
    for node in ["gpu", "nvme"] {
        api.try_create(&pod("ml", node, only_on(node))).denied();
        // No policy names this label, so only the taint keeps the pod away.
        let rack = json!({"nodeSelector": {"rack": node}});
        let plain = api.create(&pod("ml", node, merged(rack, asks_for_gpus(0))));
        assert_eq!(tolerated(&plain), [""; 0]);
        mentions(&api.unschedulable("ml", node), &["untolerated taint"]);
    }
    for (namespace, node, taint) in [
        ("ml", "gpu", "nvidia.com/gpu"),
        ("ml", "nvme", "ssd/nvme"),
        (WAREHOUSE, "gpu", "nvidia.com/gpu"),
    ] {
        let toleration = json!({"key": taint, "operator": "Exists"});
        for spec in [json!({"tolerations": [toleration]}), json!({"nodeName": node})] {
            mentions(&api.try_create(&pod(namespace, "outsider", spec)).denied(), &[taint]);
        }
        let addition = json!([{"op": "add", "path": "/spec/tolerations/-", "value": toleration}]);
        mentions(
            &api.try_patch(&format!("/api/v1/namespaces/ml/pods/{node}"), &addition).denied(),
            &[taint],
        );
    }
    api.try_create(&pod("ml", "wildcard", tolerates_everything())).denied();

    // The pod that `kubectl debug node` makes.
    let debugger =
        |node| pod("ml", "debugger", merged(tolerates_everything(), json!({"nodeName": node})));
    api.try_create(&debugger("gpu")).denied();
    api.create(&debugger("general-1"));
}

fn system_plugins_run_everywhere(api: &Api) {
    for (namespace, name) in [("gpu-operator", "device-plugin"), ("kube-system", "network-plugin")]
    {
        let plugin = api.create(&workload("DaemonSet", namespace, name, tolerates_everything()));
        assert_eq!(rolled_out(api, &plugin), ["general-1", "general-2", "gpu", "nvme"]);
    }
}

fn a_wildcard_daemon_set_keeps_to_unreserved_nodes(api: &Api) {
    let agent = api.create(&workload("DaemonSet", "logging", "agent", tolerates_everything()));
    let upgrade = |image: &str| {
        api.patch(&path_of(&agent), &json!([{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image}]));
        assert_eq!(rolled_out(api, &agent), ["general-1", "general-2"]);
        eventually("only new pods are left", || {
            let pods = api.pods("logging", "agent");
            pods.iter().all(|pod| pod["spec"]["containers"][0]["image"] == image)
        });
    };
    assert_eq!(rolled_out(api, &agent), ["general-1", "general-2"]);
    upgrade("agent:2");

    // The template cannot name a node that came later, so that one's pod is held off it.
    api.create(&gpu_node("gpu-later"));
    eventually("the pod for the new node stays Pending", || {
        api.pods("logging", "agent").iter().any(|pod| {
            pod["spec"]["affinity"].to_string().contains(r#""NotIn","values":["gpu-later"]"#)
                && pod["status"]["conditions"][0]["reason"] == "Unschedulable"
        })
    });
    eventually("usher's watch has the new node", || {
        let template =
            api.dry_run(&workload("DaemonSet", "logging", "probe", tolerates_everything())).ok();
        template["spec"]["template"]["spec"].to_string().contains("gpu-later")
    });
    upgrade("agent:3");
}
