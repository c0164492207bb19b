//! The ready policies that set classes and annotations, or remove a pod's own rules, work together.

use serde_json::json;

use crate::harness::{ControlPlane, Run, Usher, merged, pod, ready_policy, yaml};
use crate::specs::tolerated;

#[test]
fn one_pod_gets_what_each_of_seven_policies_gives() {
    let plane = ControlPlane::builder().api_only().start();
    let api = &plane.api;
    api.create_namespace("trial", &["environment=staging"]);
    plane.kubectl(&["create", "priorityclass", "low-priority", "--value=-5"]).ok();
    plane.kubectl(&["create", "priorityclass", "urgent", "--value=1000"]).ok();
    api.create(&yaml(
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: gvisor}, handler: runsc,
          overhead: {podFixed: {memory: 64Mi}}, scheduling: {nodeSelector: {runtime: gvisor}}}",
    ));
    let usher = Usher::install(&plane, &[]);
    let names = "default-pool large-pods low-priority node-group-to-karpenter protect-jobs \
                 safe-to-evict sandbox";
    usher.apply(&Vec::from_iter(names.split(' ').flat_map(ready_policy)));

    let spec = yaml(
        "{priorityClassName: urgent, nodeSelector: {eks.amazonaws.com/nodegroup: workers},
          volumes: [{name: scratch, emptyDir: {}}],
          containers: [{name: main, image: app, resources: {requests: {memory: 32Gi}}}]}",
    );
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "1", "controller": true});
    let owned = merged(pod("trial", "j", spec), json!({"metadata": {"ownerReferences": [job]}}));
    let placed = api.create(&owned);

    let (spec, annotations) = (&placed["spec"], &placed["metadata"]["annotations"]);
    let selector = json!({"karpenter.sh/nodepool": "workers", "pool": "general", "runtime": "gvisor", "size": "large"});
    assert_eq!(spec["nodeSelector"], selector);
    assert_eq!(tolerated(&placed), ["size"]);
    assert_eq!(json!([spec["priorityClassName"], spec["priority"]]), json!(["low-priority", -5]));
    assert_eq!(spec["runtimeClassName"], "gvisor");
    assert_eq!(spec["overhead"], json!({"memory": "64Mi"}));
    assert_eq!(annotations["karpenter.sh/do-not-disrupt"], "true");
    assert_eq!(annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"], "true");
}
