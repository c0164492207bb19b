//! The list, the progress and the result of `usher move`, as text and as JSON.

mod json;
mod wording;

use std::fmt::{self, Display};

use serde_json::Value;
pub use wording::{announcement, missing_rights, progress};

use super::drift::write_findings;
use super::style::{ACCENT, BAD, CAUTION, GOOD, STRONG, paint, safe};
use super::wording::{count, named, plural, within};
use crate::report::moves::{
    Awaited, LivePod, Move, MoveOutcome, MovePlan, StopCause, UnfinishedMove, WorkloadHandle,
};

/// Something that has happened to a workload during a run.
pub enum MoveUpdate<'a> {
    Restarted,
    Evicted(&'a LivePod),
    Waiting(&'a Awaited),
    Ended(&'a MoveOutcome),
}

/// A workload that stopped a run.
pub struct MoveFailure<'a> {
    pub handle: &'a WorkloadHandle,
    pub cause: StopCause,
    /// What `usher explain` says of it or of its pod, as text and as JSON.
    pub explanation: Option<(String, Value)>,
}

/// A plan and what became of it, with all else that is needed to word them.
pub struct MoveView<'a> {
    pub plan: &'a MovePlan<'a>,
    /// The kubeconfig context, unless a snapshot or a pod's service account was used.
    pub context: Option<&'a str>,
    /// The API server's address, unless a snapshot was read.
    pub server: Option<&'a str>,
    /// The only namespace that is covered, if not all are.
    pub namespace: Option<&'a str>,
    pub is_dry_run: bool,
    pub warnings: &'a [String],
    pub unfinished: &'a [UnfinishedMove],
    /// One for each move.
    pub outcomes: Vec<MoveOutcome>,
    pub failures: Vec<MoveFailure<'a>>,
}

impl MoveView<'_> {
    /// What usher would do, to be shown before it asks.
    pub fn list(&self) -> impl Display {
        fmt::from_fn(|f| {
            let MovePlan { moves, left_alone, .. } = self.plan;
            if let Some(server) = self.server {
                let context = self.context.unwrap_or("this pod's service account");
                writeln!(f, "Context: {} ({})\n", paint(STRONG, context), safe(server))?;
            }
            let headline = match moves.len() {
                0 => format!("There is nothing that usher can move{}.", within(self.namespace)),
                1 => "usher would move 1 workload:".into(),
                many => format!("usher would move {many} workloads, in this order:"),
            };
            writeln!(f, "{}", paint(STRONG, headline))?;
            moves.iter().try_for_each(|one| write_move(f, one))?;
            if !left_alone.is_empty() {
                let headline = format!("It leaves {} alone:", count(left_alone.len(), "workload"));
                writeln!(f, "\n{}", paint(STRONG, headline))?;
            }
            for (drifted, obstacle) in left_alone {
                write_findings(f, drifted)?;
                writeln!(
                    f,
                    "  {} {}",
                    paint(BAD, "left alone:"),
                    safe(wording::obstacle(obstacle))
                )?;
            }
            self.unfinished.iter().try_for_each(|UnfinishedMove { handle, .. }| {
                let handle = safe(handle);
                writeln!(
                    f,
                    "\nAn earlier run began to move {handle}, so usher first waits for its pods."
                )
            })
        })
    }

    /// The question to which only yes lets the run go on.
    pub fn question(&self) -> String {
        let context =
            self.context.map_or_else(String::new, |name| format!(" in context {}", safe(name)));
        let workloads = count(self.plan.moves.len(), "workload");
        format!("\nMove {workloads}{context}? [y/N] ")
    }

    /// How the run ended.
    pub fn result(&self) -> impl Display {
        fmt::from_fn(|f| {
            for MoveFailure { handle, cause, explanation } in &self.failures {
                let title = paint(BAD.bold(), format!("Stopped at {handle}:"));
                writeln!(f, "\n{title} {}.", safe(wording::stop(cause)))?;
                explanation.iter().try_for_each(|(text, _)| write!(f, "\n{text}"))?;
                wording::advice(handle, cause)
                    .iter()
                    .try_for_each(|it| writeln!(f, "\n{}", safe(it)))?;
            }
            let total = self.outcomes.len();
            let moved = self.outcomes.iter().filter(|it| **it == MoveOutcome::Moved).count();
            let mut summary = format!("usher moved {moved} of {}", count(total, "workload"));
            if let left @ 1.. = self.plan.left_alone.len() {
                summary += &format!(", and left {left} {} alone", plural(left, "other", "others"));
            }
            match self.failures.is_empty() {
                true if total == 0 && self.unfinished.is_empty() => Ok(()),
                true if total == 0 => writeln!(f, "\n{}", paint(GOOD, "Those pods are Ready.")),
                true => writeln!(f, "\n{}", paint(GOOD, summary + ".")),
                false => writeln!(f, "\n{summary}. Run it again when the cause is mended."),
            }
        })
    }
}

fn write_move(f: &mut fmt::Formatter, one: &Move) -> fmt::Result {
    write_findings(f, &one.drifted)?;
    let (action, reason) = wording::method(one);
    writeln!(f, "  {} {}", paint(ACCENT, format!("{}:", action.to_lowercase())), safe(reason))?;
    let mut caution = |text: String| writeln!(f, "  {} {}", paint(CAUTION, "caution:"), safe(text));
    if one.is_outage {
        caution(
            "it has a short outage, because no pod may be Ready until a replacement starts".into(),
        )?;
    }
    if let pods @ [_, ..] = one.pods_with_empty_dir().as_slice() {
        caution(format!(
            "the emptyDir data of {} is lost",
            named("pod", "pods", pods, usize::MAX)
        ))?;
    }
    one.exhausted_budget().into_iter().try_for_each(|name| {
        caution(format!(
            "PodDisruptionBudget {name} allows no disruption now, so usher would wait for it"
        ))
    })
}
