//! ANDing node constraints into a pod's own.

use super::{Budget, Conjunction, TooComplex};
use crate::placement::{Labels, NodeSelectorTerm, Placement};

/// The most terms that merging may grow a pod to.
pub const MAX_TERMS: usize = 64;

/// Node constraints to be met: all of the selector, and one of the terms if there are any.
#[derive(Clone, Copy, Debug)]
pub struct Rule<'a> {
    pub selector: &'a Labels,
    pub terms: &'a [NodeSelectorTerm],
}

impl<'a> Rule<'a> {
    /// The node constraints of a placement.
    pub fn of(placement: &'a Placement) -> Self {
        Self { selector: &placement.node_selector, terms: placement.terms().unwrap_or_default() }
    }

    /// Constraints that ask for one of these terms, with no selector.
    pub fn any_of(terms: &'a [NodeSelectorTerm]) -> Self {
        const NO_SELECTOR: &Labels = &Labels::new();
        Self { selector: NO_SELECTOR, terms }
    }

    /// Each term, or `None` alone where there are none, to be read with the selector.
    pub fn branches(self) -> impl Iterator<Item = Option<&'a NodeSelectorTerm>> {
        self.terms.iter().map(Some).chain(self.terms.is_empty().then_some(None))
    }
}

/// Why rules could not be merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stuck {
    /// No node could meet them all.
    Conflict,
    TooManyTerms,
    TooComplex,
}

impl From<TooComplex> for Stuck {
    fn from(_: TooComplex) -> Self {
        Self::TooComplex
    }
}

/// One merge of rules into a pod's node constraints.
pub struct Narrowing<'a> {
    pub rules: &'a [Rule<'a>],
    pub budget: &'a Budget,
    /// For a pod that is broken already: add what can be added, take nothing away, and see no conflict.
    pub lenient: bool,
    /// Picks the pod's terms that the rules' terms do not apply to.
    pub exempt: &'a dyn Fn(&NodeSelectorTerm) -> bool,
}

impl<'a> Narrowing<'a> {
    /// A strict merge of these rules into every term.
    pub fn new(rules: &'a [Rule<'a>], budget: &'a Budget) -> Self {
        Self { rules, budget, lenient: false, exempt: &|_| false }
    }

    /// Merges the rules in, and returns the positions of those that changed something, with repeats.
    /// On failure the pod is as it was.
    pub fn apply(&self, pod: &mut Placement) -> Result<Vec<usize>, Stuck> {
        let mut changed = Vec::new();
        let selector = self.selector(&pod.node_selector, &mut changed)?;
        let own =
            Rule { selector: selector.as_ref().unwrap_or(&pod.node_selector), ..Rule::of(pod) };
        // A list of no terms is invalid, and giving it one would make it valid.
        let left_invalid = self.lenient && pod.terms().is_some_and(<[_]>::is_empty);
        if !left_invalid && let Some(terms) = self.terms(own, &mut changed)? {
            pod.set_terms(Some(terms));
        }
        if let Some(selector) = selector {
            pod.node_selector = selector;
        }
        Ok(changed)
    }

    /// The new selector, if it differs.
    fn selector(&self, own: &Labels, changed: &mut Vec<usize>) -> Result<Option<Labels>, Stuck> {
        let mut merged: Option<Labels> = None;
        for (at, rule) in self.rules.iter().enumerate() {
            for (key, value) in rule.selector.iter() {
                let so_far = merged.as_ref().unwrap_or(own);
                self.budget.spend(8 + so_far.len() / 8)?;
                match so_far.get(key) {
                    Some(held) if held == value || self.lenient => {}
                    Some(_) => return Err(Stuck::Conflict),
                    None => {
                        merged
                            .get_or_insert_with(|| own.clone())
                            .insert(key.clone(), value.clone());
                        changed.push(at);
                    }
                }
            }
        }
        Ok(merged)
    }

    /// The new terms, if they differ.
    fn terms(
        &self,
        own: Rule,
        changed: &mut Vec<usize>,
    ) -> Result<Option<Vec<NodeSelectorTerm>>, Stuck> {
        let choices = self.choices();
        if own.terms.is_empty() && choices.is_empty() {
            return Ok(None);
        }
        let limit = MAX_TERMS.max(own.terms.len());
        let changed_before = changed.len();
        let mut viable = false;
        let mut merged: Vec<(Option<&NodeSelectorTerm>, Vec<&NodeSelectorTerm>)> = Vec::new();
        for term in own.branches() {
            let before = merged.len();
            // A term that no node can meet lets no node in, whatever it lacks.
            let Some(mut all) = Conjunction::new(own.selector, term, self.budget)? else {
                merged.push((term, Vec::new()));
                continue;
            };
            let choices = if term.is_some_and(self.exempt) { &[] } else { choices.as_slice() };
            let mut search = TermSearch {
                chosen: Vec::new(),
                unmet: Vec::new(),
                wanted: limit + 1 - before.min(limit),
            };
            search.run(&mut all, choices, &mut |chosen| merged.push((term, chosen.to_vec())))?;
            viable |= merged.len() > before;
            if merged.len() == before && self.lenient {
                merged.push((term, Vec::new()));
            } else {
                changed.append(&mut search.unmet);
            }
            if merged.len() > limit {
                return Err(Stuck::TooManyTerms);
            }
        }
        if !viable && !self.lenient {
            return Err(Stuck::Conflict);
        }
        if merged.len() > limit {
            return Err(Stuck::TooManyTerms);
        }
        let build = |(term, chosen): (Option<&NodeSelectorTerm>, Vec<&NodeSelectorTerm>)| {
            let mut term = term.cloned().unwrap_or_default();
            chosen.into_iter().for_each(|more| term.and(more));
            term
        };
        Ok((changed.len() > changed_before).then(|| merged.into_iter().map(build).collect()))
    }

    fn choices(&self) -> Vec<Choice<'a>> {
        self.rules
            .iter()
            .map(|rule| rule.terms)
            .enumerate()
            .filter(|(_, terms)| !terms.is_empty())
            .collect()
    }
}

