//! Remedies, as instructions.

use super::sentences::{policy_names, selector_source};
use crate::engine::NodeConstraints;
use crate::placement::{HOSTNAME_LABEL, Placement, Quantity, WhenUnsatisfiable};
use crate::render::reasons::{amount, pods};
use crate::render::wording::{Amount, listed, resource};
use crate::report::explain::{Explanation, Fix, Remedy, RemedyStep};
use crate::scheduler::{Blocker, ClaimError};

/// The changes to make together, starting with those that clear the pod's blockers.
pub(super) fn changes(of: &Explanation, remedy: &Remedy) -> Vec<String> {
    let step = |RemedyStep { fix, policies, source }: &RemedyStep| {
        let change = instruction(fix, &of.admitted.pod.spec.placement);
        match source {
            Some(source) => format!("{change} in {}", selector_source(source)),
            None if policies.is_empty() => change,
            None => format!("{change} in {}", policy_names(policies)),
        }
    };
    let blockers = of.blockers.iter().filter(|_| of.admitted.held_off_node().is_none());
    blockers.filter_map(clearing).chain(remedy.steps.iter().map(step)).collect()
}

fn clearing(blocker: &Blocker) -> Option<String> {
    Some(match *blocker {
        Blocker::Gate(gate) => {
            format!("remove the scheduling gate {gate}, or wait for its controller to do so")
        }
        // The remedy's own steps change that node affinity.
        Blocker::ConflictingNames => return None,
        Blocker::ClaimAwaited { volume } => {
            format!("read the pod's events to see why the claim of volume {volume} was not created")
        }
        Blocker::Claim { name, error } => match error {
            ClaimError::NotScheduled => {
                format!("remove nodeName, so that the scheduler has claim {name} bound")
            }
            ClaimError::Missing => format!("create claim {name}"),
            ClaimError::Terminating => format!("create claim {name} again, once it is gone"),
            ClaimError::NotOwned => format!("delete claim {name}, or rename the pod's volume"),
            ClaimError::Lost { volume } | ClaimError::VolumeMissing { volume } => {
                format!("restore volume {volume}")
            }
            ClaimError::Unbound { class: "", .. } => {
                format!("give claim {name} a storage class or a volume")
            }
            ClaimError::Unbound { class, class_exists: false } => {
                format!("create storage class {class}")
            }
            ClaimError::Unbound { .. } => {
                format!("get claim {name} bound (its events say why it is not)")
            }
        },
    })
}

