//! Every remedy that `usher explain` offers a random Pending pod gets it bound by the real scheduler.
//!
//! `SCHEDULER_SEEDS=0..20 tests/cluster/run scheduler::remedies --nocapture` runs other seeds than CI's.

use std::collections::BTreeMap;

use serde_json::Value;

use super::carry_out::{Attempt, POD_CHANGES};
use super::{Verdict, explain, pods, seeds, start_scheduler, verdict_on, world};
use crate::dice::Dice;
use crate::harness::{ControlPlane, eventually, items, path_of, text};

const PODS_PER_SEED: usize = 16;

/// A pod that the scheduler has found no node for, and what usher says about it.
struct Pending {
    manifest: Value,
    stored: Value,
    remedies: Value,
}

#[test]
fn each_remedy_gets_a_random_pending_pod_bound() {
    let no_finalizers = "--disable-admission-plugins=StorageObjectInUseProtection";
    let plane = ControlPlane::builder().api_only().api_server_flag(no_finalizers).start();
    let (api, minor) = (&plane.api, plane.minor_version());
    world::found(api);
    let (mut made, mut failures) = (BTreeMap::<_, usize>::new(), Vec::new());
    let (mut pods, mut without_remedy, mut remedies) = (0, 0, 0);
    for seed in seeds(0..2) {
        let rebuild = || {
            let mut dice = Dice::new(seed, minor);
            world::clear(api);
            world::build(api, &mut dice);
            dice
        };
        let mut dice = rebuild();
        let _scheduler = start_scheduler(&plane);
        let probes = (0..PODS_PER_SEED).map(|at| pods::probe(&mut dice, &format!("probe-{at}")));
        let pending: Vec<_> = probes.filter_map(|manifest| pending(&plane, manifest)).collect();
        pods += pending.len();
        without_remedy += pending.iter().filter(|one| items(&one.remedies).count() == 0).count();
        for Pending { manifest, stored, remedies: offered } in &pending {
            for remedy in items(offered) {
                remedies += 1;
                let node = remedy["nodes"][0].as_str().unwrap_or("");
                let mut attempt = Attempt { api, pod: manifest.clone(), stored, node };
                let kinds: Vec<_> =
                    items(&remedy["changes"]).map(|one| attempt.carry_out(text(one))).collect();
                kinds.iter().for_each(|kind| *made.entry(*kind).or_default() += 1);
                if let Err(answer) = schedule(&plane, &attempt.pod) {
                    println!("seed {seed}: a remedy failed: {remedy}");
                    failures.push(format!("seed {seed}: {remedy}\nleft: {answer}\n{manifest}"));
                }
                let is_to_the_pod = |kind: &&str| POD_CHANGES.iter().any(|(own, _)| own == kind);
                if !kinds.iter().all(is_to_the_pod) || manifest["spec"]["volumes"].is_array() {
                    rebuild();
                }
            }
        }
    }
    println!(
        "{pods} Pending pods, {without_remedy} with no remedy, {remedies} remedies: {made:#?}"
    );
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(remedies > pods && without_remedy * 10 <= pods, "too few remedies were offered");
}

fn pending(plane: &ControlPlane, mut manifest: Value) -> Option<Pending> {
    // The test keeps claims in this namespace only.
    if manifest["spec"]["volumes"].is_array() {
        manifest["metadata"]["namespace"] = world::NAMESPACES[0].0.into();
    }
    // A pod that is bound would change the cluster for the others.
    if explain(plane, &["-f", "-"], &manifest.to_string())["outcome"] == "Fits" {
        return None;
    }
    let stored = plane.api.create(&manifest);
    let verdict = eventually("the scheduler decides", || verdict_on(&plane.api, &manifest));
    assert!(!matches!(verdict, Verdict::Bound(_)), "{manifest}");
    let [name, namespace] = ["name", "namespace"].map(|key| text(&manifest["metadata"][key]));
    let remedies = explain(plane, &[name, "-n", namespace], "")["remedies"].take();
    world::remove(&plane.api, &path_of(&manifest));
    Some(Pending { manifest, stored, remedies })
}

/// Has the scheduler bind the pod, and removes it again. It does not wait for a pod that usher itself
/// sees no node for.
fn schedule(plane: &ControlPlane, pod: &Value) -> Result<(), Value> {
    let (api, mut answer) = (&plane.api, explain(plane, &["-f", "-"], &pod.to_string()));
    if answer["outcome"] != "Fits" {
        return Err(answer["nodes"].take());
    }
    api.create(pod);
    // The scheduler tries again when it learns of a change to the cluster.
    eventually(&format!("{pod} is bound"), || {
        let stored = api.get(&path_of(pod));
        world::finish_bindings(api, &stored);
        stored["spec"]["nodeName"].as_str().map(drop).ok_or(stored["status"].clone())
    });
    world::remove(api, &path_of(pod));
    Ok(())
}
