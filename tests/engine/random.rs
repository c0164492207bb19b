//! Seeded pods and policies, over so few labels that every possible node can be listed.

use fastrand::Rng;
use serde_json::{Value, json};
use usher::placement::{Effect, Labels, Taint};
use usher::policy::compile;
use usher::state::Node;

use crate::support::*;

pub const NAMESPACES: [&str; 3] = ["red", "blue", "shop"];
const KNOWN_NODES: [(&str, &str, bool); 4] = [
    ("n-red", "red", false),
    ("n-blue", "blue", false),
    ("n-gpu", "", true),
    ("n-plain", "", false),
];

/// A node in a pool has its label and its taint. A GPU node has only a taint.
fn node(name: &str, labels: [(&str, &str); 3], gpu: bool) -> Node {
    let labels: Labels = labels.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    let taint = |key: &str, value: &str| Taint {
        key: key.into(),
        value: value.into(),
        effect: Effect::NoSchedule,
    };
    let taints = labels
        .value("pool")
        .map(|pool| taint("pool", pool))
        .into_iter()
        .chain(gpu.then(|| taint("gpu", "")));
    Node { name: name.into(), taints: taints.collect(), labels, ..Node::default() }
}

pub fn known_nodes() -> Vec<Node> {
    KNOWN_NODES
        .map(|(name, pool, gpu)| node(name, [("pool", pool), ("disk", "ssd"), ("size", "2")], gpu))
        .into()
}

/// One node for each way that the generated requirements can come out.
pub fn possible_nodes(name: &str) -> Vec<Node> {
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

    fn label(&mut self) -> (&'static str, [&'static str; 2]) {
        self.pick(&[("pool", ["red", "blue"]), ("disk", ["ssd", "hdd"]), ("size", ["1", "2"])])
    }

    fn requirement(&mut self) -> String {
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

    fn toleration(&mut self) -> Value {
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

    /// As its author wrote it, so without the API server's defaults.
    pub fn pod(&mut self) -> Value {
        let mut pod = in_namespace(self.pick(&NAMESPACES), replica(pod("")));
        json_patch::merge(&mut pod["spec"], &self.placement(true));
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
        match self.0.u32(..8) {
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
        let valid = |at| {
            std::iter::repeat_with(|| self.policy(&format!("p{at}")))
                .find(|policy| compile(policy).is_ok())
                .unwrap()
        };
        let mut policies: Vec<Value> = (0..4).map(valid).collect();
        policies.truncate(self.0.usize(1..=4));
        policies
    }
}
