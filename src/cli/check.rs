//! `usher check`: reports the errors in policy files, and warns of likely mistakes.

use std::path::PathBuf;

use anyhow::ensure;

use super::options::SettingsOptions;
use super::{CommandStatus, terminal};
use crate::files;
use crate::render::check::{summary, warning};
use crate::report::lint::lint;

/// Report every error in policy files, and warn of likely mistakes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  usher check policies/
  kubectl get usher -A -o yaml | usher check --strict -")]
pub struct CheckArgs {
    /// Files or folders of policies, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Exit with status 1 if there is any warning
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    general: SettingsOptions,
}

/// Runs the command.
pub fn run(args: CheckArgs) -> anyhow::Result<CommandStatus> {
    let loaded = files::load_policies(&args.paths, &args.general.settings())?;
    ensure!(
        !(loaded.sources.is_empty() && loaded.layouts.is_empty()),
        "these files contain no policy to check"
    );
    let mut warnings = loaded.typos;
    for found in lint(&loaded.set, &loaded.state) {
        // The built-in policy comes from no file.
        let Some(origin) = loaded.sources.get(&found.policy.id) else { continue };
        warnings.push(origin.at(&found.field).diagnostic(warning(&found)));
    }
    warnings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    warnings.iter().for_each(|warning| terminal::warn(format_args!("{warning:#}")));
    let summary = summary(loaded.sources.len(), loaded.layouts.len(), warnings.len());
    terminal::plain(|out| writeln!(out, "{summary}"))?;
    Ok(CommandStatus::finding_if(args.strict && !warnings.is_empty()))
}
