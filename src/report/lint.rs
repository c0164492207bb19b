//! What is valid in a set of policies, but is probably not what their author meant.

use std::sync::Arc;

use foldhash::HashMap;
use json_patch::jsonptr::PointerBuf;

use super::overlap::{can_match_one_pod, matches_every_pod_of};
use crate::placement::logic::{Budget, Rule, satisfiable};
use crate::placement::{Labels, Placement, Pod, Toleration};
use crate::policy::{
    Access, Condition, Field, FieldError, Glob, LabelOrTaint, Matcher, Policy, PolicySet, Reserved,
    ReservedValue, Subject,
};
use crate::scheduler::karpenter_warnings;
use crate::state::State;
use crate::workload::Workload;

/// One warning of `usher check`, and the field of the policy that it is about.
pub struct LintWarning<'p> {
    pub policy: &'p Policy,
    pub field: PointerBuf,
    pub lint: Lint<'p>,
}

/// What a [`LintWarning`] warns of.
pub enum Lint<'p> {
    /// This other policy has the same priority, can match the same pod, and needs other nodes.
    ConflictsWith(&'p Policy),
    /// The policy adds this toleration, and no policy selects or prefers the tainted nodes.
    TolerationWithoutSelector(&'p Toleration),
    /// Any pod's author can make a pod match this reservation.
    OpenReservation(&'p Reserved),
    /// The reservation names a taint and no label.
    TaintOnlyReservation(&'p Reserved),
    /// The policy sends pods to a shared pool, and does not tolerate the taint that `named_by` gives it.
    UntoleratedPoolTaint { nodes: &'p Reserved, named_by: &'p Policy },
    /// The glob matches only system namespaces, which no glob matches.
    SystemNamespaceGlob(&'p Glob),
    /// The policy restricts the nodes of this system namespace.
    PinnedSystemNamespace(&'p Glob),
    /// One of [`Policy::warnings`] or [`karpenter_warnings`], which `kubectl apply` shows too.
    Own(FieldError),
}

/// Every warning about the policies of a set.
pub fn lint<'p>(set: &'p PolicySet, state: &State) -> Vec<LintWarning<'p>> {
    let policies = || set.policies().iter().map(Arc::as_ref);
    let required: Vec<&Policy> = policies().filter(|policy| policy.is_required()).collect();
    let mut warnings = untolerated_pool_taints(set);
    for level in required.chunk_by(|a, b| a.level() == b.level()) {
        for (at, policy) in level.iter().enumerate() {
            let rival = level.iter().take(at).find(|rival| conflict(policy, rival));
            warnings.extend(rival.map(|r| Lint::ConflictsWith(r).at(policy, "spec.inject")));
        }
    }
    for policy in policies() {
        warnings.extend(toleration_without_selector(policy, set));
        warnings.extend(open_reservations(policy));
        let own = |own: FieldError| LintWarning {
            policy,
            field: own.path.0.clone(),
            lint: Lint::Own(own),
        };
        warnings.extend(policy.warnings().into_iter().map(own));
        warnings.extend(karpenter_warnings(policy, state).into_iter().map(own));
        warnings.extend(system_namespaces(policy, set));
    }
    for pool in set.pools().all().iter().filter(|pool| pool.nodes.label.is_none()) {
        let warn = |policy| Lint::TaintOnlyReservation(&pool.nodes).at(policy, "spec.reserve");
        warnings.extend(pool.members.iter().map(Arc::as_ref).map(warn));
    }
    warnings
}

impl<'p> Lint<'p> {
    /// `field` is a path with dots between its keys and indexes.
    fn at(self, policy: &'p Policy, field: impl AsRef<str>) -> LintWarning<'p> {
        LintWarning {
            policy,
            field: PointerBuf::from_tokens(field.as_ref().split('.')),
            lint: self,
        }
    }
}

fn conflict(policy: &Policy, rival: &Policy) -> bool {
    if !can_match_one_pod(policy, rival) {
        return false;
    }
    // Substitutions are filled in for a namespace that both could match.
    let both = || [policy, rival].into_iter();
    let named = both().filter_map(|policy| policy.matcher.namespaces()).flatten();
    let keys = both().flat_map(|policy| {
        policy.substituted_labels.iter().chain(&policy.substituted_annotations).cloned()
    });
    let labels: Labels = keys.map(|key| (key, "example")).collect();
    let pod = Pod::default();
    let subject = Subject {
        pod: &pod,
        workload: Workload::of(&pod.metadata),
        namespace: named.filter_map(|glob| glob.literal()).next().unwrap_or("example"),
        namespace_labels: Some(&labels),
        namespace_annotations: Some(&labels),
        in_system_namespace: false,
    };
    let (Ok(ours), Ok(theirs)) = (policy.inject.resolve(&subject), rival.inject.resolve(&subject))
    else {
        return false;
    };
    satisfiable(Rule::of(&ours), &[Rule::of(&theirs)], &Budget::default()) == Ok(false)
}

fn toleration_without_selector<'p>(policy: &'p Policy, set: &PolicySet) -> Option<LintWarning<'p>> {
    let inject = policy.inject.written();
    let asks_for_a_resource = |c: &Condition| matches!(c, Condition::Globs(Field::Requests, _));
    if inject.constrains_nodes()
        || !inject.preferred().is_empty()
        || !policy.selects_node_labels.is_empty()
        || policy.matcher.0.iter().any(asks_for_a_resource)
    {
        return None;
    }
    let is_steered = |toleration: &Toleration| {
        let steers = |other: &Arc<Policy>| steers_by(other.inject.written(), &toleration.key);
        set.policies().iter().any(|other| steers(other) && can_match_one_pod(policy, other))
    };
    // The other tolerations are about staying on a node, or about every node, and name no pool.
    let marks_a_pool = |toleration: &Toleration| {
        toleration.toleration_seconds.is_none()
            && !toleration.key.is_empty()
            && !toleration.key.starts_with("node.kubernetes.io/")
    };
    let mut tolerations = inject.tolerations.iter().enumerate();
    let (at, toleration) = tolerations.find(|(_, t)| marks_a_pool(t) && !is_steered(t))?;
    let field = format!("spec.inject.tolerations.{at}");
    Some(Lint::TolerationWithoutSelector(toleration).at(policy, field))
}

fn steers_by(placement: &Placement, key: &str) -> bool {
    let preferred =
        placement.preferred().iter().flat_map(|term| &term.preference.match_expressions);
    placement.constrained_keys().chain(preferred.map(|wish| &wish.key)).any(|found| found == key)
}

fn open_reservations(policy: &Policy) -> Vec<LintWarning<'_>> {
    let Some(reserve) = &policy.reserve else { return Vec::new() };
    let mut marks =
        reserve.nodes.label.iter().chain(reserve.nodes.taint.iter().map(|(mark, _)| mark));
    let each_has_its_own = marks.any(|mark| matches!(mark.value, ReservedValue::PerNamespace(_)));
    let matched = (!each_has_its_own).then(|| ("spec.match".to_owned(), &policy.matcher));
    let allowed = (0..).map(|at| format!("spec.reserve.alsoAllow.{at}")).zip(&reserve.also_allow);
    let open = matched.into_iter().chain(allowed).filter(|(_, matcher)| is_open(matcher));
    open.map(|(field, _)| Lint::OpenReservation(&reserve.nodes).at(policy, field)).collect()
}

fn is_open(matcher: &Matcher) -> bool {
    matcher.0.iter().all(|condition| match condition {
        Condition::Globs(Field::Namespaces, globs) => globs.iter().any(|glob| glob.as_str() == "*"),
        other => !other.is_on_namespace(),
    })
}

/// Policies that reserve one label share its nodes, and so the taint that any of them names.
fn untolerated_pool_taints(set: &PolicySet) -> Vec<LintWarning<'_>> {
    let reserving = set.policies().iter().filter_map(|policy| {
        let nodes = &policy.reserve.as_ref()?.nodes;
        Some((policy.as_ref(), nodes, nodes.label.as_ref()?))
    });
    let mut tainted = HashMap::<&LabelOrTaint, Vec<(&Policy, &Reserved)>>::default();
    for (policy, nodes, label) in reserving.clone().filter(|(_, nodes, _)| nodes.taint.is_some()) {
        let known = tainted.entry(label).or_default();
        if !known.iter().any(|(_, other)| *other == nodes) {
            known.push((policy, nodes));
        }
    }
    let tolerates = |policy: &Policy, nodes: &Reserved| {
        // A substituted value may be the taint's own.
        let may_fit = |toleration: &Toleration| {
            policy.inject.substitutes()
                && nodes.taint.iter().any(|(mark, effect)| toleration.concerns(&mark.key, effect))
        };
        let mut tolerations = policy.inject.written().tolerations.iter();
        tolerations.any(|one| nodes.is_opened_by(one, &Access::None) || may_fit(one))
    };
    let steering = reserving.filter(|(p, _, label)| steers_by(p.inject.written(), &label.key));
    let warn = |(policy, own, label)| {
        let is_tolerated = |nodes| {
            let mut all = set.policies().iter();
            tolerates(policy, nodes)
                || all.any(|other| tolerates(other, nodes) && matches_every_pod_of(other, policy))
        };
        let mut others = tainted.get(label)?.iter().filter(|(_, nodes)| *nodes != own);
        let &(named_by, nodes) = others.find(|(_, nodes)| !is_tolerated(nodes))?;
        Some(Lint::UntoleratedPoolTaint { nodes, named_by }.at(policy, "spec.reserve"))
    };
    steering.filter_map(warn).collect()
}

fn system_namespaces<'p>(policy: &'p Policy, set: &PolicySet) -> Vec<LintWarning<'p>> {
    let listed = policy.matcher.namespaces().unwrap_or_default().iter().enumerate();
    let system = listed.filter(|(_, glob)| set.system_namespaces().contains(glob.as_str()));
    let pins = policy.inject.written().constrains_nodes();
    let warn = |(at, glob): (usize, &'p Glob)| {
        let lint = match glob.literal() {
            None => Lint::SystemNamespaceGlob(glob),
            Some(_) => pins.then_some(Lint::PinnedSystemNamespace(glob))?,
        };
        let own = policy.id.namespace.as_ref().map(|_| "metadata.namespace".to_owned());
        Some(lint.at(policy, own.unwrap_or(format!("spec.match.namespaces.{at}"))))
    };
    system.filter_map(warn).collect()
}
