//! Seeded pods and policies, over so few labels that every possible node can be listed.

use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};
use usher::manifest::{PodSpecPath, predict};
use usher::placement::Pod;
use usher::policy::compile;
use usher::state::{Namespace, Node};
use usher::workload::Kind;

use crate::oracle::{namespace_annotations, namespace_labels};
use crate::support::*;

pub const NAMESPACES: [&str; 3] = ["red", "blue", "shop"];
const KNOWN_NODES: [(&str, &str, bool); 4] = [
    ("n-red", "red", false),
    ("n-blue", "blue", false),
    ("n-gpu", "", true),
    ("n-plain", "", false),
];

/// A node in a pool has its label and its taint. A GPU node has only a taint.
fn node(name: &str, labels: [(&str, &str); 3], gpu: bool) -> Value {
    let labels: Value = labels.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    let taint =
        |key: &str, value: &str| json!({"key": key, "value": value, "effect": "NoSchedule"});
    let pool = labels["pool"].as_str().map(|pool| taint("pool", pool));
    let taints: Vec<Value> = pool.into_iter().chain(gpu.then(|| taint("gpu", ""))).collect();
    json!({"metadata": {"name": name, "labels": labels}, "spec": {"taints": taints}})
}

fn known_nodes() -> Vec<Value> {
    KNOWN_NODES
        .map(|(name, pool, gpu)| node(name, [("pool", pool), ("disk", "ssd"), ("size", "2")], gpu))
        .into()
}

/// One node for each way that the generated requirements can come out.
fn possible_nodes(name: &str) -> Vec<Value> {
    let mut nodes = Vec::new();
    for pool in ["", "red", "blue", "shop", "other"] {
        for disk in ["", "ssd", "hdd", "other"] {
            for size in ["", "0", "1", "2", "3", "01", "02", "other"] {
                nodes.push(node(
                    name,
                    [("pool", pool), ("disk", disk), ("size", size)],
                    size == "3",
                ));
            }
        }
    }
    nodes
}

pub fn all_nodes() -> Vec<Value> {
    [known_nodes(), possible_nodes("unknown")].concat()
}

pub struct Case {
    pub random: Random,
    pub policies: Vec<Value>,
    pub world: World,
    /// The pod before the API server's defaults.
    pub written: Value,
    pub pod: Value,
}

pub fn world(policies: &[Value]) -> World {
    let mut world = World::new(policies.to_vec()).classes();
    for node in known_nodes() {
        world.state.insert_node(Node::deserialize(node).unwrap());
    }
    for name in NAMESPACES {
        let namespace = json!({"metadata": {"name": name, "labels": namespace_labels(name), "annotations": namespace_annotations(name)}});
        world.state.insert_namespace(Namespace::deserialize(namespace).unwrap());
    }
    world
}

/// The pod that the API server makes of a manifest, or a controller of its template.
pub fn predicted(manifest: &Value) -> Pod {
    predict(manifest, &PodSpecPath::template(Kind::of(manifest).unwrap().template_path()))
        .unwrap()
        .pod
}

/// `check` says whether the case put the property to the test, which enough of them must.
/// `USHER_CASES=100000` tries more seeds.
pub fn for_all(check: impl Fn(&mut Case) -> bool) {
    let cases = std::env::var("USHER_CASES").map_or(400, |cases| cases.parse().unwrap());
    let tested = (0..cases).filter(|&seed| {
        let mut random = Random(fastrand::Rng::with_seed(seed));
        let (policies, written) = (random.policies(), random.pod());
        let mut pod = written.clone();
        pod["spec"]["tolerations"] = json!(predicted(&written).spec.placement.tolerations);
        let mut case = Case { random, world: world(&policies), policies, written, pod };
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&mut case))).unwrap_or_else(
            |_| panic!("seed {seed}\npod: {}\npolicies: {}", case.pod, json!(case.policies)),
        )
    });
    assert!(tested.count() as u64 > cases / 25);
}

pub struct Random(pub Rng);

