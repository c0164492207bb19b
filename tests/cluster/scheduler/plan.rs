//! `usher plan` against the real scheduler, on seeded random clusters whose workloads interact.
//!
//! Each cluster is planned, the policy is applied through the real webhook, and every pod is deleted
//! and created again. The test stands in for the controllers, so that it can shuffle the pods.
//!
//! Whether the scheduler's order can matter is decided without usher: `orders` tries every order and
//! every choice of node. `SCHEDULER_SEEDS=0..200 tests/cluster/run scheduler::plan --nocapture` runs
//! more seeds than CI does.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::orders::{App, Host, Key, Rule, possible_pending};
use super::pods::required;
use super::world::{HOST, ZONE, remove};
use super::{seeds, start_scheduler};
use crate::dice::Dice;
use crate::harness::{
    Api, ControlPlane, Run, USHER, Usher, cluster_policy, eventually, items, merged, node, path_of,
    pod, text, workload,
};

const QUICK_SEEDS: std::ops::Range<u64> = 0..40;

/// One cluster. All share an API server, each in its own namespace and on its own nodes.
struct World {
    name: String,
    hosts: Vec<Host>,
    apps: Vec<App>,
}

#[test]
fn random_restarts_leave_pending_the_pods_that_plan_foretells() {
    let plane = ControlPlane::builder().api_only().start();
    let (api, usher) = (&plane.api, Usher::install(&plane, &[]));
    let mut rows = Vec::new();
    for batch in Vec::from_iter(seeds(QUICK_SEEDS)).chunks(40) {
        let mut dice = Dice::new(batch[0], 0);
        let worlds: Vec<World> = batch.iter().map(|&seed| World::new(seed)).collect();
        worlds.iter().for_each(|world| world.create(api));
        let created = worlds.iter().flat_map(World::pods).collect();
        let today = schedule(&plane, created, &mut dice);
        // Each workload is scaled down to the pods that run today.
        let mut running = Vec::new();
        for pod in today {
            match pod["spec"]["nodeName"].is_string() {
                true => running.push(pod),
                false => remove(api, &path_of_item(&pod)),
            }
        }
        let worlds: Vec<World> =
            worlds.into_iter().map(|world| world.scaled_to(&running)).collect();

        let policies: Vec<Value> = worlds.iter().map(World::policy).collect();
        let file = plane.scratch.write("policies.json", json!({"items": policies}).to_string());
        let output = plane.command(USHER, &["plan", "-o", "json", "-p", &file]).feed("");
        let plan: Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));

        usher.apply(&policies);
        worlds.iter().for_each(|world| world.delete_pods(api));
        let after = schedule(&plane, worlds.iter().flat_map(World::pods).collect(), &mut dice);
        rows.extend(worlds.iter().map(|world| world.compare(&plan, &after)));
        worlds.iter().for_each(|world| world.delete_pods(api));
        remove(api, "/api/v1/nodes");
    }

    let (fixed, open): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.possible.len() == 1);
    let differ =
        |rows: &[&Row], same: fn(&Row) -> bool| rows.iter().filter(|row| !same(row)).count();
    println!(
        "Order cannot matter in {} clusters, {} of them with pending pods: {} disagreements.\n\
         It can in {}. There, plan differs in some workload's pending pods in {}, in their total in {}, \
         and in whether any pod is pending in {}. In {}, no order gives what plan says.",
        fixed.len(),
        differ(&fixed, |row| total(&row.real) == 0),
        differ(&fixed, |row| row.planned == row.real),
        open.len(),
        differ(&open, |row| row.planned == row.real),
        differ(&open, |row| total(&row.planned) == total(&row.real)),
        differ(&open, |row| (total(&row.planned) == 0) == (total(&row.real) == 0)),
        differ(&open, |row| row.possible.contains(&row.planned)),
    );
    for row in &rows {
        assert!(row.possible.contains(&row.real), "the search missed the real outcome: {row:#?}");
    }
    for row in &fixed {
        assert_eq!(row.planned, row.real, "{}", row.world);
    }
    let pending = differ(&fixed, |row| total(&row.real) == 0);
    assert!(0 < pending && pending < fixed.len(), "these seeds prove too little");
}

