//! Loads `usher serve` over TLS on one core, beside the echo server and any other webhook.

mod support;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Parser;
use serde_json::Value;
use support::cases::{BASELINE, Case, Expected, Filter};
use support::figures::{cell, median, print_table, quantile};
use support::h2load::Load;
use support::harness::USHER;
use support::process::{cpu_time, memory};
use support::servers::{Server, Servers, post};
use usher::admission::Hook;

/// Below this share of its core, a server was waiting for the load or for the core.
const SATURATED: f64 = 0.95;

/// Loads `usher serve` over TLS on one core, beside a server that only echoes the uid.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    filter: Filter,
    /// How often to measure each server in each case; figures are medians
    #[arg(long, default_value = "5")]
    rounds: std::num::NonZeroUsize,
    /// The length of one measurement
    #[arg(long, default_value_t = 0.8)]
    seconds: f64,
    #[arg(long, default_value_t = 16)]
    connections: usize,
    /// Also measure this usher program
    #[arg(long, value_name = "PATH")]
    other_usher: Option<PathBuf>,
    /// Also measure a running webhook, in the case policies-1; its PID adds CPU and memory
    #[arg(long, value_name = "NAME,URL[,PID]", value_parser = peer)]
    peer: Vec<Target>,
    #[arg(long, default_value_t = 0)]
    server_core: usize,
    #[arg(long, default_value_t = 1)]
    load_core: usize,
    #[command(flatten)]
    cargo: support::FromCargo,
}

#[derive(Clone)]
struct Target {
    name: String,
    url: String,
    pid: Option<u32>,
}

fn peer(text: &str) -> Result<Target> {
    let (name, url, pid) = match text.split(',').collect::<Vec<_>>()[..] {
        [name, url] => (name, url, None),
        [name, url, pid] => (name, url, Some(pid.parse()?)),
        _ => bail!("expected NAME,URL or NAME,URL,PID"),
    };
    Ok(Target { name: name.to_owned(), url: url.to_owned(), pid })
}

/// A case, with its review and policies written out.
struct Input {
    case: Case,
    review: Value,
    review_file: String,
    policy_file: String,
}

/// One server in one case and round. What needs a process id is not a number without one.
struct Sample {
    case: &'static str,
    server: String,
    round: usize,
    rate: f64,
    cpu_share: f64,
    p50: f64,
    p99: f64,
    memory: f64,
    peak_memory: f64,
}

struct Bench {
    options: Options,
    servers: Servers,
    echo: Server,
}

fn main() -> Result<()> {
    support::echo::serve_if_asked()?;
    let options = Options::parse();
    let servers = Servers::new(Some(options.server_core))?;
    let bench = Bench { echo: servers.echo()?, options, servers };
    let cases = bench.options.filter.cases()?;
    let inputs = cases.into_iter().map(|case| bench.write(case)).collect::<Result<Vec<_>>>()?;
    let mut samples = Vec::new();
    for round in 0..bench.options.rounds.get() {
        eprintln!("round {} of {}", round + 1, bench.options.rounds);
        for input in &inputs {
            samples.extend(bench.round(input, round).context(input.case.name)?);
        }
    }
    report(&samples, &bench.options.peer);
    Ok(())
}

impl Bench {
    fn write(&self, case: Case) -> Result<Input> {
        let review = (case.review)();
        let review_file = self.servers.scratch.write(case.name, review.to_string());
        let policy_file = self.servers.write_policies(case.name, (case.policies)())?;
        Ok(Input { case, review, review_file, policy_file })
    }

    /// usher starts afresh each time, so that no idle copy shares the core.
    fn round(&self, input: &Input, round: usize) -> Result<Vec<Sample>> {
        let path = if input.case.hook == Hook::Mutate { "mutate" } else { "validate" };
        let target = |name: &str, server: &Server| Target {
            name: name.to_owned(),
            url: format!("{}/{path}", server.url),
            pid: Some(server.process.id()),
        };
        let mut programs = vec![("usher", PathBuf::from(USHER))];
        if let Some(other) = &self.options.other_usher {
            programs.push(("other usher", std::path::absolute(other)?));
        }
        let expected = input.case.expected;
        let mut samples =
            vec![self.measure(input, round, &target("echo", &self.echo), Expected::Allowed)?];
        for (name, program) in programs {
            let usher = self.servers.usher(&program, &input.policy_file)?;
            samples.push(self.measure(input, round, &target(name, &usher), expected)?);
        }
        for peer in self.options.peer.iter().filter(|_| input.case.name == BASELINE) {
            samples.push(self.measure(input, round, peer, expected)?);
        }
        Ok(samples)
    }