/// `own` is the placement of the pod to change.
fn instruction(fix: &Fix, own: &Placement) -> String {
    let spread = own.topology_spread_constraints.iter();
    let mut spread =
        spread.filter(|one| one.when_unsatisfiable == WhenUnsatisfiable::DoNotSchedule);
    let keeping = match own.pod_affinity().is_some_and(|rules| !rules.required.is_empty()) {
        true => ", but none that the pod's affinity asks for",
        false => "",
    };
    match fix {
        Fix::RemoveNodeName => "remove nodeName".into(),
        Fix::Tolerate(taint) => format!("add a toleration for {taint}"),
        Fix::SetNodeSelector { key, from, to: Some(to) } => format!("change nodeSelector {key} from {from} to {to}"),
        Fix::SetNodeSelector { key, from, to: None } => format!("remove nodeSelector {key}={from}"),
        Fix::RemoveRequirements(all) => format!("remove {} from the required node affinity", listed(all, usize::MAX)),
        Fix::RemoveNodeAffinity => "remove the required node affinity".into(),
        Fix::ChangeHostPort(port) => format!("use a host port other than {port}"),
        Fix::LowerRequest { resource: name, to: Quantity(0), .. } => format!("remove the {} request", resource(name)),
        Fix::LowerRequest { resource: name, from, to } => {
            format!("lower the {} request from {} to {}", resource(name), Amount(name, *from), Amount(name, *to))
        }
        Fix::ScheduleAnyway { topology_key } => {
            let has_min_domains = spread.any(|one| one.topology_key == topology_key && one.min_domains.is_some());
            let also = if has_min_domains { " and no minDomains" } else { "" };
            format!("set whenUnsatisfiable: ScheduleAnyway{also} on the topology spread over {topology_key}")
        }
        Fix::RaiseMaxSkew { topology_key, to } => format!("raise maxSkew to {to} on the topology spread over {topology_key}"),
        Fix::HonorTaints => "set nodeTaintsPolicy: Honor on the topology spread, so that it does not count nodes whose taints the pod does not tolerate".into(),
        Fix::PreferPodAffinity { topology_key } => format!("change the pod affinity over {topology_key} from required to preferred"),
        Fix::PreferPodAntiAffinity { topology_key } => format!("change the pod anti-affinity over {topology_key} from required to preferred"),
        Fix::Uncordon => "uncordon the node".into(),
        Fix::RepairNode(key) => format!("repair the node, so that Kubernetes removes its taint {key}"),
        Fix::LabelNode { key, value } => format!("label the node {key}={value}"),
        Fix::MovePods(1) => format!("move a pod off the node{keeping}"),
        Fix::MovePods(pods) => format!("move {pods} pods off the node{keeping}"),
        Fix::FreeResource { resource, amount: short } => format!("move pods off the node to free {}{keeping}", amount(resource, *short)),
        Fix::AddVolume { claim, class } => format!("create a PersistentVolume of class {class} on the node, for claim {claim}"),
        Fix::StartPod(term) => {
            let is_elsewhere = !term.namespaces.is_empty() || term.namespace_selector.is_some();
            let namespace = if is_elsewhere { ", in a namespace that the pod's affinity covers" } else { "" };
            format!("start {} in the same {} as the node{namespace}", pods(term.label_selector.as_ref()), term.topology_key)
        }
        Fix::SpreadEachRevision => "add matchLabelKeys: [pod-template-hash] to the topology spread".into(),
        Fix::AvoidOwnRevisionOnly { topology_key } => format!(
            "for later rollouts, add matchLabelKeys: [pod-template-hash] to the pod anti-affinity over {topology_key}"
        ),
        Fix::StopOldPodFirst => "set the Deployment's rollingUpdate.maxUnavailable to 1, so that an old pod stops first".into(),
        Fix::OpenNodePool(change) => change.to_string(),
        Fix::AddNodeLike(node) => format!("add a node like {node}"),
        Fix::AddNode(placement) => {
            let selected = placement.constrains_nodes().then(|| NodeConstraints::of(placement).to_string());
            let keys = spread.map(|one| &one.topology_key).filter(|key| *key != HOSTNAME_LABEL);
            let labels = keys.map(|key| format!("the label {key}"));
            match listed(selected.into_iter().chain(labels), usize::MAX) {
                labels if labels.is_empty() => "add a node".into(),
                labels => format!("add a node with {labels}"),
            }
        }
        Fix::StopPod { namespace, name } => format!("stop pod {namespace}/{name}"),
        Fix::MoveData { claim } => format!("move the data of claim {claim} to a volume that the node can reach"),
        Fix::RecreateClaim { claim } => format!("delete claim {claim} and create it again"),
        Fix::RelaxWorkload { namespace, kind, name } => {
            format!("change the pod anti-affinity of {kind} {namespace}/{name} from required to preferred, and replace its pods")
        }
        Fix::AllowInReservation(policies) => format!("add the pod to match or reserve.alsoAllow in {}", policy_names(policies)),
        Fix::RecreatePod => "replace the pod with a new one, which gets its rules from today's policies".into(),
        Fix::RestartDaemonSet { namespace, name } => format!(
            "run `kubectl rollout restart daemonset/{name} -n {namespace}`, so that usher updates the \
             DaemonSet's template for today's reserved nodes"
        ),
    }
}
