//! `usher explain`: why a pod is Pending, or where it could go.

mod targets;
mod text;
mod typos;

use std::path::PathBuf;

use anyhow::{bail, ensure};
use serde_json::json;

use super::options::{NamespaceLabels, PolicyOptions};
use super::source::{self, Focus, Reading, Source};
use super::{Verdict, terminal};
use crate::files::{self, Loaded};
use crate::policy::PolicySet;
use crate::report::explain::{Explanation, Outcome, explain};
use crate::scheduler::Cluster;
use crate::state::Snapshot;

/// Say which nodes a pod fits and why the others do not, and which policies shaped it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher explain web-7d4b9c-x2x7k -n shop
  usher explain deployment/web -n shop --node pool-a-3
  usher explain -f job.yaml --snapshot cluster.json

Exit status: 0 if it fits or has its node, 1 if it fits nowhere, is gated or is refused.")]
pub struct Args {
    /// A pod's name, or a workload as KIND/NAME
    #[arg(value_name = "POD|KIND/NAME", num_args = 1..=2, required_unless_present = "filename", conflicts_with = "filename")]
    target: Vec<String>,

    /// Explain the pods that these manifests would make (file, folder or -). May be repeated
    #[arg(short, long, value_name = "PATH")]
    filename: Vec<PathBuf>,

    /// Show every reason for this node, in place of the groups. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    node: Vec<String>,

    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    policies: PolicyOptions,

    #[command(flatten)]
    namespace_labels: NamespaceLabels,

    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(args: Args) -> anyhow::Result<Verdict> {
    // Whatever is wrong with the files shows before a long read of the cluster.
    let loaded = args.policies.load()?;
    let mut manifests = files::read_objects(&args.filename)?;
    let wanted = (!args.target.is_empty()).then(|| targets::parse(&args.target)).transpose()?;
    let focus =
        Focus { namespace: None, only_namespace: wanted.is_some(), events: wanted.is_some() };
    let Reading { mut snapshot, namespace, .. } = args.source.read(focus)?;

    let mut namespaces =
        targets::settle_namespaces(&mut manifests, &namespace, &mut snapshot.state)?;
    namespaces.extend(wanted.map(|_| namespace.clone()));
    for name in &namespaces {
        if snapshot.state.namespace(name).is_none() {
            loaded
                .state
                .namespace(name)
                .into_iter()
                .for_each(|given| snapshot.state.insert_namespace(given.clone()));
        }
        args.namespace_labels.apply(name, &mut snapshot.state);
    }
    let only = namespaces.first().filter(|_| namespaces.len() == 1);
    snapshot.caveats(only.map(String::as_str)).into_iter().for_each(terminal::warn);
    for name in &args.node {
        ensure!(snapshot.state.node(name).is_some(), "there is no node {name}");
    }

    let set = policy_set(&args, &loaded, &snapshot)?;
    let targets = match wanted {
        Some((kind, name)) => vec![targets::named(&snapshot, &namespace, kind, name)?],
        None => targets::of_manifests(&snapshot, &manifests, &loaded.layouts)?,
    };
    let cluster = Cluster::new(&snapshot);
    let reports: Result<Vec<Explanation>, _> =
        targets.iter().map(|target| explain(&cluster, &set, target)).collect();
    let mut reports =
        reports.map_err(|cause| anyhow::anyhow!("{cause}; give them with --namespace-labels"))?;
    show(&args, &mut reports)?;

    let any =
        |outcomes: &[Outcome]| reports.iter().any(|report| outcomes.contains(&report.outcome));
    if any(&[Outcome::Unknown]) {
        bail!("without the nodes, there is no telling where the pod fits");
    }
    Ok(Verdict::finding_if(any(&[Outcome::FitsNowhere, Outcome::Gated, Outcome::Refused])))
}

/// The installed policies, with those of `-p` beside them or in place of their namesakes.
fn policy_set(args: &Args, loaded: &Loaded, snapshot: &Snapshot) -> anyhow::Result<PolicySet> {
    let (installed, settings) = source::installed(snapshot, &args.policies.general)?;
    let given = loaded.set.policies().iter().filter(|policy| !policy.builtin);
    Ok(installed.with(given.cloned().collect(), &settings)?)
}

fn show(args: &Args, reports: &mut [Explanation]) -> anyhow::Result<()> {
    match args.output {
        Format::Text => terminal::styled(|out| {
            reports.iter().enumerate().try_for_each(|(at, report)| {
                out.write_all(if at == 0 { b"" } else { b"\n---\n\n" })?;
                text::write(out, report, &args.node)
            })
        }),
        Format::Json => {
            for report in reports.iter_mut().filter(|_| !args.node.is_empty()) {
                report.nodes.retain(|node| args.node.contains(&node.name));
            }
            match reports {
                [only] => terminal::json(only),
                several => terminal::json(&json!({"items": several})),
            }
        }
    }
}
