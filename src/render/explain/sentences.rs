//! The sentences that the text and the JSON share.

use std::collections::BTreeSet;

use crate::engine::{SelectorSource, Step, Verdict, Would};
use crate::placement::change::attributes_only_in;
use crate::placement::{Placement, Pod, in_both, only_in};
use crate::policy::PolicyId;
use crate::render::node_pools::{CLUSTER_AUTOSCALER_HINT, INSTANCE_TYPES_CAVEAT};
use crate::render::reasons::{amount, for_group, for_node};
use crate::render::refusal::plugin_note;
use crate::render::wording::{Amount, count, listed, named, policies};
use crate::report::explain::{
    ExplainOutcome, Explanation, GroupReason, NodeGroup, NodeStage, NodeVerdict, PolicyEffect,
    Preferences, RuleOrigin, TargetNote,
};
use crate::scheduler::Rejection;
use crate::workload::Kind;

/// As "policy a", or "policies a and b".
pub(super) fn policy_names(ids: &BTreeSet<PolicyId>) -> String {
    policies(ids, 2)
}

/// As " (from policy a)", or nothing.
pub(super) fn suffix(origin: &RuleOrigin) -> String {
    let parts = [("from", &origin.added_by), ("reserved by", &origin.reserved_by)].into_iter();
    let parts = parts.filter(|(_, ids)| !ids.is_empty());
    let source = origin.source.iter().map(|source| format!(" (from {})", selector_source(source)));
    parts.map(|(how, ids)| format!(" ({how} {})", policy_names(ids))).chain(source).collect()
}

pub(super) fn selector_source(source: &SelectorSource) -> String {
    match source {
        SelectorSource::RuntimeClass(name) => format!("RuntimeClass {name}"),
        SelectorSource::NamespaceAnnotation(key) => format!("the namespace's annotation {key}"),
    }
}

/// Everything that keeps the pod off one node.
pub(super) fn node_reasons(of: &Explanation, verdict: &NodeVerdict) -> Vec<String> {
    if let Some(refusal) = &of.admitted.own_refusal {
        return vec![format!("the pod is refused: {refusal}")];
    }
    let own = verdict.rejections.iter();
    let own = own.map(|(rejection, origin)| for_node(*rejection, verdict.node) + &suffix(origin));
    of.blockers.iter().map(ToString::to_string).chain(own).collect()
}

pub(super) fn group_reasons(group: &NodeGroup) -> Vec<String> {
    let shared =
        |GroupReason { cause, rejection, node, varies, origin }: &GroupReason| match *rejection {
            _ if !varies => for_node(*rejection, node) + &suffix(origin),
            Rejection::Resource { name, needs, left, .. } => {
                let (needs, left) = (amount(name, needs), Amount(name, left));
                format!(
                    "the pod requests {needs}, but none of these nodes has more than {left} free"
                )
            }
            _ => for_group(cause) + &suffix(origin),
        };
    group.reasons.iter().map(shared).chain(preferences(&group.preferences)).collect()
}

pub(super) fn preferences(Preferences { terms, taints }: &Preferences) -> Vec<String> {
    let terms = terms.iter().map(|term| {
        format!("the pod prefers nodes with {} (weight {})", term.preference, term.weight)
    });
    let avoided =
        |taint| format!("the scheduler tries other nodes first, because of the taint {taint}");
    terms.chain(taints.iter().map(avoided)).collect()
}

pub(super) fn policy_reason(effect: &PolicyEffect, is_admitted: bool) -> String {
    match effect {
        PolicyEffect::Refuses if is_admitted => "it would refuse a new pod like this one".into(),
        PolicyEffect::Refuses => "it refuses the pod".into(),
        PolicyEffect::Matches(step) => match &step.verdict {
            Verdict::Skipped => {
                "it conflicts with the pod, and gives way (onConflict: Skip)".into()
            }
            Verdict::Outranked(by) => {
                format!("it conflicts with policy {}, which ranks higher", by.id)
            }
            Verdict::Overrode(keys) => {
                let keys = keys.join(", ");
                format!("it {}, in place of the pod's own rules on {keys}", action(step))
            }
            _ => format!("it {}", action(step)),
        },
        PolicyEffect::AlreadySatisfied => "the pod already has everything that it adds".into(),
        PolicyEffect::Missed { step, edited } => {
            let why = match edited {
                true => "it was edited after the pod was created",
                false => "the pod was created without it",
            };
            format!("{why}; for a new pod it {}", action(step))
        }
        PolicyEffect::KeepsOff(nodes) => format!("it keeps the pod off the nodes {nodes}"),
        PolicyEffect::WouldKeepOff(nodes) => {
            format!("it would keep a new pod off the nodes {nodes}")
        }
        PolicyEffect::Observes(mode, would) => {
            let would = match would {
                Some(Would::Change(change)) => format!("it would make the pod {change}"),
                Some(Would::Refuse(refusal)) => format!("the pod would be refused: {refusal}"),
                Some(Would::Unknown(cause)) => cause.to_string(),
                None => "it would change nothing".into(),
            };
            format!("it is in {mode} mode; once enforced, {would}")
        }
        PolicyEffect::NoLongerApplies => {
            "it changed this pod, but would not change a new one".into()
        }
        PolicyEffect::Deleted => {
            "it changed the pod, but is not among the policies that were read".into()
        }
        PolicyEffect::Unlisted => "it changed the pod, but you may not list it to see how".into(),
        PolicyEffect::NotReached => "the pod was refused before this policy was tried".into(),
        PolicyEffect::NoMatch { misses, unlisted_images: images } => {
            let unlisted = (!images.is_empty()).then(|| {
                format!("allImages does not list the {}", named("image", "images", images, 4))
            });
            Vec::from_iter(misses.iter().map(ToString::to_string).chain(unlisted)).join("; ")
        }
    }
}

