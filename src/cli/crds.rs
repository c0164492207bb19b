//! `usher crds`, from which `manifests/generate` makes the manifests.

use super::{CommandStatus, terminal};
use crate::policy::{Scope, crd};
use crate::yaml;

/// Print the two CustomResourceDefinitions
#[derive(clap::Args)]
#[command(hide = true)]
pub struct CrdsArgs {
    /// Print a strict JSON Schema of a policy's spec instead, on one line
    #[arg(long)]
    spec_schema: bool,
}

/// Prints the definitions, or the schema.
pub fn run(args: CrdsArgs) -> anyhow::Result<CommandStatus> {
    let text = if args.spec_schema {
        format!("{}\n", crd::strict_spec_schema())
    } else {
        Scope::ALL.map(|scope| format!("---\n{}", yaml::document(&crd::definition(scope)))).concat()
    };
    terminal::plain(|out| out.write_all(text.as_bytes()))?;
    Ok(CommandStatus::Success)
}