impl Random {
    fn one_in(&mut self, odds: u32) -> bool {
        self.0.u32(..odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    fn some<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.usize(1..=most)).map(|_| make(self)).collect()
    }

    pub fn label(&mut self) -> (&'static str, [&'static str; 2]) {
        self.pick(&[("pool", ["red", "blue"]), ("disk", ["ssd", "hdd"]), ("size", ["1", "2"])])
    }

    pub fn requirement(&mut self) -> String {
        let (key, values) = self.label();
        match self.pick(&["In", "In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
        {
            operator @ ("In" | "NotIn") => format!(
                "{key} {operator} {}",
                self.some(2, |random| random.pick(&values)).join(" ")
            ),
            operator @ ("Gt" | "Lt") => format!("size {operator} {}", self.pick(&[1, 2])),
            operator => format!("{key} {operator}"),
        }
    }

    pub fn toleration(&mut self) -> Value {
        yaml(self.pick(&[
            "{key: pool, value: red}",
            "{key: pool, operator: Equal, value: blue, effect: NoSchedule}",
            "{key: pool, operator: Exists}",
            "{key: gpu, operator: Exists, effect: NoSchedule}",
            "{key: other}",
            "{operator: Exists}",
            "{operator: Exists, effect: NoExecute, tolerationSeconds: 5}",
            "{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60}",
            "{key: node.kubernetes.io/not-ready, value: odd}",
            "{key: node.kubernetes.io/unreachable, operator: Exists}",
        ]))
    }

    fn placement(&mut self, pins: bool) -> Value {
        let mut spec = json!({});
        if self.one_in(2) {
            spec["tolerations"] = self.some(2, Self::toleration).into();
        }
        if self.one_in(3) {
            let (key, values) = self.label();
            spec["nodeSelector"] = json!({key: self.pick(&values)});
        }
        if self.one_in(2) {
            let term = |random: &mut Self| match random.0.u32(..8) {
                0 if pins => {
                    format!("@ In {}", random.pick(&["n-red", "n-gpu", "n-plain", "unknown"]))
                }
                1 if pins && random.one_in(3) => String::new(),
                _ => random.some(2, Self::requirement).join(", "),
            };
            spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"] =
                terms(&self.some(3, term).join("|"));
        }
        if self.one_in(5) {
            spec["affinity"]["nodeAffinity"][PREFERRED] =
                json!([{"weight": 5, "preference": terms(&self.requirement())[0]}]);
        }
        if self.one_in(6) {
            let sort = self.pick(&["podAffinity", "podAntiAffinity"]);
            spec["affinity"][sort][REQUIRED] = json!([{"topologyKey": self.label().0}]);
        }
        if self.one_in(6) {
            let constraint = json!({"topologyKey": self.label().0, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"});
            spec["topologySpreadConstraints"] = json!([constraint]);
        }
        if self.one_in(8) {
            spec["schedulerName"] = self.pick(&["default-scheduler", "first", "second"]).into();
        }
        spec
    }

    pub fn container(&mut self, name: &str) -> Value {
        let image = self.pick(&["registry.example/app:1", "registry.example/multi/app:2"]);
        let mut container = json!({"name": name, "image": image});
        if self.one_in(4) {
            container["resources"] =
                json!({"limits": {"example.com/gpu": self.pick(&["0", "1", "2"])}});
        }
        if self.one_in(5) {
            container["securityContext"] = json!({"privileged": self.0.bool()});
        }
        container
    }

    fn matcher(&mut self) -> Value {
        yaml(self.pick(&[
            "{namespaces: [red, 'sh*']}",
            "{namespaceSelector: {matchLabels: {tier: batch}}}",
            "{podSelector: {matchLabels: {team: a}}}",
            "{podSelector: {matchExpressions: [{key: team, operator: DoesNotExist}]}}",
            "{podAnnotations: {mesh: 'o?'}}",
            "{workloadKinds: [Deployment], workloadNames: ['w*']}",
            "{workloadKinds: [Job]}",
            "{serviceAccounts: [special]}",
            "{priorityClasses: [special]}",
            "{runtimeClasses: ['*']}",
            "{images: ['*/multi/*']}",
            "{allImages: ['registry.example/multi/*']}",
            "{requests: ['*/gpu']}",
            "{minRequests: {example.com/gpu: 2}}",
            "{volumeTypes: [emptyDir, 'host*']}",
            "{privileged: true}",
            "{privileged: false}",
            "{constrainsNodeLabels: {pool: 'r*'}}",
            "{constrainsNodeLabels: {'*s*': '*'}}",
        ]))
    }

    /// As its author wrote it, so without the API server's defaults.
    pub fn pod(&mut self) -> Value {
        let mut pod = in_namespace(self.pick(&NAMESPACES), replica(pod("")));
        json_patch::merge(&mut pod["spec"], &self.placement(true));
        pod["spec"]["containers"] = json!([self.container("app")]);
        if self.one_in(3) {
            pod["spec"]["volumes"] =
                json!([{"name": "data", self.pick(&["emptyDir", "hostPath", "secret"]): {}}]);
        }
        for field in ["serviceAccountName", "priorityClassName", "runtimeClassName"] {
            if self.one_in(4) {
                pod["spec"][field] = "special".into();
            }
        }
        if self.one_in(3) {
            pod["metadata"]["labels"]["team"] = self.pick(&["a", "b"]).into();
        }
        if self.one_in(8) {
            pod["spec"]["nodeName"] = self.pick(&["n-red", "n-gpu", "n-plain", "unknown"]).into();
        }
        pod
    }

    fn policy(&mut self, name: &str) -> Value {
        let namespace = self.pick(&NAMESPACES);
        let mut spec = json!({"match": {"allPods": true}, "inject": self.placement(false), "priority": self.0.i32(0..3)});
        spec["onConflict"] = self.pick(&["Deny", "Deny", "Skip", "Override"]).into();
        spec["mode"] =
            self.pick(&["Enforce", "Enforce", "Enforce", "Enforce", "Audit", "Warn"]).into();
        if !self.one_in(4) {
            spec["match"] = self.matcher();
        }
        if self.one_in(6) {
            spec["exclude"] = json!([self.matcher()]);
        }
        if self.one_in(8) {
            spec["remove"] = json!({"nodeLabels": [self.label().0]});
        }
        if self.one_in(12) {
            spec["inject"]["nodeSelector"] = json!({"disk": "$(namespace.annotations.disk)"});
        }
        for attribute in [
            "labels: {team: a}",
            "labels: {team: b}",
            "annotations: {mesh: 'on'}",
            "priorityClassName: low",
            "priorityClassName: special",
            "runtimeClassName: sandbox",
        ] {
            if self.one_in(24) {
                spec["inject"] = with(spec["inject"].take(), attribute);
            }
        }
        match self.0.u32(..12) {
            0 => return manifest(&format!("{namespace}/{name}"), spec),
            1 => {
                let (key, values) = self.label();
                spec["match"] = json!({"selectsNodeLabels": {key: self.pick(&values)}});
                spec["inject"] = json!({"tolerations": [self.toleration()]});
            }
            2 | 3 => {
                spec["match"] = json!({"namespaces": [namespace]});
                spec["reserve"] = yaml(self.pick(&[
                    "{label: pool=red}",
                    "{label: pool=red, taint: 'pool=red:NoSchedule'}",
                    "{label: pool, taint: 'pool:NoSchedule', alsoAllow: [{namespaces: [blue]}]}",
                    "{taint: 'gpu:NoSchedule'}",
                    "{label: pool=$(namespace.name), taint: 'pool=$(namespace.name):NoSchedule'}",
                    "{taint: 'pool=$(namespace.name):NoSchedule'}",
                ]));
            }
            _ => {}
        }
        manifest(name, spec)
    }

    pub fn policies(&mut self) -> Vec<Value> {
        let count = self.0.usize(1..=12);
        let valid = |at| {
            std::iter::repeat_with(|| self.policy(&format!("p{at}")))
                .find(|policy| compile(policy).is_ok())
                .unwrap()
        };
        (0..count).map(valid).collect()
    }
}
