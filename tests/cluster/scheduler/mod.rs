//! `usher explain` against the real scheduler, on seeded random clusters and pods.
//!
//! `SCHEDULER_SEEDS=0..60 tests/cluster/run scheduler::random --nocapture` runs other seeds than CI's.

mod carry_out;
mod each_filter;
mod live;
mod orders;
mod plan;
mod pods;
mod remedies;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use crate::dice::Dice;
use crate::harness::{Api, ControlPlane, Run, eventually, path_of};

const QUICK_SEEDS: Range<u64> = 0..5;
const PODS_PER_SEED: usize = 25;

/// What every run must have heard the scheduler say, or it proves too little.
const REASONS: [&str; 25] = [
    "bound",
    "gated",
    "were unschedulable",
    "untolerated taint",
    "Pod's node affinity/selector",
    "pod affinity terms conflict",
    "free ports",
    "Too many pods",
    "Insufficient cpu",
    "Insufficient memory",
    "Insufficient ephemeral-storage",
    "Insufficient example.com/gpu",
    "ReadWriteOncePod",
    "not found",
    "is being deleted",
    "non-existent persistentvolume",
    "unbound immediate",
    "PersistentVolume's node affinity",
    "persistent volumes to bind",
    "volume zone",
    "topology spread constraints",
    "missing required label",
    "match pod affinity rules",
    "match pod anti-affinity rules",
    "existing pods anti-affinity",
];

#[derive(Debug)]
enum Verdict {
    Bound(String),
    Gated,
    Unschedulable(String),
}

/// The range in `SCHEDULER_SEEDS`, or else the one that CI runs.
fn seeds(quick: Range<u64>) -> Range<u64> {
    std::env::var("SCHEDULER_SEEDS").map_or(quick, |text| {
        let (from, to) = text.split_once("..").expect("SCHEDULER_SEEDS is a range, such as 0..60");
        from.parse().unwrap()..to.parse().unwrap()
    })
}

/// A new scheduler fills its caches before it starts, so it never judges by a stale view.
fn start_scheduler(plane: &ControlPlane) -> impl Sized {
    let flags = [
        "--kubeconfig",
        &plane.kubeconfig,
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=2000",
    ];
    plane.spawn("kube-scheduler", &plane.command("kube-scheduler", &flags))
}

#[test]
fn random_pods_meet_the_verdict_that_explain_foretells() {
    let seeds = seeds(QUICK_SEEDS);
    // No controller would lift the finalizers that this plugin adds.
    let no_finalizers = "--disable-admission-plugins=StorageObjectInUseProtection";
    let plane = ControlPlane::builder().api_only().api_server_flag(no_finalizers).start();
    let (api, minor) = (&plane.api, plane.minor_version());
    world::found(api);

    let mut heard = BTreeMap::from(REASONS.map(|reason| (reason, 0)));
    let (mut count, mut disagreements) = (0, Vec::new());
    // The first cluster is made by hand, so that every filter objects whatever the seeds are.
    for seed in [None].into_iter().chain(seeds.map(Some)) {
        let probes = match seed.map(|seed| Dice::new(seed, minor)) {
            None => each_filter::build(api),
            Some(mut dice) => {
                world::build(api, &mut dice);
                (0..PODS_PER_SEED)
                    .map(|at| pods::probe(&mut dice, &format!("probe-{at}")))
                    .collect()
            }
        };
        // The scheduler alone changes the cluster from here on, so no case needs a second try.
        let scheduler = start_scheduler(&plane);
        for pod in probes {
            count += 1;
            let (verdict, errors) = compare(&plane, &pod, minor);
            let said = match &verdict {
                Verdict::Bound(_) => "bound",
                Verdict::Gated => "gated",
                Verdict::Unschedulable(message) => message,
            };
            for (reason, count) in &mut heard {
                let found = if ["bound", "gated"].contains(reason) {
                    said == *reason
                } else {
                    said.contains(reason)
                };
                *count += usize::from(found);
            }
            disagreements.extend(
                errors.iter().map(|error| format!("seed {seed:?}: {verdict:?}\n{error}\n{pod}")),
            );
        }
        drop(scheduler);
        world::clear(api);
    }

    println!("{count} pods, {} disagreements: {heard:#?}", disagreements.len());
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n\n"));
    heard.retain(|_, count| *count == 0);
    assert!(heard.is_empty(), "never heard: {heard:?}");
}

