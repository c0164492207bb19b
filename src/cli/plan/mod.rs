//! `usher plan`: what some policies would do to today's workloads.

mod diagram;
mod html;
mod markdown;
mod table;
mod words;

use std::path::PathBuf;

use super::options::SettingsOptions;
use super::source::{Survey, installed};
use super::{Verdict, terminal};
use crate::files;
use crate::report::plan::{Proposal, plan};

/// Show what would happen to today's workloads if these policies were enforced
#[derive(clap::Args)]
#[command(after_help = "Examples:
  usher plan -p policies/
  usher plan -p spot.yaml -n shop -o markdown
  usher plan -p policies/ --snapshot cluster.json -o html > plan.html")]
pub struct Args {
    /// A file or folder of policies, to enforce beside the installed ones or in place of their
    /// namesakes. May be repeated
    #[arg(
        short,
        long,
        required = true,
        env = "USHER_POLICIES",
        value_name = "PATH",
        value_delimiter = ','
    )]
    policies: Vec<PathBuf>,

    /// The form of the plan
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    #[command(flatten)]
    general: SettingsOptions,

    #[command(flatten)]
    survey: Survey,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

pub fn run(args: Args) -> anyhow::Result<Verdict> {
    // A mistake in them should not wait for a large cluster to be read.
    let loaded = files::load_policies(&args.policies, &args.general.settings())?;
    let policies: Vec<_> = loaded.set.policies().iter().filter(|p| !p.builtin).cloned().collect();
    anyhow::ensure!(!policies.is_empty(), "there is no policy in what -p names");

    let snapshot = args.survey.read()?.snapshot;
    let (today, settings) = installed(&snapshot, &args.general)?;
    let proposal = Proposal { today: &today, policies: &policies, settings: &settings };
    let plan = plan(&snapshot, &proposal, args.survey.namespace())?;

    words::notes(&plan).iter().for_each(|note| terminal::warn(terminal::safe(note)));
    match args.output {
        Format::Table => terminal::styled(|out| table::write(&plan, out)),
        Format::Json => terminal::json(&plan),
        Format::Markdown => terminal::plain(|out| markdown::write(&plan, out)),
        Format::Html => terminal::plain(|out| writeln!(out, "{}", html::page(&plan).0)),
    }?;
    super::source::fail_if_incomplete(&plan.errors)?;
    Ok(Verdict::finding_if(plan.fails()))
}
