//! Recovers what the author wrote from a stored pod or DaemonSet, by undoing usher's changes.

use std::borrow::Cow;

use crate::engine::{self, Context, POLICIES_ANNOTATION, RECORD_ANNOTATION};
use crate::placement::{Labels, Operator, Placement, Pod, PodAffinity, Requirement};
use crate::policy::{LabelOrTaint, Policy, PolicySet};
use crate::state::snapshot::{Controller, SnapshotPod};

/// The names of the policies that changed a pod, from usher's annotation.
pub fn annotated(annotations: &Labels) -> impl Iterator<Item = &str> {
    let names = annotations.value(POLICIES_ANNOTATION).into_iter().flat_map(|all| all.split(','));
    names.filter(|name| !matches!(*name, "" | "..."))
}

/// Whether usher changed the pod without recording how, as version 0.1.0 and `usher mutate` do.
pub fn has_no_record(pod: &Pod) -> bool {
    let annotations = &pod.metadata.annotations;
    annotations.contains_key(POLICIES_ANNOTATION) && !annotations.contains_key(RECORD_ANNOTATION)
}

/// A DaemonSet as its owner wrote it, by the record that usher keeps on the template.
pub fn daemon_set(stored: &Controller) -> Controller {
    let template = engine::undo_template(&stored.metadata.annotations, &stored.template);
    Controller { template, ..stored.clone() }
}

/// The pod before it was given a node, by the scheduler or by the DaemonSet controller.
pub fn unbound(stored: &SnapshotPod) -> Pod {
    let mut pod = stored.to_pod();
    pod.spec.node_name = Default::default();
    if stored.workload().is_daemon_set() {
        pod.spec.placement.set_terms(None);
    }
    pod
}

/// The pod as its author wrote it, by its record. A pod that usher 0.1.0 placed has none, and only
/// names the policies that changed it. It loses whatever those add today, even if its author had
/// written the same.
pub fn pod(stored: &SnapshotPod, today: &PolicySet, cx: &Context) -> Pod {
    let mut pod = unbound(stored);
    cx.state.note_default_class(&mut pod.spec);
    if let Cow::Owned(authored) = engine::undo(&pod) {
        return authored;
    }
    let mut placement = pod.spec.placement.clone();
    let subject = cx.subject(today, &pod);
    let is_named =
        |policy: &&Policy| annotated(&stored.annotations).any(|name| name == policy.name());
    let selecting = today.selecting_candidates(&subject, &pod.spec.placement);
    for policy in today.candidates(&subject).chain(selecting).filter(is_named) {
        if let Ok(inject) = policy.inject.resolve(&subject) {
            subtract(&mut placement, &inject);
        }
    }
    for pool in today.pools().near(&pod.spec.placement.tolerations, [].into_iter()) {
        if let Some(LabelOrTaint { key, .. }) = &pool.nodes.label
            && pool.members.iter().any(|policy| is_named(&policy.as_ref()))
        {
            let keeps_off =
                |r: &Requirement| matches!(r.operator, Operator::NotIn | Operator::DoesNotExist);
            drop_requirements(&mut placement, |r| r.key == key && keeps_off(r));
        }
    }
    pod.spec.placement = placement;
    pod
}

fn subtract(placement: &mut Placement, inject: &Placement) {
    placement.tolerations.retain(|own| !inject.tolerations.contains(own));
    placement.node_selector.retain(|key, value| inject.node_selector.get(key) != Some(value));
    drop_requirements(placement, |own| requires(inject, own));
    // The rules about other pods have had their selectors filled in since.
    placement.topology_spread_constraints.retain(|own| {
        let mut added = inject.topology_spread_constraints.iter();
        !added.any(|c| (&c.topology_key, c.max_skew) == (&own.topology_key, own.max_skew))
    });
    if let Some(affinity) = &mut placement.affinity {
        affinity
            .node_affinity
            .iter_mut()
            .for_each(|own| own.preferred.retain(|term| !inject.preferred().contains(term)));
        subtract_pod_affinity(&mut affinity.pod_affinity, inject.pod_affinity());
        subtract_pod_affinity(&mut affinity.pod_anti_affinity, inject.pod_anti_affinity());
    }
    if placement.scheduler_name == inject.scheduler_name {
        placement.scheduler_name = Default::default();
    }
}

fn subtract_pod_affinity(own: &mut Option<PodAffinity>, added: Option<&PodAffinity>) {
    let (Some(own), Some(added)) = (own, added) else { return };
    own.required
        .retain(|own| !added.required.iter().any(|term| term.topology_key == own.topology_key));
    own.preferred.retain(|own| {
        let key = &own.pod_affinity_term.topology_key;
        !added.preferred.iter().any(|one| one.pod_affinity_term.topology_key == key)
    });
}

/// Removes requirements from every term of the required node affinity. A term that loses all of its
/// own allows any node, so then the whole affinity goes.
pub fn drop_requirements(placement: &mut Placement, is_dropped: impl Fn(&Requirement) -> bool) {
    let Some(mut terms) = placement.terms().map(<[_]>::to_vec) else { return };
    let mut means_any_node = false;
    for term in terms.iter_mut().filter(|term| !term.is_empty()) {
        term.match_expressions.retain(|own| !is_dropped(own));
        term.match_fields.retain(|own| !is_dropped(own));
        means_any_node |= term.is_empty();
    }
    terms.dedup();
    placement.set_terms((!means_any_node).then_some(terms));
}

/// Whether a term of the required node affinity has this requirement.
pub fn requires(placement: &Placement, requirement: &Requirement) -> bool {
    placement.terms().into_iter().flatten().any(|term| {
        term.match_expressions.contains(requirement) || term.match_fields.contains(requirement)
    })
}
