//! `usher reference`: the text of `docs/cli.md`, made from the commands' own help.

use std::io::{self, Write};

use clap::{Arg, Command, CommandFactory};

use super::{Cli, CommandStatus, terminal};

/// Print the command reference as Markdown
#[derive(clap::Args)]
#[command(hide = true)]
pub struct ReferenceArgs;

/// Prints the reference.
pub fn run(_: ReferenceArgs) -> anyhow::Result<CommandStatus> {
    let mut usher = Cli::command().disable_help_subcommand(true);
    usher.build();
    terminal::plain(|out| {
        writeln!(out, "# Commands\n\n<!-- Made by `cargo run -- reference > docs/cli.md`. -->\n")?;
        writeln!(
            out,
            "Results go to standard output. Errors, warnings and progress go to standard error."
        )?;
        writeln!(out, "{}", usher.get_after_help().cloned().unwrap_or_default())?;
        let mut shown = usher.get_subcommands_mut().filter(|command| !command.is_hide_set());
        shown.try_for_each(|command| section(out, command))
    })?;
    Ok(CommandStatus::Success)
}

fn section(out: &mut dyn Write, command: &mut Command) -> io::Result<()> {
    let usage = command.render_usage().to_string();
    let about = command.get_long_about().or(command.get_about()).cloned().unwrap_or_default();
    writeln!(out, "\n## usher {}\n\n{about}\n", command.get_name())?;
    writeln!(out, "```text\n{}\n```\n", usage.trim_start_matches("Usage: "))?;
    writeln!(out, "| Argument | Meaning |\n|---|---|")?;
    for arg in command.get_arguments().filter(|arg| !arg.is_hide_set() && arg.get_id() != "help") {
        let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
        let row = [format!("`{short}{arg}`"), meaning(arg)].map(|cell| cell.replace('|', "\\|"));
        writeln!(out, "| {} |", row.join(" | "))?;
    }
    let Some(examples) = command.get_after_help().map(ToString::to_string) else { return Ok(()) };
    let lines = examples.lines().skip(1).map(|line| line.strip_prefix("  ").unwrap_or(line));
    writeln!(out, "\n```sh\n{}\n```", lines.collect::<Vec<_>>().join("\n"))
}

fn meaning(arg: &Arg) -> String {
    let help = arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default();
    let mut meaning = format!("{}.", help.trim_end_matches('.').replace("\n\n", ". "));
    let mut list = |label: &str, values: Vec<String>| {
        if !values.is_empty() {
            meaning += &format!(" {label} `{}`.", values.join("`, `"));
        }
    };
    if arg.get_action().takes_values() {
        list("One of", arg.get_possible_values().iter().map(|v| v.get_name().to_owned()).collect());
        list(
            "Default:",
            arg.get_default_values().iter().map(|v| v.display().to_string()).collect(),
        );
    }
    list(
        "Environment variable:",
        arg.get_env().iter().map(|name| name.display().to_string()).collect(),
    );
    meaning
}
