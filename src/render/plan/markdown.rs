//! A plan for a pull request.

use std::fmt::{self, Display};

use super::findings::outcome;
use super::pools::{GROWTH_LEGEND, POOL_LEGEND};
use super::{PlanView, change_name, workload};
use crate::render::style::safe;
use crate::report::plan::WorkloadPlan;

/// GitHub takes 65,536 characters in a comment, and there are up to seven long lists.
const LIST_LENGTH: usize = 9_000;
/// How many findings of one kind are listed before those of the next kind.
const FINDINGS_TOGETHER: usize = 3;

impl PlanView<'_> {
    /// The plan as Markdown, with long lists cut so that it fits in a comment.
    pub fn markdown(&self) -> impl Display {
        fmt::from_fn(|f| {
            let bullet = |text: &String| format!("- {}", code(text));
            writeln!(f, "## usher plan\n\n**{}**\n", self.headline())?;
            list(
                f,
                "The result is incomplete because:\n",
                self.limitations.errors.iter().map(bullet),
            )?;
            let policies =
                self.plan.policies.iter().map(|policy| {
                    format!("- {} ({})", code(policy.id), change_name(policy.change))
                });
            list(f, "Policies:\n", policies)?;

            // The kinds take turns, so that a cut leaves the largest findings of each.
            let kinds = self.findings.chunk_by(|a, b| a.kind == b.kind);
            let mut findings = Vec::from_iter(kinds.flat_map(|kind| kind.iter().enumerate()));
            findings.sort_by_key(|&(rank, _)| rank / FINDINGS_TOGETHER);
            let findings = findings.into_iter().map(|(_, finding)| {
                let (kind, subject) = (finding.kind.title(), code(finding.subject()));
                let names = finding.names().map(|names| format!("\n  - {}", code(names)));
                format!(
                    "- **{kind}:** {subject}: {}{}",
                    code(&finding.cause),
                    String::from_iter(names)
                )
            });
            list(f, "### Needs attention\n", findings)?;

            let rows = |all: Vec<Vec<String>>| {
                all.into_iter().map(|cells| row(cells.into_iter().map(cell)))
            };
            let head = "| Pool | Nodes | Pods | CPU | Memory | |\n|---|--:|---|---|---|---|";
            list(
                f,
                &format!("### Target pools\n\n{POOL_LEGEND}\n\n{head}"),
                rows(self.target_pools()),
            )?;
            let head = "| NodePool | Pods | CPU | Memory | |\n|---|--:|---|---|---|";
            let head = format!("### Growing NodePools\n\n{GROWTH_LEGEND}\n\n{head}");
            list(f, &head, rows(self.growing_pools()))?;

            let head = "### Workloads\n\n| Namespace | Workload | Outcome | Pods | Nodes | Moving | Change |\n\
                |---|---|---|--:|---|---|---|";
            list(f, head, self.affected().map(|one| self.markdown_row(one)))?;
            list(f, "### Notes\n", self.warnings().iter().map(bullet))
        })
    }

    fn markdown_row(&self, one: &WorkloadPlan) -> String {
        let changes = workload::changes(one).map(|(sign, rule)| cell(format!("{sign} {rule}")));
        row([
            cell(one.workload.namespace),
            cell(one.workload),
            outcome(one).to_owned(),
            one.workload.pods.len().to_string(),
            workload::nodes(one),
            cell(self.destinations(one)),
            changes.collect::<Vec<_>>().join("<br>"),
        ])
    }
}

/// Writes a heading and as many of the lines as fit, or nothing if there are none.
fn list(f: &mut fmt::Formatter, head: &str, lines: impl Iterator<Item = String>) -> fmt::Result {
    let mut lines = lines.peekable();
    if lines.peek().is_none() {
        return Ok(());
    }
    writeln!(f, "{head}")?;
    let mut length = 0;
    while let Some(line) = lines.next_if(|line| length + line.len() < LIST_LENGTH) {
        length += line.len() + 1;
        writeln!(f, "{line}")?;
    }
    match lines.count() {
        0 => writeln!(f),
        more => writeln!(f, "\nAnd {more} more, which `-o html` and `-o json` show.\n"),
    }
}

fn row(cells: impl IntoIterator<Item = String>) -> String {
    format!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "))
}

/// A code span is the one place where no markup, link or @mention takes effect.
fn code(text: impl Display) -> String {
    let text = safe(text).to_string();
    match text.split(|c| c != '`').map(str::len).max().unwrap_or(0) {
        0 if text.is_empty() => text,
        0 => format!("`{text}`"),
        run => format!("{fence} {text} {fence}", fence = "`".repeat(run + 1)),
    }
}

/// Markdown splits a table at its bars before it looks for code spans, so those need escaping.
fn cell(text: impl Display) -> String {
    code(text).replace("\\|", "\\ |").replace('|', "\\|")
}
