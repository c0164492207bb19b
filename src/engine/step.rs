//! What one policy did in a decision.

use std::borrow::Cow;

use crate::placement::{Placement, Text};
use crate::policy::{Attributes, OnConflict, Policy, Reserved};

/// An enforced policy that matches the pod.
#[derive(Clone, Debug, PartialEq)]
pub struct Step<'p> {
    /// The policy.
    pub policy: &'p Policy,
    /// What it injects, with substitutions filled in. A RuntimeClass that it set adds to this.
    pub inject: Cow<'p, Placement>,
    /// The labels, annotations and classes that it injects, likewise.
    pub attributes: Option<Box<Attributes>>,
    /// What came of it. In a refused decision, this is as far as it had got.
    pub verdict: Verdict<'p>,
    /// Whether it changed the pod before any node constraints were merged.
    pub acted_first: bool,
}

/// What came of one policy.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict<'p> {
    /// It applies, and the pod already has all that it asks.
    Satisfied,
    /// It added something to the pod.
    Changed,
    /// It took away the pod's requirements on these labels, or its own class in these fields.
    Overrode(Vec<Text>),
    /// It is only a default, and conflicts with the pod.
    Skipped,
    /// It conflicts with this policy, which ranks higher.
    Outranked(&'p Policy),
}

/// A reservation that the pod may not use.
#[derive(Clone, Debug, PartialEq)]
pub struct KeptOff<'p> {
    /// The first enforced policy that reserves the nodes.
    pub policy: &'p Policy,
    /// The nodes.
    pub nodes: &'p Reserved,
}

impl<'p> Step<'p> {
    /// A step that has done nothing yet.
    pub(super) fn new(policy: &'p Policy, inject: Cow<'p, Placement>) -> Self {
        Self { policy, inject, attributes: None, verdict: Verdict::Satisfied, acted_first: false }
    }

    /// Whether the policy holds for the pod, rather than having given way.
    pub fn applies(&self) -> bool {
        !matches!(self.verdict, Verdict::Skipped | Verdict::Outranked(_))
    }

    /// Whether the policy changed the pod.
    pub fn changed(&self) -> bool {
        self.acted_first || matches!(self.verdict, Verdict::Changed | Verdict::Overrode(_))
    }

    /// Whether the pod must meet its node constraints: it is a `Deny` or `Override` that was kept.
    pub(super) fn is_required(&self) -> bool {
        self.applies()
            && self.policy.on_conflict != OnConflict::Skip
            && self.inject.constrains_nodes()
    }

    pub(super) fn mark_acted_first(&mut self) {
        self.acted_first = true;
        self.mark_changed();
    }

    pub(super) fn note_overridden(&mut self, mut keys: Vec<Text>) {
        if let Verdict::Overrode(earlier) = &mut self.verdict {
            keys.append(earlier);
        }
        self.verdict = Verdict::Overrode(keys);
    }

    pub(super) fn mark_changed(&mut self) {
        if matches!(self.verdict, Verdict::Satisfied) {
            self.verdict = Verdict::Changed;
        }
    }
}
