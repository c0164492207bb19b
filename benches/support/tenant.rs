//! An unfriendly tenant: policies at every limit, a flood of pods, the reviews that cost the most
//! memory, and connections that stall. Each load goes only to the replica.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::figures::median;
use super::harness::{Replica, cluster_policy, merged};
use super::{reviews, servers};

pub const NAMESPACE: &str = "tenant";
/// Less than the time after which usher gives up on a stalled body.
pub const PHASE: Duration = Duration::from_secs(8);
const FLOOD_CONNECTIONS: usize = 100;

/// 100 policies that fill the namespace's 512 KiB, half with what takes longest to apply and half
/// with what takes the most memory. Then 1,000 more that are left out, some with heavy metadata.
pub fn policies() -> Vec<Value> {
    let policy = |number: usize| {
        let toleration = |at: usize| json!({"key": format!("{number}.{at}")});
        let (globs, tolerations) = if number.is_multiple_of(2) { (1, 290) } else { (1_270, 1) };
        let spec = json!({
            "match": {"allPods": true},
            "exclude": [{"images": vec!["?"; globs]}],
            "inject": {"tolerations": (0..tolerations).map(toleration).collect::<Vec<_>>()},
        });
        let label = |at: usize| (format!("{}.example/k{at}", "x".repeat(200)), "x".repeat(60));
        let labels = if (100..200).contains(&number) { 2_000 } else { 0 };
        let labels: Value = (0..labels).map(label).collect();
        let metadata = json!({"namespace": NAMESPACE, "labels": labels});
        let policy = cluster_policy(&format!("p{number:04}"), spec);
        merged(policy, json!({"kind": "UsherPolicy", "metadata": metadata}))
    };
    (0..1_100).map(policy).collect()
}

fn review(object: Value) -> Value {
    merged(reviews::pod(), json!({"request": {"namespace": NAMESPACE, "object": object}}))
}

/// The path and body of each review that was found to take the most memory within usher's limits.
fn worst_reviews() -> Vec<(&'static str, String)> {
    let of_kind = |group: &str, kind: &str, spec: Value| {
        let mut review = review(json!({}));
        review["request"]["kind"] = json!({"group": group, "version": "v1", "kind": kind});
        review["request"]["object"] = merged(cluster_policy("large", spec), json!({"kind": kind}));
        review
    };
    let short = json!({"tolerations": vec![json!({"key": "a"}); 19_000]});
    let long = json!({"tolerations": vec![json!({"key": "x".repeat(789)}); 3_500]});
    let terms = json!({"requiredDuringSchedulingIgnoredDuringExecution": vec![json!({}); 49_000]});
    let affinity = json!({"podAffinity": terms, "podAntiAffinity": terms});
    let spec = json!({"affinity": affinity, "topologySpreadConstraints": vec![json!({}); 30_000]});
    let all = [
        ("/mutate", review(json!({"metadata": {"annotations": {"a": "<".repeat(6_900_000)}}}))),
        ("/mutate", review(json!({"spec": spec}))),
        ("/mutate", review(json!({"spec": long}))),
        ("/mutate", of_kind("apps", "DaemonSet", json!({"template": {"spec": short}}))),
        ("/mutate", of_kind("apps", "DaemonSet", json!({"template": {"spec": long}}))),
        ("/validate", of_kind("placement.usher", "ClusterUsherPolicy", json!({"inject": short}))),
    ];
    all.map(|(path, review)| (path, review.to_string().replace('<', r"\u003c"))).into()
}

