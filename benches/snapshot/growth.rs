//! Clusters in which a careless scheduler model does work for every pair of workloads, or for every
//! workload on every node. Ten times the size should take about ten times as long.

use serde_json::{Value, json};

use crate::objects::{object, owner};
use crate::support::harness::{cluster_policy, merged, node, pod, workload};

const HOST: &str = "kubernetes.io/hostname";

/// One way for a cluster to grow.
#[derive(Clone, Copy, Debug)]
pub enum Case {
    /// Each workload's pods keep away from each other, all in one namespace.
    OwnAntiAffinity,
    /// All workloads keep away from one label that all their pods have.
    SharedAntiAffinity,
    /// Each workload has a node affinity that no other has.
    DistinctNodeAffinity,
    /// Each workload needs to be near the one that follows it.
    AffinityChain,
    /// One workload, whose many replicas are spread over the nodes.
    SpreadReplicas,
}

/// What usher is given.
pub struct Files {
    pub snapshot: Value,
    /// The policies for `plan -p`.
    pub input: Value,
}

impl Case {
    /// Each case, with the smaller of its two numbers of workloads or replicas.
    pub const ALL: [(Self, usize); 5] = [
        (Self::OwnAntiAffinity, 1000),
        (Self::SharedAntiAffinity, 500),
        (Self::DistinctNodeAffinity, 500),
        (Self::AffinityChain, 500),
        (Self::SpreadReplicas, 1000),
    ];

    pub fn files(self, size: usize) -> Files {
        let nodes = match self {
            Self::OwnAntiAffinity | Self::AffinityChain | Self::SpreadReplicas => size / 10,
            Self::DistinctNodeAffinity => size,
            Self::SharedAntiAffinity => size * 2,
        };
        let mut objects = vec![object("v1", "Namespace", None, "shop")];
        objects.extend((0..nodes).map(|number| {
            let pool = ["pool=old", "pool=new"][number % 2];
            node(&format!("node-{number}"), &[pool, "region=one"], &[])
        }));
        let (workloads, replicas) =
            if matches!(self, Self::SpreadReplicas) { (1, size) } else { (size, 1) };
        for number in 0..workloads {
            let (name, spec) = (format!("app-{number}"), self.spec(number, size));
            let shared = json!({"metadata": {"labels": {"all": "yes"}}});
            let set = workload("StatefulSet", "shop", &name, spec.clone());
            let set = merged(set, json!({"spec": {"template": shared}}));
            for replica in 0..replicas {
                let own = json!({
                    "metadata": {"name": format!("{name}-{replica}"), "ownerReferences": owner(&set)},
                    "spec": {"nodeName": format!("node-{}", (number + replica) * 2 % nodes)},
                });
                objects.push(merged(merged(pod("shop", &name, spec.clone()), shared.clone()), own));
            }
            objects.push(set);
        }
        let pin =
            json!({"match": {"namespaces": ["shop"]}, "inject": {"nodeSelector": {"pool": "new"}}});
        let input = vec![cluster_policy("pin", pin)];
        let list = |items| json!({"apiVersion": "v1", "items": items, "kind": "List"});
        Files { snapshot: list(objects), input: list(input) }
    }

    fn spec(self, number: usize, size: usize) -> Value {
        let affinity = |kind: &str, rule: Value| json!({"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": rule}}});
        let term = |key: &str, labels: Value| json!([{"topologyKey": key, "labelSelector": {"matchLabels": labels}}]);
        let app = |number: usize| json!({"all": "yes", "app": format!("app-{number}")});
        match self {
            Self::OwnAntiAffinity => affinity("podAntiAffinity", term(HOST, app(number))),
            Self::SharedAntiAffinity => {
                affinity("podAntiAffinity", term(HOST, json!({"all": "yes"})))
            }
            Self::AffinityChain => {
                affinity("podAffinity", term("region", app((number + 1).min(size - 1))))
            }
            Self::DistinctNodeAffinity => {
                let other =
                    json!({"key": HOST, "operator": "NotIn", "values": [format!("node-{number}")]});
                affinity(
                    "nodeAffinity",
                    json!({"nodeSelectorTerms": [{"matchExpressions": [other]}]}),
                )
            }
            Self::SpreadReplicas => {
                let rule = json!({"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"});
                json!({"topologySpreadConstraints": [merged(term(HOST, app(number))[0].take(), rule)]})
            }
        }
    }
}
