//! A cluster in memory, spoken to as the API server would.

use std::sync::Arc;

use base64::Engine;
use serde::Deserialize;
use serde_json::{Value, json};
use usher::admission::{Hook, answer, parse};
use usher::placement::Placement;
use usher::policy::{PolicySet, Settings, SystemNamespaces, compile};
use usher::state::{Namespace, Node, PriorityClass, RuntimeClass, State};

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const RECORD: &str = "placement.usher/changes";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|cause| panic!("{cause}\n{text}"))
}

/// A policy named `name`, or for an `UsherPolicy` `namespace/name`.
pub fn manifest(name: &str, spec: Value) -> Value {
    let (kind, metadata) = match name.split_once('/') {
        Some((namespace, name)) => ("UsherPolicy", json!({"namespace": namespace, "name": name})),
        None => ("ClusterUsherPolicy", json!({"name": name})),
    };
    json!({"apiVersion": "placement.usher/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
}

/// The same, from the inside of a YAML flow map. It matches every pod unless it says otherwise.
pub fn policy(name: &str, spec: &str) -> Value {
    let mut spec = yaml(&format!("{{{spec}}}"));
    spec.as_object_mut().unwrap().entry("match").or_insert(json!({"allPods": true}));
    manifest(name, spec)
}

pub fn ready(name: &str) -> Value {
    yaml(&std::fs::read_to_string(format!("manifests/policies/{name}.yaml")).unwrap())
}

/// A pod in the namespace `shop`, with these fields in its spec.
pub fn pod(spec: &str) -> Value {
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}});
    pod["spec"] = json!({"containers": [{"name": "app", "image": "registry.example/app:1"}]});
    with(pod, &format!("spec: {{{spec}}}"))
}

/// Merges the inside of a YAML flow map in.
pub fn with(mut object: Value, more: &str) -> Value {
    json_patch::merge(&mut object, &yaml(&format!("{{{more}}}")));
    object
}

pub fn in_namespace(namespace: &str, object: Value) -> Value {
    with(object, &format!("metadata: {{namespace: {namespace}}}"))
}

pub fn replica(pod: Value) -> Value {
    let owner = "ownerReferences: [{kind: ReplicaSet, name: web-abc, controller: true}]";
    with(pod, &format!("metadata: {{labels: {{app: web, pod-template-hash: abc}}, {owner}}}"))
}

pub fn daemon_pod(pod: Value) -> Value {
    with(pod, "metadata: {ownerReferences: [{kind: DaemonSet, name: web, controller: true}]}")
}

pub fn workload(kind: &str, pod: &Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod["spec"]});
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": pod["metadata"], "spec": {"template": template}})
}

/// Required node affinity from terms such as `zone In a b, disk Exists | @ In node-1`, where `@` is the node's name.
pub fn requires(terms: &str) -> String {
    format!(
        "affinity: {}",
        json!({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": self::terms(terms)}}})
    )
}

pub fn terms(terms: &str) -> Value {
    let term = |text: &str| {
        let mut term = json!({});
        for words in text.split(',').map(|text| text.split_whitespace().collect::<Vec<_>>()) {
            let [key, operator, values @ ..] = words.as_slice() else { continue };
            let (list, key) = if *key == "@" {
                ("matchFields", "metadata.name")
            } else {
                ("matchExpressions", *key)
            };
            let mut requirement = json!({"key": key, "operator": operator});
            if !values.is_empty() {
                requirement["values"] = json!(values);
            }
            term.as_object_mut()
                .unwrap()
                .entry(list)
                .or_insert(json!([]))
                .as_array_mut()
                .unwrap()
                .push(requirement);
        }
        term
    };
    terms.split('|').map(term).collect()
}

pub fn terms_of(spec: &Value) -> &Value {
    &spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
}

pub fn placement(spec: &Value) -> Placement {
    Placement::deserialize(spec).unwrap()
}

pub fn default_tolerations() -> Value {
    let default = |key| json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
    json!([default("node.kubernetes.io/not-ready"), default("node.kubernetes.io/unreachable")])
}

pub fn review(object: &Value, old: Option<&Value>) -> Value {
    let group =
        object["apiVersion"].as_str().unwrap().rsplit_once('/').map_or("", |(group, _)| group);
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "the-uid",
        "kind": {"group": group, "version": "v1", "kind": object["kind"]},
        "operation": if old.is_some() { "UPDATE" } else { "CREATE" },
        "namespace": object["metadata"]["namespace"],
        "userInfo": {"username": "someone"},
        "object": object,
        "oldObject": old,
    }})
}

pub struct World {
    pub set: PolicySet,
    pub state: State,
}

#[derive(Debug, PartialEq)]
pub struct Response {
    pub raw: Value,
    pub patch: Option<Value>,
    /// With the patch applied.
    pub object: Value,
}

impl World {
    pub fn new(policies: impl IntoIterator<Item = Value>) -> Self {
        Self::with_extra_system_namespace(policies, "")
    }

