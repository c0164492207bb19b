//! Works out a workload's next pod from a pod of its current revision, which shows sidecars and
//! whatever else other webhooks add.

use super::{ClusterWorkload, authored};
use crate::engine::{self, POLICIES_ANNOTATION};
use crate::placement::{LabelSelector, Placement, Pod, Text};
use crate::state::snapshot::{Controller, LIMIT_RANGER_ANNOTATION, SnapshotPod};
use crate::state::{Snapshot, State};
use crate::workload::{Kind, POD_INDEX_LABEL, POD_NAME_LABEL, Predicted, is_controller_label};

/// A pod that a workload made from the template that it has today.
#[derive(Clone, Copy)]
pub(super) struct CurrentPod<'s> {
    pub pod: &'s SnapshotPod,
    /// Whether a revision proves that. If not, the pod only has the template's labels and containers.
    is_proven: bool,
}

impl<'s> CurrentPod<'s> {
    pub fn of(workload: &ClusterWorkload<'s>, snapshot: &Snapshot) -> Option<Self> {
        let controller = workload.controller?;
        let (template, revision) = (&controller.template, snapshot.current_revision(controller));
        let is_of_revision = |pod: &SnapshotPod| match controller.kind {
            Kind::Job => Some(true),
            Kind::CronJob => {
                let job =
                    snapshot.controller(&pod.namespace, Kind::Job, &pod.controller()?.name)?;
                Some(job.template.spec == template.spec && has_metadata_of(template, pod))
            }
            _ => revision.map(|(label, current)| pod.labels.get(label) == Some(current)),
        };
        let has_containers = |pod: &SnapshotPod| {
            template.spec.all_containers().all(|wanted| {
                let mut own = pod.spec.all_containers();
                own.any(|own| {
                    (&own.name, &own.image) == (&wanted.name, &wanted.image)
                        && (wanted.resources.requested())
                            .all(|request| own.resources.requested().any(|own| own == request))
                })
            })
        };
        let current = workload.pods.iter().filter_map(|&pod| {
            let proof = is_of_revision(pod);
            let is_current =
                proof.unwrap_or_else(|| has_metadata_of(template, pod) && has_containers(pod));
            is_current.then_some(Self { pod, is_proven: proof.is_some() })
        });
        // An injector may have been installed since some of the pods were made.
        current.min_by_key(|one| std::cmp::Reverse(one.pod.spec.all_containers().count()))
    }

    /// The controller's next pod, as it would be once every webhook but usher had changed it.
    pub fn predict(
        self,
        controller: &Controller,
        snapshot: &Snapshot,
        made_in: &State,
    ) -> Predicted {
        let Controller { kind, metadata, template, .. } = controller;
        let stored = authored::unbound(self.pod);
        let is_undoable = !authored::has_no_record(&stored);
        let mut next = match engine::record_to_undo(&stored) {
            Some(record) => engine::undone(&stored, record, Default::default()),
            None => stored,
        };
        next.metadata.labels.retain(|key, _| {
            !is_controller_label(key) || template.metadata.labels.contains_key(key)
        });
        next.metadata.annotations.retain(|key, _| key != POLICIES_ANNOTATION);
        // Each pod has its own node and claims, and loses its gates before it runs.
        next.spec.node_name.clone_from(&template.spec.node_name);
        next.spec.volumes.clone_from(&template.spec.volumes);
        next.spec.scheduling_gates.clone_from(&template.spec.scheduling_gates);
        if self.is_proven && is_undoable {
            unmerge_label_keys(&mut next.spec.placement);
        } else {
            next.spec.placement.clone_from(&template.spec.placement);
        }
        next.spec.is_class_defaulted = template.spec.priority_class_name.is_empty();
        forget_defaults(&mut next, template, snapshot, made_in);
        Predicted::new(kind.group(), kind.name(), metadata, next)
    }
}

/// The pod that would replace one replica of a StatefulSet, if `next` stands for another replica.
/// A policy can tell them apart by their labels.
pub(super) fn as_replica(next: &Pod, replica: &SnapshotPod) -> Option<Pod> {
    let mut replacement = None;
    for key in [POD_INDEX_LABEL, POD_NAME_LABEL] {
        if let Some(own) =
            replica.labels.get(key).filter(|&own| next.metadata.labels.get(key) != Some(own))
        {
            let labels = &mut replacement.get_or_insert_with(|| next.clone()).metadata.labels;
            labels.insert(key.into(), own.clone());
        }
    }
    replacement
}

fn has_metadata_of(template: &Pod, pod: &SnapshotPod) -> bool {
    template.metadata.labels.all_in(&pod.labels)
        && template.metadata.annotations.all_in(&pod.annotations)
}

/// Takes back what the pod may have from its namespace, whose defaults may have changed since.
fn forget_defaults(next: &mut Pod, template: &Pod, snapshot: &Snapshot, made_in: &State) {
    let namespace = made_in.namespace(&next.metadata.namespace);
    if let Some(annotation) = namespace.and_then(|known| known.node_selector.as_ref()) {
        next.spec.placement.node_selector.retain(|key, _| {
            !annotation.selector.contains_key(key)
                || template.spec.placement.node_selector.contains_key(key)
        });
    }
    if next.metadata.annotations.contains_key(LIMIT_RANGER_ANNOTATION)
        && !snapshot.limit_ranges_in(&next.metadata.namespace).is_empty()
    {
        for own in next.spec.containers.iter_mut().chain(&mut next.spec.init_containers) {
            let written = template.spec.all_containers().find(|written| written.name == own.name);
            written.into_iter().for_each(|written| own.resources.clone_from(&written.resources));
        }
    }
}

/// The API server has merged `matchLabelKeys` into the selectors, with this pod's own values. A pod
/// of a new revision gets others.
fn unmerge_label_keys(placement: &mut Placement) {
    let unmerge = |selector: &mut Option<LabelSelector>, keys: &[Text]| {
        let all = selector.iter_mut().map(|selector| &mut selector.match_expressions);
        all.for_each(|expressions| expressions.retain(|merged| !keys.contains(&merged.key)));
    };
    for constraint in &mut placement.topology_spread_constraints {
        unmerge(&mut constraint.label_selector, &constraint.match_label_keys);
    }
    let rules = placement.affinity.iter_mut().flat_map(|affinity| {
        affinity.pod_affinity.iter_mut().chain(&mut affinity.pod_anti_affinity)
    });
    for term in rules.flat_map(|rules| &mut rules.required) {
        unmerge(&mut term.label_selector, &term.match_label_keys);
        unmerge(&mut term.label_selector, &term.mismatch_label_keys);
    }
}
