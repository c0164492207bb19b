//! The part of `usher move` that changes a cluster: the checks before it, the question, and the run.

use std::io::{self, BufRead, Read};

use anyhow::{Context, ensure};
use foldhash::HashSet;
use serde_json::Value;

use super::{MoveArgs, MoveFormat};
use crate::cli::explain::targets;
use crate::cli::source::{ClusterSession, Focus, progress};
use crate::cli::{CommandStatus, terminal};
use crate::cluster::moving::{self, Mover};
use crate::policy::{PolicySet, stored};
use crate::render::explain;
use crate::render::moves::{self as render, MoveFailure, MoveUpdate, MoveView};
use crate::render::style::safe;
use crate::report::ClusterWorkload;
use crate::report::explain::AdmittedTarget;
use crate::report::moves::{Awaited, Move, MoveOutcome, StopCause, UnfinishedMove, WorkloadHandle};
use crate::scheduler::{Cluster, NodePools};
use crate::state::Snapshot;

/// A run against a live cluster, with what its plan was made from.
pub(super) struct LiveRun<'a> {
    pub args: &'a MoveArgs,
    pub session: &'a ClusterSession,
    pub snapshot: &'a Snapshot,
    pub set: &'a PolicySet,
    /// The workloads that the plan covers.
    pub workloads: &'a [ClusterWorkload<'a>],
}

