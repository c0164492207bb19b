//! What the stages of a decision read, what they work on, and how they stop early.

use std::borrow::Cow;
use std::ptr;

use super::context::{Context, Undecidable};
use super::decision::{Decision, Outcome};
use super::refusal::Refusal;
use super::step::{KeptOff, Step};
use crate::placement::change::same_fields;
use crate::placement::logic::{Budget, TooComplex};
use crate::placement::{Placement, Pod};
use crate::policy::{FieldError, Mode, Policy, PolicySet, Subject};

/// What is left of a quick budget once a tenant's own policy is in play. It is about what reading
/// the request takes, so that no such policy can make its pods much costlier for a worker thread.
const QUICK_TENANT_BUDGET: usize = 3_000;

/// Everything that the stages read and none changes.
pub(super) struct Inputs<'p, 'a> {
    pub set: &'p PolicySet,
    /// The pod as its author wrote it, or with no more than its attributes injected.
    pub subject: Subject<'a>,
    pub cx: Context<'a>,
    pub budget: &'a Budget,
    /// By rank, at least the policies without `selectsNodeLabels` that match the pod.
    pub candidates: Vec<&'p Policy>,
    /// A policy to treat as enforced whatever its mode, to see what it would do.
    pub on_trial: Option<&'p Policy>,
}

/// The policies that concern a pod but are not enforced for it.
pub(super) type Observed<'p> = Vec<(&'p Policy, Mode)>;

/// A decision under way.
pub(super) struct Draft<'p, 'a> {
    /// The pod so far. Most pods are never changed, and so never copied.
    pub pod: Cow<'a, Pod>,
    pub steps: Vec<Step<'p>>,
    pub kept_off: Vec<KeptOff<'p>>,
    pub observed: Observed<'p>,
}

/// Why a decision ended early.
pub(super) enum Stop<'p> {
    Refused(Refusal<'p>),
    Undecidable(Undecidable),
}

impl<'p, 'a> Inputs<'p, 'a> {
    pub fn new(set: &'p PolicySet, pod: &'a Pod, cx: &Context<'a>, budget: &'a Budget) -> Self {
        let subject = cx.subject(set, pod);
        let candidates = set.candidates(&subject).collect();
        Self { set, subject, cx: *cx, budget, candidates, on_trial: None }
    }

    /// The same decision's inputs, for the pod once it has been given its attributes.
    pub fn for_pod<'b>(&'b self, pod: &'b Pod) -> Inputs<'p, 'b> {
        Inputs { on_trial: self.on_trial, ..Inputs::new(self.set, pod, &self.cx, self.budget) }
    }

    /// The placement that the pod's author wrote.
    pub fn own(&self) -> &'a Placement {
        &self.subject.pod.spec.placement
    }

    /// Pays for matching a policy, before that is done.
    pub fn charge_matching(&self, policy: &Policy) -> Result<(), TooComplex> {
        if let Some(quick) = self.cx.quick_budget.filter(|_| policy.id.namespace.is_some()) {
            quick.lower_to(QUICK_TENANT_BUDGET);
        }
        self.budget.spend(32)?;
        policy.charge_matching(&self.subject, self.budget)
    }

    /// Pays for one more copy of the pod.
    pub fn charge_copying(&self) -> Result<(), TooComplex> {
        let Pod { metadata, spec, .. } = self.subject.pod;
        let named: usize = self.own().constraints().map(|(_, values)| 1 + values.len()).sum();
        let entries =
            metadata.labels.len() + self.own().tolerations.len() + self.own().preferred().len();
        let annotations: usize =
            metadata.annotations.iter().map(|(_, it)| 20 + it.len() / 16).sum();
        self.budget
            .spend(500 + annotations + 20 * (named + entries + spec.all_containers().count()))
    }

    pub fn is_on_trial(&self, policy: &Policy) -> bool {
        self.on_trial.is_some_and(|on_trial| ptr::eq(on_trial, policy))
    }

    /// Whether the policy is enforced for this pod. If not, it is added to `observed`.
    #[inline]
    pub fn is_enforced(
        &self,
        policy: &'p Policy,
        observed: &mut Observed<'p>,
    ) -> Result<bool, Stop<'p>> {
        let mode = match policy.mode_for(&self.subject) {
            _ if self.is_on_trial(policy) => Mode::Enforce,
            Some(mode) => mode,
            None if policy.is_enforced_anywhere() => return Err(self.undecidable(policy)),
            None => policy.mode,
        };
        if mode != Mode::Enforce {
            observed.push((policy, mode));
        }
        Ok(mode == Mode::Enforce)
    }

    pub fn undecidable(&self, policy: &Policy) -> Stop<'p> {
        let needs_annotations = !policy.substituted_annotations.is_empty();
        let (policy, namespace) = (policy.id.clone(), self.subject.namespace.into());
        Stop::Undecidable(Undecidable { needs_annotations, policy, namespace })
    }

    pub fn invalid_here(&self, policy: &'p Policy, error: FieldError) -> Refusal<'p> {
        Refusal::InvalidHere { policy, namespace: self.subject.namespace.into(), error }
    }

    /// Runs `stages` on a new draft, and makes a decision of the result.
    pub fn run(
        &self,
        stages: impl FnOnce(&mut Draft<'p, 'a>) -> Result<(), Stop<'p>>,
    ) -> Result<Decision<'p>, Undecidable> {
        let mut draft = Draft::of(self.subject.pod);
        let result = stages(&mut draft);
        let Draft { pod, steps, kept_off, mut observed } = draft;
        let outcome = match (result, pod) {
            (Err(Stop::Undecidable(cause)), _) => return Err(cause),
            (Err(Stop::Refused(refusal)), _) => Outcome::Refused(refusal),
            (Ok(()), Cow::Owned(pod)) if !same_fields(&pod, self.subject.pod) => {
                Outcome::Placed(Box::new(pod))
            }
            (Ok(()), _) => Outcome::Unchanged,
        };
        observed.sort_by(|(a, _), (b, _)| a.rank().cmp(&b.rank()));
        observed.dedup_by(|(a, _), (b, _)| ptr::eq(*a, *b));
        Ok(Decision { outcome, steps, kept_off, observed })
    }
}

impl<'p, 'a> Draft<'p, 'a> {
    /// A draft in which nothing has been done to the pod.
    pub fn of(pod: &'a Pod) -> Self {
        Self { pod: Cow::Borrowed(pod), steps: vec![], kept_off: vec![], observed: vec![] }
    }

    /// Adds a step, in the order of rank.
    pub fn add(&mut self, step: Step<'p>) {
        let above = self.steps.iter().rposition(|it| it.policy.rank() < step.policy.rank());
        self.steps.insert(above.map_or(0, |at| at + 1), step);
    }

    /// The placement so far.
    pub fn placement(&self) -> &Placement {
        &self.pod.spec.placement
    }
}

impl<'p> From<Refusal<'p>> for Stop<'p> {
    fn from(refusal: Refusal<'p>) -> Self {
        Self::Refused(refusal)
    }
}

impl From<TooComplex> for Stop<'_> {
    fn from(_: TooComplex) -> Self {
        Self::Refused(Refusal::TooComplex)
    }
}
