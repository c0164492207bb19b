//! `usher plan`: what some policies would do to today's workloads.

use std::path::PathBuf;
use std::sync::Arc;

use super::installed::installed;
use super::options::SettingsOptions;
use super::source::{Survey, fail_if_incomplete};
use super::{CommandStatus, terminal};
use crate::files;
use crate::render::plan::PlanView;
use crate::render::style::safe;
use crate::render::survey::Limitations;
use crate::report::ClusterWorkload;
use crate::report::plan::{Proposal, plan};

/// Show what would happen to today's workloads if these policies were enforced
#[derive(clap::Args)]
#[command(after_help = "Examples:
  usher plan -p policies/
  usher plan -p spot.yaml -n shop -o markdown
  usher plan -p policies/ --snapshot cluster.json -o html > plan.html")]
pub struct PlanArgs {
    /// A file or folder of policies to add to the installed ones, replacing any with the same name.
    /// Namespaces, Nodes and RuntimeClasses in it count as applied. May be repeated
    #[arg(
        short,
        long,
        required = true,
        env = "USHER_POLICIES",
        value_name = "PATH",
        value_delimiter = ','
    )]
    policies: Vec<PathBuf>,

    /// How to print the plan
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: PlanFormat,

    #[command(flatten)]
    general: SettingsOptions,

    #[command(flatten)]
    survey: Survey,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PlanFormat {
    Table,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

/// Runs the command.
pub fn run(args: PlanArgs) -> anyhow::Result<CommandStatus> {
    // A mistake in the files should not wait for a large cluster to be read.
    let loaded = files::load_policies(&args.policies, &args.general.settings())?;
    loaded.typos.iter().map(terminal::safe).for_each(terminal::warn);
    let given = loaded.set.policies().iter().filter(|policy| !policy.builtin);
    let policies: Vec<_> = given.map(|policy| Arc::new(policy.enforced())).collect();
    anyhow::ensure!(!policies.is_empty(), "the files given with -p contain no policy");

    let (mut snapshot, namespace) = (args.survey.read()?.snapshot, args.survey.namespace());
    let mut state_today = snapshot.state.clone();
    snapshot.apply(&loaded.state);
    // Nothing else is known of a namespace that only the files describe.
    for namespace in snapshot.state.namespaces() {
        if state_today.namespace(&namespace.name).is_none() {
            state_today.insert_namespace(namespace.clone());
        }
    }
    let (today, settings, invalid) = installed(&snapshot, &args.general)?;
    let planned = today.with(policies.clone(), &settings)?;
    let (today, planned) = (&today, &planned);
    let proposal = Proposal { today, state_today: &state_today, policies: &policies, planned };
    let workloads = ClusterWorkload::all(&snapshot, namespace, &[today, planned]);
    let plan = plan(&snapshot, &proposal, &workloads);

    let mut limitations = Limitations::new(&snapshot, planned, namespace, &plan.undecided);
    limitations
        .errors
        .extend(invalid.messages(namespace, |id| policies.iter().any(|it| it.id == *id)));
    let view = PlanView::new(&plan, &limitations);
    view.warnings().iter().for_each(|warning| terminal::warn(safe(warning)));
    match args.output {
        PlanFormat::Table => terminal::show(view.table()),
        PlanFormat::Json => terminal::json(&view.json()),
        PlanFormat::Markdown => terminal::plain(|out| write!(out, "{}", view.markdown())),
        PlanFormat::Html => terminal::plain(|out| writeln!(out, "{}", view.html())),
    }?;
    fail_if_incomplete(&limitations.errors)?;
    Ok(CommandStatus::finding_if(plan.fails()))
}
