//! Merging the fields that cannot conflict: preferences, pod affinity, spread and the scheduler.
//! Policies are taken by rank, and what a higher one added counts as the pod's own.

use std::cell::{Cell, OnceCell};

use crate::engine::draft::{Draft, Inputs};
use crate::placement::logic::{Budget, TooComplex};
use crate::placement::{
    Affinity, LabelSelector, Labels, Metadata, Placement, PodAffinity, PodAffinityTerm, Text,
    TopologySpreadConstraint, WeightedPodAffinityTerm,
};
use crate::workload::{WORKLOAD_LABEL, sibling_labels};

/// Merges those fields of every step.
pub(in crate::engine) fn merge(inputs: &Inputs, draft: &mut Draft) -> Result<(), TooComplex> {
    let (pod, budget) = (&inputs.subject.pod.metadata, inputs.budget);
    let siblings = Siblings { pod, budget, labels: OnceCell::new(), are_used: Cell::new(false) };
    let mut scheduler_is_open = draft.placement().uses_default_scheduler();
    for step in draft.steps.iter_mut().filter(|step| step.applies()) {
        let inject = &*step.inject;
        // Naming every field makes a new one fail to compile until some stage merges it.
        let Placement {
            tolerations: _,
            node_selector: _,
            affinity,
            topology_spread_constraints,
            scheduler_name,
        } = inject;
        if affinity.is_none() && topology_spread_constraints.is_empty() && scheduler_name.is_empty()
        {
            continue;
        }
        let placed = &mut draft.pod.to_mut().spec.placement;
        let mut changed = false;
        if scheduler_is_open && !scheduler_name.is_empty() {
            scheduler_is_open = false;
            if !inject.uses_default_scheduler() {
                placed.scheduler_name.clone_from(scheduler_name);
                changed = true;
            }
        }
        for term in inject.preferred() {
            budget.spend(4 * placed.preferred().len())?;
            if !placed.preferred().contains(term) {
                placed.node_affinity_mut().preferred.push(term.clone());
                changed = true;
            }
        }
        changed |= siblings.merge_spread(placed, topology_spread_constraints)?;
        changed |=
            siblings.merge_affinity(placed, inject.pod_affinity(), |it| &mut it.pod_affinity)?;
        changed |= siblings
            .merge_affinity(placed, inject.pod_anti_affinity(), |it| &mut it.pod_anti_affinity)?;
        if changed {
            step.mark_changed();
        }
    }
    if let Some(hash) = siblings.workload_label() {
        draft.pod.to_mut().metadata.labels.insert(Text::const_new(WORKLOAD_LABEL), hash.clone());
    }
    Ok(())
}

/// Merges the rules that are about other pods, which by default are the pod's siblings.
struct Siblings<'a> {
    pod: &'a Metadata,
    budget: &'a Budget,
    labels: OnceCell<Option<Labels>>,
    are_used: Cell<bool>,
}

impl Siblings<'_> {
    /// The selector as written, or else the siblings', if there are any. The API server adds the
    /// `merged_later` keys itself, and refuses one that is there already.
    fn selector(
        &self,
        written: &Option<LabelSelector>,
        merged_later: [&[Text]; 2],
    ) -> Result<Option<LabelSelector>, TooComplex> {
        if written.is_some() {
            return Ok(written.clone());
        }
        let Some(labels) = self.labels.get_or_init(|| sibling_labels(self.pod)) else {
            return Ok(None);
        };
        // This is charged for its memory, since every rule gets a copy.
        self.budget.spend(100 * labels.len())?;
        self.are_used.set(true);
        let mut match_labels = labels.clone();
        match_labels.retain(|key, _| !merged_later.iter().any(|keys| keys.contains(key)));
        Ok(Some(LabelSelector { match_labels, match_expressions: Vec::new() }))
    }

    /// The value of usher's own label, if a rule now selects on it.
    fn workload_label(&self) -> Option<&Text> {
        self.labels.get()?.as_ref()?.get(WORKLOAD_LABEL).filter(|_| self.are_used.get())
    }

    fn merge_spread(
        &self,
        placed: &mut Placement,
        inject: &[TopologySpreadConstraint],
    ) -> Result<bool, TooComplex> {
        let held = &mut placed.topology_spread_constraints;
        let before = held.len();
        for new in inject {
            self.budget.spend(before)?;
            if !held.iter().take(before).any(|own| own.topology_key == new.topology_key)
                && let Some(selector) =
                    self.selector(&new.label_selector, [&new.match_label_keys, &[]])?
            {
                held.push(TopologySpreadConstraint {
                    label_selector: Some(selector),
                    ..new.clone()
                });
            }
        }
        Ok(held.len() > before)
    }

    fn merge_affinity(
        &self,
        placed: &mut Placement,
        inject: Option<&PodAffinity>,
        sort: fn(&mut Affinity) -> &mut Option<PodAffinity>,
    ) -> Result<bool, TooComplex> {
        let Some(inject) = inject else { return Ok(false) };
        let own = placed.affinity.as_mut().and_then(|affinity| sort(affinity).as_ref());
        let wanted = |new: &PodAffinityTerm| -> Result<Option<PodAffinityTerm>, TooComplex> {
            self.budget.spend(own.map_or(0, |own| own.required.len() + own.preferred.len()))?;
            if own.is_some_and(|own| own.terms().any(|own| own.topology_key == new.topology_key)) {
                return Ok(None);
            }
            let selector = self
                .selector(&new.label_selector, [&new.match_label_keys, &new.mismatch_label_keys])?;
            Ok(selector.map(|it| PodAffinityTerm { label_selector: Some(it), ..new.clone() }))
        };
        let mut added = PodAffinity::default();
        for term in &inject.required {
            added.required.extend(wanted(term)?);
        }
        for WeightedPodAffinityTerm { weight, pod_affinity_term } in &inject.preferred {
            let weigh = |term| WeightedPodAffinityTerm { weight: *weight, pod_affinity_term: term };
            added.preferred.extend(wanted(pod_affinity_term)?.map(weigh));
        }
        if added.terms().next().is_none() {
            return Ok(false);
        }
        let held = sort(placed.affinity.get_or_insert_default()).get_or_insert_default();
        held.required.append(&mut added.required);
        held.preferred.append(&mut added.preferred);
        Ok(true)
    }
}