    pub fn with_extra_system_namespace(
        policies: impl IntoIterator<Item = Value>,
        extra: &str,
    ) -> Self {
        let system_namespaces = SystemNamespaces::default().with_extra([extra]);
        let settings = Settings { system_namespaces, ..Settings::default() };
        let compile = |manifest| {
            Arc::new(compile(&manifest).unwrap_or_else(|errors| panic!("{errors:?}\n{manifest}")))
        };
        let set = PolicySet::new(policies.into_iter().map(compile).collect(), &settings).unwrap();
        Self { set, state: State::default() }
    }

    pub fn namespace(mut self, name: &str, labels: &str) -> Self {
        self.state.insert_namespace(Namespace::new(
            name,
            serde_json::from_value(yaml(&format!("{{{labels}}}"))).unwrap(),
        ));
        self
    }

    pub fn node(mut self, name: &str, labels: &str, taints: &str) -> Self {
        let node = yaml(&format!(
            "{{metadata: {{name: {name}, labels: {{{labels}}}}}, spec: {{taints: [{taints}]}}}}"
        ));
        self.state.insert_node(Node::deserialize(node).unwrap());
        self
    }

    /// Adds the PriorityClasses `low` and `standard`, which is the default, and the RuntimeClasses
    /// `sandbox` and `vm`.
    pub fn classes(mut self) -> Self {
        for class in [
            "{metadata: {name: low}, value: -5, preemptionPolicy: Never}",
            "{metadata: {name: standard}, value: 10, globalDefault: true}",
        ] {
            self.state.insert_priority_class(PriorityClass::deserialize(yaml(class)).unwrap());
        }
        for (name, disk, key, memory) in
            [("sandbox", "ssd", "pool", "120Mi"), ("vm", "hdd", "vm", "1G")]
        {
            let scheduling = json!({"nodeSelector": {"disk": disk}, "tolerations": [{"key": key, "operator": "Exists"}]});
            let class = json!({"metadata": {"name": name}, "scheduling": scheduling, "overhead": {"podFixed": {"memory": memory}}});
            self.state.insert_runtime_class(RuntimeClass::deserialize(class).unwrap());
        }
        self
    }

    pub fn send(&self, hook: Hook, review: &Value) -> Response {
        let parsed = parse(hook, review.to_string().as_bytes()).unwrap();
        let body: Value =
            serde_json::from_slice(&answer(hook, &parsed, &self.set, &self.state).body).unwrap();
        assert_eq!((&body["apiVersion"], &body["kind"]), (&review["apiVersion"], &review["kind"]));
        let raw = body["response"].clone();
        assert_eq!(raw["uid"], review["request"]["uid"]);
        assert_eq!(raw["patchType"] == "JSONPatch", raw["patch"].is_string());
        let decode = |text| {
            serde_json::from_slice(&base64::prelude::BASE64_STANDARD.decode(text).unwrap()).unwrap()
        };
        let patch: Option<Value> = raw["patch"].as_str().map(decode);
        let mut object = review["request"]["object"].clone();
        if let Some(patch) = &patch {
            let applied =
                json_patch::patch(&mut object, &json_patch::Patch::deserialize(patch).unwrap());
            applied.unwrap_or_else(|cause| panic!("{cause}: {patch} on {object}"));
        }
        Response { raw, patch, object }
    }

    pub fn mutate(&self, object: &Value) -> Response {
        self.send(Hook::Mutate, &review(object, None))
    }

    pub fn update(&self, stored: &Value, update: &Value) -> Response {
        self.send(Hook::Mutate, &review(update, Some(stored)))
    }

    pub fn validate(&self, object: &Value) -> Response {
        self.send(Hook::Validate, &review(object, None))
    }

    /// The object as it is stored. A second pass must change nothing, and `/validate` must accept it.
    #[track_caller]
    pub fn admit(&self, object: &Value) -> Value {
        let placed = self.mutate(object).allowed().object;
        assert_eq!(self.mutate(&placed).allowed().patch, None, "a second pass changed {placed}");
        self.validate(&placed).allowed();
        placed
    }

    #[track_caller]
    pub fn refusal(&self, object: &Value) -> String {
        self.mutate(object).refusal()
    }
}

impl Response {
    pub fn is_allowed(&self) -> bool {
        self.raw["allowed"].as_bool().unwrap()
    }

    #[track_caller]
    pub fn allowed(self) -> Self {
        assert!(self.is_allowed(), "{}\n{}", self.raw, self.object);
        self
    }

    #[track_caller]
    pub fn refusal(&self) -> String {
        assert!(!self.is_allowed() && self.patch.is_none(), "allowed: {}", self.object);
        self.raw["status"]["message"].as_str().unwrap().to_owned()
    }

    pub fn warnings(&self) -> String {
        self.raw["warnings"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|line| format!("{}\n", line.as_str().unwrap()))
            .collect()
    }

    pub fn audit(&self) -> Value {
        self.raw["auditAnnotations"]["audit"]
            .as_str()
            .map_or(Value::Null, |text| serde_json::from_str(text).unwrap())
    }
}

/// Every error in a cluster policy with this spec.
#[track_caller]
pub fn errors(name: &str, spec: &str) -> String {
    let errors = compile(&policy(name, spec)).map(drop).unwrap_err();
    errors.iter().map(|error| format!("{error}\n")).collect()
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