/// The pending pods of each workload of one cluster.
#[derive(Debug)]
struct Row {
    world: String,
    planned: Vec<usize>,
    real: Vec<usize>,
    possible: BTreeSet<Vec<usize>>,
}

fn total(pending: &[usize]) -> usize {
    pending.iter().sum()
}

/// Creates the pods in a random order, and gives them once the scheduler can bind no more.
fn schedule(plane: &ControlPlane, mut pods: Vec<Value>, dice: &mut Dice) -> Vec<Value> {
    let api = &plane.api;
    let is_bound = |pod: &Value| pod["spec"]["nodeName"].is_string();
    let is_decided = |pod: &Value| {
        is_bound(pod) || items(&pod["status"]["conditions"]).any(|c| c["reason"] == "Unschedulable")
    };
    while !pods.is_empty() {
        api.create(&pods.swap_remove(dice.between(0, pods.len() - 1)));
    }
    // A running scheduler retries after a delay that no test can see the end of. A new one tries
    // every pending pod once, so the last round is the one that binds nothing.
    let mut bound = 0;
    loop {
        let scheduler = start_scheduler(plane);
        eventually("the scheduler has tried every pod", || {
            api.list("/api/v1/pods").iter().all(is_decided)
        });
        drop(scheduler);
        let all = api.list("/api/v1/pods");
        let now = all.iter().filter(|pod| is_bound(pod)).count();
        if std::mem::replace(&mut bound, now) == now {
            return all;
        }
        for pod in all.iter().filter(|pod| !is_bound(pod)) {
            let status = format!("{}/status", path_of_item(pod));
            api.patch(&status, &json!({"status": {"conditions": null}}));
        }
    }
}

/// The path of a pod from a list, whose items do not name their kind.
fn path_of_item(pod: &Value) -> String {
    path_of(&merged(pod.clone(), json!({"apiVersion": "v1", "kind": "Pod"})))
}

impl World {
    fn new(seed: u64) -> Self {
        let dice = &mut Dice::new(seed, 0);
        let (old, new) = (dice.between(2, 3), dice.between(1, 3));
        let is_tainted = dice.chance(65);
        let host = |at| Host {
            is_new: at >= old,
            is_tainted: at >= old && is_tainted,
            zone: dice.between(0, 1),
            cpu: if at >= old { dice.pick(&[2, 4, 8]) } else { 8 },
        };
        let hosts = (0..old + new).map(host).collect();
        let count = dice.between(2, 3);
        let app = |at: usize| {
            let (key, any) =
                (dice.pick(&[Key::Host, Key::Host, Key::Zone]), dice.between(0, count - 1));
            // Affinity points backwards, because workloads in a circle could never have started.
            let earlier = Rule::Affinity(key, dice.between(0, at.saturating_sub(1)));
            let rules =
                [Rule::HostPort, Rule::AntiAffinity(key, any), Rule::Spread(key, any), earlier];
            App {
                replicas: dice.between(1, 3),
                cpu: dice.pick(&[0, 0, 1, 2, 3]),
                is_moved: at == 0 || dice.chance(70),
                rules: rules.into_iter().filter(|_| dice.chance(30)).collect(),
            }
        };
        Self { name: format!("seed-{seed}"), hosts, apps: (0..count).map(app).collect() }
    }

    fn create(&self, api: &Api) {
        api.create_namespace(&self.name, &[]);
        for (at, host) in self.hosts.iter().enumerate() {
            let labels = [
                &*format!("world={}", self.name),
                &format!("{ZONE}=zone-{}", host.zone),
                if host.is_new { "pool=new" } else { "pool=old" },
            ];
            let taints = if host.is_tainted { &["pool=new:NoSchedule"][..] } else { &[] };
            let size = json!({"status": {"allocatable": {"cpu": host.cpu.to_string()}}});
            api.create(&merged(node(&format!("{}-{at}", self.name), &labels, taints), size));
        }
        for (at, app) in self.apps.iter().enumerate() {
            api.create(&workload("ReplicaSet", &self.name, &format!("app-{at}"), self.spec(app)));
        }
    }

