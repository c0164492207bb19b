//! `usher test`: users' own cases, through the same engine as the webhook.

pub mod format;
mod judge;
mod suite;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use maud::{Markup, html};

use self::suite::{Ran, RanCase};
use super::options::SettingsOptions;
use super::terminal::{self, BAD, GOOD, STRONG, paint, safe, safe_lines};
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
        let report = suites.as_deref().map_or_else(junit_error, junit).into_string();
        std::fs::write(path, format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{report}\n"))
            .with_context(|| format!("cannot write {}", path.display()))
    });
    let suites = suites?;
    written.transpose()?;
    terminal::styled(|out| show(out, &suites))?;
    Ok(CommandStatus::finding_if(suites.iter().any(|suite| suite.failures() > 0)))
}

fn run_suites(args: &TestArgs) -> anyhow::Result<Vec<Ran>> {
    let settings = args.general.settings();
    let (mut suites, mut errors) = (Vec::new(), Vec::new());
    for document in files::read_objects(&args.paths)?.iter().filter(|d| is_meant_as_test(d)) {
        match suite::run(document, &settings) {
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

impl Ran {
    fn failures(&self) -> usize {
        self.cases.iter().filter(|case| !case.mismatches.is_empty()).count()
    }
}

fn show(out: &mut dyn Write, suites: &[Ran]) -> io::Result<()> {
    for suite in suites {
        writeln!(out, "{}", paint(STRONG, &suite.file))?;
        for RanCase { name, line, mismatches } in &suite.cases {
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
    let failed: usize = suites.iter().map(Ran::failures).sum();
    let passed = suites.iter().map(|suite| suite.cases.len()).sum::<usize>() - failed;
    writeln!(out, "{passed} passed, {failed} failed")
}

/// HTML's escapes are XML's too, and `safe` takes out the control characters that XML cannot hold.
fn junit(suites: &[Ran]) -> Markup {
    html! {
        testsuites name="usher" {
            @for suite in suites {
                @let file = safe(&suite.file).to_string();
                testsuite name=(file) tests=(suite.cases.len()) failures=(suite.failures()) {
                    @for case in &suite.cases {
                        testcase name=(safe(&case.name)) classname=(file) file=(file) line=(case.line) {
                            @if let Some(first) = case.mismatches.first() {
                                failure message=(safe(&first.summary)) {
                                    @for each in &case.mismatches {
                                        (safe(&each.summary)) "\n" (safe_lines(&each.diff))
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn junit_error(error: &anyhow::Error) -> Markup {
    html! {
        testsuites name="usher" {
            testsuite name="usher" tests="1" failures="0" errors="1" {
                testcase name="the tests can be run" classname="usher" {
                    error message="bad input" { (safe_lines(format!("{error:#}"))) }
                }
            }
        }
    }
}
