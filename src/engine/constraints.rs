//! Merging the policies' node selectors and required node affinity, and settling their conflicts.

use super::decide::{Run, Stop};
use super::{Demand, NodeConstraints, Refusal, Step, Verdict};
use crate::placement::logic::{Budget, Narrowing, Rule, Stuck, TooComplex, satisfiable};
use crate::placement::{NodeSelectorTerm, Placement, Text, syntax};
use crate::policy::OnConflict;

/// The state of a pod's own node constraints. One that is not sound is never made schedulable, and
/// no policy is blamed for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Health {
    Sound,
    /// The API server will refuse it, unless it knows more than usher does.
    Invalid,
    Unsatisfiable,
}

impl Health {
    pub fn of(pod: &Placement, budget: &Budget) -> Result<Self, TooComplex> {
        let valid = |(key, value): (&Text, &Text)| {
            syntax::key_error(key).or(syntax::value_error(value)).is_none()
        };
        let terms_valid = pod
            .terms()
            .is_none_or(|terms| !terms.is_empty() && terms.iter().all(NodeSelectorTerm::is_valid));
        Ok(if !terms_valid || !pod.node_selector.iter().all(valid) {
            Self::Invalid
        } else if pod.required().is_none() || satisfiable(Rule::of(pod), &[], budget)? {
            Self::Sound
        } else {
            Self::Unsatisfiable
        })
    }
}

fn rules<'s>(steps: &[&'s Step]) -> Vec<Rule<'s>> {
    steps.iter().map(|step| Rule::of(&step.inject)).collect()
}

fn demands<'p>(steps: &[&Step<'p>]) -> Vec<Demand<'p>> {
    steps.iter().map(|step| Demand::of(step)).collect()
}

/// Whether the step's node constraints must hold: it is a `Deny` or `Override` that was kept.
fn binds(step: &Step) -> bool {
    step.applies() && step.policy.is_required()
}

