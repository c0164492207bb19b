//! What needs attention in a plan, with each cause once however many workloads share it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::mem::{Discriminant, discriminant};

use super::{NAMES_SHOWN, PlanView, workload};
use crate::engine::Refusal;
use crate::policy::PolicyId;
use crate::render::reasons::for_summary;
use crate::render::wording::{count, listed};
use crate::report::PodRefusal;
use crate::report::plan::{PlanOutcome, WorkloadPlan};
use crate::scheduler::{Cause, Unschedulable};

/// The most findings that may differ only in details, such as the name of a claim.
const MOST_VARIANTS: usize = 3;

/// What would go wrong, from worst to least bad.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub enum FindingKind {
    Refused,
    FitsNowhere,
    PodsPending,
    RolloutSticks,
    NextRolloutSticks,
    LeavesNodes,
}

impl FindingKind {
    /// The kinds that apply to a workload, the worst first.
    pub fn all_of(one: &WorkloadPlan) -> impl Iterator<Item = Self> {
        let kinds = [
            (Self::Refused, one.outcome == PlanOutcome::Refused),
            (Self::FitsNowhere, one.outcome == PlanOutcome::FitsNowhere),
            (Self::PodsPending, one.outcome == PlanOutcome::Changed && one.pending > 0),
            (Self::RolloutSticks, one.is_stuck()),
            (Self::NextRolloutSticks, one.stuck.is_some() && !one.is_stuck()),
            (Self::LeavesNodes, !one.leaves.is_empty()),
        ];
        kinds.into_iter().filter_map(|(kind, applies)| applies.then_some(kind))
    }

    /// Its name for people.
    pub fn title(self) -> &'static str {
        match self {
            Self::Refused => "Refused",
            Self::FitsNowhere => "Fits nowhere",
            Self::PodsPending => "Pods pending",
            Self::RolloutSticks => "Rollout sticks",
            Self::NextRolloutSticks => "Next rollout",
            Self::LeavesNodes => "Leaves nodes",
        }
    }

    /// Whether it makes the plan fail.
    pub fn fails(self) -> bool {
        self <= Self::RolloutSticks
    }
}

/// What needs attention in a workload, or else its outcome.
pub fn outcome(plan: &WorkloadPlan) -> &'static str {
    match FindingKind::all_of(plan).next() {
        Some(kind) => kind.title(),
        None if plan.outcome == PlanOutcome::Unchanged => "Unchanged",
        None => "Changed",
    }
}

/// One cause, and the workloads that share it.
pub struct PlanFinding<'a> {
    /// What would go wrong.
    pub kind: FindingKind,
    /// Why.
    pub cause: String,
    /// Whether the workloads' causes differ in details, so that `cause` has only the first one's.
    pub has_variants: bool,
    /// In the order of the plan.
    pub workloads: Vec<&'a WorkloadPlan<'a>>,
}

impl PlanFinding<'_> {
    /// How many pods it is about.
    pub fn pods(&self) -> usize {
        let pods = |one: &&WorkloadPlan| match self.kind {
            FindingKind::LeavesNodes => one.leaves.len(),
            FindingKind::RolloutSticks | FindingKind::NextRolloutSticks => one.workload.pods.len(),
            _ => one.pending,
        };
        self.workloads.iter().map(pods).sum()
    }

    /// The one workload's name, or else how many there are, as in "13 workloads in 4 namespaces".
    pub fn subject(&self) -> String {
        let all = self.workloads.iter().map(|one| one.workload.namespace);
        let place = match Vec::from_iter(BTreeSet::from_iter(all)).as_slice() {
            [only] => (*only).to_owned(),
            several => count(several.len(), "namespace"),
        };
        match self.workloads.as_slice() {
            [only] => format!("{} in {place}", only.workload),
            several => format!("{} in {place}", count(several.len(), "workload")),
        }
    }

    /// The first few workloads' names, unless [`Self::subject`] has named the only one.
    pub fn names(&self) -> Option<String> {
        let names = self.workloads.iter().map(|one| one.workload);
        let names = names.map(|one| format!("{}/{}", one.namespace, one.name));
        (self.workloads.len() > 1).then(|| listed(names, NAMES_SHOWN))
    }
}

/// What the causes of several workloads have in common when only their details differ.
#[derive(PartialEq, Eq, Hash)]
struct Family<'a> {
    kind: FindingKind,
    policies: &'a [&'a PolicyId],
    refuser: Option<Discriminant<PodRefusal<'a>>>,
    refusal: Option<Discriminant<Refusal<'a>>>,
    unschedulable: Option<Discriminant<Unschedulable>>,
    rejection: Option<Discriminant<Cause>>,
    shortfall: Option<usize>,
}