fn action(step: &Step) -> String {
    let mut rules = only_in(&step.inject, &Placement::default());
    rules.extend(
        step.attributes.iter().flat_map(|it| attributes_only_in(&it.to_pod(), &Pod::default())),
    );
    let removed = &step.policy.removed_node_labels;
    let removes = || format!("removes the pod's own rules on {}", listed(removed, 6));
    match &step.policy.reserve {
        _ if !removed.is_empty() && rules.is_empty() => removes(),
        _ if !removed.is_empty() => format!("{}, and adds {}", removes(), listed(rules, 6)),
        Some(reserve) if rules.is_empty() => {
            format!("lets the pod use the nodes {}", reserve.nodes)
        }
        _ => format!("adds {}", listed(rules, 6)),
    }
}

/// The pod's scheduling rules, by who put them there.
#[derive(serde::Serialize)]
pub(super) struct RulesByAuthor {
    /// Those that the pod has and usher did not add.
    pub own: Vec<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

pub(super) fn rules(of: &Explanation) -> Option<RulesByAuthor> {
    let (authored, now) = (of.admitted.authored.as_ref()?, &of.admitted.pod.spec.placement);
    let [added, removed] = of.admitted.attributes.clone();
    let (added, removed) =
        ([only_in(now, authored), added].concat(), [only_in(authored, now), removed].concat());
    Some(RulesByAuthor { own: in_both(authored, now), added, removed })
}

pub(super) fn notes(of: &Explanation) -> Vec<String> {
    let (admitted, target) = (of.admitted, of.admitted.target);
    let mut notes = Vec::from_iter(target.note.iter().map(note));
    if let Some(pod) = &target.first_replica {
        notes.push(format!("this explains the StatefulSet's first pod, {pod}"));
    }
    if target.subject.live.is_none() {
        notes.extend(plugin_note(&admitted.snapshot.state, Some(target.namespace())));
    }
    if let (Some(model), added @ [_, ..]) = (target.subject.model, target.injected.as_slice()) {
        let added = named("container", "containers", added, 4);
        notes.push(format!(
            "the pod is taken to get the {added}, as pod {} did from a webhook",
            model.name
        ));
    }
    if of.is_kept_out_by_old_revision {
        notes.push(
            "the pods in the way are the Deployment's old revision, which a rollout stops only once a new pod runs; \
             anti-affinity and topology spread ignore other revisions if they have matchLabelKeys: [pod-template-hash]"
                .into(),
        );
    }
    let could_use_new_node = of.blockers.is_empty()
        && admitted.pod.spec.pins().next().is_none()
        && !target.is_daemon_template();
    if of.outcome == ExplainOutcome::FitsNowhere
        && could_use_new_node
        && admitted.snapshot.has_undescribed_autoscaler()
    {
        notes.push(CLUSTER_AUTOSCALER_HINT.into());
    }
    if of.outcome == ExplainOutcome::NeedsNode {
        notes.push(INSTANCE_TYPES_CAVEAT.into());
    }
    let job = admitted.snapshot.controller(target.namespace(), Kind::Job, &target.name);
    if target.kind == "Job" && job.is_some_and(|job| job.is_suspended) {
        notes.push("the Job is suspended, as Kueue keeps a Job until it has quota, and makes no pod until it is resumed".into());
    }
    if admitted.is_exempt {
        let usher = admitted.snapshot.installation.as_ref();
        notes.push(match usher.is_some_and(|usher| usher.namespace == target.namespace()) {
            true => "no policy applies in usher's own namespace".into(),
            false => "no policy applies here, because the namespaceSelector that usher is installed with leaves out this namespace".into(),
        });
    }
    if let Err(cause) = &admitted.decision {
        notes.push(format!("no policy is shown, because {cause}"));
    }
    if let Some(refusal) = admitted.refusal().filter(|_| target.admitted) {
        notes.push(format!("a new pod like this one would be refused: {refusal}"));
    }
    if admitted.assumes_usher() {
        notes.push("usher does not seem to be installed in this cluster, and policies apply only once it is".into());
    }
    if let (true, stuck @ 1..) = (target.is_daemon_template(), of.count(NodeStage::Occupied)) {
        notes.push(format!(
            "its pods would stay Pending on the {} listed as ruled out",
            count(stuck, "node")
        ));
    }
    notes
}

fn note(note: &TargetNote) -> String {
    match note {
        TargetNote::SampleOf { workload, waiting: 0, .. } => {
            format!("every pod of {workload} has a node, and this is one of them")
        }
        TargetNote::SampleOf { workload, waiting, pods } => format!(
            "{workload} has {}, {waiting} without a node, and this is the first of those",
            count(*pods, "pod")
        ),
        TargetNote::AlsoPending(pod) => format!("its pod {pod} was created but has no node, and `usher explain {pod}` says why"),
        TargetNote::OneMorePod => "all its pods have nodes, so this explains one more pod, as a rollout or a scale-up would add".into(),
        TargetNote::OneOfReplicas(replicas) => format!(
            "only one of its {replicas} replicas was tried, so there may not be room for them all"
        ),
    }
}

pub(super) fn not_modelled(of: &Explanation) -> Vec<String> {
    let future = |claim| format!("claim {claim} does not exist yet, and may rule out more nodes");
    let future = of.admitted.target.future_claims.iter().map(future);
    let is_new = !of.admitted.target.admitted && of.admitted.own_refusal.is_none();
    let policies = (is_new && of.admitted.lacks_policies())
        .then(|| "policies that you may not list may change the pod, or refuse it".to_owned());
    of.not_modelled.iter().map(ToString::to_string).chain(future).chain(policies).collect()
}