impl<'p> Run<'p, '_> {
    fn binding(&self) -> Vec<&Step<'p>> {
        self.steps.iter().filter(|step| binds(step)).collect()
    }

    /// Leaves out each binding policy that conflicts with those above it.
    pub fn settle_ranks(&mut self) -> Result<(), Stop<'p>> {
        if self.steps.len() < 2
            || satisfiable(Rule::any_of(&[]), &rules(&self.binding()), self.budget)?
        {
            return Ok(());
        }
        for at in 0..self.steps.len() {
            let Some((above, [step, ..])) = self.steps.split_at_mut_checked(at) else { break };
            let kept: Vec<&Step> = above.iter().filter(|step| binds(step)).collect();
            let own = Rule::of(&step.inject);
            if !binds(step) || satisfiable(own, &rules(&kept), self.budget)? {
                continue;
            }
            let (higher, peers): (Vec<&Step>, Vec<&Step>) =
                kept.iter().partition(|kept| kept.policy.level() < step.policy.level());
            if satisfiable(own, &rules(&higher), self.budget)? {
                let mut tied = culprits(own, &peers, self.budget)?;
                tied.push(step);
                return Err(Refusal::Tie(demands(&tied)).into());
            }
            if let Some(winner) =
                culprits(own, &higher, self.budget)?.first().map(|winner| winner.policy)
            {
                step.verdict = Verdict::Outranked(winner);
            }
        }
        Ok(())
    }

    /// Merges the `Deny` and `Override` policies in.
    pub fn merge_binding(
        &mut self,
        placed: &mut Placement,
        health: Health,
    ) -> Result<(), Stop<'p>> {
        if !self.steps.iter().any(binds) {
            return Ok(());
        }
        if health != Health::Invalid {
            self.check_named_node()?;
        }
        let mut merged = self.narrow(placed, health);
        if merged == Err(Stuck::Conflict) && self.override_pod(placed) {
            merged = self.narrow(placed, health);
        }
        match merged {
            Ok(changers) => {
                let binding = self.steps.iter_mut().filter(|step| binds(step)).enumerate();
                binding
                    .filter(|(at, _)| changers.contains(at))
                    .for_each(|(_, step)| step.mark_changed());
                Ok(())
            }
            Err(_) if health != Health::Sound => Ok(()),
            Err(stuck) => Err(self.blame(placed, stuck)?.into()),
        }
    }

    /// Refuses a pod that lacks any binding constraint, however invalid it looks.
    pub fn require_binding(&self) -> Result<(), Stop<'p>> {
        if !self.steps.iter().any(binds) {
            return Ok(());
        }
        self.check_named_node()?;
        let health = match Health::of(self.own(), self.budget)? {
            Health::Invalid => Health::Sound,
            health => health,
        };
        match self.narrow(&mut self.own().clone(), health) {
            Ok(changers) => {
                match changers.iter().min().and_then(|at| self.binding().get(*at).copied()) {
                    Some(step) => Err(Refusal::Missing(Demand::of(step)).into()),
                    None => Ok(()),
                }
            }
            Err(stuck) => Err(self.blame(self.own(), stuck)?.into()),
        }
    }

    /// Merges each `Skip` policy in that leaves no conflict.
    pub fn merge_defaults(
        &mut self,
        placed: &mut Placement,
        health: Health,
    ) -> Result<(), Stop<'p>> {
        // A default that some nodes fail would take a node agent off them.
        if self.subject.workload.is_daemon_set() {
            return Ok(());
        }
        let node = self.named_node();
        let is_default = |step: &&mut Step| {
            step.policy.on_conflict == OnConflict::Skip && step.inject.constrains_nodes()
        };
        for step in self.steps.iter_mut().filter(is_default) {
            let possible = health == Health::Sound
                && node.is_none_or(|node| step.inject.selects(&node.name, &node.labels));
            let rules = [Rule::of(&step.inject)];
            match if possible {
                Narrowing::new(&rules, self.budget).apply(placed)
            } else {
                Err(Stuck::Conflict)
            } {
                Ok(changers) if changers.is_empty() => {}
                Ok(_) => step.mark_changed(),
                Err(Stuck::Conflict) => step.verdict = Verdict::Skipped,
                Err(Stuck::TooManyTerms) => {
                    return Err(Refusal::TooManyTerms(vec![step.policy]).into());
                }
                Err(Stuck::TooComplex) => return Err(TooComplex.into()),
            }
        }
        Ok(())
    }

    fn narrow(&self, placed: &mut Placement, health: Health) -> Result<Vec<usize>, Stuck> {
        let rules: Vec<Rule> = self
            .steps
            .iter()
            .filter(|step| binds(step))
            .map(|step| Rule::of(&step.inject))
            .collect();
        Narrowing { lenient: health != Health::Sound, ..Narrowing::new(&rules, self.budget) }
            .apply(placed)
    }

    /// `nodeName` goes round the scheduler, and the kubelet would reject a pod whose selector its node fails.
    fn check_named_node(&self) -> Result<(), Refusal<'p>> {
        let Some(node) = self.named_node() else { return Ok(()) };
        match self
            .steps
            .iter()
            .find(|step| binds(step) && !step.inject.selects(&node.name, &node.labels))
        {
            Some(step) => {
                Err(Refusal::WrongNode { demand: Demand::of(step), node: node.name.clone() })
            }
            None => Ok(()),
        }
    }

    /// Takes away the pod's requirements on every label that an `Override` policy constrains.
    /// Says whether there were any.
    fn override_pod(&mut self, placed: &mut Placement) -> bool {
        let mut any = false;
        for step in self
            .steps
            .iter_mut()
            .filter(|step| binds(step) && step.policy.on_conflict == OnConflict::Override)
        {
            let theirs: foldhash::HashSet<&Text> = step.inject.constrained_keys().collect();
            let agrees =
                |key: &Text| placed.node_selector.get(key) == step.inject.node_selector.get(key);
            let in_selector = placed.node_selector.keys().filter(|key| !agrees(key));
            let in_terms =
                placed.terms().unwrap_or_default().iter().flat_map(|term| &term.match_expressions);
            let own = in_selector.chain(in_terms.map(|requirement| &requirement.key));
            let mut lost: Vec<Text> = own.filter(|key| theirs.contains(key)).cloned().collect();
            lost.sort_unstable();
            lost.dedup();
            if !lost.is_empty() {
                placed.retain_constraints(|key| !theirs.contains(key));
                step.verdict = Verdict::Overrode(lost);
                any = true;
            }
        }
        any
    }

    fn blame(&self, pod: &Placement, stuck: Stuck) -> Result<Refusal<'p>, TooComplex> {
        let binding = self.binding();
        match stuck {
            Stuck::TooComplex => Err(TooComplex),
            Stuck::TooManyTerms => {
                let with_terms = binding.iter().filter(|step| step.inject.required().is_some());
                Ok(Refusal::TooManyTerms(with_terms.map(|step| step.policy).collect()))
            }
            Stuck::Conflict => {
                let culprits = culprits(Rule::of(pod), &binding, self.budget)?;
                // Show only the pod's requirements on the same labels, if those alone make the conflict.
                let mut related = pod.clone();
                let theirs: foldhash::HashSet<&Text> =
                    culprits.iter().flat_map(|step| step.inject.constrained_keys()).collect();
                related.retain_constraints(|key| theirs.contains(key));
                let shown = if satisfiable(Rule::of(&related), &rules(&culprits), self.budget)? {
                    pod
                } else {
                    &related
                };
                Ok(Refusal::Conflict {
                    demands: demands(&culprits),
                    pod: NodeConstraints::of(shown),
                })
            }
        }
    }
}

/// Of steps that together conflict with `own`: the first that does so alone, or else all of them.
fn culprits<'s, 'p>(
    own: Rule,
    steps: &[&'s Step<'p>],
    budget: &Budget,
) -> Result<Vec<&'s Step<'p>>, TooComplex> {
    for step in steps {
        if !satisfiable(own, &[Rule::of(&step.inject)], budget)? {
            return Ok(vec![step]);
        }
    }
    Ok(steps.to_vec())
}
