//! A seeded cluster of any size, with 30 pods to a node.
//!
//! Three fifths of the nodes are `general`, a fifth `spot`, and the rest are tenants' pools of ten,
//! which an installed policy pins them to. One tenant's workload in twenty started before that.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::objects::{self, hex, object, owner, push};
use crate::support::harness::{cluster_policy, merged};

pub const PODS_PER_NODE: usize = 30;
/// A Deployment that every size has.
pub const SUBJECT: [&str; 2] = ["team-0", "deployment/service-2"];

const DAEMON_SETS: [&str; 3] = ["logs", "metrics", "network"];
const POOL_SIZE: usize = 10;

/// What `plan` is asked about. It changes nearly every workload, and moves a third of them.
pub fn proposal() -> Vec<Value> {
    let spread = json!({"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"});
    vec![
        cluster_policy(
            "batch-on-spot",
            json!({
                "match": {"namespaces": ["team-*"], "podSelector": {"matchLabels": {"tier": "batch"}}},
                "inject": pinned("spot"), "reserve": {"label": "pool=spot", "taint": "pool=spot:NoSchedule"},
            }),
        ),
        cluster_policy(
            "spread",
            json!({
                "match": {"workloadKinds": ["Deployment"]}, "inject": {"topologySpreadConstraints": [spread]},
            }),
        ),
    ]
}

/// 200 NodePools: for the general nodes, for the spot nodes, and one for each of 180 tenants.
pub fn node_pools() -> Vec<Value> {
    let pool = |number: usize| {
        let (name, label) = match number {
            0..10 => (format!("general-{number}"), "general".to_owned()),
            10..20 => (format!("spot-{number}"), "spot".to_owned()),
            _ => (format!("tenant-{}", number - 20), format!("tenant-{}", number - 20)),
        };
        let taint =
            (number >= 10).then(|| json!({"key": "pool", "value": label, "effect": "NoSchedule"}));
        let requirements = json!([
            {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]},
            {"key": "topology.kubernetes.io/zone", "operator": "In", "values": [zone(0), zone(1), zone(2)]},
            {"key": "karpenter.k8s.aws/instance-category", "operator": "In", "values": ["c", "m", "r"]},
            {"key": "karpenter.k8s.aws/instance-generation", "operator": "Gt", "values": ["4"]},
        ]);
        let class =
            json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
        let spec = json!({"nodeClassRef": class, "requirements": requirements, "taints": Vec::from_iter(taint)});
        let template = json!({"metadata": {"labels": {"pool": label}}, "spec": spec});
        let spec = json!({"spec": {"limits": {"cpu": "10000"}, "template": template}});
        merged(object("karpenter.sh/v1", "NodePool", None, &name), spec)
    };
    (0..200).map(pool).collect()
}

fn pinned(pool: &str) -> Value {
    let toleration =
        json!({"key": "pool", "operator": "Equal", "value": pool, "effect": "NoSchedule"});
    json!({"nodeSelector": {"pool": pool}, "tolerations": [toleration]})
}

fn node_name(number: usize) -> String {
    format!("ip-10-0-{}-{}.eu-west-1.compute.internal", number / 250, number % 250)
}

fn zone(node: usize) -> &'static str {
    ["eu-west-1a", "eu-west-1b", "eu-west-1c"][node % 3]
}

pub struct Cluster {
    pub nodes: usize,
}

impl Cluster {
    /// Kind by kind, as `kubectl get` prints them.
    pub fn each_object(&self, visit: &mut dyn FnMut(Value)) {
        let spaces = (0..self.tenants()).map(|n| format!("tenant-{n}"));
        let spaces = spaces.chain((0..self.teams()).map(|n| format!("team-{n}")));
        spaces
            .chain(["monitoring".into()])
            .for_each(|name| visit(object("v1", "Namespace", None, &name)));
        for number in 0..self.nodes {
            let pool = match number.checked_sub(self.general()) {
                None => "general".to_owned(),
                Some(n) if n < self.tenants() * POOL_SIZE => format!("tenant-{}", n / POOL_SIZE),
                Some(_) => "spot".to_owned(),
            };
            visit(objects::node(
                number,
                &node_name(number),
                zone(number),
                &pool,
                pool != "general",
            ));
        }
        let mut rest = Vec::new();
        let mut made = 0;
        let mut sort = |object: Value| match object["kind"] == "Pod" {
            true => visit(object),
            // Text is a tenth the size of a Value.
            false => rest.push((object["kind"].to_string(), object.to_string())),
        };
        for (seed, name) in DAEMON_SETS.iter().enumerate() {
            self.daemon_set(seed * 10 + 4, name, &mut made, &mut sort);
        }
        for seed in 0.. {
            if made == self.nodes * PODS_PER_NODE {
                break;
            }
            self.workload(seed, &mut made, &mut sort);
        }
        rest.sort_by(|a, b| a.0.cmp(&b.0));
        rest.iter().filter_map(|(_, text)| serde_json::from_str(text).ok()).for_each(&mut *visit);
        let spec =
            json!({"match": {"namespaces": ["tenant-*"]}, "inject": pinned("$(namespace.name)")});
        visit(cluster_policy("tenants", spec));
    }

