//! The sentences of `usher move`.

use std::collections::BTreeMap;

use super::MoveUpdate;
use crate::placement::Text;
use crate::render::drift::wording::danger;
use crate::render::wording::{count, listed, named};
use crate::report::moves::{
    Awaited, EvictionReason, LivePod, Move, MoveMethod, MoveOutcome, Obstacle, Right, StopCause,
    WorkloadHandle,
};

const NAMES_SHOWN: usize = 10;

/// `Restart` or `Evict`, and why.
pub(super) fn method(one: &Move) -> (&'static str, String) {
    let MoveMethod::Evict(reason) = one.method else {
        let reason = match one.budgets.as_slice() {
            _ if one.drifted.workload.is_daemon_set() => {
                "the webhook then gives its template today's rules"
            }
            [] => "it has a rolling update, and no disruption budget covers it",
            _ => "its rolling update stops no more pods than its disruption budget allows",
        };
        return ("Restart", reason.into());
    };
    let reason = match reason {
        EvictionReason::Kind => "only Deployments and DaemonSets are restarted".into(),
        EvictionReason::TemplateIsCurrent => "its template is already right".into(),
        EvictionReason::Recreate => "its strategy is Recreate".into(),
        EvictionReason::Paused => "it is paused".into(),
        EvictionReason::Operator => "its operator might undo a restart".into(),
        EvictionReason::Outage => "a restart could stop all its pods at once".into(),
        EvictionReason::Budget { name, stops, allowed } => format!(
            "a restart could stop {} at once and PodDisruptionBudget {name} allows {allowed}",
            count(stops, "pod")
        ),
        EvictionReason::RolloutWouldStick => {
            "no node takes a new pod while the old ones run".into()
        }
    };
    ("Evict", format!("one pod at a time, because {reason}"))
}

pub(super) fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Hazard(hazard) => danger(hazard),
        Obstacle::StaticPod => "it is a static pod, which only its node's kubelet can move".into(),
        Obstacle::RunsToCompletion => {
            "its pods run to completion, and would lose their work".into()
        }
        Obstacle::NoNodeLeft => "a restart would leave it with no node to run on".into(),
        Obstacle::SeveralBudgets { pod, budgets } => several_budgets(pod, budgets),
    }
}

fn several_budgets(pod: &str, budgets: &[Text]) -> String {
    let budgets = listed(budgets, NAMES_SHOWN);
    format!(
        "the Eviction API refuses pod {pod}, because more than one PodDisruptionBudget covers it: {budgets}"
    )
}

/// What follows "waiting for".
fn awaited(awaited: &Awaited) -> String {
    match awaited {
        Awaited::Scheduled { pod } => format!("pod {pod} to get a node"),
        Awaited::Ready { pod, node, reason } => {
            let reason =
                reason.as_ref().map_or_else(String::new, |it| format!(" (it reports {it})"));
            format!("pod {pod} to be Ready on node {node}{reason}")
        }
        Awaited::Created { pods, wanted } => {
            format!("a new pod to be created (it has {pods} of {})", count(*wanted, "pod"))
        }
        Awaited::Terminated { pod } => format!("pod {pod} to terminate"),
        Awaited::Rollout => {
            "its controller to report that every pod is up to date and available".into()
        }
        Awaited::Budget { name, stops } => {
            format!("PodDisruptionBudget {name} to allow {}", count(*stops, "disruption"))
        }
        Awaited::Webhook(error) => {
            format!("a webhook to answer, since no new pod can be created without it ({error})")
        }
        Awaited::ApiServer(error) => format!("a request to succeed ({error})"),
        Awaited::Eviction { pod, answer } => {
            format!("the Eviction API to let pod {pod} go ({answer})")
        }
    }
}

pub(super) fn stop(cause: &StopCause) -> String {
    match cause {
        StopCause::TimedOut(what) => {
            format!("--timeout ran out while waiting for {}", awaited(what))
        }
        StopCause::WrongNode { pod, node } => {
            format!("its new pod {pod} is on node {node}, which is a wrong node too")
        }
        StopCause::StillStale => {
            "its template is still stale after a restart, so the webhook may not be running".into()
        }
        StopCause::NotReplaced { pod } => {
            format!(
                "its rollout ended without replacing pod {pod}, so something may have undone the restart"
            )
        }
        StopCause::SeveralBudgets { pod, budgets } => several_budgets(pod, budgets),
        StopCause::Refused(error) => error.clone(),
    }
}

/// What the user can do about a replacement that did not come.
pub(super) fn advice(handle: &WorkloadHandle, cause: &StopCause) -> Option<String> {
    let (namespace, StopCause::TimedOut(what)) = (&handle.namespace, cause) else { return None };
    Some(match what {
        Awaited::Ready { pod, .. } => format!(
            "`kubectl -n {namespace} logs {pod}` may show why it is not Ready. If it cannot run on \
             that node, change or delete the policy that sent it there, and usher will move it back."
        ),
        Awaited::Scheduled { pod } => format!(
            "If you change the policy instead, delete pod {pod}, so that it is made again with the new rules."
        ),
        _ => return None,
    })
}

/// One line of progress.
pub fn progress(handle: &WorkloadHandle, update: &MoveUpdate) -> String {
    let what = match update {
        MoveUpdate::Restarted => "restarted".into(),
        MoveUpdate::Evicted(live) => format!("evicted pod {}", live.pod.name),
        MoveUpdate::Waiting(what) => format!("waiting for {}", awaited(what)),
        MoveUpdate::Ended(MoveOutcome::Moved) => "moved".into(),
        MoveUpdate::Ended(MoveOutcome::Deleted) => "it has been deleted".into(),
        MoveUpdate::Ended(MoveOutcome::Stopped(_)) => "failed".into(),
        MoveUpdate::Ended(MoveOutcome::NotStarted | MoveOutcome::PartlyMoved) => {
            "not finished, because another workload failed".into()
        }
    };
    format!("{handle}: {what}")
}

/// The message of the Event that comes before this pod's eviction, or else before a restart.
pub fn announcement(evicted: Option<&LivePod>) -> String {
    match evicted {
        Some(LivePod { pod, .. }) => {
            format!("usher is evicting pod {}, which is misplaced", pod.name)
        }
        None => "usher is restarting the workload to move its pods".into(),
    }
}

/// Names each of these rights once, with the namespaces in which it is missing.
pub fn missing_rights(rights: &[Right]) -> String {
    let mut namespaces = BTreeMap::<_, Vec<_>>::new();
    for right in rights {
        namespaces.entry(Right { namespace: None, ..*right }).or_default().extend(right.namespace);
    }
    let lines =
        namespaces.into_iter().map(|(Right { verb, resource, subresource, .. }, within)| {
            let subresource = subresource.map_or_else(String::new, |name| format!("/{name}"));
            let scope = match within.is_empty() {
                true => "the whole cluster".into(),
                false => named("namespace", "namespaces", within, NAMES_SHOWN),
            };
            format!("\n  {verb} {resource}{subresource} in {scope}")
        });
    format!(
        "nothing was changed, because you lack these rights:{}\n\
         The ClusterRoles usher-reader and usher-mover have them",
        String::from_iter(lines)
    )
}
