//! The sentences that every form of `usher drift` shares.

use crate::engine::PartlyMarkedPool;
use crate::render::gaps::unread;
use crate::render::reasons::for_group;
use crate::render::wording::{count, listed, named, plural, policies};
use crate::report::drift::{Drift, Hazard, Misplacement, StaleTemplate};
use crate::scheduler::StuckRestart;
use crate::state::snapshot::{Resource, UpdateStrategy};

const NAMES_SHOWN: usize = 6;

/// Why a pod's node is the wrong one.
pub fn reason(cause: &Misplacement) -> String {
    match cause {
        Misplacement::Reserved { policy, nodes } => {
            format!("policy {} reserves the nodes {nodes} for other pods", policy.id)
        }
        Misplacement::HeldOff => "the pod was made for a reserved node, so it stays Pending until the DaemonSet is restarted".into(),
        Misplacement::OffPool(demand) => demand.to_string(),
        Misplacement::NoLongerTolerated { policy, taint } => {
            format!("policy {policy} no longer applies, and a new pod would not tolerate {taint}")
        }
    }
}

/// The warnings about reservations, and about injected images that keep a policy from matching.
pub fn warnings(drift: &Drift) -> Vec<String> {
    let images = drift.injected_images.iter().map(|((policy, image), &workloads)| {
        format!(
            "policy {policy} does not match {}, because a webhook adds the image {image} to the pods and \
             allImages does not list it",
            count(workloads, "workload")
        )
    });
    partly_marked(&drift.partly_marked).into_iter().chain(images).collect()
}

/// A warning for each reservation's nodes that lack its taint, and another for those that lack its label.
fn partly_marked(pools: &[PartlyMarkedPool]) -> Vec<String> {
    let mut warnings = Vec::new();
    for PartlyMarkedPool { pool, label_alone, taint_alone } in pools {
        let policies = policies(pool.members.iter().map(|policy| &policy.id), NAMES_SHOWN);
        for (nodes, has, lacks) in
            [(label_alone, "label", "taint"), (taint_alone, "taint", "label")]
        {
            if !nodes.is_empty() {
                warnings.push(format!(
                    "{} {} the {has} of the reservation in {policies}, but not its {lacks}; add the {lacks}, \
                     or remove the {has} from any node that should not be reserved",
                    named("node", "nodes", nodes, NAMES_SHOWN),
                    plural(nodes.len(), "has", "have"),
                ));
            }
        }
    }
    warnings
}

/// What is wrong with a DaemonSet's template.
pub fn stale(stale: &StaleTemplate) -> String {
    match stale {
        StaleTemplate::Refused(ids) => {
            format!("{} would refuse its template", policies(ids, usize::MAX))
        }
        StaleTemplate::Differs { missing, extra } => {
            let parts = [("lacks", missing), ("still has", extra)].into_iter();
            let parts = parts.filter(|(_, rules)| !rules.is_empty());
            let parts = parts.map(|(verb, rules)| format!("{verb} {}", rules.join(", ")));
            format!("its template {}", Vec::from_iter(parts).join(", and "))
        }
    }
}

/// A hazard in full: its summary, and the cause where the webhook or the scheduler gives one.
pub fn danger(hazard: &Hazard) -> String {
    match hazard {
        Hazard::Refused(refusal) => format!("{}: {refusal}", summary(hazard)),
        Hazard::Stuck(StuckRestart::FitsNowhere(reason)) => {
            format!("{}: {reason}", summary(hazard))
        }
        Hazard::Stuck(StuckRestart::Rollout(stuck)) => {
            format!("{}: {}", summary(hazard), listed(stuck.causes.iter().map(for_group), 3))
        }
        _ => summary(hazard),
    }
}

/// A hazard in one clause, for a comment in the script.
pub fn summary(hazard: &Hazard) -> String {
    let could_stop = |pods| format!("a restart could stop {} at a time", count(pods, "pod"));
    match hazard {
        Hazard::BarePod => "the pod has no controller, so nothing would create it again".into(),
        Hazard::Job => {
            "a deleted pod loses its work, and counts against the backoffLimit of its Job".into()
        }
        Hazard::Operator(None) => {
            "an operator manages its pods, and usher cannot tell how to replace them safely".into()
        }
        Hazard::Operator(Some(owner)) => format!(
            "it belongs to {}/{}, whose operator may have its own way to restart it",
            owner.kind, owner.name
        ),
        Hazard::NoRollouts => {
            "it has no rolling restart, and deleting its pods ignores disruption budgets".into()
        }
        Hazard::UnknownStrategy => {
            "usher read only its pods, and cannot tell how many a restart would stop at once".into()
        }
        Hazard::Strategy(UpdateStrategy::Recreate) => {
            "its strategy is Recreate, so a restart would stop all its pods at once".into()
        }
        Hazard::Strategy(UpdateStrategy::Paused) => {
            "it is paused, and deleting its pods ignores disruption budgets".into()
        }
        Hazard::Strategy(UpdateStrategy::Partition(first)) => {
            format!("its update partition is {first}, so a restart would not replace every pod")
        }
        Hazard::Strategy(UpdateStrategy::OnDelete | UpdateStrategy::RollingUpdate(_)) => {
            "its strategy is OnDelete, and deleting its pods ignores disruption budgets".into()
        }
        Hazard::TemplateIsCurrent => {
            "its template is already right, and deleting its pods ignores disruption budgets".into()
        }
        Hazard::Outage => "a restart could leave it with no ready pod".into(),
        Hazard::Budget { name, stops, allowed } => {
            format!("{}, and PodDisruptionBudget {name} allows {allowed}", could_stop(*stops))
        }
        Hazard::UnknownBudgets { stops, gap } => {
            let unread = unread(gap, Resource::PodDisruptionBudget);
            format!("{}, and {unread} to check that against", could_stop(*stops))
        }
        Hazard::Incomplete => {
            "this check is incomplete, and cannot tell where its new pods would go".into()
        }
        Hazard::Refused(_) => "its new pods would be refused".into(),
        Hazard::SameNodeAgain(node) => format!("a new pod could start on node {node} again"),
        Hazard::Stuck(StuckRestart::Rollout(_)) => {
            "its rollout could stick, because no node takes a new pod while the old ones run".into()
        }
        Hazard::Stuck(StuckRestart::FitsNowhere(_)) => "its new pods would fit nowhere".into(),
        Hazard::Stuck(StuckRestart::NoRoom(pods)) => {
            format!("{} would find no node", count(*pods, "new pod"))
        }
    }
}
