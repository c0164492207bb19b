//! What admission adds to creating a pod through a real API server: usher as the chart installs it,
//! two plain calls to the same usher, and the built-in MutatingAdmissionPolicy.
//!
//! Pods are created one at a time, by each route in shuffled turns, so that drift affects all alike.
#![allow(clippy::indexing_slicing)]

mod support;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use serde_json::{Value, json};
use support::figures::{cell, median, print_table, quantile};
use support::harness::{self, Api, ControlPlane, Usher, cluster_policy, eventually, merged};
use support::policies;

const WARM_UP: usize = 50;
const CHANGES: usize = 10;
/// usher's own entries leave out the namespaces with this label.
const BASELINE: &str = "baseline";

/// Times pod creation through a real API server, with each way of placing the pod.
#[derive(Parser)]
struct Options {
    /// Pods for each route at each number of policies
    #[arg(long, default_value_t = 1000)]
    pods: usize,
    /// Numbers of policies, each for one namespace
    #[arg(long, value_delimiter = ',', default_value = "1,100,1000")]
    policies: Vec<std::num::NonZeroUsize>,
    #[command(flatten)]
    cargo: support::FromCargo,
}

/// A way to admit a pod, which its API server and its namespace decide.
struct Route<'a> {
    name: &'static str,
    api: &'a Api,
    namespace: &'static str,
    /// The position of the route that has the same API server's load and no admission.
    baseline: usize,
    milliseconds: Vec<f64>,
}

impl Route<'_> {
    fn create(&mut self) -> Result<()> {
        let start = Instant::now();
        let created = self.api.create(&pod(self.namespace));
        self.milliseconds.push(start.elapsed().as_secs_f64() * 1e3);
        let places = ["shop", "plain"].contains(&self.namespace);
        ensure!(is_placed(&created, "shop") == places, "{} gave {created}", self.name);
        Ok(())
    }

    fn times(&self) -> Vec<f64> {
        self.milliseconds[WARM_UP..].to_vec()
    }
}

fn main() -> Result<()> {
    let mut options = Options::parse();
    options.policies.sort_unstable();
    // Every admission policy costs every pod something, so those get an API server of their own, and
    // so does an usher with no condition to evaluate. The latter's is the baseline for both.
    let [for_usher, for_policies, for_lean_usher] = [(); 3].map(|()| start_plane());
    let selector = json!({"matchExpressions": [{"key": BASELINE, "operator": "DoesNotExist"}]});
    let selector = format!("--set-json=namespaceSelector={selector}");
    let usher = Usher::install(&for_usher, &[&selector]);
    let lean_usher = Usher::install(&for_lean_usher, &[&selector, "--set=builtin=false"]);
    let reserve =
        json!({"spec": {"reserve": {"label": "pool=shop", "taint": "pool=shop:NoSchedule"}}});
    usher.apply([&merged(policy("shop", &["shop", "plain"]), reserve)]);
    lean_usher.apply([&policy("shop", &["shop"])]);
    register_plainly(&for_usher.api);

    let mut random = fastrand::Rng::with_seed(1);
    let (mut rows, mut change_rows, mut installed) = (Vec::new(), Vec::new(), 0);
    for count in options.policies.iter().map(|count| count.get()) {
        eprintln!("{count} policies");
        let names = (installed.max(1)..count).map(|number| format!("team-{number}"));
        let more: Vec<_> = names.map(|name| policy(&name, &[&name])).collect();
        for usher in [&usher, &lean_usher] {
            usher.apply(&more);
            eventually("every status is written", || {
                let all =
                    usher.plane.api.list("/apis/placement.usher/v1alpha1/clusterusherpolicies");
                all.iter().all(|policy| policy["status"]["conditions"][1]["status"] == "True")
            });
        }
        add_admission_policies(&for_policies.api, installed..count);
        installed = count;

        let mut routes = [
            ("two plain calls to usher", &for_usher, "plain", 1),
            ("none", &for_usher, "none", 1),
            ("usher, placed", &for_usher, "shop", 1),
            ("usher, another namespace", &for_usher, "other", 1),
            ("none, apart", &for_lean_usher, "none", 4),
            ("the same, no reservation or built-in", &for_lean_usher, "other", 4),
            ("MutatingAdmissionPolicy, placed", &for_policies, "shop", 4),
            ("MutatingAdmissionPolicy, another namespace", &for_policies, "other", 4),
        ]
        .map(|(name, plane, namespace, baseline)| Route {
            name,
            api: &plane.api,
            namespace,
            baseline,
            milliseconds: Vec::new(),
        });
        for _ in 0..WARM_UP + options.pods {
            let mut turns = routes.each_mut();
            random.shuffle(&mut turns);
            turns.into_iter().try_for_each(Route::create)?;
        }
        let added = |route: &Route| median(route.times()) - median(routes[route.baseline].times());
        rows.extend(routes.iter().map(|route| {
            vec![
                route.name.to_owned(),
                count.to_string(),
                cell(median(route.times()), 3),
                cell(quantile(route.times(), 0.99), 3),
                cell(added(route), 3),
                cell(100.0 * added(route) / added(&routes[0]), 0),
            ]
        }));
        let changes = Vec::from_iter(
            (0..CHANGES).map(|at| time_change(&for_usher.api, &format!("new-{count}-{at}"))),
        );
        change_rows.push(vec![
            count.to_string(),
            cell(median(changes.clone()), 0),
            cell(quantile(changes, 1.0), 0),
        ]);
    }
    let header = ["admission", "policies", "p50 ms", "p99 ms", "added ms", "% of two plain calls"];
    print_table(&header, 1, rows);
    print_table(&["policies", "a new policy places pods after p50 ms", "max ms"], 0, change_rows);
    Ok(())
}