impl<'a> Family<'a> {
    fn of(kind: FindingKind, one: &'a WorkloadPlan<'a>) -> Self {
        let causes = match (&one.unschedulable, &one.stuck) {
            (Some(Unschedulable::Rejected { causes, .. }), _) => causes,
            (_, Some(stuck)) => &stuck.causes,
            _ => &one.pending_causes,
        };
        let shortfall = one.shortfall.filter(|_| kind == FindingKind::PodsPending);
        let is_by_policy = kind <= FindingKind::FitsNowhere;
        Self {
            kind,
            policies: if is_by_policy { &one.policies } else { &[] },
            refuser: one.refusal.as_deref().map(discriminant),
            refusal: match one.refusal.as_deref() {
                Some(PodRefusal::Policy(refusal)) => Some(discriminant(refusal)),
                _ => None,
            },
            unschedulable: one.unschedulable.as_ref().map(discriminant),
            rejection: causes.first().filter(|_| shortfall.is_none()).map(discriminant),
            shortfall,
        }
    }
}

impl<'a> PlanView<'a> {
    /// Groups the workloads by cause. The worst kind comes first, and within it the largest group.
    pub(super) fn find_causes(&self) -> Vec<PlanFinding<'a>> {
        let mut findings: Vec<PlanFinding> = Vec::new();
        let (mut known, mut families) = (foldhash::HashMap::default(), Vec::new());
        for one in &self.plan.workloads {
            for kind in FindingKind::all_of(one) {
                let cause = self.cause(kind, one, NAMES_SHOWN);
                let at = *known.entry((kind, cause.clone())).or_insert(findings.len());
                match findings.get_mut(at) {
                    Some(finding) => finding.workloads.push(one),
                    None => {
                        let workloads = vec![one];
                        findings.push(PlanFinding { kind, cause, has_variants: false, workloads });
                        families.push(Family::of(kind, one));
                    }
                }
            }
        }
        let mut by_family = foldhash::HashMap::<_, Vec<_>>::default();
        for (family, finding) in families.into_iter().zip(findings) {
            by_family.entry(family).or_default().push(finding);
        }
        let mut findings = Vec::from_iter(by_family.into_values().flat_map(merge_variants));
        findings.sort_by_cached_key(|finding| {
            let size = Reverse((finding.workloads.len(), finding.pods()));
            (finding.kind, size, finding.cause.clone())
        });
        findings
    }

    /// Why this kind of finding applies to the workload, naming at most `most` nodes.
    pub(super) fn cause(&self, kind: FindingKind, one: &WorkloadPlan, most: usize) -> String {
        let cause = match kind {
            FindingKind::Refused | FindingKind::FitsNowhere => workload::reason(one),
            FindingKind::RolloutSticks | FindingKind::NextRolloutSticks => workload::stuck(one),
            FindingKind::LeavesNodes => {
                let nodes = count(one.leaves.len(), "node");
                Some(format!("it would leave {nodes}: {}", listed(&one.leaves, most)))
            }
            FindingKind::PodsPending => {
                let shortfall = one.shortfall.and_then(|at| self.plan.shortfalls.get(at));
                let lack = shortfall.and_then(|shortfall| self.lack_of_room(shortfall));
                lack.or_else(|| {
                    let rules = BTreeSet::from_iter(one.pending_causes.iter().map(for_summary));
                    (!rules.is_empty()).then(|| {
                        let rules = listed(rules, NAMES_SHOWN);
                        format!("some pods would find no node, because the nodes that they may use are ruled out by {rules}")
                    })
                })
            }
        };
        cause.unwrap_or_else(|| "some pods would find no node that they may use".to_owned())
    }
}

/// Keeps the few causes of a family that several workloads share, and makes one finding of the rest.
fn merge_variants(mut variants: Vec<PlanFinding>) -> Vec<PlanFinding> {
    if variants.len() > MOST_VARIANTS {
        variants.sort_by_key(|variant| Reverse(variant.workloads.len()));
        let largest = variants.iter().take(MOST_VARIANTS - 1);
        let kept = largest.filter(|variant| variant.workloads.len() > 1).count();
        let others = variants.split_off(kept + 1);
        if let Some(merged) = variants.last_mut() {
            merged.has_variants = true;
            merged.cause =
                format!("the details differ, but for the first of them: {}", merged.cause);
            merged.workloads.extend(others.into_iter().flat_map(|other| other.workloads));
        }
    }
    variants
}
