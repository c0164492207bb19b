//! `usher explain`: why a pod is Pending, or where it could go.

pub(super) mod targets;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::ensure;

use super::installed::installed;
use super::options::{NamespaceLabels, PolicyOptions};
use super::source::{ClusterSource, Focus, Reading};
use super::{CommandStatus, terminal};
use crate::files;
use crate::render::explain as render;
use crate::render::style::safe;
use crate::report::explain::{AdmittedTarget, ExplainOutcome};
use crate::scheduler::{Cluster, NodePools};
use crate::state::Snapshot;

/// Show which nodes a pod fits, why it does not fit the others, and which policies changed it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher explain web-7d4b9c-x2x7k -n shop
  usher explain deployment/web -n shop --node pool-a-3
  usher explain -f job.yaml --snapshot cluster.json

Exit status: 0 if the pod has a node, fits one, or may get one by preemption or from a NodePool; 1 if it
fits no node, has a scheduling gate or cannot be created; 2 if the input is invalid or the nodes cannot be read.")]
pub struct ExplainArgs {
    /// A pod's name, or a workload as KIND/NAME
    #[arg(value_name = "POD|KIND/NAME", num_args = 1..=2, required_unless_present = "filename", conflicts_with = "filename")]
    target: Vec<String>,

    /// Explain the pods that these manifests would create (a file, a folder, or - for standard
    /// input). May be repeated
    #[arg(short, long, value_name = "PATH")]
    filename: Vec<PathBuf>,

    /// Show every reason for this node, in place of the groups of nodes. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    node: Vec<String>,

    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: ExplainFormat,

    #[command(flatten)]
    policies: PolicyOptions,

    #[command(flatten)]
    namespace_labels: NamespaceLabels,

    #[command(flatten)]
    source: ClusterSource,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ExplainFormat {
    Text,
    Json,
}

/// Runs the command.
pub fn run(args: ExplainArgs) -> anyhow::Result<CommandStatus> {
    // Errors in the files are reported before the cluster is read, which can take long.
    let loaded = args.policies.load()?;
    let mut manifests = files::read_objects(&args.filename)?;
    let wanted = (!args.target.is_empty()).then(|| targets::parse(&args.target)).transpose()?;
    let focus =
        Focus { only_namespace: wanted.is_some(), events: wanted.is_some(), ..Focus::default() };
    let Reading { mut snapshot, namespace, .. } = args.source.read(focus)?;

    snapshot.apply(&loaded.state);
    let mut namespaces =
        targets::settle_namespaces(&mut manifests, &namespace, &mut snapshot.state)?;
    namespaces.extend(wanted.map(|_| namespace.clone()));
    for name in &namespaces {
        args.namespace_labels.apply(name, &mut snapshot.state);
    }
    let only = namespaces.first().filter(|_| namespaces.len() == 1);
    let warnings = render::warnings(&snapshot, only.map(String::as_str));
    warnings.into_iter().map(safe).for_each(terminal::warn);
    for name in &args.node {
        ensure!(snapshot.state.node(name).is_some(), "there is no node {name} in the cluster");
    }

    let (mut installed, mut settings, invalid) = installed(&snapshot, &args.policies.general)?;
    invalid.messages(only.map(String::as_str), |_| false).map(safe).for_each(terminal::warn);
    if snapshot.is_usher_off {
        (installed, settings.builtin) = Default::default();
    }
    let given = loaded.set.policies().iter().filter(|policy| !policy.builtin);
    let set = installed.with(given.cloned().collect(), &settings)?;
    let targets = match wanted {
        Some((kind, name)) => vec![targets::named(&snapshot, &set, &namespace, kind, name)?],
        None => targets::of_manifests(&snapshot, &manifests, &loaded.layouts)?,
    };
    // Every error is found before anything is printed.
    let admitted: Result<Vec<_>, _> =
        targets.iter().map(|target| AdmittedTarget::new(&snapshot, &set, target)).collect();
    let admitted = admitted.map_err(|cause| {
        anyhow::anyhow!("{cause}; {}", cause.remedy("give them with --namespace-labels"))
    })?;
    let mut outcomes = Vec::new();
    let write = |out: &mut dyn Write| explain_each(out, &args, &snapshot, &admitted, &mut outcomes);
    match args.output {
        ExplainFormat::Text => terminal::styled(write)?,
        ExplainFormat::Json => terminal::plain(write)?,
    }
    ensure!(
        !outcomes.contains(&ExplainOutcome::Unknown),
        "the nodes could not be read, so usher cannot tell where the pod fits"
    );
    Ok(CommandStatus::finding_if(!outcomes.into_iter().all(ExplainOutcome::is_schedulable)))
}

/// Writes each explanation as soon as it is made, so that only one is in memory. It goes on after
/// the reader has closed the pipe, because the exit status depends on every outcome.
fn explain_each(
    out: &mut dyn Write,
    args: &ExplainArgs,
    snapshot: &Snapshot,
    targets: &[AdmittedTarget],
    outcomes: &mut Vec<ExplainOutcome>,
) -> io::Result<()> {
    let (cluster, mut written) = (Cluster::new(snapshot), Ok(()));
    let node_pools = NodePools::new(&snapshot.state);
    for (at, target) in targets.iter().enumerate() {
        written = target.explain(&cluster, &node_pools, |explanation| {
            outcomes.push(explanation.outcome);
            written?;
            let part = match args.output {
                ExplainFormat::Text => render::text(explanation, &args.node, at),
                ExplainFormat::Json => render::json(explanation, &args.node, at, targets.len())?,
            };
            out.write_all(part.as_bytes())
        });
    }
    written
}
