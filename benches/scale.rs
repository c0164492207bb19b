//! `usher serve --cluster` against a real API server that holds a large cluster: how soon a policy
//! change takes effect, how soon a replica is ready, and how much memory it needs. Then, in the
//! largest cluster, what an unfriendly tenant can add to that memory and to others' latency.
#![allow(clippy::indexing_slicing)]

mod support;

use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Parser;
use serde_json::{Value, json};
use support::figures::{cell, median, print_table, quantile};
use support::harness::{
    Api, ControlPlane, Replica, Usher, eventually, merged, node, path_of, repository,
};
use support::process::memory;
use support::{policies, tenant};

const CHANGES: usize = 50;
const ROUNDS: usize = 3;
const POLL: Duration = Duration::from_millis(1);
const LISTED: &str =
    "clusterusherpolicies,usherpolicies,namespaces,nodes,priorityclasses,runtimeclasses";

/// Measures usher's watches in clusters of growing size.
#[derive(Parser)]
struct Options {
    /// Growing sizes: as many policies and namespaces, and half as many nodes
    #[arg(long, value_delimiter = ',', default_value = "1000,10000")]
    sizes: Vec<usize>,
    #[command(flatten)]
    cargo: support::FromCargo,
}

fn main() -> Result<()> {
    let options = Options::parse();
    ensure!(options.sizes.is_sorted() && !options.sizes.contains(&0), "sizes must grow from 1");
    let plane = ControlPlane::builder().api_only().start();
    // The debug level tells when a watch lists again.
    let env = format!("env={}", json!([{"name": "USHER_LOG_LEVEL", "value": "debug"}]));
    // Policies are stored while usher is down, which is quicker, and which `Fail` would forbid.
    let mut usher = Usher::install(&plane, &["--set-json", &env, "--set=failurePolicy=Ignore"]);
    plane.api.create(&policies::namespace());
    let (mut rows, mut have) = (Vec::new(), 0);
    for size in options.sizes {
        usher.scale(0);
        eprintln!("making {size} policies and namespaces, and {} nodes", size / 2);
        create_all(&plane.api, (have..size).map(namespace).collect());
        create_all(&plane.api, (have / 2..size / 2).map(realistic_node).collect());
        create_all(&plane.api, policies::mixed(size).split_off(have));
        have = size;
        rows.push([vec![size.to_string()], measure(&mut usher)?].concat());
    }
    let header = [
        "policies",
        "kubectl s",
        "ready s",
        "ready / kubectl",
        "change p50 ms",
        "change max ms",
        "MiB at ready",
        "peak MiB after a relist",
    ];
    print_table(&header, 0, rows);
    measure_tenant(&mut usher)
}

fn measure_tenant(usher: &mut Usher) -> Result<()> {
    let api = &usher.plane.api;
    api.create_namespace(tenant::NAMESPACE, &[]);
    // The debug level would log every review.
    let restart = |usher: &mut Usher| {
        usher.scale(0);
        usher.spawn_replica(&["--log-level=info"]).wait_until_ready();
    };
    restart(usher);
    let without = tenant::latencies_under_flood(&usher.replicas[0]);

    // While usher is down nothing checks them, and the next replica has to read them all.
    usher.scale(0);
    eprintln!("making the tenant's policies");
    tenant::policies().iter().for_each(|policy| drop(api.create(policy)));
    restart(usher);
    let replica = &usher.replicas[0];
    let peak = || memory(replica.process.id(), "VmHWM");
    let at_ready = peak()?;
    let with = tenant::latencies_under_flood(replica);
    let after_flood = peak()?;
    let answers = tenant::everything_at_once(replica.address, replica.admin_address, tenant::PHASE);
    ensure!(answers > 0, "one of the worst reviews was never answered");

    let requests = ["another namespace's pod", "its pod of 300 KB", "/healthz"];
    let rows = requests.into_iter().zip(without).zip(with).map(|((request, without), with)| {
        vec![request.to_owned(), cell(without, 2), cell(with, 2), cell(with / without, 2)]
    });
    let header =
        ["during a tenant's flood", "p50 ms, no policy", "p50 ms, at every limit", "ratio"];
    print_table(&header, 1, rows);
    let header = ["peak MiB at ready", "with the flood", "with the worst reviews and stalls too"];
    print_table(&header, 0, [[at_ready, after_flood, peak()?].map(|it| cell(it, 1)).into()]);
    Ok(())
}

