//! Keeping an outsider off reserved nodes by changing it, and refusing it where that cannot be done.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use super::constraints::Health;
use super::decide::{Run, Stop};
use super::exposure::Exposure;
use super::{KeptOff, Refusal, Route};
use crate::placement::logic::{Narrowing, Rule, Stuck, TooComplex, satisfiable};
use crate::placement::{NODE_NAME_FIELD, NodeSelectorTerm, Operator, Placement, Requirement, Text};
use crate::policy::{Access, ReservedValue};

impl<'p> Run<'p, '_> {
    /// Says whether it may have added an `In`, which `selectsNodeLabels` policies must then see.
    pub fn keep_off_reserved(
        &mut self,
        placed: &mut Placement,
        health: Health,
    ) -> Result<bool, Stop<'p>> {
        let mut exposures = self.exposures(placed)?;
        if exposures.is_empty() {
            return Ok(false);
        }
        let before = placed.clone();
        if health == Health::Invalid {
            // The API server's own refusal says more. Should it accept the pod, `/validate` does not.
            exposures.retain(|exposure| is_fenced_by_label(exposure));
            let _ = self.fence(placed, &exposures, true);
        } else {
            self.close(placed, &exposures).map_err(|stop| self.name_giver(stop))?;
        }
        if *placed == before {
            return Ok(false);
        }
        let mut noted: foldhash::HashSet<_> =
            self.kept_off.iter().map(|kept| ptr::from_ref(kept.nodes)).collect();
        let new = exposures.iter().filter(|exposure| noted.insert(ptr::from_ref(exposure.nodes)));
        self.kept_off.extend(new.map(|&Exposure { policy, nodes, .. }| KeptOff { policy, nodes }));
        Ok(exposures.iter().any(|exposure| exposure.access != Access::None))
    }

    /// A pod's author cannot remove a toleration that a policy added, and must be told whose it is.
    fn name_giver(&self, mut stop: Stop<'p>) -> Stop<'p> {
        if let Stop::Refused(Refusal::Reserved {
            route: Route::Toleration(opener), given_by, ..
        }) = &mut stop
            && !self.own().tolerations.contains(opener)
        {
            let giver = self
                .steps
                .iter()
                .find(|step| step.applies() && step.inject.tolerations.contains(opener));
            *given_by = giver.map(|step| step.policy);
        }
        stop
    }

    fn close(&self, placed: &mut Placement, exposures: &[Exposure<'p>]) -> Result<(), Stop<'p>> {
        let (mut pins, mut fenced, mut by_name) = (Vec::new(), Vec::new(), Vec::new());
        for exposure in exposures {
            match exposure.route {
                Route::Pin(_) => pins.push(exposure),
                _ if is_fenced_by_label(exposure) => fenced.push(exposure.clone()),
                Route::Toleration(_) if self.cx.daemon_template => by_name.push(exposure),
                _ => return Err(exposure.refusal().into()),
            }
        }
        self.drop_pinned_terms(placed, &pins)?;
        match self.fence(placed, &fenced, false) {
            Ok(()) => {}
            Err(Stuck::Conflict) => self.blame_fence(placed, &fenced)?,
            Err(Stuck::TooManyTerms) => {
                return Err(Refusal::TooManyTerms(fenced.iter().map(|e| e.policy).collect()).into());
            }
            Err(Stuck::TooComplex) => return Err(TooComplex.into()),
        }
        self.exclude_by_name(placed, &by_name)
    }

    fn drop_pinned_terms(
        &self,
        placed: &mut Placement,
        pins: &[&Exposure<'p>],
    ) -> Result<(), Stop<'p>> {
        let Some(first) = pins.first() else { return Ok(()) };
        let name = |exposure: &&'_ Exposure| {
            if let Route::Pin(name) = &exposure.route { Some(name.clone()) } else { None }
        };
        let reserved: foldhash::HashSet<Text> = pins.iter().filter_map(name).collect();
        let mut terms = placed.terms().unwrap_or_default().to_vec();
        terms.retain(|term| term.pin().is_none_or(|name| !reserved.contains(name)));
        if terms.is_empty()
            || !satisfiable(Rule { terms: &terms, ..Rule::of(placed) }, &[], self.budget)?
        {
            return Err(first.refusal().into());
        }
        placed.set_terms(Some(terms));
        Ok(())
    }

    /// Requires of every term that is not pinned to a known node that it avoid the reserved labels.
    fn fence(
        &self,
        placed: &mut Placement,
        exposures: &[Exposure],
        lenient: bool,
    ) -> Result<(), Stuck> {
        let fences = fences(exposures);
        let rules: Vec<Rule> = fences.iter().map(|terms| Rule::any_of(terms)).collect();
        let exempt = |term: &NodeSelectorTerm| self.pinned_node(term).is_some();
        Narrowing { rules: &rules, budget: self.budget, lenient, exempt: &exempt }
            .apply(placed)
            .map(drop)
    }

    /// Refuses for the reservation that alone leaves the pod nowhere to go, or else for the first.
    fn blame_fence(&self, placed: &Placement, exposures: &[Exposure<'p>]) -> Result<(), Stop<'p>> {
        let alone = |exposure: &&Exposure| {
            let fences = fences(std::slice::from_ref(exposure));
            let rules: Vec<Rule> = fences.iter().map(|terms| Rule::any_of(terms)).collect();
            satisfiable(Rule::of(placed), &rules, self.budget) == Ok(false)
        };
        let culprit = exposures.iter().find(alone).or(exposures.first());
        Err(culprit.map_or(Refusal::TooComplex, Exposure::refusal).into())
    }

    /// Without this, the DaemonSet controller would make a pod for each reserved node, see it
    /// refused, and never finish a rollout.
    fn exclude_by_name(
        &self,
        placed: &mut Placement,
        exposures: &[&Exposure<'p>],
    ) -> Result<(), Stop<'p>> {
        let mut names = BTreeSet::new();
        for Exposure { nodes, access, .. } in exposures {
            self.budget.spend(4 * self.cx.state.nodes().len())?;
            let reserved =
                self.cx.state.nodes().filter(|node| nodes.bars(&node.labels, &node.taints, access));
            names.extend(reserved.map(|node| node.name.as_str()));
        }
        if names.is_empty() {
            return Ok(());
        }
        let exclude = |name| Requirement::new(NODE_NAME_FIELD, Operator::NotIn, [name]);
        let exclusions = NodeSelectorTerm {
            match_fields: names.into_iter().map(exclude).collect(),
            ..NodeSelectorTerm::default()
        };
        let mut terms = placed.terms().map_or_else(|| vec![exclusions.clone()], <[_]>::to_vec);
        for term in
            terms.iter_mut().filter(|term| !term.is_empty() && self.pinned_node(term).is_none())
        {
            // Charged for its memory, since every term gets a copy.
            self.budget.spend(200 * exclusions.match_fields.len())?;
            term.and(&exclusions);
        }
        placed.set_terms(Some(terms));
        Ok(())
    }
}

fn is_fenced_by_label(exposure: &Exposure) -> bool {
    exposure.nodes.label.is_some() && !matches!(exposure.route, Route::NodeName(_) | Route::Pin(_))
}

/// Lists of alternatives that keep a pod off the labelled nodes. Values of one key share a `NotIn`.
fn fences(exposures: &[Exposure]) -> Vec<Vec<NodeSelectorTerm>> {
    let absent = |key: &Text| Requirement::new(key.clone(), Operator::DoesNotExist, [""; 0]);
    let mut fences = Vec::new();
    // `None` bars every value.
    let mut barred = BTreeMap::<&Text, Option<Vec<&Text>>>::new();
    for Exposure { nodes, access, .. } in exposures {
        let Some(mark) = &nodes.label else { continue };
        match (&mark.value, access) {
            (ReservedValue::Exactly(value), _) => {
                if let Some(values) = barred.entry(&mark.key).or_insert(Some(Vec::new())) {
                    values.push(value);
                }
            }
            (_, Access::Own { label: own, .. }) => {
                let own = Requirement::new(mark.key.clone(), Operator::In, [own.clone()]);
                fences.push(vec![
                    NodeSelectorTerm::of([absent(&mark.key)]),
                    NodeSelectorTerm::of([own]),
                ]);
            }
            _ => drop(barred.insert(&mark.key, None)),
        }
    }
    let common = NodeSelectorTerm::of(barred.into_iter().map(|(key, values)| match values {
        Some(mut values) => {
            values.sort_unstable();
            values.dedup();
            Requirement::new(key.clone(), Operator::NotIn, values.into_iter().cloned())
        }
        None => absent(key),
    }));
    if !common.is_empty() {
        fences.insert(0, vec![common]);
    }
    fences
}
