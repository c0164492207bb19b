//! The findings of `usher drift` as text, JSON and a shell script.

mod json;
mod script;
pub(super) mod wording;

use std::fmt::{self, Display};

pub use script::{KubectlContext, KubectlTarget};
pub use wording::warnings;

use super::style::{BAD, CAUTION, FAINT, GOOD, STRONG, paint, safe};
use super::survey::Limitations;
use super::wording::{count, listed, named, plural, within};
use crate::report::drift::{Drift, DriftedWorkload, MisplacedPod};

const INCOMPLETE: &str = "This check is incomplete, so more may have drifted than it shows.";
const MOVE: &str =
    "`usher move` moves pods for you, within every disruption budget. Try it with --dry-run.";
const PODS_SHOWN: usize = 4;

/// The findings, with all else that is needed to word them.
pub struct DriftView<'a> {
    pub drift: &'a Drift<'a>,
    pub limitations: &'a Limitations<'a>,
    /// The cluster that the kubectl lines must act on.
    pub target: &'a KubectlTarget,
}

impl DriftView<'_> {
    /// The findings for a terminal, followed by the lines that move the pods.
    pub fn text(&self) -> impl Display {
        fmt::from_fn(|f| {
            let Drift { workloads, pods_checked, .. } = self.drift;
            let checked = count(*pods_checked, "pod");
            if !self.limitations.is_complete() {
                writeln!(f, "{}", paint(BAD.bold(), INCOMPLETE))?;
            }
            if workloads.is_empty() {
                let scope = within(self.limitations.namespace);
                let (style, verdict) = match pods_checked {
                    _ if !self.limitations.is_complete() => return Ok(()),
                    0 => (CAUTION, format!("There is no running pod to check{scope}.")),
                    _ => (GOOD, format!("No drift among {checked}.")),
                };
                return writeln!(f, "{}", paint(style, verdict));
            }
            let misplaced: usize = workloads.iter().map(|one| one.pods.len()).sum();
            let are = |number| plural(number, "is", "are");
            let stale = match workloads.iter().filter(|one| one.stale.is_some()).count() {
                0 => String::new(),
                stale => format!(", and {} {} stale", count(stale, "DaemonSet"), are(stale)),
            };
            let headline = format!("{misplaced} of {checked} {} misplaced{stale}.", are(misplaced));
            writeln!(f, "{}", paint(STRONG, headline))?;
            workloads.iter().try_for_each(|one| write_findings(f, one))?;

            if workloads.iter().any(|one| one.hazard.is_none()) {
                // The subshell keeps `set -e` from ending the shell into which the lines are pasted.
                writeln!(f, "\n{}\n(", paint(STRONG, "These restarts are safe to run:"))?;
                self.write_safe_lines(f)?;
                writeln!(f, ")")?;
            }
            if workloads.iter().any(|one| one.hazard.is_some()) {
                writeln!(f, "\n{}", paint(STRONG, "Decide for yourself whether to run these:"))?;
                self.write_comments(f)?;
            }
            writeln!(f, "\n{MOVE}")?;
            Ok(())
        })
    }
}

/// Writes an empty line, the workload's name, and what has drifted.
pub(super) fn write_findings(f: &mut fmt::Formatter, drifted: &DriftedWorkload) -> fmt::Result {
    let workload = drifted.workload;
    writeln!(f, "\n{} in {}", paint(STRONG, workload), safe(workload.namespace))?;
    if let Some(stale) = &drifted.stale {
        writeln!(f, "  {}", safe(wording::stale(stale)))?;
    }
    let mut groups: Vec<(_, Vec<&MisplacedPod>)> = Vec::new();
    for pod in &drifted.pods {
        match groups.iter_mut().find(|(cause, _)| *cause == &pod.cause) {
            Some((_, pods)) => pods.push(pod),
            None => groups.push((&pod.cause, vec![pod])),
        }
    }
    for (cause, pods) in groups {
        let pods = pods.iter().map(|one| {
            let place = if one.pod.node_name.is_empty() { "for" } else { "on" };
            format!("{} {place} {}", one.pod.name, one.node)
        });
        let (reason, pods) = (wording::reason(cause), listed(pods, PODS_SHOWN));
        writeln!(f, "  {}\n    {}", safe(reason), paint(FAINT, pods))?;
    }
    if !drifted.node_pools.is_empty() {
        let pools = named("NodePool", "one of the NodePools", &drifted.node_pools, PODS_SHOWN);
        writeln!(f, "  moving it needs new nodes, which {} may launch", safe(pools))?;
    }
    match &drifted.hazard {
        Some(hazard) => {
            writeln!(f, "  {} {}", paint(BAD, "not safe to move:"), safe(wording::danger(hazard)))
        }
        None => Ok(()),
    }
}