/// Whether some node could meet `own` and every one of the rules.
pub fn satisfiable(own: Rule, rules: &[Rule], budget: &Budget) -> Result<bool, TooComplex> {
    let narrowing = Narrowing::new(rules, budget);
    let selector = match narrowing.selector(own.selector, &mut Vec::new()) {
        Ok(selector) => selector,
        Err(Stuck::Conflict) => return Ok(false),
        Err(_) => return Err(TooComplex),
    };
    let choices = narrowing.choices();
    let mut search = TermSearch { chosen: Vec::new(), unmet: Vec::new(), wanted: 1 };
    for term in own.branches() {
        if let Some(mut all) =
            Conjunction::new(selector.as_ref().unwrap_or(own.selector), term, budget)?
        {
            search.run(&mut all, &choices, &mut |_| {})?;
        }
        if search.wanted == 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A rule's position, and its alternatives.
type Choice<'a> = (usize, &'a [NodeSelectorTerm]);

/// Finds ways to take one term from each rule, depth first, so that it can stop at enough.
struct TermSearch<'a> {
    chosen: Vec<&'a NodeSelectorTerm>,
    /// The rules that did not hold already.
    unmet: Vec<usize>,
    wanted: usize,
}

impl<'a> TermSearch<'a> {
    /// The search recurses once for each rule that adds a term.
    const MAX_DEPTH: usize = 1024;

    fn run(
        &mut self,
        all: &mut Conjunction<'a>,
        mut choices: &[Choice<'a>],
        found: &mut dyn FnMut(&[&'a NodeSelectorTerm]),
    ) -> Result<(), TooComplex> {
        'rules: while let Some(((at, terms), rest)) = choices.split_first() {
            choices = rest;
            for term in *terms {
                if all.implies(term)? {
                    continue 'rules;
                }
            }
            if self.chosen.len() == Self::MAX_DEPTH {
                return Err(TooComplex);
            }
            if !self.unmet.contains(at) {
                self.unmet.push(*at);
            }
            for term in *terms {
                if self.wanted == 0 {
                    break;
                }
                if all.try_with(term)? {
                    self.chosen.push(term);
                    self.run(all, rest, found)?;
                    self.chosen.pop();
                }
                all.take_back(term);
            }
            return Ok(());
        }
        found(&self.chosen);
        self.wanted = self.wanted.saturating_sub(1);
        Ok(())
    }
}
