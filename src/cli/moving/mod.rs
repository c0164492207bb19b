//! `usher move`: moves the pods that `usher drift` finds.

mod live;

use std::time::Duration;

use anyhow::{bail, ensure};

use super::explain::targets;
use super::installed::installed;
use super::options::{SettingsOptions, parse_timeout};
use super::source::{Reading, Survey, fail_if_incomplete};
use super::{CommandStatus, terminal};
use crate::render::drift::warnings;
use crate::render::gaps::unread;
use crate::render::moves::MoveView;
use crate::render::style::safe;
use crate::render::survey::Limitations;
use crate::render::wording::{listed, within};
use crate::report::ClusterWorkload;
use crate::report::moves::{MoveOutcome, MovePlan, workloads};
use crate::state::snapshot::Resource;

/// Move the pods that `usher drift` finds, within every disruption budget
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  usher move --dry-run
  usher move -n shop statefulset/db
  usher move --yes --parallel 4 --timeout 15m -o json

Exit status: 0 if all that can be moved was moved, and after --dry-run; 1 if a replacement does not come or the \
answer is no; 2 if a right is missing, the check is incomplete or the API server refuses a change.")]
pub struct MoveArgs {
    /// Move only these workloads
    #[arg(value_name = "KIND/NAME")]
    workloads: Vec<String>,

    /// Do not ask before moving
    #[arg(short, long)]
    yes: bool,

    /// Show the list, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// How long to wait for each replacement, or for a budget to allow the next step, as in 90s, 5m or
    /// a number of seconds
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_timeout)]
    timeout: Duration,

    /// How many workloads to move at once
    #[arg(long, value_name = "NUMBER", default_value = "1", value_parser = clap::value_parser!(u16).range(1..))]
    parallel: u16,

    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: MoveFormat,

    #[command(flatten)]
    general: SettingsOptions,

    #[command(flatten)]
    survey: Survey,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum MoveFormat {
    #[value(alias = "table")]
    Text,
    Json,
}

/// Runs the command.
pub fn run(args: MoveArgs) -> anyhow::Result<CommandStatus> {
    ensure!(
        args.dry_run || !args.survey.source.is_snapshot(),
        "nothing can be moved in a snapshot; add --dry-run to see what usher would do"
    );
    if let Some(word) = args.workloads.iter().find(|word| !word.contains('/')) {
        bail!("`{}` is not KIND/NAME; name a workload as in deployment/web", safe(word));
    }
    let words = args.workloads.chunks(1).map(targets::parse);
    let wanted = words.collect::<anyhow::Result<Vec<_>>>()?;
    let Reading { snapshot, connection, session, .. } = args.survey.read()?;
    let namespace = args.survey.namespace();
    let (set, _, invalid) = installed(&snapshot, &args.general)?;

    let mut workloads = workloads(&snapshot, &set, namespace);
    // An unread kind would make a workload look as if it did not exist.
    let mut errors = Limitations::new(&snapshot, &set, namespace, &[]).errors;
    errors.extend(invalid.messages(namespace, |_| false));
    fail_if_incomplete(&errors)?;
    if !wanted.is_empty() {
        let usual = session.as_ref().map(|session| session.client.default_namespace());
        let find = |&(kind, name)| find(&workloads, (kind, name), namespace, usual);
        let keys = wanted.iter().map(find).collect::<anyhow::Result<Vec<_>>>()?;
        workloads.retain(|one| keys.contains(&(one.namespace, one.kind, one.name)));
    }
    let plan = MovePlan::new(&snapshot, &set, &workloads);

    let mut limitations = Limitations::new(&snapshot, &set, namespace, &plan.drift.undecided);
    limitations.warnings.extend(warnings(&plan.drift));
    let budgets = Resource::PodDisruptionBudget;
    if let Some(gap) = snapshot.gap(budgets, namespace).filter(|_| !plan.moves.is_empty()) {
        limitations.warnings.push(format!("{}, so the list assumes none", unread(gap, budgets)));
    }
    limitations.warnings.iter().for_each(|warning| terminal::warn(safe(warning)));
    fail_if_incomplete(&limitations.errors)?;

    let view = MoveView {
        plan: &plan,
        context: connection.as_ref().and_then(|used| used.name.as_deref()),
        server: session.as_ref().map(|session| session.route.as_str()),
        namespace,
        is_dry_run: args.dry_run,
        warnings: &limitations.warnings,
        unfinished: &[],
        outcomes: vec![MoveOutcome::NotStarted; plan.moves.len()],
        failures: Vec::new(),
    };
    match session.as_ref().filter(|_| !args.dry_run) {
        Some(session) => live::LiveRun {
            args: &args,
            session,
            snapshot: &snapshot,
            set: &set,
            workloads: &workloads,
        }
        .run(view),
        None => match args.output {
            MoveFormat::Text => terminal::show(view.list()),
            MoveFormat::Json => terminal::json(&view.json()),
        }
        .map(|()| CommandStatus::Success),
    }
}

/// The namespace, kind and name of the workload that the user means. If several namespaces have one,
/// that is the one in the context's `usual` namespace.
fn find<'s>(
    workloads: &[ClusterWorkload<'s>],
    (kind, name): (&str, &str),
    only: Option<&str>,
    usual: Option<&str>,
) -> anyhow::Result<(&'s str, &'s str, &'s str)> {
    let found =
        workloads.iter().filter(|one| one.name == name && one.kind.eq_ignore_ascii_case(kind));
    let mut found = Vec::from_iter(found.map(|one| (one.namespace, one.kind, one.name)));
    found.dedup();
    match (found.as_slice(), found.iter().find(|(namespace, ..)| Some(*namespace) == usual)) {
        ([key], _) | (_, Some(key)) => Ok(*key),
        ([], _) => bail!(
            "usher covers no workload {kind}/{name}{}; `usher drift` names those that have pods to move",
            within(only)
        ),
        _ => bail!(
            "namespaces {} each have a {kind}/{name}; choose one with -n",
            listed(found.iter().map(|(namespace, ..)| namespace), 10)
        ),
    }
}
