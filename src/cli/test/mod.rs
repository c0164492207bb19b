//! `usher test`: users' own cases, through the same engine as the webhook.

pub mod format;
mod judge;
mod junit;
mod suite;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};

use self::suite::{CaseResult, SuiteResult};
use super::options::SettingsOptions;
use super::terminal::{self, BAD, GOOD, STRONG, paint, safe};
use super::{CommandStatus, diff};
use crate::files::{self, Document, Errors, TEST_KIND};
use crate::policy::shape;

/// Run test cases against policies, without a cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:
  usher test policies/
  usher test policies/tests/gpu.yaml --junit report.xml")]
pub struct TestArgs {
    /// Files or folders that hold UsherTest documents
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    #[command(flatten)]
    general: SettingsOptions,
}

/// Runs `usher test`.
pub fn run(args: TestArgs) -> anyhow::Result<CommandStatus> {
    let suites = run_suites(&args);
    // Written on an error too, or CI would show the last run's results as this one's.
    let written = args.junit.as_ref().map(|path| {
        std::fs::write(path, junit::report(suites.as_deref()))
            .with_context(|| format!("cannot write {}", path.display()))
    });
    let suites = suites?;
    written.transpose()?;
    terminal::styled(|out| show(out, &suites))?;
    Ok(CommandStatus::finding_if(suites.iter().any(|suite| suite.failures() > 0)))
}

fn run_suites(args: &TestArgs) -> anyhow::Result<Vec<SuiteResult>> {
    let (mut suites, mut errors) = (Vec::new(), Vec::new());
    for document in files::read_objects(&args.paths)?.iter().filter(|d| is_meant_as_test(d)) {
        match suite::run(document, &args.general) {
            Ok(ran) => suites.push(ran),
            Err(Errors(found)) => errors.extend(found),
        }
    }
    Errors::unless_empty(errors)?;
    ensure!(!suites.is_empty(), "these files hold no {TEST_KIND}");
    Ok(suites)
}

/// A test whose header is mistyped must be an error, or it would pass by never running.
fn is_meant_as_test(document: &Document) -> bool {
    let has_cases = document.value.pointer("/cases/0/expect").is_some();
    let kind = document.text_at("/kind");
    has_cases || shape::nearest(kind, [TEST_KIND, "UsherPolicy", "UsherLayout"]) == Some(TEST_KIND)
}

fn show(out: &mut dyn Write, suites: &[SuiteResult]) -> io::Result<()> {
    for suite in suites {
        writeln!(out, "{}", paint(STRONG, &suite.file))?;
        for CaseResult { name, line, mismatches } in &suite.cases {
            if mismatches.is_empty() {
                writeln!(out, "  {}    {}", paint(GOOD, "ok"), safe(name))?;
                continue;
            }
            writeln!(out, "  {}  {} (line {line})", paint(BAD, "FAIL"), safe(name))?;
            for mismatch in mismatches {
                writeln!(out, "        {}", safe(&mismatch.summary))?;
                write!(out, "{}", diff::painted(&mismatch.diff, "        "))?;
            }
        }
    }
    let failed: usize = suites.iter().map(SuiteResult::failures).sum();
    let passed = suites.iter().map(|suite| suite.cases.len()).sum::<usize>() - failed;
    writeln!(out, "{passed} passed, {failed} failed")
}
