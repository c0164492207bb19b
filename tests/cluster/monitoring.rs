//! The chart's ServiceMonitor, alerts and dashboard, against a real Prometheus that scrapes usher.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::process::Command;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use usher::tls::Pair;

use crate::harness::{
    Api, ControlPlane, Process, Run, USHER, Usher, cluster_policy, eventually, items, pod,
    repository, text, yamls,
};

/// What the chart renders with all monitoring on.
struct Chart(Vec<Value>);

impl Chart {
    fn render(plane: &ControlPlane) -> Chart {
        let values = ["serviceMonitor", "alerts", "dashboard"].map(|part| {
            format!("--set=monitoring.{part}.enabled=true,monitoring.{part}.labels.release=ours")
        });
        let chart = repository("manifests/chart");
        Chart(yamls(
            &plane
                .helm(&["template", "usher", &chart, "-n", "usher-system", crate::harness::IMAGE])
                .args(values)
                .ok(),
        ))
    }

    fn object(&self, kind: &str) -> &Value {
        self.0.iter().find(|object| object["kind"] == kind).expect(kind)
    }

    fn alerts(&self) -> impl Iterator<Item = &Value> {
        items(&self.object("PrometheusRule")["spec"]["groups"]).flat_map(|it| items(&it["rules"]))
    }

    fn dashboard_queries(&self) -> Vec<String> {
        let dashboard = text(&self.object("ConfigMap")["data"]["usher.json"]);
        let dashboard: Value = serde_json::from_str(dashboard).unwrap();
        let targets = items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"]));
        targets.map(|target| text(&target["expr"]).replace("$__rate_interval", "1m")).collect()
    }

    /// The scrape job that the Prometheus Operator would make of the ServiceMonitor.
    fn job(&self, targets: &[SocketAddr]) -> Value {
        let (monitor, service) = (&self.object("ServiceMonitor")["spec"], self.object("Service"));
        for (key, value) in monitor["selector"]["matchLabels"].as_object().unwrap() {
            assert_eq!(&service["metadata"]["labels"][key], value);
        }
        let endpoint = &monitor["endpoints"][0];
        let port = items(&service["spec"]["ports"]).find(|port| port["name"] == endpoint["port"]);
        let container = &self.object("Deployment")["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(port.unwrap()["targetPort"], container["readinessProbe"]["httpGet"]["port"]);
        json!({
            "job_name": service["metadata"]["name"],
            "metrics_path": endpoint["path"],
            "static_configs": [{"targets": targets}],
        })
    }
}

struct Prometheus {
    api: Api,
    _process: Process,
}

impl Prometheus {
    /// With the chart's alerts, which here fire without their wait.
    fn start(plane: &ControlPlane, chart: &Chart, targets: &[SocketAddr]) -> Prometheus {
        let as_shipped = chart.object("PrometheusRule")["spec"].to_string();
        let as_shipped = plane.scratch.write("shipped-rules.json", as_shipped);
        plane.command("promtool", &["check", "rules", &as_shipped]).ok();

        let mut rules: Vec<_> = chart.alerts().cloned().collect();
        rules.iter_mut().for_each(|rule| rule["for"] = json!("0s"));
        let rules = json!({"groups": [{"name": "usher", "rules": rules}]});
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [plane.scratch.write("rules.json", rules.to_string())],
            "scrape_configs": [chart.job(targets)],
        });
        let address = plane.network.free_address();
        let mut command = Command::new("prometheus");
        command.args([
            format!("--config.file={}", plane.scratch.write("prometheus.json", config.to_string())),
            format!("--storage.tsdb.path={}", plane.scratch.path("tsdb")),
            format!("--web.listen-address={address}"),
        ]);
        let (api, mut process) = (plain(address), plane.spawn("prometheus", &command));
        process.wait_until("Prometheus is ready", || api.try_get("/-/ready").is_ok());
        Prometheus { api, _process: process }
    }

    /// The values of the series that a query gives, less the NaNs.
    fn values(&self, query: &str) -> Vec<f64> {
        let query: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let reply = self.api.get(&format!("/api/v1/query?query={query}"));
        let values =
            items(&reply["data"]["result"]).map(|it| text(&it["value"][1]).parse().unwrap());
        values.filter(|value: &f64| !value.is_nan()).collect()
    }

    fn firing(&self) -> BTreeSet<String> {
        let reply = self.api.get("/api/v1/alerts");
        let name = |alert: &Value| {
            let annotations = alert["annotations"].to_string();
            assert!(
                !annotations.contains("<error") && !annotations.contains("  "),
                "{annotations}"
            );
            text(&alert["labels"]["alertname"]).to_owned()
        };
        items(&reply["data"]["alerts"]).map(name).collect()
    }

    /// Repeats `cause` until the alert fires: a rate needs a scrape on each side of the event.
    #[track_caller]
    fn fires(&self, alert: &str, mut cause: impl FnMut()) -> String {
        eventually(&format!("{alert} fires"), || {
            cause();
            self.firing().take(alert)
        })
    }
}

