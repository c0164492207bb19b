//! `explain`, `drift`, `move --dry-run` and `plan` on a large cluster, beside the least that reading it could take.
#![allow(clippy::indexing_slicing)]

mod cluster;
mod growth;
mod many_manifests;
mod objects;
#[path = "../support/mod.rs"]
mod support;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use cluster::{Cluster, PODS_PER_NODE, SUBJECT};
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::ser::PrettyFormatter;
use serde_json::{Value, json};
use support::figures::{cell, median, print_table};
use support::harness::{ControlPlane, Run, USHER, eventually, repository};
use support::process::memory;
use usher::state::snapshot::Resource;

/// Times explain, drift, move --dry-run and plan on a generated cluster.
#[derive(Parser)]
struct Options {
    /// What usher reads
    #[arg(default_value = "json")]
    inputs: Vec<Input>,
    /// Sizes of cluster; each node has 30 pods
    #[arg(long, value_delimiter = ',', default_value = "500,5000")]
    #[arg(value_parser = clap::value_parser!(u16).range(50..))]
    nodes: Vec<u16>,
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Write the snapshots to this folder and leave them there
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    cargo: support::FromCargo,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Input {
    /// As `kubectl get -o json` indents it
    Json,
    /// JSON with no white space
    Compact,
    Yaml,
    /// A real API server
    Live,
    /// Inputs that stress `plan` and `explain -f`, each at two sizes a factor of ten apart
    Growth,
    /// The JSON with 200 NodePools, beside the same command without them
    NodePools,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let scratch = tempfile::tempdir()?;
    let folder = options.keep.as_deref().unwrap_or(scratch.path());
    std::fs::create_dir_all(folder)?;
    let proposal = folder.join("proposal.json");
    std::fs::write(&proposal, json!({"items": cluster::proposal()}).to_string())?;

    let mut rows = Vec::new();
    for &input in options.inputs.iter().filter(|&&input| input != Input::Growth) {
        for &nodes in &options.nodes {
            let cluster = Cluster { nodes: nodes.into() };
            let file = folder.join(format!("{nodes}.{input:?}").to_lowercase());
            let plane = (input == Input::Live).then(|| fill(&cluster));
            let (source, size) = match &plane {
                Some(plane) => (
                    ["--kubeconfig".into(), plane.kubeconfig_for("bench", &plane.api).into()],
                    f64::NAN,
                ),
                None => (["--snapshot".into(), file.clone()], write(&cluster, input, &file)?),
            };
            let pools = folder.join("node-pools.json");
            let mut whole = source.to_vec();
            if input == Input::NodePools {
                std::fs::write(&pools, json!({"items": cluster::node_pools()}).to_string())?;
                whole.extend(["--snapshot".into(), pools]);
            }
            let baseline = |args: &[&str]| match (&plane, input) {
                (Some(plane), _) => kubectl_get(plane),
                (None, Input::NodePools) => {
                    Ok(run(Command::new(USHER).args(args).args(&source), "")?.0)
                }
                (None, Input::Yaml) => skip_yaml(&file),
                (None, _) => skip_json(&file),
            };
            for figures in compare(options.rounds, &baseline, &whole, &proposal)? {
                let about = [
                    format!("{input:?}"),
                    (cluster.nodes * PODS_PER_NODE).to_string(),
                    cell(size, 0),
                ];
                rows.push([about.to_vec(), figures].concat());
            }
        }
    }
    let header = ["input", "pods", "MiB", "command", "baseline s", "usher s", "ratio", "peak MiB"];
    if !rows.is_empty() {
        print_table(&header, 4, rows);
    }
    if options.inputs.contains(&Input::Growth) {
        let header = ["case", "size", "usher s", "peak MiB", "times the smaller size"];
        print_table(&header, 2, grow(options.rounds, folder)?);
        many_manifests::measure(folder, options.rounds)?;
    }
    Ok(())
}

/// A row of medians for each case and size.
fn grow(rounds: usize, folder: &Path) -> Result<Vec<Vec<String>>> {
    let mut rows = Vec::new();
    for (case, smaller) in growth::Case::ALL {
        let mut first = None;
        for size in [smaller, smaller * 10] {
            let files = case.files(size);
            let [snapshot, input] = ["snapshot", "input"]
                .map(|part| folder.join(format!("{case:?}-{size}-{part}.json")));
            std::fs::write(&snapshot, files.snapshot.to_string())?;
            std::fs::write(&input, files.input.to_string())?;
            let mut command = Command::new(USHER);
            command.args(["plan", "-p"]).arg(input).arg("--snapshot").arg(snapshot);
            let samples = (0..rounds).map(|_| run(&mut command, "would move"));
            let samples = samples.collect::<Result<Vec<_>>>()?;
            let seconds = median(samples.iter().map(|sample| sample.0));
            rows.push(vec![
                format!("{case:?}"),
                size.to_string(),
                cell(seconds, 3),
                cell(median(samples.iter().map(|sample| sample.1)), 0),
                cell(seconds / *first.get_or_insert(seconds), 1),
            ]);
        }
    }
    Ok(rows)
}

/// A row of medians for each command. Ratios are taken within a round.
fn compare(
    rounds: usize,
    baseline: &dyn Fn(&[&str]) -> Result<f64>,
    source: &[PathBuf],
    proposal: &Path,
) -> Result<Vec<Vec<String>>> {
    let proposal = proposal.to_str().context("the folder's name is not UTF-8")?;
    let commands: [(&[&str], &str); 4] = [
        (&["explain", "-n", SUBJECT[0], SUBJECT[1]], "service-2"),
        (&["drift"], "rollout restart"),
        (&["move", "--dry-run"], "usher would move"),
        (&["plan", "-p", proposal], "nodeSelector pool=spot"),
    ];
    let mut samples = commands.map(|_| Vec::new());
    for _ in 0..rounds {
        for ((args, expected), samples) in commands.iter().zip(&mut samples) {
            let least = baseline(args)?;
            let (seconds, peak) = run(Command::new(USHER).args(*args).args(source), expected)?;
            samples.push([least, seconds, seconds / least, peak]);
        }
    }
    let row = |((args, _), samples): (&(&[&str], &str), &Vec<[f64; 4]>)| {
        let figure =
            |(at, decimals): (usize, usize)| cell(median(samples.iter().map(|s| s[at])), decimals);
        [args[0].to_owned()]
            .into_iter()
            .chain([2, 2, 2, 0].into_iter().enumerate().map(figure))
            .collect()
    };
    Ok(commands.iter().zip(&samples).map(row).collect())
}

/// The seconds that it took, and its peak memory in MiB.
fn run(command: &mut Command, expected: &str) -> Result<(f64, f64)> {
    let output = tempfile::NamedTempFile::new()?;
    let start = Instant::now();
    let mut child = command.stdout(output.reopen()?).spawn()?;
    let mut peak = 0.0;
    let status = loop {
        peak = memory(child.id(), "VmHWM").unwrap_or(peak);
        match child.try_wait()? {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    };
    let seconds = start.elapsed().as_secs_f64();
    ensure!(matches!(status.code(), Some(0 | 1)), "{command:?} ended with {status}");
    ensure!(std::fs::read_to_string(output)?.contains(expected), "{command:?} lacks {expected}");
    Ok((seconds, peak))
}

/// The fastest way: on bytes that are already in memory. Reading them is not counted.
fn skip_json(file: &Path) -> Result<f64> {
    let bytes = std::fs::read(file)?;
    let start = Instant::now();
    serde_json::from_slice::<IgnoredAny>(&bytes)?;
    Ok(start.elapsed().as_secs_f64())
}

/// The YAML parser's events, on text that is already in memory.
fn skip_yaml(file: &Path) -> Result<f64> {
    let text = std::fs::read_to_string(file)?;
    let start = Instant::now();
    granit_parser::Parser::new_from_str(&text).try_for_each(|event| event.map(drop))?;
    Ok(start.elapsed().as_secs_f64())
}

fn kubectl_get(plane: &ControlPlane) -> Result<f64> {
    let resources: Vec<_> =
        Resource::all().filter(|&it| it != Resource::NodePool).map(Resource::plural).collect();
    let mut get = plane.kubectl(&["get", "-A", "-o", "json", &resources.join(",")]);
    let start = Instant::now();
    ensure!(get.stdout(Stdio::null()).status()?.success(), "kubectl get failed");
    Ok(start.elapsed().as_secs_f64())
}

/// Gives the file's size in MiB.
fn write(cluster: &Cluster, input: Input, path: &Path) -> Result<f64> {
    let [start, between, end] = match input {
        Input::Yaml => ["apiVersion: v1\nitems:\n- ", "\n- ", "\nkind: List\n"],
        _ => ["{\"apiVersion\":\"v1\",\"items\":[", ",", "],\"kind\":\"List\"}\n"],
    };
    let mut out = BufWriter::new(File::create(path)?);
    let (mut before, mut written) = (start, Ok(()));
    cluster.each_object(&mut |object| {
        if written.is_ok() {
            written = item(object, input).and_then(|text| Ok(write!(out, "{before}{text}")?));
        }
        before = between;
    });
    written?;
    out.write_all(end.as_bytes())?;
    Ok(out.into_inner()?.metadata()?.len() as f64 / f64::from(1 << 20))
}

fn item(mut object: Value, input: Input) -> Result<String> {
    object.sort_all_objects();
    Ok(match input {
        Input::Json | Input::NodePools => {
            let (mut text, formatter) = (b"\n".to_vec(), PrettyFormatter::with_indent(b"    "));
            object.serialize(&mut serde_json::Serializer::with_formatter(&mut text, formatter))?;
            String::from_utf8(text)?.replace('\n', "\n        ")
        }
        Input::Yaml => serde_saphyr::to_string(&object)?.trim_end().replace('\n', "\n  "),
        Input::Compact | Input::Live | Input::Growth => object.to_string(),
    })
}

/// An API server that holds the cluster, with no controller to change it. Its pods have no status.
fn fill(cluster: &Cluster) -> ControlPlane {
    let plane = ControlPlane::builder().api_only().start();
    plane.kubectl(&["apply", "--server-side", "-f", &repository("manifests/crds.yaml")]).ok();
    cluster.each_object(&mut |object| match object["kind"].as_str() {
        Some("Namespace") => {
            plane
                .api
                .create_namespace(object["metadata"]["name"].as_str().unwrap_or_default(), &[]);
        }
        _ => drop(eventually("an object is created", || plane.api.try_create(&object).result())),
    });
    plane
}
