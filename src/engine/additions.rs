//! Merging all that cannot conflict: tolerations, preferences, pod affinity, spread and the scheduler.
//! Policies are taken by rank, and what a higher one added counts as the pod's own.

use super::decide::Run;
use crate::placement::logic::{Budget, TooComplex};
use crate::placement::{
    Affinity, Effect, LabelSelector, Labels, Placement, PodAffinity, PodAffinityTerm, Taint, Text,
    Toleration, TopologySpreadConstraint, WeightedPodAffinityTerm,
};
use crate::workload::sibling_labels;

impl Run<'_, '_> {
    pub fn merge_tolerations(
        &mut self,
        placed: &mut Placement,
        untouched: bool,
    ) -> Result<(), TooComplex> {
        if !untouched {
            placed.tolerations.clone_from(&self.own().tolerations);
        }
        let tolerations = &mut placed.tolerations;
        let mut timed = [false; 2];
        for step in self.steps.iter_mut().filter(|step| step.applies()) {
            let mut changed = false;
            for new in &step.inject.tolerations {
                self.budget.spend(tolerations.len())?;
                for (key, timed) in Toleration::DEFAULT_KEYS.into_iter().zip(&mut timed) {
                    let taint = Taint {
                        key: Text::const_new(key),
                        value: Text::default(),
                        effect: Effect::NoExecute,
                    };
                    if !*timed && new.tolerates(&taint) {
                        *timed = true;
                        changed |= retime_default(tolerations, &taint, new.toleration_seconds);
                    }
                }
                if !tolerations.iter().any(|own| own.covers(new)) {
                    tolerations.push(new.clone());
                    changed = true;
                }
            }
            if changed {
                step.mark_changed();
            }
        }
        Ok(())
    }

    pub fn merge_the_rest(&mut self, placed: &mut Placement) -> Result<(), TooComplex> {
        let mut scheduler_open = placed.uses_default_scheduler();
        let mut siblings = None;
        for step in self.steps.iter_mut().filter(|step| step.applies()) {
            let inject = &*step.inject;
            let mut changed = false;
            if scheduler_open && !inject.scheduler_name.is_empty() {
                scheduler_open = false;
                if !inject.uses_default_scheduler() {
                    placed.scheduler_name.clone_from(&inject.scheduler_name);
                    changed = true;
                }
            }
            for term in inject.preferred() {
                self.budget.spend(4 * placed.preferred().len())?;
                if !placed.preferred().contains(term) {
                    placed.node_affinity_mut().preferred.push(term.clone());
                    changed = true;
                }
            }
            let about_pods = inject.pod_affinity().or(inject.pod_anti_affinity()).is_some();
            if about_pods || !inject.topology_spread_constraints.is_empty() {
                let labels = siblings
                    .get_or_insert_with(|| sibling_labels(&self.subject.pod.metadata))
                    .as_ref();
                let siblings = Siblings { labels, budget: self.budget };
                changed |= siblings.merge_spread(placed, inject)?;
                changed |= siblings
                    .merge_affinity(placed, inject.pod_affinity(), |all| &mut all.pod_affinity)?;
                changed |= siblings.merge_affinity(placed, inject.pod_anti_affinity(), |all| {
                    &mut all.pod_anti_affinity
                })?;
            }
            if changed {
                step.mark_changed();
            }
        }
        Ok(())
    }
}

/// Eviction obeys a taint's first matching toleration, so one appended behind the API server's
/// default would do nothing.
fn retime_default(tolerations: &mut [Toleration], taint: &Taint, seconds: Option<i64>) -> bool {
    match tolerations.iter_mut().find(|own| own.tolerates(taint)) {
        Some(first) if first.is_server_default() && first.toleration_seconds != seconds => {
            first.toleration_seconds = seconds;
            true
        }
        _ => false,
    }
}

/// Merges the rules that are about other pods, which by default are the pod's siblings.
struct Siblings<'a> {
    labels: Option<&'a Labels>,
    budget: &'a Budget,
}

impl Siblings<'_> {
    /// The selector as written, or else the siblings', if there are any. The API server adds the
    /// `merged_later` keys itself, and refuses one that is there already.
    fn selector(
        &self,
        written: &Option<LabelSelector>,
        merged_later: [&[Text]; 2],
    ) -> Result<Option<LabelSelector>, TooComplex> {
        let (None, Some(labels)) = (written, self.labels) else { return Ok(written.clone()) };
        // Charged for its memory, since every rule gets a copy.
        self.budget.spend(100 * labels.len())?;
        let mut match_labels = labels.clone();
        match_labels.retain(|key, _| !merged_later.iter().any(|keys| keys.contains(key)));
        Ok(Some(LabelSelector { match_labels, match_expressions: Vec::new() }))
    }

    fn merge_spread(&self, placed: &mut Placement, inject: &Placement) -> Result<bool, TooComplex> {
        let held = &mut placed.topology_spread_constraints;
        let before = held.len();
        for new in &inject.topology_spread_constraints {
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
            Ok(selector
                .map(|selector| PodAffinityTerm { label_selector: Some(selector), ..new.clone() }))
        };
        let mut added = PodAffinity::default();
        for term in &inject.required {
            added.required.extend(wanted(term)?);
        }
        for weighted in &inject.preferred {
            let weigh = |pod_affinity_term| WeightedPodAffinityTerm {
                weight: weighted.weight,
                pod_affinity_term,
            };
            added.preferred.extend(wanted(&weighted.pod_affinity_term)?.map(weigh));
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
