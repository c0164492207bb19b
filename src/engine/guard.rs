//! The last word on a pod, after every other mutator: it changes nothing, and looks at what is missing.

use std::ptr;

use super::decide::{Run, Stop};
use super::exposure::Exposure;
use super::{Context, Refusal, Route, Undecidable};
use crate::placement::logic::Budget;
use crate::placement::{Placement, Pod, Toleration};
use crate::policy::PolicySet;

/// Why a pod may not be created, or may not be where it is: it lacks the node constraints of an
/// enforced `Deny` or `Override` policy, or could get onto nodes that are reserved against it.
pub fn guard<'p>(
    set: &'p PolicySet,
    pod: &Pod,
    cx: &Context,
) -> Result<Option<Refusal<'p>>, Undecidable> {
    let budget = Budget::default();
    Run::new(set, pod, cx, &budget).guard().err().map(Stop::refusal).transpose()
}

/// Why a pod's placement may not change from `old`: that would newly let it onto reserved nodes.
pub fn guard_update<'p>(
    set: &'p PolicySet,
    pod: &Pod,
    old: &Placement,
    cx: &Context,
) -> Result<Option<Refusal<'p>>, Undecidable> {
    if pod.spec.placement == *old {
        return Ok(None);
    }
    let budget = Budget::default();
    Run::new(set, pod, cx, &budget).guard_update(old).err().map(Stop::refusal).transpose()
}

impl<'p> Run<'p, '_> {
    fn guard(&mut self) -> Result<(), Stop<'p>> {
        for policy in self.set.candidates(&self.subject) {
            if policy.is_required() {
                self.consider(policy)?;
            }
        }
        self.settle_ranks()?;
        // A pod on a reserved node is told so, rather than what else is wrong with that node.
        self.exposures(self.own())?.first().map_or(Ok(()), |exposure| Err(exposure.refusal()))?;
        self.require_binding()
    }

    fn guard_update(&mut self, old: &Placement) -> Result<(), Stop<'p>> {
        // No change of placement moves a pod that has its node.
        if !self.subject.pod.spec.node_name.is_empty() {
            return Ok(());
        }
        let exposures = self.exposures(self.own())?;
        if exposures.is_empty() {
            return Ok(());
        }
        let before = self.exposures(old)?;
        let mut added: Vec<&Toleration> = Vec::new();
        let held: foldhash::HashSet<&Toleration> = old.tolerations.iter().collect();
        for toleration in
            self.own().tolerations.iter().filter(|toleration| !held.contains(toleration))
        {
            self.budget.spend(old.tolerations.len())?;
            if !old
                .tolerations
                .iter()
                .any(|own| own.covers(toleration) || own.is_same_but_for_seconds(toleration))
            {
                added.push(toleration);
            }
        }
        for exposure in exposures {
            self.budget.spend(added.len() + before.len())?;
            if let Some(opener) = added
                .iter()
                .find(|toleration| exposure.nodes.is_opened_by(toleration, &exposure.access))
            {
                let route = Route::Toleration(Box::new((*opener).clone()));
                return Err(Exposure { route, ..exposure }.refusal().into());
            }
            if !before.iter().any(|earlier| ptr::eq(earlier.nodes, exposure.nodes)) {
                return Err(exposure.refusal().into());
            }
        }
        Ok(())
    }
}
