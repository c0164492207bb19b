//! What is valid in a set of policies, but probably not what was meant.

use std::sync::Arc;

use super::overlap::can_match_one_pod;
use crate::engine::NodeConstraints;
use crate::placement::logic::{Budget, Rule, satisfiable};
use crate::placement::{Labels, Placement, Pod, Toleration};
use crate::policy::{
    Condition, Field, FieldError, Glob, Matcher, Policy, PolicySet, ReservedValue, Segment, Subject,
};
use crate::workload::Workload;

pub struct Warning<'p> {
    pub policy: &'p Policy,
    /// Keys and indexes from the top of the policy, joined by dots.
    pub field: String,
    /// It follows the policy's name.
    pub message: String,
}

pub fn lint(set: &PolicySet) -> Vec<Warning<'_>> {
    let policies = || set.policies().iter().map(Arc::as_ref);
    let binding: Vec<&Policy> = policies().filter(|policy| policy.is_required()).collect();
    let mut warnings = Vec::new();
    for level in binding.chunk_by(|a, b| a.level() == b.level()) {
        for (at, policy) in level.iter().enumerate() {
            warnings.extend(level.iter().take(at).find_map(|rival| tie(policy, rival)));
        }
    }
    for policy in policies() {
        warnings.extend(unsteered(policy, set));
        warnings.extend(claimable(policy));
        warnings.extend(warnings_of(policy));
        warnings.extend(system_namespaces(policy, set));
    }
    warnings
}

impl<'p> Warning<'p> {
    fn new(policy: &'p Policy, field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { policy, field: field.into(), message: message.into() }
    }
}

fn tie<'p>(policy: &'p Policy, rival: &Policy) -> Option<Warning<'p>> {
    if !can_match_one_pod(policy, rival) {
        return None;
    }
    // Substitutions are filled in for a namespace that both could match.
    let both = || [policy, rival].into_iter();
    let named = both().filter_map(|policy| policy.matcher.namespaces()).flatten();
    let keys = both().flat_map(|policy| policy.substituted_labels.iter().cloned());
    let labels: Labels = keys.map(|key| (key, "example")).collect();
    let pod = Pod::default();
    let subject = Subject {
        pod: &pod,
        workload: Workload::of(&pod.metadata),
        namespace: named.filter_map(|glob| glob.literal()).next().unwrap_or("example"),
        namespace_labels: Some(&labels),
        in_system_namespace: false,
    };
    let (ours, theirs) =
        (policy.inject.resolve(&subject).ok()?, rival.inject.resolve(&subject).ok()?);
    if satisfiable(Rule::of(&ours), &[Rule::of(&theirs)], &Budget::default()) != Ok(false) {
        return None;
    }
    let [ours, theirs] = [policy, rival].map(|policy| NodeConstraints::of(policy.inject.written()));
    let message = format!(
        "needs {ours}, and {} needs {theirs} at the same priority, so a pod that matches both is \
         refused; raise one's priority, or exclude its pods from the other",
        rival.id
    );
    Some(Warning::new(policy, "spec.inject", message))
}

fn unsteered<'p>(policy: &'p Policy, set: &PolicySet) -> Option<Warning<'p>> {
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
    // These are about staying on a node, or about every node, and so lead to none.
    let marks_a_pool = |toleration: &Toleration| {
        toleration.toleration_seconds.is_none()
            && !toleration.key.is_empty()
            && !toleration.key.starts_with("node.kubernetes.io/")
    };
    let mut tolerations = inject.tolerations.iter().enumerate();
    let (at, toleration) = tolerations.find(|(_, t)| marks_a_pool(t) && !is_steered(t))?;
    let message = format!(
        "lets pods onto nodes tainted {}, but nothing steers them there, so they can still run \
         anywhere; if they should not, add a nodeSelector or node affinity",
        toleration.key
    );
    Some(Warning::new(policy, format!("spec.inject.tolerations.{at}"), message))
}

fn steers_by(placement: &Placement, key: &str) -> bool {
    let preferred =
        placement.preferred().iter().flat_map(|term| &term.preference.match_expressions);
    placement.constrained_keys().chain(preferred.map(|wish| &wish.key)).any(|found| found == key)
}

fn claimable(policy: &Policy) -> Vec<Warning<'_>> {
    let Some(reserve) = &policy.reserve else { return Vec::new() };
    let mut marks =
        reserve.nodes.label.iter().chain(reserve.nodes.taint.iter().map(|(mark, _)| mark));
    let each_has_its_own = marks.any(|mark| matches!(mark.value, ReservedValue::PerNamespace(_)));
    let matched = (!each_has_its_own).then(|| ("spec.match".to_owned(), &policy.matcher));
    let allowed = (0..).map(|at| format!("spec.reserve.alsoAllow.{at}")).zip(&reserve.also_allow);
    let message = format!(
        "reserves the nodes {}, but any pod's author can claim them; add `namespaces` or \
         `namespaceSelector`, which authors do not control",
        reserve.nodes
    );
    let open = matched.into_iter().chain(allowed).filter(|(_, matcher)| is_open(matcher));
    open.map(|(field, _)| Warning::new(policy, field, &message)).collect()
}

fn is_open(matcher: &Matcher) -> bool {
    matcher.0.iter().all(|condition| match condition {
        Condition::Globs(Field::Namespaces, globs) => globs.iter().any(|glob| glob.as_str() == "*"),
        other => !other.is_on_namespace(),
    })
}

fn system_namespaces<'p>(policy: &'p Policy, set: &PolicySet) -> Vec<Warning<'p>> {
    let listed = policy.matcher.namespaces().unwrap_or_default().iter().enumerate();
    let system = listed.filter(|(_, glob)| set.system_namespaces().contains(glob.as_str()));
    let warn = |(at, glob): (usize, &Glob)| {
        let message = match glob.literal() {
            None => format!("never matches {glob}: a system namespace must be named in full"),
            Some(_) if policy.inject.written().constrains_nodes() => format!(
                "pins {glob}, a system namespace: its node agents may no longer reach every node, \
                 and its pods are admitted unplaced while usher is down"
            ),
            Some(_) => return None,
        };
        let own = policy.id.namespace.as_ref().map(|_| "metadata.namespace".to_owned());
        Some(Warning::new(policy, own.unwrap_or(format!("spec.match.namespaces.{at}")), message))
    };
    system.filter_map(warn).collect()
}

fn warnings_of(policy: &Policy) -> impl Iterator<Item = Warning<'_>> {
    policy.warnings().into_iter().map(move |FieldError { path, message }| {
        let steps = path.0.into_iter().map(|step| match step {
            Segment::Key(key) => key,
            Segment::Index(index) => index.to_string(),
        });
        Warning::new(policy, steps.collect::<Vec<_>>().join("."), message)
    })
}