    fn spec(&self, app: &App) -> Value {
        let requests = json!({"requests": {"cpu": app.cpu.to_string()}});
        let container = json!({"name": "main", "image": "app", "resources": requests});
        let mut spec = json!({"nodeSelector": {"world": self.name}, "containers": [container]});
        let about = |key, app: usize| {
            let key = if key == Key::Host { HOST } else { ZONE };
            json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": format!("app-{app}")}}})
        };
        for &rule in &app.rules {
            match rule {
                Rule::HostPort => {
                    spec["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 80}]);
                }
                Rule::Affinity(key, app) => {
                    spec["affinity"]["podAffinity"] = required(vec![about(key, app)])
                }
                Rule::AntiAffinity(key, app) => {
                    spec["affinity"]["podAntiAffinity"] = required(vec![about(key, app)]);
                }
                Rule::Spread(key, app) => {
                    let rule = json!({"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"});
                    spec["topologySpreadConstraints"] = json!([merged(about(key, app), rule)]);
                }
            }
        }
        spec
    }

    fn pods(&self) -> Vec<Value> {
        let replicas = |(at, app): (usize, &App)| {
            let name = format!("app-{at}");
            let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name, "controller": true});
            let pod = pod(&self.name, &name, self.spec(app));
            (0..app.replicas).map(move |replica| {
                let metadata =
                    json!({"name": format!("{name}-{replica}"), "ownerReferences": [owner]});
                merged(pod.clone(), json!({"metadata": metadata}))
            })
        };
        self.apps.iter().enumerate().flat_map(replicas).collect()
    }

    fn delete_pods(&self, api: &Api) {
        remove(api, &format!("/api/v1/namespaces/{}/pods", self.name));
    }

    /// How many of these pods each workload has.
    fn count<'p>(&self, pods: impl IntoIterator<Item = &'p Value>) -> Vec<usize> {
        let own = pods.into_iter().filter(|pod| pod["metadata"]["namespace"] == self.name.as_str());
        let apps: Vec<_> = own.map(|pod| text(&pod["metadata"]["labels"]["app"])).collect();
        let count = |at| apps.iter().filter(|app| **app == format!("app-{at}")).count();
        (0..self.apps.len()).map(count).collect()
    }

    fn scaled_to(mut self, running: &[Value]) -> Self {
        let counts = self.count(running);
        self.apps.iter_mut().zip(counts).for_each(|(app, count)| app.replicas = count);
        self
    }

    fn policy(&self) -> Value {
        let moved = self.apps.iter().enumerate().filter(|(_, app)| app.is_moved);
        let names: Vec<_> = moved.map(|(at, _)| format!("app-{at}")).collect();
        let toleration = json!({"key": "pool", "value": "new", "effect": "NoSchedule"});
        let inject = json!({"nodeSelector": {"pool": "new"}, "tolerations": [toleration]});
        let matcher = json!({"namespaces": [self.name], "workloadNames": names});
        cluster_policy(&self.name, json!({"match": matcher, "inject": inject}))
    }

    fn compare(&self, plan: &Value, after: &[Value]) -> Row {
        let own = items(&plan["workloads"]).filter(|one| one["namespace"] == self.name.as_str());
        let planned: BTreeMap<_, _> = own
            .map(|one| (text(&one["name"]), one["pending"].as_u64().unwrap() as usize))
            .collect();
        Row {
            world: format!("{}: {:?} {:?}", self.name, self.hosts, self.apps),
            planned: planned.into_values().collect(),
            real: self.count(after.iter().filter(|pod| pod["spec"]["nodeName"].is_null())),
            possible: possible_pending(&self.hosts, &self.apps),
        }
    }
}