/// Asks usher of the manifest, lets the scheduler decide, and asks again of the live pod.
fn compare(plane: &ControlPlane, pod: &Value, minor: u32) -> (Verdict, Vec<String>) {
    let foretold = explain(plane, &["-f", "-"], &pod.to_string());
    plane.api.create(pod);
    let verdict = eventually("the scheduler decides", || verdict_on(&plane.api, pod));
    let [name, namespace] = ["name", "namespace"].map(|key| pod["metadata"][key].as_str().unwrap());
    let explained = explain(plane, &[name, "-n", namespace], "");
    if !matches!(verdict, Verdict::Bound(_)) {
        // A later pod could let it in, behind the test's back.
        world::remove(&plane.api, &path_of(pod));
    }
    let answers = [("manifest", foretold), ("live pod", explained)];
    let wrong = answers.iter().filter(|(_, answer)| !agrees(&verdict, answer, minor));
    let errors = wrong
        .map(|(of, answer)| {
            format!("of the {of}: {} {:#}", answer["schedulerMessage"], answer["nodes"])
        })
        .collect();
    (verdict, errors)
}

fn explain(plane: &ControlPlane, args: &[&str], input: &str) -> Value {
    let mut command = plane.command(env!("CARGO_BIN_EXE_usher"), &["explain", "-o", "json"]);
    let output = command.args(args).feed(input);
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

fn verdict_on(api: &Api, manifest: &Value) -> Option<Verdict> {
    let pod = api.get(&path_of(manifest));
    if let Some(node) = pod["spec"]["nodeName"].as_str() {
        return Some(Verdict::Bound(node.to_owned()));
    }
    let condition = &pod["status"]["conditions"][0];
    match condition["reason"].as_str() {
        Some("SchedulingGated") => Some(Verdict::Gated),
        Some("Unschedulable") => {
            Some(Verdict::Unschedulable(condition["message"].as_str()?.to_owned()))
        }
        Some(_) => panic!("the scheduler failed on {manifest}: {condition}"),
        None => {
            world::finish_bindings(api, &pod);
            None
        }
    }
}

fn agrees(verdict: &Verdict, answer: &Value, minor: u32) -> bool {
    let mut fitting =
        answer["nodes"].as_array().unwrap().iter().filter(|node| node["fits"] == true);
    match verdict {
        Verdict::Bound(name) => fitting.any(|node| node["name"] == name.as_str()),
        Verdict::Gated => answer["outcome"] == "Gated",
        Verdict::Unschedulable(message) => {
            let foretold = answer["schedulerMessage"].as_str().unwrap_or_default();
            fitting.next().is_none() && counts(foretold, minor) == counts(message, minor)
        }
    }
}

/// The reasons in an Unschedulable message and their counts of nodes, in the words of 1.34.
fn counts(message: &str, minor: u32) -> BTreeMap<&str, usize> {
    let (_, reasons) = message.split_once("available: ").unwrap_or_default();
    let reasons = reasons.split(". ").next().unwrap().trim_end_matches('.');
    let mut counts = BTreeMap::new();
    for part in reasons.split(", ") {
        let counted =
            part.split_once(' ').and_then(|(count, reason)| Some((count.parse().ok()?, reason)));
        let (count, reason) = counted.unwrap_or((0, part));
        let reason = match reason {
            _ if reason.contains("untolerated taint") => "untolerated taint",
            _ if reason.contains("ReadWriteOncePod") => "ReadWriteOncePod",
            "node(s) had volume node affinity conflict" => {
                "node(s) didn't match PersistentVolume's node affinity"
            }
            // Older schedulers do not count the nodes that `matchFields` rules out.
            _ if minor < 32
                && (reason.is_empty()
                    || reason.contains("plugin(s)")
                    || reason.contains("prefilter")) =>
            {
                continue;
            }
            _ => reason,
        };
        *counts.entry(reason).or_default() += count;
    }
    counts
}
