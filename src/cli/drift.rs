//! `usher drift`: pods that are not where today's policies put them.

use super::installed::installed;
use super::options::KubeconfigChoice;
use super::options::SettingsOptions;
use super::source::{Reading, Survey, fail_if_incomplete};
use super::{CommandStatus, terminal};
use crate::cluster::client::UsedContext;
use crate::render::drift::{DriftView, KubectlContext, KubectlTarget, warnings};
use crate::render::style::safe;
use crate::render::survey::Limitations;
use crate::report::ClusterWorkload;
use crate::report::drift::drift;

/// Find pods that are not where today's policies put them, and print the commands that move them. `usher move` moves them for you
#[derive(clap::Args)]
#[command(after_help = "Examples:
  usher drift
  usher drift -n shop -o script > move.sh
  usher drift --snapshot cluster.json -o json")]
pub struct DriftArgs {
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: DriftFormat,

    #[command(flatten)]
    general: SettingsOptions,

    #[command(flatten)]
    survey: Survey,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DriftFormat {
    #[value(alias = "table")]
    Text,
    Json,
    /// A shell script of the restarts that are safe, with the other commands as comments
    Script,
}

/// Runs the command.
pub fn run(args: DriftArgs) -> anyhow::Result<CommandStatus> {
    let Reading { snapshot, connection, .. } = args.survey.read()?;
    let namespace = args.survey.namespace();
    let (set, _, invalid) = installed(&snapshot, &args.general)?;
    let workloads = ClusterWorkload::all(&snapshot, namespace, &[&set]);
    let drift = drift(&snapshot, &set, &workloads, namespace);

    let mut limitations = Limitations::new(&snapshot, &set, namespace, &drift.undecided);
    limitations.errors.extend(invalid.messages(namespace, |_| false));
    limitations.warnings.extend(warnings(&drift));
    limitations.warnings.iter().for_each(|warning| terminal::warn(safe(warning)));
    if snapshot.policies.is_empty() {
        terminal::note("no installed policy was found");
    }
    let target = kubectl_target(connection, &args.survey.source.connection)?;
    let view = DriftView { drift: &drift, limitations: &limitations, target: &target };
    match args.output {
        DriftFormat::Text => terminal::show(view.text()),
        DriftFormat::Script => terminal::plain(|out| write!(out, "{}", view.script())),
        DriftFormat::Json => terminal::json(&view.json()),
    }?;
    fail_if_incomplete(&limitations.errors)?;
    Ok(CommandStatus::finding_if(!drift.workloads.is_empty()))
}

/// The live cluster that was read or, for a snapshot, whatever the flags name.
fn kubectl_target(
    live: Option<UsedContext>,
    flags: &KubeconfigChoice,
) -> anyhow::Result<KubectlTarget> {
    let (files, name, otherwise) = match live {
        Some(used) => (used.kubeconfigs, used.name, KubectlContext::InCluster),
        None => (
            Vec::from_iter(flags.kubeconfig.clone()),
            flags.context.clone(),
            KubectlContext::Demanded,
        ),
    };
    let absolute = |file| Ok(std::path::absolute(file)?.display().to_string());
    Ok(KubectlTarget {
        kubeconfigs: files.into_iter().map(absolute).collect::<std::io::Result<_>>()?,
        // To kubectl, an empty name means the current context.
        context: name.filter(|name| !name.is_empty()).map_or(otherwise, KubectlContext::Named),
    })
}
