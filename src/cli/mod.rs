//! The command line: a file per command, each with its flags and a `run` that gives a [`CommandStatus`].

mod check;
mod completions;
mod crds;
mod diff;
mod drift;
mod explain;
#[cfg(feature = "images")]
mod images;
mod import;
mod installed;
mod intake;
mod logging;
mod moving;
mod mutate;
mod options;
mod placing;
mod plan;
mod reference;
mod schema;
mod serve;
mod serve_cluster;
mod source;
mod terminal;
mod test;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::files::Errors;

/// Adds tolerations, node selectors and affinity to Kubernetes pods by policy
#[derive(Parser)]
#[command(name = "usher", version, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 for success, 1 if the command found something wrong (such as a refused pod, a failed test or drift), and 2 if it could not do its work."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// A command's summary and examples are on the struct of its flags.
#[derive(Subcommand)]
enum Command {
    Serve(Box<serve::ServeArgs>),
    Mutate(mutate::MutateArgs),
    Check(check::CheckArgs),
    Test(test::TestArgs),
    Schema(schema::SchemaArgs),
    Reference(reference::ReferenceArgs),
    Explain(Box<explain::ExplainArgs>),
    Plan(plan::PlanArgs),
    Drift(drift::DriftArgs),
    Move(moving::MoveArgs),
    #[cfg(feature = "images")]
    Images(images::ImagesArgs),
    Import(import::ImportArgs),
    Completions(completions::CompletionsArgs),
    Crds(crds::CrdsArgs),
}

impl Command {
    fn run(self) -> anyhow::Result<CommandStatus> {
        match self {
            Self::Serve(args) => serve::run(*args),
            Self::Mutate(args) => mutate::run(args),
            Self::Check(args) => check::run(args),
            Self::Test(args) => test::run(args),
            Self::Schema(args) => schema::run(args),
            Self::Reference(args) => reference::run(args),
            Self::Explain(args) => explain::run(*args),
            Self::Plan(args) => plan::run(args),
            Self::Drift(args) => drift::run(args),
            Self::Move(args) => moving::run(args),
            #[cfg(feature = "images")]
            Self::Images(args) => images::run(args),
            Self::Import(args) => import::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Crds(args) => crds::run(args),
        }
    }
}

/// How a command that could do its work ended. One that could not returns an error, and exits 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandStatus {
    /// Exit 0.
    Success,
    /// Exit 1: something was refused, failed, drifted or fits nowhere.
    Finding,
}

impl CommandStatus {
    /// A finding if `found` is true, and otherwise success.
    pub fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::Success }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let matches = Cli::command().bin_name(invoked_as()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match cli.command.run() {
        Ok(CommandStatus::Success) => ExitCode::SUCCESS,
        Ok(CommandStatus::Finding) => ExitCode::from(1),
        Err(error) => {
            match error.downcast_ref::<Errors>() {
                Some(Errors(all)) => {
                    all.iter().for_each(|one| terminal::error(format_args!("{one:#}")))
                }
                None => terminal::error(format_args!("{error:#}")),
            }
            ExitCode::from(2)
        }
    }
}

/// What the user typed, for usage lines: kubectl runs `kubectl-usher` for `kubectl usher`.
fn invoked_as() -> &'static str {
    let program = std::env::args_os().next().unwrap_or_default();
    let is_plugin = Path::new(&program).file_stem().is_some_and(|name| name == "kubectl-usher");
    if is_plugin { "kubectl usher" } else { "usher" }
}
