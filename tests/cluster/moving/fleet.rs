//! A namespace with one workload of each sort is moved while its pods are watched.

use std::time::Duration;

use serde_json::json;

use super::{Shop, slow};
use crate::harness::{History, Operator, START_MILLIS, merged, pod, workload};

const STORES: [&str; 3] = ["store-1", "store-2", "store-3"];
/// Each app that can be moved, apart from the DaemonSet, and how many pods it has.
const MOVED: [(&str, usize); 7] = [
    ("db", 3),
    ("recreated", 2),
    ("store-1", 1),
    ("store-2", 1),
    ("store-3", 2),
    ("tight", 3),
    ("web", 4),
];

/// Gives the operator, and the path of the Deployment `web`.
fn fill(shop: &Shop) -> (Operator, String) {
    let (api, name) = (shop.api, shop.name);
    api.create(&merged(
        workload("DaemonSet", name, "agent", json!({})),
        json!({"spec": {"template": slow()}}),
    ));
    let unfinished =
        json!({"spec": {"template": {"metadata": {"annotations": {START_MILLIS: "never"}}}}});
    api.create(&merged(workload("Job", name, "batch", json!({})), unfinished));
    api.create(&pod(name, "bare", json!({})));
    let operator = shop.database(json!({"members": 3}));
    for (store, count) in STORES.into_iter().zip([1, 1, 2]) {
        shop.workload("StatefulSet", store, count, json!({}));
    }
    shop.workload("Deployment", "recreated", 2, json!({"strategy": {"type": "Recreate"}}));
    shop.workload(
        "Deployment",
        "tight",
        3,
        json!({"strategy": {"rollingUpdate": {"maxUnavailable": 2}}}),
    );
    let web = shop.workload("Deployment", "web", 4, json!({}));
    api.wait_until_ready(name, "agent", 2);
    api.nodes_of(name, "batch", 1);
    api.budget(name, &STORES, 3, 4);
    api.budget(name, &["tight"], 2, 3);
    api.budget(name, &["web"], 3, 4);
    (operator, web)
}

#[track_caller]
fn assert_moved_within_budgets(shop: &Shop, history: &History, pool: &str) {
    for (apps, least) in
        [(&STORES[..], 3), (&["tight"], 2), (&["web"], 3), (&["db"], 2), (&["recreated"], 1)]
    {
        assert!(history.fewest(apps) >= least, "{apps:?} fell to {}", history.fewest(apps));
    }
    let nodes = if pool == "a" { 2 } else { 3 };
    for (app, count) in MOVED.into_iter().chain([("agent", nodes)]) {
        assert_eq!(shop.pools(app), pool.repeat(count), "{app}");
        assert_eq!(history.0.last().unwrap().count(&[app]), count, "{app}");
    }
    assert_eq!([shop.pools("bare"), shop.pools("batch")], ["a", "a"]);
    assert!(!history.stopped().contains(&"bare"));
}

#[test]
fn nothing_changes_without_the_rights_and_a_yes_and_then_no_budget_is_broken() {
    let shop = Shop::new("fleet");
    let (_operator, web) = fill(&shop);
    shop.api.budget(shop.name, &["db"], 2, 3);
    shop.send_to("b", json!({}));
    shop.grant("usher-reader");
    let account = shop.account();
    let user = ["--kubeconfig", &account];

    let history = shop.api.history(shop.name, || {
        let run = shop.run(&[&user[..], &["--yes"]].concat());
        let missing = [
            "create pods/eviction",
            "create events",
            "create pods",
            "patch deployments",
            "patch daemonsets",
        ];
        run.says(
            2,
            &missing
                .map(|right| format!("  {right} in namespace fleet\n"))
                .each_ref()
                .map(String::as_str),
        );
        assert!(!run.stderr.contains("  list "), "{run:?}");
        shop.run(&[&user[..], &["--dry-run"]].concat())
            .says(0, &["Context: fleet (https://", "8 workloads"]);
        for answer in ["", "\n", "n\n", "yes please\n"] {
            let run =
                shop.start(&[]).until("Move 8 workloads in context admin? [y/N] ").finish(answer);
            run.says(1, &["nothing was changed", "Pod/bare in fleet", "Job/batch in fleet"]);
        }
    });
    assert_eq!((history.stopped(), shop.generation(&web)), (vec![], json!(1)));
    let events = "/api/v1/namespaces/fleet/events?labelSelector=placement.usher%2Fmove";
    assert_eq!(shop.api.list(events).len(), 0);

    shop.grant("usher-mover");
    let history = shop.api.history(shop.name, || {
        let run = shop
            .start(&[&user[..], &["--parallel=4", "-ojson"]].concat())
            .until("[y/N] ")
            .finish("y\n");
        run.says(0, &["Database/db in fleet: evicted pod db-2", "Deployment/web in fleet: moved"]);
        let evicted = ["db", "recreated", "store-1", "store-2", "store-3", "tight"];
        let mut expected = Vec::from(evicted.map(|name| format!("{name} Evict Moved")));
        expected.insert(0, "agent Restart Moved".into());
        expected.extend(
            ["web Restart Moved", "bare LeaveAlone LeftAlone", "batch LeaveAlone LeftAlone"]
                .map(String::from),
        );
        assert_eq!(run.outcomes(), expected);
    });
    assert_moved_within_budgets(&shop, &history, "b");
    assert!(history.fewest(&["db", "recreated"]) < 4, "the two did not move at once");
    shop.run(&[]).says(0, &["There is nothing that usher can move in namespace fleet."]);
}

/// `USHER_INTERRUPTS` raises their number, and `USHER_SEED` chooses other moments.
#[test]
fn it_can_be_killed_at_any_point_and_run_again() {
    let number = |name, default: u64| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(number("USHER_SEED", 1));
    let mut interrupts = number("USHER_INTERRUPTS", 12);
    let shop = Shop::new("interrupted");
    // The database has no budget, and usher cannot read how many pods it should have.
    let (_operator, web) = fill(&shop);
    for (round, pool) in ["b", "a"].into_iter().cycle().enumerate() {
        shop.send_to(pool, json!({}));
        let history = shop.api.history(shop.name, || {
            while interrupts > 0 {
                let mut run =
                    shop.start(&["--yes", "--parallel", random.choice(["1", "1", "3"]).unwrap()]);
                std::thread::sleep(Duration::from_millis(random.u64(100..1500)));
                match run.child.try_wait().unwrap() {
                    Some(_) => return run.finish("").says(0, &[]),
                    None => interrupts -= 1,
                }
            }
            shop.run(&["--yes"]).says(0, &[]);
        });
        assert_moved_within_budgets(&shop, &history, pool);
        assert_eq!(shop.generation(&web), round + 2, "a Deployment is restarted once");
        // The second round moves pods that carry usher's record of the first.
        if interrupts == 0 && round > 0 {
            break;
        }
    }
}