    fn measure(
        &self,
        input: &Input,
        round: usize,
        target: &Target,
        expected: Expected,
    ) -> Result<Sample> {
        let reply = post(&target.url, &input.review)?;
        expected.check(&input.review, &reply).context(target.name.clone())?;
        let load = Load {
            url: &target.url,
            body: &input.review_file,
            reply_bytes: reply.len(),
            connections: self.options.connections,
            core: self.options.load_core,
        };
        let counter = |read: fn(u32) -> Result<f64>| target.pid.map_or(Ok(f64::NAN), read);
        let cpu_seconds = || counter(|pid| Ok(cpu_time(pid)?.as_secs_f64()));

        let time = Duration::try_from_secs_f64(self.options.seconds)?;
        // Coming first, this also warms the server up.
        let latencies = load.latencies(time / 2, &self.servers.scratch.path("latencies"))?;
        let before = cpu_seconds()?;
        let replies = load.count(time)?;
        Ok(Sample {
            case: input.case.name,
            server: target.name.clone(),
            round,
            rate: replies as f64 / time.as_secs_f64(),
            cpu_share: (cpu_seconds()? - before) / time.as_secs_f64(),
            p50: median(latencies.iter().copied()),
            p99: quantile(latencies, 0.99),
            memory: counter(|pid| memory(pid, "VmRSS"))?,
            peak_memory: counter(|pid| memory(pid, "VmHWM"))?,
        })
    }
}

/// A ratio is taken within each round, and then its median.
fn report(samples: &[Sample], peers: &[Target]) {
    let beside = |sample: &Sample, case: &str, server: &str, figure: fn(&Sample) -> f64| {
        let found = |other: &&Sample| {
            other.round == sample.round && other.case == case && other.server == server
        };
        samples.iter().find(found).map_or(f64::NAN, figure)
    };
    let rate = |sample: &Sample| sample.rate;
    let cpu = |sample: &Sample| sample.cpu_share / sample.rate * 1e6;
    let mut unsaturated = false;
    let row = |first: &Sample| {
        let rounds = samples.iter().filter(|it| it.case == first.case && it.server == first.server);
        let typical = |figure: &dyn Fn(&Sample) -> f64| median(rounds.clone().map(figure));
        let share = typical(&|it| it.cpu_share);
        unsaturated |= share < SATURATED;
        vec![
            first.case.to_owned(),
            first.server.clone(),
            cell(typical(&rate), 0),
            cell(typical(&|it| 100.0 * it.rate / beside(it, it.case, "echo", rate)), 1),
            cell(typical(&|it| 100.0 * it.rate / beside(it, BASELINE, "usher", rate)), 1),
            cell(100.0 * share, 0) + if share < SATURATED { "!" } else { "" },
            cell(typical(&cpu), 1),
            cell(typical(&|it| 100.0 * beside(it, it.case, "echo", cpu) / cpu(it)), 1),
            cell(typical(&|it| it.p50 / 1e3), 2),
            cell(typical(&|it| it.p99 / 1e3), 2),
            cell(typical(&|it| it.memory), 1),
            cell(typical(&|it| it.peak_memory), 1),
        ]
    };
    let header = [
        "case",
        "server",
        "requests/s",
        "% of echo",
        "% of policies-1",
        "CPU %",
        "CPU µs/request",
        "% of echo by CPU",
        "p50 ms",
        "p99 ms",
        "MiB",
        "peak MiB",
    ];
    print_table(&header, 2, samples.iter().filter(|sample| sample.round == 0).map(row));
    for Target { name, .. } in peers {
        let rounds = samples.iter().filter(|sample| sample.server == *name);
        let by_rate = rounds.clone().map(|it| beside(it, BASELINE, "usher", rate) / it.rate);
        let by_cpu = rounds.map(|it| cpu(it) / beside(it, BASELINE, "usher", cpu));
        let (by_rate, by_cpu) = (cell(median(by_rate), 1), cell(median(by_cpu), 1));
        println!("\nusher serves {by_rate} times as many as {name}; by CPU time, {by_cpu}.");
    }
    if unsaturated {
        println!("\n! The load did not saturate this server's core, so go by its CPU time.");
    }
}