    fn general(&self) -> usize {
        self.nodes * 3 / 5
    }

    fn tenants(&self) -> usize {
        (self.nodes / 5 / POOL_SIZE).max(1)
    }

    fn teams(&self) -> usize {
        self.tenants() * 4
    }

    fn daemon_set(&self, seed: usize, name: &str, made: &mut usize, visit: &mut dyn FnMut(Value)) {
        let everywhere = json!({"spec": {"tolerations": [{"operator": "Exists"}]}});
        let template = merged(objects::template(seed, name), everywhere);
        let set = controller("DaemonSet", "monitoring", name, &template, None);
        for node in (0..self.nodes).map(node_name) {
            let pin = json!({"key": "metadata.name", "operator": "In", "values": [node]});
            let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchFields": [pin]}]}});
            let pod =
                objects::pod(*made, &format!("{name}-{}", hex(*made, 9)), &node, &set, &template);
            visit(merged(pod, json!({"spec": {"affinity": {"nodeAffinity": required}}})));
            *made += 1;
        }
        visit(set);
    }

    fn workload(&self, seed: usize, made: &mut usize, visit: &mut dyn FnMut(Value)) {
        let mut random = Rng::with_seed(seed as u64);
        let tenant = (seed % 5 == 4).then(|| random.usize(..self.tenants()));
        let team = if seed < 5 { 0 } else { random.usize(..self.teams()) };
        let namespace = tenant.map_or(format!("team-{team}"), |n| format!("tenant-{n}"));
        let kind = match seed % 19 {
            7 | 8 => "StatefulSet",
            9 => "CronJob",
            _ => "Deployment",
        };
        // Most are small, and a few large.
        let most = if kind == "Deployment" { [3, 3, 10, 10, 60][random.usize(..5)] } else { 5 };
        let replicas = random.usize(1..=most).min(self.nodes * PODS_PER_NODE - *made);
        let name = format!("service-{seed}");
        let mut template = objects::template(seed, &name);
        let top = controller(kind, &namespace, &name, &template, Some(replicas));
        let mut parent = top.clone();
        let revisions: &[usize] = if kind == "Deployment" { &[0, 0, replicas] } else { &[] };
        for (revision, &replicas) in revisions.iter().enumerate() {
            let hash = hex(seed * 3 + revision, 10);
            template["metadata"]["labels"]["pod-template-hash"] = json!(hash);
            parent = controller(
                "ReplicaSet",
                &namespace,
                &format!("{name}-{hash}"),
                &template,
                Some(replicas),
            );
            parent["metadata"]["ownerReferences"] = owner(&top);
            visit(parent.clone());
        }
        if kind == "CronJob" {
            parent = controller("Job", &namespace, &format!("{name}-29470290"), &template, None);
            parent["metadata"]["ownerReferences"] = owner(&top);
            visit(parent.clone());
        }
        let mut nodes = 0..self.general();
        if let Some(tenant) = tenant.filter(|_| random.usize(..20) > 0) {
            let first = self.general() + tenant * POOL_SIZE;
            nodes = first..first + POOL_SIZE;
            let marked = json!({"annotations": {"placement.usher/policies": "tenants"}});
            template = merged(template, json!({"metadata": marked, "spec": pinned(&namespace)}));
        }
        for replica in 0..replicas {
            let node = random.usize(nodes.clone());
            let suffix = if kind == "StatefulSet" { replica.to_string() } else { hex(*made, 7) };
            let pod_name =
                format!("{}-{suffix}", parent["metadata"]["name"].as_str().unwrap_or_default());
            let mut pod = objects::pod(*made, &pod_name, &node_name(node), &parent, &template);
            if kind == "StatefulSet" {
                let claim = format!("data-{pod_name}");
                pod["metadata"]["labels"]["statefulset.kubernetes.io/pod-name"] = json!(pod_name);
                push(
                    &mut pod["spec"]["volumes"],
                    json!({"name": "data", "persistentVolumeClaim": {"claimName": claim}}),
                );
                objects::storage(&namespace, &claim, zone(node)).into_iter().for_each(&mut *visit);
            }
            visit(pod);
            *made += 1;
        }
        visit(top);
    }
}

fn controller(
    kind: &str,
    namespace: &str,
    name: &str,
    template: &Value,
    replicas: Option<usize>,
) -> Value {
    let once = || json!({"template": merged(template.clone(), json!({"spec": {"restartPolicy": "Never"}}))});
    let selector = json!({"matchLabels": template["metadata"]["labels"]});
    let (version, spec) = match kind {
        "Job" => ("batch/v1", once()),
        "CronJob" => {
            ("batch/v1", json!({"schedule": "0 * * * *", "jobTemplate": {"spec": once()}}))
        }
        _ => ("apps/v1", json!({"replicas": replicas, "selector": selector, "template": template})),
    };
    merged(object(version, kind, Some(namespace), name), json!({"spec": spec}))
}
