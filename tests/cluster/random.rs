//! The API server accepts whatever usher makes of random pods under random policies.

mod draw;

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::harness::{
    Api, ControlPlane, Reply, Usher, cluster_policy, merged, node, path_of, workload, yaml,
};
use crate::specs::placed_by;

const CASES: usize = 500;

struct Case {
    pod: Value,
    policies: Vec<Value>,
}

#[test]
fn the_api_server_accepts_every_result() {
    let plane = ControlPlane::builder().api_only().start();
    let api = &plane.api;
    api.create(&node("plain", &["pool=4", "cores=16"], &[]));
    api.create(&node("held", &["pool=a"], &["pool=a:NoSchedule"]));
    api.create_namespace("random", &[]);
    for class in [
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: 0, preemptionPolicy: Never}",
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}",
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, handler: h, overhead: {podFixed: {memory: 1.5Gi}}}",
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: h, overhead: {podFixed: {cpu: 0.25}}, \
         scheduling: {nodeSelector: {example.com/tier: a}, tolerations: [{key: pool, operator: Exists}]}}",
    ] {
        api.create(&yaml(class));
    }
    let usher = Usher::install(&plane, &[]);

    let reserve = json!({"label": "pool=a", "taint": "pool=a:NoSchedule"});
    api.create(&cluster_policy(
        "held",
        json!({"match": {"namespaces": ["elsewhere"]}, "reserve": reserve}),
    ));
    let mut dice = Dice::new(1, plane.minor_version());
    let cases: Vec<_> =
        (0..CASES).map(|number| Case::install(api, &mut dice, &format!("case-{number}"))).collect();
    usher.sync();

    let (mut pods, mut daemon_sets, mut faults) = (0, 0, Vec::new());
    for (number, case) in cases.iter().enumerate() {
        let mut tally = |placed: &mut usize, outcome: Result<bool, String>| match outcome {
            Ok(was_placed) => *placed += usize::from(was_placed),
            Err(fault) => {
                faults.push(format!("{fault}\n  {}\n  {}", case.pod, json!(case.policies)))
            }
        };
        tally(&mut pods, case.as_pod(api));
        if number % 3 == 0 {
            tally(&mut daemon_sets, case.as_daemon_set(api));
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    println!("usher placed {pods} pods and {daemon_sets} DaemonSets");
    assert!(pods > CASES * 2 / 3 && daemon_sets > CASES / 6, "the cases prove little");
}

impl Case {
    fn install(api: &Api, dice: &mut Dice, name: &str) -> Case {
        let count = dice.between(1, 3);
        let install = |number| {
            // Some draws add nothing, or contradict themselves, and usher refuses those.
            let mut draws = (0..20).map(|_| draw::policy(dice, &format!("{name}-{number}"), name));
            draws.find(|policy| api.try_create(policy).is_ok()).expect("usher accepts some policy")
        };
        Case { policies: (0..count).map(install).collect(), pod: draw::pod(dice, name) }
    }

    /// Applies the pod twice, and tells whether usher placed it.
    fn as_pod(&self, api: &Api) -> Result<bool, String> {
        let Some(first) = admitted(api.try_apply(&self.pod), "pods")? else { return Ok(false) };
        // A manifest that was overridden asks for a real change, which Kubernetes forbids.
        if self.policies.iter().all(|policy| policy["spec"]["onConflict"] != "Override") {
            let (mut before, second) = (first.clone(), api.try_apply(&self.pod));
            // For a class with tolerations, the API server drops any that another covers, and an apply brings those back.
            if first["spec"]["runtimeClassName"] == "sandbox" {
                before["spec"]["tolerations"] = second.body["spec"]["tolerations"].clone();
            }
            unchanged("a second apply", &before, second)?;
        }
        Ok(placed_by(&first).is_some())
    }

    /// Makes a DaemonSet of the pod, puts its manifest back, and tells whether usher placed it.
    fn as_daemon_set(&self, api: &Api) -> Result<bool, String> {
        let name = self.pod["metadata"]["name"].as_str().unwrap();
        let manifest = workload("DaemonSet", "random", name, self.pod["spec"].clone());
        let Some(first) = admitted(api.try_apply(&manifest), "daemonsets")? else {
            return Ok(false);
        };
        unchanged("a second apply", &first, api.try_apply(&manifest))?;
        unchanged("a replace", &first, api.try_replace(&manifest))?;

        let restart =
            json!({"spec": {"template": {"metadata": {"annotations": {"restarted": "now"}}}}});
        let restarted = api.try_patch(&path_of(&manifest), &restart);
        unchanged("a restart", &merged(first.clone(), restart), restarted)?;
        Ok(placed_by(&first["spec"]["template"]).is_some())
    }
}

/// Only /mutate may refuse: not the API server's validation, and not /validate after it.
fn admitted(reply: Reply, webhook: &str) -> Result<Option<Value>, String> {
    let refusal = format!(r#"admission webhook "{webhook}-"#);
    if reply.code == 403 && reply.message().starts_with(&refusal) {
        Ok(None)
    } else {
        reply.result().map(Some)
    }
}

fn unchanged(by: &str, before: &Value, reply: Reply) -> Result<(), String> {
    let kind = &before["kind"];
    let after = reply.result().map_err(|error| format!("{by} of the {kind} failed: {error}"))?;
    let change = json_patch::diff(&before["spec"], &after["spec"]);
    if change.is_empty() { Ok(()) } else { Err(format!("{by} changed the {kind}: {change}")) }
}
