//! Small clusters for `plan` and `drift` to read.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use usher::admission::{Hook, answer, parse};
use usher::policy::{PolicySet, Settings, compile};
use usher::state::State;

use crate::support::{Run, run, usher};

pub const EXAMPLE: &str = "docs/examples/plan/cluster.yaml";
pub const PROPOSAL: &str = "docs/examples/plan/policies.yaml";

pub fn merged(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}

pub fn policy(name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name});
    json!({"apiVersion": "placement.usher/v1alpha1", "kind": "ClusterUsherPolicy", "metadata": metadata, "spec": spec})
}

/// What a pod needs to be in a pool.
pub fn pinned(pool: &str) -> Value {
    json!({"nodeSelector": {"pool": pool}, "tolerations": [{"key": "pool", "value": pool, "effect": "NoSchedule"}]})
}

/// The policy `pin`, which sends the namespace `shop` to a pool.
pub fn pin(pool: &str) -> Value {
    policy("pin", json!({"match": {"namespaces": ["shop"]}, "inject": pinned(pool)}))
}

/// Has the namespace `shop`, and nodes `a1`, `a2`, `b1` and `b2` of 4 CPUs in pools `a` and `b`.
/// Pool `b` is tainted. Every pod asks for 1 CPU.
pub struct World(pub Vec<Value>);

impl World {
    pub fn new() -> Self {
        let node = |(name, pool): (&str, &str)| {
            let taints = (pool == "b")
                .then(|| json!([{"key": "pool", "value": "b", "effect": "NoSchedule"}]));
            json!({
                "apiVersion": "v1", "kind": "Node",
                "metadata": {"name": name, "labels": {"pool": pool, "kubernetes.io/hostname": name}},
                "spec": {"taints": taints}, "status": {"allocatable": {"cpu": "4", "pods": "110"}},
            })
        };
        let nodes = [("a1", "a"), ("a2", "a"), ("b1", "b"), ("b2", "b")].map(node);
        Self(nodes.into())
            .with(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}))
    }

    pub fn with(mut self, object: Value) -> Self {
        self.0.push(object);
        self
    }

    pub fn without(mut self, kind: &str) -> Self {
        self.0.retain(|object| object["kind"] != kind);
        self
    }

    /// With a pod on each of `nodes`. A kind that is not built in has only the pods, and `Pod` bare ones.
    pub fn workload(mut self, kind: &str, name: &str, spec: Value, nodes: &[&str]) -> Self {
        let spec = merged(json!({"containers": [{"resources": {"requests": {"cpu": "1"}}}]}), spec);
        let template = json!({"metadata": {"labels": {"app": name}}, "spec": spec});
        let (api_version, owner_kind, owner, body) = match kind {
            "Deployment" => {
                ("apps/v1", "ReplicaSet", format!("{name}-h"), json!({"template": template}))
            }
            "CronJob" => {
                let body = json!({"jobTemplate": {"spec": {"template": template}}});
                ("batch/v1", "Job", format!("{name}-29000000"), body)
            }
            "StatefulSet" | "DaemonSet" => {
                ("apps/v1", kind, name.to_owned(), json!({"template": template}))
            }
            _ => ("example.com/v1", kind, name.to_owned(), Value::Null),
        };
        let owners = json!([{"apiVersion": api_version, "kind": owner_kind, "name": owner, "controller": true}]);
        let metadata = json!({"name": name, "namespace": "shop"});
        if !body.is_null() {
            let is_replicated = matches!(kind, "Deployment" | "StatefulSet") && !nodes.is_empty();
            let body = merged(body, json!({"replicas": is_replicated.then_some(nodes.len())}));
            self.0.push(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": body}));
        }
        if kind == "CronJob" && !nodes.is_empty() {
            let owners = json!([{"kind": kind, "name": name, "controller": true}]);
            let metadata = json!({"name": owner, "namespace": "shop", "ownerReferences": owners});
            self.0.push(json!({"apiVersion": api_version, "kind": "Job", "metadata": metadata, "spec": {"template": template}}));
        }
        for (at, node) in nodes.iter().enumerate() {
            let metadata = json!({
                "name": format!("{name}-{at}"), "namespace": "shop", "labels": {"pod-template-hash": "h"},
                "ownerReferences": (kind != "Pod").then_some(&owners),
            });
            let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": node}});
            self.0.push(merged(template.clone(), pod));
        }
        self
    }

    /// Merges a patch into each object whose name starts so.
    pub fn patch(mut self, name: &str, patch: Value) -> Self {
        let named =
            |object: &&mut Value| object["metadata"]["name"].as_str().unwrap().starts_with(name);
        self.0.iter_mut().filter(named).for_each(|object| json_patch::merge(object, &patch));
        self
    }

    /// Makes the pods of a workload look as the policy `pin` leaves them.
    pub fn placed(self, workload: &str, pool: &str) -> Self {
        let marked = json!({"annotations": {"placement.usher/policies": "pin"}});
        self.patch(&format!("{workload}-"), json!({"metadata": marked, "spec": pinned(pool)}))
    }

    /// Has the webhook place the last DaemonSet's template, and record what it changed.
    pub fn daemon_set_placed_by(mut self, policy: &Value) -> Self {
        let daemon_set = self.0.iter_mut().rfind(|object| object["kind"] == "DaemonSet").unwrap();
        let set = PolicySet::new(vec![compile(policy).unwrap().into()], &Settings::default());
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "u", "operation": "CREATE", "namespace": "shop", "object": daemon_set,
            "kind": {"group": "apps", "version": "v1", "kind": "DaemonSet"},
        }});
        let review = parse(Hook::Mutate, review.to_string().as_bytes()).unwrap();
        let body = answer(Hook::Mutate, &review, &set.unwrap(), &State::default()).body;
        let reply: Value = serde_json::from_slice(&body).unwrap();
        let patch = BASE64_STANDARD.decode(reply["response"]["patch"].as_str().unwrap()).unwrap();
        let patch: json_patch::Patch = serde_json::from_slice(&patch).unwrap();
        json_patch::patch(daemon_set, &patch).unwrap();
        self
    }

    pub fn list(&self) -> Value {
        json!({"apiVersion": "v1", "items": self.0, "kind": "List"})
    }

    pub fn plan(&self, policies: &[Value], format: &str) -> Run {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, json!({"items": policies}).to_string()).unwrap();
        let mut plan = usher();
        plan.args(["plan", "--snapshot", "-", "-o", format, "-p"]).arg(file.path());
        run(plan.write_stdin(self.list().to_string()))
    }

    /// `usher plan` with these arguments, and no `-p`.
    pub fn plan_installed(&self, args: &[&str]) -> Run {
        let mut plan = usher();
        run(plan.args(["plan", "--snapshot", "-"]).args(args).write_stdin(self.list().to_string()))
    }

    pub fn drift(&self, args: &[&str]) -> Run {
        run(usher()
            .args(["drift", "--snapshot", "-"])
            .args(args)
            .write_stdin(self.list().to_string()))
    }
}

#[track_caller]
pub fn parsed(run: &Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error}: {run:?}"))
}

/// The entry of a list that has this name.
#[track_caller]
pub fn named<'v>(list: &'v Value, name: &str) -> &'v Value {
    let found = list.as_array().unwrap().iter().find(|entry| entry["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

/// Asserts that `actual` has each of the fields of `expected`.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[key], value, "{key} of {actual:#}");
    }
}
