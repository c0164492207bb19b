//! `explain -f` of many workloads on many nodes. Its time follows the product of the two, since each
//! pod is tried on every node. Its memory must follow only their sum.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use crate::objects::{self, object};
use crate::support::figures::{cell, median, print_table};
use crate::support::harness::{USHER, merged};

/// Workloads, each with twice as many nodes.
const SIZES: [usize; 2] = [100, 1000];

/// Prints a table, with a row for each size and output format.
pub fn measure(folder: &Path, rounds: usize) -> Result<()> {
    let mut rows = Vec::new();
    for size in SIZES {
        let [manifests, snapshot] =
            ["manifests", "nodes"].map(|name| folder.join(format!("{name}-{size}.json")));
        let nodes = (0..2 * size).map(node).chain([object("v1", "Namespace", None, "shop")]);
        std::fs::write(&snapshot, list(nodes))?;
        std::fs::write(&manifests, list((0..size).map(deployment)))?;
        for format in ["text", "json"] {
            let mut command = Command::new(USHER);
            command
                .args(["explain", "-o", format, "-f"])
                .arg(&manifests)
                .arg("--snapshot")
                .arg(&snapshot);
            let last = format!("shop/service-{} fits", size - 1);
            let samples: Vec<_> =
                (0..rounds).map(|_| crate::run(&mut command, &last)).collect::<Result<_>>()?;
            let seconds = cell(median(samples.iter().map(|sample| sample.0)), 2);
            let peak = cell(median(samples.iter().map(|sample| sample.1)), 0);
            rows.push(vec![format.into(), size.to_string(), (2 * size).to_string(), seconds, peak]);
        }
    }
    print_table(&["explain -f", "workloads", "nodes", "usher s", "peak MiB"], 1, rows);
    Ok(())
}

fn list(items: impl Iterator<Item = Value>) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(items)}).to_string()
}

/// Half of the nodes are tainted, in ten pools.
fn node(number: usize) -> Value {
    let (zone, pool) = (format!("zone-{}", number % 3), format!("pool-{}", number % 20));
    objects::node(number, &format!("node-{number}"), &zone, &pool, number % 2 == 1)
}

fn deployment(seed: usize) -> Value {
    let name = format!("service-{seed}");
    let spec = json!({"spec": {"template": objects::template(seed, &name)}});
    merged(object("apps/v1", "Deployment", Some("shop"), &name), spec)
}