fn measure(usher: &mut Usher) -> Result<Vec<String>> {
    let plane = usher.plane;
    let (mut listing, mut starting) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        usher.scale(0);
        let started = Instant::now();
        // Of kubectl's ways to fetch whole objects, the one that spends least on printing them.
        let mut kubectl = plane.kubectl(&["get", LISTED, "--all-namespaces", "--output=name"]);
        ensure!(kubectl.stdout(Stdio::null()).status()?.success(), "kubectl failed");
        listing.push(started.elapsed().as_secs_f64());

        let started = Instant::now();
        let replica = usher.spawn_replica(&[]);
        until(|| replica.admin.try_get("/readyz").is_ok())?;
        starting.push(started.elapsed().as_secs_f64());
    }
    let ratio = median(starting.iter().zip(&listing).map(|(usher, kubectl)| usher / kubectl));
    let pid = usher.replicas[0].process.id();
    let at_ready = memory(pid, "VmRSS")?;

    usher.wait_until_admitting();
    let replica = &usher.replicas[0];
    let changes = (0..CHANGES).map(|_| change(&plane.api, replica)).collect::<Result<Vec<_>>>()?;

    // A new API server remembers no version older than itself, so every watch expires.
    replica.process.signal("STOP");
    plane.api.create_namespace(&format!("unseen-{}", fastrand::u32(..)), &[]);
    plane.restart_api_server();
    replica.process.signal("CONT");
    eventually("every watch lists again", || {
        let log = replica.process.log();
        let listed = |resource| {
            log.lines().filter(|line| line.contains("listed") && line.contains(resource)).count()
        };
        ["/clusterusherpolicies", "/usherpolicies", "/v1/namespaces\"", "/nodes"]
            .into_iter()
            .all(|resource| listed(resource) > 1)
    });
    usher.sync();

    Ok(vec![
        cell(median(listing), 2),
        cell(median(starting), 2),
        cell(ratio, 2),
        cell(median(changes.clone()), 0),
        cell(quantile(changes, 1.0), 0),
        cell(at_ready, 1),
        cell(memory(pid, "VmHWM")?, 1),
    ])
}

/// Milliseconds from sending an edit to the API server until `/mutate` answers with it.
fn change(api: &Api, replica: &Replica) -> Result<f64> {
    let review = std::fs::read(repository("tests/fixtures/reviews/deployment-pod.json"))?;
    let review: Value = serde_json::from_slice(&review)?;
    let mark = format!("mark-{}", fastrand::u64(..));
    let edit = json!({"spec": {"inject": {"nodeSelector": {"mark": mark}}}});
    let started = Instant::now();
    api.patch(&path_of(&policies::shop()), &edit);
    until(|| {
        let answer = replica.webhook.send("POST", "/mutate", "application/json", &review).ok();
        let patch =
            BASE64_STANDARD.decode(answer["response"]["patch"].as_str().unwrap_or_default());
        patch.is_ok_and(|patch| String::from_utf8_lossy(&patch).contains(&mark))
    })?;
    Ok(started.elapsed().as_secs_f64() * 1000.0)
}

/// Polls finely, as the harness's slowing polls would be part of what is measured.
fn until(mut done: impl FnMut() -> bool) -> Result<()> {
    let started = Instant::now();
    while !done() {
        ensure!(started.elapsed() < Duration::from_mins(5), "usher never got there");
        thread::sleep(POLL.max(started.elapsed() / 100));
    }
    Ok(())
}

fn create_all(api: &Api, objects: Vec<Value>) {
    thread::scope(|scope| {
        for share in objects.chunks(objects.len() / 4 + 1) {
            scope.spawn(move || share.iter().for_each(|object| drop(api.create(object))));
        }
    });
}

fn namespace(number: usize) -> Value {
    let name = format!("team-{number}");
    let labels = json!({
        "team": name,
        "env": "prod",
        "cost-center": format!("cc-{}", number % 200),
        "pod-security.kubernetes.io/enforce": "baseline",
    });
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
}

/// Shaped like a GKE node: 30 labels, a taint, and the 50 images that a kubelet reports.
fn realistic_node(number: usize) -> Value {
    let pool = format!("pool-{}", number % 50);
    let name = format!("gke-production-europe-{pool}-5d8f7c2a-{number:04}");
    let zone = format!("europe-west4-{}", ["a", "b", "c"][number % 3]);
    let mut labels = vec![
        "beta.kubernetes.io/arch=amd64".to_owned(),
        "beta.kubernetes.io/os=linux".to_owned(),
        "beta.kubernetes.io/instance-type=n2-standard-16".to_owned(),
        "node.kubernetes.io/instance-type=n2-standard-16".to_owned(),
        "failure-domain.beta.kubernetes.io/region=europe-west4".to_owned(),
        format!("failure-domain.beta.kubernetes.io/zone={zone}"),
        "topology.kubernetes.io/region=europe-west4".to_owned(),
        format!("topology.kubernetes.io/zone={zone}"),
        format!("cloud.google.com/gke-nodepool={pool}"),
        format!("pool={pool}"),
    ];
    labels.extend((0..17).map(|at| format!("cloud.google.com/gke-node-setting-{at}=standard")));
    let image = |at: usize| {
        let image = format!("europe-docker.pkg.dev/production/services/service-{at}");
        let names =
            [format!("{image}@sha256:{:064x}", number * 50 + at), format!("{image}:1.{at}")];
        json!({"names": names, "sizeBytes": 100_000_000 + at})
    };
    let labels: Vec<_> = labels.iter().map(String::as_str).collect();
    let node = node(&name, &labels, &[&format!("pool={pool}:NoSchedule")]);
    merged(node, json!({"status": {"images": (0..50).map(image).collect::<Vec<_>>()}}))
}
