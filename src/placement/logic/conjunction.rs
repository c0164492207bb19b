//! A node selector and some terms, all of which must hold.

use std::slice;

use super::demand::{LabelTest, possible};
use super::{Budget, TooComplex};
use crate::placement::{Labels, NodeSelectorTerm, Text};

/// What a demand is about: a label, or with `None` the node's name.
type LabelKey<'a> = Option<&'a str>;

/// A node selector with one term, against which further requirements can be tested.
#[derive(Debug)]
pub struct Conjunction<'a> {
    selector: &'a Labels,
    /// Sorted by subject, as a pod's term may be huge.
    own: Vec<(LabelKey<'a>, LabelTest<'a>)>,
    /// A stack, for trying alternatives.
    tried: Vec<(LabelKey<'a>, LabelTest<'a>)>,
    budget: &'a Budget,
}

fn demands(term: &NodeSelectorTerm) -> impl Iterator<Item = (LabelKey<'_>, LabelTest<'_>)> {
    let labels = term
        .match_expressions
        .iter()
        .filter_map(|r| Some((Some(r.key.as_str()), LabelTest::of(r)?)));
    labels.chain(
        term.match_fields
            .iter()
            .filter(|r| r.is_valid_field())
            .filter_map(|r| Some((None, LabelTest::of(r)?))),
    )
}

impl<'a> Conjunction<'a> {
    /// The selector with one term, or alone. `None` if no node could meet them.
    pub fn new(
        selector: &'a Labels,
        term: Option<&'a NodeSelectorTerm>,
        budget: &'a Budget,
    ) -> Result<Option<Self>, TooComplex> {
        if term.is_some_and(NodeSelectorTerm::is_empty) {
            return Ok(None);
        }
        let mut own: Vec<_> = term.into_iter().flat_map(demands).collect();
        own.sort_by_key(|(subject, _)| *subject);
        let all = Self { selector, own, tried: Vec::new(), budget };
        for (subject, _) in all.own.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::first) {
            if !all.possible(*subject, None)? {
                return Ok(None);
            }
        }
        Ok(Some(all))
    }

    /// Whether every node that meets this meets `term`.
    pub fn implies(&self, term: &NodeSelectorTerm) -> Result<bool, TooComplex> {
        for (subject, demand) in demands(term) {
            if self.possible(subject, Some(demand.negated()))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether some node that meets this has one of these values for a label.
    pub fn allows(&self, key: &str, values: &[Text]) -> Result<bool, TooComplex> {
        self.possible(Some(key), Some(LabelTest::In(values)))
    }

    /// Whether some node that meets this has a label, with a value other than those given.
    pub fn allows_other_than(&self, key: &str, values: &[Text]) -> Result<bool, TooComplex> {
        self.possible(Some(key), [LabelTest::Present, LabelTest::NotIn(values)])
    }

    /// Adds a term for now, and says whether a node could still meet the whole.
    pub(super) fn try_with(&mut self, term: &'a NodeSelectorTerm) -> Result<bool, TooComplex> {
        self.tried.extend(demands(term));
        for (subject, _) in demands(term) {
            if !self.possible(subject, None)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes back the last term that was tried.
    pub(super) fn take_back(&mut self, term: &NodeSelectorTerm) {
        self.tried.truncate(self.tried.len().saturating_sub(demands(term).count()));
    }

    fn possible<'b>(
        &'b self,
        subject: LabelKey,
        more: impl IntoIterator<Item = LabelTest<'b>, IntoIter: Clone>,
    ) -> Result<bool, TooComplex> {
        let selected = subject
            .and_then(|key| self.selector.get(key))
            .map(|value| LabelTest::In(slice::from_ref(value)));
        let from = self.own.partition_point(|(other, _)| *other < subject);
        let own = self.own.get(from..).unwrap_or_default();
        let is_about = |(other, _): &&(LabelKey, LabelTest)| *other == subject;
        let mut own = own.iter().take_while(is_about).peekable();
        let mut tried = self.tried.iter().filter(is_about).peekable();
        // Most labels have no other demand on them.
        if selected.is_none() && own.peek().is_none() && tried.peek().is_none() {
            return self.charge_and_test(more.into_iter());
        }
        self.charge_and_test(own.chain(tried).map(|(_, test)| *test).chain(selected).chain(more))
    }

    fn charge_and_test<'b>(
        &self,
        all: impl Iterator<Item = LabelTest<'b>> + Clone,
    ) -> Result<bool, TooComplex> {
        self.budget
            .spend(3 * self.tried.len() + all.clone().map(LabelTest::cost).sum::<usize>())?;
        Ok(possible(all))
    }
}