impl LiveRun<'_> {
    pub fn run(&self, view: MoveView) -> anyhow::Result<CommandStatus> {
        let moves = &view.plan.moves;
        if !moves.is_empty() {
            self.check(&view)?;
        }
        let unfinished = self.unfinished(moves)?;
        let mut view = MoveView { unfinished: &unfinished, ..view };
        let is_text = self.args.output == MoveFormat::Text;
        match is_text {
            true => terminal::show(view.list())?,
            false => terminal::aside(view.list()),
        }
        let is_agreed = moves.is_empty() || self.args.yes || ask(&view.question());
        if is_agreed {
            self.carry_out(&mut view);
        } else {
            terminal::note("nothing was changed; answer yes, or give --yes, to move them");
        }
        match is_text {
            true if is_agreed => terminal::show(view.result())?,
            true => {}
            false => terminal::json(&view.json())?,
        }
        let is_api_error = |failure: &MoveFailure| {
            matches!(
                failure.cause,
                StopCause::Refused(_) | StopCause::TimedOut(Awaited::ApiServer(_))
            )
        };
        ensure!(!view.failures.iter().any(is_api_error), "a request to the API server failed");
        Ok(CommandStatus::finding_if(!is_agreed || !view.failures.is_empty()))
    }

    /// Fails if the user lacks a right, or if new pods would not be placed as the plan has it.
    fn check(&self, view: &MoveView) -> anyhow::Result<()> {
        let ClusterSession { runtime, client, .. } = self.session;
        let missing =
            runtime.block_on(moving::missing_rights(client, view.plan.rights(view.namespace)));
        let missing = missing.context("cannot check your rights")?;
        ensure!(missing.is_empty(), "{}", render::missing_rights(&missing));
        ensure!(
            !self.snapshot.is_usher_off,
            "nothing was changed, because usher's webhooks have been removed, and would not place the new pods"
        );
        // A policy that was applied a moment ago may not have reached the API server's webhook entries.
        let enforced = self.set.policies().iter().filter(|policy| policy.is_enforced_anywhere());
        let enforced = HashSet::from_iter(enforced.map(|policy| &policy.id));
        let stored = self.snapshot.policies.iter().filter(|_| self.snapshot.installation.is_some());
        let inactive = stored.filter(|object| stored::reported_active(object) != Some(true));
        for id in inactive.map(stored::id_of).filter(|id| enforced.contains(id)) {
            terminal::note(safe(format!("waiting for policy {id} to be Active")));
            ensure!(
                runtime.block_on(moving::wait_until_active(client, &id, self.args.timeout)),
                "nothing was changed, because the condition Active of policy {} is not true; check that usher is running",
                safe(&id)
            );
        }
        Ok(())
    }

    /// What earlier runs began among the workloads that this one covers.
    fn unfinished(&self, moves: &[Move]) -> anyhow::Result<Vec<UnfinishedMove>> {
        let ClusterSession { runtime, client, .. } = self.session;
        let mut all =
            match runtime.block_on(moving::unfinished(client, self.args.survey.namespace())) {
                Err(_) if moves.is_empty() => Vec::new(),
                found => found.context("cannot list the Events of earlier runs")?,
            };
        all.retain(|UnfinishedMove { handle, .. }| {
            self.args.workloads.is_empty()
                || self.workloads.iter().any(|it| (it.namespace, it.kind, it.name) == handle.key())
                || moves.iter().any(|one| one.handle.overlaps(handle))
        });
        Ok(all)
    }

    fn carry_out(&self, view: &mut MoveView) {
        let (moves, unfinished) = (&view.plan.moves, view.unfinished);
        let bar = progress("{spinner} {pos}/{len} {wide_msg}", u64::try_from(moves.len()).ok());
        let tell = |handle: &WorkloadHandle, update: MoveUpdate| {
            let line = safe(render::progress(handle, &update)).to_string();
            if matches!(update, MoveUpdate::Waiting(_)) && !bar.is_hidden() {
                return bar.set_message(line);
            }
            bar.inc(matches!(update, MoveUpdate::Ended(_)).into());
            bar.set_message("");
            bar.suspend(|| terminal::aside(format_args!("{line}\n")));
        };
        let mover =
            Mover::new(&self.session.client, &self.snapshot.state, self.args.timeout, &tell);
        let outcomes = self.session.runtime.block_on(async {
            for earlier in unfinished {
                mover.catch_up(earlier, moves).await.map_err(|cause| (&earlier.handle, cause))?;
            }
            Ok(mover.carry_out(moves, self.args.parallel.into()).await)
        });
        bar.finish_and_clear();
        let mut stops = Vec::new();
        match outcomes {
            Ok(outcomes) => view.outcomes = outcomes,
            Err(stop) => stops.push(stop),
        }
        for (one, outcome) in moves.iter().zip(&view.outcomes) {
            if let MoveOutcome::Stopped(cause) = outcome {
                stops.push((&one.handle, cause.clone()));
            }
        }
        for (handle, cause) in stops {
            let explanation = self.explain(handle, &cause).unwrap_or_else(|error| {
                terminal::warn(safe(format!("cannot explain {handle}: {error:#}")));
                None
            });
            view.failures.push(MoveFailure { handle, cause, explanation });
        }
    }

    /// What `usher explain` says now of a replacement that did not come, as text and as JSON.
    fn explain(
        &self,
        handle: &WorkloadHandle,
        cause: &StopCause,
    ) -> anyhow::Result<Option<(String, Value)>> {
        let (kind, name) = match cause {
            StopCause::TimedOut(Awaited::Scheduled { pod } | Awaited::Ready { pod, .. })
            | StopCause::WrongNode { pod, .. } => ("Pod", pod),
            StopCause::TimedOut(Awaited::Created { .. } | Awaited::Rollout) => {
                (&*handle.kind, &handle.name)
            }
            _ => return Ok(None),
        };
        let namespace = Some(&*handle.namespace);
        let focus = Focus { namespace, only_namespace: true, events: true, ..Focus::default() };
        let (snapshot, _) = self.session.read(focus)?;
        let target = targets::named(&snapshot, self.set, &handle.namespace, kind, name)?;
        let admitted = AdmittedTarget::new(&snapshot, self.set, &target)?;
        admitted.explain(&Cluster::new(&snapshot), &NodePools::new(&snapshot.state), |found| {
            let json = serde_json::from_str(&explain::json(found, &[], 0, 1)?)?;
            Ok(Some((explain::text(found, &[], 0), json)))
        })
    }
}

/// Whether the next line of standard input is `y` or `yes`.
fn ask(question: &str) -> bool {
    terminal::aside(question);
    let mut answer = String::new();
    let is_read = io::stdin().lock().take(1024).read_line(&mut answer).is_ok();
    terminal::aside("\n");
    is_read && matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes")
}
