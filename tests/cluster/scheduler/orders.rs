//! Every way in which a scheduler could fill a tiny cluster. It shares no code with usher, and the
//! real scheduler's outcome is checked to be among its answers.

use std::collections::{BTreeSet, HashSet};

/// A node. Moved workloads must run on the new ones, and only they tolerate the taint.
#[derive(Debug)]
pub struct Host {
    pub is_new: bool,
    pub is_tainted: bool,
    pub zone: usize,
    pub cpu: usize,
}

/// A workload.
#[derive(Debug)]
pub struct App {
    pub replicas: usize,
    pub cpu: usize,
    pub is_moved: bool,
    pub rules: Vec<Rule>,
}

/// A topology key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Host,
    Zone,
}

/// A rule of a workload's pods. The number is the workload that the rule is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    HostPort,
    Affinity(Key, usize),
    AntiAffinity(Key, usize),
    /// With a `maxSkew` of 1.
    Spread(Key, usize),
}

/// The bound pods, each as its workload and its node, sorted.
type Bound = Vec<(usize, usize)>;

/// Each outcome in which no further pod can be bound, as the number of pending pods of each workload.
pub fn possible_pending(hosts: &[Host], apps: &[App]) -> BTreeSet<Vec<usize>> {
    let (mut outcomes, mut seen, mut stack) = (BTreeSet::new(), HashSet::new(), vec![Bound::new()]);
    while let Some(bound) = stack.pop() {
        let pending =
            |app: usize| apps[app].replicas - bound.iter().filter(|pod| pod.0 == app).count();
        let steps: Vec<_> = (0..apps.len())
            .flat_map(|app| (0..hosts.len()).map(move |host| (app, host)))
            .filter(|&(app, host)| pending(app) > 0 && fits(hosts, apps, &bound, app, host))
            .collect();
        if steps.is_empty() {
            outcomes.insert((0..apps.len()).map(pending).collect());
        }
        for step in steps {
            let mut next = [&bound[..], &[step]].concat();
            next.sort_unstable();
            stack.extend(seen.insert(next.clone()).then_some(next));
        }
    }
    outcomes
}

fn fits(hosts: &[Host], apps: &[App], bound: &Bound, app: usize, host: usize) -> bool {
    let are_near =
        |key, a: usize, b: usize| a == b || key == Key::Zone && hosts[a].zone == hosts[b].zone;
    let near = |key, other, host| {
        bound.iter().filter(|pod| pod.0 == other && are_near(key, pod.1, host)).count()
    };
    let here = || bound.iter().filter(|pod| pod.1 == host).map(|pod| &apps[pod.0]);
    let selects = |host: &usize| !apps[app].is_moved || hosts[*host].is_new;
    let holds = |rule: &Rule| match *rule {
        Rule::HostPort => !here().any(|other| other.rules.contains(rule)),
        Rule::AntiAffinity(key, other) => near(key, other, host) == 0,
        Rule::Affinity(key, other) => {
            near(key, other, host) > 0 || other == app && bound.iter().all(|pod| pod.0 != app)
        }
        Rule::Spread(key, other) => {
            let counted = bound.iter().filter(|pod| pod.0 == other && selects(&pod.1));
            let count = |host| counted.clone().filter(|pod| are_near(key, pod.1, host)).count();
            let fewest = (0..hosts.len()).filter(selects).map(count).min().unwrap();
            count(host) + usize::from(other == app) <= fewest + 1
        }
    };
    let is_kept_off = bound.iter().any(|&(other, at)| {
        let forbids = |key| apps[other].rules.contains(&Rule::AntiAffinity(key, app));
        [Key::Host, Key::Zone].into_iter().any(|key| forbids(key) && are_near(key, at, host))
    });
    selects(&host)
        && (apps[app].is_moved || !hosts[host].is_tainted)
        && here().map(|other| other.cpu).sum::<usize>() + apps[app].cpu <= hosts[host].cpu
        && apps[app].rules.iter().all(holds)
        && !is_kept_off
}
