//! DaemonSets that a restart alone does not move.

use serde_json::json;

use super::{INSTALLED, Shop};
use crate::harness::{START_MILLIS, merged, path_of, workload};

#[test]
fn pods_that_a_restart_leaves_behind_are_evicted_and_get_no_replacement() {
    let shop = Shop::new("withdrawn");
    let policy = shop.send_to("b", json!({"inject": {"nodeSelector": null}}));
    let on_delete = json!({"spec": {"updateStrategy": {"type": "OnDelete"}}});
    let agent = merged(workload("DaemonSet", shop.name, "agent", json!({})), on_delete);
    let path = path_of(&shop.api.create(&agent));
    shop.api.wait_until_ready(shop.name, "agent", 5);
    shop.api.budget(shop.name, &["agent"], 2, 5);
    INSTALLED.delete([&policy]);

    // A NoSchedule taint does not make the controller delete them.
    let history = shop.api.history(shop.name, || {
        shop.run(&["--yes"]).says(0, &["restarted", "evicted pod agent-"]);
    });
    assert_eq!((shop.pools("agent"), history.stopped().len()), ("aa".into(), 3));
    assert_eq!(shop.generation(&path), 2);
}

#[test]
fn a_restart_that_leaves_the_template_stale_stops_the_run() {
    let shop = Shop::new("unchanged");
    shop.api.create(&workload("DaemonSet", shop.name, "agent", json!({})));
    shop.api.wait_until_ready(shop.name, "agent", 2);
    let policy = shop.send_to("b", json!({}));
    let run = shop.start(&[]).until("[y/N] ");
    INSTALLED.delete([&policy]);
    run.finish("y\n").says(1, &["its template is still stale after a restart"]);
}

#[test]
fn a_rollout_that_is_stuck_on_new_nodes_is_taken_back() {
    let shop = Shop::new("stuck");
    shop.api.create(&workload("DaemonSet", shop.name, "agent", json!({})));
    shop.api.wait_until_ready(shop.name, "agent", 2);
    let held = json!({"inject": {"nodeSelector": null, "annotations": {START_MILLIS: "never"}}});
    let policy = shop.send_to("b", held);
    shop.run(&["--yes", "--timeout=2s"]).says(1, &["restarted", "to be Ready on node"]);

    INSTALLED.delete([&policy]);
    shop.run(&["--yes", "--timeout=60s"]).says(0, &["restarted"]);
    assert_eq!(shop.pools("agent"), "aa");
}