/// Median milliseconds for another namespace's ordinary pod, for its pod of 300 KB, and for `/healthz`.
pub fn latencies_under_flood(replica: &Replica) -> [f64; 3] {
    let small = reviews::pod();
    let padding = json!({"metadata": {"annotations": {"a": "<".repeat(50_000)}}});
    let large = merged(reviews::pod(), json!({"request": {"object": padding}}));
    let bodies = [small, large].map(|review| review.to_string().replace('<', r"\u003c"));
    let (agent, end, mut times) =
        (servers::agent(), Instant::now() + PHASE, [const { Vec::new() }; 3]);
    thread::scope(|scope| {
        flood(scope, replica.address, end);
        while Instant::now() < end {
            for (at, times) in times.iter_mut().enumerate() {
                thread::sleep(Duration::from_millis(10));
                let started = Instant::now();
                let is_answered = match bodies.get(at) {
                    Some(body) => post(&agent, replica.address, "/mutate", body),
                    None => replica.admin.try_get("/healthz").is_ok(),
                };
                assert!(is_answered, "a request from outside the tenant's namespace failed");
                times.push(started.elapsed().as_secs_f64() * 1000.0);
            }
        }
    });
    times.map(median)
}

/// Stalls as many connections as each port takes, then adds the flood and the worst reviews. Gives
/// the fewest answers that any of those reviews got, as one that is never decided proves nothing.
pub fn everything_at_once(webhook: SocketAddr, admin: SocketAddr, duration: Duration) -> usize {
    let worst = worst_reviews();
    let end = Instant::now() + duration;
    let padding = "x".repeat(15_000);
    let stall_in_headers = |_| {
        let mut socket = TcpStream::connect(admin).unwrap();
        write!(socket, "GET /healthz HTTP/1.1\r\nx: {padding}").unwrap();
        socket
    };
    let _probes: Vec<_> = (0..200).map(stall_in_headers).collect();
    thread::scope(|scope| {
        for at in 0..512_usize {
            let padding = &padding;
            scope.spawn(move || {
                let length = if at.is_multiple_of(25) { 1_000_000 } else { 32_000 };
                let start = format!(r#"{{"namespace":"n{at}"{}"#, " ".repeat(length - 100));
                let mut body = start.as_bytes().chain(StallUntil(end));
                let request = servers::agent().post(format!("https://{webhook}/mutate"));
                let request = request.header("x", padding).header("content-length", length);
                // It is meant to fail.
                let _ = request.send(ureq::SendBody::from_reader(&mut body));
            });
        }
        thread::sleep(PHASE / 4);
        flood(scope, webhook, end);
        let senders =
            worst.iter().map(|(path, body)| scope.spawn(move || repeat(webhook, path, body, end)));
        senders.collect::<Vec<_>>().into_iter().map(|sender| sender.join().unwrap()).min().unwrap()
    })
}

/// Sends the worst reviews one at a time, and says whether each was answered.
pub fn worst_reviews_in_turn(webhook: SocketAddr) -> bool {
    let agent = servers::agent();
    // The first may wait behind what is left of a flood.
    worst_reviews().iter().all(|(path, body)| (0..3).any(|_| post(&agent, webhook, path, body)))
}

struct StallUntil(Instant);

impl Read for StallUntil {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        thread::sleep(self.0.saturating_duration_since(Instant::now()));
        Err(io::ErrorKind::TimedOut.into())
    }
}

fn flood<'s>(scope: &'s Scope<'s, '_>, webhook: SocketAddr, end: Instant) {
    for _ in 0..FLOOD_CONNECTIONS {
        scope.spawn(move || repeat(webhook, "/mutate", &review(json!({})).to_string(), end));
    }
}

/// Posts one review again and again, and counts the answers.
fn repeat(webhook: SocketAddr, path: &str, body: &str, end: Instant) -> usize {
    let agent = servers::agent();
    let turns = std::iter::repeat(()).take_while(|()| Instant::now() < end);
    turns.filter(|()| post(&agent, webhook, path, body)).count()
}

fn post(agent: &ureq::Agent, webhook: SocketAddr, path: &str, body: &str) -> bool {
    let reply = agent.post(format!("https://{webhook}{path}")).send(body);
    reply.is_ok_and(|reply| io::copy(&mut reply.into_body().into_reader(), &mut io::sink()).is_ok())
}