/// Milliseconds from sending a policy for a namespace whose pods usher is not sent, until one is placed.
fn time_change(api: &Api, namespace: &str) -> f64 {
    api.create_namespace(namespace, &[]);
    let (policy, start) = (policy(namespace, &[namespace]), Instant::now());
    api.create(&policy);
    wait_until_placed(api, namespace, namespace);
    let took = start.elapsed();
    api.delete(&harness::path_of(&policy));
    // Each change is timed alone, and not behind the deletion before it.
    std::thread::sleep(Duration::from_secs(1));
    took.as_secs_f64() * 1e3
}

fn policy(name: &str, namespaces: &[&str]) -> Value {
    let inject = json!({"nodeSelector": {"pool": name}, "tolerations": [policies::toleration("pool", name)]});
    cluster_policy(name, json!({"match": {"namespaces": namespaces}, "inject": inject}))
}

fn start_plane() -> ControlPlane {
    let plane = ControlPlane::builder()
        .api_only()
        .api_server_flag("--feature-gates=MutatingAdmissionPolicy=true")
        .api_server_flag("--runtime-config=admissionregistration.k8s.io/v1beta1=true")
        .start();
    for (name, labels) in [
        ("shop", &[][..]),
        ("other", &[]),
        ("none", &["baseline=yes"]),
        ("plain", &["baseline=yes"]),
    ] {
        plane.api.create_namespace(name, labels);
    }
    plane
}

fn pod(namespace: &str) -> Value {
    let metadata = json!({"name": null, "generateName": "web-"});
    merged(harness::pod(namespace, "web", json!({})), json!({"metadata": metadata}))
}

fn is_placed(pod: &Value, pool: &str) -> bool {
    let tolerations = pod["spec"]["tolerations"].as_array();
    pod["spec"]["nodeSelector"]["pool"] == pool
        && tolerations.is_some_and(|all| all.contains(&policies::toleration("pool", pool)))
}

fn wait_until_placed(api: &Api, namespace: &str, pool: &str) {
    eventually(&format!("a pod in {namespace} is placed"), || {
        api.dry_run(&pod(namespace)).result().is_ok_and(|pod| is_placed(&pod, pool))
    });
}

fn pod_creation() -> Value {
    json!([{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}])
}

/// Sends the pods of the namespace `plain` to both of usher's hooks, with no condition.
fn register_plainly(api: &Api) {
    for (kind, path) in [("Validating", "validate"), ("Mutating", "mutate")] {
        let own = format!(
            "/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations/usher",
            kind.to_lowercase()
        );
        let client = api.get(&own)["webhooks"][0]["clientConfig"].take();
        let mut webhook = json!({
            "name": "plain.placement.usher",
            "clientConfig": client,
            "rules": pod_creation(),
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "plain"}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        });
        if path == "mutate" {
            webhook["reinvocationPolicy"] = json!("IfNeeded");
        }
        api.apply(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": format!("{kind}WebhookConfiguration"),
            "metadata": {"name": "plain"},
            "webhooks": [webhook],
        }));
    }
    wait_until_placed(api, "plain", "shop");
}

/// One for each namespace. A selector picks it, which the API server checks before it runs any CEL.
fn add_admission_policies(api: &Api, numbers: std::ops::Range<usize>) {
    let name = |number| if number == 0 { "shop".to_owned() } else { format!("team-{number}") };
    for name in numbers.clone().map(name) {
        let object = |kind: &str, spec: Value| {
            let version = "admissionregistration.k8s.io/v1beta1";
            json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
        };
        let expression = format!(
            "[JSONPatch{{op: 'add', path: '/spec/tolerations/-', value: Object.spec.tolerations{{\
             key: 'pool', operator: 'Equal', value: '{name}', effect: 'NoSchedule'}}}}, \
             JSONPatch{{op: 'add', path: '/spec/nodeSelector', value: {{'pool': '{name}'}}}}]"
        );
        let policy = json!({
            "matchConstraints": {
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
                "resourceRules": pod_creation(),
            },
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}],
        });
        api.create(&object("MutatingAdmissionPolicy", policy));
        api.create(&object("MutatingAdmissionPolicyBinding", json!({"policyName": name})));
    }
    // They are loaded in order, so all are in force once the last is.
    if let Some(last) = numbers.last().map(name) {
        if last != "shop" {
            api.create_namespace(&last, &[]);
        }
        wait_until_placed(api, &last, &last);
    }
}
