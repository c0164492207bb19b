//! Warns of a policy that makes Karpenter ignore pods, or label nodes at random.

use std::collections::BTreeSet;

use json_patch::jsonptr::PointerBuf;

use crate::placement::karpenter::{NODE_POOL_LABEL, Provider, Unsupported};
use crate::placement::{Operator, Placement, Text};
use crate::policy::{FieldError, FieldErrorKind, FieldPath, Policy, ReservedValue};
use crate::state::State;

/// How a policy would get in Karpenter's way. `usher check` and `/validate` give these as warnings.
///
/// Nearly every reservation could cause random labels, so that warning needs a NodePool or one of
/// its nodes in `state` to show that it does.
pub fn karpenter_warnings(policy: &Policy, state: &State) -> Vec<FieldError> {
    let (inject, mut warnings) = (policy.inject.written(), Vec::new());
    let mut warn = |field: &str, message| {
        warnings.push(FieldError {
            kind: FieldErrorKind::Invalid,
            path: FieldPath(PointerBuf::from_tokens(field.split('.'))),
            message,
        });
    };
    for unsupported in Provider::default().unsupported(inject) {
        let (key, cause) = match &unsupported {
            Unsupported::MatchFields => ("", "matchFields".to_owned()),
            Unsupported::RestrictedLabel(key) => (key.as_str(), format!("a requirement on {key}")),
            // A substitution may give a value that Karpenter accepts.
            Unsupported::Value(_) if policy.inject.substitutes() => continue,
            Unsupported::Value(one) => (one.key.as_str(), format!("the requirement {one}")),
        };
        let field = match inject.node_selector.contains_key(key) {
            true => "spec.inject.nodeSelector",
            false => "spec.inject.affinity.nodeAffinity",
        };
        warn(
            field,
            format!(
                "gives pods {cause}. Karpenter ignores such pods, and launches no node for them"
            ),
        );
    }
    for key in excluded_keys(inject) {
        if let Some(effect) = random_label(key, state) {
            warn(
                "spec.inject.affinity.nodeAffinity",
                format!("gives pods `{key} NotIn`. {effect}"),
            );
        }
    }
    let Some(label) = policy.reserve.as_ref().and_then(|it| it.nodes.label.as_ref()) else {
        return warnings;
    };
    let (field, key) = ("spec.reserve.label", &label.key);
    if Provider::default().is_restricted(key) {
        warn(
            field,
            format!(
                "keeps other pods off with a requirement on {key}. Karpenter ignores such pods, and \
                 launches no node for them. Give the nodes a label of your own, and reserve that"
            ),
        );
    } else if let ReservedValue::Exactly(_) = label.value
        && let Some(effect) = random_label(key, state)
    {
        warn(field, format!("keeps other pods off with `{key} NotIn`. {effect}"));
    }
    warnings
}

/// The keys of which the placement rules out some values, and names no value that it wants.
fn excluded_keys(placement: &Placement) -> BTreeSet<&Text> {
    let preferred = placement.preferred().iter().map(|term| &term.preference);
    let mut keys = BTreeSet::new();
    for term in placement.terms().into_iter().flatten().chain(preferred) {
        let with = |operator| {
            let all = term.match_expressions.iter().filter(move |one| one.operator == operator);
            all.map(|one| &one.key)
        };
        let chosen: BTreeSet<_> =
            with(Operator::In).chain(placement.node_selector.keys()).collect();
        keys.extend(with(Operator::NotIn).filter(|key| !chosen.contains(key)));
    }
    keys
}

/// Says which pool would make up a value for a label that a pod's `NotIn` names, if any would.
fn random_label(key: &Text, state: &State) -> Option<String> {
    if Provider::default().is_well_known(key) || Provider::default().is_restricted(key) {
        return None;
    }
    let silent = state.node_pools().filter(|pool| {
        let is_set =
            pool.labels.contains_key(key) || pool.requirements.iter().any(|r| r.key == *key);
        pool.is_karpenters && !pool.is_static && !is_set
    });
    let unlabelled = state.nodes().filter(|node| !node.labels.contains_key(key));
    let undescribed = unlabelled
        .filter_map(|node| node.labels.get(NODE_POOL_LABEL))
        .filter(|name| state.node_pool(name).is_none());
    let first = silent.map(|pool| &pool.name).chain(undescribed).min()?;
    Some(format!(
        "NodePool {first} does not set that label, so Karpenter gives it a random value on the \
         nodes that it launches for them. Set it in every NodePool's template"
    ))
}
