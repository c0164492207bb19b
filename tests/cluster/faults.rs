//! Faults under steady pod creation, with two replicas behind the Service. In each, no pod is
//! admitted unplaced and no outsider gets in; in the graceful ones, no request fails.

pub mod load;

use std::sync::atomic::Ordering::Relaxed;

use load::{install, under_load};
use serde_json::{Value, json};

use crate::harness::{ControlPlane, Service, cluster_policy, eventually, path_of, pod, text};

const NONE: [&str; 0] = [];

fn plane() -> ControlPlane {
    ControlPlane::builder().api_only().start()
}

#[test]
fn a_rolling_restart_and_churn_fail_no_request() {
    let plane = plane();
    let mut usher = install(&plane, &[]);
    let failed = under_load(&plane.api, |load| {
        load.with_churn(|changes| {
            usher.rolling_restart();
            eventually("300 policies have changed", || changes.load(Relaxed) >= 300);
        });
    });
    assert_eq!(failed, NONE);
}

#[test]
fn a_killed_replica_and_a_restarted_api_server_let_nothing_through() {
    let plane = plane();
    let mut usher = install(&plane, &[]);
    let failed = under_load(&plane.api, |load| {
        // The API server may be talking to only one of the two, so each is killed in turn.
        for _ in 0..2 {
            usher.replicas.remove(0).process.kill();
            load.wait_for(30);
            usher.spawn_replica(&[]).wait_until_ready();
        }
    });
    for error in failed {
        assert!(error.contains("failed calling webhook"), "{error}");
    }

    under_load(&plane.api, |_| {
        plane.stop_api_server();
        for replica in &usher.replicas {
            replica.admin.get("/readyz");
        }
        plane.start_api_server();
    });
    usher.sync();
}

#[test]
fn an_expired_watch_fails_no_request_and_misses_no_change() {
    // With no watch cache, the API server forgets a version as soon as etcd compacts it.
    let plane = ControlPlane::builder()
        .api_only()
        .api_server_flag("--watch-cache=false")
        .api_server_flag("--etcd-compaction-interval=1s")
        .start();

    // usher reaches the API server through a link that the test can cut.
    let api_server = plane.api.url.strip_prefix("https://").unwrap().parse().unwrap();
    let link_address = plane.network.free_address();
    let connect = || {
        let link = Service::listen(link_address);
        (link.add(api_server, plane.api.clone(), "/livez".into()), link)
    };
    let link = connect();
    let kubeconfig = plane.scratch.path("linked.kubeconfig");
    let mut config: Value =
        serde_json::from_slice(&std::fs::read(&plane.kubeconfig).unwrap()).unwrap();
    config["clusters"][0]["cluster"]["server"] = format!("https://{link_address}").into();
    config["clusters"][0]["cluster"]["tls-server-name"] = api_server.ip().to_string().into();
    plane.scratch.write("linked.kubeconfig", config.to_string());
    let env = json!([{"name": "KUBECONFIG", "value": kubeconfig}]);
    let usher = install(&plane, &["--set-json", &format!("env={env}")]);

    let marking = |name: &str| {
        let inject = json!({"tolerations": [{"key": name, "operator": "Exists"}]});
        cluster_policy(name, json!({"match": {"namespaces": ["insiders"]}, "inject": inject}))
    };
    let placed =
        || plane.api.dry_run(&pod("insiders", "probe", json!({}))).ok()["spec"].to_string();
    usher.apply([&marking("deleted-unseen")]);

    let failed = under_load(&plane.api, |_| {
        drop(link);
        plane.api.delete(&path_of(&marking("deleted-unseen")));
        let created = plane.api.create(&marking("created-unseen"));
        let version = text(&created["metadata"]["resourceVersion"]);
        let then =
            format!("/api/v1/namespaces?resourceVersion={version}&resourceVersionMatch=Exact");
        eventually("etcd has forgotten both changes", || plane.api.try_get(&then).code == 410);
        assert!(placed().contains("deleted-unseen"), "the last state is served meanwhile");

        let _link = connect();
        usher.sync();
        assert!(placed().contains("created-unseen") && !placed().contains("deleted-unseen"));
    });
    assert_eq!(failed, NONE);
}
