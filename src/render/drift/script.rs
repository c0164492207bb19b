//! The kubectl lines that move pods. A line that could do harm is only ever a comment.

use std::fmt::{self, Display};

use super::{DriftView, INCOMPLETE, wording};
use crate::render::style::safe;
use crate::report::drift::{DriftedWorkload, MoveAction};

/// The cluster that kubectl must act on, whichever context is current when the lines are run.
#[derive(Debug)]
pub struct KubectlTarget {
    /// The absolute paths of the kubeconfig files. With none, kubectl finds its own.
    pub kubeconfigs: Vec<String>,
    pub context: KubectlContext,
}

/// Which context of the kubeconfig the lines use.
#[derive(Debug)]
pub enum KubectlContext {
    Named(String),
    /// None, because usher ran in a pod and read the pod's own cluster.
    InCluster,
    /// The one that `$USHER_CONTEXT` names, because a snapshot does not say where it is from.
    Demanded,
}

/// As the start of a command.
impl Display for KubectlTarget {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kubeconfigs.as_slice() {
            [] => write!(f, "kubectl"),
            [file] => write!(f, "kubectl --kubeconfig {}", quoted(file)),
            files => write!(f, "KUBECONFIG={} kubectl", quoted(&files.join(":"))),
        }?;
        match &self.context {
            KubectlContext::Named(name) => write!(f, " --context {}", quoted(name)),
            // Given an empty kubeconfig, kubectl uses the pod's service account.
            KubectlContext::InCluster => write!(f, " --kubeconfig /dev/null"),
            KubectlContext::Demanded => write!(f, r#" --context "${{USHER_CONTEXT:?}}""#),
        }
    }
}

impl DriftView<'_> {
    /// A shell script that restarts the workloads for which that is safe, one after another.
    pub fn script(&self) -> impl Display {
        fmt::from_fn(|f| {
            if !self.limitations.is_complete() {
                writeln!(f, "# {INCOMPLETE}")?;
            }
            if !self.drift.workloads.is_empty() {
                self.write_safe_lines(f)?;
            }
            self.write_comments(f)
        })
    }

    pub(super) fn write_safe_lines(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut restarts =
            self.drift.workloads.iter().filter(|one| one.hazard.is_none()).peekable();
        writeln!(f, "set -e")?;
        if matches!(self.target.context, KubectlContext::Demanded) && restarts.peek().is_some() {
            writeln!(
                f,
                r#": "${{USHER_CONTEXT:?set it to the kubeconfig context that the snapshot is from}}""#
            )?;
        }
        restarts
            .flat_map(|one| self.commands(one))
            .try_for_each(|line| writeln!(f, "{}", safe(line)))
    }

    pub(super) fn write_comments(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for drifted in &self.drift.workloads {
            let (Some(hazard), workload) = (&drifted.hazard, drifted.workload) else { continue };
            let title = format!("{workload} in {}", workload.namespace);
            writeln!(f, "# {} is left alone: {}.", safe(title), safe(wording::summary(hazard)))?;
            self.commands(drifted).iter().try_for_each(|line| writeln!(f, "# {}", safe(line)))?;
        }
        Ok(())
    }

    /// The commands that would move a workload's pods, whether or not they are safe.
    pub(super) fn commands(&self, drifted: &DriftedWorkload) -> Vec<String> {
        let workload = drifted.workload;
        let kubectl = format!("{} -n {}", self.target, quoted(workload.namespace));
        let object = quoted(&format!("{}/{}", workload.kind.to_lowercase(), workload.name));
        let rollout = |verb| format!("{kubectl} rollout {verb} {object}");
        // A line for each pod, so that none takes every replica. kubectl can wait for ever on a pod
        // whose namesake has already replaced it.
        let deletions = drifted.pods.iter().map(|misplaced| {
            let pod = quoted(&format!("pod/{}", misplaced.pod.name));
            format!("{kubectl} delete --wait=false --ignore-not-found {pod}")
        });
        match drifted.action {
            MoveAction::Restart => vec![rollout("restart"), rollout("status")],
            MoveAction::DeletePods => deletions.collect(),
            MoveAction::RestartAndDeletePods => {
                [rollout("restart")].into_iter().chain(deletions).collect()
            }
        }
    }
}

/// Makes text one word to a shell.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._/:@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
