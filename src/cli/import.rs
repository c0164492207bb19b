//! `usher import`: policies in place of the in-tree admission plugins' annotations.

use anyhow::{bail, ensure};

use super::options::{SettingsOptions, parse_namespace};
use super::source::Survey;
use super::{CommandStatus, terminal};
use crate::render::import::{documents, notes, warning};
use crate::report::import::import;
use crate::state::snapshot::{Gap, Resource};

/// Print the policies that replace namespaces' PodNodeSelector, PodTolerationRestriction and
/// OpenShift annotations
#[derive(clap::Args)]
#[command(after_help = "Examples:
  usher import > imported.yaml
  kubectl get namespaces -o json | usher import --snapshot -")]
pub struct ImportArgs {
    #[command(flatten)]
    general: SettingsOptions,

    #[command(flatten)]
    survey: Survey,
}

/// Runs the command.
pub fn run(args: ImportArgs) -> anyhow::Result<CommandStatus> {
    let snapshot = args.survey.read_namespaces()?.snapshot;
    let only = args.survey.namespace();
    let gap = snapshot.gap(Resource::Namespace, only);
    ensure!(gap != Some(&Gap::NotInFile), "the snapshot holds no Namespace object");
    ensure!(gap.is_none(), "you may not list the cluster's namespaces");
    for namespace in snapshot.state.namespaces() {
        // In a policy, a name such as `*` would be a glob.
        if let Err(cause) = parse_namespace(&namespace.name) {
            ensure!(!namespace.name.is_empty(), "a Namespace object has no metadata.name");
            bail!("cannot import a Namespace object: {}", terminal::safe(cause));
        }
    }
    let usher = snapshot.installation.clone().unwrap_or_default();
    let system = args.general.flags().over(&usher.settings).system_namespaces;
    let import = import(&snapshot.state, only, &usher, &system);

    terminal::plain(|out| out.write_all(documents(&import).as_bytes()))?;
    for (namespace, difference) in &import.differences {
        terminal::warn(terminal::safe(warning(namespace, difference)));
    }
    notes(&import).for_each(terminal::note);
    Ok(CommandStatus::finding_if(!import.differences.is_empty()))
}
