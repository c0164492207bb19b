//! `usher completions`: a completion script for a shell.

use clap::CommandFactory;
use clap_complete::{Generator, Shell};

use super::{Cli, CommandStatus, terminal};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(usher completions bash)
  usher completions fish > ~/.config/fish/completions/usher.fish")]
pub struct CompletionsArgs {
    /// The shell that the script is for
    shell: Shell,
}

/// Prints the completion script.
pub fn run(args: CompletionsArgs) -> anyhow::Result<CommandStatus> {
    let mut command = Cli::command().bin_name("usher");
    command.build();
    terminal::plain(|out| args.shell.try_generate(&command, out))?;
    Ok(CommandStatus::Success)
}