fn plain(address: SocketAddr) -> Api {
    Api::new(&format!("http://{address}"), "", "")
}

fn write_certificate(plane: &ControlPlane, days: u64) {
    let (now, lifetime) = (Timestamp::now(), Duration::from_hours(24 * days));
    let pair =
        Pair::new_authority(now, lifetime).unwrap().issue(&["usher"], now, lifetime).unwrap();
    plane.scratch.write("pair.pem", pair.chain_pem() + pair.key_pem());
}

/// A second usher, on files, for the metrics that only files have. Gives its admin address.
fn serve_files(plane: &ControlPlane) -> (Process, SocketAddr) {
    write_certificate(plane, 90);
    let (address, admin) = (plane.network.free_address(), plane.network.free_address());
    let pair = plane.scratch.path("pair.pem");
    let mut command = Command::new(USHER);
    command.args(["serve", "--tls-cert", &pair, "--tls-key", &pair]);
    command.args([format!("--listen={address}"), format!("--admin-listen={admin}")]);
    let mut process = plane.spawn("usher-files", &command);
    process.wait_until("usher is ready", || plain(admin).try_get("/readyz").is_ok());
    (process, admin)
}

#[test]
fn every_query_has_data_every_alert_has_its_cause_and_all_is_documented() {
    let plane = ControlPlane::builder().api_only().start();
    let chart = Chart::render(&plane);
    let mut usher = Usher::install(&plane, &[]);
    let (on_files, files_admin) = serve_files(&plane);
    let prometheus =
        Prometheus::start(&plane, &chart, &[usher.replicas[0].admin_address, files_admin]);
    for kind in ["ServiceMonitor", "PrometheusRule", "ConfigMap"] {
        assert_eq!(chart.object(kind)["metadata"]["labels"]["release"], "ours");
    }

    let in_mode = |key: &str, mode: &str| {
        let inject = json!({"nodeSelector": {key: "yes"}});
        cluster_policy(
            key,
            json!({"match": {"namespaces": ["shop"]}, "inject": inject, "mode": mode}),
        )
    };
    plane.api.create_namespace("shop", &[]);
    usher.apply([&in_mode("enforced", "Enforce"), &in_mode("audited", "Audit")]);
    let admit_pods = || {
        plane.api.dry_run(&pod("shop", "placed", json!({}))).ok();
        plane
            .api
            .dry_run(&pod("shop", "refused", json!({"nodeSelector": {"enforced": "no"}})))
            .denied();
    };
    let queries = chart.dashboard_queries();
    assert!(!queries.is_empty());
    for query in queries {
        eventually(&format!("{query} has data"), || {
            admit_pods();
            !prometheus.values(&query).is_empty()
        });
    }
    // Whether usher is slow depends on the machine.
    eventually("a healthy usher raises no alert", || {
        let firing = prometheus.firing();
        if firing.iter().all(|alert| alert == "UsherSlow") { Ok(()) } else { Err(firing) }
    });
    assert_documented(
        &chart,
        &(usher.replicas[0].metrics() + text(&plain(files_admin).get("/metrics"))),
    );

    let mut tried = BTreeSet::new();
    let replica = &usher.replicas[0];
    let post =
        |body: Value| drop(replica.webhook.send("POST", "/mutate", "application/json", &body));
    let unreadable = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1"}});
    tried.insert(prometheus.fires("UsherCannotDecide", || post(unreadable.clone())));
    tried.insert(prometheus.fires("UsherRejectsRequests", || post(json!("no review"))));
    tried.insert(
        prometheus.fires("UsherHandshakesFail", || drop(plain(replica.address).try_get("/"))),
    );

    write_certificate(&plane, 1);
    tried.insert(prometheus.fires("UsherCertificateExpiring", || ()));
    plane.scratch.write("pair.pem", "ruined");
    tried.insert(prometheus.fires("UsherReloadFailing", || ()));

    plane.api.delete("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/usher");
    let invalid = cluster_policy("invalid", json!({"match": {}}));
    tried.insert(prometheus.fires("UsherInvalidPolicy", || drop(plane.api.try_create(&invalid))));

    // These two would take minutes to reach their thresholds. So they fire on made-up samples, under
    // names and labels that the real replica is shown to have.
    plane.stop_api_server();
    let bucket = |le| {
        format!(r#"usher_review_duration_seconds_bucket{{job="usher",hook="mutate",le="{le}"}}"#)
    };
    let slow = vec![
        (bucket("0.25"), "0+90x20"),
        (bucket("1.0"), "0+100x20"),
        (bucket("+Inf"), "0+100x20"),
    ];
    let stale =
        vec![(r#"usher_watch_age_seconds{job="usher",resource="nodes"}"#.into(), "0+60x20")];
    for (alert, samples) in [("UsherSlow", slow), ("UsherWatchStale", stale)] {
        for (series, _) in &samples {
            assert!(!prometheus.values(series).is_empty(), "{series}");
        }
        assert_fires_on(&plane, alert, &samples);
        tried.insert(alert.to_owned());
    }
    eventually("the watches age", || {
        prometheus.values("usher_watch_age_seconds").iter().all(|age| *age > 3.0)
    });

    drop(on_files);
    tried.insert(prometheus.fires("UsherReplicaUnready", || ()));
    usher.scale(0);
    tried.insert(prometheus.fires("UsherDown", || ()));
    assert_eq!(tried, chart.alerts().map(|rule| text(&rule["alert"]).to_owned()).collect());
}

/// Runs the rules as they are shipped, waits included, on series with one sample a minute.
fn assert_fires_on(plane: &ControlPlane, alert: &str, samples: &[(String, &str)]) {
    let input = samples.iter().map(|(series, values)| json!({"series": series, "values": values}));
    let firing_at = |time: &str, expected: Value| {
        let count = format!(r#"count(ALERTS{{alertname="{alert}",alertstate="firing"}})"#);
        json!({"expr": count, "eval_time": time, "exp_samples": expected})
    };
    let checks =
        [firing_at("4m", json!([])), firing_at("20m", json!([{"labels": "{}", "value": 1}]))];
    let test = json!({
        "rule_files": [plane.scratch.path("shipped-rules.json")],
        "tests": [{"interval": "1m", "input_series": input.collect::<Vec<_>>(), "promql_expr_test": checks}],
    });
    let test = plane.scratch.write("rules-test.json", test.to_string());
    plane.command("promtool", &["test", "rules", &test]).ok();
}

fn assert_documented(chart: &Chart, metrics: &str) {
    let declared = metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' '));
    let metrics = declared
        .map(|(name, kind)| name.to_owned() + if kind == "counter" { "_total" } else { "" });
    let real: BTreeSet<_> =
        metrics.chain(chart.alerts().map(|it| text(&it["alert"]).to_owned())).collect();

    let page = std::fs::read_to_string(repository("docs/metrics.md")).unwrap();
    let names = page.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next());
    let is_ours =
        |name: &&str| ["usher_", "process_", "Usher"].iter().any(|it| name.starts_with(it));
    assert_eq!(names.filter(is_ours).map(str::to_owned).collect::<BTreeSet<_>>(), real);
}
